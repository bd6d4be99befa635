package providertest

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"evalsh/internal/model"
)

// writeStream sends a as server-sent events in the format of c.API.
func writeStream(w http.ResponseWriter, r *http.Request, c Call, a Answer) {
	w.Header().Set("Content-Type", "text/event-stream")
	formatters := map[string]func(Call, Answer) []string{
		model.APIChat: formatChatEvents, model.APIResponses: formatResponsesEvents,
		model.Anthropic: formatAnthropicEvents, model.Gemini: formatGeminiEvents,
	}
	for _, event := range formatters[c.API](c, a) {
		_, _ = io.WriteString(w, event)
		if a.EventInterval == 0 {
			continue
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-time.After(a.EventInterval):
		case <-r.Context().Done():
			return
		}
	}
}

func formatEvent(data jsonObject) string { return "data: " + encodeJSON(data) + "\n\n" }

func formatNamedEvent(name string, data jsonObject) string {
	data["type"] = name
	return fmt.Sprintf("event: %s\n%s", name, formatEvent(data))
}

// splitDeltas splits text into the words that are streamed one per event.
func splitDeltas(text string) []string { return strings.SplitAfter(text, " ") }

func formatChatEvents(c Call, a Answer) (events []string) {
	body := buildChatBody(c, a)
	choice, usage := body["choices"].([]jsonObject)[0], body["usage"]
	body["object"], body["usage"] = "chat.completion.chunk", nil
	appendChunk := func(delta jsonObject, finishReason any) {
		body["choices"] = []jsonObject{{"index": 0, "delta": delta, "finish_reason": finishReason}}
		events = append(events, formatEvent(body))
	}
	for _, field := range []string{"reasoning_content", "content", "refusal"} {
		if text, ok := choice["message"].(jsonObject)[field].(string); ok {
			for _, delta := range splitDeltas(text) {
				appendChunk(jsonObject{field: delta}, nil)
			}
		}
	}
	if details, ok := choice["message"].(jsonObject)["reasoning_details"]; ok {
		appendChunk(jsonObject{"reasoning_details": details}, nil)
	}
	for i, call := range a.ToolCalls {
		appendChunk(jsonObject{"tool_calls": []jsonObject{{"index": i, "id": call.ID, "function": jsonObject{"name": call.Name}}}}, nil)
		for delta := range strings.SplitAfterSeq(call.Arguments, ":") {
			appendChunk(jsonObject{"tool_calls": []jsonObject{{"index": i, "function": jsonObject{"arguments": delta}}}}, nil)
		}
	}
	appendChunk(jsonObject{}, choice["finish_reason"])
	if options, _ := c.Body["stream_options"].(jsonObject); options["include_usage"] == true {
		body["choices"], body["usage"] = []jsonObject{}, usage
		events = append(events, formatEvent(body))
	}
	return append(events, "data: [DONE]\n\n")
}

func formatResponsesEvents(c Call, a Answer) []string {
	events := []string{formatNamedEvent("response.created", jsonObject{"response": jsonObject{"status": "in_progress"}})}
	for _, delta := range splitDeltas(a.Text) {
		events = append(events, formatNamedEvent("response.output_text.delta", jsonObject{"delta": delta}))
	}
	body := buildResponsesBody(c, a)
	return append(events, formatNamedEvent(fmt.Sprint("response.", body["status"]), jsonObject{"response": body}))
}

func formatAnthropicEvents(c Call, a Answer) (events []string) {
	appendEvent := func(name string, data jsonObject) { events = append(events, formatNamedEvent(name, data)) }
	message := buildAnthropicBody(c, a)
	startMessage := maps.Clone(message)
	startMessage["content"], startMessage["stop_reason"] = []jsonObject{}, nil
	appendEvent("message_start", jsonObject{"message": startMessage})
	for i, block := range message["content"].([]jsonObject) {
		kind := block["type"].(string)
		deltaType, field := "input_json_delta", "partial_json"
		var content string
		if kind == "tool_use" {
			block["input"] = jsonObject{}
			content = a.ToolCalls[0].Arguments
			a.ToolCalls = a.ToolCalls[1:]
		} else {
			deltaType, field, content = kind+"_delta", kind, block[kind].(string)
			block[kind] = ""
		}
		if kind == "thinking" {
			block["signature"] = ""
		}
		appendEvent("content_block_start", jsonObject{"index": i, "content_block": block})
		for _, delta := range splitDeltas(content) {
			appendEvent("content_block_delta", jsonObject{"index": i, "delta": jsonObject{"type": deltaType, field: delta}})
		}
		if kind == "thinking" {
			appendEvent("content_block_delta", jsonObject{"index": i, "delta": jsonObject{"type": "signature_delta", "signature": getSignature(c)}})
		}
		appendEvent("content_block_stop", jsonObject{"index": i})
	}
	appendEvent("message_delta", jsonObject{"delta": jsonObject{"stop_reason": message["stop_reason"]}, "usage": message["usage"]})
	appendEvent("message_stop", jsonObject{})
	return events
}

func formatGeminiEvents(c Call, a Answer) (events []string) {
	deltas := splitDeltas(a.Text)
	for _, delta := range deltas[:len(deltas)-1] {
		events = append(events, formatEvent(jsonObject{"candidates": []jsonObject{{"content": jsonObject{"parts": []jsonObject{{"text": delta}}}}}}))
	}
	a.Text = deltas[len(deltas)-1]
	return append(events, formatEvent(buildGeminiBody(c, a)))
}
