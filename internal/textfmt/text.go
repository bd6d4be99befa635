// Package textfmt escapes, truncates, wraps and formats text for display.
package textfmt

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// EscapeControl replaces control characters, bidirectional overrides and invalid UTF-8 bytes with \x or \u escapes.
// It preserves newlines and tabs, and converts CRLF to LF.
func EscapeControl(text string) string {
	var out strings.Builder
	copiedOffset := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c < 0x7f || c == '\n' || c == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case strings.HasPrefix(text[i:], "\r\n"):
			out.WriteString(text[copiedOffset:i])
			copiedOffset = i + size
		case size == 1:
			fmt.Fprintf(&out, `%s\x%02x`, text[copiedOffset:i], text[i])
			copiedOffset = i + size
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point):
			fmt.Fprintf(&out, `%s\u%04x`, text[copiedOffset:i], r)
			copiedOffset = i + size
		}
		i += size
	}
	if copiedOffset == 0 {
		return text
	}
	return out.String() + text[copiedOffset:]
}

// TruncateLine returns text as one escaped line, truncated to at most width terminal cells.
func TruncateLine(text string, width int) string {
	// Only a long run of combining marks exceeds bytesPerCell, and truncating it is acceptable.
	const bytesPerCell = 32
	text = EscapeControl(TruncateBytes(text, (width+1)*bytesPerCell))
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\n", "↵"), "\t", " ")
	if _, rest := splitAtWidth(text, width); rest == "" {
		return text
	}
	head, _ := splitAtWidth(text, width-1)
	return head + "…"
}

// TruncateBytes truncates text to at most limit bytes at a rune boundary, and appends "…" if it removed any.
func TruncateBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// WrapText wraps text, which must already be escaped, into lines of at most width cells, at spaces where possible.
func WrapText(text string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", " "), "\n") {
		for {
			head, rest := splitAtWidth(line, max(width, 2))
			if head == "" {
				head, rest, _, _ = uniseg.FirstGraphemeClusterInString(line, -1)
			}
			if space := strings.LastIndexByte(head, ' '); rest != "" && rest[0] != ' ' && space > 0 {
				head, rest = line[:space], line[space:]
			}
			lines = append(lines, head)
			line = strings.TrimLeft(rest, " ")
			if line == "" {
				break
			}
		}
	}
	return lines
}

// MeasureWidth returns the width of line in terminal cells.
func MeasureWidth(line string) int { return uniseg.StringWidth(line) }

// splitAtWidth returns the longest prefix of text that fits in width cells, and the remainder.
func splitAtWidth(text string, width int) (head, rest string) {
	state := -1
	for rest = text; rest != ""; {
		_, after, cells, next := uniseg.FirstGraphemeClusterInString(rest, state)
		width -= cells
		if width < 0 {
			break
		}
		rest, state = after, next
	}
	return text[:len(text)-len(rest)], rest
}
