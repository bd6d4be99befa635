package estimate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/table"
)

func TestShuffleUnits_PreservesOrderWhenCasesChange(t *testing.T) {
	shuffleItems := func(items []string, seed uint64) (shuffled []string) {
		units, err := ShuffleUnits(t.Context(), nil, items, "", seed)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range slices.Concat(units...) {
			shuffled = append(shuffled, items[row])
		}
		return shuffled
	}
	var items []string
	for i := range 50 {
		items = append(items, fmt.Sprint(i))
	}
	original := shuffleItems(items, 0)
	if slices.Equal(original, items) || slices.Equal(original, shuffleItems(items, 1)) {
		t.Errorf("got the order %v, expected one that depends on the seed", original)
	}
	changed := slices.Clone(items[1:])
	slices.Reverse(changed)
	expected := slices.DeleteFunc(original, func(item string) bool { return item == items[0] })
	if diff := cmp.Diff(expected, shuffleItems(changed, 0)); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}

func TestRunLooks_DoesNotStopOnPlaceholders(t *testing.T) {
	const itemCount = 200
	all := simulateRecords(t, rand.New(rand.NewPCG(1, 2)), newBinomialModel(0, 0, 1), itemCount, 1, 1)
	var units [][]int
	for item := range itemCount {
		units = append(units, []int{item})
	}
	test, err := NewSequentialTest(units, SequentialOptions{Looks: 10, Level: 0.95, Lost: "drop", Empty: "drop"})
	if err != nil {
		t.Fatal(err)
	}
	for hasPlaceholders, expected := range map[bool]int{false: 2 * itemCount / 10, true: 2 * itemCount} {
		records, _, err := test.RunLooks(t.Context(), 1, func(items, _ []int) (LookResult, error) {
			return LookResult{[]*table.Table{all.SliceRows(2*items[0], 2*(items[0]+len(items)))}, hasPlaceholders}, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if records.Len() != expected {
			t.Errorf("with HasPlaceholders = %v, got %d records, expected %d", hasPlaceholders, records.Len(), expected)
		}
	}
}
