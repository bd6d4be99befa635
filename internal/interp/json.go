package interp

import (
	"fmt"
	"maps"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// maxJSONDepth bounds the recursion of json.decode. It is the limit of encoding/json, which json.indent uses.
const maxJSONDepth = 10_000

// NewJSONModule returns Starlark's json module, with a decode that treats text nested deeper than maxJSONDepth as invalid.
func NewJSONModule() *starlarkstruct.Module {
	members := maps.Clone(json.Module.Members)
	decode := members["decode"].(*starlark.Builtin)
	members["decode"] = starlark.NewBuiltin(decode.Name(), func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		var text string
		var defaultValue starlark.Value
		if err := starlark.UnpackArgs(decode.Name(), args, kwargs, "x", &text, "default?", &defaultValue); err != nil {
			return nil, err
		}
		switch depth := measureJSONDepth(text); {
		case depth <= maxJSONDepth:
			return decode.CallInternal(thread, args, kwargs)
		case defaultValue != nil:
			return defaultValue, nil
		default:
			return nil, fmt.Errorf("%s: got %d levels of nesting, expected at most %d", decode.Name(), depth, maxJSONDepth)
		}
	})
	return &starlarkstruct.Module{Name: json.Module.Name, Members: members}
}

// measureJSONDepth returns the maximum number of open brackets and braces outside strings in text.
func measureJSONDepth(text string) (maxDepth int) {
	depth, inString := 0, false
	for offset := 0; offset < len(text); offset++ {
		switch c := text[offset]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			offset++
		case inString:
		case c == '[' || c == '{':
			depth++
			maxDepth = max(maxDepth, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return maxDepth
}
