package review

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// reviewerPrompt is part of each reviewer call's key, so any edit invalidates recorded calls.
//
//go:embed REVIEWER-PROMPT.md
var reviewerPrompt string

// The values of Review.Status and Audit.Status.
const (
	Waiting  = "waiting"
	Flagged  = "flagged"
	Complete = "complete"
)

const keyFile, validationFile = "key.json", "blind-review-validation.md"

// Blinding configures how packets are built.
type Blinding struct {
	Redact  []string // names to redact, in addition to those found in the transcripts
	Request string   // the column that contains a case's request; "" for its prompt
	Seed    uint64
}

// Review is the blind review of a study's judged criteria.
type Review struct {
	Status     string
	Missing    []string     // the file names of the missing replies
	Reviewers  *table.Table // a row for each attempt
	Flags      *table.Table
	Unreviewed *table.Table // judged criteria that retain the judge's verdict

	// These tables are nil unless Status is Complete.
	Records, Agreement, Verdicts, Disagreements *table.Table

	runs     []*run // the valid runs
	packets  []*packet
	verdicts []verdict
}

// verdict is one judgment of one answer, by the judge and then by the reviewer.
type verdict struct {
	answer
	criterion criterion
	packet    *packet
	judge     bool
	review    *reviewVerdict // nil until the whole review is valid
}

// RunBlindReview writes the packets and their key to directory once, and validates the available replies. It computes
// conclusions only if every reply is valid. reviewers may be nil.
func RunBlindReview(ctx context.Context, records *table.Table, b Blinding, reviewers Reviewers, directory Directory) (*Review, error) {
	r := &Review{}
	if err := r.buildPackets(ctx, records, b, directory.hasFirstRules(keyFile)); err != nil {
		return nil, err
	}
	if err := r.writePackets(b, directory); err != nil {
		return nil, err
	}
	attempts := make([][]attempt, len(r.packets))
	if reviewers != nil {
		var err error
		if attempts, err = reviewers.collectAttempts(ctx, r.packets, directory); err != nil {
			return nil, err
		}
	}
	if err := r.updateStatus(attempts, directory); err != nil || r.Status != Complete {
		return r, err
	}
	findings := map[*packet]map[judgmentKey]reviewVerdict{}
	for i, p := range r.packets {
		findings[p] = attempts[i][len(attempts[i])-1].verdicts
	}
	for i, v := range r.verdicts {
		r.verdicts[i].review = new(findings[v.packet][judgmentKey{v.id, v.criterion.name}])
	}
	return r, errors.Join(r.rescoreRecords(records), r.computeAgreement())
}

func (r *Review) buildPackets(ctx context.Context, records *table.Table, b Blinding, marksRedactions bool) error {
	all, err := readRuns(records)
	if err != nil {
		return err
	}
	request := cmp.Or(b.Request, append(records.FilterColumnNames("case_prompt"), "prompt")[0])
	if _, err := records.GetColumns([]string{request, "output"}); err != nil {
		return err
	}
	explicitNames := compileNames(b.Redact)
	found := compileNames(collectNames(all))
	r.runs = slices.DeleteFunc(all, func(r *run) bool { return r.status != record.StatusValid })
	var unreviewed [][]any
	for _, runs := range groupByCase(r.runs) {
		p, skipped, err := newPacket(runs, request)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		for _, name := range skipped {
			unreviewed = append(unreviewed, []any{p.item, name, "the judge read a file or the trace, not the answer"})
		}
		if p.criteria == nil {
			continue
		}
		// A skill's name may be a common word. If the case text contains it, it does not reveal the arm and is not redacted.
		names := slices.Concat(explicitNames, found.filterAbsent(p.getCaseText()))
		redact := func(answer string) string { return names.removeIdentifiers(answer, p.getCaseText()) }
		if marksRedactions {
			redact = names.markIdentifiers
		}
		p.shuffleAnswers(runs, redact, b.Seed)
		r.packets = append(r.packets, p)
		for _, a := range p.answers {
			for _, c := range p.criteria {
				r.verdicts = append(r.verdicts, verdict{answer: a, criterion: c, packet: p, judge: *a.run.getJudgment(c.name).GetPassed()})
			}
		}
	}
	if r.packets == nil {
		return errors.New("no valid record has a scored criterion that a model judged on its answer, so there is nothing to review")
	}
	r.Unreviewed, err = buildTable(unreviewed, "item", "criterion", "reason")
	return err
}

