package builtins

import (
	"fmt"
	"reflect"
	"slices"

	"go.starlark.net/starlark"

	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `t.summarize(by = [], **summaries)`,
		Receiver:  "table",
		Help: "Returns a table with one row of summaries for each group.\n\n" +
			"- `by`: the columns to group by. Groups are in order of first appearance.\n" +
			"- `summaries`: each keyword names a result column. Its value is `(column, statistic)`, `(column, \"quantile\", p)`, `\"count\"` " +
			"for the number of rows, or a function that takes the group as a table.\n\n" +
			"A statistic is `count`, `n_distinct`, `sum`, `mean`, `sd`, `median`, `min`, `max`, `first`, `last`, `list`, or a function of " +
			"the list of values.",
		Example: `assert.eq(scored.summarize(by = ["arm"], m = ("score", "mean"), n = "count")["m"], [0.5, 0.75])`,
		Notes:   "Statistics skip `None` values. An undefined statistic is `None`.",
	}, func(c *call, a struct {
		Self      *table.Table
		By        []string
		Summaries []namedValue[starlark.Value]
	}) (_ any, err error) {
		summaries := make([]table.Summary, len(a.Summaries))
		for i, s := range a.Summaries {
			summaries[i], err = c.parseSummary(s.Value)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.Name, err)
			}
			summaries[i].Name = s.Name
		}
		return a.Self.SummarizeGroups(c.ctx, a.By, summaries)
	})

	declareBuiltin(builtin{
		Signature: `t.join(other, on, how = "inner", cardinality = None, suffix = None)`,
		Receiver:  "table",
		Help: "Returns the join of two tables on equal keys.\n\n" +
			"- `other`: the right table.\n" +
			"- `on`: a column name, a list of names, or a dict such as `{\"left_name\": \"right_name\"}`.\n" +
			"- `how`: `\"inner\"`, `\"left\"`, `\"outer\"`, `\"semi\"` or `\"anti\"`.\n" +
			"- `cardinality`: `\"1:1\"`, `\"m:1\"`, `\"1:m\"` or `\"m:m\"`, which is checked. With `None`, a key that repeats in both tables is an " +
			"error.\n" +
			"- `suffix`: the suffix for the right table's non-key columns that the left table also has. With `None`, such a column is an " +
			"error.",
		Example: `assert.eq(len(runs.join(cases.drop("target"), on = {"item": "id"}, cardinality = "m:1")), 8)`,
		Notes:   "A `None` key matches no row.",
	}, func(c *call, a struct {
		Self, Other *table.Table
		On          joinKeys
		table.Join
	}) (any, error) {
		a.Left, a.Right = a.On.leftColumns, a.On.rightColumns
		return a.Self.JoinTable(c.ctx, a.Other, a.Join)
	})

	declareBuiltin(builtin{
		Signature: `t.pivot(by, names, values, aggregate = None)`,
		Receiver:  "table",
		Help: "Returns the table reshaped from long to wide format.\n\n" +
			"- `by`: the columns whose values identify a result row.\n" +
			"- `names`: the column whose values become column names.\n" +
			"- `values`: the column whose values fill the cells.\n" +
			"- `aggregate`: a statistic of `t.summarize` that combines several values for one cell. With `None`, several values are an " +
			"error.",
		Example: `assert.eq(scored.pivot(by = "item", names = "arm", values = "score").columns, ["item", "control", "treatment"])`,
	}, func(c *call, a struct {
		Self                     *table.Table
		By                       []string
		Names, Values, Aggregate string
	}) (any, error) {
		if a.Aggregate == "quantile" {
			return nil, fmt.Errorf(`aggregate: got "quantile", expected a statistic without a parameter; summarize first, then pivot`)
		}
		return a.Self.Pivot(c.ctx, a.By, a.Names, a.Values, a.Aggregate)
	})

	declareBuiltin(builtin{
		Signature: `t.unpivot(columns, names = "name", values = "value")`,
		Receiver:  "table",
		Help: "Returns the table reshaped from wide to long format.\n\n" +
			"- `columns`: the columns to stack, one after another. The other columns are repeated.\n" +
			"- `names`: the name of the result column that contains their names.\n" +
			"- `values`: the name of the result column that contains their values.",
		Example: `assert.eq(table([{"a": 1, "b": 2}]).unpivot(["a", "b"], names = "arm")["arm"], ["a", "b"])`,
	}, func(c *call, a struct {
		Self          *table.Table
		Columns       []string
		Names, Values string
	}) (any, error) {
		return a.Self.Unpivot(c.ctx, a.Columns, a.Names, a.Values)
	})

	declareBuiltin(builtin{
		Signature: `t.explode(name)`,
		Receiver:  "table",
		Help:      "Returns a table with one row for each element of the list column `name`.",
		Example:   `assert.eq(table([{"tags": ["x", "y"]}, {"tags": []}]).explode("tags")["tags"], ["x", "y", None])`,
		Notes:     "An empty list or `None` produces one row with `None`.",
	}, func(c *call, a struct {
		Self *table.Table
		Name string
	}) (any, error) {
		return a.Self.ExplodeColumn(c.ctx, a.Name)
	})

	declareBuiltin(builtin{
		Signature: `t.describe()`,
		Receiver:  "table",
		Help: "Returns a table with one row of summary statistics for each column. A row has the column's type and its counts of present and " +
			"missing values. It also has the mean, spread and range of a numeric column, or the number of distinct values of any other " +
			"column.",
		Example: `assert.eq(scored.describe().where(column = "score")[0].mean, 0.625)`,
	}, func(c *call, a struct{ Self *table.Table }) (any, error) {
		return a.Self.DescribeColumns(c.ctx)
	})
}

