package tablefile

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// getFixtureRows returns, for each family of fixtures, the values that testdata/make.py passed to the other writers.
func getFixtureRows() map[string]string {
	var paged []string
	for i := range 300 {
		s := fmt.Sprintf(`"row %d"`, i)
		if i%7 == 0 {
			s = "null"
		}
		paged = append(paged, fmt.Sprintf(`{"n":%d,"x":%s,"s":%s,"b":%t,"l":%s}`, i*i, AppendJSON(nil, float64(i)/4), s, i%3 == 0, []string{"[]", "[0]", "[0,1]"}[i%3]))
	}
	return map[string]string{
		"paged": strings.Join(paged, " "),
		"common": `{"text":"naïve","small":-128,"count":0,"id":9007199254740993,"hash":"1","half":0.5,"score":0.1,"ok":true,"arm":"control",` +
			`"day":"2024-02-29","at":"2024-02-29T01:02:03.000004Z","local":"1969-12-31T23:59:59.999000","cost":1.1,"exact":"12345678901234567890.123",` +
			`"roomy":0.125,"raw":"` + "\uFFFD" + `\u0000","grid":[[1,null],[],null],"turns":[{"role":"user","tokens":[1,2]},null],"usage":{"z":1,"a":null}} ` +
			`{"text":null,"small":null,"count":null,"id":null,"hash":null,"half":null,"score":null,"ok":null,"arm":null,"day":null,"at":null,` +
			`"local":null,"cost":null,"exact":null,"roomy":null,"raw":null,"grid":null,"turns":null,"usage":null} ` +
			`{"text":"","small":127,"count":4294967295,"id":-9223372036854775808,"hash":"18446744073709551615","half":-2.25,"score":1e+300,"ok":false,` +
			`"arm":"control","day":"1969-12-31","at":"2500-01-01T00:00:00.000000Z","local":"2024-01-01T00:00:00.000000","cost":-0.01,"exact":"-1.000",` +
			`"roomy":7.0,"raw":"","grid":[],"turns":[{"role":null,"tokens":null}],"usage":{"z":null,"a":"x"}}`,
		"rare": `{"tags":{"b":1,"a":null},"votes":[{"key":1,"value":"x"}],"clock":"01:02:03.004","nanos":"1970-01-01T00:00:00.000000001",` +
			`"uuid":"00000000-0000-0000-0000-000000000001","nothing":null,"tiny":1.5} ` +
			`{"tags":null,"votes":null,"clock":null,"nanos":null,"uuid":null,"nothing":null,"tiny":null} ` +
			`{"tags":{},"votes":[],"clock":"23:59:59.000","nanos":"1969-12-31T23:59:59.999999999","uuid":"ffffffff-ffff-ffff-ffff-ffffffffffff","nothing":null,"tiny":-0.25}`,
	}
}

// If EVALSH_PYTHON names an interpreter with the other Parquet libraries, they also read the rewritten files.
func TestRead_RoundTripsParquetFromOtherWriters(t *testing.T) {
	fixtures, dir := vfs.New("testdata"), t.TempDir()
	for _, name := range mustSucceed(fixtures.ExpandPath("*.parquet")) {
		family, _, _ := strings.Cut(name, ".")
		original := mustSucceed(ReadTable(t.Context(), fixtures, name, Options{}))
		if got, expected := formatRows(original), getFixtureRows()[family]; got != expected {
			t.Errorf("%s:\ngot  %s\nexpected %s", name, got, expected)
		}
		if err := WriteTable(t.Context(), vfs.New(dir), name, original); err != nil {
			t.Fatal(err)
		}
		expectSameRows(t, mustSucceed(ReadTable(t.Context(), vfs.New(dir), name, Options{})), original)
	}
	if python := os.Getenv("EVALSH_PYTHON"); python != "" {
		if output, err := exec.Command(python, "testdata/make.py", "check", dir).CombinedOutput(); err != nil {
			t.Errorf("make.py check: got %v, expected exit status 0; output:\n%s", err, output)
		}
	}
}

