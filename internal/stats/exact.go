package stats

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mathext"
)

// McNemar returns the exact test on pairCount pass/fail pairs, of which gained pass only under the treatment and lost
// only under the control. width is the distance from fail to pass.
//
// The interval is Clopper and Pearson's construction on three outcomes. It excludes zero if and only if the test
// rejects.
func McNemar(gained, lost, pairCount int, width float64) Inference {
	n, b, c := float64(pairCount), float64(gained), float64(lost)
	mean := (b - c) / n
	s := Sample{N: n, plugInVariance: ((b+c)/n - mean*mean) / n}
	greater, less := newDiscordanceTests(b, c, n, width)
	return invertTests(mean*width, s.GetStandardError()*width, Scale{-width, width}, greater, less)
}

// newDiscordanceTests returns the one-sided p-values of McNemar as functions of the null difference.
func newDiscordanceTests(gained, lost, pairCount, width float64) (greater, less func(null float64) float64) {
	// The difference is discordance × (2 × split − 1), where discordance is the fraction of pairs that are discordant and
	// split the fraction of those that were gained.
	discordance := newBetaQuadrature(gained+lost+1, pairCount-gained-lost)
	computeTail := func(wins, losses, null float64) float64 {
		if wins == 0 {
			return discordance.computeSurvival(-null)
		}
		return discordance.computeExpectation(func(x float64) float64 { return computeBetaCDF(wins, losses+1, (1+null/x)/2) })
	}
	return func(null float64) float64 { return computeTail(gained, lost, null/width) },
		func(null float64) float64 { return computeTail(lost, gained, -null/width) }
}

// ExactPaired is the default for a test of equivalence on pairs. Where at least half of the units
// are at the ends of the scale in both arms, the fraction of pairs that go from one end to the other
// receives McNemar's exact bound. The interval also contains AdaptivePaired's, unless every unit is at the ends.
func ExactPaired(control, treatment Observations, scale Scale) Inference {
	adaptive := AdaptivePaired(control, treatment, scale)
	differences := subtractPairs(control, treatment)
	sample := differences.computeSample()
	interiorCount := countInteriorValues(scale, control.Clusters, control.Values, treatment.Values)
	if interiorCount > sample.N/2 {
		return adaptive
	}
	var gained, lost float64
	weight := sample.effectiveN / float64(len(differences.Values))
	for _, difference := range differences.Values {
		switch {
		case scale.GetDifferenceScale().isInterior(difference):
		case difference > 0:
			gained += weight
		default:
			lost += weight
		}
	}
	greater, less := newDiscordanceTests(gained, lost, sample.effectiveN, scale.GetWidth())
	if interiorCount == 0 {
		return invertTests(sample.Mean, sample.GetStandardError(), scale.GetDifferenceScale(), greater, less).withMethod("mcnemar")
	}
	partialChange := sample.Mean - (gained-lost)/sample.effectiveN*scale.GetWidth()
	return invertTests(sample.Mean, sample.GetStandardError(), scale.GetDifferenceScale(),
		func(null float64) float64 {
			p, _ := adaptive.computeTails(null)
			return max(p, greater(null-partialChange))
		},
		func(null float64) float64 {
			_, p := adaptive.computeTails(null)
			return max(p, less(null-partialChange))
		})
}

// ExactUnpaired is the default for a test of equivalence on independent arms. It is Melded
// on pass/fail units, and AdaptiveUnpaired on others.
func ExactUnpaired(control, treatment Observations, scale Scale) Inference {
	if countInteriorValues(scale, control.Clusters, control.Values)+countInteriorValues(scale, treatment.Clusters, treatment.Values) > 0 {
		return AdaptiveUnpaired(control, treatment, scale)
	}
	return Melded(control.computeSample(), treatment.computeSample(), scale).withMethod("melded")
}

// Melded is the interval of Fay, Proschan and Brittain (2015) for treatment t minus control c, which matches
// Fisher's exact test on pass/fail values. Other values count as fractions of a pass, which is conservative.
func Melded(c, t Sample, scale Scale) Inference {
	// newTest returns the p-value for the rate of first exceeding that of second by more than null.
	newTest := func(first, second Sample) func(null float64) float64 {
		firstPasses := scale.normalizeValue(first.Mean) * first.effectiveN
		secondPasses := scale.normalizeValue(second.Mean) * second.effectiveN
		secondUpper := newBetaQuadrature(secondPasses+1, second.effectiveN-secondPasses)
		return func(null float64) float64 {
			shift := null / scale.GetWidth()
			if firstPasses == 0 {
				return secondUpper.computeSurvival(-shift)
			}
			return secondUpper.computeExpectation(func(x float64) float64 { return computeBetaCDF(firstPasses, first.effectiveN-firstPasses+1, x+shift) })
		}
	}
	greater, reversed := newTest(t, c), newTest(c, t)
	less := func(null float64) float64 { return reversed(-null) }
	return invertTests(SubtractRounded(t.Mean, c.Mean), math.Hypot(c.GetStandardError(), t.GetStandardError()), scale.GetDifferenceScale(), greater, less)
}

// betaQuadrature integrates over Beta(a, b). A b of zero puts all the mass at one.
type betaQuadrature struct {
	alpha, beta    float64
	nodes, weights []float64
}

func newBetaQuadrature(a, b float64) betaQuadrature {
	if b < 1e-6 { // zero, but for the rounding of weighted counts
		return betaQuadrature{a, 0, []float64{1}, []float64{1}}
	}
	const nodeCount = 100
	q := betaQuadrature{a, b, make([]float64, nodeCount), make([]float64, nodeCount)}
	quad.Legendre{}.FixedLocations(q.nodes, q.weights, 0, 1)
	for i, probability := range q.nodes {
		q.nodes[i] = mathext.InvRegIncBeta(a, b, probability)
	}
	return q
}

func (q betaQuadrature) computeExpectation(f func(x float64) float64) (sum float64) {
	for i, x := range q.nodes {
		sum += q.weights[i] * f(x)
	}
	return sum
}

// computeSurvival returns the probability of x or more, a step function that integrate would only approximate.
func (q betaQuadrature) computeSurvival(x float64) float64 {
	return computeBetaCDF(q.beta, q.alpha, 1-x)
}
