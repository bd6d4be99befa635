package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// selectResultColumns sets g.Results, and adds the keys, the main statistics and the user-defined columns of t.
func (g *Grid) selectResultColumns(t *table.Table) error {
	keys := ListKeyColumns(t)
	for _, i := range g.Rows {
		row, err := t.GetRow(i)
		if err != nil {
			return err
		}
		g.Results = append(g.Results, NewResult(row, keys))
	}
	for _, name := range keys {
		g.addColumn(t, name, 0, FormatValue)
	}
	if t.HasColumn(Verdict) {
		g.addComputedColumn(Verdict, 2, func(r Result) string { return cmp.Or(r.MarkFragile(r.GetText(Verdict)), None) })
		g.Columns[len(g.Columns)-1].IsNumeric = false
	}
	for _, arm := range armColumns {
		if t.HasColumn(arm + "_mean") {
			g.addComputedColumn(cmp.Or(GetCommonText(g.Results, arm), arm+" mean"), 4, func(r Result) string { return r.formatArmMean(arm) })
		}
	}
	g.addComputedColumn("estimate", 1, Result.FormatEstimate)
	g.addComputedColumn(FormatIntervalName(g.Results), 1, Result.FormatInterval)
	g.Columns = append(g.Columns, Column{Rank: 3, IsDrawing: true})
	if slices.ContainsFunc(g.Results, func(r Result) bool { return r.GetText("p") != "" }) {
		g.addColumn(t, "p", 5, formatPValue)
	}
	g.addColumn(t, "n", 5, FormatValue)
	g.addColumn(t, "coverage", 5, formatPercent)
	for _, kind := range []string{"lost", "cut_off", "unextracted"} {
		g.addLossColumn(kind)
	}
	for _, name := range listUserColumns(t) {
		if !slices.Contains(keys, name) && name != Verdict {
			g.addColumn(t, name, 2, FormatValue)
		}
	}
	return nil
}

// listUserColumns returns the columns that the user added to, or selected from, the result table t.
func listUserColumns(t *table.Table) []string {
	const maxSelectedColumns = 14
	names := t.GetColumnNames()
	if len(names) <= maxSelectedColumns {
		return slices.DeleteFunc(names, func(name string) bool {
			return slices.Contains([]string{"estimate", "low", "high", "level", "p", "n", "coverage", "control_mean", "treatment_mean", "method", "unit", "summary"}, name)
		})
	}
	// The stats builtins order the columns that are hidden by default before summary.
	return slices.DeleteFunc(names[slices.Index(names, "summary")+1:], isStatistic)
}

// FormatMethods returns the distinct methods and units of g.Results, such as "t by pair".
func (g *Grid) FormatMethods() string {
	var methods []string
	for _, r := range g.Results {
		method := r.GetText("method")
		if unit := r.GetText("unit"); unit != "" {
			method += " by " + unit
		}
		if !slices.Contains(methods, method) {
			methods = append(methods, method)
		}
	}
	return strings.Join(methods, ", ")
}

func (g *Grid) addComputedColumn(name string, rank int, cell func(Result) string) {
	g.Columns = append(g.Columns, Column{Name: name, IsNumeric: true, Rank: rank, LoadCells: func() ([]string, error) {
		cells := make([]string, len(g.Results))
		for i, r := range g.Results {
			cells[i] = cell(r)
		}
		return cells, nil
	}})
}

func (r Result) formatArmMean(arm string) string {
	if x, ok := r.GetNumber(arm + "_mean"); ok {
		return r.formatNumber(x, false)
	}
	return None
}

// ArmCountSuffix ends the name of a column of control/treatment counts.
const ArmCountSuffix = " c/t"

// addLossColumn adds a column of control/treatment counts for kind, if any count is positive.
func (g *Grid) addLossColumn(kind string) {
	hasLosses := slices.ContainsFunc(g.Results, func(r Result) bool {
		control, _ := r.GetNumber("control_" + kind)
		treatment, _ := r.GetNumber("treatment_" + kind)
		return control+treatment > 0
	})
	if hasLosses {
		g.addComputedColumn(strings.ReplaceAll(kind, "_", " ")+ArmCountSuffix, 2, func(r Result) string {
			return r.GetText("control_"+kind) + "/" + r.GetText("treatment_"+kind)
		})
	}
}

func formatPValue(value any) string {
	switch p, ok := textfmt.ToFiniteNumber(value); {
	case !ok:
		return FormatValue(value)
	case p < 0.001:
		return "<0.001"
	default:
		return fmt.Sprintf("%.3f", p)
	}
}

func formatPercent(value any) string {
	if fraction, ok := textfmt.ToFiniteNumber(value); ok {
		return textfmt.FormatPercent(fraction)
	}
	return FormatValue(value)
}
