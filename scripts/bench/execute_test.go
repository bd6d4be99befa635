//go:build linux

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

func TestWritePrograms_WritesDistinctCopies(t *testing.T) {
	path := filepath.Join(t.TempDir(), "programs.jsonl")
	problem := `{"prompt": "P", "solution": "S", "test": "T", "entry_point": "f"}` + "\n"
	if err := cmp.Or(os.WriteFile(path, []byte(problem), 0o666), writePrograms(path, path, 2)); err != nil {
		t.Fatal(err)
	}
	expected := `{"output":"# 0\nfrom typing import *\nPS","test":"T\ncheck(f)"}` + "\n" +
		`{"output":"# 1\nfrom typing import *\nPS","test":"T\ncheck(f)"}` + "\n"
	if actual, _ := os.ReadFile(path); string(actual) != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}
