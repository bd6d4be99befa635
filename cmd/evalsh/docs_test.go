package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"evalsh/builtins"
	"evalsh/internal/interp"
)

// extractCodeBlocks returns the code in a page's fenced blocks of one language.
func extractCodeBlocks(page []byte, language string) (code []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllSubmatch(page, -1) {
		code = append(code, string(match[1]))
	}
	return code
}

// runShell runs commands in dir without API keys, and returns their combined output.
func runShell(t *testing.T, dir, commands string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	cmd.Dir, cmd.Env = dir, append(env, "PATH="+os.Getenv("PATH"), "HOME="+dir)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("commands %s: got %v, expected no error; output:\n%s", commands, err, output)
	}
	return string(output)
}

// A page's python blocks run in order as one script, offline. Its starlark
// blocks need a live model or the reader's files, so they are only compiled.
func TestManual_ExamplesRun(t *testing.T) {
	paths, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(paths, "../../README.md") {
		if filepath.Base(path) == "reference.md" {
			continue // its examples run where they are declared
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			page, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, code := range extractCodeBlocks(page, "starlark") {
				if _, err := interp.Dialect.Parse(path, code, 0); err != nil {
					t.Error(err)
				}
			}
			runShell(t, t.TempDir(), `evalsh --offline -e "$CODE"`, "CODE="+strings.Join(extractCodeBlocks(page, "python"), "\n"))
			replayConsole(t, extractCodeBlocks(page, "console"))
		})
	}
}

// replayConsole runs each "$ command" in order, and searches its output for the lines shown below it.
// In those, "…" matches any text. Lines after ">>> " are typed at the prompt that the command opens.
func replayConsole(t *testing.T, transcripts []string) {
	dir := t.TempDir()
	for _, step := range strings.Split("\n"+strings.Join(transcripts, ""), "\n$ ")[1:] {
		lines := strings.Split(step, "\n")
		var inputLines, expectedLines []string
		for _, line := range lines[1:] {
			if strings.HasPrefix(line, ">>> ") || strings.HasPrefix(line, "... ") {
				inputLines = append(inputLines, line[4:])
			} else {
				expectedLines = append(expectedLines, line)
			}
		}
		output := runShell(t, dir, `printf %s "$TYPED" | { `+lines[0]+"\n}", "TYPED="+strings.Join(inputLines, "\n"))
		for _, line := range expectedLines {
			if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")).MatchString(output) {
				t.Errorf("output of %s: got\n%s\nexpected the line\n%s", lines[0], output, line)
			}
		}
	}
}

func TestReference_MatchesBuiltinHelp(t *testing.T) {
	if page, err := os.ReadFile("../../docs/reference.md"); err != nil || string(page) != builtins.RenderReference() {
		t.Errorf("docs/reference.md: got %d bytes (error %v), expected the output of RenderReference; run: go run ./cmd/evalsh help --markdown > docs/reference.md", len(page), err)
	}
}
