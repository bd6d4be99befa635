package runlog

import (
	"context"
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

// The entries of a frozen run's directory, besides its calls.
const (
	ResultsDirectory    = "results"
	ManifestFile        = "manifest.sha256"
	receiptsDirectory   = "receipts"
	supersededDirectory = "superseded" // results that a later receipt replaced
	rerunReasonFile     = "rerun.txt"
)

// ArchiveDirectory is the subdirectory of a store with the frozen and observed files of every version, named by hash.
const ArchiveDirectory = "sources"

// The file name extensions of published results.
const (
	TableExtension = ".parquet"
	PlotExtension  = ".svg"
	TextExtension  = ".txt"
)

var resultExtensions = []string{TableExtension, PlotExtension, TextExtension}

// FrozenRun is one numbered run of a frozen plan, across all the processes that resume or replay it.
type FrozenRun struct {
	Directory   *vfs.FS // named PLANID-NUMBER in the store; it may not exist yet
	Number      int     // starts at 1
	RerunReason string  // empty for the first run

	storeRoot    string
	planID       string
	receipts     []*Receipt
	initialCalls vfs.Hashes // nil unless this process called StartRerun
}

// GetRunDirectory returns the directory of the run of planID with the given number.
func GetRunDirectory(storeRoot, planID string, number int) string {
	return filepath.Join(storeRoot, fmt.Sprintf("%s-%d", ShortenID(planID), number))
}

// CountRuns returns the highest run number of planID in storeRoot, or 0 if it has none.
func CountRuns(storeRoot, planID string) int {
	entries, _ := os.ReadDir(storeRoot) // an absent store has no runs
	maxNumber := 0
	for _, entry := range entries {
		var number int
		if _, err := fmt.Sscanf(entry.Name(), ShortenID(planID)+"-%d", &number); err == nil {
			maxNumber = max(maxNumber, number)
		}
	}
	return maxNumber
}

func newFrozenRun(storeRoot, planID string, number int, root *os.Root) *FrozenRun {
	directory := vfs.NewConfined(root, GetRunDirectory(storeRoot, planID, number))
	return &FrozenRun{Directory: directory, Number: number, storeRoot: storeRoot, planID: planID}
}

// LoadRun reads the receipts and rerun reason of a run, which need not exist. If root is not nil, the run is
// read-only and reads nothing outside root.
func LoadRun(storeRoot, planID string, number int, root *os.Root) (*FrozenRun, error) {
	r := newFrozenRun(storeRoot, planID, number, root)
	reason, err := r.Directory.ReadFile(rerunReasonFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.RerunReason = strings.TrimSpace(string(reason))
	r.receipts, err = readReceipts(r.Directory)
	return r, err
}

// NewRerun returns the run that follows r, without creating its directory.
func (r *FrozenRun) NewRerun(reason string) *FrozenRun {
	rerun := newFrozenRun(r.storeRoot, r.planID, r.Number+1, nil)
	rerun.RerunReason = reason
	return rerun
}

// StartRerun creates r's directory and, if callSource is not nil, copies that run's calls into it.
func (r *FrozenRun) StartRerun(ctx context.Context, manifestText []byte, callSource *FrozenRun) (err error) {
	if err := r.InitDirectory(manifestText); err != nil {
		return err
	}
	if callSource != nil {
		if err := CopyAllCalls(ctx, callSource.GetPath(), r.GetPath()); err != nil {
			return err
		}
	}
	r.initialCalls, err = r.hashCallsAndJournals()
	return err
}

// RemoveUnusedRerun removes r's directory if no call was recorded since StartRerun, so that the previous run
// remains the latest. It does nothing if this process did not call StartRerun.
func (r *FrozenRun) RemoveUnusedRerun() (isRemoved bool, err error) {
	if r.initialCalls == nil {
		return false, nil
	}
	calls, err := r.hashCallsAndJournals()
	if err != nil || !maps.Equal(calls, r.initialCalls) {
		return false, err
	}
	return true, os.RemoveAll(r.GetPath())
}

// InitDirectory writes manifestText and the rerun reason into r's directory, unless those files exist.
func (r *FrozenRun) InitDirectory(manifestText []byte) error {
	if r.RerunReason != "" && !r.Directory.Exists(rerunReasonFile) {
		if err := r.Directory.WriteFile(rerunReasonFile, []byte(r.RerunReason+"\n")); err != nil {
			return err
		}
	}
	if r.Directory.Exists(ManifestFile) {
		return nil
	}
	return r.Directory.WriteFile(ManifestFile, manifestText)
}

// GetPath returns the absolute path of r's directory.
func (r *FrozenRun) GetPath() string { return r.Directory.GetAbsolutePath(".") }

// GetResultsPath returns the absolute path of r's results directory.
func (r *FrozenRun) GetResultsPath() string { return r.Directory.GetAbsolutePath(ResultsDirectory) }

// FormatTitle returns "run NUMBER of plan ID".
func (r *FrozenRun) FormatTitle() string {
	return fmt.Sprintf("run %d of plan %s", r.Number, ShortenID(r.planID))
}

// GetLastReceipt returns the latest receipt, or nil if there is none.
func (r *FrozenRun) GetLastReceipt() *Receipt {
	if len(r.receipts) == 0 {
		return nil
	}
	return r.receipts[len(r.receipts)-1]
}

// GetLastTerminalReceipt returns the latest receipt with a terminal status, or nil if there is none.
func (r *FrozenRun) GetLastTerminalReceipt() *Receipt {
	for _, receipt := range slices.Backward(r.receipts) {
		if receipt.Status.IsTerminal() {
			return receipt
		}
	}
	return nil
}

// IsFinished reports whether r's latest receipt has a terminal status.
func (r *FrozenRun) IsFinished() bool {
	receipt := r.GetLastReceipt()
	return receipt != nil && receipt.Status.IsTerminal()
}

// HashOutputs hashes the files of r other than its calls and receipts.
func (r *FrozenRun) HashOutputs() (vfs.Hashes, error) {
	return r.Directory.HashPaths([]string{ResultsDirectory, supersededDirectory, ManifestFile, rerunReasonFile}, nil)
}

// hashCallsAndJournals hashes every file that a replay of r reads.
func (r *FrozenRun) hashCallsAndJournals() (vfs.Hashes, error) {
	return r.Directory.HashPaths([]string{"calls/[!.]*"}, nil)
}

// CopyResults copies the contents of r's results directory, if it has one, into targetDirectory.
func (r *FrozenRun) CopyResults(targetDirectory string) error {
	names, err := r.Directory.ExpandPath(ResultsDirectory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	target := vfs.New(targetDirectory)
	for _, name := range names {
		err = errors.Join(err, CopyFile(r.Directory, name, target, strings.TrimPrefix(name, ResultsDirectory+"/")))
	}
	return err
}

// MatchesReceipt reports whether the file name in the results directory has the hash that the latest receipt lists.
func (r *FrozenRun) MatchesReceipt(name string) bool {
	name = path.Join(ResultsDirectory, name)
	hash, err := r.Directory.HashFile(name)
	receipt := r.GetLastReceipt()
	return err == nil && receipt != nil && hash == receipt.Outputs[name]
}

// ArchiveResult moves the files of resultName that match the latest receipt to superseded/N/, where N is that
// receipt's sequence number. It never replaces an archived file.
func (r *FrozenRun) ArchiveResult(resultName string) (err error) {
	for _, extension := range resultExtensions {
		err = errors.Join(err, r.archiveFile(resultName+extension))
	}
	return err
}

func (r *FrozenRun) archiveFile(name string) error {
	target := r.Directory.GetAbsolutePath(path.Join(supersededDirectory, fmt.Sprintf("%03d", len(r.receipts)), name))
	if !r.MatchesReceipt(name) || r.Directory.Exists(target) {
		return nil
	}
	if err := CreateDirectory(filepath.Dir(target)); err != nil {
		return err
	}
	return os.Rename(filepath.Join(r.GetResultsPath(), name), target)
}
