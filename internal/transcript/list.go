package transcript

import (
	"slices"
	"strings"
)

// WrapText returns a list of one message with role and content, or nil if content is empty.
func WrapText(role, content string) []Message {
	if content == "" {
		return nil
	}
	return []Message{{Role: role, Content: content}}
}

// NameToolResults sets each empty Tool of a tool result to that of the preceding call with the same CallID.
func NameToolResults(messages []Message) {
	toolByCallID := map[string]string{}
	for i, m := range messages {
		switch {
		case m.Role == ToolCall && m.CallID != "":
			toolByCallID[m.CallID] = m.Tool
		case m.Role == ToolResult && m.Tool == "":
			messages[i].Tool = toolByCallID[m.CallID]
		}
	}
}

// JoinContent joins the content of the messages that have role, with newlines.
func JoinContent(messages []Message, role string) string {
	var parts []string
	for _, m := range messages {
		if m.Role == role {
			parts = append(parts, m.Content)
		}
	}
	return strings.Join(parts, "\n")
}

// GetLastContent returns the content of the last message that has role, or "" if there is none.
func GetLastContent(messages []Message, role string) string {
	for _, m := range slices.Backward(messages) {
		if m.Role == role {
			return m.Content
		}
	}
	return ""
}
