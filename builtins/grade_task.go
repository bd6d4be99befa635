package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/plan"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// gradeTable applies grader to records. Only the grader's calls, if any, continue in the background.
func (c *call) gradeTable(records *table.Table, grader *grade.Grader, budgetUSD *float64) (*tableValue, error) {
	grading, err := grade.StartGrading(c.ctx, records, grader)
	if err != nil {
		return nil, err
	}
	if len(grading.Calls) == 0 {
		graded, err := finishGrading(grading, nil, c.run.GetStderr())
		if err == nil {
			c.results.TrackRecords(records, graded)
		}
		return &tableValue{table: graded}, err
	}
	dispatcher, task, err := c.addTask()
	if err != nil {
		return nil, err
	}
	handle := submitGrading(dispatcher, task, grading, budgetUSD)
	stderr := task.BindWriter(c.run.GetStderr())
	future := &tableFuture{task: task}
	c.results.TrackDeferredRecords(func() (from, graded *table.Table, _ []int64) { return records, future.table, nil })
	return c.runTask("grade", future, handle.IsDone(), func() (*table.Table, error) { return finishGrading(grading, handle, stderr) })
}

// gradeFuture applies grader, whose IsSerial is false, in the background to the table of input.
func (c *call) gradeFuture(input *tableFuture, grader *grade.Grader, budgetUSD *float64) (*tableValue, error) {
	dispatcher, task, err := c.addTask()
	if err != nil {
		return nil, err
	}
	prefetcher := grade.Prefetcher{Source: input.source, Grader: grader, Dispatcher: dispatcher, Job: dispatch.Job{BudgetUSD: budgetUSD, Task: task}}
	maxCostUSD, prefetches := 0.0, false
	if input.source != nil {
		// After an error no cost is declared, so later tasks wait until the grading has failed or submitted its calls.
		maxCostUSD, prefetches, err = prefetcher.ForecastCalls(task.Context)
		if err == nil {
			task.DeclareCost(maxCostUSD)
		}
	}
	stderr := task.BindWriter(c.run.GetStderr())
	future := &tableFuture{task: task}
	c.results.TrackDeferredRecords(func() (from, graded *table.Table, _ []int64) { return input.table, future.table, nil })
	return c.runTask("grade", future, false, func() (*table.Table, error) {
		waitForPrefetch := func() error { return nil }
		if prefetches {
			waitForPrefetch = prefetcher.PrefetchCalls(task.Context, maxCostUSD)
		}
		err := input.task.Wait()
		if errors.Is(err, dispatch.ErrDone) {
			return nil, cmp.Or(waitForPrefetch(), err) // a shard grades only its own records
		}
		defer func() {
			task.Cancel()
			_ = waitForPrefetch() // the grading repeats any call that failed
		}()
		if err != nil {
			return nil, err
		}
		grading, err := grade.StartGrading(task.Context, input.table, grader)
		if err != nil {
			return nil, err
		}
		return finishGrading(grading, submitGrading(dispatcher, task, grading, budgetUSD), stderr)
	})
}

// submitGrading submits the calls of grading, and returns nil if there are none.
func submitGrading(dispatcher *dispatch.Dispatcher, task *plan.Task, grading *grade.Grading, budgetUSD *float64) *dispatch.Handle {
	if len(grading.Calls) == 0 {
		return nil
	}
	job := dispatch.Job{Label: "judging", BudgetUSD: budgetUSD, Task: task}
	if grading.Calls[0].Role == record.RoleProgram {
		job.Label = "running programs"
	}
	return dispatcher.SubmitCalls(task.Context, job, grading.Calls)
}

// waitForOutcome waits for handle unless it is nil, and returns the outcome of grading.
func waitForOutcome(grading *grade.Grading, handle *dispatch.Handle) (_ grade.Outcome, err error) {
	var answers []dispatch.Answer
	if handle != nil {
		if answers, err = handle.WaitForAnswers(); err != nil {
			return grade.Outcome{}, err
		}
	}
	return grading.FinishGrading(answers)
}

// finishGrading waits for handle unless it is nil, writes any warnings to stderr, and returns the graded records.
func finishGrading(grading *grade.Grading, handle *dispatch.Handle, stderr io.Writer) (*table.Table, error) {
	outcome, err := waitForOutcome(grading, handle)
	if err != nil {
		return nil, err
	}
	if outcome.UngradedCount > 0 {
		fmt.Fprintf(stderr, "grade: %s ungraded; the first: %s\n", textfmt.FormatCount(outcome.UngradedCount, "record"), textfmt.TruncateLine(outcome.Reason, 200))
	}
	if outcome.MissingContextCount > 0 {
		fmt.Fprintf(stderr, "grade: the judge saw no question for %s, which have no input that two arms are known to share; grade the arms together, or name its columns with context = [...]\n", textfmt.FormatCount(outcome.MissingContextCount, "record"))
	}
	return outcome.Records, nil
}
