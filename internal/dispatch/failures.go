package dispatch

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"evalsh/internal/dispatch/limit"
	"evalsh/internal/model"
	"evalsh/internal/store"
)

const (
	// maxPendingFailures is the number of pending failures at which a group is probed.
	maxPendingFailures = 32
	// maxProbeCalls is the number of unsent calls that are tried before a group counts as failing.
	maxProbeCalls = 16
)

// groupKey identifies calls that differ only in their item or repeat, so that an error of the account, the settings
// or the agent affects all of them.
type groupKey struct {
	endpoint  *endpointState
	arm       string
	step      int
	maxTokens int64
}

// callGroup is the dispatcher's state for one groupKey.
type callGroup struct {
	key     groupKey
	history answerHistory
}

// answerHistory is the evidence that an endpoint or a group can answer. Dispatcher.stateMutex guards it.
type answerHistory struct {
	answeredCall    *keyedCall // any call that has an answer, sent or replayed; nil if there is none
	lastAnswerStart time.Time  // the latest start time of an answered attempt; zero if this process sent none
}

// pendingFailure is a non-retryable error that is not yet known to be specific to its call. Until it is, the call has
// no outcome in the store and a rerun sends it again.
type pendingFailure struct {
	attempt *requestAttempt
	entry   *store.Entry // of kind store.KindFailure, and not yet written
	cause   model.Cause
}

func (d *Dispatcher) getGroup(call *keyedCall) *callGroup {
	key := groupKey{endpoint: call.endpoint, arm: call.Arm, step: call.Step}
	if call.IsLooped {
		key.step = 0
	}
	if maxTokens := call.Request.Settings.MaxTokens; maxTokens != nil {
		key.maxTokens = *maxTokens
	}
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	if d.groups[key] == nil {
		d.groups[key] = &callGroup{key: key}
	}
	return d.groups[key]
}

// recordAnswer adds the answer to call, whose attempt began at startTime, to the histories of group and its endpoint.
// For a replay, startTime is zero.
func (d *Dispatcher) recordAnswer(group *callGroup, call *keyedCall, startTime time.Time) {
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	for _, history := range []*answerHistory{&group.history, &call.endpoint.history} {
		history.answeredCall = call
		if startTime.After(history.lastAnswerStart) {
			history.lastAnswerStart = startTime
		}
	}
}

func (d *Dispatcher) getAnsweredCall(history *answerHistory) *keyedCall {
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	return history.answeredCall
}

// getHistory returns the answers that are relevant to a failure with cause. A policy may block every prompt of one arm,
// so for a policy block any answer of the model counts.
func (g *callGroup) getHistory(cause model.Cause) *answerHistory {
	if cause == model.CausePolicy {
		return &g.key.endpoint.history
	}
	return &g.history
}

// isIsolated reports whether the answers of this process show that the failure of attempt is specific to its call.
func (d *Dispatcher) isIsolated(attempt *requestAttempt, cause model.Cause) bool {
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	lastAnswerStart := attempt.group.getHistory(cause).lastAnswerStart
	if cause == model.CauseUnrecognized {
		return !lastAnswerStart.Before(attempt.startTime) // an account may be suspended during the run
	}
	return !lastAnswerStart.IsZero()
}

// newFailureEntry returns the entry for a non-retryable failure of attempt. Its kind is store.KindFailure if the
// failure is isolated, or from a Call.Executor, whose side effects a health check must not repeat. Otherwise it is
// store.KindRetry, and the failure is pending.
func (s *sender) newFailureEntry(attempt *requestAttempt, failure *model.Error) *store.Entry {
	entry := attempt.newErrorEntry(store.KindFailure, failure)
	if attempt.call.Executor != nil || s.dispatcher.isIsolated(attempt, failure.Cause) {
		return entry
	}
	// The store.KindRetry entry records the charge, so the outcome is a separate entry with its own ID.
	entry.ID++
	entry.ChargeUSD = 0
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.pendingFailures[attempt.group] = append(s.pendingFailures[attempt.group], pendingFailure{new(*attempt), entry, failure.Cause})
	return attempt.newErrorEntry(store.KindRetry, failure)
}

// recordFailures records the pending failures of group that satisfy isSelected as the outcomes of their calls.
func (s *sender) recordFailures(group *callGroup, isSelected func(pendingFailure) bool) error {
	var selected, remaining []pendingFailure
	s.mutex.Lock()
	for _, failure := range s.pendingFailures[group] {
		if isSelected(failure) {
			selected = append(selected, failure)
		} else {
			remaining = append(remaining, failure)
		}
	}
	delete(s.pendingFailures, group)
	if len(remaining) > 0 {
		s.pendingFailures[group] = remaining
	}
	s.mutex.Unlock()
	for _, failure := range selected {
		// If another sequence has claimed the call meanwhile, the next round takes that sequence's outcome.
		address := failure.attempt.call.getAddress()
		if !s.session.claimCall(address) {
			continue
		}
		err := s.appendResult(failure.attempt, failure.entry)
		s.session.releaseClaim(address, nil)
		if err != nil {
			return err
		}
	}
	return nil
}

