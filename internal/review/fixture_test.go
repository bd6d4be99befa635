package review

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/vfs"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newTempDirectory(t *testing.T) Directory {
	dir := t.TempDir()
	return Directory{vfs.New(dir), dir}
}

func (f Directory) mustReadFile(name string) string {
	return string(mustSucceed(os.ReadFile(f.joinPath(name))))
}

func (f Directory) mustWriteFile(name, text string) {
	mustSucceed(0, f.Files.WriteFile(f.joinPath(name), []byte(text)))
}

// gradedRecord is a record with the columns that grading adds.
type gradedRecord struct {
	record.Record
	judgments []record.Judgment
}

func newJudgment(name string, passed bool) record.Judgment {
	return record.Judgment{Criterion: name, Kind: "llm", Text: "It is " + name + ".", Weight: 1, IsScored: true, Score: record.ScoreVerdict(passed), Reason: "the judge's own words"}
}

// newStudy returns caseCount cases with three runs in each arm. The judge passes "kind" and fails "brief".
func newStudy(caseCount int) (fixtures []*gradedRecord) {
	for i := range caseCount * 6 {
		output := fmt.Sprintf("Answer number %d is here.", i)
		fixtures = append(fixtures, &gradedRecord{record.Record{
			Item: fmt.Sprint("case", i/6), Arm: []string{"treated", "untreated"}[i/3%2], Repeat: i%3 + 1, Status: record.StatusValid,
			Prompt: "Help me.", Output: output, Transcript: []transcript.Message{{Role: transcript.Assistant, Content: output}},
		}, []record.Judgment{newJudgment("kind", true), newJudgment("brief", false)}})
	}
	return fixtures
}

func buildRecords(fixtures []*gradedRecord) *table.Table {
	var rows []table.Dict
	for _, t := range fixtures {
		r := t.Record
		if score, err := record.ComputeScore(t.judgments); err == nil && r.Status == record.StatusValid {
			r.Score = &score
		}
		rows = append(rows, append(r.ToRow(), table.Entry{Key: record.CriteriaColumn, Value: record.EncodeJudgments(t.judgments)}))
	}
	return mustSucceed(table.FromRows(rows))
}

func formatColumn(t *table.Table, name string) string {
	return fmt.Sprint(mustSucceed(mustSucceed(t.GetColumn(name)).GetValues()))
}

// formatReply returns a valid reply to p that passes the judgments for which passes returns true.
func formatReply(p *packet, passes func(a answer, criterion string) bool) string {
	var reply strings.Builder
	for _, a := range p.answers {
		for _, c := range p.criteria {
			rest := `"missing"}],"verdict":"FAIL"`
			if passes(a, c.name) {
				rest = `"met","quote":"is here"}],"verdict":"PASS"`
			}
			fmt.Fprintf(&reply, `{"answer":%q,"criterion":%q,"required":[{"element":"it","status":%s}`+"\n", a.id, c.name, rest)
		}
	}
	return fmt.Sprintf(`%s{"done":true,"count":%d,"problems":[]}`, &reply, p.countJudgments())
}

func passAll(answer, string) bool { return true }

func assertEqual[T comparable](t *testing.T, got, expected T) {
	t.Helper()
	if got != expected {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got the error %v, expected one with %q", err, expected)
	}
}
