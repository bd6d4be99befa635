package model

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// Tool defines a function that a model may call. Its JSON encoding is part of a call's key.
//
// The request that follows a reply with tool calls has the same Tools, and these Messages: those of the previous
// request, then Reply.ToMessages (or dispatch's Answer.ToMessages) unchanged, then one transcript.ToolResult for each
// call, in the order of the calls, with the call's CallID. Each call of a reply has a distinct CallID. Its Content is
// the arguments as compact JSON, or the model's text if that is not JSON.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"` // a JSON Schema of type "object"
}

var getToolNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`) })

// Validate checks the constraints that let every vendor accept t.
func (t Tool) Validate() error {
	if !getToolNamePattern().MatchString(t.Name) {
		return fmt.Errorf("tool name: got %q, expected 1 to 64 ASCII letters, digits, _ and -, starting with a letter or _", t.Name)
	}
	if !utf8.ValidString(t.Description) {
		return fmt.Errorf("description of tool %s: got %.60q, expected valid UTF-8", t.Name, t.Description)
	}
	var schema struct{ Type string }
	if json.Unmarshal(t.Parameters, &schema) != nil || schema.Type != "object" {
		return fmt.Errorf("tool %s: got parameters %.80q, expected a JSON Schema with type \"object\"", t.Name, t.Parameters)
	}
	return nil
}

func (r *Request) validateTools() error {
	for i, tool := range r.Tools {
		if err := tool.Validate(); err != nil {
			return err
		}
		if slices.ContainsFunc(r.Tools[:i], func(other Tool) bool { return other.Name == tool.Name }) {
			return fmt.Errorf("tools: got two tools named %q, expected distinct names", tool.Name)
		}
	}
	if _, hasTools := r.Settings.Extra["tools"]; hasTools && len(r.Tools) > 0 {
		return fmt.Errorf("extra: got \"tools\", which would replace the %d defined tools; omit it", len(r.Tools))
	}
	return nil
}

// validateToolResults checks that the results of a turn's tool calls follow it directly, one for each call.
func (r *Request) validateToolResults() error {
	var pendingIDs []string
	for i, m := range r.Messages {
		index := slices.Index(pendingIDs, m.CallID)
		switch {
		case m.Role == transcript.ToolResult && index < 0:
			return fmt.Errorf("message %d: got a tool result for call %q, expected the ID of a preceding call without a result", i+1, m.CallID)
		case m.Role == transcript.ToolResult:
			pendingIDs = slices.Delete(pendingIDs, index, index+1)
		case len(pendingIDs) > 0 && (!m.IsModelOutput() || !r.Messages[i-1].IsModelOutput()):
			return fmt.Errorf("message %d: got role %q, expected the result of tool call %q", i+1, m.Role, pendingIDs[0])
		case m.Role == transcript.ToolCall && (m.CallID == "" || index >= 0):
			return fmt.Errorf("message %d: got tool call ID %q, expected a non-empty ID that is unique in its turn", i+1, m.CallID)
		case m.Role == transcript.ToolCall:
			pendingIDs = append(pendingIDs, m.CallID)
		}
	}
	if len(pendingIDs) > 0 {
		return fmt.Errorf("messages: tool call %q has no result", pendingIDs[0])
	}
	return nil
}

const generatedIDPrefix = "evalsh_"

// IsGeneratedCallID reports whether PrepareFollowUp, and not a vendor, assigned id.
func IsGeneratedCallID(id string) bool { return strings.HasPrefix(id, generatedIDPrefix) }

// MalformedCallTool is the Tool of a call that Gemini could not parse. The call's Content is Gemini's explanation.
const MalformedCallTool = "malformed_function_call"

// PrepareFollowUp ensures that reply, the answer to request, has the properties that Tool documents. If request has no tools it
// only clears Native, which the vendors then do not require.
func (reply *Reply) PrepareFollowUp(request *Request) {
	if len(request.Tools) == 0 {
		reply.Native = ""
		return
	}
	if reply.StopReason == "MALFORMED_FUNCTION_CALL" && len(reply.ToolCalls) == 0 {
		reply.ToolCalls = []transcript.Message{{Role: transcript.ToolCall, Tool: MalformedCallTool, Content: reply.StopDetail}}
		reply.StopReason = wire.StopToolCalls
		reply.Native = ""
	}
	seenIDs := map[string]bool{"": true}
	for i := range reply.ToolCalls {
		call := &reply.ToolCalls[i]
		if seenIDs[call.CallID] {
			call.CallID = fmt.Sprintf("%s%d_%d", generatedIDPrefix, len(request.Messages), i)
		}
		seenIDs[call.CallID] = true
		if strings.TrimSpace(call.Content) == "" && reply.StopReason == wire.StopToolCalls {
			call.Content = "{}"
		}
	}
}

// ToMessages returns the messages that represent an API reply in the next request.
func (reply *Reply) ToMessages() []transcript.Message {
	return transcript.BuildTurn(reply.Reasoning, reply.Text, reply.ToolCalls, reply.Native)
}
