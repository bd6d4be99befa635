// Package interp executes Starlark. It defines the dialect, module loading, cancellation and the test runner. The
// caller supplies the builtins.
package interp

import (
	"context"
	"fmt"
	"maps"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Dialect is the set of language options for plans, libraries, tests and the REPL.
var Dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}

// Config configures an Interpreter.
type Config struct {
	Builtins starlark.StringDict
	// ReadModule returns the source of module, which is a result of ResolveModule.
	ReadModule func(module string) ([]byte, error)
	// MaxSteps limits the execution steps of each file, entry or test. Zero means no limit.
	MaxSteps uint64
	// FinishTasks, if not nil, waits for the work that builtins have left running. It receives the error with which
	// execution ended, or nil, and returns the error to report. It is called at the end of each file and test, and
	// before each assignment and at the end of each statement of a REPL entry.
	FinishTasks func(outcome error) error
}

// An Interpreter stores the globals of one plan or REPL. It is not safe for concurrent use.
type Interpreter struct {
	config    Config
	mainScope *scope
	modules   map[string]*scope // an entry is nil while its module is loading, to detect cycles
	sources   map[string][]byte // by file name, for error messages
}

// New returns an Interpreter in which only builtins are defined.
func New(config Config) *Interpreter {
	if config.FinishTasks == nil {
		config.FinishTasks = func(outcome error) error { return outcome }
	}
	in := &Interpreter{config: config, modules: map[string]*scope{}, sources: map[string][]byte{}}
	in.mainScope = in.newScope()
	return in
}

// ExecFile executes src in the main scope. A name that is bound nowhere is an error before any statement executes.
func (in *Interpreter) ExecFile(ctx context.Context, filename string, src []byte) error {
	return in.runInThread(ctx, func(thread *starlark.Thread) error {
		return in.execSource(thread, in.mainScope, filename, src, nil)
	})
}

// ExecEntry executes the REPL entry src, and calls show with the value of each top-level expression that is not None.
// Functions in src may refer to globals that a later entry defines.
func (in *Interpreter) ExecEntry(ctx context.Context, filename string, src []byte, show func(starlark.Value) error) error {
	return in.runInThread(ctx, func(thread *starlark.Thread) error {
		return in.execSource(thread, in.mainScope, filename, src, show)
	})
}

// GetGlobals returns every name in scope with its value, builtins included.
func (in *Interpreter) GetGlobals() starlark.StringDict {
	names := maps.Clone(in.mainScope.globals)
	maps.DeleteFunc(names, func(name string, _ starlark.Value) bool { return name[0] == hiddenPrefix })
	return names
}

const contextKey = "context"

// GetContext returns the context that was passed to the ExecFile, ExecEntry or RunTests call that created thread.
func GetContext(thread *starlark.Thread) context.Context {
	return thread.Local(contextKey).(context.Context)
}

// runInThread calls body on a new thread that ctx cancels. It returns ctx.Err() after cancellation, and converts a
// panic to an error.
func (in *Interpreter) runInThread(ctx context.Context, body func(*starlark.Thread) error) (err error) {
	thread := new(starlark.Thread)
	defer func() {
		// starlark.Iterator cannot return an error, so an iterator panics, for example if its file is unreadable.
		if r := recover(); r != nil {
			err = ConvertPanic(r)
		}
		err = in.wrapError(in.config.FinishTasks(err))
		if err != nil && ctx.Err() != nil {
			err = ctx.Err()
		}
	}()
	thread.SetLocal(contextKey, ctx)
	thread.SetMaxExecutionSteps(in.config.MaxSteps)
	defer context.AfterFunc(ctx, func() { thread.Cancel("stopped") })()
	return body(thread)
}

// ConvertPanic returns the value of a recovered panic as an error.
func ConvertPanic(value any) error {
	if err, ok := value.(error); ok {
		return err
	}
	return fmt.Errorf("%v", value)
}

// execSource parses, rewrites and executes src in s. show is nil unless src is a REPL entry.
func (in *Interpreter) execSource(thread *starlark.Thread, s *scope, filename string, src []byte, show func(starlark.Value) error) error {
	file, err := parseFile(filename, src)
	in.sources[filename] = src
	if err != nil {
		return err
	}
	s.pendingStatements = listStatements(file, src)
	s.finishTasks = func() error { return nil }
	if show != nil { // a failed entry must leave its variables unchanged
		s.finishTasks = func() error { return in.config.FinishTasks(nil) }
	}
	s.globals[doneName] = s.newDoneBuiltin(show)
	rewriteEquality(file)
	r := rewriter{boundNames: map[string]bool{}}
	file.Stmts = r.rewriteTopLevel(file.Stmts)
	program, err := starlark.FileProgram(file, func(name string) bool {
		return show != nil || r.boundNames[name] || s.globals.Has(name)
	})
	if err != nil {
		return suggestNames(err, r.boundNames, s)
	}
	_, err = program.Init(thread, s.globals)
	if len(s.pendingStatements) > 0 && s.pendingStatements[0].isBlock {
		s.hasFailedBlock = true
	}
	return err
}
