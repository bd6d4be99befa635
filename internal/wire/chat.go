package wire

import (
	"cmp"
	"encoding/json/jsontext"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/transcript"
)

// ParseMessages decodes an array of chat messages in the format of OpenAI, Anthropic, Inspect or OpenTelemetry.
func ParseMessages(messages *fastjson.Value) []transcript.Message {
	var conversation []transcript.Message
	for _, m := range messages.GetArray() {
		conversation = append(conversation, ParseMessage(m)...)
	}
	transcript.NameToolResults(conversation)
	return conversation
}

// ParseMessage decodes one chat message, or one item of the Responses API, into a message per content block.
func ParseMessage(m *fastjson.Value) []transcript.Message {
	if !HasValue(m, "role") && HasValue(m, "type") && !HasValue(m, "content") || formatField(m, "type") == "reasoning" {
		return ParseContentBlock(transcript.Assistant, m) // an item of the Responses API
	}
	role := NormalizeRole(formatField(m, "role"))
	if IsCommentary(m) {
		role = transcript.Reasoning
	}
	if role == transcript.ToolResult && !m.Exists("parts") {
		return []transcript.Message{{
			Role: role, Content: cmp.Or(JoinTextBlocks(m.Get("content")), formatField(m, "error", "message")),
			Tool: cmp.Or(formatField(m, "function"), formatField(m, "name")), CallID: formatField(m, "tool_call_id"), IsError: HasValue(m, "error"),
		}}
	}
	messages := transcript.WrapText(transcript.Reasoning, cmp.Or(formatField(m, "reasoning_content"), formatField(m, "reasoning")))
	for _, block := range ListElements(cmp.Or(m.Get("parts"), m.Get("content"))) {
		messages = append(messages, ParseContentBlock(role, block)...)
	}
	for _, call := range m.GetArray("tool_calls") {
		messages = append(messages, ParseToolCall(call))
	}
	if call := m.Get("function_call"); HasValue(call) {
		messages = append(messages, NewToolCall("", formatField(call, "name"), formatField(call, "arguments")))
	}
	return messages
}

// ParseToolCall decodes an element of tool_calls in the format of OpenAI or Inspect.
func ParseToolCall(call *fastjson.Value) transcript.Message {
	if call.GetObject("function") != nil {
		return NewToolCall(formatField(call, "id"), formatField(call, "function", "name"), formatField(call, "function", "arguments"))
	}
	return NewToolCall(formatField(call, "id"), formatField(call, "function"), formatField(call, "arguments"))
}

// NormalizeRole maps a role of any vendor to a transcript role. An unknown role is returned unchanged.
func NormalizeRole(role string) string {
	switch role {
	case "developer":
		return transcript.System
	case "human", "":
		return transcript.User
	case "ai", "model":
		return transcript.Assistant
	case "thinking":
		return transcript.Reasoning
	case "tool", "function":
		return transcript.ToolResult
	}
	return role
}

// ParseContentBlock decodes one content block, or a string, of a message with the given role.
func ParseContentBlock(role string, block *fastjson.Value) []transcript.Message {
	switch kind := formatField(block, "type"); kind {
	case "":
		return transcript.WrapText(role, formatField(block))
	case "text", "input_text", "output_text":
		if IsCommentary(block) {
			role = transcript.Reasoning
		}
		return transcript.WrapText(role, cmp.Or(formatField(block, "text"), formatField(block, "content")))
	case "reasoning", "thinking":
		if block.GetBool("redacted") {
			return transcript.WrapText(transcript.Reasoning, formatField(block, "summary"))
		}
		return transcript.WrapText(transcript.Reasoning, cmp.Or(formatField(block, kind), JoinTextBlocks(block.Get("content")), JoinTextBlocks(block.Get("summary"))))
	case "function_call":
		return []transcript.Message{NewToolCall(formatField(block, "call_id"), formatField(block, "name"), formatField(block, "arguments"))}
	case "function_call_output":
		return []transcript.Message{{Role: transcript.ToolResult, CallID: formatField(block, "call_id"), Content: formatField(block, "output")}}
	case "tool_call", "tool_use":
		call := NewToolCall(formatField(block, "id"), formatField(block, "name"), cmp.Or(formatField(block, "arguments"), formatField(block, "input")))
		if !HasValue(block, "result") {
			return []transcript.Message{call}
		}
		failure := formatField(block, "error")
		return []transcript.Message{call, {Role: transcript.ToolResult, CallID: call.CallID, Content: cmp.Or(formatField(block, "result"), failure), IsError: failure != ""}}
	case "tool_call_response", "tool_result":
		return []transcript.Message{{
			Role: transcript.ToolResult, CallID: cmp.Or(formatField(block, "tool_use_id"), formatField(block, "id")), IsError: block.GetBool("is_error"),
			Content: cmp.Or(formatField(block, "response"), formatField(block, "result"), JoinTextBlocks(block.Get("content"))),
		}}
	default:
		return transcript.WrapText(role, "["+kind+"]") // a placeholder for image or audio data
	}
}

// JoinTextBlocks joins the text blocks of content with newlines, and omits commentary. content may be a string.
func JoinTextBlocks(content *fastjson.Value) string {
	var parts []string
	for _, block := range ListElements(content) {
		if kind := formatField(block, "type"); kind == "" {
			parts = append(parts, formatField(block))
		} else if (kind == "text" || strings.HasSuffix(kind, "_text")) && !IsCommentary(block) {
			parts = append(parts, cmp.Or(formatField(block, "text"), formatField(block, "content")))
		}
	}
	return strings.Join(parts, "\n")
}

// NewToolCall returns a tool call. If input is JSON it is compacted; otherwise it is unchanged.
func NewToolCall(id, tool, input string) transcript.Message {
	return transcript.Message{Role: transcript.ToolCall, CallID: id, Tool: tool, Content: compactArguments(input)}
}

// compactArguments removes insignificant white space from JSON, and returns any other string unchanged.
func compactArguments(arguments string) string {
	parsed, err := fastjson.Parse(arguments)
	if err != nil {
		return arguments
	}
	return formatField(parsed)
}

// IsCommentary reports whether v is a Responses API message in the commentary phase, or a content block that Inspect
// derived from one.
func IsCommentary(v *fastjson.Value) bool {
	return formatField(v, "phase") == "commentary" || formatField(v, "internal", "message_phase") == "commentary"
}

// HasValue reports whether v has a non-null value at path.
func HasValue(v *fastjson.Value, path ...string) bool {
	v = v.Get(path...)
	return v != nil && v.Type() != fastjson.TypeNull
}

// ListElements returns the elements of an array. Any other v, including nil, is returned as the only element.
func ListElements(v *fastjson.Value) []*fastjson.Value {
	if v != nil && v.Type() == fastjson.TypeArray {
		return v.GetArray()
	}
	return []*fastjson.Value{v}
}

// formatField returns the value at path as valid UTF-8: a string unchanged, "" for a null or missing value, and any
// other value as compact JSON without optional escapes.
func formatField(v *fastjson.Value, path ...string) string {
	v = v.Get(path...)
	if !HasValue(v) {
		return ""
	}
	if v.Type() == fastjson.TypeString {
		return readString(v)
	}
	encoded := jsontext.Value(v.MarshalTo(nil))
	// Format leaves encoded unchanged if it contains NaN, which fastjson accepts.
	_ = encoded.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return strings.ToValidUTF8(string(encoded), "\uFFFD")
}
