package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"evalsh/internal/dispatch"
	"evalsh/internal/plan"
)

// addStoreFlag adds --store, and wraps cmd.RunE, which must be set, in the transfers for a store in a bucket.
func addStoreFlag(cmd *cobra.Command, options *plan.Options) {
	cmd.Flags().StringVar(&options.Store, "store", "", "the `DIR` or s3://BUCKET/PREFIX of recorded calls; overrides the plan's store")
	runCommand := cmd.RunE
	isReadOnly := slices.Contains([]string{"check", "test", "verify"}, cmd.Name())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A fresh run moves calls, and the next download would merge the replaced answers back.
		if cmd.Flags().Changed("fresh") && strings.HasPrefix(options.Store, "s3://") {
			return errors.New("--fresh requires a local store; to make new calls in a bucket, pass --store with another prefix")
		}
		return plan.RunWithStore(cmd.Context(), options, isReadOnly, func() error { return runCommand(cmd, args) })
	}
}

// addRunFlags adds the flags that the run command and the prompt share.
func addRunFlags(cmd *cobra.Command, options *plan.Options) {
	addStoreFlag(cmd, options)
	flags := cmd.Flags()
	flags.StringVar(&options.OutputDirectory, "out", "", "the `DIR` for results and the report; only files of the last run there are replaced or removed")
	flags.BoolVar(&options.IsExploratory, "explore", false, "run a frozen plan even if it has changed, and mark every published result as exploratory")
	flags.BoolVar(&options.Dispatch.IsOffline, "offline", false, "replay recorded calls, and make none")
	flags.BoolVar(&options.Dispatch.IsExecAllowed, "allow-exec", false, "let agents, tools and graders run programs")
	flags.BoolVar(&options.Dispatch.ShouldRetryFailed, "retry-failed", false, "retry the calls that are recorded as failures")
	flags.Func("max-outage", "wait up to `DURATION` for a failing endpoint (default 30m)", func(text string) error {
		duration, err := time.ParseDuration(text)
		if err != nil || duration <= 0 {
			return errors.New("expected a positive duration, such as 90s or 2h")
		}
		options.Dispatch.MaxOutage = duration
		return nil
	})
	flags.Func("budget-usd", "cap the study's spend at `N` US dollars; overrides the plan's budget_usd", func(text string) error {
		usd, err := strconv.ParseFloat(text, 64)
		if err != nil || !(usd >= 0) || math.IsInf(usd, 0) {
			return errors.New("expected a finite number of US dollars, 0 or more")
		}
		options.Dispatch.CapUSD = &usd
		return nil
	})
}

// addPlanFlags adds the flags that apply only to the run command.
func addPlanFlags(cmd *cobra.Command, options *plan.Options) {
	flags := cmd.Flags()
	flags.BoolVar(&options.Dispatch.IsDryRun, "dry-run", false, "print the calls that are needed and their cost, and make none")
	flags.BoolVar(&options.IsFresh, "fresh", false, "make new calls in place of an unfrozen plan's recorded ones, which are kept")
	flags.Func("rerun", "start a new run of a frozen plan with new calls, and record `REASON` in its receipts", func(reason string) error {
		options.RerunReason = strings.TrimSpace(reason)
		if options.RerunReason == "" {
			return errors.New("expected a non-empty reason")
		}
		return nil
	})
	flags.Func("shard", "send only partition `I/N` of the calls, and stop before any analysis", func(text string) (err error) {
		options.Dispatch.Shard, err = dispatch.ParseShard(text)
		return err
	})
}

// parseParams parses NAME=VALUE arguments, and rejects a repeated name.
func parseParams(args []string) (map[string]string, error) {
	params := map[string]string{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("argument: got %q, expected a command or NAME=VALUE; see: evalsh help", arg)
		}
		if _, isDuplicate := params[name]; isDuplicate {
			return nil, fmt.Errorf("%s is set twice; pass it once", name)
		}
		params[name] = value
	}
	return params, nil
}

// requirePlanArgument returns a validator that requires a plan path, and accepts further arguments if allowsParams is true.
func requirePlanArgument(allowsParams bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > 1 && !allowsParams {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func completePlans(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"star"}, cobra.ShellCompDirectiveFilterFileExt
}
