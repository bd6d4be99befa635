package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
)

// axis maps the values in [low, high] linearly to the canvas coordinates [from, to].
type axis struct {
	low, high                  float64
	startPosition, endPosition float64
	ticks                      []float64
}

// newAxis returns an axis for [low, high], extended at each end by the fraction padding of that range.
func newAxis(low, high, padding, from, to float64) axis {
	if isDegenerateRange(low, high) {
		halfWidth := max(1, math.Abs(low)) / 2
		low, high = low-halfWidth, high+halfWidth
	}
	a := axis{low: low - padding*(high-low), high: high + padding*(high-low), startPosition: from, endPosition: to}
	step := roundStep((high - low) / max(3, math.Abs(to-from)/60))
	for k := math.Ceil(a.low/step - 1e-9); k*step <= a.high+1e-9*step; k++ {
		a.ticks = append(a.ticks, k*step+0) // adding 0 clears the sign of -0
	}
	return a
}

// isDegenerateRange reports whether [low, high] is too narrow to subdivide.
func isDegenerateRange(low, high float64) bool { return high-low <= 1e-11*math.Abs(low)+1e-100 }

func (a *axis) filterIntegerTicks() {
	a.ticks = slices.DeleteFunc(a.ticks, func(tick float64) bool { return tick != math.Trunc(tick) })
}

// roundStep returns the nearest of 1, 2 or 5 times a power of ten.
func roundStep(approximateStep float64) float64 {
	unit := math.Pow10(int(math.Floor(math.Log10(approximateStep))))
	return unit * slices.MinFunc([]float64{1, 2, 5, 10}, func(a, b float64) int {
		return cmp.Compare(math.Abs(math.Log(a*unit/approximateStep)), math.Abs(math.Log(b*unit/approximateStep)))
	})
}

func (a axis) getPosition(value float64) float64 {
	return a.startPosition + plot.LinearScale{}.Normalize(a.low, a.high, value)*(a.endPosition-a.startPosition)
}

// formatTick formats x with 13 significant digits, which hides floating-point error.
func formatTick(x float64) string {
	if x == 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'g', 13, 64)
}

var tickStyle = textStyle{size: 11, color: mutedColor, alignment: alignCenter}

// drawXAxis draws the horizontal axis x at height y, with its tick labels and name.
func (surface *canvas) drawXAxis(x axis, y float64, name string) {
	surface.drawLine(baseLine, point{x.startPosition, y}, point{x.endPosition, y})
	for _, tick := range x.ticks {
		surface.drawLine(baseLine, point{x.getPosition(tick), y}, point{x.getPosition(tick), y + 3})
		surface.drawText(x.getPosition(tick), y+12, formatTick(tick), tickStyle)
	}
	surface.drawText((x.startPosition+x.endPosition)/2, y+28, name, textStyle{size: 11, color: mutedColor, alignment: alignCenter, maxWidth: x.endPosition - x.startPosition + 2*canvasMargin})
}

// xAxisHeight is the height of drawXAxis's output, in points.
const xAxisHeight = 38

// drawYAxis draws a label and a grid line at each tick of y.
func (surface *canvas) drawYAxis(x, y axis, format func(float64) string) {
	for _, tick := range y.ticks {
		surface.drawLine(gridLine, point{x.startPosition, y.getPosition(tick)}, point{x.endPosition, y.getPosition(tick)})
		surface.drawText(x.startPosition-6, y.getPosition(tick), format(tick), textStyle{size: 11, color: mutedColor, alignment: alignRight})
	}
}

// drawPanels arranges panelCount panels in rows of at most columnCount, and calls draw with each one's index and
// horizontal extent.
func (surface *canvas) drawPanels(panelCount, columnCount int, height float64, draw func(i int, left, right float64)) {
	if surface.isNarrow() {
		columnCount = 1
	}
	columnCount = min(columnCount, panelCount)
	const gap = 20
	width := (surface.width - 2*canvasMargin + gap) / float64(columnCount)
	for i := range panelCount {
		left := canvasMargin + float64(i%columnCount)*width
		draw(i, left, left+width-gap)
		if i%columnCount == columnCount-1 || i == panelCount-1 {
			surface.y += height
		}
	}
}
