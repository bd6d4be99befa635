package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/spf13/cobra"

	"evalsh/internal/plan"
)

// newPlanCommand returns a command that calls action with options and the plan that its first argument names.
func newPlanCommand(name, short string, options *plan.Options, action func(context.Context, plan.Options) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " PLAN.star", Short: short, Args: requirePlanArgument(false), ValidArgsFunction: completePlans,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			options.File = args[0]
			options.Args, err = parseParams(args[1:])
			if err != nil {
				return err
			}
			return action(cmd.Context(), *options)
		},
	}
	addStoreFlag(cmd, options)
	return cmd
}

func newFreezeCommand() *cobra.Command {
	options := newOptions()
	cmd := newPlanCommand("freeze", "Write a manifest with the hashes of a plan, its modules, its tests and its inputs", options, plan.FreezePlan)
	cmd.Use += " [NAME=VALUE...]"
	cmd.Args = requirePlanArgument(true)
	cmd.Flags().BoolVar(&options.ShouldKeepCalls, "keep-calls", false, "reuse the calls of the last finished run, or else the pilot's, and label the results a re-analysis")
	cmd.Flags().StringVar(&options.TimestampURL, "timestamp", "", "store a token for the plan's id from the RFC 3161 authority at `URL`")
	return cmd
}

func newCheckCommand() *cobra.Command {
	return newPlanCommand("check", "Confirm that a frozen plan is unchanged, its tests pass and its pins are satisfied", newOptions(), plan.CheckPlan)
}

func newVerifyCommand() *cobra.Command {
	options := newOptions()
	var limits resourceLimits
	cmd := newPlanCommand("verify", "Recompute a frozen plan's results offline, and compare them with the stored ones", options, func(ctx context.Context, options plan.Options) error {
		return limits.runWithLimits(ctx, func(ctx context.Context) error { return plan.VerifyPlan(ctx, options) })
	})
	cmd.Flags().StringVar(&options.PlanVersion, "version", "", "verify the stored version whose plan id starts with `ID`, instead of the current one")
	cmd.Flags().StringVar(&options.TimestampRoots, "timestamp-roots", "", "require a timestamp whose signer is certified by the PEM `FILE`")
	cmd.Flags().DurationVar(&limits.timeout, "timeout", 10*time.Minute, "fail if verification takes longer than this")
	cmd.Flags().Uint64Var(&limits.maxHeapMiB, "max-memory", 4096, "fail if the heap exceeds `N` MiB")
	cmd.Flags().Uint64Var(&options.MaxSteps, "max-steps", 500_000_000, "fail after `N` Starlark steps")
	return cmd
}

// resourceLimits bounds the time and memory that verifying an untrusted plan may use.
type resourceLimits struct {
	timeout    time.Duration
	maxHeapMiB uint64
}

// runWithLimits calls work, and cancels it when it exceeds a limit. Some Starlark operations ignore cancellation, so
// it then waits at most 200 ms for work to return.
func (limits resourceLimits) runWithLimits(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limits.timeout, fmt.Errorf("not verified within %s; for a large plan, increase --timeout", limits.timeout))
	defer cancel()
	outcome := make(chan error, 1)
	go func() { outcome <- work(ctx) }()
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	var limitErr error
	for limitErr == nil {
		select {
		case err := <-outcome:
			return cmp.Or(context.Cause(ctx), err)
		case <-ctx.Done():
			limitErr = context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
			metrics.Read(heap)
			if heap[0].Value.Uint64()>>20 > limits.maxHeapMiB {
				limitErr = fmt.Errorf("not verified within %d MiB of memory; for a large plan, increase --max-memory", limits.maxHeapMiB)
			}
		}
	}
	cancel()
	select {
	case <-outcome: //nolint:errcheck // limitErr supersedes the canceled verification's error
	case <-time.After(200 * time.Millisecond):
	}
	return limitErr
}
