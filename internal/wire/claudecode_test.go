package wire

import (
	"strings"
	"testing"

	"evalsh/internal/transcript"
)

// sampleStream has one API call on two lines, results out of order, and a subagent.
const sampleStream = `{"type":"system","subtype":"init","model":"m","plugins":[{"name":"b","path":"builtin"},{"name":"p","path":"/p"}]}
{"type":"something new"}
{"type":"assistant","message":{"id":"1","content":[{"type":"tool_use","id":"a","name":"Read","input":{"n": 1}}],"usage":{"input_tokens":10,"output_tokens":1}}}
{"type":"assistant","message":{"id":"1","content":[{"type":"tool_use","id":"b","name":"Agent","input":{}}],"usage":{"input_tokens":10,"output_tokens":1}}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"ok"}]},{"type":"tool_result","tool_use_id":"a","content":"no","is_error":true}]}}
{"type":"assistant","message":{"id":"2","content":[{"type":"text","text":"One."}],"usage":{"input_tokens":20,"output_tokens":1}}}
{"type":"assistant","message":{"id":"2","content":[{"type":"text","text":"Two."}],"usage":{"input_tokens":20,"output_tokens":1}}}
{"type":"assistant","parent_tool_use_id":"b","message":{"id":"3","content":[{"type":"text","text":"Child."}],"usage":{"input_tokens":5,"output_tokens":1}}}
`

const sampleResult = `{"subtype":"success","type":"result","result":"One.Two.","num_turns":2,"total_cost_usd":0.5,"usage":{"input_tokens":30,"output_tokens":9},"modelUsage":{"m":{"inputTokens":30,"outputTokens":9},"n":{"inputTokens":5,"outputTokens":2}}}
`

