package stats

import (
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// PercentileBootstrap returns the percentile bootstrap interval for the mean of values. It fails only if ctx is
// canceled.
func PercentileBootstrap(ctx context.Context, values []float64, r Resampling) (Inference, error) {
	if len(values) < 2 {
		return NewUndefinedInference(ComputeMean(values), tooFewUnitsNote), nil
	}
	draws, err := drawMeans(ctx, values, r)
	return newPercentileInference(StudentT(SummarizeValues(values)), draws), err
}

// StratifiedPercentile is the percentile bootstrap of the mean over strata of
// treatment minus control, resampling runs within each stratum and arm.
func StratifiedPercentile(ctx context.Context, strata []Stratum, r Resampling) (Inference, error) {
	draws, err := r.generateDraws(ctx, func(rng *wyrand, block []float64) {
		// Iterate over one cell at a time, so that its runs remain in the CPU cache.
		add := func(runs []float64, sign float64) {
			weight := sign / float64(len(runs)*len(strata))
			for i := range block {
				block[i] += weight * rng.drawSum(runs)
			}
		}
		for _, s := range strata {
			add(s.Treatment, 1)
			add(s.Control, -1)
		}
	})
	return newPercentileInference(StratifiedT(strata), draws), err
}

// BCa is Efron's bias-corrected and accelerated bootstrap of a mean. Draws that
// tie with the estimate count half, as in SciPy.
func BCa(ctx context.Context, values []float64, r Resampling) (Inference, error) {
	s := SummarizeValues(values)
	if s.N < 2 || s.plugInVariance == 0 {
		return NewUndefinedInference(s.Mean, "the values do not vary, so the BCa interval is undefined"), nil
	}
	draws, err := drawMeans(ctx, values, r)
	sorted := sortDraws(draws)
	atMost, atLeast := sorted.countTails(s.Mean)
	normal := distuv.UnitNormal
	bias := normal.Quantile((atMost + float64(len(draws)) - atLeast) / float64(2*len(draws)))
	if math.IsInf(bias, 0) {
		return NewUndefinedInference(s.Mean, "every resample fell on one side of the estimate; raise iterations"), err
	}
	var acceleration float64
	for _, x := range values {
		acceleration += math.Pow((x-s.Mean)/(s.N*math.Sqrt(s.plugInVariance)), 3) / 6
	}
	// adjustTail maps a nominal tail probability to a quantile of the draws, for the lower (side = +1) or upper (side =
	// −1) limit. invertTail maps a count of draws back to a tail probability.
	adjustTail := func(tail, side float64) float64 {
		z := side*bias + normal.Quantile(tail)
		return normal.CDF(side*bias + z/max(0, 1-side*acceleration*z))
	}
	invertTail := func(count, side float64) float64 {
		drawCount := float64(len(draws))
		return max(1/drawCount, findBoundary(0, 1, func(tail float64) bool { return adjustTail(tail, side) < count/drawCount }))
	}
	return Inference{
		Estimate: s.Mean,
		SE:       s.GetStandardError(),
		computeBounds: func(tail float64) (float64, float64) {
			return sorted.getQuantile(adjustTail(tail, 1)), sorted.getQuantile(1 - adjustTail(tail, -1))
		},
		computeTails: func(null float64) (float64, float64) {
			greater, less := sorted.countTails(null)
			return invertTail(greater, 1), invertTail(less, -1)
		},
	}, err
}

func drawMeans(ctx context.Context, values []float64, r Resampling) ([]float64, error) {
	return r.generateDraws(ctx, func(rng *wyrand, block []float64) {
		for i := range block {
			block[i] = rng.drawSum(values) / float64(len(values))
		}
	})
}

// newPercentileInference combines the estimate and standard error of textbook with the quantiles of draws, which it
// sorts in place.
func newPercentileInference(textbook Inference, draws []float64) Inference {
	sorted := sortDraws(draws)
	in := Inference{Estimate: textbook.Estimate, SE: textbook.SE, computeTails: sorted.computeTails}
	in.computeBounds = func(tail float64) (float64, float64) { return sorted.getQuantile(tail), sorted.getQuantile(1 - tail) }
	if textbook.SE == 0 {
		in.Note = zeroVarianceNote
	} else if math.IsNaN(textbook.SE) {
		in.Note = "a stratum has only one run in an arm, which the bootstrap takes to have no variance"
	}
	return in
}

// sortedDraws are resampled statistics in ascending order. A draw within tolerance of a value counts as a tie,
// because floating-point sums depend on the order of their terms.
type sortedDraws struct {
	values    []float64
	tolerance float64
}

func sortDraws(values []float64) sortedDraws {
	slices.Sort(values)
	var tolerance float64
	for _, x := range values {
		tolerance = max(tolerance, relativeEpsilon*max(1, math.Abs(x)))
	}
	for i, x := range values {
		if math.Abs(x) <= tolerance {
			values[i] = 0
		}
	}
	return sortedDraws{values, tolerance}
}

// getQuantile returns the draw at the zero-based index ⌊fraction × len(d.values)⌋.
func (d sortedDraws) getQuantile(fraction float64) float64 {
	return d.values[min(int(fraction*float64(len(d.values))+1e-6), len(d.values)-1)]
}

func (d sortedDraws) countTails(x float64) (atMost, atLeast float64) {
	above := sort.Search(len(d.values), func(i int) bool { return d.values[i] > x+d.tolerance })
	return float64(above), float64(len(d.values) - sort.SearchFloat64s(d.values, x-d.tolerance))
}

// computeTails returns the fractions of draws at most, and at least, x. Each is at least 1 / len(d.values), so that a
// p-value is never zero.
func (d sortedDraws) computeTails(x float64) (atMost, atLeast float64) {
	atMost, atLeast = d.countTails(x)
	n := float64(len(d.values))
	return max(1, atMost) / n, max(1, atLeast) / n
}
