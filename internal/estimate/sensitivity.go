package estimate

import (
	"context"
	"fmt"
	"math"
	"strings"

	"evalsh/internal/stats"
	"evalsh/internal/textfmt"
)

// lossKinds lists the statuses under which a record's true score is unobserved.
var lossKinds = [...]struct {
	flag          statusFlags
	column, label string
	getCount      func(statusCounts) int
}{
	{flagLost, "lost", "lost", func(t statusCounts) int { return t.lostCount }},
	{flagTruncated, "cut_off", "cut-off", func(t statusCounts) int { return t.truncatedCount }},
	{flagUnextracted, "unextracted", "unextracted", func(t statusCounts) int { return t.unextractedCount }},
}

// sensitivity is the worst-case effect on a comparison of the records in lossKinds.
type sensitivity struct {
	// pValues contains, for each of lossKinds, the p-value for equal rates in the two arms.
	pValues [len(lossKinds)]float64
	// bounds contains the minimum and maximum estimate over all values of the lost and truncated records.
	bounds [2]float64
	// fragileValue is true if such records could change the conclusion, false if not, and nil if the scale is unbounded.
	fragileValue any
}

func (c *comparison) computeSensitivity(ctx context.Context) (sensitivity, error) {
	l := sensitivity{bounds: [2]float64{c.inference.Estimate, c.inference.Estimate}, fragileValue: false}
	var seen statusFlags
	for i, kind := range lossKinds {
		l.pValues[i] = 1
		if kind.getCount(c.group.counts[control])+kind.getCount(c.group.counts[treatment]) > 0 {
			seen |= kind.flag
			l.pValues[i] = c.testEqualRates(ctx, kind.flag)
		}
	}
	if seen == 0 {
		return l, ctx.Err()
	}
	if !c.design.supportsImputation(c.group) {
		l.fragileValue = nil
		if seen != flagUnextracted {
			l.bounds = [2]float64{math.NaN(), math.NaN()}
		}
		return l, nil
	}
	for i, imputedValues := range [][2]float64{{c.group.scale.High, c.group.scale.Low}, {c.group.scale.Low, c.group.scale.High}} {
		u := c.design.collectUnits(c.group, metric{imputedFlags: seen, imputedValues: imputedValues})
		extreme, err := u.compareArms(ctx, c.method)
		if err != nil { // imputed repeats can result in a mean between pass and fail, which "mcnemar" rejects
			if extreme, err = u.compareArms(ctx, c.design.methods[0]); err != nil {
				return l, err
			}
		}
		if c.hypothesis.classifyResult(c.hypothesis.widenInterval(extreme)) != c.hypothesis.classifyResult(c.inference) {
			l.fragileValue = true
		}
		l.bounds[i] = extreme.Estimate
		if seen&flagUnextracted != 0 {
			controlMean, treatmentMean := c.design.collectUnits(c.group, metric{imputedFlags: flagLost | flagTruncated, imputedValues: imputedValues}).computeMeans()
			l.bounds[i] = stats.SubtractRounded(treatmentMean, controlMean)
		}
	}
	if l.bounds[0] > l.bounds[1] { // a ratio falls as its denominator rises
		l.bounds[0], l.bounds[1] = l.bounds[1], l.bounds[0]
	}
	return l, ctx.Err()
}

// testEqualRates returns the p-value for equal rates of flag in the two arms. It uses the design's default method, so
// that repeats of an item do not count as independent units.
func (c *comparison) testEqualRates(ctx context.Context, flag statusFlags) float64 {
	d := c.design
	if d.quantity != "" {
		d = newPairedDesign() // a rate is a mean
	}
	u := d.collectUnits(c.group, metric{imputedFlags: flag, imputedValues: [2]float64{1, 1}, isIndicator: true})
	u.scale = stats.Scale{Low: 0, High: 1}
	in, _ := u.compareArms(ctx, d.methods[0]) // default methods are closed-form and return no error
	return in.ComputePValue(0)
}

func (c *comparison) describeSensitivity() string {
	counted := formatLossCounts(c.group.counts[:]...)
	if counted == "" || math.IsNaN(c.inference.Estimate) {
		return counted
	}
	for _, p := range c.sensitivity.pValues {
		if p < 0.05 {
			counted += ", falling unevenly on the arms,"
			break
		}
	}
	switch c.sensitivity.fragileValue {
	case true:
		return counted + " could change this conclusion"
	case false:
		return counted + " could not change this conclusion"
	}
	return counted + " could have had any value on this unbounded scale"
}

// describeEmptyAnswers returns a note on the empty answers that were scored, or "" if there are none.
func (g *group) describeEmptyAnswers() string {
	count := g.counts[control].emptyCount + g.counts[treatment].emptyCount
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%s scored %v", textfmt.FormatCount(count, "empty answer"), g.getZeroScore())
}

// formatLossCounts returns text such as "2 lost records and 1 cut-off record", or "" if all counts are zero.
func formatLossCounts(counts ...statusCounts) string {
	var parts []string
	for _, kind := range lossKinds {
		var n int
		for _, t := range counts {
			n += kind.getCount(t)
		}
		if n > 0 {
			parts = append(parts, textfmt.FormatCount(n, kind.label+" record"))
		}
	}
	return strings.Join(parts, " and ")
}
