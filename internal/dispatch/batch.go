package dispatch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/store"
)

const (
	// maxBatchAttempts is the number of batches in which one call may remain unanswered.
	maxBatchAttempts = 3
	// maxBatchBytes bounds the requests that are in memory concurrently.
	maxBatchBytes = 32 << 20
	// maxSubmitAttempts bounds the attempts to submit or find a batch at an endpoint whose address may be invalid.
	maxSubmitAttempts = 6
)

// batch is a submission to a vendor's batch API. Its attempts are reserved on disk under its tag before it is
// submitted, so a later process finds it and does not submit it again.
type batch struct {
	tag, id  string
	endpoint *endpointState
	api      provider.Batcher
	items    map[string]batchItem // by key

	reservations []*store.IndexEntry // only for a batch of an earlier process
}

type batchItem struct {
	pendingCall pendingCall
	attemptID   int64
	reservedUSD float64
	rejections  []rejection // known at submission
}

func computeBatchKey(tag string) store.Key { return sha256.Sum256([]byte("evalsh batch " + tag)) }

// runBatchRound claims the calls of pending and passes them to sendBatches. It then waits for those that other
// sequences have claimed.
func (s *sender) runBatchRound(pending []pendingCall, sendBatches func([]pendingCall) error) error {
	var claimed, shared []pendingCall
	for _, p := range pending {
		if s.session.claimCall(p.getAddress()) {
			claimed = append(claimed, p)
		} else {
			shared = append(shared, p)
		}
	}
	s.batchedCounts = map[*endpointState]int{}
	s.isSubmitted = map[callAddress]bool{}
	err := sendBatches(claimed)
	for _, p := range claimed {
		if s.isSubmitted[p.getAddress()] {
			s.session.releaseClaim(p.getAddress(), err)
		} else {
			s.session.releaseClaim(p.getAddress(), nil)
		}
	}
	if err != nil {
		return err
	}
	if err := s.resolveAllFailures(); err != nil {
		return err
	}
	for _, p := range shared {
		outcome, err := s.session.waitForOutcome(s.runContext, p.getAddress())
		if err != nil {
			return err
		}
		if outcome != nil {
			s.run.answers.appendOutcome(p.sequenceIndex, *outcome)
		}
	}
	return nil
}

// findBatchReservation returns the uncommitted reservation of address in a batch of an earlier process, or nil.
func (s *sender) findBatchReservation(address callAddress) (reservation *store.IndexEntry) {
	for entry := range s.dispatcher.store.ListAttempts(address.key) {
		isBatched := entry.Kind == store.KindReserve && entry.Batch != ""
		if isBatched && entry.Endpoint == address.endpointURL && !s.session.isCommitted(entry.ID) {
			reservation = entry
		}
	}
	return reservation
}

