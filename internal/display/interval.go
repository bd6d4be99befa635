package display

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ComputeRange returns a range, with low < high, that contains every result, its ReferenceValue and every value in
// marks.
func ComputeRange(results []Result, marks ...float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, r := range results {
		low, high = min(low, r.ReferenceValue), max(high, r.ReferenceValue)
		if r.HasEstimate {
			low, high = min(low, r.Estimate), max(high, r.Estimate)
		}
		if r.HasInterval {
			low, high = min(low, r.Low), max(high, r.High)
		}
	}
	for _, mark := range marks {
		low, high = min(low, mark), max(high, mark)
	}
	if low == high {
		return low - 1, high + 1
	}
	return low, high
}

// GroupByScale groups results that can share an axis, in order of appearance, so that
// a difference in token counts is not drawn on the axis of a difference in pass rates.
func GroupByScale(results []Result) [][]Result {
	var groups [][]Result
	for _, r := range results {
		k := slices.IndexFunc(groups, func(group []Result) bool { return group[0].getScaleKey() == r.getScaleKey() })
		if k < 0 {
			k = len(groups)
			groups = append(groups, nil)
		}
		groups[k] = append(groups[k], r)
	}
	return groups
}

func (r Result) getScaleKey() string { return FormatLabel(r.Row, "scale_low", "scale_high", "against") }

// DrawIntervals draws results on one axis, width cells wide, with a line at their common ReferenceValue and a dotted
// line at each value that marks returns for a result. heading labels the ReferenceValue. results must not be empty.
func DrawIntervals(results []Result, width int, marks func(...Result) []float64) (heading string, lines []string) {
	low, high := ComputeRange(results, marks(results...)...)
	against := results[0].ReferenceValue
	getOffset := func(x float64) int {
		// Only against itself maps to offset 0, so an interval that excludes it never touches its line.
		x -= against
		if math.Abs(x) <= 1e-9*(high-low) {
			return 0
		}
		cells := max(1, int(math.Round(math.Abs(x)/(high-low)*float64(width-2))))
		return int(math.Copysign(float64(cells), x))
	}
	origin := -getOffset(low)
	getCellIndex := func(x float64) int { return max(0, min(origin+getOffset(x), width-1)) }
	for _, r := range results {
		line := slices.Repeat([]rune{' '}, width)
		for _, mark := range marks(r) {
			line[getCellIndex(mark)] = '┊'
		}
		line[getCellIndex(against)] = '│'
		if r.HasInterval {
			for i := getCellIndex(r.Low); i <= getCellIndex(r.High); i++ {
				line[i] = '─'
				if i == origin {
					line[i] = '┼'
				}
			}
			line[getCellIndex(r.Low)], line[getCellIndex(r.High)] = '├', '┤'
		}
		if r.HasEstimate {
			line[getCellIndex(r.Estimate)] = '●'
		}
		lines = append(lines, string(line))
	}
	return alignLabel(formatReferenceValue(against), getCellIndex(against), width), lines
}

func formatReferenceValue(against float64) string { return strconv.FormatFloat(against, 'g', 4, 64) }

// alignLabel returns a line of width cells with label, which is ASCII, centered on the cell at index if it fits there.
func alignLabel(label string, index, width int) string {
	indent := max(0, min(index-len(label)/2, width-len(label)))
	return fmt.Sprintf("%*s%-*s", indent, "", width-indent, label)
}

// RenderIntervals draws g.Results in lines of width cells. Each scale is normalized to width, with every
// ReferenceValue at the same offset.
func (g *Grid) RenderIntervals(width int) (heading string, lines []string) {
	if len(g.Results) == 0 {
		return "", nil
	}
	maxDistances := map[string]float64{}
	for _, group := range GroupByScale(g.Results) {
		low, high := ComputeRange(group)
		maxDistances[group[0].getScaleKey()] = max(group[0].ReferenceValue-low, high-group[0].ReferenceValue)
	}
	results := slices.Clone(g.Results)
	for i := range results {
		r := &results[i]
		unit := maxDistances[r.getScaleKey()]
		r.Estimate = (r.Estimate - r.ReferenceValue) / unit
		r.Low = (r.Low - r.ReferenceValue) / unit
		r.High = (r.High - r.ReferenceValue) / unit
		r.ReferenceValue = 0
	}
	heading, lines = DrawIntervals(results, width, func(...Result) []float64 { return nil })
	label := formatReferenceValue(g.Results[0].ReferenceValue)
	if slices.ContainsFunc(g.Results, func(r Result) bool { return r.ReferenceValue != g.Results[0].ReferenceValue }) {
		label = "against"
	}
	return alignLabel(label, strings.Index(heading, "0"), width), lines
}
