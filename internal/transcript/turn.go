package transcript

import (
	"encoding/json"
	"strings"
)

// BuildTurn returns a model's reply as messages: its reasoning, text and tool calls, in that order. The first message
// has native as its Native. The result is empty if every argument is.
func BuildTurn(reasoning, text string, toolCalls []Message, native string) []Message {
	turn := append(WrapText(Reasoning, reasoning), WrapText(Assistant, text)...)
	turn = append(turn, toolCalls...)
	if native == "" {
		return turn
	}
	if len(turn) == 0 {
		turn = []Message{{Role: Reasoning}}
	}
	turn[0].Native = native
	return turn
}

// SplitTurns groups messages as the vendors' APIs do. A group is one reply of the model, the consecutive results of
// tool calls, or a single system or user message. The groups share memory with messages.
func SplitTurns(messages []Message) (turns [][]Message) {
	start := 0
	for i := range messages {
		if i+1 == len(messages) || !isSameTurn(messages[i], messages[i+1]) {
			turns = append(turns, messages[start:i+1])
			start = i + 1
		}
	}
	return turns
}

func isSameTurn(m, next Message) bool {
	switch {
	case m.Role == ToolResult:
		return next.Role == ToolResult
	case next.Native != "", m.Role == Assistant && next.Role == Assistant:
		return false
	}
	return m.IsModelOutput() && next.IsModelOutput()
}

// IsModelOutput reports whether m is reasoning, an assistant's text or a tool call.
func (m Message) IsModelOutput() bool {
	return m.Role == Assistant || m.Role == Reasoning || m.Role == ToolCall
}

// EncodeArguments returns the arguments of a tool call as a JSON object, for APIs that accept nothing else. Malformed
// arguments become the string member INVALID_JSON.
func (m Message) EncodeArguments() json.RawMessage {
	switch arguments := strings.TrimSpace(m.Content); {
	case arguments == "":
		return json.RawMessage("{}")
	case arguments[0] == '{' && json.Valid([]byte(arguments)):
		return json.RawMessage(arguments)
	}
	encoded, _ := json.Marshal(map[string]string{"INVALID_JSON": m.Content}) // a string always encodes
	return encoded
}

// ListNativeBlocks returns the elements of m.Native, or nil if it is not a JSON array.
func (m Message) ListNativeBlocks() (blocks []json.RawMessage) {
	if m.Native == "" || json.Unmarshal([]byte(m.Native), &blocks) != nil {
		return nil
	}
	return blocks
}
