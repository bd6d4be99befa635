package stats

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evalsh/internal/sharedtest"
)

// selectCount returns full under -grid, and otherwise quick.
func selectCount(quick, full int) int {
	if *fullGrid {
		return full
	}
	return quick
}

// runSequentialStudy applies d to the units of s in order. Clusters must be numbered consecutively from 0.
func runSequentialStudy(d SequentialDesign, s study, scale Scale) (look Look, control, treatment Observations) {
	for i := 0; look.Reason == ""; i++ {
		count := d.UnitCounts[i]
		var clusters []int32
		if s.clusters != nil {
			count, _ = slices.BinarySearch(s.clusters, int32(count))
			clusters = s.clusters[:count]
		}
		control, treatment = Observations{s.control[:count], clusters}, Observations{s.treatment[:count], clusters}
		look = d.AnalyzeLook(i+1, control, treatment, scale)
	}
	return look, control, treatment
}

// inferSequentially returns the corrected and the uncorrected inference of s under d, and the number of pairs used.
func inferSequentially(d SequentialDesign, s study, scale Scale) (adjusted, naive Inference, pairCount int) {
	look, control, treatment := runSequentialStudy(d, s, scale)
	naive = AdaptivePaired(control, treatment, scale)
	return d.AdjustInference(naive, look), naive, len(control.Values)
}

// getVerdict returns the sign of a difference that is significant at 0.05, and otherwise 0.
func getVerdict(in Inference) float64 {
	if in.ComputePValue(0) < 0.05 {
		return math.Copysign(1, in.Estimate)
	}
	return 0
}

func TestComputeBoundaries_MatchesPublishedValues(t *testing.T) {
	spendPocock := func(alpha, fraction float64) float64 { return alpha * math.Log(1+(math.E-1)*fraction) }
	for name, test := range map[string]struct{ actual, expected []float64 }{
		"O'Brien-Fleming, from SAS": {NewSequentialDesign(400, 4, 0.95, 0).Boundaries, []float64{4.33263, 2.96333, 2.35902, 2.01409}},
		"Pocock, from rpact":        {computeBoundaries([]float64{0.4, 0.7}, 0.025, spendPocock), []float64{2.223875, 2.3050796}},
		"one look":                  {NewSequentialDesign(400, 1, 0.95, 0).Boundaries, []float64{1.959964}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.expected, test.actual, cmpopts.EquateApprox(0, 5e-4)); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}

type replayedStudy struct {
	group string
	study study
}

// readBBHStudies returns direct against chain-of-thought prompting on each task, graded as the authors did.
func readBBHStudies(t *testing.T) (all []replayedStudy) {
	directory := sharedtest.GetPath(t, "real/bbh")
	paths, _ := filepath.Glob(filepath.Join(directory, "cot", "*.json"))
	readScores := func(path string, extractAnswer func(string) string) (scores []float64) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var file struct {
			Outputs []struct{ Prediction, Target string }
		}
		if err := json.Unmarshal(data, &file); err != nil {
			t.Fatal(err)
		}
		for _, output := range file.Outputs {
			scores = append(scores, map[bool]float64{true: 1}[extractAnswer(output.Prediction) == output.Target])
		}
		return scores
	}
	for _, path := range paths {
		all = append(all, replayedStudy{"BBH", study{
			control: readScores(filepath.Join(directory, "direct", filepath.Base(path)), strings.TrimSpace),
			treatment: readScores(path, func(text string) string {
				_, answer, _ := strings.CutLast(text, "So the answer is ")
				return strings.TrimSuffix(strings.TrimSpace(answer), ".")
			}),
		}})
	}
	return all
}

