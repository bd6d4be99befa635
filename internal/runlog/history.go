package runlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"evalsh/internal/store"
	"evalsh/internal/vfs"
)

// History is the part of a frozen run's receipt that its report states besides the results.
type History struct {
	Runs         []RunSummary `json:"runs"` // oldest first, including the receipt's own run
	Repository   string       `json:"repository,omitempty"`
	PlanFile     string       `json:"plan_file"` // relative to the repository
	Timestamp    string       `json:"timestamp,omitempty"`
	ReportLayout string       `json:"report_layout"`
}

// RunSummary describes one run of one frozen version.
type RunSummary struct {
	Version            string    `json:"version"` // the shortened plan id
	Number             int       `json:"run"`
	Store              string    `json:"store,omitempty"` // as Receipt.Store
	Time               time.Time `json:"time,omitzero"`   // of the first receipt
	EvalshVersion      string    `json:"evalsh,omitempty"`
	RegistrationStatus string    `json:"standing"`
	Status             Status    `json:"status"`
	RerunReason        string    `json:"rerun_reason,omitempty"`
	Headline           string    `json:"headline"`
	RequestCount       int       `json:"requests"`
	SeenCount          int       `json:"requests_seen"`
}

// IsSameRun reports whether s and other describe the same run.
func (s RunSummary) IsSameRun(other RunSummary) bool {
	return s.Version == other.Version && s.Number == other.Number && s.Store == other.Store
}

// GetRunID returns a summary with only the fields that identify the frozen run of r.
func (r *Receipt) GetRunID() RunSummary {
	return RunSummary{Version: fmt.Sprintf("%.12s", r.PlanID), Number: r.RunNumber, Store: r.Store}
}

// ListRuns returns the runs of every version in storeRoot, with shortened plan ids. A run with a corrupt receipt is
// returned without receipts. If root is not nil, the runs read nothing outside it.
func ListRuns(storeRoot string, root *os.Root) (runs []*FrozenRun) {
	entries, _ := os.ReadDir(storeRoot) // an absent store has no runs
	namePattern := regexp.MustCompile(`^([0-9a-f]{12})-([1-9][0-9]{0,8})$`)
	for _, entry := range entries {
		match := namePattern.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		number, _ := strconv.Atoi(match[2]) // the pattern admits only integers
		run, err := LoadRun(storeRoot, match[1], number, root)
		if err != nil {
			run = newFrozenRun(storeRoot, match[1], number, root)
		}
		runs = append(runs, run)
	}
	return runs
}

// CompareAge orders runs by their first receipts, and places a run without one last.
func CompareAge(a, b *FrozenRun) int {
	getSortKey := func(run *FrozenRun) []int64 {
		if len(run.receipts) == 0 {
			return []int64{math.MaxInt64, 0, int64(run.Number)}
		}
		first := run.receipts[0]
		// Receipt times have a resolution of one second, within which a later run has a longer history.
		return []int64{first.Time.Unix(), int64(len(cmp.Or(first.History, new(History)).Runs)), int64(run.Number)}
	}
	return slices.Compare(getSortKey(a), getSortKey(b))
}

// NewSummary returns the summary of r without its store, headline and counts. latest is its last receipt, which may
// not be stored yet, or nil if it has none.
func (r *FrozenRun) NewSummary(latest *Receipt) RunSummary {
	summary := RunSummary{Version: ShortenID(r.planID), Number: r.Number, RerunReason: r.RerunReason, RegistrationStatus: "no valid receipt", Status: StatusUnfinished}
	if latest != nil {
		summary.Time = latest.Time
		summary.RegistrationStatus = latest.RegistrationStatus
		summary.Status = latest.Status
		summary.EvalshVersion = latest.EvalshVersion
	}
	if len(r.receipts) > 0 {
		summary.Time = r.receipts[0].Time
	}
	return summary
}

// ListAnswerOrigins is store.ListAnswerOrigins under the access policy of directory.
func ListAnswerOrigins(directory *vfs.FS) ([]store.AnswerOrigin, error) {
	if _, err := directory.ExpandPath("calls"); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return store.ListAnswerOrigins(directory.GetAbsolutePath("."))
}

// HasForeignCalls reports whether r contains an answer to a call that its plan did not make.
func (r *FrozenRun) HasForeignCalls() (bool, error) {
	origins, err := ListAnswerOrigins(r.Directory)
	return slices.ContainsFunc(origins, r.isForeign), err
}

func (r *FrozenRun) isForeign(origin store.AnswerOrigin) bool {
	return !strings.HasPrefix(origin.PlanID, r.planID)
}

// SeenRequests is a set of answers, indexed by request. The zero value is empty.
type SeenRequests struct {
	firstTimes map[store.RequestHash]int64
	answers    map[store.AnswerOrigin]bool
}

// AddAnswers adds origins to s.
func (s *SeenRequests) AddAnswers(origins []store.AnswerOrigin) {
	if s.answers == nil {
		s.firstTimes = map[store.RequestHash]int64{}
		s.answers = map[store.AnswerOrigin]bool{}
	}
	for _, origin := range origins {
		s.answers[origin] = true
		if first, isSeen := s.firstTimes[origin.Request]; !isSeen || origin.Time < first {
			s.firstTimes[origin.Request] = origin.Time
		}
	}
}

// IsEmpty reports whether s contains no answer.
func (s *SeenRequests) IsEmpty() bool { return len(s.answers) == 0 }

// HasRequest reports whether s contains an answer to request.
func (s *SeenRequests) HasRequest(request store.RequestHash) bool {
	_, isSeen := s.firstTimes[request]
	return isSeen
}

// CountSeenRequests counts the elements of origins, the answers of run, that are copies or whose request had an
// answer in s before the first new answer of run. A foreign call counts as a copy only if isReanalysis is true,
// because release 0.1.0 recorded no plan id.
func (s *SeenRequests) CountSeenRequests(run *FrozenRun, origins []store.AnswerOrigin, isReanalysis bool) (seenCount int) {
	isCopy := func(origin store.AnswerOrigin) bool {
		return s.answers[origin] || isReanalysis && run.isForeign(origin)
	}
	startTime := int64(math.MaxInt64)
	for _, origin := range origins {
		if !isCopy(origin) {
			startTime = min(startTime, origin.Time)
		}
	}
	for _, origin := range origins {
		if isCopy(origin) || s.HasRequest(origin.Request) && s.firstTimes[origin.Request] < startTime {
			seenCount++
		}
	}
	return seenCount
}
