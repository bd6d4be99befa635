package estimate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// CompareStratified compares the runs of two arms within each value of the column strata, with equal weight for each
// value. rng is "evalsh", or "python" to draw the percentile bootstrap as Python's random module does.
func CompareStratified(ctx context.Context, t *table.Table, c Comparison, strata, rng string) (*table.Table, error) {
	if err := checkChoice("rng", rng, "evalsh", "python"); err != nil {
		return nil, err
	}
	percentile := stats.StratifiedPercentile
	if rng == "python" {
		if c.Method != "percentile" {
			return nil, errors.New(`rng = "python" applies only to the bootstrap; add method = "percentile"`)
		}
		percentile = stats.PythonPercentile
	}
	outputs := sync.OnceValues(func() (key, error) { return readKey(ctx, t, filterColumns(t, []string{"output"})...) })
	items := sync.OnceValues(func() (key, error) { return readKey(ctx, t, filterColumns(t, []string{"item"}, strata)...) })
	return compareArms(ctx, t, c, design{
		layout: layout{itemColumn: strata, allowsUnnumberedRuns: true}, unit: "run", collectUnits: collectStrata,
		validateGroup: func(g *group) (string, error) { return "", checkRunsVary(g, outputs, items) },
		methods: methods{
			{name: stats.Adaptive, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.AdaptiveStratified(u.strata, u.scale) })},
			{name: "adjusted-t", requiresBounds: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.StratifiedAdjusted(u.strata, u.scale) })},
			{name: "t", inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.StratifiedT(u.strata) })},
			{name: "percentile", inferDifference: func(ctx context.Context, u *units) (stats.Inference, error) {
				return percentile(ctx, u.strata, u.resampling)
			}},
			{name: "permutation", inferDifference: func(ctx context.Context, u *units) (stats.Inference, error) {
				in, err := stats.PermuteLabels(ctx, u.strata, u.resampling)
				return in.ClampToScale(u.scale.GetDifferenceScale()), err
			}},
		},
	}, newDifferenceHypothesis(c.Level))
}

func collectStrata(g *group, r metric) *units {
	u := g.newUnits()
	for item := range g.countItems() {
		s := stats.Stratum{Control: g.appendCellValues(nil, item, control, r), Treatment: g.appendCellValues(nil, item, treatment, r)}
		if len(s.Control) > 0 && len(s.Treatment) > 0 {
			u.strata = append(u.strata, s)
			u.armValues[control] = append(u.armValues[control], s.Control...)
			u.armValues[treatment] = append(u.armValues[treatment], s.Treatment...)
		} else if len(s.Control)+len(s.Treatment) > 0 {
			u.unmatchedCount++
		}
	}
	return u
}

// checkRunsVary returns an error if g cannot estimate the variance between runs: every cell has at most one run, or
// all repeats have identical outputs.
func checkRunsVary(g *group, readOutputs, readItems func() (key, error)) error {
	outputs, err := readOutputs()
	if err != nil {
		return err
	}
	items, err := readItems()
	if err != nil {
		return err
	}
	var repeated bool
	for c := range len(g.startOffsets) - 1 {
		repeated = repeated || g.startOffsets[c+1]-g.startOffsets[c] > 1
	}
	switch {
	case !repeated:
		return fmt.Errorf("each %s has one run per arm, so the variance between runs cannot be estimated; use stats.paired, or run more repeats", g.layout.itemColumn)
	case !outputs.isColumnAbsent() && (g.hasOnlyCopies(outputs, key{}) || !items.isColumnAbsent() && g.hasOnlyCopies(outputs, items)):
		return errors.New("every repeat has the same output as the first, so the runs are not independent; use stats.paired")
	}
	return nil
}

// hasOnlyCopies reports whether valid runs were repeated, and always with the same output. items distinguishes the
// items within a stratum.
func (g *group) hasOnlyCopies(outputs, items key) (copied bool) {
	firsts := map[int]int{}
	for c := range len(g.startOffsets) - 1 {
		clear(firsts)
		for _, row := range g.rows[g.startOffsets[c]:g.startOffsets[c+1]] {
			switch first, seen := firsts[items.getCode(row)]; {
			case g.outcomes.flags[row]&flagUnscored != 0:
			case !seen:
				firsts[items.getCode(row)] = row
			case outputs.getCode(row) != outputs.getCode(first):
				return false
			default:
				copied = copied || getCellValue(g.table, "output", row) != nil
			}
		}
	}
	return copied
}
