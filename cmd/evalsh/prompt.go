package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"evalsh/builtins"
	"evalsh/internal/plan"
	"evalsh/internal/textfmt"
	"evalsh/repl"
)

// newRootCommand returns the root command. It calls releaseInterrupts before the prompt, which counts interrupts per entry.
func newRootCommand(releaseInterrupts func()) *cobra.Command {
	options := newOptions()
	var code string
	cmd := &cobra.Command{
		Use:   "evalsh [NAME=VALUE...]",
		Short: "A Starlark shell for testing claims about language models",
		Long: "evalsh is a Starlark shell for testing claims about language models. With no command it opens the prompt.\n\n" +
			"Exit status: 0 done, 1 error or failed check, 2 stopped by a stop rule, 3 unfinished (run it again), 4 check_regression did not pass, 130 interrupted, 134 crashed or out of memory.",
		SilenceErrors: true, SilenceUsage: true, SuggestionsMinimumDistance: 2,
		Args: rejectUnknownCommand,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			options.Args, err = parseParams(args)
			if err != nil {
				return err
			}
			session, err := openPrompt(cmd.Context(), options)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("eval") {
				err = session.ExecEntry(cmd.Context(), "<code>", []byte(code))
			} else {
				releaseInterrupts()
				err = repl.Run(cmd.Context(), session, os.Stdin)
			}
			return cmp.Or(errors.Join(err, session.Run.Close()), session.Run.Results.CheckGates())
		},
	}
	addRunFlags(cmd, options)
	cmd.Flags().StringVarP(&code, "eval", "e", "", "run `CODE` as if typed at the prompt, and exit")
	cmd.Flags().StringVarP(&options.File, "interactive", "i", "", "run `PLAN.star`, then open the prompt with its variables")
	return cmd
}

func rejectUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || strings.Contains(args[0], "=") {
		return nil
	}
	suggestions := cmd.SuggestionsFor(args[0])
	if strings.HasSuffix(args[0], ".star") {
		suggestions = []string{"run " + args[0]}
	}
	return fmt.Errorf("no command %q; try: evalsh %s", args[0], append(suggestions, "help")[0])
}

// openPrompt returns a new session, or the session of options.File after that plan has ended with any outcome.
func openPrompt(ctx context.Context, options *plan.Options) (*builtins.Session, error) {
	if options.File == "" {
		run, err := plan.OpenRun(*options)
		return builtins.New(run), err
	}
	session, _, err := runPlan(ctx, options)
	if session == nil {
		return nil, err
	}
	if _, message := classifyError(err); message != "" {
		fmt.Fprintln(os.Stderr, textfmt.EscapeControl(message))
	}
	return session, session.Run.ContinueAtPrompt()
}
