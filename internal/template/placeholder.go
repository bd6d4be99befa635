package template

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"evalsh/internal/suggest"
)

// Placeholder is one {column} or {column:spec} of a template.
type Placeholder struct {
	Source string // the text between the braces
	Column string // may be nested, as in "meta.topic" or "choices[0]"
	spec   *Spec  // nil if there is none
}

// FormatValue applies the placeholder's spec to value, whose default rendering is text. An int64 or a
// float64 is a number; an integral float64 is accepted as an int, since a column may have widened it.
func (p Placeholder) FormatValue(value any, text string) (string, error) {
	if p.spec == nil {
		return text, nil
	}
	switch number := value.(type) {
	case int64:
		return p.spec.FormatNumber(Number{Value: float64(number), Text: text, IsInt: true})
	case float64:
		return p.spec.FormatNumber(Number{Value: number, Text: text, IsInt: number == math.Trunc(number)})
	}
	return p.spec.FormatText(text, fmt.Sprintf("%.40q", text))
}

// parsePlaceholder parses the start of text, which is an opening brace. It returns the zero
// Placeholder if the brace is literal.
func parsePlaceholder(text string, columns Columns) (Placeholder, error) {
	source := text[1:]
	isClosed := false
	if end := strings.IndexAny(source, "{}"); end >= 0 {
		isClosed = source[end] == '}'
		source = source[:end]
	}
	if source == "" {
		return Placeholder{}, nil
	}
	if isClosed {
		if isIdentifier(source) || columns.HasColumn(source) {
			return Placeholder{Source: source, Column: source}, nil
		}
		if name, format, ok := strings.CutLast(source, ":"); ok && !isLiteralValue(format) && columns.HasColumn(name) {
			if spec, err := ParseSpec(format); err == nil {
				return Placeholder{Source: source, Column: name, spec: &spec}, nil
			}
		}
	}
	name := findPrefixColumn(source, columns)
	if name == "" && isClosed {
		name = findMisspelledColumn(source, columns)
	}
	if name == "" {
		return Placeholder{}, nil
	}
	if !isClosed {
		return Placeholder{}, fmt.Errorf("got %.60q, expected a closing brace after the column %q; for a literal brace, write {{", "{"+source, name)
	}
	return Placeholder{}, fmt.Errorf("got {%[1]s}, expected {%[2]s}, {%[2]s[0]} of a list, {%[2]s.key} of a dict, or a format such as {%[2]s:.2f}; "+
		"for that literal text, write {{%[1]s}}", source, name)
}

// isLiteralValue reports whether format reads as the value of an object, as in {answer: 1} or {answer:-5}.
func isLiteralValue(format string) bool { return getLiteralValuePattern().MatchString(format) }

var getLiteralValuePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?: .*|-?(?:0|[1-9]\d*)(?:\.\d+)?,?|)$`) })

func isIdentifier(text string) bool {
	for i, r := range text {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r) && r != '.') {
			return false
		}
	}
	return true
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

// findPrefixColumn returns the longest column name that source starts with as a whole word, or "".
func findPrefixColumn(source string, columns Columns) (longest string) {
	for _, name := range columns.GetColumnNames() {
		rest, ok := strings.CutPrefix(source, name)
		next, _ := utf8.DecodeRuneInString(rest)
		if ok && !isWordRune(next) && len(name) > len(longest) {
			longest = name
		}
	}
	return longest
}

// getNamePattern matches words, then any subscripts or format.
var getNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^ *(\pL[\pL\pN_ -]*?)(?:\.[\pL_][\pL\pN_]*|\[[^\]]*\])*(?::[^ ]*[df%])? *$`)
})

// findMisspelledColumn returns the column from which source differs by case, spacing or a typo, or "".
func findMisspelledColumn(source string, columns Columns) string {
	match := getNamePattern().FindStringSubmatch(source)
	if match == nil {
		return ""
	}
	words := splitWords(match[1])
	for _, name := range columns.GetColumnNames() {
		if slices.EqualFunc(words, splitWords(name), isSimilarWord) {
			return name
		}
	}
	return ""
}

func splitWords(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == ' ' || r == '_' || r == '-' })
}

func isSimilarWord(word, expected string) bool {
	return suggest.FindNearest(word, []string{expected}) != ""
}
