package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/accounting"
	"evalsh/internal/display"
	"evalsh/internal/parallel"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// caveat is a limitation of the results that is detected in the data.
type caveat struct {
	Topic, Text string
	Severity    display.Severity
	occurrences []table.Dict // each occurrence, with the columns claim and text
}

// addOccurrence appends text as an occurrence, labeled with the values of keys in row.
func (result *caveat) addOccurrence(row table.Dict, keys []string, text string) {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == claimColumn })
	if label := display.FormatLabel(row, keys...); label != "" {
		text = label + ": " + text
	}
	claim, _ := row.Get(claimColumn)
	result.occurrences = append(result.occurrences, table.Dict{{Key: claimColumn, Value: claim}, {Key: "text", Value: text}})
}

// FormatOccurrences returns each distinct occurrence, prefixed with the claims in which it occurs.
func (result caveat) FormatOccurrences() []string {
	const maxOccurrences = 30
	texts, groups := groupRows(result.occurrences, "text")
	for i, text := range texts {
		if claims := listLabels(groups[text], claimColumn); len(claims) > 3 {
			texts[i] = textfmt.FormatCount(len(claims), "claim") + " · " + text
		} else if claims[0] != "" {
			texts[i] = strings.Join(claims, ", ") + " · " + text
		}
	}
	if len(texts) > maxOccurrences {
		return append(texts[:maxOccurrences], "and "+textfmt.FormatInteger(len(texts)-maxOccurrences)+" more")
	}
	return texts
}

// filterByClaim returns the caveat with only the occurrences in claim, and without Text, which describes the whole
// study.
func (result caveat) filterByClaim(claim string) caveat {
	part := caveat{Topic: result.Topic, Severity: result.Severity}
	for _, c := range result.occurrences {
		if display.FormatLabel(c, claimColumn) == claim {
			part.addOccurrence(nil, nil, display.FormatLabel(c, "text"))
		}
	}
	return part
}

func findCaveats(ctx context.Context, study *Study, sets []*table.Table, a *account) ([]caveat, error) {
	caveats, err := findResultCaveats(study.Items)
	if err != nil || len(sets) == 0 {
		return caveats, err
	}
	records, err := table.ConcatTables(ctx, sets...)
	if err != nil {
		return nil, err
	}
	last := make([]caveat, 2)
	err = parallel.RunTasks(ctx, len(last), func(i int) (err error) {
		if i == 0 {
			last[i], err = buildParityCaveat(ctx, records)
		} else {
			last[i], err = buildSpendCaveat(ctx, records, study.CallsUSD)
		}
		return err
	})
	return slices.Concat([]caveat{a.buildCoverageCaveat()}, caveats, last), err
}

// findResultCaveats returns the caveats for the saturated and the fragile comparisons in items.
func findResultCaveats(items []Item) ([]caveat, error) {
	saturation := caveat{Topic: "Saturation", Severity: display.SeverityGood, Text: "No comparison has both arms at the same end of the scale."}
	losses := caveat{Topic: "Losses", Severity: display.SeverityBad, Text: "Lost, cut-off or unextracted answers could change a conclusion."}
	var counts []string
	compared := false
	for _, item := range items {
		if item.Table == nil || !display.IsResult(item.Table) {
			continue
		}
		if len(item.Table.FilterColumnNames("control_mean", "control_estimate")) == 0 || !item.Table.HasColumn("saturated") {
			continue
		}
		keys := display.ListKeyColumns(item.Table)
		flags, _ := item.Table.SelectColumns(slices.Concat(keys, item.Table.FilterColumnNames("saturated", "fragile"))...) // all these columns exist
		rows, err := flags.GetRows()
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if saturated, _ := row.Get("saturated"); saturated == true {
				saturation.addOccurrence(row, keys, "saturated")
			}
			if fragile, _ := row.Get("fragile"); fragile == true {
				losses.addOccurrence(row, keys, "in “"+item.Name+"”")
			}
		}
		if n := int(sumColumn(rows, "saturated")); n > 0 {
			counts = append(counts, fmt.Sprintf("%d of %s in “%s”", n, textfmt.FormatCount(len(rows), "comparison"), item.Name))
		}
		compared = true
	}
	if counts != nil {
		saturation.Severity = display.SeverityUnsure
		saturation.Text = "Both arms sit at the same end of the scale in " + strings.Join(counts, ", and ") +
			". Those items cannot tell the arms apart, which is not a finding of no effect."
	}
	var caveats []caveat
	if losses.occurrences != nil {
		caveats = append(caveats, losses)
	}
	if compared {
		caveats = append(caveats, saturation)
	}
	return caveats, nil
}

