package traces

import (
	"fmt"
	"strconv"
	"testing"

	"evalsh/internal/record"
)

const (
	openAICall  = `{"id":"c","type":"function","function":{"name":"add","arguments":"{}"}}`
	inspectCall = `{"role":"assistant","content":"","tool_calls":[{"id":"c","function":"add","arguments":{}}]}`
	userMessage = `{"role":"user","content":"q"}`
	toolMessage = `{"role":"tool","tool_call_id":"c","content":"4"}`
	zeroScore   = `"scores":{"match":{"value":"I"}}`
)

func formatInspect(fields string) string {
	return `{"eval":{"task":"t","model":"m"},"status":"success","samples":[{"id":1,"epoch":1,` + fields + `}]}`
}

func formatPromptfoo(response string) string {
	return `{"prompt":{"raw":"q"},"promptIdx":0,"success":false,"score":0,"response":` + response + `}`
}

func formatSpan(attributes string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"t","spanId":"s","attributes":{"gen_ai.operation.name":"chat"` + attributes + `}}]}]}]}`
}

func TestLoadRecords_KeepsAttemptsThatEndOnToolCallOrLimit(t *testing.T) {
	for _, c := range []struct{ name, log, status, score, tools string }{
		{"inspect call", formatInspect(`"messages":[` + userMessage + `,` + inspectCall + `],` + zeroScore), "valid", "0", "add"},
		{"inspect result", formatInspect(`"messages":[` + inspectCall + `,` + toolMessage + `],` + zeroScore), "valid", "0", "add"},
		{"inspect limit", formatInspect(`"limit":{"type":"token"},` + zeroScore), "valid", "0", ""},
		{"inspect max_tokens", formatInspect(`"output":{"choices":[{"stop_reason":"max_tokens"}]},` + zeroScore), "valid", "0", ""},
		{"inspect limit without score", formatInspect(`"limit":{"type":"time"}`), "invalid", "", ""},
		{"inspect error", formatInspect(`"error":{"message":"x"},"messages":[` + inspectCall + `],` + zeroScore), "invalid", "", "add"},
		{"inspect call in input", formatInspect(`"input":[` + inspectCall + `],"messages":[` + inspectCall + `],` + zeroScore), "invalid", "", "add"},
		{"promptfoo list", formatPromptfoo(`{"output":[` + openAICall + `]}`), "valid", "0", "add"},
		{"promptfoo message", formatPromptfoo(`{"output":{"role":"assistant","tool_calls":[` + openAICall + `]}}`), "valid", "0", "add"},
		{"promptfoo Anthropic", formatPromptfoo(`{"output":` + strconv.Quote("Adding.\n\n"+`{"type":"tool_use","id":"c","name":"add","input":{}}`) + `}`), "valid", "0", "add"},
		{"promptfoo Gemini", formatPromptfoo(`{"output":[{"functionCall":{"name":"add","args":{}}}]}`), "valid", "0", "add"},
		{"promptfoo JSON answer", formatPromptfoo(`{"output":{"type":"function","name":"add"}}`), "valid", "0", ""},
		{"promptfoo length", formatPromptfoo(`{"output":"","finishReason":"length"}`), "valid", "0", ""},
		{"OpenAI batch", `{"custom_id":"a","response":{"status_code":200,"body":{"choices":[{"message":{"tool_calls":[` + openAICall + `]}}]}}}`, "valid", "", "add"},
		{"Anthropic batch", `{"custom_id":"a","result":{"type":"succeeded","message":{"type":"message","content":[{"type":"tool_use","id":"c","name":"add","input":{}}]}}}`, "valid", "", "add"},
		{"span", formatSpan(`,"gen_ai.prompt":"q","gen_ai.completion.0.tool_calls.0.name":"add"`), "valid", "", "add"},
		{"Claude Code", `{"type":"assistant","session_id":"s","message":{"content":[{"type":"tool_use","id":"c","name":"add"}]}}` + "\n" +
			`{"type":"result","subtype":"error_max_turns"}`, "valid", "", "add"},
		{"plugin eval", `{"schemaVersion":1,"suite":{},"cases":[{"name":"c","arms":{"with":[{"score":0,"graders":[{"name":"g","passed":false}],` +
			`"error":"exit 1: Reached maximum number of turns (2)"}]}}]}`, "valid", "0", ""},
		{"table", `{"id":1,"output":"","score":1,"transcript":[` + userMessage + `,` + inspectCall + `]}`, "valid", "1", "add"},
		{"table of Responses items", `{"id":1,"output":"","transcript":[` + userMessage + `,{"type":"function_call","call_id":"c","name":"add"}]}`, "valid", "", "add"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := loadPath(t, writeDirectory(t, "log.jsonl", c.log), ".")
			l.assertColumn("status", c.status)
			l.assertColumn("score", c.score)
			l.applyVerb(record.ListToolCalls).assertColumn("tool", c.tools)
			reloaded, err := FromTable(t.Context(), l.Table, Options{})
			if err != nil {
				t.Fatal(err)
			}
			l.Table = reloaded
			l.assertColumn("status", c.status)
		})
	}
}

func TestLoadRecords_SeparatesReasoningAndCommentaryFromOutput(t *testing.T) {
	const (
		blocks = `{"role":"assistant","content":[{"type":"text","text":"problem 1","internal":{"message_phase":"commentary"}},{"type":"text","text":"4"}]}`
		item   = `{"type":"message","role":"assistant","phase":%q,"content":[{"type":"output_text","text":%q}]}`
	)
	items := fmt.Sprintf("["+item+","+item+"]", "commentary", "problem 1", "final_answer", "4")
	for _, c := range []struct{ name, log, output, roles string }{
		{"inspect commentary", formatInspect(`"messages":[` + blocks + `],"output":{"completion":"problem 1\n4","choices":[{"message":` + blocks + `}]}`), "4", "reasoning|assistant"},
		{"promptfoo commentary", formatPromptfoo(`{"output":"problem 1\n4","raw":{"output":` + items + `}}`), "4", "user|reasoning|assistant"},
		{"promptfoo thinking", formatPromptfoo(`{"output":"Thinking: maybe 5\n\n4"}`), "4", "user|reasoning|assistant"},
		{"unclosed reasoning", formatPromptfoo(`{"output":"<think>maybe 5"}`), "", "user|reasoning"},
		{"lm-eval", `{"doc_id":0,"resps":[["maybe 5</think>4"]],"filtered_resps":["4"]}`, "4", "reasoning|assistant"},
		{"span", formatSpan(`,"gen_ai.completion":"<think>5</think>4"`), "4", "reasoning|assistant"},
		{"table", `{"id":1,"transcript":` + items + `}`, "4", "reasoning|assistant"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := loadPath(t, writeDirectory(t, "log.jsonl", c.log), ".")
			l.assertColumn("status", "valid")
			l.assertColumn("output", c.output)
			l.applyVerb(record.ListMessages).assertColumn("role", c.roles)
		})
	}
}

func TestLoadRecords_ReadsOTLPWithLogsAndMetrics(t *testing.T) {
	formatLog := func(fields string) string {
		return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"traceId":"t","spanId":"s",` + fields + `}]}]}]}` + "\n"
	}
	formatMap := func(key, value string) string {
		return `{"kvlistValue":{"values":[{"key":"` + key + `","value":` + value + `}]}}`
	}
	span := formatSpan("") + "\n"
	for _, c := range []struct{ name, log, prompt, output string }{
		{"other signals", formatLog(`"body":{"stringValue":"started"}`) + span + `{"resourceMetrics":[]}`, "", ""},
		{"message events", formatLog(`"eventName":"gen_ai.user.message","body":`+formatMap("content", `{"stringValue":"q"}`)) + span +
			formatLog(`"eventName":"gen_ai.choice","body":`+formatMap("message", formatMap("content", `{"stringValue":"4"}`))), "q", "4"},
		{"details event", span + formatLog(`"eventName":"gen_ai.client.inference.operation.details","attributes":[{"key":"gen_ai.output.messages","value":{"stringValue":`+
			strconv.Quote(`[{"role":"assistant","parts":[{"type":"text","content":"4"}]}]`)+`}}]`), "", "4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := loadPath(t, writeDirectory(t, "log.jsonl", c.log), ".")
			l.assertColumn("status", "valid")
			l.assertColumn("prompt", c.prompt)
			l.assertColumn("output", c.output)
			l.assertWarnings()
		})
	}
}

