package builtins

import (
	"evalsh/internal/chart"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `plot.ranking(results, title = "")`,
		Help: "Returns a plot of players' strengths and their confidence intervals, strongest first, each labelled with its range of ranks.\n\n" +
			"- `results`: a result of `stats.fit_bradley_terry`.\n" +
			"- `title`: the title of the plot.",
		Example: `pairs = table([{"left": "new", "right": "old", "winner": w} for w in ["left", "left", "left", "right"]])
plot.ranking(stats.fit_bradley_terry(pairs))`,
	}, func(c *call, args struct {
		Results *table.Table
		titleArgs
	}) (any, error) {
		return args.wrapPlot(chart.NewRankingPlot(c.ctx, args.Results))
	})
}
