package chart

import (
	"bytes"
	"image/color"
	"io"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// EncodePDF writes the plot to w as one page of vector graphics, with embedded fonts. The output is deterministic.
func (p *Plot) EncodePDF(w io.Writer) error {
	surface := p.layOutCanvas(WideWidth, true)
	document := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: surface.width, Ht: surface.y}})
	document.SetCatalogSort(true)
	document.SetCreationDate(time.Unix(0, 0).UTC())
	document.SetModificationDate(time.Unix(0, 0).UTC())
	document.AddPage()
	surface.runOperations(&pdfTarget{document: document, height: surface.y, isFontAdded: map[string]bool{}})
	return document.Output(w)
}

// pdfTarget is a drawingTarget for a PDF page. gonum's vgpdf supports only the characters of Windows-1252.
type pdfTarget struct {
	document    *fpdf.Fpdf
	height      float64
	isFontAdded map[string]bool
}

// convertPoint converts p to fpdf's coordinates, in which y increases downwards.
func (t *pdfTarget) convertPoint(p vg.Point) (x, y float64) {
	return float64(p.X), t.height - float64(p.Y)
}

func (t *pdfTarget) SetColor(c color.Color) {
	rgba := color.NRGBAModel.Convert(c).(color.NRGBA)
	red, green, blue := int(rgba.R), int(rgba.G), int(rgba.B)
	t.document.SetDrawColor(red, green, blue)
	t.document.SetFillColor(red, green, blue)
	t.document.SetTextColor(red, green, blue)
}

func (t *pdfTarget) SetLineWidth(width vg.Length) { t.document.SetLineWidth(float64(width)) }

func (t *pdfTarget) SetLineDash(pattern []vg.Length, offset vg.Length) {
	var dashes []float64
	for _, length := range pattern {
		dashes = append(dashes, float64(length))
	}
	t.document.SetDashPattern(dashes, float64(offset))
}

func (t *pdfTarget) Stroke(path vg.Path) { t.drawPath(path, "D") }

func (t *pdfTarget) Fill(path vg.Path) { t.drawPath(path, "F") }

// drawPath draws a path of a canvas, which is either a polyline or a full circle.
func (t *pdfTarget) drawPath(path vg.Path, style string) {
	if last := path[len(path)-1]; last.Type == vg.ArcComp {
		x, y := t.convertPoint(last.Pos)
		t.document.Circle(x, y, float64(last.Radius), style)
		return
	}
	t.document.MoveTo(t.convertPoint(path[0].Pos))
	for _, segment := range path[1:] {
		t.document.LineTo(t.convertPoint(segment.Pos))
	}
	t.document.DrawPath(style)
}

func (t *pdfTarget) FillString(face font.Face, origin vg.Point, text string) {
	name := face.Name()
	if !t.isFontAdded[name] {
		var source bytes.Buffer
		_, err := face.Face.WriteSourceTo(nil, &source)
		t.document.SetError(err)
		t.document.AddUTF8FontFromBytes(name, "", source.Bytes())
		t.isFontAdded[name] = true
	}
	t.document.SetFont(name, "", float64(face.Font.Size))
	x, y := t.convertPoint(origin)
	t.document.Text(x, y, text)
}
