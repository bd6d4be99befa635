package plan

import (
	"cmp"
	"context"

	"evalsh/internal/dispatch"
	"evalsh/internal/display"
	"evalsh/internal/runlog"
)

// GetDispatcher returns the dispatcher for all of r's model calls, and creates it on first use.
// It returns an error while side effects are disabled.
func (r *Run) GetDispatcher(ctx context.Context) (*dispatch.Dispatcher, error) {
	env := r.env
	if err := r.Files.CheckWritable(); err != nil && !env.usesPlaceholders() {
		return nil, err
	}
	if r.dispatcher != nil {
		return r.dispatcher, nil
	}
	if env.temporaryRun != nil && !env.temporaryRun.usesStore {
		return nil, errTemporaryRunEnded
	}
	env.initOutputDirectory()
	env.reportResumedFreshRun()
	config := r.Options.Dispatch
	config.Store = env.getCallsDirectory()
	r.Tasks.stderr = r.Options.Stderr
	r.Tasks.progress = display.NewProgress(r.Options.Stderr)
	config.Reporter = r.Tasks.progress
	config.BeforePlaceholders = env.startPlaceholders
	config.BeforeFirstCall = func() error { return r.authorizeCalls(context.WithoutCancel(ctx)) }
	if env.frozenRun != nil {
		config.RequiresSingleAnswer = true
		config.PlanID = env.source.manifest.ID
		// Offline mode lets a closed run replay its calls whichever endpoints are configured.
		config.IsOffline = config.IsOffline || r.isClosed
	}
	if env.declaration != nil {
		config.CapUSD = cmp.Or(config.CapUSD, env.declaration.BudgetUSD)
	}
	r.dispatcher = dispatch.New(config)
	r.Tasks.dispatcher = r.dispatcher
	r.allDispatchers = append(r.allDispatchers, r.dispatcher)
	return r.dispatcher, nil
}

// GetStoreDirectory returns the directory of r's recorded calls, without opening it.
func (r *Run) GetStoreDirectory() string { return r.env.getCallsDirectory() }

// authorizeCalls returns an error if a pin forbids new calls, and otherwise prepares their directory.
func (r *Run) authorizeCalls(ctx context.Context) error {
	if !r.env.mode.IsExploratory {
		if err := r.checkPins(ctx); err != nil {
			return err
		}
	}
	if remote := r.Options.remoteStore; remote != nil {
		if err := remote.prepareForCalls(); err != nil {
			return err
		}
	}
	switch {
	case r.env.mode.IsDryRun:
		return nil
	case r.env.frozenRun != nil:
		summary := r.env.frozenRun.NewSummary(nil)
		summary.Headline = noHeadline
		r.env.linkStore(summary)
		return r.env.frozenRun.InitDirectory(r.env.source.manifest.Text)
	}
	return runlog.InitScratchDirectory(r.env.getCallsDirectory())
}

// getSpend returns the call counts and cost of the current dispatcher, or zero if there is none.
func (r *Run) getSpend() runlog.Spend {
	if r.dispatcher == nil {
		return runlog.Spend{}
	}
	summary := r.dispatcher.GetSummary()
	return runlog.Spend{MadeCount: summary.MadeCount, ReplayedCount: summary.ReplayedCount, SpentUSD: summary.SpentUSD, TotalUSD: summary.TotalUSD}
}
