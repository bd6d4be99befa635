// Package table implements immutable typed columns and relational operations on them.
//
// A column is a sequence of chunks, each a [Vector] that a [Source] supplies on demand. [Table.ScanChunks] and
// [Table.MapChunks] process chunks independently, so a column of long strings need not fit in memory.
//
// A single value is nil, bool, int64, float64, string, []any or [Dict].
package table

// Entry is one key of a Dict with its value.
type Entry struct {
	Key   string
	Value any
}

// Dict is a row or nested object, with its keys in order.
type Dict []Entry

// Get returns the value of key, and whether d contains key.
func (d Dict) Get(key string) (any, bool) {
	for _, e := range d {
		if e.Key == key {
			return e.Value, true
		}
	}
	return nil, false
}

// DereferenceOrNil returns the value that p points to, or nil.
func DereferenceOrNil[T bool | int64 | float64 | string](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}
