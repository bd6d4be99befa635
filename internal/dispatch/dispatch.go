// Package dispatch schedules every call to a model or another executor. It replays the calls that the store contains
// and sends the rest: within the cap, at the rate each endpoint allows, with retries, recording each reply on arrival.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"evalsh/internal/provider"
	"evalsh/internal/store"
)

const (
	// DefaultTimeout is the idle timeout of an API request if Job.Timeout is 0.
	DefaultTimeout = 10 * time.Minute
	// DefaultMaxOutage is used if Config.MaxOutage is 0.
	DefaultMaxOutage = 30 * time.Minute
)

var (
	// ErrUnfinished marks a job that was stopped by the cap, a quota, or an API key, server or disk error. Every answer
	// is recorded, and the next run sends the remaining calls.
	ErrUnfinished = errors.New("unfinished")
	// ErrDone ends a plan early with success: a dry run has printed its total, or a shard has sent its partition.
	// The reason has been reported.
	ErrDone = errors.New("the plan ends here")
)

func newUnfinishedError(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrUnfinished, fmt.Errorf(format, args...))
}

// Reporter receives a dispatcher's messages and progress. It must be safe for concurrent use.
type Reporter interface {
	// ReportMessage receives one line, which may contain text from a server.
	ReportMessage(line string)
	// StartJob announces a job that has sequenceCount sequences to finish. Jobs may overlap.
	StartJob(label string, sequenceCount int)
	// FinishSequence counts one sequence of a started job. isFailed is true if its last call failed.
	FinishSequence(isFailed bool)
	// EndJob follows each StartJob. unfinishedCount is the number of the job's sequences that were not finished.
	EndJob(unfinishedCount int)
}

type discardReporter struct{}

func (discardReporter) ReportMessage(string) {}
func (discardReporter) StartJob(string, int) {}
func (discardReporter) FinishSequence(bool)  {}
func (discardReporter) EndJob(int)           {}

// Config applies to every job of a Dispatcher.
type Config struct {
	Store    string // the directory whose subdirectory "calls" contains the store
	Registry *provider.Registry
	Reporter Reporter // nil discards all output

	IsOffline            bool // send no call, and replay the answers of any endpoint
	IsDryRun             bool // estimate the cost of the missing calls, and answer them with placeholders
	ShouldRetryFailed    bool // resend the calls whose failure an earlier process recorded
	IsExecAllowed        bool
	RequiresSingleAnswer bool          // return an error instead of resending a recorded call to a different endpoint
	CapUSD               *float64      // bounds the total of all charges in the store; nil for no cap
	MaxOutage            time.Duration // how long a failing endpoint is retried; 0 for DefaultMaxOutage
	Shard                Shard
	PlanID               string // recorded with each call of a frozen plan

	SealInterval time.Duration // how often the journal is sealed, whatever its size; 0 for never

	// BeforeFirstCall, if not nil, may return an error to forbid new calls. A replay does not invoke it.
	BeforeFirstCall func() error
	// BeforePlaceholders, if not nil, is invoked before a dry run returns placeholder answers.
	BeforePlaceholders func()
	// OnPlaceholder, if not nil, receives the canonical request of each call that a dry run counts.
	OnPlaceholder func(request []byte)
	// NextInterrupt, if not nil, returns a context that is canceled by the user's next interrupt.
	NextInterrupt func(context.Context) (context.Context, context.CancelFunc)
	// Confirm, if not nil, asks the user whether to send paid calls without a cap.
	Confirm func(question string) bool
}

// Summary counts a dispatcher's calls, for the receipt.
type Summary struct {
	MadeCount     int     `json:"made"`
	ReplayedCount int     `json:"replayed"`
	SpentUSD      float64 `json:"spent_usd"` // charged by this dispatcher
	TotalUSD      float64 `json:"total_usd"` // charged to the store by all processes
}

