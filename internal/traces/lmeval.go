package traces

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/valyala/fastjson"

	"evalsh/internal/record"
	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func init() {
	registerFormat(format{
		name:        "lm-eval",
		matchesFile: func(_ *logFile, first *fastjson.Value) bool { return isLMEvalSample(wire.ListElements(first)) },
		readFile:    readLMEval,
		getSkipReason: func(first *fastjson.Value) string {
			if hasKeys(first, "results", "versions", "config") {
				return "the file contains only lm-eval's totals; load its directory, where --log_samples writes the rows"
			}
			return ""
		},
	})
}

func isLMEvalSample(values []*fastjson.Value) bool {
	return len(values) > 0 && hasKeys(values[0], "doc_id", "resps", "filtered_resps")
}

var getLMEvalNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:samples_)?(.+)_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)$`)
})

// readLMEval adds one attempt per document. The harness writes one line per document and filter.
func readLMEval(f *logFile) error {
	task, results, err := readLMEvalResults(f)
	if err != nil {
		return err
	}
	var docs []*attempt
	byID := map[string]*attempt{}
	err = f.visitElements(func(v *fastjson.Value) error {
		if !isLMEvalSample([]*fastjson.Value{v}) {
			return errors.New("not an lm-eval sample: doc_id, resps or filtered_resps is missing")
		}
		scores := parseLMEvalScores(v)
		a := byID[getText(v, "doc_id")]
		if a == nil || len(scores) == 0 || a.findScoreIndex(scores[0].Key) >= 0 {
			a = newLMEvalAttempt(v, task, results)
			docs = append(docs, a)
			byID[a.Item] = a
		}
		for _, e := range scores {
			a.addScore(e.Key, e.Value)
		}
		return nil
	})
	if err != nil {
		return err
	}
	checkLMEval(f, task, results, docs)
	for _, a := range docs {
		if err := f.addAttempt(a); err != nil {
			return err
		}
	}
	return nil
}

// readLMEvalResults returns the task in the name of f, and the results file with the same timestamp, or nil if there is
// none.
func readLMEvalResults(f *logFile) (task string, results *fastjson.Value, err error) {
	task = strings.Trim(strings.TrimPrefix(f.getStem(), "samples_"), "_")
	if parts := getLMEvalNamePattern().FindStringSubmatch(f.getStem()); parts != nil {
		task = parts[1]
		results, err = f.readCompanionFile("*" + parts[2] + ".{json,json.gz,json.zst}")
	}
	if results == nil && err == nil {
		f.reportWarning("no results file with the same timestamp is in its directory, so the model is unknown and the totals are unchecked")
	}
	return task, results, err
}

func newLMEvalAttempt(v *fastjson.Value, task string, results *fastjson.Value) *attempt {
	a := &attempt{task: task, question: getText(v, "doc")}
	a.Item = getText(v, "doc_id")
	a.Arm = task
	a.Model = cmp.Or(getText(results, "model_name"), getText(results, "config", "model"))
	requests := parseLMEvalRequests(v.Get("arguments"))
	if len(requests) > 0 {
		a.Prompt = getText(wire.ListElements(requests[0][0])[0])
		a.Settings = getDict(requests[0][1])
	}
	a.variant = slices.Concat(table.Dict{
		{Key: "shots", Value: getValue(results, "n-shot", task)},
		{Key: "system", Value: getValue(results, "system_instruction")},
		{Key: "chat_template", Value: getValue(results, "chat_template_sha")},
	}, a.Settings, parseLMEvalModelArgs(results), table.Dict{
		{Key: "template", Value: getValue(results, "configs", task, "doc_to_text")},
		{Key: "description", Value: getValue(results, "configs", task, "description")},
	})
	if strings.TrimSpace(getText(v, "target")) != "" {
		a.Target = getValue(v, "target")
	}
	var extracted string
	if answer := v.Get("resps", "0", "0"); answer != nil && answer.Type() == fastjson.TypeString {
		a.Output = getText(answer)
		extracted = getText(wire.ListElements(v.Get("filtered_resps", "0"))[0])
	} else if wire.HasValue(answer) {
		a.Output = formatMostLikely(requests, v.GetArray("filtered_resps"))
	}
	input := parsePromptMessages(a.Prompt)
	a.Transcript = append(input, transcript.WrapText(transcript.Assistant, a.Output)...)
	a.inputMessageCount = len(input)
	a.addColumn("task", task)
	a.addColumn("doc", getValue(v, "doc"))
	a.addColumn(record.UnextractedColumn, extracted == "[invalid]")
	a.addColumn(record.ExtractedColumn, strings.TrimPrefix(extracted, "[invalid]"))
	return a
}

// parseLMEvalModelArgs decodes model_args, which is a dict or "name=value,…". It omits connection settings and credentials.
func parseLMEvalModelArgs(results *fastjson.Value) table.Dict {
	args := getDict(results, "config", "model_args")
	for arg := range strings.SplitSeq(string(results.GetStringBytes("config", "model_args")), ",") {
		name, setting, _ := strings.Cut(arg, "=")
		args = append(args, table.Entry{Key: name, Value: setting})
	}
	return slices.DeleteFunc(args, func(e table.Entry) bool {
		return slices.Contains([]string{"base_url", "num_concurrent", "max_retries", "timeout", "api_key", "token", "auth_token"}, e.Key)
	})
}

// parseLMEvalRequests returns each request's context, and its continuation or settings.
func parseLMEvalRequests(arguments *fastjson.Value) (requests [][2]*fastjson.Value) {
	arguments.GetObject().Visit(func(_ []byte, r *fastjson.Value) {
		requests = append(requests, [2]*fastjson.Value{r.Get("arg_0"), r.Get("arg_1")})
	})
	list := arguments.GetArray()
	if len(list) > 0 && list[0].Type() != fastjson.TypeArray {
		list = []*fastjson.Value{arguments} // the oldest logs store only one request
	}
	for _, r := range list {
		requests = append(requests, [2]*fastjson.Value{r.Get("0"), r.Get("1")})
	}
	return requests
}

// formatMostLikely returns the output of a task scored by likelihood: the most likely continuation, its index if the log's
// continuations are identical, or the log-likelihood if there is only one response.
func formatMostLikely(requests [][2]*fastjson.Value, responses []*fastjson.Value) string {
	bestIndex := -1
	maxLogprob := 0.0
	for i, response := range responses {
		if logprob := convertToScore(getValue(cmp.Or(response.Get("0"), response))); logprob != nil && (bestIndex < 0 || *logprob > maxLogprob) {
			bestIndex = i
			maxLogprob = *logprob
		}
	}
	switch {
	case bestIndex < 0:
		return ""
	case len(responses) == 1:
		return table.FormatValue(maxLogprob)
	case len(requests) == len(responses) && getText(requests[0][1]) != getText(requests[1][1]):
		return cmp.Or(strings.TrimSpace(getText(requests[bestIndex][1])), table.FormatValue(int64(bestIndex)))
	}
	return table.FormatValue(int64(bestIndex))
}

// parseLMEvalScores returns the metrics of sample v, named as in the results file but without ",none".
func parseLMEvalScores(v *fastjson.Value) (scores table.Dict) {
	suffix := strings.TrimSuffix(","+cmp.Or(getText(v, "filter"), "none"), ",none")
	for _, metric := range v.GetArray("metrics") {
		scores = append(scores, table.Entry{Key: getText(metric) + suffix, Value: getValue(v, getText(metric))})
	}
	if !v.Exists("metrics") { // older logs have no metrics list
		v.GetObject().Visit(func(key []byte, metric *fastjson.Value) {
			if name := string(key); name != "doc_id" && name != "target" && metric.Type() != fastjson.TypeString && convertToScore(getValue(metric)) != nil {
				scores = append(scores, table.Entry{Key: name + suffix, Value: getValue(metric)})
			}
		})
	}
	return scores
}

// checkLMEval warns if the totals in results differ from those of docs.
func checkLMEval(f *logFile, task string, results *fastjson.Value, docs []*attempt) {
	f.compareTotal("documents", getNumber(results, "n-samples", task, "effective"), float64(len(docs)))
	scores := map[string][]float64{}
	for _, a := range docs {
		for _, e := range a.scores {
			values := scores[e.Key]
			if n := convertToFinite(e.Value); n != nil {
				values = append(values, *n)
			}
			scores[e.Key] = values
		}
	}
	for _, total := range getDict(results, "results", task) {
		metric, _, isScore := strings.Cut(total.Key, ",")
		name := strings.TrimSuffix(total.Key, ",none")
		values, found := scores[name]
		switch {
		case !isScore || strings.HasSuffix(metric, "_stderr"):
		case !found:
			f.reportWarning("its results file reports %s, which no row has", name)
		case len(values) > 0 && isAggregatedByMean(results.GetArray("configs", task, "metric_list"), metric):
			f.compareTotal("as the mean of "+name, convertToFinite(total.Value), stats.ComputeMean(values))
		}
	}
}

func isAggregatedByMean(metrics []*fastjson.Value, name string) bool {
	return slices.ContainsFunc(metrics, func(m *fastjson.Value) bool {
		return getText(m, "metric") == name && getText(m, "aggregation") == "mean"
	})
}
