package plan

import (
	"testing"

	"evalsh/internal/table"
)

func TestCheckTablesEqual_ComparesByValue(t *testing.T) {
	newTable := func(value any) *table.Table {
		result, err := table.FromRows([]table.Dict{{{Key: "x", Value: value}}})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	newNested := func(value float64) any { return []any{table.Dict{{Key: "p", Value: value}}} }
	for name, c := range map[string]struct {
		storedValue, recomputedValue any
		isEqual                      bool
	}{
		"within tolerance":   {0.3, 0.3 + 1e-12, true},
		"outside tolerance":  {0.3, 0.3 + 1e-8, false},
		"zero and null":      {0.0, nil, false},
		"string and integer": {"1", int64(1), false},
		"nested float":       {newNested(0.5), newNested(0.5 + 1e-12), true},
		"list length":        {[]any{1.0}, []any{1.0, 1.0}, false},
	} {
		t.Run(name, func(t *testing.T) {
			if err := checkTablesEqual(newTable(c.storedValue), newTable(c.recomputedValue)); (err == nil) != c.isEqual {
				t.Errorf("got %v, expected equality = %t", err, c.isEqual)
			}
		})
	}
}
