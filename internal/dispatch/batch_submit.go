package dispatch

import (
	"crypto/rand"
	"fmt"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// pendingBatch is a batch that is being built.
type pendingBatch struct {
	batch        *batch
	requests     []provider.BatchItem
	reservations []*store.Entry
	byteCount    int64
}

// submitBatches submits as many calls of pending as the cap and the vendor's queue allow, and collects their results.
func (s *sender) submitBatches(pending []pendingCall) error {
	var submitted []*batch
	building := map[*endpointState]*pendingBatch{}
	flushBatch := func(endpoint *endpointState) error {
		full := building[endpoint]
		delete(building, endpoint)
		submitted = append(submitted, full.batch)
		return s.submitBatch(full)
	}
	for i, p := range pending {
		endpoint := p.getEndpoint()
		if maxCalls := int(endpoint.maxBatchedCalls.Load()); maxCalls > 0 && s.batchedCounts[endpoint] >= maxCalls {
			continue
		}
		call, _, err := s.run.rebuildCall(s.runContext, p)
		if err != nil {
			return err
		}
		attempt := s.newAttempt(call, endpoint.getRejections(&call.Request), true)
		if err := s.session.budget.reserveCost(s.runContext, s.jobCap, attempt.costBound); err != nil {
			if i == 0 || s.runContext.Err() != nil {
				return err
			}
			break
		}
		if building[endpoint] != nil && !building[endpoint].hasCapacity(attempt) {
			if err := flushBatch(endpoint); err != nil {
				return err
			}
		}
		if building[endpoint] == nil {
			api, err := s.config.Registry.GetBatcher(&attempt.request)
			if err != nil {
				return err
			}
			building[endpoint] = &pendingBatch{batch: &batch{tag: rand.Text(), endpoint: endpoint, api: api, items: map[string]batchItem{}}}
		}
		building[endpoint].addAttempt(attempt, p)
		s.batchedCounts[endpoint]++
	}
	for endpoint := range building {
		if err := flushBatch(endpoint); err != nil {
			return err
		}
	}
	for _, b := range submitted {
		if b.id == "" {
			continue // rejected on submission
		}
		if err := s.collectBatch(b); err != nil {
			return err
		}
	}
	return nil
}

func (p *pendingBatch) hasCapacity(attempt *requestAttempt) bool {
	maxRequests, maxBytes := p.batch.api.GetLimits()
	byteCount := p.byteCount + p.batch.api.GetRequestSize(&attempt.request)
	return len(p.requests) < maxRequests && byteCount <= min(maxBytes, maxBatchBytes)
}

func (p *pendingBatch) addAttempt(attempt *requestAttempt, pending pendingCall) {
	key := attempt.call.key.String()
	attempt.batchTag = p.batch.tag
	p.batch.items[key] = batchItem{pending, attempt.id, attempt.costBound.maxCostUSD, attempt.rejections}
	p.requests = append(p.requests, provider.BatchItem{ID: key, Request: &attempt.request})
	p.reservations = append(p.reservations, attempt.newReservationEntry())
	p.byteCount += p.batch.api.GetRequestSize(&attempt.request)
}

// submitBatch submits p at most once. After an error that leaves its acceptance unknown, the reservations remain in
// the store for the next run to resolve.
func (s *sender) submitBatch(p *pendingBatch) error {
	if err := s.appendReservations(p.reservations...); err != nil {
		return err
	}
	b := p.batch
	for _, item := range b.items {
		s.isSubmitted[item.pendingCall.getAddress()] = true
	}
	var failure *model.Error
	err := s.retryBatchRequest(b, maxSubmitAttempts, func() (err error) {
		if b.id, err = b.api.SubmitBatch(s.runContext, b.tag, p.requests); err == nil {
			return nil
		}
		failure = model.AsError(err)
		if failure.IsBilled {
			return model.Errorf(model.KindFatal, "the batch may or may not have been accepted, which the next run determines: %v", failure)
		}
		return failure
	})
	if err != nil && failure != nil && !failure.IsBilled {
		return s.handleBatchRejection(b, failure, err)
	}
	if err != nil {
		return err
	}
	for _, item := range b.items {
		s.dispatcher.counts.addSentCall(item.pendingCall.getAddress())
	}
	s.reportWarningOnce(fmt.Sprintf("%s: batch %s of %s is submitted; it is safe to stop, and to run again later", b.endpoint.name, b.id, textfmt.FormatCount(len(p.requests), "call")))
	return s.recordBatchID(b)
}
