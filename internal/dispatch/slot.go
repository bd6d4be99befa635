package dispatch

import (
	"context"

	"golang.org/x/sync/semaphore"

	"evalsh/internal/dispatch/limit"
)

// requestSlot is the right to send one request: a permit of the endpoint, and one unit of Job.Concurrency.
type requestSlot struct {
	permit   *limit.Permit
	jobSlots *semaphore.Weighted // nil once the unit is released
}

// acquireSlot blocks until the job may send a request to endpoint.
func (s *sender) acquireSlot(endpoint *endpointState, priority limit.Priority) (*requestSlot, error) {
	s.mutex.Lock()
	if s.endpoints[endpoint] == nil {
		s.endpoints[endpoint] = endpoint.gate.AddJob(s.run.job.Concurrency)
	}
	s.mutex.Unlock()
	permit, err := endpoint.gate.AcquirePermit(s.runContext, priority)
	if err != nil {
		return nil, err
	}
	return s.acquireJobSlot(permit)
}

// acquireJobSlot combines permit with one unit of Job.Concurrency into a slot, or releases permit and returns an
// error. The permit is acquired first, so that the calls which wait for a failing endpoint use none of
// Job.Concurrency.
func (s *sender) acquireJobSlot(permit *limit.Permit) (*requestSlot, error) {
	if err := s.jobSlots.Acquire(s.runContext, 1); err != nil {
		permit.ReleasePermit()
		return nil, context.Cause(s.runContext)
	}
	return &requestSlot{permit: permit, jobSlots: s.jobSlots}, nil
}

// releaseJobSlot returns the unit of Job.Concurrency and retains the permit. Further calls have no effect.
func (r *requestSlot) releaseJobSlot() {
	if r.jobSlots != nil {
		r.jobSlots.Release(1)
		r.jobSlots = nil
	}
}

// releaseSlot returns both parts of the slot. Further calls have no effect.
func (r *requestSlot) releaseSlot() {
	r.releaseJobSlot()
	r.permit.ReleasePermit()
}
