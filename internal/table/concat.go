package table

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// smallChunkRows is the maximum row count of a chunk merged from adjacent in-memory chunks.
const smallChunkRows = ChunkRows / 8

// ConcatTables concatenates the rows of tables, matching columns by name. A column that a table lacks is None in its
// rows.
func ConcatTables(ctx context.Context, tables ...*Table) (*Table, error) {
	var names []string
	columnsByName := map[string][]*Column{}
	for k, t := range tables {
		for i, name := range t.names {
			if columnsByName[name] == nil {
				names = append(names, name)
				columnsByName[name] = make([]*Column, len(tables))
			}
			columnsByName[name][k] = t.columns[i]
		}
	}
	columns := make([]*Column, len(names))
	for i, name := range names {
		for k, t := range tables {
			if columnsByName[name][k] == nil {
				columnsByName[name][k] = FromVectors(Type{}, mapSlice(computeSizes(t.getChunkEnds()), func(n int) *Vector { return &Vector{Len: n} }))
			}
		}
		var err error
		if columns[i], err = concatColumns(ctx, columnsByName[name]); err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
	}
	t, err := New(names, columns)
	if err != nil {
		return nil, err
	}
	return t.mergeSmallChunks(), nil
}

// concatColumns returns the rows of columns in order, converted to their common type.
func concatColumns(ctx context.Context, columns []*Column) (*Column, error) {
	t, err := inferCommonType(ctx, columns)
	if err != nil {
		return nil, err
	}
	source := &concatSource{columnType: t}
	isInMemory := true
	var sizes []int
	for _, c := range columns {
		earlier, canFlatten := c.Source.(*concatSource)
		canFlatten = canFlatten && reflect.DeepEqual(earlier.columnType, t) // repeated concatenation must not nest sources
		for i, size := range computeSizes(c.endOffsets) {
			if size == 0 {
				continue
			}
			p := chunkRef{c.Source, i}
			if canFlatten {
				p = earlier.chunkRefs[i]
			}
			sizes = append(sizes, size)
			source.chunkRefs = append(source.chunkRefs, p)
			isInMemory = isInMemory && c.memoryChunks != nil
		}
	}
	if isInMemory {
		return NewColumn(t, sizes, source).loadIntoMemory(ctx)
	}
	return NewColumn(t, sizes, source), nil
}

// concatSource supplies the chunks of several columns, converted to columnType.
type concatSource struct {
	columnType Type
	chunkRefs  []chunkRef
}

type chunkRef struct {
	source     Source
	chunkIndex int
}

func (s *concatSource) LoadChunk(i int) (*Vector, error) {
	chunk, err := s.chunkRefs[i].source.LoadChunk(s.chunkRefs[i].chunkIndex)
	if err != nil {
		return nil, err
	}
	return chunk.ConvertTo(s.columnType)
}

// inferCommonType returns the narrowest lossless type for columns. It reads only the columns whose ints would be
// converted to floats.
func inferCommonType(ctx context.Context, columns []*Column) (Type, error) {
	var inferrer typeInferrer
	for _, c := range columns {
		if c.Len() > 0 {
			inferrer.addType(c.Type, c.Len())
		}
	}
	for i := 0; i < len(columns) && inferrer.kinds == 0; i++ {
		inferrer.addType(columns[i].Type, 0)
	}
	t := inferrer.resolveType()
	var mu sync.Mutex
	for _, c := range columns {
		if !convertsIntToFloat(c.Type, t) {
			continue
		}
		if err := c.scanChunks(ctx, func(_ int, v *Vector) error {
			mu.Lock()
			defer mu.Unlock()
			t = v.GetLosslessType(t)
			return nil
		}); err != nil {
			return t, err
		}
	}
	return t, nil
}

func convertsIntToFloat(from, to Type) bool {
	switch {
	case from.Kind == List && to.Kind == List:
		return convertsIntToFloat(*from.Elem, *to.Elem)
	case from.Kind == Struct && to.Kind == Struct:
		return hasMatchingField(from, to, convertsIntToFloat)
	}
	return from.Kind == Int && to.Kind == Float
}

// mergeSmallChunks merges adjacent small chunks of an in-memory table, so that a table built a few rows at a time has
// little per-chunk overhead. It returns any other table unchanged.
func (t *Table) mergeSmallChunks() *Table {
	if slices.ContainsFunc(t.columns, func(c *Column) bool { return c.memoryChunks == nil }) {
		return t
	}
	var firstChunks []int
	rows, bytes := smallChunkRows, 0
	for i, n := range computeSizes(t.getChunkEnds()) {
		size := 0
		for _, c := range t.columns {
			size += c.memoryChunks[i].EstimateSize()
		}
		rows += n
		bytes += size
		if rows > smallChunkRows || bytes > smallChunkBytes {
			firstChunks = append(firstChunks, i)
			rows, bytes = n, size
		}
	}
	firstChunks = append(firstChunks, t.CountChunks())
	columns := make([]*Column, len(t.columns))
	for k, c := range t.columns {
		chunks := make([]*Vector, len(firstChunks)-1)
		for i := range chunks {
			var err error
			if chunks[i], err = mergeVectors(c.Type, c.memoryChunks[firstChunks[i]:firstChunks[i+1]]); err != nil {
				return t
			}
		}
		columns[k] = FromVectors(c.Type, chunks)
	}
	return t.withColumns(columns)
}
