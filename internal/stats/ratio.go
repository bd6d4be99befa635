package stats

import "math"

// EstimateRatio returns the mean of numerator over the mean of denominator, whose values correspond by index and are
// not negative. The interval is Fieller's, with each variance recovered from the limits of AdaptiveMean (Donner and
// Zou, 2012). Its upper limit is infinite if the denominator's interval includes zero.
func EstimateRatio(numerator, denominator Observations, numeratorScale, denominatorScale Scale) Statistic {
	top, bottom := AdaptiveMean(numerator, numeratorScale), AdaptiveMean(denominator, denominatorScale)
	y, x := top.Estimate, bottom.Estimate
	if x == 0 {
		return Statistic{Inference: NewUndefinedInference(math.NaN(), "the denominator is zero, so the ratio is undefined")}
	}
	ratio := y / x
	count := len(numerator.Values)
	topResiduals, bottomResiduals, influences := make([]float64, count), make([]float64, count), make([]float64, count)
	for i := range count {
		topResiduals[i] = SubtractRounded(numerator.Values[i], y)
		bottomResiduals[i] = SubtractRounded(denominator.Values[i], x)
		influences[i] = SubtractRounded(numerator.Values[i], ratio*denominator.Values[i]) / x
	}
	clusters := numerator.Clusters
	sample := SummarizeClusters(influences, clusters)
	switch {
	case sample.N < 2:
		return Statistic{Inference: NewUndefinedInference(ratio, tooFewUnitsNote)}
	case top.computeBounds == nil && (y == 0 || bottom.computeBounds == nil):
		return Statistic{Inference: NewUndefinedInference(ratio, top.Note)}
	}
	_, correlation := computeCorrelation(sumByCluster(topResiduals, clusters), sumByCluster(bottomResiduals, clusters))
	// A limit r solves (y − r x)² = a² + r² b² − 2 r a b correlation, for the distances a and b from y and x to their limits.
	solveQuadratic := func(a, b float64) float64 {
		half := x*y - correlation*a*b
		return half + math.Sqrt(max(0, half*half-(x*x-b*b)*(y*y-a*a)))
	}
	in := invertBounds(ratio, sample.GetStandardError(), func(tail float64) (float64, float64) {
		topBelow, topAbove := top.computeDistances(tail)
		bottomBelow, bottomAbove := bottom.computeDistances(tail)
		low, high := 0.0, math.Inf(1)
		if topBelow < y {
			low = (y*y - topBelow*topBelow) / solveQuadratic(topBelow, bottomAbove)
		}
		if bottomBelow < x {
			high = solveQuadratic(topAbove, bottomBelow) / (x*x - bottomBelow*bottomBelow)
		}
		return min(low, ratio), max(high, ratio)
	})
	return Statistic{in, sumByCluster(influences, clusters)}
}

// computeDistances returns the distances from the estimate to its limits, or zeros if there is no interval, as for a
// constant.
func (in Inference) computeDistances(tail float64) (below, above float64) {
	if in.computeBounds == nil {
		return 0, 0
	}
	low, high := in.computeBounds(tail)
	return in.Estimate - low, high - in.Estimate
}
