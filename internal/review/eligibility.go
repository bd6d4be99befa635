package review

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

const decisionFile = "eligibility.json"

// Rules specifies which runs are excluded, and how many exclusions stop the study.
type Rules struct {
	Forbid      []string // directories that no tool call or result may reference
	MaxExcluded int      // per case and arm
	Arms        []string // arms that every case must have, in addition to those in the records
}

// Decision is the outcome of applying the rules.
type Decision struct {
	Records    *table.Table // with the excluded runs marked, and without any grade if Stop is set
	Exclusions *table.Table // a row for each reason
	Stop       string       // the reason why the stop rule applies, or ""
}

// eligibilityEntry is a run's entry in eligibility.json.
type eligibilityEntry struct {
	runKey
	Eligible   bool     `json:"eligible"`
	Reasons    []string `json:"reasons,omitempty"`
	Transcript string   `json:"transcript,omitempty"`
	SHA256     string   `json:"sha256,omitempty"`
}

// DecideEligibility applies rules to records, and writes the decision and the transcripts to directory. It returns an
// error if directory already contains a different decision.
func DecideEligibility(ctx context.Context, records *table.Table, rules Rules, directory Directory) (d Decision, err error) {
	if rules.MaxExcluded < 0 {
		return d, fmt.Errorf("max_excluded: got %d, expected 0 or more", rules.MaxExcluded)
	}
	directories := make([]forbiddenDirectory, len(rules.Forbid))
	for i, name := range rules.Forbid {
		if directories[i], err = compileForbiddenDirectory(name); err != nil {
			return d, err
		}
		directories[i].matchesMentions = directory.hasFirstRules(decisionFile)
	}
	runs, err := readRuns(records)
	if err != nil {
		return d, err
	}
	if records, err = restoreTraces(records, runs, directory); err != nil {
		return d, err
	}
	entries := make([]eligibilityEntry, len(runs))
	for i, r := range runs {
		if err := context.Cause(ctx); err != nil {
			return d, err
		}
		reasons := r.listExclusionReasons(directories)
		entries[i] = eligibilityEntry{runKey: r.runKey, Eligible: reasons == nil, Reasons: reasons}
		if name, content := r.encodeTranscript(); content != "" {
			entries[i].Transcript = name
			entries[i].SHA256 = digest.ComputeHex(content)
		}
	}
	d.Stop = rules.checkStopRule(entries)
	// Without any transcript the decision is not written, because it would permanently block a frozen plan.
	hasTranscript := slices.ContainsFunc(runs, func(r *run) bool { return len(r.transcript) > 0 })
	if len(runs) > 0 && !hasTranscript && !directory.Files.Exists(directory.joinPath(decisionFile)) {
		d.Stop = "no run has a transcript, so none can be checked and no score is given. `claude plugin eval` keeps traces only with --keep-temp, " +
			"and a frozen plan reads them only from beside the result, as transcripts/CASE/ARM-runN.trace.jsonl; put them there and run again"
	} else if err := writeDecision(runs, entries, rules, directory); err != nil {
		return d, err
	}
	return d, d.markExclusions(records, runs, entries)
}

// listExclusionReasons returns every reason to exclude r. The reasons do not depend on the value of any score.
func (r *run) listExclusionReasons(directories []forbiddenDirectory) (reasons []string) {
	failure := getText(r.row, "error")
	reason := getText(r.row, "reason")
	switch {
	case r.status == record.StatusExcluded:
		reasons = append(reasons, cmp.Or(reason, "excluded earlier"))
	case r.status == record.StatusInvalid || failure != "" && failure != "false":
		reasons = append(reasons, "error: "+cmp.Or(failure, reason, "no usable answer"))
	}
	skipped := getValue(r.row, "skipped_graders") == true
	if skipped {
		reasons = append(reasons, "its paid graders were skipped")
	}
	for _, j := range r.judgments {
		if j.IsScored && j.Score == nil && (!skipped || !strings.HasPrefix(j.Reason, "skipped:")) {
			reasons = append(reasons, fmt.Sprintf("grader %s failed: %s", j.Criterion, j.Reason))
		}
	}
	if r.status == record.StatusUngraded && reasons == nil {
		reasons = append(reasons, "grading failed: "+reason)
	}
	if len(r.transcript) == 0 {
		reasons = append(reasons, "its transcript is missing")
	}
	for _, directory := range directories {
		reasons = append(reasons, directory.findReferences(r.transcript)...)
	}
	return reasons
}

func (r *run) getTranscriptPath(extension string) string {
	number := r.Repeat
	if extension == traceExtension {
		number++ // `claude plugin eval` and load_traces number these files from 1
	}
	return path.Join("transcripts", escapeFileName(r.Item), fmt.Sprintf("%s-run%d%s", escapeFileName(r.Arm), number, extension))
}

const traceExtension = ".trace.jsonl"

