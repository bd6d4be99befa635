package traces

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func init() {
	registerFormat(format{
		name: "promptfoo",
		matchesFile: func(_ *logFile, first *fastjson.Value) bool {
			return findPromptfooSummary(first) != nil || hasKeys(getFirstElement(first), "prompt", "success", "promptIdx")
		},
		readFile: readPromptfoo,
	})
}

const (
	maxPromptfooVersion = 3
	promptfooError      = 2 // the failureReason of a failed call; 1 is a failed assertion
)

// findPromptfooSummary returns the object that contains the results, which is v or v.results, or nil if neither does.
func findPromptfooSummary(v *fastjson.Value) *fastjson.Value {
	for _, summary := range []*fastjson.Value{v, v.Get("results")} {
		if hasKeys(summary, "version", "results") && summary.Exists("stats", "successes") {
			return summary
		}
	}
	return nil
}

func readPromptfoo(f *logFile) error {
	summary := findPromptfooSummary(f.firstValue)
	if summary == nil {
		return f.visitElements(func(row *fastjson.Value) error { return addPromptfooResult(f, row, nil) })
	}
	if version := summary.GetInt("version"); version > maxPromptfooVersion {
		return fmt.Errorf("version of the promptfoo results: got %d, expected at most %d; upgrade evalsh", version, maxPromptfooVersion)
	}
	rows := summary.GetArray("results")
	var passCount float64
	var tokens wire.Usage
	for i, row := range rows {
		if err := addPromptfooResult(f, row, summary.Get("prompts", getText(row, "promptIdx"))); err != nil {
			return fmt.Errorf("result %d: %w", i+1, err)
		}
		passCount += amount.GetOrZero(record.ScoreVerdict(row.GetBool("success")))
		tokens = tokens.AddReported(parsePromptfooUsage(row.Get("response")))
	}
	stats := summary.Get("stats")
	f.compareTotal("results", amount.SumReported(getNumber(stats, "successes"), amount.SumReported(getNumber(stats, "failures"), getNumber(stats, "errors"))), float64(len(rows)))
	f.compareTotal("passes", getNumber(stats, "successes"), passCount)
	f.compareTokens(wire.Usage{Input: getCount(stats, "tokenUsage", "prompt"), Output: getCount(stats, "tokenUsage", "completion")}, tokens)
	return nil
}

// addPromptfooResult adds the result row. template is its entry in the summary's prompts, or nil.
func addPromptfooResult(f *logFile, row, template *fastjson.Value) error {
	if !hasKeys(row, "prompt", "success") {
		return errors.New("not a promptfoo result: prompt or success is missing")
	}
	response := row.Get("response")
	a := &attempt{id: getText(row, "id"), failure: getPromptfooFailure(row)}
	a.Item = computePromptfooItem(row)
	a.Arm = cmp.Or(getText(row, "prompt", "label"), getText(row, "prompt", "display"), getText(row, "promptId"))
	a.Model = cmp.Or(getText(row, "provider", "label"), getText(row, "provider", "id"))
	a.variant = table.Dict{{Key: "prompt", Value: getValue(template, "raw")}, {Key: "column", Value: getValue(row, "promptIdx")}}
	a.Prompt = getText(row, "prompt", "raw")
	a.Output = getText(response, "output")
	reply := transcript.WrapText(transcript.Assistant, a.Output)
	if items := response.Get("raw", "output"); slices.ContainsFunc(items.GetArray(), wire.IsCommentary) { // output includes commentary
		reply = wire.ParseMessages(items)
		a.Output = transcript.JoinContent(reply, transcript.Assistant)
	} else {
		reply = append(reply, parseToolCalls(a.Output)...)
	}
	input := parsePromptMessages(a.Prompt)
	a.Transcript = append(input, reply...)
	a.inputMessageCount = len(input)
	a.StopReason = wire.NormalizeStopReason(getText(response, "finishReason"))
	a.LatencyMS = getNumber(row, "latencyMs")
	a.setUsage(parsePromptfooUsage(response))
	a.CostUSD = getNumber(response, "cost")
	if amount.GetOrZero(getNumber(row, "cost")) > 0 { // promptfoo writes 0 for an unknown cost
		a.CostUSD = getNumber(row, "cost")
	}
	if row.Exists("score") {
		a.addScore("score", getValue(row, "score"))
	}
	a.addScore("success", getValue(row, "success"))
	for _, e := range getDict(row, "namedScores") {
		if a.findScoreIndex(e.Key) >= 0 {
			e.Key = "named_" + e.Key
		}
		a.addScore(e.Key, e.Value)
	}
	judgments := parsePromptfooJudgments(row.GetArray("gradingResult", "componentResults"))
	if i := slices.IndexFunc(judgments, func(j record.Judgment) bool { return j.IsScored && j.Score == nil }); i >= 0 {
		a.ungradedReason = fmt.Sprintf("criterion %q: %s", judgments[i].Criterion, judgments[i].Reason)
	}
	if isProgramProvider(getText(row, "provider", "id")) && !slices.ContainsFunc(reply, func(m transcript.Message) bool { return m.Role == transcript.ToolCall }) {
		a.addColumn(record.ToolCallsUnknown, true)
	}
	a.addColumn("vars", getValue(row, "vars"))
	a.addColumn("description", getText(row, "testCase", "description"))
	a.addColumn("metadata", getValue(row, "testCase", "metadata"))
	a.addColumn("test_index", getValue(row, "testIdx"))
	a.addColumn("prompt_index", getValue(row, "promptIdx"))
	a.addColumn("cached", getValue(response, "cached"))
	a.addColumn(record.CriteriaColumn, record.EncodeJudgments(judgments))
	return f.addAttempt(a)
}

