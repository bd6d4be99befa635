package model

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestReadPrice_AppliesSchedulesTiersAndReasoningRate(t *testing.T) {
	const flatPriceJSON = `"input_cost_per_token":1e-6,"output_cost_per_token":2e-6`
	now := time.Date(2030, 6, 1, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		entry    string
		expected Price
	}{
		"schedule in any order": {flatPriceJSON + `,"cache_read_input_token_cost":1e-7,"scheduled_pricing":[
			{"effective_at":"2030-06-01T00:00:01Z","input_cost_per_token":9e-6},
			{"effective_at":"2030-06-01T00:00:00Z","input_cost_per_token":4e-6,"cache_read_input_token_cost":null},
			{"effective_at":"2030-01-01T00:00:00","input_cost_per_token":3e-6,"output_cost_per_token":5e-6}]`, Price{Input: 4, Output: 5}},
		"tiers without flat rates": {
			`"tiered_pricing":[{"range":[1000.0,9000],"input_cost_per_token":3e-6,"output_cost_per_token":4e-6},
			{"range":[0,1000],` + flatPriceJSON + `,"output_cost_per_reasoning_token":3e-6}]`,
			Price{Input: 1, Output: 2, Reasoning: new(3.0), LongAbove: 1000, Long: &Price{Input: 3, Output: 4}},
		},
		"reasoning rate equal to output": {
			flatPriceJSON + `,"output_cost_per_reasoning_token":2e-6,"input_cost_per_token_above_2k_tokens":3e-6,"output_cost_per_token_above_2k_tokens":4e-6`,
			Price{Input: 1, Output: 2, LongAbove: 2000, Long: &Price{Input: 3, Output: 4}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := ReadPrice([]byte(`{"m":{`+c.entry+`}}`), Model{Vendor: OpenAI, Name: "m"}, now)
			if diff := cmp.Diff(c.expected, actual); err != nil || diff != "" {
				t.Errorf("error %v, diff (-expected +actual):\n%s", err, diff)
			}
		})
	}
}

// The expected costs are 60×1 + 40×3, and 100×3, in millionths of a dollar.
func TestComputeCost_ChargesReasoningRate(t *testing.T) {
	price := Price{Output: 1, Reasoning: new(3.0)}
	usage := newUsage(0, 100)
	withoutCount, _ := price.ComputeCost(usage, false)
	maxCost, _ := price.ComputeMaxCost(&Request{Settings: Settings{MaxTokens: new(int64(100))}}, false)
	usage.Reasoning = new(int64(40))
	withCount, _ := price.ComputeCost(usage, false)
	actual := []float64{math.Round(withCount * 1e6), math.Round(withoutCount * 1e6), math.Round(maxCost * 1e6)}
	if diff := cmp.Diff([]float64{180, 300, 300}, actual); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}
