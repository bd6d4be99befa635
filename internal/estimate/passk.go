package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// ComputePassAtK estimates, for each k in ks, the probability that at least one of k runs of an item passes.
func ComputePassAtK(ctx context.Context, t *table.Table, o Options, ks []int) (*table.Table, error) {
	return computePassRates(ctx, t, o, ks, "pass@", stats.PassAtK)
}

// ComputePassHatK estimates, for each k in ks, the probability that all of k runs of an item pass.
func ComputePassHatK(ctx context.Context, t *table.Table, o Options, ks []int) (*table.Table, error) {
	return computePassRates(ctx, t, o, ks, "pass^", stats.PassHatK)
}

func computePassRates(ctx context.Context, t *table.Table, o Options, ks []int, name string, computeProbability func(passes, runs, k int) float64) (*table.Table, error) {
	if len(ks) == 0 || slices.Min(ks) < 1 {
		return nil, fmt.Errorf("k: got %v, expected 1 or more, or a list of such integers", ks)
	}
	f, err := readFrame(ctx, t, o, layout{itemColumn: "item", allowsUnnumberedRuns: true})
	if err != nil {
		return nil, err
	}
	return f.partition.tabulateGroups(ctx, func(rows []int) (results []table.Dict, err error) {
		g, err := f.buildGroup(rows)
		if err != nil {
			return nil, err
		}
		if err := g.checkPassRates(slices.Max(ks)); err != nil {
			return nil, err
		}
		for _, k := range ks {
			row, err := g.computeMeanRow(ctx, itemMean{
				name: fmt.Sprint(name, k), scale: stats.Scale{Low: 0, High: 1},
				omissionReason: fmt.Sprintf("with fewer than %d valid runs", k),
				reduceRuns: func(runs []float64) float64 {
					if len(runs) < k {
						return math.NaN()
					}
					return computeProbability(countPasses(runs, g.scale), len(runs), k)
				},
			})
			if err != nil {
				return nil, err
			}
			results = append(results, slices.Insert(row, 0, newEntry("k", k)))
		}
		return results, nil
	})
}

func countPasses(runs []float64, s stats.Scale) (passes int) {
	for _, x := range runs {
		if x >= s.High-tolerance {
			passes++
		}
	}
	return passes
}

func (g *group) checkPassRates(k int) error {
	if g.describePooledArms() != "" {
		return errors.New(`the rows come from more than one arm, whose runs are not repeats of each other; add "arm" to by`)
	}
	for _, row := range g.rows {
		if x := g.outcomes.values[row]; !math.IsNaN(x) && (!g.scale.IsBounded() || !isAtBound(x, g.scale)) {
			return fmt.Errorf("column %q has %v in row %d, expected passes and fails only; derive a column of True and False, and name it with value",
				g.options.Value, x, row)
		}
	}
	var maxRunCount int
	for item := range g.countItems() {
		maxRunCount = max(maxRunCount, len(g.getCellRows(item, control)))
	}
	if k > maxRunCount {
		return fmt.Errorf("k: got %d, but no item has more than %d runs; lower k, or run more repeats", k, maxRunCount)
	}
	return nil
}
