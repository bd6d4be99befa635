package traces

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"evalsh/internal/record"
	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
)

// formatInspectLog returns a synthetic Inspect log with one answered and scored sample.
func formatInspectLog(task, id, question, score string) string {
	return fmt.Sprintf(`{"status":"success","eval":{"task":%q,"task_id":%q,"model":"m"},"samples":[`+
		`{"id":1,"epoch":1,"input":%q,"output":{"completion":"a"},"scores":{"s":{"value":%s}}}]}`, task, id, question, score)
}

// buildArchive returns a zip archive with one member whose declared uncompressed size is size.
func buildArchive(name, contents string, size uint64) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	member, _ := w.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: uint64(len(contents)), UncompressedSize64: size})
	_, _ = member.Write([]byte(contents))
	_ = w.Close()
	return b.String()
}

func TestLoadRecords_AlignsItemsAndRepeatsAcrossLogs(t *testing.T) {
	first := formatInspectLog("a", "1", "q", `"C"`)
	for _, c := range []struct {
		secondLog, item, repeat, score string
		warnings                       []string
	}{
		{formatInspectLog("b", "2", "q", `"P"`), "1|1", "0|0", "1|0.5", nil},
		{formatInspectLog("b", "2", "other", `"N"`), "a/1|b/1", "0|0", "1|0", nil},
		{formatInspectLog("a", "2", "q", `"maybe"`), "1|1", "0|1", "1|", []string{"count as repeats"}},
		{formatInspectLog("a", "2", "other", "NaN"), "1|1", "0|1", "1|", []string{"count as repeats", "same ids to different questions"}},
		{formatInspectLog("a", "1", "q", `"I"`), "1", "0", "0", []string{"counted once"}},
		{formatInspectLog("a", "1", "q", "null"), "1", "0", "1", []string{"counted once"}},
	} {
		l := loadPath(t, writeDirectory(t, "1.json", first, "2.json", c.secondLog), ".")
		l.assertColumn("item", c.item)
		l.assertColumn("repeat", c.repeat)
		l.assertColumn("score", c.score)
		l.assertWarnings(c.warnings...)
	}
}

func TestLoadRecords_WarnsOfSkippedFiles(t *testing.T) {
	dir := writeDirectory(t, "x[1]/a.json", "\uFEFF"+formatInspectLog("a", "1", "q", "1"), "x[1]/logs.json", "{}", "x[1]/run.log", `[12:00] began`, "x[1]/sum.csv", "score\n1\n")
	l := loadPath(t, dir, "x[1]")
	l.assertColumn("source", "x[1]/a.json")
	l.assertWarnings("x[1]/run.log: not valid JSON", "x[1]/sum.csv: no format matches")
	if l, err := tryLoad(t, dir, "*/*.csv", Options{Format: "table"}); err != nil || l.Len() != 1 {
		t.Errorf("as a table: got %v, expected 1 row", err)
	}
}

func TestLoadRecords_WarnsOfTruncatedLastLine(t *testing.T) {
	l := loadPath(t, writeDirectory(t, "b.jsonl", `{"custom_id":"1","result":{"type":"expired"}}`+"\n"+`{"custom_id":"2","res`), "b.jsonl")
	l.assertColumn("item", "1")
	l.assertWarnings("line 2: the last line is truncated")
}

