package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"evalsh/internal/store"
)

// Job is a set of sequences whose answers are returned together.
type Job struct {
	Label         string // for progress output, such as "judging"
	SequenceCount int    // the number of sequences
	// NewSequence returns the sequence with the given index, in its initial state. It is invoked several times for one
	// index, so that the calls need not all be in memory, and must return an equivalent sequence each time.
	// Invocations for one job never overlap.
	NewSequence func(index int) (Sequence, error)

	Concurrency int           // the maximum number of requests in flight; 0 adapts to each endpoint
	Timeout     time.Duration // the idle timeout of one API request; 0 for DefaultTimeout
	BudgetUSD   *float64      // a cap on this job's calls, nested in Config.CapUSD; nil for none
	IsBatch     bool          // use the vendors' batch APIs

	// MaxActiveSequences, if not 0, limits the sequences that send calls at a time. Those that wait for a batch do not
	// count.
	MaxActiveSequences int
	// OnFinish, if not nil, is invoked on any goroutine when a sequence that had calls to send is finished.
	OnFinish func(index int)

	// Task, if not nil, orders the job among others. The store then remains locked until Dispatcher.ReleaseStore.
	Task Task
	// IsPrefetch marks single calls that a later job of Task will request, and that are sent early. The job reports
	// neither its estimate nor its progress, and sends all its calls in a shard. The later job determines whether a
	// failure is specific to its call.
	IsPrefetch bool
}

// SubmitJob starts job, which runs until it ends or ctx is canceled. The replay of recorded calls, the checks before
// the first new call and Config's callbacks run before SubmitJob returns, so their output is in the order of
// submission. New calls are sent in the background. A call that several jobs request is sent once.
func (d *Dispatcher) SubmitJob(ctx context.Context, job Job) *Handle {
	run := newJobRun(d, job)
	sender, pending, err := run.prepareJob(ctx)
	if errors.Is(err, errNotFirst) {
		if err = job.Task.WaitUntilFirst(ctx); err == nil {
			return d.SubmitJob(ctx, job)
		}
	}
	if sender == nil {
		run.handle.setResult(err)
		return run.handle
	}
	d.runningJobs.Go(func() {
		err := sender.sendJob(ctx, pending)
		err = cmp.Or(err, d.leaveSession(job.Task != nil && err == nil))
		if err == nil {
			err = run.finishShard()
		}
		run.handle.setResult(err)
	})
	return run.handle
}

// RunJob submits job and waits for it.
func (d *Dispatcher) RunJob(ctx context.Context, job Job) (*Answers, error) {
	return d.SubmitJob(ctx, job).Wait()
}

// SubmitCalls is SubmitJob for single calls. It sets job.SequenceCount and job.NewSequence.
func (d *Dispatcher) SubmitCalls(ctx context.Context, job Job, calls []Call) *Handle {
	job.SequenceCount = len(calls)
	job.NewSequence = func(index int) (Sequence, error) { return &calls[index], nil }
	return d.SubmitJob(ctx, job)
}

// RunCalls submits calls and waits for their answers.
func (d *Dispatcher) RunCalls(ctx context.Context, job Job, calls []Call) ([]Answer, error) {
	return d.SubmitCalls(ctx, job, calls).WaitForAnswers()
}

// jobRun is the state of one submitted job.
type jobRun struct {
	dispatcher *Dispatcher
	config     *Config
	job        Job
	answers    *Answers
	handle     *Handle
	assigner   shardAssigner

	sequenceMutex  sync.Mutex         // serializes Job.NewSequence
	isFinished     []bool             // by sequence index
	keys           map[store.Key]bool // of all the job's calls, if it has a budget
	replayedCount  int
	maxCostUSD     float64                       // of the calls that the job sends
	isInOtherShard []bool                        // by sequence index
	cachePlans     map[*endpointState]*cachePlan // of the current round; nil for an endpoint without one
}

func newJobRun(d *Dispatcher, job Job) *jobRun {
	job.Timeout = cmp.Or(job.Timeout, DefaultTimeout)
	job.Label = cmp.Or(job.Label, "calling")
	if job.Task == nil {
		job.Task = &soleTask{d.config.Reporter}
	}
	run := &jobRun{
		dispatcher:     d,
		config:         &d.config,
		job:            job,
		answers:        &Answers{chains: make([][]Outcome, job.SequenceCount), spool: new(spool)},
		assigner:       shardAssigner{shard: d.config.Shard, ordinals: map[shardUnit]int{}},
		isInOtherShard: make([]bool, job.SequenceCount),
		isFinished:     make([]bool, job.SequenceCount),
		keys:           map[store.Key]bool{},
	}
	run.handle = newHandle(run)
	return run
}

// prepareJob replays the job and validates its missing calls. If this process must send some, it joins the write
// session and returns them with their sender. Otherwise the sender is nil, and err is the job's result.
func (r *jobRun) prepareJob(ctx context.Context) (s *sender, pending []pendingCall, err error) {
	if usd := r.job.BudgetUSD; usd != nil && (*usd < 0 || math.IsInf(*usd, 0)) {
		return nil, nil, fmt.Errorf("budget_usd: got %v, expected a finite number of dollars, 0 or more", *usd)
	}
	d := r.dispatcher
	d.submitMutex.Lock()
	defer d.submitMutex.Unlock()
	d.shouldReportCounts = true
	d.counts.allocateMap(r.job.SequenceCount)
	pending, err = r.replayWithCurrentIndex(ctx)
	if err != nil || len(pending) == 0 {
		return nil, nil, err
	}
	if r.config.IsDryRun {
		return nil, nil, r.estimateDryRun(ctx, pending)
	}
	if err := r.approveCalls(ctx, pending); err != nil {
		return nil, nil, err
	}
	for index, isFinished := range r.isFinished {
		if isFinished && !r.isInOtherShard[index] {
			r.handle.addFinishedIndex(index)
		}
	}
	pending = slices.DeleteFunc(pending, func(p pendingCall) bool { return !p.isInShard })
	if len(pending) == 0 {
		return nil, nil, r.finishShard()
	}
	session, err := d.joinSession(ctx)
	if err != nil {
		return nil, nil, err
	}
	session.addRequester(r.job.Task, pending)
	return newSender(r, session), pending, nil
}

// finishShard returns ErrDone if this process is a shard, and otherwise nil.
func (r *jobRun) finishShard() error {
	if r.config.Shard.Count == 0 || r.job.IsPrefetch {
		return nil
	}
	r.dispatcher.hasFinishedShard.Store(true)
	return ErrDone
}

// reportMessage reports a line in the order of the job's task.
func (r *jobRun) reportMessage(format string, args ...any) {
	if !r.job.IsPrefetch {
		r.job.Task.ReportMessage(fmt.Sprintf(format, args...))
	}
}

// usesBatchAPI reports whether the job's new calls to endpoint are sent in batches.
func (r *jobRun) usesBatchAPI(endpoint *endpointState) bool {
	return endpoint.model != nil && (r.job.IsBatch || endpoint.model.isBatched)
}
