package suite

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"evalsh/internal/grade"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// readText returns the text of record r that s selects.
func (s source) readText(r *grade.Row) (string, error) {
	switch s.Source {
	case "last_message":
		return getLastMessage(r)
	case "trace":
		if trace := r.GetText("trace"); trace != "" {
			return trace, nil
		}
		return s.readJudgedText(r)
	case "mock_calls":
		return "", errors.New("records do not keep mock_calls")
	}
	createdFiles, err := listCreatedFiles(r)
	if err != nil {
		return "", err
	}
	var paths []string
	for _, f := range createdFiles {
		if content, hasContent := f.content.(string); hasContent && s.Source == "file" && f.path == path.Clean(s.Path) {
			return content, nil
		}
		paths = append(paths, f.path)
	}
	if s.Source == "file" {
		return "", fmt.Errorf("the record has no text of a file %s", s.Path)
	}
	return strings.Join(paths, "\n"), nil
}

// readJudgedText is like readText, but omits a trace's init event, which would reveal the arm to the judge.
func (s source) readJudgedText(r *grade.Row) (string, error) {
	if s.Source != "trace" {
		return s.readText(r)
	}
	messages, err := r.ReadActions()
	if err == nil && len(messages) == 0 {
		err = errors.New("the record has no transcript")
	}
	return formatActions(messages), err
}

// getLastMessage returns the last top-level assistant message if r has a trace, and otherwise r.Output.
func getLastMessage(r *grade.Row) (string, error) {
	messages, err := record.DecodeTranscript(r.GetValue("transcript"))
	if r.GetValue("trace") != nil {
		for _, m := range slices.Backward(messages) {
			if m.Role == transcript.Assistant && m.Parent == "" {
				return m.Content, nil
			}
		}
	}
	if r.Output == nil {
		return "", errors.New("the record has no output")
	}
	return string(r.Output), err
}

// formatActions formats the assistant messages, tool calls and tool results as JSON lines, without reasoning.
func formatActions(messages []transcript.Message) string {
	var lines []string
	for _, m := range messages {
		if m.Role == transcript.Assistant || m.Role == transcript.ToolCall || m.Role == transcript.ToolResult {
			if m.Role == transcript.Assistant {
				_, m.Content = transcript.SplitReasoning(m.Content)
			}
			line := table.Dict{{Key: "role", Value: m.Role}}
			if m.Tool != "" {
				line = append(line, table.Entry{Key: "tool", Value: m.Tool})
			}
			lines = append(lines, table.FormatValue(append(line, table.Entry{Key: "content", Value: m.Content})))
		}
	}
	return strings.Join(lines, "\n")
}

// truncateMiddle removes the middle of a text of over 100,000 characters, as Claude Code does for its judge.
func truncateMiddle(text string) string {
	const head, tail = 80_000, 20_000
	if len(text) > head+tail {
		if runes := []rune(text); len(runes) > head+tail {
			return string(runes[:head]) + "\n[…]\n" + string(runes[len(runes)-tail:])
		}
	}
	return text
}

type createdFile struct {
	path    string
	content any // nil if the content was not recorded
}

// listCreatedFiles returns the files that the run created. A run without tool calls created none. It returns an error if the
// record does not determine them.
func listCreatedFiles(r *grade.Row) ([]createdFile, error) {
	listed, known := r.GetValue("files").([]any)
	if !known {
		messages, _ := record.DecodeTranscript(r.GetValue("transcript")) // an invalid transcript is treated as empty
		if len(messages) == 0 || slices.ContainsFunc(messages, func(m transcript.Message) bool { return m.Role == transcript.ToolCall }) {
			return nil, errors.New("the record does not show which files the run made")
		}
	}
	createdFiles := make([]createdFile, len(listed))
	for i, elem := range listed {
		d, _ := elem.(table.Dict)
		name, _ := d.Get("path")
		if name == nil {
			return nil, fmt.Errorf("files: got %s, expected a path and a content", table.QuoteValue(elem))
		}
		createdFiles[i].path = path.Clean(table.FormatValue(name))
		createdFiles[i].content, _ = d.Get("content")
	}
	return createdFiles, nil
}