func TestLoadRecords_KeepsDottedItemsDistinct(t *testing.T) {
	l := loadPath(t, writeDirectory(t, "t.csv", "output,part,model\na,1.1,3.1\nb,1.10,3.10\n"), ".", "item", "part")
	l.assertColumn("item", "1.1|1.10")
	l.assertColumn("model", "3.1|3.10")
}

func TestLoadRecords_RejectsMalformedLastLineButSkipsTruncatedOne(t *testing.T) {
	row := formatPromptfoo(`{"output":"a"}`)
	if _, err := tryLoad(t, writeDirectory(t, "r.jsonl", row+"\n"+row[:len(row)-1]+",}\n"), ".", Options{}); err == nil {
		t.Error("JSONL with a trailing comma: got nil, expected an error")
	}
	for size := 1; size < len(row); size++ {
		l := loadPath(t, writeDirectory(t, "r.jsonl", row+"\n"+row[:size]), ".")
		l.assertColumn("output", "a")
		l.assertWarnings("last line is truncated")
	}
}

func TestLoadRecords_ReadsLinesCollectedIntoArray(t *testing.T) {
	for _, row := range []string{
		formatPromptfoo(`{"output":"a"}`),
		`{"custom_id":"1","response":{"status_code":200,"body":{"choices":[{"message":{"content":"a"}}]}}}`,
		`{"custom_id":"1","result":{"type":"succeeded","message":{"type":"message","content":[{"type":"text","text":"a"}]}}}`,
	} {
		loadPath(t, writeDirectory(t, "r.json", "[\n"+row+"\n]"), ".").assertColumn("output", "a")
	}
}
