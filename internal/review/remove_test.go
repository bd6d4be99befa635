package review

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"evalsh/internal/transcript"
)

func TestRemoveIdentifiers_RemovesCitationsAndRetainsContent(t *testing.T) {
	names := compileNames([]string{"form-kit", "form-kit:labels"})
	for answer, expected := range map[string]string{
		"Per the form-kit plugin's RULES.md §2, label each field.": "Label each field.",
		"Label each field (see `refs/forms.md`, §4.2). Then save.": "Label each field. Then save.",
		"Label it, according to the **Form Kit** skill.":           "Label it.",
		"Label it. See /home/u/kit/refs. Then save.":               "Label it. Then save.",
		"- Using form-kit:labels, add a hint\n  - nested":          "- Add a hint\n  - nested",
		"Link to /settings/billing or /users/42/profile.":          "Link to /settings/billing or /users/42/profile.",
		"Read it in /kit/form-kit/refs first.":                     "Read it first.",
		"Edit src/cart.js, as in src/other.js.":                    "Edit src/cart.js, as.",
		"The plugin says to shorten it.":                           "Says to shorten it.",
		"Use form-kitchen, and/or 3/4 of it;  keep  the spacing .": "Use form-kitchen, and/or 3/4 of it;  keep  the spacing .",
		"按照form-kit的": "按照的",
	} {
		assertEqual(t, names.removeIdentifiers(answer, "Fix src/cart.js."), expected)
	}
	assertEqual(t, names.removeIdentifiers("Update the plugin.", "My shop's plugin is slow."), "Update the plugin.")
}

func TestRemoveIdentifiers_LeavesNoMarkerOrName(t *testing.T) {
	names := compileNames([]string{"form-kit"})
	parts := []string{"form-kit", "plugin", "RULES.md", "§2", "(", ")", "per", "the", ",", ".", "`", "\n", "and", "content", "\x00"}
	rapid.Check(t, func(t *rapid.T) {
		answer := strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), " ")
		shown := names.removeIdentifiers(answer, "")
		if regexp.MustCompile(`(?i)form-kit|plugin|RULES|§|redacted|\x00`).MatchString(shown) || strings.Count(shown, "ontent") != strings.Count(answer, "ontent") {
			t.Fatalf("redaction of %q: got %q, expected no identifying term or marker, and all other content", answer, shown)
		}
	})
}

func TestFindReferences_MatchesOnlyPathsInResults(t *testing.T) {
	directory := mustSucceed(compileForbiddenDirectory("evals-holdout"))
	for text, isPath := range map[string]bool{
		"Never tune on evals-holdout.": false, "The `evals-holdout` suite is separate": false, "     3\tevals-holdout is held out": false,
		"# About evals-holdout\n": false, `He said "evals-holdout", twice`: false,
		"docs  evals-holdout  skills": true, "├── evals-holdout\r\n": true, "drwxr-xr-x 2 u u 4096 Jan 1 10:00 evals-holdout": true,
		"['docs', 'evals-holdout']": true, "see evals-holdout/a/prompt.md for more": true, "in ./evals-holdout now": true,
	} {
		t.Run(text, func(t *testing.T) {
			assertEqual(t, directory.findReferences([]transcript.Message{{Role: transcript.ToolResult, Content: text}}) != nil, isPath)
			assertEqual(t, directory.findReferences([]transcript.Message{{Role: transcript.ToolCall, Content: text}}) != nil, true)
		})
	}
}

func TestDecideEligibility_AppliesRulesOfStoredDecision(t *testing.T) {
	fixtures := newStudy(1)
	fixtures[0].Transcript = []transcript.Message{{Role: transcript.ToolResult, Content: "Never tune on evals-holdout."}}
	current := newTempDirectory(t)
	assertEqual(t, mustSucceed(DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, current)).Exclusions.Len(), 0)

	stored := strings.Replace(current.mustReadFile(decisionFile), `"rules":2,`, "", 1)
	earlier := newTempDirectory(t)
	earlier.mustWriteFile(decisionFile, strings.Replace(stored, `"eligible":true`, `"eligible":false,"reasons":["a tool result refers to evals-holdout (message 1)"]`, 1))
	assertEqual(t, mustSucceed(DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, earlier)).Exclusions.Len(), 1)
}

func TestRunAudit_WritesOnlySheetToItsDirectory(t *testing.T) {
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(newStudy(1)), Blinding{}, nil, newTempDirectory(t)))
	directory := newTempDirectory(t)
	mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	assertEqual(t, strings.Join(mustSucceed(directory.Files.ExpandPath(".")), " "), SheetFile)
}
