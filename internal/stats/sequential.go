package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// futilityThreshold is the predictive probability below which a conclusion counts as unlikely.
const futilityThreshold = 0.05

// maxZ bounds z-scores, whose tail probabilities underflow beyond it.
const maxZ = 37

// StopReason is the reason why a sequential test ends at a look. It is "" if the test continues.
type StopReason string

// The values of StopReason.
const (
	StopDifference  StopReason = "difference"
	StopEquivalence StopReason = "equivalence"
	StopFutility    StopReason = "futility"
	StopLastLook    StopReason = "last look"
)

// SequentialDesign is a two-sided group-sequential test of a paired difference, with Lan and DeMets's O'Brien-Fleming
// error spending. It applies the boundaries to the p-values of the fixed-sample defaults, and so retains their
// small-sample corrections (Jennison and Turnbull 2000, section 3.8).
type SequentialDesign struct {
	// UnitCounts contains the cumulative number of independent units at each look.
	UnitCounts []int
	// Boundaries contains the |z| at which each look shows a difference.
	Boundaries []float64

	fractions     []float64
	level, margin float64
	// marginBoundaries contains the z that both one-sided tests of equivalence must reach. It is nil if margin is 0.
	marginBoundaries []float64
}

// NewSequentialDesign returns the design that divides unitCount units evenly between min(lookCount, unitCount) looks.
// Both counts must be positive. margin is the bound on an equivalent difference, or 0 for no test of equivalence.
func NewSequentialDesign(unitCount, lookCount int, level, margin float64) SequentialDesign {
	d := SequentialDesign{level: level, margin: margin}
	lookCount = min(lookCount, unitCount)
	for look := 1; look <= lookCount; look++ {
		count := look * unitCount / lookCount
		d.UnitCounts = append(d.UnitCounts, count)
		d.fractions = append(d.fractions, float64(count)/float64(unitCount))
	}
	d.Boundaries = computeBoundaries(d.fractions, (1-level)/2, spendOBrienFleming)
	if margin > 0 {
		d.marginBoundaries = computeBoundaries(d.fractions, 1-level, spendOBrienFleming)
	}
	return d
}

// spendOBrienFleming returns the part of the one-sided error rate alpha that is spent by an information fraction.
func spendOBrienFleming(alpha, fraction float64) float64 {
	return 2 * distuv.UnitNormal.CDF(distuv.UnitNormal.Quantile(alpha/2)/math.Sqrt(fraction))
}

// computeBoundaries returns the symmetric z boundaries that spend alpha on each side at the given increasing
// information fractions, by the recursion of Armitage, McPherson and Rowe (1969).
func computeBoundaries(fractions []float64, alpha float64, spend func(alpha, fraction float64) float64) []float64 {
	boundaries := make([]float64, len(fractions))
	density := newInitialDensity()
	var spent float64
	for i, fraction := range fractions {
		increment := spend(alpha, fraction) - spent
		spent += increment
		boundaries[i] = findBoundary(maxZ, 0, func(z float64) bool {
			return density.computeEntryProbability(fraction, interval{z * math.Sqrt(fraction), math.Inf(1)}, 0) <= increment
		})
		density = density.advanceTo(fraction, mirrorIntervals(interval{0, boundaries[i] * math.Sqrt(fraction)}))
	}
	return boundaries
}

// Look is the outcome of one analysis of a sequential test.
type Look struct {
	// Number counts from 1.
	Number int        `json:"look"`
	Reason StopReason `json:"stopped"`
	// Z is the z-score of the default test of no difference.
	Z float64 `json:"z"`
	// MarginDrift is the margin divided by the standard error that the full sample is projected to have.
	MarginDrift float64 `json:"margin_drift,omitzero"`
}