// readMMLUStudies returns a study for each subject and each of three pairs of related models.
func readMMLUStudies(t *testing.T) (all []replayedStudy) {
	scores, subjects := readMMLUScores(t)
	for _, models := range [][2]string{
		{"Meta-Llama-3_1-8B", "Meta-Llama-3_1-8B-Instruct"}, {"gemini-1.5-flash-002", "gemini-1.5-pro-002"}, {"Meta-Llama-3-70B", "Meta-Llama-3_1-70B"},
	} {
		studies := map[string]study{}
		for _, item := range slices.Sorted(maps.Keys(scores[models[0]])) {
			if treatment, isShared := scores[models[1]][item]; isShared {
				s := studies[subjects[item]]
				s.addPair(scores[models[0]][item], treatment)
				studies[subjects[item]] = s
			}
		}
		for _, subject := range slices.Sorted(maps.Keys(studies)) {
			all = append(all, replayedStudy{models[0] + " and " + models[1], studies[subject]})
		}
	}
	return all
}

func TestSequentialDesign_SavesCallsOnPublishedScores(t *testing.T) {
	type totals struct{ runs, agreements, usedPairs, plannedPairs, usedFractions float64 }
	groups := map[string]totals{}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, replayed := range slices.Concat(readBBHStudies(t), readMMLUStudies(t)) {
		s := replayed.study
		n := len(s.control)
		d := NewSequentialDesign(n, 10, 0.95, 0)
		expected := getVerdict(AdaptivePaired(Observations{Values: s.control}, Observations{Values: s.treatment}, unitScale))
		for range selectCount(20, 200) {
			rng.Shuffle(n, func(i, k int) {
				s.control[i], s.control[k] = s.control[k], s.control[i]
				s.treatment[i], s.treatment[k] = s.treatment[k], s.treatment[i]
			})
			adjusted, _, pairCount := inferSequentially(d, s, unitScale)
			for _, name := range []string{replayed.group, "all"} {
				sum := groups[name]
				sum.runs++
				sum.usedPairs += float64(pairCount)
				sum.plannedPairs += float64(n)
				sum.usedFractions += float64(pairCount) / float64(n)
				if getVerdict(adjusted) == expected {
					sum.agreements++
				}
				groups[name] = sum
			}
		}
	}
	for name, sum := range groups {
		t.Logf("%s: %.3f of the calls (%.3f per study), same verdict in %.3f of %v runs", name, sum.usedPairs/sum.plannedPairs, sum.usedFractions/sum.runs, sum.agreements/sum.runs, sum.runs)
	}
	if all := groups["all"]; max(all.usedPairs/all.plannedPairs, all.usedFractions/all.runs) > 0.6 || all.agreements/all.runs < 0.92 {
		t.Errorf("sequential test: got call fraction %v and verdict agreement %v, expected at most 0.6 and at least 0.92", max(all.usedPairs/all.plannedPairs, all.usedFractions/all.runs), all.agreements/all.runs)
	}
}

