package record

import (
	"errors"
	"fmt"

	"evalsh/internal/table"
)

// Judgment is one criterion's verdict on one record.
type Judgment struct {
	Criterion string
	Kind      string // the grader's kind, such as "regex", "judge" or a suite's "llm"
	Text      string // the rubric or pattern
	Weight    float64
	IsScored  bool     // false for an indicator
	Score     *float64 // the fraction of Weight earned, from 0 to 1; nil if ungraded
	Extracted string
	Reason    string
	Votes     []Vote
}

// Vote is one call to a judge.
type Vote struct {
	Score  *float64 // on the judge's scale; nil if the reply contains no verdict
	Reason string
	Reply  string // verbatim
}

// ScoreVerdict returns 1 if passed is true, and 0 otherwise.
func ScoreVerdict(passed bool) *float64 {
	if passed {
		return new(1.0)
	}
	return new(0.0)
}

// IsJudged reports whether a model produced the verdict.
func (j Judgment) IsJudged() bool {
	return j.Kind == "judge" || j.Kind == "llm" || j.Kind == "baseline"
}

// GetPassed reports whether j.Score is 1. It returns nil if j is ungraded or has partial credit.
func (j Judgment) GetPassed() *bool {
	if j.Score == nil || *j.Score != 0 && *j.Score != 1 {
		return nil
	}
	return new(*j.Score == 1)
}

// ComputeScore returns the weighted mean of the scored judgments. If any of them is ungraded, or none is scored, it
// returns an error whose text is the record's reason; the denominator never omits a criterion.
func ComputeScore(judgments []Judgment) (float64, error) {
	var earned, total float64
	for _, j := range judgments {
		if !j.IsScored {
			continue
		}
		if j.Score == nil {
			return 0, fmt.Errorf("criterion %q: %s", j.Criterion, j.Reason)
		}
		earned += float64(j.Weight * *j.Score)
		total += j.Weight
	}
	if total == 0 {
		return 0, errors.New("no scored criterion applies")
	}
	return earned / total, nil
}

// ToRow encodes j as an element of the criteria column.
func (j Judgment) ToRow() table.Dict {
	var votes any
	if j.Votes != nil {
		list := make([]any, len(j.Votes))
		for i, v := range j.Votes {
			list[i] = table.Dict{
				{Key: "score", Value: table.DereferenceOrNil(v.Score)},
				{Key: "reason", Value: convertText(v.Reason)},
				{Key: "reply", Value: convertText(v.Reply)},
			}
		}
		votes = list
	}
	return table.Dict{
		{Key: "criterion", Value: j.Criterion},
		{Key: "kind", Value: convertText(j.Kind)},
		{Key: "text", Value: convertText(j.Text)},
		{Key: "weight", Value: j.Weight},
		{Key: "scored", Value: j.IsScored},
		{Key: "passed", Value: table.DereferenceOrNil(j.GetPassed())},
		{Key: "score", Value: table.DereferenceOrNil(j.Score)},
		{Key: "extracted", Value: convertText(j.Extracted)},
		{Key: "reason", Value: convertText(j.Reason)},
		{Key: "votes", Value: votes},
	}
}

// EncodeJudgments returns judgments as a value of the criteria column, or nil if judgments is nil.
func EncodeJudgments(judgments []Judgment) any {
	if judgments == nil {
		return nil
	}
	list := make([]any, len(judgments))
	for i, j := range judgments {
		list[i] = j.ToRow()
	}
	return list
}

// DecodeJudgments decodes a value of the criteria column. It returns nil for a nil value.
func DecodeJudgments(value any) ([]Judgment, error) {
	if value == nil {
		return nil, nil
	}
	list, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("column %q: got %v, expected the list of judgments that grade() returns", CriteriaColumn, value)
	}
	judgments := make([]Judgment, len(list))
	for i, elem := range list {
		d, _ := elem.(table.Dict)
		weight := getNumberMember(d, "weight")
		if getMember[string](d, "criterion") == "" || weight == nil {
			return nil, fmt.Errorf("column %q: got %v, expected a judgment with a criterion and a weight", CriteriaColumn, elem)
		}
		judgments[i] = Judgment{
			Criterion: getMember[string](d, "criterion"), Kind: getMember[string](d, "kind"), Text: getMember[string](d, "text"),
			Weight: *weight, IsScored: getMember[bool](d, "scored"), Score: getNumberMember(d, "score"),
			Extracted: getMember[string](d, "extracted"), Reason: getMember[string](d, "reason"),
		}
		for _, vote := range getMember[[]any](d, "votes") {
			v, _ := vote.(table.Dict)
			judgments[i].Votes = append(judgments[i].Votes, Vote{getNumberMember(v, "score"), getMember[string](v, "reason"), getMember[string](v, "reply")})
		}
	}
	return judgments, nil
}

// getNumberMember returns d[key] as a float, or nil if it is not a number. Text formats may decode an integral float as
// an int.
func getNumberMember(d table.Dict, key string) *float64 {
	switch value, _ := d.Get(key); n := value.(type) {
	case float64:
		return &n
	case int64:
		return new(float64(n))
	}
	return nil
}
