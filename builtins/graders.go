package builtins

import (
	"cmp"
	"fmt"
	"math"

	"evalsh/internal/grade"
	"evalsh/internal/pattern"
)

// targetArgs contains the arguments that specify the expected answer: a constant Value, or else the column Target.
type targetArgs struct {
	Value  any
	Target *string
}

func (a targetArgs) buildTarget() grade.Target {
	if a.Target == nil {
		return grade.Target{Value: a.Value}
	}
	return grade.Target{Value: a.Value, Column: *a.Target}
}

// toleranceArgs contains the arguments of a grader that compares numbers.
type toleranceArgs struct {
	targetArgs
	Tolerance, Relative float64
}

func (a toleranceArgs) buildTolerance() (grade.Tolerance, error) {
	if min(a.Tolerance, a.Relative) < 0 || math.IsInf(a.Tolerance+a.Relative, 0) {
		return grade.Tolerance{}, fmt.Errorf("tolerance and relative: got %v and %v, expected finite non-negative numbers", a.Tolerance, a.Relative)
	}
	return grade.Tolerance{AbsoluteError: a.Tolerance, RelativeError: a.Relative}, nil
}

func wrapGrader(g *grade.Grader) (any, error) { return &opaqueValue{kind: "grader", value: g}, nil }

const targetHelp = "- `value`: the expected answer for every record. If it is a list, any element is correct.\n" +
	"- `target`: the column of expected answers, which is used if `value` is `None`."

