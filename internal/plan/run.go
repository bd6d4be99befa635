// Package plan orchestrates the commands that act on a plan: run, freeze, check, verify and test.
package plan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/interp"
	"evalsh/internal/runlog"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// Options configures a run. Paths are relative to the working directory.
type Options struct {
	File            string            // the plan; empty at the prompt
	Args            map[string]string // the NAME=VALUE arguments
	Store           string            // the store directory; empty for the default
	OutputDirectory string            // the output directory; empty for the default
	IsExploratory   bool              // ignore the plan's manifest
	RerunReason     string            // if not empty, the reason to start a new run of a frozen plan
	IsFresh         bool              // make new calls in place of an unfrozen plan's recorded ones
	ShouldKeepCalls bool              // freeze the plan as a re-analysis of its recorded calls

	TimestampURL   string // if not empty, the RFC 3161 authority from which freeze requests a token
	TimestampRoots string // if not empty, the PEM file of the authorities that verify trusts
	PlanVersion    string // if not empty, a prefix of the id of the stored version that verify checks

	Dispatch       dispatch.Config // the run sets the store, the callbacks and the plan's cap
	Stdout, Stderr io.Writer
	Library        fs.FS  // the embedded Starlark libraries
	Version        string // the evalsh version for receipts
	MaxSteps       uint64 // the limit on Starlark steps; 0 for none
	NewSession     func(*Run) Session

	storeURL    string       // set by RunWithStore if Store is the local copy of a bucket
	remoteStore *remoteStore // set by RunWithStore if new files are uploaded
}

// Session executes Starlark whose builtins act on one Run.
type Session interface {
	ExecFile(ctx context.Context, filename string, src []byte) error
	RunTests(ctx context.Context, filename string, src []byte) []interp.TestResult
}

// Stop is the error with which a stop rule ends a plan.
type Stop struct{ Reason string }

func (s *Stop) Error() string { return s.Reason }

// Run is one execution of a plan, a test file or a prompt session.
type Run struct {
	Options Options
	Files   *vfs.FS
	Inputs  *Inputs
	Results *Results
	Tasks   *TaskQueue

	env            *environment
	isClosed       bool                   // env.frozenRun accepts no new calls
	dispatcher     *dispatch.Dispatcher   // nil before the first model call
	allDispatchers []*dispatch.Dispatcher // including closed ones, for SaveScript
	pins           []runlog.Pin
	hasCheckedPins bool

	comparison          *releaseComparison // set by ReopenRun
	hasContextFreeVotes bool               // set by ReplayJudgeWithoutContext
}

// OpenRun prepares a run. It returns an error if options conflict, or if the plan is frozen and has changed.
func OpenRun(options Options) (*Run, error) {
	planSource := newSource(options, nil)
	if options.File != "" && !options.IsExploratory {
		if err := planSource.loadManifest(); err != nil {
			return nil, err
		}
	} else if options.File != "" {
		planSource.loadParams()
	}
	r := newRun(options, planSource)
	isRerun := options.RerunReason != ""
	switch {
	case isRerun && !r.env.mode.IsFrozen:
		return nil, errors.New("--rerun requires a frozen plan; to make new calls from an unfrozen plan, pass --fresh")
	case isRerun && options.Dispatch.IsOffline:
		return nil, errors.New("--rerun and --offline are mutually exclusive; pass one of them")
	case !isRerun && options.Dispatch.ShouldRetryFailed && r.env.mode.IsFrozen:
		return nil, errors.New("--retry-failed on a frozen plan needs --rerun REASON, which preserves the first run")
	}
	return r, errors.Join(r.env.checkFreshOptions(), r.Inputs.checkArgs(), r.env.protectOutputs())
}

func newRun(options Options, planSource *source) *Run {
	r := &Run{Options: options, Files: vfs.New(filepath.Dir(options.File)), Tasks: newTaskQueue()}
	r.Files.SetWriteHook(r.Tasks.waitBeforeWrite)
	r.env = &environment{
		options: &r.Options,
		mode:    computeMode(options, planSource.manifest != nil),
		source:  planSource,
		files:   r.Files,
		tasks:   r.Tasks,

		allowsDownloads: !options.Dispatch.IsOffline && planSource.root == nil,
	}
	r.Inputs = newInputs(r.env)
	r.Results = &Results{env: r.env}
	if r.env.mode.IsFrozen {
		r.env.policy = r.Files.ApplyPolicy(planSource.root)
		for name := range planSource.manifest.Files {
			r.env.policy.AllowReading(planSource.directory.GetAbsolutePath(name))
		}
	}
	return r
}

// GetStdout returns the current writer for results. It changes during a dry run, so callers must not retain it.
func (r *Run) GetStdout() io.Writer { return orderedWriter{queue: r.Tasks, target: r.Options.Stdout} }