// joinKeys unpacks the names of columns that both tables have, or a dict from left column names to right column names.
type joinKeys struct{ leftColumns, rightColumns []string }

func (k *joinKeys) Unpack(value starlark.Value) error {
	if value.Type() != "dict" {
		err := unpackValue(value, reflect.ValueOf(&k.leftColumns).Elem())
		k.rightColumns = k.leftColumns
		return err
	}
	var pairs []namedValue[string]
	err := unpackValue(value, reflect.ValueOf(&pairs).Elem())
	for _, pair := range pairs {
		k.leftColumns = append(k.leftColumns, pair.Name)
		k.rightColumns = append(k.rightColumns, pair.Value)
	}
	return err
}

func (c *call) parseSummary(spec starlark.Value) (s table.Summary, err error) {
	if function, ok := spec.(starlark.Callable); ok {
		s.CustomFunc = func(group *table.Table) (any, error) { return c.callForNative(function, group) }
		return s, nil
	}
	if spec == starlark.String("count") {
		return table.Summary{Statistic: "count"}, nil
	}
	var parts starlark.Tuple
	if list, ok := spec.(starlark.Iterable); ok {
		parts = slices.Collect(starlark.Elements(list))
	}
	targets := []any{&s.Column, &s.Statistic}
	if len(parts) > 1 && parts[1] == starlark.String("quantile") {
		targets = append(targets, &s.Quantile)
	}
	if len(parts) != len(targets) {
		return s, fmt.Errorf(`got %s, expected (column, statistic), (column, "quantile", 0.9), "count" or a function`, spec)
	}
	if function, ok := parts[1].(starlark.Callable); ok {
		targets = targets[:1]
		s.CustomFunc = func(group *table.Table) (any, error) {
			column, err := group.GetColumn(s.Column)
			if err != nil {
				return nil, err
			}
			values, err := column.GetValues()
			if err != nil {
				return nil, err
			}
			return c.callForNative(function, slices.DeleteFunc(values, func(value any) bool { return value == nil }))
		}
	}
	for i := 0; i < len(targets) && err == nil; i++ {
		err = unpackValue(parts[i], reflect.ValueOf(targets[i]).Elem())
	}
	return s, err
}

func (c *call) callForNative(function starlark.Callable, arg any) (any, error) {
	result, err := c.callFunction(function, arg)
	if err != nil {
		return nil, err
	}
	return toNative(result)
}
