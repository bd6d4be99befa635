package accounting

import (
	"context"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// getGroupKeys returns by or, if that is nil, whichever of model and arm the records have.
func getGroupKeys(records *table.Table, by []string) []string {
	if by != nil {
		return by
	}
	return records.FilterColumnNames("model", "arm")
}

func getKeyRow(records *table.Table, names []string, row int) (table.Dict, error) {
	dict := make(table.Dict, len(names))
	for k, name := range names {
		value, err := record.GetCell(records, name, row)
		if err != nil {
			return nil, err
		}
		dict[k] = table.Entry{Key: name, Value: value}
	}
	return dict, nil
}

// dictionaryColumn is a dictionary-encoded column: row i has the value values[codes[i]].
type dictionaryColumn struct {
	codes  []uint32
	values []any
}

func (c dictionaryColumn) getValue(row int) any { return c.values[c.codes[row]] }

func encodeColumn(ctx context.Context, records *table.Table, name string) (dictionaryColumn, error) {
	groups, err := records.GroupBy(ctx, records.FilterColumnNames(name))
	if err != nil {
		return dictionaryColumn{}, err
	}
	c := dictionaryColumn{groups.IDs, make([]any, len(groups.FirstRows))}
	for code, row := range groups.FirstRows {
		c.values[code], err = record.GetCell(records, name, row)
		if err != nil {
			return dictionaryColumn{}, err
		}
	}
	return c, nil
}

// readNumbers returns the column name as floats, with NaN for None. A missing column is all NaN.
func readNumbers(ctx context.Context, records *table.Table, name string) ([]float64, error) {
	if records.HasColumn(name) {
		return records.GetFloats(ctx, name)
	}
	return slices.Repeat([]float64{math.NaN()}, records.Len()), nil
}

// accumulator sums the terms that are not NaN.
type accumulator struct {
	total     float64
	termCount int
}

func (s *accumulator) addTerm(term float64) {
	if !math.IsNaN(term) {
		s.total += term
		s.termCount++
	}
}

// getTotal returns the sum, or NaN, which a table stores as None, if it has no term.
func (s accumulator) getTotal() float64 {
	if s.termCount == 0 {
		return math.NaN()
	}
	return s.total
}

func (s accumulator) getIntegerTotal() any {
	if s.termCount == 0 {
		return nil
	}
	return int64(s.total)
}

func (s accumulator) getMean() float64 { return s.getTotal() / float64(s.termCount) }
