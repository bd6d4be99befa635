package builtins

import (
	"fmt"
	"math"
	"reflect"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"evalsh/internal/interp"
	"evalsh/internal/table"
)

// toStarlark converts a native value, a table, a Starlark value, or a slice of or pointer to these, to a Starlark
// value. NaN and nil become None. It panics on any other type, which must be wrapped in an opaqueValue.
func toStarlark(value any) starlark.Value {
	switch v := value.(type) {
	case nil:
		return starlark.None
	case starlark.Value:
		return v
	case bool:
		return starlark.Bool(v)
	case int:
		return starlark.MakeInt(v)
	case int64:
		return starlark.MakeInt64(v)
	case float64:
		if math.IsNaN(v) {
			return starlark.None
		}
		return starlark.Float(v)
	case string:
		return starlark.String(v)
	case table.Dict:
		dict := starlark.NewDict(len(v))
		for _, e := range v {
			_ = dict.SetKey(starlark.String(e.Key), toStarlark(e.Value)) // cannot fail: the dict is unfrozen and the key is hashable
		}
		return dict
	case *table.Table:
		return newTableValue(v)
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice:
		elems := make([]starlark.Value, v.Len())
		for i := range elems {
			elems[i] = toStarlark(v.Index(i).Interface())
		}
		return starlark.NewList(elems)
	case reflect.Pointer:
		if v.IsNil() {
			return starlark.None
		}
		return toStarlark(v.Elem().Interface())
	}
	panic(fmt.Sprintf("cannot wrap a %T", value))
}

// maxNestingDepth is the maximum depth of a converted value. It also stops the recursion on a cyclic list.
const maxNestingDepth = 100

// toNative converts value to a type that a table cell can store: nil, bool, int64, float64, string, []any or
// table.Dict.
func toNative(value starlark.Value) (any, error) { return toNativeWithDepth(value, maxNestingDepth) }

func toNativeWithDepth(value starlark.Value, remainingDepth int) (any, error) {
	if remainingDepth == 0 {
		return nil, fmt.Errorf("a value is nested more than %d deep, or contains itself", maxNestingDepth)
	}
	switch v := value.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return n, nil
		}
		return nil, fmt.Errorf("%s does not fit in 64 bits; convert it to a string with str()", v)
	case starlark.Float:
		return float64(v), nil
	case starlark.String:
		return string(v), nil
	case *starlarkstruct.Struct:
		var items []starlark.Tuple
		for _, name := range v.AttrNames() {
			member, _ := v.Attr(name) // cannot fail for a name from AttrNames
			items = append(items, starlark.Tuple{starlark.String(name), member})
		}
		return toNativeDict(items, remainingDepth)
	case starlark.IterableMapping:
		return toNativeDict(v.Items(), remainingDepth)
	case starlark.Iterable:
		return toNativeList(v, remainingDepth)
	}
	return nil, newTypeError(value, "None, bool, number, string, list or dict")
}

func toNativeList(elems starlark.Iterable, remainingDepth int) (any, error) {
	if err := interp.CheckLength(elems); err != nil {
		return nil, err
	}
	list := []any{}
	for elem := range starlark.Elements(elems) {
		data, err := toNativeWithDepth(elem, remainingDepth-1)
		if err != nil {
			return nil, err
		}
		list = append(list, data)
	}
	return list, nil
}

func toNativeDict(items []starlark.Tuple, remainingDepth int) (any, error) {
	dict := make(table.Dict, len(items))
	for i, item := range items {
		key, ok := starlark.AsString(item[0])
		if !ok {
			return nil, fmt.Errorf("got the key %s, expected a string", item[0])
		}
		data, err := toNativeWithDepth(item[1], remainingDepth-1)
		if err != nil {
			return nil, err
		}
		dict[i] = table.Entry{Key: key, Value: data}
	}
	return dict, nil
}
