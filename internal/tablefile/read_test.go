package tablefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"evalsh/internal/sharedtest"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func checkNoError(err error) { mustSucceed(0, err) }

func tryReadString(t testing.TB, name, text string, options Options) (*table.Table, error) {
	fsys := vfs.New(t.TempDir())
	checkNoError(os.WriteFile(fsys.GetAbsolutePath(name), []byte(text), 0o600))
	return ReadTable(t.Context(), fsys, name, options)
}

func readString(t testing.TB, name, text string, options Options) *table.Table {
	t.Helper()
	rows, err := tryReadString(t, name, text, options)
	if err != nil {
		t.Fatalf("reading %.80q: got %v, expected no error", text, err)
	}
	return rows
}

// formatRows returns the rows of t as space-separated JSON objects.
func formatRows(t *table.Table) string {
	var rows []string
	for _, row := range mustSucceed(t.GetRows()) {
		rows = append(rows, string(AppendJSON(nil, row)))
	}
	return strings.Join(rows, " ")
}

func expectError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, expected one with %q", err, word)
		}
	}
}

func TestRead_AcceptsCommonDialects(t *testing.T) {
	const expected = `{"id":"007","q":"hi, é","score":0.5} {"id":"8","q":null,"score":1.0}`
	const csv = "id,q,score\n007,\"hi, é\",0.5\n8,,1\n"
	const jsonl = `{"id":"007","q":"hi, \u00e9","score":0.5}` + "\n" + `{"score":1,"id":"8","q":NaN}` + "\n"
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, text := range map[string]string{
		"plain.csv":      csv,
		"bom-crlf.csv":   "\uFEFF" + strings.ReplaceAll(csv, "\n", "\r\n"),
		"cr.csv":         strings.ReplaceAll(csv, "\n", "\r"),
		"utf16.CSV":      mustSucceed(utf16.String(csv)),
		"semicolons.csv": "id;q;score\n007;hi, é;0,5\n8;;1",
		"hint.csv":       "sep=|\nid|q|score\n007|hi, é|0.5\n8||1",
		"tabs.csv":       "id\tq\tscore\n007\thi, é\t0.5\n8\t\t1\n",
		"title.csv":      "Scores for March\n\n" + csv,
		"titles.csv":     "Scores,,\nExported: today,,\n,,\n" + csv + ",,\n\n",
		"groups.csv":     "Case,,\n" + csv,
		"empty-rows.csv": "\nid,q,score\n\n007,\"hi, é\",0.5\n,,\n8,,1\n \n",
		"spaces.csv":     "id, q, score\n007, \"hi, é\", 0.5\n8, , 1\n",
		"quoted.csv":     `"id","q","score"` + "\n" + `"007","hi, é","0.5"` + "\n" + `"8","","1"`,
		"trailing.csv":   "id,q,score,,\n007,\"hi, é\",0.5,,\n8,,1\n",
		"plain.jsonl":    jsonl,
		"bom.jsonl":      "\uFEFF\r\n" + strings.ReplaceAll(jsonl, "\n", "\r\n\r\n"),
		"utf16.ndjson":   mustSucceed(utf16.String(jsonl)),
		"lines.json":     jsonl,
		"list.json":      "[" + strings.Replace(jsonl, "\n", ",", 1) + "]",
		"wrapped.json":   `{"canary":"x","tags":[1],"outputs":[` + strings.Replace(jsonl, "\n", ",", 1) + "]}",
		"columns.json":   `{"id":["007","8"],"q":["hi, é",null],"score":[0.5,1]}`,
		"list.yaml":      "- id: 007\n  q: hi, é\n  score: .5\n- {id: '8', score: 1}\n",
		"documents.yml":  "id: 007\nq: hi, é\nscore: 0.5\n---\nid: '8'\n<<: {id: 9, score: 1}\n---\n",
	} {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{0, 1} {
				if got := formatRows(readString(t, name, text, Options{blockSize: size})); got != expected {
					t.Errorf("%s in blocks of %d: got %s, expected %s", name, size, got, expected)
				}
			}
		})
	}
}

