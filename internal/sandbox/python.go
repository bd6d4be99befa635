package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"
)

//go:embed runner.py
var pythonRunner string

// ErrEarlyExit is the Result.Err of a Python program that exited with status 0 before its last statement had ended.
var ErrEarlyExit = errors.New("exited with status 0 before its end")

// RunPython runs source as a script in box, which was started with config. It is RunProgram, except that Result.Err is
// nil only if the script ran to its end. The hash seed is fixed, so the order of a set of strings is reproducible.
// An interpreter that fails before it reads source is an error, and not a Result.
func RunPython(ctx context.Context, box Sandbox, config Config, source string, timeout time.Duration) (Result, error) {
	python, err := config.FindPython()
	if err != nil {
		return Result{}, err
	}
	marker := rand.Text() + "\n"
	result, err := box.RunProgram(ctx, Command{
		Args:            []string{python, "-s", "-B", "-c", pythonRunner},
		Env:             []string{"PYTHONHASHSEED=0", "PYTHONUTF8=1"},
		Stdin:           strings.NewReader(marker + source),
		Timeout:         timeout,
		ExcludesCPUWait: true,
		canFork:         true,
	})
	if err != nil {
		return Result{}, err
	}
	markerCount := strings.Count(result.Stdout, marker)
	result.Stdout = strings.ReplaceAll(result.Stdout, marker, "")
	switch {
	case markerCount == 0 && !result.IsKilled:
		return Result{}, fmt.Errorf("%s did not start: it %w", python, cmp.Or(result.Err, ErrEarlyExit))
	case markerCount < 2 && result.Err == nil:
		result.Err = ErrEarlyExit
	}
	return result, nil
}

// pythonInstallation locates the interpreter behind python3, which may be a version manager's script.
type pythonInstallation struct {
	Executable string
	Prefixes   []string // of its virtual environment and its base installation, before and after resolving links
}

const describePython = `import json, os, sys
prefixes = [sys.prefix, sys.base_prefix, os.path.dirname(os.path.dirname(sys._base_executable))]
if os.path.islink(sys.executable):
    target = os.path.join(os.path.dirname(sys.executable), os.readlink(sys.executable))
    prefixes.append(os.path.dirname(os.path.dirname(target)))
print(json.dumps({"Executable": sys.executable, "Prefixes": prefixes + [os.path.realpath(p) for p in prefixes]}))`

var findPython = sync.OnceValues(func() (pythonInstallation, error) {
	var installation pythonInstallation
	output, err := exec.Command("python3", "-I", "-c", describePython).Output()
	if err != nil {
		return installation, fmt.Errorf("cannot run python3: %w", err)
	}
	err = json.Unmarshal(output, &installation)
	return installation, err
})

// FindPython returns the program that runs Python in a sandbox with this configuration: the image's python3, or the
// interpreter of python3 on this machine's PATH.
func (c Config) FindPython() (string, error) {
	if c.Image != "" {
		return "python3", nil
	}
	installation, err := findPython()
	return installation.Executable, err
}
