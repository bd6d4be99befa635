package tablefile

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func formatColumn(rows *table.Table, name string) string {
	return string(AppendJSON(nil, mustSucceed(mustSucceed(rows.GetColumn(name)).GetValues())))
}

// checkColumn compares a column with expected, which is a JSON list or else part of an error message.
func checkColumn(t *testing.T, file, text string, options Options, column, expected string) {
	t.Helper()
	rows, err := tryReadString(t, file, text, options)
	if !strings.HasPrefix(expected, "[") {
		expectError(t, err, expected)
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(expected, formatColumn(rows, column)); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}

func TestRead_InfersWorkbookTextTypesAsInCSV(t *testing.T) {
	for _, c := range []struct {
		cells             []any
		decimal, expected string
	}{
		{[]any{3, "n/a", "NA", "null"}, "", `[3,null,null,null]`},
		{[]any{3, "0,5"}, "", `[3.0,0.5]`},
		{[]any{0.25, "12,5"}, "", `[0.25,12.5]`},
		{[]any{3, "−8", " 7 "}, "", `[3,-8,7]`},
		{[]any{3, "1,234.5", "1,250"}, "", `[3.0,1234.5,1250.0]`},
		{[]any{3, "1.250", "0,5"}, "", `[3.0,1250.0,0.5]`},
		{[]any{3, "1.250", "0.5"}, "", `[3.0,1.25,0.5]`},
		{[]any{3, "1.250"}, ",", `[3,1250]`},
		{[]any{3, "1.250"}, ".", `[3.0,1.25]`},
		{[]any{true, "FALSE", "n/a"}, "", `[true,false,null]`},
		{[]any{3, "1.250"}, "", `row 3: column "v" has "1.250", whose decimal mark is ambiguous`},
		{[]any{3, "1,2"}, "", `"1,2", whose decimal mark`},
		{[]any{3, "$5"}, "", `"$5", which is not a plain number`},
		{[]any{3, "007", "5"}, "", `[3,"007","5"]`},
		{[]any{"0,5", "1", "-12,25"}, "", `[0.5,1.0,-12.25]`},
		{[]any{"0,2", "1,3"}, "", `["0,2","1,3"]`},
		{[]any{"3", "n/a"}, "", `["3","n/a"]`},
	} {
		t.Run(fmt.Sprint(c.cells, c.decimal), func(t *testing.T) {
			rows := [][]any{{"id", "v"}}
			for i, cell := range c.cells {
				rows = append(rows, []any{i, cell})
			}
			checkColumn(t, "t.xlsx", buildWorkbook(rows), Options{Decimal: c.decimal}, "v", c.expected)
		})
	}
}

func TestRead_RejectsAmbiguousPointBetweenSemicolons(t *testing.T) {
	for _, c := range []struct{ text, decimal, expected string }{
		{"k;v\na;1.250\nb;12.000", "", `row 1: column "v" has "1.250", whose decimal mark is ambiguous`},
		{"k;v\na;7\nb;-12.000", "", `row 2: column "v" has "-12.000"`},
		{"id;v\n1.1;1.250\n1.2;12.000", "", `"1.250", whose decimal mark`},
		{"k;v\na;1.250\nb;12.000", ",", `[1250,12000]`},
		{"k;v\na;1.250\nb;12.000", ".", `[1.25,12.0]`},
		{"k;v\na;1.250\nb;0.125", "", `[1.25,0.125]`},
		{"k;v\na;1.250\nb;1.200.000", "", `whose decimal mark`},
		{"k;v\na;0.5\nb;1.250", "", `[0.5,1.25]`},
		{"k;v\na;0.5\nb;01.5", "", `["0.5","01.5"]`},
		{"k,v\na,1.250\nb,12.000", "", `[1.25,12.0]`},
	} {
		t.Run(c.text+c.decimal, func(t *testing.T) { checkColumn(t, "t.csv", c.text, Options{Decimal: c.decimal}, "v", c.expected) })
	}
}

func TestRead_KeepsDottedIDsDistinct(t *testing.T) {
	for _, c := range []struct{ file, text, column, expected string }{
		{"t.csv", "id,q\n1.1,a\n1.10,b", "id", `["1.1","1.10"]`},
		{"t.csv", "q,Task ID\na,2.20\nb,3", "Task ID", `["2.20","3"]`},
		{"t.csv", "q,item\na,1.001\nb,1.010", "item", `["1.001","1.010"]`},
		{"t.csv", "id;q\n1,1;a\n1,10;b", "id", `["1,1","1,10"]`},
		{"t.tsv", "exercise\tq\n3.2\ta\n3.20\tb", "exercise", `["3.2","3.20"]`},
		{"t.yaml", "- id: 1.1\n- id: 1.10\n", "id", `[1.1,"1.10"]`},
		{"t.xlsx", buildWorkbook([][]any{{"id", "q"}, {1.1, "a"}, {"1.10", "b"}}), "id", `[1.1,"1.10"]`},
		{"t.csv", "id,q\n1.1,a\n1.2,b", "id", `[1.1,1.2]`},
		{"t.csv", "price,q\n1.5,a\n2.50,b", "price", `[1.5,2.5]`},
		{"t.csv", "score,q\n0.5,a\n0.50,b", "score", `[0.5,0.5]`},
		{"t.csv", "q,price\na,2.5\nb,2.50", "price", `[2.5,2.5]`},
	} {
		t.Run(c.file+" "+c.expected, func(t *testing.T) {
			for _, size := range []int{0, 1} {
				checkColumn(t, c.file, c.text, Options{blockSize: size}, c.column, c.expected)
			}
		})
	}
}

func TestRead_RejectsFileWithoutHeader(t *testing.T) {
	for name, text := range map[string]string{
		"multiple choice": "Which gas do plants take in?,Argon,Carbon dioxide,Neon,Xenon,B\nWhat is the largest planet?,Mars,Earth,Venus,Jupiter,D\n",
		"numeric choices": "Find 2 + 2.,1,2,3,4,D\nFind the order of the group.,5,7,9,8,A\n",
		"sentence stem":   "Water boils at sea level at,hot,cold,warm,mild,A\nIce is,wet,solid,gas,plasma,B\n",
		"question":        "What is 2 + 2?,4\nWhat is 3 + 5?,8\n",
		"prompts":         "Write a poem about rain.\nTell me a joke.\n",
		"codes":           "q1,Paris\nq2,Lima\nq10,Oslo\n",
		"numbers":         "1,0.5\n2,0.7\n",
		"bools":           "cat,true\ndog,false\n",
		"Chinese":         "法国的首都是哪里？,巴黎\n秘鲁的首都是哪里？,利马\n",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tryReadString(t, "t.csv", text, Options{})
			expectError(t, err, "line 1", "pass columns = […] if there is no header")
			got := readString(t, "t.csv", text, Options{Skip: new(0)}).Len()
			if expected := strings.Count(text, "\n") - 1; got != expected {
				t.Errorf("skip = 0: got %d rows, expected %d", got, expected)
			}
		})
	}
	_, err := tryReadString(t, "t.xlsx", buildWorkbook([][]any{{"What is 2 + 2?", 4}, {"What is 3 + 5?", 8}}), Options{})
	expectError(t, err, "if there is no header")
}

