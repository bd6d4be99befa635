package anthropic

import (
	"slices"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

// Messages and tools are encoded without the SDK's parameter types, which would reorder a schema's properties and drop
// the unknown fields of a block that must be passed back unchanged.
type jsonObject = map[string]any

type message struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

var cacheControl = jsonObject{"type": "ephemeral"}

func isSystemBreakpoint(m transcript.Message) bool {
	return m.Role == transcript.System && m.IsCacheBreakpoint
}

func buildTools(r *model.Request) []jsonObject {
	definitions := make([]jsonObject, len(r.Tools))
	for i, tool := range r.Tools {
		definitions[i] = jsonObject{"name": tool.Name, "description": tool.Description, "input_schema": tool.Parameters}
	}
	if slices.Contains(r.CacheBreakpoints, 0) {
		definitions[len(definitions)-1]["cache_control"] = cacheControl
	}
	return definitions
}

// buildMessages converts the messages other than the system prompt.
func buildMessages(conversation []transcript.Message) (messages []message) {
	for _, turn := range transcript.SplitTurns(conversation) {
		m := message{Role: transcript.User, Content: buildBlocks(turn)}
		if turn[0].IsModelOutput() {
			m.Role = transcript.Assistant
		}
		if len(m.Content) > 0 {
			messages = append(messages, m)
		}
	}
	return messages
}

func buildBlocks(turn []transcript.Message) (blocks []any) {
	for _, block := range turn[0].ListNativeBlocks() {
		blocks = append(blocks, block)
	}
	if blocks != nil {
		return blocks
	}
	for _, m := range turn {
		for _, image := range m.Images {
			blocks = append(blocks, jsonObject{"type": "image", "source": jsonObject{"type": "base64", "media_type": image.MediaType, "data": image.EncodeBase64()}})
		}
		switch {
		case m.Role == transcript.Reasoning: // the API rejects thinking without its signature
		case m.Role == transcript.ToolCall:
			blocks = append(blocks, jsonObject{"type": "tool_use", "id": m.CallID, "name": m.Tool, "input": m.EncodeArguments()})
		case m.Role == transcript.ToolResult:
			blocks = append(blocks, buildToolResult(m))
		case m.Content != "" || (len(m.Images) == 0 && len(turn) == 1):
			blocks = append(blocks, jsonObject{"type": "text", "text": m.Content})
		}
		if m.IsCacheBreakpoint {
			blocks[len(blocks)-1].(jsonObject)["cache_control"] = cacheControl
		}
	}
	return blocks
}

func buildToolResult(result transcript.Message) jsonObject {
	block := jsonObject{"type": "tool_result", "tool_use_id": result.CallID}
	if result.IsError {
		block["is_error"] = true
		block["content"] = "Error" // the API rejects an error without content
	}
	if result.Content != "" {
		block["content"] = result.Content
	}
	return block
}
