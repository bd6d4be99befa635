package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `stats.power(pilot, effect = None, items = None, repeats = None, power = 0.8, ` + recordParameters + `, ` + compareParameters + `, empty = "drop", cluster = None, looks = 1)`,
		Help: "Estimates the power of a paired study from a pilot. It returns a table with the smallest `detectable` effect of each design " +
			"and, if `effect` is set, its `power` and the `items_needed`.\n\n" +
			"- `pilot`: graded records, from which the variance between items and between repeats is estimated.\n" +
			"- `effect`: the true value of treatment minus control, as a number or a list.\n" +
			"- `items`, `repeats`: the size of the study, as numbers or lists. The defaults are those of the pilot.\n" +
			"- `power`: the target power for `detectable` and `items_needed`.\n" +
			"- `cluster`: a column that groups correlated items. The study is assumed to have clusters of the same sizes as the pilot's.\n" +
			"- `looks`: above 1, the study is a `run_sequential_test` with that many looks and no margin, and `expected_calls` is its mean " +
			"number of calls at `effect`.\n" +
			"- `method`: the interval that the study will use: the default of `stats.paired`, `\"t\"` or `\"z\"`.\n" +
			"- `by`, `value`, `level`, `scale`, `lost`, `pool`, `compare`, `control`, `treatment`, `empty`: as for `stats.paired`.",
		Example: `plans = stats.power(scored, effect = 0.2, items = [50, 400])
assert.true(plans[0].power < 0.8 and plans[1].power > 0.8)`,
		Notes: "On a bounded scale, the assumed variance increases with `effect`.",
	}, func(c *call, a struct {
		Pilot *table.Table
		estimate.Comparison
		estimate.Planning
	}) (any, error) {
		a.Resampling = estimate.NewDefaultOptions().Resampling
		return estimate.ComputePower(c.ctx, a.Pilot, a.Comparison, a.Planning)
	})
}
