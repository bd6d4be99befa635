package stats

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

var fullGrid = flag.Bool("grid", false, "simulate every scenario and print the tables in docs/statistics.md")

// analysis is a default method and Student's t on one study, with the value that both estimate.
type analysis struct {
	adaptiveInference, classicalInference Inference
	trueValue                             float64
}

// analyzeStudy applies each design that is valid for s. The unpaired design takes its treatment arm from independent.
func analyzeStudy(population scenario, s, independent study) map[string]analysis {
	control, treatment := Observations{s.control, s.clusters}, Observations{s.treatment, s.clusters}
	other := Observations{independent.treatment, independent.clusters}
	scale := population.scale
	all := map[string]analysis{
		"mean":     {AdaptiveMean(control, scale), StudentT(control.computeSample()), population.mean},
		"paired":   {AdaptivePaired(control, treatment, scale), StudentT(subtractPairs(control, treatment).computeSample()), population.effect},
		"unpaired": {AdaptiveUnpaired(control, other, scale), Welch(control.computeSample(), other.computeSample()), population.effect},
	}
	if s.strata != nil {
		all["stratified"] = analysis{AdaptiveStratified(s.strata, scale), StratifiedT(s.strata), s.strataEffect}
	}
	return all
}

// performance contains a method's averages over the studies of a scenario.
type performance struct{ coverage95, coverage90, power, width float64 }

// widthStudyCount is how many studies measure the width, which varies less than coverage and costs more to compute.
const widthStudyCount = 200

// addStudy adds study number index of studyCount. A zero-width interval counts as not covering truth.
func (p *performance) addStudy(in Inference, truth float64, index, studyCount int) {
	if index < widthStudyCount {
		low, high := in.ComputeInterval(0.95)
		p.width += (high - low) / widthStudyCount
	}
	if in.Note == zeroVarianceNote {
		return
	}
	fraction, pValue := 1/float64(studyCount), in.ComputePValue(truth)
	if pValue >= 0.05 {
		p.coverage95 += fraction
	}
	if pValue >= 0.1 {
		p.coverage90 += fraction
	}
	if truth != 0 && in.ComputePValue(0) < 0.05 {
		p.power += fraction
	}
}

func (p performance) isCalibrated() bool {
	return p.coverage95 >= 0.915 && p.coverage90 >= 0.87
}

// gridCell is the result of one design on one scenario and size.
type gridCell struct{ adaptivePerformance, classicalPerformance performance }

func (c gridCell) getWidthRatio() float64 {
	return c.adaptivePerformance.width / c.classicalPerformance.width
}

func simulateCells(population scenario, unitCount, studyCount int, seed uint64) map[string]gridCell {
	cells := map[string]gridCell{}
	rng := rand.New(rand.NewPCG(seed, uint64(unitCount)))
	previous := population.drawStudy(rng, unitCount)
	for index := range studyCount {
		current := population.drawStudy(rng, unitCount)
		for design, a := range analyzeStudy(population, current, previous) {
			cell := cells[design]
			cell.adaptivePerformance.addStudy(a.adaptiveInference, a.trueValue, index, studyCount)
			cell.classicalPerformance.addStudy(a.classicalInference, a.trueValue, index, studyCount)
			cells[design] = cell
		}
		previous = current
	}
	return cells
}

// measureCells simulates 400 studies, and then 4000 if any cell fails the coverage or width limit.
func measureCells(population scenario, unitCount int, seed uint64) map[string]gridCell {
	cells := simulateCells(population, unitCount, 400, seed)
	for _, cell := range cells {
		tooWide := unitCount >= 20 && cell.classicalPerformance.coverage95 >= 0.93 && cell.getWidthRatio() > population.getWidthLimit()
		if tooWide || !cell.adaptivePerformance.isCalibrated() {
			return simulateCells(population, unitCount, 4000, seed)
		}
	}
	return cells
}

// checkGrid checks each design's coverage and width, on every scenario under -grid and otherwise on every stride-th.
func checkGrid(t *testing.T, scenarios []scenario, stride int) {
	unitCounts := []int{5, 20, 50}
	if *fullGrid {
		unitCounts, stride = []int{5, 10, 20, 50, 200}, 1
	}
	type summary struct{ coverage95, coverage90, classicalCoverage, widthRatios, powerLosses []float64 }
	summaries := map[string]*summary{}
	for i := 0; i < len(scenarios); i += stride {
		population := scenarios[i]
		if summaries[population.kind] == nil {
			summaries[population.kind] = &summary{}
		}
		s := summaries[population.kind]
		for _, unitCount := range unitCounts {
			if unitCount < population.unitCounts[0] || unitCount > population.unitCounts[1] {
				continue
			}
			for design, cell := range measureCells(population, unitCount, uint64(i)) {
				name := fmt.Sprintf("%s on %d units of %s (%s)", design, unitCount, population.kind, population.name)
				if !cell.adaptivePerformance.isCalibrated() {
					t.Errorf("%s: got coverage %.3f at 95%% and %.3f at 90%%, expected at least 0.915 and 0.87", name, cell.adaptivePerformance.coverage95, cell.adaptivePerformance.coverage90)
				}
				s.coverage95 = append(s.coverage95, cell.adaptivePerformance.coverage95)
				s.coverage90 = append(s.coverage90, cell.adaptivePerformance.coverage90)
				s.classicalCoverage = append(s.classicalCoverage, cell.classicalPerformance.coverage95)
				if unitCount < 20 || cell.classicalPerformance.coverage95 < 0.93 {
					continue
				}
				if ratio, limit := cell.getWidthRatio(), population.getWidthLimit(); ratio > limit {
					t.Errorf("%s: got %.2f times the width of t, which covers %.3f, expected at most %v", name, ratio, cell.classicalPerformance.coverage95, limit)
				}
				s.widthRatios = append(s.widthRatios, cell.getWidthRatio())
				if design != "mean" && population.effect != 0 {
					s.powerLosses = append(s.powerLosses, cell.classicalPerformance.power-cell.adaptivePerformance.power)
				}
			}
		}
	}
	if !*fullGrid {
		return
	}
	for _, kind := range slices.Sorted(maps.Keys(summaries)) {
		s := summaries[kind]
		slices.Sort(s.widthRatios)
		fmt.Printf("| %s | %.1f%% | %.1f%% | %.0f%% | %.2f | %.2f | %.0f |\n", kind,
			100*slices.Min(s.coverage95), 100*slices.Min(s.coverage90), 100*slices.Min(s.classicalCoverage),
			s.widthRatios[len(s.widthRatios)/2], slices.Max(s.widthRatios), 100*slices.Max(s.powerLosses))
	}
}

