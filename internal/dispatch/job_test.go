package dispatch

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/store"
)

// submitConcurrentJobs submits each of jobs from its own goroutine, and returns their errors.
func (f *fixture) submitConcurrentJobs(d *Dispatcher, jobs ...Job) []error {
	errs := make([]error, len(jobs))
	var group sync.WaitGroup
	for i, job := range jobs {
		group.Go(func() { _, errs[i] = d.SubmitJob(f.t.Context(), job).Wait() })
	}
	group.Wait()
	f.checkError(d.Close())
	return errs
}

func TestSubmit_KeepsConcurrentJobsUnderOneCap(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", OutputTokens: 30}), func(f *fixture) {
		f.setCap(30.1)
		calls := f.newCalls(200)
		jobs := []Job{newJob(calls[:5], Job{BudgetUSD: new(0.7)})}
		for start := 5; start < 200; start += 39 {
			jobs = append(jobs, newJob(calls[start:start+39], Job{}))
		}
		d := f.newDispatcher()
		errs := f.submitConcurrentJobs(d, jobs...)
		if !errors.Is(errs[0], ErrUnfinished) || !errors.Is(errors.Join(errs[1:]...), ErrUnfinished) {
			f.t.Errorf("got %v, expected ErrUnfinished from the job's budget and from the cap", errs)
		}
		f.expectRequestCount(100)
		f.expectCharge(30)
		f.expectCharge(d.GetSummary().SpentUSD)
		f.expectCharge(d.GetSummary().TotalUSD)
	})
}

func TestSubmit_SendsSharedCallOnce(t *testing.T) {
	for name, job := range map[string]Job{"single": {}, "batch": {IsBatch: true}} {
		t.Run(name, func(t *testing.T) {
			runFixture(t, echoPrompt, func(f *fixture) {
				f.setCap(100)
				calls := f.newCalls(60)
				d := f.newDispatcher()
				first := d.SubmitJob(f.t.Context(), newJob(calls[:40], job))
				second := d.SubmitJob(f.t.Context(), newJob(calls[20:], Job{}))
				for offset, handle := range map[int]*Handle{0: first, 20: second} {
					answers, err := handle.Wait()
					f.checkError(err)
					for i := range 40 {
						answer, err := answers.GetAnswer(i)
						f.checkError(err)
						f.expectTexts([]Answer{answer}, "to "+calls[offset+i].Item)
					}
				}
				f.runCalls(calls, Job{})
				f.expectRequestCount(60)
			})
		})
	}
}

func TestSubmit_DoesNotResendCallsOfUncollectedBatch(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.vendor.isBatchRunning = true
		d := f.newDispatcher()
		ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
		defer cancel()
		d.SubmitJob(ctx, newJob(f.newCalls(3), Job{IsBatch: true}))
		time.Sleep(time.Second)
		if _, err := d.RunCalls(f.t.Context(), Job{}, f.newCalls(3)); !errors.Is(err, context.DeadlineExceeded) {
			f.t.Errorf("got %v, expected the error of the job that submitted the batch", err)
		}
		f.checkError(d.Close())
		f.expectRequestCount(3)
	})
}

func TestSubmit_OverlapsJobs(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", Delay: time.Second}), func(f *fixture) {
		calls := f.newCalls(6)
		d := f.newDispatcher()
		start := time.Now()
		f.checkError(errors.Join(f.submitConcurrentJobs(d, newJob(calls[:3], Job{}), newJob(calls[3:], Job{}))...))
		if elapsed := time.Since(start); elapsed != time.Second {
			f.t.Errorf("duration of 2 jobs in fake time: got %v, expected 1s (1 round trip)", elapsed)
		}
	})
}

// upperCaseExecutor is an Executor that converts its prompt to upper case.
type upperCaseExecutor struct{ callCount atomic.Int64 }

func (*upperCaseExecutor) GetEndpointURL() string { return "test:upper-case" }

func (*upperCaseExecutor) EstimateMaxCost(*model.Request) (float64, error) { return 0, nil }

func (e *upperCaseExecutor) Execute(_ context.Context, r *model.Request) (*model.Reply, error) {
	e.callCount.Add(1)
	return &model.Reply{Text: strings.ToUpper(r.Messages[0].Content)}, nil
}

