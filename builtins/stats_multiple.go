package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `stats.pairwise(records, ` + estimateParameters + `, cluster = None, compare = "arm", control = None, paired = True, adjust = None, empty = "drop", simultaneous = False)`,
		Help: "Compares more than two arms, and returns a table with one row for each comparison. A row has the columns of `stats.paired`, " +
			"and `p_adjusted`.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `control`: the arm to compare each other arm with. With `None`, every pair of arms is compared.\n" +
			"- `paired`: whether to compare as `stats.paired` or as `stats.unpaired` does.\n" +
			"- `adjust`: the method of `stats.adjust`, which is applied within each `by` group. The default is `\"holm\"`, or `\"bonferroni\"` with " +
			"`simultaneous`.\n" +
			"- `simultaneous`: whether all intervals of a `by` group hold together at `level`.\n" +
			"- `by`, `value`, `level`, `method`, `scale`, `lost`, `pool`, `iterations`, `seed`, `cluster`, `compare`, `empty`: as for " +
			"`stats.paired`.",
		Example: `assert.eq(stats.pairwise(scored)["comparison"], ["treatment - control"])`,
		Notes:   "Without `simultaneous`, the confidence intervals are not adjusted.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Comparison
		Paired, Simultaneous bool
		Adjust               string
	}) (any, error) {
		return estimate.ComparePairwise(c.ctx, a.Records, a.Comparison, a.Paired, a.Adjust, a.Simultaneous)
	})

	declareBuiltin(builtin{
		Signature: `stats.adjust(results, method = "holm", by = [])`,
		Help: "Adjusts p-values for multiple comparisons, and returns the table with the column `p_adjusted` added.\n\n" +
			"- `results`: a table with a column `p`.\n" +
			"- `method`: `\"holm\"` controls the probability of any false positive. `\"bh\"` (Benjamini-Hochberg) controls the false discovery " +
			"rate. `\"bonferroni\"` multiplies each p-value by their number.\n" +
			"- `by`: the columns to group by. Each group is adjusted separately.",
		Example: `assert.eq(stats.adjust(table([{"p": 0.01}, {"p": 0.04}]))["p_adjusted"], [0.02, 0.04])`,
	}, func(c *call, a struct {
		Results *table.Table
		Method  string
		By      []string
	}) (any, error) {
		return estimate.AdjustPValues(c.ctx, a.Results, a.Method, a.By)
	})
}
