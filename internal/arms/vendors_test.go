package arms

import (
	"errors"
	"testing"

	"evalsh/internal/dispatch"
	"evalsh/internal/model"
	"evalsh/internal/providertest"
)

func TestRunDesign_SubmitsBatchOnceWithEachSDK(t *testing.T) {
	for _, m := range []model.Model{{Vendor: "openai"}, {Vendor: "openai", API: model.APIResponses}, {Vendor: "anthropic"}} {
		b := newFixture(t, func(c providertest.Call) providertest.Answer {
			if c.Prompt == "b" {
				return providertest.Answer{Error: providertest.ErrorBadRequest}
			}
			return providertest.Answer{Text: c.Prompt}
		})
		d := newDesign(newCases("q=a", "q=b", "q=c"), Arm{Name: "only", Prompt: "{q}"})
		m.Name, m.Batch = "mock", true
		d.Models[0].Model = m
		b.DropNextSubmit()
		if _, err := b.tryDesign(d); !errors.Is(err, dispatch.ErrUnfinished) {
			t.Fatalf("%v: got %v, expected an unfinished run", m, err)
		}
		b.expectColumn(b.runDesign(d), "output", `["a", null, "c"]`)
		if b.CountBatches() != 1 || len(b.GetCalls()) != 3 {
			t.Errorf("%v: got %d calls in %d batches, expected 3 in 1", m, len(b.GetCalls()), b.CountBatches())
		}
	}
}

// The expected costs are: 200×1 + 800×0.10 + 100×5, and 10×1 + 1000×1.25 + 2000×0.10 + 100×5, in millionths.
func TestRunDesign_ComputesCostFromEachVendorsUsage(t *testing.T) {
	for vendor, c := range map[string]struct {
		answer   providertest.Answer
		expected string
	}{
		"gemini":    {providertest.Answer{Text: "ok", InputTokens: 1000, CacheReadTokens: 800, OutputTokens: 100, ReasoningTokens: 90}, "[0.00078]"},
		"anthropic": {providertest.Answer{Text: "ok", InputTokens: 3010, CacheWriteTokens: 1000, CacheReadTokens: 2000, OutputTokens: 100}, "[0.00196]"},
	} {
		b, d := newFixture(t, providertest.RepeatAnswer(c.answer)), newDesign(newCases("q=a"), Arm{Name: "only", Prompt: "{q}"})
		d.Models[0].Model = model.Model{Vendor: vendor, Name: "mock", Price: &model.Price{Input: 1, Output: 5, CacheRead: new(0.1), CacheWrite: new(1.25)}}
		d.BudgetUSD = new(1.0)
		b.expectColumn(b.runDesign(d), "cost_usd", c.expected)
	}
}
