package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/transcript"
)

// Response is a decoded response in any vendor's format. It shares no memory with the parsed JSON.
type Response struct {
	ID          string
	Model       string
	Provider    string // the upstream provider that OpenRouter chose
	Fingerprint string
	Text        string // includes the text of a refusal
	Reasoning   string // includes Responses commentary
	ToolCalls   []transcript.Message
	Native      string // see transcript.Message
	StopReason  string
	StopDetail  string // the vendor's explanation of StopReason; not model output
	Usage       Usage
	APIError    *APIError // the body reports an error, whatever the HTTP status was

	// The Responses API echoes the settings that it used.
	Temperature, TopP *float64
	Effort            string
}

var parserPool fastjson.ParserPool

// DecodeResponse reads a response body in any of the four formats.
func DecodeResponse(body []byte) (Response, error) {
	parser := parserPool.Get()
	defer parserPool.Put(parser)
	v, err := parser.ParseBytes(body)
	if err != nil {
		return Response{}, errors.New("the body is not JSON")
	}
	return ReadResponse(v)
}

// ReadResponse detects and decodes the Chat Completions, Responses, Anthropic Messages or Gemini
// format. For a body that contains only an error, it returns a Response with APIError set.
func ReadResponse(v *fastjson.Value) (Response, error) {
	var r Response
	switch {
	case len(v.GetArray("choices")) > 0:
		r = readChatResponse(v)
	case readString(v, "object") == "response" || isArray(v, "output"):
		r = readResponsesResponse(v)
	case isArray(v, "content") && (readString(v, "type") == "message" || v.Exists("stop_reason")):
		r = readAnthropicResponse(v)
	case isGemini(v):
		r = readGeminiResponse(v)
	case ReadAPIError(v) == nil:
		return r, errors.New("the body holds neither an answer nor an error")
	}
	r.APIError = cmp.Or(ReadAPIError(v), r.APIError)
	r.markToolCalls()
	return r, nil
}

// markToolCalls replaces StopEnd with StopToolCalls if r has tool calls.
func (r *Response) markToolCalls() {
	if r.StopReason == StopEnd && len(r.ToolCalls) > 0 {
		r.StopReason = StopToolCalls
	}
}

func isGemini(v *fastjson.Value) bool {
	return v.Exists("candidates") || v.Exists("promptFeedback") || v.Exists("usageMetadata")
}

func isArray(v *fastjson.Value, name string) bool {
	v = v.Get(name)
	return v != nil && v.Type() == fastjson.TypeArray
}

// readChatFields reads the fields that a chat completion and a stream chunk share.
// message is the first choice's message or delta.
func readChatFields(v, message *fastjson.Value) Response {
	choice := v.Get("choices", "0")
	return Response{
		ID: readString(v, "id"), Model: readString(v, "model"), Provider: readString(v, "provider"), Fingerprint: readString(v, "system_fingerprint"),
		Text:       cmp.Or(readContent(message.Get("content"), ""), readString(choice, "text")),
		Reasoning:  cmp.Or(readString(message, "reasoning_content"), readString(message, "reasoning")),
		StopReason: NormalizeStopReason(readString(choice, "finish_reason")),
		Usage:      ReadOpenAIUsage(v.Get("usage")),
		APIError:   ReadAPIError(choice), // OpenRouter reports a provider's failure here
	}
}

func readChatResponse(v *fastjson.Value) Response {
	message := v.Get("choices", "0", "message")
	r := readChatFields(v, message)
	native := chatNative{reasoningField: detectReasoningField(message), details: encodeBlocks(message.GetArray("reasoning_details"))}
	for _, call := range message.GetArray("tool_calls") {
		native.callExtras = append(native.callExtras, formatField(call, "extra_content"))
		r.ToolCalls = append(r.ToolCalls, ParseToolCall(call))
	}
	r.Native = native.encodeJSON(r.Reasoning)
	r.appendRefusal(readString(message, "refusal"))
	return r
}

func readResponsesResponse(v *fastjson.Value) Response {
	r := Response{
		ID: readString(v, "id"), Model: readString(v, "model"), Usage: ReadOpenAIUsage(v.Get("usage")),
		Temperature: readNumber(v, "temperature"), TopP: readNumber(v, "top_p"), Effort: readString(v, "reasoning", "effort"),
		Native: encodeResponsesItems(v.GetArray("output")),
	}
	var refusal string
	var reasoning []string
	for _, item := range v.GetArray("output") {
		switch readString(item, "type") {
		case "message":
			if IsCommentary(item) {
				reasoning = append(reasoning, readContent(item.Get("content"), ""))
			} else {
				r.Text += readContent(item.Get("content"), "")
			}
			refusal += joinMembers(item.GetArray("content"), "refusal", "")
		case "reasoning":
			reasoning = append(reasoning, cmp.Or(joinMembers(item.GetArray("content"), "text", "\n"), joinMembers(item.GetArray("summary"), "text", "\n")))
		case "function_call":
			r.ToolCalls = append(r.ToolCalls, readToolCall(readString(item, "call_id"), item, "arguments"))
		}
	}
	r.Reasoning = strings.Join(slices.DeleteFunc(reasoning, func(part string) bool { return part == "" }), "\n")
	r.StopReason = StopEnd
	if status := readString(v, "status"); status != "completed" {
		r.StopReason = NormalizeStopReason(cmp.Or(readString(v, "incomplete_details", "reason"), status))
	}
	r.appendRefusal(refusal)
	return r
}

