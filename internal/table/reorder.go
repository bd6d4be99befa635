package table

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"evalsh/internal/parallel"
)

// reorderRows applies the selection direct to every column. A pending earlier selection is composed with it, so that
// the first rows of a sorted table do not load the whole column.
func (t *Table) reorderRows(direct *rowSelection, ends []int) *Table {
	composed := map[*rowSelection]*rowSelection{}
	return t.withColumns(mapSlice(t.columns, func(c *Column) *Column {
		from, by := c, direct
		if earlier, ok := c.Source.(*reorderedSource); ok && c.hasPendingReorder() {
			if composed[earlier.selection] == nil {
				composed[earlier.selection] = earlier.selection.composeWith(direct.rows)
			}
			from, by = earlier.input, composed[earlier.selection]
		}
		r := &reorderedSource{input: from, selection: by, endOffsets: ends}
		r.loadVectors = sync.OnceValues(r.loadParts)
		result := newDerivedColumn(c.Type, ends, from.memoryChunks != nil, r.gatherChunk)
		if result.memoryChunks == nil {
			r.Source = result.Source
			result.Source = r
		}
		return result
	}))
}

func (c *Column) hasPendingReorder() bool {
	r, ok := c.Source.(*reorderedSource)
	return ok && !r.isLoaded.Load()
}

// rowSelection is the requested row indices of columns whose chunk boundaries are ends.
type rowSelection struct {
	rows, endOffsets []int
	getPlan          func() gatherPlan
}

// gatherPlan lists the rows to retain from each chunk, and the resulting location of each requested row.
type gatherPlan struct {
	chunkIndices []int      // the indices of chunks that contain a requested row
	retainedRefs [][]rowRef // per entry of chunks; nil if complete chunks are retained
	refs         []rowRef
}

func newRowSelection(rows, ends []int) *rowSelection {
	return &rowSelection{rows, ends, sync.OnceValue(func() gatherPlan { return buildGatherPlan(rows, ends) })}
}

func (o *rowSelection) composeWith(rows []int) *rowSelection {
	return newRowSelection(mapSlice(rows, func(row int) int {
		if row < 0 {
			return row
		}
		return o.rows[row]
	}), o.endOffsets)
}

func buildGatherPlan(rows, ends []int) gatherPlan {
	if 2*len(rows) >= getLastEnd(ends) {
		return gatherPlan{chunkIndices: makeSequence(len(ends)), refs: locateRows(rows, ends)}
	}
	// Reading rows in ascending order lets the CPU prefetch them.
	ordered, ranks := rankRowIndices(rows, getLastEnd(ends))
	r := gatherPlan{retainedRefs: [][]rowRef{}}
	for chunk, retained := range splitByChunk(ordered, ends) {
		if len(retained) > 0 {
			r.chunkIndices = append(r.chunkIndices, chunk)
			r.retainedRefs = append(r.retainedRefs, retained)
		}
	}
	r.refs = locateRows(ranks, computeEnds(mapSlice(r.retainedRefs, func(retained []rowRef) int { return len(retained) })))
	return r
}

// rankRowIndices returns the sorted distinct values of rows, which must be below limit, and the index of each row
// among them. A row of -1 has rank -1.
func rankRowIndices(rows []int, limit int) (ordered, ranks []int) {
	requested := make([]uint64, limit/64+1)
	for _, row := range rows {
		if row >= 0 {
			requested[row/64] |= 1 << (row % 64)
		}
	}
	ordered, before := make([]int, 0, len(rows)), make([]int, len(requested))
	for w, word := range requested {
		for before[w] = len(ordered); word != 0; word &= word - 1 {
			ordered = append(ordered, 64*w+bits.TrailingZeros64(word))
		}
	}
	return ordered, mapSlice(rows, func(row int) int {
		if row < 0 {
			return row
		}
		return before[row/64] + bits.OnesCount64(requested[row/64]&(1<<(row%64)-1))
	})
}

// locateRows maps rows to chunks with a coarse lookup table, which is faster than binary search.
func locateRows(rows, ends []int) []rowRef {
	const shift = 9
	starts := append([]int{0}, ends...)
	index := make([]int32, getLastEnd(ends)>>shift+1)
	for k, chunk := 0, 0; k < len(index); k++ {
		for chunk < len(ends) && ends[chunk] <= k<<shift {
			chunk++
		}
		index[k] = int32(chunk)
	}
	refs := make([]rowRef, len(rows))
	for i, row := range rows {
		if row < 0 {
			refs[i].part = -1
			continue
		}
		chunk := index[row>>shift]
		for ends[chunk] <= row {
			chunk++
		}
		refs[i] = rowRef{chunk, int32(row - starts[chunk])}
	}
	return refs
}

// reorderedSource supplies the selected rows of a column. It loads each input chunk once.
type reorderedSource struct {
	Source
	input       *Column
	selection   *rowSelection
	endOffsets  []int
	loadVectors func() ([]*Vector, error)
	isLoaded    atomic.Bool
	peekCount   atomic.Int64
}

// peekRow reads one row directly from the input column, so that a preview of a sorted table does not load the whole
// column. It returns nil once loading is cheaper.
func (r *reorderedSource) peekRow(row int) (*Vector, error) {
	if r.isLoaded.Load() || r.input.memoryChunks != nil || int(r.peekCount.Add(1)) > len(r.input.endOffsets)/2 {
		return nil, nil
	}
	row = r.selection.rows[row]
	if row < 0 {
		return newNullVector(r.input.Type, 1), nil
	}
	return r.input.readRange(row, row+1)
}

func (r *reorderedSource) loadParts() ([]*Vector, error) {
	defer r.isLoaded.Store(true)
	plan := r.selection.getPlan()
	parts := make([]*Vector, len(plan.chunkIndices))
	err := parallel.RunTasks(context.Background(), len(parts), func(k int) (err error) {
		parts[k], err = r.input.LoadChunk(plan.chunkIndices[k])
		if err == nil && plan.retainedRefs != nil {
			parts[k], err = gatherRows(r.input.Type, []*Vector{parts[k]}, plan.retainedRefs[k])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return unifyDictionaries(parts), nil
}

func (r *reorderedSource) gatherChunk(i int) (*Vector, error) {
	parts, err := r.loadVectors()
	if err != nil {
		return nil, err
	}
	return gatherRows(r.input.Type, parts, r.selection.getPlan().refs[getLastEnd(r.endOffsets[:i]):r.endOffsets[i]])
}
