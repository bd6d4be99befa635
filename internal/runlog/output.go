package runlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/vfs"
)

const (
	// outputReceiptFile is the receipt of the latest run or replay that wrote to an output directory.
	outputReceiptFile = "receipt.json"
	// RecordsFile contains the records of a run, in its output directory.
	RecordsFile = "records.parquet"
	// reportPlotGlob matches the images that report.md links to.
	reportPlotGlob = "plots/[0-9]*-*.svg"
)

// reportFiles are written at the end of a run that published a result.
var reportFiles = []string{"report.html", "report.md"}

// IsReservedName reports whether name, ignoring case, is the receipt or a report of an output directory.
func IsReservedName(name string) bool {
	name = strings.ToLower(filepath.Clean(name))
	return name == outputReceiptFile || slices.Contains(reportFiles, name)
}

// WriteOutputReceipt creates the output directory at the absolute path, and writes receipt to its receipt.json.
func WriteOutputReceipt(directory string, receipt *Receipt) error {
	text, err := receipt.EncodeJSON()
	if err != nil {
		return err
	}
	if err := CreateDirectory(directory); err != nil {
		return err
	}
	return vfs.New(directory).WriteFile(outputReceiptFile, text)
}

// OutputDirectory is a directory of results outside a store. It may also contain the user's files, so a run
// replaces or removes only the files that the directory's receipt lists.
type OutputDirectory struct {
	files           *vfs.FS
	previousReceipt Receipt    // zero if the directory has no receipt
	ownedFiles      vfs.Hashes // the outputs of previousReceipt, by their names in the directory
}

// OpenOutputDirectory reads the receipt in directory. It returns an error if receipt.json is another program's file.
func OpenOutputDirectory(directory string) (*OutputDirectory, error) {
	d := &OutputDirectory{files: vfs.New(directory), ownedFiles: vfs.Hashes{}}
	text, err := d.files.ReadFile(outputReceiptFile)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if err != nil {
		return nil, err
	}
	receipt := &d.previousReceipt
	if err := json.Unmarshal(text, receipt); err != nil || receipt.Format != ReceiptFormat || receipt.RegistrationStatus == "" {
		return nil, d.newConflictError(outputReceiptFile)
	}
	for name, hash := range receipt.Outputs {
		isInDirectory := true
		if receipt.PlanID != "" { // a frozen run's names are relative to its directory in the store
			name, isInDirectory = strings.CutPrefix(name, ResultsDirectory+"/")
		}
		if isInDirectory && filepath.IsLocal(name) {
			d.ownedFiles[name] = hash
		}
	}
	if len(receipt.PublishedResults) > 0 && d.ownedFiles[reportFiles[0]] == "" {
		// A receipt of release 0.1.0 omits the reports that its run wrote, and their plots.
		reports, err := d.files.HashPaths(append([]string{reportPlotGlob}, reportFiles...), nil)
		maps.Copy(d.ownedFiles, reports)
		return d, err
	}
	return d, nil
}

func (d *OutputDirectory) newConflictError(name string) error {
	return fmt.Errorf("--out: %s exists and does not match the directory's receipt, so it is not replaced; move it, or pass another directory",
		vfs.FormatPath(d.files.GetAbsolutePath(name)))
}

// isUnmodified reports whether the file name has the hash that the directory's receipt lists.
func (d *OutputDirectory) isUnmodified(name string) bool {
	hash, err := d.files.HashFile(name)
	return err == nil && hash == d.ownedFiles[name]
}

// CheckReplaceable returns an error if file, which is absolute or relative to d, exists inside d and does not match
// the directory's receipt.
func (d *OutputDirectory) CheckReplaceable(file string) error {
	for _, name := range d.selectContainedNames([]string{file}) {
		if d.files.Exists(name) && !d.isUnmodified(name) {
			return d.newConflictError(name)
		}
	}
	return nil
}

// CheckReportsReplaceable calls CheckReplaceable for each report file, and returns the first error.
func (d *OutputDirectory) CheckReportsReplaceable() error {
	for _, name := range reportFiles {
		if err := d.CheckReplaceable(name); err != nil {
			return err
		}
	}
	return nil
}

