package chart

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"strings"
	"unicode/utf8"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"evalsh/internal/textfmt"
)

const (
	canvasMargin  = 12
	maxLabelWidth = 160 // in terminal cells
)

// canvas records drawing operations, in points with y increasing downwards. They run after layout, because a
// vg.Canvas requires its height at construction.
type canvas struct {
	width      float64
	y          float64 // the height laid out so far
	operations []func(drawingTarget)
	textWidths []float64 // of each text, in the order drawn
	regions    []region
	// hasFixedFonts is set for a PNG or PDF, whose text cannot fall back on the viewer's fonts.
	hasFixedFonts bool
}

// drawingTarget is the part of vg.Canvas that a canvas uses.
type drawingTarget interface {
	SetColor(color.Color)
	SetLineWidth(vg.Length)
	SetLineDash(pattern []vg.Length, offset vg.Length)
	Stroke(vg.Path)
	Fill(vg.Path)
	FillString(face font.Face, origin vg.Point, text string)
}

type point struct{ x, y float64 }

func (surface *canvas) isNarrow() bool { return surface.width < WideWidth }

// convertPoint converts p to vg's coordinates, in which y increases upwards. It is valid only after layout, when
// surface.y is the total height.
func (surface *canvas) convertPoint(p point) vg.Point {
	return vg.Point{X: vg.Length(p.x), Y: vg.Length(surface.y - p.y)}
}

func (surface *canvas) runOperations(c drawingTarget) {
	c.SetColor(backgroundColor.getLightColor())
	c.Fill(surface.buildPath(point{0, 0}, point{surface.width, 0}, point{surface.width, surface.y}, point{0, surface.y}))
	for _, operation := range surface.operations {
		operation(c)
	}
}

func (surface *canvas) buildPath(points ...point) vg.Path {
	var path vg.Path
	path.Move(surface.convertPoint(points[0]))
	for _, p := range points[1:] {
		path.Line(surface.convertPoint(p))
	}
	return path
}

// lineStyle is the color, width and dash pattern of a line.
type lineStyle struct {
	color    themeColor
	width    float64
	isDashed bool
}

var (
	gridLine      = lineStyle{color: gridColor, width: 1}
	baseLine      = lineStyle{color: mutedColor, width: 1}
	referenceLine = lineStyle{color: mutedColor, width: 1, isDashed: true}
)

func (surface *canvas) drawLine(style lineStyle, points ...point) {
	surface.operations = append(surface.operations, func(c drawingTarget) {
		var dashes []vg.Length
		if style.isDashed {
			dashes = []vg.Length{3, 3}
		}
		c.SetColor(style.color.getLightColor())
		c.SetLineWidth(vg.Length(style.width))
		c.SetLineDash(dashes, 0)
		c.Stroke(surface.buildPath(points...))
	})
}

func (surface *canvas) drawBox(fill themeColor, left, top, right, bottom float64) {
	surface.operations = append(surface.operations, func(c drawingTarget) {
		c.SetColor(fill.getLightColor())
		c.Fill(surface.buildPath(point{left, top}, point{right, top}, point{right, bottom}, point{left, bottom}))
	})
}

func (surface *canvas) drawDot(fill themeColor, center point, radius float64) {
	surface.operations = append(surface.operations, func(c drawingTarget) {
		var path vg.Path
		path.Move(surface.convertPoint(point{center.x + radius, center.y}))
		path.Arc(surface.convertPoint(center), vg.Length(radius), 0, 2*math.Pi)
		c.SetColor(fill.getLightColor())
		c.Fill(path)
	})
}

// textStyle configures text. The zero value is 12 points, left-aligned, in the foreground color.
type textStyle struct {
	size      float64
	isBold    bool
	color     themeColor
	alignment float64 // the fraction of the text's width that lies left of x
	maxWidth  float64 // longer text is truncated; 0 is unlimited
}

const (
	alignCenter = 0.5
	alignRight  = 1
)

