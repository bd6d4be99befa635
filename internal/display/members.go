package display

import (
	"strings"

	"evalsh/internal/textfmt"
)

// maxPreviewMembers is the maximum number of members of a list or dict in a preview.
const maxPreviewMembers = 60

// PrintMembers prints a preview of a list or dict of memberCount members, enclosed in the two characters of brackets.
// It omits the middle of a long collection, and breaks lines only between members. A dict that needs several lines
// has one member per line.
func (t *Terminal) PrintMembers(brackets string, memberCount int, formatMember func(i int) string) error {
	width := max(t.GetWidth(), minTextWidth)
	isComplete := memberCount <= maxPreviewMembers
	var texts []string
	for i := 0; i < memberCount; i++ {
		if memberCount > maxPreviewMembers && i == maxPreviewMembers/2 {
			texts = append(texts, "…")
			i = memberCount - i
		}
		text := formatMember(i)
		line := textfmt.TruncateLine(text, width-2)
		texts = append(texts, line)
		if line != text && strings.HasSuffix(line, "…") {
			isComplete = false
		}
	}
	lines := []string{brackets[:1] + strings.Join(texts, ", ") + brackets[1:]}
	if textfmt.MeasureWidth(lines[0]) > width {
		lines = []string{brackets[:1] + texts[0]}
		for _, text := range texts[1:] {
			last := &lines[len(lines)-1]
			*last += ","
			if brackets != "{}" && textfmt.MeasureWidth(*last+text)+2 <= width {
				*last += " " + text
			} else {
				lines = append(lines, " "+text)
			}
		}
		lines[len(lines)-1] += brackets[1:]
	}
	if !isComplete {
		lines = append(lines, t.ApplyStyle(StyleDim, textfmt.FormatCount(memberCount, "value")+"; print(_) cuts nothing"))
	}
	return t.printLines(lines)
}
