package traces

import (
	"math"
	"strings"
	"testing"

	"evalsh/internal/amount"
	"evalsh/internal/record"
	"evalsh/internal/sharedtest"
)

// The expected values are the totals that each tool or vendor recorded.
func TestLoadRecords_MatchesTotalsOfRealLogs(t *testing.T) {
	dir := sharedtest.GetPath(t, "real")
	for _, c := range []struct {
		path, score                      string
		rows                             int
		total, inputTokens, outputTokens float64
		warnings                         []string
	}{
		{"inspect/mmlu_gpt4.eval", "", 285, 223, 40623, 1601, nil},
		{"inspect/log_streaming.eval", "", 4, 3, 252, 6, nil},
		{"inspect/popularity_cancelled.json", "", 3, 2, 192, 6, []string{"cancelled"}},
		{"inspect/retry_zstd.eval", "", 1, 0, 0, 0, nil},
		{"inspect/v1_with_nan.json", "", 0, 0, 0, 0, []string{"8868 input", "1351 output", "no attempts"}},
		{"promptfoo/v3_bbq.json", "", 48, 19.866667 + 18.666667, 5944, 46813, nil},
		{"promptfoo/v3_bbq.json", "success", 48, 23, 5944, 46813, nil},
		{"promptfoo/v3_simple_cli.json", "", 8, 8, 0, 0, nil},
		{"promptfoo/v2_node_package.json", "", 16, 8, 74, 75, nil},
		{"promptfoo/v1_simple_test.json", "", 4, 4, 0, 0, nil},
		{"lm-eval/truthfulqa", "bleu_acc", 817, 320, 0, 0, nil},
		{"lm-eval/truthfulqa", "rouge1_acc", 817, 817 * 0.358629, 0, 0, nil},
		{"lm-eval/truthfulqa", "bleu_max", 817, 817 * 13.827668, 0, 0, nil},
		{"lm-eval/gsm8k-truncated", "exact_match", 3, 0, 0, 0, []string{"1319 documents", "flexible-extract"}},
		{"lm-eval/old-2023", "acc", 16, 2, 0, 0, []string{"no results file"}},
		{"lm-eval/old-2023", "acc_norm", 16, 3, 0, 0, []string{"no results file"}},
		{"openai-batch/chat_2025.jsonl", "", 3, 0, 28, 279, nil},
		{"openai-batch/responses_2026.jsonl", "", 2, 0, 36, 224, nil},
		{"openai-batch/partial.jsonl", "", 2, 0, 19, 108, []string{"1 failed"}},
		{"openai-batch/partial_retry*", "", 2, 0, 18, 76 + 92, nil},
		{"anthropic-batch/sonnet_2025.jsonl", "", 3, 0, 31, 845, nil},
		{"anthropic-batch/haiku_2026.jsonl", "", 2, 0, 39, 9, nil},
		{"otlp/tempo_batches.json", "", 1, 0, 4648, 129, nil},
		{"otlp/any_agent.otlp.json", "", 1, 0, 1020, 76, nil},
		{"otlp/openinference_rag.json", "", 1, 0, 629, 19, nil},
		{"claude-code/print/skill.stream.jsonl", "", 1, 0, 3 * 420, 3 * 50, nil},
		{"claude-code/logs/subagent", "", 1, 0, 4 * 420, 4 * 50, nil},
	} {
		t.Run(c.path, func(t *testing.T) {
			l := loadPath(t, dir, c.path, "score", c.score)
			if l.Len() != c.rows {
				t.Errorf("got %d rows, expected %d", l.Len(), c.rows)
			}
			l.assertSum("score", c.total)
			l.assertSum("input_tokens", c.inputTokens)
			l.assertSum("output_tokens", c.outputTokens)
			l.assertWarnings(c.warnings...)
		})
	}
}

// The tool counts a grader without a verdict as failed, and a run without graders as 0.
func TestLoadRecords_ReproducesPluginScoresFromJudgments(t *testing.T) {
	l := loadPath(t, sharedtest.GetPath(t, "real"), "claude-code/results")
	if l.Len() != 42 {
		t.Errorf("got %d runs, expected 42", l.Len())
	}
	if strings.Contains(l.warnings, "totals say") || strings.Contains(l.warnings, "not loaded") {
		t.Errorf("got unexpected warnings: %s", l.warnings)
	}
	recorded := l.getValues("tool_score")
	for i, value := range l.getValues(record.CriteriaColumn) {
		judgments, err := record.DecodeJudgments(value)
		if err != nil {
			t.Fatal(err)
		}
		for k, j := range judgments {
			judgments[k].Score = new(amount.GetOrZero(j.Score))
		}
		if score, _ := record.ComputeScore(judgments); math.Abs(score-*convertToFinite(recorded[i])) > 1e-12 {
			t.Errorf("run %d: got score %v from its graders, expected %v", i, score, recorded[i])
		}
	}
}
