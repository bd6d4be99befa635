package model

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/transcript"
)

// The expected minimums are those of the vendors' prompt caching guides.
func TestListCacheablePrefixes_StartsAtVendorMinimum(t *testing.T) {
	for name, minTokenCount := range map[string]int{
		"claude-haiku-4-5-20251001": 4096, "claude-opus-4-5": 4096, "claude-opus-4-6": 4096, "claude-opus-4-7": 2048,
		"claude-opus-4-8": 1024, "claude-sonnet-4-6": 1024, "claude-sonnet-5": 1024, "claude-sonnet-5-5": 512,
		"claude-opus-5": 512, "claude-haiku-5-5": 512, "claude-fable-5-1": 512, "claude-mythos-5": 512,
		"gpt-5.6": 1024, "gemini-2.5-pro": 2048, "gemini-3.5-flash": 4096,
	} {
		t.Run(name, func(t *testing.T) {
			countPrefixes := func(tokenCount int) int {
				messages := transcript.WrapText(transcript.System, strings.Repeat("x", tokenCount*prefixBytesPerToken))
				request := Request{Model: Model{Vendor: GetFamilyVendor(name), Name: name}, Messages: messages}
				return len(request.ListCacheablePrefixes())
			}
			if diff := cmp.Diff([]int{0, 1}, []int{countPrefixes(minTokenCount - 1), countPrefixes(minTokenCount)}); diff != "" {
				t.Errorf("prefix counts below and at %d tokens (-expected +actual):\n%s", minTokenCount, diff)
			}
		})
	}
}

// The expected amounts are token count × the batch rates of Google's price list, in millionths of a dollar.
func TestComputeCost_ChargesCachedTokensAtBatchRate(t *testing.T) {
	getListPrice := func(name string) Price {
		price, _ := LookupListPrice("gemini", name)
		return price
	}
	file := `{"m":{"input_cost_per_token":1e-6,"output_cost_per_token":1e-6,"cache_read_input_token_cost":1e-7,"cache_read_input_token_cost_batches":1e-7}}`
	filePrice, err := ReadPrice([]byte(file), Model{Name: "m"}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		price                        Price
		cachedTokenCount             int64
		expectedCost, expectedSaving float64
	}{
		"no discount":   {getListPrice("gemini-2.5-flash"), 100_000, 3000, 12_000},
		"long tier":     {getListPrice("gemini-3.1-pro-preview"), 300_000, 120_000, 480_000},
		"discount":      {getListPrice("gemini-3.5-flash"), 100_000, 7500, 67_500},
		"LiteLLM entry": {filePrice, 100_000, 10_000, 40_000},
	} {
		t.Run(name, func(t *testing.T) {
			usage := newUsage(test.cachedTokenCount, 0)
			usage.CacheRead = &test.cachedTokenCount
			cost, _ := test.price.ComputeCost(usage, true)
			saving := test.price.ComputeCacheSaving(usage, true)
			actual := []float64{math.Round(cost * 1e6), math.Round(saving * 1e6)}
			if diff := cmp.Diff([]float64{test.expectedCost, test.expectedSaving}, actual); diff != "" {
				t.Errorf("cost and saving (-expected +actual):\n%s", diff)
			}
		})
	}
}
