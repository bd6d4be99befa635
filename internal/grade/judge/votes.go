package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"evalsh/internal/dispatch"
	"evalsh/internal/grade"
	"evalsh/internal/record"
)

// countVotes returns the median vote of replies, which for pass and fail is the majority. The result is ungraded if
// the votes without a score could change it.
func (j Judge) countVotes(replies []dispatch.Answer, answer string) (grade.Result, []record.Vote) {
	var votes []record.Vote
	var scores []float64
	var missingReason string
	for _, reply := range replies {
		vote := j.readVote(reply, answer)
		votes = append(votes, vote)
		if vote.Score != nil {
			scores = append(scores, *vote.Score)
		} else {
			missingReason = cmp.Or(missingReason, vote.Reason)
		}
	}
	scale := j.getScale()
	missingCount := len(votes) - len(scores)
	score := computeImputedMedian(scores, missingCount, scale.Low)
	if score != computeImputedMedian(scores, missingCount, scale.High) {
		return grade.NewUngradedResult(fmt.Sprintf("%d of %d votes lost: %s", missingCount, len(votes), missingReason)), votes
	}
	result := grade.Result{Score: score}
	if j.Rubric != nil {
		result.ExtractedText = strconv.AppendFloat(nil, score, 'f', -1, 64)
	} else if score == 0.5 && !j.isPairwise {
		return grade.NewUngradedResult("the votes are tied; ask for an odd number"), votes
	}
	agreeingCount := 0
	agreeingReason := ""
	for _, vote := range votes {
		if vote.Score != nil && *vote.Score == score {
			agreeingCount++
			agreeingReason = cmp.Or(agreeingReason, vote.Reason)
		}
	}
	result.Reason = fmt.Sprintf("%d of %d votes", agreeingCount, len(votes))
	if agreeingReason != "" {
		result.Reason += ": " + agreeingReason
	}
	return result, votes
}

func computeImputedMedian(scores []float64, missingCount int, imputedScore float64) float64 {
	all := append(slices.Repeat([]float64{imputedScore}, missingCount), scores...)
	slices.Sort(all)
	return (all[(len(all)-1)/2] + all[len(all)/2]) / 2
}

func (j Judge) readVote(reply dispatch.Answer, answer string) record.Vote {
	if reply.Failure != "" {
		return record.Vote{Reason: "the judge's call failed: " + reply.Failure}
	}
	isTruncated := record.IsTruncated(reply.StopReason)
	vote := j.parseReply(reply.Text, answer, isTruncated)
	switch {
	case vote.Score != nil:
	case isTruncated:
		vote.Reason = "the judge's reply was cut off; raise its max_tokens"
	default:
		vote.Reason = "the judge's reply holds no verdict"
	}
	vote.Reply = reply.Text
	return vote
}
