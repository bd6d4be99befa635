package stats

import (
	"math"
	"slices"
)

// Adaptive is the name of the default method of each design. Where every unit is a pass or a fail
// it selects the design's textbook method for proportions, and names that in Inference.Method.
const Adaptive = "adaptive"

// Observations are one arm's values.
type Observations struct {
	Values []float64
	// Clusters has the cluster of each value, or is nil if the values are independent.
	Clusters []int32
}

func (o Observations) computeSample() Sample { return SummarizeClusters(o.Values, o.Clusters) }

// AdaptiveMean returns the default interval for the mean of o on scale.
func AdaptiveMean(o Observations, scale Scale) Inference {
	sample := o.computeSample()
	interiorCount := countInteriorValues(scale, o.Clusters, o.Values)
	switch {
	case scale.IsBounded() && (interiorCount == 0 || sample.N < 2):
		return ClopperPearson(sample, scale).withMethod("clopper-pearson")
	case sample.N < 2:
		return NewUndefinedInference(sample.Mean, tooFewUnitsNote)
	case sample.plugInVariance == 0:
		return inferConstant(sample.Mean, sample.effectiveN, scale)
	}
	s := scoreInterval{estimate: sample.Mean}
	s.addSample(sample, 1)
	below, above := sample.Mean-scale.Low, scale.High-sample.Mean
	s.addUnobservedOutcomes(below/sample.effectiveN, above/sample.effectiveN, interiorCount, sample.N)

	// A sample that misses a long tail also understates its skewness, so the slope is at least impliedSlope, which is
	// derived from the variance and the distance to the nearer limit of the values.
	var impliedSlope float64
	if scale.IsBounded() {
		sizeInequality := 1 - sample.effectiveN/sample.N
		impliedSlope = 2 * sizeInequality * s.variance * (1/below - 1/above)
	} else if isMostlyPositive(o.Values) {
		variation := sample.GetStandardDeviation() / sample.Mean
		impliedSlope = min(6, 2*math.Pow(variation, 3)+10/sample.N) * s.variance / sample.Mean
	}
	s.slope = 0.75 * s.estimateSlope()
	if math.Abs(impliedSlope) > math.Abs(s.slope) {
		s.slope = impliedSlope
	}
	return s.computeInference(sample.GetStandardError()).ClampToScale(scale)
}

// isMostlyPositive reports whether no value is negative and at most a tenth are zero, as in token counts and latencies.
func isMostlyPositive(values []float64) bool {
	var zeroCount int
	for _, x := range values {
		if x < 0 {
			return false
		}
		if x == 0 {
			zeroCount++
		}
	}
	return 10*zeroCount <= len(values)
}

// AdaptivePaired returns the default interval for the mean of treatment minus control, whose values correspond by
// index.
func AdaptivePaired(control, treatment Observations, scale Scale) Inference {
	sample := subtractPairs(control, treatment).computeSample()
	interiorCount := countInteriorValues(scale, control.Clusters, control.Values, treatment.Values)
	switch {
	case scale.IsBounded() && (interiorCount == 0 || sample.N < 2):
		return BonettPrice(sample, scale).withMethod("bonett-price")
	case sample.N < 2:
		return NewUndefinedInference(sample.Mean, tooFewUnitsNote)
	}
	s := scoreInterval{estimate: sample.Mean}
	s.addSample(sample, 1)
	below, above := scale.GetWidth()+sample.Mean, scale.GetWidth()-sample.Mean
	s.addUnobservedOutcomes(below/sample.effectiveN, above/sample.effectiveN, interiorCount, sample.N)
	return s.inferDifference(sample.GetStandardError(), sample.effectiveN, scale)
}

// AdaptiveUnpaired returns the default interval for treatment minus control, where the arms are independent.
func AdaptiveUnpaired(control, treatment Observations, scale Scale) Inference {
	c, t := control.computeSample(), treatment.computeSample()
	interiorCount := countInteriorValues(scale, control.Clusters, control.Values) + countInteriorValues(scale, treatment.Clusters, treatment.Values)
	s := scoreInterval{estimate: SubtractRounded(t.Mean, c.Mean)}
	switch {
	case scale.IsBounded() && (interiorCount == 0 || min(c.N, t.N) < 2):
		return AgrestiCaffo(c, t, scale).withMethod("agresti-caffo")
	case min(c.N, t.N) < 2:
		return NewUndefinedInference(s.estimate, tooFewUnitsNote)
	}
	s.addSample(c, -1)
	s.addSample(t, 1)
	s.addUnobservedOutcomes((scale.High-c.Mean)/c.effectiveN, (c.Mean-scale.Low)/c.effectiveN, interiorCount, c.N+t.N)
	s.addUnobservedOutcomes((t.Mean-scale.Low)/t.effectiveN, (scale.High-t.Mean)/t.effectiveN, interiorCount, c.N+t.N)
	return s.inferDifference(math.Hypot(c.GetStandardError(), t.GetStandardError()), min(c.effectiveN, t.effectiveN), scale)
}

