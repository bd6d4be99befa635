// Package grade converts records to scores.
//
// Each deterministic [Grader] has its own file; contains.go is a short example. [GradeRecords] skips invalid records,
// streams the others through the grader, and sends together the calls that it requests with [NewPendingResult].
package grade

import (
	"errors"

	"evalsh/internal/pattern"
	"evalsh/internal/record"
)

// Grader scores one valid record at a time.
type Grader struct {
	Kind            string
	Text            string   // the rubric or pattern, if it has one
	Scale           *Scale   // nil if it declares none
	RequiredColumns []string // columns that must exist
	// IsSerial makes Check run on the caller's goroutine, in the order of the rows.
	IsSerial bool
	// Check grades one record. An error aborts the grading; a failure on one record is a NewUngradedResult.
	Check func(*Row) (Result, error)

	// fastPath, if set, grades records from the current one as Check would, and stops at the first for which isValid is
	// false or that needs Check.
	fastPath func(r *Row, s *scoreBuilder, isValid []bool)
}

// Scale is the lowest and the highest possible score.
type Scale struct{ Low, High float64 }

// NewUnitScale returns the scale from 0 (fail) to 1 (pass).
func NewUnitScale() *Scale { return &Scale{0, 1} }

// Result is a grader's verdict on one record.
type Result struct {
	Score         float64
	ExtractedText []byte // the extracted answer, or nil
	Reason        string
	outcome       outcome
	pendingResult *pendingResult // if set, resolving it yields the other fields
}

type outcome uint8

const (
	outcomeScored outcome = iota
	outcomeUnextracted
	outcomeUngraded
)

// NewVerdictResult returns the score 1 if passed, and otherwise 0 with failureReason.
func NewVerdictResult(passed bool, extracted []byte, failureReason string) Result {
	if passed {
		return Result{Score: 1, ExtractedText: extracted}
	}
	return Result{ExtractedText: extracted, Reason: failureReason}
}

// NewUnextractedResult returns the score 0 for an output from which no answer was extracted.
func NewUnextractedResult(reason string) Result {
	return Result{Reason: reason, outcome: outcomeUnextracted}
}

// NewUngradedResult returns a result without a score, for a failure of the grader and not of the model.
func NewUngradedResult(reason string) Result { return Result{Reason: reason, outcome: outcomeUngraded} }

func (r Result) getStatus() string {
	if r.outcome == outcomeUngraded {
		return record.StatusUngraded
	}
	return record.StatusValid
}

// UngradeOnError returns a Check for which an error leaves the one record ungraded, except pattern.ErrTooManyTimeouts.
func UngradeOnError(check func(*Row) (Result, error)) func(*Row) (Result, error) {
	return func(r *Row) (Result, error) {
		result, err := check(r)
		if errors.Is(err, pattern.ErrTooManyTimeouts) {
			return result, err
		}
		if err != nil {
			result = NewUngradedResult(err.Error())
		}
		return result, nil
	}
}
