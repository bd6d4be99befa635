package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/template"
)

// Pairing specifies which records NewPairs compares, and by which criterion.
type Pairing struct {
	Criterion string   // a template over columns that are equal within a pair
	Compare   string   // the column that names the players
	By        []string // columns that are equal within a pair, besides item and repeat; nil selects the default
	Keep      []string // further columns to copy to the pairs
}

// Pairs is a table of pairs with the grader that judges them. Grade Table with Grader, and pass the result to
// AddWinners.
type Pairs struct {
	Table          *table.Table
	Grader         *grade.Grader // its score is that of the left answer: 1, 0.5 or 0
	UnmatchedCount int           // of records that are in no pair
}

// contestant is one record, as the judge of a pair reads it.
type contestant struct {
	judgeInput
	player         any
	status, reason string
	stopReason     string
	hasQuestion    bool // whether the record shows that it had a question
}

// The criterion names of the two judgments of a pair.
var orderNames = [2]string{"left first", "right first"}

// NewPairs returns the pairs of records. It makes no call.
func (j Judge) NewPairs(ctx context.Context, records *table.Table, pairing Pairing) (*Pairs, error) {
	j.isPairwise = true
	if strings.TrimSpace(pairing.Criterion) == "" {
		return nil, errors.New("criterion: got an empty string, expected a sentence")
	}
	criterion, err := parseCriterion(pairing.Criterion, records)
	if err != nil {
		return nil, fmt.Errorf("criterion: %w", err)
	}
	matches, err := matchRecords(ctx, records, pairing.Compare, pairing.By)
	if err != nil {
		return nil, err
	}
	contestants, err := j.readContestants(ctx, records, pairing.Compare, criterion)
	if err != nil {
		return nil, err
	}
	pairTable, err := buildPairTable(ctx, records, matches, contestants, pairing.Keep)
	if err != nil {
		return nil, err
	}
	check := func(row *grade.Row) (grade.Result, error) {
		return j.submitPair(row, &contestants[matches.leftRows[row.Index]], &contestants[matches.rightRows[row.Index]], criterion)
	}
	return &Pairs{pairTable, &grade.Grader{Kind: "judge", Scale: j.getScale(), Check: check}, matches.unmatchedCount}, nil
}

// readContestants returns a contestant for each record. It reads them through the grading loop, which determines
// their validity and removes their reasoning.
func (j Judge) readContestants(ctx context.Context, records *table.Table, compare string, criterion template.Template) ([]contestant, error) {
	contestants := make([]contestant, records.Len())
	readRow := func(row *grade.Row) (grade.Result, error) {
		input, ungradedReason, err := j.readInput(row, criterion)
		if err != nil {
			return grade.Result{}, fmt.Errorf("criterion: %w", err)
		}
		if ungradedReason != "" {
			return grade.NewUngradedResult(ungradedReason), nil
		}
		c := &contestants[row.Index]
		c.judgeInput = input
		if j.Context == nil {
			c.context, c.hasQuestion = listInputs(row)
		}
		return grade.Result{}, nil
	}
	reader := &grade.Grader{Kind: "judge", RequiredColumns: append([]string{"output"}, j.Context...), Check: readRow}
	outcome, err := grade.GradeRecords(ctx, records, reader, nil)
	if err != nil {
		return nil, err
	}
	return contestants, grade.ScanRows(ctx, outcome.Records, func(row *grade.Row) error {
		c := &contestants[row.Index]
		c.status = row.GetText("status")
		c.reason = row.GetText("reason")
		c.stopReason = row.GetText("stop_reason")
		c.player, err = record.GetCell(records, compare, row.Index)
		return err
	})
}

// selectSharedContext returns the context of a pair. It returns an error if the criterion or an explicit context
// differs between the records, since the difference could reveal the players.
func (j Judge) selectSharedContext(left, right *contestant, criterion template.Template) (values []contextValue, isMissing bool, err error) {
	if left.criterion != right.criterion {
		return nil, false, fmt.Errorf("criterion: got %s for one answer and %s for the other, expected the same text; reference only columns of the case",
			table.QuoteValue(left.criterion), table.QuoteValue(right.criterion))
	}
	for _, value := range left.context {
		if slices.Contains(right.context, value) {
			values = append(values, value)
		} else if j.Context != nil {
			return nil, false, fmt.Errorf("context: got %q, which differs between the two records, expected a column of the case", value.name)
		}
	}
	if j.Context != nil {
		return values, false, nil
	}
	isMissing = len(values) == 0 && (left.hasQuestion || right.hasQuestion)
	return removeRedundantInputs(values, criterion.GetPlaceholders()), isMissing, nil
}

// submitPair returns the pending result of judging left and right in both orders.
func (j Judge) submitPair(row *grade.Row, left, right *contestant, criterion template.Template) (grade.Result, error) {
	if row.GetText("status") == record.StatusUngraded {
		return grade.NewUngradedResult(row.GetText("reason")), nil
	}
	values, lacksContext, err := j.selectSharedContext(left, right, criterion)
	if err != nil {
		return grade.Result{}, err
	}
	var requests []grade.CallRequest
	for order, shown := range [2][2]*contestant{{left, right}, {right, left}} {
		requests = append(requests, grade.CallRequest{
			Call:             dispatch.Call{Request: j.buildPairRequest(left.criterion, values, shown[0].answer, shown[1].answer), Role: record.RoleJudge},
			VoteCount:        j.Votes,
			IsContextMissing: lacksContext,
			Resolve: func(replies []dispatch.Answer) (grade.Result, record.Judgment) {
				return j.resolveOrder(replies, order, left, right)
			},
		})
	}
	return grade.NewJointResult(row, requests, combineOrders), nil
}

// resolveOrder returns the verdict of the order with that index in orderNames. All scores are those of left.
func (j Judge) resolveOrder(replies []dispatch.Answer, order int, left, right *contestant) (grade.Result, record.Judgment) {
	result, votes := j.countVotes(replies, left.answer+"\n"+right.answer)
	if result.Score != 0 && result.Score != 1 { // a winner needs more than half of the votes
		result.Score = 0.5
	}
	if order == 1 {
		result.Score = 1 - result.Score
		for _, vote := range votes {
			if vote.Score != nil {
				*vote.Score = 1 - *vote.Score
			}
		}
	}
	grader := &grade.Grader{Kind: "judge", Text: left.criterion, Scale: j.getScale()}
	judgment := grader.NewJudgment(result)
	judgment.Criterion = orderNames[order]
	judgment.Votes = votes
	return result, judgment
}

// combineOrders returns the verdict on a pair: ungraded if either order is, and a tie if the orders disagree.
func combineOrders(results []grade.Result) grade.Result {
	for order, result := range results {
		if result.IsUngraded() {
			return grade.NewUngradedResult(orderNames[order] + ": " + result.Reason)
		}
	}
	if results[0].Score != results[1].Score {
		return grade.Result{Score: 0.5, Reason: "the two orders disagree"}
	}
	return results[0]
}