func TestLoadRecords_RejectsInvalidInput(t *testing.T) {
	line := `{"custom_id":"1","result":{"type":"expired"}}` + "\n"
	for _, c := range []struct {
		name, contents, expected string
		options                  Options
	}{
		{"a.eval", buildArchive("header.json", "{}", 1<<40), "exceeds the limit", Options{}},
		{"a.eval", buildArchive("header.json", strings.Repeat(" ", 99)+"{}", 2), "member header.json", Options{}},
		{"a.eval", "PK", "truncated zip archive", Options{}},
		{"a.json", strings.Repeat("[", 1e6), "nested more than", Options{}},
		{"a.json", `{"version":3,"eval":{"task":"t","model":"m"}}`, "upgrade evalsh", Options{}},
		{"a.json", `{"schemaVersion":2,"suite":{},"cases":[]}`, "upgrade evalsh", Options{}},
		{"a.json", `{"results":{},"versions":{},"config":{}}`, "--log_samples", Options{}},
		{"a.jsonl", line + "junk\n" + line, "line 2 is not JSON", Options{}},
		{"a.jsonl", line, "not a promptfoo result", Options{Format: "promptfoo"}},
		{"a.jsonl", line, "inspect", Options{Format: "inspcet"}},
		{"a.json", formatInspectLog("a", "1", "q", "1"), `"acc"`, Options{Columns: map[string]string{"score": "acc"}}},
		{"a.csv", "task_id,score\n1,1\n", `item = "task_id"`, Options{}},
		{"a.csv", "Task ID,score\n1,1\n", `item = "Task ID"`, Options{}},
		{"a.csv", "id,trial,score\n7,1,1\n7,2,0\n", `item "7" occurs twice with the same arm and model in a.csv`, Options{}},
		{"a.csv", "q\n1\n", "map them", Options{}},
		{"a.csv", "output,repeat\na,first\n", `row 1: repeat: got "first"`, Options{}},
	} {
		t.Run(c.expected, func(t *testing.T) {
			_, err := tryLoad(t, writeDirectory(t, c.name, c.contents), c.name, c.options)
			if err == nil || !strings.Contains(err.Error(), c.expected) {
				t.Errorf("got %v, expected an error containing %q", err, c.expected)
			}
		})
	}
}

func TestLoadRecords_AppliesColumnMappingToTable(t *testing.T) {
	dir := writeDirectory(t, "cot.csv", "id,answer,right,error,source\n007,a,PASS,,web\n008,,FAIL,,web\n009,a,FAIL,timeout,web\n010,a,unsure,,web\n")
	l := loadPath(t, dir, "cot.csv", "output", "answer", "score", "right")
	l.assertColumn("item", "007|008|009|010")
	l.assertColumn("arm", "cot|cot|cot|cot")
	l.assertColumn("status", "valid|invalid|invalid|ungraded")
	l.assertColumn("score", "1|||")
	l.assertColumn("tool_score", "1|0|0|")
	l.assertColumn("case_source", "web|web|web|web")
	l.assertWarnings()
}

func TestLoadRecords_NormalizesColumnNamesAndPreservesOutputText(t *testing.T) {
	dir := writeDirectory(t, "a.csv", "ID,Arm,Output,Score,Input Tokens,Error\n1,x,1.50,1,\"12\",\n2,x,$5,0,7,down\n3,x,NA,0,7,\n")
	l := loadPath(t, dir, "a.csv")
	l.assertColumn("arm", "x|x|x")
	l.assertColumn("output", "1.50|$5|NA")
	l.assertColumn("score", "1||0")
	l.assertColumn("input_tokens", "12|7|7")
}

