//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// toolCommand is the command line with which one tool runs a workload.
type toolCommand struct {
	name string
	args []string
}

// timing is one run, or the medians of several.
type timing struct {
	name             string
	seconds, peakMiB float64
	output           []byte
}

// timerFunc runs a command, and returns the duration of the measured part and the standard output.
type timerFunc func(*exec.Cmd) (time.Duration, []byte, error)

// timeProcess times a command from start to exit.
func timeProcess(cmd *exec.Cmd) (time.Duration, []byte, error) {
	start := time.Now()
	output, err := cmd.Output()
	return time.Since(start), output, err
}

// timeBetweenLines times from the first line printed to the second, which excludes start-up and loading.
func timeBetweenLines(cmd *exec.Cmd) (time.Duration, []byte, error) {
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return 0, nil, err
	}
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	lines := bufio.NewReader(pipe)
	_, firstLineError := lines.ReadBytes('\n')
	start := time.Now()
	output, secondLineError := lines.ReadBytes('\n')
	return time.Since(start), output, cmp.Or(cmd.Wait(), firstLineError, secondLineError)
}

// timeUntilPrompt times a command in a terminal until it shows its prompt.
func timeUntilPrompt(cmd *exec.Cmd) (time.Duration, []byte, error) {
	cmd.Env, cmd.Stderr = append(cmd.Env, "TERM=xterm"), nil
	start := time.Now()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		return 0, nil, err
	}
	defer terminal.Close()
	var output []byte
	for screen := bufio.NewReader(terminal); err == nil && !bytes.HasSuffix(output, []byte(">>> ")); {
		var c byte
		c, err = screen.ReadByte()
		output = append(output, c)
	}
	elapsed := time.Since(start)
	const endOfInput = "\x04"
	_, writeError := io.WriteString(terminal, endOfInput)
	return elapsed, output, errors.Join(err, writeError, cmd.Wait())
}

// newCommand returns a command for args that inherits no environment variable, and therefore no API key.
func (b *bench) newCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = []string{"PATH=" + b.searchPath, "HOME=" + b.getRunDirectory(), "TMPDIR=" + os.TempDir(), "PYTHONDONTWRITEBYTECODE=1"}
	return cmd
}

// getRunDirectory returns the directory that is emptied before each run, so that runs share no store or cache.
func (b *bench) getRunDirectory() string { return b.getScratchPath("fresh") }

func (b *bench) measureOnce(c toolCommand, measure timerFunc) (timing, error) {
	if err := errors.Join(os.RemoveAll(b.getRunDirectory()), os.Mkdir(b.getRunDirectory(), 0o700)); err != nil {
		return timing{}, err
	}
	syscall.Sync() // flush the previous run's dirty pages before timing
	var stderr bytes.Buffer
	cmd := b.newCommand(c.args...)
	cmd.Stderr = &stderr
	elapsed, output, err := measure(cmd)
	if err != nil {
		return timing{}, fmt.Errorf("%s: %w\n%s", c.name, err, &stderr)
	}
	return timing{c.name, elapsed.Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024, output}, nil
}

// measureMedians returns the median timing of each program. Runs are interleaved, so that system noise affects all equally.
func (b *bench) measureMedians(programs []toolCommand, measure timerFunc) ([]timing, error) {
	runs := make([][]timing, len(programs))
	for range b.runCount {
		for k, c := range programs {
			t, err := b.measureOnce(c, measure)
			if err != nil {
				return nil, err
			}
			runs[k] = append(runs[k], t)
		}
	}
	medians := make([]timing, len(runs))
	for k, all := range runs {
		slices.SortFunc(all, func(a, b timing) int { return cmp.Compare(a.peakMiB, b.peakMiB) })
		mib := all[len(all)/2].peakMiB
		slices.SortFunc(all, compareSeconds)
		medians[k] = all[len(all)/2]
		medians[k].peakMiB = mib
	}
	return medians, nil
}

func compareSeconds(a, b timing) int { return cmp.Compare(a.seconds, b.seconds) }