// groupByCase groups runs, which must be sorted by runKey, by item.
func groupByCase(runs []*run) (cases [][]*run) {
	for i, r := range runs {
		if i == 0 || r.Item != runs[i-1].Item {
			cases = append(cases, nil)
		}
		cases[len(cases)-1] = append(cases[len(cases)-1], r)
	}
	return cases
}

// writePackets writes key.json and the packets. The key is outside the packets directory, so that the directory can be sent
// to a reviewer.
func (r *Review) writePackets(b Blinding, directory Directory) error {
	type entry struct {
		ID string `json:"id"`
		runKey
		Packet string `json:"packet_sha256"`
	}
	var key []entry
	pages := make([]string, len(r.packets))
	for i, p := range r.packets {
		pages[i] = p.formatMarkdown()
		for _, a := range p.answers {
			key = append(key, entry{a.id, a.run.runKey, digest.ComputeHex(pages[i])})
		}
	}
	c, err := writeOnceJSON(directory, keyFile, directory.addRulesVersion(keyFile, map[string]any{"seed": b.Seed}), "answers", key)
	if err != nil {
		return err
	}
	if c != nil {
		return fmt.Errorf("the eligible runs, their criteria, the redactions or the seed have changed since %s was written (line %d), "+
			"and packets are never reshuffled; restore them, or for another study choose another --out", c.path, c.line)
	}
	writePacket := func(name, page string) error {
		c, err := directory.writeOnce(path.Join("packets", name), []byte(page))
		if c != nil {
			return fmt.Errorf("%s was changed at line %d; delete it to have it written again", c.path, c.line)
		}
		return err
	}
	for i, p := range r.packets {
		if err := writePacket(escapeFileName(p.item)+".md", pages[i]); err != nil {
			return err
		}
	}
	return writePacket("REVIEWER-PROMPT.md", reviewerPrompt)
}

// updateStatus sets r.Status from each packet's last attempt. It writes validationFile if there are flags, and otherwise
// removes it.
func (r *Review) updateStatus(attempts [][]attempt, directory Directory) (err error) {
	var reviewers, flags [][]any
	var page strings.Builder
	for i, p := range r.packets {
		if attempts[i] == nil {
			r.Missing = append(r.Missing, escapeFileName(p.item)+replyExtension)
		}
		for attemptIndex, a := range attempts[i] {
			reviewers = append(reviewers, []any{p.item, a.reviewer, attemptIndex + 1, a.toolUse, len(a.flags)})
			if attemptIndex < len(attempts[i])-1 || a.flags == nil {
				continue
			}
			var lines []string
			for _, f := range a.flags {
				flags = append(flags, []any{p.item, f.check, f.detail})
				lines = append(lines, f.check+": "+f.detail)
			}
			fmt.Fprintf(&page, "\n## %s, attempt %d of %d\n\n%s", escapeFileName(p.item), attemptIndex+1, len(attemptSuffixes), formatCodeBlock(strings.Join(lines, "\n")))
		}
	}
	if r.Reviewers, err = buildTable(reviewers, "item", "reviewer", "attempt", "tool_use", "flags"); err != nil {
		return err
	}
	if r.Flags, err = buildTable(flags, "item", "check", "detail"); err != nil {
		return err
	}
	switch {
	case flags != nil:
		r.Status = Flagged
		return directory.writeIfChanged(validationFile, []byte("# The blind review is not valid\n\nNo conclusion is drawn from any case while a reply is flagged.\n"+page.String()))
	case r.Missing != nil:
		r.Status = Waiting
	default:
		r.Status = Complete
	}
	return directory.Files.Remove(directory.joinPath(validationFile))
}
