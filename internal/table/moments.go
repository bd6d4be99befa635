package table

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"evalsh/internal/parallel"
)

// compensatedSum accumulates a sum with Knuth's TwoSum, so that its rounding error does not grow with the count n.
type compensatedSum struct{ sum, compensation, valueCount float64 }

func (t *compensatedSum) addValue(x float64) {
	sum := t.sum + x
	part := sum - t.sum
	t.sum, t.compensation, t.valueCount = sum, t.compensation+((t.sum-(sum-part))+(x-part)), t.valueCount+1
}

func (t compensatedSum) getSum() float64 {
	switch {
	case t.valueCount == 0:
		return math.NaN()
	case math.IsInf(t.sum, 0):
		return t.sum
	}
	return t.sum + t.compensation
}

func (t compensatedSum) getMean() float64 { return t.getSum() / t.valueCount }

func (s *aggregation) accumulateSums(values []float64) []compensatedSum {
	sums := make([]compensatedSum, len(s.groups.FirstRows))
	for row, id := range s.groups.IDs {
		if x := values[row]; !math.IsNaN(x) {
			sums[id].addValue(x)
		}
	}
	return sums
}

// FromFloats returns a Float column in which NaN is None. It retains values.
func FromFloats(values []float64) *Column {
	v := &Vector{Kind: Float, Len: len(values), Floats: values}
	if slices.ContainsFunc(values, math.IsNaN) {
		v.Nulls = mapSlice(values, math.IsNaN)
	}
	return newColumnFromVector(v)
}

func (s *aggregation) computeSums() (*Column, error) {
	if kind := s.column.Type.Kind; kind == Int || kind == Bool {
		return s.sumInts()
	}
	values, err := s.column.readFloats(s.ctx, s.summary.Column)
	return FromFloats(mapSlice(s.accumulateSums(values), compensatedSum.getSum)), err
}

func (s *aggregation) computeMeans() (*Column, error) {
	values, err := s.column.readFloats(s.ctx, s.summary.Column)
	return FromFloats(mapSlice(s.accumulateSums(values), compensatedSum.getMean)), err
}

// varianceAccumulator accumulates deviations from a precomputed mean.
type varianceAccumulator struct{ valueCount, sum, squareSum float64 }

func (s *varianceAccumulator) addDeviation(d float64) {
	s.valueCount, s.sum, s.squareSum = s.valueCount+1, s.sum+d, s.squareSum+d*d
}

// computeSD returns the sample standard deviation (denominator n - 1), corrected for the rounding error of the mean.
func (s varianceAccumulator) computeSD() float64 {
	return math.Sqrt(max(s.squareSum-s.sum*s.sum/s.valueCount, 0) / (s.valueCount - 1))
}

func (s *aggregation) computeSDs() (*Column, error) {
	values, err := s.column.readFloats(s.ctx, s.summary.Column)
	means := mapSlice(s.accumulateSums(values), compensatedSum.getMean)
	variances := make([]varianceAccumulator, len(means))
	for row, id := range s.groups.IDs {
		if x := values[row]; !math.IsNaN(x) {
			variances[id].addDeviation(x - means[id])
		}
	}
	return FromFloats(mapSlice(variances, varianceAccumulator.computeSD)), err
}

func (s *aggregation) computeQuantiles(p float64) (*Column, error) {
	if !(0 <= p && p <= 1) {
		return nil, fmt.Errorf("quantile: got %v, expected a number from 0 to 1", p)
	}
	values, err := s.column.readFloats(s.ctx, s.summary.Column)
	if err != nil {
		return nil, err
	}
	grouped, starts := arrangeByGroup(s.groups, values, func(row int) bool { return !math.IsNaN(values[row]) })
	quantiles := make([]float64, len(s.groups.FirstRows))
	batches := computeEvenEnds(len(quantiles), len(quantiles)/64+1)
	err = parallel.RunTasks(s.ctx, len(batches), func(i int) error {
		for id := getLastEnd(batches[:i]); id < batches[i]; id++ {
			quantiles[id] = computeQuantile(grouped[starts[id]:starts[id+1]], p)
		}
		return nil
	})
	return FromFloats(quantiles), err
}

// computeQuantile returns the p-quantile of values by Hyndman and Fan's type 7, the default of R and NumPy, or NaN if
// values is empty. It reorders values.
func computeQuantile(values []float64, p float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	integerPart, fraction := math.Modf(p * float64(len(values)-1))
	k := int(integerPart)
	selectKthValue(values, k)
	if fraction == 0 {
		return values[k]
	}
	low, high := values[k], slices.Min(values[k+1:])
	if math.IsInf(low, 0) || math.IsInf(high-low, 0) {
		return (1-fraction)*low + fraction*high
	}
	return low + fraction*(high-low)
}

// selectKthValue partitions values so that values[k] is the element of rank k, with no greater element before it and no
// smaller one after it.
func selectKthValue(values []float64, k int) {
	for remainingDepth := 4 * bits.Len(uint(len(values))); len(values) > 12 && remainingDepth > 0; remainingDepth-- {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		n := partitionBelow(values, pivot)
		if n == 0 {
			n = partitionBelow(values, math.Nextafter(pivot, math.Inf(1)))
			if k < n {
				return
			}
		}
		if k < n {
			values = values[:n]
		} else {
			values, k = values[n:], k-n
		}
	}
	slices.Sort(values)
}

// partitionBelow moves the values below limit to the front, without branching, and returns their count.
func partitionBelow(values []float64, limit float64) (n int) {
	for i, x := range values {
		values[i], values[n] = values[n], x
		n += boolToInt(x < limit)
	}
	return n
}
