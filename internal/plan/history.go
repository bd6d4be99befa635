package plan

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"evalsh/internal/report"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// historyReader reads the runs of a study from each of its stores.
type historyReader struct {
	stores       []storeLocation
	seenRequests runlog.SeenRequests
}

// storeLocation is a store of a study.
type storeLocation struct {
	name string   // as runlog.Receipt.Store
	path string   // absolute
	root *os.Root // if not nil, the directory to which reads are confined
}

// newHistoryReader returns a reader of the declared store, the stores that it links to, and the store of e.
func (e *environment) newHistoryReader() *historyReader {
	reader := new(historyReader)
	names := []string{"", e.getStoreName()}
	for _, link := range runlog.ListStoreLinks(e.openDeclaredStore()) {
		names = append(names, link.Store)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		location := storeLocation{name, e.files.GetAbsolutePath(cmp.Or(name, e.declaration.getStorePath())), e.source.root}
		if name == e.getStoreName() {
			location.path = e.getStoreRoot()
			location.root = e.storeConfinement
		}
		reader.stores = append(reader.stores, location)
	}
	return reader
}

// readExploration adds the answers in each store's exploration directories to h.seenRequests and, unless reads are
// confined, those in the prompt's store. It skips an unreadable directory, so that a corrupt pilot cannot fail a
// frozen run.
func (h *historyReader) readExploration() {
	var directories []*vfs.FS
	for _, location := range h.stores {
		for _, path := range listExplorationDirectories(location.path) {
			directories = append(directories, vfs.NewConfined(location.root, path))
		}
	}
	if h.stores[0].root == nil {
		for _, path := range listExplorationDirectories(filepath.Join(runlog.GetScratchDirectory(), "store")) {
			directories = append(directories, vfs.New(path))
		}
	}
	for _, directory := range directories {
		origins, _ := runlog.ListAnswerOrigins(directory)
		h.seenRequests.AddAnswers(origins)
	}
}

// pendingRun is the state of a run whose receipt is not stored yet.
type pendingRun struct {
	path    string
	receipt *runlog.Receipt
	items   []report.Item
}

// summarizeRuns returns every run of the study, oldest first, and adds its answers to h.seenRequests. pending
// replaces the stored state of the run at its path.
func (h *historyReader) summarizeRuns(ctx context.Context, pending pendingRun) (summaries []runlog.RunSummary) {
	h.readExploration()
	var runs []*runlog.FrozenRun
	storeNames := map[*runlog.FrozenRun]string{}
	for _, location := range h.stores {
		for _, run := range runlog.ListRuns(location.path, location.root) {
			runs = append(runs, run)
			storeNames[run] = location.name
		}
	}
	getRank := func(run *runlog.FrozenRun) int {
		if run.GetPath() == pending.path && run.GetLastReceipt() == nil {
			return 1 // after the runs that were killed before their first receipt
		}
		return 0
	}
	slices.SortStableFunc(runs, func(a, b *runlog.FrozenRun) int { return cmp.Or(getRank(a)-getRank(b), runlog.CompareAge(a, b)) })
	for _, run := range runs {
		var summary runlog.RunSummary
		if run.GetPath() == pending.path {
			summary = run.NewSummary(pending.receipt)
			summary.Headline = formatHeadline(pending.items)
		} else {
			summary = run.NewSummary(run.GetLastReceipt())
			summary.Headline = readHeadline(ctx, run)
		}
		summary.Store = storeNames[run]
		origins, _ := runlog.ListAnswerOrigins(run.Directory) // verify reports the corrupt call files of the version that it checks
		summary.RequestCount = len(origins)
		summary.SeenCount = h.seenRequests.CountSeenRequests(run, origins, summary.RegistrationStatus == registrationStatusNames[report.Reanalysis])
		h.seenRequests.AddAnswers(origins)
		summaries = append(summaries, summary)
	}
	return mergeRecordedRuns(summaries, runs)
}

// mergeRecordedRuns adds to summaries what only the receipts of runs record: the runs that have since been removed,
// and the requests seen in exploration that was not published.
func mergeRecordedRuns(summaries []runlog.RunSummary, runs []*runlog.FrozenRun) []runlog.RunSummary {
	var removed []runlog.RunSummary
	for _, run := range runs {
		receipt := run.GetLastTerminalReceipt()
		if receipt == nil || receipt.History == nil {
			continue
		}
		for _, recorded := range receipt.History.Runs {
			if index := slices.IndexFunc(summaries, recorded.IsSameRun); index >= 0 {
				summaries[index].SeenCount = max(summaries[index].SeenCount, min(recorded.SeenCount, summaries[index].RequestCount))
			} else if !slices.ContainsFunc(removed, recorded.IsSameRun) && !isMoved(recorded, summaries) {
				recorded.Status = runlog.StatusMissing
				removed = append(removed, recorded)
			}
		}
	}
	summaries = append(removed, summaries...)
	slices.SortStableFunc(summaries, func(a, b runlog.RunSummary) int {
		now := time.Now()
		return cmp.Or(a.Time, now).Compare(cmp.Or(b.Time, now))
	})
	return summaries
}

