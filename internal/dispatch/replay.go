package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"evalsh/internal/parallel"
	"evalsh/internal/store"
)

// Keys are computed in parallel, for blockBytes of requests at a time.
const (
	blockBytes   = 2 << 20
	callsPerTask = 64
)

// pendingCall is the first call of a sequence that has no outcome. It omits the request, to bound memory.
type pendingCall struct {
	sequenceIndex int
	stepCount     int       // the number of outcomes that precede the call
	key           store.Key // zero until the call has been built once
	group         *callGroup
	isInShard     bool
}

func (p pendingCall) getEndpoint() *endpointState { return p.group.key.endpoint }

func (p pendingCall) getAddress() callAddress { return callAddress{p.key, p.getEndpoint().url} }

// sequenceCursor is a sequence and its next call, which is unset if isDone.
type sequenceCursor struct {
	sequence Sequence
	call     Call
	isDone   bool
}

// advanceCursor passes the answer to c.call to the sequence.
func (c *sequenceCursor) advanceCursor(answer *Answer) (err error) {
	if c.call.IsLast || answer.Failure != "" {
		c.isDone = true
		return nil
	}
	c.call, c.isDone, err = c.sequence.NextCall(answer)
	return err
}

// startSequence creates the sequence with the given index, at its first call.
func (r *jobRun) startSequence(index int) (cursor sequenceCursor, err error) {
	r.sequenceMutex.Lock()
	defer r.sequenceMutex.Unlock()
	if cursor.sequence, err = r.job.NewSequence(index); err != nil {
		return cursor, err
	}
	if cursor.call, cursor.isDone, err = cursor.sequence.NextCall(nil); err != nil {
		return cursor, err
	}
	if cursor.isDone {
		return cursor, fmt.Errorf("internal error: sequence %d: got 0 calls, expected at least 1", index)
	}
	return cursor, nil
}

// restoreSequence creates the sequence with the given index, and passes it the answers that the job has for it.
func (r *jobRun) restoreSequence(ctx context.Context, index int) (cursor sequenceCursor, err error) {
	if ctx.Err() != nil {
		return cursor, context.Cause(ctx)
	}
	if cursor, err = r.startSequence(index); err != nil {
		return cursor, err
	}
	outcomes := r.answers.GetChain(index)
	for i := range outcomes {
		answer, err := r.answers.ReadAnswer(&outcomes[i])
		if err != nil {
			return cursor, err
		}
		if err := cursor.advanceCursor(&answer); err != nil {
			return cursor, err
		}
	}
	return cursor, nil
}

// verifyKey computes the key of call, and returns an error if it differs from the earlier key of pending. Such a call
// would be paid for in every run and never be found in the store.
func (r *jobRun) verifyKey(pending pendingCall, call Call) (*keyedCall, error) {
	keyed := r.dispatcher.newKeyedCall(call, pending.sequenceIndex)
	isSameStep := pending.stepCount == len(r.answers.GetChain(pending.sequenceIndex))
	if isSameStep && pending.key != (store.Key{}) && pending.key != keyed.key {
		return nil, fmt.Errorf("the request for item %q changed during the run; leave its files unchanged, and run again", call.Item)
	}
	return keyed, nil
}

// rebuildCall returns the call that pending represents, and its sequence.
func (r *jobRun) rebuildCall(ctx context.Context, pending pendingCall) (*keyedCall, sequenceCursor, error) {
	cursor, err := r.restoreSequence(ctx, pending.sequenceIndex)
	if err != nil {
		return nil, cursor, err
	}
	call, err := r.verifyKey(pending, cursor.call)
	return call, cursor, err
}

