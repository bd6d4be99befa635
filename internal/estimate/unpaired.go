package estimate

import (
	"context"
	"math"

	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// CompareUnpaired compares two arms as independent samples. The unit is "item", with
// repeats averaged first, or "record".
func CompareUnpaired(ctx context.Context, t *table.Table, c Comparison, unit string) (*table.Table, error) {
	if err := checkChoice("unit", unit, "item", "record"); err != nil {
		return nil, err
	}
	d := newUnpairedDesign(t)
	if unit == "record" {
		d.unit = unit
		d.collectUnits = collectRecords
		d.validateGroup = warnAboutRepeats
		d.layout.allowsRepeats = true
	}
	return compareArms(ctx, t, c, d, newDifferenceHypothesis(c.Level))
}

func newUnpairedDesign(t *table.Table) design {
	samples := func(u *units) (stats.Sample, stats.Sample) { return u.getSample(control), u.getSample(treatment) }
	return design{layout: layout{itemColumn: getItemColumn(t)}, unit: "item", collectUnits: collectItems, methods: methods{
		newDefaultComparison(stats.AdaptiveUnpaired),
		{name: "agresti-caffo", requiresBounds: true, supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference {
			return stats.AgrestiCaffo(u.getSample(control), u.getSample(treatment), u.scale)
		})},
		{name: "welch", supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.Welch(samples(u)) })},
		{name: "z", supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.UnpairedZ(samples(u)) })},
		{name: "melded", requiresBounds: true, supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference {
			return stats.Melded(u.getSample(control), u.getSample(treatment), u.scale)
		})},
		{name: "permutation", inferDifference: func(ctx context.Context, u *units) (stats.Inference, error) {
			in, err := stats.PermuteLabels(ctx, []stats.Stratum{{Control: u.armValues[control], Treatment: u.armValues[treatment]}}, u.resampling)
			return in.ClampToScale(u.scale.GetDifferenceScale()), err
		}},
	}}
}

func collectItems(g *group, r metric) *units {
	u := g.newUnits()
	for item := range g.countItems() {
		for armIndex := range 2 {
			if mean := g.computeCellMean(item, armIndex, r); !math.IsNaN(mean) {
				u.addValue(g, item, armIndex, mean)
			}
		}
	}
	return u
}

func collectRecords(g *group, r metric) *units {
	u := g.newUnits()
	var values []float64
	for item := range g.countItems() {
		for armIndex := range 2 {
			values = g.appendCellValues(values[:0], item, armIndex, r)
			for _, x := range values {
				u.addValue(g, item, armIndex, x)
			}
		}
	}
	return u
}

func warnAboutRepeats(g *group) (string, error) {
	for item := range g.countItems() {
		if g.itemClusters == nil && max(len(g.getCellRows(item, control)), len(g.getCellRows(item, treatment))) > 1 {
			return "repeats of an item are counted as independent, which makes the interval too narrow if they are alike", nil
		}
	}
	return "", nil
}
