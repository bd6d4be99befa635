package textfmt

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

func TestEscapeControl_EscapesControlCharacters(t *testing.T) {
	for text, expected := range map[string]string{
		"two\n\tlines 日本語 👩‍👩‍👧": "two\n\tlines 日本語 👩‍👩‍👧",
		"\x1b[2J\x1b]0;title\a":  `\x1b[2J\x1b]0;title\x07`,
		"right\rwrong\b\x7f":     `right\x0dwrong\x08\x7f`,
		"\r\nwindows\r\n":        "\nwindows\n",
		"\u009b31m\u2028":        `\u009b31m\u2028`,
		"a\u202eb\u2066c\u200f":  `a\u202eb\u2066c\u200f`,
		"caf\xe9 \ufffd":         "caf\\xe9 \ufffd",
	} {
		if got := EscapeControl(text); got != expected {
			t.Errorf("EscapeControl(%q) = %q, expected %q", text, got, expected)
		}
	}
}

var textGenerator = rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))

func TestEscapeControl_LeavesNoControlCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := EscapeControl(textGenerator.Draw(t, "text"))
		control := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, control) || EscapeControl(got) != got {
			t.Fatalf("got %q, expected valid UTF-8 without control characters, and an idempotent EscapeControl", got)
		}
	})
}

func TestTruncateLine_PreservesGraphemeClusters(t *testing.T) {
	for text, expected := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "日本語です": "日本…", "a👩‍👩‍👧👩‍👩‍👧b": "a👩‍👩‍👧…", "a\nb\tc": "a↵b c"} {
		if got := TruncateLine(text, 5); got != expected {
			t.Errorf("TruncateLine(%q, 5) = %q, expected %q", text, got, expected)
		}
	}
}

func TestWrapText_FitsWidthAndPreservesText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, width := rapid.StringOf(rapid.RuneFrom([]rune("ab \n語😀"))).Draw(t, "text"), rapid.IntRange(2, 20).Draw(t, "width")
		lines := WrapText(text, width)
		for _, line := range lines {
			if MeasureWidth(line) > width {
				t.Fatalf("width of %q: got %d, expected at most %d", line, MeasureWidth(line), width)
			}
		}
		if got, expected := strings.Join(strings.Fields(strings.Join(lines, "")), ""), strings.Join(strings.Fields(text), ""); got != expected {
			t.Fatalf("got %q, expected %q", got, expected)
		}
	})
}

func TestFormatNumbers_RoundAndGroupDigits(t *testing.T) {
	for _, c := range [][2]string{
		{FormatPercent(0.99999), "99.9%"},
		{FormatPercent(1), "100%"},
		{FormatCount(1234567, "row"), "1,234,567 rows"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, expected %s", c[0], c[1])
		}
	}
}
