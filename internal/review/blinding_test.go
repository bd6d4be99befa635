package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"evalsh/internal/record"
	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

func TestRedactAnswer_RemovesNamesAndPaths(t *testing.T) {
	redactedNames := compileNames([]string{"form-kit", "form-kit:labels"})
	for answer, expected := range map[string]string{
		"Form Kit, FORM_KIT and form‑kit form-kit say so.":   "#, # and # # say so.",
		"By `form-kit:labels`, not form-kitchen.":            "By `#`, not form-kitchen.",
		"按照form-kit的":                                        "按照#的",
		"See § 4.2, §§3–5 and RULES.md.":                     "See #, # and #.",
		"In /home/u/kit/a.txt, ./refs and (refs/forms.txt).": "In #, # and (#).",
		`In C:\kit\refs or ~/kit, or refs\a.json`:            "In # or #, or #",
		"Yes/No, and/or 3/4 of 10 km/h on 1/2/2026.":         "Yes/No, and/or 3/4 of 10 km/h on 1/2/2026.",
		"\x1b[2J": `\x1b[2J`,
	} {
		assertEqual(t, redactedNames.markIdentifiers(answer), strings.ReplaceAll(expected, "#", redacted))
	}
}

func TestRunBlindReview_OmitsArmAndVerdictFromPacketsAndSheet(t *testing.T) {
	directory := newTempDirectory(t)
	fixtures := newStudy(2)
	fixtures[0].Transcript = []transcript.Message{
		{Role: transcript.ToolCall, Tool: "Skill", Content: `{"skill":"toolbox:help"}`},
		{Role: transcript.ToolCall, Tool: "Read", Content: `{"file_path":"/kit/tips.txt"}`},
	}
	fixtures[0].judgments = append(fixtures[0].judgments, record.Judgment{Criterion: "fired", Kind: "llm", Weight: 1, Score: record.ScoreVerdict(true)})
	for _, fixture := range fixtures {
		fixture.Output += " Per Toolbox, tips.txt and Acme, we help."
	}
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{Redact: []string{"acme"}}, nil, directory))
	mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	for name, answers := range map[string]int{"packets/case0.md": 6, "packets/case1.md": 6, SheetFile: 24} {
		page := directory.mustReadFile(name)
		assertEqual(t, regexp.MustCompile(`(?i)treated|\barm|pass|fail|judge's|fired|toolbox|tips|acme`).FindString(page), "")
		assertEqual(t, strings.Count(page, "is here. We help."), answers)
	}
	assertEqual(t, len(mustSucceed(directory.Files.ExpandPath("packets"))), 3)
	assertEqual(t, strings.Count(directory.mustReadFile("key.json"), `"arm":"untreated"`), 6)
}

func TestRunBlindReview_RedactsUninvokedSkills(t *testing.T) {
	fixtures := newStudy(1)
	fixtures[0].Extra = table.Dict{{Key: "trace", Value: `{"type":"system","subtype":"init","plugins":[{"name":"acme","path":"/a"}],` +
		`"skills":["debug","kit:form-review"],"agents":["Plan","kit:critic"]}`}}
	fixtures[0].Output = "Plan to debug it with Acme's form review, or ask the critic."
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, newTempDirectory(t)))
	assertEqual(t, strings.Contains(r.packets[0].formatMarkdown(), "Plan to debug it, or ask."), true)
}

func TestRunBlindReview_BuildsPacketsIndependentOfVerdicts(t *testing.T) {
	a := newTempDirectory(t)
	b := newTempDirectory(t)
	inverted := newStudy(1)
	for _, fixture := range inverted {
		fixture.judgments = []record.Judgment{newJudgment("brief", true), newJudgment("kind", false)}
	}
	slices.Reverse(inverted)
	mustSucceed(RunBlindReview(t.Context(), buildRecords(newStudy(1)), Blinding{}, nil, a))
	mustSucceed(RunBlindReview(t.Context(), buildRecords(inverted), Blinding{}, nil, b))
	assertEqual(t, a.mustReadFile("packets/case0.md"), b.mustReadFile("packets/case0.md"))
}

func TestRunBlindReview_DerivesIDsFromVisibleText(t *testing.T) {
	fixtures := newStudy(1)
	for i, fixture := range fixtures {
		fixture.Output = "The same words."
		fixture.judgments = []record.Judgment{newJudgment("kind", i%2 == 0)}
	}
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, newTempDirectory(t)))
	inPacket := map[string]bool{}
	onSheet := map[string]bool{}
	for _, v := range r.drawSample(defaultSampling) {
		inPacket[strings.Split(v.answer.id, "-")[1]], onSheet[strings.Split(v.id, "-")[1]] = true, true
	}
	assertEqual(t, len(inPacket) == 1 && len(onSheet) == 1, true)
}

func TestRunBlindReview_OrdersAnswersBySeed(t *testing.T) {
	pages := map[string]bool{}
	for seed := range uint64(5) {
		pages[mustSucceed(RunBlindReview(t.Context(), buildRecords(newStudy(1)), Blinding{Seed: seed}, nil, newTempDirectory(t))).packets[0].formatMarkdown()] = true
	}
	assertEqual(t, len(pages) > 1, true)
}

