package display

import (
	"cmp"
	"slices"
	"strings"

	"evalsh/internal/textfmt"
)

// MaxCellBytes is the length at which a value is truncated in a table that is shown in full.
const MaxCellBytes = 2000

// Sizes in terminal cells.
const (
	columnGap       = 2
	minTextWidth    = 24  // the width to which a text column may shrink to fit another column
	maxPreviewWidth = 100 // the maximum width of a cell in a preview
	minDrawingWidth = 11  // the minimum width of the column that draws intervals
	maxDrawingWidth = 21
)

// layout fits a grid to a terminal.
type layout struct {
	terminal *Terminal
	grid     *Grid
	maxWidth int  // the maximum line width, or 0 for unlimited
	isFull   bool // wrap text and continue columns below, instead of truncating and omitting them
}

// layoutColumn is a column with its loaded cells and its assigned width.
type layoutColumn struct {
	Column
	index               int
	cells               []string
	contentWidth, width int
}

func (l layout) renderLines() ([]string, error) {
	pending := make([]*layoutColumn, len(l.grid.Columns))
	for i, column := range l.grid.Columns {
		pending[i] = &layoutColumn{Column: column, index: i}
	}
	slices.SortStableFunc(pending, func(a, b *layoutColumn) int { return cmp.Compare(a.Rank, b.Rank) })
	var lines []string
	var repeated []*layoutColumn
	for len(pending) > 0 && (l.isFull || lines == nil) {
		block, rest, err := l.fitColumns(repeated, pending)
		if err != nil {
			return nil, err
		}
		if lines != nil {
			lines = append(lines, "")
		}
		lines = append(lines, l.renderBlock(block)...)
		pending = rest
		repeated = l.selectKeyColumns(block)
	}
	return append(lines, l.renderFooter(pending)...), nil
}

// selectKeyColumns returns the leading columns of block that identify its rows, which a continued table repeats.
func (l layout) selectKeyColumns(block []*layoutColumn) []*layoutColumn {
	usedWidth := 0
	for i, column := range block {
		usedWidth += min(column.contentWidth, minTextWidth) + columnGap
		isLeadingKey := column.index == i && column.Rank <= 0
		if !isLeadingKey || usedWidth > l.maxWidth*2/3 {
			return block[:i]
		}
		if i > 0 && l.grid.Results == nil && areRowsDistinct(block[:i]) {
			return block[:i]
		}
	}
	return block
}

// areRowsDistinct reports whether no two rows have the same cells in block.
func areRowsDistinct(block []*layoutColumn) bool {
	names := map[string]bool{}
	for row := range block[0].cells {
		name := ""
		for _, column := range block {
			name += column.cells[row] + "\x00"
		}
		names[name] = true
	}
	return len(names) == len(block[0].cells)
}

// fitColumns fills a line with repeated and then pending columns, and distributes the remaining width among those
// that are narrower than their content. rest is the pending columns that do not fit.
func (l layout) fitColumns(repeated, pending []*layoutColumn) (block, rest []*layoutColumn, err error) {
	usedWidth := -columnGap
	for i, column := range slices.Concat(repeated, pending) {
		if err := l.loadColumn(column); err != nil {
			return nil, nil, err
		}
		if l.maxWidth > 0 && usedWidth+columnGap+column.width > l.maxWidth && i > len(repeated) {
			break
		}
		block = append(block, column)
		usedWidth += columnGap + column.width
	}
	rest = pending[len(block)-len(repeated):]
	if usedWidth > l.maxWidth && l.maxWidth > 0 {
		last := block[len(block)-1]
		last.width = max(2, last.width-(usedWidth-l.maxWidth))
	}
	for grew := true; grew; {
		grew = false
		for _, column := range block {
			if column.width < column.contentWidth && (l.maxWidth == 0 || usedWidth < l.maxWidth) {
				column.width++
				usedWidth++
				grew = true
			}
		}
	}
	slices.SortFunc(block, func(a, b *layoutColumn) int { return cmp.Compare(a.index, b.index) })
	return block, rest, nil
}

func (l layout) loadColumn(column *layoutColumn) (err error) {
	if column.IsDrawing {
		column.width, column.contentWidth = minDrawingWidth, maxDrawingWidth
		return nil
	}
	if column.cells, err = column.LoadCells(); err != nil {
		return err
	}
	column.Name = textfmt.TruncateLine(column.Name, maxPreviewWidth)
	column.contentWidth = textfmt.MeasureWidth(column.Name)
	for i, cell := range column.cells {
		if l.isFull {
			column.cells[i] = textfmt.EscapeControl(textfmt.TruncateBytes(strings.ReplaceAll(cell, "\t", " "), MaxCellBytes))
		} else {
			column.cells[i] = textfmt.TruncateLine(cell, l.getMaxRowHeight()*maxPreviewWidth)
		}
		for line := range strings.SplitSeq(column.cells[i], "\n") {
			column.contentWidth = max(column.contentWidth, textfmt.MeasureWidth(line))
		}
	}
	column.width = column.contentWidth
	if !column.IsNumeric {
		column.width = min(column.contentWidth, minTextWidth)
	}
	return nil
}

