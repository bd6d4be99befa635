package table

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/suggest"
)

// Table is an immutable list of named columns with equal lengths and chunk boundaries.
type Table struct {
	names         []string
	index         map[string]int
	columns       []*Column
	nestedColumns sync.Map // a cache of nested columns, by name
}

// New returns a table of the given columns.
func New(names []string, columns []*Column) (*Table, error) {
	t := &Table{names: names, index: indexNames(names)}
	for i, c := range columns {
		if t.index[names[i]] != i {
			return nil, fmt.Errorf("two columns are named %q; rename one", names[i])
		}
		if c.Len() != columns[0].Len() {
			return nil, fmt.Errorf("column %q has %d values, expected %d", names[i], c.Len(), columns[0].Len())
		}
	}
	if len(columns) > 0 {
		ends := computeCommonEnds(columns)
		t.columns = mapSlice(columns, func(c *Column) *Column { return c.resizeChunks(ends) })
	}
	return t, nil
}

func indexNames(names []string) map[string]int {
	index := make(map[string]int, len(names))
	for i, name := range names {
		index[name] = i
	}
	return index
}

// withColumns returns a table with the names of t and columns, which must have equal chunk boundaries.
func (t *Table) withColumns(columns []*Column) *Table {
	return &Table{names: t.names, index: t.index, columns: columns}
}

func (t *Table) getChunkEnds() []int {
	if len(t.columns) == 0 {
		return nil
	}
	return t.columns[0].endOffsets
}

// Len returns the number of rows.
func (t *Table) Len() int { return getLastEnd(t.getChunkEnds()) }

// GetColumnNames returns the names of the columns, in order.
func (t *Table) GetColumnNames() []string { return slices.Clone(t.names) }

// HasColumn reports whether GetColumn would find name.
func (t *Table) HasColumn(name string) bool { return t.findColumn(name) != nil }

// FilterColumnNames returns those of names that are columns.
func (t *Table) FilterColumnNames(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !t.HasColumn(name) })
}

func (t *Table) isTopLevel(name string) bool {
	_, ok := t.index[name]
	return ok
}

// GetColumn returns a column by name. "usage.input_tokens" and "choices[0]" name nested ones.
func (t *Table) GetColumn(name string) (*Column, error) {
	if c := t.findColumn(name); c != nil {
		return c, nil
	}
	known := t.names
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		if parent := t.findColumn(name[:dot]); parent != nil && parent.Type.Kind == Struct {
			known = mapSlice(parent.Type.Fields, func(f Field) string { return name[:dot+1] + f.Name })
		}
	}
	return nil, suggest.NewUnknownError("column", name, known)
}

// GetColumns returns the named columns.
func (t *Table) GetColumns(names []string) ([]*Column, error) {
	columns := make([]*Column, len(names))
	for k, name := range names {
		var err error
		if columns[k], err = t.GetColumn(name); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (t *Table) findColumn(name string) *Column {
	if i, ok := t.index[name]; ok {
		return t.columns[i]
	}
	if c, ok := t.nestedColumns.Load(name); ok {
		return c.(*Column)
	}
	for dot := range len(name) {
		if name[dot] != '.' {
			continue
		}
		if i, ok := t.index[name[:dot]]; ok {
			if c := t.columns[i].findMember(name[dot+1:]); c != nil {
				t.nestedColumns.Store(name, c)
				return c
			}
		}
	}
	c := t.findSubscriptedColumn(name)
	if c != nil {
		t.nestedColumns.Store(name, c)
	}
	return c
}

// WithColumn returns the table with a column replaced, or added at the end.
func (t *Table) WithColumn(name string, c *Column) (*Table, error) {
	if len(t.columns) > 0 && c.Len() != t.Len() {
		return nil, fmt.Errorf("column %q has %d values, expected %d", name, c.Len(), t.Len())
	}
	if len(t.columns) > 0 && c.fitsOneChunk() {
		c = c.resizeChunks(t.getChunkEnds())
	}
	names, columns := t.GetColumnNames(), slices.Clone(t.columns)
	if i, ok := t.index[name]; ok {
		columns[i] = c
	} else {
		names = append(names, name)
		columns = append(columns, c)
	}
	return New(names, columns)
}

// WithConstant is WithColumn for a column that has value in every row. It stores value once.
func (t *Table) WithConstant(name string, value any) (*Table, error) {
	c, err := newConstantColumn(value, t.getChunkEnds())
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", name, err)
	}
	return t.WithColumn(name, c)
}

func newConstantColumn(value any, ends []int) (*Column, error) {
	t, err := inferType([]any{value})
	if err != nil {
		return nil, err
	}
	singleRow, sizes := buildVector(t, []any{value}), computeSizes(ends)
	if t.Kind == String {
		singleRow.Codes = []uint32{0}
	}
	getLargestChunk := sync.OnceValues(func() (*Vector, error) {
		return gatherRows(t, []*Vector{singleRow}, make([]rowRef, slices.Max(sizes)))
	})
	return newDerivedColumn(t, ends, true, func(i int) (*Vector, error) {
		v, err := getLargestChunk()
		if err != nil {
			return nil, err
		}
		return v.SliceRows(0, sizes[i]), nil
	}), nil
}

// SelectColumns returns the named columns, in that order. A nested column is named by its full path.
func (t *Table) SelectColumns(names ...string) (*Table, error) {
	columns, err := t.GetColumns(names)
	if err != nil {
		return nil, err
	}
	return New(slices.Clone(names), columns)
}
