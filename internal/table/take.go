package table

import "slices"

// TakeRows returns the rows at the indices rows, in that order; -1 yields a row of None. It retains rows, and reads a
// lazy column only on access.
func (t *Table) TakeRows(rows []int) *Table {
	if len(t.columns) == 0 {
		return t
	}
	ends := t.columns[0].endOffsets
	if isAscending(rows) {
		if len(rows) == t.Len() {
			return t
		}
		return t.filterChunks(splitByChunk(rows, ends))
	}
	// Few rows per chunk indicate long values, so the result uses a similar chunk size.
	step := ChunkRows
	if len(ends) > 1 {
		step = min(step, max(2*t.Len()/len(ends), 64))
	}
	return t.reorderRows(newRowSelection(rows, ends), computeEvenEnds(len(rows), step))
}

func (c *Column) wrapInTable() *Table { return &Table{names: []string{""}, columns: []*Column{c}} }

func (c *Column) takeRows(rows []int) *Column { return c.wrapInTable().TakeRows(rows).columns[0] }

// SliceRows returns the rows in [from, to). Consecutive slices of a table read each chunk once.
func (t *Table) SliceRows(from, to int) *Table {
	var ends []int
	first, _ := slices.BinarySearch(t.getChunkEnds(), from+1)
	for i := first; from+getLastEnd(ends) < to; i++ {
		ends = append(ends, min(t.getChunkEnds()[i], to)-from)
	}
	return t.withColumns(mapSlice(t.columns, func(c *Column) *Column {
		return newDerivedColumn(c.Type, ends, c.memoryChunks != nil, func(i int) (*Vector, error) {
			return c.readRange(from+getLastEnd(ends[:i]), from+ends[i])
		})
	}))
}

// TakeFirstRows returns the first n rows, or all if there are fewer.
func (t *Table) TakeFirstRows(n int) *Table {
	if n >= t.Len() {
		return t
	}
	return t.TakeRows(makeSequence(max(n, 0)))
}

func makeSequence(n int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

func isAscending(rows []int) bool {
	last := -1
	for _, row := range rows {
		if row <= last {
			return false
		}
		last = row
	}
	return true
}

// splitByChunk converts ascending row indices into chunk-relative references, one slice per chunk.
func splitByChunk(rows, ends []int) [][]rowRef {
	retained, start := make([][]rowRef, len(ends)), 0
	for i, end := range ends {
		n, _ := slices.BinarySearch(rows, end)
		retained[i] = mapSlice(rows[:n], func(row int) rowRef { return rowRef{0, int32(row - start)} })
		rows, start = rows[n:], end
	}
	return retained
}

// filterChunks returns the rows retained[i] of each chunk i. The references may omit rows or repeat rows, but not
// both, so each output chunk depends on one input chunk.
func (t *Table) filterChunks(retained [][]rowRef) *Table {
	var from, sizes []int
	for i, refs := range retained {
		if len(refs) > 0 {
			from = append(from, i)
			sizes = append(sizes, len(refs))
		}
	}
	ends := computeEnds(sizes)
	if n := getLastEnd(ends); n > 0 && n <= ChunkRows && slices.ContainsFunc(t.columns, (*Column).hasPendingReorder) {
		var rows []int
		for _, i := range from {
			rows = append(rows, mapSlice(retained[i], func(ref rowRef) int { return t.columns[0].getChunkStart(i) + int(ref.row) })...)
		}
		return t.reorderRows(newRowSelection(rows, t.columns[0].endOffsets), ends)
	}
	return t.withColumns(mapSlice(t.columns, func(c *Column) *Column {
		return newDerivedColumn(c.Type, ends, c.memoryChunks != nil, func(i int) (*Vector, error) {
			chunk, err := c.LoadChunk(from[i])
			if refs := retained[from[i]]; err == nil && len(refs) != chunk.Len {
				return gatherRows(c.Type, []*Vector{chunk}, refs)
			}
			return chunk, err
		})
	}))
}
