package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// imageVariable names a container image with bash, coreutils and tar. If it is set, the tests run in that image.
const imageVariable = "EVALSH_TEST_IMAGE"

func startSandbox(t *testing.T, configure func(*Config)) Sandbox {
	t.Helper()
	config := NewConfig()
	config.Image = os.Getenv(imageVariable)
	if configure != nil {
		configure(&config)
	}
	box, err := StartSandbox(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(box.Close)
	return box
}

func runBash(t *testing.T, box Sandbox, script string, args ...string) Result {
	t.Helper()
	return mustRun(t, box, Command{Args: append([]string{"bash", "-c", script, "bash"}, args...), Timeout: time.Minute})
}

// createPublicDirectory returns a directory that every user can write to, with the file "data".
func createPublicDirectory(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	file := filepath.Join(directory, "data")
	err := errors.Join(os.WriteFile(file, []byte("private"), 0o666), os.Chmod(file, 0o666), os.Chmod(directory, 0o777), os.Chmod(filepath.Dir(directory), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	return directory
}

// countProcesses returns the number of processes whose first argument is name.
func countProcesses(name string) (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if arguments, _ := os.ReadFile(path); bytes.HasPrefix(arguments, []byte(name+"\x00")) {
			count++
		}
	}
	return count
}

func waitUntilProcessCount(t *testing.T, name string, expected int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); countProcesses(name) != expected; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("got %d processes, expected %d", countProcesses(name), expected)
			return
		}
	}
}

// daemonScript starts two processes named $1, of which one leaves the session and ignores SIGTERM.
const daemonScript = `setsid bash -c 'trap "" TERM; exec -a "$0" sleep 600' "$1" & exec -a "$1" sleep 600`

