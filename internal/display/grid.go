package display

import (
	"slices"
	"strings"

	"evalsh/internal/table"
)

// Grid is the selection of a table's rows and columns to display.
type Grid struct {
	Columns       []Column
	Rows          []int    // the indices of the displayed rows
	TotalRowCount int      // the table's row count
	Results       []Result // one for each of Rows, in a table of estimates
	// IsSideBySide is true for a table that compares outputs, whose cells may span several lines.
	IsSideBySide bool
}

// Column is one column of a Grid.
type Column struct {
	Name      string
	IsNumeric bool
	// Rank is the priority when not all columns fit; lower ranks are fitted first.
	Rank int
	// IsDrawing is true for the column that draws Grid.Results. Its LoadCells is nil.
	IsDrawing bool
	// LoadCells reads and formats the column's cells. It is not called for a column that is omitted.
	LoadCells func() ([]string, error)
}

// HasGapBefore reports whether rows are omitted between g.Rows[i-1] and g.Rows[i].
func (g *Grid) HasGapBefore(i int) bool { return i > 0 && g.Rows[i] != g.Rows[i-1]+1 }

// ListSummaries returns the summary of each result that has one.
func (g *Grid) ListSummaries() []string {
	var sentences []string
	for _, r := range g.Results {
		if r.Summary != "" {
			sentences = append(sentences, r.FormatSummary())
		}
	}
	return sentences
}

// NewGrid selects the columns of t to display, and at most limit rows, half from each end.
func NewGrid(t *table.Table, limit int) (*Grid, error) {
	g := &Grid{TotalRowCount: t.Len(), Rows: make([]int, min(limit, t.Len()))}
	for i := range g.Rows {
		g.Rows[i] = i
		if i >= limit/2 {
			g.Rows[i] += g.TotalRowCount - len(g.Rows)
		}
	}
	if IsResult(t) {
		return g, g.selectResultColumns(t)
	}
	g.IsSideBySide = listOutputColumns(t) != nil
	priorityColumns := listPriorityColumns(t)
	for _, name := range t.GetColumnNames() {
		rank, format := slices.Index(priorityColumns, name), FormatValue
		if rank < 0 {
			rank = len(priorityColumns)
		}
		if name == "coverage" && t.HasColumn("attempted") {
			format = formatPercent
		}
		g.addColumn(t, name, rank, format)
	}
	return g, nil
}

// addColumn appends the column name of t to g. It does nothing if t has no such column.
func (g *Grid) addColumn(t *table.Table, name string, rank int, format func(any) string) {
	column, err := t.GetColumn(name)
	if err != nil {
		return
	}
	numeric := column.Type.Kind == table.Int || column.Type.Kind == table.Float
	g.Columns = append(g.Columns, Column{Name: name, IsNumeric: numeric, Rank: rank, LoadCells: func() ([]string, error) {
		cells := make([]string, len(g.Rows))
		for i, row := range g.Rows {
			value, err := column.GetValue(row)
			if err != nil {
				return nil, err
			}
			cells[i] = format(value)
		}
		if column.Type.Kind == table.Float {
			alignDecimals(cells)
		}
		return cells, nil
	}})
}

// alignDecimals pads the numbers in cells with zeros to a common precision of at most four decimals.
func alignDecimals(cells []string) {
	getPrecision := func(cell string) int {
		if _, fraction, ok := strings.Cut(cell, "."); ok && strings.Trim(fraction, "0123456789") == "" {
			return min(len(fraction), 4)
		}
		return 0
	}
	maxPrecision := 0
	for _, cell := range cells {
		maxPrecision = max(maxPrecision, getPrecision(cell))
	}
	for i, cell := range cells {
		if n := getPrecision(cell); n > 0 {
			cells[i] += strings.Repeat("0", maxPrecision-n)
		}
	}
}

// listOutputColumns returns the columns of t whose names end in "_output", or nil if there are fewer than two.
func listOutputColumns(t *table.Table) []string {
	names := slices.DeleteFunc(t.GetColumnNames(), func(name string) bool { return !strings.HasSuffix(name, "_output") })
	if len(names) > 1 {
		return names
	}
	return nil
}

// listPriorityColumns returns the columns to fit first in a table of records or outputs, and nil for any other table.
func listPriorityColumns(t *table.Table) []string {
	if names := listOutputColumns(t); names != nil {
		return append([]string{"item"}, names...)
	}
	if t.HasColumn("status") && t.HasColumn("output") {
		return []string{"item", "arm", "score", "output", "status", "target", "model", "repeat", "prompt"}
	}
	return nil
}
