package table

import (
	"fmt"
	"sort"
	"sync"
	"sync/atomic"
)

// ChunkRows is the maximum number of rows in a chunk of a column built from values.
const ChunkRows = 16384

const (
	maxChunkBytes   = 64 << 20 // a chunk ends at this size, well below the limit of its 32-bit offsets
	smallChunkBytes = 1 << 20  // a computed chunk up to this size is cached
)

// Source supplies the chunks of a column. It must be safe for concurrent use.
type Source interface {
	LoadChunk(i int) (*Vector, error)
}

// SourceFunc is a Source that computes chunk i on each call.
type SourceFunc func(i int) (*Vector, error)

// LoadChunk calls f.
func (f SourceFunc) LoadChunk(i int) (*Vector, error) { return f(i) }

// Column is an immutable sequence of values of one Type, stored in chunks.
type Column struct {
	Type Type
	Source
	endOffsets   []int     // the exclusive end row of each chunk
	memoryChunks []*Vector // all chunks if the column is in memory, otherwise nil

	lastChunk     atomic.Pointer[loadedChunk]
	mutex         sync.Mutex
	visitedChunks map[int]*loadedChunk // by chunk index; nil for a chunk that LocateRow loaded but did not cache
}

type loadedChunk struct {
	index, startRow int
	vector          *Vector
}

// NewColumn returns a column whose chunks have the given sizes and come from source.
func NewColumn(t Type, sizes []int, source Source) *Column {
	return &Column{Type: t, Source: source, endOffsets: computeEnds(sizes)}
}

// FromVectors returns an in-memory column of type t that retains chunks.
func FromVectors(t Type, chunks []*Vector) *Column {
	c := NewColumn(t, mapSlice(chunks, func(v *Vector) int { return v.Len }), SourceFunc(func(i int) (*Vector, error) { return chunks[i], nil }))
	c.memoryChunks = append([]*Vector{}, chunks...)
	return c
}

// FromValues returns an in-memory column of the narrowest type that represents values.
func FromValues(values []any) (*Column, error) {
	t, err := inferType(values)
	if err != nil {
		return nil, err
	}
	var chunks []*Vector
	for len(values) > 0 {
		n := 0
		for size := 0; n < min(len(values), ChunkRows) && size < maxChunkBytes; n++ {
			size += EstimateValueSize(values[n])
		}
		chunks = append(chunks, buildVector(t, values[:n]))
		values = values[n:]
	}
	return FromVectors(t, chunks), nil
}

// newDerivedColumn returns a column that calls compute on access to a chunk, and caches chunks up to smallChunkBytes.
// If isCheap is set and there are at most ChunkRows rows, it computes all chunks eagerly, so that their inputs can be
// garbage-collected.
func newDerivedColumn(t Type, ends []int, isCheap bool, compute SourceFunc) *Column {
	if isCheap && getLastEnd(ends) <= ChunkRows {
		chunks := make([]*Vector, len(ends))
		var err error
		for i := 0; i < len(ends) && err == nil; i++ {
			chunks[i], err = compute(i)
		}
		if err == nil {
			return FromVectors(t, chunks)
		}
	}
	cachedChunks := make([]atomic.Pointer[Vector], len(ends))
	return &Column{Type: t, endOffsets: ends, Source: SourceFunc(func(i int) (*Vector, error) {
		if chunk := cachedChunks[i].Load(); chunk != nil {
			return chunk, nil
		}
		chunk, err := compute(i)
		if err == nil && chunk.EstimateSize() <= smallChunkBytes {
			cachedChunks[i].Store(chunk)
		}
		return chunk, err
	})}
}

// Len returns the number of rows.
func (c *Column) Len() int { return getLastEnd(c.endOffsets) }

func (c *Column) getChunkStart(chunk int) int { return getLastEnd(c.endOffsets[:chunk]) }

// LocateRow returns the vector that contains row, and the row's index in that vector. Sequential access retains one
// chunk at a time; random access caches each chunk that is revisited.
func (c *Column) LocateRow(row int) (*Vector, int, error) {
	if r, ok := c.Source.(*reorderedSource); ok && row >= 0 && row < c.Len() {
		if singleRow, err := r.peekRow(row); singleRow != nil || err != nil {
			return singleRow, 0, err
		}
	}
	return c.locateInChunk(row)
}

func (c *Column) locateInChunk(row int) (*Vector, int, error) {
	loaded := c.lastChunk.Load()
	if loaded == nil || row < loaded.startRow || row >= loaded.startRow+loaded.vector.Len {
		var err error
		loaded, err = c.loadChunkForRow(row)
		if err != nil {
			return nil, 0, err
		}
	}
	return loaded.vector, row - loaded.startRow, nil
}

func (c *Column) loadChunkForRow(row int) (*loadedChunk, error) {
	if row < 0 || row >= c.Len() {
		return nil, fmt.Errorf("row: got %d, expected a non-negative index below %d", row, c.Len())
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	i := sort.SearchInts(c.endOffsets, row+1)
	loaded, isRevisit := c.visitedChunks[i]
	if loaded == nil {
		vector, err := c.LoadChunk(i)
		if err != nil {
			return nil, err
		}
		if c.visitedChunks == nil {
			c.visitedChunks = map[int]*loadedChunk{}
		}
		loaded = &loadedChunk{i, c.getChunkStart(i), vector}
		c.visitedChunks[i] = nil
		if isRevisit && (row != loaded.startRow || c.lastChunk.Load().index != i-1) {
			c.visitedChunks[i] = loaded
		}
	}
	c.lastChunk.Store(loaded)
	return loaded, nil
}

// GetValue returns the value at row, or nil for None.
func (c *Column) GetValue(row int) (any, error) {
	vector, i, err := c.LocateRow(row)
	if err != nil {
		return nil, err
	}
	return vector.GetValue(i), nil
}

// GetValues returns the values of all rows.
func (c *Column) GetValues() ([]any, error) {
	values := make([]any, c.Len())
	for row := range values {
		var err error
		if values[row], err = c.GetValue(row); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// getField returns field k of a Struct column.
func (c *Column) getField(k int) *Column {
	if c.memoryChunks != nil {
		return FromVectors(c.Type.Fields[k].Type, mapSlice(c.memoryChunks, func(v *Vector) *Vector { return v.Fields[k] }))
	}
	return &Column{Type: c.Type.Fields[k].Type, endOffsets: c.endOffsets, Source: SourceFunc(func(i int) (*Vector, error) {
		chunk, err := c.LoadChunk(i)
		if err != nil {
			return nil, err
		}
		return chunk.Fields[k], nil
	})}
}
