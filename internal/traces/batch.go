package traces

import (
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
	"evalsh/internal/wire"
)

func init() {
	explain := func(first *fastjson.Value) string {
		switch {
		case first.Exists("request_counts"):
			return "the file describes a batch; load the batch's results"
		case hasKeys(first, "custom_id", "body", "url"), hasKeys(first, "custom_id", "params"):
			return "the file contains a batch's requests, not its results"
		}
		return ""
	}
	registerFormat(format{
		name: "openai-batch",
		matchesFile: func(_ *logFile, first *fastjson.Value) bool {
			first = getFirstElement(first)
			return hasKeys(first, "custom_id", "response") || hasKeys(first, "custom_id", "error")
		},
		readFile:      readBatch,
		getSkipReason: explain,
	})
	registerFormat(format{
		name: "anthropic-batch",
		matchesFile: func(_ *logFile, first *fastjson.Value) bool {
			return hasKeys(getFirstElement(first), "custom_id", "result")
		},
		readFile: readBatch,
	})
}

func readBatch(f *logFile) error {
	// OpenAI writes a batch's results to an output file and an error file, which form one arm.
	arm := strings.TrimSuffix(strings.TrimSuffix(f.getStem(), "_output"), "_error")
	var answered, failed float64
	var tokens wire.Usage
	err := f.visitElements(func(line *fastjson.Value) error {
		result, err := wire.ReadBatchResult(line)
		if err != nil {
			return err
		}
		a := f.newAttempt(arm)
		a.Item = result.ID
		a.Model = result.Model
		a.ModelVersion = result.Model
		a.Output = result.Text
		a.StopReason = result.StopReason
		a.Transcript = result.ToMessages()
		a.setUsage(result.Usage)
		tokens = tokens.AddReported(result.Usage)
		if result.APIError != nil {
			a.failure = result.APIError.Error()
			failed++
		} else {
			answered++
		}
		return f.addAttempt(a)
	})
	if err != nil {
		return err
	}
	batch, err := f.readCompanionFile(escapeGlob(f.getStem()) + ".batch.json")
	counts := batch.Get("request_counts")
	f.compareTotal("answered requests", amount.SumReported(getNumber(counts, "completed"), getNumber(counts, "succeeded")), answered)
	f.compareTotal("failed requests", amount.SumReported(amount.SumReported(getNumber(counts, "failed"), getNumber(counts, "errored")), amount.SumReported(getNumber(counts, "canceled"), getNumber(counts, "expired"))), failed)
	f.compareTokens(wire.ReadOpenAIUsage(batch.Get("usage")), tokens)
	return err
}
