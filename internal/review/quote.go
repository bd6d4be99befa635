package review

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// containsQuote reports whether answer contains quote after normalizeText. An ellipsis in quote matches any text, and the
// fragments must occur in order.
func containsQuote(answer, quote string) bool {
	rest := normalizeText(answer)
	found := false
	for segment := range strings.SplitSeq(getEllipsisPattern().ReplaceAllString(normalizeText(quote), "\n"), "\n") {
		segment = strings.TrimSpace(segment)
		if segment == "" {
			continue
		}
		if _, rest, found = strings.Cut(rest, segment); !found {
			return false
		}
	}
	return found
}

var getEllipsisPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[\.{3,}\]|\.{3,}|\. \. \.`) })

var getDashPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` ?-[- ]*`) })

// normalizeText returns text as one lower-case line, without Markdown emphasis, and with uniform quotation marks, dashes and
// white space.
func normalizeText(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("*_`~", r), unicode.Is(unicode.Cf, r):
			return -1
		case r == '′', unicode.Is(unicode.Quotation_Mark, r):
			return '\''
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
	return getDashPattern().ReplaceAllString(strings.Join(strings.Fields(text), " "), "-")
}
