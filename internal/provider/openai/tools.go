package openai

import (
	"encoding/json"
	"strings"

	"evalsh/internal/model"
	"evalsh/internal/transcript"
)

type chatTool struct {
	Type     string     `json:"type"`
	Function model.Tool `json:"function"`
}

type chatToolCall struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     chatFunction    `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// chatReasoning contains the reasoning fields of compatible servers.
type chatReasoning struct {
	ReasoningContent string          `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

func buildChatMessages(r *model.Request) []chatMessage {
	messages := make([]chatMessage, 0, len(r.Messages))
	for _, turn := range transcript.SplitTurns(r.MarkBreakpoints()) {
		if turn[0].IsModelOutput() {
			messages = append(messages, buildAssistantMessage(r.Model, turn))
			continue
		}
		for _, m := range turn {
			if m.Role == transcript.ToolResult {
				messages = append(messages, chatMessage{Role: "tool", ToolCallID: m.CallID, Content: buildToolOutput("text", m)})
			} else {
				messages = append(messages, chatMessage{Role: m.Role, Content: buildChatContent(m)})
			}
		}
	}
	return messages
}

func buildAssistantMessage(target model.Model, turn []transcript.Message) chatMessage {
	var native struct {
		chatReasoning
		CallExtras []json.RawMessage `json:"call_extras"`
	}
	if blocks := turn[0].ListNativeBlocks(); len(blocks) == 1 {
		_ = json.Unmarshal(blocks[0], &native) // package wire encoded it
	}
	text := transcript.JoinContent(turn, transcript.Assistant)
	message := chatMessage{Role: transcript.Assistant, Content: text, chatReasoning: native.chatReasoning}
	for _, m := range turn {
		if m.Role != transcript.ToolCall {
			continue
		}
		call := chatToolCall{ID: m.CallID, Type: "function", Function: chatFunction{Name: m.Tool, Arguments: formatArguments(target, m)}}
		if index := len(message.ToolCalls); index < len(native.CallExtras) && string(native.CallExtras[index]) != "null" {
			call.ExtraContent = native.CallExtras[index]
		}
		message.ToolCalls = append(message.ToolCalls, call)
	}
	if text == "" && len(message.ToolCalls) > 0 {
		message.Content = nil
	}
	return message
}

// formatArguments returns malformed arguments unchanged only for OpenAI's models. Other servers parse the arguments for
// the chat template, and reject the request if they are not an object.
func formatArguments(target model.Model, call transcript.Message) string {
	if model.GetFamilyVendor(target.Name) == model.OpenAI {
		return call.Content
	}
	return string(call.EncodeArguments())
}

// buildToolOutput marks an error in the text, because OpenAI's APIs have no field for that.
func buildToolOutput(partType string, result transcript.Message) any {
	if result.IsError && !strings.HasPrefix(strings.ToLower(result.Content), "error") {
		result.Content = "Error: " + result.Content
	}
	if result.IsCacheBreakpoint {
		return []jsonObject{buildTextPart(partType, result)}
	}
	return result.Content
}

// buildResponsesTools sets strict to false. By default the API rewrites a schema so that every parameter is required.
func buildResponsesTools(tools []model.Tool) []jsonObject {
	definitions := make([]jsonObject, len(tools))
	for i, tool := range tools {
		definitions[i] = jsonObject{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": tool.Parameters, "strict": false}
	}
	return definitions
}

func buildResponsesInput(r *model.Request) (items []any) {
	for _, turn := range transcript.SplitTurns(r.MarkBreakpoints()) {
		if blocks := turn[0].ListNativeBlocks(); blocks != nil {
			for _, block := range blocks {
				items = append(items, block)
			}
			continue
		}
		for _, m := range turn {
			switch m.Role {
			case transcript.Reasoning: // the API accepts only its own reasoning items
			case transcript.ToolCall:
				items = append(items, jsonObject{"type": "function_call", "call_id": m.CallID, "name": m.Tool, "arguments": formatArguments(r.Model, m)})
			case transcript.ToolResult:
				items = append(items, jsonObject{"type": "function_call_output", "call_id": m.CallID, "output": buildToolOutput("input_text", m)})
			default:
				items = append(items, buildResponseMessage(m))
			}
		}
	}
	return items
}
