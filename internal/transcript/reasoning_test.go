package transcript

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

func TestSplitReasoning_SeparatesInlineReasoning(t *testing.T) {
	for _, c := range []struct{ text, reasoning, answer string }{
		{"<think>maybe 42</think>I cannot tell.", "maybe 42", "I cannot tell."},
		{"\n<think>\n\n</think>\n\nLima\n", "", "Lima"},
		{"<think>41, or 42", "41, or 42", ""},
		{"<thinking>a</thinking>\n<thinking>b</thinking> c", "a\nb", "c"},
		{"<THINK>a</THINK>c", "a", "c"},
		{"<think>a</think><think>b", "a\nb", ""},
		{"[THINK]a[/THINK]b", "a", "b"},
		{"draft\n</think>\n\nfinal", "draft", "final"},
		{"draft </think> final", "draft", "final"},
		{"Sure.\n<think>a</think>\nb", "a", "Sure.\n\nb"},
		{"<think>```</think>b", "```", "b"},
		{"Thinking: a\n\nb\nSignature: Zm9v\n\nc\n\nd", "a\n\nb", "c\n\nd"},
		{"Redacted Thinking: Zm9v\n\nc", "", "c"},
		{"Thinking: a\n\nb\n\nc", "a\n\nb", "c"},
		{"Thinking: a\n\n\nb\n\nc", "a", "b\n\nc"},
		{"Thinking: a\n\n```\nb\n\nc\n```", "a", "```\nb\n\nc\n```"},
	} {
		t.Run(c.text, func(t *testing.T) {
			reasoning, answer := SplitReasoning(c.text)
			if reasoning != c.reasoning || answer != c.answer {
				t.Errorf("got (%q, %q), expected (%q, %q)", reasoning, answer, c.reasoning, c.answer)
			}
		})
	}
}

func TestSplitReasoning_KeepsTextWithoutReasoning(t *testing.T) {
	for _, text := range []string{
		"", " 1 < 2\n", "Close it with `</think>`.", "Use the <think> and </think> tags.", "It opens with <think>",
		"```xml\n<think>a</think>\n```", `{"reason": "it wrote a</think>b", "pass": false}`, "Thinking: a skill.",
	} {
		t.Run(text, func(t *testing.T) {
			reasoning, answer := SplitReasoning(text)
			if reasoning != "" || answer != text {
				t.Errorf("got (%q, %q), expected the text unchanged", reasoning, answer)
			}
		})
	}
}

func TestSplitReasoning_InvertsJoining(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.Map(rapid.StringMatching("[a-c0-9 \n<>`\"]{0,20}"), strings.TrimSpace)
		expectedReasoning, expectedAnswer := texts.Draw(t, "reasoning"), texts.Draw(t, "answer")
		d := rapid.SampledFrom(delimiters).Draw(t, "delimiter")
		text := d.openingTag + expectedReasoning + d.closingTag + expectedAnswer
		reasoning, answer := SplitReasoning(text)
		if reasoning != expectedReasoning || answer != expectedAnswer || !StartsWithReasoning(text) {
			t.Fatalf("got (%q, %q) from %q, expected (%q, %q)", reasoning, answer, text, expectedReasoning, expectedAnswer)
		}
	})
}
