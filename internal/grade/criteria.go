package grade

import (
	"errors"
	"fmt"
	"slices"

	"evalsh/internal/record"
)

// Criterion is one named part of a score.
type Criterion struct {
	Name     string
	Grader   *Grader
	Weight   float64
	IsScored bool // false for an indicator
	// When reports whether the criterion applies to a record. If it is nil, the criterion always applies.
	When func(*Row) (bool, error)
}

// NewCriteriaGrader returns a grader whose score is the weighted fraction of criteria that a record meets. It returns
// an error for no criteria, or an empty or duplicate name.
func NewCriteriaGrader(criteria []Criterion) (*Grader, error) {
	if len(criteria) == 0 {
		return nil, errors.New("got no criteria, expected at least one")
	}
	g := &Grader{Kind: "criteria", Scale: NewUnitScale(), Check: func(row *Row) (Result, error) { return EvaluateCriteria(row, criteria) }}
	for i, c := range criteria {
		if c.Name == "" {
			return nil, fmt.Errorf("criterion %d: got an empty name, expected a non-empty string", i+1)
		}
		if slices.ContainsFunc(criteria[:i], func(earlier Criterion) bool { return earlier.Name == c.Name }) {
			return nil, fmt.Errorf("criteria: got the name %q twice, expected distinct names", c.Name)
		}
		g.IsSerial = g.IsSerial || c.Grader.IsSerial || c.When != nil
		if c.When == nil {
			g.RequiredColumns = append(g.RequiredColumns, c.Grader.RequiredColumns...)
		}
	}
	return g, nil
}

// EvaluateCriteria grades row by criteria, which may differ between records.
func EvaluateCriteria(row *Row, criteria []Criterion) (Result, error) {
	var applied []Criterion
	var results []Result
	combined := new(pendingResult)
	for _, c := range criteria {
		result, applies, err := c.evaluateRow(row)
		if err != nil {
			return Result{}, fmt.Errorf("criterion %q: %w", c.Name, err)
		}
		if applies {
			applied = append(applied, c)
			results = append(results, result)
		}
		if result.pendingResult != nil {
			combined.groups = append(combined.groups, result.pendingResult.groups...)
		}
	}
	combined.resolve = func() (Result, []record.Judgment) {
		judgments := []record.Judgment{}
		for i, c := range applied {
			judgments = append(judgments, c.listJudgments(results[i])...)
		}
		score, err := record.ComputeScore(judgments)
		if err != nil {
			return NewUngradedResult(err.Error()), judgments
		}
		result := Result{Score: score}
		for i, c := range applied {
			if c.IsScored && results[i].outcome == outcomeUnextracted {
				result.outcome = outcomeUnextracted
				result.Reason = fmt.Sprintf("criterion %q: %s", c.Name, results[i].Reason)
			}
		}
		return result, judgments
	}
	return Result{pendingResult: combined}, nil
}

func (c Criterion) evaluateRow(row *Row) (result Result, applies bool, err error) {
	if c.When != nil {
		applies, err = c.When(row)
		if !applies || err != nil {
			return result, false, err
		}
	}
	result, err = c.Grader.Check(row)
	if err != nil {
		return result, false, err
	}
	if normalized := c.Grader.Scale.normalizeScore(result.Score); result.pendingResult == nil && result.outcome != outcomeUngraded && !(0 <= normalized && normalized <= 1) {
		err = fmt.Errorf("score: got %v, expected a bool or a number from 0 to 1; for another range use graders.function(f, scale = (low, high))", result.Score)
	}
	return result, true, err
}

// listJudgments returns the judgment of c or, for nested criteria, theirs, with weights that sum to c.Weight.
func (c Criterion) listJudgments(result Result) []record.Judgment {
	if result.pendingResult == nil {
		j := c.Grader.NewJudgment(result)
		j.Criterion = c.Name
		j.Weight = c.Weight
		j.IsScored = c.IsScored
		return []record.Judgment{j}
	}
	resolved, parts := result.pendingResult.resolve()
	if !slices.ContainsFunc(parts, func(j record.Judgment) bool { return j.IsScored }) {
		return c.listJudgments(resolved)
	}
	var total float64
	for _, j := range parts {
		if j.IsScored {
			total += j.Weight
		}
	}
	for i := range parts {
		j := &parts[i]
		j.Weight = c.Weight * (j.Weight / total)
		j.IsScored = c.IsScored && j.IsScored
		if j.Criterion == defaultCriterionName {
			j.Criterion = c.Name
		} else {
			j.Criterion = c.Name + "." + j.Criterion
		}
	}
	return parts
}

// defaultCriterionName names the judgment of a grader that is not one of several criteria.
const defaultCriterionName = "score"

// NewJudgment returns result as a judgment of weight 1, with the score normalized to the range 0 to 1.
func (g *Grader) NewJudgment(result Result) record.Judgment {
	j := record.Judgment{Criterion: defaultCriterionName, Kind: g.Kind, Text: g.Text, Weight: 1, IsScored: true, Extracted: string(result.ExtractedText), Reason: result.Reason}
	if result.outcome != outcomeUngraded {
		j.Score = new(g.Scale.normalizeScore(result.Score))
	}
	return j
}

// normalizeScore maps score from s to the range 0 to 1. A nil s returns score unchanged.
func (s *Scale) normalizeScore(score float64) float64 {
	if s == nil {
		return score
	}
	return (score - s.Low) / (s.High - s.Low)
}
