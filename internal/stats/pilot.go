package stats

import "math"

// VarianceComponents splits the variance of an item's paired difference into BetweenVariance + WithinVariance /
// repeats.
type VarianceComponents struct{ BetweenVariance, WithinVariance float64 }

// ComputeSD returns the standard deviation of an item's difference when each arm averages the given number of repeats.
func (v VarianceComponents) ComputeSD(repeats int) float64 {
	return math.Sqrt(v.BetweenVariance + v.WithinVariance/float64(repeats))
}

// Pilot contains the moments of a paired study, from which to predict the variance of another.
type Pilot struct {
	ItemCount, RepeatCount int
	// HasRepeats is false if an arm has one run per item. WithinVariance is then 0, and BetweenVariance contains all the
	// variance.
	HasRepeats bool
	// IsPassFail is true if every run is at an end of the scale.
	IsPassFail         bool
	ObservedComponents VarianceComponents

	scale Scale
	arms  [2]pilotArm // control, treatment
	// differenceVariance is the sample variance of the items' differences.
	differenceVariance float64
	// step is the size by which a run's score changes when an effect changes it.
	step float64
}

type pilotArm struct {
	mean, variance float64 // of the items' means
	// withinVariance is the pooled variance between an item's runs, and noiseVariance its contribution to variance.
	withinVariance, noiseVariance float64
}

// NewPilot summarizes items, of which there must be two or more, each with a run in both arms.
func NewPilot(items []Stratum, scale Scale) Pilot {
	p := Pilot{ItemCount: len(items), HasRepeats: true, IsPassFail: true, scale: scale, step: estimateStep(items, scale)}
	var itemMeans [2][]float64
	for armIndex := range p.arms {
		arm := &p.arms[armIndex]
		var squares, df, reciprocals float64
		for _, item := range items {
			runs := [2][]float64{item.Control, item.Treatment}[armIndex]
			sample := SummarizeValues(runs)
			itemMeans[armIndex] = append(itemMeans[armIndex], sample.Mean)
			p.RepeatCount = max(p.RepeatCount, len(runs))
			reciprocals += 1 / sample.N
			df += sample.N - 1
			for _, x := range runs {
				squares += math.Pow(SubtractRounded(x, sample.Mean), 2)
				p.IsPassFail = p.IsPassFail && (x <= scale.Low || x >= scale.High)
			}
		}
		arm.mean = ComputeMean(itemMeans[armIndex])
		arm.variance = math.Pow(SummarizeValues(itemMeans[armIndex]).GetStandardDeviation(), 2)
		arm.withinVariance = squares / df
		arm.noiseVariance = arm.withinVariance * reciprocals / float64(len(items))
		p.HasRepeats = p.HasRepeats && df > 0
	}
	differences := make([]float64, len(items))
	for i := range differences {
		differences[i] = SubtractRounded(itemMeans[1][i], itemMeans[0][i])
	}
	p.differenceVariance = math.Pow(SummarizeValues(differences).GetStandardDeviation(), 2)
	p.ObservedComponents = p.computeComponents(p.arms[0], p.arms[1], 1)
	return p
}

// estimateStep returns the scale's width for pass/fail runs, one point for a rubric, and nearly 0 for a continuous score.
// It is the smallest nonzero difference between matched runs or, if larger, the typical
// difference squared over the width, which matters where most differences span the scale.
func estimateStep(items []Stratum, scale Scale) float64 {
	smallest := scale.GetWidth()
	sum := 0.0
	squares := 0.0
	for _, item := range items {
		for i := range min(len(item.Control), len(item.Treatment)) {
			if size := math.Abs(SubtractRounded(item.Treatment[i], item.Control[i])); size > 0 {
				smallest = min(smallest, size)
				sum += size
				squares += size * size
			}
		}
	}
	if sum == 0 {
		return smallest
	}
	typical := squares / sum
	return max(smallest, typical*typical/scale.GetWidth())
}