func (p textStyle) getFace() font.Face {
	style := font.Font{Typeface: "Liberation", Variant: "Sans"}
	if p.isBold {
		style.Weight = xfont.WeightBold
	}
	return font.DefaultCache.Lookup(style, vg.Length(cmp.Or(p.size, 12)))
}

// measureText returns the width of text in points, with an allowance for wide characters, which a viewer renders in a
// fallback font.
func (p textStyle) measureText(text string) float64 {
	face := p.getFace()
	wide := max(0, textfmt.MeasureWidth(text)-utf8.RuneCountInString(text))
	return float64(face.Width(text) + face.Font.Size*0.3*vg.Length(wide))
}

// fitText escapes text, truncates it to p.maxWidth, and returns it with its width. It removes the middle, because
// names usually differ at the end.
func (surface *canvas) fitText(p textStyle, text string) (string, float64) {
	text = textfmt.TruncateLine(text, maxLabelWidth)
	if surface.hasFixedFonts {
		text = p.escapeMissingGlyphs(text)
	}
	width := p.measureText(text)
	for runes, keep := []rune(text), utf8.RuneCountInString(text); p.maxWidth > 0 && width > p.maxWidth && keep > 1; {
		keep = max(1, min(keep-1, int(float64(keep)*p.maxWidth/width)))
		text = string(runes[:keep-keep/2]) + "…" + string(runes[len(runes)-keep/2:])
		width = p.measureText(text)
	}
	return text, width
}

// escapeMissingGlyphs writes each character that the font lacks as its code point, so that different labels look different.
func (p textStyle) escapeMissingGlyphs(text string) string {
	var escaped strings.Builder
	glyphs := p.getFace().Face
	for _, r := range text {
		if index, err := glyphs.GlyphIndex(nil, r); err == nil && index != 0 {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.String()
}

// measureMaxWidth returns the maximum width of texts after fitText.
func (surface *canvas) measureMaxWidth(p textStyle, texts ...string) (maxWidth float64) {
	for _, text := range texts {
		_, width := surface.fitText(p, text)
		maxWidth = max(maxWidth, width)
	}
	return maxWidth
}

// drawText draws one line, vertically centered at y, and returns its width.
func (surface *canvas) drawText(x, y float64, text string, p textStyle) float64 {
	text, width := surface.fitText(p, text)
	if text != "" {
		surface.textWidths = append(surface.textWidths, width)
		surface.operations = append(surface.operations, func(c drawingTarget) {
			face := p.getFace()
			c.SetColor(cmp.Or(p.color, foregroundColor).getLightColor())
			c.FillString(face, surface.convertPoint(point{x - p.alignment*width, y + 0.35*float64(face.Font.Size)}), text)
		})
	}
	return width
}

// drawLegend draws a colored dot and a label for each of names, wrapped to the canvas's width.
func (surface *canvas) drawLegend(names []string, colors []themeColor) {
	x := float64(canvasMargin)
	label := textStyle{size: 11, maxWidth: surface.width - 2*canvasMargin - 13}
	for i, name := range names {
		if x > canvasMargin && x+13+surface.measureMaxWidth(label, name) > surface.width-canvasMargin {
			x = canvasMargin
			surface.y += 17
		}
		surface.drawDot(colors[i], point{x + 4, surface.y + 8}, 4)
		x += 13 + surface.drawText(x+13, surface.y+8, name, label) + 16
	}
	surface.y += 17
}

// drawNote draws text as a footnote, wrapped to the canvas's width.
func (surface *canvas) drawNote(text string) {
	const pointsPerCharacter = 5.6
	for _, line := range textfmt.WrapText(textfmt.EscapeControl(text), int((surface.width-2*canvasMargin)/pointsPerCharacter)) {
		surface.drawText(canvasMargin, surface.y+8, line, textStyle{size: 11, color: mutedColor, maxWidth: surface.width - 2*canvasMargin})
		surface.y += 15
	}
}
