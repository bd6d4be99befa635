// Package review validates a judged study in three independent steps: run eligibility, a blind review of the judge's
// verdicts, and a person's audit of both.
package review

import (
	"cmp"
	"fmt"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// runKey identifies a run.
type runKey struct {
	Item   string `json:"item"`
	Arm    string `json:"arm"`
	Repeat int64  `json:"repeat"`
}

func (p runKey) String() string { return fmt.Sprintf("%s, %s, run %d", p.Item, p.Arm, p.Repeat) }

func (p runKey) compareTo(q runKey) int {
	return cmp.Or(cmp.Compare(p.Item, q.Item), cmp.Compare(p.Arm, q.Arm), cmp.Compare(p.Repeat, q.Repeat))
}

// run is one record, with its nested columns decoded.
type run struct {
	runKey
	index      int // the row index in the table
	row        table.Dict
	status     string
	output     string
	trace      string // the agent's raw log, or ""
	transcript []transcript.Message
	judgments  []record.Judgment
}

// readRuns returns the records sorted by runKey, so that results do not depend on row order. Duplicate keys are an
// error.
func readRuns(records *table.Table) ([]*run, error) {
	if _, err := records.GetColumns([]string{"item", "arm", "status"}); err != nil && records.Len() > 0 {
		return nil, fmt.Errorf("%w; pass records from run_arms or load_traces", err)
	}
	rows, err := records.GetRows()
	if err != nil {
		return nil, err
	}
	runs := make([]*run, len(rows))
	for i, row := range rows {
		r := &run{index: i, row: row, status: getText(row, "status"), output: getText(row, "output"), trace: getText(row, "trace")}
		r.Item = getText(row, "item")
		r.Arm = getText(row, "arm")
		r.Repeat, _ = getValue(row, "repeat").(int64)
		if r.transcript, err = record.DecodeTranscript(getValue(row, "transcript")); err == nil {
			r.judgments, err = record.DecodeJudgments(getValue(row, record.CriteriaColumn))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.runKey, err)
		}
		runs[i] = r
	}
	slices.SortFunc(runs, func(a, b *run) int { return a.compareTo(b.runKey) })
	for i := 1; i < len(runs); i++ {
		if runs[i].runKey == runs[i-1].runKey {
			return nil, fmt.Errorf("two records are both %s; pass one model's records at a time, with a distinct repeat for each run", runs[i].runKey)
		}
	}
	return runs, nil
}

func getValue(row table.Dict, name string) any {
	value, _ := row.Get(name)
	return value
}

func getText(row table.Dict, name string) string {
	if value := getValue(row, name); value != nil {
		return table.FormatValue(value)
	}
	return ""
}

// buildTable returns a table with the columns names. Each row has one value per name.
func buildTable(rows [][]any, names ...string) (*table.Table, error) {
	dicts := make([]table.Dict, len(rows))
	for i, row := range rows {
		for k, value := range row {
			if n, isInt := value.(int); isInt {
				value = int64(n)
			}
			dicts[i] = append(dicts[i], table.Entry{Key: names[k], Value: value})
		}
	}
	return table.FromRows(dicts, names...)
}

// replaceCells returns a copy of records in which each row index in changes has new values in the columns names. A missing
// column is added.
func replaceCells(records *table.Table, changes map[int][]any, names ...string) (*table.Table, error) {
	for k, name := range names {
		values := make([]any, records.Len())
		if old, absent := records.GetColumn(name); absent == nil {
			var err error
			if values, err = old.GetValues(); err != nil {
				return nil, err
			}
		}
		for row, changed := range changes {
			values[row] = changed[k]
		}
		column, err := table.FromValues(values)
		if err == nil {
			records, err = records.WithColumn(name, column)
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}
