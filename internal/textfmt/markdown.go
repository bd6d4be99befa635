package textfmt

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// getMarkupPattern returns a regexp that matches the syntax of GitHub Flavored Markdown.
var getMarkupPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\\\\`*_<>\\[\\]|&~$#@]|://|(?i:www\\.)|^[-+=]+( |$)|^[0-9]+[.)]( |$)")
})

// EscapeMarkdown returns one line of Markdown that renders as the literal text.
func EscapeMarkdown(text string) string {
	text = strings.Join(strings.Fields(strings.ReplaceAll(EscapeControl(strings.TrimSpace(text)), "\n", " ↵ ")), " ")
	return getMarkupPattern().ReplaceAllStringFunc(text, func(match string) string {
		mark := strings.IndexFunc(match, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return match[:mark] + `\` + match[mark:]
	})
}
