package providertest

import (
	"encoding/json"
	"strings"

	"evalsh/internal/transcript"
)

// FollowScript is a Handler that answers with the next reply of a script: a JSON list in the system prompt. A reply is
// a list of [name, arguments] calls, "$error" for ErrorBadRequest, or a text in which $results represents the last
// tool results. The last reply repeats.
func FollowScript(call Call) Answer {
	var script []json.RawMessage
	if err := json.Unmarshal([]byte(call.System[max(strings.Index(call.System, "["), 0):]), &script); err != nil {
		return Answer{Error: ErrorBadRequest}
	}
	replyCount := 0
	var results []string
	for _, turn := range transcript.SplitTurns(call.Messages) {
		if turn[0].IsModelOutput() {
			replyCount++
		}
		if turn[0].Role == transcript.ToolResult {
			results = nil
			for _, m := range turn {
				results = append(results, m.Content)
			}
		}
	}
	reply := script[min(replyCount, len(script)-1)]
	var answer Answer
	var calls [][2]string
	if json.Unmarshal(reply, &calls) != nil {
		_ = json.Unmarshal(reply, &answer.Text) // any other reply is an empty text
		answer.Text = strings.ReplaceAll(answer.Text, "$results", strings.Join(results, "|"))
	}
	for _, c := range calls {
		answer.ToolCalls = append(answer.ToolCalls, ToolCall{Name: c[0], Arguments: c[1]})
	}
	if answer.Text == "$error" {
		return Answer{Error: ErrorBadRequest}
	}
	return answer
}
