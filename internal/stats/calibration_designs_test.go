package stats

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// estimand is an interval with the value that it estimates.
type estimand struct {
	Inference
	trueValue float64
}

// designScenario draws one study, and returns its families of intervals by name. A family covers if all its members do.
type designScenario struct {
	name      string
	drawStudy func(rng *rand.Rand, unitCount int) map[string][]estimand
}

// coverage contains the fractions of studies in which a family covered at two levels, and in which it was finite at 95%.
type coverage struct{ coverageAt95, coverageAt90, finiteFraction float64 }

func simulateCoverage(population designScenario, unitCount, studyCount int) map[string]coverage {
	rng := rand.New(rand.NewPCG(1, uint64(unitCount)))
	results := map[string]coverage{}
	for range studyCount {
		for name, family := range population.drawStudy(rng, unitCount) {
			at95, at90, finite := 1.0, 1.0, 1.0
			for _, e := range family {
				widened := e.WidenForFamily(len(family))
				low, high := widened.ComputeInterval(0.95)
				if math.IsInf(high-low, 0) || math.IsNaN(low) {
					finite = 0
				}
				if e.trueValue < low || e.trueValue > high {
					at95 = 0
				}
				if low, high := widened.ComputeInterval(0.9); e.trueValue < low || e.trueValue > high {
					at90 = 0
				}
			}
			c, n := results[name], float64(studyCount)
			results[name] = coverage{c.coverageAt95 + at95/n, c.coverageAt90 + at90/n, c.finiteFraction + finite/n}
		}
	}
	return results
}

func (c coverage) isCalibrated() bool {
	return performance{coverage95: c.coverageAt95, coverage90: c.coverageAt90}.isCalibrated()
}

// latentLayout draws standard normal values that are correlated within an item and within a cluster.
type latentLayout struct {
	repeatCount, clusterSize int
	// correlation is the share of the variance that is common to all runs of an item. Half of it is common to a cluster.
	correlation float64
}

var latentLayouts = []latentLayout{{1, 1, 0}, {1, 1, 0.8}, {3, 1, 0.5}, {3, 1, 0.95}, {1, 4, 0.6}}

// drawRuns returns the values by arm, item and repeat, and the cluster of each item.
func (l latentLayout) drawRuns(rng *rand.Rand, armCount, unitCount int) (runs [][][]float64, clusters []int32) {
	runs = make([][][]float64, armCount)
	for unit := range unitCount {
		shared := rng.NormFloat64()
		for range l.clusterSize {
			common := math.Sqrt(l.correlation/2) * (shared + rng.NormFloat64())
			for arm := range runs {
				values := make([]float64, l.repeatCount)
				for i := range values {
					values[i] = common + math.Sqrt(1-l.correlation)*rng.NormFloat64()
				}
				runs[arm] = append(runs[arm], values)
			}
			if l.clusterSize > 1 {
				clusters = append(clusters, int32(unit))
			}
		}
	}
	return runs, clusters
}

func computeItemMeans(items [][]float64, clusters []int32, transform func(float64) float64) Observations {
	means := make([]float64, len(items))
	for i, runs := range items {
		for _, z := range runs {
			means[i] += transform(z) / float64(len(runs))
		}
	}
	return Observations{means, clusters}
}

func newPassTransform(rate float64) func(float64) float64 {
	threshold := distuv.UnitNormal.Quantile(rate)
	return func(z float64) float64 { return max(0, math.Copysign(1, threshold-z)) }
}

// newFactorialScenario returns a 2 × 2 design with pass rates in the order 00, 01, 10, 11.
func newFactorialScenario(l latentLayout, rates [4]float64) designScenario {
	return designScenario{fmt.Sprintf("%+v, rates %v", l, rates), func(rng *rand.Rand, unitCount int) map[string][]estimand {
		runs, clusters := l.drawRuns(rng, 4, unitCount)
		var cells [4]Observations
		for i := range cells {
			cells[i] = computeItemMeans(runs[i], clusters, newPassTransform(rates[i]))
		}
		// compareSides estimates weight × (cells c + d − cells a − b).
		compareSides := func(weight float64, a, b, c, d int) estimand {
			minus, plus := Observations{Clusters: clusters}, Observations{Clusters: clusters}
			for i := range cells[0].Values {
				minus.Values = append(minus.Values, weight*(cells[a].Values[i]+cells[b].Values[i]))
				plus.Values = append(plus.Values, weight*(cells[c].Values[i]+cells[d].Values[i]))
			}
			return estimand{AdaptivePaired(minus, plus, Scale{0, 2 * weight}), weight * (rates[c] + rates[d] - rates[a] - rates[b])}
		}
		terms := []estimand{compareSides(0.5, 0, 1, 2, 3), compareSides(0.5, 0, 2, 1, 3), compareSides(1, 1, 2, 0, 3)}
		var pairs []estimand
		for a := range cells {
			for b := range a {
				pairs = append(pairs, estimand{AdaptivePaired(cells[b], cells[a], unitScale), rates[a] - rates[b]})
			}
		}
		return map[string][]estimand{"main effect": terms[:1], "interaction": terms[2:], "simultaneous terms": terms, "simultaneous pairs": pairs}
	}}
}

