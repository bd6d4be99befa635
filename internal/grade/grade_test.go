package grade

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/pattern"
	"evalsh/internal/table"
)

func newDict(pairs ...any) (d table.Dict) {
	for i := 0; i < len(pairs); i += 2 {
		d = append(d, table.Entry{Key: pairs[i].(string), Value: pairs[i+1]})
	}
	return d
}

func getCell(row table.Dict, name string) any {
	value, _ := row.Get(name)
	return value
}

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gradeRows(t testing.TB, g *Grader, rows ...table.Dict) []table.Dict {
	t.Helper()
	outcome, err := GradeRecords(t.Context(), mustSucceed(table.FromRows(rows)), g, nil)
	if err != nil {
		t.Fatal(err)
	}
	return mustSucceed(outcome.Records.GetRows())
}

func expectColumn(t *testing.T, rows []table.Dict, name string, expected ...any) {
	t.Helper()
	var got []any
	for _, row := range rows {
		got = append(got, getCell(row, name))
	}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", name, diff)
	}
}

func TestGradeRecords_NeverScoresFailedCall(t *testing.T) {
	rows := gradeRows(t, NewNumberGrader(target, Tolerance{}),
		newDict("output", "1", "target", 1, "error", 0), newDict("output", "2", "target", 1, "error", false), newDict("output", "", "target", 1),
		newDict("output", nil, "target", 1), newDict("output", "1", "target", 1, "error", "timeout"), newDict("output", "1"))
	expectColumn(t, rows, "status", "valid", "valid", "invalid", "invalid", "invalid", "ungraded")
	expectColumn(t, rows, "score", 1.0, 0.0, nil, nil, nil, nil)
	expectColumn(t, rows, "reason", nil, reasonMismatch, "empty output", "empty output", "timeout", reasonNoTarget)
	expectColumn(t, rows, "extracted", "1", "2", nil, nil, nil, nil)
	expectColumn(t, rows, "unextracted", false, false, nil, nil, nil, nil)
}

func TestGradeRecords_GradesOnlyValidAndUngradedRecords(t *testing.T) {
	var rows []table.Dict
	for _, status := range []any{"valid", "ungraded", "invalid", "excluded", nil} {
		rows = append(rows, newDict("status", status, "reason", "old", "score", 0.5, "output", "a"))
	}
	rows = gradeRows(t, NewExactGrader(Target{Value: "a"}, false), append(rows, newDict("status", "valid"))...)
	expectColumn(t, rows, "status", "valid", "valid", "invalid", "excluded", "valid", "ungraded")
	expectColumn(t, rows, "score", 1.0, 1.0, nil, nil, 1.0, nil)
	expectColumn(t, rows, "reason", nil, nil, "old", "old", nil, ReasonNoOutput)
}

func TestToolUsed_NeverPassesEmptyTranscript(t *testing.T) {
	never := NewToolUsedGrader(Call{Tool: "Bash"}, 0, 0)
	assistantMessage, toolCallMessage := newDict("role", "assistant", "content", "Bash"), newDict("role", "tool_call", "tool", "Bash")
	rows := gradeRows(t, never,
		newDict("output", nil, "transcript", []any{}), newDict("output", "done", "transcript", []any{}), newDict("output", "done"),
		newDict("output", "done", "transcript", []any{assistantMessage}), newDict("output", "done", "transcript", []any{toolCallMessage, assistantMessage}))
	expectColumn(t, rows, "status", "invalid", "ungraded", "ungraded", "valid", "valid")
	expectColumn(t, rows, "score", nil, nil, nil, 1.0, 0.0)
	expectColumn(t, gradeRows(t, never, newDict("transcript", []any{}), newDict("transcript", []any{assistantMessage})), "status", "invalid", "valid")
}

