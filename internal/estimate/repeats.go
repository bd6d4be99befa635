package estimate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/table"
)

// repeatColumns are the conventional names of a column that numbers the runs of an item.
var repeatColumns = []string{"repeat", "epoch", "trial", "run", "attempt", "sample", "seed"}

// itemNames are the conventional names of a column that identifies an item, most specific first,
// in lower case and without separators.
var itemNames = []string{
	"item", "itemid", "questionid", "qid", "problemid", "taskid", "docid", "exampleid", "instanceid", "caseid",
	"question", "problem", "id", "sampleid", "promptid", "case", "prompt", "input",
}

// keyCache maps each column of scalars to a function that reads its key once.
type keyCache map[string]func() (key, error)

func newKeyCache(ctx context.Context, t *table.Table) keyCache {
	cache := keyCache{}
	for _, name := range t.GetColumnNames() {
		if column, err := t.GetColumn(name); err == nil && column.Type.Kind <= table.String {
			cache[name] = sync.OnceValues(func() (key, error) { return readKey(ctx, t, name) })
		}
	}
	return cache
}

// findItemColumn returns the column of t whose name comes first in itemNames, or "" if there is none.
func findItemColumn(t *table.Table) string {
	removeSeparators := strings.NewReplacer("_", "", "-", "", " ", "")
	for _, itemName := range itemNames {
		for _, name := range t.GetColumnNames() {
			if removeSeparators.Replace(strings.ToLower(name)) == itemName {
				return name
			}
		}
	}
	return ""
}

// checkItemColumn returns an error if name is "item" and t lacks it, with the column to rename if one is apparent.
func checkItemColumn(t *table.Table, name string) error {
	if name != "item" || t.HasColumn(name) {
		return nil
	}
	if candidate := findItemColumn(t); candidate != "" {
		return fmt.Errorf(`no column "item"; if %q identifies the item, use rename(item = %[1]q)`, candidate)
	}
	return nil
}

// checkIndependentRows returns an error if each row counts as an item although an arm's rows repeat the same items.
func (g *group) checkIndependentRows() error {
	if g.layout.itemColumn != "" || g.layout.allowsRepeats || g.options.Cluster != "" {
		return nil
	}
	for armIndex := range 2 {
		rows := g.listRows(armIndex)
		name, err := g.findRepeatedItems(rows)
		if err != nil {
			return err
		}
		if name != "" {
			return fmt.Errorf(`item: got no such column, and %q repeats its values, so repeats would count as independent items; `+
				`use rename(item = %[1]q), or t.derive(item = list(range(len(t)))) if every row is a different item`, name)
		}
	}
	return nil
}

// findRepeatedItems returns a column that identifies items of which rows contains several runs, or "".
// Such a column repeats its values, and either has the name of an item or forms a unique key with a repeat number.
func (g *group) findRepeatedItems(rows []int) (string, error) {
	named := findItemColumn(g.table)
	if repeated, err := g.repeatsValues(rows, named); repeated || err != nil {
		return named, err
	}
	for _, counter := range g.table.FilterColumnNames(repeatColumns...) {
		repeated, err := g.repeatsValues(rows, counter)
		if err != nil {
			return "", err
		}
		if !repeated {
			continue
		}
		numbers, _ := g.keys[counter]() // repeatsValues has loaded the column
		for _, name := range filterColumns(g.table, g.table.GetColumnNames(), counter, g.options.Value) {
			repeated, err := g.repeatsValues(rows, name)
			if err != nil {
				return "", err
			}
			if !repeated {
				continue
			}
			if values, _ := g.keys[name](); countCombinations(rows, values, numbers) == len(rows) {
				return name, nil
			}
		}
	}
	return "", nil
}

// repeatsValues reports whether the column varies over rows and at least half of them share their value with another.
// A few duplicates, such as two questions with the same wording, do not count. Nor does a column in pool.
func (g *group) repeatsValues(rows []int, name string) (bool, error) {
	readColumn, isScalar := g.keys[name]
	if !isScalar || slices.Contains(g.options.Pool, name) {
		return false, nil
	}
	values, err := readColumn()
	if err != nil {
		return false, err
	}
	counts := map[int]int{}
	for _, row := range rows {
		counts[values.getCode(row)]++
	}
	uniqueRows := 0
	for _, count := range counts {
		if count == 1 {
			uniqueRows++
		}
	}
	return len(counts) > 1 && 2*uniqueRows <= len(rows), nil
}

// countCombinations returns the number of distinct combinations of a and b in rows.
func countCombinations(rows []int, a, b key) int {
	seen := map[[2]int]bool{}
	for _, row := range rows {
		seen[[2]int{a.getCode(row), b.getCode(row)}] = true
	}
	return len(seen)
}
