// Package builtins defines the Starlark functions and types of evalsh. Each builtin unpacks its arguments, calls one
// internal package, and converts the result to a Starlark value.
package builtins

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"evalsh/internal/interp"
)

// A builtin is the single declaration from which argument binding, help, completion, the reference page and a test of
// the example are derived.
type builtin struct {
	// Signature uses the syntax of a Starlark def, and supplies the defaults:
	//	stats.mean(records, by = [], level = 0.95, *more, **named)
	// A dotted name is a member of that module, unless it has a Receiver.
	Signature string
	Receiver  string // the Starlark type that this is a method of, such as "table"
	Help      string // Markdown: the result, then the parameters; the first sentence is the summary
	Example   string // runs as a test, after builtins/testdata/prelude.star
	Notes     string // Markdown: edge cases, printed after Example; may be empty
}

type declaration struct {
	builtin
	name             string
	file             string // the base name of the declaring file, which selects the help section
	declarationIndex int
	parameters       func() []parameter
	invoke           func(c *call, self starlark.Value, args starlark.Tuple, kwargs []starlark.Tuple) (any, error)
}

// declarations maps the name of each function, and the getMethodKey of each method, to its declaration.
var declarations = map[string]*declaration{}

// declareBuiltin registers b with the implementation body, and must be called from an init function. Args is a struct
// with an exported field per parameter: max_tokens binds to MaxTokens, fields of embedded structs are included, and a
// method's receiver binds to Self. unpackValue lists the valid field types, and toStarlark the valid result types.
func declareBuiltin[Args any](b builtin, body func(*call, Args) (any, error)) {
	_, file, _, _ := runtime.Caller(1)
	d := &declaration{builtin: b, file: path.Base(file), declarationIndex: len(declarations)}
	d.name, _, _ = strings.Cut(b.Signature, "(")
	d.parameters = sync.OnceValue(func() []parameter { return parseSignature(b.Signature, reflect.TypeFor[Args]()) })
	d.invoke = func(c *call, self starlark.Value, args starlark.Tuple, kwargs []starlark.Tuple) (any, error) {
		var unpacked Args
		target := reflect.ValueOf(&unpacked).Elem()
		if self != nil {
			if err := unpackValue(self, target.FieldByName("Self")); err != nil {
				return nil, err
			}
		}
		if err := bindArguments(d.parameters(), args, kwargs, target); err != nil {
			return nil, err
		}
		for _, p := range d.parameters() {
			if strings.HasSuffix(p.name, "seed") {
				c.recordSeed(d.name, p.name, reflect.Indirect(target.FieldByIndex(p.fieldIndex)))
			}
		}
		return body(c, unpacked)
	}
	key := d.name
	if b.Receiver != "" {
		_, d.name, _ = strings.Cut(d.name, ".")
		key = getMethodKey(b.Receiver, d.name)
	}
	if declarations[key] != nil {
		panic("builtin declared twice: " + b.Signature)
	}
	declarations[key] = d
}

func getMethodKey(receiver, name string) string { return ":" + receiver + "." + name }

// newStarlarkBuiltin returns the callable value of d. It prefixes each error with d.name, and converts a panic to an
// error.
func (d *declaration) newStarlarkBuiltin() *starlark.Builtin {
	return starlark.NewBuiltin(d.name, func(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (value starlark.Value, err error) {
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("internal error: %w", interp.ConvertPanic(r))
			}
			if err != nil {
				err = fmt.Errorf("%s: %w", d.name, err)
			}
		}()
		ctx := interp.GetContext(thread)
		result, err := d.invoke(newCall(ctx, thread), b.Receiver(), args, kwargs)
		if err != nil {
			return nil, err
		}
		return toStarlark(result), nil
	})
}

// findMethod returns the declared method name bound to self, or nil if there is none, as starlark.HasAttrs requires.
func findMethod(self starlark.Value, name string) starlark.Value {
	if d := declarations[getMethodKey(self.Type(), name)]; d != nil {
		return d.newStarlarkBuiltin().BindReceiver(self)
	}
	return nil
}

// listMethodNames returns the names of the methods declared for the type of self.
func listMethodNames(self starlark.Value) (names []string) {
	for _, d := range declarations {
		if d.Receiver == self.Type() {
			names = append(names, d.name)
		}
	}
	return names
}

func (c *call) recordSeed(builtin, parameter string, seed reflect.Value) {
	if seed.IsValid() {
		c.inputs.RecordSeed(fmt.Sprintf("%s(%s = %v)", builtin, parameter, seed))
	}
}

// callFunction calls the Starlark function with args converted by toStarlark.
func (c *call) callFunction(function starlark.Value, args ...any) (starlark.Value, error) {
	wrapped := make(starlark.Tuple, len(args))
	for i, arg := range args {
		wrapped[i] = toStarlark(arg)
	}
	return starlark.Call(c.thread, function, wrapped, nil)
}
