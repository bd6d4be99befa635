package plan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"evalsh/internal/dispatch"
	"evalsh/internal/display"
)

// maxOpenTasks bounds the tasks that overlap, and so the jobs that wait in an endpoint's queue.
const maxOpenTasks = 128

// TaskQueue orders the builtins that continue in the background. Output, tracked records and errors take effect in the
// order of the plan's statements, and nothing that follows a failed task takes effect.
// Its methods must be called on the interpreter's goroutine.
type TaskQueue struct {
	dispatcher *dispatch.Dispatcher
	progress   *display.Progress
	stderr     io.Writer // of progress

	mutex        sync.Mutex
	stateChanged *sync.Cond
	openTasks    []*Task  // from the first task that has not ended, in order
	actions      []func() // deferred by the statements before the first open task
	err          error    // of the first retired task that failed
	isPartial    bool     // a retired task ended with dispatch.ErrDone
}

func newTaskQueue() *TaskQueue {
	q := &TaskQueue{progress: display.NewProgress(io.Discard)}
	q.stateChanged = sync.NewCond(&q.mutex)
	return q
}

// AddTask appends a task, which the caller must end with Task.End. It returns an error if an earlier task has failed.
// Run.GetDispatcher must have been called.
func (q *TaskQueue) AddTask(ctx context.Context) (*Task, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for len(q.openTasks) >= maxOpenTasks {
		q.stateChanged.Wait()
	}
	if q.err != nil {
		return nil, q.err
	}
	for _, task := range q.openTasks {
		if task.hasFailed() {
			return nil, task.err
		}
	}
	task := &Task{queue: q, dispatcher: q.dispatcher}
	task.Context, task.cancel = context.WithCancel(ctx)
	q.openTasks = append(q.openTasks, task)
	return task, nil
}

// deferAction runs action on the interpreter's goroutine once the tasks so far have succeeded.
func (q *TaskQueue) deferAction(action func()) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	switch {
	case len(q.openTasks) > 0:
		last := q.openTasks[len(q.openTasks)-1]
		last.deferredActions = append(last.deferredActions, action)
	case q.err == nil:
		q.actions = append(q.actions, action)
	}
}

// retireTasks removes the ended tasks at the front of the queue, queues their deferred actions and flushes their
// writes.
// The caller has locked q.mutex.
func (q *TaskQueue) retireTasks() {
	for len(q.openTasks) > 0 && q.openTasks[0].hasEnded {
		task := q.openTasks[0]
		q.openTasks = q.openTasks[1:]
		if task.hasFailed() {
			q.err = cmp.Or(q.err, task.err)
		}
		q.isPartial = q.isPartial || errors.Is(task.err, dispatch.ErrDone)
		if q.err == nil {
			q.actions = append(q.actions, task.deferredActions...)
		}
		q.flushWrites(&task.deferredWrites)
		if len(q.openTasks) > 0 {
			q.flushWrites(&q.openTasks[0].taskWrites)
		}
	}
}

// WaitForTasks blocks until every task has ended, and returns the error of the first that failed.
func (q *TaskQueue) WaitForTasks() error {
	q.mutex.Lock()
	for len(q.openTasks) > 0 {
		q.stateChanged.Wait()
	}
	actions, err := q.actions, q.err
	q.actions = nil
	q.mutex.Unlock()
	for _, action := range actions {
		action()
	}
	return err
}

// waitBeforeWrite is WaitForTasks, but returns dispatch.ErrDone if a task has left calls to other shards.
func (q *TaskQueue) waitBeforeWrite() error {
	if err := q.WaitForTasks(); err != nil || !q.isPartial {
		return err
	}
	return dispatch.ErrDone
}

// FinishTasks waits for every task, unlocks the store, and returns the error with which the plan would have ended if
// the tasks had run sequentially. outcome is the error of the interpreter, or nil. It resets the queue.
func (q *TaskQueue) FinishTasks(outcome error) error {
	err := q.WaitForTasks()
	if _, isStopped := errors.AsType[*Stop](outcome); q.isPartial && (outcome == nil || isStopped) {
		outcome = dispatch.ErrDone
	}
	q.err = nil
	q.isPartial = false
	if q.dispatcher != nil {
		err = cmp.Or(err, q.dispatcher.ReleaseStore())
	}
	return cmp.Or(err, outcome)
}

