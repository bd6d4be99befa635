package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
	"evalsh/internal/provider"
)

const (
	// maxUnverifiedFailures is the number of retryable failures after which a call waits for evidence of the endpoint's
	// health before its final attempt. One timeout counts as that many, since it is slow and may be billed.
	maxUnverifiedFailures = 5
	// minRetryRounds is the number of times that a call exhausts its retries on an intermittently failing endpoint
	// before Config.MaxOutage applies to it. The health checks between that many rounds suffice to show a recovery.
	minRetryRounds = 10
	// The retry timeouts for an endpoint that has not answered in this process, and is unreachable or returns errors.
	firstConnectionTimeout = 500 * time.Millisecond
	firstAnswerTimeout     = 8 * time.Second
)

// errPermitRevoked means that a request was not sent because the endpoint's breaker opened while it waited.
var errPermitRevoked = errors.New("the endpoint's circuit breaker is open")

// retryState counts the failed attempts of one call.
type retryState struct {
	failureCount     int // of retryable errors other than status 429, in the current round
	backoffCount     int // of all retryable errors since the last successful health check
	roundCount       int // of exhausted retries that did not end the call
	firstFailureTime time.Time
	lastFailureTime  time.Time
}

func (r *retryState) isExhausted() bool { return r.failureCount >= maxUnverifiedFailures }

// sendWithRetry sends call until it is answered or has a call-specific failure, and returns the last attempt, which
// it has recorded. It starts with slot, and releases every slot. If isHealthCheck, the attempt produces no outcome.
func (s *sender) sendWithRetry(call *keyedCall, slot *requestSlot, isHealthCheck bool) (last *requestAttempt, err error) {
	defer func() {
		s.stopOnError(err) // before the release, so that no other call takes the slot
		if slot != nil {
			slot.releaseSlot()
		}
	}()
	var state retryState
	for {
		attempt := s.newAttempt(call, call.endpoint.getRejections(&call.Request), false)
		attempt.isHealthCheck = isHealthCheck
		attempt.isRetry = state.failureCount > 0
		attempt.isVerified = state.isExhausted() && !slot.permit.NeedsHealthCheck
		var answered *keyedCall
		if slot.permit.NeedsHealthCheck {
			answered = s.dispatcher.getAnsweredCall(&call.endpoint.history)
		}
		isSubstituted := answered != nil
		if isSubstituted {
			attempt = s.newAttempt(answered, call.endpoint.getRejections(&answered.Request), false)
			attempt.isHealthCheck = true
		}

		var delay time.Duration
		err := s.sendAttempt(attempt, slot.permit)
		switch {
		case errors.Is(err, errPermitRevoked):
		case err != nil:
			return nil, err
		case !isSubstituted && attempt.isTerminal:
			return attempt, nil
		default:
			if delay, err = s.decideRetry(attempt, &state, isSubstituted); err != nil {
				return nil, err
			}
		}
		if slot, err = s.waitForRetry(attempt, slot, delay, &state); err != nil {
			return nil, err
		}
	}
}

// decideRetry updates state after attempt, and returns the delay before the next one, or an error that stops the job.
// isSubstituted is true if attempt was a health check sent instead of the call that state describes.
func (s *sender) decideRetry(attempt *requestAttempt, state *retryState, isSubstituted bool) (time.Duration, error) {
	endpoint := attempt.call.endpoint
	failure := attempt.failure
	switch {
	case s.runContext.Err() != nil:
		return 0, context.Cause(s.runContext)
	case failure == nil:
		state.backoffCount = 0
		return 0, nil
	case failure.Kind == model.KindFatal, failure.Kind == model.KindFailed: // KindFailed occurs only for a previously answered call
		return 0, newUnfinishedError("%s: %w", endpoint.name, failure)
	case failure.Kind == model.KindRejected:
		return 0, s.omitRejectedSetting(attempt, failure)
	case failure.RetryAfter > s.config.MaxOutage:
		return 0, newUnfinishedError("%s asks for a wait of %v, which exceeds --max-outage %v: %w",
			endpoint.name, failure.RetryAfter.Round(time.Second), s.config.MaxOutage, failure)
	}
	if err := s.checkOutage(attempt); err != nil {
		return 0, err
	}
	if failure.Kind != model.KindRateLimited && !isSubstituted {
		if attempt.isVerified {
			// The failure was not final because the endpoint fails intermittently, so the retries start again.
			state.failureCount = 1
			state.roundCount++
			if state.roundCount >= minRetryRounds && time.Since(state.firstFailureTime) > s.config.MaxOutage {
				return 0, s.newOutageError(endpoint, state.firstFailureTime)
			}
		}
		state.recordFailure(attempt.isTimedOut)
	}
	state.backoffCount++
	if failure.RetryAfter > 0 {
		return failure.RetryAfter + rand.N(failure.RetryAfter/8+1), nil
	}
	return limit.ComputeBackoff(state.backoffCount), nil
}

func (r *retryState) recordFailure(isTimedOut bool) {
	r.lastFailureTime = time.Now()
	if r.failureCount == 0 {
		r.firstFailureTime = r.lastFailureTime
	}
	r.failureCount++
	if isTimedOut {
		r.failureCount = max(r.failureCount, maxUnverifiedFailures)
	}
}

