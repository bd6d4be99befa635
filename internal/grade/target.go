package grade

import (
	"bytes"

	"evalsh/internal/table"
)

// Target is the expected answer: Value for all records or, if that is nil, the column Column.
type Target struct {
	Value  any
	Column string
}

func (t Target) isSet() bool { return t.Value != nil || t.Column != "" }

func (t Target) getRequiredColumns() []string {
	if t.Value != nil || t.Column == "" {
		return []string{"output"}
	}
	return []string{"output", t.Column}
}

func (t Target) getExpectedValue(row *Row) any {
	if t.Value != nil {
		return t.Value
	}
	return row.GetValue(t.Column)
}

// comparison grades answer against one expected value, formatted as text, whose original type is kind.
type comparison[Answer any] func(answer Answer, expected []byte, kind table.Kind) Result

// Reasons that the deterministic graders store in the reason column.
const (
	ReasonNoOutput = "the record has no output to grade"
	reasonNoTarget = "the target is None or empty"
	reasonMismatch = "differs from the target"
)

// newOutputComparisonGrader returns a grader that compares each complete output with target.
func newOutputComparisonGrader(kind string, target Target, compare func(output, expected []byte, kind table.Kind) Result) *Grader {
	return compareAnswer(kind, target, func(row *Row) []byte { return row.Output }, compare)
}

// compareAnswer returns a grader that calls extract once per record, and compares the result with
// target. If target is a list, a match with any element passes.
func compareAnswer[Answer any](kind string, target Target, extract func(*Row) Answer, compare comparison[Answer]) *Grader {
	check := func(row *Row) (Result, error) {
		if row.Output == nil {
			return NewUngradedResult(ReasonNoOutput), nil
		}
		answer := extract(row)
		if target.Value == nil {
			if expected, kind := row.getScalar(row.getVector(target.Column)); expected != nil {
				return compareText(compare, answer, expected, kind), nil
			}
		}
		return compareValue(compare, answer, target.getExpectedValue(row)), nil
	}
	return &Grader{Kind: kind, Text: table.FormatValue(target.Value), Scale: NewUnitScale(), RequiredColumns: target.getRequiredColumns(), Check: check}
}

func compareText[Answer any](compare comparison[Answer], answer Answer, expected []byte, kind table.Kind) Result {
	expected = bytes.TrimSpace(expected)
	if len(expected) == 0 {
		return NewUngradedResult(reasonNoTarget)
	}
	return compare(answer, expected, kind)
}

func compareValue[Answer any](compare comparison[Answer], answer Answer, expected any) Result {
	kind := table.String
	switch v := expected.(type) {
	case []any:
		return compareAny(compare, answer, v)
	case table.Dict:
		return NewUngradedResult("the target is a dict; name one of its keys, as in target = \"target.answer\"")
	case bool:
		kind = table.Bool
	case int64:
		kind = table.Int
	case float64:
		kind = table.Float
	}
	return compareText(compare, answer, []byte(table.FormatValue(expected)), kind)
}

// compareAny passes answer if it matches any of alternatives. Otherwise it is ungraded if any comparison is.
func compareAny[Answer any](compare comparison[Answer], answer Answer, alternatives []any) Result {
	result := NewUngradedResult(reasonNoTarget)
	for i, expected := range alternatives {
		next := compareValue(compare, answer, expected)
		if next.Score == 1 {
			return next
		}
		if i == 0 || next.outcome == outcomeUngraded {
			result = next
		}
	}
	return result
}
