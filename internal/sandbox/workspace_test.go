//go:build unix

package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func newWorkspace(t *testing.T, files ...File) *Workspace {
	t.Helper()
	workspace, err := New(files)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(workspace.Close)
	return workspace
}

func newShellCommand(script string) Command {
	return Command{Args: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")}, Timeout: time.Minute}
}

func mustRun(t *testing.T, box Sandbox, command Command) Result {
	t.Helper()
	result, err := box.RunProgram(t.Context(), command)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRunProgram_PassesOnlyGivenEnvironmentAndInput(t *testing.T) {
	t.Setenv("PARENT_VARIABLE", "inherited")
	workspace := newWorkspace(t)
	command := newShellCommand(`echo "$PARENT_VARIABLE|$GIVEN|$HOME|$TMPDIR"; cat`)
	command.Env = append(command.Env, "GIVEN=1")
	command.Stdin = strings.NewReader("input\xff")
	expected := Result{Stdout: "|1|" + workspace.GetPath("home") + "|" + workspace.GetPath("tmp") + "\ninput\uFFFD"}
	if diff := cmp.Diff(expected, mustRun(t, workspace, command)); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestRunProgram_ReportsWhyProgramFailed(t *testing.T) {
	for name, c := range map[string]struct {
		script   string
		timeout  time.Duration
		expected string
		isKilled bool
	}{
		"exit status":  {"seq 7 >&2; exit 3", time.Minute, "ended with exit status 3: 3\n4\n5\n6\n7", false},
		"timeout":      {"sleep 600", 50 * time.Millisecond, "timed out after 50ms", true},
		"output limit": {"yes", time.Minute, "wrote over 32 MiB of output", true},
		"stderr limit": {"echo first >&2; head -c 70000 /dev/zero >&2; exit 1", time.Minute, "ended with exit status 1: first", false},
	} {
		t.Run(name, func(t *testing.T) {
			command := newShellCommand(c.script)
			command.Timeout = c.timeout
			result := mustRun(t, newWorkspace(t), command)
			if result.Err == nil || result.Err.Error() != c.expected {
				t.Errorf("Err: got %v, expected %q", result.Err, c.expected)
			}
			if result.IsKilled != c.isKilled {
				t.Errorf("WasKilled: got %v, expected %v", result.IsKilled, c.isKilled)
			}
		})
	}
}

func TestRunProgram_ReturnsErrorIfProgramCannotStart(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx      context.Context
		args     []string
		expected error
	}{
		"missing program":  {t.Context(), []string{"./missing"}, fs.ErrNotExist},
		"NUL byte":         {t.Context(), []string{"true", "a\x00b"}, ErrInvalidArgument},
		"long argument":    {t.Context(), []string{"true", strings.Repeat("x", 4<<20)}, ErrInvalidArgument},
		"canceled context": {canceled, []string{"true"}, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newWorkspace(t).RunProgram(c.ctx, Command{Args: c.args, Timeout: time.Minute})
			if !errors.Is(err, c.expected) {
				t.Errorf("got %v, expected %v", err, c.expected)
			}
		})
	}
}

func TestRunProgram_ListsCreatedAndModifiedRegularFiles(t *testing.T) {
	workspace := newWorkspace(t, File{Path: "in/same", Data: []byte("a")}, File{Path: "log", Data: []byte("b")})
	script := `mkdir .git; echo x > .git/HEAD; cp in/same new; printf c >> log; ln -s log link; head -c 1048577 /dev/zero > large`
	expected := []File{{Path: "large", IsOmitted: true}, {Path: "log", Data: []byte("bc"), IsChanged: true}, {Path: "new", Data: []byte("a")}}
	mustRun(t, workspace, newShellCommand(script))
	if diff := cmp.Diff(expected, workspace.ListChangedFiles()); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestRunProgram_OmitsContentsAboveTotalLimit(t *testing.T) {
	workspace := newWorkspace(t)
	mustRun(t, workspace, newShellCommand(`for i in $(seq 9); do head -c 1048576 /dev/zero > $i; done`))
	var omitted []string
	for _, file := range workspace.ListChangedFiles() {
		if file.IsOmitted {
			omitted = append(omitted, file.Path)
		}
	}
	if diff := cmp.Diff([]string{"9"}, omitted); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestNew_RejectsPathOutsideWorkingDirectory(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	if _, err := New([]File{{Path: "../home.txt"}}); err == nil {
		t.Error("New with path ../home.txt: got nil, expected an error")
	}
	if remaining, _ := filepath.Glob(filepath.Join(os.TempDir(), "*")); len(remaining) > 0 {
		t.Errorf("got %q, expected the workspace to be removed", remaining)
	}
}
