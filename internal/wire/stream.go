package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/transcript"
)

// MaxResponseBytes limits a response body, or the content accumulated from a stream.
const MaxResponseBytes = 64 << 20

// ErrTooLarge reports a response of more than MaxResponseBytes.
var ErrTooLarge = errors.New("the answer is over 64 MiB")

// ReadStream accumulates server-sent events in any of the four formats into a Response.
// It calls onEvent for each event or comment; isKeepAlive is true if that has no content.
// A stream that ends without a stop reason or an API error returns an error. After an
// API error the Response has an APIError and no Usage, because the counts are incomplete.
func ReadStream(body io.Reader, onEvent func(isKeepAlive bool)) (Response, error) {
	parser := parserPool.Get()
	defer parserPool.Put(parser)
	var stream accumulator
	for data, err := range scanEvents(body) {
		if err != nil {
			return Response{}, err
		}
		if len(data) == 0 {
			onEvent(true)
			continue
		}
		if string(data) == "[DONE]" {
			break
		}
		event, err := parser.ParseBytes(data)
		if err != nil {
			return Response{}, fmt.Errorf("a stream event is not JSON: %w", err)
		}
		onEvent(readString(event, "type") == "ping" || readString(event, "type") == "keepalive")
		if err := stream.addEvent(event); err != nil {
			return Response{}, err
		}
		if stream.isClosed {
			break
		}
	}
	return stream.buildResponse()
}

// scanEvents yields the data of each server-sent event, and nil for each comment line.
// The slice is valid until the next iteration.
func scanEvents(body io.Reader) func(yield func([]byte, error) bool) {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, MaxResponseBytes)
		var data []byte
		for lines.Scan() {
			line := lines.Bytes()
			value, isData := bytes.CutPrefix(line, []byte("data:"))
			switch {
			case len(data) > MaxResponseBytes:
				yield(nil, ErrTooLarge)
				return
			case isData:
				data = append(append(data, value...), '\n')
			case len(line) == 0 && len(data) > 0:
				if !yield(bytes.TrimSpace(data), nil) {
					return
				}
				data = data[:0]
			case bytes.HasPrefix(line, []byte(":")):
				if !yield(nil, nil) {
					return
				}
			case bytes.HasPrefix(line, []byte("{")):
				// Gemini reports a failure in mid-stream as a bare JSON body.
				data = append(data, line...)
			case len(data) > 0 && (line[0] == ' ' || line[0] == '}'):
				data = append(data, line...)
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, ErrTooLarge)
		case err != nil:
			yield(nil, err)
		case len(data) > 0:
			yield(bytes.TrimSpace(data), nil)
		}
	}
}

// accumulator is the state of a response that is being streamed.
type accumulator struct {
	response                 Response // without the accumulated fields below
	text, reasoning, refusal strings.Builder
	toolCalls                []*partialToolCall
	toolCallBytes            int
	native                   nativeAccumulator // Anthropic's blocks or Gemini's parts
	reasoningDetails         nativeAccumulator
	reasoningField           string
	anthropicUsage           *fastjson.Value
	isClosed                 bool // the final event has arrived
}

type partialToolCall struct {
	index        int
	call         transcript.Message
	arguments    strings.Builder
	extraContent string // see chatNative
}

func (a *accumulator) addEvent(event *fastjson.Value) error {
	switch kind := readString(event, "type"); {
	case kind == "response.completed", kind == "response.incomplete", kind == "response.failed":
		a.response = readResponsesResponse(event.Get("response"))
		a.isClosed = true
		a.response.APIError = ReadAPIError(event.Get("response"))
	case kind == "error", ReadAPIError(event) != nil:
		a.response.APIError = cmp.Or(ReadAPIError(event), &APIError{Code: readString(event, "code"), Param: readString(event, "param"), Message: readString(event, "message")})
		a.response.Usage = Usage{}
		a.isClosed = true
	case strings.HasPrefix(kind, "message_"), strings.HasPrefix(kind, "content_block_"):
		a.addAnthropicEvent(kind, event)
	case event.Exists("choices"), event.Exists("usage"):
		a.addChatChunk(event)
	case isGemini(event):
		a.native.addGeminiParts(event.GetArray("candidates", "0", "content", "parts"))
		chunk := readGeminiResponse(event)
		a.addChunk(chunk)
		for _, call := range chunk.ToolCalls {
			a.addToolCall(len(a.toolCalls), call, "")
		}
	}
	if a.text.Len()+a.reasoning.Len()+a.refusal.Len()+a.toolCallBytes > MaxResponseBytes || a.native.byteCount+a.reasoningDetails.byteCount > MaxResponseBytes {
		return ErrTooLarge
	}
	return nil
}

// addChunk appends chunk's text and reasoning. Its other non-empty fields replace earlier values.
func (a *accumulator) addChunk(chunk Response) {
	a.text.WriteString(chunk.Text)
	a.reasoning.WriteString(chunk.Reasoning)
	r := &a.response
	r.ID = cmp.Or(chunk.ID, r.ID)
	r.Model = cmp.Or(chunk.Model, r.Model)
	r.Provider = cmp.Or(chunk.Provider, r.Provider)
	r.Fingerprint = cmp.Or(chunk.Fingerprint, r.Fingerprint)
	r.StopReason = cmp.Or(chunk.StopReason, r.StopReason)
	r.StopDetail = cmp.Or(chunk.StopDetail, r.StopDetail)
	r.Usage = cmp.Or(chunk.Usage, r.Usage)
	r.APIError = cmp.Or(chunk.APIError, r.APIError)
}

