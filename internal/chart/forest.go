package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// MaxForestRows is the maximum number of intervals in a forest plot.
const MaxForestRows = 200

type forestPlot struct {
	results    []display.Result
	keys       []string
	thresholds []float64
	quantity   string // the name of the estimates on the axis, or "" for a generic name
}

// NewForestPlot draws each row's estimate and interval relative to its reference value: the against column, or zero.
// label lists the columns that name a row; nil selects those before the estimate. Each of thresholds is a dashed
// line. Without thresholds, it draws the threshold column on both sides of the reference value.
func NewForestPlot(t *table.Table, label []string, thresholds []float64) (*Plot, error) {
	if err := checkNumericColumns(t, "estimate", "low", "high"); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(thresholds, func(x float64) bool { return math.Abs(x) >= textfmt.MaxMagnitude }) {
		return nil, fmt.Errorf("thresholds: got %v, expected finite numbers", thresholds)
	}
	if label == nil {
		label = display.ListKeyColumns(t)
	}
	drawn := slices.DeleteFunc(t.FilterColumnNames("estimate", "low", "high", "level", "control", "treatment", "control_mean", "control_estimate", "scale_low", "scale_high", "against", "threshold", display.Verdict),
		func(name string) bool { return slices.Contains(label, name) })
	rows, err := readRows(t, MaxForestRows, slices.Concat(label, drawn)...)
	if err != nil {
		return nil, err
	}
	marked, err := appendFragile(rows, t)
	if err != nil {
		return nil, err
	}
	f := &forestPlot{keys: label, thresholds: thresholds}
	for i, row := range rows {
		r := display.NewResult(marked[i], label)
		f.results = append(f.results, r)
		var marks []any
		for _, mark := range f.listThresholds(r) {
			marks = append(marks, mark)
		}
		rows[i] = append(row, table.Entry{Key: "thresholds", Value: marks})
	}
	data, err := table.FromRows(rows)
	return &Plot{Kind: "forest", Table: data, figure: f}, err
}

func (f *forestPlot) listThresholds(results ...display.Result) []float64 {
	if f.thresholds != nil {
		return f.thresholds
	}
	var marks []float64
	for _, r := range results {
		if threshold, ok := r.GetNumber("threshold"); ok && !slices.Contains(marks, r.ReferenceValue+threshold) {
			marks = append(marks, r.ReferenceValue-threshold, r.ReferenceValue+threshold)
		}
	}
	return marks
}

func formatEstimate(r display.Result) string {
	_, hasLow := r.GetNumber("low")
	_, hasHigh := r.GetNumber("high")
	switch {
	case !r.HasEstimate:
		return "no estimate"
	case hasLow && !hasHigh:
		return r.FormatEstimate() + "  no upper limit"
	case hasHigh && !hasLow:
		return r.FormatEstimate() + "  no lower limit"
	case !r.HasInterval:
		return r.FormatEstimate() + "  no interval"
	}
	return r.FormatEstimate() + "  " + r.FormatInterval()
}

// splitLabel splits r's keys into a heading, which adjacent rows may share, and the row's label.
func (f *forestPlot) splitLabel(r display.Result) (heading, label string) {
	if len(f.keys) < 2 {
		return "", r.Label
	}
	return display.FormatLabel(r.Row, f.keys[0]), display.FormatLabel(r.Row, f.keys[1:]...)
}

func (f *forestPlot) listLabels() (labels []string) {
	for _, r := range f.results {
		_, label := f.splitLabel(r)
		labels = append(labels, label)
	}
	return labels
}

// forestColumns contains the x coordinates of the drawing's edges and of the text columns.
type forestColumns struct {
	leftX, rightX, estimate, verdict float64
	trimPrefix                       func(label string) string
}

var forestLabelStyle = textStyle{maxWidth: 250}

func (f *forestPlot) computeColumns(surface *canvas) forestColumns {
	edge := surface.width - canvasMargin
	if surface.isNarrow() {
		return forestColumns{leftX: canvasMargin + 6, rightX: edge - 6, estimate: edge, trimPrefix: textStyle{maxWidth: edge - canvasMargin}.newPrefixTrimmer(f.listLabels())}
	}
	var label, numbers, verdict float64
	trim := forestLabelStyle.newPrefixTrimmer(f.listLabels())
	for _, r := range f.results {
		_, name := f.splitLabel(r)
		label = max(label, surface.measureMaxWidth(forestLabelStyle, trim(name)))
		numbers = max(numbers, surface.measureMaxWidth(textStyle{}, formatEstimate(r)))
		verdict = max(verdict, surface.measureMaxWidth(textStyle{isBold: true, size: 11, maxWidth: 130}, r.MarkFragile(r.GetText(display.Verdict))))
	}
	c := forestColumns{leftX: canvasMargin + label + 16, verdict: edge - verdict, estimate: edge, trimPrefix: trim}
	if verdict > 0 {
		c.estimate = c.verdict - 14
	}
	c.rightX = c.estimate - min(numbers, 200) - 18
	return c
}

