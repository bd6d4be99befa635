package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

// derivedParameters are the parameters that a ratio and a quantile share.
const derivedParameters = `by = [], level = 0.95, scale = None, lost = "drop", pool = [], cluster = None, compare = None, control = None, treatment = None`

const derivedComparisonHelp = "- `compare`, `control`, `treatment`: with any of these, as in `compare = \"arm\"`, the result is treatment minus " +
	"control on the items that both arms share.\n"

func init() {
	declareBuiltin(builtin{
		Signature: `stats.fit_factorial(records, factors, ` + estimateParameters + `, cluster = None, within = None, reference = {}, simultaneous = False, empty = "drop")`,
		Help: "Estimates the main effects and interactions of a factorial design, paired by item. It returns a table like that of " +
			"`stats.pairwise`, with a row for each `term`, such as `\"a\"` or `\"a:b\"`, and each `comparison` with the reference levels.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `factors`: the columns that vary within each item, such as those of `cross_factors`, or `[\"arm\", \"model\"]`.\n" +
			"- `within`: a factor at each of whose levels the effects of the other factors are also estimated.\n" +
			"- `reference`: a dict from factors to their reference levels. The default is each factor's first level.\n" +
			"- `simultaneous`: whether all intervals of a `by` group hold together at `level`.\n" +
			"- `by`, `value`, `level`, `method`, `scale`, `lost`, `pool`, `iterations`, `seed`, `cluster`, `empty`: as for `stats.paired`.",
		Example: `two_models = concat([scored, scored.derive(model = "openai/large", score = 1.0)])
effects = stats.fit_factorial(two_models, ["arm", "model"])
assert.eq(effects["term"], ["arm", "model", "arm:model"])
assert.eq(effects["estimate"], [0.125, 0.375, -0.25])`,
		Notes: "A main effect is a difference of equally weighted cell means, and an interaction is a difference of differences. An item " +
			"needs a value in every cell that a row compares.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Options
		estimate.Factorial
	}) (any, error) {
		return estimate.FitFactorial(c.ctx, a.Records, a.Options, a.Factorial)
	})

	declareBuiltin(builtin{
		Signature: `stats.estimate_ratio(records, numerator = "cost_usd", denominator = "score", ` + derivedParameters + `, empty = None)`,
		Help: "Estimates the ratio of two means, such as the cost per correct answer. It returns a table like that of `stats.mean` or, for " +
			"a difference, `stats.paired`.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `numerator`, `denominator`: two columns without negative values. The repeats of each item are averaged first.\n" +
			derivedComparisonHelp +
			"- `scale`, `lost`, `empty`: as for `stats.mean`. They apply to `score` if it is the numerator, and otherwise to the " +
			"denominator. By default an empty answer has a `score` of 0, so its cost counts.\n" +
			"- `by`, `level`, `pool`, `cluster`: as for `stats.mean`.",
		Example: `priced = scored.derive(cost_usd = 0.75)
assert.eq(stats.estimate_ratio(priced, "cost_usd", "score", by = ["arm"])["estimate"], [1.5, 1.0])
assert.eq(stats.estimate_ratio(priced, "cost_usd", "score", compare = "arm")[0].estimate, -0.5)`,
		Notes: "A record with `None` in either column is lost. `high` is `None` if the denominator's interval includes zero.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Comparison
		Numerator, Denominator string
	}) (any, error) {
		a.Resampling = estimate.NewDefaultOptions().Resampling
		return estimate.EstimateRatio(c.ctx, a.Records, a.Comparison, a.Numerator, a.Denominator)
	})

	declareBuiltin(builtin{
		Signature: `stats.estimate_quantile(records, q = 0.5, value = "score", ` + derivedParameters + `, empty = "drop")`,
		Help: "Estimates a quantile of the records' values, such as the 95th percentile of latency. It returns a table like that of " +
			"`stats.mean` or, for a difference, `stats.paired`.\n\n" +
			"- `records`: a table of records.\n" +
			"- `q`: the quantile, between 0 and 1.\n" +
			"- `value`: the column to analyse. Repeats are not averaged, and each item has equal weight.\n" +
			derivedComparisonHelp +
			"- `by`, `level`, `scale`, `lost`, `pool`, `cluster`, `empty`: as for `stats.mean`.",
		Example: `timed = table([{"item": i, "latency_ms": 10 * i} for i in range(101)])
assert.near(stats.estimate_quantile(timed, 0.95, "latency_ms")[0].estimate, 950)`,
		Notes: "A limit that the data cannot determine is the end of the scale, or `None`. The upper limit of a 95% interval for `q = 0.95` " +
			"needs 72 items.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Comparison
		Q float64
	}) (any, error) {
		a.Resampling = estimate.NewDefaultOptions().Resampling
		return estimate.EstimateQuantile(c.ctx, a.Records, a.Comparison, a.Q)
	})
}
