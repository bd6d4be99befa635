package builtins

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"evalsh/internal/interp"
)

func init() {
	type condition struct {
		Condition starlark.Value
		Message   string
	}
	assertCondition := func(c *call, a condition) (any, error) {
		return c.checkAssertion(bool(a.Condition.Truth()), a.Message, "got %s", a.Condition)
	}
	declareBuiltin(builtin{
		Signature: `assert(condition, message = "")`,
		Help:      "Fails unless `condition` is true. `message` is added to the error.",
		Example:   `assert(2 > 1, "the treatment must win")`,
		Notes: "A failed assertion ends a plan with exit status 1, so a plan can act as a check in CI. Under `evalsh test` the failure is " +
			"reported and the test continues.",
	}, assertCondition)

	declareBuiltin(builtin{
		Signature: `assert.true(condition, message = "")`,
		Help:      "Fails unless `condition` is true, as `assert` does. `message` is added to the error.",
		Example:   `assert.true("a" in "abc")`,
	}, assertCondition)

	type pair struct {
		Got      starlark.Value
		Expected starlark.Value `starlark:"want"`
		Message  string
	}
	declareBuiltin(builtin{
		Signature: `assert.eq(got, want, message = "")`,
		Help:      "Fails unless the actual value `got` equals the expected value `want`. `message` is added to the error.",
		Example:   `assert.eq(1 + 1, 2)`,
	}, func(c *call, a pair) (any, error) {
		equal, err := starlark.Equal(a.Got, a.Expected)
		if err != nil {
			return nil, err
		}
		return c.checkAssertion(equal, a.Message, "got %s, expected %s", a.Got, a.Expected)
	})

	declareBuiltin(builtin{
		Signature: `assert.ne(got, want, message = "")`,
		Help:      "Fails if the values `got` and `want` are equal. `message` is added to the error.",
		Example:   `assert.ne("a", "b")`,
	}, func(c *call, a pair) (any, error) {
		equal, err := starlark.Equal(a.Got, a.Expected)
		if err != nil {
			return nil, err
		}
		return c.checkAssertion(!equal, a.Message, "both are %s", a.Got)
	})

	declareBuiltin(builtin{
		Signature: `assert.near(got, want, tolerance = 1e-9, message = "")`,
		Help:      "Fails unless the numbers `got` and `want` differ by at most `tolerance`. `message` is added to the error.",
		Example:   `assert.near(2 / 3, 0.667, 0.001)`,
	}, func(c *call, a struct {
		Got, Tolerance float64
		Expected       float64 `starlark:"want"`
		Message        string
	}) (any, error) {
		return c.checkAssertion(math.Abs(a.Got-a.Expected) <= a.Tolerance, a.Message, "got %v, expected %v within %v", a.Got, a.Expected, a.Tolerance)
	})

	declareBuiltin(builtin{
		Signature: `assert.contains(whole, part, message = "")`,
		Help:      "Fails unless `part in whole` is true. `message` is added to the error.",
		Example:   `assert.contains(["control", "treatment"], "control")`,
	}, func(c *call, a struct {
		Whole, Part starlark.Value
		Message     string
	}) (any, error) {
		found, err := starlark.Binary(syntax.IN, a.Part, a.Whole)
		if err != nil {
			return nil, err
		}
		return c.checkAssertion(bool(found.Truth()), a.Message, "%s is not in %s", a.Part, a.Whole)
	})

	declareBuiltin(builtin{
		Signature: `assert.fails(function, pattern = "")`,
		Help: "Fails unless calling `function` raises an error that matches the regular expression `pattern`. `function` is called without " +
			"arguments.",
		Example: `assert.fails(lambda: 1 // 0, "division by zero")`,
	}, func(c *call, a struct {
		Function starlark.Callable
		Pattern  string
	}) (any, error) {
		if err := c.tasks.WaitForTasks(); err != nil {
			return nil, err
		}
		failure := c.tasks.FinishTasks(interp.CatchError(c.thread, a.Function))
		if failure == nil {
			return c.checkAssertion(false, "", "got no error, expected %q", a.Pattern)
		}
		found, err := regexp.MatchString(a.Pattern, failure.Error())
		if err != nil {
			return nil, err
		}
		return c.checkAssertion(found, "", "got the error %q, expected %q", failure, a.Pattern)
	})
}

// checkAssertion reports a failed assertion unless isSatisfied. The error text is message, if any, followed by format
// applied to args.
func (c *call) checkAssertion(isSatisfied bool, message, format string, args ...any) (any, error) {
	if isSatisfied {
		return nil, nil
	}
	detail := fmt.Sprintf(format, args...)
	if message != "" {
		detail = message + ": " + detail
	}
	return nil, interp.ReportFailure(c.thread, errors.New(detail))
}
