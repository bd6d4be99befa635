package builtins

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"evalsh/internal/interp"
	"evalsh/internal/table"
)

// A namedValue is one entry of a dict or of **kwargs. A []namedValue[T] preserves their order.
type namedValue[T any] struct {
	Name  string
	Value T
}

func (namedValue[T]) isNamed() {}

// A nativeWrapper is a Starlark value that wraps a Go value, such as a table or a model.
type nativeWrapper interface{ getNative() any }

// unpackValue stores value in target, whose type may be:
//   - a string, bool, int or float type, or a pointer to one, which None leaves nil
//   - any or table.Dict, for native values
//   - a starlark.Value of any type, or a starlark.Unpacker
//   - the type that a nativeWrapper wraps, such as *table.Table
//   - a slice of these, which also accepts a single element; an array; or a []namedValue
func unpackValue(value starlark.Value, target reflect.Value) error {
	if t, ok := value.(*tableValue); ok && target.Type() != reflect.TypeFor[futureArg]() {
		if err := t.waitForTable(); err != nil {
			return err
		}
	}
	switch t := target.Addr().Interface().(type) {
	case starlark.Unpacker:
		return t.Unpack(value)
	case *any:
		var err error
		*t, err = toNative(value)
		return err
	case *table.Dict:
		data, err := toNative(value)
		dict, ok := data.(table.Dict)
		*t = dict
		if err == nil && !ok {
			return newTypeError(value, "dict")
		}
		return err
	}
	if h, ok := value.(nativeWrapper); ok && reflect.TypeOf(h.getNative()).AssignableTo(target.Type()) && !target.Type().Implements(starlarkValueType) {
		target.Set(reflect.ValueOf(h.getNative()))
		return nil
	}
	if target.Type().Implements(starlarkValueType) && reflect.TypeOf(value).AssignableTo(target.Type()) {
		target.Set(reflect.ValueOf(value))
		return nil
	}
	switch target.Kind() {
	case reflect.Slice, reflect.Array:
		return unpackSequence(value, target)
	case reflect.Pointer:
		if kind := target.Type().Elem().Kind(); kind != reflect.Struct && value == starlark.None {
			return nil
		}
		pointee := reflect.New(target.Type().Elem())
		target.Set(pointee)
		return unpackValue(value, pointee.Elem())
	}
	return unpackScalar(value, target)
}

var starlarkValueType = reflect.TypeFor[starlark.Value]()

func unpackScalar(value starlark.Value, target reflect.Value) error {
	switch v := value.(type) {
	case starlark.String:
		if target.Kind() == reflect.String {
			target.SetString(string(v))
			return nil
		}
	case starlark.Bool:
		if target.Kind() == reflect.Bool {
			target.SetBool(bool(v))
			return nil
		}
	case starlark.Int, starlark.Float:
		f, _ := starlark.AsFloat(v)
		if math.IsNaN(f) {
			return fmt.Errorf("got NaN, expected %s", describeExpectedType(target))
		}
		if target.CanFloat() {
			target.SetFloat(f)
			return nil
		}
		if n, ok := v.(starlark.Int); ok && (target.CanInt() || target.CanUint()) {
			return unpackInt(n, target)
		}
	}
	return newTypeError(value, describeExpectedType(target))
}

func unpackInt(n starlark.Int, target reflect.Value) error {
	signed, fitsInt64 := n.Int64()
	if fitsInt64 && target.CanInt() && !target.OverflowInt(signed) {
		target.SetInt(signed)
		return nil
	}
	unsigned, fitsUint64 := n.Uint64()
	if fitsUint64 && target.CanUint() && !target.OverflowUint(unsigned) {
		target.SetUint(unsigned)
		return nil
	}
	return fmt.Errorf("%s is out of range for %s", n, target.Kind())
}

func unpackSequence(value starlark.Value, target reflect.Value) error {
	if _, ok := reflect.Zero(target.Type().Elem()).Interface().(interface{ isNamed() }); ok {
		return unpackNamedValue(value, target)
	}
	elems := []starlark.Value{value}
	if _, isWrapper := value.(nativeWrapper); !isWrapper {
		if sequence, ok := value.(starlark.Sequence); ok && value.Type() != "dict" {
			if err := interp.CheckLength(value); err != nil {
				return err
			}
			elems = slices.Collect(starlark.Elements(sequence))
		}
	}
	if target.Kind() == reflect.Slice {
		target.Set(reflect.MakeSlice(target.Type(), len(elems), len(elems)))
	} else if len(elems) != target.Len() {
		return fmt.Errorf("got %s, expected %d values", value, target.Len())
	}
	for i, elem := range elems {
		if err := unpackValue(elem, target.Index(i)); err != nil {
			if len(elems) == 1 {
				return err
			}
			return fmt.Errorf("at index %d: %w", i, err)
		}
	}
	return nil
}

func unpackNamedValue(value starlark.Value, target reflect.Value) error {
	dict, ok := value.(starlark.IterableMapping)
	if !ok {
		return newTypeError(value, "dict")
	}
	items := dict.Items()
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := unpackValue(item[0], target.Index(i).Field(0)); err != nil {
			return fmt.Errorf("key %s: %w", item[0], err)
		}
		if err := unpackValue(item[1], target.Index(i).Field(1)); err != nil {
			return fmt.Errorf("%s: %w", target.Index(i).Field(0), err)
		}
	}
	return nil
}

func newTypeError(value starlark.Value, expected string) error {
	return fmt.Errorf("got %s, expected %s", value.Type(), expected)
}

func describeExpectedType(target reflect.Value) string {
	switch {
	case target.CanInt(), target.CanUint():
		return "int"
	case target.CanFloat():
		return "number"
	case target.Kind() == reflect.String, target.Kind() == reflect.Bool:
		return target.Kind().String()
	case target.Type() == reflect.TypeFor[starlark.Callable]():
		return "function"
	}
	return strings.ToLower(target.Type().Name())
}
