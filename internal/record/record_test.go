package record

import (
	"testing"

	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

func TestCheckValidity_RequiresOutputOrToolCalls(t *testing.T) {
	for _, c := range []struct {
		name, output, failure string
		hasToolCalls          bool
		status, reason        string
	}{
		{"answer", "no", "", false, StatusValid, ""},
		{"blank", " \n", "", false, StatusInvalid, "empty output"},
		{"failure", "half an answer", "timeout", false, StatusInvalid, "timeout"},
		{"only tool calls", "", "", true, StatusValid, ""},
		{"failure after tool calls", "", "timeout", true, StatusInvalid, "timeout"},
	} {
		t.Run(c.name, func(t *testing.T) {
			status, reason := CheckValidity([]byte(c.output), []byte(c.failure), c.hasToolCalls)
			if status != c.status || reason != c.reason {
				t.Errorf("got %s (%s), expected %s (%s)", status, reason, c.status, c.reason)
			}
		})
	}
}

func TestHasToolCalls_CountsOnlyTheLastTurn(t *testing.T) {
	user := transcript.Message{Role: transcript.User}
	call := transcript.Message{Role: transcript.ToolCall}
	result := transcript.Message{Role: transcript.ToolResult}
	for _, c := range []struct {
		name       string
		transcript []transcript.Message
		expected   bool
	}{
		{"no messages", nil, false},
		{"call", []transcript.Message{user, call}, true},
		{"call and result", []transcript.Message{user, call, result, {Role: transcript.Reasoning}}, true},
		{"earlier turn", []transcript.Message{user, call, result, user}, false},
		{"subagent prompt", []transcript.Message{user, call, {Role: transcript.User, Parent: "a"}}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := HasToolCalls(c.transcript); got != c.expected {
				t.Errorf("got %t, expected %t", got, c.expected)
			}
		})
	}
}

func TestListToolCalls_JoinsResultsToCalls(t *testing.T) {
	records, _ := BuildTable([]Record{{Item: "none"}, {Item: "some", Transcript: []transcript.Message{
		{Role: transcript.ToolCall, CallID: "a", Tool: "first"}, {Role: transcript.ToolCall, CallID: "b", Tool: "second"},
		{Role: transcript.ToolResult, CallID: "b", Content: "2"}, {Role: transcript.ToolResult, CallID: "a", Content: "1", IsError: true},
		{Role: transcript.ToolCall, CallID: "a", Tool: "unanswered"},
	}}})
	calls, err := ListToolCalls(t.Context(), records)
	if err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{"item": `["some", "some", "some"]`, "result": `["1", "2", null]`, "is_error": `[true, false, null]`} {
		column, _ := calls.GetColumn(name)
		if values, _ := column.GetValues(); table.FormatValue(values) != expected {
			t.Errorf("column %s: got %s, expected %s", name, table.FormatValue(values), expected)
		}
	}
}

func TestIsTruncated_IncludesAgentLimits(t *testing.T) {
	for reason, expected := range map[string]bool{"max_turns": true, "max_budget": true, "MAX_TOKENS": true, "end_turn": false, "": false} {
		if IsTruncated(reason) != expected {
			t.Errorf("IsTruncated(%q) = %v, expected %v", reason, !expected, expected)
		}
	}
}