// encodeTranscript returns the file name and content of r's transcript: the agent's trace if there is one, and otherwise one
// JSON line per message.
func (r *run) encodeTranscript() (name, content string) {
	if r.trace != "" {
		return r.getTranscriptPath(traceExtension), r.trace
	}
	var lines strings.Builder
	for _, m := range r.transcript {
		lines.WriteString(encodeJSON(m) + "\n")
	}
	return r.getTranscriptPath(".jsonl"), lines.String()
}

// restoreTraces fills each missing transcript from its copy in directory. `claude plugin eval` writes traces to a
// temporary directory, which may be deleted before the review ends.
func restoreTraces(records *table.Table, runs []*run, directory Directory) (*table.Table, error) {
	restored := map[int][]any{}
	for _, r := range runs {
		if len(r.transcript) > 0 {
			continue
		}
		name := r.getTranscriptPath(traceExtension)
		trace, err := directory.readFile(name)
		if err != nil {
			return nil, err
		} else if trace == nil {
			continue
		}
		session, err := wire.ReadSession(strings.NewReader(string(trace)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", directory.joinPath(name), err)
		} else if !containsEvidence(r.output, session.Output) {
			continue // the copy belongs to another study
		}
		r.trace = string(trace)
		r.transcript = append([]transcript.Message{{Role: transcript.User, Content: getText(r.row, "prompt")}}, session.Transcript...)
		row := (&record.Record{Output: session.Output, Transcript: r.transcript}).ToRow()
		restored[r.index] = []any{r.trace, getValue(row, "output"), getValue(row, "transcript")}
	}
	if len(restored) == 0 {
		return records, nil
	}
	return replaceCells(records, restored, "trace", "output", "transcript")
}

// checkStopRule returns a message that lists each case and arm with too many exclusions or no eligible run, or "" if there is
// none.
func (rules Rules) checkStopRule(entries []eligibilityEntry) string {
	if len(entries) == 0 {
		return "there are no runs"
	}
	type count struct{ eligibleCount, excludedCount int }
	counts := map[runKey]count{}
	arms := slices.Clone(rules.Arms)
	var items, violations []string
	for _, r := range entries {
		cell := runKey{Item: r.Item, Arm: r.Arm}
		n := counts[cell]
		if r.Eligible {
			n.eligibleCount++
		} else {
			n.excludedCount++
		}
		counts[cell] = n
		items = append(items, r.Item)
		arms = append(arms, r.Arm)
	}
	slices.Sort(arms)
	arms = slices.Compact(arms)
	for _, item := range slices.Compact(items) {
		for _, arm := range arms {
			if n := counts[runKey{Item: item, Arm: arm}]; n.excludedCount > rules.MaxExcluded || n.eligibleCount == 0 {
				violations = append(violations, fmt.Sprintf("%s, %s: %d excluded, %d left", item, arm, n.excludedCount, n.eligibleCount))
			}
		}
	}
	if violations == nil {
		return ""
	}
	return fmt.Sprintf("a case and arm may lose at most %s and must keep one, so no score is given\n  %s",
		textfmt.FormatCount(rules.MaxExcluded, "run"), strings.Join(violations, "\n  "))
}

func writeDecision(runs []*run, entries []eligibilityEntry, rules Rules, directory Directory) error {
	settings := map[string]any{"forbid": append([]string{}, rules.Forbid...), "max_excluded": rules.MaxExcluded, "stopped": rules.checkStopRule(entries) != ""}
	c, err := writeOnceJSON(directory, decisionFile, directory.addRulesVersion(decisionFile, settings), "runs", entries)
	if err != nil {
		return err
	}
	if c != nil {
		return fmt.Errorf("eligibility is decided once, and this decision differs from %s, line %d\n  was: %s\n  now: %s\n"+
			"restore the runs and the rules; for another study, choose another --out", c.path, c.line, c.stored, c.computed)
	}
	for _, r := range runs {
		if name, content := r.encodeTranscript(); content != "" {
			if c, err := directory.writeOnce(name, []byte(content)); err != nil {
				return err
			} else if c != nil {
				return fmt.Errorf("the preserved transcript %s was changed at line %d; delete it to have it written again", c.path, c.line)
			}
		}
	}
	return nil
}

func (d *Decision) markExclusions(records *table.Table, runs []*run, entries []eligibilityEntry) (err error) {
	changes := map[int][]any{}
	var exclusions [][]any
	for i, r := range runs {
		for _, reason := range entries[i].Reasons {
			exclusions = append(exclusions, []any{r.Item, r.Arm, r.Repeat, reason})
		}
		if !entries[i].Eligible {
			changes[r.index] = []any{record.StatusExcluded, strings.Join(entries[i].Reasons, "; "), nil}
		} else if d.Stop != "" {
			changes[r.index] = []any{r.status, nil, nil}
		}
	}
	if d.Exclusions, err = buildTable(exclusions, "item", "arm", "repeat", "reason"); err != nil {
		return err
	}
	if d.Records, err = replaceCells(records, changes, "status", "reason", "score"); err != nil || d.Stop == "" {
		return err
	}
	d.Records, err = d.Records.DropColumns(d.Records.FilterColumnNames("score", "tool_score", record.CriteriaColumn, record.ExtractedColumn, record.UnextractedColumn)...)
	return err
}
