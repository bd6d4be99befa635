package report

import (
	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// sumColumn returns the sum of column name over rows.
func sumColumn(rows []table.Dict, name string) (sum float64) {
	for _, row := range rows {
		sum += getNumber(row, name)
	}
	return sum
}

// getNumber returns the value of column name in row, or 0 if it is not a finite number.
func getNumber(row table.Dict, name string) float64 {
	value, _ := row.Get(name)
	x, _ := textfmt.ToFiniteNumber(value)
	return x
}

// listLabels returns the distinct labels of rows in the named columns, in order of appearance.
func listLabels(rows []table.Dict, names ...string) []string {
	found, _ := groupRows(rows, names...)
	return found
}

func groupRows(rows []table.Dict, names ...string) (labels []string, groups map[string][]table.Dict) {
	groups = map[string][]table.Dict{}
	for _, row := range rows {
		label := display.FormatLabel(row, names...)
		if groups[label] == nil {
			labels = append(labels, label)
		}
		groups[label] = append(groups[label], row)
	}
	return labels, groups
}
