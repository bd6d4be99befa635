package estimate

import (
	"context"
	"fmt"
	"math"
	"strings"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// ComputeMean estimates the mean over items, with repeats averaged first. The result's p tests the null value
// against, and is None if against is nil.
func ComputeMean(ctx context.Context, t *table.Table, o Options, against *float64) (*table.Table, error) {
	f, err := readFrame(ctx, t, o, layout{itemColumn: getItemColumn(t)})
	if err != nil {
		return nil, err
	}
	return f.partition.tabulateGroups(ctx, func(rows []int) ([]table.Dict, error) {
		g, err := f.buildGroup(rows)
		if err != nil {
			return nil, err
		}
		if s := g.scale; against != nil && (*against < s.Low || *against > s.High) {
			return nil, fmt.Errorf("against: got %v, expected a value on the scale (%v, %v)", *against, s.Low, s.High)
		}
		row, err := g.computeMeanRow(ctx, itemMean{name: "mean " + o.Value, scale: g.scale, reduceRuns: stats.ComputeMean, referenceValue: against})
		return []table.Dict{row}, err
	})
}

// itemMean is a statistic that reduces each item's runs to one value, and averages those values.
type itemMean struct {
	name  string
	scale stats.Scale
	// reduceRuns may return NaN to omit the item; omissionReason is then reported in the note.
	reduceRuns     func(runs []float64) float64
	omissionReason string
	referenceValue *float64
	// derivedStatistic replaces reduceRuns and the methods of a mean, for a ratio or a quantile. It may be nil.
	derivedStatistic *design
}

func (m itemMean) collectUnits(g *group, r metric) *units {
	if m.derivedStatistic != nil {
		return m.derivedStatistic.collectUnits(g, r)
	}
	u := g.newUnits()
	u.scale = m.scale
	var runs []float64
	for item := range g.countItems() {
		runs = g.appendCellValues(runs[:0], item, control, r)
		if len(runs) == 0 {
			continue
		}
		if x := m.reduceRuns(runs); math.IsNaN(x) {
			u.unmatchedCount++
		} else {
			u.addValue(g, item, control, x)
		}
	}
	return u
}

func (m itemMean) getDesign() design {
	if m.derivedStatistic != nil {
		return *m.derivedStatistic
	}
	return design{methods: listMeanMethods()}
}

func listMeanMethods() methods {
	return methods{
		{name: stats.Adaptive, supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.AdaptiveMean(u.getObservations(control), u.scale) })},
		{name: "clopper-pearson", requiresBounds: true, supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.ClopperPearson(u.getSample(control), u.scale) })},
		{name: "t", supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.StudentT(u.getSample(control)) })},
		{name: "z", supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.NormalZ(u.getSample(control)) })},
		{name: "wilson", requiresBounds: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.Wilson(u.getSample(control), u.scale) })},
		{name: "percentile", inferDifference: func(ctx context.Context, u *units) (stats.Inference, error) {
			return stats.PercentileBootstrap(ctx, u.armValues[control], u.resampling)
		}},
		{name: "bca", inferDifference: func(ctx context.Context, u *units) (stats.Inference, error) {
			return stats.BCa(ctx, u.armValues[control], u.resampling)
		}},
		{name: "anytime", requiresBounds: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference { return stats.ConfidenceSequence(u.armValues[control], u.scale) })},
	}
}

func (g *group) computeMeanRow(ctx context.Context, m itemMean) (table.Dict, error) {
	method, err := m.getDesign().methods.selectMethod(g.options, m.scale)
	if err != nil {
		return nil, err
	}
	u := m.collectUnits(g, g.getRequestedMetric())
	t := g.counts[control]
	level := g.options.Level
	in, finding := newEmptyInference("no item has enough valid records"), "there is no "+strings.TrimPrefix(m.name, "the ")
	if u.countUnits() > 0 {
		if in, err = method.inferDifference(ctx, u); err != nil {
			return nil, err
		}
	}
	if !math.IsNaN(in.Estimate) {
		finding = fmt.Sprintf("%s is %s (%s)", m.name, formatWithin(in.Estimate, in, level), formatEvidence(in, level, u.countUnits(), "item"))
	}
	if end := g.getSaturation(1); end != "" {
		finding += fmt.Sprintf(", with every valid record at the %s of the scale", end)
	}
	p := math.NaN()
	if m.referenceValue != nil {
		p = in.ComputePValue(*m.referenceValue)
		finding += describeReferenceComparison(in, level, *m.referenceValue)
	}
	worst, lossClause := [2]float64{in.Estimate, in.Estimate}, formatLossCounts(t)
	if t.lostCount+t.truncatedCount > 0 {
		worst = m.computeBounds(g)
	}
	if worst[0] < worst[1] {
		lossClause = fmt.Sprintf("%s could move it between %s and %s", formatLossCounts(statusCounts{lostCount: t.lostCount, truncatedCount: t.truncatedCount}), formatNumber(worst[0]), formatNumber(worst[1]))
	}
	warnings := []string{getNote(in), g.describePooledArms(), g.describeEmptyAnswers()}
	if u.unmatchedCount > 0 {
		warnings = append(warnings, textfmt.FormatCount(u.unmatchedCount, "item")+" "+m.omissionReason+" left out")
	}
	row := append(buildCoreColumns(in, level, p, u.countUnits(), "item", method.name), buildCoverageColumns(t)...)
	row = append(row, newEntry("sd", stats.SummarizeValues(u.armValues[control]).GetStandardDeviation()), newEntry("excluded", t.excludedCount))
	for _, kind := range lossKinds {
		row = append(row, newEntry(kind.column, kind.getCount(t)))
	}
	row = append(row, newEntry("worst_low", worst[0]), newEntry("worst_high", worst[1]),
		newEntry("saturated", g.getSaturation(1) != ""), newEntry("clusters", u.countClusters()))
	row = append(row, buildScaleColumns(m.scale)...)
	row = append(row, buildTextColumns(warnings, finding, lossClause)...)
	if m.referenceValue != nil {
		row = append(row, newEntry("against", *m.referenceValue))
	}
	return row, nil
}

// describeReferenceComparison returns the clause that compares the interval with against, or "" if there is no interval.
func describeReferenceComparison(in stats.Inference, level, against float64) string {
	low, high := in.ComputeInterval(level)
	if math.IsNaN(low) {
		return ""
	}
	relations := []string{"lower than", "not clearly different from", "higher than"}
	return fmt.Sprintf("; it is %s %v", relations[getIntervalSign(low-against, high-against)+1], against)
}

// computeBounds returns the estimates with every lost or truncated record imputed at the low, and at the high, end of
// the scale. Both are NaN on an unbounded scale.
func (m itemMean) computeBounds(g *group) [2]float64 {
	worst := [2]float64{math.NaN(), math.NaN()}
	for i, end := range []float64{g.scale.Low, g.scale.High} {
		if m.getDesign().supportsImputation(g) {
			worst[i], _ = m.collectUnits(g, metric{imputedFlags: flagLost | flagTruncated, imputedValues: [2]float64{end}}).computeMeans()
		}
	}
	if worst[0] > worst[1] { // a ratio falls as its denominator rises
		worst[0], worst[1] = worst[1], worst[0]
	}
	return worst
}
