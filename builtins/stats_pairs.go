package builtins

import (
	"evalsh/internal/estimate"
	"evalsh/internal/table"
)

const pairParameters = `pairs, by = [], level = 0.95, pool = [], cluster = None`

const pairParametersHelp = "- `pairs`: a result of `judge_pairs`, or any table with the columns `left`, `right` and `winner`.\n" +
	"- `by`, `level`, `pool`, `cluster`: as for `stats.mean`."

func init() {
	declareBuiltin(builtin{
		Signature: `stats.estimate_win_rate(` + pairParameters + `, control = None)`,
		Help: "Estimates how often the player `name` beats `opponent`, with a tie as half a win. It returns a table like that of " +
			"`stats.mean`, tested against 0.5, with a row for each two players. It adds `wins`, `ties`, `losses`, and the judge's " +
			"`consistency`, `position_bias` and `length_bias`.\n\n" +
			pairParametersHelp + "\n" +
			"- `control`: a player that is always the `opponent`. The default is the one named `\"control\"`. In other rows, the opponent " +
			"is the `right` player.",
		Example: `pairs = table([{"left": "new", "right": "old", "winner": w} for w in ["left", "left", "tie", "right"]])
assert.eq(stats.estimate_win_rate(pairs)[0].estimate, 0.625)`,
		Notes: "The repeats of each item are averaged first. A pair whose `winner` is `None` is lost, and `worst_low` and `worst_high` " +
			"bound its effect.",
	}, func(c *call, a struct {
		Pairs *table.Table
		estimate.PairOptions
		Control any
	}) (any, error) {
		return estimate.EstimateWinRate(c.ctx, a.Pairs, a.PairOptions, a.Control)
	})

	declareBuiltin(builtin{
		Signature: `stats.fit_bradley_terry(` + pairParameters + `)`,
		Help: "Ranks players by the Bradley-Terry model, with a tie as half a win. It returns a row for each `name`, strongest first. " +
			"`estimate` is the log strength, centred on 0, and `rank_low` to `rank_high` is the range of its `rank`.\n\n" +
			pairParametersHelp,
		Example: `pairs = table([{"left": "new", "right": "old", "winner": w} for w in ["left", "left", "left", "right"]])
assert.near(stats.fit_bradley_terry(pairs)[0].estimate, math.log(3) / 2)`,
		Notes: "Intervals are clustered by `item` if there is such a column. Players that no chain of pairs connects are ranked in separate " +
			"`component`s. An unbeaten player has a finite, penalized estimate, and its `high` is `None`.",
	}, func(c *call, a struct {
		Pairs *table.Table
		estimate.PairOptions
	}) (any, error) {
		return estimate.FitBradleyTerry(c.ctx, a.Pairs, a.PairOptions)
	})
}
