package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// StudentT returns Student's t interval for the mean of s. It is undefined if s.N < 2.
func StudentT(s Sample) Inference { return inferStudentized(s, s.N-1) }

// NormalZ returns the normal interval for the mean of s, with the sample standard deviation. It is undefined if s.N <
// 2.
func NormalZ(s Sample) Inference { return inferStudentized(s, math.Inf(1)) }

func inferStudentized(s Sample, df float64) Inference {
	if s.N < 2 {
		return NewUndefinedInference(s.Mean, tooFewUnitsNote)
	}
	return waldInterval{s.Mean, s.GetStandardError(), df}.newInference(s.Mean, s.GetStandardError())
}

// Wilson returns Wilson's score interval for the mean of s, with scale, which must be bounded, mapped linearly to [0,
// 1].
func Wilson(s Sample, scale Scale) Inference {
	observed := scale.normalizeValue(s.Mean)
	score := func(null float64) float64 {
		p := scale.normalizeValue(null)
		if p == observed {
			return 0
		}
		return (observed - p) / math.Sqrt(p*(1-p)/s.effectiveN)
	}
	return invertTests(s.Mean, s.GetStandardError(), scale,
		func(null float64) float64 { return distuv.UnitNormal.CDF(-score(null)) },
		func(null float64) float64 { return distuv.UnitNormal.CDF(score(null)) })
}

// ClopperPearson is the exact binomial interval on pass/fail values, extended to
// any values on a bounded scale.
//
// The exact lower limit is a quantile of the mean of the values and one more at
// the bottom of the scale, under flat Dirichlet weights; the upper limit mirrors
// it. That mean is beta-distributed for pass/fail values. Other values use the
// beta distribution with the same mean and variance.
func ClopperPearson(s Sample, scale Scale) Inference {
	newTest := func(end float64) func(float64) float64 {
		distance := func(x float64) float64 { return math.Abs(scale.clampValue(x)-end) / scale.GetWidth() }
		padded := s.addPseudoUnits(1, end)
		mean := distance(padded.Mean)
		if mean < relativeEpsilon {
			return func(float64) float64 { return 1 }
		}
		variance := padded.plugInVariance * padded.N / (scale.GetWidth() * scale.GetWidth())
		size := (padded.N+1)*max(1, mean*(1-mean)/variance) - 1
		return func(null float64) float64 { return computeBetaCDF(mean*size, (1-mean)*size, distance(null)) }
	}
	return invertTests(s.Mean, s.GetStandardError(), scale, newTest(scale.Low), newTest(scale.High))
}

// computeBetaCDF returns the CDF of Beta(a, b) at x. If a is zero, all the mass is at zero.
func computeBetaCDF(a, b, x float64) float64 {
	switch {
	case x < 0:
		return 0
	case a == 0 || x >= 1:
		return 1
	case min(a, b) > 1e6: // RegIncBeta loses precision here, and the normal approximation is accurate.
		mean := a / (a + b)
		return distuv.UnitNormal.CDF((x - mean) / math.Sqrt(mean*(1-mean)/(a+b+1)))
	}
	return mathext.RegIncBeta(a, b, x)
}
