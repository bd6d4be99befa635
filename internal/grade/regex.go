package grade

import (
	"bytes"
	"cmp"

	"evalsh/internal/pattern"
	"evalsh/internal/table"
)

const reasonNoMatch = "the pattern does not match"

// NewRegexGrader returns a grader that passes an output that p matches. If p has groups and target is set, the first
// participating group of the last match (the first match if useFirstMatch) must also equal target. An output on which
// p times out is ungraded, and grading fails once p reaches its timeout limit.
func NewRegexGrader(p *pattern.Pattern, target Target, ignoreCase, useFirstMatch bool) *Grader {
	g := newRegexGrader(p, target, ignoreCase, useFirstMatch)
	check := g.Check
	g.Check = func(r *Row) (Result, error) {
		result, err := check(r)
		return result, cmp.Or(err, p.CheckTimeouts())
	}
	return g
}

func newRegexGrader(p *pattern.Pattern, target Target, ignoreCase, useFirstMatch bool) *Grader {
	if p.CountGroups() == 0 || !target.isSet() {
		return &Grader{Kind: "regex", Text: p.String(), Scale: NewUnitScale(), RequiredColumns: []string{"output"}, Check: func(r *Row) (Result, error) {
			return checkOccurrence(p, r.Output), nil
		}}
	}
	groupCount := p.CountGroups()
	g := newOutputComparisonGrader("regex", target, func(output, expected []byte, kind table.Kind) Result {
		var chosen pattern.Match
		found := false
		err := p.VisitMatches(viewAsString(output), func(m pattern.Match) bool {
			chosen = m
			found = true
			return !useFirstMatch
		})
		if err != nil {
			return NewUngradedResult(err.Error())
		}
		for group := 1; found && group <= groupCount; group++ {
			if start, end := chosen.GetSpan(group); start >= 0 {
				got := bytes.TrimSpace(output[start:end])
				return NewVerdictResult(isEqualValue(got, expected, kind, ignoreCase), got, reasonMismatch)
			}
		}
		return NewUnextractedResult(reasonNoMatch)
	})
	g.Text = p.String()
	return g
}

func checkOccurrence(p *pattern.Pattern, output []byte) Result {
	if output == nil {
		return NewUngradedResult(ReasonNoOutput)
	}
	found, err := p.HasMatch(viewAsString(output))
	if err != nil {
		return NewUngradedResult(err.Error())
	}
	return NewVerdictResult(found, nil, reasonNoMatch)
}
