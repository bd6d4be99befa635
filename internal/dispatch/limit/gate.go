// Package limit decides when a request may be sent to an endpoint. It combines an adaptive concurrency limit with a
// circuit breaker, and measures idle timeouts. It sends nothing itself.
package limit

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// MaxBackoff is the upper bound of ComputeBackoff, before jitter.
	MaxBackoff     = 30 * time.Second
	initialBackoff = 250 * time.Millisecond
	// maxBackoffCount bounds, above the concurrency limit, the calls in backoff at which new calls are still admitted.
	maxBackoffCount = 32
)

// ComputeBackoff returns the delay after the failureCount-th failure, counted from 1. It doubles from 250 ms to
// MaxBackoff, with 25% jitter.
func ComputeBackoff(failureCount int) time.Duration {
	delay := min(initialBackoff<<min(failureCount-1, 16), MaxBackoff)
	return delay*3/4 + rand.N(delay/2)
}

// SleepWithContext blocks for duration or until ctx is canceled, and returns context.Cause(ctx).
func SleepWithContext(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return context.Cause(ctx)
}

// Gate is the queue of one endpoint, shared by all jobs. It is safe for concurrent use.
type Gate struct {
	defaultConcurrency int

	mutex        sync.Mutex
	stateChanged *sync.Cond
	limiter      concurrencyLimiter
	breaker      circuitBreaker

	jobConcurrencies []int // the maximum concurrency of each running job
	permitCount      int   // acquired and not yet released
	backoffCount     int   // calls in WaitForBackoff
	waiterCounts     [priorityCount]int
	inFlightPermits  map[*Permit]bool
}

// NewGate returns a gate that allows at most defaultConcurrency requests for a job that sets no concurrency.
// isLoopback enables the detection of server-side queueing from latency.
func NewGate(defaultConcurrency int, isLoopback bool) *Gate {
	g := &Gate{defaultConcurrency: defaultConcurrency, limiter: newConcurrencyLimiter(isLoopback), inFlightPermits: map[*Permit]bool{}}
	g.stateChanged = sync.NewCond(&g.mutex)
	g.breaker.resetWindow()
	return g
}

// updateState runs change under the mutex and wakes every waiter.
func (g *Gate) updateState(change func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	change()
	g.stateChanged.Broadcast()
}

func (g *Gate) wakeWaiters() { g.updateState(func() {}) }

// AddJob registers a job with a maximum concurrency, or 0 for the default, and returns the function that removes it.
// The endpoint's maximum is the largest of its jobs' maximums. A job on an idle gate starts with a closed breaker.
func (g *Gate) AddJob(concurrency int) (removeJob func()) {
	maxConcurrency := concurrency
	if concurrency == 0 {
		maxConcurrency = g.defaultConcurrency
	}
	g.updateState(func() {
		if len(g.jobConcurrencies) == 0 {
			g.breaker.resetWindow()
		}
		g.jobConcurrencies = append(g.jobConcurrencies, maxConcurrency)
		g.limiter.maxLimit = slices.Max(g.jobConcurrencies)
		g.limiter.raiseLimit(concurrency)
	})
	return func() {
		g.updateState(func() {
			index := slices.Index(g.jobConcurrencies, maxConcurrency)
			g.jobConcurrencies = slices.Delete(g.jobConcurrencies, index, index+1)
			if len(g.jobConcurrencies) > 0 {
				g.limiter.maxLimit = slices.Max(g.jobConcurrencies)
			}
		})
	}
}

// Priority orders the callers of AcquirePermit.
type Priority int

// The priorities, highest first.
const (
	PriorityStarted Priority = iota // a retry, or a later call of a sequence
	PriorityNew                     // the first call of a sequence
	priorityCount
)

