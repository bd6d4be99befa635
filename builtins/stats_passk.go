package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

type passAtKArgs struct {
	Records *table.Table
	estimate.Options
	K []int
}

func init() {
	declareBuiltin(builtin{
		Signature: `stats.pass_at_k(records, k, ` + estimateParameters + `, cluster = None, empty = "zero")`,
		Help: "Estimates pass@k, the probability that at least one of `k` repeats of an item passes. It returns a table with one row for " +
			"each `k`.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `k`: a number or a list of numbers.\n" +
			"- `by`, `value`, `level`, `method`, `scale`, `lost`, `pool`, `iterations`, `seed`, `cluster`, `empty`: as for `stats.mean`.",
		Example: `tries = table([{"item": "a", "repeat": i, "score": s} for i, s in enumerate([1, 0, 0, 0])])
assert.eq(stats.pass_at_k(tries, k = [1, 4])["estimate"], [0.25, 1])`,
		Notes: "By default an empty answer counts as a failure. An item needs at least `k` repeats that are not lost.",
	}, func(c *call, a passAtKArgs) (any, error) {
		return estimate.ComputePassAtK(c.ctx, a.Records, a.Options, a.K)
	})

	declareBuiltin(builtin{
		Signature: `stats.pass_hat_k(records, k, ` + estimateParameters + `, cluster = None, empty = "zero")`,
		Help: "Estimates pass^k, the probability that all of `k` repeats of an item pass. The parameters and the result are as for " +
			"`stats.pass_at_k`.",
		Example: `tries = table([{"item": "a", "repeat": i, "score": s} for i, s in enumerate([1, 1, 1, 0])])
assert.near(stats.pass_hat_k(tries, k = 2)[0].estimate, 0.5)`,
	}, func(c *call, a passAtKArgs) (any, error) {
		return estimate.ComputePassHatK(c.ctx, a.Records, a.Options, a.K)
	})
}
