package stats

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat/distuv"
)

// This file models a sequential test as a Brownian motion. At information fraction t the score is z√t, which is normal
// with mean drift × t and variance t. The drift is the true effect divided by the standard error of the full sample.

type interval struct{ low, high float64 }

// mirrorIntervals returns the nonempty intervals of positive, which are sorted and not negative, with their
// reflections about zero, in increasing order.
func mirrorIntervals(positive ...interval) (all []interval) {
	for _, r := range positive {
		if r.low < r.high {
			all = slices.Concat([]interval{{-r.high, -r.low}}, all, []interval{r})
		}
	}
	return all
}

// scoreDensity is the density at drift 0 of the scores of the tests that continue after a look, as quadrature nodes.
type scoreDensity struct {
	fraction       float64
	scores, masses []float64
}

func newInitialDensity() scoreDensity {
	return scoreDensity{scores: []float64{0}, masses: []float64{1}}
}

// getQuadratureRule returns the Gauss-Legendre nodes and weights on [0, 1].
var getQuadratureRule = sync.OnceValues(func() (nodes, weights []float64) {
	const nodeCount = 20
	nodes, weights = make([]float64, nodeCount), make([]float64, nodeCount)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	return nodes, weights
})

// advanceTo returns the density at the next look, which is at fraction and continues on the scores in continuation.
func (d scoreDensity) advanceTo(fraction float64, continuation []interval) scoreDensity {
	next := scoreDensity{fraction: fraction}
	sd := math.Sqrt(fraction - d.fraction)
	nodes, weights := getQuadratureRule()
	for _, r := range continuation {
		for i, node := range nodes {
			score := r.low + node*(r.high-r.low)
			var density float64
			for k, previous := range d.scores {
				density += d.masses[k] * distuv.UnitNormal.Prob((score-previous)/sd) / sd
			}
			next.scores = append(next.scores, score)
			next.masses = append(next.masses, density*weights[i]*(r.high-r.low))
		}
	}
	return next
}

// computeMass returns the probability of node i at drift, by the likelihood ratio against drift 0.
func (d scoreDensity) computeMass(i int, drift float64) float64 {
	return d.masses[i] * math.Exp(drift*(d.scores[i]-drift*d.fraction/2))
}

// computeEntryProbability returns the probability at drift that a test continues to the next look, which is at
// fraction, and then has a score in target.
func (d scoreDensity) computeEntryProbability(fraction float64, target interval, drift float64) (probability float64) {
	if target.low >= target.high {
		return 0
	}
	step := fraction - d.fraction
	sd := math.Sqrt(step)
	for i, score := range d.scores {
		mean := score + drift*step
		probability += d.computeMass(i, drift) * (distuv.UnitNormal.CDF((mean-target.low)/sd) - distuv.UnitNormal.CDF((mean-target.high)/sd))
	}
	return probability
}

// StoppingDistribution is the joint distribution of the look at which a test stops and its score there, at any drift.
type StoppingDistribution struct {
	stages []stage
	level  float64
}

// stage is one look, with the density that precedes it and the scores at which it stops.
type stage struct {
	previousDensity   scoreDensity
	fraction          float64
	stoppingIntervals []interval
}

// NewStoppingDistribution returns the distribution of d's outcomes. marginDrift is as in Look.
func (d SequentialDesign) NewStoppingDistribution(marginDrift float64) StoppingDistribution {
	s := StoppingDistribution{level: d.level}
	density := newInitialDensity()
	for i, fraction := range d.fractions {
		continuation := d.listContinuationScores(i, marginDrift)
		stopping := []interval{{math.Inf(-1), math.Inf(1)}}
		for k, r := range continuation {
			stopping[k].high = r.low
			stopping = append(stopping, interval{r.high, math.Inf(1)})
		}
		s.stages = append(s.stages, stage{density, fraction, stopping})
		density = density.advanceTo(fraction, continuation)
	}
	return s
}

// listContinuationScores returns the scores at which the look with index i continues.
func (d SequentialDesign) listContinuationScores(i int, marginDrift float64) []interval {
	if i == len(d.fractions)-1 {
		return nil
	}
	root := math.Sqrt(d.fractions[i])
	var equivalenceLimit float64
	if d.margin > 0 {
		equivalenceLimit = max(0, marginDrift*root-d.marginBoundaries[i])
	}
	futile := d.findFutilityRegion(i, marginDrift)
	return mirrorIntervals(
		interval{equivalenceLimit * root, futile.low * root},
		interval{max(equivalenceLimit, futile.high) * root, d.Boundaries[i] * root})
}

// computeUpperTail returns the probability at drift that score / fraction is at least mean when the test stops.
func (s StoppingDistribution) computeUpperTail(mean, drift float64) (probability float64) {
	for _, stage := range s.stages {
		for _, r := range stage.stoppingIntervals {
			probability += stage.previousDensity.computeEntryProbability(stage.fraction, interval{max(r.low, mean*stage.fraction), r.high}, drift)
		}
	}
	return min(1, probability)
}

// computeBias returns the expected value of score / fraction when the test stops, minus drift. It sums the expected
// change of that ratio over each step between looks.
func (s StoppingDistribution) computeBias(drift float64) (bias float64) {
	for _, stage := range s.stages[1:] {
		d := stage.previousDensity
		for i, score := range d.scores {
			bias += d.computeMass(i, drift) * (1 - d.fraction/stage.fraction) * (drift - score/d.fraction)
		}
	}
	return bias
}

// ComputeExpectedFraction returns the expected fraction of the units that the test uses at drift.
func (s StoppingDistribution) ComputeExpectedFraction(drift float64) (fraction float64) {
	for _, stage := range s.stages {
		for i := range stage.previousDensity.scores {
			fraction += stage.previousDensity.computeMass(i, drift) * (stage.fraction - stage.previousDensity.fraction)
		}
	}
	return fraction
}

// NewRelativePower returns a function of the drift: the test's power divided by that of a z test on the full sample.
func (s StoppingDistribution) NewRelativePower() func(drift float64) float64 {
	tail := (1 - s.level) / 2
	criticalMean := findBoundary(maxZ, 0, func(mean float64) bool { return s.computeUpperTail(mean, 0) < tail })
	return func(drift float64) float64 {
		power := s.computeUpperTail(criticalMean, drift) + s.computeUpperTail(criticalMean, -drift)
		return min(1, power/computeRejectionProbability(drift, 1, toZScore(tail)))
	}
}
