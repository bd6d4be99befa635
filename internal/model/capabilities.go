package model

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"sync"
)

// capabilities describes a family of models.
type capabilities struct {
	vendor            string // whose API the substitutes apply to; "" for open-weight models
	pattern           string // matches the start of the name
	maxOutputTokens   int64
	defaultEffort     string // when the request sets none; "" if the model does not reason then
	thinkingControl   thinkingControl
	effortSubstitutes map[string]string // the nearest supported effort, by unsupported effort
}

// thinkingControl is the parameter by which an API sets the amount of reasoning.
type thinkingControl int

const (
	thinkingByEffort        thinkingControl = iota // a named level
	thinkingByBudget                               // a number of tokens
	thinkingByBoundedBudget                        // a number of tokens that must be less than max_tokens
)

type effortMap = map[string]string

// modelFamilies is searched in order. The last row of each vendor covers its future models.
var modelFamilies = []capabilities{
	{Anthropic, `claude-3[-.]7`, 64_000, "", thinkingByBoundedBudget, nil},
	{Anthropic, `claude-3`, 4096, "", thinkingByBoundedBudget, nil},
	{Anthropic, `claude-opus-4([-.][01])?(-\d{8})?$`, 32_000, "", thinkingByBoundedBudget, nil},
	{Anthropic, `claude-[a-z]+-4([-.][015])?(-\d{8})?$`, 64_000, "", thinkingByBoundedBudget, nil},
	{Anthropic, `claude-[a-z]+-4`, 128_000, "", thinkingByEffort, effortMap{"minimal": "low"}},
	{Anthropic, `claude-(haiku-|(sonnet|opus)-5(-\d{8})?$|sonnet-5[-.]5)`, 128_000, "high", thinkingByEffort, effortMap{"minimal": "low"}},
	{Anthropic, `claude-`, 128_000, "high", thinkingByEffort, effortMap{"none": "low", "minimal": "low"}},

	{OpenAI, `(gpt-[34]|chatgpt-)`, 4096, "", thinkingByEffort, nil},
	{OpenAI, `gpt-5(\.\d+)?-chat`, 16_384, "low", thinkingByEffort, nil},
	{OpenAI, `o\d($|-)`, 100_000, "medium", thinkingByEffort, effortMap{"none": "low"}},
	{OpenAI, `gpt-5-pro`, 128_000, "high", thinkingByEffort, effortMap{"none": "high"}},
	{OpenAI, `gpt-[\d.]+-pro`, 128_000, "high", thinkingByEffort, effortMap{"none": "medium"}},
	{OpenAI, `gpt-5(-mini|-nano)?(-\d{4}-\d\d-\d\d)?$`, 128_000, "medium", thinkingByEffort, effortMap{"none": "minimal"}},
	{OpenAI, `gpt-(5(\.[12])?-codex|[\d.]+-(astra|rosalind)|6\.\d+-sol)`, 128_000, "medium", thinkingByEffort, effortMap{"none": "low"}},
	{OpenAI, `gpt-5\.[124]($|-)`, 128_000, "", thinkingByEffort, nil},
	{OpenAI, `(gpt-([5-9]|daybreak)|chat-latest)`, 128_000, "medium", thinkingByEffort, nil},

	{Gemini, `gemini-(1\.|2\.0)`, 8192, "", thinkingByBudget, nil},
	{Gemini, `gemini-2\.5-pro`, 65_536, "medium", thinkingByBudget, effortMap{"none": "minimal"}},
	{Gemini, `gemini-2\.5-flash-lite`, 65_536, "", thinkingByBudget, effortMap{"max": "xhigh"}},
	{Gemini, `gemini-2\.5`, 65_536, "medium", thinkingByBudget, effortMap{"max": "xhigh"}},
	{Gemini, `gemini-(3(\.[1-6])?-flash|flash-lite)`, 65_536, "high", thinkingByEffort, effortMap{"none": "minimal", "xhigh": "high", "max": "high"}},
	{Gemini, `gemini-(3|flash|pro|omni)`, 65_536, "high", thinkingByEffort, effortMap{"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}},
	{Gemini, `gemini-4-(argon|carbon)`, 1 << 20, "high", thinkingByEffort, effortMap{"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}},
	{Gemini, `gemini-(4-)?helium`, 1 << 20, "high", thinkingByEffort, effortMap{"none": "minimal", "max": "xhigh"}},
	{Gemini, `gemini-4`, 1 << 20, "high", thinkingByEffort, effortMap{"none": "low", "minimal": "low", "max": "xhigh"}},
	{Gemini, `gemini-`, 65_536, "high", thinkingByEffort, effortMap{"none": "low", "minimal": "low", "max": "xhigh"}},

	// The host's output limit is unknown for the remaining families, so a conservative limit is used.
	{"", `(.*(think|reason)|qwen-?[3-9]|qwq|deepseek-(r|v[3-9])|gpt-oss|glm-|kimi-|minimax-|magistral|grok-|gemma-?[4-9])`, 32_768, "low", thinkingByEffort, nil},
	{"", ``, 32_768, "", thinkingByEffort, nil},
}

var capabilitiesByName sync.Map

// getCapabilities returns the first family that matches name, which may have a
// gateway's prefix ("anthropic/") or OpenAI's fine-tuning prefix ("ft:").
func getCapabilities(name string) *capabilities {
	if cached, ok := capabilitiesByName.Load(name); ok {
		return cached.(*capabilities)
	}
	baseName, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(path.Base(name)), "ft:"), ":")
	index := 0
	for !regexp.MustCompile("^" + modelFamilies[index].pattern).MatchString(baseName) {
		index++
	}
	capabilitiesByName.Store(name, &modelFamilies[index])
	return &modelFamilies[index]
}

// GetFamilyVendor returns the vendor of the model called name, or "" for an open-weight model.
func GetFamilyVendor(name string) string { return getCapabilities(name).vendor }

// DefaultMaxTokens is the default max_tokens of a call that does not reason.
const DefaultMaxTokens = 4096

var (
	maxTokensByEffort = map[string]int64{"minimal": 8192, "low": 16_384, "medium": 32_768, "high": 64_000, "xhigh": 128_000, "max": 128_000}
	budgetByEffort    = map[string]int64{"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 32_768}
)

// ResolveMaxTokens returns r's max_tokens if it is set. Otherwise it returns the default for
// the effort at which the model will reason, at most the model's output limit.
func (r *Request) ResolveMaxTokens() int64 {
	if r.Settings.MaxTokens != nil {
		return *r.Settings.MaxTokens
	}
	family := getCapabilities(r.Model.Name)
	effort := cmp.Or(family.effortSubstitutes[r.Settings.Reasoning], r.Settings.Reasoning, family.defaultEffort)
	if findReasoningField(r.Settings.Extra) != "" {
		effort = "high"
	}
	return min(cmp.Or(maxTokensByEffort[effort], DefaultMaxTokens), family.maxOutputTokens)
}
