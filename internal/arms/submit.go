package arms

import (
	"context"
	"fmt"
	"io"

	"evalsh/internal/dispatch"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// Run is a validated design and the job that makes its calls. After Submit it is safe for concurrent use.
type Run struct {
	experiment *experiment
	snapshot   experiment // a copy of experiment that the job does not modify
	dispatcher *dispatch.Dispatcher
	job        dispatch.Job
	handle     *dispatch.Handle
}

// RunDesign sends or replays the calls of design, and returns a record for each attempt with the identifier of its
// call. Before the first call it writes the differences between the arms to notes.
func RunDesign(ctx context.Context, d *dispatch.Dispatcher, fs *vfs.FS, notes io.Writer, design Design) (records *table.Table, callIDs []int64, err error) {
	run, err := NewRun(ctx, d, fs, design)
	if err != nil {
		return nil, nil, err
	}
	closeSessions, err := run.experiment.prepareConversations(ctx, d, &run.job)
	if err != nil {
		return nil, nil, err
	}
	defer closeSessions()
	if err := run.WriteDescription(notes); err != nil {
		return nil, nil, err
	}
	run.Submit(ctx, nil)
	return run.WaitForRecords()
}

// NewRun validates design, and makes no call.
func NewRun(ctx context.Context, d *dispatch.Dispatcher, fs *vfs.FS, design Design) (*Run, error) {
	e, err := newExperiment(ctx, fileCache{fs: fs, storeDirectory: d.GetStoreDirectory()}, design)
	if err != nil {
		return nil, err
	}
	job := dispatch.Job{Label: "calling", SequenceCount: e.countRecords(), NewSequence: e.newSequence, BudgetUSD: e.design.BudgetUSD, IsBatch: e.design.Batch}
	if e.design.Concurrency != nil {
		job.Concurrency = *e.design.Concurrency
	}
	job.Timeout, err = e.design.Timeout.ToDuration()
	if err != nil {
		return nil, err
	}
	return &Run{experiment: e, snapshot: *e, dispatcher: d, job: job}, nil
}

// WriteDescription writes the differences between the arms to notes. It must not be called after Submit.
func (r *Run) WriteDescription(notes io.Writer) error {
	description, err := r.experiment.describeDesign()
	fmt.Fprint(notes, description)
	return err
}

// Submit starts the calls on behalf of task, which may be nil. It must be called once, before the methods below.
func (r *Run) Submit(ctx context.Context, task dispatch.Task) {
	r.job.Task = task
	r.handle = r.dispatcher.SubmitJob(ctx, r.job)
}

// IsDone reports whether WaitForRecords would return without waiting for a call.
func (r *Run) IsDone() bool { return r.handle.IsDone() }

// WaitForRecords returns a record for each attempt, with the identifier of its call.
func (r *Run) WaitForRecords() (records *table.Table, callIDs []int64, err error) {
	answers, err := r.handle.Wait()
	if err != nil {
		return nil, nil, err
	}
	records, err = r.experiment.buildRecords(answers)
	return records, answers.ListCallIDs(), err
}

// CountRecords returns the number of records of the design.
func (r *Run) CountRecords() int { return r.job.SequenceCount }

// WaitForNextRecords returns at most maxCount records that finished after the first offset, or nil, as
// dispatch.Handle.WaitForSequences does.
func (r *Run) WaitForNextRecords(offset, maxCount int) (*table.Table, error) {
	indexes, answers := r.handle.WaitForSequences(offset, maxCount)
	if len(indexes) == 0 {
		return nil, nil
	}
	return r.buildSubset(indexes, answers)
}

// BuildPlaceholders returns the records from start to end, exclusive, with placeholder answers.
func (r *Run) BuildPlaceholders(start, end int) (*table.Table, error) {
	indexes := make([]int, end-start)
	for i := range indexes {
		indexes[i] = start + i
	}
	answers, err := r.handle.BuildPlaceholders(indexes)
	if err != nil {
		return nil, err
	}
	return r.buildSubset(indexes, answers)
}

// buildSubset returns the records with the given indexes, whose answers are in the same order.
func (r *Run) buildSubset(indexes []int, answers *dispatch.Answers) (*table.Table, error) {
	subset := r.snapshot
	subset.recordIndexes = indexes
	return subset.buildRecords(answers)
}
