package grade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"evalsh/internal/dispatch"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// Outcome is the graded records, with the number that are ungraded and the reason of the first of those.
type Outcome struct {
	Records       *table.Table
	UngradedCount int
	Reason        string
	// MissingContextCount counts the records whose judge received no question, because none is known to be shared by their
	// arms.
	MissingContextCount int
}

// GradeRecords scores the records whose status is valid or ungraded, and replaces every column of an earlier grading.
// It calls send once if grader needs calls, and otherwise never.
func GradeRecords(ctx context.Context, records *table.Table, grader *Grader, send SendFunc) (Outcome, error) {
	grading, err := StartGrading(ctx, records, grader)
	if err != nil {
		return Outcome{}, err
	}
	var answers []dispatch.Answer
	if len(grading.Calls) > 0 {
		if answers, err = send(grading.Calls); err != nil {
			return Outcome{}, err
		}
	}
	return grading.FinishGrading(answers)
}

// Grading is a table whose records have been checked, and whose scores may depend on the answers to Calls.
type Grading struct {
	Calls []dispatch.Call // distinct

	records  *table.Table
	scale    *Scale
	builders []*scoreBuilder
}

// StartGrading is the part of GradeRecords that precedes the calls. Only this part invokes grader.Check.
func StartGrading(ctx context.Context, records *table.Table, grader *Grader) (*Grading, error) {
	records, err := removeGradeColumns(records)
	if err != nil {
		return nil, err
	}
	if err := checkColumns(records, grader); err != nil {
		return nil, err
	}
	cache := &tableCache{ctx: ctx}
	builders := make([]*scoreBuilder, records.CountChunks())
	err = scanChunks(ctx, records, grader.IsSerial, func(chunk table.Chunk) (err error) {
		builders[chunk.Index], err = gradeChunk(ctx, &Row{table: records, chunk: chunk, cache: cache}, grader)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Grading{Calls: listDistinctCalls(builders), records: records, scale: grader.Scale, builders: builders}, nil
}

// FinishGrading returns the graded records, given the answers to g.Calls in order. It must be called at most once.
func (g *Grading) FinishGrading(answers []dispatch.Answer) (outcome Outcome, err error) {
	for _, builder := range slices.Backward(g.builders) {
		for _, group := range builder.groups {
			group.answers = answers[group.callOffset:][:group.request.VoteCount]
		}
		outcome.MissingContextCount += builder.countWithoutContext()
		builder.resolvePendingResults()
		if builder.ungradedCount > 0 {
			outcome.UngradedCount += builder.ungradedCount
			outcome.Reason = builder.firstUngradedReason
		}
	}
	outcome.Records, err = addGradeColumns(g.records, g.builders, g.scale)
	return outcome, err
}

func checkColumns(records *table.Table, grader *Grader) error {
	if !records.HasColumn("status") && !records.HasColumn("transcript") {
		if _, err := records.GetColumn("output"); err != nil {
			return fmt.Errorf("%w; grading reads the answers from \"output\", so rename the column that contains them", err)
		}
	}
	for _, name := range grader.RequiredColumns {
		column, err := records.GetColumn(name)
		if err != nil {
			return fmt.Errorf("graders.%s: %w", grader.Kind, err)
		}
		if name == "target" && column.Type.Kind == table.Null && records.HasColumn(record.SharedInputsColumn) {
			return fmt.Errorf(`graders.%s: the cases have no target; pass the column of expected answers, as in target = "answer"`, grader.Kind)
		}
	}
	return nil
}

// scanChunks is Table.ScanChunks, but in order and on the caller's goroutine if isSerial is set.
func scanChunks(ctx context.Context, records *table.Table, isSerial bool, visit func(table.Chunk) error) error {
	if !isSerial {
		return records.ScanChunks(ctx, nil, visit)
	}
	chunks := make([]table.Chunk, records.CountChunks())
	err := records.ScanChunks(ctx, nil, func(chunk table.Chunk) error {
		chunks[chunk.Index] = chunk
		return nil
	})
	for i := 0; i < len(chunks) && err == nil; i++ {
		err = visit(chunks[i])
	}
	return err
}

// ScanRows calls visit on each record in order, on the caller's goroutine, until visit returns an error. The row has no Output or cache, and is valid only during the call.
func ScanRows(ctx context.Context, records *table.Table, visit func(*Row) error) error {
	return scanChunks(ctx, records, true, func(chunk table.Chunk) error {
		row := &Row{table: records, chunk: chunk}
		for ; row.rowIndex < chunk.Len; row.rowIndex++ {
			row.Index = chunk.Start + row.rowIndex
			if err := visit(row); err != nil {
				return row.wrapError(err)
			}
		}
		return errors.Join(row.err, context.Cause(ctx))
	})
}

func gradeChunk(ctx context.Context, row *Row, grader *Grader) (*scoreBuilder, error) {
	builder := newScoreBuilder(row.chunk.Len)
	filter := newValidityFilter(row)
	for row.rowIndex = 0; row.rowIndex < row.chunk.Len && row.err == nil; row.rowIndex++ {
		if grader.fastPath != nil {
			if grader.fastPath(row, builder, filter.isValid); row.rowIndex == row.chunk.Len {
				break
			}
		}
		if row.rowIndex%16 == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		row.Index = row.chunk.Start + row.rowIndex
		row.Output = getCellText(filter.output, row.rowIndex)
		if !filter.isValid[row.rowIndex] {
			status, reason, err := filter.getStatus(row)
			if err != nil {
				return nil, row.wrapError(err)
			}
			if status != record.StatusValid {
				builder.addSkippedRow(row.rowIndex, status, reason)
				continue
			}
		}
		outputLength := len(row.Output)
		row.Output = getAnswerText(row.Output)
		if len(row.Output) == 0 && outputLength > 0 && !hasToolCalls(row) {
			status, reason := record.CheckValidity(nil, nil, false) // as on a server that returns reasoning separately
			builder.addSkippedRow(row.rowIndex, status, reason)
			continue
		}
		result, err := grader.Check(row)
		if err != nil {
			return nil, row.wrapError(err)
		}
		builder.addResult(row.rowIndex, &result)
	}
	if len(builder.groups) == 0 {
		builder.resolvePendingResults()
	}
	return builder, row.err
}

func (r *Row) wrapError(err error) error {
	if item := r.GetText("item"); item != "" {
		return fmt.Errorf("row %d (item %q): %w", r.Index, item, err)
	}
	return fmt.Errorf("row %d: %w", r.Index, err)
}

// validityFilter is the columns of a chunk that determine which records are graded.
type validityFilter struct {
	status, output *table.Vector
	isValid        []bool // true if the record is valid without a call of getStatus
}

// newValidityFilter reads the last byte of every output in one loop, so that their CPU cache misses overlap.
func newValidityFilter(row *Row) validityFilter {
	filter := validityFilter{row.getVector("status"), row.getVector("output"), make([]bool, row.chunk.Len)}
	if filter.output.Kind != table.String {
		return filter
	}
	failure := row.getVector("error")
	for i := range filter.isValid {
		if text := filter.output.GetBytes(i); len(text) > 0 && failure.IsNull(i) && !filter.output.IsNull(i) && (filter.status.IsNull(i) || string(getCellText(filter.status, i)) == record.StatusValid) {
			filter.isValid[i] = text[len(text)-1]-'!' <= '~'-'!'
		}
	}
	return filter
}

// getStatus returns record.StatusValid for a record to grade, or else the status and reason that it retains.
func (filter validityFilter) getStatus(row *Row) (status, reason string, err error) {
	switch status := getCellText(filter.status, row.rowIndex); string(status) {
	case "":
	case record.StatusValid, record.StatusUngraded:
		return record.StatusValid, "", nil
	case record.StatusInvalid, record.StatusExcluded:
		return string(status), row.GetText("reason"), nil
	default:
		return "", "", fmt.Errorf("got status %q, expected valid, invalid, ungraded or excluded; rename the column if it has another meaning", status)
	}
	answer := row.Output
	failure := getCellText(row.getVector("error"), row.rowIndex)
	switch string(failure) {
	case "false", "False", "FALSE", "0", "0.0": // the column is a flag
		failure = nil
	}
	if answer == nil && !row.HasColumn("output") {
		if messages, _ := row.GetValue("transcript").([]any); len(messages) > 0 {
			answer = []byte("a transcript")
		}
	}
	status, reason = record.CheckValidity(answer, failure, hasToolCalls(row))
	return status, reason, nil
}

// hasToolCalls reports whether row's transcript ends in tool calls, which are valid without an output.
func hasToolCalls(row *Row) bool {
	if !row.HasColumn("transcript") {
		return false
	}
	messages, _ := record.DecodeTranscript(row.GetValue("transcript")) // a malformed transcript shows no tool call
	return record.HasToolCalls(messages)
}
