package builtins

import (
	"evalsh/internal/accounting"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `account(records, by = None)`,
		Help: "Returns a table that counts the attempts of each model and arm by status. In each row, `attempted` = `valid` + `invalid` + " +
			"`ungraded` + `excluded`. The row also has the `coverage`, the number of answers that a limit `cut_off`, the cost, and the " +
			"`main_reason` for lost records.\n\n" +
			"- `records`: a table of records.\n" +
			"- `by`: the columns to group by, instead of model and arm.",
		Example: `assert.eq(account(runs)["attempted"], [4, 4])`,
	}, func(c *call, a groupedRecordsArgs) (any, error) {
		return accounting.CountAttempts(c.ctx, a.Records, a.By)
	})

	declareBuiltin(builtin{
		Signature: `parity(records, by = None)`,
		Help: "Returns a table of the conditions that differed between models or arms. The conditions are the effective settings, the model " +
			"version, and whether the model reasoned. Each row has a model, an arm, a `condition`, its `value` and the number of `records` " +
			"with that value.\n\n" +
			"- `records`: a table of records.\n" +
			"- `by`: columns that define groups. Records are compared only within a group.",
		Example: `assert.eq(parity(runs.derive(reasoning_tokens = lambda r: 90 if r.arm == "treatment" else 0))["value"], ["none", "some"])`,
		Notes:   "An empty table means that no condition differed. A setting that a server rejected is always listed.",
	}, func(c *call, a groupedRecordsArgs) (any, error) {
		return accounting.CheckParity(c.ctx, a.Records, a.By)
	})

	declareBuiltin(builtin{
		Signature: `spend(records, by = None)`,
		Help: "Returns a table of the cost of records by model, arm and `role` (arm, probe, user, judge, or abandoned for the calls before a restart). `unpriced` counts the records whose " +
			"cost is unknown. Every row repeats the figures for the full table: `grading_share`, and the mean cost of a record graded with " +
			"and without a judge. If any call used a prompt cache, `cache_saving_usd` is the amount that it saved.\n\n" +
			"- `records`: a table of records.\n" +
			"- `by`: the columns to group by, instead of model and arm.",
		Example: `assert.eq(spend(runs.derive(cost_usd = 0.25))["cost_usd"], [1.0, 1.0])`,
	}, func(c *call, a groupedRecordsArgs) (any, error) {
		return accounting.ComputeSpend(c.ctx, a.Records, a.By)
	})
}

type groupedRecordsArgs struct {
	Records *table.Table
	By      []string
}
