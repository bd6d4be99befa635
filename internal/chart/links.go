package chart

import (
	"bytes"
	"fmt"
	"html"
	"slices"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// region is the rectangle in which a plot draws one row of its table.
type region struct {
	topLeft, bottomRight point
	result               display.Result
}

// RenderLinkedSVG is like RenderSVG, but each cell or interval is a link to the URL that formatLink returns for its
// row, unless that is "".
func (p *Plot) RenderLinkedSVG(width float64, formatLink func(row table.Dict) string) []byte {
	surface := p.layOutCanvas(width, false)
	svg := p.encodeSVG(surface)
	var links []byte
	for _, r := range surface.regions {
		if url := formatLink(r.result.Row); url != "" {
			links = fmt.Appendf(links, `<a href="%s" aria-label="Answers: %s"><rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="transparent"/></a>`,
				html.EscapeString(url), html.EscapeString(textfmt.TruncateLine(r.result.Label, maxLabelWidth)),
				r.topLeft.x, r.topLeft.y, r.bottomRight.x-r.topLeft.x, r.bottomRight.y-r.topLeft.y)
		}
	}
	if links == nil {
		return svg
	}
	svg = bytes.Replace(svg, []byte(`role="img"`), []byte(`role="group"`), 1) // an image hides its links from screen readers
	return slices.Insert(svg, bytes.LastIndex(svg, []byte("</svg>")), links...)
}

// appendFragile returns rows, which are those of t, with t's fragile column. A plot draws that column, but Plot.Table
// does not contain it.
func appendFragile(rows []table.Dict, t *table.Table) ([]table.Dict, error) {
	if !t.HasColumn("fragile") {
		return rows, nil
	}
	flags, err := readRows(t, t.Len(), "fragile")
	for i := range flags {
		flags[i] = slices.Concat(rows[i], flags[i])
	}
	return flags, err
}