func TestGradeRecords_RejectsMalformedRecords(t *testing.T) {
	for expected, row := range map[string]table.Dict{
		`no column "output"`:        newDict("answer", "1", "target", 1),
		`did you mean "targets"`:    newDict("output", "1", "targets", 1),
		`row 0: got status "ready"`: newDict("output", "1", "target", 1, "status", "ready"),
	} {
		if _, err := GradeRecords(t.Context(), mustSucceed(table.FromRows([]table.Dict{row})), NewExactGrader(target, false), nil); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

// newLongOutputs returns rowCount records with outputs of about 550 bytes, of which every third is correct.
func newLongOutputs(rowCount int) *table.Table {
	reasoning := strings.Repeat("first we add the naïve sum, then carry 数 and check again = 123\n", 8)
	outputs, targets := make([]any, rowCount), make([]any, rowCount)
	for i := range rowCount {
		outputs[i], targets[i] = fmt.Sprintf("%sSo: The answer is %d.", reasoning, i*7919%100_000+i%3), fmt.Sprint(i*7919%100_000)
	}
	return mustSucceed(table.New([]string{"output", "target"}, []*table.Column{mustSucceed(table.FromValues(outputs)), mustSucceed(table.FromValues(targets))}))
}

func TestGradeRecords_PreservesRowOrderAcrossChunks(t *testing.T) {
	records := newLongOutputs(2*table.ChunkRows + 5)
	next := 0
	inOrder := NewFunctionGrader(nil, func(r *Row) (Result, error) {
		if next++; r.Index != next-1 {
			return Result{}, errors.New("out of order")
		}
		return NewVerdictResult(r.Index%3 == 0, nil, ""), nil
	})
	for _, g := range []*Grader{NewNumberGrader(target, Tolerance{}), inOrder, mustSucceed(NewCriteriaGrader([]Criterion{{Name: "n", Grader: NewNumberGrader(target, Tolerance{}), Weight: 2, IsScored: true}}))} {
		for i, score := range mustSucceed(mustSucceed(GradeRecords(t.Context(), records, g, nil)).Records.GetFloats(t.Context(), "score")) {
			if (score == 1) != (i%3 == 0) {
				t.Fatalf("%s, row %d: got the score %v, expected 1 only in every third row", g.Kind, i, score)
			}
		}
	}
}

func TestGradeRecords_StopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	checked := 0
	_, err := GradeRecords(ctx, newLongOutputs(1000), NewFunctionGrader(nil, func(*Row) (Result, error) {
		checked++
		cancel()
		return Result{}, nil
	}), nil)
	if !errors.Is(err, context.Canceled) || checked > 100 {
		t.Errorf("got %v after %d records, expected context.Canceled within 100 records", err, checked)
	}
}

func BenchmarkGrade(b *testing.B) {
	const rows = 2 * table.ChunkRows
	records := newLongOutputs(rows)
	for _, g := range []*Grader{
		NewNumberGrader(target, Tolerance{}),
		NewRegexGrader(mustSucceed(pattern.CompilePython(`answer is (-?\d+)`, 0, pattern.AnchorNone)), target, false, false),
		NewRegexGrader(mustSucceed(pattern.CompilePython(`(\d+)\.$`, 0, pattern.AnchorNone)), target, false, false),
		NewContainsGrader(target, false, true),
		mustSucceed(NewCriteriaGrader([]Criterion{{Name: "n", Grader: NewNumberGrader(target, Tolerance{}), Weight: 1, IsScored: true}})),
	} {
		b.Run(g.Kind, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustSucceed(GradeRecords(b.Context(), records, g, nil))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows, "ns/row")
		})
	}
}

func TestToolGraders_LeaveCommandAgentUngraded(t *testing.T) {
	messages := []any{newDict("role", "user", "content", "Q"), newDict("role", "assistant", "content", "A")}
	for name, g := range map[string]*Grader{
		"max 0": NewToolUsedGrader(Call{Tool: "x"}, 0, 0), "min 1": NewToolUsedGrader(Call{Tool: "x"}, 1, 9), "order": NewToolOrderGrader(Call{Tool: "x"}, Call{Tool: "y"}),
	} {
		t.Run(name, func(t *testing.T) {
			rows := gradeRows(t, g,
				newDict("output", "A", "transcript", messages, "trace", nil, "files", []any{}),
				newDict("output", "A", "transcript", messages, "trace", "{}", "files", []any{}),
				newDict("output", "A", "transcript", messages))
			expectColumn(t, rows, "status", "ungraded", "valid", "valid")
		})
	}
}