// checkOutage returns ErrUnfinished if the endpoint of the failed attempt has been failing for too long.
// An overload status, or an answer from another model at the same URL, shows that the address is valid, so the endpoint
// receives Config.MaxOutage even before its first answer.
func (s *sender) checkOutage(attempt *requestAttempt) error {
	endpoint := attempt.call.endpoint
	failure := attempt.failure
	status := endpoint.gate.GetStatus()
	if status.FirstFailureTime.IsZero() {
		return nil
	}
	duration := time.Since(status.FirstFailureTime)
	switch {
	case duration > s.config.MaxOutage:
		return s.newOutageError(endpoint, status.FirstFailureTime)
	case isOverload(failure), s.dispatcher.hasServerAnswered(endpoint):
		return nil
	case failure.Kind == model.KindUnreachable && duration > firstConnectionTimeout:
		return newUnfinishedError("%s: %w", endpoint.name, failure)
	case status.InFlightCount > 0:
		return nil // the first answer may be slow
	case !attempt.isHealthCheck && s.dispatcher.getAnsweredCall(&endpoint.history) != nil:
		return nil // the error may be specific to the call, which a health check will show
	case duration > firstAnswerTimeout:
		return newUnfinishedError("%s has not answered any request: %w; check that the server is running", endpoint.name, failure)
	}
	return nil
}

// isOverload reports whether failure is a server's statement that it is temporarily unavailable.
func isOverload(failure *model.Error) bool {
	const statusOverloaded = 529 // Anthropic's
	return failure.Kind == model.KindRateLimited || failure.Status == http.StatusServiceUnavailable || failure.Status == statusOverloaded
}

func (s *sender) newOutageError(endpoint *endpointState, since time.Time) error {
	return newUnfinishedError("%s has been failing since %s, longer than --max-outage %v: %s",
		endpoint.name, since.Format(time.TimeOnly), s.config.MaxOutage, endpoint.gate.GetStatus().LastError)
}

// waitForRetry releases slot, sleeps for delay and returns a new slot. If the server requested a lower request rate,
// the permit is retained during the delay, so that no other call is sent instead of this one.
func (s *sender) waitForRetry(attempt *requestAttempt, slot *requestSlot, delay time.Duration, state *retryState) (*requestSlot, error) {
	endpoint := attempt.call.endpoint
	failure := attempt.failure
	slot.releaseJobSlot()
	if failure == nil || failure.Kind != model.KindRateLimited && failure.RetryAfter == 0 {
		slot.releaseSlot()
	}
	err := endpoint.gate.WaitForBackoff(s.runContext, delay)
	slot.releaseSlot()
	if err != nil {
		return nil, err
	}
	if !state.isExhausted() {
		return s.acquireSlot(endpoint, limit.PriorityStarted)
	}
	permit, err := endpoint.gate.AcquireVerifiedPermit(s.runContext, state.lastFailureTime)
	if err != nil {
		return nil, err
	}
	return s.acquireJobSlot(permit)
}

// executeAttempt sends attempt's request under permit, and sets its reply or failure, and its latency.
func (s *sender) executeAttempt(attempt *requestAttempt, permit *limit.Permit) {
	parent := s.interruptContext
	if attempt.costBound.isPaid {
		parent = s.paidContext
	}
	timeout := s.run.job.Timeout
	if attempt.request.Agent != nil || attempt.call.RunsProgram || attempt.call.Executor != nil && attempt.call.IsLooped {
		timeout = math.MaxInt64 // an agent, a program or a tool enforces its own timeout
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	permit.StartRequest(timeout, cancel)
	endpoint := attempt.call.endpoint
	requestContext := provider.WithCapacityCallback(provider.WithProgress(ctx, permit.ResetTimeout), func(capacity provider.Capacity) {
		endpoint.gate.ReportCapacity(estimateConcurrency(capacity, attempt))
	})
	reply, err := executeWithRecovery(requestContext, cmp.Or(attempt.call.Executor, endpoint.executor), &attempt.request)
	attempt.reply = reply
	if err != nil {
		attempt.failure = model.AsError(err)
		attempt.isTimedOut = errors.Is(context.Cause(ctx), limit.ErrTimeout) && attempt.failure.Kind != model.KindUnreachable
	}
	if attempt.isTimedOut {
		attempt.failure = &model.Error{Kind: model.KindRetry, IsBilled: true, Message: fmt.Sprintf("%v after %v", limit.ErrTimeout, timeout)}
	}
	result := attempt.classifyResult()
	if err != nil && parent.Err() != nil {
		result = limit.Result{}
	}
	latency := permit.FinishRequest(result)
	attempt.latencyMS = new(float64(latency.Microseconds()) / 1000)
}

// estimateConcurrency returns how many requests like attempt fit in half of capacity. The other half allows for vendors
// that enforce a limit per minute over shorter periods.
func estimateConcurrency(capacity provider.Capacity, attempt *requestAttempt) int {
	tokenCount := int64(len(attempt.call.canonicalRequest)/bytesPerToken) + attempt.request.ResolveMaxTokens()
	return int(min(capacity.RemainingRequests, capacity.RemainingTokens/max(tokenCount, 1)) / 2)
}

// classifyResult converts the finished attempt to the result that updates its endpoint's health.
func (a *requestAttempt) classifyResult() limit.Result {
	result := limit.Result{Kind: limit.ResultAnswered, IsRetry: a.isRetry, IsHealthCheck: a.isHealthCheck}
	if a.failure == nil {
		return result
	}
	result.Message = a.failure.Message
	switch {
	case a.failure.Kind == model.KindRateLimited:
		result.Kind = limit.ResultRateLimited
	case a.failure.Kind != model.KindRetry && a.failure.Kind != model.KindUnreachable:
		result.Kind = limit.ResultInconclusive
	case a.costBound.isPaid && (a.failure.IsBilled || a.failure.PartialReply != nil):
		result.Kind = limit.ResultFailedAndBilled
	default:
		result.Kind = limit.ResultFailed
	}
	return result
}
