package table

import "math"

// Vector is one chunk of a column. Only the slices for its Kind are set, and they have an element for every row,
// including null rows. A Vector must not be modified once it is shared.
type Vector struct {
	Kind  Kind
	Len   int
	Nulls []bool // nil when no row is null

	Bools  []bool
	Ints   []int64
	Floats []float64

	// String k is Bytes[Offsets[k]:Offsets[k+1]]. Row i is string i, or string
	// Codes[i] when the vector is a dictionary.
	Bytes   []byte
	Offsets []uint32
	Codes   []uint32

	Elem *Vector // row i of a List is Elem's rows Offsets[i] to Offsets[i+1]

	Names  []string // the names of a Struct's Fields; every field is null in a null row
	Fields []*Vector
	index  map[string]int // the index of each of Names, built by Append

	Mixed []any
}

// IsNull reports whether row i is None.
func (v *Vector) IsNull(i int) bool {
	return v.Kind == Null || v.Nulls != nil && v.Nulls[i]
}

// GetBytes returns row i of a String vector without copying it.
func (v *Vector) GetBytes(i int) []byte {
	if v.Codes != nil {
		i = int(v.Codes[i])
	}
	return v.Bytes[v.Offsets[i]:v.Offsets[i+1]]
}

// GetValue returns row i as a single value.
func (v *Vector) GetValue(i int) any {
	if v.IsNull(i) {
		return nil
	}
	switch v.Kind {
	case Bool:
		return v.Bools[i]
	case Int:
		return v.Ints[i]
	case Float:
		return v.Floats[i]
	case String:
		return string(v.GetBytes(i))
	case List:
		list := make([]any, v.Offsets[i+1]-v.Offsets[i])
		for k := range list {
			list[k] = v.Elem.GetValue(int(v.Offsets[i]) + k)
		}
		return list
	case Struct:
		dict := make(Dict, len(v.Fields))
		for k, field := range v.Fields {
			dict[k] = Entry{v.Names[k], field.GetValue(i)}
		}
		return dict
	default:
		return v.Mixed[i]
	}
}

// NewVector returns an empty vector of type t, to append to.
func NewVector(t Type) *Vector {
	v := &Vector{Kind: t.Kind}
	switch t.Kind {
	case String:
		v.Offsets = []uint32{0}
	case List:
		v.Offsets, v.Elem = []uint32{0}, NewVector(*t.Elem)
	case Struct:
		for _, f := range t.Fields {
			v.Names = append(v.Names, f.Name)
			v.Fields = append(v.Fields, NewVector(f.Type))
		}
	}
	return v
}

func buildVector(t Type, values []any) *Vector {
	v := NewVector(t)
	for _, value := range values {
		v.Append(value)
	}
	return v
}

// Append adds a row. The value must be None or fit the vector's type,
// and the vector's text must remain under 4 GiB.
func (v *Vector) Append(value any) {
	switch x := value.(type) {
	case int:
		value = int64(x)
	case float64:
		if math.IsNaN(x) {
			value = nil
		}
	}
	v.appendNullFlag(value == nil)
	switch v.Kind {
	case Bool:
		v.Bools = append(v.Bools, castOrZero[bool](value))
	case Int:
		v.Ints = append(v.Ints, castOrZero[int64](value))
	case Float:
		if n, ok := value.(int64); ok {
			value = float64(n)
		}
		v.Floats = append(v.Floats, castOrZero[float64](value))
	case String:
		v.Bytes = append(v.Bytes, castOrZero[string](value)...)
		if uint64(len(v.Bytes)) > math.MaxUint32 {
			panic(errChunkOverflow)
		}
		v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
	case List:
		for _, elem := range castOrZero[[]any](value) {
			v.Elem.Append(elem)
		}
		v.Offsets = append(v.Offsets, uint32(v.Elem.Len))
	case Struct:
		v.appendFields(castOrZero[Dict](value))
	case Mixed:
		v.Mixed = append(v.Mixed, normalizeValue(value))
	}
}

func (v *Vector) appendFields(dict Dict) {
	for k, e := range dict {
		if k >= len(v.Names) || v.Names[k] != e.Key {
			if v.index == nil {
				v.index = indexNames(v.Names)
			}
			var ok bool
			k, ok = v.index[e.Key]
			if !ok {
				continue
			}
		}
		if v.Fields[k].Len < v.Len {
			v.Fields[k].Append(e.Value)
		}
	}
	for _, field := range v.Fields {
		if field.Len < v.Len {
			field.Append(nil)
		}
	}
}

// normalizeValue returns value as a typed vector would return it: int as int64, and NaN as nil.
func normalizeValue(value any) any {
	switch x := value.(type) {
	case int:
		return int64(x)
	case float64:
		if math.IsNaN(x) {
			return nil
		}
	case []any:
		return mapSlice(x, normalizeValue)
	case Dict:
		return Dict(mapSlice(x, func(e Entry) Entry { return Entry{e.Key, normalizeValue(e.Value)} }))
	}
	return value
}

func (v *Vector) appendNullFlag(null bool) {
	if null && v.Nulls == nil {
		v.Nulls = make([]bool, v.Len)
	}
	if v.Nulls != nil {
		v.Nulls = append(v.Nulls, null)
	}
	v.Len++
}

func castOrZero[T any](value any) (zero T) {
	if value == nil {
		return zero
	}
	return value.(T)
}
