package model

import (
	"strings"
	"testing"
)

// The expected budgets are those in the request bodies of release 0.1.0.
func TestRestoreThinkingBudget_ReturnsBudgetThatWasSent(t *testing.T) {
	for _, c := range []struct {
		id, effort     string
		maxTokens      int64
		expectedEffort string
		expectedBudget int64
	}{
		{"anthropic/claude-haiku-4-5", "medium", 4096, "low", 3072},
		{"anthropic/claude-haiku-4-5", "max", 4096, "low", 3072},
		{"anthropic/claude-haiku-4-5", "max", 64_000, "xhigh", 24_576},
		{"anthropic/claude-haiku-4-5", "none", 4096, "none", 0},
		{"anthropic/claude-opus-5", "max", 4096, "max", 0},
		{"gemini/gemini-2.5-pro", "high", 4096, "high", 16_384},
	} {
		t.Run(c.id+" "+c.effort, func(t *testing.T) {
			vendor, name, _ := strings.Cut(c.id, "/")
			m := Model{Vendor: vendor, Name: name}
			actual := RestoreThinkingBudget(m, Settings{Reasoning: c.effort, MaxTokens: &c.maxTokens})
			if actual.Reasoning != c.expectedEffort || actual.ThinkingBudget != c.expectedBudget {
				t.Errorf("got %q and %d, expected %q and %d", actual.Reasoning, actual.ThinkingBudget, c.expectedEffort, c.expectedBudget)
			}
		})
	}
}
