package builtins

import (
	"go.starlark.net/starlark"

	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `t.split(n, seed = 0)`,
		Receiver:  "table",
		Help:      "Returns two disjoint tables: `n` random rows, such as a pilot, and the other rows. `seed` is the random seed.",
		Example: `pilot, rest = cases.split(1)
assert.eq(sorted(pilot["id"] + rest["id"]), cases["id"])`,
		Notes: "The first table equals `t.sample(n, seed)`. The second keeps the order of `t`.",
	}, func(_ *call, a struct {
		Self *table.Table
		N    int
		Seed int64
	}) (any, error) {
		sample, rest, err := a.Self.SplitRows(a.N, uint64(a.Seed))
		if err != nil {
			return nil, err
		}
		return starlark.Tuple{toStarlark(sample), toStarlark(rest)}, nil
	})
}
