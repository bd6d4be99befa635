package suite

import (
	"fmt"
	"strings"
	"testing"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/grade/judge"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/vfs"
)

const (
	regexGrader = "---\ntype: regex\npattern: a\n---\n"
	yamlCase    = "schema_version: \"1.1\"\nname: c\nexecution: {prompt: Hi}\ngraders:\n"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readTestSuite loads a suite whose one case, c, has the given files.
func readTestSuite(t *testing.T, contents map[string]string) (*table.Table, []error) {
	t.Helper()
	fsys := vfs.New(t.TempDir())
	for name, content := range contents {
		if err := fsys.WriteFile("evals/c/"+name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	cases, caseErrors, err := ReadSuite(fsys, "evals")
	if err != nil {
		t.Fatal(err)
	}
	return cases, caseErrors
}

func TestReadSuite_PrefersPromptFileToYAML(t *testing.T) {
	cases, caseErrors := readTestSuite(t, map[string]string{
		"case.yaml":           "schema_version: \"1.1\"\nname: mine\nnovel: 1\nexecution: {prompt: Old, max_turns: 3, timeout_seconds: 9}\ngraders: [{name: z, type: llm, criteria: Good.}]",
		"prompt.md":           "\ufeff---\r\nmax_turns: 5\r\n---\r\n\r\nNew\r\n---\r\n{text}\r\n",
		"graders/a.md":        regexGrader,
		"graders/README.md":   "Notes.",
		"resources/prompt.md": "Material, not a case.",
	})
	got := table.FormatValue(mustSucceed(mustSucceed(cases.SelectColumns("id", "prompt", "max_turns", "timeout_seconds", "runs", "graders")).GetRow(0)))
	expected := `{"id": "mine", "prompt": "New\n---\n{text}", "max_turns": 5, "timeout_seconds": 9, "runs": 3, "graders": [` +
		`{"name": "z", "type": "llm", "weight": 1, "criteria": "Good.", "pattern": null}, {"name": "a", "type": "regex", "weight": 1, "criteria": null, "pattern": "a"}]}`
	if got != expected || len(caseErrors) > 0 || cases.Len() != 1 {
		t.Errorf("got %s, %v, expected 1 case, %s", got, caseErrors, expected)
	}
}

func TestReadSuite_ReportsInvalidCases(t *testing.T) {
	for expected, contents := range map[string]map[string]string{
		`line 2: no key "max_turn"`: {"prompt.md": "---\nmax_turn: 2\n---\nHi", "graders/a.md": regexGrader},
		"is not terminated":         {"prompt.md": "---\nruns: 2\nHi", "graders/a.md": regexGrader},
		"1 to 200":                  {"prompt.md": "---\nmax_turns: 201\n---\nHi", "graders/a.md": regexGrader},
		"no prompt":                 {"prompt.md": "---\n---\n", "graders/a.md": regexGrader},
		"no graders":                {"prompt.md": "Hi"},
		"schema_version":            {"case.yaml": "schema_version: \"2.0\"\nname: c"},
		`no grader type "regx"`:     {"case.yaml": yamlCase + "- {name: a, type: regx}"},
		`no key "tool"`:             {"case.yaml": yamlCase + "- {name: a, type: regex, pattern: a, tool: b}"},
		"above 0":                   {"case.yaml": yamlCase + "- {name: a, type: regex, pattern: a, weight: 0}"},
		"count:N":                   {"case.yaml": yamlCase + "- {name: a, type: regex, pattern: a, match: some}"},
		"two graders":               {"case.yaml": yamlCase + "- {name: a, type: regex, pattern: a}", "graders/a.md": regexGrader},
		"outside the suite":         {"case.yaml": yamlCase + "- {name: a, type: baseline, criteria: b, baseline_file: ../../other.jsonl}"},
	} {
		cases, caseErrors := readTestSuite(t, contents)
		if len(caseErrors) != 1 {
			t.Fatalf("got errors %v, expected one containing %q", caseErrors, expected)
		}
		if cases.Len() != 0 {
			t.Errorf("%s: got %d cases, expected 0", expected, cases.Len())
		}
		message := caseErrors[0].Error()
		if !strings.HasPrefix(message, "evals/c: ") || !strings.Contains(message, expected) {
			t.Errorf("got %q, expected an error for evals/c containing %q", message, expected)
		}
	}
}

// formatVerdicts grades a record by the given graders, under a judge that passes a text with "Paris" in it.
func formatVerdicts(t *testing.T, options Grading, r record.Record, graders ...string) (formatted string) {
	t.Helper()
	yaml := yamlCase
	for i, g := range graders {
		yaml += fmt.Sprintf("- {name: g%d, %s}\n", i, g)
	}
	reference := `{"type":"assistant","message":{"id":"m","role":"assistant","content":[{"type":"text","text":"Paris"}]}}`
	cases, caseErrors := readTestSuite(t, map[string]string{"case.yaml": yaml, "ref.jsonl": reference})
	if len(caseErrors) > 0 {
		t.Fatal(caseErrors)
	}
	options.Cases = cases
	r.Item = "c"
	r.Status = record.StatusValid
	outcome := mustSucceed(grade.GradeRecords(t.Context(), mustSucceed(record.BuildTable([]record.Record{r})), mustSucceed(options.NewGrader()), func(calls []dispatch.Call) (answers []dispatch.Answer, _ error) {
		for _, call := range calls {
			answers = append(answers, dispatch.Answer{Text: fmt.Sprintf(`{"pass": %v}`, strings.Contains(call.Request.Messages[1].Content, "Paris"))})
		}
		return answers, nil
	}))
	row := mustSucceed(outcome.Records.GetRow(0))
	value, _ := row.Get(record.CriteriaColumn)
	for _, j := range mustSucceed(record.DecodeJudgments(value)) {
		formatted += table.QuoteValue(table.DereferenceOrNil(j.Score)) + " "
	}
	score, _ := row.Get("score")
	return formatted + "= " + table.QuoteValue(score)
}

func TestNewGrader_AppliesEveryGraderType(t *testing.T) {
	agent := record.Record{
		Output: "Paris\nDone done.",
		Transcript: []transcript.Message{
			{Role: transcript.ToolCall, Tool: "Glob"}, {Role: transcript.ToolCall, Tool: "Write", Content: `{"path":"out/a.txt"}`},
			{Role: transcript.Assistant, Content: "Paris"}, {Role: transcript.Assistant, Content: "Done done."},
		},
		Extra: table.Dict{{Key: "trace", Value: "init"}, {Key: "files", Value: []any{table.Dict{{Key: "path", Value: "out/a.txt"}, {Key: "content", Value: "Paris"}}}}},
	}
	chat := record.Record{Output: "Paris", Transcript: []transcript.Message{{Role: transcript.System, Content: "init"}, {Role: transcript.Assistant, Content: "Paris"}}}
	for grader, expected := range map[string][2]string{
		`type: regex, pattern: Paris`:                                            {"0", "1"},
		`type: regex, pattern: done, flags: i, match: "count:2"`:                 {"1", "0"},
		`type: regex, pattern: init, target: trace`:                              {"1", "0"},
		`type: regex, pattern: ^out, target: files, match: not_contains`:         {"0", "1"},
		`type: regex, pattern: Paris, target: {source: file, path: out/a.txt}`:   {"1", "None"},
		`type: regex, pattern: "(?i)a"`:                                          {"None", "None"},
		`type: tool_used, tool: Write, input_match: a\.txt`:                      {"1", "0"},
		`type: tool_used, tool: Bash, max: 0`:                                    {"0", "0"},
		`type: tool_used, tool: Glob, min: 0, max: 0`:                            {"0", "1"},
		`type: tool_order, before: Glob, after: {tool: Write, input_match: out}`: {"1", "0"},
		`type: tool_order, before: Write, after: Glob`:                           {"0", "0"},
		`type: file_exists, path: "**/*.txt"`:                                    {"1", "0"},
		`type: file_exists, path: "*.txt", exists: false`:                        {"1", "1"},
		`type: llm, criteria: "Names {it}."`:                                     {"0", "1"},
		`type: llm, criteria: Good., focus: trace`:                               {"1", "1"},
		`type: baseline, criteria: Good., baseline_file: ref.jsonl`:              {"1", "1"},
	} {
		for i, r := range []record.Record{agent, chat} {
			if got := formatVerdicts(t, Grading{Judge: &judge.Judge{Votes: 3}}, r, grader); got != expected[i]+" = "+expected[i] {
				t.Errorf("{%s} on record %d: got %s, expected %s", grader, i, got, expected[i])
			}
		}
	}
}

func TestNewGrader_TruncatesMiddleOfLongJudgeInput(t *testing.T) {
	for _, c := range []struct {
		before, after int
		expected      string
	}{{79_995, 30_000, "1 = 1"}, {79_996, 30_000, "0 = 0"}, {90_000, 19_995, "1 = 1"}, {90_000, 19_996, "0 = 0"}} {
		r := record.Record{Output: strings.Repeat("é", c.before) + "Paris" + strings.Repeat("é", c.after)}
		if got := formatVerdicts(t, Grading{Judge: &judge.Judge{Votes: 1}}, r, "type: llm, criteria: Good."); got != c.expected {
			t.Errorf("%+v: got %s, expected %s", c, got, c.expected)
		}
	}
}

func TestNewGrader_LeavesIndicatorsUnscored(t *testing.T) {
	const passes, skill = "type: regex, pattern: a, weight: 3", "type: tool_used, tool: Skill"
	for _, c := range []struct {
		arm       string
		hasOneArm bool
		graders   []string
		expected  string
	}{
		{"with", false, []string{passes, skill}, "1 0 = 1"},
		{"without", false, []string{passes, skill}, "1 = 1"},
		{"with", false, []string{passes, "type: regex, pattern: z, arm: with-only"}, "1 0 = 1"},
		{"without", false, []string{passes, skill + ", arm: both"}, "1 0 = 0.75"},
		{"with", true, []string{passes, skill}, "1 0 = 0.75"},
		{"without", false, []string{skill}, "0 = 0"},
		{"with", false, []string{passes, "type: llm, criteria: Needs a judge."}, "1 None = None"},
	} {
		r := record.Record{Arm: c.arm, Output: "a", Transcript: []transcript.Message{{Role: transcript.Assistant, Content: "a"}}}
		if got := formatVerdicts(t, Grading{HasOneArm: c.hasOneArm}, r, c.graders...); got != c.expected {
			t.Errorf("%+v: got %s, expected %s", c, got, c.expected)
		}
	}
}
