package providertest_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/model"
	"evalsh/internal/provider"
	"evalsh/internal/providertest"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

var toolModels = map[string]model.Model{
	"chat":      {Vendor: model.OpenAI, Name: "gpt-5"},
	"responses": {Vendor: model.OpenAI, Name: "gpt-5", API: model.APIResponses},
	"anthropic": {Vendor: model.Anthropic, Name: "claude-sonnet-5"},
	"gemini":    {Vendor: model.Gemini, Name: "gemini-3-flash"},
}

// escapedText needs escapes that differ between Go and JSON.
const escapedText = "look \x1b\a\x7f \"up\" \u2028\U000E0001 <both>\n"

func newToolRequest(m model.Model) *model.Request {
	return &model.Request{
		Model: m, Messages: transcript.WrapText(transcript.User, "weather?"),
		Tools: []model.Tool{{Name: "lookup", Description: "Finds a city.", Parameters: json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}}}`)}},
	}
}

func sendStreamedRequest(t *testing.T, server *providertest.Server, request *model.Request) (*model.Reply, error) {
	t.Helper()
	client, err := server.NewRegistry().GetClient(request)
	if err != nil {
		t.Fatal(err)
	}
	return client.Call(t.Context(), request)
}

func sendBatchedRequest(t *testing.T, server *providertest.Server, request *model.Request) (reply *model.Reply, err error) {
	t.Helper()
	batcher, err := server.NewRegistry().GetBatcher(request)
	if err != nil {
		t.Skip(err)
	}
	id, err := batcher.SubmitBatch(t.Context(), "tag", []provider.BatchItem{{ID: "a", Request: request}})
	if err != nil {
		t.Fatal(err)
	}
	err = batcher.ReadResults(t.Context(), id, func(string) *model.Request { return request }, func(result provider.BatchResult) error {
		if result.Err != nil {
			return result.Err
		}
		reply = result.Reply
		return nil
	})
	return reply, err
}

// appendResults extends request with reply and a result for each call. The second result is an error.
func appendResults(request *model.Request, reply *model.Reply) {
	request.Messages = append(request.Messages, reply.ToMessages()...)
	for i, call := range reply.ToolCalls {
		result := transcript.Message{Role: transcript.ToolResult, CallID: call.CallID, Content: []string{"sunny", "no such city"}[i], IsError: i == 1}
		request.Messages = append(request.Messages, result)
	}
}

var parallelAnswer = providertest.Answer{Text: escapedText, ReasoningText: "think " + escapedText, ToolCalls: []providertest.ToolCall{
	{Name: "lookup", Arguments: `{"z": 12345678901234567890, "a": "x y"}`}, {Name: "lookup"},
}}

func TestCall_PassesBackParallelCallsWithSignatures(t *testing.T) {
	senders := map[string]func(*testing.T, *providertest.Server, *model.Request) (*model.Reply, error){"stream": sendStreamedRequest, "batch": sendBatchedRequest}
	for name, m := range toolModels {
		for mode, send := range senders {
			t.Run(name+"/"+mode, func(t *testing.T) {
				server := providertest.StartServer(t, providertest.RepeatAnswer(parallelAnswer))
				request := newToolRequest(m)
				for range 3 {
					if err := provider.ValidateRequest(request); err != nil {
						t.Fatal(err)
					}
					reply, err := send(t, server, request)
					if err != nil || reply.StopReason != wire.StopToolCalls {
						t.Fatalf("got %+v, error %v, expected tool calls", reply, err)
					}
					appendResults(request, reply)
				}
				expected := []transcript.Message{
					{Role: transcript.User, Content: "weather?"},
					{Role: transcript.Assistant, Content: escapedText},
					{Role: transcript.ToolCall, Tool: "lookup", CallID: "call_1_0", Content: `{"z":12345678901234567890,"a":"x y"}`},
					{Role: transcript.ToolCall, Tool: "lookup", CallID: "call_1_1", Content: "{}"},
					{Role: transcript.ToolResult, Tool: "lookup", CallID: "call_1_0", Content: "sunny"},
					{Role: transcript.ToolResult, Tool: "lookup", CallID: "call_1_1", Content: "no such city", IsError: true},
				}
				if m.Vendor == model.OpenAI {
					expected[5].Content = "Error: no such city"
					expected[5].IsError = false
				}
				if m.API == model.APIResponses {
					expected[2].Content = parallelAnswer.ToolCalls[0].Arguments
				}
				second := server.GetCalls()[1]
				if diff := cmp.Diff(expected, second.Messages) + cmp.Diff(request.Tools, second.Tools); diff != "" {
					t.Errorf("diff (-expected +actual):\n%s", diff)
				}
				if encoded, _ := json.Marshal(parallelAnswer.ReasoningText); !strings.Contains(encodeCanonicalJSON(t, second.Body), string(encoded)) {
					t.Errorf("got body %s, expected the reasoning unchanged", second.RawBody)
				}
			})
		}
	}
}

func encodeCanonicalJSON(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestServer_RejectsInvalidFollowUp(t *testing.T) {
	corruptions := map[string]func([]transcript.Message) []transcript.Message{
		"missing the signature": func(m []transcript.Message) []transcript.Message { m[1].Native = ""; return m },
		"matches no tool call":  func(m []transcript.Message) []transcript.Message { m[len(m)-1].CallID = "other"; return m },
		"not followed by":       func(m []transcript.Message) []transcript.Message { return m[:len(m)-1] },
	}
	for name, m := range toolModels {
		server := providertest.StartServer(t, providertest.RepeatAnswer(parallelAnswer))
		request := newToolRequest(m)
		reply, err := sendStreamedRequest(t, server, request)
		if err != nil {
			t.Fatal(err)
		}
		appendResults(request, reply)
		for expected, corrupt := range corruptions {
			invalid := *request
			invalid.Messages = corrupt(slices.Clone(request.Messages))
			if _, err := sendStreamedRequest(t, server, &invalid); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("%s: got error %v, expected %q", name, err, expected)
			}
			if err := provider.ValidateRequest(&invalid); (err == nil) != (expected == "missing the signature") {
				t.Errorf("%s, %s: ValidateRequest returned %v, expected nil only for a missing signature", name, expected, err)
			}
		}
	}
}

func TestCall_KeepsMalformedArgumentsAsText(t *testing.T) {
	models := map[string]model.Model{"compatible": {Vendor: "vllm", Name: "qwen3"}}
	for name, m := range toolModels {
		models[name] = m
	}
	for name, m := range models {
		for _, arguments := range []string{`{"city":unquoted`, `[1,2]`} {
			server := providertest.StartServer(t, providertest.RepeatAnswer(providertest.Answer{ToolCalls: []providertest.ToolCall{{Name: "lookup", Arguments: arguments}}}))
			request := newToolRequest(m)
			reply, err := sendStreamedRequest(t, server, request)
			if err != nil || len(reply.ToolCalls) != 1 || !strings.HasSuffix(reply.ToolCalls[0].Content, arguments) {
				t.Fatalf("%s: got %+v, error %v, expected a call with arguments %s", name, reply, err, arguments)
			}
			appendResults(request, reply)
			if _, err := sendStreamedRequest(t, server, request); err != nil {
				t.Fatalf("sendStreamedRequest for %s: got %v, expected no error", name, err)
			}
			sent := server.GetCalls()[1].Messages[1].Content
			if isUnchanged := sent == arguments; isUnchanged != (m.Vendor == model.OpenAI) || (!isUnchanged && !strings.Contains(sent, "INVALID_JSON")) {
				t.Errorf("%s: passed back %s for %s, expected unchanged arguments for OpenAI and INVALID_JSON otherwise", name, sent, arguments)
			}
		}
	}
}

func TestCall_AssignsDistinctIDsIfVendorOmitsThem(t *testing.T) {
	for _, name := range []string{"chat", "gemini"} {
		calls := []providertest.ToolCall{{Name: "lookup", ShouldOmitID: true}, {Name: "lookup", ShouldOmitID: true}}
		server := providertest.StartServer(t, providertest.RepeatAnswer(providertest.Answer{ToolCalls: calls}))
		request := newToolRequest(toolModels[name])
		reply, err := sendStreamedRequest(t, server, request)
		if err != nil || len(reply.ToolCalls) != 2 {
			t.Fatalf("%s: got %+v, error %v, expected 2 calls", name, reply, err)
		}
		appendResults(request, reply)
		if err := provider.ValidateRequest(request); err != nil {
			t.Errorf("ValidateRequest for %s: got %v, expected no error", name, err)
		}
		if _, err := sendStreamedRequest(t, server, request); err != nil {
			t.Errorf("sendStreamedRequest for %s: got %v, expected no error", name, err)
		}
	}
}

func TestCall_OmitsNativeWithoutTools(t *testing.T) {
	for name, m := range toolModels {
		request := newToolRequest(m)
		request.Tools = nil
		reply, err := sendStreamedRequest(t, providertest.StartServer(t, providertest.RepeatAnswer(parallelAnswer)), request)
		if err != nil || reply.Native != "" {
			t.Errorf("%s: got %+v, error %v, expected no Native", name, reply, err)
		}
	}
}