func TestRead_AcceptsHeaderThatResemblesData(t *testing.T) {
	for name, text := range map[string]string{
		"choices":       "Question,A,B,C,D,Answer\nWhat is 2 + 2?,1,2,3,4,D\n",
		"years":         "country,2023,2024,2025\nPeru,1,2,3\n",
		"pandas":        ",0,1\n0,5,6\n",
		"positions":     "0,1,2\n5,6,7\n",
		"survey":        "Timestamp,How clear was the reply?\n2024-01-02,It was very clear.\n",
		"own name":      "correct,error\ncorrect,error\nwrong,none\n",
		"numbered runs": "run1,run2\n0.5,0.7\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := readString(t, "t.csv", text, Options{}).Len()
			if expected := strings.Count(text, "\n") - 1; got != expected {
				t.Errorf("got %d rows, expected %d", got, expected)
			}
		})
	}
}

func TestWrite_RoundTripsHeadersThatResembleData(t *testing.T) {
	fsys, random := vfs.New(t.TempDir()), rand.New(rand.NewPCG(1, 2))
	cells := []any{"A", "B", "q1", "q2", "What is 2 + 2?", "true", "7", "1.10", "n/a", "", nil}
	for range 30 {
		names := random.Perm(len(cells) - 2)[:2]
		rows := make([]table.Dict, 2)
		for i := range rows {
			for _, k := range names {
				rows[i] = append(rows[i], table.Entry{Key: cells[k].(string), Value: cells[(k+random.IntN(3))%len(cells)]})
			}
		}
		rows = append(rows, table.Dict{{Key: rows[0][0].Key}, {Key: rows[0][1].Key}})[:2+random.IntN(2)]
		expected := mustSucceed(table.FromRows(rows))
		for _, name := range []string{"t.csv", "t.xlsx"} {
			checkNoError(WriteTable(t.Context(), fsys, name, expected))
			expectSameRows(t, mustSucceed(ReadTable(t.Context(), fsys, name, Options{})), expected)
		}
	}
}

func TestRead_RejectsEmptyJSONL(t *testing.T) {
	for _, text := range []string{"", "\n", "\uFEFF", " \r\n\r\n"} {
		_, err := tryReadString(t, "t.jsonl", text, Options{})
		expectError(t, err, "t.jsonl: the file is empty")
	}
}

func TestRead_RequiresSheetWhenOneColumnIsLong(t *testing.T) {
	prompts := [][]any{{"prompt"}}
	for i := range 20 {
		prompts = append(prompts, []any{fmt.Sprint("Count to ", i)})
	}
	_, err := tryReadString(t, "t.xlsx", buildWorkbook(prompts, [][]any{{"author", "day"}, {"x", "y"}}), Options{})
	expectError(t, err, "several sheets")
}

// The files are those of apache/parquet-testing, as the parquet-go module ships them.
// Each legacy LZ4 file has the values of an LZ4_RAW file.
func TestRead_ReadsParquetTestingFiles(t *testing.T) {
	directory := mustSucceed(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/parquet-go/parquet-go").Output())
	fsys := vfs.New(filepath.Join(strings.TrimSpace(string(directory)), "testdata"))
	read := func(name string) *table.Table {
		return mustSucceed(ReadTable(t.Context(), fsys, name+".parquet", Options{}))
	}
	for name, reference := range map[string]string{
		"hadoop_lz4_compressed":        "lz4_raw_compressed",
		"non_hadoop_lz4_compressed":    "lz4_raw_compressed",
		"hadoop_lz4_compressed_larger": "lz4_raw_compressed_larger",
	} {
		t.Run(name, func(t *testing.T) { expectSameRows(t, read(name), read(reference)) })
	}
	if diff := cmp.Diff([]string{"column1", "column2"}, read("column_chunk_key_value_metadata").GetColumnNames()); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}