func TestStart_KeepsFilesBetweenProgramsButNotBetweenSandboxes(t *testing.T) {
	for range 3 {
		t.Run("sandbox", func(t *testing.T) {
			box := startSandbox(t, func(c *Config) {
				c.Files = []File{{Path: "d/run", Data: []byte("#!/bin/sh\ncat")}, {Path: "log", Data: []byte("a")}}
			})
			runBash(t, box, `printf b >> log; for f in ~/f /tmp/f /dev/shm/g; do printf c >> $f; done`)
			if result := runBash(t, box, `cat log ~/f /tmp/f /dev/shm/g`); result != (Result{Stdout: "abccc"}) {
				t.Errorf("got %+v, expected abccc", result)
			}
			if result := mustRun(t, box, Command{Args: []string{"d/run"}, Stdin: strings.NewReader("input"), Timeout: time.Minute}); result.Stdout != "input" {
				t.Errorf("got %+v, expected input", result)
			}
			if diff := cmp.Diff([]File{{Path: "log", Data: []byte("ab"), IsChanged: true}}, box.ListChangedFiles()); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestStart_HidesFilesOutsideSandbox(t *testing.T) {
	directory := createPublicDirectory(t)
	for name, c := range map[string]struct {
		readOnlyPaths []string
		expected      string
	}{"default": {}, "read_only": {[]string{directory}, "private"}} {
		t.Run(name, func(t *testing.T) {
			box := startSandbox(t, func(config *Config) { config.ReadOnlyPaths = c.readOnlyPaths })
			result := runBash(t, box, `cat "$1/data"; echo changed > "$1/data"; rm -f "$1/data"; echo new > "$1/new"`, directory)
			if result.Stdout != c.expected || result.Err == nil {
				t.Errorf("got %+v, expected output %q and an error", result, c.expected)
			}
			entries, _ := os.ReadDir(directory)
			if data, _ := os.ReadFile(filepath.Join(directory, "data")); string(data) != "private" || len(entries) != 1 {
				t.Errorf("got %q and %d files, expected an unchanged directory", data, len(entries))
			}
		})
	}
}

func TestStart_ReachesTestServerOnlyWithNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	script := fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	if result := runBash(t, startSandbox(t, nil), script); !strings.Contains(result.Stderr, "refused") {
		t.Errorf("without network: got %+v, expected a refused connection", result)
	}
	if os.Getenv(imageVariable) != "" {
		return // a container has its own loopback interface
	}
	if result := runBash(t, startSandbox(t, func(c *Config) { c.HasNetwork = true }), script); result.Err != nil {
		t.Errorf("with network: got %v, expected no error", result.Err)
	}
}

func TestStart_HidesEnvironmentAndDropsCapabilities(t *testing.T) {
	t.Setenv("EXAMPLE_API_KEY", "made-up-key")
	command := Command{Args: []string{"sh", "-c", "env; cat /proc/[0-9]*/environ /proc/self/status"}, Env: []string{"GIVEN=1"}, Timeout: time.Minute}
	output := mustRun(t, startSandbox(t, func(c *Config) { c.DiskMB = 7 }), command).Stdout
	if strings.Contains(output, "made-up-key") {
		t.Errorf("output: got %q, expected no occurrence of made-up-key", output)
	}
	for _, expected := range []string{"GIVEN=1", "CapEff:\t0000000000000000", "NoNewPrivs:\t1"} {
		if !strings.Contains(output, expected) {
			t.Errorf("got %q, expected it to contain %q", output, expected)
		}
	}
}

func TestRunProgram_EnforcesLimitsAndStaysUsable(t *testing.T) {
	for name, script := range map[string]string{
		"memory of one process":   `head -c 200000000 /dev/zero | tail -c 200000000 > /dev/null`,
		"memory of all processes": `for i in 1 2 3 4 5 6; do (head -c 40000000 /dev/zero; sleep 5) | tail -c 40000000 > /dev/null & p="$p $!"; done; for i in $p; do wait $i || exit 1; done`,
		"disk":                    `head -c 5000000 /dev/zero > a && head -c 5000000 /dev/zero > ~/b`,
		"processes":               `exec sh -c 'for i in $(seq 300); do sleep 600 & done > /dev/null 2>&1; sleep 5'`,
		"output":                  `yes`,
	} {
		t.Run(name, func(t *testing.T) {
			box := startSandbox(t, func(c *Config) { c.MemoryMB, c.DiskMB = 128, 8 })
			if result := runBash(t, box, script); result.Err == nil || strings.Contains(result.Err.Error(), "timed out") {
				t.Errorf("got %v, expected a limit to end the program", result.Err)
			}
			if result := runBash(t, box, "echo next | cat"); result != (Result{Stdout: "next\n"}) {
				t.Errorf("next program: got %+v, expected only the output `next`", result)
			}
		})
	}
}

func TestRunProgram_ReturnsErrorForMissingProgramInSandbox(t *testing.T) {
	box := startSandbox(t, nil)
	for _, program := range []string{"no-such-program", "./missing"} {
		if result, err := box.RunProgram(t.Context(), Command{Args: []string{program}, Timeout: time.Minute}); err == nil {
			t.Errorf("%s: got %+v, expected an error", program, result)
		}
	}
}

func TestRunProgram_LeavesNoProcessRunning(t *testing.T) {
	t.Run("exit", func(t *testing.T) {
		name := rand.Text()
		runBash(t, startSandbox(t, nil), "("+daemonScript+") > /dev/null 2>&1 & sleep 0.2", name)
		waitUntilProcessCount(t, name, 0)
	})
	t.Run("timeout", func(t *testing.T) {
		name := rand.Text()
		result := mustRun(t, startSandbox(t, nil), Command{Args: []string{"bash", "-c", daemonScript, "bash", name}, Timeout: time.Second})
		if !result.IsKilled || result.Err.Error() != "timed out after 1s" {
			t.Errorf("got %+v, expected a timeout", result)
		}
		waitUntilProcessCount(t, name, 0)
	})
	t.Run("cancellation", func(t *testing.T) {
		name := rand.Text()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			waitUntilProcessCount(t, name, 2)
			cancel()
		}()
		result, err := startSandbox(t, nil).RunProgram(ctx, Command{Args: []string{"bash", "-c", daemonScript, "bash", name}, Timeout: time.Hour})
		if err != nil || !errors.Is(result.Err, context.Canceled) {
			t.Errorf("got %+v and %v, expected a canceled result", result, err)
		}
		waitUntilProcessCount(t, name, 0)
	})
}

func TestStart_LeavesNoProcessRunningAfterParentIsKilled(t *testing.T) {
	const nameVariable = "EVALSH_TEST_PROCESS_NAME"
	if name := os.Getenv(nameVariable); name != "" {
		runBash(t, startSandbox(t, nil), daemonScript, name)
		return
	}
	name := rand.Text()
	parent := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), nameVariable+"="+name)
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	waitUntilProcessCount(t, name, 2)
	_ = parent.Process.Kill()
	_ = parent.Wait()
	waitUntilProcessCount(t, name, 0)
}

func TestStart_IsolatesProgramsOfUnprivilegedUser(t *testing.T) {
	if os.Geteuid() != 0 || os.Getenv(imageVariable) != "" {
		t.Skip("the other tests cover this user")
	}
	directory := createPublicDirectory(t)
	binary, err := os.ReadFile("/proc/self/exe")
	if err = errors.Join(err, os.WriteFile(filepath.Join(directory, "test"), binary, 0o755)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(filepath.Join(directory, "test"))
	cmd.Dir = directory
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("subprocess: got %v, expected exit status 0; output:\n%s", err, output)
	}
}

func TestStart_IsolatesProgramsInNamespaceWithSingleUser(t *testing.T) {
	cmd := exec.Command("/proc/self/exe", "-test.run=^TestStart_Hides|^TestRunProgram_EnforcesLimits")
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("subprocess: got %v, expected exit status 0; output:\n%s", err, output)
	}
}
