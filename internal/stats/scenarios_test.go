package stats

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"evalsh/internal/sharedtest"
)

// study is one simulated data set: a value per item and arm, and the individual runs if there are repeats.
type study struct {
	control, treatment []float64
	clusters           []int32
	strata             []Stratum
	// strataEffect is the true effect on the strata drawn.
	strataEffect float64
}

func (s *study) addPair(control, treatment float64) {
	s.control = append(s.control, control)
	s.treatment = append(s.treatment, treatment)
}

// scenario is a population with a known control mean and effect.
type scenario struct {
	kind, name   string
	scale        Scale
	mean, effect float64
	// unitCounts bounds the sizes at which the grid simulates the scenario.
	unitCounts [2]int
	drawStudy  func(rng *rand.Rand, unitCount int) study
}

var allUnitCounts = [2]int{5, 200}

// getWidthLimit returns the largest accepted ratio of the default's width to t's.
// Where nearly all units are tied the default exceeds 1.25, as docs/statistics.md explains.
func (s scenario) getWidthLimit() float64 {
	switch {
	case s.kind == "clusters of 2 to 100":
		return 1.4
	case s.scale == unitScale && s.mean == 0.98 && s.kind != "pass/fail":
		return 1.9
	case strings.HasPrefix(s.name, "change rate 0.15"), s.kind == "clusters of 1 to 5" && s.mean == 0.9:
		return 1.35
	}
	return 1.25
}

func (s Scale) roundScore(x float64) float64 { return s.clampValue(math.Round(x)) }

// listBinomialScenarios returns scores that are shares of pass/fail checks, at every two rates.
func listBinomialScenarios(kind string, runs ...Design) (all []scenario) {
	rates := []float64{0.2, 0.5, 0.8, 0.9, 0.98}
	for _, d := range runs {
		for _, mix := range [][2]float64{{0, 0}, {0.5, 0}, {0.5, 0.5}} {
			for i, rate := range rates {
				for _, treated := range rates[i:] {
					d.Rate = rate
					d.Effect = treated - rate
					d.Spread = mix[0]
					d.Interaction = mix[1]
					all = append(all, newBinomialScenario(kind, d))
				}
			}
		}
	}
	return all
}

func newBinomialScenario(kind string, d Design) scenario {
	base := NewSimulator(d)
	name := fmt.Sprintf("rate %v%+.2f, %d repeats × %d criteria, spread %v, interaction %v", d.Rate, d.Effect, d.Repeats, d.Criteria, d.Spread, d.Interaction)
	return scenario{kind: kind, name: name, scale: unitScale, mean: d.Rate, effect: d.Effect, unitCounts: allUnitCounts, drawStudy: func(rng *rand.Rand, unitCount int) (s study) {
		simulator := base
		simulator.design.Items = unitCount
		strata, effect := simulator.SimulateStudy(rng)
		for _, stratum := range strata {
			s.addPair(ComputeMean(stratum.Control), ComputeMean(stratum.Treatment))
		}
		if d.Repeats > 1 {
			s.strata, s.strataEffect = strata, effect
		}
		return s
	}}
}

// newClusterScenario uses the runs of a simulated item as the items of a cluster. Cluster i has sizes[i % len(sizes)] items.
func newClusterScenario(kind string, d Design, sizes ...int) scenario {
	d.Items, d.Criteria = 1, 1
	base := NewSimulator(d)
	name := fmt.Sprintf("rate %v%+.2f, sizes %v, spread %v, interaction %v", d.Rate, d.Effect, sizes, d.Spread, d.Interaction)
	return scenario{kind, name, unitScale, d.Rate, d.Effect, [2]int{5, 12_500 / slices.Max(sizes)}, func(rng *rand.Rand, unitCount int) (s study) {
		simulator := base
		for cluster := range unitCount {
			simulator.design.Repeats = sizes[cluster%len(sizes)]
			strata, _ := simulator.SimulateStudy(rng)
			s.control = append(s.control, strata[0].Control...)
			s.treatment = append(s.treatment, strata[0].Treatment...)
			s.clusters = append(s.clusters, slices.Repeat([]int32{int32(cluster)}, len(strata[0].Control))...)
		}
		return s
	}}
}