func readAnthropicResponse(v *fastjson.Value) Response {
	r := Response{
		ID: readString(v, "id"), Model: readString(v, "model"),
		Native:     encodeContentBlocks(v.GetArray("content")),
		Text:       readContent(v.Get("content"), ""),
		Reasoning:  joinMembers(v.GetArray("content"), "thinking", "\n"),
		StopReason: NormalizeStopReason(readString(v, "stop_reason")),
		StopDetail: readString(v, "stop_details", "explanation"),
		Usage:      ReadAnthropicUsage(v.Get("usage")),
	}
	for _, block := range v.GetArray("content") {
		if readString(block, "type") == "tool_use" {
			r.ToolCalls = append(r.ToolCalls, readToolCall(readString(block, "id"), block, "input"))
		}
	}
	return r
}

func readGeminiResponse(v *fastjson.Value) Response {
	candidate := v.Get("candidates", "0")
	r := Response{
		ID: readString(v, "responseId"), Model: readString(v, "modelVersion"),
		StopReason: NormalizeStopReason(readString(candidate, "finishReason")),
		StopDetail: readString(candidate, "finishMessage"),
		Native:     encodeBlocks(candidate.GetArray("content", "parts")),
		Usage:      ReadGeminiUsage(v.Get("usageMetadata")),
	}
	var answer, thoughts strings.Builder
	for _, part := range candidate.GetArray("content", "parts") {
		switch call := part.Get("functionCall"); {
		case call != nil:
			r.ToolCalls = append(r.ToolCalls, readToolCall(readString(call, "id"), call, "args"))
		case part.GetBool("thought"):
			thoughts.WriteString(readString(part, "text"))
		default:
			answer.WriteString(readString(part, "text"))
		}
	}
	r.Text, r.Reasoning = answer.String(), thoughts.String()
	if candidate == nil && readString(v, "promptFeedback", "blockReason") != "" {
		r.StopReason = StopFiltered
	}
	return r
}

func (r *Response) appendRefusal(refusal string) {
	if refusal != "" {
		r.Text += refusal
		r.StopReason = StopRefusal
	}
}

// readContent returns v if it is a string, or its text blocks joined by separator if it is an array.
func readContent(v *fastjson.Value, separator string) string {
	if v == nil || v.Type() != fastjson.TypeArray {
		return readString(v)
	}
	return joinMembers(v.GetArray(), "text", separator)
}

// joinMembers returns the non-empty strings called member in blocks, joined by separator.
func joinMembers(blocks []*fastjson.Value, member, separator string) string {
	var texts []string
	for _, block := range blocks {
		if t := readString(block, member); t != "" {
			texts = append(texts, t)
		}
	}
	return strings.Join(texts, separator)
}

// readToolCall converts call to a message. Its member inputName is an object, or a string that encodes
// one.
func readToolCall(id string, call *fastjson.Value, inputName string) transcript.Message {
	return NewToolCall(id, readString(call, "name"), formatField(call, inputName))
}

// ToMessages returns r's reasoning, text and tool calls as transcript messages.
func (r *Response) ToMessages() []transcript.Message {
	return transcript.BuildTurn(r.Reasoning, r.Text, r.ToolCalls, "")
}

// BatchResult is one line of a batch's results.
type BatchResult struct {
	ID       string // the custom_id, or Gemini's key
	Response        // with an APIError if the request failed, expired or was cancelled
}

// ReadBatchResult reads a line of any vendor's output, or of OpenAI's error file.
func ReadBatchResult(v *fastjson.Value) (BatchResult, error) {
	r := BatchResult{ID: readString(v, "custom_id")}
	var err error
	geminiKey := cmp.Or(readString(v, "metadata", "key"), readString(v, "key"))
	switch outcome := readString(v, "result", "type"); {
	case r.ID == "" && geminiKey != "" && HasValue(v, "error"):
		r.ID = geminiKey
		r.APIError = DecodeRPCStatus(v.Get("error").MarshalTo(nil))
	case r.ID == "" && geminiKey != "":
		r.ID = geminiKey
		r.Response, err = ReadResponse(v.Get("response"))
	case r.ID == "":
		return r, errors.New("the line has no custom_id")
	case outcome == "succeeded":
		r.Response, err = ReadResponse(v.Get("result", "message"))
	case outcome != "":
		r.APIError = cmp.Or(ReadAPIError(v.Get("result", "error")), ReadAPIError(v.Get("result")),
			&APIError{Code: "batch_" + outcome, Message: "the request was not run: " + outcome})
	case ReadAPIError(v) != nil:
		r.APIError = ReadAPIError(v)
	case v.GetInt("response", "status_code") >= 300:
		status := v.GetInt("response", "status_code")
		r.APIError = cmp.Or(ReadAPIError(v.Get("response", "body")), &APIError{Message: fmt.Sprintf("HTTP %d", status)})
		r.APIError.Status = status
	default:
		r.Response, err = ReadResponse(v.Get("response", "body"))
	}
	return r, err
}
