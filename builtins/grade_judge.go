package builtins

import (
	"errors"
	"fmt"
	"reflect"

	"go.starlark.net/starlark"

	"evalsh/internal/grade"
	"evalsh/internal/grade/judge"
	"evalsh/internal/suite"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

func (m modelArg) newJudge(votes int, rubric *grade.Scale) (*judge.Judge, error) {
	judge := &judge.Judge{Model: m.Model.Model, Settings: m.Model.Settings, Votes: votes, Rubric: rubric}
	return judge, judge.Validate()
}

// judgeCriteria unpacks a string (one unnamed criterion), a list of strings (each named by its text), or a dict from
// names to texts.
type judgeCriteria []namedValue[string]

func (r *judgeCriteria) Unpack(value starlark.Value) error {
	if text, ok := starlark.AsString(value); ok {
		*r = judgeCriteria{{Value: text}}
		return nil
	}
	if value.Type() == "dict" {
		return unpackValue(value, reflect.ValueOf((*[]namedValue[string])(r)).Elem())
	}
	var texts []string
	err := unpackValue(value, reflect.ValueOf(&texts).Elem())
	for _, text := range texts {
		*r = append(*r, namedValue[string]{text, text})
	}
	return err
}

func init() {
	declareBuiltin(builtin{
		Signature: `graders.judge(model, criteria, votes = 3, scale = None, context = None)`,
		Help: "Returns a grader that asks a model to judge each output. `criteria(t)` lists every vote in its `votes` column. The graded records have the columns " +
			"`judge_model`, `judge_cost_usd`, `judge_input_tokens` and `judge_output_tokens`.\n\n" +
			"- `model`: the judge model.\n" +
			"- `criteria`: a sentence, or a list or dict of sentences, each of which is judged separately. `{column}` is replaced by the " +
			"record's value.\n" +
			"- `votes`: the number of judge calls for each criterion and record.\n" +
			"- `scale`: a range such as `(1, 5)`, on which the score is the median vote. With `None`, the majority decides pass or fail.\n" +
			"- `context`: the columns to show to the judge. `[]` shows none.",
		Example: `judge = graders.judge(model("anthropic/claude-haiku-4-5"), {
    "right": "The answer comes to {target}.",
    "whole": "The answer is a full sentence.",
})

def judged():
    return grade(runs, judge)`,
		Notes: "The judge sees the criterion, the output without its reasoning, and the context. The default context is the case's values " +
			"that every arm's template uses, except the target; for loaded records it is a prompt that two or more arms share, or else " +
			"the `question`. A reply without a " +
			"clear verdict counts as neither a pass nor a fail.",
	}, func(c *call, a struct {
		Model    modelArg
		Criteria judgeCriteria
		Votes    int
		Scale    gradeScale
		Context  *[]string
	}) (any, error) {
		judge, err := a.Model.newJudge(a.Votes, a.Scale.scale)
		if err != nil {
			return nil, err
		}
		if a.Context != nil {
			judge.Context = append([]string{}, *a.Context...)
		} else if c.run.ReplayJudgeWithoutContext() {
			judge.Context = []string{}
		}
		criteria := make([]grade.Criterion, len(a.Criteria))
		for i, rubric := range a.Criteria {
			criteria[i] = grade.Criterion{Name: rubric.Name, Weight: 1, IsScored: true}
			criteria[i].Grader, err = judge.NewGrader(rubric.Value)
			if err != nil {
				return nil, err
			}
		}
		if len(criteria) == 1 && criteria[0].Name == "" {
			return wrapGrader(criteria[0].Grader)
		}
		grader, err := grade.NewCriteriaGrader(criteria)
		return &opaqueValue{kind: "grader", value: grader}, err
	})

	declareBuiltin(builtin{
		Signature: `read_suite(dir, skip_broken = False)`,
		Help: "Reads a `claude plugin eval` suite, and returns a table of cases. The columns include `id`, `prompt`, settings such as " +
			"`max_turns` and `allowed_tools`, and the `graders` that `graders.suite` applies.\n\n" +
			"- `dir`: the directory of the suite.\n" +
			"- `skip_broken`: whether to omit the cases that fail to load, with a warning that names them. By default they cause an error " +
			"that names them.",
		Example: `assert.eq(read_suite("suite")["id"], ["capital", "report"])`,
	}, func(c *call, a struct {
		Dir        string
		SkipBroken bool
	}) (any, error) {
		cases, broken, err := suite.ReadSuite(c.files, a.Dir)
		if len(broken) == 0 || err != nil {
			return cases, err
		}
		count := textfmt.FormatCount(len(broken), "case")
		causes := errors.Join(broken...)
		if !a.SkipBroken {
			return nil, fmt.Errorf("%s cannot load; fix each, or pass skip_broken = True:\n%w", count, causes)
		}
		fmt.Fprintf(c.run.GetStderr(), "read_suite: left out %s that cannot load:\n%s\n", count, textfmt.EscapeControl(causes.Error()))
		return cases, nil
	})

	declareBuiltin(builtin{
		Signature: `graders.suite(cases = None, judge = None, votes = 3, ablation = "with-without")`,
		Help: "Returns a grader that applies each case's graders from `read_suite`.\n\n" +
			"- `cases`: the result of `read_suite`, matched to records by `item`. It is not needed if the records have a `graders` column.\n" +
			"- `judge`: the model for `llm` and `baseline` graders.\n" +
			"- `votes`: the number of judge calls for each such grader and record.\n" +
			"- `ablation`: with `\"with-without\"`, a grader that only the plugin could pass is recorded but not scored, and is omitted in " +
			"the arm \"without\". With `\"none\"` it is scored like any other.",
		Example: `answers = table([{"item": "capital", "arm": "with", "output": "It is Paris."}])
assert.eq(grade(answers, graders.suite(read_suite("suite")))[0].score, 1.0)`,
		Notes: "If a grader raises an error, the record is ungraded.",
	}, func(_ *call, a struct {
		Cases    *table.Table
		Judge    *modelArg
		Votes    int
		Ablation string
	}) (_ any, err error) {
		if a.Ablation != "with-without" && a.Ablation != "none" {
			return nil, fmt.Errorf(`ablation: got %q, expected "with-without" or "none"`, a.Ablation)
		}
		options := suite.Grading{Cases: a.Cases, HasOneArm: a.Ablation == "none"}
		if a.Judge != nil {
			if options.Judge, err = a.Judge.newJudge(a.Votes, nil); err != nil {
				return nil, err
			}
		}
		grader, err := options.NewGrader()
		return &opaqueValue{kind: "grader", value: grader}, err
	})
}
