package dispatch

import (
	"context"
	"errors"
	"sync"

	"evalsh/internal/store"
)

// Handle is a submitted job. It is safe for concurrent use.
type Handle struct {
	run *jobRun

	mutex           sync.Mutex
	stateChanged    *sync.Cond
	finishedIndexes []int // the finished sequences of this shard, in the order in which they finished
	isDone          bool
	err             error
}

func newHandle(run *jobRun) *Handle {
	h := &Handle{run: run}
	h.stateChanged = sync.NewCond(&h.mutex)
	return h
}

func (h *Handle) addFinishedIndex(index int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.finishedIndexes = append(h.finishedIndexes, index)
	h.stateChanged.Broadcast()
}

func (h *Handle) setResult(err error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.isDone = true
	h.err = err
	h.stateChanged.Broadcast()
}

// IsDone reports whether Wait would return without blocking.
func (h *Handle) IsDone() bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.isDone
}

// Wait blocks until the job has ended. It returns an outcome for every call, or an error. A call-specific failure is
// an outcome with Failure set.
func (h *Handle) Wait() (*Answers, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for !h.isDone {
		h.stateChanged.Wait()
	}
	if h.err != nil {
		return nil, h.err
	}
	return h.run.answers, nil
}

// WaitForAnswers is Wait for a job whose answers fit in memory. It returns the last answer of each sequence.
func (h *Handle) WaitForAnswers() ([]Answer, error) {
	answers, err := h.Wait()
	if err != nil {
		return nil, err
	}
	all := make([]Answer, h.run.job.SequenceCount)
	for i := range all {
		if all[i], err = answers.GetAnswer(i); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// WaitForSequences blocks until more than offset sequences have finished, and returns at most maxCount of those after
// the first offset: their indexes, and their answers in that order. It returns no index once the job has ended, except
// that in a shard every sequence of the shard's partition is returned first.
func (h *Handle) WaitForSequences(offset, maxCount int) (indexes []int, answers *Answers) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for !h.isDone && len(h.finishedIndexes) <= offset {
		h.stateChanged.Wait()
	}
	if h.isDone && !errors.Is(h.err, ErrDone) {
		return nil, nil
	}
	indexes = h.finishedIndexes[offset:min(offset+maxCount, len(h.finishedIndexes))]
	answers = &Answers{chains: make([][]Outcome, len(indexes))}
	for i, index := range indexes {
		answers.chains[i] = h.run.answers.GetChain(index)
	}
	return indexes, answers
}

// BuildPlaceholders returns, for the sequences with the given indexes and in that order, placeholder answers.
func (h *Handle) BuildPlaceholders(indexes []int) (*Answers, error) {
	answers := &Answers{chains: make([][]Outcome, len(indexes)), spool: new(spool)}
	for i, index := range indexes {
		cursor, err := h.run.startSequence(index)
		for err == nil && !cursor.isDone {
			text := newPlaceholder(&cursor.call.Request)
			_, err = answers.appendEntry(i, 0, &store.Entry{Output: text, Details: "{}"})
			if err == nil {
				err = cursor.advanceCursor(&Answer{Text: text})
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// Forecast describes calls that have not been submitted.
type Forecast struct {
	MaxCostUSD float64
	UsesBatch  bool
}

// ForecastCalls prices calls as if none were recorded. It returns an error if job could not send them without asking
// the user.
func (d *Dispatcher) ForecastCalls(ctx context.Context, job Job, calls []Call) (Forecast, error) {
	run := newJobRun(d, job)
	estimate := newJobEstimate()
	for i := range calls {
		if err := run.addCallEstimate(estimate, &calls[i], false); err != nil {
			return Forecast{}, err
		}
	}
	forecast := Forecast{MaxCostUSD: estimate.total.maxCostUSD}
	for endpoint := range estimate.exampleRequests {
		forecast.UsesBatch = forecast.UsesBatch || run.usesBatchAPI(endpoint)
	}
	return forecast, errors.Join(context.Cause(ctx), run.checkAllowExec(estimate), run.approveCost(estimate, nil), run.checkClients(estimate))
}

// HasCap reports whether Config.CapUSD is set.
func (d *Dispatcher) HasCap() bool { return d.config.CapUSD != nil }

// IsShard reports whether Config.Shard is set.
func (d *Dispatcher) IsShard() bool { return d.config.Shard.Count > 0 }
