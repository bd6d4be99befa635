package traces

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/wire"
)

// getText returns the value at path: a string unchanged, "" for a null or missing value, and any other value as JSON.
func getText(v *fastjson.Value, path ...string) string {
	v = v.Get(path...)
	switch {
	case !wire.HasValue(v):
		return ""
	case v.Type() == fastjson.TypeString:
		return strings.ToValidUTF8(string(v.GetStringBytes()), "\uFFFD")
	}
	return string(tablefile.AppendJSON(nil, getValue(v)))
}

// getValue converts the JSON at path to a table value that shares no memory with v. NaN becomes None.
func getValue(v *fastjson.Value, path ...string) any {
	v = v.Get(path...)
	if v == nil {
		return nil
	}
	switch v.Type() {
	case fastjson.TypeString:
		return getText(v)
	case fastjson.TypeTrue, fastjson.TypeFalse:
		return v.GetBool()
	case fastjson.TypeNumber:
		if n, err := v.Int64(); err == nil {
			return n
		}
		n, _ := tablefile.ParseJSON(v.MarshalTo(nil)) // a malformed number is None
		return n
	case fastjson.TypeArray:
		list := make([]any, len(v.GetArray()))
		for i, elem := range v.GetArray() {
			list[i] = getValue(elem)
		}
		return list
	case fastjson.TypeObject:
		dict := table.Dict{}
		indexByKey := map[string]int{}
		v.GetObject().Visit(func(key []byte, member *fastjson.Value) {
			name := strings.ToValidUTF8(string(key), "\uFFFD")
			if i, repeated := indexByKey[name]; repeated {
				dict[i].Value = getValue(member)
			} else {
				indexByKey[name] = len(dict)
				dict = append(dict, table.Entry{Key: name, Value: getValue(member)})
			}
		})
		return dict
	}
	return nil
}

// sortKeys sorts, in place, the keys of every dict nested in value, and returns value.
func sortKeys(value any) any {
	switch v := value.(type) {
	case table.Dict:
		slices.SortFunc(v, func(a, b table.Entry) int { return strings.Compare(a.Key, b.Key) })
		for _, e := range v {
			sortKeys(e.Value)
		}
	case []any:
		for _, elem := range v {
			sortKeys(elem)
		}
	}
	return value
}

// getNumber returns the finite number at path, which may be quoted, or nil for any other value.
func getNumber(v *fastjson.Value, path ...string) *float64 {
	return convertToFinite(getValue(v, path...))
}

func convertToFinite(value any) *float64 {
	switch n := value.(type) {
	case string:
		if f, err := strconv.ParseFloat(strings.TrimSpace(n), 64); err == nil {
			return convertToFinite(f)
		}
	case int64:
		return new(float64(n))
	case float64:
		if !math.IsNaN(n) && !math.IsInf(n, 0) {
			return &n
		}
	}
	return nil
}

// getCount returns the non-negative integer at path, or nil for any other value.
func getCount(v *fastjson.Value, path ...string) *int64 { return convertToCount(getValue(v, path...)) }

func convertToCount(value any) *int64 {
	const maxCount = 1e15 // prevents overflow in sums
	if n := convertToFinite(value); n != nil && *n >= 0 && *n <= maxCount && *n == math.Trunc(*n) {
		return new(int64(*n))
	}
	return nil
}

func convertToMilliseconds(seconds *float64) *float64 {
	if seconds == nil {
		return nil
	}
	return new(*seconds * 1000)
}

// hasKeys reports whether v is an object with all the given keys.
func hasKeys(v *fastjson.Value, keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return !v.Exists(key) })
}

// getDict returns the object at path as a dict, or nil for any other value.
func getDict(v *fastjson.Value, path ...string) table.Dict {
	dict, _ := getValue(v, path...).(table.Dict)
	return dict
}

// getFirstElement returns the first element of an array, or any other value itself.
func getFirstElement(v *fastjson.Value) *fastjson.Value {
	if array := v.GetArray(); len(array) > 0 {
		return array[0]
	}
	return v
}

// parseEmbeddedJSON parses source, and returns nil if it is not JSON.
func parseEmbeddedJSON(source string) *fastjson.Value {
	v, _ := fastjson.Parse(source)
	return v
}
