package table

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
)

// FilterRows returns the rows in which the column name equals one of values. True equals 1, and False equals 0.
func (t *Table) FilterRows(ctx context.Context, name string, values ...any) (*Table, error) {
	c, err := t.GetColumn(name)
	if err != nil {
		return nil, err
	}
	requested := map[valueKey]bool{}
	for _, value := range values {
		valueType, err := inferType([]any{value})
		if err != nil {
			return nil, err
		}
		equivalent, equivalentKind := convertBoolOrBit(value)
		if equivalent != nil && canMatch(c.Type, Type{Kind: equivalentKind}) {
			requested[makeKey(equivalent)] = true
		} else if !canMatch(c.Type, valueType) {
			return nil, fmt.Errorf("column %q has %s values, which never equal the %s %s", name, c.Type.Kind, valueType.Kind, QuoteValue(value))
		}
		requested[makeKey(value)] = true
	}
	retained := make([][]rowRef, t.CountChunks())
	err = t.ScanChunks(ctx, []string{name}, func(chunk Chunk) error {
		retained[chunk.Index] = chunk.Vectors[0].findMatchingRows(requested)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t.filterChunks(retained), nil
}

// convertBoolOrBit returns a bool as 1 or 0, and 1 or 0 as a bool, with the result's kind. It returns nil for any other value.
func convertBoolOrBit(value any) (any, Kind) {
	for _, b := range []bool{false, true} {
		switch makeKey(value) {
		case makeKey(b):
			return boolToInt(b), Int
		case makeKey(boolToInt(b)):
			return b, Bool
		}
	}
	return nil, Null
}

// canMatch reports whether a non-null value of type a could equal one of type b.
func canMatch(a, b Type) bool {
	isDynamic := func(t Type) bool { return t.Kind == Null || t.Kind == Mixed }
	switch {
	case a.Kind == List && b.Kind == List:
		return canMatch(*a.Elem, *b.Elem)
	case a.Kind == Struct && b.Kind == Struct:
		return !hasMatchingField(a, b, func(x, y Type) bool { return !canMatch(x, y) })
	}
	return isDynamic(a) || isDynamic(b) || a.Kind == b.Kind || a.Kind.isNumber() && b.Kind.isNumber()
}

func (v *Vector) findMatchingRows(requested map[valueKey]bool) []rowRef {
	buffer := keyBufferPool.Get().(*[]valueKey)
	defer keyBufferPool.Put(buffer)
	keys, codes := v.computeKeys(buffer)
	hits := make([]bool, len(keys))
	if len(requested) == 1 {
		for only := range requested {
			for i, k := range keys {
				hits[i] = k == only
			}
		}
	} else {
		for i, k := range keys {
			hits[i] = requested[k]
		}
	}
	if codes != nil {
		hits = decodeCodes(hits, codes, v.Nulls, requested[valueKey{}], make([]bool, v.Len))
	}
	n := 0
	for _, hit := range hits {
		n += boolToInt(hit)
	}
	refs := make([]rowRef, n+1)
	n = 0
	for i, hit := range hits {
		refs[n].row = int32(i)
		n += boolToInt(hit)
	}
	return refs[:n]
}

// SampleRows returns n rows without replacement, in random order. For a fixed seed, a smaller sample is a prefix of a
// larger one, so enlarging a pilot reuses its calls.
func (t *Table) SampleRows(n int, seed uint64) (*Table, error) {
	rows, err := t.drawRowIndices(n, seed)
	if err != nil {
		return nil, err
	}
	return t.TakeRows(rows), nil
}

func (t *Table) drawRowIndices(n int, seed uint64) ([]int, error) {
	if n < 0 || n > t.Len() {
		return nil, fmt.Errorf("n: got %d, expected 0 to %d, the number of rows", n, t.Len())
	}
	// This is a Fisher-Yates shuffle in which index i contains row i + displacements[i], so zero values need no
	// initialization.
	random := rand.New(rand.NewPCG(seed, 0))
	rows := make([]int, n)
	displacements := make([]int32, t.Len())
	for i := range rows {
		rows[i] = i + random.IntN(len(displacements)-i)
	}
	for i, k := range rows { // a separate loop lets the CPU overlap the cache misses
		rows[i], displacements[k] = k+int(displacements[k]), int32(i-k)+displacements[i]
	}
	return rows, nil
}

// Equal reports whether two tables have the same names and values, in the same order.
func Equal(ctx context.Context, a, b *Table) (bool, error) {
	if a.Len() != b.Len() || !slices.Equal(a.names, b.names) {
		return false, nil
	}
	for k, c := range a.columns {
		other := b.columns[k]
		for row := 0; row < c.Len() && c != other; {
			x, i, err := c.LocateRow(row)
			if err != nil {
				return false, err
			}
			y, j, err := other.LocateRow(row)
			if err != nil {
				return false, err
			}
			for ; i < x.Len && j < y.Len; i, j, row = i+1, j+1, row+1 {
				if x.computeKey(i) != y.computeKey(j) {
					return false, nil
				}
			}
		}
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
	}
	return true, nil
}
