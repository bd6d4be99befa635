package dispatch

import (
	"context"
	"errors"
	"slices"
)

// Task is the part of a plan on whose behalf jobs run. Tasks are ordered, and Task's methods let a job that overlaps
// those of earlier tasks behave as if it ran after them. It must be safe for concurrent use.
type Task interface {
	// ReportMessage receives the lines that must follow the output of earlier tasks.
	ReportMessage(line string)
	// IsFirst reports whether every earlier task has ended.
	IsFirst() bool
	// WaitUntilFirst blocks until IsFirst is true or ctx is canceled.
	WaitUntilFirst(ctx context.Context) error
	// WaitForAdmission blocks until calls that cost maxCostUSD cannot use the part of the cap that earlier tasks need.
	WaitForAdmission(ctx context.Context, maxCostUSD float64) error
}

// errNotFirst is the result of preparing a job that must be prepared again once its task is first.
var errNotFirst = errors.New("internal error: the job depends on earlier tasks")

// soleTask is the default Task, used if Job.Task is nil.
type soleTask struct{ Reporter }

func (*soleTask) IsFirst() bool                                   { return true }
func (*soleTask) WaitUntilFirst(context.Context) error            { return nil }
func (*soleTask) WaitForAdmission(context.Context, float64) error { return nil }

// GetRemainingUSD returns the remainder of Config.CapUSD. It is valid while a submitted job has calls to send.
func (d *Dispatcher) GetRemainingUSD() float64 {
	budget := d.currentBudget.Load()
	if budget == nil {
		return 0
	}
	budget.mutex.Lock()
	defer budget.mutex.Unlock()
	return budget.sessionCap.remainingUSD
}

// replayWithCurrentIndex replays the job, and returns its missing calls. The index lacks the calls of the open write
// session, so if the job requests one of those and no job is running, the session is closed first.
// The caller has locked Dispatcher.submitMutex.
func (r *jobRun) replayWithCurrentIndex(ctx context.Context) (pending []pendingCall, err error) {
	d := r.dispatcher
	pending = make([]pendingCall, r.job.SequenceCount)
	for i := range pending {
		pending[i].sequenceIndex = i
	}
	if d.store.MayHaveChanged() {
		if err := d.refreshIndex(ctx); err != nil {
			return nil, err
		}
	}
	pending, err = r.replaySequences(ctx, pending)
	if err != nil || r.job.IsPrefetch || !slices.ContainsFunc(pending, r.isRequestedByOtherTask) {
		return pending, err
	}
	if d.session.jobCount > 0 {
		if r.job.BudgetUSD != nil && !r.job.Task.IsFirst() {
			return nil, errNotFirst // the job's cap counts the charges of the shared calls
		}
		return pending, nil
	}
	if err := d.closeIdleSession(); err != nil {
		return nil, err
	}
	if err := d.refreshIndex(ctx); err != nil {
		return nil, err
	}
	return r.replaySequences(ctx, pending)
}

// isRequestedByOtherTask reports whether a job of another task has submitted the call of pending in the open write
// session. The caller has locked Dispatcher.submitMutex.
func (r *jobRun) isRequestedByOtherTask(pending pendingCall) bool {
	session := r.dispatcher.session
	if session == nil {
		return false
	}
	task := session.requesters[pending.getAddress()]
	return task != nil && task != r.job.Task
}

// addRequester registers task as the requester of each call of pending that has none.
// The caller has locked Dispatcher.submitMutex.
func (w *writeSession) addRequester(task Task, pending []pendingCall) {
	for _, p := range pending {
		if address := p.getAddress(); w.requesters[address] == nil {
			w.requesters[address] = task
		}
	}
}
