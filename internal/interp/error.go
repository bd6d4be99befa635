package interp

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"evalsh/internal/suggest"
)

// maxSourceRunes is the maximum length of the source line that an Error quotes.
const maxSourceRunes = 500

// An Error is a script error with its position, source line and call stack.
type Error struct {
	Position syntax.Position
	Message  string
	Source   string            // the source line at Position
	Callers  []syntax.Position // innermost first
	Context  string            // the context that enclosing builtins added, such as "where: row 3"
	cause    error
}

func (e *Error) Unwrap() error { return e.cause }

func (e *Error) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s", e.Position, e.Message)
	if e.Source != "" {
		fmt.Fprintf(&text, "\n  %4d | %.*s", e.Position.Line, maxSourceRunes, e.Source)
	}
	for _, caller := range e.Callers {
		fmt.Fprintf(&text, "\n  called from %s", caller)
	}
	if e.Context != "" {
		fmt.Fprintf(&text, " (%s)", e.Context)
	}
	return text.String()
}

// deferredError is the error of a builtin that had already returned.
type deferredError struct {
	callStack starlark.CallStack
	cause     error
}

func (e *deferredError) Error() string { return e.cause.Error() }
func (e *deferredError) Unwrap() error { return e.cause }

// CaptureCall returns a function that attributes a later error to thread's current call.
// The function is safe for concurrent use.
func CaptureCall(thread *starlark.Thread) func(error) error {
	callStack := thread.CallStack()
	return func(err error) error { return &deferredError{callStack, err} }
}

// wrapError converts a syntax, resolver or evaluation error to an *Error at the innermost source position. It returns
// err unchanged if err has no position.
func (in *Interpreter) wrapError(err error) error {
	e := &Error{cause: err}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		switch c := cause.(type) { //nolint:errorlint // the innermost error takes precedence
		case syntax.Error:
			e.Position, e.Message, e.Callers = c.Pos, c.Msg, nil
		case resolve.ErrorList:
			e.Position, e.Message, e.Callers = c[0].Pos, c[0].Msg, nil
		case *deferredError:
			if frames := in.getSourcePositions(c.callStack); len(frames) > 0 {
				e.Position, e.Message, e.Callers, e.Context = frames[0], c.Error(), frames[1:], ""
			}
		case *starlark.EvalError:
			frames := in.getSourcePositions(c.CallStack)
			if len(frames) == 0 {
				continue
			}
			prefix, hasSuffix := strings.CutSuffix(err.Error(), ": "+c.Msg)
			if hasSuffix && len(frames) > 1 {
				e.Context = prefix
			}
			e.Position, e.Message, e.Callers = frames[0], c.Msg, frames[1:]
		}
	}
	if !e.Position.IsValid() {
		return err
	}
	lines := strings.Split(string(in.sources[e.Position.Filename()]), "\n")
	if 0 < e.Position.Line && int(e.Position.Line) <= len(lines) {
		e.Source = strings.TrimRight(lines[e.Position.Line-1], "\r")
	}
	e.Message = in.formatMessage(e)
	return e
}

// addCallPosition returns err as an *Error at the position of thread's current call.
func (in *Interpreter) addCallPosition(thread *starlark.Thread, err error) error {
	return in.wrapError(&starlark.EvalError{Msg: err.Error(), CallStack: thread.CallStack()})
}

// getSourcePositions returns the positions of the frames of stack that are in Starlark source, innermost first.
func (in *Interpreter) getSourcePositions(stack starlark.CallStack) (innermostFirst []syntax.Position) {
	for _, frame := range slices.Backward(stack) {
		if in.sources[frame.Pos.Filename()] != nil {
			innermostFirst = append(innermostFirst, frame.Pos)
		}
	}
	return innermostFirst
}

// formatMessage returns e.Message with a suggested fix, if one applies.
func (in *Interpreter) formatMessage(e *Error) string {
	if m := regexp.MustCompile(`predeclared variable (\S+) is uninitialized`).FindStringSubmatch(e.Message); m != nil {
		return appendHint(newUndefinedError(m[1], in.mainScope.globals.Keys()).Error(), e.Source)
	}
	if strings.HasSuffix(e.Message, "?)") && strings.Contains(e.Message, "; write ") {
		e.Message, _, _ = strings.Cut(e.Message, " (did you mean") // Starlark appends a spelling suggestion even if the message has a fix
	}
	source := []rune(e.Source)
	linePrefix := string(source[:min(len(source), max(0, int(e.Position.Col)-1))])
	if name := in.findShadowedBuiltin(e.Message, linePrefix); name != "" {
		return fmt.Sprintf("%s; %s is a builtin, but a variable of that name shadows it here; rename the variable", e.Message, name)
	}
	return appendHint(e.Message, e.Source)
}

// findShadowedBuiltin returns the name of the builtin whose shadowing by a variable caused message, or "". linePrefix
// is the source line up to the position of the error.
func (in *Interpreter) findShadowedBuiltin(message, linePrefix string) string {
	pattern, text := `(?:^|[^.\w])(\w+)$`, linePrefix
	switch {
	case strings.HasSuffix(message, "referenced before assignment"):
		pattern, text = `variable (\w+)`, message
	case strings.HasPrefix(message, "module "), !strings.Contains(message, "invalid call of non-function") && !strings.Contains(message, " has no ."):
		return ""
	}
	if m := regexp.MustCompile(pattern).FindStringSubmatch(text); m != nil {
		builtin := in.config.Builtins[m[1]]
		if builtin == nil {
			builtin = starlark.Universe[m[1]]
		}
		_, callable := builtin.(starlark.Callable)
		if builtin != nil && callable != strings.Contains(message, " has no .") {
			return m[1]
		}
	}
	return ""
}

func newUndefinedError(name string, known []string) error {
	if nearest := suggest.FindNearest(name, known); nearest != "" && nearest[0] != hiddenPrefix {
		return fmt.Errorf("undefined: %s; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("undefined: %s", name)
}

// suggestNames adds the nearest name in bound or s.globals to an "undefined" error. The resolver cannot enumerate
// those names, because they are predeclared.
func suggestNames(err error, bound map[string]bool, s *scope) error {
	var list resolve.ErrorList
	if !errors.As(err, &list) {
		return err
	}
	name, isUndefined := strings.CutPrefix(list[0].Msg, "undefined: ")
	if isUndefined && !strings.Contains(name, " ") {
		candidates := append(slices.Sorted(maps.Keys(bound)), s.globals.Keys()...)
		list[0].Msg = newUndefinedError(name, candidates).Error()
	}
	return err
}
