package traces

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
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
		name: "claude-plugin-eval",
		matchesFile: func(_ *logFile, first *fastjson.Value) bool {
			return hasKeys(first, "schemaVersion", "suite", "cases")
		},
		readFile: readPluginEval,
	})
}

const maxPluginEvalVersion = 1

// readPluginEval reads the aggregate-result.json of `claude plugin eval`.
func readPluginEval(f *logFile) error {
	result := f.firstValue
	if !hasKeys(result, "schemaVersion", "cases") {
		return errors.New("not a result of claude plugin eval: schemaVersion or cases is missing")
	}
	if version := result.GetInt("schemaVersion"); version > maxPluginEvalVersion {
		return fmt.Errorf("schemaVersion: got %d, expected at most %d; upgrade evalsh", version, maxPluginEvalVersion)
	}
	f.claimPath(f.joinSiblingPath("transcripts"))
	f.claimPath(f.joinSiblingPath("report.html"))
	var cost float64
	for _, c := range result.GetArray("cases") {
		for _, arm := range []string{"with", "without"} {
			for i, run := range c.GetArray("arms", arm) {
				if err := addPluginRun(f, c, run, arm, i); err != nil {
					return fmt.Errorf("case %s, %s run %d: %w", getText(c, "name"), arm, i+1, err)
				}
				cost += run.GetFloat64("costUsd")
			}
		}
	}
	f.compareTotal("dollars", getNumber(result, "costUsd"), cost)
	checkPluginEval(f, result)
	return nil
}

func addPluginRun(f *logFile, c, run *fastjson.Value, arm string, repeat int) error {
	a := &attempt{failure: getText(run, "error")}
	a.Item = getText(c, "name")
	a.Arm = arm
	a.Repeat = repeat
	a.Prompt = getText(c, "promptMarkdown")
	a.Model = cmp.Or(getText(f.firstValue, "suite", "modelOverride"), getText(c, "model"))
	if strings.Contains(a.failure, "Reached maximum number of turns") { // the tool reports an error, but grades the run
		a.failure = ""
		a.hasReachedLimit = true
		a.StopReason = wire.StopMaxTurns
	}
	if wire.HasValue(run, "aborted") {
		a.failure = cmp.Or(a.failure, "aborted: "+cmp.Or(getText(run, "aborted", "reason"), getText(run, "aborted")))
	}
	trace, err := readPluginTrace(f, a, getText(run, "tracePath"))
	if err != nil {
		return err
	}
	var created any
	if trace == "" {
		a.Output, a.isOutputMissing = findPluginAnswer(c, run)
	} else {
		session, err := wire.ReadSession(strings.NewReader(trace))
		if err != nil {
			return fmt.Errorf("read the trace: %w", err)
		}
		a.copySession(session)
		a.Transcript = append(transcript.WrapText(transcript.User, a.Prompt), a.Transcript...) // a trace lacks the prompt
		created = listCreatedFiles(session)
	}
	judgments := parsePluginJudgments(c, run)
	a.addScore("score", getValue(run, "score"))
	if score, err := record.ComputeScore(judgments); err != nil {
		a.ungradedReason = err.Error()
	} else {
		f.compareTotal(fmt.Sprintf("as the score of %s, %s run %d", a.Item, arm, repeat+1), getNumber(run, "score"), score)
	}
	judgeCost := getNumber(run, "judgeCostUsd")
	if cost := getNumber(run, "costUsd"); cost != nil {
		a.CostUSD = new(*cost - amount.GetOrZero(judgeCost))
	}
	a.LatencyMS = convertToMilliseconds(getNumber(run, "durationSeconds"))
	a.addColumn("error", cmp.Or(a.failure, getText(run, "error")))
	a.addColumn("skipped_graders", run.GetBool("skippedPaidGraders"))
	a.addColumn("judge_cost_usd", table.DereferenceOrNil(judgeCost))
	a.addColumn("judge_model", getText(f.firstValue, "suite", "judgeModel"))
	a.addColumn("turns", getValue(run, "turns"))
	a.addColumn(record.CriteriaColumn, record.EncodeJudgments(judgments))
	a.addColumn(record.ScoreMinColumn, 0.0)
	a.addColumn(record.ScoreMaxColumn, 1.0)
	a.addColumn("trace", trace)
	a.addColumn("files", created)
	return f.addAttempt(a)
}

