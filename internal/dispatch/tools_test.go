package dispatch

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"evalsh/internal/model"
	"evalsh/internal/providertest"
	"evalsh/internal/transcript"
)

// toolSequence answers every tool call with "ok".
type toolSequence struct{ call Call }

func (s *toolSequence) NextCall(previous *Answer) (Call, bool, error) {
	if previous == nil || len(previous.ToolCalls) == 0 {
		return s.call, previous != nil, nil
	}
	messages := slices.Concat(s.call.Request.Messages, previous.ToMessages())
	for _, call := range previous.ToolCalls {
		messages = append(messages, transcript.Message{Role: transcript.ToolResult, CallID: call.CallID, Content: "ok"})
	}
	s.call.Request.Messages = messages
	return s.call, false, nil
}

func TestRunJob_ResumesToolLoopFromRecordedAnswer(t *testing.T) {
	for _, m := range []model.Model{{Vendor: "openai"}, {Vendor: "openai", API: model.APIResponses}, {Vendor: "anthropic"}, {Vendor: "gemini"}} {
		t.Run(m.Vendor+m.API, func(t *testing.T) {
			server := providertest.StartServer(t, func(c providertest.Call) providertest.Answer {
				return map[int]providertest.Answer{
					1: {ReasoningText: "hm", ToolCalls: []providertest.ToolCall{{Name: "f"}, {Name: "f"}}},
					2: {Error: providertest.ErrorBadKey},
					3: {Text: "done"},
				}[c.Number]
			})
			m.Name = "mock"
			call := Call{Request: model.Request{
				Model: m, Messages: transcript.WrapText(transcript.User, "q"), Tools: []model.Tool{{Name: "f", Parameters: json.RawMessage(`{"type":"object"}`)}},
			}}
			config := Config{Store: t.TempDir(), Registry: server.NewRegistry()}
			for runIndex := range 3 {
				d := New(config)
				answers, err := d.RunJob(t.Context(), Job{SequenceCount: 1, NewSequence: func(int) (Sequence, error) { return &toolSequence{call}, nil }})
				if err = errors.Join(err, d.Close()); (err != nil) != (runIndex == 0) {
					t.Fatalf("run %d: got error %v, expected one in run 0 only", runIndex, err)
				}
				if err != nil {
					continue
				}
				if answer, _ := answers.GetAnswer(0); answer.Text != "done" || len(server.GetCalls()) != 3 {
					t.Errorf("run %d: got %+v after %d calls, expected \"done\" after 3", runIndex, answer, len(server.GetCalls()))
				}
			}
		})
	}
}
