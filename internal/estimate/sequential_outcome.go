package estimate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// The columns that a sequential test adds to its records.
const (
	// lookColumn contains the number of the look that ran the record.
	lookColumn = "sequential_look"
	// designColumn contains a sequentialOutcome as a JSON string, which every file format preserves.
	designColumn = "sequential_design"
)

// zTolerance is the precision with which z-scores are stored. The last bits of a float differ between processors.
const zTolerance = 1e-6

// sequentialOutcome is the design of one model's sequential test, and the look at which it stopped.
type sequentialOutcome struct {
	SequentialOptions
	stats.Look
	UnitCount          int `json:"planned_units"`
	RecordCount        int `json:"records"`
	PlannedRecordCount int `json:"planned_records"`
}

func (o sequentialOutcome) encodeJSON() (string, error) {
	o.Z = math.Round(o.Z/zTolerance) / (1 / zTolerance)
	o.MarginDrift = math.Round(o.MarginDrift/zTolerance) / (1 / zTolerance)
	text, err := json.Marshal(o)
	return string(text), err
}

// readSequentialOutcome returns the outcome in designColumn at row, or nil if that is None or absent.
func readSequentialOutcome(t *table.Table, row int) (*sequentialOutcome, error) {
	value := getCellValue(t, designColumn, row)
	if value == nil {
		return nil, nil
	}
	o := new(sequentialOutcome)
	err := json.Unmarshal([]byte(table.FormatValue(value)), o)
	if err != nil || o.checkRanges() != nil || o.Number < 1 || o.Number > min(o.Looks, o.UnitCount) {
		return nil, fmt.Errorf("column %q has %s in row %d, expected a value that run_sequential_test wrote", designColumn, table.QuoteValue(value), row)
	}
	return o, nil
}

// describeStop returns text such as "stopped at look 3 of 10 because a difference was shown, saving 700 of 1,000 records".
func (o sequentialOutcome) describeStop() string {
	if o.Reason == stats.StopLastLook {
		return fmt.Sprintf("ran to look %d of %[1]d, saving no records", o.Looks)
	}
	cause := map[stats.StopReason]string{
		stats.StopDifference:  "a difference was shown",
		stats.StopEquivalence: "the arms were within the margin",
		stats.StopFutility:    "the remaining items were unlikely to give a conclusion",
	}[o.Reason]
	return fmt.Sprintf("stopped at look %d of %d because %s, saving %s of %s", o.Number, o.Looks, cause,
		textfmt.FormatInteger(o.PlannedRecordCount-o.RecordCount), textfmt.FormatCount(o.PlannedRecordCount, "record"))
}

// newStoppingError returns the error for an analysis that cannot allow for a sequential test's stopping rule.
func newStoppingError(cause string) error {
	return fmt.Errorf("%s. The records come from run_sequential_test, whose stopping rule biases a fixed-sample analysis; "+
		"for an uncorrected, exploratory result, use records.drop(%q)", cause, designColumn)
}

// checkStoppingAllowed returns an error if g has records of a sequential test and its layout does not accept them.
func (g *group) checkStoppingAllowed() error {
	if g.layout.allowsStopping || g.designs.isColumnAbsent() {
		return nil
	}
	if slices.ContainsFunc(g.rows, func(row int) bool { return getCellValue(g.table, designColumn, row) != nil }) {
		return newStoppingError("only stats.paired and stats.equivalence allow for early stopping, and their results have each arm's mean")
	}
	return nil
}

// inheritSequentialOptions returns o with the cluster, lost and empty of the sequential tests in t, wherever o has the
// default. It returns o unchanged unless every row of t is from a test with the same three options.
func inheritSequentialOptions(ctx context.Context, t *table.Table, o Options) (Options, error) {
	designs, err := readKey(ctx, t, filterColumns(t, []string{designColumn})...)
	if err != nil || len(designs.FirstRows) == 0 {
		return o, err
	}
	var shared *sequentialOutcome
	for _, row := range designs.FirstRows {
		outcome, err := readSequentialOutcome(t, row)
		if outcome == nil {
			return o, err
		}
		shared = cmp.Or(shared, outcome)
		if outcome.Cluster != shared.Cluster || outcome.Lost != shared.Lost || outcome.Empty != shared.Empty {
			return o, nil
		}
	}
	defaults := NewDefaultOptions()
	o.Cluster = cmp.Or(o.Cluster, shared.Cluster)
	if o.Lost == defaults.Lost {
		o.Lost = shared.Lost
	}
	if o.Empty == defaults.Empty {
		o.Empty = shared.Empty
	}
	return o, nil
}