// readPluginTrace returns the trace of a from the transcripts directory next to f, or else from tracePath. It returns ""
// if neither exists.
func readPluginTrace(f *logFile, a *attempt, tracePath string) (trace string, err error) {
	read := func(r io.Reader) error {
		data, err := readWithLimit(r)
		trace = string(data)
		return err
	}
	if filepath.IsLocal(a.Item) {
		err := f.streamText(f.joinSiblingPath("transcripts", a.Item, fmt.Sprintf("%s-run%d.trace.jsonl", a.Arm, a.Repeat+1)), read)
		if !errors.Is(err, fs.ErrNotExist) {
			return trace, err
		}
	}
	// tracePath is untrusted, so only a path that ends in /out/trace.jsonl is read.
	if !strings.HasSuffix(strings.ReplaceAll(tracePath, `\`, "/"), "/out/trace.jsonl") {
		return "", nil
	}
	if !filepath.IsAbs(tracePath) {
		tracePath = f.joinSiblingPath(tracePath)
	}
	if f.streamText(tracePath, read) != nil {
		return "", nil //nolint:nilerr // the temporary file is usually deleted, and a frozen plan cannot access it
	}
	f.claimPath(tracePath)
	return trace, nil
}

// findPluginAnswer returns the answer from a judge's evidence, which is the result's only copy of it. isUnknown is true
// if no judge read the last message.
func findPluginAnswer(c, run *fastjson.Value) (answer string, isUnknown bool) {
	for _, g := range run.GetArray("graders") {
		if focus := getText(findPluginGrader(c, g), "config", "focus"); wire.HasValue(g, "evidence") && cmp.Or(focus, "last_message") == "last_message" {
			return getText(g, "evidence"), false
		}
	}
	return "", true
}

// findPluginGrader returns the grader definition in case c that produced result, or nil.
func findPluginGrader(c, result *fastjson.Value) *fastjson.Value {
	for _, grader := range c.GetArray("graders") {
		if getText(grader, "name") == getText(result, "name") {
			return grader
		}
	}
	return nil
}

func parsePluginJudgments(c, run *fastjson.Value) (judgments []record.Judgment) {
	for _, g := range run.GetArray("graders") {
		grader := findPluginGrader(c, g)
		config := grader.Get("config")
		j := record.Judgment{
			Criterion: getText(g, "name"), Kind: getText(grader, "type"), Weight: *cmp.Or(getNumber(g, "weight"), new(1.0)),
			Text:     cmp.Or(getText(config, "criteria"), getText(config, "pattern"), getText(grader, "graderMarkdown"), getText(config)),
			IsScored: !g.Exists("scored") || g.GetBool("scored"), Extracted: getText(g, "evidence"), Reason: getText(g, "explanation"),
		}
		// The tool records a grader error and a skipped grader as a fail; only the explanation distinguishes them.
		if !strings.HasPrefix(j.Reason, "grader threw:") && !strings.HasPrefix(j.Reason, "skipped:") && wire.HasValue(g, "passed") {
			j.Score = record.ScoreVerdict(g.GetBool("passed"))
		}
		for _, vote := range g.GetArray("judgeVotes") {
			j.Votes = append(j.Votes, record.Vote{Score: convertToScore(getValue(vote))})
		}
		judgments = append(judgments, j)
	}
	return judgments
}

// checkPluginEval warns of missing runs and plugin problems in result, and of aggregates that differ from its runs.
func checkPluginEval(f *logFile, result *fastjson.Value) {
	if result.GetBool("partial") {
		f.reportWarning("the result is partial (%s), so runs are missing", cmp.Or(getText(result, "partialReason"), "no reason given"))
	}
	for _, plugin := range result.GetArray("suite", "plugins") {
		if wire.HasValue(plugin, "problem") {
			f.reportWarning("plugin %s had a problem (%s), so the with arm may have run without it", getText(plugin, "name"), getText(plugin, "problem"))
		}
	}
	cases := result.GetArray("cases")
	f.compareTotal("cases", getNumber(result, "aggregates", "casesTotal"), float64(len(cases)))
	for _, c := range cases {
		for _, arm := range [][2]string{{"with", "score"}, {"without", "scoreWithout"}} {
			var scores []float64
			for _, run := range c.GetArray("arms", arm[0]) {
				scores = append(scores, run.GetFloat64("score"))
			}
			if scores != nil {
				f.compareTotal(fmt.Sprintf("as the %s score of %s", arm[0], getText(c, "name")), getNumber(c, "aggregates", arm[1]), stats.ComputeMean(scores))
			} else if getText(result, "suite", "ablation") == "with-without" {
				f.reportWarning("case %s has no run in the %s arm", getText(c, "name"), arm[0])
			}
		}
	}
}
