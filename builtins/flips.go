package builtins

import (
	"evalsh/internal/record"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `flips(records, by = [], compare = "arm")`,
		Help: "Returns a table of the items on which the arms' scores differ. Each row is one item and model, with the score and output of " +
			"each arm. The largest difference comes first.\n\n" +
			"- `records`: a table of graded records.\n" +
			"- `by`: further columns to group by.\n" +
			"- `compare`: the column that contains the arms.",
		Example: `assert.eq(flips(scored).select("item", "control_output", "treatment_output").rows(),
          [{"item": "b", "control_output": "9", "treatment_output": "It is 8."}])`,
		Notes: "An arm's score is the mean of its valid repeats. The output shown is the lowest-scoring repeat for the lowest arm, and the " +
			"highest-scoring repeat for the other arms.",
	}, func(c *call, a struct {
		Records *table.Table
		By      []string
		Compare string
	}) (any, error) {
		return record.FindFlips(c.ctx, a.Records, a.Compare, a.By)
	})
}
