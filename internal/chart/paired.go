package chart

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

type pairedPlot struct {
	value, control, treatment string
	panels                    []string
	pairs                     [][]point // by panel, with the control as x
	low, high                 float64
	unpairedCount             int
}

// Pairing describes a table of pairs: its by keys, the averaged column and the two arms.
type Pairing struct {
	By                 []string
	Value              string
	Control, Treatment any
}

// NewPairedPlot draws each row's treatment_mean against its control_mean, with a panel for each value of c.By.
// A row in which either is None is counted and not drawn.
func NewPairedPlot(ctx context.Context, data *table.Table, c Pairing) (*Plot, error) {
	panels, panelsErr := newFacets(ctx, data, c.By)
	control, controlErr := readFiniteFloats(ctx, data, "control_mean")
	treatment, treatmentErr := readFiniteFloats(ctx, data, "treatment_mean")
	if err := cmp.Or(panelsErr, controlErr, treatmentErr); err != nil {
		return nil, err
	}
	p := &pairedPlot{
		value: c.Value, control: display.FormatValue(c.Control), treatment: display.FormatValue(c.Treatment),
		panels: panels.names, pairs: make([][]point, len(panels.names)), low: math.Inf(1), high: math.Inf(-1),
	}
	for row, panel := range panels.panelIndices {
		p.addPair(panel, point{control[row], treatment[row]})
	}
	if p.unpairedCount == data.Len() {
		return nil, fmt.Errorf("no item has a %s under both %q and %q, so there is nothing to draw", p.value, p.control, p.treatment)
	}
	if p.low >= 0 && p.high <= 1 {
		p.low, p.high = 0, 1
	}
	return &Plot{Kind: "paired", Table: data, figure: p}, nil
}

func (p *pairedPlot) addPair(panel uint32, pair point) {
	if math.IsNaN(pair.x + pair.y) {
		p.unpairedCount++
		return
	}
	p.pairs[panel] = append(p.pairs[panel], pair)
	p.low, p.high = min(p.low, pair.x, pair.y), max(p.high, pair.x, pair.y)
}

// countDirections counts the pairs in which the treatment is higher, equal and lower, in that order.
func countDirections(pairs []point) []float64 {
	counts := make([]float64, 3)
	for _, pair := range pairs {
		counts[getDirection(pair)]++
	}
	return counts
}

var (
	directionNames  = []string{"higher", "same", "lower"}
	directionColors = []themeColor{blueColor, mutedColor, amberColor}
)

func getDirection(pair point) int {
	switch difference := pair.y - pair.x; {
	case difference > 1e-9:
		return 0
	case difference < -1e-9:
		return 2
	}
	return 1
}

func (p *pairedPlot) drawFigure(surface *canvas) {
	columnCount := 2 + min(1, len(p.panels)/5)
	if len(p.panels) == 3 {
		columnCount = 3
	}
	size := 270.0
	if columnCount == 3 && !surface.isNarrow() {
		size = 180
	}
	surface.drawPanels(len(p.panels), columnCount, 60+size+xAxisHeight+8, func(i int, left, right float64) {
		surface.drawPanelHeading(p.panels, i, left, right)
		position := left
		for k, count := range countDirections(p.pairs[i]) {
			position += 12 + surface.drawText(position, surface.y+26, formatCount(count)+" "+directionNames[k], textStyle{size: 11, isBold: true, color: directionColors[k]})
		}
		surface.drawText(left, surface.y+48, p.treatment+" "+p.value, textStyle{size: 11, color: mutedColor, maxWidth: right - left})
		x := newAxis(p.low, p.high, 0.12, left+36, right-4)
		y := newAxis(p.low, p.high, 0.12, surface.y+60+size, surface.y+60)
		y.ticks = slices.DeleteFunc(y.ticks, func(tick float64) bool { return p.low == 0 && tick < 0 || p.high == 1 && tick > 1 })
		x.ticks = y.ticks
		surface.drawYAxis(x, y, formatTick)
		surface.drawLine(referenceLine, point{x.startPosition, y.startPosition}, point{x.endPosition, y.endPosition})
		surface.drawXAxis(x, y.startPosition, p.control+" "+p.value)
		drawBubbles(surface, x, y, p.pairs[i], size/11)
	})
	surface.drawNote("Each circle is the items at one place, and grows with their number. Above the dashed line, " + p.treatment + " is higher.")
	if p.unpairedCount > 0 {
		surface.drawNote(p.formatUnpairedNote())
	}
}

// drawBubbles draws pairs as circles. Overlapping pairs merge into one circle whose area is proportional to their
// count.
func drawBubbles(surface *canvas, x, y axis, pairs []point, maxRadius float64) {
	type bubble struct {
		point
		direction int
		count     float64
	}
	const cellSize = 5
	var bubbles []*bubble
	bubblesByCell := map[[3]int]*bubble{}
	maxCount := 12.0
	for _, pair := range pairs {
		position := point{x.getPosition(pair.x), y.getPosition(pair.y)}
		cellKey := [3]int{int(position.x / cellSize), int(position.y / cellSize), getDirection(pair)}
		b := bubblesByCell[cellKey]
		if b == nil {
			b = &bubble{point: position, direction: getDirection(pair)}
			bubblesByCell[cellKey] = b
			bubbles = append(bubbles, b)
		}
		b.count++
		maxCount = max(maxCount, b.count)
	}
	crowded := len(bubbles) > 40
	label := textStyle{size: 10, isBold: true, color: backgroundColor, alignment: alignCenter}
	slices.SortStableFunc(bubbles, func(a, b *bubble) int { return cmp.Compare(b.count, a.count) })
	for _, b := range bubbles {
		switch radius := maxRadius * math.Sqrt(b.count/maxCount); {
		case crowded:
			surface.drawDot(directionColors[b.direction], b.point, max(2, radius/3))
		case b.count == 1:
			surface.drawDot(directionColors[b.direction], b.point, 4)
		default:
			surface.drawDot(directionColors[b.direction], b.point, max(radius, 4+surface.measureMaxWidth(label, formatCount(b.count))/2))
			surface.drawText(b.x, b.y, formatCount(b.count), label)
		}
	}
}

func (p *pairedPlot) formatUnpairedNote() string {
	return fmt.Sprintf("Not drawn: %s without a %s in both arms", textfmt.FormatCount(p.unpairedCount, "item"), p.value)
}

func (p *pairedPlot) renderText(width int) []string {
	var lines []string
	for i, pairs := range p.pairs {
		lines = append(lines, textfmt.TruncateLine(joinCells(p.panels[i], "items, by "+p.value+" of "+p.treatment+" against "+p.control), width))
		lines = append(lines, renderBars(directionNames, countDirections(pairs), float64(max(1, len(pairs))), formatCount, width)...)
	}
	if p.unpairedCount > 0 {
		lines = append(lines, textfmt.TruncateLine(p.formatUnpairedNote(), width))
	}
	return lines
}
