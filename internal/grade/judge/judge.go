// Package judge provides graders that request a verdict from a model.
package judge

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/template"
)

// Judge is a model that grades answers, with the parameters of its requests.
type Judge struct {
	Model    model.Model
	Settings model.Settings
	Votes    int          // calls per record and criterion
	Rubric   *grade.Scale // the range of integer scores, or nil for pass and fail
	// Context lists the columns shown before the answer. Nil selects the inputs that every arm shares.
	Context []string

	// isPairwise is true if a verdict is one of pairVerdicts.
	isPairwise bool
}

const (
	maxVotes      = 99
	maxScaleWidth = 100
)

// Validate returns an error if Votes or Rubric is out of range.
func (j Judge) Validate() error {
	if j.Votes < 1 || j.Votes > maxVotes {
		return fmt.Errorf("votes: got %d, expected 1 to %d", j.Votes, maxVotes)
	}
	scale := j.getScale()
	hasIntegerBounds := scale.Low == math.Trunc(scale.Low) && scale.High == math.Trunc(scale.High)
	if !hasIntegerBounds || !(scale.High-scale.Low <= maxScaleWidth) {
		return fmt.Errorf("scale: got (%v, %v), expected integers at most %d apart, such as (1, 5)", scale.Low, scale.High, maxScaleWidth)
	}
	return nil
}

func (j Judge) getScale() *grade.Scale {
	if j.Rubric == nil {
		return grade.NewUnitScale()
	}
	return j.Rubric
}

// criterionKey is the cache key of a parsed criterion.
type criterionKey string

// NewGrader returns a grader that judges outputs by criterion, a template over the record's columns.
func (j Judge) NewGrader(criterion string) (*grade.Grader, error) {
	if strings.TrimSpace(criterion) == "" {
		return nil, errors.New("criteria: got an empty criterion, expected a sentence")
	}
	check := func(row *grade.Row) (grade.Result, error) {
		parsed, err := grade.ComputeOnce(row, criterionKey(criterion), func(_ context.Context, records *table.Table) (template.Template, error) {
			return parseCriterion(criterion, records)
		})
		if err != nil {
			return grade.Result{}, fmt.Errorf("graders.judge: criteria: %w", err)
		}
		return j.checkRow(row, parsed)
	}
	requiredColumns := append([]string{"output"}, j.Context...)
	return &grade.Grader{Kind: "judge", Text: criterion, Scale: j.getScale(), RequiredColumns: requiredColumns, Check: check}, nil
}

// parseCriterion parses criterion, and returns an error if it references a column that records lack.
func parseCriterion(criterion string, records *table.Table) (template.Template, error) {
	parsed, err := template.ParseTemplate(criterion, records)
	if err != nil {
		return nil, err
	}
	placeholders := parsed.GetPlaceholders()
	if len(placeholders) == 0 {
		return parsed, template.CheckDoubledBraces(criterion, records)
	}
	for _, placeholder := range placeholders {
		if _, err := records.GetColumn(placeholder.Column); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

// checkRow submits row's answer with its context.
func (j Judge) checkRow(row *grade.Row, criterion template.Template) (grade.Result, error) {
	input, ungradedReason, err := j.readInput(row, criterion)
	if err != nil {
		return grade.Result{}, fmt.Errorf("graders.judge: criteria: %w", err)
	}
	if ungradedReason != "" {
		return grade.NewUngradedResult(ungradedReason), nil
	}
	if j.Context == nil {
		input.context, input.isContextMissing, err = selectDefaultContext(row, criterion.GetPlaceholders())
		if err != nil {
			return grade.Result{}, err
		}
	}
	return j.submitInput(row, "judge", input), nil
}

// readInput returns row.Output, from which the grading loop has removed the reasoning, with criterion filled from row
// and the columns in j.Context. ungradedReason is set if row lacks one of those values.
func (j Judge) readInput(row *grade.Row, criterion template.Template) (_ judgeInput, ungradedReason string, _ error) {
	if row.Output == nil {
		return judgeInput{}, grade.ReasonNoOutput, nil
	}
	input := judgeInput{answer: string(row.Output)}
	getText := func(column string) string {
		if column == "output" {
			return input.answer
		}
		return row.GetText(column)
	}
	values := map[string]string{}
	for _, placeholder := range criterion.GetPlaceholders() {
		column := placeholder.Column
		caseColumn := "case_" + column
		if row.HasColumn(caseColumn) && row.GetText(caseColumn) != row.GetText(column) {
			return judgeInput{}, "", fmt.Errorf("{%s} could mean the record's column or the case's; "+
				"write {%s} for the case's, or drop that column to use the record's", column, caseColumn)
		}
		text := getText(column)
		if strings.TrimSpace(text) == "" {
			return judgeInput{}, fmt.Sprintf("the criterion needs %q, which is None or empty", column), nil
		}
		formatted, err := placeholder.FormatValue(row.GetValue(column), text)
		if err != nil {
			return judgeInput{}, "", fmt.Errorf("{%s}: %w", placeholder.Source, err)
		}
		values[placeholder.Source] = formatted
	}
	input.criterion = criterion.FillValues(func(placeholder template.Placeholder) string { return values[placeholder.Source] })
	for _, column := range j.Context {
		text := getText(column)
		if strings.TrimSpace(text) == "" {
			return judgeInput{}, fmt.Sprintf("the context needs %q, which is None or empty", column), nil
		}
		input.context = append(input.context, contextValue{column, text})
	}
	return input, "", nil
}

// judgeInput is what a judge reads about one record.
type judgeInput struct {
	criterion, answer string
	context           []contextValue
	isContextMissing  bool // the record has a question, but none that is known to be shared by every arm
}

// SubmitJudgment returns the pending verdict on answer by criterion, which are sent verbatim and without context.
// kind is the Kind of the resulting judgment.
func (j Judge) SubmitJudgment(row *grade.Row, kind, criterion, answer string) grade.Result {
	return j.submitInput(row, kind, judgeInput{criterion: criterion, answer: answer})
}

func (j Judge) submitInput(row *grade.Row, kind string, input judgeInput) grade.Result {
	grader := &grade.Grader{Kind: kind, Text: input.criterion, Scale: j.getScale()}
	return grade.NewPendingResult(row, grade.CallRequest{
		Call:             dispatch.Call{Request: j.buildRequest(input), Role: record.RoleJudge},
		VoteCount:        j.Votes,
		IsContextMissing: input.isContextMissing,
		Resolve: func(replies []dispatch.Answer) (grade.Result, record.Judgment) {
			result, votes := j.countVotes(replies, input.answer)
			judgment := grader.NewJudgment(result)
			judgment.Votes = votes
			return result, judgment
		},
	})
}
