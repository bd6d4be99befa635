package review

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"evalsh/internal/textfmt"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// redacted replaces every removed span under version 1 of the rules.
const redacted = "[redacted]"

// getCitationPattern matches paths, Markdown file names and section signs, which mostly the plugin arm cites. Group 1 is the
// character before a path.
var getCitationPattern = sync.OnceValue(func() *regexp.Regexp {
	const part, end = `[\pL\pN_.@$%+-]+`, `[\pL\pN_.@$%+-]*[\pL\pN_]`
	return regexp.MustCompile(`(^|[\s(\[{<"'“‘*=:,` + "`" + `])(?:` + strings.Join([]string{
		`(?:[A-Za-z]:|~|\.\.?|\$\{?\w+\}?|file://)[/\\]+(?:` + part + `[/\\]+)*` + end, // from a root
		`[/\\]+(?:` + part + `[/\\]+){2,}` + end,
		`/(?:` + part + `/)+` + end,
		`(?:` + part + `[/\\])+` + part + `\.[a-z][a-z0-9]{0,4}\b`, // relative, to a file
	}, "|") + `)|` + part + `\.(?i:md|mdx|markdown)\b|§+[ \x{a0}]?(?:[\pL\pN]?\pN+(?:[.–-]\pN+)*)?`)
})

// collectNames returns the sorted names of the plugins, skills and agents that any run loaded or invoked, and of the
// files that it read.
func collectNames(runs []*run) []string {
	names := map[string]bool{}
	addSkill := func(name string) {
		plugin, skill, _ := strings.Cut(name, ":")
		names[name] = true
		names[plugin] = true
		names[skill] = true
	}
	for _, r := range runs {
		session, _ := wire.ReadSession(strings.NewReader(r.trace)) // a trace of another agent fails to parse and has no plugins
		for _, plugin := range session.Plugins {
			names[plugin.Name] = true
		}
		for _, name := range listPluginComponents(r.trace) {
			addSkill(name)
		}
		for _, m := range r.transcript {
			var input struct {
				Skill    string
				FilePath string `json:"file_path"`
			}
			if m.Role != transcript.ToolCall || json.Unmarshal([]byte(m.Content), &input) != nil {
				continue
			}
			addSkill(input.Skill)
			if m.Tool == "Read" && input.FilePath != "" {
				names[path.Base(strings.ReplaceAll(input.FilePath, `\`, "/"))] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// listPluginComponents returns the plugin skills and agents in the init event of trace. An answer can mention one that was never
// invoked.
func listPluginComponents(trace string) []string {
	for line := range strings.Lines(trace) {
		var event struct {
			Subtype        string
			Skills, Agents []string
		}
		if json.Unmarshal([]byte(line), &event) == nil && event.Subtype == "init" {
			builtIn := func(name string) bool { return !strings.Contains(name, ":") }
			return slices.DeleteFunc(slices.Concat(event.Skills, event.Agents), builtIn)
		}
	}
	return nil
}

// namePatterns matches a set of names, ignoring case and the separators between words.
type namePatterns []*regexp.Regexp

func compileNames(list []string) (n namePatterns) {
	longestFirst := slices.SortedFunc(slices.Values(list), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, name := range longestFirst {
		words := strings.FieldsFunc(strings.ToValidUTF8(name, ""), func(r rune) bool { return unicode.IsSpace(r) || r == '-' || r == '_' })
		for i, word := range words {
			words[i] = regexp.QuoteMeta(word)
		}
		if len(words) > 0 {
			n = append(n, regexp.MustCompile(`(?i)`+strings.Join(words, `[\s\p{Zs}\p{Pd}_]*`)))
		}
	}
	return n
}

// replaceNames replaces with marker each match in text that is not part of a longer word.
func (n namePatterns) replaceNames(text, marker string) string {
	for _, name := range n {
		var out strings.Builder
		copiedOffset := 0
		for _, span := range name.FindAllStringIndex(text, -1) {
			if !splitsWord(text, span[0]) && !splitsWord(text, span[1]) {
				out.WriteString(text[copiedOffset:span[0]] + marker)
				copiedOffset = span[1]
			}
		}
		text = out.String() + text[copiedOffset:]
	}
	return text
}

// splitsWord reports whether offset is inside a word of text. It is false for scripts that have no spaces between
// words.
func splitsWord(text string, offset int) bool {
	inWord := func(r rune) bool { return unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Digit) }
	before, _ := utf8.DecodeLastRuneInString(text[:offset])
	after, _ := utf8.DecodeRuneInString(text[offset:])
	return inWord(before) && inWord(after)
}

// filterAbsent returns the patterns that do not occur in text.
func (n namePatterns) filterAbsent(text string) namePatterns {
	return slices.DeleteFunc(slices.Clone(n), func(name *regexp.Regexp) bool { return namePatterns{name}.replaceNames(text, "") != text })
}

// markIdentifiers returns answer as version 1 of the rules shows it: with a marker for each path and name.
func (n namePatterns) markIdentifiers(answer string) string {
	return strings.TrimSpace(n.replaceNames(getCitationPattern().ReplaceAllString(textfmt.EscapeControl(answer), "${1}"+redacted), redacted))
}
