package table

import (
	"context"
	"sync"
)

// Groups is a partition of rows by their values in key columns. None equals None, and 1 equals 1.0.
type Groups struct {
	IDs       []uint32 // each row's group, numbered from 0 in order of first appearance
	FirstRows []int    // each group's first row
}

// GroupBy groups the rows by the named columns. With no names, all rows are one group.
func (t *Table) GroupBy(ctx context.Context, names []string) (*Groups, error) {
	columns, err := t.GetColumns(names)
	if err != nil {
		return nil, err
	}
	return groupRows(ctx, t.Len(), columns)
}

// groupRows partitions rowCount rows by columns. It treats each column's code as one digit of a mixed-radix group ID,
// and renumbers the IDs whenever they become too sparse to index an array.
func groupRows(ctx context.Context, rowCount int, columns []*Column) (*Groups, error) {
	g := &Groups{IDs: make([]uint32, rowCount)}
	if len(columns) == 0 && rowCount > 0 {
		g.FirstRows = []int{0}
		return g, nil
	}
	var codes []uint32
	span := uint64(1)
	for _, c := range columns {
		if span >= uint64(rowCount) {
			span = g.renumberIDs(span)
			if len(g.FirstRows) == rowCount {
				return g, nil
			}
		}
		if span == 1 {
			codes = g.IDs
		} else if codes == nil {
			codes = make([]uint32, rowCount)
		}
		base, err := c.encodeRows(ctx, codes)
		switch {
		case err != nil:
			return nil, err
		case span == 1:
			codes, span = nil, base
		default:
			span = g.addDigit(span, codes, base)
		}
	}
	g.renumberIDs(span)
	return g, nil
}

// addDigit subdivides the groups by codes. The IDs must be below span and the codes below base. It returns the
// exclusive upper bound of the new IDs.
func (g *Groups) addDigit(span uint64, codes []uint32, base uint64) uint64 {
	if span*base <= min(uint64(4*len(codes)+1024), 1<<31) {
		for i, code := range codes {
			g.IDs[i] = g.IDs[i]*uint32(base) + code
		}
		return span * base
	}
	var pairs keySet
	for i, code := range codes {
		g.IDs[i] = pairs.addKey(valueKey{uint64(g.IDs[i]), uint64(code)})
	}
	return uint64(len(pairs.keys))
}

// renumberIDs replaces the IDs, which must be below span, with consecutive IDs in order of first appearance. It
// returns the group count.
func (g *Groups) renumberIDs(span uint64) uint64 {
	numbers, first := make([]uint32, span), make([]int, 0, min(int(span), len(g.IDs)))
	for row, id := range g.IDs {
		if numbers[id] == 0 {
			first = append(first, row)
			numbers[id] = uint32(len(first))
		}
		g.IDs[row] = numbers[id] - 1
	}
	g.FirstRows = first
	return uint64(len(first))
}

var keyBufferPool = sync.Pool{New: func() any { return new([]valueKey) }}

// encodeRows writes a code per row into codes, equal for equal values, and returns their exclusive upper bound.
func (c *Column) encodeRows(ctx context.Context, codes []uint32) (uint64, error) {
	var mu sync.Mutex
	var seen keySet
	err := c.scanChunks(ctx, func(start int, v *Vector) error {
		buffer := keyBufferPool.Get().(*[]valueKey)
		defer keyBufferPool.Put(buffer)
		keys, localCodes := v.computeKeys(buffer)
		numbers := codes[start : start+v.Len]
		nullCode := uint32(0)
		if localCodes != nil {
			numbers = make([]uint32, len(keys))
		}
		mu.Lock()
		seen.addKeys(keys, numbers)
		if v.Nulls != nil {
			nullCode = seen.addKey(valueKey{})
		}
		mu.Unlock()
		decodeCodes(numbers, localCodes, v.Nulls, nullCode, codes[start:])
		return nil
	})
	return uint64(len(seen.keys)), err
}

// ListMembers returns the rows of each group, in order: those of group k are
// rows[starts[k]:starts[k+1]].
func (g *Groups) ListMembers() (rows, starts []int) {
	return bucketRows(g.IDs, len(g.FirstRows))
}

func bucketRows(ids []uint32, count int) (rows, starts []int) {
	rows, starts = make([]int, len(ids)), make([]int, count+2)
	for _, id := range ids {
		starts[id+2]++
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	for row, id := range ids {
		rows[starts[id+1]] = row
		starts[id+1]++
	}
	return rows, starts[:count+1]
}

// DropDuplicates returns the first row for each distinct key in the named columns, or in all columns if names is empty.
func (t *Table) DropDuplicates(ctx context.Context, names ...string) (*Table, error) {
	if len(names) == 0 {
		names = t.names
	}
	g, err := t.GroupBy(ctx, names)
	if err != nil {
		return nil, err
	}
	if len(g.FirstRows) == t.Len() {
		return t, nil
	}
	return t.TakeRows(g.FirstRows), nil
}
