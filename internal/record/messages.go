package record

import (
	"context"
	"fmt"
	"slices"

	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// ListMessages returns a row for each message of each record's transcript.
func ListMessages(ctx context.Context, records *table.Table) (*table.Table, error) {
	return expandTranscripts(ctx, records, []string{"position", "role", "content", "tool", "call_id", "is_error", "parent"},
		func(messages []transcript.Message) (rows [][]any) {
			for i, m := range messages {
				rows = append(rows, []any{int64(i + 1), m.Role, m.Content, convertText(m.Tool), convertText(m.CallID), m.IsError, convertText(m.Parent)})
			}
			return rows
		})
}

// ListToolCalls returns a row for each tool call of each record. The result column is None for a call without a result.
func ListToolCalls(ctx context.Context, records *table.Table) (*table.Table, error) {
	return expandTranscripts(ctx, records, []string{"position", "tool", "input", "result", "is_error", "call_id", "parent"},
		func(messages []transcript.Message) (rows [][]any) {
			pendingCalls := map[string][]int{} // some vendors reuse or omit call ids
			for i, m := range messages {
				switch calls := pendingCalls[m.CallID]; {
				case m.Role == transcript.ToolCall:
					pendingCalls[m.CallID] = append(calls, len(rows))
					rows = append(rows, []any{int64(i + 1), convertText(m.Tool), m.Content, nil, nil, convertText(m.CallID), convertText(m.Parent)})
				case m.Role == transcript.ToolResult && len(calls) > 0:
					rows[calls[0]][3] = m.Content
					rows[calls[0]][4] = m.IsError
					pendingCalls[m.CallID] = calls[1:]
				}
			}
			return rows
		})
}

// expandTranscripts returns the rows that buildRows derives from each transcript, with the columns names after the record's
// identifying columns.
func expandTranscripts(ctx context.Context, records *table.Table, names []string, buildRows func([]transcript.Message) [][]any) (*table.Table, error) {
	transcripts, err := records.GetColumn("transcript")
	if err != nil {
		return nil, err
	}
	var sourceRows []int
	values := make([][]any, len(names))
	for row := range records.Len() {
		value, err := transcripts.GetValue(row)
		if err != nil {
			return nil, err
		}
		messages, err := DecodeTranscript(value)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row+1, err)
		}
		for _, cells := range buildRows(messages) {
			sourceRows = append(sourceRows, row)
			for k, cell := range cells {
				values[k] = append(values[k], cell)
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	keys := slices.DeleteFunc([]string{"item", "arm", "model", "repeat"}, func(name string) bool { return !records.HasColumn(name) })
	columns, err := records.TakeRows(sourceRows).GetColumns(keys)
	if err != nil {
		return nil, err
	}
	for _, cells := range values {
		column, err := table.FromValues(cells)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	return table.New(slices.Concat(keys, names), columns)
}
