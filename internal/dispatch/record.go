package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// diskRetryInterval is the delay between attempts to write to a full disk.
const diskRetryInterval = time.Second

// sendAttempt reserves the cost of attempt, sends it under permit and records the result. It returns errPermitRevoked
// if it sent nothing because the endpoint's breaker has opened.
func (s *sender) sendAttempt(attempt *requestAttempt, permit *limit.Permit) error {
	if err := context.Cause(s.runContext); err != nil {
		return err
	}
	if attempt.costBound.isPaid {
		if err := s.writeReservation(attempt, permit); err != nil {
			return err
		}
		s.session.paidInFlightCount.Add(1)
		defer s.session.paidInFlightCount.Add(-1)
	}
	endCacheUse := s.trackCacheUse(attempt)
	s.executeAttempt(attempt, permit)
	endCacheUse()
	if !attempt.isHealthCheck && (attempt.failure == nil || attempt.failure.Kind != model.KindUnreachable) {
		s.dispatcher.counts.addSentCall(attempt.call.getAddress())
	}
	return s.recordAttempt(attempt, s.classifyAttempt(attempt))
}

// writeReservation writes the maximum cost of attempt to disk, so that it counts as spent even after a crash.
func (s *sender) writeReservation(attempt *requestAttempt, permit *limit.Permit) error {
	if err := s.session.budget.reserveCost(s.runContext, s.jobCap, attempt.costBound); err != nil {
		return err
	}
	err := errPermitRevoked
	if !permit.IsRevoked() {
		err = s.appendReservations(attempt.newReservationEntry())
	}
	if err != nil {
		s.session.budget.commitCost(s.jobCap, attempt.costBound, 0)
	}
	return err
}

func (s *sender) appendReservations(entries ...*store.Entry) error {
	if err := s.session.writeError.Load(); err != nil {
		return *err
	}
	if err := s.appendEntries(s.runContext, true, entries...); err != nil {
		return err
	}
	s.dispatcher.updateSummary(func(summary *Summary) {
		for _, entry := range entries {
			summary.TotalUSD += entry.ChargeUSD
		}
	})
	return nil
}

// classifyAttempt returns the entry for a finished attempt, and sets attempt.isTerminal if the call is not retried.
func (s *sender) classifyAttempt(attempt *requestAttempt) *store.Entry {
	failure := attempt.failure
	isNonRetryable := failure != nil && failure.Kind == model.KindFailed && s.interruptContext.Err() == nil
	attempt.isTerminal = failure == nil || isNonRetryable
	switch {
	case attempt.isHealthCheck:
		return attempt.newHealthCheckEntry()
	case failure == nil:
		return attempt.newAnswerEntry(attempt.reply)
	case isNonRetryable:
		return s.newFailureEntry(attempt, failure)
	}
	gate := attempt.call.endpoint.gate
	if attempt.isVerified && failure.Kind == model.KindRetry && s.interruptContext.Err() == nil && gate.GetStatus().IsHealthy {
		attempt.isTerminal = true
		gate.CloseBreaker()
		return attempt.newErrorEntry(store.KindFailure, failure)
	}
	return attempt.newErrorEntry(store.KindRetry, failure)
}

// recordAttempt writes entry, which describes how attempt ended, and commits the attempt's reservation.
func (s *sender) recordAttempt(attempt *requestAttempt, entry *store.Entry) error {
	isReserved := attempt.costBound.isPaid || attempt.costBound.isBatched
	if !isReserved && entry.Kind == store.KindRetry {
		return nil
	}
	err := s.appendResult(attempt, entry)
	if err == nil {
		err = cmp.Or(s.recordIsolatedFailures(attempt.group), s.checkOvercharge(attempt, entry.ChargeUSD))
	}
	s.stopOnError(err) // before the commit, which wakes the calls that wait for the budget
	if isReserved {
		s.commitCharge(attempt, entry)
	}
	return err
}

