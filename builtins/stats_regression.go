package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `check_regression(records, baseline, margin, by = [], value = "score", level = 0.95, scale = None, cluster = None)`,
		Help: "Tests whether scores have fallen from a baseline by less than a margin, paired by item. It returns a table like that of " +
			"`stats.paired`, with a `verdict` of `\"pass\"`, `\"fail\"` or `\"inconclusive\"`. The plan continues, and ends with exit status 4 " +
			"unless every verdict is `\"pass\"`.\n\n" +
			"- `records`, `baseline`: tables of graded records. A higher score is better.\n" +
			"- `margin`: the smallest loss that must be ruled out, on the scale of the scores.\n" +
			"- `by`: the columns to group by, besides `model` and `arm`, which are added if they vary within either table.\n" +
			"- `level`: the confidence level of the one-sided test. At 0.95 the result has the 90% interval.\n" +
			"- `value`, `scale`, `cluster`: as for `stats.paired`.",
		Example: `gate = check_regression(scored.where(arm = "treatment"), scored.where(arm = "control"), margin = 0.05)
assert.eq(gate[0].verdict, "inconclusive")`,
		Notes: "An empty answer scores 0. A baseline item that `records` lacks counts as lost, and a verdict that lost records could change " +
			"is `\"inconclusive\"`. See docs/ci.md.",
	}, func(c *call, a struct {
		Records, Baseline *table.Table
		Margin            float64
		By                []string
		Value             string
		Level             float64
		Scale             *[2]float64
		Cluster           string
	}) (any, error) {
		options := estimate.NewDefaultOptions().Options
		options.By = a.By
		options.Value = a.Value
		options.Level = a.Level
		options.Scale = a.Scale
		options.Cluster = a.Cluster
		result, err := estimate.CheckRegression(c.ctx, a.Records, a.Baseline, options, a.Margin)
		if err != nil {
			return nil, err
		}
		return result, c.results.AddGate(result)
	})
}
