package judge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"evalsh/internal/grade"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// verdictColumns are the columns that AddWinners sets.
var verdictColumns = []string{record.WinnerColumn, record.ConsistentColumn, record.WinnerLeftFirstColumn, record.WinnerRightFirstColumn}

// buildPairTable returns a row for each pair, with its keys and the columns in keep. Its verdict columns are None.
func buildPairTable(ctx context.Context, records *table.Table, matches *recordMatching, contestants []contestant, keep []string) (*table.Table, error) {
	rows := make([]table.Dict, len(matches.leftRows))
	for i := range rows {
		rows[i] = describePair(&contestants[matches.leftRows[i]], &contestants[matches.rightRows[i]])
	}
	pairs, err := table.FromRows(rows, append([]string{record.LeftColumn, record.RightColumn}, verdictColumns...)...)
	if err != nil {
		return nil, err
	}
	copied := slices.Clone(matches.keys)
	for _, name := range keep {
		groups, err := records.GroupBy(ctx, []string{name})
		if err != nil {
			return nil, fmt.Errorf("keep: %w", err)
		}
		for i, left := range matches.leftRows {
			if groups.IDs[left] != groups.IDs[matches.rightRows[i]] {
				return nil, fmt.Errorf("keep: got %q, which differs between the records with %s, expected a column of the case", name, records.FormatRowLabel(left, matches.keys))
			}
		}
		copied = appendUnique(copied, name)
	}
	if i := slices.IndexFunc(copied, func(name string) bool { return name == "score" || pairs.HasColumn(name) }); i >= 0 {
		return nil, fmt.Errorf("by, keep: got %q, which is also a column of the result; rename it first", copied[i])
	}
	copiedColumns, err := records.TakeRows(matches.leftRows).GetColumns(copied)
	if err != nil {
		return nil, err
	}
	pairColumns, _ := pairs.GetColumns(pairs.GetColumnNames()) // these columns exist
	return table.New(append(copied, pairs.GetColumnNames()...), append(copiedColumns, pairColumns...))
}

// describePair returns the columns of a pair that are known before it is judged. The pair has the status of a record
// that cannot be judged, and the stop reason of one that is truncated.
func describePair(left, right *contestant) table.Dict {
	status := record.StatusValid
	var reason, stopReason any
	var lengths [2]any
	for side, c := range []*contestant{left, right} {
		if c.status == record.StatusValid {
			lengths[side] = int64(utf8.RuneCountInString(c.answer))
		} else if status == record.StatusValid || c.status == record.StatusExcluded {
			status = c.status
			reason = table.FormatValue(c.player) + ": " + cmp.Or(c.reason, c.status)
		}
		if record.IsTruncated(c.stopReason) {
			stopReason = c.stopReason
		}
	}
	return table.Dict{
		{Key: record.LeftColumn, Value: left.player}, {Key: record.RightColumn, Value: right.player},
		{Key: record.LeftLengthColumn, Value: lengths[0]}, {Key: record.RightLengthColumn, Value: lengths[1]},
		{Key: "status", Value: status}, {Key: "reason", Value: reason}, {Key: "stop_reason", Value: stopReason},
		{Key: record.RoleColumn, Value: record.RoleJudge},
	}
}

var winnersByScore = map[any]any{1.0: record.LeftColumn, 0.5: record.Tie, 0.0: record.RightColumn}

// AddWinners sets the verdict columns of graded, which is Pairs.Table as graded by Pairs.Grader.
func AddWinners(ctx context.Context, graded *table.Table) (*table.Table, error) {
	values := make([][]any, len(verdictColumns))
	err := grade.ScanRows(ctx, graded, func(row *grade.Row) error {
		judgments, err := record.DecodeJudgments(row.GetValue(record.CriteriaColumn))
		var winnersByOrder [2]any
		for order, judgment := range judgments {
			winnersByOrder[order] = winnersByScore[table.DereferenceOrNil(judgment.Score)]
		}
		winner := winnersByScore[row.GetValue("score")]
		var isConsistent any
		if winner != nil {
			isConsistent = winnersByOrder[0] == winnersByOrder[1]
		}
		for i, value := range []any{winner, isConsistent, winnersByOrder[0], winnersByOrder[1]} {
			values[i] = append(values[i], value)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, name := range verdictColumns {
		column, _ := table.FromValues(values[i]) // strings, bools and None are valid cells
		if graded, err = graded.WithColumn(name, column); err != nil {
			return nil, err
		}
	}
	return graded.DropColumns(record.ExtractedColumn, record.UnextractedColumn)
}
