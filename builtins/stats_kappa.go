package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `stats.kappa(labels, a, b, by = [], level = 0.95, method = None, lost = "drop", pool = [])`,
		Help: "Estimates Cohen's kappa, the agreement of two raters beyond chance. It returns a table with the estimate and its confidence " +
			"interval.\n\n" +
			"- `labels`: a table with one row for each rated answer.\n" +
			"- `a`, `b`: the columns that contain the labels of the two raters.\n" +
			"- `method`: `\"adjusted\"` (the default) accounts for correlation between the rows of one `item`. `\"z\"` is the standard " +
			"large-sample interval.\n" +
			"- `lost`: `\"drop\"` omits and counts the rows with a `None` label. `\"category\"` treats `None` as a label.\n" +
			"- `by`, `level`, `pool`: as for `stats.mean`.",
		Example: `verdicts = table([{"judge": j, "gold": g} for j, g in [(1, 1), (1, 0), (0, 0), (0, 0)]])
assert.near(stats.kappa(verdicts, "judge", "gold")[0].estimate, 0.5)`,
	}, func(c *call, a struct {
		Labels *table.Table
		estimate.Raters
	}) (any, error) {
		return estimate.ComputeKappa(c.ctx, a.Labels, a.Raters)
	})
}
