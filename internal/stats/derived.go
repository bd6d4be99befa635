package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Statistic is the inference on a ratio or a quantile of one arm, with the inputs of SubtractPaired.
type Statistic struct {
	Inference
	// influences contains each independent unit's first-order contribution to the estimate's error, up to a positive
	// factor.
	influences []float64
}

// SubtractPaired returns the interval for treatment minus control, which must be computed on the same units. It
// recovers each variance from the arm's own limit on the relevant side (MOVER; Zou and Donner, 2008), so it inherits
// the arms' allowance for skew and small samples.
func SubtractPaired(control, treatment Statistic) Inference {
	estimate := SubtractRounded(treatment.Estimate, control.Estimate)
	for _, arm := range []Statistic{control, treatment} {
		if arm.computeBounds == nil {
			return NewUndefinedInference(estimate, arm.Note)
		}
	}
	correlation, shrunk := computeCorrelation(control.influences, treatment.influences)
	return invertBounds(estimate, combineDistances(control.SE, treatment.SE, correlation), func(tail float64) (float64, float64) {
		controlLow, controlHigh := control.computeBounds(tail)
		treatmentLow, treatmentHigh := treatment.computeBounds(tail)
		return estimate - combineDistances(treatment.Estimate-treatmentLow, controlHigh-control.Estimate, shrunk),
			estimate + combineDistances(treatmentHigh-treatment.Estimate, control.Estimate-controlLow, shrunk)
	})
}

// combineDistances returns the standard deviation of the difference of two variables with standard deviations a and b.
func combineDistances(a, b, correlation float64) float64 {
	if math.IsInf(a+b, 0) {
		return math.Inf(1)
	}
	return math.Sqrt(max(0, a*a+b*b-2*correlation*a*b))
}

// computeCorrelation returns the correlation of two series with mean zero, or 0 if either is constant. shrunk is
// closer to zero where few units contribute, since a correlation that is too high gives an interval that is too narrow.
func computeCorrelation(a, b []float64) (correlation, shrunk float64) {
	var product float64
	for i := range a {
		product += a[i] * b[i]
	}
	x, y := SummarizeValues(a), SummarizeValues(b)
	if x.quarticSum == 0 || y.quarticSum == 0 {
		return 0, 0
	}
	correlation = product / (x.N * x.N * math.Sqrt(x.plugInVariance*y.plugInVariance))
	contributorCount := min(x.plugInVariance*x.plugInVariance/x.quarticSum, y.plugInVariance*y.plugInVariance/y.quarticSum)
	return correlation, correlation * contributorCount / (contributorCount + 0.5)
}

// sumByCluster returns the sum of values in each cluster, in order of appearance, or values if clusters is nil.
func sumByCluster(values []float64, clusters []int32) (sums []float64) {
	if clusters == nil {
		return values
	}
	indices := map[int32]int{}
	for i, cluster := range clusters {
		index, seen := indices[cluster]
		if !seen {
			index = len(sums)
			indices[cluster] = index
			sums = append(sums, 0)
		}
		sums[index] += values[i]
	}
	return sums
}

// invertBounds returns the Inference whose one-sided p-values are the smallest tails at which computeBounds excludes
// the null value. They range from 6e-16 to 0.5.
func invertBounds(estimate, se float64, computeBounds func(tail float64) (low, high float64)) Inference {
	const maxZ = 8
	return Inference{Estimate: estimate, SE: se, computeBounds: computeBounds, computeTails: func(null float64) (float64, float64) {
		z := findBoundary(0, maxZ, func(z float64) bool {
			low, high := computeBounds(distuv.UnitNormal.CDF(-z))
			return null < low || null > high
		})
		z = math.Copysign(z, estimate-null)
		return distuv.UnitNormal.CDF(-z), distuv.UnitNormal.CDF(z)
	}}
}

// WidenForFamily returns a copy of in whose interval holds simultaneously with those of a family of familySize, by
// Bonferroni's inequality. The p-value is unchanged.
func (in Inference) WidenForFamily(familySize int) Inference {
	if bounds := in.computeBounds; bounds != nil {
		in.computeBounds = func(tail float64) (float64, float64) { return bounds(tail / float64(familySize)) }
	}
	return in
}

// Bonferroni returns p adjusted to agree with the intervals of WidenForFamily.
func Bonferroni(p []float64) []float64 {
	adjusted := make([]float64, len(p))
	for i := range p {
		adjusted[i] = min(1, p[i]*float64(len(p)))
	}
	return adjusted
}
