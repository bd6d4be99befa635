package stats

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Design describes a two-arm study to simulate, with scores from 0 to 1.
type Design struct {
	Items, Repeats int
	// Criteria is the number of pass/fail checks in a score; 1 gives a pass/fail score.
	Criteria int
	// Rate is the control arm's true mean, and Effect what the treatment adds to it.
	Rate, Effect float64
	// Spread measures the variation in item difficulty: it is the correlation, below 1, between two checks of the same
	// item and arm.
	Spread float64
	// Interaction is the fraction of items whose difficulty under the treatment is
	// unrelated to their difficulty under the control.
	Interaction float64
	// Identical makes every repeat a copy of the first, as at temperature 0.
	Identical bool
	// SD, if positive, makes scores continuous: each is beta-distributed about its item's mean, with total standard
	// deviation SD. Spread is then the correlation between two runs of an item, and Criteria must be 1.
	SD float64
	// ClusterSize is the number of consecutive items that share their difficulty in each arm. 0 is the same as 1.
	ClusterSize int
}

// Simulator draws studies of one design.
type Simulator struct {
	design Design
	// control and treatment are the pass rates of equally likely difficulty levels.
	control, treatment []float64
}

// NewSimulator returns a Simulator for d. d.Rate and d.Rate + d.Effect must be in [0, 1], and for each of these
// means, d.SD² must be 0 or below mean × (1 − mean).
func NewSimulator(d Design) Simulator {
	computeRates := func(mean float64) []float64 { return computeItemRates(mean, d.Spread*d.computeVarianceFraction(mean)) }
	return Simulator{d, computeRates(d.Rate), computeRates(d.Rate + d.Effect)}
}

// computeVarianceFraction returns the variance of a check, or of a continuous score, divided by that of a pass/fail
// score with the same mean.
func (d Design) computeVarianceFraction(mean float64) float64 {
	if d.SD == 0 {
		return 1
	}
	return d.SD * d.SD / (mean * (1 - mean))
}

// drawScore returns the score of one run of an item with the mean itemRate, in an arm with the mean armRate.
func (d Design) drawScore(rng *rand.Rand, itemRate, armRate float64) float64 {
	if d.SD > 0 {
		fraction := d.computeVarianceFraction(armRate)
		size := (1 - fraction) / (fraction * (1 - d.Spread))
		itemRate = min(max(itemRate, 1e-9), 1-1e-9)
		score := distuv.Beta{Alpha: itemRate * size, Beta: (1 - itemRate) * size, Src: rng}.Rand()
		if !math.IsNaN(score) { // both gamma variates underflow where scores are nearly pass/fail
			return score
		}
	}
	var passed float64
	for range d.Criteria {
		if rng.Float64() < itemRate {
			passed++
		}
	}
	return passed / float64(d.Criteria)
}

// computeItemRates splits a beta distribution into 64 equiprobable bins and returns the mean of each, so that the
// rates average to exactly mean.
func computeItemRates(mean, spread float64) []float64 {
	rates := make([]float64, 64)
	size := 1/spread - 1
	distribution := distuv.Beta{Alpha: mean * size, Beta: (1 - mean) * size}
	var previousPartialMean float64
	for i := range rates {
		rates[i] = mean
		if spread > 0 && mean > 0 && mean < 1 {
			fraction := float64(i+1) / float64(len(rates))
			partialMean := mean - (1 - fraction) // used if the remaining bins round to 1
			if edge := distribution.Quantile(fraction); edge < 1-1e-9 {
				partialMean = mean * computeBetaCDF(distribution.Alpha+1, distribution.Beta, edge)
			}
			rates[i] = (partialMean - previousPartialMean) * float64(len(rates))
			previousPartialMean = partialMean
		}
	}
	return rates
}

// SimulateStudy draws one study, a stratum per item, and returns the true effect on the items drawn.
func (s Simulator) SimulateStudy(rng *rand.Rand) (strata []Stratum, effect float64) {
	d := s.design
	strata = make([]Stratum, d.Items)
	scores := make([]float64, 0, 2*d.Items*d.Repeats)
	runs := func(itemRate, armRate float64) []float64 {
		for repeat := range d.Repeats {
			if d.Identical && repeat > 0 {
				scores = append(scores, scores[len(scores)-1])
				continue
			}
			scores = append(scores, d.drawScore(rng, itemRate, armRate))
		}
		return scores[len(scores)-d.Repeats:]
	}
	var control, treatment float64
	for i := range strata {
		if i%max(1, d.ClusterSize) == 0 {
			kind := rng.IntN(len(s.control))
			control = s.control[kind]
			if rng.Float64() < d.Interaction {
				kind = rng.IntN(len(s.control))
			}
			treatment = s.treatment[kind]
		}
		strata[i] = Stratum{runs(control, d.Rate), runs(treatment, d.Rate+d.Effect)}
		effect += (treatment - control) / float64(d.Items)
	}
	return strata, effect
}
