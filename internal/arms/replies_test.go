package arms

import (
	"strings"
	"testing"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/providertest"
	"evalsh/internal/table"
)

// runWithEachAPI calls test with a design of one call for each of the four APIs.
func runWithEachAPI(t *testing.T, test func(*testing.T, Design)) {
	for _, m := range []model.Model{{Vendor: "openai"}, {Vendor: "openai", API: model.APIResponses}, {Vendor: "anthropic"}, {Vendor: "gemini"}} {
		t.Run(m.Vendor+m.API, func(t *testing.T) {
			t.Parallel()
			d := newDesign(newCases("q=a"), Arm{Name: "only", Prompt: "{q}"})
			m.Name = "mock"
			d.Models[0].Model = m
			test(t, d)
		})
	}
}

func TestRunDesign_RecordsAndReplaysReplyWithOnlyToolCalls(t *testing.T) {
	runWithEachAPI(t, func(t *testing.T, d Design) {
		b := newFixture(t, providertest.RepeatAnswer(providertest.Answer{Tool: "lookup", ToolInput: map[string]any{"city": "San Jose"}}))
		for range 2 {
			records := b.runDesign(d)
			b.expectColumn(records, "status", `["valid"]`)
			b.expectColumn(records, "stop_reason", `["tool_calls"]`)
			rows, _ := records.GetRows()
			messages, _ := rows[0].Get("transcript")
			if text := table.FormatValue(messages); !strings.Contains(text, "lookup") || !strings.Contains(text, "San Jose") {
				t.Errorf("got transcript %s, expected the tool call", text)
			}
		}
		if callCount := len(b.GetCalls()); callCount != 1 {
			t.Errorf("got %d calls, expected 1", callCount)
		}
	})
}

func TestRunDesign_CompletesStreamLongerThanTimeout(t *testing.T) {
	runWithEachAPI(t, func(t *testing.T, d Design) {
		b := newFixture(t, providertest.RepeatAnswer(providertest.Answer{Text: strings.Repeat("x ", 150), EventInterval: 20 * time.Millisecond}))
		d.Timeout = new(Seconds(2))
		b.expectColumn(b.runDesign(d), "output", `["`+strings.Repeat("x ", 150)+`"]`)
		if callCount := len(b.GetCalls()); callCount != 1 {
			t.Errorf("got %d calls, expected 1", callCount)
		}
	})
}

func TestRunDesign_ReportsRefusalExplanationAsReason(t *testing.T) {
	body := `{"type":"message","content":[],"stop_reason":"refusal","stop_details":{"explanation":"See rule 4."}}`
	b := newFixture(t, providertest.RepeatAnswer(providertest.Answer{Status: 200, Body: body}))
	records := b.runDesign(newDesign(newCases("q=a"), Arm{Name: "only", Prompt: "{q}"}))
	b.expectColumn(records, "output", `[null]`)
	b.expectColumn(records, "reason", `["empty output: refusal: See rule 4."]`)
}

func TestRunDesign_RejectsReasoningLevelsThatAreSentAlike(t *testing.T) {
	b := newFixture(t, providertest.CycleTexts("ok"))
	d := newDesign(newCases("q=a"), Arm{Name: "a", Prompt: "{q}"}, Arm{Name: "b", Prompt: "{q}"})
	d.Arms[0].Settings.Reasoning, d.Arms[1].Settings.Reasoning = "medium", "max"
	d.Models[0].Model = model.Model{Vendor: "anthropic", Name: "claude-haiku-4-5"}
	d.BudgetUSD = new(5.0)
	b.expectColumn(b.runDesign(d), "effective_settings.thinking_budget", `[8192, 32768]`)

	d.Models[0].Settings.MaxTokens = new(int64(4096))
	if _, err := b.tryDesign(d); err == nil || !strings.Contains(err.Error(), "thinking budget of 3072") || len(b.GetCalls()) != 2 {
		t.Errorf("got %v after %d calls, expected an error and no new call", err, len(b.GetCalls()))
	}
}
