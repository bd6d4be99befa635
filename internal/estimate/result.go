package estimate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// newEntry returns an entry of a result row. It converts int to int64, and NaN or an infinity to None.
func newEntry(name string, value any) table.Entry {
	switch v := value.(type) {
	case int:
		value = int64(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			value = nil
		} else if v == 0 {
			value = 0.0 // normalize -0
		}
	}
	return table.Entry{Key: name, Value: value}
}

// buildCoreColumns returns the first columns of every result. in.Method, if set, overrides method.
func buildCoreColumns(in stats.Inference, level, p float64, n int, unit, method string) table.Dict {
	low, high := in.ComputeInterval(level)
	return table.Dict{
		newEntry("estimate", in.Estimate), newEntry("low", low), newEntry("high", high), newEntry("se", in.SE), newEntry("p", p),
		newEntry("n", n), newEntry("unit", unit), newEntry("method", cmp.Or(in.Method, method)), newEntry("level", level),
	}
}

func buildCoverageColumns(counts ...statusCounts) table.Dict {
	var attempted, valid int
	for _, t := range counts {
		attempted += t.attemptedCount
		valid += t.countValidRecords()
	}
	return table.Dict{newEntry("attempted", attempted), newEntry("valid", valid), newEntry("coverage", float64(valid)/float64(attempted))}
}

func buildScaleColumns(s stats.Scale) table.Dict {
	return table.Dict{newEntry("scale_low", s.Low), newEntry("scale_high", s.High)}
}

// getNote returns in.Note or, if that is empty and in.SE is NaN, the reason for the missing standard error.
func getNote(in stats.Inference) string {
	if in.Note == "" && math.IsNaN(in.SE) {
		return "there are too few units to estimate a standard error"
	}
	return in.Note
}

// buildTextColumns returns the note column, which joins warnings, and the summary column, which joins clauses and
// warnings. Empty strings are skipped.
func buildTextColumns(warnings []string, clauses ...string) table.Dict {
	join := func(parts []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "; ")
	}
	note := newEntry("note", nil)
	if text := join(warnings); text != "" {
		note.Value = text
	}
	return table.Dict{note, newEntry("summary", join(slices.Concat(clauses, warnings))+".")}
}

// formatEvidence returns text such as "95% interval 0.1 to 0.3, 250 pairs".
func formatEvidence(in stats.Inference, level float64, n int, unit string) string {
	low, high := in.ComputeInterval(level)
	if math.IsNaN(low) || math.IsInf(low, 0) {
		return textfmt.FormatCount(n, unit) + ", no interval"
	}
	return fmt.Sprintf("%s interval %s to %s, %s", textfmt.FormatPercent(level), formatWithin(low, in, level), formatWithin(high, in, level), textfmt.FormatCount(n, unit))
}

// formatWithin formats x, an estimate or limit of in. It is formatNumber, except that it keeps three significant
// digits if the whole interval is within 0.01 of zero, as a cost in dollars often is.
func formatWithin(x float64, in stats.Inference, level float64) string {
	if low, high := in.ComputeInterval(level); max(-low, high) < 0.01 && math.Abs(x) >= 0.001 {
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
	return formatNumber(x)
}

// formatNumber formats x with three decimals: one from 100 up, and two significant digits below 0.001.
func formatNumber(x float64) string {
	size, precision := math.Abs(x), 3
	switch {
	case size < 1e-12:
		return "0"
	case size < 0.001:
		return strconv.FormatFloat(x, 'g', 2, 64)
	case size >= 100:
		precision = 1
	}
	return strconv.FormatFloat(x, 'f', precision, 64)
}

// describePooledArms returns a warning if g averages over arms that are not compared, and otherwise "".
func (g *group) describePooledArms() string {
	if g.uncomparedArms.countCodes() > 1 &&
		slices.ContainsFunc(g.rows, func(row int) bool { return g.uncomparedArms.getCode(row) != g.uncomparedArms.getCode(g.rows[0]) }) {
		return `the arms are averaged together (add "arm" to by to keep them apart)`
	}
	return ""
}
