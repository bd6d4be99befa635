package tablefile

import (
	"fmt"
	"strings"
	"testing"
)

func TestReadJSONL_PreservesSpilledTextWhenBuffersAreReused(t *testing.T) {
	output := func(row int) string { return strings.Repeat(fmt.Sprint(row, " "), 100) }
	var text strings.Builder
	const rows = 30_000
	for row := range rows {
		fmt.Fprintf(&text, "{\"output\": %q}\n", output(row))
	}
	r := tableReader{options: Options{blockSize: 2 * minPooledBytes}}
	r.spool.usedBytes = maxSpoolMemoryBytes - 3*minPooledBytes // some blocks remain in memory
	checkNoError(inputFile{reader: &r}.readJSONL(t.Context(), strings.NewReader(text.String())))
	got := mustSucceed(mustSucceed(mustSucceed(r.spool.BuildTable()).GetColumn("output")).GetValues())
	for row := range rows {
		if got[row] != output(row) {
			t.Fatalf("row %d: got %.40q, expected %.40q", row, got[row], output(row))
		}
	}
}
