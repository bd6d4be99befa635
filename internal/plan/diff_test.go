package plan

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/report"
	"evalsh/internal/table"
)

func TestDiffItems_ListsEachChangedValue(t *testing.T) {
	newRow := func(arm string, score any, extra ...table.Entry) table.Dict {
		return append(table.Dict{{Key: "arm", Value: arm}, {Key: "score", Value: score}}, extra...)
	}
	newItem := func(rows ...table.Dict) report.Item {
		result, err := table.FromRows(rows)
		if err != nil {
			t.Fatal(err)
		}
		return report.Item{Table: result}
	}
	count := table.Entry{Key: "n", Value: int64(3)}
	for name, c := range map[string]struct {
		storedValue, recomputedValue report.Item
		expected                     []string
	}{
		"equal text":       {report.Item{Text: "a"}, report.Item{Text: "a"}, nil},
		"changed text":     {report.Item{Text: "a"}, report.Item{Text: "b"}, []string{`||"a"|"b"`}},
		"text to table":    {report.Item{Text: "a"}, newItem(newRow("a", 0.5)), []string{`||"a"|"a table of 1 row"`}},
		"within tolerance": {newItem(newRow("a", 0.5)), newItem(newRow("a", 0.5+1e-12)), nil},
		"added column":     {newItem(newRow("a", 0.5)), newItem(newRow("a", 0.5, count)), nil},
		"removed column":   {newItem(newRow("a", 0.5, count)), newItem(newRow("a", 0.5)), []string{"row 0|n|3|(absent)"}},
		"reordered rows": {
			newItem(newRow("a", 0.5), newRow("b", 0.25)), newItem(newRow("b", 0.75), newRow("a", 0.5)),
			[]string{`arm "b"|score|0.25|0.75`},
		},
		"replaced row": {
			newItem(newRow("a", 0.5), newRow("b", 0.25)), newItem(newRow("a", nil), newRow("c", 0.25)),
			[]string{`arm "a"|score|0.5|null`, `arm "b"||{"arm":"b","score":0.25}|(absent)`, `arm "c"||(absent)|{"arm":"c","score":0.25}`},
		},
		"no unique label": {
			newItem(newRow("a", 0.5), newRow("a", 0.25)), newItem(newRow("a", 0.5), newRow("a", 0.75)),
			[]string{"row 1|score|0.25|0.75"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			differences, err := diffItems(c.storedValue, c.recomputedValue)
			if err != nil {
				t.Fatal(err)
			}
			var actual []string
			for _, d := range differences {
				actual = append(actual, fmt.Sprintf("%s|%s|%s|%s", d.row, d.column, formatValue(d.storedValue), formatValue(d.recomputedValue)))
			}
			if diff := cmp.Diff(c.expected, actual); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}
