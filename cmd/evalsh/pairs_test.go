package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"testing"

	"evalsh/internal/providertest"
	"evalsh/internal/sharedtest"
)

// startRecordedJudge starts a server that replies with the verdicts in path, an LLMBar result file.
func startRecordedJudge(t *testing.T, path string) *providertest.Server {
	var cases []struct {
		Input   string
		Output1 string `json:"output_1"`
		Output2 string `json:"output_2"`
		Results []map[string]struct{ Winner string }
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	replies := map[[3]string]string{}
	for _, c := range cases {
		verdicts := c.Results[len(c.Results)-1]
		replies[[3]string{c.Input, c.Output1, c.Output2}] = map[string]string{"1": "A", "2": "B"}[verdicts["swap = False"].Winner]
		replies[[3]string{c.Input, c.Output2, c.Output1}] = map[string]string{"1": "B", "2": "A"}[verdicts["swap = True"].Winner]
	}
	sections := regexp.MustCompile(`(?s)^<context[^>]*>\n(.*)\n</context[^>]*>\n\n<answer_a[^>]*>\n(.*)\n</answer_a[^>]*>\n\n<answer_b[^>]*>\n(.*)\n</answer_b`)
	return providertest.StartServer(t, func(call providertest.Call) providertest.Answer {
		match := append(sections.FindStringSubmatch(call.Prompt), "", "", "", "")
		winner, isRecorded := replies[[3]string(match[1:])]
		if !isRecorded {
			t.Errorf("got the prompt %q, expected a recorded question and its two answers", call.Prompt)
		}
		return providertest.Answer{Text: fmt.Sprintf(`{"reason": "recorded", "winner": %q}`, winner)}
	})
}

// The published agreement counts two missing verdicts as equal, whereas consistent is None for them.
const recordedJudgeScript = `
cases = json.decode(read_text(path))
records = table([{"item": i, "arm": n, "question": c["input"], "output": c["output_" + n]} for i, c in enumerate(cases) for n in ["1", "2"]])
pairs = judge_pairs(records, model("openai/recorded", base_url = url, price = {"input": 0, "output": 0}), "It follows the instruction.")
labels = [{1: "left", 2: "right"}[c["label"]] for c in cases]
right_counts = [len([r for r in pairs if r[column] == labels[r.item]]) for column in ["winner_left_first", "winner_right_first", "winner"]]
agreeing_count = len([r for r in pairs if r.winner_left_first == r.winner_right_first])
assert.eq(right_counts + [agreeing_count, len(pairs.where(consistent = True)), len(pairs.where(status = "ungraded"))], expected)
rate = stats.estimate_win_rate(pairs)[0]
assert.eq(rate.n, 100 - expected[5])
assert.near(rate.consistency, expected[4] / rate.n)
assert.eq([(r.role, r.input_tokens) for r in spend(pairs)], [("judge", 200 * 20)])
`

func TestJudgePairs_ReproducesLLMBarCounts(t *testing.T) {
	for name, expected := range map[string]string{
		"GPT-4_Vanilla":   "[95, 96, 93, 95, 95, 0]",
		"ChatGPT_Vanilla": "[80, 83, 67, 71, 71, 0]",
		"ChatGPT_CoT":     "[70, 78, 56, 64, 64, 1]",
		"PaLM2_Vanilla":   "[78, 88, 73, 80, 78, 2]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := sharedtest.GetPath(t, "real/llmbar/"+name+".result.json")
			globals := fmt.Sprintf("path = %q\nurl = %q\nexpected = %s\n", path, startRecordedJudge(t, path).BaseURL, expected)
			runShell(t, t.TempDir(), `evalsh -e "$CODE"`, "CODE="+globals+recordedJudgeScript)
		})
	}
}