// AcquirePermit blocks until a request may be sent, or returns context.Cause(ctx).
func (g *Gate) AcquirePermit(ctx context.Context, priority Priority) (*Permit, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.waiterCounts[priority]++
	err := g.waitUntil(ctx, func() bool {
		if priority == PriorityStarted {
			return true
		}
		return g.waiterCounts[PriorityStarted] == 0 && g.backoffCount < maxBackoffCount+g.limiter.getLimit()
	})
	g.waiterCounts[priority]--
	if priority == PriorityStarted || err != nil {
		g.stateChanged.Broadcast()
	}
	if err != nil {
		return nil, err
	}
	return g.issuePermit(), nil
}

// AcquireVerifiedPermit is AcquirePermit for a call that has exhausted its retries, last at failureTime. It blocks
// until the endpoint has answered several requests that started after failureTime. If the endpoint becomes idle before
// that, it returns a permit whose NeedsHealthCheck is true.
func (g *Gate) AcquireVerifiedPermit(ctx context.Context, failureTime time.Time) (*Permit, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	err := g.waitUntil(ctx, func() bool {
		isIdle := g.permitCount == 0 && g.waiterCounts == [priorityCount]int{}
		return isIdle || g.breaker.hasAnswersSince(failureTime)
	})
	if err != nil {
		return nil, err
	}
	permit := g.issuePermit()
	permit.NeedsHealthCheck = permit.NeedsHealthCheck || !g.breaker.hasAnswersSince(failureTime)
	return permit, nil
}

// waitUntil blocks until isEligible returns true and a permit is available. The caller has locked g.mutex.
func (g *Gate) waitUntil(ctx context.Context, isEligible func() bool) error {
	isReady := func() bool {
		return g.permitCount < g.limiter.getLimit() && g.breaker.allowsRequest(g.permitCount) && isEligible()
	}
	if !isReady() {
		defer context.AfterFunc(ctx, g.wakeWaiters)()
		for ctx.Err() == nil && !isReady() {
			g.stateChanged.Wait()
		}
	}
	return context.Cause(ctx)
}

func (g *Gate) issuePermit() *Permit {
	g.permitCount++
	isProbe := g.breaker.isOpen()
	g.breaker.isProbing = g.breaker.isProbing || isProbe
	return &Permit{gate: g, isProbe: isProbe, NeedsHealthCheck: isProbe && g.breaker.probeCount >= maxOrdinaryProbes}
}

// WaitForBackoff is SleepWithContext for a call between two attempts. While many calls wait here, no new sequence
// starts.
func (g *Gate) WaitForBackoff(ctx context.Context, delay time.Duration) error {
	g.updateState(func() { g.backoffCount++ })
	defer g.updateState(func() { g.backoffCount-- })
	return SleepWithContext(ctx, delay)
}

// Status is a snapshot of an endpoint's health.
type Status struct {
	HasAnswered bool // in this process
	// IsHealthy is true if none of the recent answers needed a retry, and no recent health check failed.
	IsHealthy        bool
	FirstFailureTime time.Time // the first failure since the last answer; zero if there is none
	LastError        string    // the message of the latest failure
	IdleStartTime    time.Time // the latest activity of any request in flight; zero if none is in flight
	InFlightCount    int
}

// GetStatus returns the endpoint's current status.
func (g *Gate) GetStatus() Status {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	status := Status{
		HasAnswered: g.breaker.answerCount > 0, IsHealthy: g.breaker.answersUntilHealthy == 0,
		FirstFailureTime: g.breaker.firstFailureTime, LastError: g.breaker.lastError, InFlightCount: len(g.inFlightPermits),
	}
	for permit := range g.inFlightPermits {
		if permit.activityTime.After(status.IdleStartTime) {
			status.IdleStartTime = permit.activityTime
		}
	}
	return status
}

// CloseBreaker ends the current run of failures, after the caller has attributed it to one call.
func (g *Gate) CloseBreaker() { g.updateState(g.breaker.resetWindow) }

// ReportCapacity raises the concurrency limit to requestCount, the number of further requests that the vendor's
// rate-limit headers allow. It has no effect once the endpoint has returned status 429.
func (g *Gate) ReportCapacity(requestCount int) {
	g.updateState(func() { g.limiter.raiseLimit(requestCount) })
}
