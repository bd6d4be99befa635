package review

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"evalsh/internal/transcript"
)

// forbiddenDirectory is a directory that no tool call or result may reference.
type forbiddenDirectory struct {
	name            string
	pattern         *regexp.Regexp // matches the name as a word
	pathPattern     *regexp.Regexp // matches the name in a path or as an entry of a listing
	matchesMentions bool           // whether pattern also applies to tool results
}

// compileForbiddenDirectory compiles a pattern that matches the directory name case-insensitively and with either path separator, but
// not as part of a longer name.
func compileForbiddenDirectory(directory string) (forbiddenDirectory, error) {
	name := path.Clean(strings.ReplaceAll(directory, `\`, "/"))
	if path.IsAbs(name) || strings.Contains(name, ":/") {
		name = path.Base(name) // an agent may reach the directory by a relative path
	}
	for strings.HasPrefix(name, "../") {
		name = name[len("../"):]
	}
	if strings.Trim(name, "./ ") == "" || strings.ContainsAny(name, "*?") {
		return forbiddenDirectory{}, fmt.Errorf(`forbid: got %q, expected the name of a directory, such as "evals-holdout"`, directory)
	}
	const before, after = `(?:^|[^\pL\pN_.-]|\.\.)`, `(?:$|[^\pL\pN_.-]|\.(?:$|[^\pL\pN_]))`
	parts := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(name, "")), "/", `[/\\]+(?:\.[/\\]+)*`)
	pathForms := []string{
		`[/\\]` + parts + after,
		before + parts + `(?:[/\\*]|[^\s{}]*\}/)`,
		`(?:^ ?|\t|  |[─→-] |→)['"]?` + parts + `['"]?(?: ?\r?$|\t|  |:\r?$)`, // ls, tree or a numbered line
		`^[dl][rwxsStT-]{9}.* ` + parts + `(?:\r?$| ->)`,                      // ls -l
		`\[[^\]\n]*['"]` + parts + `['"] ?[,\]]`,                              // a printed list
	}
	if strings.Contains(name, "/") {
		pathForms = []string{before + parts + after}
	}
	return forbiddenDirectory{
		name:        name,
		pattern:     regexp.MustCompile("(?i)" + before + parts + after),
		pathPattern: regexp.MustCompile("(?im)" + strings.Join(pathForms, "|")),
	}, nil
}

// findReferences returns an exclusion reason for the first tool call, and for the first tool result, that references f.
// In a result only a path is a reference.
func (f forbiddenDirectory) findReferences(messages []transcript.Message) (reasons []string) {
	for _, role := range []string{transcript.ToolCall, transcript.ToolResult} {
		pattern := f.pattern
		if role == transcript.ToolResult && !f.matchesMentions {
			pattern = f.pathPattern
		}
		index := slices.IndexFunc(messages, func(m transcript.Message) bool {
			return m.Role == role && slices.ContainsFunc(extractStrings(m.Content), pattern.MatchString)
		})
		if index >= 0 {
			reasons = append(reasons, fmt.Sprintf("a %s refers to %s (message %d)", strings.ReplaceAll(role, "_", " "), f.name, index+1))
		}
	}
	return reasons
}

// extractStrings returns the unescaped keys and strings of content if it is JSON, and otherwise content itself.
func extractStrings(content string) (texts []string) {
	var value any
	if json.Unmarshal([]byte(content), &value) != nil {
		return []string{content}
	}
	for pending := []any{value}; len(pending) > 0; pending = pending[1:] {
		switch v := pending[0].(type) {
		case string:
			texts = append(texts, v)
		case []any:
			pending = append(pending, v...)
		case map[string]any:
			texts = slices.AppendSeq(texts, maps.Keys(v))
			pending = slices.AppendSeq(pending, maps.Values(v))
		}
	}
	return texts
}