func TestLoadRecords_FailsOnMalformedFileInDirectory(t *testing.T) {
	for expected, pairs := range map[string][]string{
		"b.json: line 2": {"a.json", formatInspectLog("a", "1", "q", "1"), "b.json", "{\n\"eval\":"},
		"footer = 1":     {"a.csv", "id,score\n1,1\n", "b.csv", "id,score\n1,1\nTotal,1\n"},
	} {
		if _, err := tryLoad(t, writeDirectory(t, pairs...), ".", Options{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestLoadRecords_AcceptsPythonInfinity(t *testing.T) {
	line := `{"doc_id":%d,"resps":[["Infinity"]],"filtered_resps":["a"],"metrics":["m"],"m":%s}` + "\n"
	dir := writeDirectory(t, "a.json", formatInspectLog("a", "1", "q", "Infinity"),
		"b.jsonl", fmt.Sprintf(line, 0, "-Infinity")+fmt.Sprintf(line, 1, "1")+fmt.Sprintf(line, 2, "Infinity"))
	l := loadPath(t, dir, ".")
	l.assertColumn("status", "ungraded|ungraded|valid|ungraded")
	l.assertColumn("output", "a|Infinity|Infinity|Infinity")
}

func TestLoadRecords_IgnoresKeyOrderInPromptfooItem(t *testing.T) {
	line := `{"prompt":{"raw":"q"},"promptIdx":0,"success":true,"vars":%s,"response":{"output":"a"}}` + "\n"
	loadPath(t, writeDirectory(t, "r.jsonl", fmt.Sprintf(line, `{"a":1,"b":2}`)+fmt.Sprintf(line, `{"b":2,"a":1}`)), ".").assertColumn("repeat", "0|1")
}

func TestFromTable_IsIdentityOnLoadedRecords(t *testing.T) {
	before := loadPath(t, "testdata/synthetic", "plugin")
	reloaded, err := FromTable(t.Context(), before.Table, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range before.GetColumnNames() {
		expected := table.FormatValue(before.getValues(name))
		got := table.FormatValue(loadResult{t: t, Table: reloaded}.getValues(name))
		if got != expected {
			t.Errorf("%s is %s, expected %s", name, got, expected)
		}
	}
}

func TestFromTable_RetainsEveryRowAndScoresNoFailure(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rows := make([]table.Dict, rapid.IntRange(1, 20).Draw(r, "rows"))
		for i := range rows {
			draw := func(name string, values ...any) table.Entry {
				return table.Entry{Key: name, Value: rapid.SampledFrom(values).Draw(r, name)}
			}
			rows[i] = table.Dict{draw("item", "a", "b"), draw("output", "x", " ", nil), draw("error", nil, "down"), draw("score", 0.0, 1.0, nil)}
		}
		inputTable, _ := table.FromRows(rows)
		records, err := FromTable(t.Context(), inputTable, Options{ShouldNumberRepeats: true})
		if err != nil {
			r.Fatal(err)
		}
		distinctRows, _ := records.DropDuplicates(t.Context(), "item", "repeat")
		if distinctRows.Len() != len(rows) {
			r.Fatalf("distinct (item, repeat) count: got %d, expected %d", distinctRows.Len(), len(rows))
		}
		l := loadResult{t: t, Table: records}
		for i, row := range rows {
			output, _ := row.Get("output")
			failure, _ := row.Get("error")
			isInvalid := output != "x" || failure != nil
			if status, score := l.getValues("status")[i], l.getValues("score")[i]; isInvalid != (status == record.StatusInvalid) || isInvalid && score != nil {
				r.Fatalf("row %v: got status %v and score %v, expected invalid = %v, and no score if invalid", row, status, score, isInvalid)
			}
		}
	})
}

func TestLoadRecords_PreservesOrderAcrossFlushes(t *testing.T) {
	var lines strings.Builder
	const n = 3000
	for i := range n {
		fmt.Fprintf(&lines, `{"prompt":{"raw":"q"},"promptIdx":0,"testIdx":%d,"success":true,"response":{"output":%q}}`+"\n", i, strings.Repeat("x", 2000))
	}
	l := loadPath(t, writeDirectory(t, "r.jsonl", lines.String()), ".")
	repeats := l.getValues("repeat")
	for i, index := range l.getValues("test_index") {
		if index != int64(i) || repeats[i] != int64(i) || l.Len() != n {
			t.Fatalf("row %d of %d: got index %v and repeat %v, expected both to equal the row index", i, l.Len(), index, repeats[i])
		}
	}
}

func TestFromTable_PreservesOrderAndReportsFirstInvalidRow(t *testing.T) {
	rows := make([]table.Dict, 2*table.ChunkRows+5)
	for i := range rows {
		rows[i] = table.Dict{{Key: "output", Value: int64(i + 1)}, {Key: "latency_ms", Value: 1.0}}
	}
	inputTable, _ := table.FromRows(rows)
	records, err := FromTable(t.Context(), inputTable, Options{})
	if err != nil {
		t.Fatal(err)
	}
	l := loadResult{t: t, Table: records}
	if items := l.getValues("item"); len(items) != len(rows) || table.FormatValue(items) != table.FormatValue(l.getValues("output")) {
		t.Errorf("item column: got %d values %v, expected %d values %v", len(items), items, len(rows), l.getValues("output"))
	}
	rows[table.ChunkRows-1][1].Value, rows[table.ChunkRows][1].Value = "slow", "slower"
	inputTable, _ = table.FromRows(rows)
	if _, err := FromTable(t.Context(), inputTable, Options{}); err == nil || !strings.Contains(err.Error(), `row 16384: latency_ms: got "slow"`) {
		t.Errorf("got %v, expected an error for latency_ms in row 16384", err)
	}
}
