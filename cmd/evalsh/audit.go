package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"evalsh/internal/review"
	"evalsh/internal/vfs"
)

func newAuditCommand() *cobra.Command {
	return &cobra.Command{
		Use: "audit SHEET", Short: "Grade an audit sheet in the terminal, with one key press per row",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return errors.New("SHEET: expected one argument, the path of " + review.SheetFile + " in a plan's results")
			}
			session := review.AuditSession{Files: vfs.New("."), Path: args[0], Keys: os.Stdin, Out: os.Stdout, Width: 100}
			if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
				session.Width = min(width, session.Width)
			}
			if stdinDescriptor := int(os.Stdin.Fd()); term.IsTerminal(stdinDescriptor) {
				previousState, err := term.MakeRaw(stdinDescriptor)
				if err != nil {
					return err
				}
				defer func() { _ = term.Restore(stdinDescriptor, previousState) }()
				session.Out = term.NewTerminal(os.Stdout, "") // converts LF to CRLF, as raw mode requires
			}
			return session.Run(cmd.Context())
		},
	}
}
