package chart

import (
	"strings"
	"testing"

	"evalsh/internal/table"
)

func TestPlots_PreserveDistinguishingPartOfLongLabels(t *testing.T) {
	var rows []table.Dict
	for _, size := range []string{"360M", "1.7B"} {
		rows = append(rows, table.Dict{
			{Key: "claim", Value: "think-step-by-step-and-then-answer"}, {Key: "model", Value: "llamacpp/SmolLM2-" + size + "-Instruct-Q4_K_M"},
			{Key: "estimate", Value: 0.2}, {Key: "low", Value: 0.1}, {Key: "high", Value: 0.3}, {Key: "verdict", Value: "pass"},
		})
	}
	data := mustSucceed(table.FromRows(rows))
	for _, p := range []*Plot{mustSucceed(NewForestPlot(data, nil, nil)), mustSucceed(NewVerdictGrid(data, "claim", "model", "verdict"))} {
		for _, texts := range [][]string{parseLabels(t, p.RenderSVG(WideWidth)), parseLabels(t, p.RenderSVG(NarrowWidth)), p.RenderText(60)} {
			if text := strings.Join(texts, " "); !strings.Contains(text, "360M") || !strings.Contains(text, "1.7B") {
				t.Errorf("%s: got %q, expected both 360M and 1.7B", p.Kind, text)
			}
		}
	}
}
