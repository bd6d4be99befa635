package interp

import (
	"context"
	"strings"

	"go.starlark.net/starlark"
)

const failuresKey = "failures"

// TestResult is the result of one test: a test_ function, or a file's top level.
type TestResult struct {
	Name     string
	Failures []error
}

// RunTests executes src, then calls each of its functions whose name starts with test_. The results include the top
// level only if it failed or src has no test functions.
func (in *Interpreter) RunTests(ctx context.Context, filename string, src []byte) []TestResult {
	topLevelResult := in.runTest(ctx, filename, func(thread *starlark.Thread) error {
		return in.execSource(thread, in.mainScope, filename, src, nil)
	})
	var results []TestResult
	for _, name := range in.mainScope.boundNames {
		if function, ok := in.mainScope.globals[name].(*starlark.Function); ok && strings.HasPrefix(name, "test_") {
			results = append(results, in.runTest(ctx, name, func(thread *starlark.Thread) error {
				_, err := starlark.Call(thread, function, nil, nil)
				return err
			}))
		}
	}
	if len(results) == 0 || len(topLevelResult.Failures) > 0 {
		return append([]TestResult{topLevelResult}, results...)
	}
	return results
}

func (in *Interpreter) runTest(ctx context.Context, name string, body func(*starlark.Thread) error) TestResult {
	result := TestResult{Name: name}
	err := in.runInThread(ctx, func(thread *starlark.Thread) error {
		thread.SetLocal(failuresKey, func(failure error) {
			result.Failures = append(result.Failures, in.addCallPosition(thread, failure))
		})
		return body(thread)
	})
	if err != nil {
		result.Failures = append(result.Failures, err)
	}
	return result
}

// ReportFailure reports a failed assertion. Inside a test it records failure and returns nil, so that the test
// continues. Otherwise it returns failure.
func ReportFailure(thread *starlark.Thread, failure error) error {
	if recordFailure, ok := thread.Local(failuresKey).(func(error)); ok {
		recordFailure(failure)
		return nil
	}
	return failure
}

// CatchError calls function and returns its error. During the call, a failed assertion is returned as an error even
// inside a test.
func CatchError(thread *starlark.Thread, function starlark.Callable) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = ConvertPanic(r)
		}
	}()
	defer thread.SetLocal(failuresKey, thread.Local(failuresKey))
	thread.SetLocal(failuresKey, nil)
	_, err = starlark.Call(thread, function, nil, nil)
	return err
}
