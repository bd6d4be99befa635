package report

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evalsh/internal/estimate"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRow builds a row from alternating names and values.
func newRow(pairs ...any) (d table.Dict) {
	for i := 0; i < len(pairs); i += 2 {
		value := pairs[i+1]
		if n, ok := value.(int); ok {
			value = int64(n)
		}
		d = append(d, table.Entry{Key: pairs[i].(string), Value: value})
	}
	return d
}

func newTable(rows ...table.Dict) *table.Table { return mustSucceed(table.FromRows(rows)) }

var (
	claimNames = []string{"think-step-by-step", "permit-i-dont-know", "three-examples", "prompt-chaining", "cutoff-disclosure"}
	modelNames = []string{"openai/small", "openai/large"}
)

// newSyntheticRecords returns claims × 2 models × 2 arms × 2 repeats records of each item. The third claim
// is saturated, and the large model's treatment arm loses item 0 of the first to a failed call.
func newSyntheticRecords(claims, items int) *table.Table {
	random := rand.New(rand.NewPCG(1, 2))
	rates := [][2]float64{{0.35, 0.8}, {0.55, 0.6}, {1, 1}, {0.75, 0.35}, {0.4, 0.55}}
	var records []record.Record
	for i := range claims * items * 8 {
		repeat := i % 2
		arm := i / 2 % 2
		model := i / 4 % 2
		item := i / 8 % items
		claim := i / 8 / items
		answer, score := 17*item+3, 1.0
		if random.Float64() > rates[claim][arm] {
			answer, score = answer+10, 0
		}
		r := record.Record{
			Item: fmt.Sprintf("sum-%03d", item), Arm: []string{"control", "treatment"}[arm], Model: modelNames[model], Repeat: repeat,
			Status: record.StatusValid, Target: fmt.Sprint(17*item + 3), Score: &score, StopReason: "stop",
			Prompt:      fmt.Sprintf("A crate holds 17 pears. How many pears are in %d crates and a bag of 3?", item) + []string{"", "\nThink step by step."}[arm],
			Output:      []string{"", "Each crate holds 17 pears, so I multiply by the number of crates.\nThen I add the 3 in the bag.\n\n"}[arm] + fmt.Sprintf("There are %d pears.", answer),
			InputTokens: new(int64(30)), OutputTokens: new(int64(8 + 40*arm + random.IntN(30))), CostUSD: new(0.0002),
			Settings: newRow("temperature", 0.0), EffectiveSettings: newRow("temperature", float64(model)),
			Extra: newRow("claim", claimNames[claim], record.ExtractedColumn, fmt.Sprint(answer), record.ScoreMinColumn, 0.0, record.ScoreMaxColumn, 1.0),
		}
		if claim == 0 && item == 0 && model == 1 && arm == 1 {
			r.Status = record.StatusInvalid
			r.Reason = "the server answered 500"
			r.Output = ""
			r.Score = nil
		}
		records = append(records, r)
	}
	return mustSucceed(record.BuildTable(records))
}

func comparePaired(records *table.Table, by ...string) *table.Table {
	options := estimate.NewDefaultOptions()
	options.By = by
	return mustSucceed(estimate.ComparePaired(context.Background(), records, options))
}

func withVerdicts(results *table.Table) *table.Table {
	var verdicts []any
	for _, r := range mustSucceed(results.GetRows()) {
		low, _ := r.Get("low")
		high, _ := r.Get("high")
		switch saturated, _ := r.Get("saturated"); {
		case saturated == true:
			verdicts = append(verdicts, "Unobservable")
		case low.(float64) > 0:
			verdicts = append(verdicts, "Stable")
		case high.(float64) < 0:
			verdicts = append(verdicts, "Reversed")
		default:
			verdicts = append(verdicts, "In free drift")
		}
	}
	return mustSucceed(results.WithColumn("verdict", mustSucceed(table.FromValues(verdicts))))
}

func newSyntheticStudy(claims, items int) *Study {
	records := newSyntheticRecords(claims, items)
	return &Study{
		Name: "claims", Question: "Which prompting advice holds up on small models?", RegistrationStatus: Frozen,
		PlanID: "4f2a9c", PlanFile: "claims.star", Source: "plan(\"claims\")\n", VerifyCommand: "evalsh verify claims.star",
		Items:   []Item{{Name: "verdict", Table: withVerdicts(comparePaired(records, "claim", "model"))}},
		Records: []*table.Table{records},
	}
}

// newStudyWithProbe has two arms that agree, after a probe with other settings and another score.
func newStudyWithProbe() *Study {
	attempt := func(role, arm string, temperature, score float64) table.Dict {
		return newRow("item", "q", "role", role, "arm", arm, "status", "valid", "score", score, "settings", newRow("temperature", temperature), "effective_settings", newRow("temperature", temperature), "stop_reason", "max_tokens")
	}
	return &Study{Records: []*table.Table{
		newTable(attempt("probe", "control", 1, 0)),
		newTable(attempt("arm", "control", 0, 1), attempt("arm", "treatment", 0, 1)),
	}}
}

// writeTestReport writes the report of s to a temporary directory, and returns that directory.
func writeTestReport(t testing.TB, s *Study) string {
	t.Helper()
	dir := t.TempDir()
	if err := s.WriteReport(t.Context(), vfs.New(dir), "."); err != nil {
		t.Fatal(err)
	}
	return dir
}

func readReportFile(dir, name string) string {
	return string(mustSucceed(os.ReadFile(filepath.Join(dir, name))))
}

func assertText(t *testing.T, got, expected string) {
	t.Helper()
	expected = strings.TrimPrefix(expected, "\n")
	if got != expected {
		t.Errorf("got\n%s\nexpected\n%s", got, expected)
	}
}

func assertContains(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("output: got\n%s\nexpected substring %q", textfmt.TruncateBytes(got, 6000), part)
		}
	}
}
