package stats

import (
	"math/rand/v2"
	"testing"
)

// measureSequentialCoverage returns the performance of the corrected interval after a test with 10 looks.
func measureSequentialCoverage(population scenario, unitCount, studyCount int, seed uint64) (p performance) {
	d := NewSequentialDesign(unitCount, 10, 0.95, 0)
	rng := rand.New(rand.NewPCG(seed, uint64(unitCount)))
	for range studyCount {
		adjusted, _, _ := inferSequentially(d, population.drawStudy(rng, unitCount), population.scale)
		p.addStudy(adjusted, population.effect, widthStudyCount, studyCount) // index = widthStudyCount skips the width measurement
	}
	return p
}

func TestAdjustInference_CoversOnGrid(t *testing.T) {
	for _, group := range listScenarioGroups() {
		t.Run(group.name, func(t *testing.T) {
			t.Parallel()
			checkSequentialGrid(t, group.scenarios, group.stride)
		})
	}
	t.Run("MMLU-Pro", func(t *testing.T) {
		t.Parallel()
		checkSequentialGrid(t, listMMLUScenarios(t), 3)
	})
}

// checkSequentialGrid checks the coverage on every stride-th scenario under -grid, and otherwise on an eighth of those.
func checkSequentialGrid(t *testing.T, scenarios []scenario, stride int) {
	unitCounts, step := []int{20, 50}, 8*stride
	if *fullGrid {
		unitCounts, step = []int{5, 10, 20, 50, 200}, stride
	}
	lowest, cellCount := performance{coverage95: 1, coverage90: 1}, 0
	for i := 1; i < len(scenarios); i += step {
		population := scenarios[i]
		for _, unitCount := range unitCounts {
			if unitCount < population.unitCounts[0] || unitCount > population.unitCounts[1] {
				continue
			}
			p := measureSequentialCoverage(population, unitCount, selectCount(150, 400), uint64(i))
			if !p.isCalibrated() {
				p = measureSequentialCoverage(population, unitCount, selectCount(1000, 4000), uint64(i))
			}
			if !p.isCalibrated() {
				t.Errorf("%d units of %s (%s): got coverage %.3f at 95%% and %.3f at 90%%, expected at least 0.915 and 0.87",
					unitCount, population.kind, population.name, p.coverage95, p.coverage90)
			}
			lowest.coverage95 = min(lowest.coverage95, p.coverage95)
			lowest.coverage90 = min(lowest.coverage90, p.coverage90)
			cellCount++
		}
	}
	t.Logf("lowest coverage of %d cells: %.3f at 95%%, %.3f at 90%%", cellCount, lowest.coverage95, lowest.coverage90)
}
