package template

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Spec is a format specification of Python's form, such as "+.2f" or ">8,d".
type Spec struct {
	source, fillCharacter, alignment, sign, verb string
	padsWithZeros, groupsThousands               bool
	width                                        int
	precision                                    int // -1 if absent
}

// Number is a number to format.
type Number struct {
	Value float64
	Text  string // its default rendering, which is exact for an int of any size
	IsInt bool
}

var getSpecPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(.)?([<>^]))?([-+ ])?(0)?(\d{0,4})(,)?(?:\.(\d{1,3}))?([defgs%])?$`)
})

// ParseSpec parses source, which has the form [[fill]align][sign][0][width][,][.precision][d|e|f|g|s|%].
func ParseSpec(source string) (Spec, error) {
	match := getSpecPattern().FindStringSubmatch(source)
	if match == nil {
		return Spec{}, fmt.Errorf("format: got %q, expected [[fill]align][sign][0][width][,][.precision][d|e|f|g|s|%%]", source)
	}
	s := Spec{source: source, fillCharacter: match[1], alignment: match[2], sign: match[3], padsWithZeros: match[4] != "", groupsThousands: match[6] != "", verb: match[8]}
	s.width, _ = strconv.Atoi(match[5]) // absent is 0
	s.precision, _ = strconv.Atoi(cmp.Or(match[7], "-1"))
	return s, nil
}

// FormatText truncates text to the precision and pads it. If s applies only to numbers, it returns an error that
// contains description.
func (s Spec) FormatText(text, description string) (string, error) {
	if s.verb != "" && s.verb != "s" {
		return "", fmt.Errorf("format %q: got %s, expected a number", s.source, description)
	}
	if s.precision >= 0 {
		text = fmt.Sprintf("%.*s", s.precision, text)
	}
	return padToWidth(text, s.fillCharacter, cmp.Or(s.alignment, "<"), s.width), nil
}

// PadText pads text to the width, right-aligned by default.
func (s Spec) PadText(text string) string {
	return padToWidth(text, s.fillCharacter, cmp.Or(s.alignment, ">"), s.width)
}

// FormatNumber formats n. It returns an error for the verb s, and for d unless n is an int.
func (s Spec) FormatNumber(n Number) (string, error) {
	digits, err := s.formatDigits(n)
	if err != nil {
		return "", err
	}
	digits, isNegative := strings.CutPrefix(strings.TrimPrefix(digits, "+"), "-")
	sign := strings.TrimPrefix(s.sign, "-")
	if isNegative {
		sign = "-"
	}
	if s.groupsThousands {
		digits = groupThousands(digits)
	}
	if s.padsWithZeros && s.alignment == "" {
		digits = padToWidth(digits, "0", ">", s.width-len(sign))
	}
	return s.PadText(sign + digits), nil
}

func (s Spec) formatDigits(n Number) (string, error) {
	precision := s.precision
	if precision < 0 {
		precision = 6
	}
	switch {
	case s.verb == "s" && n.IsInt:
		return "", fmt.Errorf("format %q: got an int, expected a string", s.verb)
	case s.verb == "s":
		return "", fmt.Errorf("format %q: got a float, expected a string", s.verb)
	case s.verb == "d" && !n.IsInt:
		return "", fmt.Errorf("format %q: got a float, expected an int", s.verb)
	case s.verb == "d", s.verb == "" && s.precision < 0, math.IsInf(n.Value, 0), math.IsNaN(n.Value):
		return n.Text, nil
	case s.verb == "%":
		return strconv.FormatFloat(n.Value*100, 'f', precision, 64) + "%", nil
	}
	return strconv.FormatFloat(n.Value, cmp.Or(s.verb, "g")[0], precision, 64), nil
}

func groupThousands(digits string) string {
	integerLength := len(digits) - len(strings.TrimLeft(digits, "0123456789"))
	for i := integerLength - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// padToWidth extends text to width runes with fill, or with spaces. align is "<", "^" or ">".
func padToWidth(text, fill, align string, width int) string {
	fill = cmp.Or(fill, " ")
	padding := max(0, width-utf8.RuneCountInString(text))
	left := map[string]int{"<": 0, "^": padding / 2, ">": padding}[align]
	return strings.Repeat(fill, left) + text + strings.Repeat(fill, padding-left)
}
