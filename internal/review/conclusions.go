package review

import (
	"maps"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// rescoreRecords sets r.Records to records with the judge's verdicts replaced by the reviewer's. Other criteria are unchanged.
func (r *Review) rescoreRecords(records *table.Table) (err error) {
	reviewedJudgments := map[*run][]record.Judgment{}
	for _, v := range r.verdicts {
		if reviewedJudgments[v.run] == nil {
			reviewedJudgments[v.run] = slices.Clone(v.run.judgments)
		}
		for i := range reviewedJudgments[v.run] {
			if j := &reviewedJudgments[v.run][i]; j.Criterion == v.criterion.name {
				j.Score = record.ScoreVerdict(v.review.passed)
				j.Reason = v.review.evidence
				j.Votes = nil
			}
		}
	}
	changes := map[int][]any{}
	for run, judgments := range reviewedJudgments {
		score, err := record.ComputeScore(judgments)
		if err != nil {
			return err
		}
		changes[run.index] = []any{score, nil, record.EncodeJudgments(judgments)}
	}
	r.Records, err = replaceCells(records, changes, "score", "reason", record.CriteriaColumn)
	return err
}

// computeAgreement sets r.Agreement to the verdict counts of each arm, r.Verdicts to every verdict, and r.Disagreements to
// those on which judge and reviewer differ.
func (r *Review) computeAgreement() (err error) {
	type outcome struct{ judge, review bool }
	counts := map[string]map[outcome]int{}
	var agreement, verdicts, disagreements [][]any
	for _, v := range r.verdicts {
		if counts[v.run.Arm] == nil {
			counts[v.run.Arm] = map[outcome]int{}
		}
		counts[v.run.Arm][outcome{v.judge, v.review.passed}]++
		row := []any{v.run.Item, v.run.Arm, v.run.Repeat, v.criterion.name, formatVerdict(v.judge), formatVerdict(v.review.passed), v.review.evidence}
		verdicts = append(verdicts, row)
		if v.judge != v.review.passed {
			disagreements = append(disagreements, row)
		}
	}
	for _, arm := range slices.Sorted(maps.Keys(counts)) {
		n := counts[arm]
		both := n[outcome{true, true}]
		neither := n[outcome{false, false}]
		judgeOnly := n[outcome{true, false}]
		reviewOnly := n[outcome{false, true}]
		agreed := float64(both+neither) / float64(both+neither+judgeOnly+reviewOnly)
		agreement = append(agreement, []any{arm, both, neither, judgeOnly, reviewOnly, agreed})
	}
	if r.Agreement, err = buildTable(agreement, "arm", "both_passed", "both_failed", "only_judge_passed", "only_review_passed", "agreement"); err != nil {
		return err
	}
	columns := []string{"item", "arm", "repeat", "criterion", "judge", "review", "evidence"}
	if r.Verdicts, err = buildTable(verdicts, columns...); err != nil {
		return err
	}
	r.Disagreements, err = buildTable(disagreements, columns...)
	return err
}
