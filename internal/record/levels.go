package record

import (
	"cmp"
	"context"
	"math"
	"slices"

	"evalsh/internal/table"
)

// ArmIndex is the column that contains the zero-based index of each record's arm in its design. It preserves the
// order of the arms when rows are sorted or filtered.
const ArmIndex = "arm_index"

// The arm names that determine an arm's role in a comparison.
const (
	Control   = "control"
	Treatment = "treatment"
)

// Level is a value, other than None, of a column of arms or of a factor.
type Level struct {
	Value any
	// Code is the value's group in the result of GroupBy on the column.
	Code int
	rank float64
}

// IsTiedWith reports whether l and other have equal rank in the design, so that only the row order determines their
// order.
func (l Level) IsTiedWith(other Level) bool { return l.rank == other.rank }

// ListLevels returns the levels of column, whose groups are given, in the order of the design: by their lowest
// ArmIndex, and then by first appearance. Of exactly two levels, Control is first and Treatment is last.
func ListLevels(ctx context.Context, records *table.Table, column string, groups *table.Groups) ([]Level, error) {
	ranks := slices.Repeat([]float64{math.MaxFloat64}, len(groups.FirstRows))
	if records.HasColumn(ArmIndex) {
		indices, err := records.GetFloats(ctx, ArmIndex)
		if err != nil {
			return nil, err
		}
		for row, code := range groups.IDs {
			if indices[row] < ranks[code] {
				ranks[code] = indices[row]
			}
		}
	}
	if slices.Contains(ranks, math.MaxFloat64) {
		clear(ranks) // a level without an index is not comparable with the others
	}
	var levels []Level
	for code, row := range groups.FirstRows {
		value, err := GetCell(records, column, row)
		if err != nil {
			return nil, err
		}
		if value != nil {
			levels = append(levels, Level{value, code, ranks[code]})
		}
	}
	for i, level := range levels {
		switch {
		case len(levels) != 2:
		case level.Value == Control:
			levels[i].rank = math.Inf(-1)
		case level.Value == Treatment:
			levels[i].rank = math.Inf(1)
		}
	}
	slices.SortStableFunc(levels, func(a, b Level) int { return cmp.Compare(a.rank, b.rank) })
	return levels, nil
}

// ResolveArms returns control and treatment, with a default for each that is nil. With exactly two levels, the
// default is the level other than the one given or, if neither is given, follows the order of the design. Otherwise,
// or if that order is unknown, the defaults are Control and Treatment.
func ResolveArms(levels []Level, control, treatment any) (any, any) {
	getOther := func(value any) any {
		if table.FormatValue(levels[0].Value) == table.FormatValue(value) {
			return levels[1].Value
		}
		return levels[0].Value
	}
	switch {
	case len(levels) != 2, control == Treatment, treatment == Control: // reversing the named roles requires both arguments
	case control == nil && treatment != nil:
		control = getOther(treatment)
	case control != nil && treatment == nil:
		treatment = getOther(control)
	case control == nil && levels[0].rank < levels[1].rank:
		return levels[0].Value, levels[1].Value
	}
	if control == nil {
		control = Control
	}
	if treatment == nil {
		treatment = Treatment
	}
	return control, treatment
}

// FindArms is ResolveArms on the levels of column.
func FindArms(ctx context.Context, records *table.Table, column string, control, treatment any) (any, any, error) {
	groups, err := records.GroupBy(ctx, []string{column})
	if err != nil {
		return nil, nil, err
	}
	levels, err := ListLevels(ctx, records, column, groups)
	control, treatment = ResolveArms(levels, control, treatment)
	return control, treatment, err
}