func TestWriteParquet_IsReadableByParquetGo(t *testing.T) {
	type row struct {
		Arm  *string `parquet:"arm"`
		N    *int64  `parquet:"n"`
		Tags []int64 `parquet:"tags,list,optional"`
	}
	var file bytes.Buffer
	rows := readString(t, "t.jsonl", `{"arm":"a","n":1,"tags":[1,2]}`+"\n"+strings.Repeat(`{"arm":"a"}`+"\n", 3), Options{})
	if err := WriteParquet(t.Context(), &file, rows, map[string]string{"version": "1"}); err != nil {
		t.Fatal(err)
	}
	got := mustSucceed(parquet.Read[row](bytes.NewReader(file.Bytes()), int64(file.Len())))
	if len(got) != 4 {
		t.Fatalf("got %d rows, expected 4", len(got))
	}
	expected := []row{{Arm: new("a"), N: new(int64(1)), Tags: []int64{1, 2}}, {Arm: new("a")}, {Arm: new("a")}, {Arm: new("a")}}
	if diff := cmp.Diff(expected, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	checkNoError(os.WriteFile(path, file.Bytes(), 0o600))
	opened := mustSucceed(os.Open(path))
	defer opened.Close()
	if _, metadata, err := OpenParquet(opened); err != nil || metadata["version"] != "1" {
		t.Errorf("got metadata %v, %v, expected version 1", metadata, err)
	}
}

func TestRead_DetectsInPlaceModification(t *testing.T) {
	fsys, rows := vfs.New(t.TempDir()), readString(t, "t.csv", "a,b\n1,x\n2,y\n", Options{})
	checkNoError(WriteTable(t.Context(), fsys, "t.parquet", rows))
	first, lazy := mustSucceed(fsys.ReadFile("t.parquet")), mustSucceed(ReadTable(t.Context(), fsys, "t.parquet", Options{}))
	checkNoError(WriteTable(t.Context(), fsys, "t.parquet", lazy))
	if !bytes.Equal(first, mustSucceed(fsys.ReadFile("t.parquet"))) {
		t.Errorf("rewritten t.parquet: got different contents, expected the original %d bytes", len(first))
	}
	expectSameRows(t, lazy, rows)

	lazy = mustSucceed(ReadTable(t.Context(), fsys, "t.parquet", Options{}))
	checkNoError(os.WriteFile(fsys.GetAbsolutePath("t.parquet"), first, 0o600))
	checkNoError(os.Chtimes(fsys.GetAbsolutePath("t.parquet"), time.Time{}, time.Unix(1, 0)))
	_, err := lazy.GetRows()
	expectError(t, err, "t.parquet", "has changed")
	expectError(t, WriteTable(t.Context(), fsys, "t.parquet", lazy), "has changed")
	if remaining := mustSucceed(fsys.ExpandPath(".")); len(remaining) != 1 || !bytes.Equal(first, mustSucceed(fsys.ReadFile("t.parquet"))) {
		t.Errorf("files after a failed write: got %v, expected only the unmodified t.parquet", remaining)
	}
}

func TestWriteParquet_RoundTripsEmptyAndDeepTables(t *testing.T) {
	deep := strings.Repeat(`[{"a":`, 60) + "1" + strings.Repeat("}]", 60)
	for _, rows := range []*table.Table{
		readString(t, "t.csv", "a,b\n", Options{}),
		readString(t, "t.json", "[]", Options{}),
		readString(t, "t.jsonl", `{"deep":`+deep+`,"empty":{},"a.b":[]}`, Options{}),
	} {
		fsys := vfs.New(t.TempDir())
		checkNoError(WriteTable(t.Context(), fsys, "t.parquet", rows))
		roundTripped := mustSucceed(ReadTable(t.Context(), fsys, "t.parquet", Options{}))
		expectSameRows(t, roundTripped, rows)
		if fmt.Sprint(roundTripped.GetColumnNames()) != fmt.Sprint(rows.GetColumnNames()) {
			t.Errorf("got columns %v, expected %v", roundTripped.GetColumnNames(), rows.GetColumnNames())
		}
	}
}

func TestWrite_ReplacesInvalidUTF8(t *testing.T) {
	rows := mustSucceed(table.FromRows([]table.Dict{{{Key: "s", Value: "a\xc3"}}, {{Key: "s", Value: "\xa9b"}}}))
	for _, name := range []string{"t.parquet", "t.jsonl", "t.csv", "t.xlsx"} {
		fsys := vfs.New(t.TempDir())
		checkNoError(WriteTable(t.Context(), fsys, name, rows))
		if got := mustSucceed(mustSucceed(mustSucceed(ReadTable(t.Context(), fsys, name, Options{})).GetColumn("s")).GetValues()); got[0] != "a\uFFFD" || got[1] != "\uFFFDb" {
			t.Errorf("%s: got %q, expected U+FFFD for each invalid byte", name, got)
		}
	}
}
