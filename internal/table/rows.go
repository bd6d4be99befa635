package table

import (
	"fmt"
	"slices"
)

// sparseColumn is the values of one key, with the indices of the rows that have the key.
type sparseColumn struct {
	rows   []int
	values []any
}

// FromRows returns a table with the columns named in first, then the rows'
// other keys in order of appearance. A key that a row lacks is None.
func FromRows(rows []Dict, first ...string) (*Table, error) {
	var names []string
	var found []sparseColumn
	index := map[string]int{}
	capacity := len(rows) // preallocated only for the first row's keys, which most rows share
	find := func(name string, indexHint int) *sparseColumn {
		if indexHint < len(names) && names[indexHint] == name {
			return &found[indexHint]
		}
		if _, ok := index[name]; !ok {
			index[name] = len(names)
			names = append(names, name)
			found = append(found, sparseColumn{make([]int, 0, capacity), make([]any, 0, capacity)})
		}
		return &found[index[name]]
	}
	for k, name := range first {
		find(name, k)
	}
	var ends []int
	for i, size := 0, 0; i < len(rows); i++ {
		for k, e := range rows[i] {
			c := find(e.Key, k)
			if n := len(c.rows); n > 0 && c.rows[n-1] == i {
				c.rows, c.values = c.rows[:n-1], c.values[:n-1]
			}
			c.rows = append(c.rows, i)
			c.values = append(c.values, e.Value)
			size += EstimateValueSize(e.Value)
		}
		capacity = 0
		if i+1 == len(rows) || i+1-getLastEnd(ends) == ChunkRows || size >= maxChunkBytes {
			ends = append(ends, i+1)
			size = 0
		}
	}
	columns := make([]*Column, len(names))
	for k, c := range found {
		t, err := inferType(c.values)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", names[k], err)
		}
		columns[k] = c.buildColumn(t, ends, len(names) > maxSparseFields && len(rows) > sparseRatio*len(c.rows))
	}
	return New(names, columns)
}

// buildColumn returns c as a column of type t with chunk boundaries ends. If isSparse is set, chunks are built on
// access, so that memory is proportional to the values even if every row has different keys.
func (c sparseColumn) buildColumn(t Type, ends []int, isSparse bool) *Column {
	chunk := func(i int) *Vector {
		start := getLastEnd(ends[:i])
		from, _ := slices.BinarySearch(c.rows, start)
		to, _ := slices.BinarySearch(c.rows, ends[i])
		if to-from == ends[i]-start {
			return buildVector(t, c.values[from:to])
		}
		values := make([]any, ends[i]-start)
		for k := from; k < to; k++ {
			values[c.rows[k]-start] = c.values[k]
		}
		return buildVector(t, values)
	}
	if isSparse {
		return &Column{Type: t, endOffsets: ends, Source: SourceFunc(func(i int) (*Vector, error) { return chunk(i), nil })}
	}
	return FromVectors(t, mapSlice(makeSequence(len(ends)), chunk))
}

// GetRow returns the values at index row, keyed by column name.
func (t *Table) GetRow(row int) (Dict, error) {
	dict := make(Dict, len(t.columns))
	for k, c := range t.columns {
		value, err := c.GetValue(row)
		if err != nil {
			return nil, err
		}
		dict[k] = Entry{t.names[k], value}
	}
	return dict, nil
}

// GetRows returns every row.
func (t *Table) GetRows() ([]Dict, error) {
	rows := make([]Dict, t.Len())
	for i := range rows {
		var err error
		if rows[i], err = t.GetRow(i); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