// recordIsolatedFailures records the pending failures of group that have become isolated.
func (s *sender) recordIsolatedFailures(group *callGroup) error {
	return s.recordFailures(group, func(f pendingFailure) bool { return s.dispatcher.isIsolated(f.attempt, f.cause) })
}

func (s *sender) getPendingFailures(group *callGroup) []pendingFailure {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.pendingFailures[group]
}

// findFailingGroup returns a group of endpoint with at least minFailures pending failures, or nil.
// A nil endpoint matches every group.
func (s *sender) findFailingGroup(endpoint *endpointState, minFailures int) *callGroup {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for group, failures := range s.pendingFailures {
		if len(failures) >= minFailures && (endpoint == nil || endpoint == group.key.endpoint) {
			return group
		}
	}
	return nil
}

// probeGroup sends a random sample of the calls of group's arm in unsent, until one is answered, and then resolves the
// group's failures. Without the sample, cases sorted by length or topic could stop every run. It returns the calls that
// are still unsent.
func (s *sender) probeGroup(group *callGroup, unsent []pendingCall) ([]pendingCall, error) {
	if err := context.Cause(s.runContext); err != nil {
		return nil, err
	}
	for range maxProbeCalls {
		var candidates []int
		for i, pending := range unsent {
			if pending.group.key.arm == group.key.arm {
				candidates = append(candidates, i)
			}
		}
		if len(candidates) == 0 || len(s.getPendingFailures(group)) == 0 {
			break
		}
		index := candidates[rand.IntN(len(candidates))]
		sendSequence, err := s.prepareSequence(unsent[index])
		if err != nil {
			return nil, err
		}
		if err := sendSequence(); err != nil {
			return nil, err
		}
		unsent = slices.Delete(unsent, index, index+1)
	}
	return unsent, s.resolveFailures(group)
}

// resolveAllFailures resolves every group after the last request of a round has finished.
func (s *sender) resolveAllFailures() error {
	for group := s.findFailingGroup(nil, 1); group != nil; group = s.findFailingGroup(nil, 1) {
		if err := s.resolveFailures(group); err != nil {
			return err
		}
	}
	return nil
}

// resolveFailures records the pending failures of group as outcomes, or returns ErrUnfinished if they have a common
// cause outside their calls.
func (s *sender) resolveFailures(group *callGroup) error {
	if err := s.recordIsolatedFailures(group); err != nil {
		return err
	}
	failures := s.getPendingFailures(group)
	if len(failures) == 0 {
		return nil
	}
	if s.run.job.IsPrefetch {
		return newUnfinishedError("a call to %s fails: %s", group.key.endpoint.name, failures[0].entry.Error)
	}
	isSystematic, err := s.isSystematic(group, failures)
	if err != nil {
		return err
	}
	if isSystematic {
		last := failures[len(failures)-1]
		return newUnfinishedError("every call to %s in arm %q fails, last on item %q: %s; correct the cause, and the failed calls are sent again",
			group.key.endpoint.name, cmp.Or(group.key.arm, last.attempt.call.Role), last.attempt.call.Item, last.entry.Error)
	}
	return s.recordFailures(group, func(pendingFailure) bool { return true })
}

// isSystematic reports whether any other call of group would fail too. If the group has an earlier answer, it resends
// one answered call as a health check.
func (s *sender) isSystematic(group *callGroup, failures []pendingFailure) (bool, error) {
	first := failures[0]
	endpoint := group.key.endpoint
	hasOneItem := !slices.ContainsFunc(failures, func(f pendingFailure) bool { return f.attempt.call.Item != first.attempt.call.Item })
	if hasOneItem {
		hasAnswer := s.dispatcher.getAnsweredCall(&endpoint.history) != nil
		return !hasAnswer && first.cause != model.CausePolicy && s.countPendingFailures(endpoint) > 1, nil
	}
	answered := s.dispatcher.getAnsweredCall(group.getHistory(first.cause))
	if answered == nil {
		return true, nil
	}
	slot, err := s.acquireSlot(endpoint, limit.PriorityStarted)
	if err != nil {
		return false, err
	}
	check, err := s.sendWithRetry(answered, slot, true)
	if err != nil {
		return false, err
	}
	return check.failure != nil, nil
}

func (s *sender) countPendingFailures(endpoint *endpointState) (count int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for group, failures := range s.pendingFailures {
		if group.key.endpoint == endpoint {
			count += len(failures)
		}
	}
	return count
}
