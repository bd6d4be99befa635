package interp

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"evalsh/internal/suggest"
)

// Library is the prefix of the name of a module that is embedded in evalsh.
const Library = "@evalsh//"

// ResolveModule returns the module that load(module) refers to in the file from. A relative name is resolved against
// the directory of from.
func ResolveModule(from, module string) string {
	switch {
	case strings.HasPrefix(module, Library), filepath.IsAbs(module):
		return module
	case strings.HasPrefix(from, Library):
		return Library + path.Clean(module)
	}
	return path.Join(path.Dir(filepath.ToSlash(from)), module)
}

// loadSymbol implements $load(module, name). The rewriter emits one call for each name of a load statement.
func (in *Interpreter) loadSymbol(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	module := ResolveModule(thread.CallFrame(1).Pos.Filename(), string(args[0].(starlark.String)))
	name := string(args[1].(starlark.String))
	s, err := in.loadModule(thread, module)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(name, "_"):
		return nil, fmt.Errorf("load: %s is private to %s, because its name starts with an underscore", name, module)
	case !slices.Contains(s.boundNames, name):
		return nil, fmt.Errorf("load: %s: %w", module, suggest.NewUnknownError("name", name, s.boundNames))
	}
	return s.globals[name], nil
}

// loadModule returns the scope of module. It executes the module on first use, and again if its source has changed.
func (in *Interpreter) loadModule(thread *starlark.Thread, module string) (*scope, error) {
	s, isKnown := in.modules[module]
	if isKnown && s == nil {
		return nil, fmt.Errorf("load: cycle: %s loads itself, directly or through another module", module)
	}
	src, err := in.config.ReadModule(module)
	if err != nil {
		return nil, fmt.Errorf("load: %w", err)
	}
	if isKnown && slices.Equal(src, in.sources[module]) {
		return s, nil
	}
	in.modules[module] = nil
	s = in.newScope()
	if err := in.execSource(thread, s, module, src, nil); err != nil {
		delete(in.modules, module)
		return nil, err
	}
	in.modules[module] = s
	return s, nil
}
