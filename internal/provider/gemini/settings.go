package gemini

import (
	"math"
	"strconv"
	"strings"

	"google.golang.org/genai"

	"evalsh/internal/model"
)

// parseVersion returns the version in name: 2.5 for gemini-2.5-flash, +Inf for an alias such as
// gemini-flash-latest, and 0 for a model of another family.
func parseVersion(name string) float64 {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(name, "models/"), "gemini-")
	if !ok {
		return 0
	}
	number, _, _ := strings.Cut(rest, "-")
	if version, err := strconv.ParseFloat(number, 64); err == nil {
		return version
	}
	return math.Inf(1)
}

func computeEffectiveSettings(r *model.Request) model.EffectiveSettings {
	e := r.ResolveReasoning()
	name := r.Model.Name
	version := parseVersion(name)
	if version >= 3.6 || (version == 3.5 && strings.Contains(name, "flash-lite")) {
		e.DropSetting(model.SettingTemperature, name+" accepts and ignores it")
		e.DropSetting(model.SettingTopP, name+" accepts and ignores it")
	}
	return e
}

// buildThinkingConfig returns a level from Gemini 3 on, and a budget before; setting both is an error.
func buildThinkingConfig(name string, s model.Settings) *genai.ThinkingConfig {
	switch {
	case s.Reasoning == "" || (s.Reasoning == model.NoReasoning && parseVersion(name) < 2.5):
		return nil
	case s.Reasoning == model.NoReasoning || s.ThinkingBudget > 0:
		return &genai.ThinkingConfig{ThinkingBudget: new(int32(s.ThinkingBudget))}
	}
	return &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(s.Reasoning))}
}
