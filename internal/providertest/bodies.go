package providertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"

	"evalsh/internal/model"
	"evalsh/internal/wire"
)

type jsonObject = map[string]any

func encodeJSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func renderAnswer(c Call, a Answer) (status int, body string) {
	switch {
	case a.Status != 0:
		return a.Status, a.Body
	case a.Error != 0:
		return renderError(c, a)
	}
	bodies := map[string]func(Call, Answer) jsonObject{
		model.APIChat: buildChatBody, model.APIResponses: buildResponsesBody, model.Anthropic: buildAnthropicBody, model.Gemini: buildGeminiBody,
	}
	return http.StatusOK, encodeJSON(bodies[c.API](c, a))
}

func buildChatBody(c Call, a Answer) jsonObject {
	message := jsonObject{"role": "assistant", "content": a.Text}
	stop := cmp.Or(a.StopReason, "stop")
	if a.StopReason == wire.StopRefusal {
		message["content"] = nil
		message["refusal"] = a.Text
		stop = "stop"
	}
	if a.ReasoningText != "" {
		message["reasoning_content"] = a.ReasoningText
	}
	var calls []jsonObject
	for _, call := range a.ToolCalls {
		calls = append(calls, jsonObject{"id": call.ID, "type": "function", "function": jsonObject{"name": call.Name, "arguments": call.Arguments}})
	}
	if calls != nil {
		message["tool_calls"] = calls
		stop = cmp.Or(a.StopReason, "tool_calls")
	}
	if calls != nil && a.ReasoningText != "" {
		message["reasoning_details"] = []jsonObject{{"type": "reasoning.encrypted", "data": getSignature(c)}}
	}
	return jsonObject{
		"id": fmt.Sprint("chatcmpl-", c.Number), "object": "chat.completion", "model": c.Model, "system_fingerprint": "fp_test",
		"choices": []jsonObject{{"index": 0, "message": message, "finish_reason": stop}},
		"usage":   buildOpenAIUsage(a, "prompt_tokens", "completion_tokens"),
	}
}

func buildOpenAIUsage(a Answer, in, out string) jsonObject {
	return jsonObject{
		in: a.InputTokens, in + "_details": jsonObject{"cached_tokens": a.CacheReadTokens, "cache_write_tokens": a.CacheWriteTokens},
		out: a.OutputTokens, out + "_details": jsonObject{"reasoning_tokens": a.ReasoningTokens}, "total_tokens": a.InputTokens + a.OutputTokens,
	}
}

func buildResponsesBody(c Call, a Answer) jsonObject {
	part := jsonObject{"type": "output_text", "text": a.Text}
	body := jsonObject{
		"id": fmt.Sprint("resp_", c.Number), "object": "response", "model": c.Model, "status": "completed", "error": nil,
		"usage": buildOpenAIUsage(a, "input_tokens", "output_tokens"),
	}
	switch a.StopReason {
	case "", wire.StopEnd:
	case wire.StopRefusal:
		part = jsonObject{"type": "refusal", "refusal": a.Text}
	case wire.StopLength:
		body["status"] = "incomplete"
		body["incomplete_details"] = jsonObject{"reason": "max_output_tokens"}
	default:
		body["status"] = "incomplete"
		body["incomplete_details"] = jsonObject{"reason": a.StopReason}
	}
	summary := []jsonObject{{"type": "summary_text", "text": a.ReasoningText}}
	items := []jsonObject{{"type": "reasoning", "id": fmt.Sprint("rs_", c.Number), "summary": summary, "encrypted_content": getSignature(c)}}
	if a.Text != "" || len(a.ToolCalls) == 0 {
		items = append(items, jsonObject{"type": "message", "role": "assistant", "content": []jsonObject{part}})
	}
	for _, call := range a.ToolCalls {
		items = append(items, jsonObject{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	body["output"] = items
	return body
}

func buildAnthropicBody(c Call, a Answer) jsonObject {
	stops := map[string]string{wire.StopEnd: "end_turn", wire.StopLength: "max_tokens"}
	stop := cmp.Or(stops[a.StopReason], a.StopReason, "end_turn")
	blocks := []jsonObject{}
	if a.ReasoningText != "" {
		blocks = append(blocks, jsonObject{"type": "thinking", "thinking": a.ReasoningText, "signature": getSignature(c)})
	}
	if a.Text != "" {
		blocks = append(blocks, jsonObject{"type": "text", "text": a.Text})
	}
	for _, call := range a.ToolCalls {
		stop = cmp.Or(stops[a.StopReason], "tool_use")
		var input any = json.RawMessage(call.Arguments)
		if call.isMalformed() {
			input = jsonObject{}
		}
		blocks = append(blocks, jsonObject{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input})
	}
	usage := jsonObject{
		"input_tokens": a.InputTokens - a.CacheReadTokens - a.CacheWriteTokens, "output_tokens": a.OutputTokens,
		"cache_read_input_tokens": a.CacheReadTokens, "cache_creation_input_tokens": a.CacheWriteTokens,
	}
	if a.ReasoningTokens > 0 {
		usage["output_tokens_details"] = jsonObject{"thinking_tokens": a.ReasoningTokens}
	}
	return jsonObject{
		"id": fmt.Sprint("msg_", c.Number), "type": "message", "role": "assistant", "model": c.Model,
		"content": blocks, "stop_reason": stop, "usage": usage,
	}
}

func buildGeminiBody(c Call, a Answer) jsonObject {
	stops := map[string]string{"": "STOP", wire.StopEnd: "STOP", wire.StopLength: "MAX_TOKENS", wire.StopRefusal: "SAFETY", wire.StopFiltered: "SAFETY"}
	parts := []jsonObject{{"text": a.Text}}
	if a.ReasoningText != "" {
		parts = append([]jsonObject{{"text": a.ReasoningText, "thought": true}}, parts...)
	}
	candidate := jsonObject{"finishReason": cmp.Or(stops[a.StopReason], a.StopReason)}
	for i, call := range a.ToolCalls {
		if call.isMalformed() {
			candidate = jsonObject{"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "Malformed function call: " + call.Arguments}
			break
		}
		function := jsonObject{"name": call.Name, "args": json.RawMessage(call.Arguments)}
		if call.ID != "" {
			function["id"] = call.ID
		}
		parts = append(parts, jsonObject{"functionCall": function})
		if i == 0 {
			parts[len(parts)-1]["thoughtSignature"] = getSignature(c)
		}
	}
	candidate["content"] = jsonObject{"role": "model", "parts": parts}
	usage := jsonObject{
		"promptTokenCount": a.InputTokens, "cachedContentTokenCount": a.CacheReadTokens, "candidatesTokenCount": a.OutputTokens - a.ReasoningTokens,
		"thoughtsTokenCount": a.ReasoningTokens, "totalTokenCount": a.InputTokens + a.OutputTokens,
	}
	maps.DeleteFunc(usage, func(_ string, n any) bool { return n == 0 })
	return jsonObject{
		"responseId": fmt.Sprint(c.Number), "modelVersion": c.Model, "usageMetadata": usage,
		"candidates": []jsonObject{candidate},
	}
}
