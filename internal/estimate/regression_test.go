package estimate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"evalsh/internal/table"
)

// An item that the baseline passes is failed with probability 0.05 + loss, and the reverse with probability 0.05.
func TestCheckRegression_BoundsBothErrorRates(t *testing.T) {
	const trialCount, margin = 300, 0.05
	for _, test := range []struct {
		itemCount                int
		loss                     float64
		minPassRate, maxPassRate float64
	}{{200, margin, 0, 0.05}, {200, 0, 0.3, 1}, {500, 0, 0.8, 1}} {
		t.Run(fmt.Sprintf("%d items with loss %v", test.itemCount, test.loss), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			passCount := 0
			for range trialCount {
				var rows [2][]table.Dict
				for item := range test.itemCount {
					scores := [2]float64{1, 1}
					if draw := random.Float64(); draw < 0.05 {
						scores[control] = 0
					} else if draw < 0.1+test.loss {
						scores[treatment] = 0
					}
					for i, score := range scores {
						rows[i] = append(rows[i], table.Dict{newEntry("item", item), newEntry("score", score)})
					}
				}
				baseline, _ := table.FromRows(rows[control])
				current, _ := table.FromRows(rows[treatment])
				result, err := CheckRegression(t.Context(), current, baseline, NewDefaultOptions().Options, margin)
				if err != nil {
					t.Fatal(err)
				}
				if getCellValue(result, "verdict", 0) == VerdictPass {
					passCount++
				}
			}
			rate := float64(passCount) / trialCount
			t.Logf("pass rate %.3f", rate)
			if rate < test.minPassRate || rate > test.maxPassRate {
				t.Errorf("pass rate: got %v, expected %v to %v", rate, test.minPassRate, test.maxPassRate)
			}
		})
	}
}
