package plan

import (
	"context"
	"errors"
	"fmt"
	"os"

	"evalsh/internal/interp"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
)

// RunTestFile runs the test file options.File. Its tests can replay recorded calls, but make none.
func RunTestFile(ctx context.Context, options Options) ([]interp.TestResult, error) {
	return runTestModule(ctx, options, newSource(options, nil))
}

// runTestModule runs the test file options.File under the manifest of planSource, if it has one.
func runTestModule(ctx context.Context, options Options, planSource *source) (results []interp.TestResult, err error) {
	options.Args = nil
	r := newRun(options, planSource)
	err = r.runTemporarily(temporaryRun{usesStore: !r.env.mode.IsFrozen}, func() error {
		src, err := r.ReadModule(options.File)
		if err == nil {
			results = options.NewSession(r).RunTests(ctx, options.File, src)
		}
		return errors.Join(err, context.Cause(ctx))
	})
	return results, err
}

// RunTests runs the tests that were frozen with the plan, under its access policy, and returns their count and an
// error that lists the failures. It does nothing for an unfrozen plan.
func (r *Run) RunTests(ctx context.Context) (testCount int, err error) {
	if !r.env.mode.IsFrozen {
		return 0, nil
	}
	_, testFiles, err := r.env.source.listModules()
	if err != nil {
		return 0, err
	}
	var failures []string
	options := r.Options
	options.discardOutput()
	for _, testFile := range testFiles {
		options.File = testFile
		results, err := runTestModule(ctx, options, r.env.source)
		if err != nil {
			return 0, err
		}
		for _, result := range results {
			for _, failure := range result.Failures {
				failures = append(failures, fmt.Sprintf("%s: %v", result.Name, failure))
			}
		}
		testCount += len(results)
	}
	return testCount, textfmt.NewListError("the plan's tests fail", failures)
}

// CheckPlan returns an error unless the plan is frozen and unchanged, its tests pass and its pins are satisfied.
func CheckPlan(ctx context.Context, options Options) error {
	r, err := OpenRun(options)
	if err != nil {
		return err
	}
	if !r.env.mode.IsFrozen {
		return newNotFrozenError(options.File)
	}
	testCount, err := r.RunTests(ctx)
	if err != nil {
		return err
	}
	r.Options.discardOutput()
	err = r.runTemporarily(temporaryRun{}, func() error {
		// The script runs only to collect its pins, so an error after plan() is left for a real run to report.
		if err := r.ExecPlan(ctx, options.NewSession(r)); err != nil && r.env.declaration == nil {
			return err
		}
		return errors.Join(context.Cause(ctx), r.checkPins(ctx))
	})
	if err != nil {
		return err
	}
	planManifest := r.env.source.manifest
	fmt.Fprintf(options.Stdout, "ok: plan %s, %s unchanged, %s passed, %s held\n", runlog.ShortenID(planManifest.ID),
		textfmt.FormatCount(len(planManifest.Files), "file"), textfmt.FormatCount(testCount, "test"), textfmt.FormatCount(len(r.pins), "pin"))
	return nil
}

func newNotFrozenError(planPath string) error {
	if _, err := os.Stat(planPath); err != nil {
		return err
	}
	return fmt.Errorf("%s is not frozen; run: evalsh freeze %s", planPath, planPath)
}
