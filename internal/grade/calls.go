package grade

import (
	"crypto/sha256"
	"slices"
	"strings"

	"evalsh/internal/amount"
	"evalsh/internal/dispatch"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// SendFunc sends calls and returns their answers in the same order.
type SendFunc func(calls []dispatch.Call) ([]dispatch.Answer, error)

// A CallRequest is a call that a grader needs for one record, with the function that resolves its answers.
type CallRequest struct {
	Call      dispatch.Call // Item, Arm and Repeat are set by NewPendingResult
	VoteCount int           // the number of times that Call is sent; at least 1
	// IsShared leaves Item, Arm and Repeat unset, so that records with equal requests share one call.
	IsShared bool
	// IsContextMissing counts the record in Outcome.MissingContextCount.
	IsContextMissing bool
	// Resolve converts VoteCount answers to the record's result and its judgment.
	Resolve func(answers []dispatch.Answer) (Result, record.Judgment)
}

// A callGroup is a CallRequest with its answers.
type callGroup struct {
	request     CallRequest
	answers     []dispatch.Answer
	callOffset  int  // the index in Grading.Calls of the first vote
	isDuplicate bool // an earlier group has the same calls, and is charged for them
}

// A pendingResult is a result that consists of judgments, some of which may need calls.
type pendingResult struct {
	groups  []*callGroup
	resolve func() (Result, []record.Judgment) // valid once every group has its answers
}

// NewPendingResult returns a result for row that GradeRecords resolves after it has sent request.Call.
func NewPendingResult(row *Row, request CallRequest) Result {
	if !request.IsShared {
		repeat, _ := row.GetValue("repeat").(int64)
		request.Call.Item = row.GetText("item")
		request.Call.Arm = row.GetText("arm")
		request.Call.Repeat = int(repeat)
	}
	group := &callGroup{request: request}
	resolve := func() (Result, []record.Judgment) {
		result, judgment := request.Resolve(group.answers)
		return result, []record.Judgment{judgment}
	}
	return Result{pendingResult: &pendingResult{groups: []*callGroup{group}, resolve: resolve}}
}

// listDistinctCalls returns the distinct calls of all builders, and sets the callOffset of their groups.
func listDistinctCalls(builders []*scoreBuilder) (calls []dispatch.Call) {
	type groupKey struct {
		item, arm         string
		request           [sha256.Size]byte
		repeat, voteCount int
	}
	offsetsByKey := map[groupKey]int{}
	for _, builder := range builders {
		for _, group := range builder.groups {
			call := group.request.Call
			key := groupKey{call.Item, call.Arm, sha256.Sum256(call.Request.EncodeCanonical()), call.Repeat, group.request.VoteCount}
			_, group.isDuplicate = offsetsByKey[key]
			if !group.isDuplicate {
				offsetsByKey[key] = len(calls)
				for vote := range key.voteCount {
					call.Vote = vote
					calls = append(calls, call)
				}
			}
			group.callOffset = offsetsByKey[key]
		}
	}
	return calls
}

// selectJudgeGroups returns those of groups whose calls go to a model.
func selectJudgeGroups(groups []*callGroup) []*callGroup {
	return slices.DeleteFunc(slices.Clone(groups), func(group *callGroup) bool { return group.request.Call.Executor != nil })
}

// computeUsage returns the judgeColumns of a record with these groups. A sum is None if any term is unknown.
func computeUsage(groups []*callGroup) table.Dict {
	var modelIDs []string
	costUSD := new(0.0)
	cacheSavingUSD := 0.0
	inputTokens := new(int64(0))
	outputTokens := new(int64(0))
	for _, group := range groups {
		modelID := group.request.Call.Request.Model.ID()
		if !slices.Contains(modelIDs, modelID) {
			modelIDs = append(modelIDs, modelID)
		}
		for _, answer := range group.answers {
			if group.isDuplicate || answer.Failure != "" {
				continue
			}
			costUSD = amount.SumAll(costUSD, answer.CostUSD)
			if answer.Details != nil {
				cacheSavingUSD += answer.Details.CacheSavingUSD
			}
			inputTokens = amount.SumAll(inputTokens, answer.InputTokens)
			outputTokens = amount.SumAll(outputTokens, answer.OutputTokens)
		}
	}
	values := []any{strings.Join(modelIDs, ", "), table.DereferenceOrNil(costUSD), table.DereferenceOrNil(inputTokens), table.DereferenceOrNil(outputTokens), cacheSavingUSD}
	usage := make(table.Dict, len(judgeColumns))
	for i, value := range values {
		usage[i] = table.Entry{Key: judgeColumns[i], Value: value}
	}
	return usage
}
