package display

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// Result is one row of a table of estimates.
type Result struct {
	Label               string // the row's keys
	Estimate, Low, High float64
	ReferenceValue      float64 // the value that the estimate is compared with: the against column, or 0
	HasEstimate         bool
	HasInterval         bool
	Summary             string
	Row                 table.Dict
}

// IsResult reports whether t is a table of estimates, as the stats builtins return.
func IsResult(t *table.Table) bool {
	return t.HasColumn("estimate") && t.HasColumn("low") && t.HasColumn("high") && t.HasColumn("method")
}

// ListKeyColumns returns the columns that identify each estimate or verdict: those that precede it, and the control
// and treatment columns if their values vary.
func ListKeyColumns(t *table.Table) []string {
	names := t.GetColumnNames()
	end := slices.Index(names, "estimate")
	if end < 0 {
		end = slices.Index(names, Verdict)
	}
	keys := slices.DeleteFunc(names[:max(0, end)], isStatistic)
	if slices.Contains(keys, "comparison") {
		return keys
	}
	for _, arm := range armColumns {
		if column, err := t.GetColumn(arm); err == nil && column.Type.Kind != table.Float && hasVaryingValues(column) {
			keys = append(keys, arm)
		}
	}
	return keys
}

var armColumns = []string{"control", "treatment"}

// hasVaryingValues reports whether column varies within its first 200 rows. It ignores read errors, which are
// reported when the column is displayed.
func hasVaryingValues(column *table.Column) bool {
	for row := 1; row < min(column.Len(), 200); row++ {
		before, _ := column.GetValue(row - 1)
		if value, _ := column.GetValue(row); FormatValue(value) != FormatValue(before) {
			return true
		}
	}
	return false
}

func isStatistic(name string) bool {
	return strings.HasPrefix(name, "control_") || strings.HasPrefix(name, "treatment_") || slices.Contains([]string{
		"estimate", "low", "high", "se", "p", "n", "unit", "method", "level", "attempted", "valid", "coverage",
		"control", "treatment", "lost_p", "cut_off_p", "unextracted_p", "worst_low", "worst_high", "fragile",
		Verdict, "sd", "excluded", "lost", "cut_off", "unextracted", "varied", "saturated", "clusters", "scale_low", "scale_high", "note", "summary",
	}, name)
}

// FormatLabel joins a row's values in the given columns.
func FormatLabel(row table.Dict, keys ...string) string {
	var parts []string
	for _, key := range keys {
		if value, _ := row.Get(key); value != nil {
			parts = append(parts, FormatValue(value))
		}
	}
	return strings.Join(parts, " · ")
}

// NewResult reads a row that has the columns estimate, low and high.
func NewResult(row table.Dict, keys []string) Result {
	r := Result{Label: FormatLabel(row, keys...), Row: row}
	var hasLow, hasHigh bool
	r.Estimate, r.HasEstimate = r.GetNumber("estimate")
	r.Low, hasLow = r.GetNumber("low")
	r.High, hasHigh = r.GetNumber("high")
	r.HasInterval = hasLow && hasHigh && r.Low <= r.High
	r.ReferenceValue, _ = r.GetNumber("against")
	r.Summary = r.GetText("summary")
	return r
}

// GetNumber returns the value of column name, and whether it is a finite number.
func (r Result) GetNumber(name string) (float64, bool) {
	value, _ := r.Row.Get(name)
	return textfmt.ToFiniteNumber(value)
}

// GetText returns the formatted value of column name, or "" for None.
func (r Result) GetText(name string) string { return FormatLabel(r.Row, name) }

// IsDifference reports whether the estimate compares two arms, so that its sign matters.
func (r Result) IsDifference() bool {
	_, hasMean := r.Row.Get("control_mean")
	_, hasEstimate := r.Row.Get("control_estimate")
	return hasMean || hasEstimate
}

// IsFragile reports whether lost, truncated or unextracted answers could change the conclusion.
func (r Result) IsFragile() bool {
	isFragile, _ := r.Row.Get("fragile")
	return isFragile == true
}

// MarkFragile returns verdict, followed by "(fragile)" if it is not empty and r is fragile.
func (r Result) MarkFragile(verdict string) string {
	if verdict != "" && r.IsFragile() {
		return verdict + fragileSuffix
	}
	return verdict
}

// FormatSummary returns r.Summary, prefixed with r.Label if both are set.
func (r Result) FormatSummary() string {
	if r.Label == "" || r.Summary == "" {
		return r.Summary
	}
	return r.Label + ": " + r.Summary
}

// FormatEstimate formats the point estimate, or returns None if there is none.
func (r Result) FormatEstimate() string {
	if !r.HasEstimate {
		return None
	}
	return r.formatNumber(r.Estimate, r.IsDifference())
}

// FormatInterval formats the interval as "[low, high]", or returns None if there is none.
func (r Result) FormatInterval() string {
	if !r.HasInterval {
		return None
	}
	return "[" + r.formatNumber(r.Low, r.IsDifference()) + ", " + r.formatNumber(r.High, r.IsDifference()) + "]"
}

// formatNumber formats x with the precision common to the row, or more if a nonzero x would round to zero. If signed,
// a positive x receives a "+".
func (r Result) formatNumber(x float64, signed bool) string {
	precision := 3
	if size := max(math.Abs(r.Estimate), math.Abs(r.Low), math.Abs(r.High)); size >= 10 {
		precision = computePrecision(size, 4)
	} else if size > 1e-9 && size < 0.01 {
		precision = computePrecision(size, 2)
	}
	if math.Abs(x) < 1e-12 {
		return strconv.FormatFloat(0, 'f', precision, 64)
	}
	text := strconv.FormatFloat(x, 'f', max(precision, computePrecision(math.Abs(x)*2, 1)), 64)
	if signed && x > 0 {
		return "+" + text
	}
	return text
}

// GetCommonText returns a column's text, if all results have the same and it is not None.
func GetCommonText(results []Result, name string) string {
	if len(results) == 0 || slices.ContainsFunc(results, func(r Result) bool { return r.GetText(name) != results[0].GetText(name) }) {
		return ""
	}
	return results[0].GetText(name)
}

// FormatIntervalName returns text such as "95% interval", or "interval" if the results differ in level.
func FormatIntervalName(results []Result) string {
	if level, err := strconv.ParseFloat(GetCommonText(results, "level"), 64); err == nil {
		return strconv.FormatFloat(100*level, 'g', 6, 64) + "% interval"
	}
	return "interval"
}
