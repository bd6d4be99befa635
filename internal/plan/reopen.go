package plan

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/manifest"
	"evalsh/internal/report"
	"evalsh/internal/runlog"
	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// errNotReproduced fails verify for a run whose hashes match, but whose results the current builtins do not reproduce.
var errNotReproduced = errors.New("not verified: the hashes match, but this release does not reproduce every stored result; " +
	"verify with the evalsh version in the receipt, or publish the recomputed values with freeze --keep-calls")

// IsFromEarlierRelease reports whether the plan was frozen under an earlier version of the builtins.
// Such a plan is run with ReopenRun, in place of ExecPlan and FinishRun.
func (r *Run) IsFromEarlierRelease() bool {
	return r.env.mode.IsFrozen && r.env.source.manifest.IsFromEarlierRelease()
}

// ReplayJudgeWithoutContext reports whether the plan was frozen under version 1 of the builtins, whose recorded
// votes are those of context = []. The comparison with the stored results then reports that it used them.
func (r *Run) ReplayJudgeWithoutContext() bool {
	r.hasContextFreeVotes = r.env.mode.IsFrozen && r.env.source.manifest.Metadata.BuiltinsVersion == 1
	return r.hasContextFreeVotes
}

// ReopenRun checks the hashes of the last finished run, prints its stored results, and lists the values that
// the current builtins compute differently in session. It makes no call and writes nothing to the store.
// It returns that run's receipt with this process's spend, and a *Stop if a stop rule ended that run.
func (r *Run) ReopenRun(ctx context.Context, session Session) (*runlog.Receipt, error) {
	if r.Options.RerunReason != "" {
		return nil, fmt.Errorf("--rerun: %s, so it makes no call; freeze a new version: evalsh freeze %s", r.env.source.describeVersions(), r.env.source.fileSet.PlanPath)
	}
	frozenRun, err := r.loadLastFinishedRun(ctx)
	if err != nil {
		return nil, err
	}
	newData, err := frozenRun.CheckStoredFiles(r.env.source.directory)
	if err != nil {
		return nil, err
	}
	stored, err := readPublishedResults(ctx, frozenRun)
	if err != nil {
		return nil, err
	}
	r.comparison, err = r.compareWithStored(ctx, session, frozenRun, stored)
	if err != nil {
		return nil, err
	}
	r.comparison.newData = newData

	receipt := *frozenRun.GetLastReceipt()
	receipt.Spend = r.getSpend()
	if r.dispatcher != nil {
		fmt.Fprintln(r.Options.Stderr, r.dispatcher.FormatCounts())
	}
	r.Results.publishedResults = stored
	r.Results.waitReasons = nil
	r.env.outputDirectory = frozenRun.GetResultsPath()
	if receipt.Status == runlog.StatusWaiting {
		r.Results.waitReasons = []string{receipt.Reason}
	}
	if err := r.printStoredResults(); err != nil {
		return nil, err
	}
	r.printOutcome(&receipt)
	if !r.env.mode.IsDryRun {
		if err := r.exportResults(frozenRun, &receipt); err != nil {
			return nil, err
		}
		if err := runlog.WriteOutputReceipt(r.env.getExportDirectory(), &receipt); err != nil {
			return nil, err
		}
	}
	if receipt.Status == runlog.StatusStopped {
		return &receipt, &Stop{receipt.Reason}
	}
	return &receipt, nil
}

func (r *Run) printStoredResults() error {
	terminal := display.NewTerminal(r.Options.Stdout)
	fmt.Fprintf(r.Options.Stdout, "Stored results, as computed by evalsh %s:\n\n", textfmt.EscapeControl(r.comparison.storedEvalsh))
	for _, item := range r.Results.publishedResults {
		if err := item.PrintTo(terminal); err != nil {
			return err
		}
	}
	_, err := fmt.Fprint(r.Options.Stdout, textfmt.EscapeControl(r.comparison.formatText(r.env.source)))
	return err
}

// loadLastFinishedRun returns the latest run of the plan whose last receipt has a terminal status.
func (r *Run) loadLastFinishedRun(ctx context.Context) (*runlog.FrozenRun, error) {
	storeRoot, err := findStoreRoot(ctx, r.Options, r.env.source)
	if err != nil {
		return nil, err
	}
	id := r.env.source.manifest.ID
	for number := runlog.CountRuns(storeRoot, id); number > 0; number-- {
		frozenRun, err := runlog.LoadRun(storeRoot, id, number, nil)
		if err != nil || frozenRun.IsFinished() {
			return frozenRun, err
		}
		fmt.Fprintf(r.Options.Stderr, "%s was left unfinished\n", frozenRun.FormatTitle())
	}
	return nil, fmt.Errorf("%s, so it makes no call, and %s has no finished run of it; freeze a new version: %s (omit --keep-calls if it has made no call)",
		r.env.source.describeVersions(), vfs.FormatPath(storeRoot), r.env.source.formatFreezeCommand())
}