func TestRead_InfersLosslessTypes(t *testing.T) {
	for _, c := range []struct{ format, cells, expected string }{
		{"jsonl", `1 2.5`, `[1.0,2.5]`},
		{"jsonl", `1 2.5 "x" true`, `[1,2.5,"x",true]`},
		{"jsonl", `9007199254740993 0.5`, `[9007199254740993,0.5]`},
		{"jsonl", `0.5 9007199254740993`, `[0.5,9007199254740993]`},
		{"jsonl", `1 null 18446744073709551616 2`, `["1",null,"18446744073709551616","2"]`},
		{"jsonl", `{"n":[1]} {"n":[18446744073709551616]}`, `[{"n":["1"]},{"n":["18446744073709551616"]}]`},
		{"jsonl", `null {"a":1} {"b":[]} {"b":["x"]}`, `[null,{"a":1,"b":null},{"a":null,"b":[]},{"a":null,"b":["x"]}]`},
		{"jsonl", `{"a":1} "x" [1]`, `[{"a":1},"x",[1]]`},
		{"jsonl", `NaN -Infinity 1e-7 "\ud83d\ude00\ud83d"`, `[null,-1e999,1e-07,"😀` + "\uFFFD" + `"]`},
		{"csv", `1 2.50 x`, `["1","2.50","x"]`},
		{"csv", `1 NA 2.5 NaN`, `[1.0,null,2.5,null]`},
		{"csv", `NA yes`, `["NA","yes"]`},
		{"csv", `9007199254740993 1`, `[9007199254740993,1]`},
		{"csv", `9007199254740993 0.5`, `["9007199254740993","0.5"]`},
		{"csv", `1 18446744073709551616`, `["1","18446744073709551616"]`},
		{"csv", `TRUE false`, `[true,false]`},
		{"csv", `"1" "2"`, `["1","2"]`},
		{"csv", `"1,234" +1 0x10 1_000`, `["1,234","+1","0x10","1_000"]`},
		{"csv", `"1,2,3" 4`, `["1,2,3","4"]`},
		{"csv", `"$5" 4`, `["$5","4"]`},
		{"csv", `0.5 1.250 01.5`, `["0.5","1.250","01.5"]`},
		{"csv", `1.250 3`, `[1.25,3.0]`},
		{"csv", `"'+'" 5"`, `["'+'","5\""]`},
		{"yaml", `1 18446744073709551616`, `["1","18446744073709551616"]`},
		{"yaml", `no 0x1F 1_000 2024-01-02 18446744073709551616 1e3`, `["no","0x1F","1_000","2024-01-02","18446744073709551616",1000.0]`},
	} {
		t.Run(c.format+" "+c.cells, func(t *testing.T) {
			text := map[string]string{"csv": "v,k\n"}[c.format]
			for cell := range strings.FieldsSeq(c.cells) {
				text += fmt.Sprintf(map[string]string{"jsonl": `{"v":%s}`, "csv": "%s,0", "yaml": "- v: %s"}[c.format]+"\n", cell)
			}
			for _, size := range []int{0, 1} {
				rows := readString(t, "t."+c.format, text, Options{blockSize: size})
				if got := string(AppendJSON(nil, mustSucceed(mustSucceed(rows.GetColumn("v")).GetValues()))); got != c.expected {
					t.Errorf("%s %s in blocks of %d: got %s, expected %s", c.format, c.cells, size, got, c.expected)
				}
			}
		})
	}
}

func TestRead_AppliesOptions(t *testing.T) {
	for _, c := range []struct {
		name, text string
		options    Options
		expected   string
	}{
		{"t.txt", "a b\n1 2", Options{Format: "csv", Delimiter: " "}, `{"a":1,"b":2}`},
		{"t.csv", "x,y\na,b\n1,2", Options{Skip: new(1), Text: []string{"a"}}, `{"a":"1","b":2}`},
		{"t.csv", "1,2\n", Options{Columns: []string{"a", "b"}}, `{"a":1,"b":2}`},
		{"t.csv", "a;b\n1,234;x", Options{Decimal: ","}, `{"a":1.234,"b":"x"}`},
		{"t.csv", ",a\n0,1", Options{}, `{"column_1":0,"a":1}`},
		{"t.tsv", "a\tb\n\"Hi\" she said\t1", Options{IsQuotingDisabled: true}, `{"a":"\"Hi\" she said","b":1}`},
		{"t.json", `{"a":[{"n":1}],"b":{"c":[{"n":2}]}}`, Options{Key: "b.c", FileColumn: "file"}, `{"n":2,"file":"t.json"}`},
		{"t.json", `{"a":[{"n":1},{"n":18446744073709551616}]}`, Options{}, `{"n":"1"} {"n":"18446744073709551616"}`},
		{"t.json", `{"accuracy":72.8}`, Options{}, `{"accuracy":72.8}`},
	} {
		t.Run(c.name+" "+c.text, func(t *testing.T) {
			if got := formatRows(readString(t, c.name, c.text, c.options)); got != c.expected {
				t.Errorf("%q with %+v: got %s, expected %s", c.text, c.options, got, c.expected)
			}
		})
	}
}