func mustReadSession(t *testing.T, lines string) Session {
	t.Helper()
	s, err := ReadSession(strings.NewReader(lines))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestReadSession_ReadsStream(t *testing.T) {
	s := mustReadSession(t, sampleStream+sampleResult)
	assertEqual(t, "transcript", s.Transcript, []transcript.Message{
		{Role: transcript.ToolCall, Tool: "Read", CallID: "a", Content: `{"n":1}`},
		{Role: transcript.ToolCall, Tool: "Agent", CallID: "b", Content: `{}`},
		{Role: transcript.ToolResult, Tool: "Agent", CallID: "b", Content: "ok"},
		{Role: transcript.ToolResult, Tool: "Read", CallID: "a", Content: "no", IsError: true},
		{Role: transcript.Assistant, Content: "One."},
		{Role: transcript.Assistant, Content: "Two."},
		{Role: transcript.Assistant, Content: "Child.", Parent: "b"},
	})
	assertEqual(t, "totals", []any{s.IsFinished, s.Output, encodeJSON(s.Usage), *s.CostUSD}, []any{true, "One.Two.", `{"input":35,"output":11}`, 0.5})
	assertEqual(t, "plugins", s.Plugins, []Plugin{{"p", "/p"}})

	s = mustReadSession(t, sampleStream+sampleResult+sampleResult)
	assertEqual(t, "cost is cumulative and turns are not", []any{*s.CostUSD, *s.Usage.Output, *s.TurnCount}, []any{0.5, int64(11), int64(4)})
}

func TestReadSession_OmitsOutputCountAndCostOfTruncatedStream(t *testing.T) {
	for _, lines := range []string{sampleStream, sampleStream + sampleResult[:40], sampleResult + sampleStream} {
		s := mustReadSession(t, lines)
		assertEqual(t, "session", []any{s.IsFinished, s.Output, encodeJSON(s.Usage), s.CostUSD == nil}, []any{false, "One.Two.", `{"input":35}`, true})
	}
}

func TestReadSession_SeparatesAPIErrorFromOutput(t *testing.T) {
	s := mustReadSession(t, sampleStream+`{"type":"assistant","message":{"model":"<synthetic>","content":[{"type":"text","text":"API Error"}]}}
{"type":"result","subtype":"success","is_error":true,"api_error_status":400,"result":"API Error","stop_reason":"stop_sequence"}`)
	assertEqual(t, "session", []any{s.Output, s.StopReason, s.Model, *s.APIError}, []any{"One.Two.", "", "m", APIError{Status: 400, Message: "API Error"}})
}

func TestReadSession_TreatsRefusalAndTokenLimitAsStopReasons(t *testing.T) {
	for member, stop := range map[string]string{`"stop_reason":"refusal"`: StopRefusal, `"api_error":"max_output_tokens"`: StopLength} {
		s := mustReadSession(t, sampleStream+`{"type":"result","subtype":"success","is_error":true,"result":"API Error",`+member+`}`)
		assertEqual(t, member, []any{s.Output, s.StopReason, s.APIError == nil}, []any{"One.Two.", stop, true})
	}
}

func TestReadSession_ReadsLog(t *testing.T) {
	const log = `{"type":"user","sessionId":"s","isMeta":true,"message":{"content":"caveat"}}
{"type":"user","sessionId":"s","message":{"content":"Why?"}}
{"type":"api-request-blob","message":{"content":"Why?"}}
{"type":"assistant","sessionId":"s","uuid":"u","message":{"id":"1","content":[{"type":"thinking","thinking":"hm"}],"usage":{"input_tokens":7,"output_tokens":40}}}
{"type":"assistant","sessionId":"s","uuid":"u","message":{"id":"1","content":[{"type":"thinking","thinking":"hm"}],"usage":{"input_tokens":7,"output_tokens":40}}}
{"type":"assistant","sessionId":"s","uuid":"v","message":{"id":"1","content":[{"type":"text","text":"Because."}],"usage":{"input_tokens":7,"output_tokens":2}}}
`
	s := mustReadSession(t, log)
	assertEqual(t, "log", []any{s.Prompt, s.Output, s.IsFinished, len(s.Transcript), encodeJSON(s.Usage)}, []any{"Why?", "Because.", true, 4, `{"input":7,"output":40}`})
	for content, finished := range map[string]bool{"And then?": false, "<command-name>/exit</command-name>": true} {
		assertEqual(t, content, mustReadSession(t, log+`{"type":"user","sessionId":"s","message":{"content":"`+content+`"}}`).IsFinished, finished)
	}
}

// The samples' server charged 420 input and 50 output tokens, or $0.00081, for every call.
func TestReadSession_MatchesTotalsOfRealSessions(t *testing.T) {
	for _, c := range []struct {
		file, output, stopReason string
		calls                    int64
		status                   int
	}{
		{"print/control.stream.jsonl", "Maybe Lyon.", StopEnd, 1, 0},
		{"print/treatment.stream.jsonl", "The capital is Paris.", StopEnd, 3, 0},
		{"print/denied.stream.jsonl", "First block.Paris, Paris.\nDone.", StopEnd, 3, 0},
		{"print/subagent.stream.jsonl", "The subagent says Paris.", StopEnd, 4, 0},
		{"print/background-subagent.stream.jsonl", "Reply at step 2.", StopEnd, 5, 0},
		{"print/max-turns.stream.jsonl", "", StopMaxTurns, 2, 0},
		{"print/max-budget.stream.jsonl", "", StopMaxBudget, 2, 0},
		{"print/api-error.stream.jsonl", "Paris, let me check.", "", 1, 400},
		{"logs/skill/398670e3-ce17-4273-911a-893236c4a766.jsonl", "The capital is Paris.", StopEnd, 3, 0},
		{"logs/api-error/fcce8f59-8ea1-4cd8-8a35-6e2a23ae7b77.jsonl", "Paris, let me check.", "", 1, 400},
	} {
		t.Run(c.file, func(t *testing.T) {
			s, err := ReadSession(openSample(t, "claude-code/"+c.file))
			status := 0
			if s.APIError != nil {
				status = s.APIError.Status
			}
			if c.output != "" {
				assertEqual(t, c.file, s.Output, c.output)
			}
			assertEqual(t, c.file, []any{err, s.StopReason, status, s.IsFinished, s.Model}, []any{nil, c.stopReason, c.status, true, "claude-sonnet-5"})
			assertEqual(t, c.file, []int64{*s.Usage.Input, *s.Usage.Output, int64(*s.CostUSD*1e5 + 0.5)}, []int64{420 * c.calls, 50 * c.calls, 81 * c.calls})
		})
	}
}

func TestReadSession_ReadsRealPluginsDenialsAndTimeouts(t *testing.T) {
	session := func(name string) Session {
		s, _ := ReadSession(openSample(t, "claude-code/"+name))
		return s
	}
	bad := session("print/bad-plugin-dir.stream.jsonl")
	assertEqual(t, "bad plugin", []int{len(bad.Plugins), len(bad.PluginErrors)}, []int{0, 1})
	assertEqual(t, "plugin", session("print/treatment.stream.jsonl").Plugins[0].Name, "tiny")
	assertEqual(t, "denied", len(session("print/denied.stream.jsonl").DeniedTools) > 0, true)
	assertEqual(t, "timeout", session("results/main/transcripts/timeout/with-run1.trace.jsonl").IsFinished, false)
}

func TestReadLines_MergesRealSubagentLog(t *testing.T) {
	const id = "claude-code/logs/subagent/1205cebc-2bda-4a87-aee1-d6eec306e4d3"
	var reader SessionReader
	assertEqual(t, "error", reader.ReadLines(openSample(t, id+".jsonl"), ""), nil)
	assertEqual(t, "error", reader.ReadLines(openSample(t, id+"/subagents/agent-a4ad01f585e9cdd07.jsonl"), "toolu_mock0001"), nil)
	s := reader.BuildSession()
	assertEqual(t, "session", []any{s.Output, s.IsFinished, *s.Usage.Output}, []any{"The subagent says Paris.", true, int64(200)})
	assertEqual(t, "last", s.Transcript[len(s.Transcript)-1], transcript.Message{Role: transcript.Assistant, Content: "Child found Paris.", Parent: "toolu_mock0001"})
}