// pipelineSequence passes each answer as the prompt to the next of executors. A nil executor is the fixture's model.
type pipelineSequence struct {
	fixture   *fixture
	executors []Executor
}

func (p *pipelineSequence) NextCall(previous *Answer) (Call, bool, error) {
	if len(p.executors) == 0 {
		return Call{}, true, nil
	}
	call := p.fixture.newCall("q")
	if previous != nil {
		call = p.fixture.newCall(previous.Text)
	}
	call.Executor = p.executors[0]
	p.executors = p.executors[1:]
	return call, false, nil
}

func TestRunJob_ResumesSequenceAcrossExecutors(t *testing.T) {
	runFixture(t, failIf(quotaError, func(r request) bool { return r.Number == 2 }), func(f *fixture) {
		executor := new(upperCaseExecutor)
		job := Job{SequenceCount: 1, NewSequence: func(int) (Sequence, error) {
			return &pipelineSequence{f, []Executor{nil, executor, nil}}, nil
		}}
		if _, err := f.newDispatcher().RunJob(f.t.Context(), job); !errors.Is(err, ErrUnfinished) || !strings.Contains(err.Error(), "0 of 1") {
			f.t.Fatalf("got %v, expected ErrUnfinished with 0 of 1 done", err)
		}
		for range 2 {
			answers, err := f.newDispatcher().RunJob(f.t.Context(), job)
			f.checkError(err)
			answer, err := answers.GetAnswer(0)
			f.checkError(err)
			f.expectTexts([]Answer{answer}, "to TO Q")
		}
		f.expectRequestCount(3)
		if count := executor.callCount.Load(); count != 1 {
			f.t.Errorf("got %d executions, expected 1", count)
		}
	})
}

// runUntilInterrupt runs calls, and interrupts them after delay.
func (f *fixture) runUntilInterrupt(calls []Call, job Job, delay time.Duration) {
	d := f.newDispatcher()
	ctx, interrupt := context.WithCancel(f.t.Context())
	defer interrupt()
	time.AfterFunc(delay, interrupt)
	if _, err := d.RunCalls(ctx, job, calls); !errors.Is(err, context.Canceled) {
		f.t.Fatalf("got %v, expected context.Canceled", err)
	}
}

func TestRunJob_RecordsPaidAnswersAfterInterrupt(t *testing.T) {
	runFixture(t, echoPrompt, func(f *fixture) {
		f.setCap(100)
		f.runUntilInterrupt(f.newCalls(20), Job{Concurrency: 2}, 25*time.Millisecond)
		f.expectNoFailure(f.runCalls(f.newCalls(20), Job{}))
		f.expectRequestCount(20)
	})
}

func TestRunJob_CancelsPaidRequestsOnSecondInterrupt(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "late", Delay: time.Minute}), func(f *fixture) {
		f.setCap(100)
		f.config.NextInterrupt = func(ctx context.Context) (context.Context, context.CancelFunc) { return context.WithTimeout(ctx, 0) }
		f.runUntilInterrupt(f.newCalls(1), Job{}, time.Second)
		f.expectMessage("waiting for the answers to 1 paid call")
		f.expectCharge(0.3)
	})
}

func TestRunJob_RetainsAnswersWhileDiskIsFull(t *testing.T) {
	runFixture(t, repeatResponse(response{Text: "ok", Delay: time.Second}), func(f *fixture) {
		f.setCap(100)
		d := f.newDispatcher()
		start := time.Now()
		d.appendEntries = func(writer *store.Writer, isDurable bool, entries ...*store.Entry) error {
			if elapsed := time.Since(start); elapsed > time.Second && elapsed < time.Hour {
				return syscall.ENOSPC
			}
			return writer.AppendEntries(isDurable, entries...)
		}
		_, err := d.RunCalls(f.t.Context(), Job{}, f.newCalls(100))
		f.checkError(err)
		f.expectMessage("is full")
		f.expectNoFailure(f.runCalls(f.newCalls(100), Job{}))
		f.expectRequestCount(100)
		f.expectCharge(100 * 0.05)
	})
}
