package traces

import (
	"cmp"
	"fmt"
	"os"
	"testing"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// The expected values of the tools' own logs follow from testdata/tasks, and agree with the tools' summaries.

func TestLoadRecords_ReadsInspectLogs(t *testing.T) {
	decoded := loadPath(t, "testdata", "inspect/plain.eval")
	decoded.assertColumn("item", "1|2|3|4|1|2|3|4")
	decoded.assertColumn("repeat", "0|0|0|0|1|1|1|1")
	decoded.assertColumn("reason", "||empty output|||RuntimeError('the sandbox went away')||")
	decoded.assertColumn("score", "1|1||0|1||0|0")
	decoded.assertColumn("tool_score", "1|1|0|0|1||0|0")
	decoded.assertColumn("input_tokens", "20|20||20|20||20|20")
	decoded.assertSum("output_tokens", 30)
	decoded.assertWarnings(`score is "match"`)

	both := loadPath(t, "testdata", "inspect", "score", "style_letters")
	both.Table = both.TakeRows([]int{0, 8})
	both.assertColumn("arm", "sums|sums(hint=Think step by step.)")
	both.assertColumn("score", "15|15")
	both.assertColumn("source", "inspect/plain.eval|inspect/steps.json.gz")
	both.assertWarnings()
}

func TestLoadRecords_ReadsPromptfooResults(t *testing.T) {
	for _, path := range []string{"promptfoo/results.json.gz", "promptfoo/results.jsonl.gz"} {
		l := loadPath(t, "testdata", path, "item", "vars.a")
		l.assertColumn("item", "1|1|1|1|3|3|3|3|6|6|6|6")
		l.assertColumn("repeat", "0|0|1|1|0|0|1|1|0|0|1|1")
		l.assertColumn("score", "1|1|1|1||1|0.5|1|0.5||0.5|0.5")
		l.assertSum("tool_scores.success", 6)
		l.assertSum("input_tokens", 200)
		l.assertWarnings()
	}
	both := loadPath(t, "testdata", "promptfoo")
	both.assertColumn("repeat", "0|0|1|1|0|0|1|1|0|0|1|1")
	both.assertWarnings("counted once")
}

func TestLoadRecords_MarksPromptfooJudgeFailureUngraded(t *testing.T) {
	l := loadPath(t, writeDirectory(t, "r.jsonl", `{"prompt":{"raw":"q"},"promptIdx":0,"success":false,"score":0,"response":{"output":"a"},`+
		`"gradingResult":{"componentResults":[{"score":0,"assertion":{"type":"llm-rubric"},"metadata":{"graderError":true}}]}}`), ".")
	l.assertColumn("status", "ungraded")
	l.assertColumn("tool_score", "0")
}

func TestLoadRecords_ReadsLMEvalSamples(t *testing.T) {
	l := loadPath(t, "testdata", "lm-eval")
	l.assertColumn("model", "mock|mock|mock|mock")
	l.assertColumn("status", "valid|invalid|valid|valid")
	l.assertColumn("score", "1||1|0")
	l.assertColumn("tool_score", "1|0|1|0")
	l.assertColumn("extracted", "4||6|8")
	l.assertWarnings("exact_match,whole")
	loadPath(t, "testdata", "lm-eval", "score", "exact_match,whole").assertColumn("score", "0||0|0")

	choice := loadPath(t, writeDirectory(t, "samples_q.jsonl", `{"doc_id":0,"target":"1","arguments":[["Q"," no"],["Q"," yes"]],`+
		`"resps":[[["-2","False"]],[["-1","False"]]],"filtered_resps":[["-2","False"],["-1","False"]],"acc":1.0}`), ".")
	choice.assertColumn("output", "yes")
	choice.assertColumn("score", "1")
	choice.assertWarnings("the model is unknown")
}

func TestLoadRecords_ReadsBatchResults(t *testing.T) {
	l := loadPath(t, "testdata/synthetic", "batch")
	l.assertColumn("item", "009|007|008|007|008|009")
	l.assertColumn("arm", "control|control|control|treatment|treatment|treatment")
	l.assertColumn("model", "m-1|m-1|m-1|m-2|m-2|m-2")
	l.assertColumn("status", "invalid|valid|invalid|valid|invalid|invalid")
	l.assertColumn("input_tokens", "|9|9|25||")
	l.assertWarnings("totals say 2 answered requests, but its rows give 1")
}

func TestLoadRecords_ReadsClaudeCodeLogs(t *testing.T) {
	l := loadPath(t, "testdata/synthetic", "claude")
	l.assertColumn("item", "s1|s1")
	l.assertColumn("arm", "a|b")
	l.assertColumn("reason", "|the run was cut off before it finished")
	l.assertColumn("input_tokens", "70|")
	l.assertWarnings()
	l.applyVerb(record.ListMessages).assertColumn("parent", "||||t1|")
}

func TestLoadRecords_ReadsPluginEvalResults(t *testing.T) {
	l := loadPath(t, "testdata/synthetic", "plugin")
	l.assertColumn("arm", "with|with|without|without|without")
	l.assertColumn("repeat", "0|1|0|1|2")
	l.assertColumn("status", "valid|invalid|ungraded|ungraded|valid")
	l.assertColumn("score", "0.75||||1")
	l.assertColumn("tool_score", "0.75|1|0.25|0.25|1")
	l.assertColumn("output", "Done.||||Hi.")
	l.assertColumn("skipped_graders", "false|false|false|true|false")
	l.assertColumn("cost_usd", "0.75|0.25|||")
	l.assertColumn("judge_cost_usd", "0.25||||")
	l.assertColumn("files", `[{"path": "note.md", "content": "Hello"}]||||`)
	l.assertWarnings()
	if transcripts := l.getValues("transcript"); transcripts[0] == nil || transcripts[1] != nil {
		t.Errorf("got transcripts %v, expected none where tracePath names some other file", transcripts[:2])
	}
	judgments, _ := record.DecodeJudgments(l.getValues(record.CriteriaColumn)[0])
	if j := judgments[0]; j.Kind != "llm" || j.Text != "It is kind." || j.Extracted != "Done." || *j.Votes[1].Score != 0 {
		t.Errorf("got the judgment %+v, expected an llm judgment of `Done.` whose second vote is 0", j)
	}
	l.applyVerb(record.ListToolCalls).assertColumn("result", "File created successfully|edited")
}

func TestLoadRecords_FollowsPluginEvalTracePath(t *testing.T) {
	l := loadPath(t, writeDirectory(t,
		"result.json", `{"schemaVersion":1,"suite":{},"cases":[{"name":"c","arms":{"with":[{"tracePath":"kept/out/trace.jsonl"}]}}]}`,
		"kept/out/trace.jsonl", `{"type":"assistant","session_id":"s","message":{"content":[{"type":"tool_use","id":"t","name":"Bash"},{"type":"text","text":"Hi"}]}}`), ".")
	l.assertColumn("output", "Hi")
	l.assertColumn("files", "")
}

func TestLoadRecords_ReadsOTLPSpans(t *testing.T) {
	l := loadPath(t, "testdata/synthetic", "spans")
	l.assertColumn("item", "t1|t2|t3|t5")
	l.assertColumn("reason", "|rate limited||")
	l.assertColumn("output", "4|||Hello")
	l.assertColumn("model_calls", "2|1|1|1")
	l.assertColumn("input_tokens", "30|||7")
	l.assertColumn("output_tokens", "3|||")
	l.assertWarnings("1 of its 5 traces call no model")
	l.applyVerb(record.ListMessages).assertColumn("content", `2+2?|{"a":2}|4|4|Hi|Hello`)
}

func TestParseInspectUsage_CountsCachedAndReasoningTokensOnce(t *testing.T) {
	for usage, expected := range map[string]string{
		`{"input_tokens":10,"input_tokens_cache_read":90,"output_tokens":5,"total_tokens":105}`:                      "[100, 5]",
		`{"input_tokens":100,"input_tokens_cache_read":90,"output_tokens":5,"total_tokens":105}`:                     "[100, 5]",
		`{"input_tokens":10,"input_tokens_cache_read":90,"output_tokens":5,"reasoning_tokens":3,"total_tokens":108}`: "[100, 8]",
	} {
		u := parseInspectUsage(parseEmbeddedJSON(usage))
		if got := table.FormatValue([]any{*u.Input, *u.Output}); got != expected {
			t.Errorf("%s: got %s, expected %s", usage, got, expected)
		}
	}
}

func TestParseWithoutEvents_RemovesOnlyTopLevelEvents(t *testing.T) {
	for sample, expectedRemoval := range map[string]bool{
		`{"id":1,"events":[{"a":[],"model_usage":1}],"model_usage":{}}`:                              true,
		`{"metadata":{"a":1,"events":[]},"events":[],"model_usage":{}}`:                              false,
		`{"id":1,"events":[],"model_usage":{},"z":{"a":[],"model_usage":1}}`:                         false,
		`{"metadata":{"a":1,"events":[]},"events":[],"model_usage":{},"z":{"a":[],"model_usage":1}}`: false,
	} {
		var p memberParser
		p.text.WriteString(sample)
		if got := p.parseWithoutEvents() != nil; got != expectedRemoval {
			t.Errorf("%s: got events removed = %v, expected %v", sample, got, expectedRemoval)
		}
	}
}

func BenchmarkInspect(b *testing.B) {
	path := cmp.Or(os.Getenv("EVALSH_INSPECT_LOG"), "testdata/inspect/plain.eval")
	for b.Loop() {
		if _, err := LoadRecords(b.Context(), vfs.New("."), path, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestLoadRecords_LeavesTraceTotalsUnknownIfAnyCallLacksThem(t *testing.T) {
	const billed = `"gen_ai.usage.input_tokens":10,"gen_ai.usage.cost":0.5`
	for name, c := range map[string]struct{ attributes, status, expectedTokens, expectedCost string }{
		"both reported":   {billed, "OK", "20", "1"},
		"none reported":   {`"other":1`, "OK", "", ""},
		"cost missing":    {`"gen_ai.usage.input_tokens":5`, "OK", "15", ""},
		"input cost only": {`"gen_ai.usage.input_cost":0.25`, "OK", "", ""},
		"failed request":  {`"other":1`, "ERROR", "10", "0.5"},
	} {
		t.Run(name, func(t *testing.T) {
			const line = `{"context":{"trace_id":"t","span_id":%q},"status_code":%q,"attributes":{"gen_ai.operation.name":"chat",%s}}` + "\n"
			spans := fmt.Sprintf(line, "a", c.status, c.attributes) + fmt.Sprintf(line, "b", "OK", billed)
			l := loadPath(t, writeDirectory(t, "spans.jsonl", spans), ".")
			l.assertColumn("input_tokens", c.expectedTokens)
			l.assertColumn("cost_usd", c.expectedCost)
		})
	}
}

func TestLoadRecords_MarksToolCallsOfPromptfooProgramUnknown(t *testing.T) {
	var lines string
	for _, provider := range []string{"exec:./agent.sh", "openai:gpt-4o", "file://agent.py"} {
		lines += `{"prompt":{"raw":"q"},"promptIdx":0,"success":true,"provider":{"id":"` + provider + `"},"response":{"output":"a"}}` + "\n"
	}
	loadPath(t, writeDirectory(t, "r.jsonl", lines), ".").assertColumn("tool_calls_unknown", "true||true")
}
