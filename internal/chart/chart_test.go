package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// parseLabels parses svg as strict XML, and returns its text nodes.
func parseLabels(t rapid.TB, svg []byte) (texts []string) {
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts
		} else if err != nil {
			t.Fatalf("SVG parsing: got %v, expected no error; input:\n%s", err, svg)
		}
		switch token := token.(type) {
		case xml.CharData:
			texts = append(texts, string(token))
		case xml.StartElement:
			broken := func(a xml.Attr) bool {
				return a.Name.Local != "aria-label" && (strings.Contains(a.Value, "NaN") || strings.Contains(a.Value, "Inf"))
			}
			if !slices.Contains([]string{"svg", "g", "path", "text"}, token.Name.Local) || slices.ContainsFunc(token.Attr, broken) {
				t.Fatalf("SVG element: got %v, expected svg, g, path or text with valid attributes", token)
			}
		}
	}
}

var numberGenerator = rapid.OneOf(rapid.Float64Range(-1e75, 1e75), rapid.Float64Range(0, 1), rapid.SampledFrom([]float64{0, 1, 0.3, 1e15, 1e15 + 1}))

func TestPlots_RenderArbitraryNumbersAndLabels(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		var rows []table.Dict
		name := rapid.OneOf(rapid.String(), rapid.Just("<a>&\uffff]]>")).Draw(t, "name")
		for i := range 2 * rapid.IntRange(1, 3).Draw(t, "items") {
			x := numberGenerator.Draw(t, "x")
			rows = append(rows, table.Dict{
				{Key: "claim", Value: name}, {Key: "item", Value: int64(i / 2)}, {Key: "arm", Value: []string{"a", "b"}[i%2]},
				{Key: "estimate", Value: x}, {Key: "low", Value: x}, {Key: "high", Value: numberGenerator.Draw(t, "high")},
				{Key: "verdict", Value: name}, {Key: "power", Value: 0.5},
				{Key: "control_mean", Value: x}, {Key: "treatment_mean", Value: numberGenerator.Draw(t, "treatment")},
			})
		}
		data := mustSucceed(table.FromRows(rows))
		for _, p := range []*Plot{
			mustSucceed(NewForestPlot(data, nil, []float64{0.2})),
			mustSucceed(NewHistogram(ctx, data, "estimate", nil, rapid.IntRange(0, 5).Draw(t, "bins"))),
			mustSucceed(NewPairedPlot(ctx, data, Pairing{By: []string{"claim"}, Value: "estimate", Control: "a", Treatment: "b"})),
			mustSucceed(NewVerdictGrid(data, "item", "arm", "verdict")),
			mustSucceed(NewPowerPlot(data, "estimate", []string{"item", "arm"}, 0.8)),
		} {
			p.Title = name
			parseLabels(t, p.RenderSVG(rapid.SampledFrom([]float64{WideWidth, NarrowWidth}).Draw(t, "width")))
			if text := strings.Join(p.RenderText(rapid.IntRange(1, 100).Draw(t, "cells")), ""); strings.ContainsAny(text, "\x1b\n\r") {
				t.Fatalf("got %q, expected no escape character or line break", text)
			}
		}
	})
}

func newSingleColumnTable(values ...any) *table.Table {
	return mustSucceed(table.New([]string{"x"}, []*table.Column{mustSucceed(table.FromValues(values))}))
}

func TestNewHistogram_CountsEveryValueOnce(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(numberGenerator.AsAny(), 1, 30).Draw(t, "values")
		p := mustSucceed(NewHistogram(ctx, newSingleColumnTable(append(values, nil)...), "x", nil, rapid.IntRange(0, 9).Draw(t, "bins")))
		total := 0.0
		for _, count := range mustSucceed(p.Table.GetFloats(ctx, "count")) {
			total += count
		}
		if int(total) != len(values) {
			t.Fatalf("sum of bin counts: got %v, expected %d", total, len(values))
		}
	})
}

func TestNewHistogram_RendersTextBars(t *testing.T) {
	// numpy.histogram([0, .3, .3, .6, .7, .9], [0, .3, .6, .9]) counts 1, 2, 3.
	got := mustSucceed(NewHistogram(t.Context(), newSingleColumnTable(0.0, 0.3, 0.3, 0.6, 0.7, 0.9, nil), "x", nil, 3)).RenderText(33)
	expected := []string{"x", "0 – 0.3   │████ 1", "0.3 – 0.6 │████████ 2", "0.6 – 0.9 │████████████ 3", "Not drawn: 1 row where x is None"}
	if !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestNewForestPlot_DrawsOneAxisPerScale(t *testing.T) {
	result := func(name string, estimate float64, top any) table.Dict {
		return table.Dict{{Key: "claim", Value: name}, {Key: "estimate", Value: estimate}, {Key: "low", Value: estimate / 2}, {Key: "high", Value: estimate * 2}, {Key: "scale_high", Value: top}}
	}
	p := mustSucceed(NewForestPlot(mustSucceed(table.FromRows([]table.Dict{result("passes", 0.4, 1.0), result("words", 300, nil)})), nil, nil))
	if texts := parseLabels(t, p.RenderSVG(WideWidth)); !slices.Contains(texts, "0.4") || !slices.Contains(texts, "300") {
		t.Errorf("axis labels: got %q, expected 0.4 and 300", texts)
	}
	var file bytes.Buffer
	if err := p.EncodePNG(&file); err != nil {
		t.Fatal(err)
	}
	decoded, coloredPixelCount := mustSucceed(png.Decode(&file)), 0
	for x := range decoded.Bounds().Dx() {
		if decoded.At(x, 2*(canvasMargin+18)) == blueColor.getLightColor() {
			coloredPixelCount++
		}
	}
	// The first interval, 0.2 to 0.8, covers 0.6 of an axis from -0.04 to 0.84, at two pixels a point.
	c := p.figure.(*forestPlot).computeColumns(&canvas{width: WideWidth})
	if expected := 2 * (c.rightX - c.leftX) * 0.6 / 0.88; math.Abs(float64(coloredPixelCount)-expected) > 3 {
		t.Errorf("interval length: got %d pixels, expected %.0f", coloredPixelCount, expected)
	}
}
