package stats

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func getLimits(in Inference) []float64 {
	low, high := in.ComputeInterval(0.95)
	return []float64{low, high}
}

func TestAdaptivePaired_EqualsBonettPriceOnPassFailRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gained, lost := rapid.IntRange(0, 20).Draw(t, "gained"), rapid.IntRange(0, 20).Draw(t, "lost")
		pairCount := gained + lost + rapid.IntRange(1, 50).Draw(t, "tied")
		control, treatment := newPassFailPairs(gained, lost, pairCount)
		// The formula of Bonett and Price (2012).
		n := float64(pairCount + 2)
		gainRate, lossRate := float64(gained+1)/n, float64(lost+1)/n
		center := gainRate - lossRate
		halfWidth := 1.959963984540054 * math.Sqrt((gainRate+lossRate-center*center)/n)
		expected := []float64{max(-1, center-halfWidth), min(1, center+halfWidth)}
		if diff := cmp.Diff(expected, getLimits(AdaptivePaired(control, treatment, unitScale)), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("result (-expected +actual):\n%s", diff)
		}
	})
}

func TestAdaptiveMethods_FollowChangeOfUnit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		control := newScoreGenerator(2, 30).Draw(t, "control")
		treatment := newScoreGenerator(len(control), len(control)).Draw(t, "treatment")
		offset, factor := rapid.SampledFrom([]float64{0, 1, -5}).Draw(t, "offset"), rapid.SampledFrom([]float64{0.01, 4, 1e6}).Draw(t, "factor")
		// computeLimits analyses the values on the given scale, and maps the limits back to 0 to 1.
		computeLimits := func(scale Scale) (limits []float64) {
			var c, t Observations
			for i := range control {
				c.Values = append(c.Values, scale.Low+scale.GetWidth()*control[i])
				t.Values = append(t.Values, scale.Low+scale.GetWidth()*treatment[i])
			}
			for _, limit := range getLimits(AdaptiveMean(c, scale)) {
				limits = append(limits, scale.normalizeValue(limit))
			}
			strata := []Stratum{{c.Values, t.Values}}
			for _, in := range []Inference{AdaptivePaired(c, t, scale), AdaptiveUnpaired(c, t, scale), AdaptiveStratified(strata, scale)} {
				for _, limit := range getLimits(in) {
					limits = append(limits, limit/scale.GetWidth())
				}
			}
			return limits
		}
		if diff := cmp.Diff(computeLimits(unitScale), computeLimits(Scale{offset, offset + factor}), cmpopts.EquateApprox(0, 1e-7)); diff != "" {
			t.Errorf("result (-expected +actual):\n%s", diff)
		}
	})
}

func TestAdaptiveMean_CoversLogNormalMeanOfTwentyValues(t *testing.T) {
	for _, logSD := range []float64{0.5, 1, 1.25, 1.5} {
		cell := simulateCells(newLatentScenario("", NewUnboundedScale(), math.Exp, 5, 0, logSD, 0), 20, 5000, 1)["mean"]
		t.Logf("log SD %v: coverage %.3f, against %.3f for t", logSD, cell.adaptivePerformance.coverage95, cell.classicalPerformance.coverage95)
		if !cell.adaptivePerformance.isCalibrated() {
			t.Errorf("log SD %v: got %+v, expected coverage of at least 0.915 and 0.87", logSD, cell.adaptivePerformance)
		}
	}
}
