package dispatch

import (
	"cmp"
	"context"
	"fmt"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/textfmt"
)

// bytesPerToken is typical of English text. It is used for estimates, never for the cap.
const bytesPerToken = 4

// costEstimate is the cost of a set of unsent calls.
type costEstimate struct {
	callCount              int
	promptsUSD, maxCostUSD float64
	isPaid, hasAgents      bool
	hasLoops               bool  // callCount is an upper bound for the calls to models
	unboundedErr           error // why maxCostUSD is no upper bound, or nil
}

func estimateCost(call *Call, bound costBound) costEstimate {
	estimate := costEstimate{
		callCount: 1, maxCostUSD: bound.maxCostUSD, isPaid: bound.isPaid,
		hasAgents: call.Request.Agent != nil || call.RunsProgram, unboundedErr: bound.unboundedErr,
	}
	if bound.isPaid && bound.price != nil {
		byteCount := 0
		for _, message := range call.Request.Messages {
			byteCount += len(message.Content)
		}
		for _, tool := range call.Request.Tools {
			byteCount += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
		}
		usage := model.Usage{Input: new(int64(byteCount/bytesPerToken + 1)), Output: new(int64)}
		estimate.promptsUSD, _ = bound.price.ComputeCost(usage, bound.isBatched)
	}
	return estimate
}

func (e *costEstimate) addEstimate(other costEstimate) {
	e.callCount += other.callCount
	e.promptsUSD += other.promptsUSD
	e.maxCostUSD += other.maxCostUSD
	e.isPaid = e.isPaid || other.isPaid
	e.hasAgents = e.hasAgents || other.hasAgents
	e.hasLoops = e.hasLoops || other.hasLoops
	e.unboundedErr = cmp.Or(e.unboundedErr, other.unboundedErr)
}

func (e *costEstimate) String() string {
	calls := textfmt.FormatCount(e.callCount, "call")
	maxCost := textfmt.FormatDollars(e.maxCostUSD)
	if e.hasLoops {
		calls = "up to " + calls
	}
	switch {
	case e.unboundedErr != nil:
		return calls + " at an unknown cost"
	case !e.isPaid:
		return calls + ", free"
	case e.hasLoops:
		return fmt.Sprintf("%s costing at most %s if every conversation runs to its limits", calls, maxCost)
	case e.hasAgents || e.promptsUSD == 0:
		return fmt.Sprintf("%s costing at most %s", calls, maxCost)
	}
	return fmt.Sprintf("%s costing about %s for the prompts, and at most %s if every answer runs to max_tokens", calls, textfmt.FormatDollars(e.promptsUSD), maxCost)
}

// jobEstimate describes a job's new calls before any is sent.
type jobEstimate struct {
	total            costEstimate
	estimatesByModel map[string]*costEstimate
	exampleRequests  map[*endpointState]*model.Request
}

func newJobEstimate() *jobEstimate {
	return &jobEstimate{estimatesByModel: map[string]*costEstimate{}, exampleRequests: map[*endpointState]*model.Request{}}
}

// estimateJob validates and prices the remaining calls of the sequences of pending, on placeholder answers.
func (r *jobRun) estimateJob(ctx context.Context, pending []pendingCall) (*jobEstimate, error) {
	estimate := newJobEstimate()
	for _, p := range pending {
		cursor, err := r.restoreSequence(ctx, p.sequenceIndex)
		if err != nil {
			return nil, err
		}
		for !cursor.isDone {
			if err := r.addNextEstimate(estimate, &cursor); err != nil {
				return nil, err
			}
			if _, isLoop := cursor.sequence.(Loop); isLoop || cursor.call.IsLast {
				break
			}
			if err := cursor.advanceCursor(&Answer{Text: newPlaceholder(&cursor.call.Request)}); err != nil {
				return nil, err
			}
		}
	}
	return estimate, nil
}

// addNextEstimate adds the cost of the next call of cursor to estimate, and the worst case of the rest of a Loop.
func (r *jobRun) addNextEstimate(estimate *jobEstimate, cursor *sequenceCursor) error {
	err := r.addCallEstimate(estimate, &cursor.call, false)
	loop, isLoop := cursor.sequence.(Loop)
	if err != nil || !isLoop {
		return err
	}
	for call := range loop.ListWorstCaseCalls() {
		if err := r.addCallEstimate(estimate, &call, true); err != nil {
			return err
		}
	}
	return nil
}

// addCallEstimate validates call and adds its cost to estimate. Of the calls with isWorstCase, it validates one per
// endpoint.
func (r *jobRun) addCallEstimate(estimate *jobEstimate, call *Call, isWorstCase bool) error {
	call = expandPlaceholders(call)
	endpoint := r.dispatcher.getEndpoint(call)
	if call.Executor == nil && (!isWorstCase || estimate.exampleRequests[endpoint] == nil) {
		if err := provider.ValidateRequest(&call.Request); err != nil {
			return fmt.Errorf("item %q: %w", call.Item, err)
		}
	}
	if estimate.exampleRequests[endpoint] == nil {
		estimate.exampleRequests[endpoint] = new(call.Request)
		estimate.estimatesByModel[endpoint.name] = cmp.Or(estimate.estimatesByModel[endpoint.name], new(costEstimate))
	}
	callEstimate := estimateCost(call, endpoint.computeCostBound(&call.Request, r.usesBatchAPI(endpoint)))
	if isWorstCase {
		callEstimate.promptsUSD = 0
		callEstimate.hasLoops = true
	}
	estimate.total.addEstimate(callEstimate)
	estimate.estimatesByModel[endpoint.name].addEstimate(callEstimate)
	return nil
}
