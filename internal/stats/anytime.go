package stats

import (
	"math"
	"slices"
)

// ConfidenceSequence returns an anytime-valid interval for the mean of values on a bounded scale: the probability
// that it excludes the true mean at any sample size is at most 1 − level.
//
// The test statistic is a mixture, over fixed fractions λ, of the martingales Π(1 + λ(x/null − 1)). By Ville's
// inequality it reaches 1/p with probability at most p under the null. The order of values does not matter, because
// each λ is fixed.
func ConfidenceSequence(values []float64, scale Scale) Inference {
	var distinct, counts []float64
	for i, x := range slices.Sorted(slices.Values(values)) {
		if i == 0 || x != distinct[len(distinct)-1] {
			distinct = append(distinct, x)
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	betFractions := []float64{0.95, 0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.06, 0.025, 0.008}
	newTest := func(end float64) func(float64) float64 {
		return func(null float64) float64 {
			nullDistance := max(math.Abs(scale.clampValue(null)-end), relativeEpsilon*scale.GetWidth())
			var martingale float64
			for _, fraction := range betFractions {
				var logProduct float64
				for i, x := range distinct {
					logProduct += counts[i] * math.Log1p(fraction*(math.Abs(x-end)/nullDistance-1))
				}
				martingale += math.Exp(logProduct) / float64(len(betFractions))
			}
			return min(1, 1/martingale)
		}
	}
	s := SummarizeValues(values)
	return invertTests(s.Mean, s.GetStandardError(), scale, newTest(scale.Low), newTest(scale.High))
}