func (f *forestPlot) drawFigure(surface *canvas) {
	columns := f.computeColumns(surface)
	for _, results := range display.GroupByScale(f.results) {
		low, high := display.ComputeRange(results, f.listThresholds(results...)...)
		x := newAxis(low, high, 0.05, columns.leftX, columns.rightX)
		currentHeading := ""
		for _, r := range results {
			if heading, _ := f.splitLabel(r); heading != currentHeading {
				surface.drawText(canvasMargin, surface.y+16, heading, textStyle{isBold: true, maxWidth: surface.width - 2*canvasMargin})
				currentHeading = heading
				surface.y += 27
			}
			top := surface.y
			f.drawRow(surface, columns, x, r)
			surface.regions = append(surface.regions, region{point{canvasMargin, top}, point{surface.width - canvasMargin, surface.y}, r})
		}
		surface.drawXAxis(x, surface.y, formatAxisName(f.quantity, results))
		surface.y += xAxisHeight
	}
	if note := f.formatThresholdNote(); note != "" {
		surface.drawNote("Dashed: " + note)
	}
}

func (f *forestPlot) drawRow(surface *canvas, c forestColumns, x axis, r display.Result) {
	_, label := f.splitLabel(r)
	label = c.trimPrefix(label)
	verdict := r.MarkFragile(r.GetText(display.Verdict))
	textColor, _ := getVerdictColors(verdict)
	height := 24.0
	if surface.isNarrow() {
		surface.y += 5
		if label != "" {
			surface.drawText(canvasMargin, surface.y+11, label, textStyle{maxWidth: c.estimate - canvasMargin})
			surface.y += 16
		}
		estimateWidth := surface.drawText(canvasMargin, surface.y+10, formatEstimate(r), textStyle{size: 11, color: mutedColor})
		surface.drawText(c.estimate, surface.y+10, verdict, textStyle{size: 11, isBold: true, color: textColor, alignment: alignRight, maxWidth: max(60, c.estimate-canvasMargin-estimateWidth-8)})
		surface.y += 18
		height = 18
	} else {
		if len(f.results) < 4 {
			height = 36
		}
		surface.drawText(canvasMargin, surface.y+height/2, label, forestLabelStyle)
		surface.drawText(c.estimate, surface.y+height/2, formatEstimate(r), textStyle{alignment: alignRight, maxWidth: 200})
		surface.drawText(c.verdict, surface.y+height/2, verdict, textStyle{size: 11, isBold: true, color: textColor, maxWidth: 130})
	}
	top, middle, bottom := surface.y, surface.y+height/2, surface.y+height
	surface.drawBox(panelColor, x.startPosition, top, x.endPosition, bottom)
	surface.drawLine(baseLine, point{x.getPosition(r.ReferenceValue), top}, point{x.getPosition(r.ReferenceValue), bottom})
	for _, mark := range f.listThresholds(r) {
		surface.drawLine(referenceLine, point{x.getPosition(mark), top}, point{x.getPosition(mark), bottom})
	}
	if r.HasInterval {
		surface.drawLine(lineStyle{color: textColor, width: 2.5}, point{x.getPosition(r.Low), middle}, point{x.getPosition(r.High), middle})
	}
	if r.HasEstimate {
		surface.drawDot(textColor, point{x.getPosition(r.Estimate), middle}, 4.5)
	}
	surface.y = bottom
}

func formatAxisName(quantity string, results []display.Result) string {
	name := cmp.Or(quantity, "estimate")
	if results[0].IsDifference() {
		name = cmp.Or(display.GetCommonText(results, "treatment"), "treatment") + " − " + cmp.Or(display.GetCommonText(results, "control"), "control")
	}
	if against := results[0].ReferenceValue; against != 0 {
		name += " against " + formatTick(against)
	}
	return name + ", with " + display.FormatIntervalName(results)
}

func (f *forestPlot) formatThresholdNote() string {
	var marks []string
	for _, mark := range slices.Sorted(slices.Values(f.listThresholds(f.results...))) {
		marks = append(marks, formatTick(mark))
	}
	if marks == nil {
		return ""
	}
	return "threshold at " + strings.Join(marks, ", ")
}

func (f *forestPlot) renderText(width int) []string {
	var lines []string
	trim := newPrefixTrimmer(f.listLabels(), func(label string) bool { return textfmt.MeasureWidth(label) <= width/3 })
	for _, results := range display.GroupByScale(f.results) {
		var labels, numbers []string
		for _, r := range results {
			_, label := f.splitLabel(r)
			labels = append(labels, trim(label))
			numbers = append(numbers, strings.TrimSpace(formatEstimate(r)+"  "+r.MarkFragile(r.GetText(display.Verdict))))
		}
		labels, numbers = padLines(labels, width/3), padLines(numbers, width/2)
		cells := max(11, min(41, width-textfmt.MeasureWidth(labels[0])-textfmt.MeasureWidth(numbers[0])-4))
		heading, drawn := display.DrawIntervals(results, cells, f.listThresholds)
		lines = append(lines, joinCells(strings.Repeat(" ", textfmt.MeasureWidth(labels[0])), heading))
		currentHeading := ""
		for i, r := range results {
			if heading, _ := f.splitLabel(r); heading != currentHeading {
				lines = append(lines, textfmt.TruncateLine(heading, width))
				currentHeading = heading
			}
			lines = append(lines, joinCells(labels[i], drawn[i], numbers[i]))
		}
	}
	if note := f.formatThresholdNote(); note != "" {
		lines = append(lines, "┊ "+note)
	}
	return lines
}
