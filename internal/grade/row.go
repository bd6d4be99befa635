package grade

import (
	"strconv"
	"unsafe"

	"evalsh/internal/table"
)

// Row is the record being graded. It loads a column on first access.
type Row struct {
	Index  int    // in the table
	Output []byte // without inline reasoning; nil if it is None

	table         *table.Table
	cache         *tableCache
	chunk         table.Chunk
	rowIndex      int // in the chunk
	names         []string
	vectors       []*table.Vector
	scratchBuffer []byte
	err           error // of the first column that failed to load
}

// getVector returns the current chunk of the column name, which is all None if the table lacks it.
func (r *Row) getVector(name string) *table.Vector {
	for k, loaded := range r.names {
		if loaded == name {
			return r.vectors[k]
		}
	}
	v := &table.Vector{Len: r.chunk.Len}
	if column, err := r.table.GetColumn(name); err == nil {
		if loaded, err := column.LoadChunk(r.chunk.Index); err == nil {
			v = loaded
		} else if r.err == nil {
			r.err = err
		}
	}
	r.names = append(r.names, name)
	r.vectors = append(r.vectors, v)
	return v
}

// GetValue returns the record's value in a column, or nil if there is no such column.
func (r *Row) GetValue(column string) any { return r.getVector(column).GetValue(r.rowIndex) }

// HasColumn reports whether the records have a column.
func (r *Row) HasColumn(column string) bool { return r.table.HasColumn(column) }

// GetText returns the record's value in a column as text, which is empty for None.
func (r *Row) GetText(column string) string {
	return string(getCellText(r.getVector(column), r.rowIndex))
}

// getScalar returns the current cell of vector as text, without allocating, if it is a string or an int, and
// otherwise nil. The text is valid until the next call.
func (r *Row) getScalar(vector *table.Vector) ([]byte, table.Kind) {
	switch {
	case vector.IsNull(r.rowIndex):
	case vector.Kind == table.String:
		return vector.GetBytes(r.rowIndex), table.String
	case vector.Kind == table.Int:
		r.scratchBuffer = strconv.AppendInt(r.scratchBuffer[:0], vector.Ints[r.rowIndex], 10)
		return r.scratchBuffer, table.Int
	}
	return nil, table.Null
}

// getCellText returns cell i of vector as text. It returns nil only for None.
func getCellText(vector *table.Vector, i int) []byte {
	if vector.IsNull(i) {
		return nil
	}
	if vector.Kind != table.String {
		return append([]byte{}, table.FormatValue(vector.GetValue(i))...)
	}
	if text := vector.GetBytes(i); text != nil {
		return text
	}
	return []byte{}
}

// viewAsString returns b as a string without copying it. b must never be modified.
func viewAsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
