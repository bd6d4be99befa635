package chart

import (
	"cmp"
	"fmt"
	"slices"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// The maximum size of a verdict grid.
const (
	maxGridRows    = 100
	maxGridColumns = 24
)

type verdictGrid struct {
	rows, columns []string
	cells         map[[2]string]verdictCell
}

type verdictCell struct {
	label, estimate string
	result          display.Result
}

// NewVerdictGrid returns a grid with a cell for each row of t, positioned by rowKey and columnKey and colored by the
// column value.
func NewVerdictGrid(t *table.Table, rowKey, columnKey, value string) (*Plot, error) {
	if rowKey == columnKey || value == rowKey || value == columnKey {
		return nil, fmt.Errorf("got the columns %q, %q and %q, expected three distinct columns", rowKey, columnKey, value)
	}
	names := []string{rowKey, columnKey, value}
	extra := slices.DeleteFunc(t.FilterColumnNames("estimate", "control_mean"), func(name string) bool { return slices.Contains(names, name) })
	rows, err := readRows(t, maxGridRows*maxGridColumns, append(names, extra...)...)
	if err != nil {
		return nil, err
	}
	v := &verdictGrid{cells: map[[2]string]verdictCell{}}
	marked, err := appendFragile(rows, t)
	if err != nil {
		return nil, err
	}
	for _, row := range marked {
		r := display.NewResult(row, []string{rowKey, columnKey})
		cellKey := [2]string{display.FormatValue(row[0].Value), display.FormatValue(row[1].Value)}
		if _, exists := v.cells[cellKey]; exists {
			return nil, fmt.Errorf("two rows have %s %q and %s %q, expected one for each cell; filter the rows with where()", rowKey, cellKey[0], columnKey, cellKey[1])
		}
		cell := verdictCell{label: cmp.Or(r.MarkFragile(r.GetText(value)), "no verdict"), result: r}
		if r.HasEstimate {
			cell.estimate = r.FormatEstimate()
		}
		v.cells[cellKey] = cell
		v.rows = appendUnique(v.rows, cellKey[0])
		v.columns = appendUnique(v.columns, cellKey[1])
	}
	if len(v.rows) > maxGridRows || len(v.columns) > maxGridColumns {
		return nil, fmt.Errorf("the grid is %d by %d, expected at most %d by %d; filter the rows with where()", len(v.rows), len(v.columns), maxGridRows, maxGridColumns)
	}
	data, err := table.FromRows(rows)
	return &Plot{Kind: "verdict", Table: data, figure: v}, err
}

func appendUnique(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// drawFigure draws the grid. Columns that do not fit the width continue in a block below.
func (v *verdictGrid) drawFigure(surface *canvas) {
	left, columnCount := canvasMargin+surface.measureMaxWidth(textStyle{maxWidth: 200}, v.rows...)+14, 5
	if surface.isNarrow() {
		left, columnCount = canvasMargin, 2
	}
	width := (surface.width - canvasMargin - left + 3) / float64(min(columnCount, len(v.columns)))
	heading := textStyle{size: 11, isBold: true, alignment: alignCenter, maxWidth: width - 8}
	for columns := range slices.Chunk(v.columns, columnCount) {
		lineCount := 1
		for k, name := range columns {
			lines := heading.wrapName(name)
			lineCount = max(lineCount, len(lines))
			for i, line := range lines {
				surface.drawText(left+(float64(k)+0.5)*width, surface.y+10+13*float64(i), line, heading)
			}
		}
		surface.y += 11 + 13*float64(lineCount)
		for _, row := range v.rows {
			if surface.isNarrow() {
				surface.drawText(canvasMargin, surface.y+11, row, textStyle{maxWidth: surface.width - 2*canvasMargin})
				surface.y += 22
			} else {
				surface.drawText(canvasMargin, surface.y+18, row, textStyle{maxWidth: 200})
			}
			for k, column := range columns {
				v.cells[[2]string{row, column}].drawFigure(surface, left+float64(k)*width, width-3)
			}
			surface.y += 39
		}
	}
}

func (v verdictCell) drawFigure(surface *canvas, left, width float64) {
	middle := left + width/2
	if v.label == "" {
		surface.drawText(middle, surface.y+18, "not run", tickStyle)
		return
	}
	textColor, tint := getVerdictColors(v.label)
	surface.drawBox(tint, left, surface.y, left+width, surface.y+36)
	surface.regions = append(surface.regions, region{point{left, surface.y}, point{left + width, surface.y + 36}, v.result})
	y := surface.y + 18
	if v.estimate != "" {
		surface.drawText(middle, y+8, v.estimate, textStyle{size: 11, alignment: alignCenter, maxWidth: width - 8})
		y -= 7
	}
	surface.drawText(middle, y, v.label, textStyle{size: 11, isBold: true, color: textColor, alignment: alignCenter, maxWidth: width - 8})
}

func (v *verdictGrid) renderText(width int) []string {
	var lines []string
	names := padLines(append([]string{""}, v.rows...), width/3)
	block := slices.Clone(names)
	for k, column := range v.columns {
		cells := []string{column}
		for _, row := range v.rows {
			cells = append(cells, cmp.Or(v.cells[[2]string{row, column}].label, "not run"))
		}
		cells = padLines(cells, width/2)
		if k > 0 && textfmt.MeasureWidth(block[0])+2+textfmt.MeasureWidth(cells[0]) > width {
			lines = append(lines, block...)
			lines = append(lines, "")
			block = slices.Clone(names)
		}
		for i, cell := range cells {
			block[i] += "  " + cell
		}
	}
	lines = append(lines, block...)
	for i, line := range lines {
		lines[i] = joinCells(line)
	}
	return lines
}