// AnalyzeLook applies the stopping rule to all pairs up to the look with the given number. An interim look without an
// interval continues.
func (d SequentialDesign) AnalyzeLook(number int, control, treatment Observations, scale Scale) Look {
	look := Look{Number: number}
	if number == len(d.fractions) {
		look.Reason = StopLastLook
	}
	if len(control.Values) == 0 {
		return look
	}
	in := AdaptivePaired(control, treatment, scale)
	if math.IsNaN(in.ComputePValue(0)) {
		return look
	}
	i := number - 1
	look.Z = in.ComputeZScore()
	isEquivalent := false
	if d.margin > 0 {
		exact := ExactPaired(control, treatment, scale)
		greater, _ := exact.computeTails(-d.margin)
		_, less := exact.computeTails(d.margin)
		look.MarginDrift = max(0, toZScore(greater)+toZScore(less)) / 2 / math.Sqrt(d.fractions[i])
		isEquivalent = toZScore(max(greater, less)) >= d.marginBoundaries[i]
	}
	size := math.Abs(look.Z)
	switch {
	case look.Reason == StopLastLook:
	case size >= d.Boundaries[i]:
		look.Reason = StopDifference
	case isEquivalent:
		look.Reason = StopEquivalence
	default:
		if futile := d.findFutilityRegion(i, look.MarginDrift); futile.low <= size && size < futile.high {
			look.Reason = StopFutility
		}
	}
	return look
}

// findFutilityRegion returns the values of |z| at the interim look with index i at which neither a difference nor
// equivalence is likely at the last look. The predictive probabilities use a flat prior on the effect.
func (d SequentialDesign) findFutilityRegion(i int, marginDrift float64) (region interval) {
	last := len(d.fractions) - 1
	fraction := d.fractions[i]
	predictExceedance := func(z, limit float64) float64 {
		return computeRejectionProbability(z, math.Sqrt(1-fraction), limit*math.Sqrt(fraction))
	}
	region.high = findBoundary(0, d.Boundaries[i], func(z float64) bool { return predictExceedance(z, d.Boundaries[last]) < futilityThreshold })
	if d.margin > 0 {
		limit := marginDrift - d.marginBoundaries[last]
		region.low = findBoundary(0, region.high, func(z float64) bool { return 1-predictExceedance(z, limit) >= futilityThreshold })
	}
	return region
}

// toZScore returns the z, within ±maxZ, whose upper-tail probability is tail.
func toZScore(tail float64) float64 {
	return min(max(-distuv.UnitNormal.Quantile(min(max(tail, 0), 1)), -maxZ), maxZ)
}

// ComputeZScore returns the normal deviate that has the p-value of in's test of zero and the sign of the effect. It is
// 0 if there is no p-value.
func (in Inference) ComputeZScore() float64 {
	p := in.ComputePValue(0)
	if math.IsNaN(p) {
		return 0
	}
	return math.Copysign(toZScore(p/2), in.Estimate)
}

// AdjustInference returns in, the fixed-sample inference at look, corrected for the stopping rule. The interval and
// p-value order the outcomes by their sample mean (Emerson and Fleming 1990), and the estimate is Whitehead's
// bias-adjusted estimate (1986). Both are computed on the z scale, and mapped back through in.
func (d SequentialDesign) AdjustInference(in Inference, look Look) Inference {
	if len(d.fractions) == 1 || math.IsNaN(in.ComputePValue(0)) {
		return in
	}
	distribution := d.NewStoppingDistribution(look.MarginDrift)
	root := math.Sqrt(d.fractions[look.Number-1])
	mean := look.Z / root
	// A pivot is the fixed-sample z-score of a null value. sign is 1 for the test of a greater value, and -1 for less.
	computeTail := func(sign, pivot float64) float64 {
		return distribution.computeUpperTail(sign*mean, sign*mean-pivot/root)
	}
	adjusted := in
	adjusted.Method = "sequential"
	if in.SE > 0 {
		drift := findBoundary(mean-3/root, mean+3/root, func(drift float64) bool { return drift+distribution.computeBias(drift) < mean })
		adjusted.Estimate += math.Round((drift-mean)*root*1e9) / 1e9 * in.SE
	}
	adjusted.computeTails = func(null float64) (float64, float64) {
		greater, less := in.computeTails(null)
		return computeTail(1, toZScore(greater)), computeTail(-1, toZScore(less))
	}
	limits := map[float64]interval{}
	adjusted.computeBounds = func(tail float64) (float64, float64) {
		if _, isCached := limits[tail]; !isCached {
			findNominalTail := func(sign float64) float64 {
				return distuv.UnitNormal.CDF(-findBoundary(maxZ, 0, func(pivot float64) bool { return computeTail(sign, pivot) < tail }))
			}
			low, _ := in.computeBounds(findNominalTail(1))
			_, high := in.computeBounds(findNominalTail(-1))
			limits[tail] = interval{min(low, adjusted.Estimate), max(high, adjusted.Estimate)}
		}
		return limits[tail].low, limits[tail].high
	}
	return adjusted
}
