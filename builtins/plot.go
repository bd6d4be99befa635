package builtins

import (
	"slices"

	"evalsh/internal/chart"
	"evalsh/internal/display"
	"evalsh/internal/estimate"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// plot is the Go value of the opaqueValue that a plot builtin returns.
type plot struct{ *chart.Plot }

func (p plot) String() string                           { return p.Kind }
func (p plot) Display(terminal *display.Terminal) error { return terminal.PrintPlot(p.Plot) }

// titleArgs contains the argument that all plot builtins share.
type titleArgs struct{ Title string }

func (t titleArgs) wrapPlot(p *chart.Plot, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	p.Title = t.Title
	return &opaqueValue{kind: "plot", value: plot{p}, attributes: table.Dict{{Key: "table", Value: p.Table}}}, nil
}

// getListOrNil returns *list, or nil if the argument was None.
func getListOrNil[T any](list *[]T) []T {
	if list == nil {
		return nil
	}
	return *list
}

func init() {
	declareBuiltin(builtin{
		Signature: `plot.forest(results, label = None, thresholds = None, title = "")`,
		Help: "Returns a forest plot of estimates and their confidence intervals.\n\n" +
			"- `results`: a table with the columns `estimate`, `low` and `high`, such as a result of `stats.paired`.\n" +
			"- `label`: the columns that label each row. The default is the columns before `estimate`.\n" +
			"- `thresholds`: a number or a list of numbers to draw as dashed lines. By default, a `threshold` column is drawn on both " +
			"sides of the reference line.\n" +
			"- `title`: the title of the plot.",
		Example: `results = table([{"model": "small", "estimate": 0.25, "low": 0.1, "high": 0.4}])
plot.forest(results, thresholds = [-0.2, 0.2])`,
		Notes: "The reference line is at zero, or at the value of an `against` column. A `verdict` column sets the colour of each row.",
	}, func(_ *call, args struct {
		Results    *table.Table
		Label      *[]string
		Thresholds *[]float64
		titleArgs
	}) (any, error) {
		return args.wrapPlot(chart.NewForestPlot(args.Results, getListOrNil(args.Label), getListOrNil(args.Thresholds)))
	})

	declareBuiltin(builtin{
		Signature: `plot.paired(records, by = None, value = "score", compare = "arm", control = None, treatment = None, title = "")`,
		Help: "Returns a scatter plot of each item's mean in the treatment arm against its mean in the control arm.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `by`: the columns whose values each get a panel. The default is `claim` and `model`, if the table has them.\n" +
			"- `value`: the column to average.\n" +
			"- `compare`, `control`, `treatment`: the column that contains the arms, and the two arms to plot, as for `stats.paired`.\n" +
			"- `title`: the title of the plot.",
		Example: `plot.paired(scored)`,
		Notes:   "Items with the same coordinates are drawn as one circle, whose size increases with their number.",
	}, func(c *call, args struct {
		Records            *table.Table
		By                 *[]string
		Value, Compare     string
		Control, Treatment any
		titleArgs
	}) (any, error) {
		pairing := estimate.NewDefaultOptions()
		pairing.By = getListOrNil(args.By)
		pairing.Value = args.Value
		pairing.Compare = args.Compare
		var err error
		pairing.Control, pairing.Treatment, err = record.FindArms(c.ctx, args.Records, args.Compare, args.Control, args.Treatment)
		if err != nil {
			return nil, err
		}
		if pairing.By == nil {
			pairing.By = slices.DeleteFunc(args.Records.FilterColumnNames("claim", "model"), func(name string) bool { return name == args.Compare })
		}
		pairs, err := estimate.ListPairs(c.ctx, args.Records, pairing)
		if err != nil {
			return nil, err
		}
		return args.wrapPlot(chart.NewPairedPlot(c.ctx, pairs, chart.Pairing{By: pairing.By, Value: args.Value, Control: pairing.Control, Treatment: pairing.Treatment}))
	})

	declareBuiltin(builtin{
		Signature: `plot.histogram(records, value = "score", by = None, bins = 0, title = "")`,
		Help: "Returns a histogram of a column. The plot also states how many values are `None`.\n\n" +
			"- `records`: a table.\n" +
			"- `value`: the column to plot.\n" +
			"- `by`: the columns whose values each get a panel. The default is `claim`, `model` and `arm`, if the table has them. `[]` " +
			"pools all rows.\n" +
			"- `bins`: the number of bins. 0 selects round bin edges, or one bar per value if the values are a few integers.\n" +
			"- `title`: the title of the plot.",
		Example: `plot.histogram(scored, "score", by = "arm")`,
	}, func(c *call, args struct {
		Records *table.Table
		Value   string
		By      *[]string
		Bins    int
		titleArgs
	}) (any, error) {
		return args.wrapPlot(chart.NewHistogram(c.ctx, args.Records, args.Value, getListOrNil(args.By), args.Bins))
	})

	declareBuiltin(builtin{
		Signature: `plot.verdicts(results, rows = "claim", columns = "model", value = "verdict", title = "")`,
		Help: "Returns a grid with one cell for each row of a table of verdicts. A cell also shows the row's `estimate`, if there is one.\n\n" +
			"- `results`: a table of verdicts.\n" +
			"- `rows`, `columns`: the columns that determine the grid row and the grid column of a cell.\n" +
			"- `value`: the column that contains the verdict.\n" +
			"- `title`: the title of the plot.",
		Example: `plot.verdicts(table([
    {"claim": "think step by step", "model": "small", "verdict": "Stable"},
    {"claim": "think step by step", "model": "large", "verdict": "Unobservable"},
]))`,
		Notes: "Two table rows for the same cell are an error.",
	}, func(_ *call, args struct {
		Results              *table.Table
		Rows, Columns, Value string
		titleArgs
	}) (any, error) {
		return args.wrapPlot(chart.NewVerdictGrid(args.Results, args.Rows, args.Columns, args.Value))
	})

	declareBuiltin(builtin{
		Signature: `plot.power(results, x = "", by = None, target = 0.8, title = "")`,
		Help: "Returns a plot of power curves.\n\n" +
			"- `results`: a table with a `power` column, such as a result of `stats.power`.\n" +
			"- `x`: the column on the horizontal axis. The default is whichever of `effect`, `items`, `n` and `repeats` has the most " +
			"distinct values.\n" +
			"- `by`: the columns whose values each get a curve. The default is the rest of those four columns, `claim` and `model`.\n" +
			"- `target`: the power at which to draw a dashed line.\n" +
			"- `title`: the title of the plot.",
		Example: `plot.power(table([{"items": 20, "power": 0.4}, {"items": 50, "power": 0.75}, {"items": 100, "power": 0.95}]))`,
	}, func(_ *call, args struct {
		Results *table.Table
		X       string
		By      *[]string
		Target  float64
		titleArgs
	}) (any, error) {
		return args.wrapPlot(chart.NewPowerPlot(args.Results, args.X, getListOrNil(args.By), args.Target))
	})

	declareBuiltin(builtin{
		Signature: `p.write(path)`,
		Receiver:  "plot",
		Help: "Writes the plot to the file `path`, as SVG, PNG or PDF according to the extension. The plotted numbers are available as the table " +
			"`p.table`.",
		Example: `plot.histogram(scored).write("scores.svg")`,
	}, func(c *call, args struct {
		Self plot
		Path string
	}) (any, error) {
		return nil, args.Self.WriteFile(c.files, args.Path)
	})
}