func TestRead_RejectsMalformedFiles(t *testing.T) {
	var wide, aliasBomb strings.Builder
	for k := range MaxColumns + 1 {
		fmt.Fprintf(&wide, "{\"k%d\":1}\n", k)
	}
	aliasBomb.WriteString("a0: &a0 [x]\n")
	for k := range 30 {
		fmt.Fprintf(&aliasBomb, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", k+1, k)
	}
	for _, c := range []struct{ name, text, expected string }{
		{"t.csv", "a,b\n\"x\ny\",1\n1,2,3\n", "line 4: got 3 fields, expected the header's 2"},
		{"t.csv", "a,b\nx,y,z\nu,v,w\n", "line 2: got 3 fields"},
		{"t.csv", "a\nx,y\nu,v\n", "line 2: got 2 fields"},
		{"t.csv", "a,b\n1,2,\n", "line 2: got 3 fields"},
		{"t.csv", "a,b\n1,2\n3", "line 3: got 1 fields, expected the header's 2"},
		{"t.csv", "a,b\n1,\"x\n2,y\n", "line 2: a quoted field never closes"},
		{"t.csv", "a,b\n1,\"x\"y\n", "line 2: text follows a closing quote"},
		{"t.csv", "a,b,a\n1,2,3\n", `line 1: columns 1 and 3 are both named "a"`},
		{"t.csv", "a,b\n1,caf\xe9\n", "line 2: the text is not valid UTF-8"},
		{"t.csv", "a\x00,\x00b\x00", "UTF-16"},
		{"t.csv", strings.Repeat("a,", MaxColumns+1), "more than 4096 columns"},
		{"t.jsonl", "{\"a\":1}\n{\"a\":\"x\n{\"a\":3}\n{", "line 2: the JSON ends in the middle"},
		{"t.jsonl", "{\"a\":1}\n{\"a\":{\"b\":null,\"b\":2}}", `line 2: the key "b" appears twice`},
		{"t.jsonl", "{\"a\":1}\n7", "line 2: not valid JSON"},
		{"t.jsonl", `{"a":007}`, "line 1: not valid JSON"},
		{"t.jsonl", "\f", "line 1: not valid JSON"},
		{"t.jsonl", `{"a":"\x"}`, "expected an escape"},
		{"t.jsonl", "{\"a\":\"caf\xe9 au lait\"}", "line 1: the text is not valid UTF-8"},
		{"t.jsonl", "[\n{\"a\":1}]", `format = "json"`},
		{"t.jsonl", `{"a":` + strings.Repeat("[", 1<<20), "nested more than 200"},
		{"t.jsonl", wide.String(), "more than 4096 columns"},
		{"t.jsonl", wide.String()[:strings.Index(wide.String(), `{"k2000"`)] + strings.Repeat("{}\n", 40_000), "share almost none"},
		{"t.jsonl", "{}\n", "no columns"},
		{"t.jsonl.gz", "{}\n", "not a gzip file"},
		{"t.json", "[{\"a\":1},\n{\"a\":2}", "line 2: the JSON ends"},
		{"t.json", `{"a":[{"n":1}],"b":[{"n":2}]}`, `key = "a"`},
		{"t.json", `{"a":[{"n":1},2]}`, "row 2: got 2, expected an object"},
		{"t.yaml", "- a: 1\n  a: 2\n", `line 1: the key "a" appears twice`},
		{"t.yaml", "a: &a [*a]", "nested more than"},
		{"t.yaml", aliasBomb.String(), "aliases expand"},
		{"t.parquet", "PAR1 and no more", "not a Parquet file"},
		{"t.xlsx", "a,b", "not an xlsx workbook"},
		{"t.csv", "", "the file is empty"},
		{"t.txt", "a,b", `format = "csv"`},
	} {
		t.Run(c.name+" "+c.expected, func(t *testing.T) {
			_, err := tryReadString(t, c.name, c.text, Options{})
			expectError(t, err, c.name, c.expected)
		})
	}
	_, err := tryReadString(t, "t.jsonl", strings.Repeat("{\"a\":1}\n", 50)+strings.Repeat("{\n", 50), Options{blockSize: 1})
	expectError(t, err, "line 51:")
	_, err = tryReadString(t, "t.jsonl", "", Options{Sheet: "a"})
	expectError(t, err, "sheet does not apply")
}

func TestRead_NotifiesOfSkippedTitles(t *testing.T) {
	for text, expected := range map[string]string{
		"Case,,Result,\nid,q,a,b\n1,x,2,3\n": `skipped "Case  Result" as a title`,
		"id,day\n007,2024-01-02\n":           "",
	} {
		t.Run(text, func(t *testing.T) {
			var notes string
			readString(t, "t.csv", text, Options{Notify: func(note string) { notes += note }})
			if !strings.Contains(notes, expected) || expected == "" && notes != "" {
				t.Errorf("%q: got notes %q, expected %q", text, notes, expected)
			}
		})
	}
}

func TestRead_RejectsOversizedOrTruncatedCompression(t *testing.T) {
	encoder, fsys := mustSucceed(zstd.NewWriter(nil)), vfs.New(t.TempDir())
	frame := encoder.EncodeAll(bytes.Repeat([]byte("\n"), 1<<20), nil)
	checkNoError(fsys.WriteFile("bomb.zst", bytes.Repeat(frame, 100_000)))
	text := mustSucceed(openUncheckedFile(fsys, "bomb.zst"))
	defer text.Close()
	n, err := io.Copy(io.Discard, text)
	expectError(t, err, "decompresses to over 500 times")
	if n > minDecompressionLimit+1<<20 {
		t.Errorf("read %d bytes before the error, expected at most %d", n, minDecompressionLimit+1<<20)
	}
	rows := encoder.EncodeAll([]byte(strings.Repeat("{\"a\":1}\n", 100)), nil)
	_, err = tryReadString(t, "t.jsonl.zst", string(rows[:len(rows)-5]), Options{})
	expectError(t, err, "truncated")
}

func TestRead_ConcatenatesGlobMatches(t *testing.T) {
	fsys := vfs.New(t.TempDir())
	checkNoError(fsys.WriteFile("b.csv", []byte("id,late\n007,x\n")))
	checkNoError(fsys.WriteFile("a.csv", []byte("id\n1\n")))
	checkNoError(WriteTable(t.Context(), fsys, "c.parquet", readString(t, "t.jsonl", `{"id":"z"}`, Options{})))
	got := formatRows(mustSucceed(ReadTable(t.Context(), fsys, "*", Options{FileColumn: "file"})))
	if expected := `{"id":"1","file":"a.csv","late":null} {"id":"007","file":"b.csv","late":"x"} {"id":"z","file":"c.parquet","late":null}`; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ReadTable(ctx, fsys, "*", Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling, expected context.Canceled", err)
	}
}

func TestRead_ReadsOpenpyxlWorkbook(t *testing.T) {
	var notes []string
	got := formatRows(mustSucceed(ReadTable(t.Context(), vfs.New("testdata"), "openpyxl.xlsx", Options{Notify: func(s string) { notes = append(notes, s) }})))
	expected := `{"id":"007","group":"a","score":1.0,"ok":true,"day":"2024-02-29","note":"=1+1"} ` +
		`{"id":"008","group":"a","score":0.5,"ok":false,"day":"2024-03-01T12:30:00","note":null}`
	if got != expected || len(notes) != 1 || !strings.Contains(notes[0], "Scores for March") {
		t.Errorf("got %s, with notes %q, expected %s and 1 note about the title", got, notes, expected)
	}
}

func TestRead_CountsRowsOfPublicDatasets(t *testing.T) {
	fsys := vfs.New(sharedtest.GetPath(t, "real"))
	for path, expected := range map[string]int{"bbh/direct/causal_judgement.json": 187, "tau-bench/gpt-4o-airline.json": 200, "llmbar/GPT-4_Vanilla.result.json": 100} {
		t.Run(path, func(t *testing.T) {
			if got := mustSucceed(ReadTable(t.Context(), fsys, path, Options{})).Len(); got != expected {
				t.Errorf("%s: got %d rows, expected %d", path, got, expected)
			}
		})
	}
}
