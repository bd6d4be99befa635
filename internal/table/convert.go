package table

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
)

// FitsFloat reports whether n is within ±2^53, where float64 represents every integer exactly.
func FitsFloat(n int64) bool { return -1<<53 <= n && n <= 1<<53 }

// GetLosslessType returns t with Mixed replacing each Float that would round an int of v. The type t must come from
// UnifyTypes applied to the type of v.
func (v *Vector) GetLosslessType(t Type) Type {
	switch {
	case v.Kind == Int && t.Kind == Float && slices.ContainsFunc(v.Ints, func(n int64) bool { return !FitsFloat(n) }):
		return Type{Kind: Mixed}
	case v.Kind == List && t.Kind == List:
		elem := v.Elem.GetLosslessType(*t.Elem)
		t.Elem = &elem
	case v.Kind == Struct && t.Kind == Struct:
		index := indexNames(v.Names)
		t.Fields = mapSlice(t.Fields, func(f Field) Field {
			if k, ok := index[f.Name]; ok {
				f.Type = v.Fields[k].GetLosslessType(f.Type)
			}
			return f
		})
	}
	return t
}

// ConvertTo returns the values of v as a vector of type t, which must come from UnifyTypes applied to the type of v.
// It returns an error if an int would be rounded, which GetLosslessType prevents.
func (v *Vector) ConvertTo(t Type) (*Vector, error) {
	converted := *v
	var err error
	switch {
	case v.Kind == Null:
		return newNullVector(t, v.Len), nil
	case v.Kind == Int && t.Kind == Float:
		if i := slices.IndexFunc(v.Ints, func(n int64) bool { return !FitsFloat(n) }); i >= 0 {
			return nil, fmt.Errorf("%d would be rounded in a column of floats", v.Ints[i])
		}
		converted.Kind = Float
		converted.Ints = nil
		converted.Floats = mapSlice(v.Ints, func(n int64) float64 { return float64(n) })
	case v.Kind != Mixed && t.Kind == Mixed:
		converted = Vector{Kind: Mixed, Len: v.Len, Nulls: v.Nulls, Mixed: mapSlice(makeSequence(v.Len), v.GetValue)}
	case v.Kind != t.Kind:
		return nil, fmt.Errorf("cannot convert %s values to a column of type %s", v.Kind, t.Kind)
	case v.Kind == List:
		converted.Elem, err = v.Elem.ConvertTo(*t.Elem)
	case v.Kind == Struct:
		index := indexNames(v.Names)
		converted.Names, converted.Fields = getFieldNames(t.Fields), make([]*Vector, len(t.Fields))
		for k := 0; k < len(t.Fields) && err == nil; k++ {
			if fieldIndex, ok := index[converted.Names[k]]; ok {
				converted.Fields[k], err = v.Fields[fieldIndex].ConvertTo(t.Fields[k].Type)
			} else {
				converted.Fields[k] = newNullVector(t.Fields[k].Type, v.Len)
			}
		}
	}
	return &converted, err
}

// newNullVector returns a vector of type t with n rows of None.
func newNullVector(t Type, n int) *Vector {
	v, _ := gatherRows(t, nil, slices.Repeat([]rowRef{{part: -1}}, n)) // null rows cannot overflow
	return v
}

// ReadFloats writes the rows of v into floats, with a bool as 0 or 1 and None as NaN. It returns the index of the
// first row of any other kind, or -1.
func (v *Vector) ReadFloats(floats []float64) int {
	switch v.Kind {
	case Float:
		copy(floats, v.Floats)
	case Int:
		for i, n := range v.Ints {
			floats[i] = float64(n)
		}
	case Bool:
		for i, b := range v.Bools {
			floats[i] = float64(boolToInt(b))
		}
	default:
		for i := range v.Len {
			switch x := v.GetValue(i).(type) {
			case nil:
				floats[i] = math.NaN()
			case bool:
				floats[i] = float64(boolToInt(x))
			case int64:
				floats[i] = float64(x)
			case float64:
				floats[i] = x
			default:
				return i
			}
		}
	}
	for i, null := range v.Nulls {
		if null {
			floats[i] = math.NaN()
		}
	}
	return -1
}

// GetFloats returns a column of numbers or bools as floats, with NaN for None.
func (t *Table) GetFloats(ctx context.Context, name string) ([]float64, error) {
	c, err := t.GetColumn(name)
	if err != nil {
		return nil, err
	}
	return c.readFloats(ctx, name)
}

func (c *Column) readFloats(ctx context.Context, name string) ([]float64, error) {
	floats := make([]float64, c.Len())
	var mu sync.Mutex
	var valueErr error
	firstErrorRow := c.Len()
	err := c.scanChunks(ctx, func(start int, v *Vector) error {
		i := v.ReadFloats(floats[start : start+v.Len])
		mu.Lock()
		defer mu.Unlock()
		if i >= 0 && start < firstErrorRow {
			firstErrorRow = start
			valueErr = fmt.Errorf("column %q has %s in row %d, expected a number", name, QuoteValue(v.GetValue(i)), start+i)
		}
		return nil
	})
	return floats, cmp.Or(err, valueErr)
}
