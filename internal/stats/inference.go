// Package stats implements evalsh's statistics as pure functions of numbers.
//
// A quantity that is undefined is NaN here, with the reason in a note. Package
// estimate turns it into None.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Inference is a point estimate with its uncertainty under one method.
// Intervals and p-values come from the same distribution, so they agree. It is not safe for concurrent use.
type Inference struct {
	Estimate float64
	// SE is the textbook standard error, whichever method builds the interval.
	SE float64
	// Note is the reason why a quantity is undefined or unreliable, or "".
	Note string
	// Method names the method that a default selected for the data. It is empty for a named method.
	Method string

	// computeBounds returns the limits that exclude probability tail on each side. It is nil if there is no interval.
	computeBounds func(tail float64) (low, high float64)
	// computeTails returns the one-sided p-values for the true value being greater, and less, than null.
	computeTails func(null float64) (greater, less float64)
}

// NewUndefinedInference returns an Inference that has estimate but no interval, with reason as its Note.
func NewUndefinedInference(estimate float64, reason string) Inference {
	return Inference{Estimate: estimate, SE: math.NaN(), Note: reason}
}

func (in Inference) withMethod(name string) Inference {
	in.Method = name
	return in
}

// ComputeInterval returns the two-sided interval at a level such as 0.95.
func (in Inference) ComputeInterval(level float64) (low, high float64) {
	if in.computeBounds == nil {
		return math.NaN(), math.NaN()
	}
	return in.computeBounds((1 - level) / 2)
}

// ComputePValue returns the two-sided p-value for the hypothesis that the true value is null, or NaN if there is no
// interval.
func (in Inference) ComputePValue(null float64) float64 {
	if in.computeTails == nil {
		return math.NaN()
	}
	greater, less := in.computeTails(null)
	return min(1, 2*min(greater, less))
}

// ComputeEquivalencePValue returns the p-value of Schuirmann's two one-sided tests that the
// truth lies within margin of zero.
func (in Inference) ComputeEquivalencePValue(margin float64) float64 {
	if in.computeTails == nil {
		return math.NaN()
	}
	greater, _ := in.computeTails(-margin)
	_, less := in.computeTails(margin)
	return max(greater, less)
}

// ComputeGreaterPValue returns the one-sided p-value for a true value above null.
func (in Inference) ComputeGreaterPValue(null float64) float64 {
	if in.computeTails == nil {
		return math.NaN()
	}
	greater, _ := in.computeTails(null)
	return greater
}

// ClampToScale returns a copy of in whose interval limits are clamped to s.
func (in Inference) ClampToScale(s Scale) Inference {
	if bounds := in.computeBounds; bounds != nil {
		in.computeBounds = func(tail float64) (float64, float64) {
			low, high := bounds(tail)
			return s.clampValue(low), s.clampValue(high)
		}
	}
	return in
}

// waldInterval is center ± quantile × standardError, with the quantile of Student's t, or of the normal distribution
// if df is infinite.
type waldInterval struct{ center, standardError, degreesOfFreedom float64 }

type symmetricDistribution interface {
	CDF(x float64) float64
	Prob(x float64) float64
}

func newStudentDistribution(df float64) symmetricDistribution {
	if math.IsInf(df, 1) {
		return distuv.UnitNormal
	}
	return distuv.StudentsT{Sigma: 1, Nu: df}
}

// computeCriticalValue returns the x at which distribution has the upper-tail probability tail. Newton's method from
// the normal quantile converges monotonically, because the tail is convex, and needs a few iterations where gonum's t
// quantile needs dozens.
func computeCriticalValue(distribution symmetricDistribution, tail float64) float64 {
	x := -distuv.UnitNormal.Quantile(tail)
	for step := math.Inf(1); step > 1e-9*x; x += step {
		step = (distribution.CDF(-x) - tail) / distribution.Prob(x)
	}
	return x
}

// newInference returns the Inference with p's interval that reports estimate and se.
func (p waldInterval) newInference(estimate, se float64) Inference {
	distribution := newStudentDistribution(p.degreesOfFreedom)
	in := Inference{Estimate: estimate, SE: se}
	if p.standardError == 0 {
		in.Note = zeroVarianceNote
	}
	in.computeBounds = func(tail float64) (float64, float64) {
		halfWidth := computeCriticalValue(distribution, tail) * p.standardError
		// Pseudo-units shift the center, which at a low level could exclude estimate.
		return min(p.center-halfWidth, estimate), max(p.center+halfWidth, estimate)
	}
	in.computeTails = func(null float64) (float64, float64) {
		z := (p.center - null) / p.standardError
		if math.IsNaN(z) {
			return z, z
		}
		// Compute both tails from the CDF, which retains precision for small probabilities.
		return distribution.CDF(-z), distribution.CDF(z)
	}
	return in
}

const (
	zeroVarianceNote = "the values do not vary, so this method's interval has no width and is not to be trusted"
	tooFewUnitsNote  = "fewer than two independent units, so there is no interval"
)

// invertTests returns the interval of all null values on s that neither one-sided test rejects. The p-value function
// greater must be increasing in null, and less decreasing.
func invertTests(estimate, se float64, s Scale, greater, less func(null float64) float64) Inference {
	cachedTail := math.NaN()
	var low, high float64
	return Inference{
		Estimate: estimate,
		SE:       se,
		computeBounds: func(tail float64) (float64, float64) {
			if tail != cachedTail {
				cachedTail = tail
				low = findBoundary(s.Low, s.High, func(null float64) bool { return greater(null) < tail })
				high = findBoundary(s.High, s.Low, func(null float64) bool { return less(null) < tail })
			}
			return low, high
		},
		computeTails: func(null float64) (float64, float64) { return greater(null), less(null) },
	}
}

// findBoundary returns, by bisection, the point furthest from start towards end at which predicate is true.
func findBoundary(start, end float64, predicate func(float64) bool) float64 {
	for range 52 {
		middle := (start + end) / 2
		if predicate(middle) {
			start = middle
		} else {
			end = middle
		}
	}
	return start
}
