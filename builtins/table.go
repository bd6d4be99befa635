package builtins

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"evalsh/internal/table"
)

// columnNameArgs contains the arguments of a table method that accepts column names, individually or in lists.
type columnNameArgs struct {
	Self  *table.Table
	Names [][]string
}

func (a columnNameArgs) listNames() []string { return slices.Concat(a.Names...) }

func init() {
	declareBuiltin(builtin{
		Signature: `table(rows)`,
		Help:      "Returns a table built from `rows`. `rows` is a list of dicts or rows, or a dict from column names to lists of equal length.",
		Example:   `assert.eq(table([{"id": "a", "n": 1}, {"id": "b"}])["n"], [1, None])`,
		Notes:     "If a row lacks a key, its value in that column is `None`.",
	}, func(_ *call, a struct{ Rows starlark.Iterable }) (any, error) {
		return buildTable(a.Rows)
	})

	declareBuiltin(builtin{
		Signature: `concat(tables)`,
		Help:      "Returns one table with the rows of all `tables`, in order. Columns are matched by name.",
		Example:   `assert.eq(len(concat([cases, cases.head(1)])), 5)`,
		Notes:     "If a table lacks a column, its rows have `None` in that column.",
	}, func(c *call, a struct{ Tables []*table.Table }) (any, error) {
		return table.ConcatTables(c.ctx, a.Tables...)
	})

	declareBuiltin(builtin{
		Signature: `t.rows()`,
		Receiver:  "table",
		Help:      "Returns the rows as a list of dicts.",
		Example:   `assert.eq(cases.select("id").head(1).rows(), [{"id": "a"}])`,
	}, func(_ *call, a struct{ Self *table.Table }) (any, error) {
		return a.Self.GetRows()
	})

	declareBuiltin(builtin{
		Signature: `t.where(*tests, **values)`,
		Receiver:  "table",
		Help: "Returns a table of the rows that satisfy every condition.\n\n" +
			"- `tests`: functions of the row, which must return true.\n" +
			"- `values`: conditions of the form `column = value`. A list matches any of its elements.",
		Example: `assert.eq(len(scored.where(arm = "control", item = ["a", "b"])), 2)
assert.eq(len(scored.where(lambda r: r.score < 1)), 3)`,
		Notes: "`values` are applied before `tests`, and are much faster.",
	}, func(c *call, a struct {
		Self   *table.Table
		Tests  []starlark.Callable
		Values []namedValue[[]any]
	}) (any, error) {
		t := a.Self
		var err error
		for _, filter := range a.Values {
			t, err = t.FilterRows(c.ctx, filter.Name, filter.Value...)
			if err != nil {
				return nil, err
			}
		}
		for _, predicate := range a.Tests {
			t, err = c.filterRows(t, predicate)
			if err != nil {
				return nil, err
			}
		}
		return t, nil
	})

	declareBuiltin(builtin{
		Signature: `t.derive(**columns)`,
		Receiver:  "table",
		Help: "Returns the table with columns added or replaced. Each keyword in `columns` names a column. Its value is a function of the " +
			"row, a list with one value for each row, or a constant.",
		Example: `assert.eq(cases.derive(n = lambda r: int(r.target), split = "pilot")[0].n, 5)`,
		Notes:   "A function can read the columns that earlier keywords define.",
	}, func(c *call, a struct {
		Self    *table.Table
		Columns []namedValue[starlark.Value]
	}) (_ any, err error) {
		t := a.Self
		for _, column := range a.Columns {
			t, err = c.deriveColumn(t, column.Name, column.Value)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", column.Name, err)
			}
		}
		return t, nil
	})

	declareBuiltin(builtin{
		Signature: `t.select(*names)`,
		Receiver:  "table",
		Help:      "Returns a table of the columns `names`, in that order.",
		Example:   `assert.eq(cases.select("target", "id").columns, ["target", "id"])`,
		Notes:     "A nested column is named by its full path in the result.",
	}, func(_ *call, a columnNameArgs) (any, error) {
		return a.Self.SelectColumns(a.listNames()...)
	})

	declareBuiltin(builtin{
		Signature: `t.drop(*names)`,
		Receiver:  "table",
		Help:      "Returns the table without the columns `names`.",
		Example:   `assert.eq(cases.drop("question").columns, ["id", "target"])`,
	}, func(_ *call, a columnNameArgs) (any, error) {
		return a.Self.DropColumns(a.listNames()...)
	})

	declareBuiltin(builtin{
		Signature: `t.rename(old_to_new = {}, **new_from_old)`,
		Receiver:  "table",
		Help: "Returns the table with columns renamed.\n\n" +
			"- `old_to_new`: a dict such as `{\"old\": \"new\"}`.\n" +
			"- `new_from_old`: keywords such as `new = \"old\"`.",
		Example: `assert.eq(cases.rename(answer = "target").columns, ["id", "question", "answer"])`,
		Notes:   "A renamed nested column becomes a top-level column at the end of the table.",
	}, func(_ *call, a struct {
		Self                 *table.Table
		OldToNew, NewFromOld []namedValue[string]
	}) (any, error) {
		var from, to []string
		for _, e := range a.OldToNew {
			from = append(from, e.Name)
			to = append(to, e.Value)
		}
		for _, e := range a.NewFromOld {
			if !a.Self.HasColumn(e.Value) && a.Self.HasColumn(e.Name) {
				return nil, fmt.Errorf("no column %q; the keyword is the new name, so write %s = %q", e.Value, e.Value, e.Name)
			}
			from = append(from, e.Value)
			to = append(to, e.Name)
		}
		return a.Self.RenameColumns(from, to)
	})

	declareBuiltin(builtin{
		Signature: `t.sort(*names)`,
		Receiver:  "table",
		Help:      "Returns the table sorted by the columns `names`. A name that starts with `-` sorts in descending order.",
		Example:   `assert.eq(scored.sort("score", "-item")["item"][:3], ["d", "d", "b"])`,
		Notes:     "The sort is stable, and `None` comes last.",
	}, func(c *call, a columnNameArgs) (any, error) {
		if len(a.listNames()) == 0 {
			return nil, fmt.Errorf("names: got none, expected at least one column to sort by")
		}
		return a.Self.SortBy(c.ctx, a.listNames()...)
	})

	declareBuiltin(builtin{
		Signature: `t.head(n = 10)`,
		Receiver:  "table",
		Help:      "Returns a table of the first `n` rows. For the last `n` rows, write `t[-n:]`.",
		Example:   `assert.eq(cases.head(2)["id"], ["a", "b"])`,
	}, func(_ *call, a struct {
		Self *table.Table
		N    int
	}) (any, error) {
		if a.N < 0 {
			return nil, fmt.Errorf("n: got %d, expected 0 or more", a.N)
		}
		return a.Self.TakeFirstRows(a.N), nil
	})

	declareBuiltin(builtin{
		Signature: `t.sample(n, seed = 0)`,
		Receiver:  "table",
		Help:      "Returns a table of `n` rows sampled without replacement, in random order. `seed` is the random seed.",
		Example:   `assert.eq(cases.sample(2, seed = 1), cases.sample(3, seed = 1).head(2))`,
		Notes:     "With the same `seed`, a smaller sample is a prefix of a larger one.",
	}, func(_ *call, a struct {
		Self *table.Table
		N    int
		Seed int64
	}) (any, error) {
		return a.Self.SampleRows(a.N, uint64(a.Seed))
	})

	declareBuiltin(builtin{
		Signature: `t.distinct(*names)`,
		Receiver:  "table",
		Help: "Returns the table with only the first row for each combination of values in the columns `names`. Without `names`, all columns " +
			"are compared.",
		Example: `assert.eq(runs.distinct("arm")["arm"], ["control", "treatment"])`,
	}, func(c *call, a columnNameArgs) (any, error) {
		return a.Self.DropDuplicates(c.ctx, a.listNames()...)
	})
}

