package grade

import (
	"fmt"
	"math"

	"evalsh/internal/record"
)

// NewUnboundedScale returns the scale of a score that has no bounds, such as a length.
func NewUnboundedScale() *Scale { return &Scale{math.Inf(-1), math.Inf(1)} }

// NewFunctionGrader returns a grader that calls check on one record at a time, in order, and returns an error for a
// score outside scale, which may be nil.
func NewFunctionGrader(scale *Scale, check func(*Row) (Result, error)) *Grader {
	return &Grader{Kind: "function", Scale: scale, IsSerial: true, Check: func(row *Row) (Result, error) {
		result, err := check(row)
		switch {
		case err != nil || result.outcome == outcomeUngraded:
			return result, err
		case result.pendingResult != nil && scale != nil && *scale != *NewUnitScale():
			return result, fmt.Errorf("score: got criteria, which score from 0 to 1, expected a number from %v to %v; omit scale", scale.Low, scale.High)
		case math.IsNaN(result.Score) || math.IsInf(result.Score, 0):
			return NewUngradedResult(fmt.Sprintf("the function gave %v", result.Score)), nil
		case scale != nil && (result.Score < scale.Low || result.Score > scale.High):
			return result, fmt.Errorf("score: got %v, expected a number on the scale from %v to %v", result.Score, scale.Low, scale.High)
		}
		return result, nil
	}}
}

// NewConstantGrader returns a grader that returns result for every record.
func NewConstantGrader(result Result) *Grader {
	return NewFunctionGrader(nil, func(*Row) (Result, error) { return result, nil })
}

// CheckNormalized is Check with the score mapped to the range 0 to 1, so that graders that a function selects per
// record are comparable.
func (g *Grader) CheckNormalized(row *Row) (Result, error) {
	result, err := g.Check(row)
	if inner := result.pendingResult; inner != nil {
		result.pendingResult = &pendingResult{inner.groups, func() (Result, []record.Judgment) {
			resolved, judgments := inner.resolve()
			resolved.Score = g.Scale.normalizeScore(resolved.Score)
			return resolved, judgments
		}}
	} else {
		result.Score = g.Scale.normalizeScore(result.Score)
	}
	return result, err
}
