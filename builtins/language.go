package builtins

import (
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"evalsh/internal/interp"
)

func init() {
	declareBuiltin(builtin{
		Signature: `print(*values, sep = " ")`,
		Help:      "Writes `values` to standard output, separated by `sep`. Tables and plots are rendered, and control characters are escaped.",
		Example:   `print("mean", 0.5)`,
	}, func(c *call, a struct {
		Values []starlark.Value
		Sep    string
	}) (any, error) {
		return nil, c.printValues(a.Values, a.Sep)
	})

	declareBuiltin(builtin{
		Signature: `fmt(template, *values, **named)`,
		Help: "Returns `template` with its fields replaced, as Python's `str.format` does. `{}` and `{0}` refer to `values`, and `{name}` to " +
			"`named`. A format spec can set the precision, sign, width and alignment.",
		Example: `assert.eq(fmt("{:+.1%} on {n:,} pairs", 0.248, n = 1250), "+24.8% on 1,250 pairs")`,
		Notes:   "`None` is formatted as `None` under any spec.",
	}, func(_ *call, a struct {
		Template string
		Values   starlark.Tuple
		Named    []namedValue[starlark.Value]
	}) (any, error) {
		return interp.FormatTemplate(a.Template, a.Values, toStringDict(a.Named))
	})

	declareBuiltin(builtin{
		Signature: `format(value, spec = "")`,
		Help:      "Returns `value` formatted with the format spec `spec`, as in a field of `fmt`.",
		Example:   `assert.eq(format(2 / 3, ".2f"), "0.67")`,
	}, func(_ *call, a struct {
		Value starlark.Value
		Spec  string
	}) (any, error) {
		return interp.FormatValue(a.Value, a.Spec)
	})

	declareBuiltin(builtin{
		Signature: `sum(values, start = 0)`,
		Help:      "Returns `start` plus the sum of `values`. `True` counts as 1 and `False` as 0.",
		Example:   `assert.eq(sum([1, 2.5, True]), 4.5)`,
		Notes:     "A `None` in `values` is an error.",
	}, func(_ *call, a struct {
		Values starlark.Iterable
		Start  starlark.Value
	}) (any, error) {
		return interp.SumValues(a.Values, a.Start)
	})

	declareBuiltin(builtin{
		Signature: `round(number, digits = None)`,
		Help:      "Returns `number` rounded to `digits` decimal places. Without `digits`, the result is an int.",
		Example:   `assert.eq([round(2.5), round(0.12345, 3)], [2, 0.123])`,
		Notes:     "A tie rounds to the even digit, as in Python. If `number` is `None`, the result is `None`.",
	}, func(_ *call, a struct {
		Number starlark.Value
		Digits *int
	}) (any, error) {
		return interp.RoundNumber(a.Number, a.Digits)
	})

	declareBuiltin(builtin{
		Signature: `struct(**fields)`,
		Help:      "Returns a value whose attributes are the keyword arguments `fields`.",
		Example:   `assert.eq(struct(low = 0, high = 1).high, 1)`,
	}, func(_ *call, a struct{ Fields []namedValue[starlark.Value] }) (any, error) {
		return starlarkstruct.FromStringDict(starlarkstruct.Default, toStringDict(a.Fields)), nil
	})
}

func toStringDict(entries []namedValue[starlark.Value]) starlark.StringDict {
	dict := make(starlark.StringDict, len(entries))
	for _, e := range entries {
		dict[e.Name] = e.Value
	}
	return dict
}
