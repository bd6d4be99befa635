package chart

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"

	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

const (
	maxIntegerRange = 24 // the widest range in which each integer gets its own bin
	maxBins         = 200
)

type histogram struct {
	name         string
	panels       []string
	edges        []float64
	isDiscrete   bool    // each bin contains one integer, its left edge
	counts       [][]int // by panel and bin
	missingCount int
}

// NewHistogram counts the column value of t in bins common to all panels. A nil by selects a panel for each claim,
// model and arm. If bins is 0, the edges are round numbers. A bin includes its left edge, and the last bin also its
// right edge.
func NewHistogram(ctx context.Context, t *table.Table, value string, by []string, bins int) (*Plot, error) {
	if bins < 0 || bins > maxBins {
		return nil, fmt.Errorf("bins: got %d, expected 1 to %d", bins, maxBins)
	}
	values, err := readFiniteFloats(ctx, t, value)
	if err != nil {
		return nil, err
	}
	panels, err := newFacets(ctx, t, by, "claim", "model", "arm")
	if err != nil {
		return nil, err
	}
	h := &histogram{name: value, panels: panels.names}
	h.chooseEdges(values, bins)
	if h.edges == nil {
		return nil, fmt.Errorf("column %q contains only None, expected at least one number", value)
	}
	h.countValues(values, panels.panelIndices)
	var rows []table.Dict
	for panel, counts := range h.counts {
		for k, count := range counts {
			rows = append(rows, panels.buildRow(panel,
				table.Entry{Key: "bin_low", Value: h.edges[k]},
				table.Entry{Key: "bin_high", Value: h.edges[k+1]},
				table.Entry{Key: "count", Value: int64(count)}))
		}
	}
	data, err := table.FromRows(rows)
	return &Plot{Kind: "histogram", Table: data, figure: h}, err
}

func (h *histogram) chooseEdges(values []float64, bins int) {
	low, high := math.Inf(1), math.Inf(-1)
	allIntegers := true
	for _, x := range values {
		if !math.IsNaN(x) {
			low, high = min(low, x), max(high, x)
			allIntegers = allIntegers && x == math.Trunc(x) && math.Abs(x) < 1e9
		}
	}
	if low > high {
		return
	}
	step := (high - low) / float64(max(bins, 1))
	switch {
	case bins == 0 && allIntegers && high-low <= maxIntegerRange:
		h.isDiscrete = true
		step = 1
		bins = int(high-low) + 1
	case isDegenerateRange(low, high):
		step = max(1, math.Abs(low)) / 10
		bins = 1
	case bins == 0:
		step = roundStep((high - low) / (1 + math.Log2(float64(len(values))))) // Sturges's rule
		low = step * math.Floor(low/step)
		bins = int(math.Ceil((high-low)/step - 1e-9))
	}
	for k := range bins + 1 {
		// Round to 14 digits, so that an edge such as 3 × 0.1 equals 0.3 in the data.
		edge, _ := strconv.ParseFloat(strconv.FormatFloat(low+float64(float64(k)*step), 'g', 14, 64), 64)
		if math.Abs(edge) < 1e-9*step {
			edge = 0
		}
		h.edges = append(h.edges, edge)
	}
}

func (h *histogram) countValues(values []float64, panels []uint32) {
	for range h.panels {
		h.counts = append(h.counts, make([]int, len(h.edges)-1))
	}
	inner := h.edges[1 : len(h.edges)-1]
	for row, x := range values {
		if math.IsNaN(x) {
			h.missingCount++
			continue
		}
		bin := sort.Search(len(inner), func(k int) bool { return inner[k] > x })
		h.counts[panels[row]][bin]++
	}
}

func (h *histogram) getMaxCount() float64 {
	return float64(slices.Max(slices.Concat(h.counts...)))
}

func (h *histogram) formatMissingNote() string {
	return fmt.Sprintf("Not drawn: %s where %s is None", textfmt.FormatCount(h.missingCount, "row"), h.name)
}

func (h *histogram) drawFigure(surface *canvas) {
	height, shift := 130.0, 0.0
	if len(h.panels) == 1 && !surface.isNarrow() {
		height = 220
	}
	if h.isDiscrete {
		shift = 0.5
	}
	numbers := surface.measureMaxWidth(tickStyle, formatCount(h.getMaxCount())) + 8
	surface.drawPanels(len(h.panels), 2, 26+height+xAxisHeight+6, func(i int, left, right float64) {
		surface.drawPanelHeading(h.panels, i, left, right)
		x := newAxis(h.edges[0]-shift, h.edges[len(h.edges)-1]-shift, 0.02, left+numbers, right-6)
		y := newAxis(0, h.getMaxCount(), 0, surface.y+26+height, surface.y+26)
		y.filterIntegerTicks()
		if h.isDiscrete {
			x.filterIntegerTicks()
		}
		surface.drawYAxis(x, y, formatCount)
		for k, count := range h.counts[i] {
			if from, to := x.getPosition(h.edges[k]-shift), x.getPosition(h.edges[k+1]-shift); count > 0 {
				gap := (to - from) * 0.05
				surface.drawBox(blueColor, from+gap, min(y.getPosition(float64(count)), y.startPosition-1.5), to-gap, y.startPosition)
			}
		}
		surface.drawXAxis(x, y.startPosition, h.name)
	})
	if h.missingCount > 0 {
		surface.drawNote(h.formatMissingNote())
	}
}

func formatCount(count float64) string { return textfmt.FormatInteger(int(count)) }

func (h *histogram) renderText(width int) []string {
	labels := make([]string, len(h.edges)-1)
	for k := range labels {
		labels[k] = formatTick(h.edges[k])
		if !h.isDiscrete {
			labels[k] += " – " + formatTick(h.edges[k+1])
		}
	}
	var lines []string
	for i, counts := range h.counts {
		values := make([]float64, len(counts))
		for k, count := range counts {
			values[k] = float64(count)
		}
		lines = append(lines, textfmt.TruncateLine(joinCells(h.name, h.panels[i]), width))
		lines = append(lines, renderBars(labels, values, h.getMaxCount(), formatCount, width)...)
	}
	if h.missingCount > 0 {
		lines = append(lines, textfmt.TruncateLine(h.formatMissingNote(), width))
	}
	return lines
}
