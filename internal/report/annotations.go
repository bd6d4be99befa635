package report

import (
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// Transcripts determines whether a report contains the transcripts, and which later judgments it shows with them.
type Transcripts struct {
	IsIncluded     *bool // the plan's explicit choice, or nil
	IsHeldOut      bool
	IsAuditPending bool
	BlindVerdicts  []*table.Table // with the columns item, arm, repeat, criterion, review and evidence
	Pairs          []*table.Table // the results of judge_pairs
}

// describeOmission returns why the report has no transcripts, or "" if it has them.
func (t Transcripts) describeOmission() string {
	switch {
	case t.IsIncluded != nil && !*t.IsIncluded:
		return "The plan leaves the transcripts out of this report."
	case t.IsAuditPending:
		return "The transcripts are left out until the audit is complete, because they would show the auditor each answer's arm and verdict."
	case t.IsHeldOut && t.IsIncluded == nil:
		return "The transcripts are left out, because the cases are held out. A plan that calls include_transcripts() publishes them."
	}
	return ""
}

// hideArms returns items without the arm of each row that describes a single record, if an audit is pending.
func (t Transcripts) hideArms(items []Item) []Item {
	items = slices.Clone(items)
	for i, item := range items {
		if t.IsAuditPending && item.Table != nil && len(item.Table.FilterColumnNames("repeat", "output")) > 0 {
			items[i].Table, _ = item.Table.DropColumns(item.Table.FilterColumnNames("arm", "arm_index", "transcript")...) // these columns exist
		}
	}
	return items
}

// annotations contains the rows of the blind verdicts and of the pairwise judgments, by item.
type annotations struct {
	blindVerdicts, pairs map[string][]table.Dict
}

func (t Transcripts) indexAnnotations() (a annotations, err error) {
	if a.blindVerdicts, err = indexByItem(t.BlindVerdicts); err != nil {
		return a, err
	}
	a.pairs, err = indexByItem(t.Pairs)
	return a, err
}

func indexByItem(tables []*table.Table) (map[string][]table.Dict, error) {
	var all []table.Dict
	for _, t := range tables {
		selected, _ := t.SelectColumns(t.FilterColumnNames(slices.Concat(attemptKeys, []string{ // these columns exist
			"item", "criterion", "review", "evidence", record.LeftColumn, record.RightColumn, record.WinnerColumn, record.ConsistentColumn, record.CriteriaColumn,
		})...)...)
		rows, err := selected.GetRows()
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	_, groups := groupRows(all, "item")
	return groups, nil
}

// attemptKeys are the columns that distinguish the records of one item.
var attemptKeys = []string{claimColumn, "model", "arm", "repeat"}

// selectRows returns the rows of r's item whose attemptKeys, where they have them, equal r's.
func (r recordReader) selectRows(rowsByItem map[string][]table.Dict) (selected []table.Dict) {
	for _, row := range rowsByItem[r.getText("item")] {
		hasOtherValue := func(key string) bool {
			value := display.FormatLabel(row, key)
			return value != "" && value != r.getText(key)
		}
		if r.getText("role") != record.RoleProbe && !slices.ContainsFunc(attemptKeys, hasOtherValue) {
			selected = append(selected, row)
		}
	}
	return selected
}

// addBlindVerdict adds the reviewer's verdict to b, the block of one criterion, if verdicts has one for it.
func (b *block) addBlindVerdict(verdicts []table.Dict) {
	i := slices.IndexFunc(verdicts, func(row table.Dict) bool { return display.FormatLabel(row, "criterion") == b.Label })
	if i < 0 {
		return
	}
	b.BlindOutcome = "Failed"
	if strings.EqualFold(display.FormatLabel(verdicts[i], "review"), "pass") {
		b.BlindOutcome = "Passed"
	}
	if evidence := display.FormatLabel(verdicts[i], "evidence"); evidence != "" {
		b.Text = strings.TrimSpace(b.Text + "\nBlind review: " + evidence)
	}
}

// buildPairBlocks returns a block for each of pairs in which r's arm or model is a player.
func (r recordReader) buildPairBlocks(pairs []table.Dict) (blocks []block) {
	for _, pair := range pairs {
		for side, opponent := range map[string]string{record.LeftColumn: record.RightColumn, record.RightColumn: record.LeftColumn} {
			if player := display.FormatLabel(pair, side); player != r.getText("arm") && player != r.getText("model") {
				continue
			}
			outcomes := map[string]string{side: "Won", opponent: "Lost", record.Tie: "Tied", "": "Ungraded"}
			b := block{Kind: criterionKind, Label: "against " + display.FormatLabel(pair, opponent), Outcome: outcomes[display.FormatLabel(pair, record.WinnerColumn)]}
			if isConsistent, _ := pair.Get(record.ConsistentColumn); isConsistent == false {
				b.Text = "The two orders gave different verdicts."
			}
			criteria, _ := pair.Get(record.CriteriaColumn)
			judgments, _ := record.DecodeJudgments(criteria) // judge_pairs wrote the column
			for _, j := range judgments {
				b.Rubric = j.Text
				b.Text = strings.TrimSpace(b.Text + "\n" + j.Criterion + ": " + j.Reason)
			}
			blocks = append(blocks, b)
		}
	}
	return blocks
}
