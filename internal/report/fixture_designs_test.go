package report

import (
	"context"
	"fmt"
	"strings"

	"evalsh/internal/chart"
	"evalsh/internal/estimate"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

const (
	smallModel = "llamacpp/SmolLM2-360M-Instruct-Q8_0"
	largeModel = "llamacpp/SmolLM2-1.7B-Instruct-Q4_K_M"
)

// newClaimsStudy returns a stopped study of four claims on two models. On the large model, "examples" falls from 12 to
// 2 correct answers of 12. In "steps", 6 treatment answers of the small model are cut off. In "brief", the treatment
// has 25 fewer words. Each record costs $0.01.
func newClaimsStudy() *Study {
	var parts, results []*table.Table
	for _, claim := range []string{"steps", "examples", "brief", "please"} {
		var rows []table.Dict
		for i := range 48 {
			item, arm, model := i/4, []string{"control", "treatment"}[i%2], []string{smallModel, largeModel}[i/2%2]
			var score, scoreMin, scoreMax any = float64(item % 2), 0.0, 1.0
			stopReason := "stop"
			switch {
			case claim == "brief":
				score, scoreMin, scoreMax = float64(70+item-i%2*(24+item%2*2)), nil, nil
			case claim == "examples" && model == largeModel:
				score = float64(max(1-i%2, 1-item/2))
			case claim == "steps" && model == smallModel && arm == "treatment" && item%2 == 0:
				stopReason = "length"
			}
			rows = append(rows, newRow("claim", claim, "item", fmt.Sprint("q", item), "arm", arm, "model", model, "status", "valid", "prompt", "Answer, please.",
				"output", "Done.", "score", score, record.ScoreMinColumn, scoreMin, record.ScoreMaxColumn, scoreMax, "stop_reason", stopReason, "cost_usd", 0.01))
		}
		parts = append(parts, newTable(rows...))
		results = append(results, comparePaired(parts[len(parts)-1], "claim", "model"))
	}
	verdicts := []any{"In free drift", "In free drift", "In free drift", "Reversed", "Unobservable", "Unobservable", "In free drift", "In free drift"}
	cells := mustSucceed(mustSucceed(table.ConcatTables(context.Background(), results...)).WithColumn("verdict", mustSucceed(table.FromValues(verdicts))))
	return &Study{
		Name: "claims", Question: "Which common advice about prompting holds, and on which model?", Source: `load("@evalsh//status_v1.star", "status_v1")`,
		StoppedBy: "the budget is spent", Records: parts,
		Items: []Item{
			{Name: "verdict", Text: "0 of 8 cells are Stable, and 1 Reversed.\nThere is no co-lead."},
			{Name: "claims", Table: newTable(
				newRow("claim", "examples", "statement", "Three examples improve the format."),
				newRow("claim", "brief", "statement", "Asking for brevity shortens answers.", "measure", "words", "better", "lower"))},
			{Name: "grid", Plot: mustSucceed(chart.NewVerdictGrid(cells, "claim", "model", "verdict"))},
			{Name: "cells", Table: cells},
		},
	}
}

// newHeldOutStudy returns one held-out case in two arms, with a tool call, and a blind review that reverses one verdict.
func newHeldOutStudy(transcripts Transcripts) *Study {
	criteria := record.EncodeJudgments([]record.Judgment{
		{Criterion: "button-labels", Kind: "llm", Text: "PASS if each button names its action.", Weight: 1, IsScored: true, Score: new(1.0), Reason: "It has a verb."},
		{Criterion: "gives-why", Kind: "regex", Text: "because", Weight: 1, Score: new(0.0)},
	})
	var rows []table.Dict
	for _, arm := range []string{"without", "with"} {
		rows = append(rows, newRow("item", "delete-album", "arm", arm, "repeat", 0, "status", "valid", "score", 1.0, "output", "Delete album", record.CriteriaColumn, criteria,
			"reason", "stderr:\n  AssertionError: 9 != 6", "transcript", []any{
				newRow("role", "user", "content", "The held-out request."),
				newRow("role", "tool_call", "tool", "Read", "content", `{"file_path": "guide.md"}`),
				newRow("role", "tool_result", "tool", "Read", "content", "Prefer verbs."),
			}))
	}
	verdicts := newTable(newRow("item", "delete-album", "arm", "with", "repeat", 0, "criterion", "button-labels", "review", "FAIL", "evidence", "It says OK."))
	transcripts.IsHeldOut = true
	transcripts.BlindVerdicts = []*table.Table{verdicts}
	return &Study{Transcripts: transcripts, Records: []*table.Table{newTable(rows...)}, Items: []Item{{Name: "disagreements", Table: verdicts}}}
}

// newFactorialStudy returns a 2 × 2 design on 10 items, in which steps = "on" adds 1 to every score.
func newFactorialStudy() *Study {
	var rows []table.Dict
	for i := range 40 {
		persona, steps := []string{"none", "expert"}[i/2%2], []string{"off", "on"}[i%2]
		rows = append(rows, newRow("item", i/4, "arm", persona+"+"+steps, "persona", persona, "steps", steps, "score", float64(i%2+i/4%3), "output", "Done."))
	}
	records := newTable(rows...)
	effects := mustSucceed(estimate.FitFactorial(context.Background(), records, estimate.NewDefaultOptions().Options, estimate.Factorial{Factors: []string{"persona", "steps"}}))
	return &Study{Records: []*table.Table{records}, Items: []Item{{Name: "effects", Table: effects}}}
}

// newSequentialStudy returns a sequential test that stopped at look 2 of 10.
func newSequentialStudy() *Study {
	var rows []table.Dict
	for i := range 40 {
		rows = append(rows, newRow("item", i/2, "arm", []string{"control", "treatment"}[i%2], "score", float64(i%2), "sequential_look", 1+i/20))
	}
	effect := newRow("estimate", 0.9, "low", 0.6, "high", 1.0, "n", 20, "unit", "pair", "method", "sequential", "level", 0.95, "control_mean", 0.0, "treatment_mean", 1.0,
		"scale_low", 0.0, "scale_high", 1.0, "stopped", "difference", "look", 2, "looks", 10)
	return &Study{Records: []*table.Table{newTable(rows...)}, Items: []Item{{Name: "effect", Table: newTable(effect)}}}
}

// newPairwiseStudy returns three arms on two items. On item 0, "b" beats "a".
func newPairwiseStudy() *Study {
	var rows []table.Dict
	for i := range 6 {
		rows = append(rows, newRow("item", i/3, "arm", []string{"a", "b", "c"}[i%3], "status", "valid", "output", "Done."))
	}
	pairs := newTable(
		newRow("item", 0, "left", "a", "right", "b", "winner", "right", "consistent", true),
		newRow("item", 1, "left", "a", "right", "b", "winner", "tie", "consistent", false))
	rate := newTable(newRow("name", "a", "opponent", "b", "estimate", 0.25, "low", 0.0, "high", 0.9, "n", 2, "unit", "pair", "method", "t", "against", 0.5))
	return &Study{Transcripts: Transcripts{Pairs: []*table.Table{pairs}}, Records: []*table.Table{newTable(rows...)}, Items: []Item{{Name: "win rate", Table: rate}}}
}

// newExtractionStudy returns one item for each output and extracted answer in cases, and a last one with a long output.
func newExtractionStudy(cases ...[2]string) *Study {
	var rows []table.Dict
	for i, c := range append(cases, [2]string{strings.Repeat("A long line.\n", 2000) + "So 42." + strings.Repeat("\nMore.", 100), "42"}) {
		rows = append(rows, newRow("item", fmt.Sprint(i), "output", c[0], record.ExtractedColumn, c[1]))
	}
	return &Study{Records: []*table.Table{newTable(rows...)}}
}
