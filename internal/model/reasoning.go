package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// MinThinkingBudget is the smallest budget_tokens that Anthropic accepts.
const MinThinkingBudget = 1024

// ResolveReasoning returns r's settings with the effort and thinking budget that are sent
// to the model's API, and a note for each difference from the requested effort. Two
// requests that differ only in effort have the same body exactly if both fields are equal.
func (r *Request) ResolveReasoning() EffectiveSettings {
	e := EffectiveSettings{Settings: r.Settings}
	family := getCapabilities(r.Model.Name)
	if e.Reasoning == "" || family.vendor != r.Model.Vendor {
		return e
	}
	e.SelectNearestEffort(cmp.Or(family.effortSubstitutes[e.Reasoning], e.Reasoning))
	if family.thinkingControl == thinkingByEffort || e.Reasoning == NoReasoning {
		return e
	}
	e.ThinkingBudget = budgetByEffort[e.Reasoning]
	if family.thinkingControl == thinkingByBoundedBudget {
		e.limitBudget(r.ResolveMaxTokens())
	}
	return e
}

// limitBudget reserves a quarter of maxTokens for the answer. A reduced budget is
// recorded under the highest effort whose budget it reaches.
func (e *EffectiveSettings) limitBudget(maxTokens int64) {
	limit := max(MinThinkingBudget, maxTokens*3/4)
	if e.ThinkingBudget <= limit {
		return
	}
	e.ThinkingBudget = limit
	e.Notes = append(e.Notes, fmt.Sprintf("the thinking budget was %d tokens, because max_tokens is %d", limit, maxTokens))
	for budgetByEffort[e.Reasoning] > limit {
		e.Reasoning = effortLevels[slices.Index(effortLevels, e.Reasoning)-1]
	}
}

// CheckReasoningDiffers returns an error if a and b request different efforts of
// one model, and its API would be sent the same effort and thinking budget for both.
func CheckReasoningDiffers(a, b *Request) error {
	if a.Model.ID() != b.Model.ID() || a.Settings.Reasoning == b.Settings.Reasoning {
		return nil
	}
	first := a.ResolveReasoning()
	second := b.ResolveReasoning()
	if first.Reasoning != second.Reasoning || first.ThinkingBudget != second.ThinkingBudget {
		return nil
	}
	sent := fmt.Sprintf("effort %q", first.Reasoning)
	hint := "choose levels that the model has"
	if getCapabilities(a.Model.Name).thinkingControl == thinkingByBoundedBudget && first.ThinkingBudget > 0 {
		sent = fmt.Sprintf("a thinking budget of %d tokens", first.ThinkingBudget)
		hint = "raise or omit max_tokens"
	}
	return fmt.Errorf("reasoning: got %q and %q, which both send %s to %s, expected different requests; %s",
		a.Settings.Reasoning, b.Settings.Reasoning, sent, a.Model.ID(), hint)
}

// reasoningFields are the body fields that set an effort, in the form of normalizeFieldName.
var reasoningFields = []string{
	"reasoningeffort", "reasoning.effort", "reasoning.maxtokens", "outputconfig.effort", "thinking.type", "thinking.budgettokens",
	"generationconfig.thinkingconfig.thinkinglevel", "generationconfig.thinkingconfig.thinkingbudget",
}

// findReasoningField returns the dotted path of a field of extra that sets an effort, or "".
func findReasoningField(extra map[string]any) string {
	if len(extra) == 0 {
		return ""
	}
	for _, fieldPath := range listFieldPaths(extra) {
		if slices.Contains(reasoningFields, normalizeFieldName(fieldPath)) {
			return fieldPath
		}
	}
	return ""
}

func listFieldPaths(object map[string]any) (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		paths = append(paths, name)
		inner, _ := object[name].(map[string]any)
		for _, innerPath := range listFieldPaths(inner) {
			paths = append(paths, name+"."+innerPath)
		}
	}
	return paths
}

// validateReasoning rejects an extra field that would overwrite the recorded effort.
func (s Settings) validateReasoning() error {
	if field := findReasoningField(s.Extra); field != "" && s.Reasoning != "" {
		return fmt.Errorf("extra: got %s together with reasoning = %q, expected only one of them", field, s.Reasoning)
	}
	return nil
}

// RestoreThinkingBudget returns the effective settings of a recorded API call to m, with
// the budget that was sent. Release 0.1.0 stored only the requested effort, and sent the
// budget of "xhigh" for "max". Settings that need no budget, or have one, are unchanged.
func RestoreThinkingBudget(m Model, effective Settings) Settings {
	if effective.ThinkingBudget > 0 || effective.Reasoning == "" {
		return effective
	}
	request := Request{Model: m, Settings: effective}
	if effective.Reasoning == "max" {
		request.Settings.Reasoning = "xhigh"
	}
	if resolved := request.ResolveReasoning(); resolved.ThinkingBudget > 0 {
		return resolved.Settings
	}
	return effective
}
