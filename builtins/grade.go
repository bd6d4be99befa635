package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"go.starlark.net/starlark"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `grade(records, grader, budget_usd = None)`,
		Help: "Scores records, and returns them with the columns `score`, `status`, `reason` and `extracted` set.\n\n" +
			"- `records`: a table of records.\n" +
			"- `grader`: a grader from `graders`, a function of the row, or a dict from criterion names to graders. With a dict, the score " +
			"is the fraction of the criteria that pass.\n" +
			"- `budget_usd`: a cap on the cost of this call's judges, within the plan's cap.\n\n" +
			"A function returns a bool, a number, `None` (ungraded), or a pair of one of those and a reason. It can also return a grader " +
			"or a dict of criteria to apply to that row.",
		Example: `assert.eq(grade(runs, graders.number())["score"][:2], [1.0, 0.0])
assert.eq(grade(runs, {"right": graders.number(), "brief": lambda r: len(r.output) < 5})["score"][:2], [1.0, 0.5])`,
		Notes: "Graders read `output` with inline reasoning such as `<think>` removed; a function's row has the full text in `raw_output`. " +
			"Invalid and excluded records are never scored. The results of any earlier grading are replaced.",
	}, func(c *call, a struct {
		Records   futureArg
		Grader    starlark.Value
		BudgetUSD *float64
	}) (any, error) {
		rows := new(tableValue)
		grader, err := graderBuilder{c, rows}.buildGrader(a.Grader, 0)
		if err != nil {
			return nil, err
		}
		if future := a.Records.future; a.Records.table == nil && !grader.IsSerial && !future.hasTable() {
			return c.gradeFuture(future, grader, a.BudgetUSD)
		}
		if err := a.Records.waitForTable(); errors.Is(err, dispatch.ErrDone) {
			return &tableValue{future: &tableFuture{task: a.Records.future.task}}, nil // a shard continues without the scores
		} else if err != nil {
			return nil, err
		}
		if grader.IsSerial { // only a Starlark function reads rows
			if rows.table, err = grade.WithoutReasoning(c.ctx, a.Records.table); err != nil {
				return nil, err
			}
		}
		return c.gradeTable(a.Records.table, grader, a.BudgetUSD)
	})

	declareBuiltin(builtin{
		Signature: `criteria(records, keep = [])`,
		Help: "Returns a table with one row for each criterion of each graded record. The columns are `item`, `arm`, `model`, `repeat`, " +
			"those in `keep`, `criterion`, `kind`, `text`, `weight`, `scored`, `passed`, `score` (the fraction of the weight earned), " +
			"`extracted`, `reason` and `votes`.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `keep`: further columns of `records` to include.",
		Example: `judgments = criteria(grade(runs, {"right": graders.number(), "bare": graders.exact()}))
assert.eq(judgments.where(arm = "treatment", item = "a")["passed"], [True, False])`,
	}, func(c *call, a struct {
		Records *table.Table
		Keep    []string
	}) (any, error) {
		return grade.ListJudgments(c.ctx, a.Records, a.Keep)
	})

	declareBuiltin(builtin{
		Signature: `graders.function(function, scale = None)`,
		Help: "Returns a grader that calls a function and declares the scale of its scores.\n\n" +
			"- `function`: a function of the row, as for `grade`.\n" +
			"- `scale`: `(low, high)` or `\"unbounded\"`. The statistics use this scale.",
		Example: `assert.eq(grade(runs, graders.function(lambda r: len(r.output), scale = (0, 20)))[0].score_max, 20)`,
		Notes:   "A score outside the scale is an error.",
	}, func(_ *call, a functionGrader) (any, error) { return &opaqueValue{kind: "grader", value: a}, nil })

	declareBuiltin(builtin{
		Signature: `graders.criterion(grader, weight = 1, scored = True, when = None)`,
		Help: "Returns a criterion with options, for use as a value in a dict of criteria.\n\n" +
			"- `grader`: the grader or function that checks the criterion.\n" +
			"- `weight`: the weight of the criterion in the score, above 0.\n" +
			"- `scored`: with `False`, the result is recorded but does not count towards the score.\n" +
			"- `when`: a function of the row. The criterion applies only to the rows for which it returns true.",
		Example: `rubric = {
    "right": graders.criterion(graders.number(), weight = 3),
    "bare": graders.exact(),
    "a sentence": graders.criterion(graders.contains("It is"), scored = False),
}
assert.eq(grade(runs, rubric)[4].score, 0.75)`,
	}, func(_ *call, a criterionOptions) (any, error) {
		if a.Weight <= 0 || math.IsInf(a.Weight, 0) {
			return nil, fmt.Errorf("weight: got %v, expected a finite number above 0; use scored = False to exclude a criterion from the score", a.Weight)
		}
		return &opaqueValue{kind: "criterion", value: a}, nil
	})
}

type functionGrader struct {
	Function starlark.Callable
	Scale    gradeScale
}

type criterionOptions struct {
	Grader starlark.Value
	Weight float64
	Scored bool
	When   starlark.Callable
}

// gradeScale unpacks None, "unbounded" or (low, high).
type gradeScale struct{ scale *grade.Scale }

