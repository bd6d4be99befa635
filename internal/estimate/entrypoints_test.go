package estimate

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evalsh/internal/table"
)

// buildTable returns a table of rows, each of which has a value for each of names.
func buildTable(t *testing.T, names []string, rows ...[]any) *table.Table {
	t.Helper()
	dicts := make([]table.Dict, len(rows))
	for i, row := range rows {
		for j, name := range names {
			dicts[i] = append(dicts[i], newEntry(name, row[j]))
		}
	}
	result, err := table.FromRows(dicts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// buildRepeatedRecords returns 3 items × 2 repeats. The items' means are
// 0, 0.5 and 0.5 under the control, and 0.5, 1 and 0.5 under the treatment.
func buildRepeatedRecords(t *testing.T) *table.Table {
	t.Helper()
	var rows [][]any
	for i, score := range []float64{0, 0, 0, 1, 1, 0, 1, 0, 1, 1, 0, 1} {
		rows = append(rows, []any{[]string{"control", "treatment"}[i/6], i / 2 % 3, i % 2, score})
	}
	return buildTable(t, []string{"arm", "item", "repeat", "score"}, rows...)
}

// Each expected value is derived from the statistic's textbook formula.
func TestEntryPoints_MatchClosedForms(t *testing.T) {
	ctx := t.Context()
	records := buildRepeatedRecords(t)
	defaults := NewDefaultOptions()
	byArm := defaults.Options
	byArm.By = []string{"arm"}
	student := defaults
	student.Method = "t"
	labels := buildTable(t, []string{"a", "b"}, []any{1, 1}, []any{1, 0}, []any{0, 0}, []any{0, 0})
	pValues := buildTable(t, []string{"p"}, []any{0.04}, []any{0.01}, []any{0.03})
	// The differences 0.5, 0.5 and 0 give t = 2, and Student's t with 2 degrees of freedom has this tail.
	computeTail := func(x float64) float64 { return (1 - x/math.Sqrt(2+x*x)) / 2 }

	for name, test := range map[string]struct {
		computeResult func() (*table.Table, error)
		expected      map[string][]float64
	}{
		"ComputeMean": {
			func() (*table.Table, error) { return ComputeMean(ctx, records, byArm, nil) },
			map[string][]float64{"estimate": {1.0 / 3, 2.0 / 3}, "se": {1.0 / 6, 1.0 / 6}, "n": {3, 3}},
		},
		"ComparePaired": {
			func() (*table.Table, error) { return ComparePaired(ctx, records, student) },
			map[string][]float64{"estimate": {1.0 / 3}, "se": {1.0 / 6}, "p": {2 * computeTail(2)}},
		},
		"CompareUnpaired by item": {
			func() (*table.Table, error) { return CompareUnpaired(ctx, records, defaults, "item") },
			map[string][]float64{"estimate": {1.0 / 3}, "se": {math.Sqrt2 / 6}, "n": {6}},
		},
		"CompareUnpaired by record": {
			func() (*table.Table, error) { return CompareUnpaired(ctx, records, defaults, "record") },
			map[string][]float64{"se": {math.Sqrt(2 * (4.0 / 15) / 6)}, "n": {12}},
		},
		"CompareStratified": { // four cells whose mean has variance 0.25, each with weight 1/3
			func() (*table.Table, error) { return CompareStratified(ctx, records, defaults, "item", "evalsh") },
			map[string][]float64{"estimate": {1.0 / 3}, "se": {1.0 / 3}, "n": {12}},
		},
		"ComparePairwise": {
			func() (*table.Table, error) { return ComparePairwise(ctx, records, student, true, "holm", false) },
			map[string][]float64{"estimate": {1.0 / 3}, "p_adjusted": {2 * computeTail(2)}},
		},
		"CheckEquivalence": { // (0.5 − 1/3) / (1/6) = 1
			func() (*table.Table, error) { return CheckEquivalence(ctx, records, student, 0.5, true) },
			map[string][]float64{"level": {0.9}, "p": {computeTail(1)}},
		},
		"ComputePassAtK": {
			func() (*table.Table, error) { return ComputePassAtK(ctx, records, byArm, []int{1, 2}) },
			map[string][]float64{"estimate": {1.0 / 3, 2.0 / 3, 2.0 / 3, 1}},
		},
		"ComputePassHatK": {
			func() (*table.Table, error) { return ComputePassHatK(ctx, records, byArm, []int{2}) },
			map[string][]float64{"estimate": {0, 1.0 / 3}},
		},
		"ComputeKappa": { // chance agreement is 0.5
			func() (*table.Table, error) {
				return ComputeKappa(ctx, labels, Raters{A: "a", B: "b", Level: 0.95, Lost: "drop"})
			},
			map[string][]float64{"agreement": {0.75}, "estimate": {0.5}},
		},
		"AdjustPValues by holm": {
			func() (*table.Table, error) { return AdjustPValues(ctx, pValues, "holm", nil) },
			map[string][]float64{"p_adjusted": {0.06, 0.03, 0.06}},
		},
		"AdjustPValues by bh": {
			func() (*table.Table, error) { return AdjustPValues(ctx, pValues, "bh", nil) },
			map[string][]float64{"p_adjusted": {0.04, 0.03, 0.04}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := test.computeResult()
			if err != nil {
				t.Fatal(err)
			}
			got := map[string][]float64{}
			for column := range test.expected {
				if got[column], err = result.GetFloats(ctx, column); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(test.expected, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestSimulateStudies_CountsVerdictsAtEachEffect(t *testing.T) {
	study := Study{Items: 20, Repeats: 1, ClusterSize: 1, Looks: 1, Criteria: 1, Scale: [2]float64{0, 1}, Arms: [2]string{"control", "treatment"}}
	// At a control rate of 0, every pair is tied under effect 0 and gained under effect 1.
	rehearsal := Rehearsal{Effects: []float64{0, 1}, Studies: 5}
	result, err := SimulateStudies(t.Context(), study, rehearsal, func(records *table.Table) (any, error) {
		return ComparePaired(t.Context(), records, NewDefaultOptions())
	})
	if err != nil {
		t.Fatal(err)
	}
	var got [][]any
	for row := range result.Len() {
		got = append(got, []any{getCellValue(result, "effect", row), getCellValue(result, "verdict", row), getCellValue(result, "share", row)})
	}
	expected := [][]any{{0.0, "higher", 0.0}, {0.0, "no clear difference", 1.0}, {1.0, "higher", 1.0}, {1.0, "no clear difference", 0.0}}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}

func TestComparePaired_RejectsInvalidOptions(t *testing.T) {
	records := buildRepeatedRecords(t)
	for expected, modify := range map[string]func(*Comparison){
		"level: got 95, expected a fraction":       func(c *Comparison) { c.Level = 95 },
		"iterations: got 1, expected 100":          func(c *Comparison) { c.Iterations = 1 },
		"scale: got (1, 0), expected (low, high)":  func(c *Comparison) { c.Scale = &[2]float64{1, 0} },
		`by: got "arm", which is also the compare`: func(c *Comparison) { c.By = []string{"arm"} },
		`control and treatment are both "control"`: func(c *Comparison) { c.Treatment = "control" },
	} {
		t.Run(expected, func(t *testing.T) {
			options := NewDefaultOptions()
			modify(&options)
			_, err := ComparePaired(t.Context(), records, options)
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got error %v, expected %q", err, expected)
			}
		})
	}
}
