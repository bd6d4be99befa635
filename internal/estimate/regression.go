package estimate

import (
	"context"
	"fmt"
	"math"

	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// The values of the verdict column of CheckRegression.
const (
	VerdictPass         = "pass"
	VerdictFail         = "fail"
	VerdictInconclusive = "inconclusive"
)

// CheckRegression tests whether current scores less than margin below baseline, on the items of baseline. The test is
// one-sided at o.Level, so at 0.95 the result has the 90% interval. newRunPair describes how records are matched.
func CheckRegression(ctx context.Context, current, baseline *table.Table, o Options, margin float64) (*table.Table, error) {
	if !(margin > 0) || math.IsInf(margin, 0) {
		return nil, fmt.Errorf("margin: got %v, expected a finite positive bound on an acceptable loss, such as 0.05", margin)
	}
	if o.Level <= 0.5 {
		return nil, fmt.Errorf("level: got %v, expected a value above 0.5, such as 0.95", o.Level)
	}
	pair, err := newRunPair(ctx, baseline, current, o)
	if err != nil {
		return nil, err
	}
	d := newPairedDesign()
	d.methods[0] = newDefaultComparison(stats.ExactPaired) // as in CheckEquivalence
	d.validateGroup = func(g *group) (string, error) {
		if margin >= g.scale.GetWidth() {
			return "", fmt.Errorf("margin: got %v, expected less than the width of the scale, %v; 5 points of accuracy are 0.05", margin, g.scale.GetWidth())
		}
		return "", nil
	}
	return compareArms(ctx, pair.records, pair.comparison, d, newRegressionHypothesis(convertToTwoSidedLevel(o.Level), margin))
}

// convertToTwoSidedLevel returns the level of the interval whose limits are one-sided bounds at level.
func convertToTwoSidedLevel(level float64) float64 { return math.Round((2*level-1)*1e12) / 1e12 }

func newRegressionHypothesis(level, margin float64) hypothesis {
	tested := hypothesis{level: level, allowsTopSaturation: true}
	tested.computePValue = func(in stats.Inference) float64 { return in.ComputeGreaterPValue(-margin) }
	tested.classifyResult = func(in stats.Inference) int {
		low, high := in.ComputeInterval(level)
		return getIntervalSign(low+margin, high+margin)
	}
	tested.describeFinding = func(c *comparison) string {
		finding := map[string]string{
			VerdictPass:         "a loss of %v%s is ruled out",
			VerdictFail:         "the loss exceeds %v%s",
			VerdictInconclusive: "a loss of %v%s is neither shown nor ruled out",
		}[c.getRegressionVerdict()]
		return fmt.Sprintf(finding+": current minus baseline is %s (%s)", margin, c.formatQuantity(), formatNumber(c.inference.Estimate), c.formatEvidence())
	}
	tested.getExtraColumns = func(c *comparison) table.Dict {
		return table.Dict{newEntry("margin", margin), newEntry("verdict", c.getRegressionVerdict())}
	}
	return tested
}

// getRegressionVerdict returns VerdictInconclusive if the lost records could change the verdict, or if both runs are
// at the bottom of the scale, as they are under a broken grader.
func (c *comparison) getRegressionVerdict() string {
	if c.sensitivity.fragileValue != false || c.getSaturatedEnd() == "bottom" {
		return VerdictInconclusive
	}
	return [...]string{VerdictFail, VerdictInconclusive, VerdictPass}[c.hypothesis.classifyResult(c.inference)+1]
}
