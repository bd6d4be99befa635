package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `stats.equivalence(records, margin, ` + stoppingParameters + `, cluster = None, ` + compareParameters + `, paired = True, empty = "drop")`,
		Help: "Tests whether two arms differ by less than a margin, which \"no clear difference\" does not establish. It returns a result " +
			"table with the column `equivalent`.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `margin`: the largest difference that counts as equivalent.\n" +
			"- `level`: the confidence level of each of the two one-sided tests. At 0.95 the result has the 90% interval, which must lie " +
			"within the margin. The default is that of `stats.paired`.\n" +
			"- `paired`: whether to use the methods of `stats.paired` or of `stats.unpaired`.\n" +
			"- `by`, `value`, `method`, `scale`, `lost`, `pool`, `iterations`, `seed`, `cluster`, `compare`, `control`, `treatment`, " +
			"`empty`: as for those functions.",
		Example: `assert.eq(stats.equivalence(scored, margin = 0.1)[0].equivalent, False)`,
		Notes: "On pass/fail units the default method is an exact bound. `equivalent` is `None` if the arms are saturated, or if lost, " +
			"cut-off or unextracted records could change it.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Comparison
		Margin float64
		Paired bool
		Level  *float64
	}) (result any, err error) {
		a.Comparison.Level, err = estimate.ResolveLevel(c.ctx, a.Records, a.Level)
		if err != nil {
			return nil, err
		}
		return estimate.CheckEquivalence(c.ctx, a.Records, a.Comparison, a.Margin, a.Paired)
	})
}
