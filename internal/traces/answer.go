package traces

import (
	"slices"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// splitReasoning moves reasoning that is inline in a.Output to a message of a.Transcript.
// Without a transcript it changes nothing, so that no text is lost.
func (a *attempt) splitReasoning() {
	reasoning, answer := transcript.SplitReasoning(a.Output)
	if answer == a.Output {
		return
	}
	for i, m := range slices.Backward(a.Transcript) {
		if m.Role == transcript.Assistant && m.Content == a.Output {
			a.Transcript = slices.Replace(a.Transcript, i, i+1, append(transcript.WrapText(transcript.Reasoning, reasoning), transcript.WrapText(transcript.Assistant, answer)...)...)
			a.Output = answer
			return
		}
	}
}

// getReply returns the messages of a.Transcript that follow the input.
func (a *attempt) getReply() []transcript.Message {
	return a.Transcript[min(a.inputMessageCount, len(a.Transcript)):]
}

// hasToolCalls reports whether the model called a tool in its last turn, even if the log omits the call.
func (a *attempt) hasToolCalls() bool {
	return a.StopReason == wire.StopToolCalls || record.HasToolCalls(a.getReply())
}

// endedBeforeAnswer reports whether the attempt ended at a limit, or while the model was reasoning.
func (a *attempt) endedBeforeAnswer() bool {
	reply := a.getReply()
	return a.hasReachedLimit || record.IsTruncated(a.StopReason) || len(reply) > 0 && reply[len(reply)-1].Role == transcript.Reasoning
}

// parseToolCalls returns the tool calls in a promptfoo output. Depending on the provider, that is an
// assistant message, a list of calls or parts, or paragraphs of which some are a call in JSON.
func parseToolCalls(output string) (calls []transcript.Message) {
	for line := range strings.Lines(output) {
		if line[0] != '{' && line[0] != '[' {
			continue
		}
		for _, v := range wire.ListElements(parseEmbeddedJSON(line)) {
			switch kind := getText(v, "type"); {
			case getText(v, "role") == "assistant":
				calls = append(calls, wire.ParseMessage(v)...)
			case kind == "function" && v.Exists("id") && v.Exists("function", "arguments"):
				calls = append(calls, wire.ParseToolCall(v))
			case kind == "tool_use" && hasKeys(v, "id", "name"), kind == "function_call" && hasKeys(v, "call_id", "name"):
				calls = append(calls, wire.ParseContentBlock(transcript.Assistant, v)...)
			case v.Exists("functionCall", "name"):
				call := v.Get("functionCall")
				calls = append(calls, wire.NewToolCall(getText(call, "id"), getText(call, "name"), getText(call, "args")))
			}
		}
	}
	return slices.DeleteFunc(calls, func(m transcript.Message) bool { return m.Role != transcript.ToolCall })
}

// parsePromptMessages decodes a prompt that is either a user's text or a JSON array of messages.
func parsePromptMessages(prompt string) []transcript.Message {
	if strings.HasPrefix(strings.TrimSpace(prompt), "[") {
		if messages := parseEmbeddedJSON(prompt); messages.Exists("0", "role") {
			return wire.ParseMessages(messages)
		}
	}
	return transcript.WrapText(transcript.User, prompt)
}
