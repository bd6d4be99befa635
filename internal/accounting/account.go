// Package accounting summarizes records: the status of each attempt, the conditions under which it ran, and its cost.
package accounting

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

var statuses = []string{record.StatusValid, record.StatusInvalid, record.StatusUngraded, record.StatusExcluded}

// readStatuses returns each row's index in statuses. Without a status column, a row is invalid if its score is None
// or, without a score column, if record.CheckValidity rejects it.
func readStatuses(ctx context.Context, records *table.Table) ([]uint8, error) {
	names := records.FilterColumnNames("status", "score", "output", "error")
	if len(names) == 0 {
		return nil, fmt.Errorf("the table has no status, score or output column; expected records, as run_arms and load_traces return")
	}
	if names[0] != "output" {
		names = names[:1]
	}
	codes := make([]uint8, records.Len())
	return codes, records.ScanChunks(ctx, names, func(chunk table.Chunk) error {
		for i := range chunk.Len {
			status := getStatus(names, chunk.Vectors, i)
			code := slices.Index(statuses, status)
			if code < 0 {
				return fmt.Errorf("row %d: got status %q, expected valid, invalid, ungraded or excluded", chunk.Start+i+1, status)
			}
			codes[chunk.Start+i] = uint8(code)
		}
		return nil
	})
}

func getStatus(names []string, vectors []*table.Vector, i int) string {
	getText := func(v *table.Vector) []byte {
		if v.Kind == table.String && !v.IsNull(i) {
			return v.GetBytes(i)
		}
		return []byte(table.FormatValue(v.GetValue(i)))
	}
	switch first := vectors[0]; {
	case names[0] == "status":
		return string(getText(first))
	case names[0] == "output":
		var failure []byte
		if len(vectors) > 1 {
			failure = getText(vectors[1])
		}
		status, _ := record.CheckValidity(getText(first), failure, false)
		return status
	case first.IsNull(i) == (names[0] == "score"):
		return record.StatusInvalid
	}
	return record.StatusValid
}

// statusCounts accumulates one row of the result of CountAttempts.
type statusCounts struct {
	countsByStatus [4]int
	truncatedCount int
	cost           accumulator
	reasonCounts   map[uint32]int
	mainReasonCode uint32 // the code of the most frequent reason among the records that are not valid
}

// CountAttempts returns, for each value of the columns by, the number of records by status, with their cost and most
// frequent failure reason. A nil by groups by model and arm.
func CountAttempts(ctx context.Context, records *table.Table, by []string) (*table.Table, error) {
	by = getGroupKeys(records, by)
	groups, err := records.GroupBy(ctx, by)
	if err != nil {
		return nil, err
	}
	status, statusErr := readStatuses(ctx, records)
	stops, stopErr := encodeColumn(ctx, records, "stop_reason")
	reasons, reasonErr := encodeColumn(ctx, records, "reason")
	costs, costErr := readNumbers(ctx, records, "cost_usd")
	if err := cmp.Or(statusErr, stopErr, reasonErr, costErr); err != nil {
		return nil, err
	}
	isTruncated := make([]bool, len(stops.values))
	for code, stop := range stops.values {
		isTruncated[code] = record.IsTruncated(table.FormatValue(stop))
	}
	counts := make([]statusCounts, len(groups.FirstRows))
	for row, group := range groups.IDs {
		groupCounts := &counts[group]
		groupCounts.countsByStatus[status[row]]++
		groupCounts.cost.addTerm(costs[row])
		if isTruncated[stops.codes[row]] {
			groupCounts.truncatedCount++
		}
		if statuses[status[row]] != record.StatusValid {
			groupCounts.addReason(reasons.codes[row])
		}
	}
	rows := make([]table.Dict, len(counts))
	for group, groupCounts := range counts {
		rows[group], err = getKeyRow(records, by, groups.FirstRows[group])
		if err != nil {
			return nil, err
		}
		rows[group] = append(rows[group], groupCounts.buildRow(reasons)...)
	}
	return table.FromRows(rows, slices.Concat(by, []string{"attempted"}, statuses)...)
}

// SummarizeAttempts is CountAttempts by model and arm, without coverage and the optional columns that are all zero or
// None.
func SummarizeAttempts(ctx context.Context, records *table.Table) (*table.Table, error) {
	account, err := CountAttempts(ctx, records, nil)
	if err != nil {
		return nil, err
	}
	emptyColumns := []string{"coverage"}
	for _, name := range []string{"cut_off", "cost_usd", "main_reason"} {
		column, err := encodeColumn(ctx, account, name)
		if err != nil {
			return nil, err
		}
		if text := table.FormatValue(column.values[0]); len(column.values) == 1 && (text == "" || text == "0") {
			emptyColumns = append(emptyColumns, name)
		}
	}
	return account.DropColumns(emptyColumns...)
}

func (counts *statusCounts) addReason(code uint32) {
	if counts.reasonCounts == nil {
		counts.reasonCounts = map[uint32]int{}
	}
	counts.reasonCounts[code]++
	if counts.reasonCounts[code] > counts.reasonCounts[counts.mainReasonCode] {
		counts.mainReasonCode = code
	}
}

func (counts *statusCounts) buildRow(reasons dictionaryColumn) table.Dict {
	row := table.Dict{}
	attempted := 0
	for code, n := range counts.countsByStatus {
		row = append(row, table.Entry{Key: statuses[code], Value: n})
		attempted += n
	}
	var reason any
	if counts.reasonCounts != nil {
		reason = reasons.values[counts.mainReasonCode]
	}
	return append(row, table.Dict{
		{Key: "attempted", Value: attempted},
		{Key: "coverage", Value: float64(counts.countsByStatus[0]) / float64(attempted)},
		{Key: "cut_off", Value: counts.truncatedCount},
		{Key: "cost_usd", Value: counts.cost.getTotal()},
		{Key: "main_reason", Value: reason},
	}...)
}
