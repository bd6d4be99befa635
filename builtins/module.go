package builtins

import (
	"maps"
	"strings"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"evalsh/internal/interp"
)

// newPredeclaredGlobals returns every declared function by name, with dotted names grouped into modules.
func newPredeclaredGlobals() starlark.StringDict {
	names := starlark.StringDict{"json": interp.NewJSONModule(), "math": math.Module, "re": newRegexModule()}
	modules := map[string]*starlarkstruct.Module{}
	for _, d := range declarations {
		name, member, isMember := strings.Cut(d.name, ".")
		switch {
		case d.Receiver != "":
		case !isMember:
			names[name] = d.newStarlarkBuiltin()
		case modules[name] == nil:
			modules[name] = &starlarkstruct.Module{Name: name, Members: starlark.StringDict{}}
			if standard, ok := names[name].(*starlarkstruct.Module); ok {
				maps.Copy(modules[name].Members, standard.Members)
			}
			fallthrough
		default:
			modules[name].Members[member] = d.newStarlarkBuiltin()
		}
	}
	for name, module := range modules {
		if function, ok := names[name].(*starlark.Builtin); ok {
			names[name] = callableModule{module, function}
		} else {
			names[name] = module
		}
	}
	return names
}

// A callableModule is a module that is also a function, such as assert.
type callableModule struct {
	*starlarkstruct.Module
	function *starlark.Builtin
}

func (m callableModule) Name() string { return m.Module.Name }

func (m callableModule) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	return m.function.CallInternal(thread, args, kwargs)
}
