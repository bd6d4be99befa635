package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// statusFlags is a bit set that describes a record's status.
type statusFlags uint8

const (
	flagLost statusFlags = 1 << iota // invalid, ungraded or without a value
	flagExcluded
	flagTruncated
	flagUnextracted
	flagEmpty // an empty answer that Options.Empty scores as zero, and that is therefore not lost
	unknownStatus

	flagUnscored = flagLost | flagExcluded
)

// outcomes contains each row's value, which is NaN unless the record is valid, and its status flags.
type outcomes struct {
	values []float64
	flags  []statusFlags
}

// maxValueMagnitude prevents overflow of the squared variances in Welch's degrees of freedom.
const maxValueMagnitude = 1e75

func readOutcomes(ctx context.Context, t *table.Table, options Options) (outcomes, error) {
	value := options.Value
	values, err := t.GetFloats(ctx, value)
	if err != nil {
		return outcomes{}, err
	}
	o := outcomes{values, make([]statusFlags, len(values))}
	if err := o.readFlags(ctx, t, options.Empty == "zero"); err != nil {
		return o, err
	}
	var answered, scored bool
	for row, m := range o.flags {
		switch x := values[row]; {
		case m&unknownStatus != 0:
			return o, fmt.Errorf(`row %d has the status %s, expected valid, invalid, ungraded or excluded; if the column is not a record status, use drop("status")`,
				row, quoteCellValue(t, "status", row))
		case m&flagEmpty != 0 && m&flagExcluded == 0:
			values[row], o.flags[row] = math.NaN(), m&(flagEmpty|flagTruncated)
		case m&flagUnscored != 0:
			values[row], o.flags[row] = math.NaN(), m&flagUnscored
		case math.IsNaN(x):
			answered = true
			o.flags[row] = flagLost
		case math.Abs(x) > maxValueMagnitude:
			return o, fmt.Errorf("column %q has %v in row %d, expected None or a finite number of size at most %v", value, x, row, maxValueMagnitude)
		default:
			scored = true
		}
	}
	if answered && !scored && value == "score" && t.HasColumn("status") {
		return o, errors.New("no record has a score yet; call grade(records, grader) first")
	}
	return o, nil
}

func (o outcomes) readFlags(ctx context.Context, t *table.Table, scoresEmpty bool) error {
	flagFuncs := map[string]func(value any) statusFlags{
		"status": getStatusFlags,
		"stop_reason": func(value any) statusFlags {
			reason, _ := value.(string)
			return getFlagsIf(record.IsTruncated(reason), flagTruncated)
		},
		record.UnextractedColumn: func(value any) statusFlags { return getFlagsIf(value == true, flagUnextracted) },
	}
	if scoresEmpty {
		flagFuncs["reason"] = func(value any) statusFlags {
			reason, _ := value.(string)
			return getFlagsIf(strings.HasPrefix(reason, record.EmptyOutput), flagEmpty)
		}
	}
	for name, getFlags := range flagFuncs {
		if !t.HasColumn(name) {
			continue
		}
		err := t.ScanChunks(ctx, []string{name}, func(chunk table.Chunk) error {
			applyFlags(o.flags[chunk.Start:chunk.Start+chunk.Len], chunk.Vectors[0], getFlags)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func getStatusFlags(status any) statusFlags {
	switch status {
	case record.StatusValid, nil:
		return 0
	case record.StatusInvalid, record.StatusUngraded:
		return flagLost
	case record.StatusExcluded:
		return flagExcluded
	}
	return unknownStatus
}

func getFlagsIf(condition bool, m statusFlags) statusFlags {
	if condition {
		return m
	}
	return 0
}

// applyFlags adds getFlags(value) to flags for each non-null row of v. It caches the result per dictionary code or
// boolean.
func applyFlags(flags []statusFlags, v *table.Vector, getFlags func(any) statusFlags) {
	const cached statusFlags = 1 << 7
	byCode := make([]statusFlags, max(2, len(v.Offsets)))
	for i := range flags {
		var code uint32
		switch {
		case v.IsNull(i):
			continue
		case v.Codes != nil:
			code = v.Codes[i]
		case v.Kind != table.Bool:
			byCode[code] = 0
		case v.Bools[i]:
			code = 1
		}
		if byCode[code] == 0 {
			byCode[code] = getFlags(v.GetValue(i)) | cached
		}
		flags[i] |= byCode[code] &^ cached
	}
}

// getCellValue returns the value of column name at row, or nil if there is no such column. The column must already
// have been scanned without error.
func getCellValue(t *table.Table, name string, row int) any {
	column, err := t.GetColumn(name)
	if err != nil {
		return nil
	}
	value, _ := column.GetValue(row)
	return value
}

func quoteCellValue(t *table.Table, name string, row int) string {
	return table.QuoteValue(getCellValue(t, name, row))
}

// filterColumns returns the names that are columns of t and are not in skip.
func filterColumns(t *table.Table, names []string, skip ...string) []string {
	return slices.DeleteFunc(t.FilterColumnNames(names...), func(name string) bool { return slices.Contains(skip, name) })
}
