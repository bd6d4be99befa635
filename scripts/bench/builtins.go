//go:build linux

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// endMarker is printed after each statement.
const endMarker = "--lap--"

// timeBuiltins runs plans/builtins.star as a plan and at the prompt, with smallRowCount and with largeRowCount rows.
func (b *bench) timeBuiltins(smallRowCount, largeRowCount int) error {
	source, err := os.ReadFile(filepath.Join(benchDirectory, "plans", "builtins.star"))
	if err != nil {
		return err
	}
	var names []string
	var program strings.Builder
	for line := range strings.Lines(string(source)) {
		_, name, _ := strings.Cut(strings.TrimSpace(line), "  # ")
		names = append(names, name)
		fmt.Fprintf(&program, "%sprint(%q)\n", line, endMarker)
	}
	plan := b.getScratchPath("builtins.star")
	if err := os.WriteFile(plan, []byte(program.String()), 0o600); err != nil {
		return err
	}
	stop, err := b.startServer(nil)
	if err != nil {
		return err
	}
	defer stop()

	columns := make([][]time.Duration, 4)
	for k := range columns {
		rows, mode := []int{smallRowCount, largeRowCount}[k/2], [][]string{{"run", plan}, nil}[k%2]
		args := append(append([]string{b.getScratchPath("evalsh")}, mode...), fmt.Sprint("rows=", rows), "url="+serverURL)
		if _, err := b.measureOnce(toolCommand{"evalsh", args}, b.newStatementTimer(program.String(), &columns[k])); err != nil {
			return err
		}
		if len(columns[k]) != len(names) {
			return fmt.Errorf("executed statements: got %d, expected %d", len(columns[k]), len(names))
		}
	}
	fmt.Printf("| builtin, in ms | %d rows, plan | prompt | %d rows, plan | prompt |\n|---|---|---|---|---|\n", smallRowCount, largeRowCount)
	for i, name := range names {
		if name != "" {
			ms := func(k int) float64 { return columns[k][i].Seconds() * 1000 }
			fmt.Printf("| %s | %.1f | %.1f | %.0f | %.0f |\n", name, ms(0), ms(1), ms(2), ms(3))
		}
	}
	return nil
}

// newStatementTimer writes program to standard input, and appends the time between end markers to times.
func (b *bench) newStatementTimer(program string, times *[]time.Duration) timerFunc {
	return func(cmd *exec.Cmd) (time.Duration, []byte, error) {
		cmd.Stdin, cmd.Dir = strings.NewReader(program), b.getRunDirectory()
		pipe, err := cmd.StdoutPipe()
		if err != nil {
			return 0, nil, err
		}
		if err := cmd.Start(); err != nil {
			return 0, nil, err
		}
		lines := bufio.NewScanner(pipe)
		for last := time.Now(); lines.Scan(); {
			if lines.Text() == endMarker {
				*times, last = append(*times, time.Since(last)), time.Now()
			}
		}
		return 0, nil, cmp.Or(cmd.Wait(), lines.Err())
	}
}
