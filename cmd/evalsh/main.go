// Command evalsh is a Starlark shell for testing claims about language models.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"evalsh/builtins"
	"evalsh/internal/dispatch"
	"evalsh/internal/plan"
	"evalsh/internal/textfmt"
	"evalsh/repl"
	"evalsh/scripts"
)

// The exit statuses.
const (
	exitDone          = 0
	exitError         = 1
	exitStopped       = 2
	exitUnfinished    = 3
	exitGateNotPassed = 4
	exitInterrupted   = repl.ExitInterrupted
)

// errReported fails a command that has already printed its error.
var errReported = errors.New("reported")

func main() {
	if os.Getenv(crashMonitorVariable) != "" {
		summarizeCrash(os.Stdout, os.Stdin)
		os.Exit(exitDone)
	}
	// By default the Go runtime ends a crash with status 2, which is exitStopped. This makes it abort instead.
	debug.SetTraceback("crash")
	_ = disableCoreDumps() // not every operating system supports core dumps
	os.Exit(executeCommand())
}

// executeCommand runs the command that os.Args specifies, and returns its exit status.
func executeCommand() int {
	// The ballast is never accessed, so it uses no physical memory, but it delays the first garbage collections.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)
	ctx, stop := newInterruptContext(context.Background())
	defer stop()
	if !slices.Contains(os.Args, "verify") { // verify starts no process, and has its own memory limit
		if stopMonitor, err := startCrashMonitor(); err == nil { // without a monitor, a crash prints its full trace
			defer stopMonitor()
		}
	}
	root := newRootCommand(repl.ExitOnSecondInterrupt(func() {}))
	root.AddCommand(newRunCommand(), newFreezeCommand(), newCheckCommand(), newVerifyCommand(), newTestCommand(), newDiffCommand(), newAuditCommand(), newInitCommand(), newPricesCommand(), newVersionCommand())
	root.SetHelpCommand(newHelpCommand())
	status, message := classifyError(root.ExecuteContext(ctx))
	if message != "" {
		fmt.Fprintln(os.Stderr, textfmt.EscapeControl(message))
	}
	return status
}

func newInterruptContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// classifyError returns the exit status for err, and the message to print, which may be empty.
func classifyError(err error) (status int, message string) {
	stop, isStopped := errors.AsType[*plan.Stop](err)
	switch {
	case err == nil, errors.Is(err, dispatch.ErrDone):
		return exitDone, ""
	case isStopped:
		return exitStopped, "stopped: " + stop.Reason
	case errors.Is(err, context.Canceled):
		return exitInterrupted, "interrupted; what was answered is recorded"
	case errors.Is(err, dispatch.ErrUnfinished):
		return exitUnfinished, err.Error()
	case errors.Is(err, plan.ErrGateNotPassed):
		return exitGateNotPassed, err.Error()
	case errors.Is(err, errReported), errors.Is(err, repl.ErrEntryFailed):
		return exitError, ""
	}
	return exitError, err.Error()
}

// newOptions returns the options that do not depend on flags.
func newOptions() *plan.Options {
	return &plan.Options{
		Stdout: os.Stdout, Stderr: os.Stderr, Library: scripts.GetLibrary(), Version: getVersion(),
		NewSession: builtins.NewSession, Dispatch: dispatch.Config{Registry: newRegistry(), NextInterrupt: newInterruptContext},
	}
}

// getVersion returns the release number, with the commit if the build information contains it.
func getVersion() string {
	const release = "0.2.0"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%s+%.12s", release, setting.Value)
			}
		}
	}
	return release
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println("evalsh", getVersion()) },
	}
}