// readPublishedResults returns the results that frozenRun's last receipt lists. A plot is returned as the table that it draws.
func readPublishedResults(ctx context.Context, frozenRun *runlog.FrozenRun) ([]report.Item, error) {
	var items []report.Item
	for _, name := range frozenRun.GetLastReceipt().PublishedResults {
		item := report.Item{Name: name}
		stem := path.Join(runlog.ResultsDirectory, name)
		var err error
		if frozenRun.GetLastReceipt().Outputs[stem+runlog.TableExtension] != "" {
			item.Table, err = tablefile.ReadTable(ctx, frozenRun.Directory, stem+runlog.TableExtension, tablefile.Options{})
		} else {
			var text []byte
			text, err = frozenRun.Directory.ReadFile(stem + runlog.TextExtension)
			item.Text = strings.TrimSuffix(string(text), "\n")
		}
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// compareWithStored runs the plan in session on frozenRun's recorded calls, and compares what it publishes with stored.
// A failure of the script is part of the comparison, not an error.
func (r *Run) compareWithStored(ctx context.Context, session Session, frozenRun *runlog.FrozenRun, stored []report.Item) (*releaseComparison, error) {
	outcome, err := r.replayRun(ctx, session, frozenRun)
	if err != nil {
		return nil, err
	}
	comparison := &releaseComparison{storedVersion: r.env.source.manifest.Metadata.BuiltinsVersion, storedEvalsh: frozenRun.GetLastReceipt().EvalshVersion, currentEvalsh: r.Options.Version}
	comparison.hasContextFreeVotes = r.hasContextFreeVotes
	status, reason := r.Results.classifyOutcome(outcome)
	switch {
	case status == runlog.StatusUnfinished:
		cause, _, _ := strings.Cut(outcome.Error(), "; run without --offline") // that hint is for a plan that may make calls
		comparison.failure = "the plan needs calls that are not recorded: " + cause
	case status == runlog.StatusFailed:
		comparison.failure = "the plan fails: " + outcome.Error()
	case status != frozenRun.GetLastReceipt().Status:
		comparison.differences = append(comparison.differences, valueDifference{
			result: "(status)", storedValue: formatStatus(frozenRun.GetLastReceipt().Status, frozenRun.GetLastReceipt().Reason), recomputedValue: formatStatus(status, reason),
		})
	}
	for _, item := range stored {
		index := slices.IndexFunc(r.Results.publishedResults, func(other report.Item) bool { return other.Name == item.Name })
		if index < 0 {
			comparison.skippedResults = append(comparison.skippedResults, item.Name)
			continue
		}
		differences, err := diffItems(item, r.Results.publishedResults[index])
		if err != nil {
			return nil, err
		}
		comparison.differences = append(comparison.differences, differences...)
		comparison.recomputedCount++
	}
	for _, item := range r.Results.publishedResults {
		if !slices.Contains(frozenRun.GetLastReceipt().PublishedResults, item.Name) {
			comparison.differences = append(comparison.differences, valueDifference{result: item.Name, storedValue: absentValue, recomputedValue: summarizeItem(item)})
		}
	}
	return comparison, nil
}

func formatStatus(status runlog.Status, reason string) string {
	return strings.TrimSuffix(string(status)+": "+reason, ": ")
}

// verifyEarlierRelease is the recomputation step of verify for a run of an earlier release whose hashes match.
func (v *verification) verifyEarlierRelease(ctx context.Context, frozenRun *runlog.FrozenRun) error {
	options := v.options
	stored, err := readPublishedResults(ctx, frozenRun)
	if err != nil {
		return err
	}
	r := newRun(options, v.source)
	comparison, err := r.compareWithStored(ctx, options.NewSession(r), frozenRun, stored)
	if err != nil {
		return err
	}
	if status := registrationStatusNames[r.env.getRegistrationStatus()]; status != frozenRun.GetLastReceipt().RegistrationStatus {
		return fmt.Errorf("%s: the receipt's standing is %q, expected %q", frozenRun.FormatTitle(), frozenRun.GetLastReceipt().RegistrationStatus, status)
	}
	r.Results.publishedResults = stored
	r.comparison = comparison
	if err := r.printStoredResults(); err != nil {
		return err
	}
	description, err := r.describeRun(v, readHeadline(ctx, frozenRun))
	if err != nil {
		return err
	}
	fmt.Fprint(options.Stdout, textfmt.EscapeControl(frozenRun.FormatVerification(comparison.isEqual())+description))
	if !comparison.isEqual() {
		return errNotReproduced
	}
	return nil
}

func (s *source) describeVersions() string {
	return fmt.Sprintf("%s was frozen under version %d of the builtins, and this evalsh has version %d", s.displayPath, s.manifest.Metadata.BuiltinsVersion, manifest.BuiltinsVersion)
}
