package grade

import (
	"errors"
	"fmt"

	"evalsh/internal/pattern"
	"evalsh/internal/record"
	"evalsh/internal/transcript"
)

// Call selects the calls of a tool, including failed calls and those of subagents.
type Call struct {
	Tool  string
	Input *pattern.Pattern // must occur in the input's compact JSON, if set
}

func (c Call) String() string {
	if c.Input == nil {
		return c.Tool
	}
	return fmt.Sprintf("%s with input matching %s", c.Tool, c.Input)
}

// ReadActions returns the record's transcript for a grader of tool calls. It returns an error for the
// record of a command agent, which has files but no trace: its transcript is only the program's
// input and output, and does not show what the program did. The same applies to a promptfoo provider that is a program.
func (r *Row) ReadActions() ([]transcript.Message, error) {
	if r.HasColumn("trace") && r.getVector(record.StepsColumn).IsNull(r.rowIndex) && r.getVector("trace").IsNull(r.rowIndex) && !r.getVector("files").IsNull(r.rowIndex) {
		return nil, errors.New("the agent left no trace, so its tool calls are unknown")
	}
	if r.HasColumn(record.ToolCallsUnknown) && r.GetValue(record.ToolCallsUnknown) == true {
		return nil, errors.New("the log has only the provider's output, so its tool calls are unknown")
	}
	return record.DecodeTranscript(r.GetValue("transcript"))
}

// findIndexes returns the indexes of the matching calls in the transcript of row.
func (c Call) findIndexes(row *Row) ([]int, error) {
	messages, err := row.ReadActions()
	if err != nil {
		return nil, err
	}
	if len(messages) == 0 {
		return nil, fmt.Errorf("the record has no transcript in which to look for %s", c.Tool)
	}
	var indexes []int
	for i, m := range messages {
		found := m.Role == transcript.ToolCall && m.Tool == c.Tool
		if found && c.Input != nil {
			found, err = c.Input.HasMatch(m.Content)
			if err != nil {
				return nil, err
			}
		}
		if found {
			indexes = append(indexes, i)
		}
	}
	return indexes, nil
}

// NewToolUsedGrader returns a grader that passes a record with minCount to maxCount calls that match call.
func NewToolUsedGrader(call Call, minCount, maxCount int) *Grader {
	return &Grader{Kind: "tool_used", Text: call.String(), Scale: NewUnitScale(), RequiredColumns: []string{"transcript"}, Check: UngradeOnError(func(row *Row) (Result, error) {
		indexes, err := call.findIndexes(row)
		result := NewVerdictResult(minCount <= len(indexes) && len(indexes) <= maxCount, nil, "")
		result.Reason = fmt.Sprintf("calls of %s: %d", call, len(indexes))
		return result, err
	})}
}

// NewToolOrderGrader returns a grader that passes a record whose first match of before precedes its first match of
// after.
func NewToolOrderGrader(before, after Call) *Grader {
	text := fmt.Sprintf("%s before %s", before, after)
	return &Grader{Kind: "tool_order", Text: text, Scale: NewUnitScale(), RequiredColumns: []string{"transcript"}, Check: UngradeOnError(func(row *Row) (Result, error) {
		var first [2]int
		for i, call := range []Call{before, after} {
			indexes, err := call.findIndexes(row)
			if len(indexes) == 0 {
				return NewVerdictResult(false, nil, fmt.Sprintf("no call of %s", call)), err
			}
			first[i] = indexes[0]
		}
		return NewVerdictResult(first[0] < first[1], nil, fmt.Sprintf("%s came first", after)), nil
	})}
}