// buildParityCaveat lists each condition that differs between records, with the models or arms that had each value.
func buildParityCaveat(ctx context.Context, records *table.Table) (caveat, error) {
	result := caveat{Topic: "Parity", Severity: display.SeverityNeutral, Text: "The records show no difference in settings between models or arms."}
	if !hasValues(records, "settings", "effective_settings", "settings_note", "model_version", "reasoning_tokens") {
		result.Text = "The records do not say what settings they were made under."
		return result, nil
	}
	by, err := getClaimKey(ctx, records)
	if err != nil {
		return result, err
	}
	if records, err = dropProbes(records); err != nil {
		return result, err
	}
	differences, err := accounting.CheckParity(ctx, records, by)
	if err != nil || differences.Len() == 0 {
		return result, err
	}
	result.Severity = display.SeverityUnsure
	result.Text = "Not all records were made under the same conditions, so comparing them compares these too."
	rows, _ := differences.GetRows() // the table is in memory
	conditions, groups := groupRows(rows, claimColumn, "condition")
	for _, condition := range conditions {
		values, rowsByValue := groupRows(groups[condition], "value")
		for i, value := range values {
			values[i] = textfmt.TruncateLine(value, 200) + " (" + strings.Join(identifyRows(rowsByValue[value], groups[condition]), ", ") + ")"
		}
		result.addOccurrence(groups[condition][0], []string{"condition"}, textfmt.TruncateBytes(strings.Join(values, "; "), display.MaxCellBytes))
	}
	return result, nil
}

// dropProbes returns records without the probes, which no comparison uses and whose settings may differ intentionally.
func dropProbes(records *table.Table) (*table.Table, error) {
	if !records.HasColumn("role") {
		return records, nil
	}
	column, _ := records.GetColumn("role")
	roles, err := column.GetValues()
	var rows []int
	for row, role := range roles {
		if role != record.RoleProbe {
			rows = append(rows, row)
		}
	}
	if len(rows) == len(roles) {
		return records, err
	}
	return records.TakeRows(rows), nil
}

// identifyRows returns labels that identify subset within all: the models if they suffice, else the arms, else both.
func identifyRows(subset, all []table.Dict) []string {
	for _, key := range []string{"model", "arm"} {
		names, covered := listLabels(subset, key), 0
		_, groups := groupRows(all, key)
		for _, name := range names {
			covered += len(groups[name])
		}
		if covered == len(subset) {
			return names
		}
	}
	return listLabels(subset, "model", "arm")
}

// buildSpendCaveat describes the cost of records. It adds callsUSD where that differs, as it does
// when chains share a step, or a judge's or reviewer's cost is in no record.
func buildSpendCaveat(ctx context.Context, records *table.Table, callsUSD float64) (caveat, error) {
	result := caveat{Topic: "Spend", Severity: display.SeverityNeutral, Text: "No record has a price, so the cost is unknown."}
	if !hasValues(records, "cost_usd", "judge_cost_usd") {
		return result, nil
	}
	spent, err := accounting.ComputeSpend(ctx, records, records.FilterColumnNames("model"))
	if err != nil {
		return result, err
	}
	rows, _ := spent.GetRows() // the table is in memory
	unpriced := int(sumColumn(rows, "unpriced"))
	if unpriced == int(sumColumn(rows, "records")) {
		return result, nil
	}
	result.Text = "These records cost " + formatDollars(sumColumn(rows, "cost_usd")) + " to make."
	if fraction := getNumber(rows[0], "grading_share"); fraction > 0 {
		result.Text += " Judges took " + textfmt.FormatPercent(fraction) + " of that."
	}
	if ratio := getNumber(rows[0], "judged_cost_ratio"); ratio > 0 {
		result.Text += fmt.Sprintf(" A judged record cost %.1f times as much as one without a judge.", ratio)
	}
	if callsUSD > 0 && formatDollars(callsUSD) != formatDollars(sumColumn(rows, "cost_usd")) {
		result.Text += " All the plan's calls, each counted once, cost " + formatDollars(callsUSD) + "."
	}
	if unpriced > 0 {
		result.Severity = display.SeverityUnsure
		result.Text += " Answers and verdicts with no price, which that leaves out: " + textfmt.FormatInteger(unpriced) + "."
	}
	keys := []string{"model"}
	if len(listLabels(rows, "role")) > 1 {
		keys = append(keys, "role", "judge")
	}
	for _, row := range rows {
		cost := "no price"
		if display.FormatLabel(row, "cost_usd") != "" {
			cost = formatDollars(getNumber(row, "cost_usd"))
		}
		if len(rows) > 1 && (unpriced > 0 || sumColumn(rows, "cost_usd") > 0) {
			result.addOccurrence(row, keys, cost+" for "+textfmt.FormatCount(int(getNumber(row, "records")), "record"))
		}
	}
	return result, nil
}

// hasValues reports whether any of the columns could contain more than None, without reading them.
func hasValues(t *table.Table, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		column, err := t.GetColumn(name)
		return err == nil && column.Type.Kind != table.Null
	})
}

func formatDollars(amount float64) string {
	if amount == 0 || amount >= 1 {
		return fmt.Sprintf("$%.2f", amount)
	}
	return "$" + display.FormatValue(amount)
}
