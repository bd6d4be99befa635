package grade

import (
	"evalsh/internal/record"
)

// NewJointResult returns a result for row that depends on all of requests. combine receives their results in order.
func NewJointResult(row *Row, requests []CallRequest, combine func([]Result) Result) Result {
	joint := &pendingResult{}
	var parts []*pendingResult
	for _, request := range requests {
		part := NewPendingResult(row, request).pendingResult
		parts = append(parts, part)
		joint.groups = append(joint.groups, part.groups...)
	}
	joint.resolve = func() (Result, []record.Judgment) {
		var results []Result
		var judgments []record.Judgment
		for _, part := range parts {
			result, partJudgments := part.resolve()
			results = append(results, result)
			judgments = append(judgments, partJudgments...)
		}
		return combine(results), judgments
	}
	return Result{pendingResult: joint}
}

// IsUngraded reports whether r has no score.
func (r Result) IsUngraded() bool { return r.outcome == outcomeUngraded }
