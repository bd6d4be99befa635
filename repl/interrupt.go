package repl

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// ExitInterrupted is the exit status of a process that an interrupt ended.
const ExitInterrupted = 130

// shutdownTimeout is how long a run has, after a second interrupt, to abandon its calls and write its receipt.
const shutdownTimeout = 2 * time.Second

// ExitOnSecondInterrupt ends the process if it receives two interrupts and stop is not called within
// shutdownTimeout of the second, as when a builtin ignores its context. It calls cleanUp before it exits.
// Answers are in the store's journal from the time they arrive, so the exit loses none.
func ExitOnSecondInterrupt(cleanUp func()) (stop func()) {
	interrupts := make(chan os.Signal, 2)
	stopped := make(chan struct{})
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		for range 2 {
			select {
			case <-interrupts:
			case <-stopped:
				return
			}
		}
		select {
		case <-time.After(shutdownTimeout):
			cleanUp()
			fmt.Fprintln(os.Stderr, "interrupted; what was answered is recorded")
			os.Exit(ExitInterrupted)
		case <-stopped:
		}
	}()
	return func() {
		signal.Stop(interrupts)
		close(stopped)
	}
}