// visitNextCalls passes the next call of each of sequences to visit, in order, and marks those without one as finished.
func (r *jobRun) visitNextCalls(ctx context.Context, sequences []pendingCall, visit func(*keyedCall)) error {
	var block []pendingCall
	var calls []Call
	for len(sequences) > 0 {
		block, calls = block[:0], calls[:0]
		for size := 0; size < blockBytes && len(sequences) > 0; sequences = sequences[1:] {
			cursor, err := r.restoreSequence(ctx, sequences[0].sequenceIndex)
			if err != nil {
				return err
			}
			if cursor.isDone {
				r.isFinished[sequences[0].sequenceIndex] = true
				continue
			}
			block = append(block, sequences[0])
			calls = append(calls, cursor.call)
			size += cursor.call.estimateSize()
		}
		keyed := make([]*keyedCall, len(calls))
		err := parallel.RunTasks(ctx, (len(calls)+callsPerTask-1)/callsPerTask, func(task int) (err error) {
			for i := task * callsPerTask; i < min((task+1)*callsPerTask, len(calls)) && err == nil; i++ {
				keyed[i], err = r.verifyKey(block[i], calls[i])
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, call := range keyed {
			visit(call)
		}
	}
	return nil
}

// replaySequences advances each of sequences as far as the store's index allows, and returns the next calls of those
// that remain unfinished, by ascending index.
func (r *jobRun) replaySequences(ctx context.Context, sequences []pendingCall) (missing []pendingCall, err error) {
	d := r.dispatcher
	r.cachePlans = map[*endpointState]*cachePlan{}
	for len(sequences) > 0 {
		entries := make([]*store.IndexEntry, 0, len(sequences))
		recorded := make([]pendingCall, 0, len(sequences)) // parallel to entries
		err := r.visitNextCalls(ctx, sequences, func(call *keyedCall) {
			pending := r.newPendingCall(call)
			entry := r.findRecordedOutcome(call.key, call.endpoint)
			if entry == nil {
				missing = append(missing, pending)
				if pending.isInShard && !r.config.IsDryRun {
					r.addToCachePlan(call)
				}
				return
			}
			d.counts.addReplayedCall(call.getAddress(), entry.Time)
			if entry.Kind == store.KindAnswer {
				d.recordAnswer(pending.group, call, time.Time{})
			}
			r.isFinished[call.sequenceIndex] = call.IsLast || entry.Kind == store.KindFailure
			entries = append(entries, entry)
			recorded = append(recorded, pending)
		})
		if err != nil {
			return nil, err
		}
		r.replayedCount += len(entries)
		err = store.FetchEntries(ctx, entries, func(i int, entry *store.Entry) error {
			d.counts.addCost(recorded[i].getAddress(), entry.CostUSD)
			_, err := r.answers.appendEntry(recorded[i].sequenceIndex, entries[i].ID, entry)
			return err
		})
		if err != nil {
			return nil, err
		}
		sequences = r.removeFinishedCalls(recorded)
	}
	slices.SortFunc(missing, func(a, b pendingCall) int { return a.sequenceIndex - b.sequenceIndex })
	return missing, nil
}

func (r *jobRun) newPendingCall(call *keyedCall) pendingCall {
	if r.job.BudgetUSD != nil {
		r.keys[call.key] = true
	}
	return pendingCall{
		sequenceIndex: call.sequenceIndex,
		stepCount:     len(r.answers.GetChain(call.sequenceIndex)),
		key:           call.key,
		group:         r.dispatcher.getGroup(call),
		isInShard:     r.assignCall(call),
	}
}

// removeFinishedCalls deletes the calls of finished sequences from pending, in place.
func (r *jobRun) removeFinishedCalls(pending []pendingCall) []pendingCall {
	return slices.DeleteFunc(pending, func(p pendingCall) bool { return r.isFinished[p.sequenceIndex] })
}

// findRecordedOutcome returns the index entry to replay for key, or nil if the call must be sent.
func (r *jobRun) findRecordedOutcome(key store.Key, endpoint *endpointState) *store.IndexEntry {
	d := r.dispatcher
	entry := d.store.FindOutcome(key, endpoint.url, r.config.IsOffline || endpoint.routingErr != nil)
	retriesFailures := r.config.ShouldRetryFailed && !r.config.IsOffline
	if entry != nil && entry.Kind == store.KindFailure && retriesFailures && entry.Time < d.startMicros {
		return nil
	}
	return entry
}