// computeComponents returns the variance of factor × changed − reference.
func (p Pilot) computeComponents(reference, changed pilotArm, factor float64) VarianceComponents {
	total := max(0, factor*p.differenceVariance+(1-factor)*(reference.variance-factor*changed.variance))
	if !p.HasRepeats {
		return VarianceComponents{BetweenVariance: total}
	}
	return VarianceComponents{
		BetweenVariance: max(0, total-reference.noiseVariance-factor*factor*changed.noiseVariance),
		WithinVariance:  reference.withinVariance + factor*factor*changed.withinVariance,
	}
}

// GetEffectRange returns the lowest and highest effect that keep the treatment's mean on the scale.
func (p Pilot) GetEffectRange() (low, high float64) {
	return p.scale.Low - p.arms[0].mean, p.scale.High - p.arms[0].mean
}

// PredictVariance returns the variance under a true effect, which must lie in GetEffectRange.
// On an unbounded scale it is ObservedComponents.
//
// On a bounded scale the variance depends on the effect: 95% against 75% has more discordant pairs than 95% against 95%.
// An effect beyond the pilot's is modelled by binomial thinning: each step between a treatment run and the
// end of the scale is taken with the probability that produces the effect. This is exact for independent pass/fail arms.
func (p Pilot) PredictVariance(effect float64) VarianceComponents {
	if !p.scale.IsBounded() {
		return p.ObservedComponents
	}
	reference, changed := p.arms[0], p.arms[1]
	if effect*(changed.mean-reference.mean) < 0 {
		reference, changed = changed, reference
	}
	size, observedSize := math.Abs(effect), math.Abs(changed.mean-reference.mean)
	if size <= observedSize {
		// The minimum variance that a difference in integer steps can have at a given mean.
		computeMinimum := func(mean float64) float64 { return max(0, mean*(p.step-mean)) }
		return p.addVariance(p.ObservedComponents, max(0, computeMinimum(size)-computeMinimum(observedSize)))
	}
	distance := p.scale.High - changed.mean
	if effect < 0 {
		distance = changed.mean - p.scale.Low
	}
	probability := min(1, (size-observedSize)/distance)
	return p.addVariance(p.computeComponents(reference, changed, 1-probability), p.step*distance*probability*(1-probability))
}

// addVariance adds a single run's variance to v, divided between the components as the observed variance is.
func (p Pilot) addVariance(v VarianceComponents, variance float64) VarianceComponents {
	betweenFraction := p.ObservedComponents.BetweenVariance / (p.ObservedComponents.BetweenVariance + p.ObservedComponents.WithinVariance)
	return VarianceComponents{v.BetweenVariance + variance*betweenFraction, v.WithinVariance + variance*(1-betweenFraction)}
}

// Clustering describes how the clusters of a pilot reduce its information.
type Clustering struct {
	// Size is the number of items per effective cluster, which exceeds the mean size where clusters differ in size.
	Size float64
	// addedVariance is the increase in the variance of the mean, multiplied by the number of items.
	addedVariance float64
}

// MeasureClustering returns the Clustering of the items' differences, which must be independent or in two or more
// clusters. It never predicts less variance than independent items have.
func MeasureClustering(differences Observations) Clustering {
	clustered, independent := differences.computeSample(), SummarizeValues(differences.Values)
	clustered.plugInVariance += clustered.leverage
	return Clustering{
		Size:          independent.N / clustered.effectiveN,
		addedVariance: independent.N * max(0, clustered.getMeanVariance()-independent.getMeanVariance()),
	}
}

// ComputeUnitSD returns the positive standard deviation of an effective cluster's mean, where an item has itemSD.
func (c Clustering) ComputeUnitSD(itemSD float64) float64 {
	return max(math.Hypot(itemSD, math.Sqrt(c.addedVariance))/math.Sqrt(c.Size), math.SmallestNonzeroFloat64)
}
