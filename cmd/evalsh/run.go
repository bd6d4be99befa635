package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"evalsh/builtins"
	"evalsh/internal/plan"
	"evalsh/internal/runlog"
)

func newRunCommand() *cobra.Command {
	options := newOptions()
	var asJSON bool
	var junitPath string
	cmd := &cobra.Command{
		Use: "run PLAN.star [NAME=VALUE...]", Short: "Run a plan, or resume it",
		Args: requirePlanArgument(true), ValidArgsFunction: completePlans,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			options.Args, err = parseParams(args[1:])
			if err != nil {
				return err
			}
			options.File = args[0]
			if asJSON {
				options.Stdout = os.Stderr
			}
			session, receipt, err := runPlan(cmd.Context(), options)
			err = options.FinishUpload(cmd.Context(), err)
			var run *plan.Run
			var gateErr, writeErr error
			if session != nil {
				run = session.Run
				gateErr = run.Results.CheckGates()
			}
			if asJSON {
				writeErr = plan.WriteJSON(os.Stdout, run, receipt, err)
			}
			if junitPath != "" {
				writeErr = errors.Join(writeErr, plan.WriteJUnit(junitPath, options.File, run, err))
			}
			return cmp.Or(errors.Join(err, writeErr), gateErr)
		},
	}
	addRunFlags(cmd, options)
	addPlanFlags(cmd, options)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the outcome and the published results as one JSON object, and all other output to standard error")
	cmd.Flags().StringVar(&junitPath, "junit", "", "write the outcome and the verdicts of check_regression to `FILE` as JUnit XML")
	return cmd
}

// runPlan checks, runs and finishes a plan. The session is nil if the plan was rejected before it ran.
func runPlan(ctx context.Context, options *plan.Options) (*builtins.Session, *runlog.Receipt, error) {
	run, err := plan.OpenRun(*options)
	if err != nil {
		return nil, nil, err
	}
	session := builtins.New(run)
	if run.IsFromEarlierRelease() {
		receipt, err := run.ReopenRun(ctx, session)
		if receipt == nil {
			return nil, nil, err
		}
		return session, receipt, err
	}
	if _, err := run.RunTests(ctx); err != nil {
		return nil, nil, err
	}
	outcome := run.ExecPlan(ctx, session)
	receipt, err := run.FinishRun(ctx, outcome)
	if err != nil {
		return session, receipt, err
	}
	return session, receipt, outcome
}