// selectContainedNames returns the elements of paths that are inside d, relative to d.
func (d *OutputDirectory) selectContainedNames(paths []string) (names []string) {
	for _, file := range paths {
		if vfs.IsWithin(d.files.GetAbsolutePath("."), d.files.GetAbsolutePath(file)) {
			names = append(names, d.files.GetRelativePath(file))
		}
	}
	return names
}

// UpdateOutputs removes d's stale files after an unfrozen run, and returns the Outputs for its receipt, current.
// readPaths and writtenPaths are the absolute paths that the run accessed.
func (d *OutputDirectory) UpdateOutputs(current *Receipt, readPaths, writtenPaths []string) (vfs.Hashes, error) {
	outputs, err := d.removeStaleFiles(current, d.selectContainedNames(slices.Concat(readPaths, writtenPaths)))
	if err != nil {
		return nil, err
	}
	for _, name := range d.selectContainedNames(writtenPaths) {
		outputs[name], err = d.files.HashFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			delete(outputs, name)
		} else if err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// ImportResults copies the results of run, whose receipt is current, into d in place of the previous run's.
// It copies nothing if that would replace a file that the directory's receipt does not list.
func (d *OutputDirectory) ImportResults(run *FrozenRun, current *Receipt) error {
	var names []string
	var conflicts error
	for storedName, hash := range current.Outputs {
		name, isResult := strings.CutPrefix(storedName, ResultsDirectory+"/")
		if !isResult {
			continue
		}
		names = append(names, name)
		existingHash, _ := d.files.HashFile(name) // empty for an absent file
		if existingHash != hash {
			conflicts = errors.Join(conflicts, d.CheckReplaceable(name))
		}
	}
	if conflicts != nil {
		return conflicts
	}
	if err := run.CopyResults(d.files.GetAbsolutePath(".")); err != nil {
		return err
	}
	_, err := d.removeStaleFiles(current, names)
	return err
}

// removeStaleFiles removes the unmodified files of the previous receipt that are not in usedNames, and returns those
// that remain. A file written through out() may be a review's write-once record, so it is removed only when the
// same plan has completed without it. A run that failed before it published anything removes nothing.
func (d *OutputDirectory) removeStaleFiles(current *Receipt, usedNames []string) (remaining vfs.Hashes, err error) {
	isComplete := current.Status == StatusDone && current.Plan == d.previousReceipt.Plan
	hasResults := current.Status.IsTerminal() || len(current.PublishedResults) > 0
	isUsed := map[string]bool{} // by lower-case name, because the file system may be case-insensitive
	for _, name := range usedNames {
		isUsed[strings.ToLower(name)] = true
	}
	remaining = vfs.Hashes{}
	for name, hash := range d.ownedFiles {
		isStale := !isUsed[strings.ToLower(name)] && (isComplete || hasResults && d.isResult(name))
		switch {
		case isStale && d.isUnmodified(name):
			err = errors.Join(err, d.removeFile(name))
		case d.files.Exists(name):
			remaining[name] = hash
		}
	}
	return remaining, err
}

// isResult reports whether name is a report, the records, or a file of a result that the previous run published.
func (d *OutputDirectory) isResult(name string) bool {
	isReportPlot, _ := path.Match(reportPlotGlob, name) // the pattern is valid
	if isReportPlot || name == RecordsFile || slices.Contains(reportFiles, name) {
		return true
	}
	extension := path.Ext(name)
	return slices.Contains(resultExtensions, extension) && slices.Contains(d.previousReceipt.PublishedResults, strings.TrimSuffix(name, extension))
}

// removeFile removes the file name, and the parent directories that become empty.
func (d *OutputDirectory) removeFile(name string) error {
	if err := d.files.Remove(name); err != nil {
		return err
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		parentPath := d.files.GetAbsolutePath(parent)
		info, err := os.Lstat(parentPath)
		isRemoved := err == nil && info.IsDir() && os.Remove(parentPath) == nil
		if !isRemoved {
			break // a symbolic link, or not empty
		}
	}
	return nil
}
