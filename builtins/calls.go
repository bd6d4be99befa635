package builtins

import (
	"context"
	"io"

	"evalsh/internal/accounting"
	"evalsh/internal/arms"
	"evalsh/internal/dispatch"
	"evalsh/internal/display"
	"evalsh/internal/plan"
	"evalsh/internal/table"
)

func init() {
	declareBuiltin(builtin{
		Signature: `run_arms(cases, arms, models = [], repeats = 1, concurrency = None, budget_usd = None, role = "arm", batch = False, timeout = None)`,
		Help: "Sends every case to every model in every arm, and returns a table with one record for each attempt.\n\n" +
			"- `cases`: a table with one row for each case.\n" +
			"- `arms`: a dict from arm names to prompt templates or results of `arm`. In a template, `{column}` is replaced by the case's " +
			"value.\n" +
			"- `models`: a list of results of `model`, or of `\"vendor/name\"` strings.\n" +
			"- `repeats`: the number of records for each case, arm and model.\n" +
			"- `concurrency`: the maximum number of concurrent calls. By default it adapts to what each server allows.\n" +
			"- `budget_usd`: a cap on the cost of these calls, within the plan's cap.\n" +
			"- `role`: `\"probe\"` separates a pilot's calls from those of the study.\n" +
			"- `batch`: whether to use the vendor's batch API.\n" +
			"- `timeout`: the number of seconds that a call may go without receiving data.",
		Example: `def compare():
    return run_arms(
        cases,
        arms = {"control": "{question}", "treatment": "{question}\nThink step by step."},
        models = [model("anthropic/claude-haiku-4-5", temperature = 0, max_tokens = 1024)],
        repeats = 5,
    )`,
		Notes: "It returns at once, and the plan waits where it first reads from the table. Calls that are already in the store are replayed. " +
			"If the calls cannot be completed, the plan ends, and every answer received so far is stored.",
	}, func(c *call, args struct {
		Cases  *table.Table
		Arms   []namedValue[armArg]
		Models []modelArg
		arms.Options
	}) (any, error) {
		design := arms.Design{Cases: args.Cases, Options: args.Options}
		for _, arm := range args.Arms {
			arm.Value.arm.Name = arm.Name
			design.Arms = append(design.Arms, arm.Value.arm)
		}
		for _, m := range args.Models {
			design.Models = append(design.Models, m.Model)
		}
		return c.runArms(design)
	})
}

// runArms starts design and returns its records. Their attempt counts are printed to standard error.
func (c *call) runArms(design arms.Design) (*tableValue, error) {
	dispatcher, err := c.run.GetDispatcher(c.ctx)
	if err != nil {
		return nil, err
	}
	if design.HasConversations() {
		return c.runConversations(dispatcher, design)
	}
	run, err := arms.NewRun(c.ctx, dispatcher, c.files, design)
	if err != nil {
		return nil, err
	}
	if err := run.WriteDescription(c.run.GetStderr()); err != nil {
		return nil, err
	}
	task, err := c.tasks.AddTask(c.ctx)
	if err != nil {
		return nil, err
	}
	run.Submit(task.Context, task)
	stderr := task.BindWriter(c.run.GetStderr())
	future := &tableFuture{task: task, source: run}
	var callIDs []int64
	c.results.TrackDeferredRecords(func() (_, records *table.Table, _ []int64) { return nil, future.table, callIDs })
	return c.runTask("run_arms", future, run.IsDone(), func() (records *table.Table, err error) {
		records, callIDs, err = run.WaitForRecords()
		if err != nil {
			return nil, err
		}
		return records, printAttemptCounts(task.Context, stderr, records)
	})
}

// runConversations is runArms for a design whose tool functions run on the interpreter's goroutine. Its calls
// therefore do not overlap those of other tasks.
func (c *call) runConversations(dispatcher *dispatch.Dispatcher, design arms.Design) (*tableValue, error) {
	if err := c.tasks.WaitForTasks(); err != nil {
		return nil, err
	}
	var records *table.Table
	var callIDs []int64
	var runErr error
	c.serveToolFunctions(func(ctx context.Context) {
		records, callIDs, runErr = arms.RunDesign(ctx, dispatcher, c.files, c.run.GetStderr(), design)
	})
	task, err := c.tasks.AddTask(c.ctx)
	if err != nil {
		return nil, err
	}
	return c.runTask("run_arms", &tableFuture{task: task}, true, func() (*table.Table, error) {
		if runErr != nil {
			return nil, runErr
		}
		c.results.TrackDeferredRecords(func() (_, _ *table.Table, _ []int64) { return nil, records, callIDs })
		return records, printAttemptCounts(c.ctx, c.run.GetStderr(), records)
	})
}

func printAttemptCounts(ctx context.Context, output io.Writer, records *table.Table) error {
	attemptCounts, err := accounting.SummarizeAttempts(ctx, records)
	if err != nil {
		return err
	}
	return display.NewTerminal(output).PrintFullTable(attemptCounts)
}

// addTask returns the dispatcher, and a new task for its jobs.
func (c *call) addTask() (*dispatch.Dispatcher, *plan.Task, error) {
	dispatcher, err := c.run.GetDispatcher(c.ctx)
	if err != nil {
		return nil, nil, err
	}
	task, err := c.tasks.AddTask(c.ctx)
	return dispatcher, task, err
}
