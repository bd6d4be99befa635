package builtins

import (
	"strings"

	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

// The parameters that the statistics share. docs/statistics.md describes them.
const (
	recordParameters   = `by = [], value = "score", level = 0.95, method = None, scale = None, lost = "drop", pool = []`
	estimateParameters = recordParameters + `, iterations = 10000, seed = 0`
	compareParameters  = `compare = "arm", control = None, treatment = None`
)

// stoppingParameters are those of a statistic that inherits its level from a sequential test.
var stoppingParameters = strings.Replace(estimateParameters, "level = 0.95", "level = None", 1)

func init() {
	declareBuiltin(builtin{
		Signature: `stats.mean(records, ` + estimateParameters + `, cluster = None, against = None, empty = "drop")`,
		Help: "Estimates the mean score over items, and returns a table with its confidence interval. The repeats of each item are averaged " +
			"first. docs/statistics.md describes the result columns and the methods.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `by`: the columns to group by. The result has one row for each group.\n" +
			"- `value`: the column to analyse.\n" +
			"- `level`: the confidence level.\n" +
			"- `method`: `\"adaptive\"` (the default), `\"t\"`, `\"z\"`, `\"wilson\"`, `\"percentile\"`, `\"bca\"` or `\"anytime\"`.\n" +
			"- `scale`: the range of possible values, as `(low, high)`. The default is the grader's scale.\n" +
			"- `lost`: `\"drop\"` omits the records that have no score, and `\"zero\"` scores them 0.\n" +
			"- `pool`: the columns whose rows may be averaged within an item, such as `[\"model\"]`.\n" +
			"- `iterations`, `seed`: the number of resamples and the random seed of a resampling method.\n" +
			"- `cluster`: a column that groups correlated items, such as questions on one passage.\n" +
			"- `against`: the null value that `p` tests. Summaries and plots use it as the reference.\n" +
			"- `empty`: `\"drop\"` counts an empty answer as lost, and `\"zero\"` scores it 0.",
		Example: `assert.eq(stats.mean(scored, by = ["arm"])["estimate"], [0.5, 0.75])`,
		Notes:   "`\"adaptive\"` is `\"clopper-pearson\"` on pass/fail items, and corrects for skew on other items.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Options
		Against *float64
	}) (any, error) {
		return estimate.ComputeMean(c.ctx, a.Records, a.Options, a.Against)
	})

	declareBuiltin(builtin{
		Signature: `stats.paired(records, ` + stoppingParameters + `, cluster = None, ` + compareParameters + `, empty = "drop")`,
		Help: "Estimates treatment minus control on the items that both arms share. It returns a table with the estimate, its confidence " +
			"interval and its p-value. The repeats of each item are averaged first.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `compare`, `control`, `treatment`: the column that contains the arms, and the two arms to compare. The defaults are the " +
			"arms named `\"control\"` and `\"treatment\"` or, of two arms from `run_arms`, the first and the second.\n" +
			"- `method`: `\"adaptive\"` (the default), `\"t\"`, `\"z\"`, `\"mcnemar\"`, `\"percentile\"`, `\"bca\"`, `\"permutation\"` or `\"anytime\"`. " +
			"`\"anytime\"` remains valid if you add items after seeing a result.\n" +
			"- `level`: the confidence level. The default is 0.95 or, for records of `run_sequential_test`, that test's level.\n" +
			"- `by`, `value`, `scale`, `lost`, `pool`, `iterations`, `seed`, `cluster`, `empty`: as for `stats.mean`.",
		Example: `assert.eq(stats.paired(scored, by = ["model"])[0].estimate, 0.25)`,
		Notes: "`\"adaptive\"` is `\"bonett-price\"` on pass/fail pairs, and close to `\"t\"` on other pairs. Each row counts the lost, cut-off and " +
			"unextracted records of each arm, and its `summary` states whether they could change the conclusion.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Comparison
		Level *float64
	}) (result any, err error) {
		a.Comparison.Level, err = estimate.ResolveLevel(c.ctx, a.Records, a.Level)
		if err != nil {
			return nil, err
		}
		return estimate.ComparePaired(c.ctx, a.Records, a.Comparison)
	})

	declareBuiltin(builtin{
		Signature: `stats.unpaired(records, ` + estimateParameters + `, cluster = None, ` + compareParameters + `, unit = "item", empty = "drop")`,
		Help: "Estimates treatment minus control for arms that are independent samples. It returns a table like that of `stats.paired`.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `method`: `\"adaptive\"` (the default), `\"welch\"`, `\"z\"`, `\"melded\"` or `\"permutation\"`.\n" +
			"- `unit`: `\"item\"` averages the repeats of each item first. `\"record\"` counts every record as an observation, which is valid " +
			"only if repeats are independent observations.\n" +
			"- `by`, `value`, `level`, `scale`, `lost`, `pool`, `iterations`, `seed`, `cluster`, `compare`, `control`, `treatment`, " +
			"`empty`: as for `stats.paired`.",
		Example: `assert.eq(stats.unpaired(scored, method = "welch")[0].n, 8)`,
		Notes:   "`\"adaptive\"` is `\"agresti-caffo\"` on pass/fail units, and close to `\"welch\"` on other units.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Comparison
		Unit string
	}) (any, error) {
		return estimate.CompareUnpaired(c.ctx, a.Records, a.Comparison, a.Unit)
	})

	declareBuiltin(builtin{
		Signature: `stats.stratified(records, ` + estimateParameters + `, ` + compareParameters + `, strata = "item", rng = "evalsh", empty = "drop")`,
		Help: "Estimates treatment minus control on a fixed set of cases. The interval comes from the variation between repeats within each " +
			"case and arm, so it does not generalise to other cases. It returns a table like that of `stats.paired`.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `method`: `\"adaptive\"` (the default), `\"t\"`, `\"permutation\"` or `\"percentile\"`.\n" +
			"- `strata`: the column that defines the strata, which have equal weight.\n" +
			"- `rng`: the random generator of `\"percentile\"`. `\"python\"` reproduces the draws of `random.Random(seed).choice`.\n" +
			"- `by`, `value`, `level`, `scale`, `lost`, `pool`, `iterations`, `seed`, `compare`, `control`, `treatment`, `empty`: as for " +
			"`stats.paired`.",
		Example: `three_runs = table([
    {"item": item, "arm": arm, "repeat": i, "score": score}
    for item in ["a", "b"]
    for arm, scores in {"without": [0.25, 0.5, 0.0], "with": [0.75, 1.0, 0.5]}.items()
    for i, score in enumerate(scores)
])
assert.near(stats.stratified(three_runs, control = "without", treatment = "with", level = 0.9)[0].estimate, 0.5)`,
		Notes: "`\"adaptive\"` is `\"adjusted-t\"` on pass/fail records, and close to `\"t\"` on other records. A single record for each stratum " +
			"and arm is an error, and so are repeats that all have the same output.",
	}, func(c *call, a struct {
		Records *table.Table
		estimate.Comparison
		Strata, RNG string
	}) (any, error) {
		return estimate.CompareStratified(c.ctx, a.Records, a.Comparison, a.Strata, a.RNG)
	})
}
