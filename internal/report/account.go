package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/accounting"
	"evalsh/internal/display"
	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// account contains the counts of attempts by status, in total and per arm.
type account struct {
	Attempted int
	Statuses  []labelCount
	Grid      *grid // nil if there are no records
	table     *table.Table
	rows      []table.Dict
	keys      []string
}

// FormatSum returns the identity "attempted = valid + invalid + ungraded + excluded" with its counts.
func (a *account) FormatSum() string {
	var terms []string
	for _, status := range a.Statuses {
		terms = append(terms, textfmt.FormatInteger(status.Count)+" "+status.Name)
	}
	return textfmt.FormatInteger(a.Attempted) + " attempted = " + strings.Join(terms, " + ")
}

func newAccount(ctx context.Context, sets []*table.Table, links linker) (*account, error) {
	a := &account{}
	for k, records := range sets {
		by, err := getClaimKey(ctx, records)
		if err != nil {
			return nil, err
		}
		counted, err := accounting.CountAttempts(ctx, records, append(by, records.FilterColumnNames("model", "arm", "role")...))
		if err != nil {
			return nil, err
		}
		rows, _ := counted.GetRows() // the table is in memory
		for _, row := range rows {
			a.rows = append(a.rows, append(row, table.Entry{Key: "set", Value: int64(k + 1)}))
		}
	}
	if a.rows == nil {
		return a, nil
	}
	a.Attempted = int(sumColumn(a.rows, "attempted"))
	for _, status := range []string{record.StatusValid, record.StatusInvalid, record.StatusUngraded, record.StatusExcluded} {
		count := labelCount{Name: status, Count: int(sumColumn(a.rows, status)), Severity: display.SeverityNeutral}
		if status == record.StatusValid {
			count.Severity = display.SeverityGood
		} else if count.Count > 0 {
			count.Severity = display.SeverityUnsure
		}
		a.Statuses = append(a.Statuses, count)
	}
	return a, a.buildTable(links)
}

// buildTable sets a.table and a.Grid, omitting columns with no values and keys that do not distinguish rows.
func (a *account) buildTable(links linker) error {
	empty := func(name string) bool { return slices.Equal(listLabels(a.rows, name), []string{""}) }
	a.keys = slices.DeleteFunc([]string{claimColumn, "model", "arm"}, empty)
	for _, key := range []string{"role", "set"} {
		if len(listLabels(a.rows, a.keys...)) < len(a.rows) && len(listLabels(a.rows, key)) > 1 {
			a.keys = append(a.keys, key)
		}
	}
	all, err := table.FromRows(a.rows)
	if err != nil {
		return err
	}
	countColumns := slices.DeleteFunc(all.GetColumnNames(), func(name string) bool {
		return empty(name) || slices.Contains([]string{claimColumn, "model", "arm", "role", "set"}, name)
	})
	a.table, err = all.SelectColumns(slices.Concat(a.keys, countColumns)...)
	if err != nil {
		return err
	}
	a.Grid, err = links.buildGrid(a.table)
	return err
}

// buildCoverageCaveat returns the caveat that lists each arm with lost or truncated records, and the main reason.
func (a *account) buildCoverageCaveat() caveat {
	l := caveat{Topic: "Coverage", Severity: display.SeverityGood, Text: "Every attempt gave a valid record."}
	if valid := a.Statuses[0].Count; valid < a.Attempted {
		l.Severity = display.SeverityUnsure
		l.Text = fmt.Sprintf("%s of %s (%s) gave a valid record.", textfmt.FormatInteger(valid), textfmt.FormatCount(a.Attempted, "attempt"), textfmt.FormatPercent(float64(valid)/float64(a.Attempted)))
	}
	if truncatedCount := int(sumColumn(a.rows, "cut_off")); truncatedCount > 0 {
		l.Severity = display.SeverityUnsure
		l.Text += " A limit cut off " + textfmt.FormatCount(truncatedCount, "answer") + "."
	}
	for _, row := range a.rows {
		var lost []string
		for _, name := range []string{record.StatusInvalid, record.StatusUngraded, record.StatusExcluded, "cut_off"} {
			if n := int(getNumber(row, name)); n > 0 {
				lost = append(lost, textfmt.FormatInteger(n)+" "+strings.ReplaceAll(name, "_", " "))
			}
		}
		if lost != nil {
			text := strings.Join(lost, ", ") + " of " + display.FormatLabel(row, "attempted")
			if reason := display.FormatLabel(row, "main_reason"); reason != "" {
				text += " (" + textfmt.TruncateLine(reason, 160) + ")"
			}
			if slices.Contains(a.keys, "set") {
				text += ", in set " + display.FormatLabel(row, "set")
			}
			l.addOccurrence(row, slices.DeleteFunc(slices.Clone(a.keys), func(key string) bool {
				return key == "set" || key == "role" && display.FormatLabel(row, key) == record.RoleArm
			}), text)
		}
	}
	return l
}
