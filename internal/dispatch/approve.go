package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"evalsh/internal/textfmt"
)

// approveCalls runs every check that can precede the first request for pending, and reports the estimate.
// The caller has locked Dispatcher.submitMutex.
func (r *jobRun) approveCalls(ctx context.Context, pending []pendingCall) error {
	d := r.dispatcher
	distinct := selectDistinctCalls(pending)
	estimate, err := r.estimateJob(ctx, distinct)
	if err != nil {
		return err
	}
	r.maxCostUSD = estimate.total.maxCostUSD
	if r.job.BudgetUSD != nil {
		r.maxCostUSD = min(r.maxCostUSD, *r.job.BudgetUSD)
	}
	// If the tasks ran sequentially, the calls of other tasks would already be recorded.
	recordedCount := r.replayedCount
	if slices.ContainsFunc(distinct, r.isRequestedByOtherTask) {
		recordedCount += len(distinct)
		distinct = slices.DeleteFunc(distinct, r.isRequestedByOtherTask)
		recordedCount -= len(distinct)
		estimate, err = r.estimateJob(ctx, distinct)
	}
	switch {
	case err != nil:
		return err
	case r.config.IsOffline:
		return r.newOfflineError(ctx, pending)
	case len(distinct) == 0:
		return nil
	}
	if r.config.BeforeFirstCall != nil && !d.isAuthorized {
		if err := r.config.BeforeFirstCall(); err != nil {
			return err
		}
		d.isAuthorized = true
	}
	if err := r.checkAllowExec(estimate); err != nil {
		return err
	}
	if err := r.checkEndpoints(distinct); err != nil {
		return err
	}
	if err := r.approveCost(estimate, r.config.Confirm); err != nil {
		return err
	}
	if err := r.checkClients(estimate); err != nil {
		return err
	}
	r.reportMessage("%s: %s; %s already recorded", r.job.Label, &estimate.total, textfmt.FormatInteger(recordedCount))
	return nil
}

// selectDistinctCalls returns the calls of pending that this shard sends, without duplicates.
func selectDistinctCalls(pending []pendingCall) []pendingCall {
	distinct := make([]pendingCall, 0, len(pending))
	isSelected := make(map[callAddress]bool, len(pending))
	for _, p := range pending {
		if p.isInShard && !isSelected[p.getAddress()] {
			isSelected[p.getAddress()] = true
			distinct = append(distinct, p)
		}
	}
	return distinct
}

func (r *jobRun) newOfflineError(ctx context.Context, pending []pendingCall) error {
	cursor, err := r.restoreSequence(ctx, pending[0].sequenceIndex)
	if err != nil {
		return err
	}
	return newUnfinishedError("%s lacks %s, the first to %s for item %q; run without --offline to send them, or pass the store that contains them as --store",
		r.config.Store, textfmt.FormatCount(len(pending), "call"), pending[0].getEndpoint().name, cursor.call.Item)
}

// checkEndpoints looks for a call of pending that was answered at an endpoint which the dispatcher does not use.
// With Config.RequiresSingleAnswer that is an error, and otherwise it is reported.
func (r *jobRun) checkEndpoints(pending []pendingCall) error {
	d := r.dispatcher
	isInUse := map[string]bool{}
	d.stateMutex.Lock()
	for _, endpoint := range d.endpoints {
		isInUse[endpoint.url] = true
	}
	d.stateMutex.Unlock()
	for _, p := range pending {
		endpoint := p.getEndpoint()
		entry := d.store.FindOutcome(p.key, endpoint.url, true)
		if entry == nil || isInUse[entry.Endpoint] || endpoint.routingErr != nil {
			continue
		}
		if r.config.RequiresSingleAnswer {
			return fmt.Errorf("this run's calls were answered by %q, and would now go to %s; use the first endpoint, or start again with --rerun REASON", entry.Endpoint, endpoint.url)
		}
		r.reportMessage("the store has answers from %q, which are not reused for %s; --offline would replay them", entry.Endpoint, endpoint.url)
		return nil
	}
	return nil
}

// approveCost returns an error unless the calls of estimate are free, bounded by a cap, or accepted by confirm,
// which may be nil.
func (r *jobRun) approveCost(estimate *jobEstimate, confirm func(question string) bool) error {
	for endpoint := range estimate.exampleRequests {
		if endpoint.routingErr != nil {
			return newUnfinishedError("%w", endpoint.routingErr)
		}
	}
	total := &estimate.total
	hasCap := r.config.CapUSD != nil || r.job.BudgetUSD != nil
	switch {
	case !total.isPaid || hasCap:
		return total.unboundedErr
	case confirm != nil && !r.job.Task.IsFirst():
		return errNotFirst
	case confirm != nil:
		if confirm(fmt.Sprintf("No cap is set. Make %s?", total)) {
			return nil
		}
		return errors.New("no call was made")
	case total.unboundedErr != nil:
		return fmt.Errorf("%w; then set a cap with plan(budget_usd = …) or --budget-usd", total.unboundedErr)
	}
	return fmt.Errorf("no cap is set for %s; set one with plan(budget_usd = …) or --budget-usd", total)
}

// checkClients detects a missing API key or program before a paid call to any other model is sent.
func (r *jobRun) checkClients(estimate *jobEstimate) error {
	for endpoint, request := range estimate.exampleRequests {
		if endpoint.model == nil {
			continue
		}
		if _, err := r.config.Registry.GetClient(request); err != nil {
			return newUnfinishedError("%w", err)
		}
		if r.usesBatchAPI(endpoint) {
			if _, err := r.config.Registry.GetBatcher(request); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkAllowExec returns an error if the calls of estimate run programs and Config.IsExecAllowed is false.
func (r *jobRun) checkAllowExec(estimate *jobEstimate) error {
	if estimate.total.hasAgents && !r.config.IsExecAllowed {
		return errors.New("the plan runs programs on this machine, with your permissions unless they have a sandbox; read the plan, then run it with --allow-exec")
	}
	return nil
}
