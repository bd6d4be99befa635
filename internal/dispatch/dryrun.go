package dispatch

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// estimateDryRun reports the cost of pending, and answers it with placeholders so that the plan reaches its later jobs.
// The caller has locked Dispatcher.submitMutex.
func (r *jobRun) estimateDryRun(ctx context.Context, pending []pendingCall) error {
	d := r.dispatcher
	estimate, err := r.addPlaceholders(ctx, pending)
	if err != nil {
		return err
	}
	total := &estimate.total
	d.reportMessage("dry run: %s; %s already recorded (%s)", total, textfmt.FormatInteger(r.replayedCount), r.job.Label)
	if len(estimate.estimatesByModel) > 1 {
		for _, name := range slices.Sorted(maps.Keys(estimate.estimatesByModel)) {
			d.reportMessage("  %s: %s", name, estimate.estimatesByModel[name])
		}
	}
	if total.unboundedErr != nil {
		d.reportMessage("%v", total.unboundedErr)
	}
	if total.isPaid && (r.job.BudgetUSD != nil || !d.dryRunTotal.isPaid) {
		if tighter := selectTighterCap(d.newSessionCap(), r.newJobCap()); tighter.name != "" {
			d.reportMessage("%s", tighter)
		}
	}
	d.dryRunTotal.addEstimate(*total)
	d.dryRunJobCount++
	if r.config.BeforePlaceholders != nil {
		r.config.BeforePlaceholders()
	}
	return nil
}

// addPlaceholders finishes the sequences of pending with placeholders, and returns the cost of the calls that no earlier
// job has counted.
func (r *jobRun) addPlaceholders(ctx context.Context, pending []pendingCall) (*jobEstimate, error) {
	estimate := newJobEstimate()
	for _, p := range pending {
		cursor, err := r.restoreSequence(ctx, p.sequenceIndex)
		if err != nil {
			return nil, err
		}
		for !cursor.isDone {
			call := r.dispatcher.newKeyedCall(cursor.call, p.sequenceIndex)
			if p.isInShard && r.dispatcher.counts.addSentCall(call.getAddress()) {
				if r.config.OnPlaceholder != nil {
					r.config.OnPlaceholder(call.canonicalRequest)
				}
				if err := r.addNextEstimate(estimate, &cursor); err != nil {
					return nil, err
				}
			}
			// The key prefix makes placeholders distinct per call, like real answers, so later calls that quote them are also
			// distinct.
			text := fmt.Sprintf("%x %s", call.key[:6], newPlaceholder(&call.Request))
			outcome, err := r.answers.appendEntry(p.sequenceIndex, 0, &store.Entry{Output: text, Details: "{}"})
			if err != nil {
				return nil, err
			}
			outcome.IsPlaceholder = true
			if err := cursor.advanceCursor(&Answer{IsPlaceholder: true, Text: text}); err != nil {
				return nil, err
			}
		}
	}
	return estimate, nil
}

// reportDryRunTotal reports the total cost of all jobs, unless a single job's estimate has already reported it.
func (d *Dispatcher) reportDryRunTotal() {
	switch {
	case d.dryRunJobCount == 0:
		d.reportMessage("dry run: 0 calls; %s already recorded", textfmt.FormatInteger(d.counts.getReplayedCount()))
	case d.dryRunJobCount > 1:
		d.reportMessage("dry run, in all: %s", &d.dryRunTotal)
	}
	d.dryRunJobCount = 1
}
