package builtins

import (
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"go.starlark.net/starlark"

	"evalsh/internal/accounting"
	"evalsh/internal/arms"
	"evalsh/internal/display"
	"evalsh/internal/estimate"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `run_sequential_test(cases, arms, models, grader, looks = 10, margin = None, level = 0.95, seed = 0, cluster = None, ` +
			`lost = "drop", empty = "drop", budget_usd = None, **options)`,
		Help: "Runs and grades two arms on shuffled groups of cases, and stops each model as soon as its result is known. It returns the " +
			"graded records, from which `stats.paired` computes an estimate, interval and p-value that allow for stopping. " +
			"docs/sequential.md describes the method.\n\n" +
			"- `cases`, `arms`, `models`: as for `run_arms`, with exactly two arms.\n" +
			"- `grader`: as for `grade`.\n" +
			"- `looks`: the number of groups, from 1 to 20. The test can stop after each.\n" +
			"- `margin`: if set, the test also stops once the difference is shown to lie within ±`margin`, as in `stats.equivalence`.\n" +
			"- `level`: the confidence level of the whole test.\n" +
			"- `seed`: the random seed of the shuffle.\n" +
			"- `cluster`: a column of `cases` that groups correlated items. Each cluster runs in one look.\n" +
			"- `lost`, `empty`: as for `stats.paired`.\n" +
			"- `budget_usd`: a cap on the cost of all looks, judges and simulated users included, within the plan's cap.\n" +
			"- `options`: other arguments of `run_arms`, such as `repeats` and `batch`.",
		Example: `def compare():
    arms = {"control": "{question}", "treatment": "{question}\nThink step by step."}
    records = run_sequential_test(cases, arms, ["anthropic/claude-haiku-4-5"], graders.number(), margin = 0.05)
    return stats.paired(records, by = ["model"])`,
		Notes: "A model also stops if the remaining cases are unlikely to give a conclusion, which does not show that the arms are equal. " +
			"Statistics that cannot allow for stopping reject the records.",
	}, runSequentialTest)
}

type sequentialArgs struct {
	Cases     *table.Table
	Arms      *starlark.Dict
	Models    []starlark.Value
	Grader    starlark.Value
	Seed      uint64
	BudgetUSD *float64
	Options   *starlark.Dict
	estimate.SequentialOptions
}

func runSequentialTest(c *call, a sequentialArgs) (any, error) {
	if a.Arms.Len() != 2 {
		return nil, fmt.Errorf("arms: got %d, expected 2; run a test for each pair of arms, which replays the calls that they share", a.Arms.Len())
	}
	runner := &lookRunner{call: c, args: a}
	if err := runner.validateArguments(); err != nil {
		return nil, err
	}
	items, err := arms.ListItems(c.ctx, a.Cases)
	if err != nil {
		return nil, err
	}
	units, err := estimate.ShuffleUnits(c.ctx, a.Cases, items, a.Cluster, a.Seed)
	if err != nil {
		return nil, err
	}
	test, err := estimate.NewSequentialTest(units, a.SequentialOptions)
	if err != nil {
		return nil, err
	}
	records, summaries, err := test.RunLooks(c.ctx, max(1, len(a.Models)), runner.runLook)
	if err != nil {
		return nil, err
	}
	for i, summary := range summaries {
		if len(a.Models) > 1 {
			summary = runner.modelNames[i] + " " + summary
		}
		fmt.Fprintln(c.run.GetStderr(), "run_sequential_test:", summary)
	}
	account, err := accounting.SummarizeAttempts(c.ctx, records)
	if err != nil {
		return nil, err
	}
	return records, display.NewTerminal(c.run.GetStderr()).PrintFullTable(account)
}

// lookRunner runs each look through the builtins run_arms and grade.
type lookRunner struct {
	call       *call
	args       sequentialArgs
	modelNames []string
	lookCount  int // the number of looks that have started
	spentUSD   float64
}

// validateArguments checks the cluster, the models and the grader before any call is paid for, and sets modelNames.
func (r *lookRunner) validateArguments() error {
	if _, isReserved := new(record.Record).ToRow().Get(r.args.Cluster); isReserved && r.args.Cluster != "target" {
		return fmt.Errorf("cluster: got %q, which is also a column of the records; rename it in cases", r.args.Cluster)
	}
	for _, value := range r.args.Models {
		var m modelArg
		if err := m.Unpack(value); err != nil {
			return fmt.Errorf("models: %w", err)
		}
		r.modelNames = append(r.modelNames, m.Model.String())
	}
	_, err := graderBuilder{r.call, &tableValue{table: r.args.Cases}}.buildGrader(r.args.Grader, 0)
	return err
}

// runLook implements estimate.LookFunc.
func (r *lookRunner) runLook(items, modelIndices []int) (result estimate.LookResult, err error) {
	var models []starlark.Value
	for i, m := range r.args.Models {
		if slices.Contains(modelIndices, i) {
			models = append(models, m)
		}
	}
	caller := *r.call
	r.lookCount++
	if r.lookCount > 1 {
		caller.run = silentRun{caller.run} // the first look has described the arms
	}
	args := starlark.Tuple{toStarlark(r.args.Cases.TakeRows(items)), r.args.Arms, starlark.NewList(models)}
	records, err := r.invokeWithinBudget(&caller, "run_arms", args, r.args.Options.Items(), "cost_usd", "user_cost_usd", "abandoned_cost_usd")
	if err != nil {
		return result, err
	}
	records, err = r.invokeWithinBudget(r.call, "grade", starlark.Tuple{toStarlark(records), r.args.Grader}, nil, "judge_cost_usd")
	if err != nil {
		return result, err
	}
	for _, i := range modelIndices {
		part := records
		if len(modelIndices) > 1 {
			part, err = records.FilterRows(r.call.ctx, "model", r.modelNames[i])
		}
		if err != nil {
			return result, err
		}
		result.Records = append(result.Records, part)
	}
	result.HasPlaceholders = r.call.run.UsesPlaceholders()
	return result, nil
}

// invokeWithinBudget calls the builtin name with the unspent part of budget_usd, and returns its records. It adds
// their costColumns to spentUSD.
func (r *lookRunner) invokeWithinBudget(c *call, name string, args starlark.Tuple, kwargs []starlark.Tuple, costColumns ...string) (records *table.Table, err error) {
	budget := r.args.BudgetUSD
	if budget != nil {
		kwargs = append(kwargs, starlark.Tuple{starlark.String("budget_usd"), starlark.Float(max(0, *budget-r.spentUSD))})
	}
	blocking := *c
	blocking.isBlocking = true
	result, err := declarations[name].invoke(&blocking, nil, args, kwargs)
	if err == nil {
		err = unpackValue(toStarlark(result), reflect.ValueOf(&records).Elem())
	}
	if err != nil {
		return nil, fmt.Errorf("look %d: %w", r.lookCount, err)
	}
	if budget == nil {
		return records, nil
	}
	for _, column := range records.FilterColumnNames(costColumns...) {
		costs, err := records.GetFloats(c.ctx, column)
		if err != nil {
			return nil, err
		}
		for _, cost := range costs {
			if !math.IsNaN(cost) {
				r.spentUSD += cost
			}
		}
	}
	return records, nil
}

// silentRun is a runServices that discards the builtins' standard error output. The dispatcher's messages are
// unaffected.
type silentRun struct{ runServices }

func (silentRun) GetStderr() io.Writer { return io.Discard }