// AdaptiveStratified returns the default interval for the mean over strata of treatment minus control.
func AdaptiveStratified(strata []Stratum, scale Scale) Inference {
	s, runsPerArm, ok := summarizeStrata(strata, scale)
	switch {
	case ok:
		return s.inferDifference(StratifiedT(strata).SE, runsPerArm, scale)
	case scale.IsBounded():
		return StratifiedAdjusted(strata, scale).withMethod("adjusted-t")
	}
	return StratifiedT(strata)
}

// summarizeStrata accumulates the moments of strata. A cell with a single run receives the largest variance of any other
// cell.
// ok is false if most cells have a single run, or if every run is a pass or a fail.
func summarizeStrata(strata []Stratum, scale Scale) (s scoreInterval, runsPerArm float64, ok bool) {
	controlMean, treatmentMean := ComputeStratifiedMeans(strata)
	s.estimate = SubtractRounded(treatmentMean, controlMean)
	weight := 1 / float64(len(strata))
	var interiorCount, runCount, maxVariance float64
	var singleRunCount int
	addCell := func(runs []float64, coefficient float64) {
		interiorCount += countInteriorValues(scale, nil, runs)
		runCount += float64(len(runs))
		if len(runs) == 1 {
			singleRunCount++
			return
		}
		sample := SummarizeValues(runs)
		s.addSample(sample, coefficient)
		maxVariance = max(maxVariance, sample.N*sample.getMeanVariance())
	}
	for _, stratum := range strata {
		addCell(stratum.Control, -weight)
		addCell(stratum.Treatment, weight)
	}
	for range singleRunCount {
		s.addVariance(weight*weight*maxVariance, 1)
	}
	runsPerArm = runCount / 2
	s.addUnobservedOutcomes(scale.GetWidth()/runsPerArm, scale.GetWidth()/runsPerArm, interiorCount, runCount)
	return s, runsPerArm, interiorCount > 0 && singleRunCount <= len(strata)
}

// inferDifference completes the interval for a difference between two arms on scale, with unitCount units in each.
func (s *scoreInterval) inferDifference(se, unitCount float64, scale Scale) Inference {
	support := scale.GetDifferenceScale()
	if s.squareSum > 0 {
		// A difference is usually symmetric, so much of its sample skewness is noise.
		s.slope = s.estimateSlope() / 2
		return s.computeInference(se).ClampToScale(support)
	}
	// If every unit has the same nonzero difference, the only alternative outcome is its negation, as in the sign test.
	const minSignTestUnits = 6 // the minimum that can give p < 0.05
	if s.estimate != 0 && unitCount >= minSignTestUnits {
		maxDistance := 2 * math.Abs(s.estimate)
		support = Scale{support.clampValue(s.estimate - maxDistance), support.clampValue(s.estimate + maxDistance)}
	}
	return inferConstant(s.estimate, unitCount, support)
}

func subtractPairs(control, treatment Observations) Observations {
	differences := make([]float64, len(control.Values))
	for i := range differences {
		differences[i] = SubtractRounded(treatment.Values[i], control.Values[i])
	}
	return Observations{differences, control.Clusters}
}

// countInteriorValues counts the units (values, or clusters) whose mean in any of the arms is at neither end of scale.
func countInteriorValues(scale Scale, clusters []int32, arms ...[]float64) float64 {
	var count float64
	if clusters == nil {
		for i := range arms[0] {
			if slices.ContainsFunc(arms, func(values []float64) bool { return scale.isInterior(values[i]) }) {
				count++
			}
		}
		return count
	}
	type cluster struct {
		firstIndex int
		isInterior bool
	}
	seen := map[int32]*cluster{}
	for i, id := range clusters {
		c := seen[id]
		if c == nil {
			c = &cluster{firstIndex: i}
			seen[id] = c
		}
		for _, values := range arms {
			if !c.isInterior && (scale.isInterior(values[i]) || math.Abs(values[i]-values[c.firstIndex]) > scale.GetWidth()/2) {
				c.isInterior = true
				count++
			}
		}
	}
	return count
}
