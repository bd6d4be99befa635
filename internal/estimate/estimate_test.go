package estimate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
)

// Further tests call these functions through the builtins, in builtins/testdata/stats_test.star.

func drawRecords(t *rapid.T) (rows []table.Dict) {
	score := rapid.SampledFrom([]any{0.0, 0.25, 1.0, nil})
	for item := range rapid.IntRange(1, 8).Draw(t, "items") {
		for _, arm := range []string{"control", "treatment", "other"} {
			for repeat := range rapid.IntRange(max(0, 1-item), 3).Draw(t, "repeats") {
				rows = append(rows, table.Dict{newEntry("item", item), newEntry("arm", arm), newEntry("repeat", repeat), newEntry("score", score.Draw(t, "score"))})
			}
		}
	}
	return rapid.Permutation(rows).Draw(t, "rows")
}

// computeNaivePaired is a map-based reference for the paired estimate. A lost record receives its arm's value in
// imputedValues, or is dropped if there is none.
func computeNaivePaired(rows []table.Dict, imputedValues map[any]float64) float64 {
	sums, counts := map[[2]any]float64{}, map[[2]any]float64{}
	for _, row := range rows {
		score, known := row[3].Value.(float64)
		if !known {
			score, known = imputedValues[row[1].Value]
		}
		if cell := [2]any{row[0].Value, row[1].Value}; known {
			sums[cell] += score
			counts[cell]++
		}
	}
	var total, pairs float64
	for cell := range counts {
		if partner := [2]any{cell[0], "control"}; cell[1] == "treatment" && counts[partner] > 0 {
			total += sums[cell]/counts[cell] - sums[partner]/counts[partner]
			pairs++
		}
	}
	return total / pairs
}

func TestComparePaired_MatchesReferenceInAnyRowOrder(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		rows := drawRecords(t)
		records, err := table.FromRows(rows)
		if err != nil {
			t.Fatal(err)
		}
		result, err := ComparePaired(ctx, records, NewDefaultOptions())
		if err != nil {
			t.Fatal(err)
		}
		for name, imputedValues := range map[string]map[any]float64{
			"estimate": nil, "worst_low": {"control": 1, "treatment": 0}, "worst_high": {"control": 0, "treatment": 1},
		} {
			got, defined := toNumber(getCellValue(result, name, 0))
			if expected := computeNaivePaired(rows, imputedValues); defined == math.IsNaN(expected) || math.Abs(got-expected) > 1e-12 {
				t.Errorf("%s: got %v, expected %v", name, getCellValue(result, name, 0), expected)
			}
		}
	})
}

func TestListPairs_IncludesUnmatchedItems(t *testing.T) {
	var rows []table.Dict
	for i, score := range []any{0.0, 1.0, 0.5, nil} {
		rows = append(rows, table.Dict{newEntry("item", i/2), newEntry("arm", []string{"control", "treatment"}[i%2]), newEntry("score", score)})
	}
	records, _ := table.FromRows(rows)
	pairs, err := ListPairs(t.Context(), records, NewDefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	got, _ := pairs.GetRows()
	if expected := "[[{item 0} {control_mean 0} {treatment_mean 1}] [{item 1} {control_mean 0.5} {treatment_mean <nil>}]]"; fmt.Sprint(got) != expected {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

// BenchmarkPaired has 54 groups of 2,000 items, with 5 repeats in each arm and 1% lost.
func BenchmarkPaired(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	records := new(table.Table)
	for _, c := range []struct {
		name  string
		value func(row int) any
	}{
		{"cell", func(row int) any { return int64(row / 10 % 54) }},
		{"item", func(row int) any { return int64(row / 540) }},
		{"arm", func(row int) any { return int64(row / 5 % 2) }},
		{"repeat", func(row int) any { return int64(row % 5) }},
		{"score", func(int) any { return []any{0.0, 1.0, nil}[rng.IntN(101)/50] }},
	} {
		values := make([]any, 1_080_000)
		for row := range values {
			values[row] = c.value(row)
		}
		var err error
		if records, err = withValues(records, c.name, values); err != nil {
			b.Fatal(err)
		}
	}
	c := NewDefaultOptions()
	c.By = []string{"cell"}
	c.Control = int64(0)
	c.Treatment = int64(1)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ComparePaired(b.Context(), records, c); err != nil {
			b.Fatal(err)
		}
	}
}
