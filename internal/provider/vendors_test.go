package provider

import (
	"testing"

	"evalsh/internal/model"
)

func TestLookupPrice_TreatsUnknownPriceAsFreeOnlyOnLoopback(t *testing.T) {
	for _, c := range []struct {
		id         string
		isLoopback bool
		input      float64
		isKnown    bool
	}{
		{"anthropic/claude-haiku-4-5-20251001", false, 1, true},
		{"anthropic/claude-haiku-4-5", true, 1, true}, // calls through a local proxy are still billed
		{"openai/gpt-4o-2024-08-06", false, 2.5, true},
		{"openai/gpt-4o-2024-05-13", false, 5, true},
		{"openai/gpt-5-pro", false, 0, false},
		{"ollama/qwen3", false, 0, false},
		{"ollama/qwen3", true, 0, true},
	} {
		t.Run(c.id, func(t *testing.T) {
			m, _ := ParseModel(c.id)
			if p, known := LookupPrice(m, Endpoint{IsLoopback: c.isLoopback}); p.Input != c.input || known != c.isKnown {
				t.Errorf("%+v: got %v, %v, expected %v, %v", c, p.Input, known, c.input, c.isKnown)
			}
		})
	}
	if p, _ := LookupPrice(model.Model{Vendor: "openai", Name: "gpt-4o", Price: &model.Price{Input: 9}}, Endpoint{}); p.Input != 9 {
		t.Errorf("with a declared price: got the input price %v, expected 9", p.Input)
	}
}
func TestLookupPrice_NeverTreatsHostedModelAsFreeOnLoopback(t *testing.T) {
	const unknown = -1
	for id, expectedOutputRate := range map[string]float64{
		"anthropic/claude-opus-5-6": 20, "openai/gpt-5.6": 30, "openai/gpt-6.3-astra": 40, "gemini/gemini-4-neon": 15,
		"gemini/gemini-3.6-flash": 7.5, "gemini/gemini-3.7-flash": 7.5, "gemini/models/gemini-3.8-flash": 7.5,
		"openai/claude-opus-5-6": 20, "openai/anthropic/claude-haiku-4-5": 5,
		"anthropic/claude-opus-9": unknown, "openai/gpt-9": unknown, "openai/o9-mini": unknown, "gemini/gemini-9-pro": unknown,
		"openai/ft:gpt-4.1:org::id": unknown, "openai/us.anthropic.claude-opus-9": unknown, "anthropic/sonnet": unknown,
		"openrouter/qwen/qwen3-32b": unknown, "ollama/glm-5.4:cloud": unknown, "ollama/gpt-oss:120b-cloud": unknown,
		"openai/gpt-oss-20b": 0, "vllm/openai-community/gpt2": 0, "ollama/olmo2": 0, "anthropic/qwen3": 0,
	} {
		t.Run(id, func(t *testing.T) {
			m, _ := ParseModel(id)
			price, known := LookupPrice(m, Endpoint{IsLoopback: true})
			if !known {
				price.Output = unknown
			}
			if price.Output != expectedOutputRate {
				t.Errorf("got output rate %v, expected %v", price.Output, expectedOutputRate)
			}
		})
	}
}

func TestVendors_HaveConsistentDescriptors(t *testing.T) {
	for _, vendor := range vendors {
		t.Run(vendor.Name, func(t *testing.T) {
			for _, prefix := range append([]string{vendor.Name}, vendor.Aliases...) {
				m, err := ParseModel(prefix + "/m")
				if err != nil || GetVendor(m.Vendor).URLEnv != vendor.URLEnv {
					t.Errorf("prefix %q: got %+v, %v, expected this vendor", prefix, m, err)
				}
			}
			if GetVendor(vendor.Protocol).Protocol != vendor.Protocol {
				t.Errorf("Protocol: got %q, expected a vendor with its own protocol", vendor.Protocol)
			}
			registry := NewRegistry(func(string) string { return "" }, nil)
			endpoint, err := registry.ResolveEndpoint(model.Model{Vendor: vendor.Name, Name: "m"})
			expected := Endpoint{URL: vendor.URL, IsLoopback: vendor.IsSelfHosted, IsOfficial: !vendor.IsSelfHosted}
			if err != nil || endpoint != expected {
				t.Errorf("got %+v, %v, expected %+v", endpoint, err, expected)
			}
		})
	}
}
