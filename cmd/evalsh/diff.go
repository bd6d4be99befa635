package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"evalsh/internal/display"
	"evalsh/internal/estimate"
	"evalsh/internal/plan"
	"evalsh/internal/report"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

func newDiffCommand() *cobra.Command {
	options := estimate.NewDefaultOptions().Options
	var outputPath string
	cmd := &cobra.Command{
		Use: "diff BASELINE CURRENT", Short: "Compare two runs item by item; each is an output directory or a file of graded records",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("usage: " + cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			baseline, baselineErr := plan.ReadRecords(ctx, args[0])
			current, currentErr := plan.ReadRecords(ctx, args[1])
			if err := errors.Join(baselineErr, currentErr); err != nil {
				return err
			}
			difference, changedItems, err := estimate.CompareRuns(ctx, baseline, current, options)
			if err != nil {
				return err
			}
			terminal := display.NewTerminal(os.Stdout)
			changes := report.Item{Name: textfmt.FormatCount(changedItems.Len(), "changed item"), Table: changedItems}
			err = report.Item{Name: "current minus baseline", Table: difference}.PrintTo(terminal)
			if changedItems.Len() == 0 {
				err = errors.Join(err, terminal.PrintText("no item changed its score"))
			} else {
				err = errors.Join(err, changes.PrintTo(terminal))
			}
			if err != nil || outputPath == "" {
				return err
			}
			return display.WriteTable(ctx, vfs.New("."), outputPath, changedItems)
		},
	}
	cmd.Flags().StringSliceVar(&options.By, "by", nil, "the `COLUMNS` to group by, besides model and arm")
	cmd.Flags().StringVar(&options.Cluster, "cluster", "", "the `COLUMN` that groups correlated items")
	cmd.Flags().StringVar(&outputPath, "out", "", "write every changed item to the table `FILE`")
	return cmd
}
