package tablefile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// FuzzJSON compares ParseJSON with encoding/json on inputs that both accept.
func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,-0.5e3,"\u00e9\ud83d\ude00\n",null,true],"b":{"c":123456.789}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		value, err := ParseJSON(text)
		var got, expected any
		if json.Unmarshal(text, &expected) != nil || !utf8.Valid(text) {
			if err == nil && !json.Valid(text) && !bytes.ContainsAny(text, "NI\t") {
				t.Fatalf("ParseJSON(%q): got %v, expected a syntax error", text, value)
			}
			return
		}
		if err != nil {
			if !errors.Is(err, errTooDeep) && !strings.Contains(err.Error(), "twice") {
				t.Fatal(err)
			}
			return
		}
		again := AppendJSON(nil, value)
		checkNoError(json.Unmarshal(again, &got))
		if bigInteger := bytes.Count(again, []byte(`"`)) > bytes.Count(text, []byte(`"`)); !bigInteger && !reflect.DeepEqual(got, expected) {
			t.Fatalf("got %v, expected %v", got, expected)
		}
	})
}

// FuzzJSONL compares the vector parser with the value parser.
func FuzzJSONL(f *testing.F) {
	f.Add("{\"a\":1,\"b\":[{\"c\":\"x\"},null]}\n{\"b\":[{\"d\":2}],\"a\":2.5}\n{\"a\":\"x\",\"b\":null}")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parseRows(textBlock{text: []byte(text), line: 1}.parseLines)
		if err != nil || len(p.fields) == 0 || len(text) > 1000 || hasBigIntegers(table.Type{Fields: p.fields}) {
			return
		}
		var rows []table.Dict
		for s := (jsonScanner{text: []byte(text)}); !s.isAtEnd(); {
			rows = append(rows, mustSucceed(s.parseDict(0)))
		}
		expectSameRows(t, mustSucceed(concatParts([]tablePart{p})), mustSucceed(table.FromRows(rows)))
	})
}

// FuzzCSV compares the fields with encoding/csv, and requires the same table for every block size.
func FuzzCSV(f *testing.F) {
	f.Add("a,b\n1,\"x\"\"\ny\"\n2.5,z\n", uint8(3))
	f.Add("A title\n\na; b\r\n0,5; \"x\"\r\n", uint8(0))
	read := func(t *testing.T, text string, size int) (*table.Table, error) {
		r := &tableReader{options: Options{blockSize: size}}
		if err := errors.Join(inputFile{reader: r}.readCSV(t.Context(), strings.NewReader(text), false), r.assignColumnTypes(t.Context(), "t.csv", []string{"t.csv"})); err != nil {
			return nil, err
		}
		return r.spool.BuildTable()
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		expected, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if got := parseSample(dialect{delimiter: ','}, []byte(text), true).rows; err == nil && len(text) < sampleRows &&
			!strings.Contains("\n"+text, "\n\n") && !strings.Contains(text, "\r") && !reflect.DeepEqual(got, expected) {
			t.Fatalf("got %q, expected %q", got, expected)
		}
		unsplit, unsplitErr := read(t, text, blockBytes)
		split, splitErr := read(t, text, 1+int(size))
		if (unsplitErr == nil) != (splitErr == nil) {
			t.Fatalf("errors: got %v (1 block) and %v (several blocks), expected both or neither to be nil", unsplitErr, splitErr)
		}
		if unsplitErr == nil {
			expectSameRows(t, split, unsplit)
		}
	})
}

// FuzzParquet requires an error or complete rows, and never a panic.
func FuzzParquet(f *testing.F) {
	for _, name := range []string{"paged.none", "rare.pyarrow", "common.duckdb"} {
		f.Add(mustSucceed(os.ReadFile("testdata/" + name + ".parquet")))
	}
	fsys := vfs.New(f.TempDir())
	f.Fuzz(func(t *testing.T, data []byte) {
		checkNoError(os.WriteFile(fsys.GetAbsolutePath("t.parquet"), data, 0o600))
		file := mustSucceed(fsys.Open("t.parquet"))
		defer file.Close()
		if rows, _, err := OpenParquet(file); err == nil && rows.Len() < 10_000 {
			if all, err := rows.GetRows(); err == nil && len(all) != rows.Len() {
				t.Fatalf("got %d of %d rows, expected every row", len(all), rows.Len())
			}
		}
	})
}
