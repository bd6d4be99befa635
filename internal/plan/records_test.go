package plan

import (
	"slices"
	"testing"

	"evalsh/internal/table"
)

func TestSelectLatestRecords_CountsEachAttemptOnce(t *testing.T) {
	requireTable := func(result *table.Table, err error) *table.Table {
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	newRecords := func(arm string) *table.Table {
		var rows []table.Dict
		for _, item := range []string{"a", "b", "c"} {
			rows = append(rows, table.Dict{{Key: "item", Value: item}, {Key: "arm", Value: arm}, {Key: "source", Value: arm + ".log"}, {Key: "output", Value: arm + item}})
		}
		return requireTable(table.FromRows(rows))
	}
	control, treatment := newRecords("control"), newRecords("treatment")
	for name, c := range map[string]struct {
		gradedRecords []*table.Table
		expected      []int // the rows of each table in the report
	}{
		"as made":      {[]*table.Table{control, treatment}, []int{3, 3}},
		"stacked":      {[]*table.Table{requireTable(table.ConcatTables(t.Context(), control, treatment))}, []int{6}},
		"filtered":     {[]*table.Table{control.TakeFirstRows(2)}, []int{1, 3, 2}},
		"graded twice": {[]*table.Table{control, control}, []int{3, 3}},
		"renamed":      {[]*table.Table{requireTable(control.WithConstant("arm", "base"))}, []int{3, 3}},
		"narrowed":     {[]*table.Table{requireTable(control.DropColumns("source"))}, []int{3, 3}},
		"unrelated":    {[]*table.Table{newRecords("third")}, []int{3, 3, 3}},
	} {
		r := &Results{env: &environment{tasks: newTaskQueue()}}
		r.TrackRecords(nil, control)
		r.TrackRecords(nil, treatment)
		for _, from := range c.gradedRecords {
			r.TrackRecords(from, requireTable(from.WithConstant("score", 1.0)))
		}
		if err := r.env.tasks.WaitForTasks(); err != nil {
			t.Fatal(err)
		}
		latest, err := selectLatestRecords(t.Context(), r.records)
		var got []int
		for _, set := range latest {
			got = append(got, set.Len())
		}
		if err != nil || !slices.Equal(got, c.expected) {
			t.Errorf("%s: got %v and %v, expected %v", name, got, err, c.expected)
		}
	}
}

func TestSelectLatestRecords_CountsOverlappingLoadsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		loads    [][]string // the source of each row of each load
		expected int
	}{
		"same file":       {[][]string{{"a", "a"}, {"a", "a"}}, 2},
		"file, directory": {[][]string{{"b", "b"}, {"a", "b", "b"}}, 3},
		"different files": {[][]string{{"a", "a"}, {"b", "b"}}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			r := &Results{env: &environment{tasks: newTaskQueue()}}
			for _, sources := range c.loads {
				var rows []table.Dict
				for _, source := range sources {
					rows = append(rows, table.Dict{{Key: "item", Value: "q"}, {Key: "source", Value: source}, {Key: "output", Value: "4"}})
				}
				records, err := table.FromRows(rows)
				if err != nil {
					t.Fatal(err)
				}
				r.TrackLoadedRecords(records)
			}
			if err := r.env.tasks.WaitForTasks(); err != nil {
				t.Fatal(err)
			}
			latest, err := selectLatestRecords(t.Context(), r.records)
			rowCount := 0
			for _, records := range latest {
				rowCount += records.Len()
			}
			if err != nil || rowCount != c.expected {
				t.Errorf("got %d rows and error %v, expected %d rows", rowCount, err, c.expected)
			}
		})
	}
}