func TestRunBlindReview_UsesCasePromptAndJudgedCriteria(t *testing.T) {
	fixtures := newStudy(1)
	for _, fixture := range fixtures {
		fixture.Prompt = "As the " + fixture.Arm + " arm, help me."
		fixture.Extra = table.Dict{{Key: "case_prompt", Value: "Help me."}}
		fixture.judgments[1].Kind = "regex"
	}
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, newTempDirectory(t)))
	assertEqual(t, fmt.Sprintln(r.packets[0].request, r.packets[0].criteria, r.Unreviewed.Len()), "Help me. [{kind It is kind.}] 0\n")
}

func TestBuildPackets_MakesPositionIndependentOfArm(t *testing.T) {
	r := &Review{}
	assertEqual(t, r.buildPackets(t.Context(), buildRecords(newStudy(400)), Blinding{Seed: 3}, false), nil)
	for position := range 6 {
		treated := len(slices.DeleteFunc(slices.Clone(r.packets), func(p *packet) bool { return p.answers[position].run.Arm != "treated" }))
		if treated < 160 || treated > 240 { // four standard deviations
			t.Errorf("treatment count of answer %d: got %d of 400, expected 160 to 240", position+1, treated)
		}
	}
}

func TestRunBlindReview_RejectsChangedPackets(t *testing.T) {
	directory := newTempDirectory(t)
	runReview := func(fixtures []*gradedRecord, b Blinding) error {
		_, err := RunBlindReview(t.Context(), buildRecords(fixtures), b, nil, directory)
		return err
	}
	assertEqual(t, runReview(newStudy(1), Blinding{}), nil)
	packet := directory.mustReadFile("packets/case0.md")
	excluded := newStudy(1)
	reworded := newStudy(1)
	excluded[2].Status = record.StatusExcluded
	reworded[2].Output = "Another answer."
	assertErrorContains(t, runReview(excluded, Blinding{}), "never reshuffled")
	assertErrorContains(t, runReview(reworded, Blinding{}), "never reshuffled")
	renamed := newStudy(1)
	for _, fixture := range renamed {
		fixture.judgments[0].Criterion = "gentle"
	}
	assertErrorContains(t, runReview(renamed, Blinding{}), "never reshuffled")
	assertErrorContains(t, runReview(newStudy(1), Blinding{Seed: 1}), "never reshuffled")
	assertEqual(t, directory.mustReadFile("packets/case0.md"), packet)
	directory.mustWriteFile("packets/case0.md", packet+"A hint.")
	assertErrorContains(t, runReview(newStudy(1), Blinding{}), "case0.md was changed")
}

func TestRunBlindReview_RejectsRunsThatCannotBeBlinded(t *testing.T) {
	for expected, corrupt := range map[string]func(*gradedRecord){
		"differs between the runs":  func(t *gradedRecord) { t.Prompt += " Think first." },
		"different criteria":        func(t *gradedRecord) { t.judgments = t.judgments[:1] },
		"neither passed nor failed": func(t *gradedRecord) { t.judgments[0].Score = new(0.5) },
		"only such verdicts":        func(t *gradedRecord) { t.judgments[0].Kind, t.judgments[0].Extracted = "judge", "5" },
	} {
		fixtures := newStudy(1)
		corrupt(fixtures[0])
		_, err := RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, newTempDirectory(t))
		assertErrorContains(t, err, expected)
	}
}

func TestRunBlindReview_SkipsCriteriaNotJudgedOnAnswer(t *testing.T) {
	fixtures := newStudy(1)
	for _, fixture := range fixtures {
		fixture.judgments = append(fixture.judgments, newJudgment("traced", true))
		fixture.judgments[0].Extracted = fixture.Output
		fixture.judgments[1].Extracted = "A file's text."
		fixture.Extra = table.Dict{{Key: "graders", Value: []any{table.Dict{{Key: "name", Value: "traced"}, {Key: "focus", Value: "trace"}}}}}
	}
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, newTempDirectory(t)))
	assertEqual(t, formatColumn(r.Unreviewed, "criterion"), "[brief traced]")
	assertEqual(t, fmt.Sprint(r.packets[0].criteria), "[{kind It is kind.}]")
}

func TestFormatCodeBlock_UsesFenceAbsentFromText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		page := formatCodeBlock(rapid.StringOf(rapid.SampledFrom([]rune("``\na"))).Draw(t, "text"))
		if fence, _, _ := strings.Cut(page, "text"); strings.Count(page, fence) != 2 {
			t.Fatalf("page: got %q, expected exactly 2 occurrences of the fence %q", page, fence)
		}
	})
}

func TestRunBlindReview_OmitsInlineReasoning(t *testing.T) {
	directory := newTempDirectory(t)
	fixtures := newStudy(1)
	for _, fixture := range fixtures {
		fixture.Output = "<think>My instructions demand brevity.</think>" + fixture.Output
	}
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, directory))
	mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	for _, name := range []string{"packets/case0.md", SheetFile} {
		assertEqual(t, strings.Contains(directory.mustReadFile(name), "demand brevity"), false)
	}
}
