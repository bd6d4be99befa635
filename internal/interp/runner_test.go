package interp

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.starlark.net/starlark"
)

func TestRunTests_CountsFailuresPerTest(t *testing.T) {
	reportFailure := starlark.NewBuiltin("report", func(thread *starlark.Thread, _ *starlark.Builtin, _ starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		return starlark.None, ReportFailure(thread, errors.New("assertion failed"))
	})
	for name, testCase := range map[string]struct {
		source   string
		expected map[string]int
	}{
		"no test functions":         {"x = 1", map[string]int{"file": 0}},
		"continues after assertion": {"def test_a(): report(); report()\ndef test_b(): pass", map[string]int{"test_a": 2, "test_b": 0}},
		"stops at error":            {"def test_a(): 1 // 0; report()", map[string]int{"test_a": 1}},
		"top-level failure":         {"def test_a(): pass\nreport()", map[string]int{"file": 1, "test_a": 0}},
		"step limit":                {"def test_a():\n  while True: pass\ndef test_b(): pass", map[string]int{"test_a": 1, "test_b": 0}},
	} {
		t.Run(name, func(t *testing.T) {
			in := New(Config{Builtins: starlark.StringDict{"report": reportFailure}, MaxSteps: 1000})
			failureCounts := map[string]int{}
			for _, result := range in.RunTests(t.Context(), "file", []byte(testCase.source)) {
				failureCounts[result.Name] = len(result.Failures)
			}
			if diff := cmp.Diff(testCase.expected, failureCounts); diff != "" {
				t.Errorf("failure counts (-expected +got):\n%s", diff)
			}
		})
	}
}
