package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"evalsh/internal/record"
	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// scales maps each row to the scale of its value.
type scales struct {
	distinctScales []stats.Scale
	ids            []uint32 // nil when there is only one
}

func (s scales) getScale(row int) stats.Scale {
	if s.ids == nil {
		return s.distinctScales[0]
	}
	return s.distinctScales[s.ids[row]]
}

// undeclaredScale is the placeholder for a scale that is still to be inferred from the values.
var undeclaredScale stats.Scale

// readScales returns o.Scale if set, else the grader's declared scales, else the scale inferred from values.
func readScales(ctx context.Context, t *table.Table, o Options, values []float64) (scales, error) {
	if o.Scale != nil {
		return scales{distinctScales: []stats.Scale{{Low: o.Scale[0], High: o.Scale[1]}}}, nil
	}
	s := scales{distinctScales: []stats.Scale{undeclaredScale}}
	if o.Value == "score" && t.HasColumn(record.ScoreMinColumn) && t.HasColumn(record.ScoreMaxColumn) {
		var err error
		if s, err = readDeclaredScales(ctx, t); err != nil {
			return s, err
		}
	}
	if slices.Contains(s.distinctScales, undeclaredScale) {
		inferred := s.inferScale(values, o.Value == "score")
		for i, scale := range s.distinctScales {
			s.distinctScales[i] = cmp.Or(scale, inferred)
		}
	}
	return s, nil
}

// inferScale returns (0, 1) if every value without a declared scale is 0 or 1 or, if isScore, between them. Otherwise
// it returns the unbounded scale.
func (s scales) inferScale(values []float64, isScore bool) stats.Scale {
	for row, x := range values {
		outside := x < -tolerance || x > 1+tolerance || !isScore && x*(1-x) != 0 && !math.IsNaN(x)
		if outside && s.getScale(row) == undeclaredScale {
			return stats.NewUnboundedScale()
		}
	}
	return stats.Scale{Low: 0, High: 1}
}

func readDeclaredScales(ctx context.Context, t *table.Table) (scales, error) {
	names := []string{record.ScoreMinColumn, record.ScoreMaxColumn}
	groups := &table.Groups{FirstRows: []int{0}}
	constant, err := areConstant(ctx, t, names)
	if err == nil && !constant {
		groups, err = t.GroupBy(ctx, names)
	}
	if err != nil {
		return scales{}, err
	}
	s := scales{ids: groups.IDs}
	for _, row := range groups.FirstRows {
		low, hasLow := toNumber(getCellValue(t, names[0], row))
		high, hasHigh := toNumber(getCellValue(t, names[1], row))
		scale := stats.Scale{Low: low, High: high}
		if !hasLow || !hasHigh {
			scale = undeclaredScale
		} else if low >= high {
			return s, fmt.Errorf("row %d has %s = %v and %s = %v, expected the first to be lower; pass scale = (low, high)", row, names[0], low, names[1], high)
		}
		s.distinctScales = append(s.distinctScales, scale)
	}
	return s, nil
}

// areConstant reports whether each named column contains a single float. It is faster than grouping in the common
// case of one grader.
func areConstant(ctx context.Context, t *table.Table, names []string) (bool, error) {
	var varies atomic.Bool
	firsts := make([]any, len(names))
	for i, name := range names {
		firsts[i] = getCellValue(t, name, 0)
	}
	err := t.ScanChunks(ctx, names, func(chunk table.Chunk) error {
		for i, v := range chunk.Vectors {
			if v.Kind != table.Float || slices.Contains(v.Nulls, true) {
				varies.Store(true)
			} else if first, _ := firsts[i].(float64); slices.ContainsFunc(v.Floats, func(x float64) bool { return x != first }) {
				varies.Store(true)
			}
		}
		return nil
	})
	return !varies.Load(), err
}

// tolerance is the absolute rounding error allowed in a score.
const tolerance = 1e-9

func toNumber(value any) (float64, bool) {
	switch v := value.(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, !math.IsNaN(v)
	}
	return 0, false
}