func init() {
	declareBuiltin(builtin{
		Signature: `graders.exact(value = None, target = "target", ignore_case = False)`,
		Help: "Returns a grader that passes an output equal to the expected answer. Leading and trailing white space is ignored.\n\n" +
			"- `ignore_case`: whether the comparison is case-insensitive.\n" +
			targetHelp,
		Example: `assert.eq(grade(runs, graders.exact())["score"][:2], [1.0, 0.0])`,
	}, func(_ *call, a struct {
		targetArgs
		IgnoreCase bool
	}) (any, error) {
		return wrapGrader(grade.NewExactGrader(a.buildTarget(), a.IgnoreCase))
	})

	declareBuiltin(builtin{
		Signature: `graders.contains(value = None, target = "target", ignore_case = False, whole = True)`,
		Help: "Returns a grader that passes an output that contains the expected answer.\n\n" +
			"- `ignore_case`: whether the comparison is case-insensitive.\n" +
			"- `whole`: whether the answer must be a complete word or number, so that `no` does not match `know` and `17` does not match " +
			"`317`. With `False`, any substring matches.\n" +
			targetHelp,
		Example: `assert.eq(grade(runs, graders.contains("It is"))["score"][3:5], [0.0, 1.0])`,
	}, func(_ *call, a struct {
		targetArgs
		IgnoreCase, Whole bool
	}) (any, error) {
		return wrapGrader(grade.NewContainsGrader(a.buildTarget(), a.IgnoreCase, a.Whole))
	})

	declareBuiltin(builtin{
		Signature: `graders.regex(pattern, value = None, target = "target", ignore_case = False, first = False)`,
		Help: "Returns a grader that passes an output that matches a regular expression.\n\n" +
			"- `pattern`: a regular expression in Python syntax. If it has a group, the group's text must also equal the expected answer, " +
			"unless `target = None`.\n" +
			"- `ignore_case`: whether matching is case-insensitive.\n" +
			"- `first`: whether to take the group from the first match instead of the last.\n" +
			targetHelp,
		Example: `assert.eq(grade(runs, graders.regex(r"is (\d+)"))[4].extracted, "5")`,
	}, func(_ *call, a struct {
		Pattern string
		targetArgs
		IgnoreCase, First bool
	}) (any, error) {
		var flags pattern.Flags
		if a.IgnoreCase {
			flags = pattern.FlagIgnoreCase
		}
		p, err := pattern.CompilePython(a.Pattern, flags, pattern.AnchorNone)
		if err != nil {
			return nil, err
		}
		return wrapGrader(grade.NewRegexGrader(p, a.buildTarget(), a.IgnoreCase, a.First))
	})

	declareBuiltin(builtin{
		Signature: `graders.number(value = None, target = "target", tolerance = 0, relative = 0)`,
		Help: "Returns a grader that extracts a numeric answer and compares it with the expected answer.\n\n" +
			"- `tolerance`: the maximum absolute difference.\n" +
			"- `relative`: the maximum difference as a fraction of the expected answer. An answer within either limit passes.\n" +
			targetHelp,
		Example: `answers = table([{"output": "The total is $1,250.00.", "target": 1250}])
assert.eq(grade(answers, graders.number())[0].score, 1.0)`,
		Notes: "The grader extracts a marked number, as in `\\boxed{36}` or `Answer: 36`, or else the result in the output's final statement. " +
			"It parses signs, thousands separators, decimals, fractions, percentages, exponents, number words and LaTeX. An output without " +
			"a single numeric answer scores 0 and is marked `unextracted`.",
	}, func(_ *call, a toleranceArgs) (any, error) {
		tolerance, err := a.buildTolerance()
		if err != nil {
			return nil, err
		}
		return wrapGrader(grade.NewNumberGrader(a.buildTarget(), tolerance))
	})

	declareBuiltin(builtin{
		Signature: `graders.choice(value = None, target = "target")`,
		Help: "Returns a grader that extracts a multiple-choice letter and compares it with the expected answer.\n\n" +
			targetHelp,
		Example: `answers = table([{"output": "ANSWER: **C**", "target": "C"}, {"output": "ANSWER: Cannot tell", "target": "C"}])
assert.eq(grade(answers, graders.choice())["extracted"], ["C", None])`,
		Notes: "The grader extracts the letter after a marker such as `ANSWER:` or `\\boxed`, or else a letter that stands alone or in the " +
			"output's final statement. An output without a single choice scores 0 and is marked `unextracted`. An expected answer of " +
			"several letters, such as `\"A, C\"` or `\"AC\"`, requires exactly those letters, in any order.",
	}, func(_ *call, a targetArgs) (any, error) { return wrapGrader(grade.NewChoiceGrader(a.buildTarget())) })

	declareBuiltin(builtin{
		Signature: `graders.json(value = None, target = "target", field = "", keys = [])`,
		Help: "Returns a grader that parses the output as JSON and compares it with the expected answer. The JSON is the entire output, or " +
			"its last code block.\n\n" +
			"- `value`: the expected value for every record.\n" +
			"- `target`: the column of expected values, which is used if `value` is `None`. With `target = None`, only the structure is " +
			"checked.\n" +
			"- `field`: the path of the part to compare, such as `\"answer.city\"`.\n" +
			"- `keys`: the keys that this part must have.",
		Example: `answers = table([{"output": '{"city": "Paris", "sure": true}', "target": "Paris"}])
assert.eq(grade(answers, graders.json(field = "city"))[0].score, 1.0)
assert.eq(grade(answers, graders.json(target = None, keys = ["city", "why"]))[0].score, 0.0)`,
	}, func(_ *call, a struct {
		targetArgs
		Field string
		Keys  []string
	}) (any, error) {
		return wrapGrader(grade.NewJSONGrader(a.buildTarget(), a.Field, a.Keys))
	})

	declareBuiltin(builtin{
		Signature: `graders.tool_used(tool, input_match = None, min = None, max = None)`,
		Help: "Returns a grader that counts the calls of a tool in a record's transcript. By default it passes a record with at least one " +
			"call.\n\n" +
			"- `tool`: the name of the tool.\n" +
			"- `input_match`: a regular expression in Python syntax. A call counts only if its input, as compact JSON, matches.\n" +
			"- `min`, `max`: the inclusive range of passing counts. `max = 0` requires that the tool is never called.",
		Example: `agent = table([{"output": "Done.", "transcript": [{"role": "tool_call", "tool": "Read", "content": "{}"}]}])
assert.eq(grade(agent, graders.tool_used("Bash", max = 0))[0].score, 1.0)`,
		Notes: "A record without a transcript is ungraded.",
	}, func(_ *call, a struct {
		Tool       string
		InputMatch *string
		Min, Max   *int
	}) (_ any, err error) {
		call := grade.Call{Tool: a.Tool}
		if a.InputMatch != nil {
			if call.Input, err = pattern.CompilePython(*a.InputMatch, 0, pattern.AnchorNone); err != nil {
				return nil, err
			}
		}
		maxCount := *cmp.Or(a.Max, new(math.MaxInt))
		minCount := *cmp.Or(a.Min, new(min(1, maxCount)))
		if minCount < 0 || minCount > maxCount {
			return nil, fmt.Errorf("min and max: got %d and %d, expected 0 <= min <= max", minCount, maxCount)
		}
		return wrapGrader(grade.NewToolUsedGrader(call, minCount, maxCount))
	})
}
