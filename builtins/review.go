package builtins

import (
	"cmp"
	"errors"
	"fmt"
	"path"

	"go.starlark.net/starlark"

	"evalsh/internal/dispatch"
	"evalsh/internal/plan"
	"evalsh/internal/report"
	"evalsh/internal/review"
	"evalsh/internal/table"
)

// judgedExample is Starlark that builds judged records from literals, because an example cannot call a model.
const judgedExample = `judged = table([
    {"item": "greet", "arm": arm, "repeat": i, "status": "valid", "prompt": "Greet me.", "output": "Hello", "score": i % 2,
     "criteria": [{"criterion": "warm", "kind": "judge", "text": "It is warm.", "weight": 1, "scored": True, "score": i % 2}]}
    for arm in ["with", "without"]
    for i in range(3)
])
`

func init() {
	declareBuiltin(builtin{
		Signature: `eligibility(records, forbid = [], max_excluded = 1, arms = [], dir = "")`,
		Help: "Applies exclusion rules to records, and returns them with the ineligible ones marked `excluded`. A record is excluded for an " +
			"error, a skipped or failed grader, a missing transcript, or a tool call or a path in a result that refers to a forbidden directory. Every " +
			"reason that applies is recorded.\n\n" +
			"- `records`: a table of records with transcripts.\n" +
			"- `forbid`: the forbidden directories.\n" +
			"- `max_excluded`: the maximum number of excluded records for one case and arm.\n" +
			"- `arms`: the arms that must be present.\n" +
			"- `dir`: the directory under `out()` that receives `eligibility.json` and a copy of the transcripts.",
		Example: `peek = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "ls", "arguments": "./evals-holdout"}}]}
answer = {"role": "assistant", "content": "Done."}
logs = table([{"item": "a", "arm": "with", "repeat": i, "transcript": t} for i, t in enumerate([[answer], [peek, answer]])])
assert.eq(eligibility(load_traces(logs), forbid = ["evals-holdout"])["status"], ["valid", "excluded"])`,
		Notes: "The decision is written once, and a later call that would decide differently is an error. If a case and arm exceeds " +
			"`max_excluded` or has no eligible record, `eligibility` publishes the exclusions and stops the plan without a score.",
	}, decideEligibility)

	declareBuiltin(builtin{
		Signature: `review(records, reviewer = None, reviews = "", redact = [], request = "", seed = 0, dir = "blind-review")`,
		Help: "Runs a blind review of a judge's verdicts, and returns its state. For each case it writes a packet of redacted, shuffled " +
			"answers, and it writes the key to a separate file.\n\n" +
			"- `records`: a table of judged records.\n" +
			"- `reviewer`: the model that reviews the packets.\n" +
			"- `reviews`: a directory of replies that were produced elsewhere, instead of `reviewer`.\n" +
			"- `redact`: the names to remove from the packets.\n" +
			"- `request`: the column that contains a case's request, if that is not its prompt.\n" +
			"- `seed`: the random seed of the shuffle.\n" +
			"- `dir`: the directory under `out()` that receives the files.\n\n" +
			"The result has the attributes `status` (\"waiting\", \"flagged\" or \"complete\") and `missing`, and the tables `reviewers`, " +
			"`flags`, `unreviewed`, `records` (with the blind scores), `agreement` and `disagreements`.",
		Example: judgedExample + `blind = review(judged, reviews = "replies", redact = ["my-plugin"], seed = 1)
assert.eq((blind.status, blind.missing), ("waiting", ["greet.jsonl"]))`,
		Notes: "`records`, `agreement` and `disagreements` are `None` unless every reply is valid. The packets are written once. The first " +
			"reply to a packet is stored and cannot be replaced.",
	}, runBlindReview)

	declareBuiltin(builtin{
		Signature: `audit(review, passed = 15, failed = 15, seed = 0, level = 0.95, dir = "audit")`,
		Help: "Writes a sample of judgments for a person to grade blind, and returns the state of that audit. The person fills in the sheet " +
			"in a spreadsheet or with `evalsh audit`.\n\n" +
			"- `review`: the result of `review`, which need not be complete.\n" +
			"- `passed`, `failed`: how many judgments to sample from those that the judge passed and failed.\n" +
			"- `seed`: the random seed of the sample.\n" +
			"- `level`: the confidence level of the intervals.\n" +
			"- `dir`: the directory under `out()` that receives the sheet and nothing else. The key goes to `DIR-results`.\n\n" +
			"The result has the attributes `status` (\"waiting\", \"flagged\" or \"complete\"), `sheet` (the sheet's path under `out()`), `size` " +
			"and `graded`, and the tables `flags`, `judgments` and `errors` (the error rates of the judge and the reviewer, weighted by " +
			"stratum).",
		Example: judgedExample + `checked = audit(review(judged), seed = 2)
assert.eq((checked.size, checked.graded, checked.errors), (6, 0, None))`,
		Notes: "`errors` and `judgments` are `None` while the sheet is blank or has an invalid entry. An existing sheet is never overwritten.",
	}, runAudit)

	declareBuiltin(builtin{
		Signature: `corrected_effect(audit, control = None, treatment = None, level = 0.95)`,
		Help: "Estimates treatment minus control, corrected for the judge errors that an audit found. It returns a result table, computed by " +
			"stratified prediction-powered inference.\n\n" +
			"- `audit`: the result of `audit`.\n" +
			"- `control`, `treatment`: the two arms, as for `stats.paired`.\n" +
			"- `level`: the confidence level of the interval.",
		Example: judgedExample + `blind = review(judged)
sheet = out(audit(blind).sheet)
read(sheet).derive(verdict = "PASS").write(sheet)  # a person would grade each row
assert.near(corrected_effect(audit(blind), control = "without", treatment = "with")[0].estimate, 0)`,
		Notes: "The interval includes the sampling variance of both the records and the audit. No score or verdict is modified.",
	}, func(c *call, a struct {
		Audit              starlark.Value
		Control, Treatment any
		Level              float64
	}) (any, error) {
		var audit *review.Audit
		if err := unpackNative(a.Audit, &audit, "the result of audit()"); err != nil {
			return nil, err
		}
		control, treatment, err := audit.FindArms(c.ctx, a.Control, a.Treatment)
		if err != nil {
			return nil, err
		}
		return audit.EstimateCorrected(control, treatment, a.Level)
	})
}