// Dispatcher runs jobs, which may overlap. They share one store writer, one budget and one queue per endpoint.
// It is safe for concurrent use.
type Dispatcher struct {
	config           Config
	startMicros      int64 // Config.ShouldRetryFailed applies to the failures recorded before this Unix time
	counts           callCounts
	runningJobs      sync.WaitGroup
	hasFinishedShard atomic.Bool            // a job has returned ErrDone since Close last reported it
	currentBudget    atomic.Pointer[budget] // of the latest write session
	// appendEntries is (*store.Writer).AppendEntries, except in tests of a full disk.
	appendEntries func(writer *store.Writer, isDurable bool, entries ...*store.Entry) error

	// submitMutex serializes the preparation of jobs, and guards the fields below. The store's index is refreshed only
	// while session is nil, so running jobs read it without a lock.
	submitMutex        sync.Mutex
	store              *store.Store
	session            *writeSession // nil while no job sends calls
	isAuthorized       bool          // Config.BeforeFirstCall has returned nil
	shouldReportCounts bool          // a job was submitted since Close last reported the counts
	dryRunJobCount     int
	dryRunTotal        costEstimate

	// stateMutex guards the fields below, and every answerHistory.
	stateMutex sync.Mutex
	summary    Summary
	endpoints  map[endpointKey]*endpointState
	groups     map[groupKey]*callGroup
	isInShard  map[callAddress]bool // the assignment of each call by the first job that requested it
}

// New returns a dispatcher. It does not access the store before the first job.
func New(config Config) *Dispatcher {
	if config.Reporter == nil {
		config.Reporter = discardReporter{}
	}
	config.MaxOutage = cmp.Or(config.MaxOutage, DefaultMaxOutage)
	return &Dispatcher{
		config:        config,
		startMicros:   time.Now().UnixMicro(),
		appendEntries: (*store.Writer).AppendEntries,
		store:         store.New(config.Store),
		endpoints:     map[endpointKey]*endpointState{},
		isInShard:     map[callAddress]bool{},
		groups:        map[groupKey]*callGroup{},
	}
}

// GetSummary returns the counts and charges so far.
func (d *Dispatcher) GetSummary() Summary {
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	summary := d.summary
	summary.ReplayedCount = d.counts.getReplayedCount()
	return summary
}

func (d *Dispatcher) updateSummary(change func(*Summary)) {
	d.stateMutex.Lock()
	defer d.stateMutex.Unlock()
	change(&d.summary)
}

// GetStoreDirectory returns Config.Store.
func (d *Dispatcher) GetStoreDirectory() string { return d.config.Store }

// refreshIndex reads the store's new files, unless a write session is open. The caller has locked d.submitMutex.
func (d *Dispatcher) refreshIndex(ctx context.Context) error {
	if d.session != nil {
		return nil
	}
	if err := d.store.RefreshIndex(ctx); err != nil {
		return err
	}
	totalUSD := 0.0
	for entry := range d.store.ListEntries() {
		totalUSD += entry.ChargeUSD
	}
	d.updateSummary(func(summary *Summary) { summary.TotalUSD = totalUSD })
	return nil
}

// Close waits for the running jobs, and reports the numbers of calls replayed and sent, or the total of a dry run.
// It then seals any journal that a killed process left and this dispatcher replayed.
func (d *Dispatcher) Close() error {
	d.runningJobs.Wait()
	d.submitMutex.Lock()
	defer d.submitMutex.Unlock()
	if err := d.closeIdleSession(); err != nil {
		return err
	}
	if shard := d.config.Shard; d.hasFinishedShard.Swap(false) {
		d.reportMessage("shard %d/%d has recorded its calls in %s; merge the shards' stores unless they share one, and run again", shard.Index, shard.Count, d.config.Store)
	}
	if d.config.IsDryRun {
		d.reportDryRunTotal()
	} else if d.shouldReportCounts {
		d.reportMessage("%s", &d.counts)
	}
	d.shouldReportCounts = false
	if d.config.IsOffline || d.config.IsDryRun || !d.store.HasJournal() {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	writer, err := d.store.OpenWriter(ctx, d.config.Shard.String(), cancel)
	if err != nil {
		return nil // the journal has a live writer or is read-only, and can be replayed unsealed
	}
	return writer.Close()
}

func (d *Dispatcher) reportMessage(format string, args ...any) {
	d.config.Reporter.ReportMessage(fmt.Sprintf(format, args...))
}