func buildTable(source starlark.Iterable) (*table.Table, error) {
	switch source := source.(type) {
	case *tableValue:
		return source.table, nil
	case *starlark.Dict:
		return buildTableFromColumns(source)
	}
	var rows []table.Dict
	for elem := range starlark.Elements(source) {
		data, err := toNative(elem)
		row, ok := data.(table.Dict)
		if err == nil && !ok {
			err = newTypeError(elem, "dict")
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", len(rows), err)
		}
		rows = append(rows, row)
	}
	t, err := table.FromRows(rows)
	if err == nil && t.Len() != len(rows) {
		return nil, fmt.Errorf("every row is empty, expected at least one column")
	}
	return t, err
}

func buildTableFromColumns(lists *starlark.Dict) (*table.Table, error) {
	data, err := toNative(lists)
	if err != nil {
		return nil, err
	}
	var names []string
	var columns []*table.Column
	for _, e := range data.(table.Dict) {
		values, ok := e.Value.([]any)
		if !ok {
			return nil, fmt.Errorf("column %q: got %s, expected a list; for a single row, write table([row])", e.Key, table.QuoteValue(e.Value))
		}
		column, err := table.FromValues(values)
		if err != nil {
			return nil, err
		}
		names = append(names, e.Key)
		columns = append(columns, column)
	}
	return table.New(names, columns)
}

func (c *call) filterRows(t *table.Table, test starlark.Callable) (*table.Table, error) {
	rows := make([]int, 0, t.Len())
	err := c.mapRows(t, test, func(row int, result starlark.Value) error {
		if result.Truth() {
			rows = append(rows, row)
		}
		return nil
	})
	return t.TakeRows(rows), err
}

func (c *call) deriveColumn(t *table.Table, name string, source starlark.Value) (_ *table.Table, err error) {
	var values []any
	switch source.(type) {
	case *tableValue:
		return nil, newTypeError(source, `a function, list or constant; t["name"] is a list`)
	case starlark.Callable:
		values = make([]any, t.Len())
		err = c.mapRows(t, source, func(row int, result starlark.Value) (err error) {
			values[row], err = toNative(result)
			return err
		})
	default:
		var data any
		var isList bool
		data, err = toNative(source)
		values, isList = data.([]any)
		if err == nil && !isList {
			return t.WithConstant(name, data)
		}
	}
	if err != nil {
		return nil, err
	}
	column, err := table.FromValues(values)
	if err != nil {
		return nil, err
	}
	return t.WithColumn(name, column)
}
