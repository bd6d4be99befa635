package record

import (
	"fmt"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// FormatRecord formats the identifying columns, transcript and grade of row as text. Control characters are not
// escaped, so the caller must escape the result for a terminal.
func FormatRecord(row table.Dict) (string, error) {
	value, _ := row.Get("transcript")
	messages, err := DecodeTranscript(value)
	if err != nil {
		return "", err
	}
	if len(messages) == 0 {
		messages = []transcript.Message{{Role: transcript.User, Content: formatField(row, "prompt")}, {Role: transcript.Assistant, Content: formatField(row, "output")}}
	}
	value, _ = row.Get(CriteriaColumn)
	judgments, err := DecodeJudgments(value)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	writeFields(&b, row, "item", "arm", "model", "repeat", "source")
	for _, m := range messages {
		if m.Content != "" || m.Tool != "" {
			fmt.Fprintf(&b, "\n%s\n%s\n", formatHeading(m), indentLines(m.Content))
		}
	}
	b.WriteString("\n")
	writeFields(&b, row, "status", "reason", "stop_reason", "target", ExtractedColumn, "score")
	for _, j := range judgments {
		verdict := "ungraded"
		if j.Score != nil {
			verdict = table.FormatValue(*j.Score)
		}
		fmt.Fprintln(&b, indentLines(strings.TrimSpace(fmt.Sprintf("%s: %s  %s", j.Criterion, verdict, j.Reason))))
	}
	return b.String(), nil
}

func formatHeading(m transcript.Message) string {
	words := []string{strings.ReplaceAll(m.Role, "_", " "), m.Tool}
	if m.IsError {
		words = append(words, "(error)")
	}
	if m.Parent != "" {
		words = append(words, "(subagent)")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func writeFields(b *strings.Builder, row table.Dict, names ...string) {
	for _, name := range names {
		if value := formatField(row, name); value != "" {
			fmt.Fprintf(b, "%s: %s\n", name, strings.TrimSpace(indentLines(value)))
		}
	}
}

func formatField(row table.Dict, name string) string {
	value, _ := row.Get(name)
	return table.FormatValue(value)
}

// indentLines indents every line of text, so that none can be mistaken for a heading.
func indentLines(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ")
}