// isMoved reports whether summaries contains the run recorded in another store.
func isMoved(recorded runlog.RunSummary, summaries []runlog.RunSummary) bool {
	return slices.ContainsFunc(summaries, func(s runlog.RunSummary) bool {
		return s.Version == recorded.Version && s.Number == recorded.Number && s.Time.Equal(recorded.Time) && s.RerunReason == recorded.RerunReason
	})
}

// listHistory returns every run of the study, including those that only a link to another store records.
func (e *environment) listHistory(ctx context.Context, pending pendingRun) []runlog.RunSummary {
	summaries := e.newHistoryReader().summarizeRuns(ctx, pending)
	for _, link := range runlog.ListStoreLinks(e.openDeclaredStore()) {
		if !slices.ContainsFunc(summaries, link.IsSameRun) && !isMoved(link, summaries) {
			link.Status = runlog.StatusMissing
			summaries = append(summaries, link)
		}
	}
	return summaries
}

// readHeadline returns the headline of the stored results of run, or the reason why it has none.
func readHeadline(ctx context.Context, run *runlog.FrozenRun) string {
	receipt := run.GetLastReceipt()
	if receipt == nil || !receipt.Status.IsTerminal() {
		return noHeadline
	}
	items, err := readPublishedResults(ctx, run)
	if err != nil {
		return "Its results are unreadable"
	}
	isEdited := slices.ContainsFunc(items, func(item report.Item) bool { return !run.MatchesReceipt(listResultFiles(item)[0]) })
	if isEdited {
		return "Its results differ from its receipt"
	}
	isPlot := func(item report.Item) bool {
		return receipt.Outputs[runlog.ResultsDirectory+"/"+item.Name+runlog.PlotExtension] != ""
	}
	return formatHeadline(slices.DeleteFunc(items, isPlot))
}

const noHeadline = "No verdict or estimate"

func formatHeadline(items []report.Item) string {
	headline, _ := report.FormatHeadline(items) // the report itself returns this error
	return cmp.Or(headline, noHeadline)
}

// newProvenance returns the provenance that the report of receipt states. receipt.History must not be nil.
func newProvenance(receipt *runlog.Receipt) report.Provenance {
	history := receipt.History
	provenance := report.Provenance{
		Timestamp: history.Timestamp, Repository: history.Repository, Commit: receipt.Commit, EvalshVersion: receipt.EvalshVersion,
	}
	for _, observation := range receipt.Observations {
		provenance.ObservesData = provenance.ObservesData || len(observation.Files) > 0
	}
	for _, summary := range history.Runs {
		run := newHistoryRun(summary)
		run.IsCurrent = summary.IsSameRun(receipt.GetRunID())
		if summary.EvalshVersion != "" && summary.EvalshVersion != receipt.EvalshVersion {
			run.Note = strings.TrimSpace("Computed by evalsh " + summary.EvalshVersion + ". " + run.Note)
		}
		if summary.Status.IsTerminal() {
			run.VerifyCommand = formatVerifyCommand(history.PlanFile, summary)
		}
		provenance.Runs = append(provenance.Runs, run)
	}
	return provenance
}

func newHistoryRun(summary runlog.RunSummary) report.HistoryRun {
	run := report.HistoryRun{
		Version: summary.Version, Number: summary.Number, Standing: summary.RegistrationStatus, Headline: summary.Headline,
		RequestCount: summary.RequestCount, SeenCount: summary.SeenCount,
	}
	if !summary.Time.IsZero() {
		run.Date = summary.Time.Format(time.DateOnly)
	}
	var notes []string
	if summary.Status == runlog.StatusMissing {
		notes = append(notes, "Its files are missing.")
	} else if summary.Status != runlog.StatusDone {
		notes = append(notes, fmt.Sprintf("Status: %s.", summary.Status))
	}
	if summary.Store != "" {
		notes = append(notes, fmt.Sprintf("Store: %s.", summary.Store))
	}
	if summary.RerunReason != "" {
		notes = append(notes, "Rerun reason: "+summary.RerunReason)
	}
	run.Note = strings.Join(notes, " ")
	return run
}

// formatVerifyCommand returns the command that verifies the version of run, at the root of the repository.
func formatVerifyCommand(planFile string, run runlog.RunSummary) string {
	command := fmt.Sprintf("evalsh verify %s --version %s", textfmt.QuoteShellWord(planFile), textfmt.QuoteShellWord(run.Version))
	switch {
	case run.Store == "":
		return command
	case isURL(run.Store):
		return command + " --store " + textfmt.QuoteShellWord(run.Store)
	}
	return command + " --store " + textfmt.QuoteShellWord(filepath.ToSlash(filepath.Join(filepath.Dir(planFile), run.Store)))
}

// formatHistory returns the unescaped lines with which verify and freeze list summaries.
func formatHistory(summaries []runlog.RunSummary) string {
	var text strings.Builder
	fmt.Fprintf(&text, "history: %s, oldest first\n", textfmt.FormatCount(len(summaries), "run"))
	for _, summary := range summaries {
		run := newHistoryRun(summary)
		details := strings.TrimPrefix(run.Date+", "+run.Standing, ", ")
		if run.RequestCount > 0 {
			details += ", " + run.FormatSeen() + " requests already answered"
		}
		fmt.Fprintf(&text, "  version %s, run %d (%s): %s\n", run.Version, run.Number, details, run.Headline)
		if run.Note != "" {
			fmt.Fprintf(&text, "    %s\n", run.Note)
		}
	}
	return text.String()
}
