package arms

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"evalsh/internal/table"
	"evalsh/internal/template"
	"evalsh/internal/textfmt"
)

// maxPreviewLength limits each string that the description quotes.
const maxPreviewLength = 160

// describeDesign returns the size of the design, how each arm differs from the first, and each arm's prompt for the
// first case.
func (e *experiment) describeDesign() (string, error) {
	firstCase, err := e.readCaseValues(0)
	if err != nil {
		return "", err
	}
	var description strings.Builder
	fmt.Fprintf(&description, "%s × %s × %s × %s\n", textfmt.FormatCount(len(e.items), "case"), textfmt.FormatCount(len(e.compiledArms), "arm"),
		textfmt.FormatCount(len(e.design.Models), "model"), textfmt.FormatCount(e.design.Repeats, "repeat"))
	first := e.compiledArms[0]
	for i, s := range e.compiledArms {
		summary := quotePreview(s.joinTemplates())
		if s.joinTemplates() == "" {
			summary = "no prompt template"
		}
		if i > 0 {
			summary = describeDifference(first, s)
		}
		if len(s.placeholders) == 0 && !s.Conversation.readsColumns() && len(e.items) > 1 {
			summary += "; it uses no {column}, so every case is asked the same"
		}
		fmt.Fprintf(&description, "  %s\n", textfmt.EscapeControl(s.Name+": "+summary))
		fmt.Fprintf(&description, "    case %s: %s\n", quotePreview(e.items[0]), s.renderPreview(firstCase))
		description.WriteString(s.describeTools())
	}
	return description.String(), nil
}

// renderPreview returns the arm's messages filled with v, as one quoted line. Each value is
// truncated separately, so that a long question does not hide the placeholders that follow it.
func (s *compiledArm) renderPreview(v caseValues) string {
	var templates []template.Template
	if s.System != "" {
		templates = append(templates, s.system)
	}
	for _, turn := range slices.Concat(s.calls...) {
		templates = append(templates, turn.text)
	}
	var messages []string
	for _, t := range templates {
		text := t.FillValues(func(p template.Placeholder) string {
			if value, isColumn := v[p.Source]; isColumn {
				return truncateMiddle(value, maxPreviewLength)
			}
			return "{" + p.Source + "}"
		})
		messages = append(messages, strconv.Quote(truncateMiddle(text, 4*maxPreviewLength)))
	}
	return strings.Join(s.insertOpeningPreview(messages), " → ")
}

// truncateMiddle returns text with at most maxRunes runes from its start and end, joined by an ellipsis.
func truncateMiddle(text string, maxRunes int) string {
	runes := []rune(text)
	if len(runes) <= maxRunes {
		return text
	}
	return string(runes[:maxRunes/2]) + "…" + string(runes[len(runes)-maxRunes/2:])
}

func describeDifference(a, b *compiledArm) string {
	var changes []string
	for i, before := range a.listAttributes() {
		after := b.listAttributes()[i]
		if before.text != after.text {
			changes = append(changes, before.name+" "+describeChange(before.text, after.text))
		}
	}
	changes = append(changes, describeConversationDifference(a, b)...)
	if len(changes) == 0 {
		return "the same as " + a.Name + ", so any difference in the results is noise"
	}
	return strings.Join(changes, "; ")
}

type attribute struct{ name, text string }

func (s *compiledArm) listAttributes() []attribute {
	var roles []string
	for _, turn := range s.Turns {
		roles = append(roles, turn.Role)
	}
	var settings []string
	for _, e := range encodeSettings(s.Settings) {
		settings = append(settings, e.Key+" = "+table.FormatValue(e.Value))
	}
	return append([]attribute{
		{"system prompt", s.System}, {"prompt", s.joinTemplates()}, {"turns", strings.Join(roles, ", ")},
		{"images", strings.Join(s.Images, ", ")}, {"settings", strings.Join(settings, ", ")},
	}, cmp.Or(s.Agent, new(Agent)).listAttributes()...)
}

// listAttributes returns the agent's attributes. The text of an unset attribute is empty.
func (a *Agent) listAttributes() []attribute {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		env = append(env, name+"="+a.Env[name])
	}
	return []attribute{
		{"agent", cmp.Or(strings.Join(a.Command, " "), a.Kind)}, {"plugin", a.PluginPath},
		{"files", strings.Join(a.FilePaths, ", ")}, {"env", strings.Join(env, ", ")},
		{"allowed_tools", strings.Join(a.AllowedTools, ", ")}, {"disallowed_tools", strings.Join(a.DisallowedTools, ", ")},
		{"timeout", formatNonZero(a.Timeout)}, {"max_turns", formatNonZero(a.MaxTurns)},
		{"max_cost_usd", formatNonZero(table.DereferenceOrNil(a.MaxCostUSD))}, {"per_case", formatNonZero(a.PerCase)},
	}
}

func formatNonZero[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}

// describeChange describes the edit from before to after, without the words of their common prefix and suffix.
func describeChange(before, after string) string {
	if start, end, isContained := strings.Cut(after, before); isContained && before != "" && start != "" && end != "" {
		return "adds " + quotePreview(start) + " before and " + quotePreview(end) + " after"
	}
	beforeWords, afterWords := splitWords(before), splitWords(after)
	for len(beforeWords) > 0 && len(afterWords) > 0 && beforeWords[0] == afterWords[0] {
		beforeWords, afterWords = beforeWords[1:], afterWords[1:]
	}
	for len(beforeWords) > 0 && len(afterWords) > 0 && beforeWords[len(beforeWords)-1] == afterWords[len(afterWords)-1] {
		beforeWords, afterWords = beforeWords[:len(beforeWords)-1], afterWords[:len(afterWords)-1]
	}
	removed, added := strings.Join(beforeWords, ""), strings.Join(afterWords, "")
	switch {
	case removed == "":
		return "adds " + quotePreview(added)
	case added == "":
		return "drops " + quotePreview(removed)
	}
	return "has " + quotePreview(added) + " for " + quotePreview(removed)
}

func splitWords(text string) (words []string) {
	for state := -1; text != ""; {
		var word string
		word, text, state = uniseg.FirstWordInString(text, state)
		words = append(words, word)
	}
	return words
}

func quotePreview(text string) string {
	return strconv.Quote(textfmt.TruncateBytes(text, maxPreviewLength))
}
