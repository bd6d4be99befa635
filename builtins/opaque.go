package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"evalsh/internal/table"
)

// An opaqueValue is a Starlark value that passes a Go value, such as a model or a grader, between builtins. Its methods
// are the builtins whose Receiver equals kind.
type opaqueValue struct {
	kind       string // its Starlark type
	value      any
	attributes table.Dict // the attributes that a script can read
}

func (o *opaqueValue) getNative() any        { return o.value }
func (o *opaqueValue) Type() string          { return o.kind }
func (o *opaqueValue) Freeze()               {}
func (o *opaqueValue) Truth() starlark.Bool  { return true }
func (o *opaqueValue) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable: %s", o.kind) }

func (o *opaqueValue) String() string {
	if s, ok := o.value.(fmt.Stringer); ok {
		return fmt.Sprintf("<%s %s>", o.kind, s)
	}
	return "<" + o.kind + ">"
}

func (o *opaqueValue) Attr(name string) (starlark.Value, error) {
	if value, ok := o.attributes.Get(name); ok {
		return toStarlark(value), nil
	}
	return findMethod(o, name), nil
}

func (o *opaqueValue) AttrNames() []string {
	names := listMethodNames(o)
	for _, e := range o.attributes {
		names = append(names, e.Key)
	}
	return names
}
