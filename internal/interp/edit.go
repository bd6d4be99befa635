package interp

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"
)

// A textEdit replaces the source from start up to end with text.
type textEdit struct {
	start, end syntax.Position
	text       string
}

// applyEdits returns text with the edits that visit returns for its syntax nodes. It does not visit the children of
// an edited node. It returns text unchanged if text does not parse.
func applyEdits(text string, visit func(syntax.Node) *textEdit) string {
	file, err := parseFile("", []byte(text))
	if err != nil {
		return text
	}
	var edits []*textEdit
	syntax.Walk(file, func(node syntax.Node) bool {
		e := visit(node)
		if e != nil {
			edits = append(edits, e)
		}
		return e == nil
	})
	original := text
	slices.SortFunc(edits, func(a, b *textEdit) int { return getByteOffset(original, b.start) - getByteOffset(original, a.start) })
	for _, e := range edits {
		text = text[:getByteOffset(original, e.start)] + e.text + text[getByteOffset(original, e.end):]
	}
	return text
}

// getByteOffset converts position, whose column counts runes, to a byte offset in text.
func getByteOffset(text string, position syntax.Position) int {
	lines := strings.SplitAfter(text, "\n")
	return len(strings.Join(lines[:position.Line-1], "")) + len(string([]rune(lines[position.Line-1])[:position.Col-1]))
}
