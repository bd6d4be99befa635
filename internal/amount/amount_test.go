package amount

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSums_HandleUnknownTerms(t *testing.T) {
	for name, test := range map[string]struct {
		terms                         []*float64
		expectedAll, expectedReported *float64
	}{
		"no terms":      {nil, new(0.0), nil},
		"all known":     {[]*float64{new(1.5), new(2.0)}, new(3.5), new(3.5)},
		"first unknown": {[]*float64{nil, new(2.0)}, nil, new(2.0)},
		"last unknown":  {[]*float64{new(1.5), nil}, nil, new(1.5)},
		"all unknown":   {[]*float64{nil, nil}, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.expectedAll, SumAll(test.terms...)); diff != "" {
				t.Errorf("SumAll (-expected +got):\n%s", diff)
			}
			if diff := cmp.Diff(test.expectedReported, SumReported(test.terms...)); diff != "" {
				t.Errorf("SumReported (-expected +got):\n%s", diff)
			}
		})
	}
}
