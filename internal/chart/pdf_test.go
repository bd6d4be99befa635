package chart

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

// labelFigure draws one label, a line and a dot.
type labelFigure struct {
	figure
	label string
}

func (f labelFigure) drawFigure(surface *canvas) {
	surface.drawText(canvasMargin, surface.y+8, f.label, textStyle{})
	surface.drawLine(referenceLine, point{0, 0}, point{10, 10})
	surface.drawDot(mutedColor, point{5, 5}, 2)
	surface.y += 20
}

func TestEncodePDF_IsDeterministicAndContainsText(t *testing.T) {
	plot := &Plot{Title: `Größe (a\b)`, figure: labelFigure{label: "α − 漢"}}
	var documents [2]bytes.Buffer
	for i := range documents {
		if err := plot.EncodePDF(&documents[i]); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(documents[0].Bytes(), documents[1].Bytes()) {
		t.Errorf("PDF encodings of one plot: got different contents (%d and %d bytes), expected identical bytes", documents[0].Len(), documents[1].Len())
	}
	if _, err := exec.LookPath("pdftotext"); err != nil {
		t.Skip("requires poppler-utils:", err)
	}
	cmd := exec.CommandContext(t.Context(), "pdftotext", "-", "-")
	cmd.Stdin = &documents[0]
	text, err := cmd.Output()
	for _, expected := range []string{plot.Title, `α − \u6f22`} {
		if !strings.Contains(string(text), expected) {
			t.Errorf("got %q and error %v, expected %q", text, err, expected)
		}
	}
}
