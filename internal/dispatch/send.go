package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// sender sends the missing calls of one job.
type sender struct {
	run         *jobRun
	dispatcher  *Dispatcher
	config      *Config
	session     *writeSession
	jobCap      *spendingCap
	jobSlots    *semaphore.Weighted // Job.Concurrency, over all endpoints
	activeSlots *semaphore.Weighted // Job.MaxActiveSequences
	reporter    Reporter            // of progress

	// interruptContext is canceled by an interrupt. runContext is also canceled by stopJob, after which no request
	// starts but those in flight finish. paidContext, which paid requests use, is canceled by a second interrupt.
	interruptContext, runContext, paidContext context.Context
	stopJob                                   context.CancelCauseFunc

	finishedCount atomic.Int64 // of the sequences passed to sendJob

	batchedCounts      map[*endpointState]int // the requests that the current round has put in batches
	isSubmitted        map[callAddress]bool   // the calls of the current round that may be in a batch at the vendor
	batchAttemptCounts map[store.Key]int      // the batches that left a call unanswered

	mutex           sync.Mutex
	endpoints       map[*endpointState]func() // the endpoints in use, with the result of Gate.AddJob
	pendingFailures map[*callGroup][]pendingFailure
	unansweredCount int // attempts that were charged without an answer
	unansweredUSD   float64
}

func newSender(run *jobRun, session *writeSession) *sender {
	reporter := run.config.Reporter
	if run.job.IsPrefetch {
		reporter = discardReporter{}
	}
	return &sender{
		reporter:           reporter,
		run:                run,
		dispatcher:         run.dispatcher,
		config:             run.config,
		session:            session,
		jobCap:             run.newJobCap(),
		jobSlots:           semaphore.NewWeighted(int64(cmp.Or(run.job.Concurrency, math.MaxInt32))),
		activeSlots:        semaphore.NewWeighted(int64(cmp.Or(run.job.MaxActiveSequences, math.MaxInt32))),
		batchAttemptCounts: map[store.Key]int{},
		endpoints:          map[*endpointState]func(){},
		pendingFailures:    map[*callGroup][]pendingFailure{},
	}
}

// sendJob finishes the sequences of pending, or returns the reason why it stopped.
func (s *sender) sendJob(ctx context.Context, pending []pendingCall) error {
	s.interruptContext = ctx
	s.runContext, s.stopJob = context.WithCancelCause(ctx)
	defer s.stopJob(nil)
	paidContext, cancelPaid := context.WithCancel(context.WithoutCancel(ctx))
	s.paidContext = paidContext
	var monitors sync.WaitGroup
	monitors.Go(s.monitorEndpoints)
	monitors.Go(func() { s.waitForSecondInterrupt(cancelPaid) })

	sequenceCount := len(pending)
	s.reporter.StartJob(s.run.job.Label, sequenceCount)
	s.stopOnError(s.run.job.Task.WaitForAdmission(ctx, s.run.maxCostUSD))
	s.stopOnError(s.runWithRecovery(func() error { return s.sendRounds(pending) }))
	cancelPaid()
	monitors.Wait()
	for _, removeJob := range s.endpoints {
		removeJob()
	}
	s.reporter.EndJob(sequenceCount - int(s.finishedCount.Load()))
	if s.unansweredCount > 0 {
		s.dispatcher.reportMessage("%s got no answer but may have been billed; %s for them counts against the cap",
			textfmt.FormatCount(s.unansweredCount, "request"), textfmt.FormatDollars(s.unansweredUSD))
	}

	err := cmp.Or(context.Cause(ctx), context.Cause(s.runContext))
	if !errors.Is(err, ErrUnfinished) || s.run.job.IsPrefetch {
		return err
	}
	unfinishedCount := len(slices.DeleteFunc(slices.Clone(s.run.isFinished), func(isFinished bool) bool { return isFinished }))
	return fmt.Errorf("%w (%d of %d are done and kept; run again to resume)", err, s.run.job.SequenceCount-unfinishedCount, s.run.job.SequenceCount)
}

func (s *sender) stopOnError(err error) {
	if err != nil {
		s.stopJob(err)
	}
}

// runWithRecovery converts a panic in task to an error, so that the answers in flight are still recorded.
func (s *sender) runWithRecovery(task func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("internal error while %s: %v", s.run.job.Label, value)
		}
	}()
	return task()
}

// sendRounds alternates between sending and replaying until every sequence is finished. A sequence needs another round
// if its next call is in the store's index or belongs in a batch.
func (s *sender) sendRounds(pending []pendingCall) error {
	for len(pending) > 0 && s.runContext.Err() == nil {
		if err := s.sendRound(pending); err != nil {
			return err
		}
		unfinished := s.run.removeFinishedCalls(pending)
		var err error
		if pending, err = s.run.replaySequences(s.runContext, unfinished); err != nil {
			return err
		}
		for _, p := range unfinished {
			if s.run.isFinished[p.sequenceIndex] {
				s.finishSequence(p.sequenceIndex)
			}
		}
	}
	return nil
}