// scenarioGroup is a part of the grid. Without -grid, only every stride-th scenario is simulated.
type scenarioGroup struct {
	name      string
	scenarios []scenario
	stride    int
}

func listScenarioGroups() []scenarioGroup {
	return []scenarioGroup{
		{"pass or fail", listBinomialScenarios("pass/fail", Design{Repeats: 1, Criteria: 1}), 7},
		{"repeats", slices.Concat(
			listBinomialScenarios("3 or 5 repeats", Design{Repeats: 3, Criteria: 1}, Design{Repeats: 5, Criteria: 1}),
			listBinomialScenarios("16 repeats", Design{Repeats: 16, Criteria: 1}),
			listBinomialScenarios("4 criteria", Design{Repeats: 1, Criteria: 4}, Design{Repeats: 5, Criteria: 4})), 7},
		{"graded scores", slices.Concat(listLatentScenarios(), listSparseScenarios()), 3},
		{"unbounded", listUnboundedScenarios(), 2},
		{"clusters", slices.Concat(
			listClusterScenarios("clusters of 1 to 5", 0.5, 1, 2, 3, 4, 5),
			listClusterScenarios("clusters of 50 to 250", 0.1, 50, 100, 150, 200, 250),
			listClusterScenarios("clusters of 2 to 100", 0.1, 2, 5, 10, 20, 100, 3, 4, 8, 6, 10)), 5},
	}
}

func TestDefaults_CoverAndStayNarrowOnGrid(t *testing.T) {
	for _, group := range listScenarioGroups() {
		t.Run(group.name, func(t *testing.T) {
			t.Parallel()
			checkGrid(t, group.scenarios, group.stride)
		})
	}
	t.Run("MMLU-Pro", func(t *testing.T) {
		t.Parallel()
		checkGrid(t, listMMLUScenarios(t), 3)
	})
}

func TestAdaptivePaired_HasPowerNearT(t *testing.T) {
	tenPoints := Scale{1, 10}
	for _, c := range []struct {
		name       string
		unitCount  int
		population scenario
	}{
		{"23 subjects × 250 items", 23, newClusterScenario("", Design{Rate: 0.6, Effect: 0.025, Spread: 0.1}, 250)},
		{"50 items scored 1 to 10", 50, newLatentScenario("", tenPoints, tenPoints.roundScore, 7, 1, 0.5, 0.35)},
		{"50 items × 16 repeats", 50, newBinomialScenario("", Design{Repeats: 16, Criteria: 1, Rate: 0.6, Effect: 0.05, Spread: 0.5})},
		{"50 similarity scores", 50, newLatentScenario("", unitScale, unitScale.clampValue, 0.8, 0.03, 0.03, 0.02)},
	} {
		t.Run(c.name, func(t *testing.T) {
			cell := simulateCells(c.population, c.unitCount, 1000, 1)["paired"]
			t.Logf("power %.3f against %.3f for t, at %.2f times its width", cell.adaptivePerformance.power, cell.classicalPerformance.power, cell.getWidthRatio())
			if cell.adaptivePerformance.power < cell.classicalPerformance.power-0.04 || cell.getWidthRatio() > 1.1 {
				t.Errorf("adaptive interval: got power %.3f and width ratio %.3f, expected at least %.3f and at most 1.1", cell.adaptivePerformance.power, cell.getWidthRatio(), cell.classicalPerformance.power-0.04)
			}
		})
	}
}

func TestDefaults_CoverWhereFewClustersHoldMostItems(t *testing.T) {
	for _, shape := range []struct{ largeCount, largeSize, singletonCount int }{{1, 19, 19}, {1, 60, 60}, {5, 12, 20}} {
		sizes := slices.Concat(slices.Repeat([]int{shape.largeSize}, shape.largeCount), slices.Repeat([]int{1}, shape.singletonCount))
		for _, d := range []Design{{Rate: 0.5}, {Rate: 0.2, Effect: 0.6}, {Rate: 0.8, Effect: 0.18}} {
			d.Identical = true // every item of a cluster has the same score, which is the hardest case
			cells := simulateCells(newClusterScenario("", d, sizes...), len(sizes), 1000, 1)
			for _, design := range []string{"mean", "paired"} {
				if got := cells[design].adaptivePerformance; !got.isCalibrated() {
					t.Errorf("%s on %+v, %+v: got coverage %.3f at 95%% and %.3f at 90%%, expected calibrated intervals", design, shape, d, got.coverage95, got.coverage90)
				}
			}
		}
	}
}
