package interp

import (
	"fmt"
	"maps"

	"go.starlark.net/starlark"
)

// Names that the rewriter emits. They are not valid identifiers, so they cannot collide with names in source.
const (
	hiddenPrefix  = '$'
	scopeName     = "$scope"
	loadName      = "$load"
	doneName      = "$done"
	defineName    = "$define"
	numberName    = "$number"
	containerName = "$container"
)

// A scope stores the globals of a file or REPL in one mutable map, which is also its predeclared set. A function
// therefore reads the latest value of a global, whichever entry assigned it.
type scope struct {
	globals             starlark.StringDict
	boundNames          []string // the names that the program has bound, in order
	completedStatements []Statement
	pendingStatements   []Statement  // the executing statement, then the rest of its file or entry
	finishTasks         func() error // is called before each assignment and at the end of each statement
	hasFailedBlock      bool         // a block failed, and no statement has completed since
}

func (in *Interpreter) newScope() *scope {
	s := &scope{globals: newUniverse()}
	maps.Copy(s.globals, in.config.Builtins)
	s.globals[scopeName] = &scopeValue{s, map[string]bool{}}
	s.globals[numberName] = boolConverter(convertBool)
	s.globals[containerName] = boolConverter(convertContainer)
	s.globals[loadName] = starlark.NewBuiltin("load", in.loadSymbol)
	return s
}

// newDoneBuiltin returns $done, which marks the executing statement as completed. If show is not nil, $done passes it
// the statement's value and binds that value to _.
func (s *scope) newDoneBuiltin(show func(starlark.Value) error) starlark.Value {
	return starlark.NewBuiltin(doneName, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		if err := s.finishTasks(); err != nil {
			return nil, err
		}
		statement := s.pendingStatements[0]
		statement.isAfterFailedBlock = s.hasFailedBlock
		s.hasFailedBlock = false
		statement.IsDisplayed = show != nil && len(args) > 0 && args[0] != starlark.None
		s.completedStatements = append(s.completedStatements, statement)
		s.pendingStatements = s.pendingStatements[1:]
		if !statement.IsDisplayed {
			return starlark.None, nil
		}
		s.globals["_"] = args[0]
		return starlark.None, show(args[0])
	})
}

// A scopeValue exposes a scope as the Starlark mapping that rewritten assignments write to.
type scopeValue struct {
	scope   *scope
	isBound map[string]bool
}

func (*scopeValue) String() string        { return scopeName }
func (*scopeValue) Type() string          { return "scope" }
func (*scopeValue) Freeze()               {}
func (*scopeValue) Truth() starlark.Bool  { return true }
func (*scopeValue) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable: scope") }

func (s *scopeValue) Get(key starlark.Value) (starlark.Value, bool, error) {
	name := string(key.(starlark.String))
	if value, ok := s.scope.globals[name]; ok {
		return value, true, nil
	}
	return nil, false, newUndefinedError(name, s.scope.globals.Keys())
}

func (s *scopeValue) SetKey(key, value starlark.Value) error {
	if err := s.scope.finishTasks(); err != nil {
		return err
	}
	name := string(key.(starlark.String))
	if !s.isBound[name] {
		s.isBound[name] = true
		s.scope.boundNames = append(s.scope.boundNames, name)
	}
	s.scope.globals[name] = value
	return nil
}
