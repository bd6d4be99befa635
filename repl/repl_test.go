package repl

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"evalsh/builtins"
	"evalsh/internal/plan"
)

func TestReadEntry_SplitsAtStatementBoundaries(t *testing.T) {
	expected := []string{
		"x = 1\n",
		"def f():\n    a = 1\n\n    return a\n\n",
		"if x:\n    pass\n# either way\nelse:\n    pass\n",
		"y = [\n1,\n\n2]\n",
		"s = \"\"\"a\n\nb\"\"\"\n",
		"z = 1 + \\\n2\n",
		"for i in y: x += i\n",
		"for i in y:\n    x = = 1\n    x = 2\n",
		"x = )\n",
		"def g(\n  a,\n):\n    return a\n",
		"last\n",
	}
	entries := entryReader{lines: newPipeReader(strings.NewReader(strings.TrimSpace(strings.Join(expected, ""))))}
	for _, entry := range expected {
		if got, err := entries.readEntry(); got != entry || err != nil {
			t.Fatalf("got %q and %v, expected %q", got, err, entry)
		}
	}
	if _, err := entries.readEntry(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, expected io.EOF", err)
	}
}

func TestCompleteLine_CompletesNamesKeywordsColumnsAndPaths(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "cases"), 0o777), os.WriteFile(filepath.Join(dir, "cases", "sums.csv"), nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	run, err := plan.OpenRun(plan.Options{File: filepath.Join(dir, "plan.star")})
	if err != nil {
		t.Fatal(err)
	}
	session := builtins.New(run)
	if err := session.ExecFile(t.Context(), "setup", []byte(`runs = table([{"score": 1, "status": "valid", "arm": "a"}])`)); err != nil {
		t.Fatal(err)
	}
	for line, expected := range map[string][]string{
		"run":                                   {"run_arms", "run_sequential_test", "runs"},
		"x = stats.pai":                         {"x = stats.paired", "x = stats.pairwise"},
		"runs.wh":                               {"runs.where"},
		"runs.head(2).sel":                      {"runs.head(2).select"},
		"stats.paired(runs, lev":                {"stats.paired(runs, level = "},
		"runs.where(sc":                         {"runs.where(score = "},
		`runs["s`:                               {`runs["score`, `runs["status`},
		`runs.sort("-sc`:                        {`runs.sort("-score`},
		`stats.mean(runs, by = ["a`:             {`stats.mean(runs, by = ["arm`},
		"runs.where(lambda r: r.a":              {"runs.where(lambda r: r.arm"},
		`read("c`:                               {`read("cases/`},
		`read("cases/`:                          {`read("cases/sums.csv`},
		"stats.paired(  # it's\n  runs,\n  lev": {"stats.paired(  # it's\n  runs,\n  level = "},
		`x = """a " b""" + whi`:                 {`x = """a " b""" + while`},
		"whi":                                   {"while"},
	} {
		head, got := completeLine(line, session.GetGlobals(), session.Run.Files)
		for i := range got {
			got[i] = head + got[i]
		}
		if !slices.Equal(got, expected) {
			t.Errorf("%s: got %q, expected %q", line, got, expected)
		}
	}
}
