package table

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const lazyChunkCount = 10

// newLazyTable returns a lazy table with an int and a string column, and a counter of the string chunks read.
func newLazyTable() (*Table, *atomic.Int64) {
	n, _ := countChunkReads(newChunkedColumn(mapSlice(makeSequence(100*lazyChunkCount), func(i int) any { return int64(i * 37 % 1000) }), 100, false))
	text, reads := countChunkReads(newChunkedColumn(mapSlice(makeSequence(100*lazyChunkCount), func(i int) any { return fmt.Sprint(i) }), 100, false))
	return mustSucceed(New([]string{"n", "text"}, []*Column{n, text})), reads
}

func TestTable_DoesNotReadUnusedColumns(t *testing.T) {
	ctx, on := t.Context(), []string{"n"}
	tab, reads := newLazyTable()
	tab = mustSucceed(tab.WithColumn("m", mustSucceed(FromValues(make([]any, tab.Len())))))
	tab = mustSucceed(mustSucceed(mustSucceed(tab.WithConstant("c", "x")).SortBy(ctx, "-n")).SampleRows(900, 1))
	tab = mustSucceed(mustSucceed(ConcatTables(ctx, tab.TakeFirstRows(500), tab.SliceRows(500, 900))).DropDuplicates(ctx, "n"))
	tab = mustSucceed(mustSucceed(tab.JoinTable(ctx, mustSucceed(tab.SelectColumns("n")), Join{Left: on, Right: on, How: "outer"})).FilterRows(ctx, "c", "x"))
	if rows := mustSucceed(mustSucceed(tab.DropColumns("text")).GetRows()); len(rows) != 900 || reads.Load() != 0 {
		t.Fatalf("got %d rows after reading %d chunks of text, expected 900 after none", len(rows), reads.Load())
	}
}

func TestTable_BoundsChunkReads(t *testing.T) {
	for name, c := range map[string]struct {
		maxReads  int64
		operation func(*Table) *Table
	}{
		"head":        {2, func(tab *Table) *Table { return tab.TakeFirstRows(150) }},
		"sort":        {lazyChunkCount * 3 / 2, func(tab *Table) *Table { return mustSucceed(tab.SortBy(t.Context(), "n")) }},
		"top of sort": {2, func(tab *Table) *Table { return mustSucceed(tab.SortBy(t.Context(), "n")).TakeFirstRows(2) }},
		"sorted preview": {2, func(tab *Table) *Table {
			sorted := mustSucceed(tab.SortBy(t.Context(), "-n"))
			mustSucceed(sorted.GetRow(0))
			mustSucceed(sorted.GetRow(1))
			return tab.TakeFirstRows(0)
		}},
		"random access": {2 * lazyChunkCount, func(tab *Table) *Table {
			for i := range 5000 {
				mustSucceed(tab.GetRow(i * 137 % tab.Len()))
				mustSucceed(tab.GetRow(0))
			}
			return tab.TakeFirstRows(0)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tab, reads := newLazyTable()
			mustSucceed(c.operation(tab).GetRows())
			if reads.Load() > c.maxReads {
				t.Errorf("chunk reads of %s: got %d, expected at most %d", name, reads.Load(), c.maxReads)
			}
		})
	}
}

func TestGetRows_DoesNotCacheChunks(t *testing.T) {
	tab, reads := newLazyTable()
	mustSucceed(tab.GetRows())
	mustSucceed(tab.GetRows())
	if reads.Load() != 2*lazyChunkCount {
		t.Fatalf("chunk reads in 2 passes: got %d, expected %d", reads.Load(), 2*lazyChunkCount)
	}
}

func measureAllocatedBytes(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestFromRows_AllocatesLinearlyForSparseKeys(t *testing.T) {
	const n = 20_000
	rows := mapSlice(makeSequence(n), func(i int) Dict { return Dict{{fmt.Sprint("k", i), i}} })
	if bytes := measureAllocatedBytes(func() {
		flat := mustSucceed(FromRows(rows))
		nested := mustSucceed(FromRows(mapSlice(rows, func(row Dict) Dict { return Dict{{"d", row}} })))
		if a, b := mustSucceed(mustSucceed(flat.GetColumn("k7")).GetValue(7)), mustSucceed(mustSucceed(nested.GetColumn("d.k7")).GetValue(7)); a != int64(7) || b != a {
			t.Errorf("got %v and %v, expected 7", a, b)
		}
	}); bytes > 4000*n {
		t.Errorf("allocated %d bytes for %d entries, expected at most 4,000 per entry", bytes, n)
	}
}

func TestWithConstant_StoresValueOnce(t *testing.T) {
	tab := mustSucceed(New([]string{"a"}, []*Column{FromFloats(make([]float64, 100*ChunkRows))}))
	if bytes := measureAllocatedBytes(func() {
		g := mustSucceed(mustSucceed(tab.WithConstant("c", strings.Repeat("x", 1000))).GetColumn("c"))
		for i := range tab.CountChunks() {
			mustSucceed(g.LoadChunk(i))
		}
	}); bytes > uint64(tab.Len()) {
		t.Errorf("allocated %d bytes for %d rows, expected at most 1 per row", bytes, tab.Len())
	}
}

func TestTakeRows_DoesNotOverflowWithLongStrings(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	tab := mustSucceed(FromRows([]Dict{{{"text", long}, {"list", []any{long}}}, {{"text", ""}}}))
	repeated := tab.TakeRows(make([]int, 5000))
	for _, c := range repeated.columns {
		if chunk := mustSucceed(c.LoadChunk(0)); !strings.Contains(FormatValue(chunk.GetValue(chunk.Len-1)), long) {
			t.Errorf("%s value: got %d bytes, expected a substring of %d bytes", c.Type.Kind, len(FormatValue(chunk.GetValue(chunk.Len-1))), len(long))
		}
	}
	if c := mustSucceed(FromValues(slices.Repeat([]any{long}, 70))); len(c.endOffsets) != 2 {
		t.Errorf("chunk count for 70 MiB of text: got %d, expected 2", len(c.endOffsets))
	}
}

func TestTable_PropagatesSourceAndContextErrors(t *testing.T) {
	broken := NewColumn(Type{Kind: Int}, []int{2}, SourceFunc(func(int) (*Vector, error) { return nil, errors.New("file changed") }))
	tab := mustSucceed(New([]string{"a"}, []*Column{broken}))
	_, err := tab.TakeRows([]int{1, 0}).GetRows()
	expectError(t, err, "file changed")
	_, err = tab.SortBy(t.Context(), "a")
	expectError(t, err, "file changed")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	tab, _ = newLazyTable()
	_, err = tab.DropDuplicates(ctx)
	expectError(t, err, "canceled")
}

func TestEncodeDictionary_PreservesValues(t *testing.T) {
	for _, kinds := range []int{1, 7, 900, 5000} {
		values := mapSlice(makeSequence(5000), func(i int) any {
			return []any{nil, "", fmt.Sprint(i % kinds), fmt.Sprint("longer than a short key ", i%kinds)}[min(i%11, 2+i%2)]
		})
		compact := buildVector(Type{Kind: String}, values).EncodeDictionary()
		if got := mapSlice(makeSequence(len(values)), compact.GetValue); !slices.Equal(got, values) {
			t.Errorf("EncodeDictionary with %d distinct values: got %v, expected %v", kinds, got, values)
		}
		if isDictionary := compact.Codes != nil; isDictionary != (kinds < 5000) {
			t.Errorf("%d distinct values: got isDictionary = %v, expected %v", kinds, isDictionary, kinds < 5000)
		}
	}
}
