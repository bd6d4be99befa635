package report

import (
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

const maxColumns = 40

// grid is a table formatted for the report.
type grid struct {
	Header    []cell
	Rows      [][]cell
	Links     []string // to the answers of each row, or nil
	Summaries []string
	Note      string // describes the method and any omitted rows or columns
}

type cell struct {
	Text      string
	IsNumeric bool
	Severity  display.Severity // set only for a verdict
}

// IsLong reports whether the text should wrap.
func (c cell) IsLong() bool { return len(c.Text) > 40 || strings.Contains(c.Text, "\n") }

// buildGrid formats all rows of a small table, or the first and last rows of a large one.
func (l linker) buildGrid(t *table.Table) (*grid, error) {
	chosen, err := display.NewFullGrid(t)
	if err != nil {
		return nil, err
	}
	columns := slices.DeleteFunc(chosen.Columns, func(c display.Column) bool { return c.IsDrawing })
	g := &grid{Rows: make([][]cell, len(chosen.Rows)), Summaries: chosen.ListSummaries(), Note: formatGridNote(chosen, len(columns))}
	for _, column := range columns[:min(len(columns), maxColumns)] {
		texts, err := column.LoadCells()
		if err != nil {
			return nil, err
		}
		g.Header = append(g.Header, cell{Text: column.Name, IsNumeric: column.IsNumeric})
		for i, text := range texts {
			c := cell{Text: textfmt.TruncateBytes(text, display.MaxCellBytes), IsNumeric: column.IsNumeric}
			if column.Name == display.Verdict && !c.IsLong() {
				c.Severity = display.GetSeverity(text)
			}
			g.Rows[i] = append(g.Rows[i], c)
		}
	}
	if g.Links, err = l.listLinks(t, chosen.Rows); err != nil {
		return nil, err
	}
	if len(g.Rows) < chosen.TotalRowCount {
		if g.Links != nil {
			g.Links = slices.Insert(g.Links, len(g.Rows)/2, "")
		}
		g.Rows = slices.Insert(g.Rows, len(g.Rows)/2, slices.Repeat([]cell{{Text: "⋮"}}, len(g.Header)))
	}
	return g, nil
}

// listLinks returns the link of each of the given rows of t, or nil if none has one.
func (l linker) listLinks(t *table.Table, indexes []int) ([]string, error) {
	columns := l.listColumns(t)
	if len(columns) == 0 {
		return nil, nil
	}
	keys, _ := t.SelectColumns(columns...) // these columns exist
	rows, err := keys.TakeRows(indexes).GetRows()
	links := make([]string, len(rows))
	for i, row := range rows {
		links[i] = l.formatLink(row)
	}
	if strings.Join(links, "") == "" {
		return nil, err
	}
	return links, err
}

func formatGridNote(g *display.Grid, columns int) string {
	var notes []string
	if method := g.FormatMethods(); method != "" {
		notes = append(notes, "Method: "+method+".")
	}
	if slices.ContainsFunc(g.Columns, func(c display.Column) bool { return strings.HasSuffix(c.Name, display.ArmCountSuffix) }) {
		notes = append(notes, "c/t is the count in the control and in the treatment.")
	}
	if g.TotalRowCount == 0 {
		notes = append(notes, "No rows.")
	} else if len(g.Rows) < g.TotalRowCount {
		notes = append(notes, fmt.Sprintf("The first and last %d of %s.", len(g.Rows)/2, textfmt.FormatCount(g.TotalRowCount, "row")))
	}
	if columns > maxColumns {
		notes = append(notes, fmt.Sprintf("The first %d of %s.", maxColumns, textfmt.FormatCount(columns, "column")))
	}
	return strings.Join(notes, " ")
}
