package judge

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/grade"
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

func gradeRows(t testing.TB, g *grade.Grader, send grade.SendFunc, rows ...table.Dict) []table.Dict {
	t.Helper()
	outcome, err := grade.GradeRecords(t.Context(), mustSucceed(table.FromRows(rows)), g, send)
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
