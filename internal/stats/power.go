package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// PowerFunc returns the probability that a paired study of n items detects the true effect.
type PowerFunc func(effect, n float64) float64

// PowerZ is the power of the two-sided normal test, where a pair's difference has standard deviation sd.
func PowerZ(sd, level float64) PowerFunc {
	return func(effect, n float64) float64 {
		return computeRejectionProbability(effect, sd/math.Sqrt(n), distuv.UnitNormal.Quantile((1+level)/2)*sd/math.Sqrt(n))
	}
}

// PowerT is the power of the two-sided t test.
func PowerT(sd, level float64) PowerFunc {
	return func(effect, n float64) float64 {
		shift := math.Abs(effect) / sd * math.Sqrt(n)
		if shift > 37 || n > 1e5 { // the noncentral t is inaccurate, or equal to the normal, in this range
			return PowerZ(sd, level)(effect, n)
		}
		distribution := distuv.NoncentralT{Nu: n - 1, Mu: shift}
		limit := computeCriticalValue(newStudentDistribution(n-1), (1-level)/2)
		return 1 - distribution.CDF(limit) + distribution.CDF(-limit)
	}
}

// PowerBonettPrice approximates the power of BonettPrice, taking the interval's width at its expected value.
func PowerBonettPrice(sd, level float64, scale Scale) PowerFunc {
	return func(effect, n float64) float64 {
		expected := Sample{Mean: effect, effectiveN: n, plugInVariance: sd * sd * (n - 1) / (n * n)}
		padded := expected.addPseudoUnits(1, -scale.GetWidth(), scale.GetWidth())
		halfWidth := distuv.UnitNormal.Quantile((1+level)/2) * math.Sqrt(padded.plugInVariance)
		return computeRejectionProbability(effect, sd/math.Sqrt(n), halfWidth*padded.N/n)
	}
}

// computeRejectionProbability returns P(|X| > limit) for a normal X with the given mean and standard deviation se.
func computeRejectionProbability(mean, se, limit float64) float64 {
	return distuv.UnitNormal.CDF((mean-limit)/se) + distuv.UnitNormal.CDF((-mean-limit)/se)
}

// FindItemCount returns the minimum item count that reaches targetPower at effect, or NaN if it exceeds 10⁹.
func (power PowerFunc) FindItemCount(effect, targetPower float64) float64 {
	const maxItemCount = 1e9
	if power(effect, maxItemCount) < targetPower {
		return math.NaN()
	}
	return math.Floor(findBoundary(maxItemCount, 2, func(n float64) bool { return power(effect, math.Floor(n)) >= targetPower }))
}

// FindDetectableEffect returns the minimum effect that n items detect with targetPower, or NaN if it exceeds maxEffect.
func (power PowerFunc) FindDetectableEffect(n, targetPower, maxEffect float64) float64 {
	if power(maxEffect, n) < targetPower {
		return math.NaN()
	}
	return findBoundary(maxEffect, 0, func(effect float64) bool { return power(effect, n) >= targetPower })
}
