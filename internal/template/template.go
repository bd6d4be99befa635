// Package template parses and fills the {column} templates of arms and graders.
package template

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Template is literal text with placeholders.
type Template []segment

// segment is literal text, followed by a placeholder unless it is the last segment.
type segment struct {
	literal     string
	placeholder Placeholder
}

// Columns is the set of names that placeholders may refer to. A table implements it.
type Columns interface {
	// GetColumnNames returns the top-level names.
	GetColumnNames() []string
	// HasColumn reports whether name, which may be nested as in "meta.topic" or "choices[0]", exists.
	HasColumn(name string) bool
}

// ParseTemplate parses text that a model will read.
//
// A placeholder is {name} or {name:spec}, where columns has name. {identifier} is one even if
// columns lacks it, for the caller to report. As in Python, {{ represents {, and the }} that closes
// it for }. Other braces are literal, so JSON needs no escaping.
//
// ParseTemplate returns an error where braces are ambiguous: for a column that is the argument of a LaTeX command, as
// in \boxed{answer}, and for braces that start with or misspell a column's name.
func ParseTemplate(text string, columns Columns) (Template, error) {
	return parseTemplate(text, columns, findCommand)
}

// ParsePath is ParseTemplate for a file path, in which a backslash starts no LaTeX command.
func ParsePath(text string, columns Columns) (Template, error) {
	return parseTemplate(text, columns, func(string) string { return "" })
}

// openBrace is a literal brace that is not closed yet.
type openBrace struct {
	isDoubled bool
	command   string // the LaTeX command whose argument it opens, or ""
}

func parseTemplate(text string, columns Columns, findCommand func(before string) string) (Template, error) {
	var t Template
	var literal strings.Builder
	var stack []openBrace
	var closed openBrace
	closedEnd := -1 // the offset that follows the brace that matched closed
	for offset := 0; offset < len(text); {
		rest := text[offset:]
		width := 1
		switch {
		case rest[0] == '{':
			command := findCommand(text[:offset])
			if offset == closedEnd && closed.command != "" {
				command = closed.command
			}
			p, err := parsePlaceholder(rest, columns)
			if err != nil {
				return nil, err
			}
			if p.Source != "" && command != "" && columns.HasColumn(p.Column) {
				return nil, fmt.Errorf("%[1]s{%[2]s} is ambiguous, since %[3]q is a column; "+
					"write %[1]s{{%[2]s}} for that literal text, or %[1]s{{{%[2]s}}} for the column's value in braces", command, p.Source, p.Column)
			}
			if p.Source != "" {
				t = append(t, segment{literal.String(), p})
				literal.Reset()
				offset += len("{}") + len(p.Source)
				continue
			}
			if strings.HasPrefix(rest, "{{") {
				width = 2
			}
			stack = append(stack, openBrace{width == 2, command})
		case rest[0] == '}' && len(stack) > 0:
			closed = stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if closed.isDoubled && strings.HasPrefix(rest, "}}") {
				width = 2
			}
			closedEnd = offset + width
		}
		literal.WriteByte(rest[0])
		offset += width
	}
	return append(t, segment{literal: literal.String()}), nil
}

// getCommandPattern matches a LaTeX command at the end of a text. In a string that is not raw, the
// first two characters of \boxed, \frac, \vec or \text have become one control character.
var getCommandPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:(?:\\?boxed|\x08oxed|\\fbox|\fbox) *|(?:[\\\a\x08\f\v][A-Za-z]+|\text[a-z]*)\*?(?:\[[^\]]*\])?)$`)
})

var controlEscaper = strings.NewReplacer("\a", `\a`, "\b", `\b`, "\f", `\f`, "\t", `\t`, "\v", `\v`)

// findCommand returns the LaTeX command with which before ends, or "".
func findCommand(before string) string {
	const maxCommandBytes = 48
	command := getCommandPattern().FindString(before[max(0, len(before)-maxCommandBytes):])
	if command == `\n` || command == `\r` || command == `\t` {
		return ""
	}
	return controlEscaper.Replace(command)
}

// GetPlaceholders returns the placeholders of t, in order.
func (t Template) GetPlaceholders() (placeholders []Placeholder) {
	for _, s := range t {
		if s.placeholder.Source != "" {
			placeholders = append(placeholders, s.placeholder)
		}
	}
	return placeholders
}

// FillValues replaces each placeholder with getText(placeholder). That text is never itself a template.
func (t Template) FillValues(getText func(Placeholder) string) string {
	parts := make([]string, 0, 8)
	for _, s := range t {
		if s.literal != "" {
			parts = append(parts, s.literal)
		}
		if s.placeholder.Source != "" {
			parts = append(parts, getText(s.placeholder))
		}
	}
	return strings.Join(parts, "")
}

// CheckDoubledBraces returns an error if text contains {{column}}, which other tools fill. It is
// for a text without any placeholder, which would otherwise be the same for every row.
func CheckDoubledBraces(text string, columns Columns) error {
	for _, match := range getDoubledPattern().FindAllStringSubmatchIndex(text, -1) {
		name := text[match[2]:match[3]]
		if columns.HasColumn(name) && findCommand(text[:match[0]]) == "" {
			return fmt.Errorf("{{%[1]s}} is the literal text {%[1]s}, so no case would reach the model; write {%[1]s}", name)
		}
	}
	return nil
}

var getDoubledPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{ *([^{}]+?) *\}\}`) })
