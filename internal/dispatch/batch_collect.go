package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// collectBatch waits for b to end, and records its results.
func (s *sender) collectBatch(b *batch) error {
	state, err := s.waitForBatch(b)
	switch {
	case isNotFound(err):
		return s.abandonBatch(b, err)
	case err != nil:
		return err
	case state.IsArchived:
		return s.abandonBatch(b, newUnfinishedError("%s: the results of batch %s have expired", b.endpoint.name, b.id))
	case state.Failure != nil:
		return s.handleBatchRejection(b, state.Failure, newUnfinishedError("%s rejected batch %s: %w", b.endpoint.name, b.id, state.Failure))
	}
	if maxCalls := b.endpoint.maxBatchedCalls.Load(); maxCalls > 0 {
		b.endpoint.maxBatchedCalls.Add(max(maxCalls/4, 1)) // other users of the account may have filled the queue before
	}
	attempts, err := s.rebuildAttempts(b)
	if err != nil {
		return err
	}
	getRequest := func(key string) *model.Request {
		if attempt := attempts[key]; attempt != nil {
			return &attempt.request
		}
		return nil
	}
	var stopErr error // returned after the last result is recorded
	recordResult := func(result provider.BatchResult) error {
		attempt := attempts[result.ID]
		if attempt == nil {
			return nil // a duplicate, or a call that this job does not request
		}
		delete(attempts, result.ID)
		delete(b.items, result.ID)
		s.dispatcher.counts.addSentCall(attempt.call.getAddress())
		entry, err := s.classifyBatchResult(attempt, result)
		stopErr = cmp.Or(stopErr, err)
		return s.recordAttempt(attempt, entry)
	}
	err = s.retryBatchRequest(b, math.MaxInt, func() error { return b.api.ReadResults(s.runContext, b.id, getRequest, recordResult) })
	if isNotFound(err) {
		return cmp.Or(s.abandonBatch(b, err), stopErr)
	}
	if err != nil {
		return err
	}
	for key := range attempts {
		failure := model.Errorf(model.KindRetry, "batch %s ended (%s) without running the call", b.id, state.Status)
		if err := recordResult(provider.BatchResult{ID: key, Err: failure}); err != nil {
			return err
		}
	}
	return stopErr
}

// isNotFound reports whether err means that a batch or its results do not exist.
func isNotFound(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && (failure.Status == http.StatusNotFound || failure.Status == http.StatusGone)
}

// abandonBatch charges the reservations of b and defers its calls to the next round. They are then billed twice, so
// unless Config.ShouldRetryFailed is set it returns cause instead.
func (s *sender) abandonBatch(b *batch, cause error) error {
	if !s.config.ShouldRetryFailed {
		return fmt.Errorf("%w; if batch %s is permanently lost, --retry-failed counts it as spent and sends its calls again", cause, b.id)
	}
	return s.releaseBatch(b, &model.Error{Message: "the results of batch " + b.id + " are unavailable", IsBilled: true})
}

// handleBatchRejection releases a batch that the vendor rejected with failure. If it exceeded the queue limit, the next
// round queues half as many requests. Otherwise it returns stopErr.
func (s *sender) handleBatchRejection(b *batch, failure *model.Error, stopErr error) error {
	if err := s.releaseBatch(b, &model.Error{Message: failure.Message}); err != nil {
		return err
	}
	if failure.Cause != model.CauseQueueLimit {
		return stopErr
	}
	if s.batchedCounts[b.endpoint] == 1 {
		return fmt.Errorf("%w; the queue does not accept even one request, so wait for the account's other batches or set batch = False", stopErr)
	}
	maxCalls := max(max(s.batchedCounts[b.endpoint], len(b.items))/2, 1)
	b.endpoint.maxBatchedCalls.Store(int64(maxCalls))
	s.reportWarningOnce(fmt.Sprintf("%s: the account's batch queue is full; sending %s at a time", b.endpoint.name, textfmt.FormatCount(maxCalls, "call")))
	return nil
}

// waitForBatch polls b at increasing intervals until it has ended.
func (s *sender) waitForBatch(b *batch) (state provider.BatchState, err error) {
	for pollCount := 1; ; pollCount++ {
		err := s.retryBatchRequest(b, math.MaxInt, func() (err error) {
			state, err = b.api.PollBatch(s.runContext, b.id)
			return err
		})
		if err != nil || state.HasEnded {
			return state, err
		}
		s.reportWarningOnce(fmt.Sprintf("%s: waiting for batch %s (%s)", b.endpoint.name, b.id, state.Status))
		if err := limit.SleepWithContext(s.runContext, limit.ComputeBackoff((pollCount+1)/2)); err != nil {
			return state, err
		}
	}
}

// rebuildAttempts returns the attempts of b, by key.
func (s *sender) rebuildAttempts(b *batch) (map[string]*requestAttempt, error) {
	attempts := map[string]*requestAttempt{}
	startTime := time.Now() // shared, since the requests of a batch have no order
	items := slices.SortedFunc(maps.Values(b.items), func(x, y batchItem) int { return x.pendingCall.sequenceIndex - y.pendingCall.sequenceIndex })
	for _, item := range items {
		call, _, err := s.run.rebuildCall(s.interruptContext, item.pendingCall)
		if err != nil {
			return nil, err
		}
		attempt := s.newAttempt(call, item.rejections, true)
		attempt.id = item.attemptID
		attempt.batchTag = b.tag
		attempt.costBound.maxCostUSD = item.reservedUSD
		attempt.startTime = startTime
		attempts[call.key.String()] = attempt
	}
	return attempts, nil
}

// classifyBatchResult returns the entry for result. If it also returns an error, that error stops the job.
func (s *sender) classifyBatchResult(attempt *requestAttempt, result provider.BatchResult) (*store.Entry, error) {
	call := attempt.call
	failure := result.Err
	if failure == nil {
		return attempt.newAnswerEntry(result.Reply), nil
	}
	retryEntry := attempt.newErrorEntry(store.KindRetry, failure)
	switch failure.Kind {
	case model.KindFailed:
		return s.newFailureEntry(attempt, failure), nil
	case model.KindRejected:
		return retryEntry, s.omitRejectedSetting(attempt, failure)
	case model.KindFatal:
		return retryEntry, newUnfinishedError("%s: %w", call.endpoint.name, failure)
	}
	s.batchAttemptCounts[call.key]++
	if s.batchAttemptCounts[call.key] < maxBatchAttempts {
		return retryEntry, nil
	}
	// The failure is specific to the call only if the vendor executed it and has answered others.
	if failure.Status != 0 && s.dispatcher.getAnsweredCall(&call.endpoint.history) != nil {
		return attempt.newErrorEntry(store.KindFailure, failure), nil
	}
	return retryEntry, newUnfinishedError("%s left item %q unanswered in %d batches: %w", call.endpoint.name, call.Item, maxBatchAttempts, failure)
}

// releaseBatch commits the reservations of a batch that will have no results, with the error cause.
func (s *sender) releaseBatch(b *batch, cause *model.Error) error {
	attempts, err := s.rebuildAttempts(b)
	for _, attempt := range attempts {
		err = cmp.Or(err, s.recordAttempt(attempt, attempt.newErrorEntry(store.KindRetry, cause)))
	}
	return err
}