// getMaxRowHeight returns the maximum number of lines per row in a preview.
func (l layout) getMaxRowHeight() int {
	if l.grid.IsSideBySide && l.maxWidth > 0 {
		return 4
	}
	return 1
}

func (l layout) renderBlock(block []*layoutColumn) []string {
	for _, column := range block {
		if column.IsDrawing {
			column.Name, column.cells = l.grid.RenderIntervals(column.width)
		}
	}
	lines := l.renderRow(block, StyleBold, func(column *layoutColumn) string { return column.Name })
	lines = append(lines, l.renderRow(block, StyleDim, func(column *layoutColumn) string { return strings.Repeat("─", column.width) })...)
	for i := range l.grid.Rows {
		if l.grid.HasGapBefore(i) {
			lines = append(lines, l.renderRow(block, StyleDim, func(*layoutColumn) string { return "⋮" })...)
		}
		lines = append(lines, l.renderRow(block, "", func(column *layoutColumn) string { return column.cells[i] })...)
	}
	return lines
}

// renderRow returns the lines of one row: more than one if a cell wraps.
func (l layout) renderRow(block []*layoutColumn, style Style, cell func(*layoutColumn) string) []string {
	parts, height := make([][]string, len(block)), 1
	for k, column := range block {
		parts[k] = l.wrapCell(cell(column), column.width)
		height = max(height, len(parts[k]))
	}
	lines := make([]string, height)
	for n := range lines {
		var line strings.Builder
		for k, column := range block {
			text := ""
			if n < len(parts[k]) {
				text = parts[k][n]
			}
			before, after := "", strings.Repeat(" ", max(0, column.width-textfmt.MeasureWidth(text)))
			if column.IsNumeric {
				before, after = after, before
			}
			line.WriteString(before + l.styleCell(column, style, text) + after + strings.Repeat(" ", columnGap))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// wrapCell wraps text to width. In a preview it truncates the result to the maximum row height.
func (l layout) wrapCell(text string, width int) []string {
	if !l.isFull && l.getMaxRowHeight() == 1 {
		return []string{textfmt.TruncateLine(text, width)}
	}
	lines := textfmt.WrapText(text, width)
	last := l.getMaxRowHeight() - 1
	if !l.isFull && len(lines) > l.getMaxRowHeight() {
		return append(lines[:last], textfmt.TruncateLine(strings.Join(lines[last:], " "), width))
	}
	return lines
}

func (l layout) styleCell(column *layoutColumn, style Style, text string) string {
	switch {
	case style != "":
		return l.terminal.ApplyStyle(style, text)
	case column.IsDrawing:
		return l.terminal.ApplyStyle(StyleCyan, text)
	case text == None:
		return l.terminal.ApplyStyle(StyleDim, text)
	}
	return text
}

// renderFooter returns the summaries of a result table, the row count, and the names of the omitted columns.
func (l layout) renderFooter(omitted []*layoutColumn) []string {
	var lines, notes []string
	if sentences := l.grid.ListSummaries(); len(sentences) > 0 {
		lines = append([]string{""}, l.terminal.wrapText(strings.Join(sentences, "\n"))...)
	}
	if !l.isFull || len(l.grid.Rows) < l.grid.TotalRowCount || l.grid.TotalRowCount == 0 {
		notes = append(notes, textfmt.FormatCount(l.grid.TotalRowCount, "row"))
	}
	if method := l.grid.FormatMethods(); method != "" {
		notes = append(notes, "method: "+method+"; .columns names every statistic")
	}
	if len(omitted) > 0 {
		const maxNames = 40
		slices.SortFunc(omitted, func(a, b *layoutColumn) int { return cmp.Compare(a.index, b.index) })
		var names []string
		for _, column := range omitted[:min(len(omitted), maxNames)] {
			names = append(names, textfmt.TruncateLine(column.Name, 2*minTextWidth))
		}
		if len(omitted) > maxNames {
			names = append(names, "…")
		}
		notes = append(notes, textfmt.FormatCount(len(omitted), "more column")+": "+strings.Join(names, ", "))
	}
	if len(notes) > 0 {
		for _, line := range l.terminal.wrapText(strings.Join(notes, "; ")) {
			lines = append(lines, l.terminal.ApplyStyle(StyleDim, line))
		}
	}
	return lines
}

// wrapText escapes the control characters in text and wraps it to the terminal's width.
func (t *Terminal) wrapText(text string) []string {
	if width := t.GetWidth(); width > 0 {
		return textfmt.WrapText(textfmt.EscapeControl(text), width)
	}
	return []string{textfmt.EscapeControl(text)}
}
