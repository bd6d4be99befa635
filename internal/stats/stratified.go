package stats

import "math"

// Stratum contains the runs of one case under each arm. Neither arm may be empty.
type Stratum struct{ Control, Treatment []float64 }

// ComputeStratifiedMeans returns each arm's mean, with equal weight for each stratum.
func ComputeStratifiedMeans(strata []Stratum) (control, treatment float64) {
	controls, treatments := make([]float64, len(strata)), make([]float64, len(strata))
	for i, s := range strata {
		controls[i], treatments[i] = ComputeMean(s.Control), ComputeMean(s.Treatment)
	}
	return ComputeMean(controls), ComputeMean(treatments)
}

// StratifiedT is Satterthwaite's t interval for the mean over strata of treatment
// minus control. The strata are fixed effects: the interval does not generalize to other strata.
func StratifiedT(strata []Stratum) Inference {
	estimate, v := computeStratifiedVariance(strata, math.NaN())
	if math.IsNaN(v.variance) {
		return NewUndefinedInference(estimate, "a stratum has only one run in an arm, so its variance is unknown and there is no interval")
	}
	se := math.Sqrt(v.variance)
	return waldInterval{estimate, se, v.getDegreesOfFreedom()}.newInference(estimate, se)
}

// StratifiedAdjusted is StratifiedT on a bounded scale with (width / (runs + 2))²
// added to the variance for each arm, so that identical runs do not give a zero-width interval. A cell of one run
// receives the largest variance that scale allows.
func StratifiedAdjusted(strata []Stratum, scale Scale) Inference {
	estimate, v := computeAdjustedVariance(strata, scale)
	return waldInterval{estimate, math.Sqrt(v.variance), v.getDegreesOfFreedom()}.
		newInference(estimate, StratifiedT(strata).SE).ClampToScale(scale.GetDifferenceScale())
}

func computeAdjustedVariance(strata []Stratum, scale Scale) (float64, satterthwaite) {
	estimate, v := computeStratifiedVariance(strata, scale.GetWidth()*scale.GetWidth()/4)
	var control, treatment float64
	for _, s := range strata {
		control += 1 / float64(len(s.Control))
		treatment += 1 / float64(len(s.Treatment))
	}
	for _, reciprocals := range []float64{control, treatment} {
		runs := float64(len(strata)*len(strata)) / reciprocals // the arm's run count, if all cells have the same size
		v.variance += math.Pow(scale.GetWidth()/(runs+2), 2)
	}
	return estimate, v
}

// computeStratifiedVariance returns the stratified difference and its variance. A cell with one run has
// singleRunVariance.
func computeStratifiedVariance(strata []Stratum, singleRunVariance float64) (estimate float64, v satterthwaite) {
	weight := 1 / float64(len(strata)*len(strata))
	for _, s := range strata {
		for _, runs := range [][]float64{s.Control, s.Treatment} {
			if len(runs) == 1 {
				v.addVariance(weight*singleRunVariance, 1)
			} else {
				v.addVariance(weight*SummarizeValues(runs).getMeanVariance(), float64(len(runs)-1))
			}
		}
	}
	control, treatment := ComputeStratifiedMeans(strata)
	return SubtractRounded(treatment, control), v
}
