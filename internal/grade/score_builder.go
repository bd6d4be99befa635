package grade

import (
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// scoreBuilder writes the results of one chunk directly into the vectors of the graded table.
type scoreBuilder struct {
	status, reason                            labelBuilder
	score, extractedColumn, unextractedColumn *table.Vector
	criteria                                  *table.Vector // nil if no record has judgments
	usageByRow                                []table.Dict  // of each record; nil if none was judged

	pendingByRow []*pendingResult // by row, until resolved; nil if no result is pending
	groups       []*callGroup

	ungradedCount       int
	firstUngradedReason string
}

func newScoreBuilder(rowCount int) *scoreBuilder {
	unscored := make([]bool, rowCount)
	return &scoreBuilder{
		status:            newLabelBuilder(rowCount),
		reason:            newLabelBuilder(rowCount),
		score:             &table.Vector{Kind: table.Float, Len: rowCount, Nulls: unscored, Floats: make([]float64, rowCount)},
		unextractedColumn: &table.Vector{Kind: table.Bool, Len: rowCount, Nulls: unscored, Bools: make([]bool, rowCount)},
		extractedColumn:   &table.Vector{Kind: table.String, Len: rowCount, Nulls: make([]bool, rowCount), Offsets: make([]uint32, rowCount+1)},
	}
}

// addSkippedRow stores a record that is not graded. It and addResult must be called in row order.
func (builder *scoreBuilder) addSkippedRow(row int, status, reason string) {
	builder.appendExtractedText(row, nil)
	builder.status.setLabel(row, status)
	builder.reason.setLabel(row, reason)
	builder.score.Nulls[row] = true
}

func (builder *scoreBuilder) addResult(row int, result *Result) {
	builder.appendExtractedText(row, result.ExtractedText)
	if result.pendingResult == nil {
		builder.storeResult(row, result)
		return
	}
	if builder.pendingByRow == nil {
		builder.pendingByRow = make([]*pendingResult, builder.score.Len)
	}
	builder.pendingByRow[row] = result.pendingResult
	builder.groups = append(builder.groups, result.pendingResult.groups...)
}

func (builder *scoreBuilder) appendExtractedText(row int, text []byte) {
	v := builder.extractedColumn
	if v.Bytes == nil && text != nil {
		const typicalAnswerBytes = 6
		v.Bytes = make([]byte, 0, typicalAnswerBytes*v.Len)
	}
	v.Bytes = append(v.Bytes, text...)
	v.Offsets[row+1], v.Nulls[row] = uint32(len(v.Bytes)), text == nil
}

func (builder *scoreBuilder) storeResult(row int, result *Result) {
	builder.status.setLabel(row, result.getStatus())
	builder.reason.setLabel(row, result.Reason)
	builder.score.Floats[row] = result.Score
	builder.unextractedColumn.Bools[row] = result.outcome == outcomeUnextracted
	if result.outcome == outcomeUngraded {
		builder.score.Nulls[row] = true
		builder.ungradedCount++
		if builder.ungradedCount == 1 {
			builder.firstUngradedReason = result.Reason
		}
	}
}

// countWithoutContext returns the number of pending records that have a request with IsContextMissing.
func (builder *scoreBuilder) countWithoutContext() (count int) {
	for _, pending := range builder.pendingByRow {
		if pending != nil && slices.ContainsFunc(pending.groups, func(group *callGroup) bool { return group.request.IsContextMissing }) {
			count++
		}
	}
	return count
}

// resolvePendingResults stores the pending results. Their call groups must have answers.
func (builder *scoreBuilder) resolvePendingResults() {
	if builder.pendingByRow == nil {
		return
	}
	builder.criteria = table.NewVector(getCriteriaType())
	if len(selectJudgeGroups(builder.groups)) > 0 {
		builder.usageByRow = make([]table.Dict, len(builder.pendingByRow))
	}
	for row, p := range builder.pendingByRow {
		if p == nil {
			builder.criteria.Append(nil)
			continue
		}
		result, judgments := p.resolve()
		builder.storeResult(row, &result)
		builder.criteria.Append(record.EncodeJudgments(judgments))
		if groups := selectJudgeGroups(p.groups); len(groups) > 0 {
			builder.usageByRow[row] = computeUsage(groups)
		}
	}
	builder.pendingByRow = nil
}

// labelBuilder builds a dictionary-encoded vector, in which "" is None.
type labelBuilder struct {
	*table.Vector
	codes     map[string]uint32
	lastLabel string
	lastCode  uint32
}

func newLabelBuilder(rowCount int) labelBuilder {
	return labelBuilder{
		Vector: &table.Vector{Kind: table.String, Len: rowCount, Codes: make([]uint32, rowCount), Offsets: []uint32{0, 0}},
		codes:  map[string]uint32{},
	}
}

func (l *labelBuilder) setLabel(row int, label string) {
	if label == "" {
		if l.Nulls == nil {
			l.Nulls = make([]bool, l.Len)
		}
		l.Nulls[row] = true
		return
	}
	if label != l.lastLabel {
		l.lastLabel = label
		l.lastCode = l.getCode(label)
	}
	l.Codes[row] = l.lastCode
}

func (l *labelBuilder) getCode(label string) uint32 {
	code, known := l.codes[label]
	if !known {
		code = uint32(len(l.codes))
		l.Bytes = append(l.Bytes, label...)
		l.Offsets = append(l.Offsets[:code+1], uint32(len(l.Bytes)))
		l.codes[label] = code
	}
	return code
}
