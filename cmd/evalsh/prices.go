package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"evalsh/internal/model"
	"evalsh/internal/provider"
)

func newPricesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "prices FILE", Short: "Check the built-in prices against a price list in LiteLLM's format", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			comparisons, err := model.ComparePrices(file, time.Now(), func(vendor string) bool { return provider.GetVendor(vendor).SupportsBatches })
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return reportPrices(cmd.OutOrStdout(), comparisons)
		},
	}
}

// reportPrices prints each price that differs or is absent from the file. It returns
// an error if any price differs, or if the file contains no built-in model.
func reportPrices(out io.Writer, comparisons []model.PriceComparison) error {
	var equalCount, differentCount, absentCount int
	for _, c := range comparisons {
		switch c.File {
		case c.BuiltInRates:
			equalCount++
		case "":
			absentCount++
			fmt.Fprintf(out, "%s: not in the file\n", c.ID)
		default:
			differentCount++
			fmt.Fprintf(out, "%s\n  built in: %s\n  file:     %s\n", c.ID, c.BuiltInRates, c.File)
		}
	}
	fmt.Fprintf(out, "%d equal, %d different, %d not in the file\n", equalCount, differentCount, absentCount)
	if differentCount > 0 || equalCount == 0 {
		return fmt.Errorf("the file confirms %d of %d built-in prices; to use its rates, pass its path as price to model()", equalCount, len(comparisons))
	}
	return nil
}
