package stats

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// newPassFailPairs returns pairCount pairs, of which half of the tied ones pass in both arms.
func newPassFailPairs(gained, lost, pairCount int) (control, treatment Observations) {
	for i := range pairCount {
		c, t := float64(i%2), float64(i%2)
		if i < gained {
			c, t = 0, 1
		} else if i < gained+lost {
			c, t = 1, 0
		}
		control.Values = append(control.Values, c)
		treatment.Values = append(treatment.Values, t)
	}
	return control, treatment
}

func computeBinomial(count, trialCount int, rate float64) float64 {
	if rate == 0 || rate == 1 {
		return math.Pow(0, math.Abs(float64(count)-rate*float64(trialCount)))
	}
	return distuv.Binomial{N: float64(trialCount), P: rate}.Prob(float64(count))
}

// The size is a sum over the outcomes of a study whose true difference is the margin.
func TestExactPaired_HasSizeOfAtMostFivePercent(t *testing.T) {
	for _, c := range []struct {
		pairCount int
		margin    float64
	}{{45, 0.05}, {59, 0.05}, {80, 0.05}, {25, 0.1}, {60, 0.1}, {30, 0.2}} {
		for _, gainRate := range []float64{0, 0.01, 0.05, 0.2} {
			var size float64
			for gained := range c.pairCount + 1 {
				for lost := range c.pairCount - gained + 1 {
					probability := computeBinomial(gained, c.pairCount, gainRate) * computeBinomial(lost, c.pairCount-gained, (gainRate+c.margin)/(1-gainRate))
					if probability < 1e-6 {
						continue
					}
					control, treatment := newPassFailPairs(gained, lost, c.pairCount)
					if ExactPaired(control, treatment, unitScale).ComputeEquivalencePValue(c.margin) < 0.05 {
						size += probability
					}
				}
			}
			if size > 0.05 {
				t.Errorf("%+v, gain rate %v: got size %.4f, expected at most 0.05", c, gainRate, size)
			}
		}
	}
}

func TestExactUnpaired_HasSizeOfAtMostFivePercent(t *testing.T) {
	const unitCount, margin = 45, 0.1
	for _, controlRate := range []float64{1, 0.98, 0.9, margin} {
		var size float64
		for controlPasses := range unitCount + 1 {
			for treatmentPasses := range unitCount + 1 {
				probability := computeBinomial(controlPasses, unitCount, controlRate) * computeBinomial(treatmentPasses, unitCount, controlRate-margin)
				control := Observations{Values: newOutcomes(float64(controlPasses), 0, unitCount)}
				treatment := Observations{Values: newOutcomes(float64(treatmentPasses), 0, unitCount)}
				if probability > 1e-6 && ExactUnpaired(control, treatment, unitScale).ComputeEquivalencePValue(margin) < 0.05 {
					size += probability
				}
			}
		}
		if size > 0.05 {
			t.Errorf("control rate %v: got size %.4f, expected at most 0.05", controlRate, size)
		}
	}
}

func TestExactPaired_BoundsUnobservedFlips(t *testing.T) {
	control, treatment := newPassFailPairs(0, 0, 45)
	partlyTied := Observations{Values: slices.Concat([]float64{0.5, 0.25}, control.Values[2:])}
	noisy := Observations{Values: slices.Concat([]float64{0.25, 0.5}, control.Values[2:])}
	clustered := Observations{Values: slices.Repeat(control.Values, 3)}
	for i := range clustered.Values {
		clustered.Clusters = append(clustered.Clusters, int32(i%45))
	}
	for name, arms := range map[string][2]Observations{
		"single runs": {control, treatment}, "tied repeats": {partlyTied, partlyTied},
		"noisy repeats": {partlyTied, noisy}, "clusters": {clustered, clustered},
	} {
		t.Run(name, func(t *testing.T) {
			// 45 units miss an outcome of probability 0.05 with probability 0.95⁴⁵.
			if got, expected := ExactPaired(arms[0], arms[1], unitScale).ComputeEquivalencePValue(0.05), math.Pow(0.95, 45); math.Abs(got-expected) > 1e-9 {
				t.Errorf("got p = %v, expected %v", got, expected)
			}
		})
	}
}

func TestMelded_MatchesFishersExactTest(t *testing.T) {
	// 2 * scipy.stats.hypergeom.sf(19, 60, 32, 30)
	got := Melded(SummarizeValues(newOutcomes(12, 0, 30)), SummarizeValues(newOutcomes(20, 0, 30)), unitScale).ComputePValue(0)
	if math.Abs(got-0.06921) > 1e-4 {
		t.Errorf("got p = %v, expected 0.06921", got)
	}
}
