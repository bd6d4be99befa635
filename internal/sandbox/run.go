package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	maxStdoutBytes = 32 << 20
	maxStderrBytes = 64 << 10
	maxStderrLines = 5
	// gracePeriod is the time after SIGTERM for a program to terminate children in other process groups.
	gracePeriod = 2 * time.Second
)

// Errors of a program that did not start.
var (
	ErrInvalidArgument   = errors.New("an argument is too long or contains a NUL byte")
	ErrBatchFileArgument = errors.New("cmd.exe interprets that character; run the executable that the batch file starts")
)

// Command describes a program to run without a shell.
type Command struct {
	Args    []string      // the program and its arguments; not empty
	Env     []string      // NAME=VALUE; the sandbox adds PATH, HOME and TMPDIR
	Stdin   io.Reader     // nil for empty input
	Timeout time.Duration // greater than 0

	// ExcludesCPUWait extends Timeout by the time for which other load denies the program a core. Only a sandbox of
	// namespaces measures that time.
	ExcludesCPUWait bool

	canFork bool // Args runs pythonRunner, which a fork server can do instead
	// waitForExtension is called when Timeout has elapsed, and delays the timeout until it returns. It may be nil.
	waitForExtension func(context.Context)
}

// Result describes a program that started.
type Result struct {
	Stdout   string // with invalid UTF-8 replaced
	Stderr   string // the first 64 KiB, with invalid UTF-8 replaced
	IsKilled bool   // by the timeout, a limit or the context

	// Err is nil after exit status 0. Otherwise it is the context's error, or has a
	// message whose subject is the program, such as "timed out after 1s".
	Err error
}

// timeoutPrefix starts the message of a timeout, which an init process reports as text.
const timeoutPrefix = "timed out after"

// HasTimedOut reports whether the timeout killed the program.
func (r Result) HasTimedOut() bool {
	return r.IsKilled && strings.HasPrefix(r.Err.Error(), timeoutPrefix)
}

// ExitError is the Result.Err of a program that exited with a nonzero status or on a signal, without being killed by the sandbox.
type ExitError struct {
	Status    string // such as "exit status 3"
	LastLines string // of standard error, after ": "; may be empty
}

func (e *ExitError) Error() string { return "ended with " + e.Status + e.LastLines }

// A supervisor starts and ends the processes of one command.
type supervisor interface {
	// startProcess starts cmd, and sets cmd.Cancel beforehand.
	startProcess(cmd *exec.Cmd) error
	// waitForProcess waits for cmd, and then kills its remaining descendants. It calls abort if a limit is exceeded.
	waitForProcess(cmd *exec.Cmd, abort context.CancelCauseFunc) error
}

// runCommand runs command under s until it exits, exceeds a limit or ctx ends. It returns an error only if the
// program did not start.
func runCommand(ctx context.Context, s supervisor, command Command) (Result, error) {
	return collectResult(ctx, command, func(run execution) (exitErr, startErr error) {
		cmd := exec.CommandContext(run.ctx, command.Args[0], command.Args[1:]...)
		cmd.Env = command.Env
		cmd.Stdin = command.Stdin
		cmd.Stdout = run.stdout
		cmd.Stderr = run.stderr
		cmd.WaitDelay = gracePeriod

		// Linux sends Pdeathsig when the thread that started the program exits.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := s.startProcess(cmd); err != nil {
			return nil, classifyStartError(command.Args, err)
		}
		return s.waitForProcess(cmd, run.abortRun), nil
	})
}

// execution is one run of a program, which must be killed when ctx ends.
type execution struct {
	ctx            context.Context
	abortRun       context.CancelCauseFunc // ends ctx
	stdout, stderr io.Writer
}

// collectResult calls execute under the timeout of command and the output limits, and converts its outcome to a Result.
func collectResult(ctx context.Context, command Command, execute func(execution) (exitErr, startErr error)) (Result, error) {
	runCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	timer := time.AfterFunc(command.Timeout, func() {
		if command.waitForExtension != nil {
			command.waitForExtension(runCtx)
		}
		abort(fmt.Errorf("%s %v", timeoutPrefix, command.Timeout))
	})
	defer timer.Stop()
	stdout := &limitedBuffer{maxBytes: maxStdoutBytes, onOverflow: func() { abort(errors.New("wrote over 32 MiB of output")) }}
	stderr := &limitedBuffer{maxBytes: maxStderrBytes, onOverflow: func() {}}
	err, startErr := execute(execution{runCtx, abort, stdout, stderr})
	if startErr != nil {
		return Result{}, startErr
	}
	result := Result{Stdout: stdout.getText(), Stderr: stderr.getText()}
	switch {
	case !stdout.isTruncated && (err == nil || errors.Is(err, exec.ErrWaitDelay)):
	case ctx.Err() != nil:
		result.IsKilled = true
		result.Err = ctx.Err()
	case runCtx.Err() != nil:
		result.IsKilled = true
		result.Err = context.Cause(runCtx)
	default:
		result.Err = &ExitError{Status: err.Error(), LastLines: formatLastLines(stderr)}
	}
	return result, nil
}