// programProviderPrefixes start the id of a promptfoo provider that runs a program, a service or an agent.
var programProviderPrefixes = []string{
	"exec:", "file:", "python:", "golang:", "ruby:", "http", "webhook:", "ws:", "wss:", "websocket",
	"anthropic:claude-agent-sdk", "anthropic:claude-code", "openai:agents", "openai:assistant", "openai:codex",
}

// isProgramProvider reports whether the provider id can call tools that its output does not show.
func isProgramProvider(id string) bool {
	return slices.ContainsFunc(programProviderPrefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}

// computePromptfooItem returns a fingerprint of the test's content, because testIdx differs between repeats and between files.
func computePromptfooItem(row *fastjson.Value) string {
	vars := getDict(cmp.Or(row.Get("testCase", "vars"), row.Get("vars")))
	return record.ComputeFingerprint(sortKeys(table.Dict{
		{Key: "vars", Value: slices.DeleteFunc(vars, func(e table.Entry) bool { return strings.HasPrefix(e.Key, "_") })},
		{Key: "description", Value: getValue(row, "testCase", "description")},
		{Key: "assert", Value: getValue(row, "testCase", "assert")},
	}))
}

// getPromptfooFailure returns the error of a failed call, or "" for a failed assertion. promptfoo sets "error" for both.
func getPromptfooFailure(row *fastjson.Value) string {
	if row.GetInt("failureReason") == promptfooError {
		return cmp.Or(getText(row, "error"), getText(row, "response", "error"), "error")
	}
	if !wire.HasValue(row, "response") {
		return getText(row, "error")
	}
	return getText(row, "response", "error")
}

// parsePromptfooUsage returns the token counts of response. They are unknown for a cached reply, whose counts are missing
// or zero.
func parsePromptfooUsage(response *fastjson.Value) wire.Usage {
	u := response.Get("tokenUsage")
	if amount.GetOrZero(getCount(u, "prompt")) == 0 && amount.GetOrZero(getCount(u, "completion")) == 0 {
		return wire.Usage{}
	}
	return wire.Usage{Input: getCount(u, "prompt"), Output: getCount(u, "completion"), Reasoning: getCount(u, "completionDetails", "reasoning")}
}

func parsePromptfooJudgments(results []*fastjson.Value) (judgments []record.Judgment) {
	countByName := map[string]int{}
	for _, result := range results {
		assertion := result.Get("assertion")
		if !wire.HasValue(assertion) {
			continue // the summary of a set, whose members are listed too
		}
		j := record.Judgment{
			Criterion: cmp.Or(getText(assertion, "metric"), getText(assertion, "type"), "assertion"), Kind: getText(assertion, "type"),
			Text: getText(assertion, "value"), Weight: *cmp.Or(getNumber(assertion, "weight"), new(1.0)), Reason: getText(result, "reason"),
		}
		countByName[j.Criterion]++
		if countByName[j.Criterion] > 1 {
			j.Criterion = fmt.Sprintf("%s #%d", j.Criterion, countByName[j.Criterion])
		}
		j.IsScored = j.Weight > 0
		if !result.GetBool("metadata", "graderError") {
			j.Score = cmp.Or(getNumber(result, "score"), record.ScoreVerdict(result.GetBool("pass")))
		}
		judgments = append(judgments, j)
	}
	return judgments
}
