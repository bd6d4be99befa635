package accounting

import (
	"cmp"
	"context"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// condition is a variable under which records were produced, such as the effective temperature.
type condition struct {
	name string
	dictionaryColumn
	noneLabel  string // the label of None; empty for a note
	isPerModel bool   // only a difference within one model is reported
}

// CheckParity returns a row per model, arm and value of each condition that varies among the records with one value
// of the columns by. The table is empty if no condition varies.
func CheckParity(ctx context.Context, records *table.Table, by []string) (*table.Table, error) {
	scope := slices.DeleteFunc(slices.Clone(by), func(name string) bool { return name == "model" || name == "arm" })
	keys := slices.Concat(scope, records.FilterColumnNames("model", "arm"))
	scopes, scopeErr := records.GroupBy(ctx, scope)
	models, modelErr := records.GroupBy(ctx, slices.Concat(scope, records.FilterColumnNames("model")))
	cells, cellErr := records.GroupBy(ctx, keys)
	conditions, conditionErr := readConditions(ctx, records)
	answered, statusErr := findAnsweredRows(ctx, records)
	if err := cmp.Or(scopeErr, modelErr, cellErr, conditionErr, statusErr); err != nil {
		return nil, err
	}
	var rows []table.Dict
	for _, c := range conditions {
		within := scopes
		if c.isPerModel {
			within = models
		}
		for _, found := range c.findDifferences(answered, within, cells) {
			row, err := getKeyRow(records, keys, found.firstRow)
			if err != nil {
				return nil, err
			}
			rows = append(rows, append(row, table.Dict{
				{Key: "condition", Value: c.name},
				{Key: "value", Value: cmp.Or(table.FormatValue(c.getValue(found.firstRow)), c.noneLabel)},
				{Key: "records", Value: found.recordCount},
			}...))
		}
	}
	return table.FromRows(rows, slices.Concat(keys, []string{"condition", "value", "records"})...)
}

// findAnsweredRows returns the indexes of records other than failed calls, for which no setting took effect.
func findAnsweredRows(ctx context.Context, records *table.Table) (rows []int, err error) {
	status, statusErr := encodeColumn(ctx, records, "status")
	stops, stopErr := encodeColumn(ctx, records, "stop_reason")
	if err := cmp.Or(statusErr, stopErr); err != nil {
		return nil, err
	}
	for row := range records.Len() {
		if status.getValue(row) != record.StatusInvalid || stops.getValue(row) != nil {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func readConditions(ctx context.Context, records *table.Table) (conditions []condition, err error) {
	addCondition := func(name, column, noneLabel string, perModel bool) {
		values, readErr := encodeColumn(ctx, records, column)
		conditions = append(conditions, condition{name, values, noneLabel, perModel})
		err = cmp.Or(err, readErr)
	}
	for _, settings := range records.FilterColumnNames("effective_settings", "settings") {
		if column, _ := records.GetColumn(settings); len(conditions) == 0 {
			for _, field := range column.Type.Fields {
				addCondition(field.Name, settings+"."+field.Name, "the model's default", false)
			}
		}
	}
	addCondition(record.SettingsNoteColumn, record.SettingsNoteColumn, "", false)
	addCondition("model_version", "model_version", "not reported", true)
	reasoning, readErr := readReasoningCondition(ctx, records)
	return append(conditions, reasoning), cmp.Or(err, readErr)
}

func readReasoningCondition(ctx context.Context, records *table.Table) (condition, error) {
	tokens, err := readNumbers(ctx, records, "reasoning_tokens")
	c := dictionaryColumn{make([]uint32, len(tokens)), []any{nil, "none", "some"}}
	for row, n := range tokens {
		if !math.IsNaN(n) {
			c.codes[row] = 1 + uint32(min(max(n, 0), 1))
		}
	}
	if !slices.ContainsFunc(c.codes, func(code uint32) bool { return code > 0 }) {
		c.values = c.values[:1]
	}
	return condition{name: "reasoning_tokens", dictionaryColumn: c, noneLabel: "not reported"}, err
}

// occurrence is the first row and the count of the records of one model and arm that share a condition's value.
type occurrence struct{ firstRow, recordCount int }

// findDifferences returns the occurrences among rows in each group of within in which c varies. A condition without a
// noneLabel is a note, and every occurrence that is not None is returned.
func (c condition) findDifferences(rows []int, within, cells *table.Groups) []*occurrence {
	if len(c.values) == 1 && (c.noneLabel != "" || c.values[0] == nil) {
		return nil
	}
	var occurrences []*occurrence
	seen := map[[2]uint32]*occurrence{}
	for _, row := range rows {
		key := [2]uint32{cells.IDs[row], c.codes[row]}
		if seen[key] == nil {
			seen[key] = &occurrence{firstRow: row}
			occurrences = append(occurrences, seen[key])
		}
		seen[key].recordCount++
	}
	first := map[uint32]uint32{}
	varies := map[uint32]bool{}
	for _, o := range occurrences {
		group := within.IDs[o.firstRow]
		if code, ok := first[group]; !ok {
			first[group] = c.codes[o.firstRow]
		} else if code != c.codes[o.firstRow] {
			varies[group] = true
		}
	}
	slices.SortStableFunc(occurrences, func(a, b *occurrence) int { return cmp.Compare(cells.IDs[a.firstRow], cells.IDs[b.firstRow]) })
	return slices.DeleteFunc(occurrences, func(o *occurrence) bool {
		if c.noneLabel == "" {
			return c.getValue(o.firstRow) == nil
		}
		return !varies[within.IDs[o.firstRow]]
	})
}
