package table

import (
	"errors"
	"math"
	"slices"
)

var errChunkOverflow = errors.New("a chunk of rows exceeds 4 GiB of text; truncate or drop the longest column")

// rowRef addresses a row in one of several vectors. A negative part denotes None.
type rowRef struct{ part, row int32 }

// gatherRows returns the rows of parts that refs address. All parts must have type t.
func gatherRows(t Type, parts []*Vector, refs []rowRef) (v *Vector, err error) {
	v = &Vector{Kind: t.Kind, Len: len(refs), Nulls: gatherNulls(parts, refs)}
	switch t.Kind {
	case Bool:
		v.Bools = gatherValues(mapSlice(parts, func(p *Vector) []bool { return p.Bools }), refs)
	case Int:
		v.Ints = gatherValues(mapSlice(parts, func(p *Vector) []int64 { return p.Ints }), refs)
	case Float:
		v.Floats = gatherValues(mapSlice(parts, func(p *Vector) []float64 { return p.Floats }), refs)
	case Mixed:
		v.Mixed = gatherValues(mapSlice(parts, func(p *Vector) []any { return p.Mixed }), refs)
	case String:
		err = v.gatherStrings(parts, refs)
	case List:
		err = v.gatherLists(*t.Elem, parts, refs)
	case Struct:
		v.Names, v.Fields = getFieldNames(t.Fields), make([]*Vector, len(t.Fields))
		for k := 0; k < len(t.Fields) && err == nil; k++ {
			v.Fields[k], err = gatherRows(t.Fields[k].Type, mapSlice(parts, func(p *Vector) *Vector { return p.Fields[k] }), refs)
		}
	}
	return v, err
}

func mapSlice[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func gatherValues[T any](parts [][]T, refs []rowRef) []T {
	gathered := make([]T, len(refs))
	if len(parts) == 1 { // fast path for filters: one index operation per row
		onlyPart := parts[0]
		for i, ref := range refs {
			if ref.part == 0 {
				gathered[i] = onlyPart[ref.row]
			}
		}
		return gathered
	}
	for i, ref := range refs {
		if ref.part >= 0 {
			gathered[i] = parts[ref.part][ref.row]
		}
	}
	return gathered
}

func gatherNulls(parts []*Vector, refs []rowRef) []bool {
	if !slices.ContainsFunc(parts, func(p *Vector) bool { return p.Nulls != nil }) &&
		!slices.ContainsFunc(refs, func(ref rowRef) bool { return ref.part < 0 }) {
		return nil
	}
	nulls := make([]bool, len(refs))
	for i, ref := range refs {
		nulls[i] = ref.part < 0 || parts[ref.part].IsNull(int(ref.row))
	}
	if !slices.Contains(nulls, true) {
		return nil
	}
	return nulls
}

func (v *Vector) gatherLists(elem Type, parts []*Vector, refs []rowRef) (err error) {
	v.Offsets = make([]uint32, len(refs)+1)
	var inner []rowRef
	for i, ref := range refs {
		if !v.IsNull(i) {
			offsets := parts[ref.part].Offsets
			for k := offsets[ref.row]; k < offsets[ref.row+1]; k++ {
				inner = append(inner, rowRef{ref.part, int32(k)})
			}
		}
		if len(inner) > math.MaxInt32 {
			return errChunkOverflow
		}
		v.Offsets[i+1] = uint32(len(inner))
	}
	v.Elem, err = gatherRows(elem, mapSlice(parts, func(p *Vector) *Vector { return p.Elem }), inner)
	return err
}

// mergeVectors concatenates parts, which must all have type t.
func mergeVectors(t Type, parts []*Vector) (*Vector, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	parts = unifyDictionaries(parts)
	refs := make([]rowRef, 0, getLastEnd(computeEnds(mapSlice(parts, func(p *Vector) int { return p.Len }))))
	for k, p := range parts {
		for row := range p.Len {
			refs = append(refs, rowRef{int32(k), int32(row)})
		}
	}
	return gatherRows(t, parts, refs)
}

// SliceRows returns the rows in [from, to). The result shares memory with v.
func (v *Vector) SliceRows(from, to int) *Vector {
	if from == 0 && to == v.Len {
		return v
	}
	s := &Vector{
		Kind: v.Kind, Len: to - from, Nulls: sliceOrNil(v.Nulls, from, to), Names: v.Names,
		Bools: sliceOrNil(v.Bools, from, to), Ints: sliceOrNil(v.Ints, from, to), Floats: sliceOrNil(v.Floats, from, to),
		Codes: sliceOrNil(v.Codes, from, to), Mixed: sliceOrNil(v.Mixed, from, to),
	}
	rebase := func(offset uint32) uint32 { return offset - v.Offsets[from] }
	switch {
	case v.Codes != nil:
		s.Bytes, s.Offsets = v.Bytes, v.Offsets
	case v.Kind == String:
		s.Bytes, s.Offsets = v.Bytes[v.Offsets[from]:v.Offsets[to]], mapSlice(v.Offsets[from:to+1], rebase)
	case v.Kind == List:
		s.Elem, s.Offsets = v.Elem.SliceRows(int(v.Offsets[from]), int(v.Offsets[to])), mapSlice(v.Offsets[from:to+1], rebase)
	case v.Kind == Struct:
		s.Fields = mapSlice(v.Fields, func(f *Vector) *Vector { return f.SliceRows(from, to) })
	}
	return s
}

func sliceOrNil[T any](values []T, from, to int) []T {
	if values == nil {
		return nil
	}
	return values[from:to:to]
}

// EstimateSize returns the approximate size of v in bytes.
func (v *Vector) EstimateSize() int {
	size := len(v.Bools) + len(v.Bytes) + 4*(len(v.Offsets)+len(v.Codes)) + 8*(len(v.Ints)+len(v.Floats))
	for _, value := range v.Mixed {
		size += EstimateValueSize(value)
	}
	for _, f := range v.Fields {
		size += f.EstimateSize()
	}
	if v.Elem != nil {
		size += v.Elem.EstimateSize()
	}
	return size
}

// EstimateValueSize returns the approximate number of bytes that value occupies in a vector.
func EstimateValueSize(value any) int {
	size := 8
	switch v := value.(type) {
	case string:
		size += len(v)
	case []any:
		for _, elem := range v {
			size += EstimateValueSize(elem)
		}
	case Dict:
		for _, e := range v {
			size += EstimateValueSize(e.Value)
		}
	}
	return size
}
