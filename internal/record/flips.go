package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/table"
)

// FindFlips returns a row for each item whose arms differ in mean score, sorted by descending difference. The arms
// are the values of the column compare. Each model and each group of by is compared separately. An arm without a
// score on an item is ignored for that item.
func FindFlips(ctx context.Context, records *table.Table, compare string, by []string) (*table.Table, error) {
	keys := slices.Clone(by)
	for _, name := range []string{"model", "arm"} {
		if name != compare && records.HasColumn(name) && !slices.Contains(keys, name) {
			keys = append(keys, name)
		}
	}
	keys = append(keys, "item")
	if err := rejectDuplicateRows(ctx, records, append(slices.Clone(keys), compare)); err != nil {
		return nil, err
	}
	scores, err := getValidScores(ctx, records)
	if err != nil {
		return nil, err
	}
	items, err := records.GroupBy(ctx, keys)
	if err != nil {
		return nil, err
	}
	arms, err := records.GroupBy(ctx, []string{compare})
	if err != nil {
		return nil, err
	}
	if len(arms.FirstRows) < 2 {
		return nil, fmt.Errorf("column %q has fewer than two distinct values, expected at least two to compare", compare)
	}
	var flips []flip
	rows, starts := items.ListMembers()
	for id := range items.FirstRows {
		if f := summarizeItem(rows[starts[id]:starts[id+1]], arms, scores); f.meanDifference > 0 {
			flips = append(flips, f)
		}
	}
	slices.SortStableFunc(flips, func(a, b flip) int { return cmp.Compare(b.meanDifference, a.meanDifference) })
	return buildFlipTable(records, flips, keys, compare, arms)
}

// rejectDuplicateRows returns an error if two rows are equal in repeat and in the columns names, as when two studies are
// concatenated.
func rejectDuplicateRows(ctx context.Context, records *table.Table, names []string) error {
	if records.HasColumn("repeat") {
		names = append(names, "repeat")
	}
	g, err := records.GroupBy(ctx, names)
	if err != nil {
		return err
	}
	for row, id := range g.IDs {
		if g.FirstRows[id] != row {
			return fmt.Errorf("rows %d and %d both have %s; pass the column that distinguishes them in by", g.FirstRows[id], row, records.FormatRowLabel(row, names))
		}
	}
	return nil
}

// getValidScores returns the score of each record, or NaN if it is unscored or not valid. It returns errNoScores if all
// are NaN.
func getValidScores(ctx context.Context, records *table.Table) ([]float64, error) {
	if !records.HasColumn("score") {
		return nil, errNoScores
	}
	scores, err := records.GetFloats(ctx, "score")
	if err == nil && records.HasColumn("status") {
		err = records.ScanChunks(ctx, []string{"status"}, func(chunk table.Chunk) error {
			for i, status := 0, chunk.Vectors[0]; i < chunk.Len; i++ {
				if !status.IsNull(i) && (status.Kind != table.String || string(status.GetBytes(i)) != StatusValid) {
					scores[chunk.Start+i] = math.NaN()
				}
			}
			return nil
		})
	}
	if err == nil && !slices.ContainsFunc(scores, func(score float64) bool { return !math.IsNaN(score) }) {
		return nil, errNoScores
	}
	return scores, err
}

var errNoScores = errors.New("no record has a score; grade them first")

// flip summarizes the arms of one item.
type flip struct {
	firstRow       int // the index of the item's first row
	meanDifference float64
	means          []float64
	displayedRows  []int // for each arm, the index of the row whose output is displayed, or -1
}

// summarizeItem computes each arm's mean over rows. It selects the lowest-scoring output of the arms with the lowest
// mean, and the highest-scoring output of the others, so that the outputs differ even if every arm has some passes.
func summarizeItem(rows []int, arms *table.Groups, scores []float64) flip {
	n := len(arms.FirstRows)
	f := flip{firstRow: rows[0], means: make([]float64, n), displayedRows: slices.Repeat([]int{-1}, n)}
	counts := make([]float64, n)
	for _, row := range rows {
		if arm := arms.IDs[row]; !math.IsNaN(scores[row]) {
			f.means[arm] += scores[row]
			counts[arm]++
		}
	}
	low := math.Inf(1)
	high := math.Inf(-1)
	for arm, count := range counts {
		f.means[arm] /= count
		if count > 0 {
			low = min(low, f.means[arm])
			high = max(high, f.means[arm])
		}
	}
	const tolerance = 1e-12 // relative tolerance for the order of summation
	if high-low > tolerance*max(math.Abs(low), math.Abs(high)) {
		f.meanDifference = high - low
	}
	for _, row := range rows {
		arm := arms.IDs[row]
		sign := 1.0
		if f.means[arm] == low {
			sign = -1
		}
		if !math.IsNaN(scores[row]) && (f.displayedRows[arm] < 0 || sign*scores[row] > sign*scores[f.displayedRows[arm]]) {
			f.displayedRows[arm] = row
		}
	}
	return f
}

func buildFlipTable(records *table.Table, flips []flip, keys []string, compare string, arms *table.Groups) (*table.Table, error) {
	names := keys
	if records.HasColumn("target") {
		names = append(names, "target")
	}
	columns, err := records.TakeRows(mapFlips(flips, func(f flip) int { return f.firstRow })).GetColumns(names)
	if err != nil {
		return nil, err
	}
	labels, err := records.TakeRows(arms.FirstRows).GetColumn(compare)
	if err != nil {
		return nil, err
	}
	values, err := labels.GetValues()
	if err != nil {
		return nil, err
	}
	for arm, label := range values {
		names = append(names, table.FormatValue(label)+"_score")
		columns = append(columns, table.FromFloats(mapFlips(flips, func(f flip) float64 { return f.means[arm] })))
	}
	for arm := 0; arm < len(values) && records.HasColumn("output"); arm++ {
		output, err := records.TakeRows(mapFlips(flips, func(f flip) int { return f.displayedRows[arm] })).GetColumn("output")
		if err != nil {
			return nil, err
		}
		names = append(names, table.FormatValue(values[arm])+"_output")
		columns = append(columns, output)
	}
	return table.New(names, columns)
}

func mapFlips[T any](flips []flip, f func(flip) T) []T {
	results := make([]T, len(flips))
	for i := range flips {
		results[i] = f(flips[i])
	}
	return results
}
