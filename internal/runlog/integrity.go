package runlog

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// NewMismatchError returns an error that lists how r's files differ from its receipt, or nil if differences is empty.
func (r *FrozenRun) NewMismatchError(differences []string) error {
	return textfmt.NewListError(r.FormatTitle()+" does not match its receipt", differences)
}

// CheckIrreplaceableFiles returns an error if a file of the latest receipt that a replay cannot regenerate is
// missing or modified. A new receipt would conceal that loss.
func (r *FrozenRun) CheckIrreplaceableFiles() error {
	receipt := r.GetLastReceipt()
	if receipt == nil {
		return nil
	}
	expected := maps.Clone(receipt.Outputs)
	maps.DeleteFunc(expected, func(name, _ string) bool { return strings.HasPrefix(name, ResultsDirectory+"/") })
	differences, err := r.Directory.DescribeChanges(expected)
	if err != nil {
		return err
	}
	existingCalls := maps.Clone(receipt.Calls) // the store checks their hashes when it reads them
	maps.DeleteFunc(existingCalls, func(name, _ string) bool { return !r.Directory.Exists(name) })
	differences = append(differences, r.Directory.DescribeDifferences(receipt.Calls, existingCalls)...)
	return r.newRestoreError(differences)
}

func (r *FrozenRun) newRestoreError(differences []string) error {
	if err := r.NewMismatchError(differences); err != nil {
		return fmt.Errorf("%w\nrestore these files", err)
	}
	return nil
}

// CompareFiles returns one message for each call file, output or observed file that differs from receipt.
// Observed paths are resolved against planDirectory.
func (r *FrozenRun) CompareFiles(receipt *Receipt, planDirectory *vfs.FS) ([]string, error) {
	if receipt.PlanID != r.planID || receipt.RunNumber != r.Number {
		return nil, fmt.Errorf("last receipt in %s: got run %d of plan %.12s, expected %s",
			vfs.FormatPath(r.Directory.GetAbsolutePath(receiptsDirectory)), receipt.RunNumber, receipt.PlanID, r.FormatTitle())
	}
	calls, err := r.hashCallsAndJournals()
	if err != nil {
		return nil, err
	}
	outputs, err := r.HashOutputs()
	if err != nil {
		return nil, err
	}
	differences := r.Directory.DescribeDifferences(receipt.Calls, calls)
	differences = append(differences, r.Directory.DescribeDifferences(receipt.Outputs, outputs)...)
	for _, name := range slices.Sorted(maps.Keys(receipt.Observations)) {
		observation := receipt.Observations[name]
		if observation.Path == "" {
			continue
		}
		actual, err := planDirectory.HashPaths([]string{observation.Path}, nil)
		if err != nil {
			return nil, err
		}
		differences = append(differences, planDirectory.DescribeDifferences(observation.Files, actual)...)
	}
	return differences, nil
}

// CheckStoredFiles returns an error if r's files differ from its latest receipt, which must exist. If r is waiting,
// changes to observed files and to CSV outputs, such as the audit sheet, are allowed and described in newData.
func (r *FrozenRun) CheckStoredFiles(planDirectory *vfs.FS) (newData []string, err error) {
	receipt := *r.GetLastReceipt()
	differences, err := r.CompareFiles(&receipt, planDirectory)
	if err != nil {
		return nil, err
	}
	if receipt.Status != StatusWaiting {
		return nil, r.newRestoreError(differences)
	}
	outputs, err := r.HashOutputs()
	if err != nil {
		return nil, err
	}
	receipt.Observations = nil
	receipt.Outputs = maps.Clone(receipt.Outputs)
	for name := range receipt.Outputs {
		if path.Ext(name) == ".csv" && outputs[name] != "" { // never a published result or the report
			receipt.Outputs[name] = outputs[name]
		}
	}
	disallowed, err := r.CompareFiles(&receipt, planDirectory)
	if err != nil {
		return nil, err
	}
	return differences, r.newRestoreError(disallowed)
}

// FormatVerification returns the unescaped summary that verify prints for a finished run whose hashes match.
// The date and version are those of the first receipt, because later receipts only extend the run.
func (r *FrozenRun) FormatVerification(isReproduced bool) string {
	first, last := r.receipts[0], r.GetLastReceipt()
	label := "hashes match"
	if isReproduced {
		label = "verified"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s (%s), made %s by evalsh %s\n",
		label, r.FormatTitle(), last.RegistrationStatus, first.Time.Format(time.DateOnly), first.EvalshVersion)
	fmt.Fprintf(&text, "  %s, %s of calls and %s match their hashes", textfmt.FormatCount(len(last.Inputs), "frozen file"),
		textfmt.FormatCount(len(last.Calls), "file"), textfmt.FormatCount(len(last.Outputs), "output"))
	if isReproduced {
		fmt.Fprintf(&text, "; %s recomputed and equal", textfmt.FormatCount(len(last.PublishedResults), "result"))
	}
	text.WriteString("\n")
	if last.RerunReason != "" {
		fmt.Fprintf(&text, "  run again because: %s\n", last.RerunReason)
	}
	if last.Status != StatusDone {
		fmt.Fprintf(&text, "  %s: %s\n", last.Status, last.Reason)
	}
	for _, pin := range last.Pins {
		fmt.Fprintf(&text, "  %s\n", pin)
	}
	return text.String() + r.formatReplacedObservations()
}

// formatReplacedObservations returns a line for each observed file that an earlier receipt lists and the latest does not.
func (r *FrozenRun) formatReplacedObservations() string {
	seenHashes := map[string]bool{} // not by name, because a file may have moved
	for _, observation := range r.GetLastReceipt().Observations {
		for _, hash := range observation.Files {
			seenHashes[hash] = true
		}
	}
	var text strings.Builder
	for index, receipt := range r.receipts {
		for _, name := range slices.Sorted(maps.Keys(receipt.Observations)) {
			hashes := receipt.Observations[name].Files
			for _, file := range slices.Sorted(maps.Keys(hashes)) {
				if !seenHashes[hashes[file]] {
					seenHashes[hashes[file]] = true
					fmt.Fprintf(&text, "  replaced since receipt %d observed it: %s\n", index+1, file)
				}
			}
		}
	}
	return text.String()
}
