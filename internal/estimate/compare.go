package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// hypothesis defines what a comparison tests about the difference between the arms.
type hypothesis struct {
	level         float64
	computePValue func(stats.Inference) float64
	// classifyResult returns a code for the conclusion: equal conclusions have equal codes.
	classifyResult func(stats.Inference) int
	// describeFinding formats the conclusion of a comparison that has an interval.
	describeFinding func(*comparison) string
	// getExtraColumns returns additional result columns. It may be nil.
	getExtraColumns func(*comparison) table.Dict
	// familySize is the number of intervals that must hold simultaneously, or 0 for a separate interval.
	familySize int
	// allowsTopSaturation is true if two arms at the top of the scale can support the conclusion.
	allowsTopSaturation bool
}

// widenInterval returns in with the interval that h.familySize requires.
func (h hypothesis) widenInterval(in stats.Inference) stats.Inference {
	return in.WidenForFamily(max(1, h.familySize))
}

// newDifferenceHypothesis tests whether the interval at level excludes zero, and on which side.
func newDifferenceHypothesis(level float64) hypothesis {
	tested := hypothesis{level: level, computePValue: func(in stats.Inference) float64 { return in.ComputePValue(0) }}
	tested.classifyResult = func(in stats.Inference) int { return getIntervalSign(in.ComputeInterval(level)) }
	tested.describeFinding = func(c *comparison) string {
		a, b := c.arms[treatment].formatLabel(), c.arms[control].formatLabel()
		size := formatWithin(math.Abs(c.inference.Estimate), c.inference, level) + c.formatQuantity()
		switch tested.classifyResult(c.inference) {
		case 1:
			return fmt.Sprintf("%s is higher than %s by %s (%s)", a, b, size, c.formatEvidence())
		case -1:
			return fmt.Sprintf("%s is lower than %s by %s (%s)", a, b, size, c.formatEvidence())
		}
		return fmt.Sprintf("no clear difference%s between %s and %s, which does not show that there is none (%s)", c.formatQuantity(), a, b, c.formatEvidence())
	}
	return tested
}

// getIntervalSign returns 1 if low > 0, -1 if high < 0, and otherwise 0.
func getIntervalSign(low, high float64) int {
	switch {
	case low > 0:
		return 1
	case high < 0:
		return -1
	}
	return 0
}

// comparison is the result for one group and two arms.
type comparison struct {
	group       *group
	inference   stats.Inference
	design      design
	hypothesis  hypothesis
	method      method
	arms        [2]arm
	units       *units
	sensitivity sensitivity
	warnings    []string
	// stopping is nil unless the records come from a sequential test.
	stopping *stoppingAdjustment
}

// tabulateComparisons calls analyze on each by group that has a record in either of c's arms, and returns the rows as
// a table.
func tabulateComparisons(ctx context.Context, t *table.Table, c Comparison, l layout, analyze func(*group, [2]arm) ([]table.Dict, error)) (*table.Table, error) {
	f, err := readFrame(ctx, t, c.Options, l.withArmColumn(c.Compare))
	if err != nil {
		return nil, err
	}
	arms, err := f.findArms(c)
	if err != nil {
		return nil, err
	}
	return f.partition.tabulateGroups(ctx, func(rows []int) ([]table.Dict, error) {
		g, err := f.buildGroup(rows, arms[:]...)
		if err != nil || len(g.rows) == 0 {
			return nil, err
		}
		return analyze(g, arms)
	})
}

func compareArms(ctx context.Context, t *table.Table, c Comparison, d design, tested hypothesis) (*table.Table, error) {
	return tabulateComparisons(ctx, t, c, d.layout, func(g *group, arms [2]arm) ([]table.Dict, error) {
		row, err := g.computeComparisonRow(ctx, arms, d, tested)
		return []table.Dict{row}, err
	})
}

func (g *group) computeComparisonRow(ctx context.Context, arms [2]arm, d design, tested hypothesis) (row table.Dict, err error) {
	c := &comparison{group: g, design: d, hypothesis: tested, arms: arms, units: d.collectUnits(g, g.getRequestedMetric())}
	if c.method, err = d.methods.selectMethod(g.options, g.scale); err != nil {
		return nil, err
	}
	family := g.options
	family.Level = 1 - (1-family.Level)/float64(max(1, tested.familySize))
	if err := family.checkRanges(); err != nil {
		return nil, err
	}
	c.stopping, err = g.readStoppingAdjustment(c.units)
	if err != nil {
		return nil, err
	}
	if c.stopping != nil {
		c.method = c.stopping.adjustMethod(c.method)
	}
	var warning string
	if d.validateGroup != nil {
		if warning, err = d.validateGroup(g); err != nil {
			return nil, err
		}
	}
	if c.inference, err = c.units.compareArms(ctx, c.method); err != nil {
		return nil, err
	}
	c.inference = tested.widenInterval(c.inference)
	c.warnings = []string{getNote(c.inference), warning, g.describePooledArms(), g.describeEmptyAnswers()}
	if low, _ := c.inference.ComputeInterval(tested.level); math.IsInf(low, 0) {
		c.warnings = append(c.warnings, "there are too few units for this test to rule out any difference")
	}
	if n := c.units.unmatchedCount; n > 0 && c.units.countUnits() > 0 {
		c.warnings = append(c.warnings, textfmt.FormatCount(n, "item")+" "+cmp.Or(d.unmatchedReason, "with a value in only one arm")+" left out")
	}
	if c.sensitivity, err = c.computeSensitivity(ctx); err != nil {
		return nil, err
	}
	return c.buildRow(), nil
}

