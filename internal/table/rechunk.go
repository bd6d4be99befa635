package table

import "slices"

func computeEnds(sizes []int) []int {
	rows := 0
	return mapSlice(sizes, func(size int) int { rows += size; return rows })
}

func computeSizes(ends []int) []int {
	start := 0
	return mapSlice(ends, func(end int) (size int) { size, start = end-start, end; return size })
}

func getLastEnd(ends []int) int {
	if len(ends) == 0 {
		return 0
	}
	return ends[len(ends)-1]
}

func computeEvenEnds(rows, step int) []int {
	ends := make([]int, (rows+step-1)/step)
	for i := range ends {
		ends[i] = min((i+1)*step, rows)
	}
	return ends
}

// computeCommonEnds returns chunk boundaries for columns of equal length. It prefers those of a column that is not in
// memory, whose chunks are expensive to load, and never merges chunks whose offsets could overflow.
func computeCommonEnds(columns []*Column) []int {
	reference := columns[max(slices.IndexFunc(columns, func(c *Column) bool { return c.memoryChunks == nil }), 0)]
	ends := reference.endOffsets
	for _, c := range columns {
		if !slices.Equal(c.endOffsets, ends) && !c.fitsOneChunk() {
			ends = slices.Compact(slices.Sorted(slices.Values(slices.Concat(ends, c.endOffsets))))
		}
	}
	return ends
}

func (c *Column) fitsOneChunk() bool {
	if c.Type.Kind <= Float {
		return true
	}
	size := 0
	for _, chunk := range c.memoryChunks {
		size += chunk.EstimateSize()
	}
	return c.memoryChunks != nil && size < 16*maxChunkBytes
}

// resizeChunks returns the values of c in chunks whose exclusive end rows are ends.
func (c *Column) resizeChunks(ends []int) *Column {
	if slices.Equal(c.endOffsets, ends) {
		return c
	}
	return newDerivedColumn(c.Type, ends, c.memoryChunks != nil, func(i int) (*Vector, error) { return c.readRange(getLastEnd(ends[:i]), ends[i]) })
}

// readRange returns the rows in [from, to) as one vector.
func (c *Column) readRange(from, to int) (*Vector, error) {
	if i, ok := slices.BinarySearch(c.endOffsets, to); ok && c.getChunkStart(i) == from && from < to {
		return c.LoadChunk(i)
	}
	var parts []*Vector
	for row := from; row < to; {
		chunk, offset, err := c.locateInChunk(row)
		if err != nil {
			return nil, err
		}
		n := min(chunk.Len-offset, to-row)
		parts = append(parts, chunk.SliceRows(offset, offset+n))
		row += n
	}
	return mergeVectors(c.Type, parts)
}
