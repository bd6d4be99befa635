package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// NoReasoning is the Settings.Reasoning that disables reasoning for any vendor.
const NoReasoning = "none"

// The names of the settings, as used in scripts and in Error.Setting.
const (
	SettingTemperature = "temperature"
	SettingTopP        = "top_p"
	SettingMaxTokens   = "max_tokens"
	SettingSeed        = "seed"
	SettingStop        = "stop"
	SettingReasoning   = "reasoning"
	SettingSchema      = "schema" // Request.Schema
)

var effortLevels = []string{NoReasoning, "minimal", "low", "medium", "high", "xhigh", "max"}

// Settings are the parameters of one generation. A nil or empty field uses the vendor's default. The
// JSON names are part of the store's keys and must not change.
type Settings struct {
	Temperature *float64       `json:"temperature,omitempty"`
	TopP        *float64       `json:"top_p,omitempty"`
	MaxTokens   *int64         `json:"max_tokens,omitempty"` // reasoning included
	Seed        *int64         `json:"seed,omitempty"`
	Stop        []string       `json:"stop,omitempty"`
	Reasoning   string         `json:"reasoning,omitempty"` // NoReasoning, or an effort from "minimal" to "max"
	Extra       map[string]any `json:"extra,omitempty"`     // merged into the request's JSON body

	// ThinkingBudget is set only in effective settings: the tokens sent for Reasoning, or 0.
	ThinkingBudget int64 `json:"thinking_budget,omitempty"`
}

// WithOverrides returns a copy of s with every field that is set in overrides replaced. Extra is
// merged recursively.
func (s Settings) WithOverrides(overrides Settings) Settings {
	overrideIfSet(&s.Temperature, overrides.Temperature)
	overrideIfSet(&s.TopP, overrides.TopP)
	overrideIfSet(&s.MaxTokens, overrides.MaxTokens)
	overrideIfSet(&s.Seed, overrides.Seed)
	overrideIfSet(&s.Reasoning, overrides.Reasoning)
	if overrides.Stop != nil {
		s.Stop = overrides.Stop
	}
	if len(overrides.Extra) > 0 {
		s.Extra = mergeObjects(s.Extra, overrides.Extra)
	}
	return s
}

func overrideIfSet[T comparable](field *T, value T) {
	var unset T
	if value != unset {
		*field = value
	}
}

// mergeObjects returns base with overrides merged into it recursively. It modifies neither argument.
func mergeObjects(base, overrides map[string]any) map[string]any {
	out := make(map[string]any, len(base)+len(overrides))
	maps.Copy(out, base)
	for name, value := range overrides {
		inner, isObject := value.(map[string]any)
		if baseObject, ok := out[name].(map[string]any); ok && isObject {
			value = mergeObjects(baseObject, inner)
		}
		out[name] = value
	}
	return out
}

// Validate rejects values that no vendor accepts.
func (s Settings) Validate() error {
	switch {
	case !isInRange(s.Temperature, 2):
		return fmt.Errorf("temperature: got %v, expected 0 to 2", *s.Temperature)
	case !isInRange(s.TopP, 1):
		return fmt.Errorf("top_p: got %v, expected 0 to 1", *s.TopP)
	case s.MaxTokens != nil && (*s.MaxTokens < 1 || *s.MaxTokens > 1e9):
		return fmt.Errorf("max_tokens: got %d, expected 1 to 1000000000", *s.MaxTokens)
	case s.Reasoning != "" && !slices.Contains(effortLevels, s.Reasoning):
		return fmt.Errorf("reasoning: got %q, expected one of %s", s.Reasoning, strings.Join(effortLevels, ", "))
	case len(s.Extra) == 0:
		return nil
	}
	if _, err := json.Marshal(s.Extra); err != nil {
		return fmt.Errorf("extra is not JSON: %w", err)
	}
	return cmp.Or(validateExtra(s.Extra), s.validateReasoning())
}

// isInRange reports whether value is nil or in [0, maxValue]. It is false for NaN.
func isInRange(value *float64, maxValue float64) bool {
	return value == nil || (*value >= 0 && *value <= maxValue)
}

// managedFields are the body fields that extra must not set: the record would differ from the request
// that was sent, or the cost could exceed its reservation. They are in the form of normalizeFieldName.
var managedFields = []string{
	"model", "models", "messages", "input", "contents", "system", "instructions", "systeminstruction",
	"stream", "background", "n", "bestof", "candidatecount", "temperature", "topp", "seed", "stop", "stopsequences",
	"maxtokens", "maxcompletiontokens", "maxoutputtokens", "npredict", "previousresponseid", "conversation", "cachedcontent",
}

func validateExtra(extra map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		normalizedName := normalizeFieldName(name)
		if slices.Contains(managedFields, normalizedName) {
			return fmt.Errorf("extra may not set %q, on which the record and the cost cap depend: use the setting of that name, or repeats", name)
		}
		if inner, ok := extra[name].(map[string]any); ok && normalizedName == "generationconfig" {
			if err := validateExtra(inner); err != nil {
				return err
			}
		}
	}
	return nil
}

func normalizeFieldName(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "_", ""))
}
