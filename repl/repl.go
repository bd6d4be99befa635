// Package repl implements the read-eval-print loop: line input, completion, history and interrupt handling.
package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"evalsh/builtins"
	"evalsh/internal/display"
	"evalsh/internal/plan"
)

// ErrEntryFailed is returned at the end of piped input if an entry failed. The entry's error has already been printed.
var ErrEntryFailed = errors.New("an entry failed")

// Run reads entries from stdin and executes them in session until the input ends. An error aborts only its entry.
func Run(ctx context.Context, session *builtins.Session, stdin *os.File) error {
	if !isTerminal(stdin, session.Run.Options.Stdout) {
		defer ExitOnSecondInterrupt(func() {})() // also covers a blocked read of stdin
		return runEntries(ctx, session, newPipeReader(stdin), false, func() {})
	}
	terminal := newTerminal(session)
	defer terminal.closeEditor()
	session.Run.Options.Dispatch.Confirm = terminal.askConfirmation
	fmt.Fprintf(session.Run.Options.Stderr, "evalsh %s. help() lists the builtins, Tab completes, Ctrl-D leaves.\n", session.Run.Options.Version)
	return runEntries(context.WithoutCancel(ctx), session, terminal, true, terminal.closeEditor)
}

// runEntries executes each entry of lines. It calls cleanUp before a forced exit.
func runEntries(ctx context.Context, session *builtins.Session, lines lineReader, interactive bool, cleanUp func()) (finalErr error) {
	entries := entryReader{lines: lines}
	for number := 1; ; number++ {
		entry, err := entries.readEntry()
		if errors.Is(err, io.EOF) || isExitCommand(entry) {
			return finalErr
		}
		if err != nil {
			return err
		}
		stopWatching := ExitOnSecondInterrupt(cleanUp)
		err = execEntry(ctx, session, fmt.Sprintf("<entry %d>", number), entry)
		stopWatching()
		var stop *plan.Stop
		switch {
		case err == nil:
		case !interactive && (errors.As(err, &stop) || errors.Is(err, context.Canceled)):
			return err
		case errors.Is(err, context.Canceled):
			fmt.Fprintln(session.Run.Options.Stderr, "interrupted")
			entries.discardInput()
		default:
			_ = display.NewTerminal(session.Run.Options.Stderr).PrintError(err) // a failure to write to stderr cannot be reported
			if !interactive {
				finalErr = ErrEntryFailed
			}
		}
	}
}

// execEntry executes entry in session, and cancels it on SIGINT.
func execEntry(ctx context.Context, session *builtins.Session, name, entry string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	context.AfterFunc(interrupted, cancel)
	return session.ExecEntry(ctx, name, []byte(entry))
}
