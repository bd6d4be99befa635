package chart

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

const maxPowerRows = 2000

type powerPlot struct {
	xName  string
	target float64
	curves []curve
}

type curve struct {
	name   string
	points []point
}

var curveColors = []themeColor{blueColor, amberColor, greenColor, violetColor, redColor, foregroundColor}

// NewPowerPlot draws the power column against x, with a curve for each value of by and a dashed line at target. By
// default x is the design column with the most distinct values, and by is the other design columns that vary.
func NewPowerPlot(t *table.Table, x string, by []string, target float64) (*Plot, error) {
	if !(target > 0 && target < 1) {
		return nil, fmt.Errorf("target: got %v, expected a power between 0 and 1", target)
	}
	if err := checkNumericColumns(t, "power"); err != nil {
		return nil, err
	}
	varying, err := listVaryingColumns(t)
	if err != nil {
		return nil, err
	}
	if x == "" {
		i := slices.IndexFunc(varying, func(name string) bool { return checkNumericColumns(t, name) == nil })
		if i < 0 {
			return nil, errors.New("x: none of effect, items, n and repeats varies; pass several values of one, or set x to a column name")
		}
		x = varying[i]
	}
	if err := checkNumericColumns(t, x); err != nil {
		return nil, err
	}
	if by == nil {
		by = slices.DeleteFunc(varying, func(name string) bool { return name == x })
	}
	rows, err := readRows(t, maxPowerRows, append([]string{x, "power"}, by...)...)
	if err != nil {
		return nil, err
	}
	p := &powerPlot{xName: x, target: target}
	for i, row := range rows {
		if err := p.addPoint(row); err != nil {
			return nil, fmt.Errorf("row %d: %w", i, err)
		}
		rows[i] = append(row, table.Entry{Key: "target", Value: target})
	}
	if p.curves == nil {
		return nil, fmt.Errorf("no row has both %s and power", x)
	}
	data, err := table.FromRows(rows)
	return &Plot{Kind: "power", Table: data, figure: p}, err
}

// listVaryingColumns returns the design columns of t that have several distinct values, in descending order of their
// count.
func listVaryingColumns(t *table.Table) ([]string, error) {
	names := t.FilterColumnNames("effect", "items", "n", "repeats", "claim", "model")
	rows, err := readRows(t, maxPowerRows, names...)
	values := map[string][]string{}
	for _, row := range rows {
		for _, e := range row {
			values[e.Key] = appendUnique(values[e.Key], display.FormatValue(e.Value))
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(values[b]) - len(values[a]) })
	return slices.DeleteFunc(names, func(name string) bool { return len(values[name]) < 2 }), err
}

// addPoint inserts a row of x, power and keys into its curve, which stays sorted by x. It skips a row in which x or
// power is None.
func (p *powerPlot) addPoint(row table.Dict) error {
	x, hasX := textfmt.ToFiniteNumber(row[0].Value)
	y, hasY := textfmt.ToFiniteNumber(row[1].Value)
	if !hasX || !hasY {
		return nil
	}
	if y < 0 || y > 1 {
		return fmt.Errorf("power: got %v, expected a probability between 0 and 1", y)
	}
	var keys []string
	for _, e := range row[2:] {
		keys = append(keys, e.Key+" "+display.FormatValue(e.Value))
	}
	name := strings.Join(keys, ", ")
	k := slices.IndexFunc(p.curves, func(c curve) bool { return c.name == name })
	if k < 0 {
		k = len(p.curves)
		if k == 2*len(curveColors) {
			return fmt.Errorf("by: got too many curves, expected at most %d; filter the rows with where()", k)
		}
		p.curves = append(p.curves, curve{name: name})
	}
	i, exists := slices.BinarySearchFunc(p.curves[k].points, x, func(position point, x float64) int { return cmp.Compare(position.x, x) })
	if exists {
		return fmt.Errorf("a curve has two points at %s %v; add the column that distinguishes them to by", p.xName, x)
	}
	p.curves[k].points = slices.Insert(p.curves[k].points, i, point{x, y})
	return nil
}

func (p *powerPlot) drawFigure(surface *canvas) {
	low, high := p.curves[0].points[0].x, p.curves[0].points[0].x
	for _, c := range p.curves {
		low, high = min(low, c.points[0].x), max(high, c.points[len(c.points)-1].x)
	}
	surface.drawText(canvasMargin, surface.y+6, "power", textStyle{size: 11, color: mutedColor})
	top, bottom := surface.y+24, surface.y+24+min(260, surface.width*0.6)
	x := newAxis(low, high, 0.03, canvasMargin+36, surface.width-canvasMargin-6)
	y := newAxis(0, 1, 0, bottom, top)
	surface.drawYAxis(x, y, textfmt.FormatPercent)
	surface.drawLine(referenceLine, point{x.startPosition, y.getPosition(p.target)}, point{x.endPosition, y.getPosition(p.target)})
	surface.drawXAxis(x, bottom, p.xName)
	var names []string
	var colors []themeColor
	for k, c := range p.curves {
		style := lineStyle{color: curveColors[k%len(curveColors)], width: 2, isDashed: k >= len(curveColors)}
		var positions []point
		for _, position := range c.points {
			positions = append(positions, point{x.getPosition(position.x), y.getPosition(position.y)})
			if len(c.points) <= 25 {
				surface.drawDot(style.color, positions[len(positions)-1], 3)
			}
		}
		surface.drawLine(style, positions...)
		if style.isDashed {
			c.name += " (dashed)"
		}
		names = append(names, c.name)
		colors = append(colors, style.color)
	}
	surface.y = bottom + xAxisHeight
	if len(p.curves) > 1 {
		surface.drawLegend(names, colors)
	}
	surface.drawNote("Dashed level: the target of " + textfmt.FormatPercent(p.target) + " power")
}

func (p *powerPlot) renderText(width int) []string {
	var lines []string
	for _, c := range p.curves {
		var labels []string
		var values []float64
		for _, position := range c.points {
			labels = append(labels, p.xName+" "+formatTick(position.x))
			values = append(values, position.y)
		}
		if c.name != "" {
			lines = append(lines, textfmt.TruncateLine(c.name, width))
		}
		lines = append(lines, renderBars(labels, values, 1, func(power float64) string {
			if power >= p.target {
				return textfmt.FormatPercent(power) + " *"
			}
			return textfmt.FormatPercent(power)
		}, width)...)
	}
	return append(lines, "* reaches the target of "+textfmt.FormatPercent(p.target)+" power")
}
