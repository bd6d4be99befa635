package model

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func newUsage(input, output int64) Usage { return Usage{Input: &input, Output: &output} }

// The expected costs are the sums of token count × rate.
func TestComputeCost_AppliesCacheTierAndBatchRates(t *testing.T) {
	usage := func(body string) Usage {
		r, err := wire.DecodeResponse([]byte(body))
		if err != nil {
			t.Fatal(err)
		}
		return r.Usage
	}
	cached := Price{Input: 1, Output: 5, CacheRead: new(0.1), CacheWrite: new(1.25), CacheWriteHour: new(2.0)}
	tiered := Price{Input: 1, Output: 2, LongAbove: 100, Long: &Price{Input: 10, Output: 20}}
	for name, c := range map[string]struct {
		price    Price
		usage    Usage
		isBatch  bool
		expected float64
	}{
		"gemini":        {cached, usage(`{"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":800,"candidatesTokenCount":10,"thoughtsTokenCount":90}}`), false, 0.000780},
		"anthropic":     {cached, usage(`{"type":"message","content":[],"usage":{"input_tokens":10,"cache_creation_input_tokens":1000,"cache_read_input_tokens":2000,"output_tokens":100}}`), false, 0.001960},
		"hour's cache":  {cached, usage(`{"type":"message","content":[],"usage":{"input_tokens":0,"cache_creation_input_tokens":300,"cache_creation":{"ephemeral_1h_input_tokens":100},"output_tokens":0}}`), false, 0.000450},
		"openai":        {cached, usage(`{"choices":[{}],"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":500,"cache_write_tokens":400},"completion_tokens":100,"completion_tokens_details":{"reasoning_tokens":90}}}`), false, 0.001150},
		"no cache rate": {Price{Input: 2}, Usage{Input: new(int64(100)), CacheRead: new(int64(90)), Output: new(int64(0))}, false, 0.000200},
		"batch":         {cached, newUsage(1000, 200), true, 0.001},
		"short":         {tiered, newUsage(100, 10), false, 0.000120},
		"long":          {tiered, newUsage(101, 10), false, 0.001210},
	} {
		t.Run(name, func(t *testing.T) {
			if got, known := c.price.ComputeCost(c.usage, c.isBatch); !known || math.Abs(got-c.expected) > 1e-15 {
				t.Errorf("%s: got %v, %v, expected %v", name, got, known, c.expected)
			}
		})
	}
	if _, known := cached.ComputeCost(Usage{Input: new(int64(5))}, false); known {
		t.Error("got a known cost, expected none without an output token count")
	}
}

func TestComputeMaxCost_BoundsEveryActualCost(t *testing.T) {
	rate := rapid.Float64Range(0, 100)
	rapid.Check(t, func(t *rapid.T) {
		draw := func() Price {
			return Price{Input: rate.Draw(t, "in"), Output: rate.Draw(t, "out"), CacheRead: new(rate.Draw(t, "read")), CacheWrite: new(rate.Draw(t, "write"))}
		}
		p := draw()
		p.Long, p.LongAbove = new(draw()), rapid.Int64Range(0, 200).Draw(t, "above")
		r := &Request{Messages: []transcript.Message{{Role: transcript.User, Content: rapid.String().Draw(t, "text")}}}
		r.Settings.MaxTokens = rapid.Ptr(rapid.Int64Range(1, 1e5), true).Draw(t, "limit")
		input := rapid.Int64Range(0, int64(len(r.Messages[0].Content))+40).Draw(t, "input")
		u := newUsage(input, rapid.Int64Range(0, *r.WithDefaultMaxTokens().Settings.MaxTokens).Draw(t, "output"))
		u.CacheRead = new(rapid.Int64Range(0, input).Draw(t, "reads"))
		u.CacheWrite = new(rapid.Int64Range(0, input-*u.CacheRead).Draw(t, "writes"))
		isBatch := rapid.Bool().Draw(t, "batch")
		cost, _ := p.ComputeCost(u, isBatch)
		if maxCost, _ := p.ComputeMaxCost(r, isBatch); cost > maxCost {
			t.Fatalf("cost: got %v, expected at most ComputeMaxCost = %v", cost, maxCost)
		}
	})
}

func TestComputeMaxCost_RequiresLimitForPaidAgent(t *testing.T) {
	r := &Request{Agent: &Agent{}}
	if _, known := (Price{Input: 1}).ComputeMaxCost(r, false); known {
		t.Error("got a known maximum cost, expected none without MaxCostUSD")
	}
	r.Agent.MaxCostUSD = new(0.3)
	if maxCost, known := (Price{Input: 1}).ComputeMaxCost(r, false); maxCost != 0.3 || !known {
		t.Errorf("got %v, %v, expected 0.3, true", maxCost, known)
	}
}

func TestReadPrice_ReadsTiersAndRejectsInvalidEntries(t *testing.T) {
	file := []byte(`{"sample_spec": {"input_cost_per_token": "words"}, "note": 1, "minus": {"input_cost_per_token": -1, "output_cost_per_token": 0},
		"m": {"input_cost_per_token": 9, "output_cost_per_token": 9},
		"gemini/m": {"input_cost_per_token": 1e-7, "output_cost_per_token": 4e-7, "cache_read_input_token_cost": 1e-8,
			"input_cost_per_token_batches": 2.5e-8, "input_cost_per_token_above_200k_tokens_flex": 1,
			"input_cost_per_token_above_200k_tokens": 3e-7, "output_cost_per_token_above_200k_tokens": 8e-7,
			"input_cost_per_token_above_32k_tokens": 2e-7}}`)
	p, err := ReadPrice(file, Model{Vendor: "gemini", Name: "m"}, time.Now())
	const expected = `{"input":0.1,"output":0.4,"cache_read":0.01,"long":{"input":0.2,"output":0.4,"cache_read":0.01,` +
		`"long":{"input":0.3,"output":0.8,"cache_read":0.01},"long_above":200000},"long_above":32000,"batch_factor":0.25}`
	if err != nil || encodeJSON(p) != expected {
		t.Errorf("got %s, %v, expected %s", encodeJSON(p), err, expected)
	}
	for name, expected := range map[string]string{"sample_spec": "needs numbers", "note": "not an object", "minus": "0 or more", "other": "no entry"} {
		if _, err := ReadPrice(file, Model{Vendor: "openai", Name: name}, time.Now()); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected an error containing %q", name, err, expected)
		}
	}
}

func TestComputeMaxCost_CountsToolsAtCacheWriteRate(t *testing.T) {
	price := Price{Input: 1, CacheWrite: new(1.25)}
	request := &Request{Tools: []Tool{{Name: "f", Description: string(make([]byte, 1e6))}}}
	if usd, _ := price.ComputeMaxCost(request, false); usd < 1.25 || usd > 1.26 {
		t.Errorf("got $%v for a million bytes of tool definitions, expected just over $1.25", usd)
	}
}
