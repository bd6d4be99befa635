package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
	"evalsh/internal/transcript"
)

// packet is the reviewer's entire input for one case.
type packet struct {
	item     string
	request  string
	criteria []criterion
	answers  []answer // shuffled
}

type criterion struct{ name, text string }

type answer struct {
	id, text string
	run      *run
}

// newPacket returns the packet for the runs of one case, without answers, and the names of the judged criteria that
// cannot be reviewed from the answers alone. column contains the request.
func newPacket(runs []*run, column string) (p *packet, unreviewed []string, err error) {
	first := runs[0]
	p = &packet{item: first.Item, request: strings.TrimSpace(getText(first.row, column))}
	for _, r := range runs {
		switch {
		case getText(r.row, column) != getText(first.row, column):
			return nil, nil, fmt.Errorf("%q differs between the runs of %s, and would reveal the arm; set request to the column that contains the case's request", column, r.Item)
		case !slices.Equal(r.listJudgedCriteria(), first.listJudgedCriteria()):
			return nil, nil, fmt.Errorf("%s and %s were judged by different criteria, which would reveal the arm; use the same criteria for every run of a case", first.runKey, r.runKey)
		}
	}
	for _, c := range first.listJudgedCriteria() {
		if !slices.ContainsFunc(runs, func(r *run) bool { return r.isJudgedOnAnswer(c.name) }) {
			unreviewed = append(unreviewed, c.name)
			continue
		}
		for _, r := range runs {
			// A judge with a rubric stores its numeric score in Extracted.
			if j := r.getJudgment(c.name); j.GetPassed() == nil || j.Kind == "judge" && j.Extracted != "" {
				return nil, nil, fmt.Errorf("%s: criterion %q is neither passed nor failed, and only such verdicts can be reviewed", r.runKey, c.name)
			}
		}
		p.criteria = append(p.criteria, c)
	}
	return p, unreviewed, nil
}

// listJudgedCriteria returns the scored criteria that a model judged, sorted by name.
func (r *run) listJudgedCriteria() (criteria []criterion) {
	for _, j := range r.judgments {
		if j.IsScored && j.IsJudged() {
			criteria = append(criteria, criterion{j.Criterion, j.Text})
		}
	}
	slices.SortFunc(criteria, func(a, b criterion) int { return cmp.Compare(a.name, b.name) })
	return criteria
}

func (r *run) getJudgment(name string) record.Judgment {
	return r.judgments[slices.IndexFunc(r.judgments, func(j record.Judgment) bool { return j.Criterion == name })]
}

// isJudgedOnAnswer reports whether the judge of criterion name read r's answer, and not a file or the trace.
func (r *run) isJudgedOnAnswer(name string) bool {
	graders, _ := getValue(r.row, "graders").([]any)
	for _, grader := range graders {
		if spec, _ := grader.(table.Dict); getText(spec, "name") == name {
			source := getText(spec, "focus")
			if focus, isDict := getValue(spec, "focus").(table.Dict); isDict {
				source = getText(focus, "source")
			}
			if source != "" && source != "last_message" {
				return false
			}
		}
	}
	j := r.getJudgment(name)
	return j.Kind == "judge" || j.Kind == "llm" && containsEvidence(j.Extracted, r.output)
}

// containsEvidence reports whether answer contains the start of evidence. A suite's judge reads only the last block of an
// answer, with the middle removed if it is long.
func containsEvidence(evidence, answer string) bool {
	const prefixLength = 1000
	evidence = strings.TrimSpace(evidence)
	return strings.Contains(answer, evidence[:min(len(evidence), prefixLength)])
}

// getCaseText returns the request and criteria text, which is identical in all arms.
func (p *packet) getCaseText() string {
	texts := []string{p.request}
	for _, c := range p.criteria {
		texts = append(texts, c.text)
	}
	return strings.Join(texts, "\n")
}

// shuffleAnswers sets p.answers to the redacted outputs of runs, shuffled by seed. An id is derived only from text that the
// reviewer sees, which binds a reply to its packet.
func (p *packet) shuffleAnswers(runs []*run, redact func(answer string) string, seed uint64) {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b *run) int {
		return cmp.Compare(computeShuffleKey(seed, a.runKey), computeShuffleKey(seed, b.runKey))
	})
	for i, r := range runs {
		_, final := transcript.SplitReasoning(r.output) // judges do not see the reasoning, and it can reveal the arm
		shown := redact(final)
		p.answers = append(p.answers, answer{fmt.Sprintf("A%d-%.4s", i+1, digest.ComputeHex(p.getCaseText()+shown)), shown, r})
	}
}

func (p *packet) countJudgments() int { return len(p.answers) * len(p.criteria) }

func (p *packet) formatMarkdown() string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Packet\n\nIt asks for %s: each answer by each criterion.\n\n## Request\n\n%s\n## Criteria\n", textfmt.FormatCount(p.countJudgments(), "judgment"), formatCodeBlock(p.request))
	for _, c := range p.criteria {
		fmt.Fprintf(&page, "\n### Criterion %q\n\n%s", c.name, formatCodeBlock(c.text))
	}
	page.WriteString("\n## Answers\n")
	for _, a := range p.answers {
		fmt.Fprintf(&page, "\n### Answer %q\n\n%s", a.id, formatCodeBlock(a.text))
	}
	return page.String()
}

// formatCodeBlock wraps text in a Markdown code fence that is longer than any run of backticks in it.
func formatCodeBlock(text string) string {
	maxRunLength := 2
	runLength := 0
	for _, c := range []byte(text) {
		runLength++
		if c != '`' {
			runLength = 0
		}
		maxRunLength = max(maxRunLength, runLength)
	}
	fence := strings.Repeat("`", maxRunLength+1)
	return fence + "text\n" + textfmt.EscapeControl(strings.TrimSpace(text)) + "\n" + fence + "\n"
}
