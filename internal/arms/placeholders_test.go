package arms

import (
	"bytes"
	"strings"
	"testing"

	"evalsh/internal/dispatch"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func newNestedCases(t *testing.T) *table.Table {
	cases, err := table.FromRows([]table.Dict{{
		{Key: "id", Value: "x"}, {Key: "prompt", Value: "Why?"}, {Key: "choices", Value: []any{"red", "blue"}},
		{Key: "p", Value: 0.126}, {Key: "hint", Value: "sky"}, {Key: "answer", Value: int64(42)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestRunDesign_FillsSubscriptsAndFormats(t *testing.T) {
	b := newFixture(t, echoPrompt)
	records := b.runDesign(newDesign(newNestedCases(t), Arm{Name: "a", Prompt: "{choices[0]}/{choices[-1]}/{p:.2f}/{p}"}))
	b.expectColumn(records, "output", `["<red/blue/0.13/0.126>"]`)
}

func TestRunDesign_RejectsBadPlaceholderBeforeAnyCall(t *testing.T) {
	for expected, arm := range map[string]Arm{
		`\boxed{{{answer}}}`:        {Prompt: `{prompt} End with \boxed{answer}.`},
		`\fbox{{answer}}`:           {Prompt: "{prompt}", System: `Use \fbox{answer}.`},
		`\boxed{{previous}}`:        {Steps: []string{"{prompt}", `\boxed{previous}`}},
		"accepts no format":         {Steps: []string{"{prompt}", "{previous:.10s}"}},
		"expected {step1}":          {Steps: []string{"{prompt}", "{step1[0]}"}},
		"no value for {choices[2]}": {Prompt: "{choices[2]}"},
		"expected a number":         {Prompt: "{hint:.2f}"},
	} {
		t.Run(expected, func(t *testing.T) {
			b := newFixture(t, echoPrompt)
			arm.Name = "a"
			_, err := b.tryDesign(newDesign(newNestedCases(t), arm))
			if err == nil || !strings.Contains(err.Error(), expected) || len(b.GetCalls()) > 0 {
				t.Errorf("got %v after %d calls, expected %q before any call", err, len(b.GetCalls()), expected)
			}
		})
	}
}

func TestRunDesign_ListsColumnsThatEveryArmQuotes(t *testing.T) {
	for expected, arms := range map[string][2]Arm{
		`["case_prompt"]`:              {{Prompt: "{prompt}"}, {Prompt: "{prompt} {hint}"}},
		`["case_prompt", "hint"]`:      {{Prompt: "{hint} {prompt}"}, {Prompt: "{prompt}", System: "{hint}"}},
		`["choices[0]", "choices[1]"]`: {{Prompt: "{choices[1]} {choices[0]}"}, {Prompt: "{choices}"}},
		`["p"]`:                        {{Prompt: "{p:.1f}"}, {Prompt: "{p:.0%}"}},
		`["prompt"]`:                   {{Prompt: "Hello."}, {Prompt: "Hello.", System: "Be brief."}},
		`[]`:                           {{Prompt: "{prompt}"}, {Prompt: "{hint}"}},
	} {
		t.Run(expected, func(t *testing.T) {
			b := newFixture(t, echoPrompt)
			arms[0].Name, arms[1].Name = "a", "b"
			b.expectColumn(b.runDesign(newDesign(newNestedCases(t), arms[:]...)).TakeFirstRows(1), "shared_inputs", "["+expected+"]")
		})
	}
}

func TestRunDesign_MatchesIDAndTargetWithoutCase(t *testing.T) {
	for _, row := range []string{"ID=x Q=1 TARGET=t", "Id=x Q=1 Target=t", "ID=other id=x Q=1 TARGET=other target=t"} {
		t.Run(row, func(t *testing.T) {
			b := newFixture(t, echoPrompt)
			records := b.runDesign(newDesign(newCases(row), Arm{Name: "a", Prompt: "{Q}"}))
			b.expectColumn(records, "item", `["x"]`)
			b.expectColumn(records, "target", `["t"]`)
		})
	}
	_, err := newFixture(t, echoPrompt).tryDesign(newDesign(newCases("Q=1 TARGET=a Target=b"), Arm{Name: "a", Prompt: "{Q}"}))
	if err == nil || !strings.Contains(err.Error(), `rename(target = "TARGET")`) {
		t.Errorf("got %v for two candidate targets, expected an error that suggests rename", err)
	}
}

func TestRunDesign_ShowsRenderedPromptOfEachArm(t *testing.T) {
	b := newFixture(t, echoPrompt)
	d := newDesign(newCases("id=x answer=42 q="+strings.Repeat("é", 5000)),
		Arm{Name: "a", Prompt: "{q} Answer: {answer}"}, Arm{Name: "b", System: "Be brief.", Steps: []string{"{answer}", "Check {previous}"}})
	var notes bytes.Buffer
	dispatcher := dispatch.New(dispatch.Config{Store: b.dir, Registry: b.NewRegistry()})
	if _, _, err := RunDesign(t.Context(), dispatcher, vfs.New(b.dir), &notes, d); err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{`é…é`, `é Answer: 42"`, `case "x": "Be brief." → "42" → "Check {previous}"`} {
		if !strings.Contains(notes.String(), expected) {
			t.Errorf("got %s, expected it to contain %s", &notes, expected)
		}
	}
}
