package estimate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// The column that distinguishes two concatenated runs, and its values.
const (
	runColumn   = "compared_run"
	baselineRun = "baseline"
	currentRun  = "current"
)

// runPair is the concatenated records of two runs, with the comparison of the current run to the baseline.
type runPair struct {
	records    *table.Table
	comparison Comparison
}

// newRunPair concatenates baseline and current. It adds model and arm to o.By if they vary within either table, and
// otherwise ignores them, so that two models or two arms can be compared. Empty answers score zero, and truncated and
// unextracted answers retain their scores. extraColumns are retained where they exist.
func newRunPair(ctx context.Context, baseline, current *table.Table, o Options, extraColumns ...string) (runPair, error) {
	runs := []*table.Table{baseline, current}
	names := []string{baselineRun, currentRun}
	o.By = slices.Clone(o.By)
	o.Empty = "zero"
	for i, run := range runs {
		if run.Len() == 0 {
			return runPair{}, fmt.Errorf("the %s run has no records, expected at least one", names[i])
		}
		for _, name := range filterColumns(run, []string{"model", "arm"}, o.By...) {
			values, err := readKey(ctx, run, name)
			if err != nil {
				return runPair{}, err
			}
			if values.countCodes() > 1 {
				o.By = append(o.By, name)
			}
		}
	}
	columns := slices.Concat([]string{"item", "repeat", "status", "reason", record.ScoreMinColumn, record.ScoreMaxColumn, o.Value, o.Cluster}, o.By, extraColumns)
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	for i, run := range runs {
		_, err := run.GetColumns([]string{"item", o.Value})
		if err != nil {
			return runPair{}, fmt.Errorf("the %s run: %w; pass graded records", names[i], err)
		}
		runs[i], err = run.SelectColumns(run.FilterColumnNames(columns...)...)
		if err != nil {
			return runPair{}, err
		}
		runs[i], err = runs[i].WithConstant(runColumn, names[i])
		if err != nil {
			return runPair{}, err
		}
	}
	records, err := table.ConcatTables(ctx, runs...)
	if err != nil {
		return runPair{}, err
	}
	records, err = appendMissingItems(ctx, records, baseline.Len(), o)
	return runPair{records, Comparison{Options: o, Compare: runColumn, Control: baselineRun, Treatment: currentRun}}, err
}

// appendMissingItems appends a lost record of the current run for each item that only the first baselineRowCount rows
// of records contain.
func appendMissingItems(ctx context.Context, records *table.Table, baselineRowCount int, o Options) (*table.Table, error) {
	items, err := records.GroupBy(ctx, append(slices.Clone(o.By), "item"))
	if err != nil {
		return nil, err
	}
	missingRows := slices.Clone(items.FirstRows)
	for _, id := range items.IDs[baselineRowCount:] {
		missingRows[id] = -1
	}
	missingRows = slices.DeleteFunc(missingRows, func(row int) bool { return row < 0 })
	if len(missingRows) == 0 {
		return records, nil
	}
	missing := records.TakeRows(missingRows)
	for _, cell := range (table.Dict{{Key: runColumn, Value: currentRun}, {Key: "status", Value: record.StatusInvalid}, {Key: "reason"}, {Key: "output"}}) {
		missing, err = missing.WithConstant(cell.Key, cell.Value)
		if err != nil {
			return nil, err
		}
	}
	return table.ConcatTables(ctx, records, missing)
}

// CompareRuns returns the paired difference of current minus baseline, and a row for each item whose mean score
// differs between them or exists in only one. The outputs in that row are those of the lowest-scoring repeats.
func CompareRuns(ctx context.Context, baseline, current *table.Table, o Options) (difference, changedItems *table.Table, err error) {
	pair, err := newRunPair(ctx, baseline, current, o, "output")
	if err != nil {
		return nil, nil, err
	}
	difference, err = ComparePaired(ctx, pair.records, pair.comparison)
	if err != nil {
		return nil, nil, err
	}
	changedItems, err = tabulateComparisons(ctx, pair.records, pair.comparison, layout{itemColumn: "item"}, listChangedItems)
	return difference, changedItems, err
}

func listChangedItems(g *group, _ [2]arm) (rows []table.Dict, err error) {
	for item := range g.countItems() {
		before := g.computeCellMean(item, control, metric{})
		after := g.computeCellMean(item, treatment, metric{})
		if math.Abs(after-before) <= tolerance || math.IsNaN(before) && math.IsNaN(after) {
			continue
		}
		rows = append(rows, table.Dict{
			newEntry("item", getCellValue(g.table, "item", g.rows[g.startOffsets[2*item]])),
			newEntry("baseline_score", before), newEntry("current_score", after),
			newEntry("baseline_output", g.getLowestOutput(item, control)), newEntry("current_output", g.getLowestOutput(item, treatment)),
		})
	}
	return rows, nil
}

// getLowestOutput returns the output of the lowest-scoring record of one cell, or nil if none has a score.
func (g *group) getLowestOutput(item, armIndex int) (output any) {
	minScore := math.Inf(1)
	for _, row := range g.getCellRows(item, armIndex) {
		if score, ok := g.getRowValue(row, armIndex, metric{}); ok && score < minScore {
			minScore = score
			output = getCellValue(g.table, "output", row)
		}
	}
	return output
}
