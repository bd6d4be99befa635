package traces

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
	"evalsh/internal/record"
	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

func init() {
	registerFormat(format{
		name: "inspect",
		matchesFile: func(f *logFile, first *fastjson.Value) bool {
			return path.Ext(f.name) == ".eval" || hasKeys(first.Get("eval"), "task", "model")
		},
		readFile: readInspect,
	})
}

const maxInspectVersion = 2

// inspectLog contains the header fields of one log, and the running totals of its samples.
type inspectLog struct {
	task, taskID, model string
	settings, variant   table.Dict
	scorers             []string // the headline scorer first

	sampleCount  int
	tokens       wire.Usage
	scoresByItem map[string][]float64 // the first scorer's scores
}

func readInspect(f *logFile) error {
	for _, manifest := range []string{"logs.json", "listing.json", "eval-set.json", ".eval-set-id"} {
		f.claimPath(f.joinSiblingPath(manifest))
	}
	if f.firstValue == nil {
		return readInspectArchive(f)
	}
	log, err := newInspectLog(f.firstValue)
	if err != nil {
		return err
	}
	for _, sample := range f.firstValue.GetArray("samples") {
		if err := log.addSample(f, log.parseSample(sample)); err != nil {
			return err
		}
	}
	log.checkTotals(f, f.firstValue)
	return nil
}

func newInspectLog(header *fastjson.Value) (*inspectLog, error) {
	spec := header.Get("eval")
	if !hasKeys(spec, "task", "model") {
		return nil, errors.New("not an Inspect log: eval.task or eval.model is missing")
	}
	if version := header.GetInt("version"); version > maxInspectVersion {
		return nil, fmt.Errorf("version of the Inspect log: got %d, expected at most %d; upgrade evalsh", version, maxInspectVersion)
	}
	log := &inspectLog{
		task: getText(spec, "task"), taskID: getText(spec, "task_id"), model: getText(spec, "model"),
		settings: getDict(spec, "model_generate_config"), scoresByItem: map[string][]float64{},
	}
	for _, e := range getDict(header, "plan", "config") {
		log.settings = append(slices.DeleteFunc(log.settings, func(old table.Entry) bool { return old.Key == e.Key }), e)
	}
	log.variant = slices.Concat(getDict(spec, "task_args"), log.settings, getDict(spec, "model_args"), table.Dict{
		{Key: "version", Value: getValue(spec, "task_version")},
		{Key: "solver", Value: getValue(spec, "solver")},
		{Key: "steps", Value: getValue(header, "plan", "steps")},
	})
	log.variant = slices.DeleteFunc(log.variant, func(e table.Entry) bool {
		return slices.Contains([]string{"max_connections", "max_retries", "timeout", "seed", "epochs"}, e.Key)
	})
	for _, s := range append(header.GetArray("results", "scores"), header.Get("results", "headline")) {
		name := formatInspectScoreName(getText(s, "scorer"), cmp.Or(getText(s, "name"), getText(s, "score")))
		if i := slices.Index(log.scorers, name); s.Exists("score") && i >= 0 {
			log.scorers = slices.Insert(slices.Delete(log.scorers, i, i+1), 0, name)
		} else if name != "" && i < 0 {
			log.scorers = append(log.scorers, name)
		}
	}
	return log, nil
}

// formatInspectScoreName returns the score name for one key of a scorer's dict of values.
func formatInspectScoreName(scorer, key string) string {
	if scorer == "" || key == "" || key == scorer {
		return cmp.Or(scorer, key)
	}
	return scorer + "_" + key
}

// inspectSample is an attempt with the tokens of every model, graders included.
type inspectSample struct {
	attempt
	tokens wire.Usage
}

