package wire

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSumUsage_LeavesTotalUnknownIfAnyCallLacksIt(t *testing.T) {
	one := new(int64(1))
	complete := Usage{Input: one, Output: one, CacheRead: one}
	for name, test := range map[string]struct {
		calls    []Usage
		expected Usage
	}{
		"no calls":      {nil, Usage{}},
		"no output":     {[]Usage{complete, {Input: one}}, Usage{Input: new(int64(2)), CacheRead: one}},
		"first unknown": {[]Usage{{}, complete}, Usage{CacheRead: one}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.expected, SumUsage(test.calls)); diff != "" {
				t.Errorf("SumUsage (-expected +got):\n%s", diff)
			}
		})
	}
}
