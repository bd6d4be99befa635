package main

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
)

// crashMonitorVariable, if set in the environment, makes this program the crash monitor of its parent process.
const crashMonitorVariable = "EVALSH_CRASH_MONITOR"

// summarizeCrash copies the Go runtime's output to w. A trace that follows
// exhaustion of the heap or stack does not indicate a bug, so it is replaced by a one-line message.
func summarizeCrash(w io.Writer, runtimeOutput io.Reader) {
	exhaustion := regexp.MustCompile(`^(?:runtime|fatal error|runtime/cgo):.*(?:(out of memory|cannot allocate|pthread_create failed)|stack exceeds)`)
	lines := bufio.NewScanner(runtimeOutput)
	for lines.Scan() {
		match := exhaustion.FindStringSubmatch(lines.Text())
		if match == nil {
			fmt.Fprintln(w, lines.Text())
			continue
		}
		cause := "stack overflow: a value or an expression is nested too deeply"
		if match[1] != "" {
			cause = "out of memory"
		}
		fmt.Fprintf(w, "evalsh: %s; what was answered is recorded\n", cause)
		break
	}
	_, _ = io.Copy(io.Discard, runtimeOutput) // the crashing process must not block on the pipe
}
