package wire

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evalsh/internal/transcript"
)

// joinEvents frames each JSON value as one server-sent event.
func joinEvents(events ...string) string {
	return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"
}

func ignoreEvent(bool) {}

// The events follow the stream types of the vendors' Go SDKs.
var completeStreams = map[string]struct {
	body       string
	stopMarker string // first occurs in the event that contains the stop reason
	expected   Response
}{
	"chat": {
		": OPENROUTER PROCESSING\n\n" + joinEvents(
			`{"id":"c","model":"m","provider":"P","choices":[{"delta":{"reasoning":"hm"}}],"usage":null}`,
			`{"choices":[{"delta":{"content":"4"},"finish_reason":null}]}`,
			`{"choices":[{"delta":{"content":"2"},"finish_reason":"stop"}]}`,
			`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}`, `[DONE]`),
		`"stop"`,
		Response{ID: "c", Model: "m", Provider: "P", Text: "42", Reasoning: "hm", StopReason: StopEnd, Usage: Usage{Input: new(int64(7)), Output: new(int64(3))}},
	},
	"chat with interleaved tool calls": {
		joinEvents(
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\": "}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"b","function":{"name":"g","arguments":"{}"}}]}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"1}"}}]}}]}`,
			`{"choices":[{"delta":{},"finish_reason":"stop"}]}`),
		`"stop"`,
		Response{StopReason: StopToolCalls, ToolCalls: []transcript.Message{
			{Role: transcript.ToolCall, CallID: "a", Tool: "f", Content: `{"x":1}`}, {Role: transcript.ToolCall, CallID: "b", Tool: "g", Content: `{}`},
		}},
	},
	"responses with commentary": {
		joinEvents(`{"type":"response.output_text.delta","delta":"problem 1"}`,
			`{"type":"response.completed","response":{"status":"completed","error":null,"output":[`+
				`{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"problem 1"}]},`+
				`{"type":"message","phase":"final_answer","content":[{"type":"output_text","text":"4"}]}]}}`),
		"response.completed",
		Response{Text: "4", Reasoning: "problem 1", StopReason: StopEnd},
	},
	"anthropic refusal": {
		joinEvents(`{"type":"message_start","message":{"id":"i","model":"m","usage":{"input_tokens":5,"cache_read_input_tokens":2,"output_tokens":1}}}`,
			`{"type":"ping"}`,
			`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"Policy 4."}},"usage":{"input_tokens":null,"output_tokens":9}}`,
			`{"type":"message_stop"}`),
		"message_delta",
		Response{ID: "i", Model: "m", StopReason: StopRefusal, StopDetail: "Policy 4.", Usage: Usage{Input: new(int64(7)), CacheRead: new(int64(2)), Output: new(int64(9))}},
	},
	"gemini continuation": {
		strings.ReplaceAll(joinEvents(`{"candidates":[{"content":{"parts":[{"text":"so "}]}}],"usageMetadata":{"promptTokenCount":4}}`,
			`{"candidates":[{"content":{"parts":[{"text":"far"}]},"finishReason":"CONTINUATION"}],"usageMetadata":{"promptTokenCount":4,"candidatesTokenCount":2}}`), "\n", "\r\n"),
		"CONTINUATION",
		Response{Text: "so far", StopReason: StopLength, Usage: Usage{Input: new(int64(4)), Output: new(int64(2))}},
	},
}

func TestReadStream_AccumulatesEachFormat(t *testing.T) {
	for name, c := range completeStreams {
		t.Run(name, func(t *testing.T) {
			actual, err := ReadStream(iotest.OneByteReader(strings.NewReader(c.body)), ignoreEvent)
			if diff := cmp.Diff(c.expected, actual, cmpopts.IgnoreFields(Response{}, "Native")); err != nil || diff != "" {
				t.Errorf("error %v, diff (-expected +actual):\n%s", err, diff)
			}
		})
	}
}

func TestReadStream_RejectsEveryPrefixWithoutStopReason(t *testing.T) {
	for name, c := range completeStreams {
		t.Run(name, func(t *testing.T) {
			for length := range strings.Index(c.body, c.stopMarker) + len(c.stopMarker) {
				for _, suffix := range []string{"", "\n\ndata: [DONE]\n\n"} {
					if actual, err := ReadStream(strings.NewReader(c.body[:length]+suffix), ignoreEvent); err == nil {
						t.Fatalf("prefix of %d bytes and %q: got %+v, expected an error", length, suffix, actual)
					}
				}
			}
		})
	}
}

func TestReadStream_ReportsErrorEvents(t *testing.T) {
	for name, body := range map[string]string{
		"anthropic":        joinEvents(`{"type":"error","error":{"type":"overloaded_error","message":"busy"}}`),
		"responses":        joinEvents(`{"type":"error","code":"server_error","message":"busy"}`),
		"responses failed": joinEvents(`{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"busy"}}}`),
		"openrouter":       joinEvents(`{"error":{"code":502,"message":"busy"},"choices":[{"delta":{},"finish_reason":"error"}]}`),
		"gemini":           joinEvents(`{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`) + "{\n  \"error\": {\n    \"code\": 503,\n    \"message\": \"busy\"\n  }\n}\n",
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := ReadStream(strings.NewReader(body), ignoreEvent)
			if err != nil || actual.APIError == nil || actual.APIError.Message != "busy" {
				t.Errorf("got %+v, %v, expected the API error", actual, err)
			}
		})
	}
}

func TestReadStream_DistinguishesKeepAlives(t *testing.T) {
	var actual []bool
	body := ": comment\n\n" + joinEvents(`{"type":"ping"}`, `{"choices":[{"delta":{"content":"a"}}]}`)
	_, _ = ReadStream(strings.NewReader(body), func(isKeepAlive bool) { actual = append(actual, isKeepAlive) })
	if diff := cmp.Diff([]bool{true, true, false}, actual); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}

func TestReadStream_LimitsAccumulatedContent(t *testing.T) {
	event := joinEvents(`{"choices":[{"delta":{"content":"` + strings.Repeat("x", 1<<20) + `"}}]}`)
	var readers []io.Reader
	for range 65 {
		readers = append(readers, strings.NewReader(event))
	}
	if _, err := ReadStream(io.MultiReader(readers...), ignoreEvent); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, expected ErrTooLarge", err)
	}
}
