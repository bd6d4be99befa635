package display

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// WriteTable is tablefile.WriteTable with two more formats, which present t to a reader: .tex and .md.
func WriteTable(ctx context.Context, files *vfs.FS, path string, t *table.Table) error {
	var render func([]formattedColumn) string
	switch strings.ToLower(filepath.Ext(path)) {
	case ".tex":
		render = renderLaTeX
	case ".md":
		render = renderMarkdown
	default:
		return tablefile.WriteTable(ctx, files, path, t)
	}
	columns, err := formatColumns(t)
	if err != nil {
		return err
	}
	if len(columns) == 0 {
		return fmt.Errorf("%s: the table has no columns, expected at least one", path)
	}
	return files.WriteFile(path, []byte(render(columns)))
}

// formattedColumn is the unescaped text of a column.
type formattedColumn struct {
	cells     []string // the heading, and then one for each row
	isNumeric bool
}

// formatColumns formats every row of the columns that a terminal shows for t. It merges the numeric columns estimate,
// low and high into one.
func formatColumns(t *table.Table) (columns []formattedColumn, err error) {
	grid, err := NewGrid(t, t.Len())
	if err != nil {
		return nil, err
	}
	if !IsResult(t) && hasNumericColumns(t, "estimate", "low", "high") {
		rows, err := t.GetRows()
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			grid.Results = append(grid.Results, NewResult(row, nil))
		}
	}
	intervalName := FormatIntervalName(grid.Results)
	for _, column := range grid.Columns {
		hasResults := len(grid.Results) > 0
		if column.IsDrawing || hasResults && slices.Contains([]string{"low", "high", intervalName}, column.Name) {
			continue
		}
		if hasResults && column.Name == "estimate" {
			columns = append(columns, formatEstimates(grid.Results, intervalName))
			continue
		}
		cells, err := column.LoadCells()
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			if column.IsNumeric && cell == None {
				cells[i] = missingNumber
			} else if source, err := t.GetColumn(column.Name); err == nil && cell == None {
				if value, _ := source.GetValue(i); value == nil { // LoadCells has read it without error
					cells[i] = ""
				}
			}
		}
		columns = append(columns, formattedColumn{slices.Insert(cells, 0, column.Name), column.IsNumeric})
	}
	return columns, nil
}

// missingNumber is the cell for None in a numeric column.
const missingNumber = "–"

func hasNumericColumns(t *table.Table, names ...string) bool {
	columns, err := t.GetColumns(names)
	return err == nil && !slices.ContainsFunc(columns, func(c *table.Column) bool { return c.Type.Kind != table.Float && c.Type.Kind != table.Int })
}

func formatEstimates(results []Result, intervalName string) formattedColumn {
	cells := []string{"estimate [" + intervalName + "]"}
	for _, r := range results {
		cell := missingNumber
		if r.HasEstimate {
			cell = r.FormatEstimate()
		}
		if r.HasInterval {
			cell += " " + r.FormatInterval()
		}
		cells = append(cells, cell)
	}
	return formattedColumn{cells, true}
}

// formatRow returns the cells at index, where 0 is the heading, formatted by escape and joined by separator.
func formatRow(columns []formattedColumn, index int, separator string, escape func(cell string, isNumber bool) string) string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cell := column.cells[index]
		cells[i] = escape(cell, column.isNumeric && getNumberPattern().MatchString(cell))
	}
	return strings.Join(cells, separator)
}

// getNumberPattern returns a regexp that matches a number, optionally followed by its interval.
var getNumberPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+<]?\d[-+\d.e]*( \[[-+\d., ]+\])?$`)
})

// renderMarkdown returns a table of GitHub Flavored Markdown.
func renderMarkdown(columns []formattedColumn) string {
	escape := func(cell string, isNumber bool) string {
		if isNumber {
			return cell
		}
		return textfmt.EscapeMarkdown(cell)
	}
	var text strings.Builder
	for index := range columns[0].cells {
		fmt.Fprintf(&text, "| %s |\n", formatRow(columns, index, " | ", escape))
		if index == 0 {
			fmt.Fprintf(&text, "|%s\n", formatAlignment(columns, "---|", "--:|"))
		}
	}
	return text.String()
}

// formatAlignment concatenates right for each numeric column, and left for each other.
func formatAlignment(columns []formattedColumn, left, right string) string {
	var text strings.Builder
	for _, column := range columns {
		if column.isNumeric {
			text.WriteString(right)
		} else {
			text.WriteString(left)
		}
	}
	return text.String()
}
