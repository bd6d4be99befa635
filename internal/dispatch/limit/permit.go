package limit

import (
	"errors"
	"time"
)

// ErrTimeout is the cause with which a request is canceled when its idle timeout expires.
var ErrTimeout = errors.New("timed out")

// Permit allows one request to an endpoint. One goroutine uses it at a time, except for ResetTimeout.
type Permit struct {
	// NeedsHealthCheck is true if the holder must resend a previously answered call instead of its own. The result then
	// depends only on the endpoint.
	NeedsHealthCheck bool

	gate       *Gate
	isProbe    bool
	isReleased bool

	startTime    time.Time
	activityTime time.Time // when an earlier request last finished, or part of this one's answer last arrived
	concurrency  int       // the requests in flight at startTime, this one included
	timeout      time.Duration
	timer        *time.Timer
}

// Result describes how a request ended. The zero Result does not affect the endpoint's health.
type Result struct {
	Kind ResultKind
	// IsRetry is true if an earlier attempt of the same call ended with ResultFailed or ResultFailedAndBilled.
	IsRetry       bool
	IsHealthCheck bool
	Message       string // of the error, if any
}

// ResultKind classifies a Result.
type ResultKind int

// The kinds of Result.
const (
	ResultInconclusive    ResultKind = iota // canceled, or rejected for its content
	ResultAnswered                          // the endpoint returned an answer
	ResultRateLimited                       // status 429
	ResultFailed                            // a retryable error that costs nothing
	ResultFailedAndBilled                   // a retryable error that is charged against the cap
)

// IsRevoked reports whether the breaker has stopped admitting this request since the permit was issued.
func (p *Permit) IsRevoked() bool {
	p.gate.mutex.Lock()
	defer p.gate.mutex.Unlock()
	return p.gate.breaker.isOpen() && !p.isProbe
}

// StartRequest marks the request as in flight. cancel is called with ErrTimeout after timeout without activity. Time
// spent behind earlier requests is not counted, so a server's queue causes no timeout.
func (p *Permit) StartRequest(timeout time.Duration, cancel func(cause error)) {
	g := p.gate
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.inFlightPermits[p] = true
	p.startTime = time.Now()
	p.activityTime = p.startTime
	p.concurrency = len(g.inFlightPermits)
	p.timeout = timeout
	p.timer = time.AfterFunc(timeout, func() {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		remaining := timeout - time.Since(p.activityTime)
		if remaining > 0 && g.inFlightPermits[p] {
			p.timer.Reset(remaining)
			return
		}
		cancel(ErrTimeout)
	})
}

// ResetTimeout restarts the idle timeout. It is called whenever part of a streamed answer arrives.
func (p *Permit) ResetTimeout() {
	p.gate.mutex.Lock()
	defer p.gate.mutex.Unlock()
	p.activityTime = time.Now()
}

// FinishRequest passes the result of the started request to the limiter and the breaker, and returns its latency.
func (p *Permit) FinishRequest(result Result) time.Duration {
	g := p.gate
	now := time.Now()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	p.timer.Stop()
	delete(g.inFlightPermits, p)
	switch result.Kind {
	case ResultAnswered:
		p.resetLaterTimeouts(now)
		g.limiter.recordAnswer(p, now, g.permitCount)
		g.breaker.recordAnswer(p.startTime, result)
	case ResultRateLimited:
		g.limiter.recordRateLimit(p.startTime, now, len(g.inFlightPermits))
		g.breaker.recordError(now, result)
	case ResultFailed, ResultFailedAndBilled:
		g.breaker.recordError(now, result)
		if delay := g.breaker.recordFailure(now, result, p.isProbe, g.permitCount); delay > 0 {
			time.AfterFunc(delay, g.wakeWaiters)
		}
	}
	return now.Sub(p.startTime)
}

// resetLaterTimeouts restarts the timeout of each request that may have been queued behind p at the server.
// Requests that start within latencyTolerance of each other may arrive in any order.
func (p *Permit) resetLaterTimeouts(now time.Time) {
	earliestStart := p.startTime.Add(-latencyTolerance)
	for other := range p.gate.inFlightPermits {
		if other.startTime.After(earliestStart) {
			other.activityTime = now
		}
	}
}

// ReleasePermit returns the permit to its gate. Further calls have no effect.
func (p *Permit) ReleasePermit() {
	if p.isReleased {
		return
	}
	p.isReleased = true
	p.gate.updateState(func() {
		p.gate.permitCount--
		if p.isProbe {
			p.gate.breaker.isProbing = false
		}
	})
}
