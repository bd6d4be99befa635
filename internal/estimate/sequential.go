package estimate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// SequentialOptions contains the arguments of a sequential test.
type SequentialOptions struct {
	Looks int `json:"looks"`
	// Margin is the bound on an equivalent difference, or nil for no test of equivalence.
	Margin *float64 `json:"margin,omitzero"`
	Level  float64  `json:"level"`
	// Cluster, Lost and Empty are as in Options.
	Cluster string `json:"cluster,omitzero"`
	Lost    string `json:"lost"`
	Empty   string `json:"empty"`
}

const (
	maxLooks = 20
	// The range of levels in which the numerical integration is accurate.
	minSequentialLevel, maxSequentialLevel = 0.8, 0.9999
)

func (o SequentialOptions) checkRanges() error {
	switch {
	case o.Looks < 1 || o.Looks > maxLooks:
		return fmt.Errorf("looks: got %d, expected 1 to %d", o.Looks, maxLooks)
	case o.Level < minSequentialLevel || o.Level > maxSequentialLevel:
		return fmt.Errorf("level: got %v, expected %v to %v in a sequential test", o.Level, minSequentialLevel, maxSequentialLevel)
	case o.Margin != nil && (*o.Margin <= 0 || math.IsInf(*o.Margin, 0)):
		return fmt.Errorf("margin: got %v, expected a finite positive bound on a negligible difference, such as 0.05", *o.Margin)
	}
	return o.buildOptions().checkRanges()
}

func (o SequentialOptions) buildOptions() Options {
	options := NewDefaultOptions().Options
	options.Level = o.Level
	options.Cluster = o.Cluster
	options.Lost = o.Lost
	options.Empty = o.Empty
	return options
}

func (o SequentialOptions) newDesign(unitCount int) stats.SequentialDesign {
	return stats.NewSequentialDesign(unitCount, o.Looks, o.Level, *cmp.Or(o.Margin, new(0.0)))
}

// ShuffleUnits returns the row indices of cases, grouped by the column cluster unless that is "", in a random order.
// items contains the identifier of each case. The order depends only on seed and on the identifiers or cluster values,
// so adding, removing or reordering cases preserves the relative order of the others.
func ShuffleUnits(ctx context.Context, cases *table.Table, items []string, cluster string, seed uint64) ([][]int, error) {
	clusters, err := readNonNullKey(ctx, cases, cluster)
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	rowsByHash := map[string][]int{}
	for row, name := range items {
		if !clusters.isColumnAbsent() {
			name = table.FormatValue(getCellValue(cases, cluster, clusters.FirstRows[clusters.getCode(row)]))
		}
		hash := sha256.Sum256(fmt.Append(nil, seed, ":", name))
		rowsByHash[string(hash[:])] = append(rowsByHash[string(hash[:])], row)
	}
	var units [][]int
	for _, hash := range slices.Sorted(maps.Keys(rowsByHash)) {
		units = append(units, rowsByHash[hash])
	}
	return units, nil
}

// SequentialTest compares two arms on successive groups of units, separately for each model.
type SequentialTest struct {
	options SequentialOptions
	design  stats.SequentialDesign
	units   [][]int
}

// NewSequentialTest returns the test that runs units in order. Each unit lists the indices of its items.
func NewSequentialTest(units [][]int, o SequentialOptions) (*SequentialTest, error) {
	if err := o.checkRanges(); err != nil {
		return nil, err
	}
	if len(units) < 2 {
		return nil, fmt.Errorf("got %s, expected 2 or more independent items or clusters", textfmt.FormatCount(len(units), "unit"))
	}
	return &SequentialTest{options: o, design: o.newDesign(len(units)), units: units}, nil
}

// LookResult is the outcome of the calls of one look.
type LookResult struct {
	// Records contains the graded records of each requested model, in two arms.
	Records []*table.Table
	// HasPlaceholders is true if the answers come from a dry run. They never stop a test, so that every possible call is
	// counted.
	HasPlaceholders bool
}

// LookFunc runs and grades the items with the given indices on the models with the given indices.
type LookFunc func(items, models []int) (LookResult, error)

// RunLooks calls runLook until the test of each of modelCount models has stopped. It returns the records by model and
// look, with the columns lookColumn and designColumn, and a sentence on each model's stop.
func (s *SequentialTest) RunLooks(ctx context.Context, modelCount int, runLook LookFunc) (records *table.Table, summaries []string, err error) {
	var active []int
	for model := range modelCount {
		active = append(active, model)
	}
	parts := make([][]*table.Table, modelCount)
	finished := make([]*table.Table, modelCount)
	summaries = make([]string, modelCount)
	start := 0
	for number := 1; len(active) > 0; number++ {
		end := s.design.UnitCounts[number-1]
		result, err := runLook(slices.Concat(s.units[start:end]...), active)
		if err != nil {
			return nil, nil, err
		}
		start = end
		var continuing []int
		for i, model := range active {
			part, err := result.Records[i].WithConstant(lookColumn, int64(number))
			if err != nil {
				return nil, nil, err
			}
			parts[model] = append(parts[model], part)
			if !result.HasPlaceholders || end == len(s.units) {
				finished[model], summaries[model], err = s.finishIfStopped(ctx, parts[model])
			}
			if err != nil {
				return nil, nil, err
			}
			if finished[model] == nil {
				continuing = append(continuing, model)
			}
		}
		active = continuing
	}
	records, err = table.ConcatTables(ctx, finished...)
	return records, summaries, err
}

// finishIfStopped analyzes one model's records, of which parts has a table for each look so far. If the test stops, it
// returns them with designColumn, and a sentence on the stop. Otherwise it returns a nil table.
func (s *SequentialTest) finishIfStopped(ctx context.Context, parts []*table.Table) (*table.Table, string, error) {
	records, err := table.ConcatTables(ctx, parts...)
	if err != nil {
		return nil, "", err
	}
	f, err := readFrame(ctx, records, s.options.buildOptions(), layout{itemColumn: "item", armColumn: "arm"})
	if err != nil {
		return nil, "", err
	}
	g, err := f.buildGroup(f.partition.rows, f.listArms()...)
	if err != nil {
		return nil, "", err
	}
	pairs := collectPairs(g, g.getRequestedMetric())
	look := s.design.AnalyzeLook(len(parts), pairs.getObservations(control), pairs.getObservations(treatment), g.scale)
	if look.Reason == "" {
		return nil, "", nil
	}
	outcome := sequentialOutcome{
		SequentialOptions: s.options, Look: look, UnitCount: len(s.units), RecordCount: records.Len(),
		PlannedRecordCount: records.Len() / g.countItems() * len(slices.Concat(s.units...)),
	}
	outcome.Looks = len(s.design.UnitCounts)
	text, err := outcome.encodeJSON()
	if err != nil {
		return nil, "", err
	}
	records, err = records.WithConstant(designColumn, text)
	return records, outcome.describeStop(), err
}