// resumeBatches collects the batches in which an earlier process submitted the calls of pending.
func (s *sender) resumeBatches(pending []pendingCall) error {
	var batches []*batch
	byTag := map[string]*batch{}
	for _, p := range pending {
		reservation := s.findBatchReservation(p.getAddress())
		if reservation == nil {
			continue // another job has committed it meanwhile
		}
		s.isSubmitted[p.getAddress()] = true
		b := byTag[reservation.Batch]
		if b == nil {
			b = &batch{tag: reservation.Batch, endpoint: p.getEndpoint(), items: map[string]batchItem{}}
			byTag[b.tag] = b
			batches = append(batches, b)
		}
		b.items[p.key.String()] = batchItem{pendingCall: p, attemptID: reservation.ID, reservedUSD: reservation.ChargeUSD}
		b.reservations = append(b.reservations, reservation)
	}
	for _, b := range batches {
		if err := s.resumeBatch(b); err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) resumeBatch(b *batch) error {
	call, _, err := s.run.rebuildCall(s.runContext, b.items[b.reservations[0].Key.String()].pendingCall)
	if err != nil {
		return err
	}
	if b.api, err = s.config.Registry.GetBatcher(&call.Request); err != nil {
		return err
	}
	if err := s.findBatchID(b); err != nil {
		return err
	}
	if err := s.loadRejections(b); err != nil {
		return err
	}
	if b.id == "" {
		return s.releaseBatch(b, model.Errorf(model.KindRetry, "the batch never reached the vendor"))
	}
	return s.collectBatch(b)
}

// findBatchID sets b.id from the store, or else from the vendor. It remains "" if the vendor never received the batch.
func (s *sender) findBatchID(b *batch) error {
	submission := provider.Submission{Tag: b.tag, SubmitTime: time.Now()}
	var idEntries []*store.IndexEntry
	for entry := range s.dispatcher.store.ListEntries() {
		if entry.Kind == store.KindBatch {
			idEntries = append(idEntries, entry)
		} else if entry.Batch == b.tag {
			submission.IDs = append(submission.IDs, entry.Key.String())
			if entryTime := time.UnixMicro(entry.Time); entryTime.Before(submission.SubmitTime) {
				submission.SubmitTime = entryTime
			}
		}
	}
	submission.KnownBatchIDs = make([]string, len(idEntries))
	err := store.FetchEntries(s.runContext, idEntries, func(i int, entry *store.Entry) error {
		submission.KnownBatchIDs[i] = entry.Output
		return nil
	})
	if err != nil {
		return err
	}
	for i, entry := range idEntries {
		if entry.Batch == b.tag {
			b.id = submission.KnownBatchIDs[i]
			return nil
		}
	}
	err = s.retryBatchRequest(b, maxSubmitAttempts, func() (err error) {
		b.id, err = b.api.FindBatch(s.runContext, submission)
		return err
	})
	if err != nil || b.id == "" {
		return err
	}
	return s.recordBatchID(b)
}

// loadRejections reads from b.reservations which settings each request of b omitted.
func (s *sender) loadRejections(b *batch) error {
	var mutex sync.Mutex
	return store.FetchEntries(s.runContext, b.reservations, func(i int, entry *store.Entry) error {
		if entry.Details == "" {
			return nil
		}
		mutex.Lock()
		defer mutex.Unlock()
		key := b.reservations[i].Key.String()
		item := b.items[key]
		err := json.Unmarshal([]byte(entry.Details), &item.rejections)
		b.items[key] = item
		return err
	})
}

func (s *sender) recordBatchID(b *batch) error {
	return s.appendEntries(s.interruptContext, true, &store.Entry{
		Kind: store.KindBatch, Key: computeBatchKey(b.tag).String(), Time: time.Now().UnixMicro(),
		Endpoint: b.endpoint.url, Batch: b.tag, Output: b.id,
	})
}

// retryBatchRequest invokes request, which concerns b, until it succeeds or its error is not retryable. It returns
// ErrUnfinished after Config.MaxOutage, or after maxAttempts attempts if no response has shown the address to be valid.
func (s *sender) retryBatchRequest(b *batch, maxAttempts int, request func() error) error {
	startTime := time.Now()
	for attemptCount := 1; ; attemptCount++ {
		err := request()
		if err == nil {
			b.endpoint.hasBatchResponse.Store(true)
			return nil
		}
		if s.runContext.Err() != nil {
			return context.Cause(s.runContext)
		}
		failure, isFromVendor := errors.AsType[*model.Error](err)
		if !isFromVendor {
			return err
		}
		isRetryable := failure.Kind == model.KindRetry || failure.Kind == model.KindRateLimited || failure.Kind == model.KindUnreachable
		isAddressValid := failure.Kind == model.KindRateLimited || b.endpoint.hasBatchResponse.Load() || s.dispatcher.hasServerAnswered(b.endpoint)
		isExhausted := attemptCount >= maxAttempts && !isAddressValid || time.Since(startTime)+failure.RetryAfter > s.config.MaxOutage
		if !isRetryable || isExhausted || failure.Cause == model.CauseQueueLimit {
			return newUnfinishedError("%s: %w", b.endpoint.name, failure)
		}
		if attemptCount == maxSubmitAttempts {
			s.dispatcher.reportMessage("waiting for %s: failing since %s: %v", b.endpoint.name, startTime.Format(time.TimeOnly), failure)
		}
		if err := limit.SleepWithContext(s.runContext, max(failure.RetryAfter, limit.ComputeBackoff(attemptCount))); err != nil {
			return err
		}
	}
}
