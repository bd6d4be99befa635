package stats

import "math"

// Scale is the range that a value can take.
type Scale struct{ Low, High float64 }

// NewUnboundedScale returns the scale (−∞, +∞).
func NewUnboundedScale() Scale { return Scale{math.Inf(-1), math.Inf(1)} }

// IsBounded reports whether both ends are finite.
func (s Scale) IsBounded() bool { return !math.IsInf(s.GetWidth(), 0) }

// GetWidth returns s.High − s.Low.
func (s Scale) GetWidth() float64 { return s.High - s.Low }

// GetDifferenceScale returns the scale of the difference of two values on s.
func (s Scale) GetDifferenceScale() Scale { return Scale{-s.GetWidth(), s.GetWidth()} }

func (s Scale) clampValue(x float64) float64 { return min(max(x, s.Low), s.High) }

// isInterior reports whether x is at neither end, allowing for rounding. On an unbounded scale it is always true.
func (s Scale) isInterior(x float64) bool {
	return min(x-s.Low, s.High-x) >= 1e-9*s.GetWidth()
}

// normalizeValue clamps x to s and maps it linearly to [0, 1].
func (s Scale) normalizeValue(x float64) float64 { return (s.clampValue(x) - s.Low) / s.GetWidth() }

// relativeEpsilon is the relative size below which a difference is floating-point noise.
const relativeEpsilon = 1e-13

// ComputeMean returns the mean by a compensated sum, which, unlike gonum's,
// does not depend on the slice's memory alignment. It is NaN if values is empty.
func ComputeMean(values []float64) float64 {
	var sum, compensation float64
	for _, x := range values {
		next := sum + x
		roundedTerm := next - sum
		compensation += (sum - (next - roundedTerm)) + (x - roundedTerm)
		sum = next
	}
	return (sum + compensation) / float64(len(values))
}

// SubtractRounded returns a − b, or zero where the two differ only by rounding.
func SubtractRounded(a, b float64) float64 {
	if math.Abs(a-b) <= relativeEpsilon*math.Abs(a) {
		return 0
	}
	return a - b
}

// Sample contains the summary statistics that the closed-form methods require.
type Sample struct {
	// N counts the independent units: values, or clusters of them.
	N    float64
	Mean float64

	// effectiveN is Kish's effective N, which is smaller where clusters differ in size.
	effectiveN float64
	// plugInVariance is the variance of the mean without Bessel's correction.
	plugInVariance float64
	// leverage is the CR3 correction to plugInVariance for the influence of large clusters on the mean.
	leverage float64
	// cubeSum and quarticSum sum the third and fourth powers of the units' contributions to Mean.
	cubeSum, quarticSum float64
}

// SummarizeValues returns the Sample of independent values.
func SummarizeValues(values []float64) Sample {
	n, mean := float64(len(values)), ComputeMean(values)
	var squares, cubes, quartics float64
	for _, x := range values {
		d := SubtractRounded(x, mean)
		squares += d * d
		cubes += d * d * d
		quartics += d * d * d * d
	}
	return Sample{N: n, Mean: mean, effectiveN: n, plugInVariance: squares / (n * n), cubeSum: cubes / (n * n * n), quarticSum: quartics / (n * n * n * n)}
}

// SummarizeClusters returns the Sample of values that are independent only between clusters.
// Each value keeps its weight, and the standard error is the cluster-robust CR1.
// With nil clusters, the values are independent.
func SummarizeClusters(values []float64, clusters []int32) Sample {
	if clusters == nil {
		return SummarizeValues(values)
	}
	type cluster struct{ size, residual float64 }
	var all []cluster
	n := float64(len(values))
	mean := ComputeMean(values)
	clusterIndices := map[int32]int{}
	for i, x := range values {
		index, seen := clusterIndices[clusters[i]]
		if !seen {
			index = len(all)
			clusterIndices[clusters[i]] = index
			all = append(all, cluster{})
		}
		all[index].size++
		all[index].residual += SubtractRounded(x, mean)
	}
	count := float64(len(all))
	var sizes, squares, cubes, quartics, leverage float64
	for _, c := range all {
		sizes += c.size * c.size
		contribution := SubtractRounded(mean+c.residual/c.size, mean) * c.size / n
		squares += contribution * contribution
		cubes += contribution * contribution * contribution
		quartics += contribution * contribution * contribution * contribution
		if count > 1 {
			// The jackknife's (CR3) inflation of this residual, over that of an average cluster's.
			inflation := (n - n/count) / (n - c.size)
			leverage += contribution * contribution * (inflation*inflation - 1)
		}
	}
	return Sample{N: count, Mean: mean, effectiveN: n * n / sizes, plugInVariance: squares, leverage: max(0, leverage), cubeSum: cubes, quarticSum: quartics}
}

// GetStandardError returns the standard error of the mean, or NaN if s.N < 2.
func (s Sample) GetStandardError() float64 { return math.Sqrt(s.getMeanVariance()) }

// GetStandardDeviation returns the sample standard deviation of a unit, or NaN if s.N < 2.
func (s Sample) GetStandardDeviation() float64 { return math.Sqrt(s.N * s.getMeanVariance()) }

func (s Sample) getMeanVariance() float64 {
	if s.N < 2 {
		return math.NaN()
	}
	return s.plugInVariance * s.N / (s.N - 1)
}

// addPseudoUnits returns s with each of pseudoValues added at the given weight. The calibrated methods use them to
// allow for outcomes that a small sample did not observe.
func (s Sample) addPseudoUnits(weight float64, pseudoValues ...float64) Sample {
	n := s.effectiveN + weight*float64(len(pseudoValues))
	sum := s.effectiveN * s.Mean
	for _, x := range pseudoValues {
		sum += weight * x
	}
	mean := sum / n
	squares := s.effectiveN * (s.effectiveN*(s.plugInVariance+s.leverage) + (s.Mean-mean)*(s.Mean-mean))
	for _, x := range pseudoValues {
		squares += weight * (x - mean) * (x - mean)
	}
	return Sample{N: n, Mean: mean, effectiveN: n, plugInVariance: squares / (n * n)}
}
