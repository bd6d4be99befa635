package plan

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"evalsh/internal/report"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// verifyReport writes the report of r, a replay whose receipt is recomputed, and compares it with the stored one.
// A report in the layout of another release need only contain the verdict. It returns a line that reports what it checked.
func (r *Run) verifyReport(ctx context.Context, recomputed *runlog.Receipt) (string, error) {
	frozenRun := r.env.frozenRun
	stored := *frozenRun.GetLastReceipt()
	stored.Reason = recomputed.Reason
	stored.RerunReason = frozenRun.RerunReason
	stored.Args = r.env.source.params.Values
	study, err := r.newStudy(ctx, &stored)
	if study == nil {
		return "", err
	}
	directory, err := os.MkdirTemp("", "evalsh-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(directory)
	written := vfs.New(directory)
	if err := study.WriteReport(ctx, written, directory); err != nil {
		return "", err
	}
	hashes, err := written.HashPaths([]string{"."}, nil)
	if err != nil {
		return "", err
	}
	var differences, verdictDifferences []string
	for _, name := range slices.Sorted(maps.Keys(hashes)) {
		storedName := path.Join(runlog.ResultsDirectory, name)
		if hashes[name] == stored.Outputs[storedName] {
			continue
		}
		recomputedText, err := written.ReadFile(name)
		if err != nil {
			return "", err
		}
		storedText, _ := frozenRun.Directory.ReadFile(storedName) // a missing file differs
		displayPath := vfs.FormatPath(frozenRun.Directory.GetAbsolutePath(storedName))
		if difference := report.DescribeDifference(string(storedText), string(recomputedText)); difference != "" {
			differences = append(differences, displayPath+": "+difference)
		}
		if strings.HasPrefix(name, "report.") && !study.ContainsVerdict(string(storedText), path.Ext(name) == ".html") {
			verdictDifferences = append(verdictDifferences, displayPath+" does not state the verdict")
		}
	}
	if len(differences) == 0 {
		return "  the report is recomputed and equal\n", nil
	}
	if stored.History == nil || stored.History.ReportLayout != report.GetLayoutID(r.Options.Version) {
		differences = verdictDifferences
	}
	if err := textfmt.NewListError("the report of "+frozenRun.FormatTitle()+" does not recompute", differences); err != nil {
		return "", fmt.Errorf("%w\nthe recomputed verdict: %s", err, formatHeadline(study.Items))
	}
	return "  the report is not recomputed, because its receipt names another release or architecture; compare it with the verdict below\n", nil
}

// describeOmissions returns a line for each run of history, as read from the stores, that preceded receipt and that
// its report omits or states differently. This is not an error, because stores can be merged and receipts appended
// later.
func describeOmissions(receipt *runlog.Receipt, history []runlog.RunSummary) (lines string) {
	if receipt.History == nil {
		return ""
	}
	for _, run := range history {
		index := slices.IndexFunc(receipt.History.Runs, run.IsSameRun)
		switch {
		case index < 0 && !run.Time.IsZero() && run.Time.Before(receipt.Time) && !isMoved(run, receipt.History.Runs):
			lines += fmt.Sprintf("  the report omits the earlier run %d of version %s\n", run.Number, run.Version)
		case index >= 0 && receipt.History.Runs[index].SeenCount < run.SeenCount:
			lines += fmt.Sprintf("  the report understates the requests already answered before run %d of version %s\n", run.Number, run.Version)
		case index >= 0 && receipt.History.Runs[index].Headline != run.Headline:
			lines += fmt.Sprintf("  the report gives run %d of version %s another headline than the history below\n", run.Number, run.Version)
		}
	}
	return lines
}

// describeRun returns the lines in which verify states the verdict and label of r, a replay of a stored run.
func (r *Run) describeRun(v *verification, headline string) (string, error) {
	stored := *r.env.frozenRun.GetLastReceipt()
	if stored.History != nil && stored.History.Timestamp != "" && stored.History.Timestamp != describeToken(v.token) {
		return "", fmt.Errorf("the report of %s states a timestamp, but %s is missing or differs; restore it",
			r.env.frozenRun.FormatTitle(), getTokenName(stored.PlanID))
	}
	omissions := describeOmissions(&stored, v.history)
	stored.History = &runlog.History{Runs: v.history}
	stored.Store = v.store.name
	study := report.Study{
		RegistrationStatus: r.env.getRegistrationStatus(), RerunReason: stored.RerunReason,
		NoNewData: hasNoNewData(&stored), Provenance: newProvenance(&stored),
	}
	return fmt.Sprintf("%s  verdict: %s\n  label: %s\n", omissions, headline, study.FormatRegistration()), nil
}
