package estimate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/parallel"
	"evalsh/internal/table"
)

// key is a column as a code per row. It is absent when the table lacks the column.
type key table.Groups

func (k *key) isColumnAbsent() bool { return k.IDs == nil }

// getCode returns the code of row, or 0 if the column is absent.
func (k *key) getCode(row int) int {
	if k.isColumnAbsent() {
		return 0
	}
	return int(k.IDs[row])
}

func (k *key) countCodes() int {
	return max(1, len(k.FirstRows))
}

// readKey returns the key of the named columns. The key is absent if names is empty or names[0] is "".
func readKey(ctx context.Context, t *table.Table, names ...string) (key, error) {
	if len(names) == 0 || names[0] == "" {
		return key{}, nil
	}
	groups, err := t.GroupBy(ctx, names)
	if err != nil {
		return key{}, err
	}
	return key(*groups), nil
}

// findFirstNone returns the first row in which column name is None, or -1.
func (k *key) findFirstNone(t *table.Table, name string) int {
	for _, row := range k.FirstRows {
		if getCellValue(t, name, row) == nil {
			return row
		}
	}
	return -1
}

// readNonNullKey is readKey with an error for None, which would merge unrelated rows into one item or cluster.
func readNonNullKey(ctx context.Context, t *table.Table, name string) (key, error) {
	k, err := readKey(ctx, t, name)
	if row := k.findFirstNone(t, name); row >= 0 {
		return k, fmt.Errorf("column %q is None in row %d, expected a value; set it, or filter out such rows with where()", name, row)
	}
	return k, err
}

// partition is a table split into its by groups.
type partition struct {
	table              *table.Table
	keyColumns         []string
	rows, startOffsets []int
	// models is absent if t has no model column, or if it is in by, pooled or compared.
	models key
	// nullModelRow is a row whose model is None, which conflicts with no other model, or -1.
	nullModelRow int
}

// partitionTable groups t by the columns in by. checkModels is disabled if "model" is in by or exemptColumns.
func partitionTable(ctx context.Context, t *table.Table, by, exemptColumns []string) (*partition, error) {
	if t.Len() == 0 {
		return nil, errors.New("the table has no rows; check the preceding filters")
	}
	groups, err := t.GroupBy(ctx, by)
	if err != nil {
		return nil, err
	}
	p := &partition{table: t, keyColumns: by}
	p.rows, p.startOffsets = groups.ListMembers()
	p.models, err = readKey(ctx, t, filterColumns(t, []string{"model"}, slices.Concat(by, exemptColumns)...)...)
	p.nullModelRow = p.models.findFirstNone(t, "model")
	return p, err
}

// checkModels returns an error if rows come from more than one model.
func (p *partition) checkModels(rows []int) error {
	if p.models.countCodes() == 1 {
		return nil
	}
	first := -1
	for _, row := range rows {
		switch model := p.models.getCode(row); {
		case p.nullModelRow >= 0 && model == p.models.getCode(p.nullModelRow):
		case first < 0:
			first = row
		case model != p.models.getCode(first):
			return fmt.Errorf(`the rows come from more than one model (%s and %s); add "model" to by, or pass pool = ["model"] to average over them`,
				quoteCellValue(p.table, "model", first), quoteCellValue(p.table, "model", row))
		}
	}
	return nil
}

// tabulateGroups calls analyze on the groups in parallel, and prefixes each result row with its group's by keys.
func (p *partition) tabulateGroups(ctx context.Context, analyze func(rows []int) ([]table.Dict, error)) (*table.Table, error) {
	count := len(p.startOffsets) - 1
	results, errs := make([][]table.Dict, count), make([]error, count)
	err := parallel.RunTasks(ctx, count, func(i int) error {
		results[i], errs[i] = analyze(p.rows[p.startOffsets[i]:p.startOffsets[i+1]])
		return nil // the error of the first group is reported, regardless of scheduling
	})
	if err != nil {
		return nil, err
	}
	var rows []table.Dict
	for i := range count {
		var keys table.Dict
		for _, name := range p.keyColumns {
			keys = append(keys, table.Entry{Key: name, Value: getCellValue(p.table, name, p.rows[p.startOffsets[i]])})
		}
		if errs[i] != nil {
			return nil, wrapGroupError(keys, errs[i])
		}
		for _, result := range results[i] {
			if conflictIndex := slices.IndexFunc(result, func(e table.Entry) bool { return slices.Contains(p.keyColumns, e.Key) }); conflictIndex >= 0 {
				return nil, fmt.Errorf("by: got %q, which is also a column of the result; rename it first", result[conflictIndex].Key)
			}
			rows = append(rows, slices.Concat(keys, result))
		}
	}
	return table.FromRows(rows)
}

func wrapGroupError(keys table.Dict, err error) error {
	if len(keys) == 0 {
		return err
	}
	var parts []string
	for _, e := range keys {
		parts = append(parts, e.Key+" = "+table.QuoteValue(e.Value))
	}
	return fmt.Errorf("where %s: %w", strings.Join(parts, ", "), err)
}
