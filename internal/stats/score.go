package stats

import "math"

// scoreInterval is Student's interval with a variance that grows towards the null value, as in
// Wilson's. A null at distance δ from the estimate is tested with δ / √(variance + slope × δ).
// Its constants are calibrated by TestDefaults_CoverAndStayNarrowOnGrid.
type scoreInterval struct {
	satterthwaite
	estimate float64
	// squareSum, cubeSum and quarticSum sum powers of the units' contributions to estimate.
	squareSum, cubeSum, quarticSum float64
	// slope is the variance added per unit of distance: above estimate if positive, below if negative.
	slope float64
	// unobservedBelow and unobservedAbove are the variance added on each side for outcomes that the sample missed.
	unobservedBelow, unobservedAbove float64
}

// addSample adds coefficient × the mean of an independent sample of two or more units.
func (s *scoreInterval) addSample(sample Sample, coefficient float64) {
	squared := coefficient * coefficient
	jackknifeVariance := (sample.plugInVariance + sample.leverage) * sample.N / (sample.N - 1)
	s.addVariance(squared*jackknifeVariance, max(1, sample.effectiveN-1))
	s.squareSum += squared * sample.plugInVariance
	s.cubeSum += squared * coefficient * sample.cubeSum
	s.quarticSum += squared * squared * sample.quarticSum
}

// estimateSlope returns the third moment over the second, which is the slope of a Poisson count's variance.
func (s *scoreInterval) estimateSlope() float64 { return s.cubeSum / s.squareSum }

// addUnobservedOutcomes adds variance for an unobserved unit that would decrease the estimate by below, or increase
// it by above. Its weight decreases rapidly with interiorCount, the number of the unitCount units in the interior of
// the scale.
func (s *scoreInterval) addUnobservedOutcomes(below, above, interiorCount, unitCount float64) {
	if math.IsInf(below+above, 0) {
		return
	}
	weight := 2 * (1 - interiorCount/unitCount) / math.Pow(interiorCount+1, 3)
	s.unobservedBelow += weight * below * below
	s.unobservedAbove += weight * above * above
}

// computeInference returns the interval, and requires s.squareSum > 0. se is the textbook standard error, which is only
// reported.
func (s *scoreInterval) computeInference(se float64) Inference {
	distribution := newStudentDistribution(s.getDegreesOfFreedom())
	// The variance is itself uncertain where it comes from a few units, such as the untied pairs among many ties.
	contributorCount := s.squareSum * s.squareSum / s.quarticSum
	variance := s.variance
	if contributorCount > 0 { // NaN if the fourth powers underflow
		variance += s.squareSum / (2 * contributorCount * contributorCount)
	}
	varianceBelow, slopeBelow := variance+s.unobservedBelow, max(0, -s.slope)
	varianceAbove, slopeAbove := variance+s.unobservedAbove, max(0, s.slope)
	in := Inference{Estimate: s.estimate, SE: se}
	in.computeBounds = func(tail float64) (float64, float64) {
		q := computeCriticalValue(distribution, tail)
		solveDistance := func(variance, slope float64) float64 {
			shift := q * q * slope / 2
			return shift + math.Sqrt(shift*shift+q*q*variance)
		}
		return in.Estimate - solveDistance(varianceBelow, slopeBelow), in.Estimate + solveDistance(varianceAbove, slopeAbove)
	}
	in.computeTails = func(null float64) (float64, float64) {
		distance := in.Estimate - null
		nullVariance := varianceBelow + slopeBelow*distance
		if distance < 0 {
			nullVariance = varianceAbove - slopeAbove*distance
		}
		z := distance / math.Sqrt(nullVariance)
		return distribution.CDF(-z), distribution.CDF(z)
	}
	return in
}

// inferConstant is the exact interval for the mean of unitCount units that all equal value, where
// any other outcome lies in support: a fraction s of other outcomes is missed with probability (1 − s)ⁿ.
func inferConstant(value, unitCount float64, support Scale) Inference {
	if !support.IsBounded() {
		return NewUndefinedInference(value, "the values do not vary and the scale is unbounded, so there is no interval")
	}
	computeTail := func(distance, maxDistance float64) float64 {
		if distance <= 0 {
			return 1
		}
		return math.Pow(max(0, 1-distance/maxDistance), unitCount)
	}
	return invertTests(value, 0, support,
		func(null float64) float64 { return computeTail(value-null, max(0, value-support.Low)) },
		func(null float64) float64 { return computeTail(null-value, max(0, support.High-value)) })
}
