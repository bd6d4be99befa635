package report

import (
	"net/url"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// sideColumns are the columns in which a result names the arms or models that it compares.
var sideColumns = []string{"control", "treatment", record.LeftColumn, record.RightColumn, "name", "opponent"}

// linker formats links from table rows to their answers in the transcript browser. The zero value formats none.
type linker struct {
	values    map[string]map[string]bool // the values of each column in the browser's entries
	claim     string                     // the claim of every row, if it is not ""
	hasProbes bool
}

func newLinker(entries []entry) linker {
	l := linker{values: map[string]map[string]bool{}}
	addValue := func(column, value string) {
		if value == "" {
			return
		}
		if l.values[column] == nil {
			l.values[column] = map[string]bool{}
		}
		l.values[column][value] = true
	}
	for _, e := range entries {
		l.hasProbes = l.hasProbes || e.Probe
		addValue(claimColumn, e.Claim)
		addValue("model", e.Model)
		addValue("arm", e.Arm)
		addValue("item", e.Item)
		for column, value := range e.By {
			addValue(column, value)
		}
	}
	return l
}

// listColumns returns the columns of t that formatLink reads, or nil if the rows of t cannot be linked to answers.
func (l linker) listColumns(t *table.Table) []string {
	keys := slices.DeleteFunc(t.GetColumnNames(), func(name string) bool { return l.values[name] == nil })
	if len(keys) == 0 && !display.IsResult(t) {
		return nil
	}
	keys = append(keys, t.FilterColumnNames(slices.Concat(sideColumns, []string{"role", "estimate"})...)...)
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// formatLink returns the URL fragment that selects the answers summarized by row, or "" if no entry has row's keys.
func (l linker) formatLink(row table.Dict) string {
	if len(l.values) == 0 {
		return ""
	}
	if l.claim != "" {
		row = append(slices.Clip(row), table.Entry{Key: claimColumn, Value: l.claim})
	}
	sideColumn := "arm"
	if len(l.values[sideColumn]) < 2 {
		sideColumn = "model"
	}
	sides := l.values[sideColumn]
	_, hasOpponent := row.Get("opponent")
	params := url.Values{}
	for _, e := range row {
		switch value := formatEntryLabel(display.FormatLabel(row, e.Key)); {
		case value == "":
		case l.values[e.Key][value]:
			params.Set(getParameterName(e.Key), value)
		case l.values[e.Key] != nil:
			return ""
		case e.Key == "name" && !hasOpponent && sides[value]:
			params.Set(sideColumn, value)
		case slices.Contains(sideColumns, e.Key) && len(sides) > 2 && sides[value]:
			params.Add("side", value)
		case e.Key == "role" && l.hasProbes && (value == record.RoleArm || value == record.RoleProbe):
			params.Set("role", value)
		case e.Key == "estimate" && l.hasProbes:
			params.Set("role", record.RoleArm)
		}
	}
	return strings.TrimSuffix("#transcripts?"+params.Encode(), "?")
}

// getParameterName returns the URL parameter that filters by column.
func getParameterName(column string) string {
	if slices.Contains(standardKeys, column) {
		return column
	}
	return "by." + column
}

// standardKeys are the key columns that have a field of their own in an entry.
var standardKeys = []string{claimColumn, "model", "arm", "item"}

// listGroupColumns returns the other columns by which items' results group records: their keys, their factors and the
// look of a sequential test.
func listGroupColumns(items []Item) ([]string, error) {
	names := []string{"sequential_look"}
	for _, item := range items {
		if item.Table == nil || !display.IsResult(item.Table) {
			continue
		}
		names = append(names, display.ListKeyColumns(item.Table)...)
		if column, err := item.Table.GetColumn("term"); err == nil {
			terms, err := column.GetValues()
			if err != nil {
				return nil, err
			}
			for _, term := range terms {
				factors, _, _ := strings.Cut(display.FormatValue(term), " | ")
				names = append(names, strings.Split(factors, ":")...)
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "role" || slices.Contains(standardKeys, name) })
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}
