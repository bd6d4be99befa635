//go:build linux

// Command bench times evalsh beside other tools, and prints the ratios as Markdown.
// Run it from the repository's root; docs/performance.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// bench is the configuration of one invocation.
type bench struct {
	sharedDirectory, dataDirectory, python, searchPath string
	seed, rowCount, taskCount, sampleCount             int
	runCount                                           int
	isBuiltinsMode                                     bool
	includePattern, excludePattern                     string
	scratchDirectory                                   string // contains the built programs and the output of every run
}

func main() {
	var b bench
	flag.StringVar(&b.sharedDirectory, "shared", "../shared/bench", "the `directory` with gen.py, mockllm, plans and peers")
	flag.StringVar(&b.dataDirectory, "data", filepath.Join(os.TempDir(), "evalsh-bench"), "the `directory` in which inputs are created and cached")
	flag.StringVar(&b.python, "python", "python3", "a Python `program` that has polars, duckdb, numpy, scipy, pandas, pyarrow and inspect-ai")
	flag.StringVar(&b.searchPath, "path", os.Getenv("PATH"), "the `PATH` on which to find promptfoo and node")
	flag.IntVar(&b.seed, "seed", 1, "the seed of the inputs")
	flag.IntVar(&b.rowCount, "rows", 1_080_000, "the row count of the large table")
	flag.IntVar(&b.taskCount, "tasks", 1000, "the task count of each arm")
	flag.IntVar(&b.sampleCount, "samples", 10_000, "the sample count of the Inspect logs")
	flag.IntVar(&b.runCount, "runs", 3, "the number of runs per median")
	flag.StringVar(&b.includePattern, "only", "", "time the workloads whose names match this `pattern`")
	flag.StringVar(&b.excludePattern, "skip", "^$", "omit the peers whose names match this `pattern`")
	flag.BoolVar(&b.isBuiltinsMode, "builtins", false, "time each builtin alone, instead of the workloads")
	flag.Parse()
	run := b.buildAndIsolate
	b.scratchDirectory = os.Getenv(scratchVariable)
	if b.scratchDirectory != "" {
		run = b.timeWorkloads
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// scratchVariable is the environment variable that passes scratchDirectory to the process in the network namespace.
const scratchVariable = "EVALSH_BENCH_SCRATCH"

// buildAndIsolate builds the programs, and re-executes this command in a loopback-only network namespace.
func (b *bench) buildAndIsolate() (err error) {
	if b.scratchDirectory, err = os.MkdirTemp("", "evalsh-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratchDirectory)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	isolated := exec.Command("unshare", slices.Concat([]string{"--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", self}, os.Args[1:])...)
	isolated.Env = append(os.Environ(), scratchVariable+"="+b.scratchDirectory)
	for _, cmd := range []*exec.Cmd{
		exec.Command("go", "build", "-o", b.getScratchPath("evalsh"), "./cmd/evalsh"),
		exec.Command("go", "build", "-C", filepath.Join(b.sharedDirectory, "mockllm"), "-o", b.getScratchPath("mockllm"), "."),
		isolated,
	} {
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", strings.Join(cmd.Args[:2], " "), err)
		}
	}
	return nil
}

func (b *bench) getScratchPath(name string) string { return filepath.Join(b.scratchDirectory, name) }

func (b *bench) timeWorkloads() error {
	if b.isBuiltinsMode {
		return b.timeBuiltins(600, 300_000)
	}
	only, onlyError := regexp.Compile(b.includePattern)
	skip, skipError := regexp.Compile(b.excludePattern)
	var pathError error
	b.dataDirectory, pathError = filepath.Abs(b.dataDirectory)
	if err := errors.Join(onlyError, skipError, pathError, os.MkdirAll(b.dataDirectory, 0o750)); err != nil {
		return err
	}
	selected := slices.DeleteFunc(b.listWorkloads(), func(w workload) bool { return !only.MatchString(w.name) })
	if len(selected) == 0 || b.runCount < 1 {
		return fmt.Errorf("got -only %q and -runs %d, expected a pattern that matches a workload and at least 1 run", b.includePattern, b.runCount)
	}
	fmt.Print(tableHeader)
	for _, w := range selected {
		w.peers = slices.DeleteFunc(w.peers, func(c toolCommand) bool { return skip.MatchString(c.name) })
		row, err := b.measureWorkload(w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Print(row)
	}
	return nil
}
