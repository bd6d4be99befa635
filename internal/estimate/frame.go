package estimate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"evalsh/internal/parallel"
	"evalsh/internal/record"
	"evalsh/internal/suggest"
	"evalsh/internal/table"
)

// layout names the columns that identify a statistic's records.
type layout struct {
	// itemColumn names the column of items or strata. If it is "", each row is one item.
	itemColumn string
	// armColumn names the compared column, or is "" for a statistic of one arm.
	armColumn string
	// allowsUnnumberedRuns is true if an item may have several rows without a repeat column.
	allowsUnnumberedRuns bool
	// allowsRepeats is set where the user chose to count each record as a unit.
	allowsRepeats bool
	// allowsStopping is true if the statistic is valid on the records of a sequential test.
	allowsStopping bool
}

func (l layout) withArmColumn(name string) layout {
	l.armColumn = name
	return l
}

// frame is a table of records decoded into slices that are indexed by row.
type frame struct {
	partition *partition
	table     *table.Table
	outcomes  outcomes
	layout    layout
	options   Options
	scales    scales

	items, arms, clusters key
	// levels contains the values of the arm column, in the order of the design.
	levels []record.Level
	// designs is the column that identifies the records of a sequential test.
	designs key
	// uncomparedArms is the arm column, where it is neither compared, in by nor pooled.
	uncomparedArms key
	// runs identifies the rows within one item and arm, by the columns in runColumns.
	runs       key
	runColumns []string
	// keys reads the columns that only some checks need.
	keys keyCache
	// bufferPool reuses buildGroup's buffers, which are too large to allocate for each group.
	bufferPool sync.Pool
}

func readFrame(ctx context.Context, t *table.Table, o Options, l layout) (*frame, error) {
	if err := o.checkRanges(); err != nil {
		return nil, err
	}
	o, err := inheritSequentialOptions(ctx, t, o)
	if err != nil {
		return nil, err
	}
	if slices.Contains(o.By, l.armColumn) {
		return nil, fmt.Errorf("by: got %q, which is also the compare column; remove it from by", l.armColumn)
	}
	if _, err := t.GetColumns(o.Pool); err != nil && t.Len() > 0 {
		return nil, err
	}
	if err := checkItemColumn(t, l.itemColumn); err != nil {
		return nil, err
	}
	f := &frame{table: t, layout: l, options: o, keys: newKeyCache(ctx, t)}
	f.runColumns = filterColumns(t, slices.Concat([]string{"item", "arm", "repeat"}, o.Pool), slices.Concat(o.By, []string{l.itemColumn, l.armColumn})...)
	steps := []func() error{
		func() (err error) {
			f.partition, err = partitionTable(ctx, t, o.By, slices.Concat(o.Pool, []string{l.armColumn, l.itemColumn}))
			return err
		},
		func() (err error) {
			f.outcomes, err = readOutcomes(ctx, t, o)
			if err != nil {
				return err
			}
			f.scales, err = readScales(ctx, t, o, f.outcomes.values)
			return err
		},
		func() (err error) {
			if f.arms, err = readKey(ctx, t, l.armColumn); err != nil || f.arms.isColumnAbsent() {
				return err
			}
			f.levels, err = record.ListLevels(ctx, t, l.armColumn, (*table.Groups)(&f.arms))
			return err
		},
		func() (err error) { f.items, err = readNonNullKey(ctx, t, l.itemColumn); return err },
		func() (err error) { f.clusters, err = readNonNullKey(ctx, t, o.Cluster); return err },
		func() (err error) {
			f.designs, err = readKey(ctx, t, filterColumns(t, []string{designColumn})...)
			return err
		},
		func() (err error) { f.runs, err = readKey(ctx, t, f.runColumns...); return err },
		func() (err error) {
			f.uncomparedArms, err = readKey(ctx, t, filterColumns(t, []string{"arm"}, slices.Concat(o.By, o.Pool, []string{l.armColumn})...)...)
			return err
		},
	}
	errs := make([]error, len(steps))
	err = parallel.RunTasks(ctx, len(steps), func(i int) error {
		errs[i] = steps[i]()
		return nil // the error of the first step is reported, regardless of scheduling
	})
	if err := cmp.Or(err, cmp.Or(errs...)); err != nil {
		return nil, err
	}
	f.bufferPool.New = func() any {
		return &groupBuffers{itemIndices: make([]int32, f.items.countCodes()), lastRowByRun: make([]int, f.runs.countCodes())}
	}
	return f, nil
}

// arm is a value of the compared column.
type arm struct {
	code   int
	value  any
	column string
}

func (a arm) String() string { return table.FormatValue(a.value) }

// formatLabel returns the arm's name in a summary, which includes its column unless that is "arm" or runColumn.
func (a arm) formatLabel() string {
	if a.column == "arm" || a.column == runColumn {
		return a.String()
	}
	return a.column + " = " + a.String()
}

// listArms returns the arms in the order of the design.
func (f *frame) listArms() (arms []arm) {
	for _, level := range f.levels {
		arms = append(arms, arm{level.Code, level.Value, f.layout.armColumn})
	}
	return arms
}

// findArm returns the arm equal to value. argument is the parameter name used in the error.
func (f *frame) findArm(argument string, value any) (arm, error) {
	var known []string
	for _, a := range f.listArms() {
		if normalizeLabel(a.value) == normalizeLabel(value) {
			return a, nil
		}
		known = append(known, a.String())
		if a.String() == table.FormatValue(value) {
			return arm{}, fmt.Errorf("%s: got %s, but column %q contains %s; pass a value of the same type", argument, table.QuoteValue(value), f.layout.armColumn, table.QuoteValue(a.value))
		}
	}
	return arm{}, fmt.Errorf("%w (set %s = to a value of column %q)", suggest.NewUnknownError(f.layout.armColumn, table.FormatValue(value), known), argument, f.layout.armColumn)
}

// normalizeLabel returns a comparable form of value, in which 1, 1.0 and True are equal.
func normalizeLabel(value any) any {
	switch v := value.(type) {
	case nil, string:
		return v
	case bool:
		return float64(getFlagsIf(v, 1))
	}
	if x, ok := toNumber(value); ok {
		return x
	}
	return [1]string{fmt.Sprint(value)}
}

func (f *frame) findArms(c Comparison) (arms [2]arm, err error) {
	c.Control, c.Treatment = record.ResolveArms(f.levels, c.Control, c.Treatment)
	if arms[control], err = f.findArm("control", c.Control); err != nil {
		return arms, err
	}
	if arms[treatment], err = f.findArm("treatment", c.Treatment); err != nil {
		return arms, err
	}
	if arms[control].code == arms[treatment].code {
		return arms, fmt.Errorf("control and treatment are both %s, expected two different arms", table.QuoteValue(c.Control))
	}
	return arms, nil
}

// getItemColumn returns "item" if t has that column, and otherwise "", which makes each row an item.
func getItemColumn(t *table.Table) string {
	if t.HasColumn("item") {
		return "item"
	}
	return ""
}
