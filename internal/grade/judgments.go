package grade

import (
	"context"
	"errors"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// ListJudgments returns a row per judgment, preceded by the keys of its record and the columns in extraColumns. A
// record graded without criteria has one judgment.
func ListJudgments(ctx context.Context, records *table.Table, extraColumns []string) (*table.Table, error) {
	if !records.HasColumn("score") {
		return nil, errors.New(`records: got no "score" column, expected graded records; call grade first`)
	}
	var recordIndexes []int
	var rows []table.Dict
	hasCriteria := hasJudgments(records)
	err := ScanRows(ctx, records, func(row *Row) error {
		judgments, err := readJudgments(row, hasCriteria)
		for _, judgment := range judgments {
			recordIndexes = append(recordIndexes, row.Index)
			rows = append(rows, judgment.ToRow())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range (record.Judgment{}).ToRow() {
		names = append(names, e.Key)
	}
	result, err := table.FromRows(rows, names...)
	if err != nil {
		return nil, err
	}
	keys := slices.DeleteFunc([]string{"item", "arm", "model", "repeat"}, func(name string) bool { return !records.HasColumn(name) || slices.Contains(extraColumns, name) })
	keys = append(keys, extraColumns...)
	left, err := records.TakeRows(recordIndexes).GetColumns(keys)
	if err != nil {
		return nil, err
	}
	right, _ := result.GetColumns(names) // FromRows created these columns
	return table.New(append(keys, names...), append(left, right...))
}

func readJudgments(row *Row, hasCriteria bool) ([]record.Judgment, error) {
	status := row.GetText("status")
	if status == record.StatusInvalid || status == record.StatusExcluded {
		return nil, nil
	}
	if value := row.GetValue(record.CriteriaColumn); hasCriteria && value != nil {
		return record.DecodeJudgments(value)
	}
	j := record.Judgment{Criterion: defaultCriterionName, Weight: 1, IsScored: true, Extracted: row.GetText(record.ExtractedColumn), Reason: row.GetText("reason")}
	if score, ok := textfmt.ToFiniteNumber(row.GetValue("score")); ok {
		low, hasLow := textfmt.ToFiniteNumber(row.GetValue(record.ScoreMinColumn))
		high, hasHigh := textfmt.ToFiniteNumber(row.GetValue(record.ScoreMaxColumn))
		if scale := (Scale{low, high}); hasLow && hasHigh && scale != *NewUnboundedScale() {
			score = scale.normalizeScore(score)
		}
		j.Score = &score
	}
	return []record.Judgment{j}, nil
}