func listClusterScenarios(kind string, spread float64, sizes ...int) (all []scenario) {
	for _, rates := range [][2]float64{{0.5, 0}, {0.5, 0.05}, {0.2, 0.6}, {0.9, 0.05}} {
		for _, mix := range [][2]float64{{0, 0}, {spread, 0}, {spread, 0.5}} {
			all = append(all, newClusterScenario(kind, Design{Rate: rates[0], Effect: rates[1], Spread: mix[0], Interaction: mix[1]}, sizes...))
		}
	}
	return all
}

// newLatentScenario scores transform(center + item effect + noise), with shift added under the
// treatment. Both terms are normal. Each item has 3 runs per arm, of which only stratified uses more than the first.
func newLatentScenario(kind string, scale Scale, transform func(float64) float64, center, itemSD, noiseSD, shift float64) scenario {
	const nodeCount = 4000
	integrate := func(mean, sd float64) (sum float64) {
		for i := range nodeCount {
			z := 16 * ((float64(i)+0.5)/nodeCount - 0.5)
			sum += transform(mean+sd*z) * math.Exp(-z*z/2)
		}
		return sum * 16 / nodeCount / math.Sqrt(2*math.Pi)
	}
	// Items come from 32 equally likely levels, so that the effect on the items drawn is known.
	var levels, means, effects []float64
	for i := range 32 {
		level := center + itemSD*math.Sqrt2*math.Erfinv((float64(i)+0.5)/16-1)
		levels = append(levels, level)
		means = append(means, integrate(level, noiseSD))
		effects = append(effects, integrate(level+shift, noiseSD)-means[i])
	}
	name := fmt.Sprintf("centre %v, shift %v, item SD %v, noise SD %v, scale %v", center, shift, itemSD, noiseSD, scale)
	return scenario{kind, name, scale, ComputeMean(means), ComputeMean(effects), allUnitCounts, func(rng *rand.Rand, unitCount int) (s study) {
		drawRuns := func(mean float64) []float64 {
			runs := make([]float64, 3)
			for i := range runs {
				runs[i] = transform(mean + noiseSD*rng.NormFloat64())
			}
			return runs
		}
		for range unitCount {
			i := rng.IntN(len(levels))
			stratum := Stratum{drawRuns(levels[i]), drawRuns(levels[i] + shift)}
			s.addPair(stratum.Control[0], stratum.Treatment[0])
			s.strata = append(s.strata, stratum)
			s.strataEffect += effects[i] / float64(unitCount)
		}
		return s
	}}
}

func listLatentScenarios() (all []scenario) {
	for _, top := range []float64{5, 10} {
		scale := Scale{1, top}
		for _, center := range []float64{top - 3, top - 1} {
			for _, sd := range [][2]float64{{0.3, 0.3}, {1, 0.3}, {0.5, 0.5}, {1, 0.8}} {
				for _, shift := range []float64{0, 0.3, 1} {
					all = append(all, newLatentScenario("rubric", scale, scale.roundScore, center, sd[0], sd[1], shift))
				}
			}
		}
	}
	for _, center := range []float64{0.5, 0.8, 0.95} {
		for _, sd := range [][2]float64{{0.03, 0.03}, {0.1, 0.01}, {0.2, 0.2}} {
			for _, shift := range []float64{0, 0.05} {
				all = append(all, newLatentScenario("continuous", unitScale, unitScale.clampValue, center, sd[0], sd[1], shift))
			}
		}
	}
	return all
}

