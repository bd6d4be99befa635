package arms

import (
	"testing"

	"evalsh/internal/model"
)

func TestDescribeChange_QuotesChangedWords(t *testing.T) {
	for after, expected := range map[string]string{
		"Answer {q}.\nThink.":  `adds "\nThink."`,
		"Hi. Answer {q}. Bye.": `adds "Hi. " before and " Bye." after`,
		"Analyse {q}.":         `has "Analyse" for "Answer"`,
		"{q}.":                 `drops "Answer "`,
	} {
		if got := describeChange("Answer {q}.", after); got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
}

func TestDescribeDifference_ListsEachAgentAttribute(t *testing.T) {
	plain := &compiledArm{Arm: &Arm{Prompt: "{q}", Agent: &Agent{Agent: model.Agent{Kind: model.ClaudeCode}}}}
	helped := &compiledArm{Arm: &Arm{Prompt: "{q}", Agent: &Agent{Agent: model.Agent{Kind: model.ClaudeCode, MaxTurns: 3}, PluginPath: "p"}}}
	if got, expected := describeDifference(plain, helped), `plugin adds "p"; max_turns adds "3"`; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}