// sendRound sends the calls of pending that the store's index lacks. Batches of an earlier process are collected in a
// separate round, since collecting them releases part of the cap.
func (s *sender) sendRound(pending []pendingCall) error {
	var submitted, batched []pendingCall
	queues := map[*endpointState][]pendingCall{}
	for _, p := range pending {
		endpoint := p.getEndpoint()
		switch {
		case s.run.findRecordedOutcome(p.key, endpoint) != nil: // by another process, before the store was locked
		case s.findBatchReservation(p.getAddress()) != nil:
			submitted = append(submitted, p)
		case s.run.usesBatchAPI(endpoint):
			batched = append(batched, p)
		default:
			queues[endpoint] = append(queues[endpoint], p)
		}
	}
	if len(submitted) > 0 {
		return s.runBatchRound(submitted, s.resumeBatches)
	}
	var senders sync.WaitGroup
	for endpoint, queue := range queues {
		senders.Go(func() { s.stopOnError(s.runWithRecovery(func() error { return s.sendQueue(endpoint, queue) })) })
	}
	senders.Wait()
	if err := context.Cause(s.runContext); err != nil {
		return err
	}
	if err := s.resolveAllFailures(); err != nil {
		return err
	}
	return s.runBatchRound(batched, s.submitBatches)
}

// sendQueue starts the sequences of queue in order, which interleaves the arms, and waits for them.
func (s *sender) sendQueue(endpoint *endpointState, queue []pendingCall) (err error) {
	workers := newWorkerPool()
	defer func() {
		s.stopOnError(err)
		workers.waitForTasks()
		workers.stopWorkers()
	}()
	for len(queue) > 0 {
		if group := s.findFailingGroup(endpoint, maxPendingFailures); group != nil {
			workers.waitForTasks()
			if queue, err = s.probeGroup(group, queue); err != nil {
				return err
			}
			continue
		}
		if s.activeSlots.Acquire(s.runContext, 1) != nil {
			return context.Cause(s.runContext)
		}
		sendSequence, err := s.prepareSequence(queue[0])
		if err != nil {
			return err
		}
		queue = queue[1:]
		workers.startTask(func() {
			defer s.activeSlots.Release(1)
			s.stopOnError(s.runWithRecovery(sendSequence))
		})
	}
	return nil
}

// prepareSequence builds the call of pending and acquires a slot for it. The caller must run the returned function.
func (s *sender) prepareSequence(pending pendingCall) (sendSequence func() error, err error) {
	call, cursor, err := s.run.rebuildCall(s.runContext, pending)
	if err != nil {
		return nil, err
	}
	if plan := s.run.getCachePlan(call); plan != nil {
		return s.prepareCachedSequence(plan, &cursor, call)
	}
	slot, err := s.acquireSlot(call.endpoint, limit.PriorityNew)
	if err != nil {
		return nil, err
	}
	return func() error { return s.sendSequence(&cursor, call, slot) }, nil
}

// sendSequence sends call with slot, and then the later calls of cursor, until the sequence is finished, a failure is
// pending, or the next call is deferred to the next round.
func (s *sender) sendSequence(cursor *sequenceCursor, call *keyedCall, slot *requestSlot) error {
	index := call.sequenceIndex
	for {
		outcome, err := s.obtainOutcome(call, slot)
		if outcome == nil || s.run.isFinished[index] {
			return err
		}
		answer, err := s.run.answers.ReadAnswer(outcome)
		if err != nil {
			return err
		}
		if err := cursor.advanceCursor(&answer); err != nil {
			return err
		}
		if cursor.isDone {
			s.finishSequence(index)
			return nil
		}
		call = s.dispatcher.newKeyedCall(cursor.call, index)
		isRecorded := s.run.findRecordedOutcome(call.key, call.endpoint) != nil
		if isRecorded || s.run.usesBatchAPI(call.endpoint) || s.findBatchReservation(call.getAddress()) != nil {
			return nil
		}
		if slot, err = s.acquireSlot(call.endpoint, limit.PriorityStarted); err != nil {
			return err
		}
	}
}

// obtainOutcome sends call, or waits for the sequence that has claimed it, and adds the outcome to the job's answers.
// It releases slot. The outcome is nil after an error, and if the call's failure is pending.
func (s *sender) obtainOutcome(call *keyedCall, slot *requestSlot) (*Outcome, error) {
	address := call.getAddress()
	for !s.session.claimCall(address) {
		slot.releaseSlot()
		outcome, err := s.session.waitForOutcome(s.runContext, address)
		if err != nil {
			return nil, err
		}
		if outcome != nil {
			s.addSharedOutcome(call, outcome)
			return outcome, nil
		}
		if slot, err = s.acquireSlot(call.endpoint, limit.PriorityStarted); err != nil {
			return nil, err
		}
	}
	defer s.session.releaseClaim(address, nil)
	attempt, err := s.sendWithRetry(call, slot, false)
	if err != nil {
		return nil, err
	}
	return attempt.outcome, nil
}

// addSharedOutcome adds to the job's answers an outcome that another sequence obtained for call.
func (s *sender) addSharedOutcome(call *keyedCall, outcome *Outcome) {
	s.run.answers.appendOutcome(call.sequenceIndex, *outcome)
	if call.IsLast || outcome.Failure != "" {
		s.finishSequence(call.sequenceIndex)
	}
}

func (s *sender) finishSequence(index int) {
	s.run.isFinished[index] = true
	s.finishedCount.Add(1)
	if s.run.job.OnFinish != nil {
		s.run.job.OnFinish(index)
	}
	outcomes := s.run.answers.GetChain(index)
	s.run.handle.addFinishedIndex(index)
	s.reporter.FinishSequence(outcomes[len(outcomes)-1].Failure != "")
}
