package arms

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/record"
)

func TestCrossFactors_FillsPromptsAndAddsColumns(t *testing.T) {
	crossed, err := CrossFactors(Arm{Prompt: "{wording} {{steps}}"}, []Factor{
		{"steps", []Level{{"off", ""}, {"on", "!"}}},
		{"wording", []Level{{"short", "{q}{steps}"}, {"long", "{steps}Q: {q} {wording}"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	records := newFixture(t, echoPrompt).runDesign(newDesign(newCases("q={steps} wording=w"), crossed...))
	for name, expected := range map[string][]any{
		"arm":           {"steps=off,wording=short", "steps=off,wording=long", "steps=on,wording=short", "steps=on,wording=long"},
		"prompt":        {"{steps} {steps}", "Q: {steps} w {steps}", "{steps}! {steps}", "!Q: {steps} w {steps}"},
		"steps":         {"off", "off", "on", "on"},
		"wording":       {"short", "long", "short", "long"},
		"case_wording":  {"w", "w", "w", "w"},
		record.ArmIndex: {int64(0), int64(1), int64(2), int64(3)},
	} {
		column, err := records.GetColumn(name)
		if err != nil {
			t.Fatal(err)
		}
		got, err := column.GetValues()
		if diff := cmp.Diff(expected, got); diff != "" || err != nil {
			t.Errorf("%s: %v (-expected +got):\n%s", name, err, diff)
		}
	}
}
