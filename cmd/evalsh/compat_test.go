package main

import (
	"archive/zip"
	"flag"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"evalsh/internal/interp"
	"evalsh/internal/providertest"
)

// fixtureDirectory contains what release 0.1.0 wrote. The compat_*.txtar scripts extract its archives.
const fixtureDirectory = "testdata/release-0.1.0"

var releaseBinary = flag.String("release-binary", "", "the binary of release 0.1.0, with which TestFixtures_RecordWithReleaseBinary writes recorded.zip")

func extractFixture(archiveName, dir string) error {
	archive, err := zip.OpenReader(filepath.Join(fixtureDirectory, archiveName))
	if err != nil {
		return err
	}
	defer archive.Close()
	return os.CopyFS(dir, archive)
}

// readTree returns the contents of each file below dir, by its relative path.
func readTree(dir string) (map[string]string, error) {
	contents := map[string]string{}
	return contents, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		contents[name] = string(data)
		return err
	})
}

func init() {
	// unzip ARCHIVE DIR extracts an archive of fixtureDirectory.
	scriptCommands["unzip"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(extractFixture(args[0], ts.MkAbs(args[1])))
	}
	// cmpdir EXPECTED ACTUAL checks that two directories contain the same files, byte for byte.
	scriptCommands["cmpdir"] = func(ts *testscript.TestScript, _ bool, args []string) {
		expected, err := readTree(ts.MkAbs(args[0]))
		ts.Check(err)
		actual, err := readTree(ts.MkAbs(args[1]))
		ts.Check(err)
		if diff := cmp.Diff(expected, actual); diff != "" {
			ts.Fatalf("directory %s, compared with %s (-expected +actual):\n%s", args[1], args[0], diff)
		}
	}
}

// TestManual_ExamplesOfFirstReleaseRun checks exit statuses only, since a later release may correct the printed values.
func TestManual_ExamplesOfFirstReleaseRun(t *testing.T) {
	repository := t.TempDir()
	if err := extractFixture("repository.zip", repository); err != nil {
		t.Fatal(err)
	}
	contents, err := readTree(repository)
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := fs.Glob(os.DirFS(repository), "docs/*.md")
	if len(pages) == 0 {
		t.Fatal("repository.zip: got 0 manual pages, expected at least 1")
	}
	for _, name := range append(pages, "README.md") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := []byte(contents[name])
			if name == "docs/reference.md" {
				runReferenceExamples(t, page, filepath.Join(repository, "builtins/testdata"), contents["builtins/testdata/prelude.star"])
				return
			}
			for _, code := range extractCodeBlocks(page, "starlark") {
				if _, err := interp.Dialect.Parse(name, code, 0); err != nil {
					t.Error(err)
				}
			}
			runShell(t, t.TempDir(), `evalsh --offline -e "$CODE"`, "CODE="+strings.Join(extractCodeBlocks(page, "python"), "\n"))
			inputLines := regexp.MustCompile(`(?m)^(\$|>>>|\.\.\.) .*\n`).FindAllString(strings.Join(extractCodeBlocks(page, "console"), ""), -1)
			replayConsole(t, inputLines)
		})
	}
}

// runReferenceExamples runs each example of page in its own copy of dataDirectory, after prelude if it uses those names.
func runReferenceExamples(t *testing.T, page []byte, dataDirectory, prelude string) {
	usesPrelude := regexp.MustCompile(`\b(cases|runs|scored)\b`)
	for _, code := range extractCodeBlocks(page, "python") {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(dataDirectory)); err != nil {
			t.Fatal(err)
		}
		if usesPrelude.MatchString(code) {
			code = prelude + code
		}
		runShell(t, dir, `printf %s "$CODE" > example.star; evalsh run example.star --offline`, "CODE="+code)
	}
}

func TestFixtures_RecordWithReleaseBinary(t *testing.T) {
	if *releaseBinary == "" {
		t.Skip("-release-binary is not set")
	}
	recorderCommands := maps.Clone(scriptCommands)
	// zip ARCHIVE DIR writes an archive of fixtureDirectory.
	recorderCommands["zip"] = func(ts *testscript.TestScript, _ bool, args []string) {
		file, err := os.Create(filepath.Join(fixtureDirectory, args[0]))
		ts.Check(err)
		archive := zip.NewWriter(file)
		ts.Check(archive.AddFS(os.DirFS(ts.MkAbs(args[1]))))
		ts.Check(archive.Close())
		ts.Check(file.Close())
	}
	// crash PROGRAM ARGS... runs a program against an echo server, and kills it when it sends the prompt "crash".
	recorderCommands["crash"] = func(ts *testscript.TestScript, _ bool, args []string) {
		cmd := exec.Command(args[0], args[1:]...)
		server := providertest.New(func(c providertest.Call) providertest.Answer {
			if c.Prompt == "crash" {
				_ = cmd.Process.Kill()
			}
			return providertest.Answer{Text: c.Prompt}
		})
		defer server.Close()
		cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"LLAMACPP_BASE_URL=" + server.BaseURL}
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.Exited() {
			ts.Fatalf("%s: got a normal exit, expected termination by a signal; output:\n%s", args[0], output)
		}
	}
	testscript.Run(t, testscript.Params{Dir: fixtureDirectory, Cmds: recorderCommands, Setup: func(env *testscript.Env) error {
		env.Setenv("RELEASE", *releaseBinary)
		return nil
	}})
}
