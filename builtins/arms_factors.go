package builtins

import (
	"evalsh/internal/arms"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `cross_factors(template, **factors)`,
		Help: "Returns a dict of arms for `run_arms`, with one arm for each combination of the factors' levels. The records gain a column " +
			"for each factor, for `stats.fit_factorial`.\n\n" +
			"- `template`: a prompt template or a result of `arm`. `{NAME}` is replaced by the text of the level of the factor `NAME`.\n" +
			"- `factors`: for each factor, a dict from level names to texts. The first level is the reference.",
		Example: `crossed = cross_factors("{persona}{question}{steps}", persona = {"none": "", "expert": "You are an expert. "}, steps = {"off": "", "on": " Think first."})
assert.eq(list(crossed)[:2], ["persona=none,steps=off", "persona=none,steps=on"])`,
		Notes: "A level's text is a template, so it may contain `{column}` and other factors. The limit is 256 combinations.",
	}, func(_ *call, a struct {
		Template armArg
		Factors  []namedValue[[]namedValue[string]]
	}) (any, error) {
		factors := make([]arms.Factor, len(a.Factors))
		for i, factor := range a.Factors {
			factors[i].Name = factor.Name
			for _, level := range factor.Value {
				factors[i].Levels = append(factors[i].Levels, arms.Level{Name: level.Name, Text: level.Value})
			}
		}
		crossed, err := arms.CrossFactors(a.Template.arm, factors)
		var named table.Dict
		for _, arm := range crossed {
			named = append(named, table.Entry{Key: arm.Name, Value: &opaqueValue{kind: "arm", value: arm}})
		}
		return named, err
	})

	declareBuiltin(builtin{
		Signature: `format_choices(cases, choices, target, shuffle = False, seed = 0, target_kind = None)`,
		Help: "Returns multiple-choice cases with the columns `options`, a lettered line for each choice, and `target`, the correct letter.\n\n" +
			"- `cases`: a table with one row for each question.\n" +
			"- `choices`: a column of lists, or a list of columns.\n" +
			"- `target`: the column that identifies the correct choice. A list of correct choices gives a target such as " +
			"`\"A, C\"`, for which `graders.choice` requires every letter.\n" +
			"- `shuffle`, `seed`: whether to put each case's choices in a random order, and the random seed.\n" +
			"- `target_kind`: `\"index\"` (from 0), `\"number\"` (from 1), `\"letter\"` or `\"text\"`. The default is whichever of index, " +
			"letter and text is valid in every row.",
		Example: `quiz = format_choices(table([{"choices": ["Lyon", "Paris"], "answer": 1}]), "choices", "answer")
assert.eq((quiz[0].options, quiz[0].target), ("A. Lyon\nB. Paris", "B"))`,
		Notes: "A case's order depends only on `seed` and its `id`, or its content if it has no `id`. Do not shuffle choices that refer to " +
			"positions, such as \"both A and B\".",
	}, func(c *call, a struct {
		Cases *table.Table
		arms.ChoiceFormat
	}) (any, error) {
		return arms.FormatChoices(c.ctx, a.Cases, a.ChoiceFormat)
	})
}