// Task is one builtin's work in the background. It implements dispatch.Task, and is safe for concurrent use.
type Task struct {
	// Context is canceled by an interrupt, and when an earlier task fails.
	Context context.Context

	queue      *TaskQueue
	dispatcher *dispatch.Dispatcher
	cancel     context.CancelFunc

	// queue.mutex guards the fields below.
	maxCostUSD                 *float64 // nil until the task has passed the checks that precede its calls
	hasEnded                   bool
	err                        error
	taskWrites, deferredWrites []pendingWrite // of the task, and of the statements between it and the next task
	deferredActions            []func()
}

// hasFailed is false for dispatch.ErrDone, after which a shard continues with the calls that do not need the result.
func (t *Task) hasFailed() bool { return t.err != nil && !errors.Is(t.err, dispatch.ErrDone) }

// End sets the task's result. If it has failed, the later tasks are canceled.
func (t *Task) End(err error) {
	q := t.queue
	q.mutex.Lock()
	defer q.mutex.Unlock()
	t.hasEnded = true
	t.err = err
	t.cancel()
	if t.hasFailed() {
		for _, later := range q.openTasks[slices.Index(q.openTasks, t):] {
			later.cancel()
		}
	}
	q.retireTasks()
	q.stateChanged.Broadcast()
}

// Cancel cancels t.Context.
func (t *Task) Cancel() { t.cancel() }

// HasEnded reports whether End has been called.
func (t *Task) HasEnded() bool {
	t.queue.mutex.Lock()
	defer t.queue.mutex.Unlock()
	return t.hasEnded
}

// Wait blocks until End is called, and returns its argument.
func (t *Task) Wait() error {
	_ = t.waitUntil(context.Background(), func() bool { return t.hasEnded }) // the context is never canceled
	return t.err
}

// waitUntil blocks until isReady, which runs under the queue's mutex, returns true. It returns context.Cause(ctx).
func (t *Task) waitUntil(ctx context.Context, isReady func() bool) error {
	q := t.queue
	defer context.AfterFunc(ctx, func() {
		q.mutex.Lock()
		defer q.mutex.Unlock()
		q.stateChanged.Broadcast()
	})()
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for ctx.Err() == nil && !isReady() {
		q.stateChanged.Wait()
	}
	return context.Cause(ctx)
}

// IsFirst reports whether every earlier task has ended.
func (t *Task) IsFirst() bool {
	t.queue.mutex.Lock()
	defer t.queue.mutex.Unlock()
	return t.queue.openTasks[0] == t
}

// WaitUntilFirst blocks until IsFirst is true or ctx is canceled.
func (t *Task) WaitUntilFirst(ctx context.Context) error {
	return t.waitUntil(ctx, func() bool { return t.queue.openTasks[0] == t })
}

// DeclareCost reserves maxCostUSD of the budget, and lets later tasks send calls within the remainder. The largest
// declared cost applies.
func (t *Task) DeclareCost(maxCostUSD float64) {
	t.queue.mutex.Lock()
	defer t.queue.mutex.Unlock()
	if t.maxCostUSD == nil || *t.maxCostUSD < maxCostUSD {
		t.maxCostUSD = &maxCostUSD
		t.queue.stateChanged.Broadcast()
	}
}

// WaitForAdmission declares maxCostUSD, and blocks until the task is first, or every earlier task has declared its cost
// and the cap covers them all and this task.
func (t *Task) WaitForAdmission(ctx context.Context, maxCostUSD float64) error {
	t.DeclareCost(maxCostUSD)
	return t.waitUntil(ctx, func() bool {
		earlierUSD := 0.0
		for _, earlier := range t.queue.openTasks[:slices.Index(t.queue.openTasks, t)] {
			switch {
			case earlier.hasEnded:
			case earlier.maxCostUSD == nil:
				return false
			default:
				earlierUSD += *earlier.maxCostUSD
			}
		}
		return earlierUSD == 0 || *t.maxCostUSD == 0 || earlierUSD+*t.maxCostUSD <= t.dispatcher.GetRemainingUSD()
	})
}
