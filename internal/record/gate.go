package record

import (
	"bytes"
	"slices"

	"evalsh/internal/transcript"
)

// CheckValidity returns the status of an attempt, and the reason if it is invalid. An attempt is invalid, and
// never a score of zero, if failure is set or if output is blank and hasToolCalls is false.
func CheckValidity(output, failure []byte, hasToolCalls bool) (status, reason string) {
	switch {
	case len(failure) > 0:
		return StatusInvalid, string(failure)
	case !hasToolCalls && len(bytes.TrimSpace(output)) == 0:
		return StatusInvalid, EmptyOutput
	}
	return StatusValid, ""
}

// HasToolCalls reports whether the model called a tool after the last user message of transcript.
// A subagent's messages are ignored.
func HasToolCalls(messages []transcript.Message) bool {
	for _, m := range slices.Backward(messages) {
		if m.Parent == "" && (m.Role == transcript.ToolCall || m.Role == transcript.User) {
			return m.Role == transcript.ToolCall
		}
	}
	return false
}

// EmptyOutput is the reason, or the start of the reason, of a record whose call succeeded without an answer.
const EmptyOutput = "empty output"
