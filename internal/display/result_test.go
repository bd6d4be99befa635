package display

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
)

func TestFormatting_UsesExpectedPrecision(t *testing.T) {
	difference := func(estimate, low, high float64) Result {
		return NewResult(table.Dict{{Key: "estimate", Value: estimate}, {Key: "low", Value: low}, {Key: "high", Value: high}, {Key: "control_mean"}}, nil)
	}
	for _, c := range [][2]string{
		{FormatValue(1234567.0), "1234567.0"},
		{FormatValue(0.1 + 0.2), "0.3"},
		{FormatValue(0.000078), "0.000078"},
		{FormatValue(2.5e-9), "2.5e-09"},
		{FormatValue([]any{"a", nil, table.Dict{{Key: "k", Value: true}}}), `["a", None, {k: True}]`},
		{difference(0.25, 0.00004, 0.5).FormatInterval(), "[+0.00004, +0.500]"},
		{difference(0.25, -1e-17, 0.5).FormatInterval(), "[0.000, +0.500]"},
		{difference(-120.55, -200.01, -41.2).FormatInterval(), "[-200.0, -41.2]"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, expected %s", c[0], c[1])
		}
	}
}

func TestRenderIntervals_TouchesZeroOnlyIfIntervalContainsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &Grid{}
		for range rapid.IntRange(1, 4).Draw(t, "rows") {
			low := float64(rapid.IntRange(-1000, 1000).Draw(t, "low"))
			high := low + float64(rapid.IntRange(0, 1000).Draw(t, "width"))
			g.Results = append(g.Results, Result{Estimate: (low + high) / 2, Low: low, High: high, HasEstimate: true, HasInterval: true})
		}
		heading, lines := g.RenderIntervals(19)
		for i, r := range g.Results {
			isZeroExcluded := []rune(lines[i])[strings.Index(heading, "0")] == '│'
			if isZeroExcluded != (r.Low > 0 || r.High < 0) {
				t.Fatalf("interval [%v, %v]: got line %q under heading %q, expected excludes zero = %v", r.Low, r.High, lines[i], heading, !isZeroExcluded)
			}
		}
	})
}
