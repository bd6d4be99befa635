package pattern

import (
	"fmt"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// Flags is a bit set of matching options, with the numeric values of Python's re module.
type Flags int

// The flags re.I, re.M, re.S and re.X.
const (
	FlagIgnoreCase Flags = 2
	FlagMultiline  Flags = 8
	FlagDotAll     Flags = 16
	FlagVerbose    Flags = 64
)

// An Anchor restricts the position of a match in the text.
type Anchor int

// The anchors, as in re.search, re.match and re.fullmatch.
const (
	AnchorNone Anchor = iota
	AnchorStart
	AnchorFullMatch
)

// CompilePython compiles a pattern as Python's re module does.
func CompilePython(source string, flags Flags, anchor Anchor) (*Pattern, error) {
	if flags&^(FlagIgnoreCase|FlagMultiline|FlagDotAll|FlagVerbose) != 0 {
		return nil, fmt.Errorf("flags: got %d, expected re.I, re.M, re.S or re.X, joined with |", flags)
	}
	var options regexp2.RegexOptions
	for flag, option := range map[Flags]regexp2.RegexOptions{
		FlagIgnoreCase: regexp2.IgnoreCase, FlagMultiline: regexp2.Multiline, FlagDotAll: regexp2.Singleline, FlagVerbose: regexp2.IgnorePatternWhitespace,
	} {
		if flags&flag != 0 {
			options |= option
		}
	}
	translated := translatePython(source)
	p, err := compilePattern(source, translated, options)
	if err != nil {
		return nil, err
	}
	if anchor == AnchorNone {
		if flags&(FlagIgnoreCase|FlagVerbose) == 0 {
			p.prefix = findLiteralPrefix(translated)
		}
		return p, nil
	}
	// The newline terminates a trailing comment in a verbose pattern. (?x) makes other patterns ignore the newline.
	translated = `\A(?:` + translated + "(?x)\n)"
	if anchor == AnchorFullMatch {
		translated += `\z`
	}
	return compilePattern(source, translated, options)
}

// findLiteralPrefix returns the literal that starts every match of source, or "". It uses regexp/syntax, which
// rejects lookbehind, so a pattern with a prefix never depends on earlier text.
func findLiteralPrefix(source string) string {
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return ""
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return ""
	}
	prefix, _ := program.Prefix()
	return prefix
}

// translatePython converts source from Python syntax to regexp2 syntax. The RE2 mode of regexp2 accepts (?P<name>…),
// but is unusable because it restricts \w, \d and \s to ASCII.
func translatePython(source string) string {
	var out strings.Builder
	for rest := source; rest != ""; {
		translated, n := rest[:1], 1
		switch {
		case rest[0] == '\\':
			translated, n = translateEscape(rest)
		case rest[0] == '[':
			translated, n = translateClass(rest)
		case strings.HasPrefix(rest, "(?P<"):
			translated, n = "(?<", 4
		case strings.HasPrefix(rest, "(?P=") && strings.Contains(rest, ")"):
			n = strings.Index(rest, ")") + 1
			translated = `\k<` + rest[4:n-1] + ">"
		case strings.HasPrefix(rest, "{,") && strings.HasPrefix(strings.TrimLeft(rest[2:], "0123456789"), "}"):
			translated, n = "{0,", 2
		}
		out.WriteString(translated)
		rest = rest[n:]
	}
	return out.String()
}

// translateEscape translates the escape sequence at the start of s, and returns the number of bytes consumed.
func translateEscape(s string) (translated string, length int) {
	r, size := utf8.DecodeRuneInString(s[1:])
	switch {
	case r == 'Z':
		return `\z`, 2
	case r == '<', r == '\'': // regexp2 would read \<1> as a backreference
		return fmt.Sprintf(`\x%x`, r), 2
	case r == '_', r >= utf8.RuneSelf && size > 0:
		return s[1 : 1+size], 1 + size
	case r == 'U' && len(s) >= 10:
		if code, err := strconv.ParseUint(s[2:10], 16, 21); err == nil {
			return fmt.Sprintf(`\x{%x}`, code), 10
		}
	}
	return s[:1+size], 1 + size
}

// translateClass translates the character class at the start of s, and returns the number of bytes consumed. It
// escapes a nested "[", which starts a class subtraction in regexp2.
func translateClass(s string) (translated string, length int) {
	first := len(s) - len(strings.TrimPrefix(s[1:], "^"))
	var out strings.Builder
	out.WriteString(s[:first])
	for length = first; length < len(s); {
		part, n := s[length:length+1], 1
		switch {
		case part == "]" && length > first:
			return out.String() + "]", length + 1
		case part == "[", part == "]":
			part = `\` + part
		case part == `\`:
			part, n = translateEscape(s[length:])
		}
		out.WriteString(part)
		length += n
	}
	return out.String(), length
}

// EscapeLiteral returns a pattern that matches text and nothing else, as re.escape does.
func EscapeLiteral(text string) string {
	var out strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", c) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	return out.String()
}
