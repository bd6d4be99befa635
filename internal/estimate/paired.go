package estimate

import (
	"context"
	"errors"
	"math"

	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// ComparePaired compares two arms on the items that they share, repeats averaged first.
func ComparePaired(ctx context.Context, t *table.Table, c Comparison) (*table.Table, error) {
	return compareArms(ctx, t, c, newPairedDesign(), newDifferenceHypothesis(c.Level))
}

// ListPairs returns the pairs that ComparePaired analyzes: the by keys, item, control_mean and
// treatment_mean, which is None where an arm has no value for the item.
func ListPairs(ctx context.Context, t *table.Table, c Comparison) (*table.Table, error) {
	return tabulateComparisons(ctx, t, c, layout{itemColumn: "item", allowsStopping: true}, func(g *group, _ [2]arm) (pairs []table.Dict, err error) {
		for item := range g.countItems() {
			pairs = append(pairs, table.Dict{
				newEntry("item", getCellValue(t, "item", g.rows[g.startOffsets[2*item]])),
				newEntry("control_mean", g.computeCellMean(item, control, g.getRequestedMetric())), newEntry("treatment_mean", g.computeCellMean(item, treatment, g.getRequestedMetric())),
			})
		}
		return pairs, nil
	})
}

func newPairedDesign() design {
	sample := func(u *units) stats.Sample { return u.summarizeValues(u.differences, control) }
	resampled := func(f func(context.Context, []float64, stats.Resampling) (stats.Inference, error)) func(context.Context, *units) (stats.Inference, error) {
		return func(ctx context.Context, u *units) (stats.Inference, error) {
			in, err := f(ctx, u.differences, u.resampling)
			return in.ClampToScale(u.scale.GetDifferenceScale()), err
		}
	}
	return design{layout: layout{itemColumn: "item", allowsStopping: true}, unit: "pair", collectUnits: collectPairs, methods: methods{
		newDefaultComparison(stats.AdaptivePaired),
		{name: "bonett-price", requiresBounds: true, supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.BonettPrice(sample(u), u.scale) })},
		{name: "t", supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.StudentT(sample(u)) })},
		{name: "z", supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.NormalZ(sample(u)) })},
		{name: "mcnemar", requiresBounds: true, inferDifference: inferMcNemar},
		{name: "percentile", inferDifference: resampled(stats.PercentileBootstrap)},
		{name: "bca", inferDifference: resampled(stats.BCa)},
		{name: "permutation", inferDifference: resampled(stats.SignFlip)},
		{name: "anytime", requiresBounds: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference {
			return stats.ConfidenceSequence(u.differences, u.scale.GetDifferenceScale())
		})},
	}}
}

func collectPairs(g *group, r metric) *units {
	u := g.newUnits()
	u.differences = make([]float64, 0, g.countItems())
	for item := range g.countItems() {
		c, t := g.computeCellMean(item, control, r), g.computeCellMean(item, treatment, r)
		if !math.IsNaN(c) && !math.IsNaN(t) {
			u.addValue(g, item, control, c)
			u.addValue(g, item, treatment, t)
			u.differences = append(u.differences, stats.SubtractRounded(t, c))
		} else if !math.IsNaN(c) || !math.IsNaN(t) {
			u.unmatchedCount++
		}
	}
	return u
}

func inferMcNemar(_ context.Context, u *units) (stats.Inference, error) {
	var gains, losses int
	for i, d := range u.differences {
		if !isAtBound(u.armValues[control][i], u.scale) || !isAtBound(u.armValues[treatment][i], u.scale) {
			return stats.Inference{}, errors.New(`method: "mcnemar" requires a pass or a fail for each item and arm, but some item means are fractional; use "permutation" or the default`)
		}
		if d > tolerance {
			gains++
		} else if d < -tolerance {
			losses++
		}
	}
	return stats.McNemar(gains, losses, len(u.differences), u.scale.GetWidth()), nil
}

func isAtBound(x float64, s stats.Scale) bool {
	return math.Abs(x-s.Low) <= tolerance || math.Abs(x-s.High) <= tolerance
}
