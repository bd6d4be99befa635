package tablefile

import (
	"bytes"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"evalsh/internal/vfs"
)

func TestRead_ParsesFormattedNumbersAndFooters(t *testing.T) {
	for _, c := range []struct {
		text     string
		options  Options
		expected string // the rows, or part of the error
	}{
		{"a,b\n\"1,250\",0.5\n7,−2", Options{}, `{"a":1250,"b":0.5} {"a":7,"b":-2.0}`},
		{"a\tb\n1,250\tx\n-1,234,567\ty", Options{}, `{"a":1250,"b":"x"} {"a":-1234567,"b":"y"}`},
		{"a,b\n\"1,234.5\",x\nNA,y", Options{}, `{"a":1234.5,"b":"x"} {"a":null,"b":"y"}`},
		{"a;b\n1.250;0,5\n7;1.234,5", Options{}, `{"a":1250,"b":0.5} {"a":7,"b":1234.5}`},
		{"a;b\n1\u00A0250;1,250\n7;1,5E-3", Options{}, `{"a":1250,"b":1.25} {"a":7,"b":0.0015}`},
		{"a;b\n3.5;0,5", Options{}, `{"a":3.5,"b":0.5}`},
		{"a,b\n\"1,250\",x", Options{Decimal: "."}, `{"a":1250,"b":"x"}`},
		{"a,b\n\"1,250\",x", Options{Decimal: ","}, `{"a":1.25,"b":"x"}`},
		{"a,b\n$5,1.50", Options{Text: []string{"a"}, KeepText: func(name string) bool { return name == "b" }}, `{"a":"$5","b":"1.50"}`},
		{"a,b\n7,x\n\"1,250\",y", Options{}, `t.csv: row 2: column "a" has "1,250", whose decimal mark is ambiguous`},
		{"a,b\n\"1,2\",0.5", Options{}, `"1,2", whose decimal mark`},
		{"a;b\n0.5;x\n0,5;y", Options{}, `"0,5", whose decimal mark`},
		{"a;b;c\n1.250;0,5;0.5", Options{}, `"1.250", whose decimal mark`},
		{"a;b\n0.5;x", Options{Decimal: ","}, `"0.5", whose decimal mark`},
		{"a,b\n1,x\n(0.5),y", Options{}, `row 2: column "a" has "(0.5)", which is not a plain number`},
		{"a,b\n,$\nx,5", Options{}, `row 1: column "b" has "$", which is not a plain number`},
		{"a,b\n-,$\n-,€", Options{}, `{"a":"-","b":"$"} {"a":"-","b":"€"}`},
		{"a,b\n85%,x", Options{}, `text = ["a"]`},
		{"a,b\n１,x", Options{}, "not a plain number"},
		{"a,b\n1,x\n#DIV/0!,y", Options{}, "not a plain number"},

		{"id,n\n1,2\n2,3\nTotal,5\n,\n", Options{}, `the last row, "Total", may be an aggregate of the others; pass footer = 1`},
		{"id,n\n1,2\nAverage:,$2", Options{}, "footer = 1"},
		{"id,n\r\n1,2\r\n\r\nTotal,2\r\nFrom the log\r\n,\r\n", Options{Footer: new(2)}, `{"id":1,"n":2}`},
		{"id,n\nmax,2\nmean,1", Options{Footer: new(0)}, `{"id":"max","n":2} {"id":"mean","n":1}`},
		{"id,n\nsum,2\nsum,1", Options{}, `{"id":"sum","n":2} {"id":"sum","n":1}`},
		{"id,q\nadd,a\nsum,b", Options{}, `{"id":"add","q":"a"} {"id":"sum","q":"b"}`},
	} {
		t.Run(c.text, func(t *testing.T) {
			for _, c.options.blockSize = range []int{0, 1} {
				expectOutcome(t, "t.csv", c.text, c.options, c.expected)
			}
		})
	}
}

func expectOutcome(t *testing.T, name, text string, options Options, expected string) {
	t.Helper()
	switch rows, err := tryReadString(t, name, text, options); {
	case !strings.HasPrefix(expected, "{"):
		expectError(t, err, expected)
	case err != nil:
		t.Errorf("got %v, expected %s", err, expected)
	case formatRows(rows) != expected:
		t.Errorf("got %s, expected %s", formatRows(rows), expected)
	}
}

// buildWorkbook returns the bytes of an xlsx file with sheets named A, B and so on.
func buildWorkbook(sheets ...[][]any) string {
	book := excelize.NewFile()
	defer book.Close()
	for i, rows := range sheets {
		name := string(rune('A' + i))
		mustSucceed(book.NewSheet(name))
		for k, row := range rows {
			checkNoError(book.SetSheetRow(name, mustSucceed(excelize.CoordinatesToCellName(1, k+1)), &row))
		}
	}
	var file bytes.Buffer
	checkNoError(book.Write(&file))
	return file.String()
}

func TestRead_HandlesWorkbookTotalsAndNotes(t *testing.T) {
	data, notes := [][]any{{"id", "n"}, {1, 2}}, [][]any{{"Notes"}, {"Graded in March"}}
	total, typed := buildWorkbook(append(data, []any{"Total", 2})), buildWorkbook(append(data, []any{2, "1,250"}))
	expectOutcome(t, "t.xlsx", total, Options{}, "footer = 1")
	expectOutcome(t, "t.xlsx", total, Options{Footer: new(1)}, `{"id":1,"n":2}`)
	expectOutcome(t, "t.xlsx", typed, Options{}, `row 3: column "n" has "1,250"`)
	expectOutcome(t, "t.xlsx", typed, Options{Text: []string{"n"}}, `{"id":1,"n":"2"} {"id":2,"n":"1,250"}`)
	expectOutcome(t, "t.xlsx", buildWorkbook(data, data), Options{}, `several sheets, ["A" "B"]`)
	expectOutcome(t, "t.xlsx", buildWorkbook(notes, data), Options{Sheet: "A"}, `{"Notes":"Graded in March"}`)

	var notification string
	expectOutcome(t, "t.xlsx", buildWorkbook(notes, data), Options{Notify: func(note string) { notification += note }}, `{"id":1,"n":2}`)
	if !strings.Contains(notification, `read the sheet "B"`) {
		t.Errorf("got notification %q, expected it to name sheet B", notification)
	}
}

func TestWrite_RoundTripsAmbiguousText(t *testing.T) {
	fsys := vfs.New(t.TempDir())
	expected := readString(t, "t.jsonl", `{"id":"a","n":1,"price":"$5"}`+"\n"+`{"id":"Total","n":1,"price":"1,250"}`, Options{})
	for _, name := range []string{"t.csv", "t.tsv", "t.xlsx"} {
		checkNoError(WriteTable(t.Context(), fsys, name, expected))
		expectSameRows(t, mustSucceed(ReadTable(t.Context(), fsys, name, Options{})), expected)
	}
}