func (s *gradeScale) Unpack(value starlark.Value) error {
	var bounds [2]float64
	switch {
	case value == starlark.None:
	case value.Type() == "string" && value == starlark.String("unbounded"):
		s.scale = grade.NewUnboundedScale()
	case unpackValue(value, reflect.ValueOf(&bounds).Elem()) == nil && bounds[0] < bounds[1] && !math.IsInf(bounds[1]-bounds[0], 0):
		s.scale = &grade.Scale{Low: bounds[0], High: bounds[1]}
	default:
		return fmt.Errorf("got %s, expected (low, high) or \"unbounded\"", value)
	}
	return nil
}

// A graderBuilder converts Starlark values to graders, for one call of the grade builtin.
type graderBuilder struct {
	call *call
	rows *tableValue
}

const maxCriteriaDepth = 8

func (g graderBuilder) buildGrader(value starlark.Value, depth int) (*grade.Grader, error) {
	if depth > maxCriteriaDepth {
		return nil, fmt.Errorf("grader: got criteria nested more than %d deep, expected at most that depth", maxCriteriaDepth)
	}
	switch v := value.(type) {
	case *opaqueValue:
		switch native := v.value.(type) {
		case *grade.Grader:
			return native, nil
		case functionGrader:
			return g.buildFunctionGrader(native.Function, native.Scale.scale, depth), nil
		}
	case *starlark.Dict:
		criteria, err := g.buildCriteria(v, depth, g.buildGrader)
		if err != nil {
			return nil, err
		}
		return grade.NewCriteriaGrader(criteria)
	case *starlark.Builtin:
		if strings.HasPrefix(v.Name(), "graders.") {
			return nil, fmt.Errorf("got the function %s, expected a grader; call it, as in %[1]s()", v.Name())
		}
		return g.buildFunctionGrader(v, nil, depth), nil
	case starlark.Callable:
		return g.buildFunctionGrader(v, nil, depth), nil
	}
	return nil, newTypeError(value, "a grader such as graders.exact(), a function of the row, or a dict of named criteria")
}

func (g graderBuilder) buildCriteria(dict *starlark.Dict, depth int, convert func(starlark.Value, int) (*grade.Grader, error)) (criteria []grade.Criterion, err error) {
	for key, value := range dict.Entries() {
		name, _ := starlark.AsString(key)
		if name == "" {
			return nil, fmt.Errorf("criterion name: got %s, expected a non-empty string", key)
		}
		options := criterionOptions{Grader: value, Weight: 1, Scored: true}
		if o, ok := value.(*opaqueValue); ok && o.kind == "criterion" {
			options = o.value.(criterionOptions)
		}
		criterion := grade.Criterion{Name: name, Weight: options.Weight, IsScored: options.Scored}
		criterion.Grader, err = convert(options.Grader, depth+1)
		if err != nil {
			return nil, fmt.Errorf("criterion %q: %w", name, err)
		}
		if options.When != nil {
			criterion.When = func(r *grade.Row) (bool, error) {
				applies, err := g.call.callFunction(options.When, g.rows.Index(r.Index))
				return err == nil && bool(applies.Truth()), err
			}
		}
		criteria = append(criteria, criterion)
	}
	return criteria, nil
}

func (g graderBuilder) buildFunctionGrader(function starlark.Callable, scale *grade.Scale, depth int) *grade.Grader {
	return grade.NewFunctionGrader(scale, func(r *grade.Row) (grade.Result, error) {
		value, err := g.call.callFunction(function, g.rows.Index(r.Index))
		if err != nil {
			return grade.Result{}, err
		}
		if result, ok := parseVerdict(value); ok {
			return result, nil
		}
		dict, ok := value.(*starlark.Dict)
		if !ok {
			chosen, err := g.buildFromResult(value, depth+1)
			if err != nil {
				return grade.Result{}, err
			}
			return chosen.CheckNormalized(r)
		}
		criteria, err := g.buildCriteria(dict, depth, g.buildFromResult)
		if err != nil {
			return grade.Result{}, err
		}
		return grade.EvaluateCriteria(r, criteria)
	})
}

// buildFromResult is buildGrader for the result of a grading function, which may also be a verdict.
func (g graderBuilder) buildFromResult(value starlark.Value, depth int) (*grade.Grader, error) {
	if result, ok := parseVerdict(value); ok {
		return grade.NewConstantGrader(result), nil
	}
	switch value.Type() {
	case "grader", "function", "dict":
		return g.buildGrader(value, depth)
	}
	return nil, fmt.Errorf("the function returned a %s, expected a bool, a number, None, a grader or a dict of criteria", value.Type())
}

// parseVerdict converts None, a bool, a number, or a pair of one of those and a reason, to a result. It reports false
// for any other value.
func parseVerdict(value starlark.Value) (grade.Result, bool) {
	reason := ""
	if pair, ok := value.(starlark.Tuple); ok && len(pair) == 2 && pair[1].Type() == "string" {
		value, reason = pair[0], string(pair[1].(starlark.String))
	}
	switch v := value.(type) {
	case starlark.NoneType:
		return grade.NewUngradedResult(cmp.Or(reason, "the function gave None")), true
	case starlark.Bool:
		return grade.Result{Score: *record.ScoreVerdict(bool(v)), Reason: reason}, true
	}
	score, ok := starlark.AsFloat(value)
	return grade.Result{Score: score, Reason: reason}, ok
}
