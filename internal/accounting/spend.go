package accounting

import (
	"cmp"
	"context"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// roleAbandoned is the role, in the result of ComputeSpend, of the calls that a conversation's restart discarded.
const roleAbandoned = "abandoned"

// costColumns is the cost in USD and the token counts of one role's calls, by record. NaN is unknown.
type costColumns struct{ cost, inputTokens, outputTokens, cacheSaving []float64 }

func readCostColumns(ctx context.Context, records *table.Table, prefix string) (costColumns, error) {
	cost, costErr := readNumbers(ctx, records, prefix+"cost_usd")
	input, inputErr := readNumbers(ctx, records, prefix+"input_tokens")
	output, outputErr := readNumbers(ctx, records, prefix+"output_tokens")
	saving, savingErr := readNumbers(ctx, records, prefix+record.CacheSavingColumn)
	return costColumns{cost, input, output, saving}, cmp.Or(costErr, inputErr, outputErr, savingErr)
}

// readRestartCounts returns the restarts of each record. They are NaN if records has no usage of abandoned calls, since
// a column of that name may then come from the cases.
func readRestartCounts(ctx context.Context, records *table.Table) ([]float64, error) {
	if !records.HasColumn("abandoned_cost_usd") {
		return slices.Repeat([]float64{math.NaN()}, records.Len()), nil
	}
	return readNumbers(ctx, records, record.RestartsColumn)
}

// costRow accumulates one row of the result of ComputeSpend.
type costRow struct {
	firstRow, recordCount                        int
	role                                         string
	cost, inputTokens, outputTokens, cacheSaving accumulator
}

func (entry *costRow) addRecord(costs costColumns, row int) {
	entry.recordCount++
	entry.cost.addTerm(costs.cost[row])
	entry.inputTokens.addTerm(costs.inputTokens[row])
	entry.outputTokens.addTerm(costs.outputTokens[row])
	entry.cacheSaving.addTerm(costs.cacheSaving[row])
}

// costTotals is the cost of some records, by group and in total.
type costTotals struct {
	costRows                      []*costRow
	total, gradingCost            accumulator
	judgedCost, deterministicCost accumulator // the full cost of the records graded with and without a judge
	generationCost                accumulator // the cost of the judged records without their judge
}

// ComputeSpend returns the cost of records for each value of the columns by and each role. A nil by groups by model
// and arm.
func ComputeSpend(ctx context.Context, records *table.Table, by []string) (*table.Table, error) {
	by = slices.DeleteFunc(slices.Clone(getGroupKeys(records, by)), func(name string) bool { return name == record.RoleColumn })
	totals, judges, err := readCostTotals(ctx, records, by)
	if err != nil {
		return nil, err
	}
	// If every record is judged, the baseline is the cost of the same records without their judge.
	deterministic := cmp.Or(totals.deterministicCost, totals.generationCost).getMean()
	gradingShare := totals.gradingCost.total / totals.total.getTotal()
	if totals.gradingCost.termCount == 0 && slices.ContainsFunc(totals.costRows, func(entry *costRow) bool { return entry.role == record.RoleJudge }) {
		gradingShare = math.NaN()
	}
	hasCacheSaving := records.HasColumn(record.CacheSavingColumn) || records.HasColumn("judge_"+record.CacheSavingColumn)
	rows := make([]table.Dict, len(totals.costRows))
	for i, entry := range totals.costRows {
		rows[i], err = getKeyRow(records, by, entry.firstRow)
		if err != nil {
			return nil, err
		}
		var judge any
		if entry.role == record.RoleJudge {
			judge = judges.getValue(entry.firstRow)
		}
		rows[i] = append(rows[i], table.Dict{
			{Key: record.RoleColumn, Value: entry.role},
			{Key: "judge", Value: judge},
			{Key: "records", Value: entry.recordCount},
			{Key: "cost_usd", Value: entry.cost.getTotal()},
			{Key: "share", Value: entry.cost.getTotal() / totals.total.getTotal()},
			{Key: "input_tokens", Value: entry.inputTokens.getIntegerTotal()},
			{Key: "output_tokens", Value: entry.outputTokens.getIntegerTotal()},
			{Key: "unpriced", Value: entry.recordCount - entry.cost.termCount},
			{Key: "grading_share", Value: gradingShare},
			{Key: "judged_record_usd", Value: totals.judgedCost.getMean()},
			{Key: "deterministic_record_usd", Value: deterministic},
			{Key: "judged_cost_ratio", Value: divideOrNaN(totals.judgedCost.getMean(), deterministic)},
		}...)
		if hasCacheSaving {
			rows[i] = append(rows[i], table.Entry{Key: record.CacheSavingColumn, Value: entry.cacheSaving.total})
		}
	}
	return table.FromRows(rows, slices.Concat(by, []string{record.RoleColumn, "judge", "records", "cost_usd"})...)
}

func divideOrNaN(a, b float64) float64 {
	if b == 0 {
		return math.NaN()
	}
	return a / b
}

func readCostTotals(ctx context.Context, records *table.Table, by []string) (*costTotals, dictionaryColumn, error) {
	groups, groupErr := records.GroupBy(ctx, by)
	armCosts, costsErr := readCostColumns(ctx, records, "")
	judgeCosts, judgeCostsErr := readCostColumns(ctx, records, "judge_")
	userCosts, userCostsErr := readCostColumns(ctx, records, "user_")
	abandonedCosts, abandonedErr := readCostColumns(ctx, records, "abandoned_")
	restarts, restartsErr := readRestartCounts(ctx, records)
	users, userErr := encodeColumn(ctx, records, record.SimulatedUserColumn)
	roles, roleErr := encodeColumn(ctx, records, record.RoleColumn)
	judges, judgeErr := encodeColumn(ctx, records, "judge_model")
	status, statusErr := encodeColumn(ctx, records, "status")
	if err := cmp.Or(groupErr, costsErr, judgeCostsErr, userCostsErr, abandonedErr, restartsErr, userErr, roleErr, judgeErr, statusErr); err != nil {
		return nil, judges, err
	}
	totals := new(costTotals)
	rowsByGroup := make([][]*costRow, len(groups.FirstRows))
	addCost := func(row int, role string, costs costColumns) {
		groupRows := &rowsByGroup[groups.IDs[row]]
		i := slices.IndexFunc(*groupRows, func(entry *costRow) bool {
			return entry.role == role && (role != record.RoleJudge || judges.codes[entry.firstRow] == judges.codes[row])
		})
		if i < 0 {
			i = len(*groupRows)
			*groupRows = append(*groupRows, &costRow{firstRow: row, role: role})
		}
		(*groupRows)[i].addRecord(costs, row)
		totals.total.addTerm(costs.cost[row])
	}
	for row := range groups.IDs {
		role := record.RoleArm
		if roles.getValue(row) == record.RoleProbe {
			role = record.RoleProbe
		}
		if roles.getValue(row) != record.RoleJudge { // a judged pair has no calls but its judge's
			addCost(row, role, armCosts)
		}
		if users.getValue(row) != nil {
			addCost(row, record.RoleUser, userCosts)
		}
		if restarts[row] > 0 {
			addCost(row, roleAbandoned, abandonedCosts)
		}
		if judges.getValue(row) != nil || judgeCosts.cost[row] > 0 {
			addCost(row, record.RoleJudge, judgeCosts)
			totals.gradingCost.addTerm(judgeCosts.cost[row])
			totals.judgedCost.addTerm(armCosts.cost[row] + judgeCosts.cost[row])
			totals.generationCost.addTerm(armCosts.cost[row])
		} else if status.getValue(row) != record.StatusInvalid {
			totals.deterministicCost.addTerm(armCosts.cost[row])
		}
	}
	totals.costRows = slices.Concat(rowsByGroup...)
	return totals, judges, nil
}
