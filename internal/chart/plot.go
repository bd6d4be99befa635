// Package chart draws plots on gonum/plot, as SVG, PNG and PDF, and in text.
package chart

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"evalsh/internal/table"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// The widths that a plot is laid out for, in points.
const (
	WideWidth   = 720
	NarrowWidth = 340
)

// Plot is a chart that can be rendered as SVG, PNG, PDF or text.
type Plot struct {
	Kind  string
	Title string
	// Table contains the plotted values. Two plots are compared by their tables.
	Table  *table.Table
	figure figure
}

// figure is one kind of plot.
type figure interface {
	drawFigure(surface *canvas)
	// renderText returns lines of about width terminal cells.
	renderText(width int) []string
}

// RenderText returns the plot as escaped lines of about width terminal cells.
func (p *Plot) RenderText(width int) []string {
	if p.Title == "" {
		return p.figure.renderText(width)
	}
	return append([]string{textfmt.TruncateLine(p.Title, width)}, p.figure.renderText(width)...)
}

func (p *Plot) layOutCanvas(width float64, hasFixedFonts bool) *canvas {
	surface := &canvas{width: width, y: canvasMargin, hasFixedFonts: hasFixedFonts}
	if p.Title != "" {
		surface.drawText(canvasMargin, surface.y+8, p.Title, textStyle{size: 15, isBold: true, maxWidth: width - 2*canvasMargin})
		surface.y += 28
	}
	p.figure.drawFigure(surface)
	surface.y += canvasMargin
	return surface
}

// RenderSVG returns the plot as an svg element of width points, valid as a file or inline in HTML.
func (p *Plot) RenderSVG(width float64) []byte { return p.encodeSVG(p.layOutCanvas(width, false)) }

func (p *Plot) encodeSVG(surface *canvas) []byte {
	target := vgsvg.New(vg.Length(surface.width), vg.Length(surface.y))
	surface.runOperations(target)
	var out bytes.Buffer
	_, _ = target.WriteTo(&out) // bytes.Buffer never returns a write error
	_, svg, _ := bytes.Cut(out.Bytes(), []byte("<svg "))
	// Quotes in labels are escaped, so this finds only attributes. The other fonts have the same metrics.
	svg = bytes.ReplaceAll(svg, []byte(`"font-family:Liberation Sans;`), []byte(`"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`))
	// textLength keeps the layout for a viewer that has none of these fonts.
	parts := bytes.Split(svg, []byte("<text "))
	svg = slices.Clip(parts[0])
	for i, part := range parts[1:] {
		svg = fmt.Appendf(svg, `<text textLength="%.1f" lengthAdjust="spacingAndGlyphs" %s`, surface.textWidths[i], part)
	}
	name := html.EscapeString(textfmt.TruncateLine(strings.TrimSpace(p.Kind+" plot "+p.Title), 200))
	return append([]byte(`<svg role="img" aria-label="`+name+`" `), svg...)
}

// EncodePNG writes the plot to w at two pixels per point.
func (p *Plot) EncodePNG(w io.Writer) error {
	surface := p.layOutCanvas(WideWidth, true)
	target := vgimg.NewWith(vgimg.UseWH(vg.Length(surface.width), vg.Length(surface.y)), vgimg.UseDPI(144))
	surface.runOperations(target)
	_, err := vgimg.PngCanvas{Canvas: target}.WriteTo(w)
	return err
}

// WriteFile saves the plot in the format that the path's extension names.
func (p *Plot) WriteFile(fs *vfs.FS, path string) error {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".svg":
		return fs.WriteFile(path, p.RenderSVG(WideWidth))
	case ".png":
		return fs.WriteStream(path, p.EncodePNG)
	case ".pdf":
		return fs.WriteStream(path, p.EncodePDF)
	}
	return fmt.Errorf("path: got %s, expected a name that ends in .svg, .png or .pdf", path)
}

// readRows returns the named columns of t as rows. It returns an error if t is empty or has more than limit rows.
func readRows(t *table.Table, limit int, names ...string) ([]table.Dict, error) {
	if t.Len() == 0 {
		return nil, errNoRows
	}
	if t.Len() > limit {
		return nil, fmt.Errorf("the table has %s, expected at most %d for this plot; filter it with where() or head()", textfmt.FormatCount(t.Len(), "row"), limit)
	}
	rows := make([]table.Dict, t.Len())
	for _, name := range names {
		column, err := t.GetColumn(name)
		if err != nil {
			return nil, err
		}
		values, err := column.GetValues()
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			rows[i] = append(rows[i], table.Entry{Key: name, Value: value})
		}
	}
	return rows, nil
}

var errNoRows = errors.New("the table has no rows to draw")

// checkNumericColumns returns an error if a named column is missing, or is not of type int, float, bool or None.
func checkNumericColumns(t *table.Table, names ...string) error {
	for _, name := range names {
		column, err := t.GetColumn(name)
		if err != nil {
			return err
		}
		if kind := column.Type.Kind; kind > table.Float {
			return fmt.Errorf("column %q: got %s values, expected numbers; convert them with derive()", name, kind)
		}
	}
	return nil
}
