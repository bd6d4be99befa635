package pattern

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/dlclark/regexp2/v2"
)

// inlineFlags matches a pattern that has a group such as (?i) outside escapes and character classes.
var inlineFlags = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?s:\\.|\[(?:\\.|[^\]\\])*\]|[^\\\[])*\(\?[a-zA-Z-]+\)`)
})

// CompileJavaScript compiles a pattern as new RegExp(source, flags) does.
func CompileJavaScript(source, flags string) (*Pattern, error) {
	options := regexp2.ECMAScript
	for _, flag := range flags {
		switch flag {
		case 'i':
			options |= regexp2.IgnoreCase
		case 'm':
			options |= regexp2.Multiline
		case 's':
			options |= regexp2.Singleline
		case 'u':
			options |= regexp2.Unicode
		case 'g', 'd': // these change how matches are reported, not what matches
		default:
			return nil, fmt.Errorf("flags: got %q, expected any of d, g, i, m, s and u", flag)
		}
	}
	if inlineFlags().MatchString(source) {
		return nil, fmt.Errorf("bad pattern %#q: JavaScript has no inline flags; pass them in flags", source)
	}
	return compilePattern(source, source, options)
}