// listUnboundedScenarios returns positive, skewed values such as token counts.
func listUnboundedScenarios() (all []scenario) {
	for _, sd := range [][2]float64{{0.3, 0.4}, {0.6, 0.8}, {0, 1}, {0, 1.5}} {
		for _, shift := range []float64{0, 0.5} {
			population := newLatentScenario("log-normal", NewUnboundedScale(), math.Exp, 5, sd[0], sd[1], shift)
			if sd[1] > 1 {
				population.unitCounts[0] = 20 // fewer values miss too much of this tail, as docs/statistics.md says
			}
			all = append(all, population)
		}
	}
	square := func(x float64) float64 { return x * x }
	for _, center := range []float64{1.5, 3, 10} {
		all = append(all, newLatentScenario("squared normal", NewUnboundedScale(), square, center, 0.6, 0.8, 0.5))
	}
	return all
}

// listSparseScenarios returns deterministic partial credit, of which the treatment changes a few items.
func listSparseScenarios() (all []scenario) {
	for _, changeRate := range []float64{0.05, 0.15, 0.4} {
		for _, gainShare := range []float64{0.5, 0.8, 1} {
			name := fmt.Sprintf("change rate %v, gain share %v", changeRate, gainShare)
			effect := changeRate * (2*gainShare - 1) * 0.15
			all = append(all, scenario{"continuous", name, unitScale, 0.5, effect, allUnitCounts, func(rng *rand.Rand, unitCount int) (s study) {
				for range unitCount {
					control, change := 0.3+0.4*rng.Float64(), 0.0
					if rng.Float64() < changeRate {
						change = math.Copysign(0.3*rng.Float64(), gainShare-rng.Float64())
					}
					s.addPair(control, control+change)
				}
				return s
			}})
		}
	}
	return all
}

// listMMLUScenarios resamples real pass/fail scores of pairs of models: as single items, and as
// clusters of 50 items of one subject, with subjects drawn in proportion to their size.
func listMMLUScenarios(t *testing.T) (all []scenario) {
	scores, subjects := readMMLUScores(t)
	models := slices.Sorted(maps.Keys(scores))
	for i, model := range models[1:] {
		var population study
		var itemSubjects []string
		members := map[string][]int{}
		for _, item := range slices.Sorted(maps.Keys(scores[model])) {
			if control, shared := scores[models[i]][item]; shared {
				members[subjects[item]] = append(members[subjects[item]], len(itemSubjects))
				itemSubjects = append(itemSubjects, subjects[item])
				population.addPair(control, scores[model][item])
			}
		}
		mean := ComputeMean(population.control)
		for _, size := range []int{1, 50} {
			name := fmt.Sprintf("%s and %s, clusters of %d", models[i], model, size)
			all = append(all, scenario{"MMLU-Pro", name, unitScale, mean, ComputeMean(population.treatment) - mean, [2]int{5, 2500 / size}, func(rng *rand.Rand, unitCount int) (s study) {
				for cluster := range unitCount {
					items := members[itemSubjects[rng.IntN(len(itemSubjects))]]
					for range size {
						item := items[rng.IntN(len(items))]
						s.addPair(population.control[item], population.treatment[item])
						if size > 1 {
							s.clusters = append(s.clusters, int32(cluster))
						}
					}
				}
				return s
			}})
		}
	}
	return all
}

// readMMLUScores returns the scores by model and item, and the subject of each item.
func readMMLUScores(t *testing.T) (scores map[string]map[string]float64, subjects map[string]string) {
	file, err := os.Open(sharedtest.GetPath(t, "real/mmlu-pro/scores.csv.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	scores, subjects = map[string]map[string]float64{}, map[string]string{}
	for _, row := range rows[1:] {
		model, item := row[0], row[1]
		if scores[model] == nil {
			scores[model] = map[string]float64{}
		}
		scores[model][item] = map[string]float64{"0": 0, "1": 1}[row[3]]
		subjects[item] = row[2]
	}
	return scores, subjects
}