func TestSequentialDesign_HasStatedErrorRatesAndLessBias(t *testing.T) {
	const itemCount = 400
	d := NewSequentialDesign(itemCount, 10, 0.95, 0)
	distribution := d.NewStoppingDistribution(0)
	studyCount := float64(selectCount(500, 10_000))
	for _, effect := range []float64{0, 0.02, 0.05, 0.1, 0.15, 0.25} {
		t.Run(fmt.Sprint(effect), func(t *testing.T) {
			population := newBinomialScenario("", Design{Repeats: 1, Criteria: 1, Rate: 0.5, Effect: effect})
			rng := rand.New(rand.NewPCG(1, 2))
			var power, fixedPower, naivePower, coverage, used, bias, naiveBias float64
			for range int(studyCount) {
				s := population.drawStudy(rng, itemCount)
				adjusted, naive, pairCount := inferSequentially(d, s, unitScale)
				power += math.Abs(getVerdict(adjusted)) / studyCount
				naivePower += math.Abs(getVerdict(naive)) / studyCount
				fixedPower += math.Abs(getVerdict(AdaptivePaired(Observations{Values: s.control}, Observations{Values: s.treatment}, unitScale))) / studyCount
				used += float64(pairCount) / itemCount / studyCount
				bias += (adjusted.Estimate - effect) / studyCount
				naiveBias += (naive.Estimate - effect) / studyCount
				if adjusted.ComputePValue(effect) >= 0.05 {
					coverage += 1 / studyCount
				}
			}
			t.Logf("calls %.3f, power %.4f (fixed %.4f, naive %.4f), coverage %.4f, bias %.4f (naive %.4f)", used, power, fixedPower, naivePower, coverage, bias, naiveBias)
			drift := effect / math.Sqrt((0.5-effect*effect)/itemCount)
			if math.Abs(coverage-0.95) > 3*math.Sqrt(0.05*0.95/studyCount)+0.005 {
				t.Errorf("coverage = %.3f, expected 0.95", coverage)
			}
			if expected := distribution.ComputeExpectedFraction(drift); math.Abs(used-expected) > 0.02 {
				t.Errorf("fraction of items used: got %.3f, expected %.3f", used, expected)
			}
			if power < fixedPower-0.07 || effect >= 0.1 && math.Abs(bias) > naiveBias/2 {
				t.Errorf("sequential test: got power %.3f and bias %.3f, expected at least %.3f and at most %.3f", power, bias, fixedPower-0.07, naiveBias/2)
			}
		})
	}
}

func TestSequentialDesign_RarelyFindsEquivalenceAtMargin(t *testing.T) {
	const margin = 0.1
	studyCount := float64(selectCount(150, 4000))
	for _, test := range []struct {
		itemCount                      int
		rate, effect, minRate, maxRate float64
	}{{60, 1, -margin, 0, 0.07}, {600, 0.5, margin, 0, 0.07}, {2000, 0.5, 0, 0.9, 1}} {
		d := NewSequentialDesign(test.itemCount, 10, 0.95, margin)
		population := newBinomialScenario("", Design{Repeats: 1, Criteria: 1, Rate: test.rate, Effect: test.effect})
		rng := rand.New(rand.NewPCG(1, 2))
		var count, used float64
		for range int(studyCount) {
			look, control, treatment := runSequentialStudy(d, population.drawStudy(rng, test.itemCount), unitScale)
			used += float64(len(control.Values)) / float64(test.itemCount) / studyCount
			if d.AdjustInference(ExactPaired(control, treatment, unitScale), look).ComputeEquivalencePValue(margin) < 0.05 {
				count++
			} else if look.Reason == StopEquivalence {
				t.Errorf("%+v: got an equivalence stop %+v, expected none unless the adjusted test shows equivalence", test, look)
			}
		}
		t.Logf("%+v: equivalent in %.3f, with %.3f of the calls", test, count/studyCount, used)
		if rate := count / studyCount; rate < test.minRate || rate > test.maxRate {
			t.Errorf("%+v: got equivalence in %.3f of the studies, expected %v to %v", test, rate, test.minRate, test.maxRate)
		}
	}
}

func TestAdjustInference_AgreesWithStopReason(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		itemCount := 2 + rng.IntN(150)
		d := NewSequentialDesign(itemCount, 1+rng.IntN(20), 0.95, 0)
		population := newBinomialScenario("", Design{Repeats: 1, Criteria: 1 + rng.IntN(3), Rate: 0.1, Effect: 0.9 * math.Pow(rng.Float64(), 3)})
		look, control, treatment := runSequentialStudy(d, population.drawStudy(rng, itemCount), unitScale)
		in := d.AdjustInference(AdaptivePaired(control, treatment, unitScale), look)
		low, high := in.ComputeInterval(0.95)
		isSignificant := in.ComputePValue(0) < 0.05
		if isSignificant != (low > 0 || high < 0) || look.Reason != StopLastLook && isSignificant != (look.Reason == StopDifference) {
			t.Errorf("%d items, %+v: got p = %v and the interval %v to %v, expected both to agree with the stop reason", itemCount, look, in.ComputePValue(0), low, high)
		}
	}
}
