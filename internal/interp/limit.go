package interp

import (
	"fmt"
	"maps"

	"go.starlark.net/starlark"
)

// maxElements is the maximum length of a sequence that a builtin materializes. A range can be far longer than memory
// allows.
const maxElements = 200_000_000

// CheckLength returns an error if value is an iterable of more than maxElements elements. Materializing it could
// exhaust memory, which terminates the process.
func CheckLength(value starlark.Value) error {
	_, isIterable := value.(starlark.Iterable)
	if isIterable && starlark.Len(value) > maxElements {
		return fmt.Errorf("got a %s of %d elements, expected at most %d; iterate over it with a for loop", value.Type(), starlark.Len(value), maxElements)
	}
	return nil
}

// newUniverse returns a copy of starlark.Universe in which the builtins that consume a full sequence call CheckLength
// first, because they cannot be interrupted.
func newUniverse() starlark.StringDict {
	names := maps.Clone(starlark.Universe)
	for _, name := range []string{"enumerate", "list", "max", "min", "reversed", "set", "sorted", "tuple"} {
		unchecked := names[name].(*starlark.Builtin)
		names[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			if len(args) > 0 {
				if err := CheckLength(args[0]); err != nil {
					return nil, fmt.Errorf("%s: %w", name, err)
				}
			}
			return unchecked.CallInternal(thread, args, kwargs)
		})
	}
	return names
}
