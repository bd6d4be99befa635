//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestMain_ExitsOnSecondInterruptInsideBuiltin(t *testing.T) {
	// Comparing two such lists takes 1000^5 steps inside one Starlark operation, which ignores cancellation.
	const code = "a = [[[[[0] * 1000] * 1000] * 1000] * 1000] * 1000; print('started'); a == a"
	for name, args := range map[string][]string{"eval": {"-e", code}, "piped prompt": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), "evalsh", args...)
			cmd.Dir, cmd.Env, cmd.Stdin = t.TempDir(), []string{}, strings.NewReader(code+"\n")
			stdout, err := cmd.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			go func() {
				for range time.Tick(100 * time.Millisecond) {
					if cmd.Process.Signal(os.Interrupt) != nil {
						return
					}
				}
			}()
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != exitInterrupted {
				t.Errorf("got %v, expected exit status %d", cmd.ProcessState, exitInterrupted)
			}
		})
	}
}

func TestSummarizeCrash_ReplacesOnlyExhaustionTraces(t *testing.T) {
	const trace = "\ngoroutine 1 [running]:\nmain.main()\n"
	for name, c := range map[string]struct{ output, expected string }{
		"heap":  {"fatal error: runtime: out of memory\n" + trace, "evalsh: out of memory; what was answered is recorded\n"},
		"block": {"runtime: out of memory: cannot allocate 4194304-byte block (0 in use)\n" + trace, "evalsh: out of memory; what was answered is recorded\n"},
		"stack": {
			"runtime: goroutine stack exceeds 1000000000-byte limit\nfatal error: stack overflow\n" + trace,
			"evalsh: stack overflow: a value or an expression is nested too deeply; what was answered is recorded\n",
		},
		"panic": {"panic: index out of range\n" + trace, "panic: index out of range\n" + trace},
	} {
		t.Run(name, func(t *testing.T) {
			var summary strings.Builder
			summarizeCrash(&summary, strings.NewReader(c.output))
			if diff := cmp.Diff(c.expected, summary.String()); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
		})
	}
}
