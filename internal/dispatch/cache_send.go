package dispatch

import (
	"context"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
)

// prepareCachedSequence is prepareSequence for a call with a cache plan. If another call is filling the cache with
// call's prefix, the returned function waits for it without a slot, so that the calls behind it in the queue can start.
func (s *sender) prepareCachedSequence(plan *cachePlan, cursor *sequenceCursor, call *keyedCall) (func() error, error) {
	sendWithSlot := func(slot *requestSlot) error {
		defer plan.endFill(call, false)
		return s.sendSequence(cursor, call, slot)
	}
	if plan.claimFill(call) == nil {
		slot, err := s.acquireSlot(call.endpoint, limit.PriorityNew)
		return func() error { return sendWithSlot(slot) }, err
	}
	select {
	case plan.waiters <- struct{}{}:
	case <-s.runContext.Done():
		return nil, context.Cause(s.runContext)
	}
	return func() error {
		slot, err := s.acquireSlotAfterFill(plan, call)
		if err != nil {
			return err
		}
		return sendWithSlot(slot)
	}, nil
}

func (s *sender) acquireSlotAfterFill(plan *cachePlan, call *keyedCall) (*requestSlot, error) {
	defer func() { <-plan.waiters }()
	for fillEnded := plan.claimFill(call); fillEnded != nil; fillEnded = plan.claimFill(call) {
		select {
		case <-fillEnded:
		case <-s.runContext.Done():
			return nil, context.Cause(s.runContext)
		}
	}
	return s.acquireSlot(call.endpoint, limit.PriorityNew)
}

// markPrefixes sets the cache breakpoints of attempt's request.
func (s *sender) markPrefixes(attempt *requestAttempt) {
	plan := s.run.getCachePlan(attempt.call)
	if plan != nil && attempt.request.GetCacheMode() == model.CacheExplicit {
		attempt.cacheMarks = plan.selectMarks(attempt.call)
		attempt.request.CacheBreakpoints = attempt.cacheMarks.breakpoints
	}
}

// trackCacheUse is called as attempt is sent, and the returned function when it has ended.
func (s *sender) trackCacheUse(attempt *requestAttempt) (endAttempt func()) {
	plan := s.run.getCachePlan(attempt.call)
	if plan == nil {
		return func() {}
	}
	timer := time.AfterFunc(maxFillTime, func() { plan.endFill(attempt.call, true) })
	return func() {
		timer.Stop()
		if attempt.failure == nil {
			plan.recordUsage(attempt.cacheMarks, attempt.reply.Usage)
		}
		plan.endFill(attempt.call, attempt.failure == nil)
	}
}
