package review

import (
	"slices"
	"strings"
	"testing"

	"evalsh/internal/digest"
	"evalsh/internal/record"
	"evalsh/internal/sharedtest"
	"evalsh/internal/table"
	"evalsh/internal/traces"
	"evalsh/internal/transcript"
	"evalsh/internal/vfs"
)

var defaultRules = Rules{Forbid: []string{"evals-holdout"}, MaxExcluded: 1}

func TestFindReferences_MatchesCompleteDirectoryName(t *testing.T) {
	for text, leaks := range map[string]bool{
		"evals-holdout": true, "evals-holdout/a/prompt.md": true, "./evals-holdout": true, "../evals-holdout/": true,
		"/srv/kit/evals-holdout/a": true, `C:\kit\evals-holdout\a`: true, `..\Evals-Holdout`: true, "**/evals-holdout/**": true,
		"evals-holdout*": true, "{evals,evals-holdout}/*": true, "'evals-holdout'": true, "docs\nevals-holdout\nskills": true,
		"\tevals-holdout":    true,
		"evals-holdout-v2/a": false, "old-evals-holdout/a": false, "my_evals-holdout": false, "evals-holdouts": false,
		"evals-holdout.md": false, ".evals-holdout/a": false, "évals-holdout": false, "evals/holdout": false,
	} {
		for _, m := range []transcript.Message{
			{Role: transcript.ToolCall, Content: encodeJSON(map[string]any{"paths": []string{text}})},
			{Role: transcript.ToolResult, Content: text},
			{Role: transcript.ToolResult, Content: encodeJSON([]string{text})},
		} {
			if got := mustSucceed(compileForbiddenDirectory("./evals-holdout/")).findReferences([]transcript.Message{m}); (got != nil) != leaks {
				t.Errorf("%s %s: got %q, expected a match = %v", m.Role, m.Content, got, leaks)
			}
		}
	}
	prose := []transcript.Message{{Role: transcript.Assistant, Content: "evals-holdout/a"}, {Role: transcript.Reasoning, Content: "evals-holdout/a"}}
	assertEqual(t, len(mustSucceed(compileForbiddenDirectory("evals-holdout")).findReferences(prose)), 0)
	assertEqual(t, mustSucceed(compileForbiddenDirectory("../cases/holdout")).pattern.MatchString(`kit\cases\holdout\a`), true)
	assertEqual(t, mustSucceed(compileForbiddenDirectory("/srv/kit/held")).pattern.MatchString("./held/a"), true)
	_, err := compileForbiddenDirectory("./")
	assertErrorContains(t, err, "expected the name of a directory")
}

func TestDecideEligibility_ListsEveryExclusionReason(t *testing.T) {
	fixtures := newStudy(3)
	fixtures[0].Status = record.StatusInvalid
	fixtures[0].Reason = "timed out"
	fixtures[0].Transcript = nil
	fixtures[3].Extra = table.Dict{{Key: "skipped_graders", Value: true}}
	fixtures[6].Status = record.StatusUngraded
	fixtures[6].judgments[0].Score = nil
	fixtures[6].judgments[0].Reason = "grader threw"
	fixtures[9].Transcript = []transcript.Message{{Role: transcript.ToolCall, Content: `"evals-holdout"`}, {Role: transcript.ToolResult, Content: "evals-holdout/a"}}
	fixtures[12].Extra = table.Dict{{Key: "error", Value: "turn cap"}}
	fixtures[15].judgments = append(fixtures[15].judgments, record.Judgment{Criterion: "an indicator without a verdict", Weight: 1})
	d := mustSucceed(DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, newTempDirectory(t)))
	assertEqual(t, d.Stop, "")
	for i, row := range mustSucceed(d.Records.GetRows()) {
		expected := map[int]string{
			0: "error: timed out; its transcript is missing", 3: "its paid graders were skipped", 6: "grader kind failed: grader threw",
			9: "a tool call refers to evals-holdout (message 1); a tool result refers to evals-holdout (message 2)", 12: "error: turn cap",
		}[i]
		assertEqual(t, getText(row, "reason"), expected)
		assertEqual(t, getText(row, "status") == record.StatusExcluded, expected != "")
		assertEqual(t, getValue(row, "score") == nil, expected != "")
	}
}

func TestDecideEligibility_CountsExcludedAndUngradedRuns(t *testing.T) {
	fixtures := newStudy(1)
	fixtures[0].Status = record.StatusExcluded
	fixtures[0].Reason = "a duplicate"
	fixtures[1].Status = record.StatusUngraded
	fixtures[1].Reason = "no judge"
	d := mustSucceed(DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, newTempDirectory(t)))
	assertEqual(t, formatColumn(d.Exclusions, "reason"), "[a duplicate grading failed: no judge]")
	assertEqual(t, strings.HasSuffix(d.Stop, "case0, treated: 2 excluded, 1 left"), true)
}

