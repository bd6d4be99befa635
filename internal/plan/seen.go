package plan

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"evalsh/internal/runlog"
	"evalsh/internal/store"
	"evalsh/internal/textfmt"
)

// describeEarlierData returns the unescaped lines in which freeze lists the study's runs, and counts the requests of
// the plan that already have an answer. It finds the requests with a dry run on an empty store.
func (r *Run) describeEarlierData(ctx context.Context) (message string) {
	reader := r.env.newHistoryReader()
	if summaries := reader.summarizeRuns(ctx, pendingRun{}); len(summaries) > 0 {
		message = formatHistory(summaries)
	}
	if reader.seenRequests.IsEmpty() || r.Options.ShouldKeepCalls || runlog.CountRuns(r.env.getStoreRoot(), r.env.source.manifest.ID) > 0 {
		return message
	}
	var seenCount atomic.Int64
	dryRun := newSilentRun(r.Options, r.env.source)
	// An error ends the count early, and a real run reports it.
	_ = dryRun.runTemporarily(temporaryRun{usesStore: true}, func() error {
		dryRun.Options.Store = filepath.Join(dryRun.env.temporaryRun.directory, "store")
		dryRun.Options.Dispatch.IsDryRun = true
		dryRun.Options.Dispatch.OnPlaceholder = func(request []byte) {
			if reader.seenRequests.HasRequest(store.HashRequest(request)) {
				seenCount.Add(1)
			}
		}
		dryRun.env.mode.IsDryRun = true
		return dryRun.ExecPlan(ctx, r.Options.NewSession(dryRun))
	})
	if count := int(seenCount.Load()); count > 0 {
		message += fmt.Sprintf("Exploration or an earlier version already answered at least %s of this plan, and its report will say so. To avoid that, pilot on other items: pilot, main = cases.split(N).\n",
			textfmt.FormatCount(count, "request"))
	}
	return message
}
