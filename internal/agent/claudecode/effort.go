package claudecode

import (
	"regexp"
	"slices"
	"sync"

	"evalsh/internal/model"
)

// effortRule describes how Claude Code changes the reasoning setting for the models that match
// pattern.
type effortRule struct {
	pattern             *regexp.Regexp
	sendsNoEffort       bool     // Claude Code sends no effort
	loweredEfforts      []string // the efforts that it replaces by "high"
	canDisableReasoning bool     // MAX_THINKING_TOKENS=0 disables thinking
}

// getEffortRules returns the rules in order of precedence. They describe the requests of
// Claude Code 2.1.361, whose output does not report the effort that it sent.
var getEffortRules = sync.OnceValue(func() []effortRule {
	const dateSuffix = `(-\d{8})?(\[1m\])?$`
	return []effortRule{
		{pattern: regexp.MustCompile(`^claude-opus-4-5` + dateSuffix), loweredEfforts: []string{"xhigh", "max"}, canDisableReasoning: true},
		{pattern: regexp.MustCompile(`^claude-(3-|[a-z]+-4(-[015])?` + dateSuffix + `)`), sendsNoEffort: true, canDisableReasoning: true},
		{pattern: regexp.MustCompile(`^claude-(opus|sonnet)-4-6` + dateSuffix), loweredEfforts: []string{"xhigh"}, canDisableReasoning: true},
		{pattern: regexp.MustCompile(`^claude-(opus-4-[78]|(opus|sonnet)-5)` + dateSuffix), canDisableReasoning: true},
	}
})

func findEffortRule(modelName string) effortRule {
	for _, rule := range getEffortRules() {
		if rule.pattern.MatchString(modelName) {
			return rule
		}
	}
	return effortRule{}
}

// computeEffectiveSettings returns the settings that Claude Code sends for r, with a note for each change.
func computeEffectiveSettings(r *model.Request) model.EffectiveSettings {
	effective := model.EffectiveSettings{Settings: r.Settings}
	for _, setting := range []string{model.SettingTemperature, model.SettingTopP, model.SettingSeed, model.SettingStop} {
		effective.DropSetting(setting, "Claude Code takes none")
	}
	switch rule := findEffortRule(r.Model.Name); {
	case effective.Reasoning == model.NoReasoning:
		if !rule.canDisableReasoning {
			effective.DropSetting(model.SettingReasoning, "Claude Code does not disable thinking for this model")
		}
	case rule.sendsNoEffort:
		effective.DropSetting(model.SettingReasoning, "Claude Code sends no effort to this model")
	case effective.Reasoning == "minimal":
		effective.SelectNearestEffort("low")
	case slices.Contains(rule.loweredEfforts, effective.Reasoning):
		effective.SelectNearestEffort("high")
	}
	return effective
}