// appendResult writes entry. If it is an answer or a failure, it becomes the outcome of attempt's call for every job.
func (s *sender) appendResult(attempt *requestAttempt, entry *store.Entry) error {
	// The vendor retains a batch's results, so they need no sync and can be fetched again after an interrupt.
	isIrreplaceable := attempt.costBound.isPaid && !attempt.costBound.isBatched
	ctx := s.interruptContext
	if isIrreplaceable {
		ctx = s.paidContext
	}
	if err := s.appendEntries(ctx, isIrreplaceable, entry); err != nil || entry.Kind == store.KindRetry {
		return err
	}
	call := attempt.call
	s.dispatcher.updateSummary(func(summary *Summary) { summary.MadeCount++ })
	s.dispatcher.counts.addCost(call.getAddress(), entry.CostUSD)
	if entry.Kind == store.KindAnswer {
		s.dispatcher.recordAnswer(attempt.group, call, attempt.startTime)
	}
	outcome, err := s.run.answers.appendEntry(call.sequenceIndex, entry.ID, entry)
	if err != nil {
		return err
	}
	attempt.outcome = outcome
	s.session.publishOutcome(call.getAddress(), outcome)
	if call.IsLast || entry.Kind == store.KindFailure {
		s.finishSequence(call.sequenceIndex)
	}
	return nil
}

// appendEntries writes entries to the store. While the disk is full it retries, until ctx is canceled.
func (s *sender) appendEntries(ctx context.Context, isDurable bool, entries ...*store.Entry) error {
	for _, entry := range entries {
		entry.PlanID = s.config.PlanID
	}
	for {
		err := s.dispatcher.appendEntries(s.session.writer, isDurable, entries...)
		if err == nil {
			return nil
		}
		if !store.IsDiskFull(err) {
			writeError := s.dispatcher.wrapWriteError(err)
			s.session.writeError.CompareAndSwap(nil, &writeError)
			return writeError
		}
		s.reportWarningOnce(fmt.Sprintf("the disk of %s is full; the run is paused and retains its answers in memory until you free space; interrupt twice to discard them", s.config.Store))
		if limit.SleepWithContext(ctx, diskRetryInterval) != nil {
			return s.dispatcher.wrapWriteError(err)
		}
	}
}

// commitCharge replaces the reservation of attempt by the charge of entry.
func (s *sender) commitCharge(attempt *requestAttempt, entry *store.Entry) {
	if attempt.costBound.isBatched {
		s.session.markReservationCommitted(attempt.id)
	}
	if entry.Kind != store.KindAnswer && entry.CostUSD == nil && entry.ChargeUSD > 0 {
		s.mutex.Lock()
		s.unansweredCount++
		s.unansweredUSD += entry.ChargeUSD
		s.mutex.Unlock()
	}
	s.dispatcher.updateSummary(func(summary *Summary) {
		summary.SpentUSD += entry.ChargeUSD
		summary.TotalUSD += entry.ChargeUSD - attempt.costBound.maxCostUSD
	})
	s.session.budget.commitCost(s.jobCap, attempt.costBound, entry.ChargeUSD)
}

// checkOvercharge handles a chargeUSD above the maximum cost of attempt. For an agent it returns ErrUnfinished.
// For a model it raises the reservations of the endpoint's later calls.
func (s *sender) checkOvercharge(attempt *requestAttempt, chargeUSD float64) error {
	bound := attempt.costBound
	isBounded := bound.isPaid && bound.unboundedErr == nil
	if !isBounded || chargeUSD <= bound.maxCostUSD+epsilonUSD {
		return nil
	}
	if attempt.request.Agent != nil {
		return newUnfinishedError("the agent spent %s on item %q, over its max_cost_usd of %s; that is recorded and counts against the cap",
			textfmt.FormatDollars(chargeUSD), attempt.call.Item, textfmt.FormatDollars(bound.maxCostUSD))
	}
	attempt.call.endpoint.recordOvercharge(chargeUSD)
	s.reportWarningOnce(attempt.call.endpoint.name + " billed more tokens than a request allowed; that amount is reserved for each of its later calls")
	return nil
}

// omitRejectedSetting makes later attempts omit failure.Setting, or returns an error if the setting is essential.
func (s *sender) omitRejectedSetting(attempt *requestAttempt, failure *model.Error) error {
	endpoint := attempt.call.endpoint
	isNew, err := endpoint.recordRejection(&attempt.call.Request, &attempt.request, failure)
	if isNew {
		s.reportWarningOnce(fmt.Sprintf("%s rejects %s and runs at its default; every record keeps the rejection: %s", endpoint.name, failure.Setting, failure.Message))
	}
	return err
}