// GetStderr returns the current writer for progress and warnings. Callers must not retain it.
func (r *Run) GetStderr() io.Writer { return orderedWriter{queue: r.Tasks, target: r.Options.Stderr} }

// ReadModule returns the source of the plan or of a module that it loads.
func (r *Run) ReadModule(module string) ([]byte, error) { return r.env.source.readModule(module) }

// ExecPlan executes the plan's file in session, and returns the outcome to pass to FinishRun.
func (r *Run) ExecPlan(ctx context.Context, session Session) error {
	src, err := r.ReadModule(r.Options.File)
	if err != nil {
		return err
	}
	if r.env.mode.IsShard {
		r.Options.Stdout = io.Discard
	}
	if r.env.mode.IsExploratory {
		fmt.Fprintln(r.Options.Stdout, exploratoryLabel)
	}
	stderr := r.Options.Stderr // a dry run replaces it during execution
	outcome := session.ExecFile(ctx, r.Options.File, src)
	switch {
	case r.env.usesPlaceholders() && !errors.Is(outcome, context.Canceled):
		return r.finishDryRun(stderr, outcome)
	case r.isClosed && errors.Is(outcome, dispatch.ErrUnfinished):
		return fmt.Errorf("%s is closed, but the script requests calls that are not in its store; pass --rerun REASON to start a new run", r.env.frozenRun.FormatTitle())
	case outcome == nil:
		outcome = r.Inputs.checkArgsRead()
	}
	_, isStopped := errors.AsType[*Stop](outcome)
	if r.env.mode.IsShard && (outcome == nil || isStopped) {
		// A shard that found no call to make must not count as the study's finished run.
		fmt.Fprintln(r.Options.Stderr, "every call is recorded; run again without --shard for the analysis")
		return dispatch.ErrDone
	}
	return outcome
}

// errPlaceholders is the cause with which a dry run disables writes.
var errPlaceholders = errors.New("a dry run writes no file from placeholder answers")

// startPlaceholders suppresses output and writes, which from here on would depend on a dry run's placeholder answers.
func (e *environment) startPlaceholders() {
	e.options.discardOutput()
	e.files.DisableWrites(errPlaceholders)
}

// UsesPlaceholders reports whether a dry run has substituted placeholders for the answers of any call.
func (r *Run) UsesPlaceholders() bool { return r.env.usesPlaceholders() }

func (e *environment) usesPlaceholders() bool {
	return errors.Is(e.files.CheckWritable(), errPlaceholders)
}

func (o *Options) discardOutput() {
	o.Stdout = io.Discard
	o.Stderr = io.Discard
}

// finishDryRun prints the limits of the call count to stderr. It returns dispatch.ErrDone for any outcome, because
// an outcome computed from placeholders is not the study's.
func (r *Run) finishDryRun(stderr io.Writer, outcome error) error {
	if err := r.dispatcher.Close(); err != nil {
		return err
	}
	fmt.Fprintln(stderr, "nothing was sent. The plan ran on placeholder answers, so a plan that branches on its answers may make more calls")
	if outcome != nil {
		firstLine, _, _ := strings.Cut(outcome.Error(), "\n")
		fmt.Fprintln(stderr, "it ended early, and any later calls are not counted:", textfmt.EscapeControl(firstLine))
	}
	return dispatch.ErrDone
}

// Close closes the store. The next side effect, if any, selects the store and output directories again.
func (r *Run) Close() (err error) {
	if err := r.Tasks.WaitForTasks(); err != nil {
		return err
	}
	if r.dispatcher != nil {
		err = r.dispatcher.Close()
	}
	r.dispatcher = nil
	r.env.outputDirectory = ""
	return err
}

// ContinueAtPrompt converts a finished run into a prompt session. The session has unrestricted file access, and its
// calls and results never go to a frozen run's directory.
func (r *Run) ContinueAtPrompt() error {
	err := r.Close()
	r.Options.IsExploratory = r.Options.IsExploratory || r.env.mode.IsFrozen
	r.Options.File = ""
	r.env.mode = computeMode(r.Options, false)
	r.env.mode.ContinuesPlan = true
	r.env.source.manifest = nil
	r.env.frozenRun = nil
	r.env.policy = nil
	r.isClosed = false
	r.pins = nil
	r.Files.ClearPolicy()
	return err
}

// DisableEffects makes model calls, publishing and writing fail with cause until restore is called. restore also
// discards the records that were tracked in between.
func (r *Run) DisableEffects(cause error) (restore func()) {
	_ = r.Tasks.WaitForTasks() // an error is reported at the end of the plan
	previousCause := r.Files.CheckWritable()
	previousRecords := slices.Clone(r.Results.records)
	r.Files.DisableWrites(cause)
	return func() {
		r.Files.DisableWrites(previousCause)
		_ = r.Tasks.WaitForTasks() // runs the deferred tracking
		r.Results.records = previousRecords
	}
}
