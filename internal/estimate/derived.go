package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// derivedStatistic is a statistic other than a mean, for one arm or as a paired difference.
type derivedStatistic struct {
	name, method string
	// prepareFrame validates and completes the frame. It may be nil.
	prepareFrame func(*frame) error
	// includesRow reports whether a row can be used once it has a value. It may be nil.
	includesRow func(row int) bool
	// estimateArm returns the statistic of the runs of each item.
	estimateArm func(g *group, items []itemRuns, clusters []int32) stats.Statistic
	canImpute   func(*group) bool
	// omittedColumns are the columns of a mean's result that do not apply.
	omittedColumns []string
}

// itemRuns contains the values of one item and arm, and their rows.
type itemRuns struct {
	values []float64
	rows   []int
}

// buildResultTable estimates s for each by group or, if c names a compare column or an arm, its paired difference.
func (s derivedStatistic) buildResultTable(ctx context.Context, t *table.Table, c Comparison) (*table.Table, error) {
	isPaired := c.Compare != "" || c.Control != nil || c.Treatment != nil
	l := layout{itemColumn: getItemColumn(t)}
	if isPaired {
		l = layout{itemColumn: "item", armColumn: cmp.Or(c.Compare, "arm")}
	}
	f, err := readFrame(ctx, t, c.Options, l)
	if err == nil && s.prepareFrame != nil {
		err = s.prepareFrame(f)
	}
	if err != nil {
		return nil, err
	}
	var arms []arm
	if isPaired {
		pair, err := f.findArms(c)
		if err != nil {
			return nil, err
		}
		arms = pair[:]
	}
	d := s.newDesign(max(1, len(arms)))
	return f.partition.tabulateGroups(ctx, func(rows []int) ([]table.Dict, error) {
		g, err := f.buildGroup(rows, arms...)
		if err != nil || len(g.rows) == 0 {
			return nil, err
		}
		var row table.Dict
		if isPaired {
			row, err = g.computeComparisonRow(ctx, [2]arm(arms), d, newDifferenceHypothesis(c.Level))
		} else {
			row, err = g.computeMeanRow(ctx, itemMean{name: s.name, scale: g.scale, derivedStatistic: &d})
		}
		return []table.Dict{relabelMeans(row, s.omittedColumns...)}, err
	})
}

// relabelMeans adapts the row of a mean to another statistic: it renames the arms' means, and removes the standard
// deviations and omittedColumns.
func relabelMeans(row table.Dict, omittedColumns ...string) table.Dict {
	omittedColumns = slices.Concat(omittedColumns, []string{"sd", "control_sd", "treatment_sd"})
	names := map[string]string{"control_mean": "control_estimate", "treatment_mean": "treatment_estimate"}
	for i := range row {
		row[i].Key = cmp.Or(names[row[i].Key], row[i].Key)
	}
	return slices.DeleteFunc(row, func(e table.Entry) bool { return slices.Contains(omittedColumns, e.Key) })
}

func (s derivedStatistic) newDesign(armCount int) design {
	infer := func(u *units) stats.Inference {
		in := u.statistics[control].Inference
		if armCount == 2 {
			in = stats.SubtractPaired(u.statistics[control], u.statistics[treatment])
		}
		if _, high := in.ComputeInterval(u.level); math.IsInf(high, 0) {
			in.Note = "there are too few units for an upper limit"
		}
		return in
	}
	return design{
		unit: "pair", quantity: s.name, canImpute: s.canImpute,
		methods:      methods{{name: s.method, supportsClusters: true, inferDifference: adaptClosedForm(infer)}},
		collectUnits: func(g *group, r metric) *units { return s.collectUnits(g, r, armCount) },
	}
}

// collectUnits estimates s in each of the first armCount arms, on the items that have a value in all of them.
func (s derivedStatistic) collectUnits(g *group, r metric, armCount int) *units {
	u := g.newUnits()
	var items [2][]itemRuns
	for item := range g.countItems() {
		var cells [2]itemRuns
		for armIndex := range armCount {
			cells[armIndex] = s.readRuns(g, item, armIndex, r)
		}
		if cells[control].rows == nil || cells[armCount-1].rows == nil {
			u.unmatchedCount += min(1, len(cells[control].rows)+len(cells[treatment].rows))
			continue
		}
		for armIndex := range armCount {
			items[armIndex] = append(items[armIndex], cells[armIndex])
			u.addValue(g, item, armIndex, stats.ComputeMean(cells[armIndex].values))
		}
	}
	if items[control] == nil {
		return u
	}
	u.differences = make([]float64, len(items[control])) // only its length is used, as the number of units
	for armIndex := range armCount {
		u.statistics = append(u.statistics, s.estimateArm(g, items[armIndex], u.clusters[armIndex]))
	}
	return u
}

func (s derivedStatistic) readRuns(g *group, item, armIndex int, r metric) (runs itemRuns) {
	for _, row := range g.getCellRows(item, armIndex) {
		if x, ok := g.getRowValue(row, armIndex, r); ok && (s.includesRow == nil || s.includesRow(row)) {
			runs.values = append(runs.values, x)
			runs.rows = append(runs.rows, row)
		}
	}
	return runs
}

// EstimateQuantile estimates quantile q of the records' values, with equal weight for each item.
func EstimateQuantile(ctx context.Context, t *table.Table, c Comparison, q float64) (*table.Table, error) {
	if err := checkFraction("q", q); err != nil {
		return nil, err
	}
	return derivedStatistic{
		name: fmt.Sprintf("the %v quantile of %s", q, c.Value), method: "order-statistic",
		canImpute: func(*group) bool { return true }, // a few infinite values leave a quantile finite
		estimateArm: func(g *group, items []itemRuns, clusters []int32) stats.Statistic {
			values := make([][]float64, len(items))
			for i, runs := range items {
				values[i] = runs.values
			}
			return stats.EstimateQuantile(values, clusters, q, g.scale)
		},
	}.buildResultTable(ctx, t, c)
}
