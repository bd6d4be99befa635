package table

import (
	"context"
	"slices"

	"evalsh/internal/parallel"
)

// Chunk is one row range of several columns.
type Chunk struct {
	Index, Start, Len int
	Vectors           []*Vector
}

// CountChunks returns the number of chunks in each column.
func (t *Table) CountChunks() int { return len(t.getChunkEnds()) }

// ScanChunks calls visit with each chunk of the named columns, concurrently and in unspecified order.
func (t *Table) ScanChunks(ctx context.Context, names []string, visit func(Chunk) error) error {
	columns, err := t.GetColumns(names)
	if err != nil {
		return err
	}
	return parallel.RunTasks(ctx, t.CountChunks(), func(i int) (err error) {
		start := t.columns[0].getChunkStart(i)
		chunk := Chunk{i, start, t.columns[0].endOffsets[i] - start, make([]*Vector, len(columns))}
		for k, c := range columns {
			if chunk.Vectors[k], err = c.LoadChunk(i); err != nil {
				return err
			}
		}
		return visit(chunk)
	})
}

// scanChunks calls visit with each chunk and its first row index, concurrently and in unspecified order.
func (c *Column) scanChunks(ctx context.Context, visit func(start int, v *Vector) error) error {
	return parallel.RunTasks(ctx, len(c.endOffsets), func(i int) error {
		chunk, err := c.LoadChunk(i)
		if err != nil {
			return err
		}
		return visit(c.getChunkStart(i), chunk)
	})
}

// loadIntoMemory returns c as an in-memory column, for operations that read it more than once.
func (c *Column) loadIntoMemory(ctx context.Context) (*Column, error) {
	if c.memoryChunks != nil {
		return c, nil
	}
	chunks := make([]*Vector, len(c.endOffsets))
	if err := parallel.RunTasks(ctx, len(chunks), func(i int) (err error) {
		chunks[i], err = c.LoadChunk(i)
		return err
	}); err != nil {
		return nil, err
	}
	return FromVectors(c.Type, chunks), nil
}

// computePresenceMask returns, for each row, whether it is not None.
func (c *Column) computePresenceMask(ctx context.Context) ([]bool, error) {
	present := slices.Repeat([]bool{c.Type.Kind != Null}, c.Len())
	return present, c.scanChunks(ctx, func(start int, v *Vector) error {
		for i, null := range v.Nulls {
			present[start+i] = !null && v.Kind != Null
		}
		return nil
	})
}

// MapChunks scans the named columns and sets the columns in outputs. For each chunk,
// compute returns a vector per output.
func (t *Table) MapChunks(ctx context.Context, names []string, outputs []Field, compute func(Chunk) ([]*Vector, error)) (*Table, error) {
	computed := make([][]*Vector, t.CountChunks())
	err := t.ScanChunks(ctx, names, func(chunk Chunk) (err error) {
		computed[chunk.Index], err = compute(chunk)
		return err
	})
	for k := 0; k < len(outputs) && err == nil; k++ {
		chunks := make([]*Vector, len(computed))
		for i := range chunks {
			chunks[i] = computed[i][k]
		}
		t, err = t.WithColumn(outputs[k].Name, FromVectors(outputs[k].Type, chunks))
	}
	return t, err
}
