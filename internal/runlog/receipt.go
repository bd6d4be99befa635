// Package runlog reads and writes what runs store on disk: receipts, the directory of each run of a frozen plan,
// and output directories.
package runlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"evalsh/internal/digest"
	"evalsh/internal/vfs"
)

// ReceiptFormat is the value of Receipt.Format that this package reads and writes.
const ReceiptFormat = 1

// Status is the outcome of a run.
type Status string

// The values of Status.
const (
	StatusDone       Status = "done"
	StatusWaiting    Status = "waiting" // for data that does not exist yet, such as a review
	StatusStopped    Status = "stopped" // by a stop rule
	StatusUnfinished Status = "unfinished"
	StatusFailed     Status = "failed"
	StatusMissing    Status = "missing" // only in a RunSummary, for a run whose files are not in its store
)

// IsTerminal reports whether a run with status s executed as much of its plan as its data allows.
func (s Status) IsTerminal() bool { return s == StatusDone || s == StatusWaiting || s == StatusStopped }

// Receipt lists what one run read, called and wrote. Paths in Inputs and Observations are relative to the plan's
// directory, and those in Calls and Outputs to the run's.
type Receipt struct {
	Format             int       `json:"format"`
	Plan               string    `json:"plan"`
	PlanID             string    `json:"plan_id,omitempty"`
	RegistrationStatus string    `json:"standing"`
	RunNumber          int       `json:"run,omitempty"`
	RerunReason        string    `json:"rerun_reason,omitempty"`
	Status             Status    `json:"status"`
	Reason             string    `json:"reason,omitempty"` // for StatusWaiting and StatusStopped
	Time               time.Time `json:"time"`
	EvalshVersion      string    `json:"evalsh"`
	Commit             string    `json:"commit,omitempty"`
	Store              string    `json:"store,omitempty"` // --store of a frozen run, if that is not the declared store

	Args             map[string]string      `json:"args,omitempty"`
	Pins             []Pin                  `json:"pins,omitempty"`
	Seeds            []string               `json:"seeds,omitempty"`
	Spend            Spend                  `json:"spend"`
	PublishedResults []string               `json:"published,omitempty"`
	Inputs           vfs.Hashes             `json:"inputs"`
	Observations     map[string]Observation `json:"observed,omitempty"`
	Calls            vfs.Hashes             `json:"calls"`
	Outputs          vfs.Hashes             `json:"outputs"`
	History          *History               `json:"history,omitempty"` // in a terminal receipt of a frozen run
}

// Spend is the call counts and cost of a run.
type Spend struct {
	MadeCount     int     `json:"made"`
	ReplayedCount int     `json:"replayed"`
	SpentUSD      float64 `json:"spent_usd"` // charged by this process
	TotalUSD      float64 `json:"total_usd"` // charged to the store by all processes
}

// Pin requires the repository to equal Commit, except for the paths in ExcludedPaths.
type Pin struct {
	Commit        string   `json:"commit"`
	ExcludedPaths []string `json:"exclude"`
	ChangedPaths  []string `json:"changed"` // the paths that differed at the check; empty if the pin was satisfied
}

func (p Pin) String() string {
	if len(p.ChangedPaths) > 0 {
		return fmt.Sprintf("git_unchanged(%q) did not hold: %s", p.Commit, strings.Join(p.ChangedPaths, ", "))
	}
	return fmt.Sprintf("git_unchanged(%q) held", p.Commit)
}

// Observation is the path of data that was created after freezing, with the hashes of its files.
type Observation struct {
	Path  string     `json:"path"`
	Files vfs.Hashes `json:"files"`
}

// IsEqual reports whether o and other have the same path and hashes.
func (o Observation) IsEqual(other Observation) bool {
	return o.Path == other.Path && maps.Equal(o.Files, other.Files)
}

// IsDuplicate reports whether r has the status, results, calls, outputs and observations of previous, which may be nil.
func (r *Receipt) IsDuplicate(previous *Receipt) bool {
	return previous != nil &&
		r.Status == previous.Status &&
		slices.Equal(r.PublishedResults, previous.PublishedResults) &&
		maps.Equal(r.Calls, previous.Calls) &&
		maps.Equal(r.Outputs, previous.Outputs) &&
		maps.EqualFunc(r.Observations, previous.Observations, Observation.IsEqual)
}

// EncodeJSON returns the contents of r's file.
func (r *Receipt) EncodeJSON() ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return append(text, '\n'), err
}

// ShortenID returns the 12-character prefix of a SHA-256 digest that file names and messages use.
func ShortenID(id string) string { return id[:12] }

// AddReceipt appends receipt to r. The file name contains its sequence number and hash, so that an edit is detected.
func (r *FrozenRun) AddReceipt(receipt *Receipt) error {
	text, err := receipt.EncodeJSON()
	if err != nil {
		return err
	}
	r.receipts = append(r.receipts, receipt)
	name := fmt.Sprintf("%03d-%s.json", len(r.receipts), ShortenID(digest.ComputeHex(text)))
	return r.Directory.WriteFile(path.Join(receiptsDirectory, name), text)
}

// readReceipts returns the receipts of runDirectory in order. It returns an error if one was edited, or if one
// before the last is missing.
func readReceipts(runDirectory *vfs.FS) ([]*Receipt, error) {
	names, err := runDirectory.ExpandPath(path.Join(receiptsDirectory, "*.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var receipts []*Receipt
	for index, name := range names {
		text, err := runDirectory.ReadFile(name)
		if err != nil {
			return nil, err
		}
		displayPath := vfs.FormatPath(runDirectory.GetAbsolutePath(name))
		hash := ShortenID(digest.ComputeHex(vfs.NormalizeLineEndings(text)))
		if !strings.HasSuffix(name, "-"+hash+".json") {
			return nil, fmt.Errorf("%s has changed: got hash %s, expected the hash in its name; restore it", displayPath, hash)
		}
		// Merged shards may have the same sequence number, but no number may be skipped.
		sequenceNumber, _, _ := strings.Cut(path.Base(name), "-")
		if sequenceNumber > fmt.Sprintf("%03d", index+1) {
			return nil, fmt.Errorf("a receipt from before %s is missing; restore it", displayPath)
		}
		receipt := new(Receipt)
		if err := json.Unmarshal(text, receipt); err != nil || receipt.Format != ReceiptFormat {
			return nil, fmt.Errorf("%s is not a receipt of format %d; upgrade evalsh to read it", displayPath, ReceiptFormat)
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}
