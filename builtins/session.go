package builtins

import (
	"context"
	"io"

	"go.starlark.net/starlark"

	"evalsh/internal/dispatch"
	"evalsh/internal/interp"
	"evalsh/internal/plan"
	"evalsh/internal/vfs"
)

// Session is an interpreter whose builtins act on one run.
type Session struct {
	// Run is for the host program. A builtin receives only a call, which cannot finish or close the run.
	Run *plan.Run

	interp       *interp.Interpreter
	callTemplate call // every field except ctx and thread
}

// call is the state that the body of a builtin receives.
type call struct {
	run            runServices
	files          *vfs.FS
	inputs         *plan.Inputs
	results        *plan.Results
	tasks          *plan.TaskQueue
	interp         *interp.Interpreter
	paramOverrides starlark.StringDict // the parsed values of the params that the command line set

	ctx        context.Context
	thread     *starlark.Thread
	isBlocking bool // run_arms and grade return only when their calls have ended
}

// runServices is the part of plan.Run that a builtin may use.
type runServices interface {
	GetStdout() io.Writer
	GetStderr() io.Writer
	GetDispatcher(ctx context.Context) (*dispatch.Dispatcher, error)
	GetStoreDirectory() string
	DeclarePlan(ctx context.Context, declaration plan.Declaration) error
	AddPin(commit string, exclude []string) error
	DisableEffects(cause error) (restore func())
	ReplayJudgeWithoutContext() bool
	UsesPlaceholders() bool
	SaveScript(ctx context.Context, path string, statements []interp.Statement) error
}

// New returns a session for run that has no globals.
func New(run *plan.Run) *Session {
	interpreter := interp.New(interp.Config{Builtins: newPredeclaredGlobals(), ReadModule: run.ReadModule, MaxSteps: run.Options.MaxSteps, FinishTasks: run.Tasks.FinishTasks})
	return &Session{
		Run:    run,
		interp: interpreter,
		callTemplate: call{
			run:            run,
			files:          run.Files,
			inputs:         run.Inputs,
			results:        run.Results,
			tasks:          run.Tasks,
			interp:         interpreter,
			paramOverrides: starlark.StringDict{},
		},
	}
}

// NewSession is New with the signature of plan.Options.NewSession.
func NewSession(run *plan.Run) plan.Session { return New(run) }

type callTemplateKey struct{}

// attachToContext returns a child of ctx that newCall accepts.
func (s *Session) attachToContext(ctx context.Context) context.Context {
	return context.WithValue(ctx, callTemplateKey{}, &s.callTemplate)
}

// newCall returns the state of one builtin invocation on thread. It panics unless ctx derives from attachToContext.
func newCall(ctx context.Context, thread *starlark.Thread) *call {
	c := *ctx.Value(callTemplateKey{}).(*call)
	c.ctx = ctx
	c.thread = thread
	return &c
}

// ExecFile executes src as the file filename.
func (s *Session) ExecFile(ctx context.Context, filename string, src []byte) error {
	return s.interp.ExecFile(s.attachToContext(ctx), filename, src)
}

// ExecEntry executes src as an entry at the prompt, and prints the value of each expression statement.
func (s *Session) ExecEntry(ctx context.Context, filename string, src []byte) error {
	return s.interp.ExecEntry(s.attachToContext(ctx), filename, src, s.callTemplate.displayValue)
}

// RunTests executes src as a test file, and returns the result of each test function.
func (s *Session) RunTests(ctx context.Context, filename string, src []byte) []interp.TestResult {
	return s.interp.RunTests(s.attachToContext(ctx), filename, src)
}

// GetGlobals returns every name in scope with its value.
func (s *Session) GetGlobals() starlark.StringDict { return s.interp.GetGlobals() }
