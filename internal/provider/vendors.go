// Package provider connects a request to the client that executes it. It describes each
// vendor, resolves endpoints and API keys, classifies vendors' errors and redacts keys.
// Its subpackages implement the protocols. No client retries a call.
package provider

import (
	"strings"

	"evalsh/internal/model"
)

// Vendor describes an API that serves models. Adding a vendor that implements an
// existing protocol takes one element of vendors and no other code.
type Vendor struct {
	Name     string   // the prefix of a model ID
	Aliases  []string // other accepted prefixes
	Protocol string   // the name of the client's Driver: model.OpenAI, model.Anthropic or model.Gemini

	URL       string            // the default base URL
	URLEnv    string            // the variable that overrides URL
	KeyEnvs   []string          // the variables that contain the API key, in order of precedence
	HeaderEnv map[string]string // variable names by HTTP header; sent only where the key is sent

	IsSelfHosted    bool    // URL is a local server that needs no key
	IsAlwaysPaid    bool    // no model is free, even through a loopback address
	IsGeneric       bool    // the prefix also addresses other vendors' models on compatible servers
	SupportsBatches bool    // the client is a Batcher
	MaxTemperature  float64 // 0 for the limit of model.Settings.Validate
	HasInt32Seed    bool    // the seed must fit in 32 bits

	// The remaining fields select variants of the OpenAI protocol.
	UsesMaxCompletionTokens bool // its own models reject max_tokens
	UsesChatTemplate        bool // chat_template_kwargs disables reasoning
	RoutesToProviders       bool // it ignores parameters unless provider.require_parameters is set
	TruncatesPrompts        bool // the server truncates a long prompt without an error
}

var vendors = []Vendor{
	{
		Name: "anthropic", Protocol: model.Anthropic,
		URL: "https://api.anthropic.com", URLEnv: "ANTHROPIC_BASE_URL", KeyEnvs: []string{"ANTHROPIC_API_KEY"},
		SupportsBatches: true, MaxTemperature: 1,
	},
	{
		Name: "gemini", Aliases: []string{"google"}, Protocol: model.Gemini,
		URL: "https://generativelanguage.googleapis.com", URLEnv: "GOOGLE_GEMINI_BASE_URL", KeyEnvs: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"},
		SupportsBatches: true, HasInt32Seed: true,
	},
	{
		Name: "llamacpp", Protocol: model.OpenAI,
		URL: "http://127.0.0.1:8080/v1", URLEnv: "LLAMACPP_BASE_URL", KeyEnvs: []string{"LLAMACPP_API_KEY"},
		IsSelfHosted: true, UsesChatTemplate: true,
	},
	{
		Name: "ollama", Protocol: model.OpenAI,
		URL: "http://127.0.0.1:11434/v1", URLEnv: "OLLAMA_BASE_URL", KeyEnvs: []string{"OLLAMA_API_KEY"},
		IsSelfHosted: true, TruncatesPrompts: true,
	},
	{
		Name: "openai", Protocol: model.OpenAI,
		URL: "https://api.openai.com/v1", URLEnv: "OPENAI_BASE_URL", KeyEnvs: []string{"OPENAI_API_KEY"},
		HeaderEnv: map[string]string{"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"},
		IsGeneric: true, SupportsBatches: true, UsesMaxCompletionTokens: true,
	},
	{
		Name: "openrouter", Protocol: model.OpenAI,
		URL: "https://openrouter.ai/api/v1", URLEnv: "OPENROUTER_BASE_URL", KeyEnvs: []string{"OPENROUTER_API_KEY"},
		IsAlwaysPaid: true, RoutesToProviders: true,
	},
	{
		Name: "vllm", Protocol: model.OpenAI,
		URL: "http://127.0.0.1:8000/v1", URLEnv: "VLLM_BASE_URL", KeyEnvs: []string{"VLLM_API_KEY"},
		IsSelfHosted: true, UsesChatTemplate: true,
	},
}

// unknownVendor represents a name that is not in vendors, such as that of the zero Model.
var unknownVendor Vendor

// GetVendor returns the descriptor with that name, or a zero descriptor if there is none.
// The caller must not modify it.
func GetVendor(name string) *Vendor {
	for i := range vendors {
		if vendors[i].Name == name {
			return &vendors[i]
		}
	}
	return &unknownVendor
}

// formatVendorNames returns the comma-separated names of the vendors that satisfy include.
func formatVendorNames(include func(Vendor) bool) string {
	var names []string
	for _, vendor := range vendors {
		if include(vendor) {
			names = append(names, vendor.Name)
		}
	}
	return strings.Join(names, ", ")
}

// LookupPrice returns m.Price, else the built-in list price, else zero for a self-hosted model
// on loopback. Otherwise isKnown is false: a loopback address may be a proxy to a paid API.
func LookupPrice(m model.Model, endpoint Endpoint) (price model.Price, isKnown bool) {
	if m.Price != nil {
		return *m.Price, true
	}
	vendor := GetVendor(m.Vendor)
	pricingVendor := m.Vendor
	if vendor.IsGeneric {
		pricingVendor = model.GetFamilyVendor(m.Name)
	}
	if price, ok := model.LookupListPrice(pricingVendor, m.Name); ok {
		return price, true
	}
	return model.Price{}, endpoint.IsLoopback && !vendor.IsAlwaysPaid && !model.IsHostedOnly(m.Name)
}
