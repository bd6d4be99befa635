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

// ratio divides two columns. One is the frame's value, to which the scale and the treatment of lost records apply:
// the numerator if it is "score", and otherwise the denominator. The other is the secondary column.
type ratio struct {
	secondaryColumn  string
	secondaryValues  []float64
	secondaryScale   stats.Scale
	isScoreNumerator bool
}

// EstimateRatio estimates the mean of numerator over the mean of denominator, with the repeats of each item averaged
// first. If c.Empty is "", an empty answer scores zero in a ratio of "score", and is lost in any other.
func EstimateRatio(ctx context.Context, t *table.Table, c Comparison, numerator, denominator string) (*table.Table, error) {
	r := &ratio{secondaryColumn: numerator, isScoreNumerator: numerator == "score"}
	c.Value = denominator
	if r.isScoreNumerator {
		c.Value, r.secondaryColumn = numerator, denominator
	}
	if c.Value == "score" {
		c.Empty = cmp.Or(c.Empty, "zero")
	}
	c.Empty = cmp.Or(c.Empty, "drop")
	return derivedStatistic{
		name: numerator + " per " + denominator, method: "fieller", omittedColumns: []string{"scale_low", "scale_high"},
		prepareFrame: func(f *frame) error { return r.readSecondaryValues(ctx, f) },
		includesRow:  r.hasSecondary,
		estimateArm:  r.estimateArm,
		canImpute: func(g *group) bool {
			isUnknown := func(row int) bool { return !r.hasSecondary(row) && g.outcomes.flags[row]&flagExcluded == 0 }
			return g.scale.IsBounded() && !slices.ContainsFunc(g.rows, isUnknown)
		},
	}.buildResultTable(ctx, t, c)
}

func (r *ratio) hasSecondary(row int) bool { return !math.IsNaN(r.secondaryValues[row]) }

// readSecondaryValues reads the secondary column, and flags each record of f in which it is None as lost.
func (r *ratio) readSecondaryValues(ctx context.Context, f *frame) (err error) {
	if r.secondaryValues, err = f.table.GetFloats(ctx, r.secondaryColumn); err != nil {
		return err
	}
	for row, x := range r.secondaryValues {
		switch {
		case f.outcomes.flags[row]&flagExcluded != 0:
			r.secondaryValues[row] = math.NaN()
		case x < 0 || x > maxValueMagnitude:
			return fmt.Errorf("column %q has %v in row %d, expected None or 0 to %v in a ratio", r.secondaryColumn, x, row, maxValueMagnitude)
		case f.outcomes.values[row] < 0:
			return fmt.Errorf("column %q has %v in row %d, expected no negative value in a ratio", f.options.Value, f.outcomes.values[row], row)
		case math.IsNaN(x):
			f.outcomes.values[row], f.outcomes.flags[row] = math.NaN(), flagLost
		}
	}
	r.secondaryScale = scales{distinctScales: []stats.Scale{undeclaredScale}}.inferScale(r.secondaryValues, false)
	return nil
}

func (r *ratio) estimateArm(g *group, items []itemRuns, clusters []int32) stats.Statistic {
	values, secondaryValues := stats.Observations{Clusters: clusters}, stats.Observations{Clusters: clusters}
	var buffer []float64
	for _, runs := range items {
		values.Values = append(values.Values, stats.ComputeMean(runs.values))
		secondaryValues.Values = append(secondaryValues.Values, stats.ComputeMean(gatherRows(&buffer, r.secondaryValues, runs.rows)))
	}
	if r.isScoreNumerator {
		return stats.EstimateRatio(values, secondaryValues, g.scale, r.secondaryScale)
	}
	return stats.EstimateRatio(secondaryValues, values, r.secondaryScale, g.scale)
}