// parseSample decodes one sample. It is safe for concurrent use.
func (log *inspectLog) parseSample(v *fastjson.Value) *inspectSample {
	s := &inspectSample{attempt: attempt{task: log.task, variant: log.variant}}
	s.Item = getText(v, "id")
	s.Arm = log.task
	s.Model = log.model
	s.Repeat = max(0, v.GetInt("epoch")-1)
	if log.taskID != "" {
		s.id = fmt.Sprintf("%s/%s/%d", log.taskID, s.Item, s.Repeat) // task_id is unchanged by a retry
	}
	resolveAttachment := func(content string) string {
		if key, ok := strings.CutPrefix(content, "attachment://"); ok && v.Exists("attachments", key) {
			return getText(v, "attachments", key)
		}
		return content
	}
	s.Transcript = wire.ParseMessages(v.Get("messages"))
	for i := range s.Transcript {
		s.Transcript[i].Content = resolveAttachment(s.Transcript[i].Content)
	}
	input := wire.ParseMessages(v.Get("input"))
	s.inputMessageCount = len(input)
	s.hasReachedLimit = wire.HasValue(v, "limit")
	s.question = cmp.Or(transcript.GetLastContent(input, transcript.User), getText(v, "input"))
	s.Prompt = resolveAttachment(s.question)
	s.Target = getValue(v, "target")
	if s.Target == "" {
		s.Target = nil
	}
	choice := v.Get("output", "choices", "0")
	content := choice.Get("message", "content")
	s.Output = getText(v, "output", "completion")
	if s.Output == "" || slices.ContainsFunc(content.GetArray(), wire.IsCommentary) { // completion includes commentary
		s.Output = wire.JoinTextBlocks(content)
	}
	s.Output = resolveAttachment(s.Output)
	s.StopReason = wire.NormalizeStopReason(getText(choice, "stop_reason"))
	if choice != nil {
		s.ModelVersion = getText(v, "output", "model")
	}
	s.failure = cmp.Or(getText(v, "error", "message"), getText(v, "error"), getText(v, "output", "error"))
	if wire.HasValue(v, "invalidation") {
		s.Status = record.StatusExcluded
		s.Reason = cmp.Or(getText(v, "invalidation", "reason"), "invalidated in the log")
	}
	s.LatencyMS = convertToMilliseconds(cmp.Or(getNumber(v, "working_time"), getNumber(v, "total_time")))
	s.Settings = log.settings
	log.setSampleUsage(s, v.Get("model_usage"))
	s.addColumn("task", log.task)
	s.addColumn("choices", getValue(v, "choices"))
	s.addColumn("metadata", getValue(v, "metadata"))
	s.addColumn("limit", getText(v, "limit", "type"))
	log.addScores(s, v)
	return s
}

// addScores adds the scores of sample v to s, with the log's headline scorer first.
func (log *inspectLog) addScores(s *inspectSample, v *fastjson.Value) {
	answers := map[string]string{}
	read := func(scorer []byte, score *fastjson.Value) {
		entries := getDict(score, "value")
		if entries == nil {
			entries = table.Dict{{Value: getValue(score, "value")}}
		}
		for _, e := range entries {
			name := formatInspectScoreName(string(scorer), e.Key)
			answers[name] = getText(score, "answer")
			s.addScore(name, convertInspectScore(e.Value))
		}
	}
	v.GetObject("scores").Visit(read)
	if wire.HasValue(v, "score") { // version 1
		read([]byte("score"), v.Get("score"))
	}
	if len(log.scorers) > 0 {
		if i := s.findScoreIndex(log.scorers[0]); i >= 0 {
			s.scores[0], s.scores[i] = s.scores[i], s.scores[0]
		} else if !slices.ContainsFunc(s.scores, func(e table.Entry) bool { return strings.HasPrefix(e.Key, log.scorers[0]+"_") }) {
			s.scores = slices.Insert(s.scores, 0, table.Entry{Key: log.scorers[0]}) // a missing headline score remains None
		}
	}
	if len(s.scores) > 0 {
		s.addColumn(record.ExtractedColumn, answers[s.scores[0].Key])
	}
}

func convertInspectScore(value any) any {
	switch value {
	case "P": // partial
		return 0.5
	case "N": // no answer
		return 0.0
	}
	return value
}

