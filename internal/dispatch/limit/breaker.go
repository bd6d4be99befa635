package limit

import (
	"math"
	"time"
)

const (
	// maxConsecutiveFailures is the number of unbilled failures without an answer that opens the breaker.
	maxConsecutiveFailures = 32
	// maxOrdinaryProbes is the number of failed probes after which probes are health checks.
	maxOrdinaryProbes = 3
	// verifyingAnswerCount is the number of later answers that show that the endpoint was up after a call failed.
	verifyingAnswerCount = 3
	// healthyAnswerCount is the number of consecutive first-attempt answers that make an endpoint healthy again.
	// If 30% of requests fail at random, such a run has probability 0.0002.
	healthyAnswerCount = 24
)

// circuitBreaker bounds the requests to a failing endpoint by a window. A billed failure removes its request from the
// window, so an outage is charged for at most the requests in flight at its start, and the probes. With an empty
// window the breaker is open: it admits one probe at a time, at increasing intervals. Each answer to a request that
// started after the last decrease increments the window size. Gate.mutex guards it.
type circuitBreaker struct {
	windowSize   int
	decreaseTime time.Time
	probeCount   int // failed since the breaker opened
	probeTime    time.Time
	isProbing    bool // the permit of a probe is acquired

	failureCount     int // since the last answer
	firstFailureTime time.Time
	lastError        string

	answerCount         int
	answerStartTimes    [verifyingAnswerCount]time.Time // a ring buffer of the latest answers
	answersUntilHealthy int
}

// resetWindow removes the bound on requests, and clears the current run of failures.
func (b *circuitBreaker) resetWindow() {
	b.windowSize = math.MaxInt32
	b.clearFailures()
}

func (b *circuitBreaker) clearFailures() {
	b.probeCount = 0
	b.failureCount = 0
	b.firstFailureTime = time.Time{}
}

func (b *circuitBreaker) isOpen() bool { return b.windowSize == 0 }

// allowsRequest reports whether one more permit may be issued while permitCount are acquired. A probe does not wait
// for earlier requests, which may hang.
func (b *circuitBreaker) allowsRequest(permitCount int) bool {
	if b.isOpen() {
		return !b.isProbing && !time.Now().Before(b.probeTime)
	}
	return permitCount < b.windowSize
}

func (b *circuitBreaker) recordAnswer(startTime time.Time, result Result) {
	b.answerStartTimes[b.answerCount%verifyingAnswerCount] = startTime
	b.answerCount++
	b.answersUntilHealthy = max(b.answersUntilHealthy-1, 0)
	if result.IsRetry {
		b.answersUntilHealthy = healthyAnswerCount // the endpoint caused the call's earlier failure
	}
	if !startTime.Before(b.decreaseTime) {
		b.windowSize = min(b.windowSize, math.MaxInt32-1) + 1
	}
	if !b.isOpen() {
		b.clearFailures()
	}
}

// recordError starts or extends the current run of errors.
func (b *circuitBreaker) recordError(now time.Time, result Result) {
	b.lastError = result.Message
	if b.firstFailureTime.IsZero() {
		b.firstFailureTime = now
	}
}

// recordFailure reduces the window size after a retryable failure of one of permitCount requests. It returns the
// delay until the next probe, or 0 if it has scheduled none.
func (b *circuitBreaker) recordFailure(now time.Time, result Result, isProbe bool, permitCount int) time.Duration {
	b.failureCount++
	if result.IsHealthCheck {
		b.answersUntilHealthy = healthyAnswerCount
	}
	switch {
	case b.isOpen() && isProbe:
		b.probeCount++
	case b.isOpen():
		return 0
	case b.failureCount >= maxConsecutiveFailures:
		b.windowSize = 0
	case result.Kind == ResultFailedAndBilled:
		b.windowSize = min(b.windowSize, permitCount) - 1
	default:
		return 0
	}
	b.decreaseTime = now
	if !b.isOpen() {
		return 0
	}
	delay := ComputeBackoff(b.probeCount + 1)
	b.probeTime = now.Add(delay)
	return delay
}

// hasAnswersSince reports whether each of the latest verifyingAnswerCount answers is to a request that started at or
// after since.
func (b *circuitBreaker) hasAnswersSince(since time.Time) bool {
	for _, startTime := range b.answerStartTimes {
		if startTime.Before(since) {
			return false
		}
	}
	return true
}
