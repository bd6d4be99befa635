package stats

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// weightedValue is one run, with its share of the total weight and the sum of the shares up to and including it.
type weightedValue struct{ value, weight, cumulativeWeight float64 }

// EstimateQuantile returns quantile q of the runs of items, where each item has equal weight and at least one run.
// clusters has the cluster of each item, or is nil. A run may be infinite.
//
// On independent values the interval is the exact one between two order statistics. With repeats or clusters it uses
// the effective sample size (Korn and Graubard, 1998). A limit that the data cannot determine is the end of scale.
func EstimateQuantile(items [][]float64, clusters []int32, q float64, scale Scale) Statistic {
	var sorted []weightedValue
	for _, runs := range items {
		for _, x := range runs {
			sorted = append(sorted, weightedValue{value: x, weight: 1 / float64(len(items)*len(runs))})
		}
	}
	slices.SortFunc(sorted, func(a, b weightedValue) int {
		return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.weight, b.weight))
	})
	var total, squaredWeights float64
	for i := range sorted {
		total += sorted[i].weight
		sorted[i].cumulativeWeight = min(1, total)
		squaredWeights += sorted[i].weight * sorted[i].weight
	}
	estimate := interpolateQuantile(sorted, q)
	fractions := computeFractionsAbove(items, estimate)
	sample := SummarizeClusters(fractions, clusters)
	if sample.N < 2 {
		return Statistic{Inference: NewUndefinedInference(estimate, tooFewUnitsNote)}
	}
	// Few runs lie beyond an extreme quantile, so their correlation is also measured at the median.
	atMedian := SummarizeClusters(computeFractionsAbove(items, interpolateQuantile(sorted, 0.5)), clusters)
	binomialSize := min(sample.getBinomialSize(), atMedian.getBinomialSize())
	student := newStudentDistribution(max(1, sample.effectiveN-1))
	computeBounds := func(tail float64) (float64, float64) {
		size := sample.effectiveN
		if tail < 0.5 && binomialSize > size {
			penalty := distuv.UnitNormal.Quantile(tail) / computeCriticalValue(student, tail)
			size = max(size, min(binomialSize*penalty*penalty, 1/squaredWeights))
		}
		low, high := findOrderStatistics(sorted, q, size, tail, scale)
		return min(low, estimate), max(high, estimate)
	}
	low, high := computeBounds(distuv.UnitNormal.CDF(-1))
	for i := range fractions {
		fractions[i] = SubtractRounded(fractions[i], sample.Mean)
	}
	return Statistic{invertBounds(estimate, (high-low)/2, computeBounds), sumByCluster(fractions, clusters)}
}

// interpolateQuantile interpolates linearly between the midpoints of the weights. With equal weights it is NumPy's
// default quantile.
func interpolateQuantile(sorted []weightedValue, q float64) float64 {
	getMidpoint := func(i int) float64 { return sorted[i].cumulativeWeight - sorted[i].weight/2 }
	last := len(sorted) - 1
	position := getMidpoint(0) + q*(getMidpoint(last)-getMidpoint(0))
	const positionTolerance = 1e-12
	upper := sort.Search(last, func(i int) bool { return getMidpoint(i) >= position-positionTolerance })
	if upper == 0 || getMidpoint(upper) <= position+positionTolerance {
		return sorted[upper].value
	}
	below, above := sorted[upper-1].value, sorted[upper].value
	if math.IsInf(below, 0) {
		return below
	}
	return below + (above-below)*(position-getMidpoint(upper-1))/(getMidpoint(upper)-getMidpoint(upper-1))
}

// computeFractionsAbove returns the fraction of each item's runs that exceed threshold.
func computeFractionsAbove(items [][]float64, threshold float64) []float64 {
	fractions := make([]float64, len(items))
	for i, runs := range items {
		for _, x := range runs {
			if x > threshold {
				fractions[i]++
			}
		}
		fractions[i] /= float64(len(runs))
	}
	return fractions
}

// getBinomialSize returns the number of independent trials whose mean has the jackknife variance of s, a sample of
// fractions. It is s.effectiveN if they are all 0 or all 1.
func (s Sample) getBinomialSize() float64 {
	if s.Mean*(1-s.Mean) == 0 {
		return s.effectiveN
	}
	return s.Mean * (1 - s.Mean) / ((s.plugInVariance + s.leverage) * s.N / (s.N - 1))
}

// findOrderStatistics returns the extreme values that binomial tests on size trials, each at probability tail, do not
// reject as quantile q.
func findOrderStatistics(sorted []weightedValue, q, size, tail float64, scale Scale) (low, high float64) {
	// getTrials converts a count of the lowest runs to their share of size.
	getTrials := func(countBelow int) float64 {
		if countBelow == 0 {
			return 0
		}
		return size * sorted[countBelow-1].cumulativeWeight
	}
	lowCount := sort.Search(len(sorted), func(count int) bool {
		k := getTrials(count)
		return computeBetaCDF(size-k, k+1, 1-q) > tail
	})
	highCount := sort.Search(len(sorted)+1, func(count int) bool {
		k := getTrials(count)
		return computeBetaCDF(k, size-k+1, q) <= tail
	})
	low, high = scale.Low, scale.High
	if lowCount > 0 {
		low = sorted[lowCount-1].value
	}
	if highCount <= len(sorted) {
		high = sorted[highCount-1].value
	}
	return low, high
}
