package display

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/table"
)

func TestRenderIntervals_UsesEachResultsReference(t *testing.T) {
	newResult := func(low, estimate, high float64, against any) Result {
		return NewResult(table.Dict{{Key: "estimate", Value: estimate}, {Key: "low", Value: low}, {Key: "high", Value: high}, {Key: "against", Value: against}}, nil)
	}
	for name, test := range map[string]struct {
		results  []Result
		expected []string
	}{
		"shared": {
			[]Result{newResult(0.25, 0.625, 0.75, 0.5), newResult(0.25, 0.3, 0.35, 0.5)},
			[]string{"    0.5     ", "├────┼──●─┤ ", "├●┤  │      "},
		},
		"different": {
			[]Result{newResult(90, 96, 110, 100.0), newResult(0.2, 0.6, 1, nil)},
			[]string{"  against   ", "├──●─┼────┤ ", "     │├─●─┤ "},
		},
	} {
		t.Run(name, func(t *testing.T) {
			heading, lines := (&Grid{Results: test.results}).RenderIntervals(12)
			if diff := cmp.Diff(test.expected, append([]string{heading}, lines...)); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}
