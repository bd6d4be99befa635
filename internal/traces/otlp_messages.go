package traces

import (
	"cmp"
	"fmt"
	"slices"

	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func (s *span) getInputMessages() []transcript.Message {
	var messages []transcript.Message
	if instructions := s.getText("gen_ai.system_instructions"); instructions != "" {
		for _, part := range parseEmbeddedJSON(instructions).GetArray() {
			messages = append(messages, wire.ParseContentBlock(transcript.System, part)...)
		}
	}
	if flat := s.parseFlatMessages("gen_ai.prompt", "llm.input_messages"); flat != nil {
		return append(messages, flat...)
	}
	return append(messages, parsePromptMessages(s.getText("gen_ai.input.messages", "gen_ai.prompt", "input.value"))...)
}

func (s *span) getOutputMessages() []transcript.Message {
	if flat := s.parseFlatMessages("gen_ai.completion", "llm.output_messages"); flat != nil {
		return flat
	}
	content := s.getText("gen_ai.output.messages", "gen_ai.completion", "gen_ai.output", "output.value")
	switch messages := parseEmbeddedJSON(content); {
	case messages.Exists("0", "role"):
		return wire.ParseMessage(messages.Get("0")) // any others are further choices
	case messages.Exists("0", "tool.name"), content == "[]":
		return nil // the tool spans report these calls
	}
	return transcript.WrapText(transcript.Assistant, content)
}

// parseFlatMessages decodes messages from indexed attributes under the prefix genAI or openInference.
func (s *span) parseFlatMessages(genAI, openInference string) (messages []transcript.Message) {
	for i := 0; ; i++ {
		genAIPrefix := fmt.Sprintf("%s.%d.", genAI, i)
		inferencePrefix := fmt.Sprintf("%s.%d.message.", openInference, i)
		if s.getAttribute(genAIPrefix+"role", genAIPrefix+"content", genAIPrefix+"tool_calls.0.name", inferencePrefix+"role", inferencePrefix+"content", inferencePrefix+"tool_calls.0.tool_call.function.name") == nil {
			return messages
		}
		role := wire.NormalizeRole(s.getText(genAIPrefix+"role", inferencePrefix+"role"))
		if role == transcript.User && genAI == "gen_ai.completion" {
			role = transcript.Assistant
		}
		content := s.getText(genAIPrefix+"content", inferencePrefix+"content")
		for k := 0; s.getAttribute(fmt.Sprintf("%scontents.%d.message_content.type", inferencePrefix, k)) != nil; k++ {
			block := fmt.Sprintf("%scontents.%d.message_content.", inferencePrefix, k)
			if s.getText(block+"type") == "reasoning" {
				messages = append(messages, transcript.WrapText(transcript.Reasoning, s.getText(block+"text"))...)
			} else {
				content += s.getText(block + "text")
			}
		}
		if content != "" || role == transcript.ToolResult {
			messages = append(messages, transcript.Message{Role: role, Content: content, CallID: s.getText(genAIPrefix+"tool_call_id", inferencePrefix+"tool_call_id")})
		}
		for k := 0; ; k++ {
			genAIPrefix := fmt.Sprintf("%stool_calls.%d.", genAIPrefix, k)
			inferencePrefix := fmt.Sprintf("%stool_calls.%d.tool_call.", inferencePrefix, k)
			name := s.getText(genAIPrefix+"name", inferencePrefix+"function.name")
			if name == "" {
				break
			}
			messages = append(messages, wire.NewToolCall(s.getText(genAIPrefix+"id", inferencePrefix+"id"), name, s.getText(genAIPrefix+"arguments", inferencePrefix+"function.arguments")))
		}
	}
}

// conversation accumulates the messages of a trace without duplicates. Each call's input repeats the earlier messages.
type conversation struct {
	messages      []transcript.Message
	messageCounts map[messageKey]int
	pendingCalls  []transcript.Message // tool calls not yet matched to a tool span
}

// A messageKey contains the fields that are equal in every copy of a message.
type messageKey struct{ role, callID, content string }

func getDeduplicationKey(m transcript.Message) messageKey {
	if m.CallID != "" {
		return messageKey{role: m.Role, callID: m.CallID}
	}
	return messageKey{role: m.Role, content: m.Content}
}

func (c *conversation) appendMessage(m transcript.Message) {
	if c.messageCounts == nil {
		c.messageCounts = map[messageKey]int{}
	}
	c.messageCounts[getDeduplicationKey(m)]++
	c.messages = append(c.messages, m)
}

func (c *conversation) addCall(s *span) {
	inputCounts := map[messageKey]int{}
	for _, m := range s.getInputMessages() {
		key := getDeduplicationKey(m)
		inputCounts[key]++
		if inputCounts[key] > c.messageCounts[key] {
			c.appendMessage(m)
		}
	}
	for _, m := range s.getOutputMessages() {
		c.appendMessage(m)
		if m.Role == transcript.ToolCall {
			c.pendingCalls = append(c.pendingCalls, m)
		}
	}
}

func (c *conversation) addTool(s *span) {
	call := wire.NewToolCall(s.getText("gen_ai.tool.call.id", "tool.id"), cmp.Or(s.getText("gen_ai.tool.name", "tool.name"), s.name),
		s.getText("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "input.value"))
	callIndex := slices.IndexFunc(c.pendingCalls, func(m transcript.Message) bool {
		return m.Tool == call.Tool && (m.CallID == call.CallID || m.CallID == "" || call.CallID == "")
	})
	if callIndex >= 0 {
		call = c.pendingCalls[callIndex]
		c.pendingCalls = slices.Delete(c.pendingCalls, callIndex, callIndex+1)
	} else {
		c.appendMessage(call)
	}
	result := s.getText("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "output.value")
	c.appendMessage(transcript.Message{Role: transcript.ToolResult, Tool: call.Tool, CallID: call.CallID, Content: cmp.Or(result, s.failure), IsError: s.failure != ""})
}
