package limit

import (
	"math"
	"slices"
	"time"
)

const (
	initialConcurrency = 8
	// slowStartIncrement is added to the limit for each answer, which quadruples it every round trip.
	slowStartIncrement = 3
	// latencyTolerance is the difference in time that is attributed to scheduling noise.
	latencyTolerance = 100 * time.Millisecond
)

// concurrencyLimiter finds how many requests a server accepts concurrently, by slow start followed by additive increase and
// multiplicative decrease. Gate.mutex guards it.
type concurrencyLimiter struct {
	isLoopback     bool
	limit          float64
	maxLimit       int
	slowStartLimit float64 // above it, the limit grows by one every round trip

	decreaseTime time.Time // of the latest round of 429s; zero if there was none
	minLimit     float64   // of that round
	hasAnswer    bool      // since decreaseTime

	// The baseline is the mean latency of the requests that started at a concurrency of at most initialConcurrency.
	baselineSum     time.Duration
	baselineCount   int
	recentLatencies [8]time.Duration // a ring buffer
	answerCount     int
}

func newConcurrencyLimiter(isLoopback bool) concurrencyLimiter {
	return concurrencyLimiter{isLoopback: isLoopback, limit: initialConcurrency, slowStartLimit: math.Inf(1)}
}

func (l *concurrencyLimiter) getLimit() int { return min(int(l.limit), l.maxLimit) }

// raiseLimit sets the limit to at least concurrency, unless the server has returned status 429.
func (l *concurrencyLimiter) raiseLimit(concurrency int) {
	if l.decreaseTime.IsZero() {
		l.limit = max(l.limit, float64(min(concurrency, l.maxLimit)))
	}
}

// recordAnswer raises the limit after the answer to permit, if at least half of the limit is in use.
func (l *concurrencyLimiter) recordAnswer(permit *Permit, now time.Time, permitCount int) {
	latency := now.Sub(permit.startTime)
	l.hasAnswer = true
	l.recentLatencies[l.answerCount%len(l.recentLatencies)] = latency
	l.answerCount++
	if permit.concurrency <= initialConcurrency {
		l.baselineSum += latency
		l.baselineCount++
	}
	switch {
	case latency > permit.timeout/4, l.isQueueing(), 2*permitCount < l.getLimit(), int(l.limit) >= l.maxLimit:
	case l.limit < l.slowStartLimit:
		l.limit = min(l.limit+slowStartIncrement, l.slowStartLimit)
	default:
		l.limit += 1 / l.limit
	}
}

// isQueueing reports whether a loopback server delays every request. A queue raises even the minimum of the recent
// latencies, which variance between answers does not.
func (l *concurrencyLimiter) isQueueing() bool {
	if !l.isLoopback || l.baselineCount == 0 {
		return false
	}
	baseline := l.baselineSum / time.Duration(l.baselineCount)
	return slices.Min(l.recentLatencies[:]) > 2*baseline+latencyTolerance
}

// recordRateLimit lowers the limit to inFlightCount, the requests that the server has accepted, but by at most half
// for one round of 429s. Rounds without an answer between them leave slowStartLimit unchanged, so the limit recovers
// quickly after a period in which every request was rejected.
func (l *concurrencyLimiter) recordRateLimit(startTime, now time.Time, inFlightCount int) {
	l.limit = float64(l.getLimit())
	if startTime.After(l.decreaseTime) {
		if l.hasAnswer || l.decreaseTime.IsZero() {
			l.slowStartLimit = l.limit / 2
		}
		l.hasAnswer = false
		l.decreaseTime = now
		l.minLimit = l.limit / 2
	}
	l.limit = max(1, min(l.limit, max(l.minLimit, float64(inFlightCount))))
}
