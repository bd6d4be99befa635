package review

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
)

// The values of the check column of Review.Flags.
const (
	checkVerdict    = "verdict"
	checkCoverage   = "coverage"
	checkFormat     = "format"
	checkClosing    = "closing line"
	checkQuote      = "quote"
	checkEvidence   = "evidence"
	checkProblems   = "reported problem"
	checkTranscript = "transcript"
	checkRetry      = "retry"
)

type validationFlag struct{ check, detail string }

// judgmentKey identifies one judgment that a packet requests.
type judgmentKey struct{ answer, criterion string }

func (s judgmentKey) String() string {
	return fmt.Sprintf("%q by %q", textfmt.TruncateBytes(s.answer, 80), textfmt.TruncateBytes(s.criterion, 80))
}

// reviewVerdict is a reviewer's verdict on one judgment.
type reviewVerdict struct {
	passed   bool
	evidence string
}

// replyLine is one line of a reply: a judgment, or the closing line if Done is set.
type replyLine struct {
	Answer, Criterion string
	Required          []struct{ Element, Status, Quote string }
	Prohibited        []struct{ Claim, Quote string }
	Verdict           any

	Done     *bool
	Count    *int
	Problems []string
}

// parsedReply is a validated reply. Its verdicts are usable only if flags is empty.
type parsedReply struct {
	verdicts map[judgmentKey]reviewVerdict
	flags    []validationFlag
}

func (r *parsedReply) addFlag(check, format string, args ...any) {
	r.flags = append(r.flags, validationFlag{check, textfmt.TruncateLine(fmt.Sprintf(format, args...), 400)})
}

// validateReply applies every check to reply, and returns all flags together.
func (p *packet) validateReply(reply string) parsedReply {
	r := parsedReply{verdicts: map[judgmentKey]reviewVerdict{}}
	judged := 0
	closed := false
	for i, raw := range splitLines([]byte(reply)) {
		raw = strings.TrimSpace(raw)
		if raw == "" {
			continue
		}
		location := fmt.Sprintf("line %d", i+1)
		l, err := parseLine(raw)
		if err != nil {
			r.addFlag(checkFormat, "%s: %v", location, err)
			continue
		}
		if closed {
			r.addFlag(checkClosing, "%s comes after the closing line", location)
		}
		if l.Done != nil {
			r.checkClosingLine(l, judged)
			closed = true
		} else {
			r.checkJudgment(p, l, location)
			judged++
		}
		for _, problem := range l.Problems {
			r.addFlag(checkProblems, "%s", problem)
		}
	}
	if !closed {
		r.addFlag(checkClosing, "it is missing")
	}
	for _, a := range p.answers {
		for _, c := range p.criteria {
			if _, found := r.verdicts[judgmentKey{a.id, c.name}]; !found {
				r.addFlag(checkCoverage, "%s is missing", judgmentKey{a.id, c.name})
			}
		}
	}
	return r
}

// parseLine decodes one line. It rejects duplicate and unknown keys, which could contain unchecked evidence.
func parseLine(raw string) (l replyLine, err error) {
	if !strings.HasPrefix(raw, "{") {
		return l, errors.New("text outside the JSON lines: " + raw)
	}
	if _, err := tablefile.ParseJSON([]byte(raw)); err != nil {
		return l, fmt.Errorf("unparseable: %w", err)
	}
	decoder := json.NewDecoder(strings.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&l); err != nil {
		return l, fmt.Errorf("not in the form that the prompt gives: %w", err)
	}
	return l, nil
}

func (r *parsedReply) checkClosingLine(l replyLine, judged int) {
	switch {
	case !*l.Done:
		r.addFlag(checkClosing, "it says that the review is not done")
	case l.Count == nil:
		r.addFlag(checkClosing, "it has no count")
	case *l.Count != judged:
		r.addFlag(checkClosing, "it counts %d, and follows %s", *l.Count, textfmt.FormatCount(judged, "judgment"))
	}
}

func (r *parsedReply) checkJudgment(p *packet, l replyLine, location string) {
	s := judgmentKey{l.Answer, l.Criterion}
	index := slices.IndexFunc(p.answers, func(a answer) bool { return a.id == s.answer })
	if index < 0 || !slices.ContainsFunc(p.criteria, func(c criterion) bool { return c.name == s.criterion }) {
		r.addFlag(checkCoverage, "%s: %s is unknown to this packet", location, s)
		return
	}
	if _, isDuplicate := r.verdicts[s]; isDuplicate {
		r.addFlag(checkCoverage, "%s: %s is a duplicate", location, s)
	}
	f := r.evaluateEvidence(l, p.answers[index].text, location)
	switch {
	case l.Verdict != "PASS" && l.Verdict != "FAIL":
		r.addFlag(checkVerdict, "%s: got %s, want PASS or FAIL", location, encodeJSON(l.Verdict))
	case len(l.Required)+len(l.Prohibited) == 0:
		r.addFlag(checkEvidence, "%s: the verdict has no evidence", location)
	case l.Verdict != formatVerdict(f.passed):
		r.addFlag(checkEvidence, "%s: the verdict is %s, but its evidence gives %s", location, l.Verdict, formatVerdict(f.passed))
	}
	r.verdicts[s] = f
}

// evaluateEvidence returns the verdict that the evidence in l implies, and flags each quote that answer does not contain.
func (r *parsedReply) evaluateEvidence(l replyLine, answer, location string) reviewVerdict {
	passed := true
	var evidence []string
	addEvidence := func(label, description, quote string) {
		description = label + ": " + description
		if quote != "" {
			description += ` ("` + quote + `")`
			if !containsQuote(answer, quote) {
				r.addFlag(checkQuote, "%s: answer %s does not say %q", location, l.Answer, quote)
			}
		}
		evidence = append(evidence, description)
	}
	for _, e := range l.Required {
		quote := strings.TrimSpace(e.Quote)
		switch {
		case e.Status == "missing":
			passed = false
		case e.Status == "met" && quote == "":
			r.addFlag(checkEvidence, "%s: %q is met without a quote", location, e.Element)
		case e.Status != "met" && e.Status != "not_applicable":
			r.addFlag(checkEvidence, "%s: got status %q, want met, missing or not_applicable", location, e.Status)
		}
		addEvidence(strings.ReplaceAll(e.Status, "_", " "), e.Element, quote)
	}
	for _, c := range l.Prohibited {
		if quote := strings.TrimSpace(c.Quote); quote == "" {
			addEvidence("not claimed", c.Claim, "")
		} else {
			passed = false
			addEvidence("claimed", c.Claim, quote)
		}
	}
	return reviewVerdict{passed, strings.Join(evidence, "; ")}
}

func formatVerdict(passed bool) string {
	if passed {
		return "PASS"
	}
	return "FAIL"
}