func (c *call) getOutputDirectory(dir string) (review.Directory, error) {
	dir, err := c.results.GetOutputPath(dir)
	return review.Directory{Files: c.files, Dir: dir}, err
}

func decideEligibility(c *call, a struct {
	Records *table.Table
	review.Rules
	Dir string
}) (any, error) {
	directory, err := c.getOutputDirectory(a.Dir)
	if err != nil {
		return nil, err
	}
	decision, err := review.DecideEligibility(c.ctx, a.Records, a.Rules, directory)
	if err != nil {
		return nil, err
	}
	c.results.TrackRecords(a.Records, decision.Records)
	if len(a.Forbid) > 0 {
		c.results.Transcripts.IsHeldOut = true
	}
	if decision.Stop != "" {
		return nil, errors.Join(&plan.Stop{Reason: decision.Stop}, c.results.PublishResult(c.ctx, report.Item{Name: "exclusions", Table: decision.Exclusions}))
	}
	return decision.Records, nil
}

func runBlindReview(c *call, a struct {
	Records  *table.Table
	Reviewer *modelArg
	Reviews  string
	review.Blinding
	Dir string
}) (any, error) {
	var reviewers review.Reviewers
	switch {
	case a.Reviewer != nil && a.Reviews != "":
		return nil, errors.New("got both reviewer and reviews, expected at most one of them")
	case a.Reviews != "":
		reviewers = review.ExternalReplies(a.Reviews)
	case a.Reviewer != nil:
		m := a.Reviewer.Model
		reviewers = review.ModelReviewer{Model: m.Model, Settings: m.Settings, Send: func(calls []dispatch.Call) ([]dispatch.Answer, error) {
			dispatcher, err := c.run.GetDispatcher(c.ctx)
			if err := cmp.Or(err, c.tasks.WaitForTasks()); err != nil {
				return nil, err
			}
			return dispatcher.RunCalls(c.ctx, dispatch.Job{Label: "reviewing"}, calls)
		}}
	}
	directory, err := c.getOutputDirectory(a.Dir)
	if err != nil {
		return nil, err
	}
	r, err := review.RunBlindReview(c.ctx, a.Records, a.Blinding, reviewers, directory)
	if err != nil {
		return nil, err
	}
	if r.Verdicts != nil {
		c.results.Transcripts.BlindVerdicts = append(c.results.Transcripts.BlindVerdicts, r.Verdicts)
	}
	return &opaqueValue{kind: "review", value: r, attributes: table.Dict{
		{Key: "status", Value: r.Status},
		{Key: "missing", Value: r.Missing},
		{Key: "reviewers", Value: r.Reviewers},
		{Key: "flags", Value: r.Flags},
		{Key: "unreviewed", Value: r.Unreviewed},
		{Key: "records", Value: getTableOrNil(r.Records)},
		{Key: "agreement", Value: getTableOrNil(r.Agreement)},
		{Key: "disagreements", Value: getTableOrNil(r.Disagreements)},
	}}, nil
}

func runAudit(c *call, a struct {
	Review starlark.Value
	review.Sampling
	Dir string
}) (any, error) {
	var blind *review.Review
	if err := unpackNative(a.Review, &blind, "the result of review()"); err != nil {
		return nil, err
	}
	if path.Clean(a.Dir) == "." {
		return nil, fmt.Errorf(`dir: got %q, expected a subdirectory for the sheet alone, such as "audit"`, a.Dir)
	}
	directory, err := c.getOutputDirectory(a.Dir)
	if err != nil {
		return nil, err
	}
	result, err := blind.RunAudit(c.ctx, a.Sampling, directory)
	if err != nil {
		return nil, err
	}
	if result.Status != review.Complete {
		c.results.Transcripts.IsAuditPending = true
	}
	return &opaqueValue{kind: "audit", value: result, attributes: table.Dict{
		{Key: "status", Value: result.Status},
		{Key: "sheet", Value: path.Join(a.Dir, review.SheetFile)},
		{Key: "size", Value: result.Size},
		{Key: "graded", Value: result.Graded},
		{Key: "flags", Value: result.Flags},
		{Key: "errors", Value: getTableOrNil(result.Errors)},
		{Key: "judgments", Value: getTableOrNil(result.Judgments)},
	}}, nil
}

func getTableOrNil(t *table.Table) any {
	if t == nil {
		return nil
	}
	return t
}
