package traces

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evalsh/internal/amount"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// loadResult is the result of a load, with its warnings.
type loadResult struct {
	t *testing.T
	*table.Table
	warnings string
}

func tryLoad(t *testing.T, dir, path string, options Options) (loadResult, error) {
	l := loadResult{t: t}
	options.Notify = func(message string) { l.warnings += message + "\n" }
	var err error
	l.Table, err = LoadRecords(t.Context(), vfs.New(dir), path, options)
	return l, err
}

// loadPath loads path. columns alternates record columns and their source columns.
func loadPath(t *testing.T, dir, path string, columns ...string) loadResult {
	t.Helper()
	options := Options{Columns: map[string]string{}}
	for i := 0; i < len(columns); i += 2 {
		options.Columns[columns[i]] = columns[i+1]
	}
	l, err := tryLoad(t, dir, path, options)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// writeDirectory returns a temporary directory of files. pairs alternates file names and contents.
func writeDirectory(t *testing.T, pairs ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		name := filepath.Join(dir, pairs[i])
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(pairs[i+1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (l loadResult) getValues(name string) []any {
	l.t.Helper()
	column, err := l.GetColumn(name)
	if err != nil {
		l.t.Fatal(err)
	}
	values, err := column.GetValues()
	if err != nil {
		l.t.Fatal(err)
	}
	return values
}

// assertColumn asserts that the values of column name, joined by "|", equal expected. None is formatted as "".
func (l loadResult) assertColumn(name, expected string) {
	l.t.Helper()
	var got []string
	for _, value := range l.getValues(name) {
		got = append(got, table.FormatValue(value))
	}
	if strings.Join(got, "|") != expected {
		l.t.Errorf("%s is\n%s, expected\n%s", name, strings.Join(got, "|"), expected)
	}
}

func (l loadResult) assertSum(name string, expected float64) {
	l.t.Helper()
	var sum float64
	for _, value := range l.getValues(name) {
		sum += amount.GetOrZero(convertToFinite(value))
	}
	if math.Abs(sum-expected) > 1e-5*math.Abs(expected) {
		l.t.Errorf("sum of %s: got %v, expected %v", name, sum, expected)
	}
}

// assertWarnings asserts that the load emitted one warning line containing each of parts, and no other.
func (l loadResult) assertWarnings(parts ...string) {
	l.t.Helper()
	ok := strings.Count(l.warnings, "\n") == len(parts)
	for _, part := range parts {
		ok = ok && strings.Contains(l.warnings, part)
	}
	if !ok {
		l.t.Errorf("warnings: got %q, expected %q", l.warnings, parts)
	}
}

func (l loadResult) applyVerb(verb func(context.Context, *table.Table) (*table.Table, error)) loadResult {
	l.t.Helper()
	var err error
	if l.Table, err = verb(l.t.Context(), l.Table); err != nil {
		l.t.Fatal(err)
	}
	return l
}
