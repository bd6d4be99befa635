package plan

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/interp"
	"evalsh/internal/report"
)

// fakeSession declares a plan and publishes *verdict, in place of executing Starlark.
type fakeSession struct {
	run     *Run
	verdict *string
}

func (s fakeSession) ExecFile(ctx context.Context, _ string, _ []byte) error {
	if err := s.run.DeclarePlan(ctx, Declaration{Name: "study"}); err != nil {
		return err
	}
	return s.run.Results.PublishResult(ctx, report.Item{Name: "verdict", Text: *s.verdict})
}

func (fakeSession) RunTests(context.Context, string, []byte) []interp.TestResult { return nil }

func TestVerifyPlan_DetectsChangedResult(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	verdict := "yes"
	options := Options{File: "plan.star", Stdout: io.Discard, Stderr: io.Discard}
	options.NewSession = func(run *Run) Session { return fakeSession{run, &verdict} }
	requireNoError(os.WriteFile(options.File, nil, 0o666))
	requireNoError(FreezePlan(t.Context(), options))
	run, err := OpenRun(options)
	requireNoError(err)
	receipt, err := run.FinishRun(t.Context(), run.ExecPlan(t.Context(), options.NewSession(run)))
	requireNoError(err)
	if receipt.RegistrationStatus != "frozen" {
		t.Errorf("RegistrationStatus: got %q, expected frozen", receipt.RegistrationStatus)
	}
	requireNoError(VerifyPlan(t.Context(), options))

	verdict = "no"
	const expected = `stored "yes", recomputed "no"`
	if err := VerifyPlan(t.Context(), options); err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got %v, expected %s", err, expected)
	}
}

func TestParseParam_UsesTypeOfDefault(t *testing.T) {
	for _, c := range []struct {
		text                   string
		defaultValue, expected any // expected is nil for an error
	}{
		{"true", false, true},
		{"7", "", "7"},
		{"1.5", int64(0), nil},
		{"NaN", 0.0, nil},
		{"1, 2", []any{int64(0)}, []any{int64(1), int64(2)}},
		{"1,b", []any{}, []any{"1", "b"}},
	} {
		t.Run(c.text, func(t *testing.T) {
			actual, err := parseParam(c.text, c.defaultValue)
			if diff := cmp.Diff(c.expected, actual); diff != "" {
				t.Errorf("result, with error %v (-expected +actual):\n%s", err, diff)
			}
		})
	}
}
