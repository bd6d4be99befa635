//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// mockEngine logs its arguments, and runs only the commands that copy files or find a program, in its own directory.
// With the variable EVALSH_TEST_IMAGE, the tests of isolation use a real engine.
const mockEngine = `#!/bin/sh
cd "$(dirname "$0")/work" && echo "$*" >> ../log
case "$*" in
run*missing-image*) echo 'image not known' >&2; exit 125;;
run*) echo ready; read -r _; exit;;
esac
while [ "${1#evalsh-}" = "$1" ]; do shift; done
shift
case "$*" in
"sh -c tar "* | "sh -c command -v "* | ./program) exec "$@";;
esac
`

// installMockEngine returns the path of the mock's log.
func installMockEngine(t *testing.T) string {
	t.Helper()
	engine := newWorkspace(t, File{Path: "podman", Data: []byte(mockEngine)}, File{Path: "work/old", Data: nil})
	directory := engine.GetPath(workingDirectory)
	t.Setenv("PATH", directory+":"+os.Getenv("PATH"))
	return filepath.Join(directory, "log")
}

func TestStart_RunsProgramsThroughContainerEngine(t *testing.T) {
	logPath := installMockEngine(t)
	files := []File{{Path: "program", Data: []byte("#!/bin/sh\ncat d/in - > out; echo $GIVEN")}, {Path: "d/in", Data: []byte("a")}, {Path: "old"}}
	box, err := StartSandbox(t.Context(), Config{Image: "example", MemoryMB: 100, DiskMB: 5, Files: files})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	result := mustRun(t, box, Command{Args: []string{"./program"}, Env: []string{"GIVEN=made-up-key"}, Stdin: strings.NewReader("b"), Timeout: time.Minute})
	if result != (Result{Stdout: "made-up-key\n"}) {
		t.Errorf("got %+v, expected the variable's value", result)
	}
	if diff := cmp.Diff([]File{{Path: "out", Data: []byte("ab")}}, box.ListChangedFiles()); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
	if _, err := box.RunProgram(t.Context(), Command{Args: []string{"no-such-program"}, Timeout: time.Minute}); err == nil {
		t.Error("RunProgram(no-such-program): got nil, expected an error")
	}
	log, _ := os.ReadFile(logPath)
	for _, expected := range []string{"--network none", "--memory 100m", "--read-only", "size=5m", "--cap-drop all", "--env GIVEN "} {
		if !strings.Contains(string(log), expected) {
			t.Errorf("got the commands\n%sexpected them to contain %q", log, expected)
		}
	}
}

func TestStart_ReturnsEngineErrorIfContainerCannotStart(t *testing.T) {
	installMockEngine(t)
	if _, err := StartSandbox(t.Context(), Config{Image: "missing-image"}); err == nil || !strings.Contains(err.Error(), "image not known") {
		t.Errorf("got %v, expected the engine's message", err)
	}
}