// ResolveLevel returns level or, if that is nil, the level of the sequential tests in t, or else the default level.
func ResolveLevel(ctx context.Context, t *table.Table, level *float64) (float64, error) {
	if level != nil {
		return *level, nil
	}
	designs, err := readKey(ctx, t, filterColumns(t, []string{designColumn})...)
	if err != nil {
		return 0, err
	}
	var shared float64
	for _, row := range designs.FirstRows {
		outcome, err := readSequentialOutcome(t, row)
		switch {
		case err != nil:
			return 0, err
		case outcome == nil:
		case shared != 0 && shared != outcome.Level:
			return 0, fmt.Errorf("level: got sequential tests at %v and %v, expected one level; analyze them separately, or pass level", shared, outcome.Level)
		default:
			shared = outcome.Level
		}
	}
	return cmp.Or(shared, NewDefaultOptions().Level), nil
}

// stoppingAdjustment corrects a comparison for the sequential test that produced its records.
type stoppingAdjustment struct {
	outcome *sequentialOutcome
	design  stats.SequentialDesign
}

// readStoppingAdjustment returns the adjustment for g, whose paired values are pairs, or nil if g has no records of a
// sequential test. It returns an error unless pairs reproduces the analysis at which that test stopped.
func (g *group) readStoppingAdjustment(pairs *units) (*stoppingAdjustment, error) {
	if g.designs.isColumnAbsent() {
		return nil, nil
	}
	first := g.rows[0]
	if slices.ContainsFunc(g.rows, func(row int) bool { return g.designs.getCode(row) != g.designs.getCode(first) }) {
		return nil, newStoppingError("got the records of several tests in one group; add the column that distinguishes them to by")
	}
	outcome, err := readSequentialOutcome(g.table, first)
	switch {
	case outcome == nil:
		return nil, err
	case len(g.rows) != outcome.RecordCount:
		return nil, newStoppingError(fmt.Sprintf("got %s, expected all %d of one model's test", textfmt.FormatCount(len(g.rows), "record"), outcome.RecordCount))
	case g.options.Method != "" && g.options.Method != stats.Adaptive:
		return nil, newStoppingError(fmt.Sprintf("method: got %q, expected the default, on which the test stopped", g.options.Method))
	case math.Abs(math.Abs(pairs.computeZScore())-math.Abs(outcome.Z)) > zTolerance:
		return nil, newStoppingError("the scores, value, scale, cluster, lost or empty differ from those on which the test stopped")
	}
	return &stoppingAdjustment{outcome, outcome.newDesign(outcome.UnitCount)}, nil
}

// computeZScore returns the z-score of the default paired test, or 0 if there is none.
func (u *units) computeZScore() float64 {
	if len(u.differences) == 0 {
		return 0
	}
	return stats.AdaptivePaired(u.getObservations(control), u.getObservations(treatment), u.scale).ComputeZScore()
}

// adjustMethod returns m with its inference corrected for stopping.
func (a *stoppingAdjustment) adjustMethod(m method) method {
	infer := m.inferDifference
	m.inferDifference = func(ctx context.Context, u *units) (stats.Inference, error) {
		in, err := infer(ctx, u)
		look := a.outcome.Look
		look.Z = u.computeZScore() // a sensitivity analysis imputes values, and the arms may be swapped
		return a.design.AdjustInference(in, look), err
	}
	return m
}

// describeStop returns a clause for the summary, or "" if a is nil.
func (a *stoppingAdjustment) describeStop() string {
	if a == nil {
		return ""
	}
	return "corrected for a sequential test that " + a.outcome.describeStop()
}

// buildColumns returns the result columns of a sequential test, or nil if a is nil.
func (a *stoppingAdjustment) buildColumns(pairs *units) table.Dict {
	if a == nil {
		return nil
	}
	o := a.outcome
	return table.Dict{
		newEntry("naive_estimate", stats.ComputeMean(pairs.differences)), newEntry("stopped", string(o.Reason)),
		newEntry("look", o.Number), newEntry("looks", o.Looks), newEntry("boundary", a.design.Boundaries[o.Number-1]),
		newEntry("calls", o.RecordCount), newEntry("calls_saved", o.PlannedRecordCount-o.RecordCount),
	}
}
