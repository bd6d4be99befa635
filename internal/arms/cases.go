package arms

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

const (
	idColumn = "id"
	// appendedSystemColumn is the column of a suite's case that extends its agent's system prompt.
	appendedSystemColumn = "append_system_prompt"
)

// findColumn returns the column of cases that equals name without case or surrounding spaces. It
// returns name itself if that is a column, or if none matches.
func findColumn(cases *table.Table, name string) (string, error) {
	matches := slices.DeleteFunc(cases.GetColumnNames(), func(column string) bool { return !strings.EqualFold(strings.TrimSpace(column), name) })
	switch {
	case len(matches) == 0 || cases.HasColumn(name):
		return name, nil
	case len(matches) > 1:
		return "", fmt.Errorf("cases: got the columns %q, expected one for %s; choose it with rename(%s = %q)", matches, name, name, matches[0])
	}
	return matches[0], nil
}

// assignItems sets items and callItems. They differ only for a column such as "ID": a stored key contains the value
// of a column named exactly "id", or else the hash of the case.
func (e *experiment) assignItems(ctx context.Context) error {
	column, err := findColumn(e.design.Cases, idColumn)
	if err != nil {
		return err
	}
	e.items, err = computeItems(ctx, e.design.Cases, column)
	if err != nil {
		return err
	}
	e.callItems = e.items
	if column != idColumn {
		e.callItems, err = computeItems(ctx, e.design.Cases, idColumn)
	}
	return err
}

// computeItems returns each case's value in idColumn or, if there is no such column, a hash of its content. It
// returns an error for an empty or duplicate item.
func computeItems(ctx context.Context, cases *table.Table, idColumn string) ([]string, error) {
	names := []string{idColumn}
	hint := "set a unique id for each case"
	if !cases.HasColumn(idColumn) {
		names = cases.GetColumnNames()
		hint = "remove duplicates with distinct(), or add an id column"
	}
	items := make([]string, cases.Len())
	err := cases.ScanChunks(ctx, names, func(chunk table.Chunk) error {
		hasID := cases.HasColumn(idColumn)
		for i := range chunk.Len {
			if hasID {
				items[chunk.Start+i] = table.FormatValue(chunk.Vectors[0].GetValue(i))
				continue
			}
			row := make(table.Dict, len(names))
			for k, name := range names {
				row[k] = table.Entry{Key: name, Value: chunk.Vectors[k].GetValue(i)}
			}
			items[chunk.Start+i] = record.ComputeFingerprint(normalizeValue(row, true))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows := make(map[string]int, len(items))
	for row, item := range items {
		if item == "" {
			return nil, fmt.Errorf("case %d has no id; %s", row+1, hint)
		}
		if first, seen := rows[item]; seen {
			return nil, fmt.Errorf("cases %d and %d have the same id, %q; %s", first+1, row+1, item, hint)
		}
		rows[item] = row
	}
	return items, nil
}

// readCaseValues returns the formatted value of every placeholder for the case at index row. None is an error.
func (e *experiment) readCaseValues(row int) (caseValues, error) {
	v := make(caseValues, len(e.usedColumns))
	for name, used := range e.usedColumns {
		value, err := used.column.GetValue(row)
		if err != nil {
			return nil, err
		}
		if value == nil {
			return nil, fmt.Errorf("case %q has no value for {%s}; set one, or filter out the case with where()", e.items[row], name)
		}
		v[name], err = used.placeholder.FormatValue(value, table.FormatValue(normalizeValue(value, false)))
		if err != nil {
			return nil, fmt.Errorf("case %q: {%s}: %w", e.items[row], name, err)
		}
	}
	if !e.appendsSystem {
		return v, nil
	}
	appended, err := record.GetCell(e.design.Cases, appendedSystemColumn, row)
	v[appendedSystemColumn] = table.FormatValue(appended)
	return v, err
}

// normalizeValue returns value without the dict keys that are None, which a table adds for the keys of other rows. If
// sortKeys is set it also sorts the keys, whose order depends on other rows.
func normalizeValue(value any, sortKeys bool) any {
	switch typed := value.(type) {
	case table.Dict:
		dict := table.Dict{}
		for _, e := range typed {
			if e.Value != nil {
				dict = append(dict, table.Entry{Key: e.Key, Value: normalizeValue(e.Value, sortKeys)})
			}
		}
		if sortKeys {
			slices.SortFunc(dict, func(a, b table.Entry) int { return strings.Compare(a.Key, b.Key) })
		}
		return dict
	case []any:
		list := make([]any, len(typed))
		for i := range typed {
			list[i] = normalizeValue(typed[i], sortKeys)
		}
		return list
	}
	return value
}