// setSampleUsage sets the tokens and cost of s from the model under test. If that model made no call it sums all models, and
// an amount that any of them lacks is unknown.
func (log *inspectLog) setSampleUsage(s *inspectSample, models *fastjson.Value) {
	s.tokens = sumInspectTokens(models)
	var calls []callUsage
	models.GetObject().Visit(func(name []byte, m *fastjson.Value) {
		if string(name) == log.model || !models.Exists(log.model) {
			calls = append(calls, callUsage{tokens: parseInspectUsage(m), costUSD: getNumber(m, "total_cost")})
		}
	})
	s.setTotalUsage(calls)
}

func sumInspectTokens(models *fastjson.Value) (total wire.Usage) {
	models.GetObject().Visit(func(_ []byte, m *fastjson.Value) { total = total.AddReported(parseInspectUsage(m)) })
	return total
}

// parseInspectUsage returns usage in which input includes cached tokens and output includes reasoning. Whether the log's
// counts already include them depends on its version and vendor, and is inferred from total_tokens.
func parseInspectUsage(m *fastjson.Value) wire.Usage {
	u := wire.Usage{Input: getCount(m, "input_tokens"), Output: getCount(m, "output_tokens"), Reasoning: getCount(m, "reasoning_tokens")}
	cached := amount.SumReported(getCount(m, "input_tokens_cache_read"), getCount(m, "input_tokens_cache_write"))
	switch rest := amount.GetOrZero(getCount(m, "total_tokens")) - amount.GetOrZero(u.Input) - amount.GetOrZero(u.Output); rest {
	case 0:
	case amount.GetOrZero(u.Reasoning):
		u.Output = addExcludedTokens(u.Output, u.Reasoning)
	case amount.GetOrZero(u.Reasoning) + amount.GetOrZero(cached):
		u.Input = addExcludedTokens(u.Input, cached)
		u.Output = addExcludedTokens(u.Output, u.Reasoning)
	default:
		u.Input = addExcludedTokens(u.Input, cached)
	}
	return u
}

// addExcludedTokens adds the optional count excluded to base. It returns nil if base is unknown.
func addExcludedTokens(base, excluded *int64) *int64 {
	return amount.SumAll(base, new(amount.GetOrZero(excluded)))
}
func (log *inspectLog) addSample(f *logFile, s *inspectSample) error {
	if s.Item == "" {
		return fmt.Errorf("sample %d has no id", log.sampleCount+1)
	}
	log.sampleCount++
	log.tokens = log.tokens.AddReported(s.tokens)
	if len(s.scores) > 0 && s.scores[0].Value != nil {
		log.scoresByItem[s.Item] = append(log.scoresByItem[s.Item], *convertToFinite(s.scores[0].Value))
	}
	return f.addAttempt(&s.attempt)
}

// checkTotals warns if the run did not succeed, or if the totals in header differ from those of the samples.
func (log *inspectLog) checkTotals(f *logFile, header *fastjson.Value) {
	if status := getText(header, "status"); status != "success" {
		f.reportWarning("the run's status is %q, so samples may be missing", cmp.Or(status, "started"))
	}
	if total := getNumber(header, "results", "total_samples"); amount.GetOrZero(total) > 0 {
		f.compareTotal("samples", total, float64(log.sampleCount))
	}
	stated := sumInspectTokens(header.Get("stats", "model_usage"))
	f.compareTokens(stated, log.tokens)
	if len(log.scoresByItem) == 0 || len(log.scorers) == 0 {
		return
	}
	var sum float64
	for _, scores := range log.scoresByItem {
		sum += stats.ComputeMean(scores)
	}
	for _, s := range header.GetArray("results", "scores") {
		if formatInspectScoreName(getText(s, "scorer"), getText(s, "name")) == log.scorers[0] && cmp.Or(getText(s, "reducer"), "mean") == "mean" {
			metric := cmp.Or(s.Get("metrics", "accuracy"), s.Get("metrics", "mean"))
			f.compareTotal("as the mean of "+log.scorers[0], getNumber(metric, "value"), sum/float64(len(log.scoresByItem)))
		}
	}
}