func (c *comparison) buildRow() table.Dict {
	row := buildCoreColumns(c.inference, c.hypothesis.level, c.hypothesis.computePValue(c.inference), c.units.countUnits(), c.design.unit, c.method.name)
	row = append(row, buildCoverageColumns(c.group.counts[:]...)...)
	controlMean, treatmentMean := c.units.computeMeans()
	appendArmColumns := func(name string, value func(armIndex int) any) {
		row = append(row, newEntry("control_"+name, value(control)), newEntry("treatment_"+name, value(treatment)))
	}
	row = append(row, newEntry("control", c.arms[control].value), newEntry("treatment", c.arms[treatment].value))
	appendArmColumns("mean", func(armIndex int) any { return [2]float64{controlMean, treatmentMean}[armIndex] })
	appendArmColumns("sd", func(armIndex int) any {
		return stats.SummarizeValues(c.units.armValues[armIndex]).GetStandardDeviation()
	})
	appendArmColumns("n", func(armIndex int) any { return len(c.units.armValues[armIndex]) })
	appendArmColumns("attempted", func(armIndex int) any { return c.group.counts[armIndex].attemptedCount })
	appendArmColumns("excluded", func(armIndex int) any { return c.group.counts[armIndex].excludedCount })
	for i, kind := range lossKinds {
		appendArmColumns(kind.column, func(armIndex int) any { return kind.getCount(c.group.counts[armIndex]) })
		row = append(row, newEntry(kind.column+"_p", c.sensitivity.pValues[i]))
	}
	row = append(row,
		newEntry("worst_low", c.sensitivity.bounds[0]), newEntry("worst_high", c.sensitivity.bounds[1]), newEntry("fragile", c.sensitivity.fragileValue),
		newEntry("varied", c.group.counts[control].hasVariation() || c.group.counts[treatment].hasVariation()),
		newEntry("saturated", c.group.getSaturation(2) != ""), newEntry("clusters", c.units.countClusters()))
	row = append(row, buildScaleColumns(c.group.scale)...)
	row = append(row, c.stopping.buildColumns(c.units)...)
	row = append(row, buildTextColumns(c.warnings, c.describeFinding(), c.stopping.describeStop(), c.describeSensitivity())...)
	if c.hypothesis.getExtraColumns != nil {
		row = append(row, c.hypothesis.getExtraColumns(c)...)
	}
	return row
}

func (t statusCounts) hasVariation() bool { return t.maxValue-t.minValue > tolerance }

// getSaturatedEnd returns "top" or "bottom" if both arms are at that end of the scale, and otherwise "". It also
// returns "" if lost = "zero" makes the estimate nonzero.
func (c *comparison) getSaturatedEnd() string {
	if math.Abs(c.inference.Estimate) > tolerance {
		return ""
	}
	return c.group.getSaturation(2)
}

func (c *comparison) describeFinding() string {
	low, _ := c.inference.ComputeInterval(c.hypothesis.level)
	switch end := c.getSaturatedEnd(); {
	case math.IsNaN(c.inference.Estimate):
		return "nothing can be compared"
	case end == "bottom", end == "top" && !c.hypothesis.allowsTopSaturation:
		return fmt.Sprintf("both arms sit at the %s of the scale, so these items cannot tell them apart, which is not a finding of no effect", end)
	case math.IsNaN(low) || math.IsInf(low, 0):
		return fmt.Sprintf("%s minus %s is %s (%s)", c.arms[treatment].formatLabel(), c.arms[control].formatLabel(), formatNumber(c.inference.Estimate)+c.formatQuantity(), c.formatEvidence())
	}
	return c.hypothesis.describeFinding(c)
}

// formatQuantity returns text such as " in latency_ms", or "" for the mean score.
func (c *comparison) formatQuantity() string {
	if quantity := cmp.Or(c.design.quantity, c.group.options.Value); quantity != "score" {
		return " in " + quantity
	}
	return ""
}

func (c *comparison) formatEvidence() string {
	text := formatEvidence(c.inference, c.hypothesis.level, c.units.countUnits(), c.design.unit)
	if c.hypothesis.familySize > 1 {
		text += fmt.Sprintf(", simultaneous over %d comparisons", c.hypothesis.familySize)
	}
	if c.units.strata != nil {
		text += fmt.Sprintf(" of these %s only", textfmt.FormatCount(len(c.units.strata), "case"))
	}
	return text
}
