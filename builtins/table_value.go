package builtins

import (
	"context"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"evalsh/internal/table"
)

// A tableValue is a table as a Starlark value: a sequence of rows that can also be indexed by column name.
type tableValue struct {
	table        *table.Table // nil until waitForTable has succeeded, if future is set
	future       *tableFuture
	readers      map[string]*cellReader
	firstReaders []*cellReader // the first few readers, for which a linear search is faster than a map
	rowPool      []rowValue    // unused rows of the last batch allocation
}

func newTableValue(t *table.Table) starlark.Value { return &tableValue{table: t} }

func (t *tableValue) getNative() any        { return t.getTable() }
func (t *tableValue) Type() string          { return "table" }
func (t *tableValue) Freeze()               {}
func (t *tableValue) Len() int              { return t.getTable().Len() }
func (t *tableValue) Truth() starlark.Bool  { return t.Len() > 0 }
func (t *tableValue) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable: table") }
func (t *tableValue) AttrNames() []string   { return append(listMethodNames(t), "columns") }

// String includes every cell of a small table, so that a failed assertion shows how two tables differ.
func (t *tableValue) String() string {
	const maxPrintedCells = 40
	names := t.getTable().GetColumnNames()
	if cells := t.Len() * len(names); 0 < cells && cells <= maxPrintedCells {
		if rows, err := t.getTable().GetRows(); err == nil {
			return fmt.Sprintf("table(%s)", toStarlark(rows))
		}
	}
	return fmt.Sprintf("<table of %d rows with columns %s>", t.Len(), toStarlark(names))
}

func (t *tableValue) Attr(name string) (starlark.Value, error) {
	if name == "columns" {
		return toStarlark(t.getTable().GetColumnNames()), nil
	}
	found := findMethod(t, name)
	if found == nil && t.getTable().HasColumn(name) {
		return nil, starlark.NoSuchAttrError(fmt.Sprintf("table has no .%s; write t[%q] for the column", name, name))
	}
	return found, nil
}

// Get returns a column as a list if key is a string, and a row if key is an integer.
func (t *tableValue) Get(key starlark.Value) (starlark.Value, bool, error) {
	if name, ok := key.(starlark.String); ok {
		list, err := t.readColumn(string(name))
		return list, err == nil, err
	}
	i, err := starlark.AsInt32(key)
	if err != nil {
		return nil, false, fmt.Errorf("table index: got %s, expected a column name or a row index", key.Type())
	}
	if i < -t.Len() || i >= t.Len() {
		return nil, false, fmt.Errorf("table index: got %d, which is out of range for %d rows", i, t.Len())
	}
	return t.Index((i + t.Len()) % t.Len()), true, nil
}

func (t *tableValue) readColumn(name string) (starlark.Value, error) {
	reader, err := t.getCellReader(name)
	if err != nil {
		return nil, err
	}
	values := make([]starlark.Value, t.Len())
	for row := range values {
		values[row], err = reader.readCell(row)
		if err != nil {
			return nil, err
		}
	}
	return starlark.NewList(values), nil
}

// Has implements `name in t` without reading the column.
func (t *tableValue) Has(x starlark.Value) (bool, error) {
	name, ok := x.(starlark.String)
	if !ok {
		return false, fmt.Errorf("'in table': got %s, expected a column name", x.Type())
	}
	return t.getTable().HasColumn(string(name)), nil
}

func (t *tableValue) Index(i int) starlark.Value {
	if len(t.rowPool) == 0 {
		t.rowPool = make([]rowValue, min(t.Len(), 256))
	}
	row := &t.rowPool[0]
	*row = rowValue{t, i}
	t.rowPool = t.rowPool[1:]
	return row
}

func (t *tableValue) Slice(start, end, step int) starlark.Value {
	var rows []int
	for i := start; step > 0 && i < end || step < 0 && i > end; i += step {
		rows = append(rows, i)
	}
	if step == 1 && start > 0 {
		return newTableValue(t.getTable().SliceRows(start, end))
	}
	return newTableValue(t.getTable().TakeRows(rows))
}

func (t *tableValue) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("table comparison: got operator %s, expected == or !=", op)
	}
	equal, err := table.Equal(context.Background(), t.getTable(), other.(*tableValue).getTable())
	return equal == (op == syntax.EQL), err
}

func (t *tableValue) Iterate() starlark.Iterator { return &rowIterator{table: t} }

type rowIterator struct {
	table     *tableValue
	nextIndex int
}

func (it *rowIterator) Done() {}

func (it *rowIterator) Next(row *starlark.Value) bool {
	if it.nextIndex == it.table.Len() {
		return false
	}
	*row = it.table.Index(it.nextIndex)
	it.nextIndex++
	return true
}

// mapRows calls function with each row of t in order, and passes the row index and the result to consume. It stops at
// the first error.
func (c *call) mapRows(t *table.Table, function starlark.Value, consume func(row int, result starlark.Value) error) error {
	rows := &tableValue{table: t}
	args := make(starlark.Tuple, 1)
	for row := range t.Len() {
		args[0] = rows.Index(row)
		result, err := starlark.Call(c.thread, function, args, nil)
		if err == nil {
			err = consume(row, result)
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", row, err)
		}
	}
	return nil
}
