package grade

import (
	"encoding/json"
	"fmt"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
	"evalsh/internal/transcript"
)

// toolCall is a call with its arguments decoded by decodeJSON. Malformed arguments are their text.
type toolCall struct {
	name      string
	arguments any
	text      string // for a reason
}

func newToolCall(name, arguments string) toolCall {
	call := toolCall{name: name, arguments: arguments, text: textfmt.TruncateBytes(name+arguments, 200)}
	if decoded, ok := decodeJSON([]byte(arguments)); ok {
		call.arguments = removeNullMembers(decoded)
	}
	return call
}

func (c toolCall) isEqualTo(other toolCall) bool {
	return c.name == other.name && isEqualJSON(c.arguments, other.arguments)
}

// NewToolCallsGrader returns a grader that passes a record whose tool calls equal those of target, in the same order
// if isOrdered. It ignores the calls that are part of the case's messages, and those of subagents.
func NewToolCallsGrader(target Target, isOrdered bool) *Grader {
	needs := []string{"transcript"}
	if target.Value == nil {
		needs = append(needs, target.Column)
	}
	return &Grader{Kind: "match_tool_calls", Scale: NewUnitScale(), RequiredColumns: needs, Check: UngradeOnError(func(row *Row) (Result, error) {
		value := target.getExpectedValue(row)
		if value == nil {
			return NewUngradedResult(reasonNoTarget), nil
		}
		expected, err := parseExpectedCalls(table.FormatValue(value))
		if err != nil {
			return Result{}, err
		}
		messages, err := row.ReadActions()
		if err != nil || len(messages) == 0 {
			return NewUngradedResult("the record has no transcript"), err
		}
		openingLength, _ := row.GetValue(record.OpeningLengthColumn).(int64)
		var actual []toolCall
		for _, m := range messages[min(max(int(openingLength), 0), len(messages)):] {
			if m.Role == transcript.ToolCall && m.Parent == "" {
				actual = append(actual, newToolCall(m.Tool, m.Content))
			}
		}
		reason := findMismatch(actual, expected, isOrdered)
		return NewVerdictResult(reason == "", nil, reason), nil
	})}
}

// findMismatch describes the first difference between actual and expected, or returns "" if there is none.
func findMismatch(actual, expected []toolCall, isOrdered bool) string {
	remaining := slices.Clone(expected)
	for i, call := range actual {
		index := slices.IndexFunc(remaining, call.isEqualTo)
		switch {
		case len(remaining) == 0:
			return fmt.Sprintf("call %d: got %s, expected no further call", i+1, call.text)
		case index < 0 || isOrdered && index > 0:
			return fmt.Sprintf("call %d: got %s, expected %s", i+1, call.text, remaining[0].text)
		}
		remaining = slices.Delete(remaining, index, index+1)
	}
	if len(remaining) > 0 {
		return "missing call: " + remaining[0].text
	}
	return ""
}

// parseExpectedCalls decodes JSON for one call or a list of calls. A call has a name and optional arguments, as an
// object or its JSON text, either directly or in the member "function".
func parseExpectedCalls(text string) ([]toolCall, error) {
	invalidErr := fmt.Errorf(`target: got %s, expected a list of calls such as {"name": "add", "arguments": {"a": 1}}`, table.QuoteValue(text))
	decoded, _ := decodeJSON([]byte(text))
	elements, isList := removeNullMembers(decoded).([]any)
	if !isList {
		elements = []any{decoded}
	}
	calls := make([]toolCall, len(elements))
	for i, element := range elements {
		members, _ := element.(map[string]any)
		if function, ok := members["function"].(map[string]any); ok {
			members = function
		}
		name, hasName := members["name"].(string)
		arguments := "{}"
		for key, value := range members {
			switch key {
			case "name", "id", "type":
			case "arguments", "args", "input", "kwargs", "parameters":
				arguments = encodeArguments(value)
			default:
				return nil, invalidErr
			}
		}
		calls[i] = newToolCall(name, arguments)
		if _, isObject := calls[i].arguments.(map[string]any); !hasName || !isObject {
			return nil, invalidErr
		}
	}
	return calls, nil
}

func encodeArguments(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	encoded, _ := json.Marshal(value) // value was decoded from JSON
	return string(encoded)
}
