package grade

import (
	"slices"
	"sync"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// judgeColumns are added to the records if any needed a call. The last is added only if the prompt cache was used.
var judgeColumns = []string{"judge_model", "judge_cost_usd", "judge_input_tokens", "judge_output_tokens", judgeSavingColumn}

const judgeSavingColumn = "judge_" + record.CacheSavingColumn

// caseCriteriaColumn is the new name of a case's "criteria" column when the judgments take that name.
const caseCriteriaColumn = "case_" + record.CriteriaColumn

var getCriteriaType = sync.OnceValue(func() table.Type {
	full := record.Judgment{Criterion: "a", Kind: "a", Text: "a", Score: new(1.0), Extracted: "a", Reason: "a", Votes: []record.Vote{{Score: new(1.0), Reason: "a", Reply: "a"}}}
	column, _ := table.FromValues([]any{record.EncodeJudgments([]record.Judgment{full})}) // an encoded judgment is a valid cell
	return column.Type
})

// hasJudgments reports whether the criteria column of records was written by a grading, and is not a case's column.
func hasJudgments(records *table.Table) bool {
	column, err := records.GetColumn(record.CriteriaColumn)
	if err != nil || column.Type.Kind != table.List {
		return false
	}
	return slices.ContainsFunc(column.Type.Elem.Fields, func(f table.Field) bool { return f.Name == "scored" })
}

// removeGradeColumns returns records without the columns that only some graders add.
func removeGradeColumns(records *table.Table) (*table.Table, error) {
	stale := slices.DeleteFunc(slices.Clone(judgeColumns), func(name string) bool { return !records.HasColumn(name) })
	if !hasJudgments(records) {
		return records.DropColumns(stale...)
	}
	records, err := records.DropColumns(append(stale, record.CriteriaColumn)...)
	if err != nil || !records.HasColumn(caseCriteriaColumn) {
		return records, err
	}
	return renameColumn(records, caseCriteriaColumn, record.CriteriaColumn)
}

func renameColumn(t *table.Table, from, to string) (*table.Table, error) {
	column, err := t.GetColumn(from)
	if err != nil {
		return nil, err
	}
	t, err = t.WithColumn(to, column)
	if err != nil {
		return nil, err
	}
	return t.DropColumns(from)
}

func addGradeColumns(records *table.Table, builders []*scoreBuilder, scale *Scale) (*table.Table, error) {
	var err error
	setColumn := func(name string, t table.Type, getVector func(*scoreBuilder) *table.Vector) {
		chunks := make([]*table.Vector, len(builders))
		for i, builder := range builders {
			chunks[i] = getVector(builder)
			if chunks[i] == nil {
				chunks[i] = table.NewVector(t)
				for range builder.score.Len {
					chunks[i].Append(nil)
				}
			}
		}
		if err == nil {
			records, err = records.WithColumn(name, table.FromVectors(t, chunks))
		}
	}
	stringType := table.Type{Kind: table.String}
	setColumn("status", stringType, func(builder *scoreBuilder) *table.Vector { return builder.status.Vector })
	setColumn("reason", stringType, func(builder *scoreBuilder) *table.Vector { return builder.reason.Vector })
	setColumn("score", table.Type{Kind: table.Float}, func(builder *scoreBuilder) *table.Vector { return builder.score })
	setColumn(record.ExtractedColumn, stringType, func(builder *scoreBuilder) *table.Vector { return builder.extractedColumn })
	setColumn(record.UnextractedColumn, table.Type{Kind: table.Bool}, func(builder *scoreBuilder) *table.Vector { return builder.unextractedColumn })
	if err == nil {
		records, err = addScaleColumns(records, scale)
	}
	if err == nil && slices.ContainsFunc(builders, func(builder *scoreBuilder) bool { return builder.criteria != nil }) {
		if caseColumn, lookupErr := records.GetColumn(record.CriteriaColumn); lookupErr == nil && caseColumn.Type.Kind != table.Null {
			records, err = renameColumn(records, record.CriteriaColumn, caseCriteriaColumn)
		}
		setColumn(record.CriteriaColumn, getCriteriaType(), func(builder *scoreBuilder) *table.Vector { return builder.criteria })
	}
	if slices.ContainsFunc(builders, func(builder *scoreBuilder) bool { return builder.usageByRow != nil }) {
		for k, kind := range []table.Kind{table.String, table.Float, table.Int, table.Int} {
			setColumn(judgeColumns[k], table.Type{Kind: kind}, func(builder *scoreBuilder) *table.Vector { return builder.buildJudgeVector(judgeColumns[k], kind) })
		}
	}
	if slices.ContainsFunc(builders, (*scoreBuilder).hasCacheSaving) {
		setColumn(judgeSavingColumn, table.Type{Kind: table.Float}, func(builder *scoreBuilder) *table.Vector {
			return builder.buildJudgeVector(judgeSavingColumn, table.Float)
		})
	}
	return records, err
}

func (builder *scoreBuilder) hasCacheSaving() bool {
	return slices.ContainsFunc(builder.usageByRow, func(row table.Dict) bool {
		saving, _ := row.Get(judgeSavingColumn)
		return saving != nil && saving != 0.0
	})
}

func (builder *scoreBuilder) buildJudgeVector(name string, kind table.Kind) *table.Vector {
	if builder.usageByRow == nil {
		return nil
	}
	v := table.NewVector(table.Type{Kind: kind})
	for _, row := range builder.usageByRow {
		value, _ := row.Get(name)
		v.Append(value)
	}
	return v
}

func addScaleColumns(records *table.Table, scale *Scale) (*table.Table, error) {
	var low, high any
	if scale != nil {
		low, high = scale.Low, scale.High
	}
	records, err := records.WithConstant(record.ScoreMinColumn, low)
	if err != nil {
		return nil, err
	}
	return records.WithConstant(record.ScoreMaxColumn, high)
}
