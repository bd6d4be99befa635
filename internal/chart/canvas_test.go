package chart

import (
	"bytes"
	"testing"

	"evalsh/internal/table"
)

func TestEncodePNG_DistinguishesLabelsWithMissingGlyphs(t *testing.T) {
	var images [2]bytes.Buffer
	for i, label := range []string{"对照", "处理"} {
		results, err := table.FromRows([]table.Dict{{{Key: "arm", Value: label}, {Key: "estimate", Value: 0.5}, {Key: "low", Value: 0.4}, {Key: "high", Value: 0.6}}})
		if err != nil {
			t.Fatal(err)
		}
		plot, err := NewForestPlot(results, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := plot.EncodePNG(&images[i]); err != nil {
			t.Fatal(err)
		}
	}
	if bytes.Equal(images[0].Bytes(), images[1].Bytes()) {
		t.Errorf("images of different labels: got the same %d bytes, expected different bytes", images[0].Len())
	}
}
