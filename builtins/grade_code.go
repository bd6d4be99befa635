package builtins

import (
	"fmt"

	"go.starlark.net/starlark"

	"evalsh/internal/arms"
	"evalsh/internal/grade/code"
	"evalsh/internal/sandbox"
)

const (
	runnerHelp = "- `timeout`: the time limit of one program, in seconds.\n" +
		"- `sandbox`: the result of `create_sandbox`, `None` for the default sandbox, or `\"none\"` to run without isolation."
	runnerNotes = "A program that fails, times out or exceeds a limit scores 0, and its output is the `reason`. A sandbox that cannot start " +
		"stops the run. Each distinct program runs once and is recorded. Running needs `--allow-exec`; a replay does not."
)

func init() {
	declareBuiltin(builtin{
		Signature: `create_sandbox(files = [], image = None, network = False, memory_mb = 2048, disk_mb = 1024, read_only = [])`,
		Help: "Returns a sandbox, in which each record gets a new directory. Its programs have no network, none of your files and none of " +
			"your keys, and their memory, processes, disk and output are bounded.\n\n" +
			"- `files`: the files and directories to copy into the directory first.\n" +
			"- `image`: a container image to run in Podman or Docker. Without it, programs run in Linux namespaces, with the system's " +
			"programs and the `python3` on your `PATH`.\n" +
			"- `network`: whether programs can use this machine's network.\n" +
			"- `memory_mb`: the limit on the memory of all processes together, in MiB.\n" +
			"- `disk_mb`: the limit on the files that programs write, in MiB.\n" +
			"- `read_only`: absolute paths that programs can read, such as a compiler's directory.",
		Example: `tests = graders.run_python("{output_code}\n{test}", sandbox = create_sandbox(memory_mb = 512))`,
		Notes:   "Where the isolation is not available, the first program stops the run.",
	}, func(c *call, a struct {
		Files            []string
		Image            *string
		Network          bool
		MemoryMB, DiskMB int
		ReadOnly         []string
	}) (any, error) {
		files, err := arms.ReadFiles(c.files, c.run.GetStoreDirectory(), a.Files)
		if err != nil {
			return nil, fmt.Errorf("files: %w", err)
		}
		config := &sandbox.Config{Files: files, HasNetwork: a.Network, MemoryMB: a.MemoryMB, DiskMB: a.DiskMB, ReadOnlyPaths: a.ReadOnly}
		if a.Image != nil {
			config.Image = *a.Image
		}
		return &opaqueValue{kind: "sandbox", value: config}, config.Validate()
	})

	declareBuiltin(builtin{
		Signature: `graders.run_python(program, timeout = 10, sandbox = None)`,
		Help: "Returns a grader that passes a record if a Python program runs to its end without an error. A program that exits early " +
			"has not passed, even with status 0.\n\n" +
			"- `program`: a template over the record's columns. `{output_code}` is the answer's code block, or the whole answer if it has " +
			"none. A list of strings that is alone on its line gives one line per element.\n" +
			runnerHelp,
		Example: `tests = graders.run_python("{output_code}\n{test}\ncheck({entry_point})", timeout = 3)`,
		Notes:   runnerNotes,
	}, func(_ *call, a struct {
		Program string
		runnerArgs
	}) (any, error) {
		runner, err := a.buildRunner()
		if err != nil {
			return nil, err
		}
		grader, err := runner.NewPythonGrader(a.Program)
		return &opaqueValue{kind: "grader", value: grader}, err
	})

	declareBuiltin(builtin{
		Signature: `graders.run_command(command, files = {}, timeout = 10, sandbox = None)`,
		Help: "Returns a grader that passes a record if a command exits with status 0.\n\n" +
			"- `command`: the program and its arguments, which run without a shell.\n" +
			"- `files`: a dict from file names to templates, as for `graders.run_python`. They are written to the directory first.\n" +
			runnerHelp,
		Example: `tests = graders.run_command(["sh", "-c", "cc main.c && ./a.out"], files = {"main.c": "{output_code}\n{test}"})`,
		Notes:   runnerNotes,
	}, func(_ *call, a struct {
		Command []string
		Files   []namedValue[string]
		runnerArgs
	}) (any, error) {
		runner, err := a.buildRunner()
		if err != nil {
			return nil, err
		}
		var files []code.FileTemplate
		for _, file := range a.Files {
			files = append(files, code.FileTemplate{Path: file.Name, Template: file.Value})
		}
		grader, err := runner.NewCommandGrader(a.Command, files)
		return &opaqueValue{kind: "grader", value: grader}, err
	})
}

// sandboxArg unpacks None, "none" or the result of create_sandbox.
type sandboxArg struct {
	config *sandbox.Config // nil for None
}

func (s *sandboxArg) Unpack(value starlark.Value) error {
	wrapper, isOpaque := value.(*opaqueValue)
	switch {
	case value == starlark.None:
	case value.Type() == "string" && value == starlark.String("none"):
		s.config = &sandbox.Config{IsUnisolated: true}
	case isOpaque && wrapper.kind == "sandbox":
		s.config = wrapper.value.(*sandbox.Config)
	default:
		return fmt.Errorf(`got %s, expected the result of create_sandbox, "none" or None`, value)
	}
	return nil
}

// getIsolatedConfig returns nil for None and for "none".
func (s sandboxArg) getIsolatedConfig() *sandbox.Config {
	if s.config == nil || s.config.IsUnisolated {
		return nil
	}
	return s.config
}

type runnerArgs struct {
	Timeout arms.Seconds
	Sandbox sandboxArg
}

func (a runnerArgs) buildRunner() (code.Runner, error) {
	timeout, err := a.Timeout.ToDuration()
	runner := code.Runner{Sandbox: sandbox.NewConfig(), Timeout: timeout}
	if a.Sandbox.config != nil {
		runner.Sandbox = *a.Sandbox.config
	}
	return runner, err
}
