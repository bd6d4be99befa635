package builtins

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"evalsh/internal/dispatch"
	"evalsh/internal/plan"
	"evalsh/internal/provider"
	"evalsh/internal/sharedtest"
	"evalsh/scripts"
)

// newTestSession returns a session in a temporary copy of testdata, and the buffer that receives its output.
func newTestSession(t *testing.T) (*Session, *strings.Builder) {
	t.Helper()
	dir := t.TempDir()
	output := new(strings.Builder)
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	run, err := plan.OpenRun(plan.Options{
		File: filepath.Join(dir, "test.star"), OutputDirectory: filepath.Join(dir, "out"), Store: filepath.Join(dir, "store"),
		Stdout: output, Stderr: output, Library: scripts.GetLibrary(),
		Dispatch: dispatch.Config{Registry: provider.NewRegistry(func(string) string { return "" }, nil)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return New(run), output
}

func mustReadFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// runStarTests runs src as a Starlark test file. If src uses the global shared, it is set to the directory of shared
// test data.
func runStarTests(t *testing.T, name string, src []byte) {
	t.Helper()
	session, output := newTestSession(t)
	if regexp.MustCompile(`\bshared \+`).Match(src) {
		shared := sharedtest.GetPath(t, ".")
		if err := session.ExecFile(t.Context(), "shared", []byte(`shared = r"`+shared+`"`)); err != nil {
			t.Fatal(err)
		}
	}
	for _, outcome := range session.RunTests(t.Context(), name, src) {
		for _, failure := range outcome.Failures {
			t.Errorf("test %s: got %v, expected no failure", outcome.Name, failure)
		}
	}
	if t.Failed() {
		t.Log(output)
	}
}

func TestBuiltins_PassStarlarkTests(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*_test.star")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			runStarTests(t, filepath.Base(path), mustReadFile(t, path))
		})
	}
}

func TestExamples_RunWithoutError(t *testing.T) {
	usesPrelude := regexp.MustCompile(`\b(cases|runs|scored)\b`)
	for _, d := range declarations {
		t.Run(d.Signature[:strings.Index(d.Signature, "(")], func(t *testing.T) {
			t.Parallel()
			if d.Help == "" || !strings.Contains(d.Example, d.name+"(") {
				t.Fatalf("declaration: got help %q and example %q, expected non-empty help and a call of %s", d.Help, d.Example, d.name)
			}
			session, output := newTestSession(t)
			if usesPrelude.MatchString(d.Example) {
				if err := session.ExecFile(t.Context(), "prelude.star", mustReadFile(t, "testdata/prelude.star")); err != nil {
					t.Fatal(err)
				}
			}
			if err := session.ExecFile(t.Context(), "example.star", []byte(d.Example)); err != nil {
				t.Errorf("ExecFile: got %v, expected no error; output:\n%s", err, output)
			}
		})
	}
}
