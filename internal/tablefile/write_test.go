package tablefile

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"evalsh/internal/parallel"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func writeToString(t *testing.T, name string, rows *table.Table) string {
	fsys := vfs.New(t.TempDir())
	checkNoError(WriteTable(t.Context(), fsys, name, rows))
	return string(mustSucceed(fsys.ReadFile(name)))
}

func TestWrite_EscapesFormulas(t *testing.T) {
	rows := readString(t, "t.json", `{"s":["=1+1"," @a","- item","-8","a;=b","'=x"],"n":[-1,2,3,4,5,6]}`, Options{})
	expected := "\"s\",n\n\"'=1+1\",-1\n\"' @a\",2\n\"'- item\",3\n\"-8\",4\n\"a;=b\",5\n\"''=x\",6\n"
	if got := writeToString(t, "t.csv", rows); got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
	for _, name := range []string{"t.csv", "t.xlsx"} {
		expectSameRows(t, readString(t, name, writeToString(t, name, rows), Options{}), rows)
	}
}

func TestWrite_IsDeterministic(t *testing.T) {
	const line = `{"id":18446744073709551616,"s":"a\r\n b","x":0.1,"l":[{"k":true}]}` + "\n"
	rows := readString(t, "t.jsonl", line, Options{})
	for _, name := range []string{"t.parquet", "t.jsonl.gz", "t.csv.zst", "t.json", "t.xlsx"} {
		if first := writeToString(t, name, rows); first != writeToString(t, name, rows) {
			t.Errorf("second write of %s: got %.200q, expected %.200q", name, writeToString(t, name, rows), first)
		}
	}
	if got := writeToString(t, "t.jsonl", rows); got != line {
		t.Errorf("got %s, expected %s", got, line)
	}
}

func TestWriteXLSX_PreservesValuesOrFails(t *testing.T) {
	rows := readString(t, "t.json", `{"s":["a\r\n b ","_x0041_","\u001b[0m<&>"],"x":[0.30000000000000004,1e300,null],"ok":[true,null,false]}`, Options{})
	expectSameRows(t, readString(t, "t.xlsx", writeToString(t, "t.xlsx", rows), Options{}), rows)
	long := mustSucceed(table.FromRows([]table.Dict{{{Key: "s", Value: strings.Repeat("x", 40_000)}}}))
	expectError(t, WriteTable(t.Context(), vfs.New(t.TempDir()), "t.xlsx", long), `column "s"`, "32767")
}

// A Spool that spills every part must match table.ConcatTables, also after its pages are copied to a file.
func TestSpool_MatchesConcatTables(t *testing.T) {
	tempDirectory, fsys := t.TempDir(), vfs.New(t.TempDir())
	t.Setenv("TMPDIR", tempDirectory)
	rapid.Check(t, func(rt *rapid.T) {
		chunks := make([]*table.Table, rapid.IntRange(1, 4).Draw(rt, "chunks"))
		for i := range chunks {
			chunks[i] = drawTable(rt, 2)
		}
		spool := Spool{usedBytes: maxSpoolMemoryBytes}
		checkNoError(parallel.RunTasks(t.Context(), len(chunks), func(i int) error {
			last := len(chunks) - 1 - i
			return spool.AddRows(t.Context(), 10*last, chunks[last])
		}))
		got, expected := mustSucceed(spool.BuildTable()), mustSucceed(table.ConcatTables(t.Context(), chunks...))
		expectSameRows(rt, got, expected)
		checkNoError(WriteTable(t.Context(), fsys, "t.parquet", got))
		expectSameRows(rt, mustSucceed(ReadTable(t.Context(), fsys, "t.parquet", Options{})), expected)
		if _, copied := mustSucceed(got.GetColumn("row")).Source.(chunkSource); !copied {
			rt.Fatalf("Source of column row: got %T, expected chunkSource", mustSucceed(got.GetColumn("row")).Source)
		}
	})
	if remaining := mustSucceed(os.ReadDir(tempDirectory)); len(remaining) > 0 {
		t.Errorf("temporary directory: got entries %v, expected none", remaining)
	}
}

func TestFormatYAML_RoundTripsValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := AppendJSON(nil, generateValues(t, 3).Draw(t, "value"))
		value := mustSucceed(ParseJSON(expected))
		if got := AppendJSON(nil, mustSucceed(ParseYAML(mustSucceed(FormatYAML(value))))); !bytes.Equal(got, expected) {
			t.Fatalf("got %s, expected %s", got, expected)
		}
	})
}
