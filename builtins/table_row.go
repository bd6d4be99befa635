package builtins

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `row.get(name, default = None)`,
		Receiver:  "row",
		Help:      "Returns the row's value in the column `name`, or `default` if the table has no such column.",
		Example:   `assert.eq(cases[0].get("weight", 1), 1)`,
	}, func(_ *call, a struct {
		Self    starlark.Mapping
		Name    starlark.String
		Default starlark.Value
	}) (any, error) {
		if !a.Self.(*rowValue).parent.table.HasColumn(string(a.Name)) {
			return a.Default, nil
		}
		value, _, err := a.Self.Get(a.Name)
		return value, err
	})
}

// A rowValue is one row of a table. It reads a column only when the column is accessed.
type rowValue struct {
	parent   *tableValue
	rowIndex int
}

func (r *rowValue) Type() string          { return "row" }
func (r *rowValue) Freeze()               {}
func (r *rowValue) Truth() starlark.Bool  { return true }
func (r *rowValue) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable: row") }
func (r *rowValue) AttrNames() []string   { return r.parent.table.GetColumnNames() }

func (r *rowValue) String() string {
	dict, err := r.parent.table.GetRow(r.rowIndex)
	if err != nil {
		return fmt.Sprintf("<row %d: %v>", r.rowIndex, err)
	}
	return toStarlark(dict).String()
}

func (r *rowValue) Attr(name string) (starlark.Value, error) {
	if name == "get" && !r.parent.table.HasColumn(name) {
		return findMethod(r, name), nil
	}
	reader, err := r.parent.getCellReader(name)
	if err != nil {
		return nil, err
	}
	return reader.readCell(r.rowIndex)
}

func (r *rowValue) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, ok := key.(starlark.String)
	if !ok {
		return nil, false, fmt.Errorf("row index: got %s, expected a column name", key.Type())
	}
	reader, err := r.parent.getCellReader(string(name))
	if err != nil {
		return nil, false, err
	}
	value, err := reader.readCell(r.rowIndex)
	return value, err == nil, err
}

// Has implements `name in row` without reading the column.
func (r *rowValue) Has(x starlark.Value) (bool, error) { return r.parent.Has(x) }

func (r *rowValue) Iterate() starlark.Iterator { return starlark.Iterate(toStarlark(r.AttrNames())) }

// Items implements starlark.IterableMapping. It panics on a read error, because the interface cannot return one and
// None would be a wrong value.
func (r *rowValue) Items() []starlark.Tuple {
	names := r.AttrNames()
	items := make([]starlark.Tuple, len(names))
	pairs := make(starlark.Tuple, 2*len(names))
	for k, name := range names {
		key := starlark.Value(starlark.String(name))
		value, _, err := r.Get(key)
		if err != nil {
			panic(err)
		}
		items[k] = append(pairs[2*k:2*k:2*k+2], key, value)
	}
	return items
}

func (r *rowValue) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	a, err := r.parent.table.GetRow(r.rowIndex)
	if err != nil {
		return false, err
	}
	b, err := other.(*rowValue).parent.table.GetRow(other.(*rowValue).rowIndex)
	if err != nil {
		return false, err
	}
	return starlark.CompareDepth(op, toStarlark(a), toStarlark(b), depth)
}

// A cellReader converts the cells of one column to Starlark values.
type cellReader struct {
	name       string
	column     *table.Column
	vector     *table.Vector    // the chunk last read
	startRow   int              // the row index of the first element of vector
	dictionary []starlark.Value // the strings of vector's dictionary, converted on first use
}

func (t *tableValue) getCellReader(name string) (*cellReader, error) {
	const maxLinearSearch = 6
	for _, reader := range t.firstReaders {
		if reader.name == name {
			return reader, nil
		}
	}
	if reader := t.readers[name]; reader != nil {
		return reader, nil
	}
	column, err := t.getTable().GetColumn(name)
	if err != nil {
		return nil, err
	}
	reader := &cellReader{name: name, column: column, vector: new(table.Vector)}
	if len(t.firstReaders) < maxLinearSearch {
		t.firstReaders = append(t.firstReaders, reader)
	} else if t.readers == nil {
		t.readers = map[string]*cellReader{name: reader}
	} else {
		t.readers[name] = reader
	}
	return reader, nil
}

func (c *cellReader) readCell(row int) (starlark.Value, error) {
	if row < c.startRow || row >= c.startRow+c.vector.Len {
		vector, i, err := c.column.LocateRow(row)
		if err != nil {
			return nil, err
		}
		c.vector = vector
		c.startRow = row - i
		c.dictionary = nil
		if vector.Codes != nil && i == 0 && len(vector.Offsets) <= vector.Len {
			c.dictionary = make([]starlark.Value, len(vector.Offsets))
		}
	}
	v := c.vector
	i := row - c.startRow
	switch {
	case v.IsNull(i):
		return starlark.None, nil
	case v.Kind == table.Int:
		return starlark.MakeInt64(v.Ints[i]), nil
	case v.Kind == table.Float:
		return starlark.Float(v.Floats[i]), nil
	case c.dictionary != nil:
		if c.dictionary[v.Codes[i]] == nil {
			c.dictionary[v.Codes[i]] = starlark.String(v.GetBytes(i))
		}
		return c.dictionary[v.Codes[i]], nil
	case v.Kind == table.String:
		return starlark.String(v.GetBytes(i)), nil
	}
	return toStarlark(v.GetValue(i)), nil
}
