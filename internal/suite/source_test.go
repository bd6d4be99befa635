package suite

import (
	"testing"

	"evalsh/internal/transcript"
)

func TestFormatActions_OmitsInlineReasoning(t *testing.T) {
	got := formatActions([]transcript.Message{{Role: transcript.Assistant, Content: "<think>The plugin says so.</think>Paris"}})
	if expected := `{"role": "assistant", "content": "Paris"}`; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}