// classifyStartError wraps ErrInvalidArgument around err if args caused it.
func classifyStartError(args []string, err error) error {
	hasNUL := slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "\x00") })
	if hasNUL || errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	return err
}

// RunProgram implements Sandbox. It kills the program's process group when the program ends, and on Unix also if this
// process is killed.
func (w *Workspace) RunProgram(ctx context.Context, command Command) (Result, error) {
	if err := w.restoreWorkingDirectory(); err != nil {
		return Result{}, err
	}
	command.Env = w.buildEnvironment(command.Env)
	return runCommand(ctx, &groupSupervisor{workspace: w}, command)
}

// restoreWorkingDirectory lets a program start in the working directory after an earlier one has deleted it, replaced
// it or revoked its permissions.
func (w *Workspace) restoreWorkingDirectory() error {
	for _, path := range []string{w.root, w.GetPath(workingDirectory)} {
		info, err := os.Lstat(path)
		switch {
		case err != nil || !info.IsDir():
			_ = os.Remove(path) // fails if it is absent
			err = os.Mkdir(path, 0o700)
		case info.Mode()&0o100 == 0:
			err = os.Chmod(path, info.Mode()|0o700)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkBatchFileArguments returns an error if program is a Windows batch file and
// cmd.exe, which runs it, would truncate, expand or execute part of args.
func checkBatchFileArguments(program string, args []string) error {
	if !slices.Contains([]string{".bat", ".cmd"}, strings.ToLower(filepath.Ext(program))) {
		return nil
	}
	for i, arg := range args {
		if index := strings.IndexAny(arg, "\r\n\"%!^&|<>"); index >= 0 {
			return fmt.Errorf("argument %d of the batch file %s contains %q: %w", i+1, program, arg[index], ErrBatchFileArgument)
		}
	}
	return nil
}

// startCommandExclusively starts cmd while no workspace file is open for writing. A forked child would
// inherit the descriptor, and executing that file would then fail with ETXTBSY.
func startCommandExclusively(cmd *exec.Cmd) error {
	fileWriteLock.Lock()
	defer fileWriteLock.Unlock()
	return cmd.Start()
}

// buildEnvironment returns env with a default PATH and the variables that name w's home and temporary directories.
func (w *Workspace) buildEnvironment(env []string) []string {
	home, tmp := w.GetPath(homeDirectory), w.GetPath(tempDirectory)
	env = slices.Concat([]string{"PATH=" + os.Getenv("PATH")}, env, []string{"HOME=" + home, "TMPDIR=" + tmp})
	if runtime.GOOS == "windows" {
		env = append(env, "USERPROFILE="+home, "APPDATA="+home, "LOCALAPPDATA="+home, "TEMP="+tmp, "TMP="+tmp)
	}
	return env
}

// formatLastLines returns ": " and the last lines of stderr, or "" if it is empty. It omits
// a truncated line, which could contain part of an API key that redaction would not match.
func formatLastLines(stderr *limitedBuffer) string {
	lines := strings.Split(strings.TrimSpace(stderr.buffer.String()), "\n")
	if stderr.isTruncated {
		lines = lines[:len(lines)-1]
	}
	text := strings.Join(lines[max(len(lines)-maxStderrLines, 0):], "\n")
	if text == "" {
		return ""
	}
	return ": " + text
}

// limitedBuffer retains the first maxBytes written to it, and calls onOverflow when it discards data.
type limitedBuffer struct {
	buffer      bytes.Buffer
	maxBytes    int
	isTruncated bool
	onOverflow  func()
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	remainingBytes := b.maxBytes - b.buffer.Len()
	b.buffer.Write(data[:min(len(data), remainingBytes)])
	if len(data) > remainingBytes {
		b.isTruncated = true
		b.onOverflow()
	}
	return len(data), nil
}

func (b *limitedBuffer) getText() string { return strings.ToValidUTF8(b.buffer.String(), "\uFFFD") }