func TestDecideEligibility_RemovesGradesWhenStopRuleApplies(t *testing.T) {
	two := newStudy(2)
	singleRun := newStudy(2)[:10]
	two[0].Transcript = nil
	two[1].Transcript = nil
	singleRun[9].Transcript = nil
	for expected, fixtures := range map[string][]*gradedRecord{
		"case0, treated: 2 excluded, 1 left": two, "case1, untreated: 1 excluded, 0 left": singleRun,
		"case1, untreated: 0 excluded, 0 left": newStudy(2)[:9], "there are no runs": nil,
	} {
		d := mustSucceed(DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, newTempDirectory(t)))
		if !strings.HasSuffix(d.Stop, expected) || d.Records.HasColumn("score") || d.Records.HasColumn(record.CriteriaColumn) {
			t.Errorf("got %q with %v, expected %q and no grade", d.Stop, d.Records.GetColumnNames(), expected)
		}
	}
	d := mustSucceed(DecideEligibility(t.Context(), buildRecords(newStudy(1)[:3]), Rules{Arms: []string{"untreated"}}, newTempDirectory(t)))
	assertEqual(t, strings.HasSuffix(d.Stop, "case0, untreated: 0 excluded, 0 left"), true)
}

func TestDecideEligibility_RejectsChangedDecision(t *testing.T) {
	directory := newTempDirectory(t)
	fixtures := newStudy(1)
	decide := func(fixtures []*gradedRecord, rules Rules) error {
		_, err := DecideEligibility(t.Context(), buildRecords(fixtures), rules, directory)
		return err
	}
	assertEqual(t, decide(fixtures, defaultRules), nil)
	first := directory.mustReadFile("eligibility.json")
	messages := "transcripts/case0/treated-run1.jsonl"
	assertEqual(t, strings.Contains(first, digest.ComputeHex(directory.mustReadFile(messages))), true)

	slices.Reverse(fixtures)
	assertEqual(t, decide(fixtures, defaultRules), nil)
	assertErrorContains(t, decide(fixtures[1:], defaultRules), "decided once")
	assertErrorContains(t, decide(fixtures, Rules{MaxExcluded: 1}), "decided once")
	assertErrorContains(t, decide(fixtures, Rules{Forbid: defaultRules.Forbid, MaxExcluded: 2}), "decided once")
	assertErrorContains(t, decide(append(fixtures, fixtures[0]), defaultRules), "two records")
	fixtures[0].Transcript[0].Content = "Something else."
	assertErrorContains(t, decide(fixtures, defaultRules), `now: {"item":"case0","arm":"untreated","repeat":3`)
	assertEqual(t, directory.mustReadFile("eligibility.json"), first)

	directory.mustWriteFile(messages, "{}\n")
	assertErrorContains(t, decide(newStudy(1), defaultRules), "treated-run1.jsonl was changed")
	directory.mustWriteFile("eligibility.json", `{"format":2}`)
	assertErrorContains(t, decide(newStudy(1), defaultRules), "upgrade evalsh")
}

func TestDecideEligibility_WritesNothingWithoutTranscripts(t *testing.T) {
	directory := newTempDirectory(t)
	withoutTranscripts := newStudy(1)
	for _, fixture := range withoutTranscripts {
		fixture.Transcript = nil
	}
	d := mustSucceed(DecideEligibility(t.Context(), buildRecords(withoutTranscripts), defaultRules, directory))
	assertEqual(t, strings.Contains(d.Stop, "--keep-temp") && d.Exclusions.Len() == 6 && !d.Records.HasColumn("score"), true)
	assertEqual(t, mustSucceed(DecideEligibility(t.Context(), buildRecords(newStudy(1)), defaultRules, directory)).Stop, "")
	_, err := DecideEligibility(t.Context(), buildRecords(withoutTranscripts), defaultRules, directory)
	assertErrorContains(t, err, "decided once")
}

func TestRestoreTraces_RequiresMatchingOutput(t *testing.T) {
	directory := newTempDirectory(t)
	fixtures := newStudy(1)
	fixtures[0].Extra = table.Dict{{Key: "trace", Value: `{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"Answer number 0 is here."}]}}` + "\n"}}
	mustSucceed(DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, directory))
	fixtures[0].Extra = nil
	fixtures[0].Transcript = nil
	assertEqual(t, mustSucceed(DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, directory)).Exclusions.Len(), 0)
	fixtures[0].Output = "Another study's answer."
	_, err := DecideEligibility(t.Context(), buildRecords(fixtures), defaultRules, directory)
	assertErrorContains(t, err, "its transcript is missing")
}

func TestEscapeFileName_ReturnsOnePathComponent(t *testing.T) {
	for name, expected := range map[string]string{"form-1": "form-1", "..": "%2E.", "a/b": "a%2Fb", `c:\d`: "c%3A%5Cd"} {
		assertEqual(t, escapeFileName(name), expected)
	}
	assertEqual(t, len(escapeFileName(strings.Repeat("é", 300))), 129)
}

func TestDecideEligibility_AppliesStopRuleToRealResults(t *testing.T) {
	results := sharedtest.GetPath(t, "real/claude-code/results/main")
	records := mustSucceed(traces.LoadRecords(t.Context(), vfs.New("."), results, traces.Options{Notify: func(string) {}}))
	d := mustSucceed(DecideEligibility(t.Context(), records, Rules{Forbid: []string{"evals"}, MaxExcluded: 1}, newTempDirectory(t)))
	assertEqual(t, strings.Count(d.Stop, "2 excluded, 0 left"), 10)
	assertEqual(t, formatColumn(mustSucceed(d.Records.FilterRows(t.Context(), "status", record.StatusValid)), "item"), "[skill skill skill skill]")
}