// newRatioScenario returns log-normal costs over pass/fail scores. Half of the variance of the cost's logarithm is shared
// with the score, so that failures cost more.
func newRatioScenario(l latentLayout, costSD float64, rates [2]float64) designScenario {
	return designScenario{fmt.Sprintf("%+v, cost SD %v, rates %v", l, costSD, rates), func(rng *rand.Rand, unitCount int) map[string][]estimand {
		runs, clusters := l.drawRuns(rng, 2, unitCount)
		var arms [2]Statistic
		var truths [2]float64
		for i := range arms {
			costs := computeItemMeans(runs[i], clusters, func(z float64) float64 { return math.Exp(costSD * (z + rng.NormFloat64()) / math.Sqrt2) })
			arms[i] = EstimateRatio(costs, computeItemMeans(runs[i], clusters, newPassTransform(rates[i])), NewUnboundedScale(), unitScale)
			truths[i] = math.Exp(costSD*costSD/2) / rates[i]
		}
		return map[string][]estimand{
			"ratio":                {{arms[0].Inference, truths[0]}},
			"difference of ratios": {{SubtractPaired(arms[0], arms[1]), truths[1] - truths[0]}},
		}
	}}
}

// newQuantileScenario returns log-normal latencies, whose logarithm the treatment raises by shift.
func newQuantileScenario(l latentLayout, q, shift float64) designScenario {
	return designScenario{fmt.Sprintf("%+v, q %v, shift %v", l, q, shift), func(rng *rand.Rand, unitCount int) map[string][]estimand {
		runs, clusters := l.drawRuns(rng, 2, unitCount)
		var arms [2]Statistic
		for arm := range arms {
			for _, values := range runs[arm] {
				for i, z := range values {
					values[i] = math.Exp(z + shift*float64(arm))
				}
			}
			arms[arm] = EstimateQuantile(runs[arm], clusters, q, NewUnboundedScale())
		}
		truth := math.Exp(distuv.UnitNormal.Quantile(q))
		return map[string][]estimand{
			"quantile":                {{arms[0].Inference, truth}},
			"difference of quantiles": {{SubtractPaired(arms[0], arms[1]), truth * math.Expm1(shift)}},
		}
	}}
}

func listDesignScenarios() (all []designScenario) {
	for _, l := range latentLayouts {
		for _, rates := range [][4]float64{{0.5, 0.5, 0.5, 0.5}, {0.2, 0.5, 0.5, 0.9}, {0.9, 0.9, 0.9, 0.98}, {0.5, 0.8, 0.8, 0.5}} {
			all = append(all, newFactorialScenario(l, rates))
		}
		all = append(all, newRatioScenario(l, 0, [2]float64{0.9, 0.9}), newRatioScenario(l, 0.3, [2]float64{0.3, 0.6}),
			newRatioScenario(l, 1, [2]float64{0.6, 0.6}), newRatioScenario(l, 1, [2]float64{0.9, 0.98}),
			newQuantileScenario(l, 0.5, 0), newQuantileScenario(l, 0.75, 0.5), newQuantileScenario(l, 0.95, 0.5))
	}
	return all
}

func TestDesigns_CoverOnGrid(t *testing.T) {
	t.Parallel()
	checkDesignGrid(t, listDesignScenarios())
}

// checkDesignGrid checks the coverage of every scenario under -grid, and otherwise of a subset.
func checkDesignGrid(t *testing.T, scenarios []designScenario) {
	unitCounts, stride := []int{10, 50}, 8
	if *fullGrid {
		unitCounts, stride = []int{5, 10, 20, 50, 200}, 1
	}
	summaries := map[string][]coverage{}
	for i := 0; i < len(scenarios); i += stride {
		for _, unitCount := range unitCounts {
			results := simulateCoverage(scenarios[i], unitCount, 400)
			if slices.ContainsFunc(slices.Collect(maps.Values(results)), func(c coverage) bool { return !c.isCalibrated() }) {
				results = simulateCoverage(scenarios[i], unitCount, 4000)
			}
			for name, c := range results {
				if !c.isCalibrated() {
					t.Errorf("%s on %d units of %s: got coverage %.3f at 95%% and %.3f at 90%%, expected at least 0.915 and 0.87", name, unitCount, scenarios[i].name, c.coverageAt95, c.coverageAt90)
				}
				if c.finiteFraction > 0.5 {
					summaries[name] = append(summaries[name], c)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(summaries)) {
		var at95, at90 []float64
		for _, c := range summaries[name] {
			at95, at90 = append(at95, 100*c.coverageAt95), append(at90, 100*c.coverageAt90)
		}
		slices.Sort(at95)
		t.Logf("| %s | %.1f%% | %.1f%% | %.1f%% |", name, at95[0], at95[len(at95)/2], slices.Min(at90))
	}
}
