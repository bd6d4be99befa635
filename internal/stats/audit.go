package stats

import "math"

// Judgment is a judge's verdict on one criterion of one run.
type Judgment struct {
	// Stratum is the index of the run's case. IsTreated is true for a run of the treatment arm.
	Stratum   int
	IsTreated bool
	// Weight is the criterion's weight in the run's score, such as 1/5.
	Weight    float64
	HasPassed bool
	// IsAudited is true if the verdict was audited, and HasPassedAudit is then the auditor's verdict.
	IsAudited, HasPassedAudit bool
}

// PredictionPowered corrects a stratified difference in scores from 0 to 1 for
// the judge's errors, by stratified prediction-powered inference.
//
// strata contains the scores as judged, and judgments every verdict that contributes to them. The audit must be one
// random sample of the passed verdicts and one of the failed verdicts; each is weighted by its population size. Half
// a pseudo-error in each direction is added to each sample's variance, so that an audit with no errors still has
// variance.
func PredictionPowered(strata []Stratum, judgments []Judgment) Inference {
	scale := Scale{0, 1}
	estimate, v := computeAdjustedVariance(strata, scale)
	if s, _, ok := summarizeStrata(strata, scale); ok && s.squareSum > 0 {
		v = s.satterthwaite
		v.variance += s.unobservedAbove
	}
	textbookVariance := math.Pow(StratifiedT(strata).SE, 2)
	for _, passed := range []bool{true, false} {
		var errors []float64
		var count, squares float64
		for _, j := range judgments {
			if j.HasPassed != passed {
				continue
			}
			effect := j.computeReversalEffect(strata)
			count++
			squares += effect * effect
			if j.IsAudited && j.HasPassedAudit != j.HasPassed {
				errors = append(errors, effect)
			} else if j.IsAudited {
				errors = append(errors, 0)
			}
		}
		if count == 0 {
			continue
		}
		if len(errors) < 2 {
			return NewUndefinedInference(math.NaN(), "the audit needs at least two verdicts that the judge passed and two that it failed")
		}
		s := SummarizeValues(errors)
		estimate += count * s.Mean
		textbookVariance += count * count * s.getMeanVariance()
		v.addVariance(count*count*(s.getMeanVariance()+squares/count/(s.N*s.N)), s.N-1)
	}
	return waldInterval{estimate, math.Sqrt(v.variance), v.getDegreesOfFreedom()}.
		newInference(scale.GetDifferenceScale().clampValue(estimate), math.Sqrt(textbookVariance)).ClampToScale(scale.GetDifferenceScale())
}

// computeReversalEffect returns the change in the stratified difference if verdict j is reversed.
func (j Judgment) computeReversalEffect(strata []Stratum) float64 {
	runs := strata[j.Stratum].Control
	if j.IsTreated {
		runs = strata[j.Stratum].Treatment
	}
	effect := j.Weight / float64(len(strata)*len(runs))
	if j.IsTreated == j.HasPassed {
		return -effect
	}
	return effect
}