func (a *accumulator) addChatChunk(event *fastjson.Value) {
	delta := event.Get("choices", "0", "delta")
	a.addChunk(readChatFields(event, delta))
	a.refusal.WriteString(readString(delta, "refusal"))
	a.reasoningField = cmp.Or(a.reasoningField, detectReasoningField(delta))
	a.reasoningDetails.addReasoningDetails(delta.GetArray("reasoning_details"))
	for _, call := range delta.GetArray("tool_calls") {
		header := transcript.Message{Role: transcript.ToolCall, CallID: readString(call, "id"), Tool: readString(call, "function", "name")}
		partial := a.addToolCall(call.GetInt("index"), header, formatField(call, "function", "arguments"))
		partial.extraContent = cmp.Or(partial.extraContent, formatField(call, "extra_content"))
		a.toolCallBytes += len(formatField(call, "extra_content"))
	}
}

func (a *accumulator) addAnthropicEvent(kind string, event *fastjson.Value) {
	block, delta := event.Get("content_block"), event.Get("delta")
	switch kind {
	case "message_start":
		a.addChunk(Response{ID: readString(event, "message", "id"), Model: readString(event, "message", "model")})
		a.mergeAnthropicUsage(event.GetObject("message", "usage"))
	case "content_block_start":
		if block != nil {
			a.native.startBlock(event.GetInt("index"), block)
		}
		if readString(block, "type") == "tool_use" {
			a.addToolCall(event.GetInt("index"), readToolCall(readString(block, "id"), block, "input"), "")
		}
		if readString(block, "type") == "thinking" && a.reasoning.Len() > 0 {
			a.reasoning.WriteByte('\n')
		}
		a.addChunk(Response{Text: readString(block, "text"), Reasoning: readString(block, "thinking")})
	case "content_block_delta":
		a.native.addAnthropicDelta(event.GetInt("index"), delta)
		a.addChunk(Response{Text: readString(delta, "text"), Reasoning: readString(delta, "thinking")})
		// Server-side tools also stream their input, and have no entry in toolCalls.
		if a.findToolCall(event.GetInt("index")) != nil {
			a.addToolCall(event.GetInt("index"), transcript.Message{}, readString(delta, "partial_json"))
		}
	case "message_delta":
		a.mergeAnthropicUsage(event.GetObject("usage"))
		a.addChunk(Response{
			StopReason: NormalizeStopReason(readString(delta, "stop_reason")), StopDetail: readString(delta, "stop_details", "explanation"),
			Usage: ReadAnthropicUsage(a.anthropicUsage),
		})
	case "message_stop":
		a.isClosed = true
	}
}

// mergeAnthropicUsage overwrites the counts that usage contains; each is a cumulative total.
func (a *accumulator) mergeAnthropicUsage(usage *fastjson.Object) {
	if a.anthropicUsage == nil {
		a.anthropicUsage = fastjson.MustParse("{}")
	}
	usage.Visit(func(name []byte, value *fastjson.Value) {
		// The value is copied, because the event's parser is reused.
		if copied, err := fastjson.ParseBytes(value.MarshalTo(nil)); err == nil && copied.Type() != fastjson.TypeNull {
			a.anthropicUsage.Set(string(name), copied)
		}
	})
}

func (a *accumulator) findToolCall(index int) *partialToolCall {
	for i := len(a.toolCalls) - 1; i >= 0; i-- {
		if a.toolCalls[i].index == index {
			return a.toolCalls[i]
		}
	}
	return nil
}

// addToolCall appends arguments to the call at index. A new index, or a new id (some
// compatible servers number every call 0), starts a call from header. It returns that call.
func (a *accumulator) addToolCall(index int, header transcript.Message, arguments string) *partialToolCall {
	partial := a.findToolCall(index)
	if partial == nil || (header.CallID != "" && header.CallID != partial.call.CallID) {
		partial = &partialToolCall{index: index, call: header}
		a.toolCalls = append(a.toolCalls, partial)
	}
	partial.call.Tool = cmp.Or(partial.call.Tool, header.Tool)
	partial.arguments.WriteString(arguments)
	a.toolCallBytes += len(header.CallID) + len(header.Tool) + len(header.Content) + len(arguments)
	return partial
}

func (a *accumulator) buildResponse() (Response, error) {
	r := a.response
	if r.StopReason == "" && r.APIError == nil {
		return Response{}, errors.New("the stream ended before a stop reason")
	}
	r.Text += a.text.String()
	r.Reasoning += a.reasoning.String()
	chat := chatNative{reasoningField: a.reasoningField, details: encodeBlocks(a.reasoningDetails.buildBlocks())}
	for _, partial := range a.toolCalls {
		chat.callExtras = append(chat.callExtras, partial.extraContent)
		if partial.arguments.Len() > 0 {
			partial.call.Content = compactArguments(partial.arguments.String())
		}
		r.ToolCalls = append(r.ToolCalls, partial.call)
	}
	r.Native = cmp.Or(r.Native, encodeContentBlocks(a.native.buildBlocks()), chat.encodeJSON(r.Reasoning))
	r.appendRefusal(a.refusal.String())
	r.markToolCalls()
	return r, nil
}
