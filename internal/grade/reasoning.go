package grade

import (
	"context"

	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// rawOutputColumn contains the output with its reasoning, in the rows that a function grader receives.
const rawOutputColumn = "raw_output"

// getAnswerText returns output without inline reasoning. It returns nil only for nil.
func getAnswerText(output []byte) []byte {
	_, answer := transcript.SplitReasoning(viewAsString(output))
	if len(answer) == len(output) {
		return output
	}
	return append([]byte{}, answer...)
}

// WithoutReasoning returns records as a function grader sees them: "output" has no inline reasoning,
// and "raw_output" is the original column. It returns records unchanged if "output" is not a string column.
func WithoutReasoning(ctx context.Context, records *table.Table) (*table.Table, error) {
	if !records.HasColumn("output") {
		return records, nil
	}
	outputs, err := records.GetColumn("output")
	if err != nil || outputs.Type.Kind != table.String {
		return records, err
	}
	chunks := make([]*table.Vector, records.CountChunks())
	err = records.ScanChunks(ctx, nil, func(chunk table.Chunk) error {
		vector, err := outputs.LoadChunk(chunk.Index)
		if err == nil {
			chunks[chunk.Index] = removeVectorReasoning(vector, outputs.Type)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if !records.HasColumn(rawOutputColumn) {
		records, err = records.WithColumn(rawOutputColumn, outputs)
		if err != nil {
			return nil, err
		}
	}
	return records.WithColumn("output", table.FromVectors(outputs.Type, chunks))
}

// removeVectorReasoning applies getAnswerText to each cell. It returns outputs itself if no cell changes.
func removeVectorReasoning(outputs *table.Vector, cellType table.Type) *table.Vector {
	hasReasoning := false
	for i := 0; i < outputs.Len && !hasReasoning; i++ {
		output := getCellText(outputs, i)
		hasReasoning = len(getAnswerText(output)) != len(output)
	}
	if !hasReasoning {
		return outputs
	}
	answers := table.NewVector(cellType)
	for i := range outputs.Len {
		if outputs.IsNull(i) {
			answers.Append(nil)
		} else {
			answers.Append(string(getAnswerText(outputs.GetBytes(i))))
		}
	}
	return answers
}
