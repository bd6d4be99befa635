package tablefile

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func BenchmarkFormats(b *testing.B) {
	words, random := strings.Fields("first we add the two and then check what is left über"), rand.New(rand.NewPCG(1, 1))
	var text bytes.Buffer
	for row := range 20_000 {
		fmt.Fprintf(&text, `{"item":"item-%d","repeat":%d,"latency_ms":%.1f,"output":"`, row/5, row%5, 1000*random.Float64())
		for range 100 {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		text.WriteString("\\nSo, \\\"4\\\".\"}\n")
	}
	rows, fsys := readString(b, "t.jsonl", text.String(), Options{}), vfs.New(b.TempDir())
	for _, name := range []string{"t.parquet", "t.jsonl", "t.csv"} {
		checkNoError(WriteTable(b.Context(), fsys, name, rows))
		b.Run("read "+name, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				roundTripped := mustSucceed(ReadTable(b.Context(), fsys, name, Options{}))
				checkNoError(roundTripped.ScanChunks(b.Context(), roundTripped.GetColumnNames(), func(table.Chunk) error { return nil }))
			}
		})
	}
	b.Run("write t.parquet", func(b *testing.B) {
		b.SetBytes(int64(text.Len()))
		for b.Loop() {
			checkNoError(WriteParquet(b.Context(), io.Discard, rows, nil))
		}
	})
}
