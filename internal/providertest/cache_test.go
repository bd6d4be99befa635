package providertest_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"evalsh/internal/model"
	"evalsh/internal/providertest"
	"evalsh/internal/transcript"
)

func TestCall_MarksEachCacheablePrefix(t *testing.T) {
	const openAIMarker = `"prompt_cache_breakpoint":{"mode":"explicit"}`
	tests := map[string]struct {
		model    model.Model
		marker   string
		expected []int
	}{
		"anthropic": {toolModels["anthropic"], `"cache_control":{"type":"ephemeral"}`, []int{0, 1, 2, 4}},
		"chat":      {model.Model{Vendor: model.OpenAI, Name: "gpt-5.6"}, openAIMarker, []int{1, 2, 4}},
		"responses": {model.Model{Vendor: model.OpenAI, Name: "gpt-5.6", API: model.APIResponses}, openAIMarker, []int{1, 2, 4}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			server := providertest.StartServer(t, providertest.CycleTexts("ok"))
			request := newToolRequest(test.model)
			request.Tools[0].Description = strings.Repeat("word ", 1100)
			request.Messages = slices.Concat(transcript.WrapText(transcript.System, "rules"), request.Messages, []transcript.Message{
				{Role: transcript.ToolCall, Tool: "lookup", CallID: "a", Content: "{}"}, {Role: transcript.ToolResult, CallID: "a", Content: "sunny"},
			})
			unmarked := *request
			for _, prefix := range request.ListCacheablePrefixes() {
				request.CacheBreakpoints = append(request.CacheBreakpoints, prefix.MessageCount)
			}
			for _, r := range []*model.Request{&unmarked, request} {
				if _, err := sendStreamedRequest(t, server, r); err != nil {
					t.Fatal(err)
				}
			}
			calls := server.GetCalls()
			if diff := cmp.Diff(test.expected, request.CacheBreakpoints) + cmp.Diff(calls[0].Messages, calls[1].Messages); diff != "" {
				t.Errorf("diff (-expected +actual):\n%s", diff)
			}
			if strings.Contains(calls[0].RawBody, test.marker) || strings.Count(calls[1].RawBody, test.marker) != len(test.expected) {
				t.Errorf("got body %s, expected %d breakpoints", calls[1].RawBody, len(test.expected))
			}
			if strings.Contains(calls[0].RawBody, `"prompt_cache_options":{"mode":"explicit"}`) != (test.model.Vendor == model.OpenAI) {
				t.Errorf("got body %s, expected explicit mode exactly for OpenAI", calls[0].RawBody)
			}
			if !bytes.Equal(unmarked.EncodeCanonical(), request.EncodeCanonical()) {
				t.Errorf("canonical request with cache breakpoints: got %s, expected %s", request.EncodeCanonical(), unmarked.EncodeCanonical())
			}
		})
	}
}
