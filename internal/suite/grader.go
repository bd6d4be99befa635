package suite

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"evalsh/internal/grade"
	"evalsh/internal/grade/judge"
	"evalsh/internal/pattern"
	"evalsh/internal/table"
)

const gradersColumn = "graders"

// Grading configures how a suite's graders are applied.
type Grading struct {
	Cases *table.Table // joined to records by id; nil if the records have a graders column
	Judge *judge.Judge // if nil, judged criteria are left ungraded
	// HasOneArm scores every grader. Otherwise a grader that only the plugin arm can pass is an unscored indicator, unless
	// its case has no other grader.
	HasOneArm bool
}

// NewGrader returns a grader that applies to each record the criteria of its case.
func (o Grading) NewGrader() (*grade.Grader, error) {
	requiredColumn, getGraders, err := o.newGraderLookup()
	if err != nil {
		return nil, err
	}
	var criteriaCache sync.Map
	return &grade.Grader{Kind: "suite", Scale: grade.NewUnitScale(), RequiredColumns: []string{requiredColumn}, Check: func(r *grade.Row) (grade.Result, error) {
		graders := getGraders(r)
		if graders == "" {
			return grade.NewUngradedResult(fmt.Sprintf("the suite has no graders for %q", r.GetText("item"))), nil
		}
		criteria, known := criteriaCache.Load(graders)
		if !known {
			specs, err := parseSpecs(graders)
			if err != nil {
				return grade.Result{}, err
			}
			criteria, _ = criteriaCache.LoadOrStore(graders, o.buildCriteria(specs))
		}
		return grade.EvaluateCriteria(r, criteria.([]grade.Criterion))
	}}, nil
}

// newGraderLookup returns a function that gets a record's graders as JSON, and the column that it reads.
func (o Grading) newGraderLookup() (column string, getGraders func(*grade.Row) string, err error) {
	if o.Cases == nil {
		return gradersColumn, func(r *grade.Row) string { return r.GetText(gradersColumn) }, nil
	}
	cases, err := o.Cases.SelectColumns("id", gradersColumn)
	if err != nil {
		return "", nil, fmt.Errorf("cases: %w", err)
	}
	rows, err := cases.GetRows()
	byID := map[string]string{}
	for _, row := range rows {
		id := table.FormatValue(row[0].Value)
		if _, taken := byID[id]; taken {
			return "", nil, fmt.Errorf("two cases have the id %q, expected unique ids", id)
		}
		byID[id] = table.FormatValue(row[1].Value)
	}
	return "item", func(r *grade.Row) string { return byID[r.GetText("item")] }, err
}

func (o Grading) buildCriteria(specs []graderSpec) []grade.Criterion {
	scoresAll := o.HasOneArm || !slices.ContainsFunc(specs, func(g graderSpec) bool { return !g.isIndicator() })
	criteria := make([]grade.Criterion, len(specs))
	for i, g := range specs {
		grader, err := o.buildGrader(g)
		if err != nil {
			grader = grade.NewConstantGrader(grade.NewUngradedResult(err.Error()))
		}
		grader.Kind = g.Type
		grader.Text = cmp.Or(g.Criteria, g.Pattern, g.Path, grader.Text)
		criteria[i] = grade.Criterion{Name: g.Name, Grader: grader, Weight: g.Weight, IsScored: scoresAll || !g.isIndicator()}
		if !criteria[i].IsScored {
			criteria[i].When = func(r *grade.Row) (bool, error) { return r.GetText("arm") != "without", nil }
		}
	}
	return criteria
}

func (o Grading) buildGrader(g graderSpec) (*grade.Grader, error) {
	switch g.Type {
	case "regex":
		return newRegexGrader(g)
	case "tool_used":
		call, err := toolCall{g.Tool, g.InputMatch}.compileMatcher()
		return grade.NewToolUsedGrader(call, *cmp.Or(g.Min, new(1)), *cmp.Or(g.Max, new(math.MaxInt))), err
	case "tool_order":
		before, beforeErr := g.Before.compileMatcher()
		after, afterErr := g.After.compileMatcher()
		return grade.NewToolOrderGrader(before, after), cmp.Or(beforeErr, afterErr)
	case "file_exists":
		return newFileExistsGrader(g), nil
	}
	if o.Judge == nil {
		return nil, errors.New("it needs a judge; pass graders.suite(judge = model(…))")
	}
	return newJudgeGrader(g, *o.Judge), nil
}

func (c toolCall) compileMatcher() (call grade.Call, err error) {
	call.Tool = c.Tool
	if c.InputMatch != "" {
		call.Input, err = pattern.CompileJavaScript(c.InputMatch, "")
	}
	return call, err
}

func newFallibleGrader(check func(*grade.Row) (grade.Result, error)) *grade.Grader {
	return &grade.Grader{Scale: grade.NewUnitScale(), Check: grade.UngradeOnError(check)}
}

func newRegexGrader(g graderSpec) (*grade.Grader, error) {
	p, err := pattern.CompileJavaScript(g.Pattern, g.Flags)
	minMatches, maxMatches, _ := g.parseMatchRange() // the spec is valid
	searchLimit := minMatches
	if maxMatches < math.MaxInt {
		searchLimit = maxMatches + 1
	}
	return newFallibleGrader(func(r *grade.Row) (grade.Result, error) {
		text, err := g.getSource().readText(r)
		if err != nil {
			return grade.Result{}, err
		}
		found, err := p.FindAllMatches(text, searchLimit)
		failureReason := fmt.Sprintf("too many matches in %s", g.getSource().Source)
		if len(found) < minMatches {
			failureReason = fmt.Sprintf("%d matches in %s, want %d", len(found), g.getSource().Source, minMatches)
		}
		return grade.NewVerdictResult(minMatches <= len(found) && len(found) <= maxMatches, nil, failureReason), err
	}), err
}

func newFileExistsGrader(g graderSpec) *grade.Grader {
	return newFallibleGrader(func(r *grade.Row) (grade.Result, error) {
		if !doublestar.ValidatePattern(g.Path) {
			return grade.Result{}, fmt.Errorf("%q is not a glob", g.Path)
		}
		createdFiles, err := listCreatedFiles(r)
		matchIndex := slices.IndexFunc(createdFiles, func(f createdFile) bool { return doublestar.MatchUnvalidated(path.Clean(g.Path), f.path) })
		mustExist := g.Exists == nil || *g.Exists
		if matchIndex < 0 {
			return grade.NewVerdictResult(!mustExist, nil, "no new file matches"), err
		}
		return grade.NewVerdictResult(mustExist, []byte(createdFiles[matchIndex].path), "a new file matches"), err
	})
}

// newJudgeGrader returns a grader for an llm or baseline spec. The rubric is literal text, not a template.
func newJudgeGrader(g graderSpec, judge judge.Judge) *grade.Grader {
	rubric := g.Criteria
	focus := g.getSource()
	if g.Type == "baseline" {
		rubric = fmt.Sprintf("By this measure, the run is no worse than the reference run below: %s\n\nReference run:\n%s", rubric, truncateMiddle(g.Baseline))
		focus = source{Source: "trace"}
	}
	return newFallibleGrader(func(r *grade.Row) (grade.Result, error) {
		text, err := focus.readJudgedText(r)
		if err != nil {
			return grade.Result{}, err
		}
		return judge.SubmitJudgment(r, g.Type, rubric, truncateMiddle(text)), nil
	})
}
