package tablefile

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/parallel"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// maxSpoolMemoryBytes is the size of the rows that a Spool stores in memory.
const maxSpoolMemoryBytes = 32 << 20

// Spool collects chunks of rows into one table. It stores up to maxSpoolMemoryBytes in memory, and spills the rest as
// Parquet row groups to an unlinked temporary file, which is freed when the process exits. It is safe for concurrent
// use, and its zero value is empty.
type Spool struct {
	mutex     sync.Mutex
	parts     []spooledPart
	usedBytes int // bytes of rows added, minus any extra allowance
	file      *os.File
	size      int64
}

type spooledPart struct {
	tablePart
	fileIndex, position int
	isUntyped           bool // the columns are CSV strings whose types are not yet inferred
}

// AddRows adds rows, ideally a few megabytes per call. BuildTable orders the calls by position, which need not be
// consecutive. Columns and their types may differ between calls.
func (s *Spool) AddRows(ctx context.Context, position int, rows *table.Table) error {
	parts, err := splitIntoParts(ctx, rows)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = s.addPart(spooledPart{tablePart: parts[i], position: position}, false)
	}
	return err
}

// addPart stores p in memory or spills it. If isValidUTF8 is set, its strings are not validated again.
func (s *Spool) addPart(p spooledPart, isValidUTF8 bool) error {
	rows, err := p.loadRows()
	if err != nil {
		return err
	}
	size := rows.EstimateSize()
	s.mutex.Lock()
	s.usedBytes += size
	spill := s.usedBytes > maxSpoolMemoryBytes
	s.mutex.Unlock()
	p.tablePart = newMemoryPart(table.Type{Fields: p.fields}, rows)
	codec := format.Zstd
	if p.isUntyped {
		codec = format.Uncompressed // much faster, but WriteParquet cannot copy such pages
	}
	for k := 0; spill && k < len(p.fields); k++ {
		if p.chunks[k], err = s.spillColumn(p.fields[k], rows.Fields[k], isValidUTF8, codec); err != nil {
			return err
		}
	}
	s.appendPart(p)
	return nil
}

// isFull reports whether all further rows will be spilled.
func (s *Spool) isFull() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.usedBytes > maxSpoolMemoryBytes
}

func (s *Spool) appendPart(p spooledPart) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.parts = append(s.parts, p)
}

func (s *Spool) spillColumn(field table.Field, v *table.Vector, isValidUTF8 bool, codec format.CompressionCodec) (columnChunk, error) {
	node, err := buildSchemaNode(field)
	if err != nil {
		return columnChunk{}, err
	}
	encoded, err := encodeColumn(node, v, isValidUTF8, codec)
	if err != nil {
		return columnChunk{}, fmt.Errorf("column %q: %w", field.Name, err)
	}
	file, offset, err := s.allocateRange(len(encoded.data))
	if err == nil {
		_, err = file.WriteAt(encoded.data, offset)
	}
	if err != nil {
		return columnChunk{}, fmt.Errorf("cannot write a temporary file in %s: %w; free disk space there, or set TMPDIR", os.TempDir(), err)
	}
	stored := &storedColumn{file: file, offset: offset, size: int64(len(encoded.data)), leaves: encoded.leaves}
	rows := v.Len
	c := columnChunk{fetchVector: func() (*table.Vector, error) {
		node, _ := buildSchemaNode(field) // succeeded above; too large to retain for every chunk
		v, err := stored.decodeVector(node, rows)
		if err != nil {
			return nil, err
		}
		return castVector(v, field.Type), nil
	}}
	if codec == format.Zstd {
		c.storedColumn = stored
	}
	return c, nil
}

// allocateRange reserves size bytes in the temporary file, creating it on first use.
func (s *Spool) allocateRange(size int) (file *os.File, offset int64, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil {
		s.file, err = vfs.CreateTempFile()
	}
	offset = s.size
	s.size += int64(size)
	return s.file, offset, err
}

// BuildTable returns all rows added. Spilled columns are loaded on access.
func (s *Spool) BuildTable() (*table.Table, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	slices.SortStableFunc(s.parts, func(a, b spooledPart) int {
		return cmp.Or(a.fileIndex-b.fileIndex, cmp.Compare(a.position, b.position))
	})
	parts := make([]tablePart, len(s.parts))
	err := parallel.RunTasks(context.Background(), len(parts), func(i int) error {
		parts[i] = s.parts[i].tablePart
		for k, c := range parts[i].chunks {
			if c.vector != nil {
				parts[i].chunks[k].vector = c.vector.EncodeDictionary()
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return concatParts(parts)
}
