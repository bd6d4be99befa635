package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/manifest"
	"evalsh/internal/report"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
)

// absentValue is the placeholder for a result, row or column that one side of a comparison lacks.
const absentValue = "(absent)"

// valueDifference is a published value that two versions of the builtins compute differently.
// row and column are empty for a text.
type valueDifference struct {
	result, row, column          string
	storedValue, recomputedValue any
}

// releaseComparison compares the stored results of an earlier release with those of the current builtins.
type releaseComparison struct {
	storedVersion               int
	storedEvalsh, currentEvalsh string

	recomputedCount int
	differences     []valueDifference
	skippedResults  []string // names of stored results
	failure         string   // why the script ended early, if it did
	newData         []string // files that changed while the run was waiting

	hasContextFreeVotes bool // graders.judge replayed votes for which the judge saw no question
}

func (c *releaseComparison) isEqual() bool {
	return len(c.differences) == 0 && len(c.skippedResults) == 0 && c.failure == ""
}

// formatText returns the comparison as lines of text, without escaping.
func (c *releaseComparison) formatText(planSource *source) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s. No call was made, and no stored file was changed.\n", planSource.describeVersions())
	for _, change := range c.newData {
		fmt.Fprintf(&text, "New data, used only in the recomputation: %s\n", change)
	}
	fmt.Fprintf(&text, "Recomputed %d of %s from the recorded calls, with %s.\n", c.recomputedCount,
		textfmt.FormatCount(c.recomputedCount+len(c.skippedResults), "result"), textfmt.FormatCount(len(c.differences), "difference"))
	if c.hasContextFreeVotes {
		text.WriteString("The judge's recorded votes were used. It did not see the question, as with graders.judge(context = []); the current default needs new votes.\n")
	}
	if len(c.differences) > 0 {
		fmt.Fprintf(&text, "Stored (evalsh %s, builtins %d) -> recomputed (evalsh %s, builtins %d):\n", c.storedEvalsh, c.storedVersion, c.currentEvalsh, manifest.BuiltinsVersion)
	}
	for _, d := range c.differences {
		location := slices.DeleteFunc([]string{d.result, d.row, d.column}, func(part string) bool { return part == "" })
		fmt.Fprintf(&text, "  %s: %s -> %s\n", strings.Join(location, ", "), formatValue(d.storedValue), formatValue(d.recomputedValue))
	}
	if len(c.skippedResults) > 0 {
		fmt.Fprintf(&text, "Not recomputed: %s\n", strings.Join(c.skippedResults, ", "))
	}
	if c.failure != "" {
		fmt.Fprintf(&text, "Under version %d, %s\n", manifest.BuiltinsVersion, strings.ReplaceAll(c.failure, "\n", "\n  "))
	}
	if !c.isEqual() {
		fmt.Fprintf(&text, "To carry the recorded calls into a new version: %s\n", planSource.formatFreezeCommand())
	}
	return text.String()
}

// formatValue returns value on one line, untruncated, so that two values that differ never look equal.
func formatValue(value any) string {
	if value == absentValue {
		return absentValue
	}
	return string(tablefile.AppendJSON(nil, value))
}

// toDict returns the comparison for --json.
func (c *releaseComparison) toDict() table.Dict {
	differences, notRecomputed := []any{}, []any{}
	for _, d := range c.differences {
		differences = append(differences, table.Dict{
			{Key: "result", Value: d.result}, {Key: "row", Value: d.row}, {Key: "column", Value: d.column},
			{Key: "stored", Value: d.storedValue}, {Key: "recomputed", Value: d.recomputedValue},
		})
	}
	for _, name := range c.skippedResults {
		notRecomputed = append(notRecomputed, name)
	}
	return table.Dict{
		{Key: "stored_builtins", Value: int64(c.storedVersion)}, {Key: "current_builtins", Value: int64(manifest.BuiltinsVersion)},
		{Key: "differences", Value: differences}, {Key: "not_recomputed", Value: notRecomputed}, {Key: "failure", Value: c.failure},
	}
}

func summarizeItem(item report.Item) string {
	if t := getResultTable(item); t != nil {
		return "a table of " + textfmt.FormatCount(t.Len(), "row")
	}
	return item.Text
}

// diffItems returns each value of stored that recomputed changes or lacks, and each row that it adds.
// A column that only recomputed has was never published, so it is not reported as a difference.
func diffItems(stored, recomputed report.Item) ([]valueDifference, error) {
	if getResultTable(stored) == nil || getResultTable(recomputed) == nil {
		if getResultTable(stored) == getResultTable(recomputed) && stored.Text == recomputed.Text {
			return nil, nil
		}
		return []valueDifference{{result: stored.Name, storedValue: summarizeItem(stored), recomputedValue: summarizeItem(recomputed)}}, nil
	}
	storedRows, storedErr := getResultTable(stored).GetRows()
	recomputedRows, recomputedErr := getResultTable(recomputed).GetRows()
	if err := errors.Join(storedErr, recomputedErr); err != nil {
		return nil, err
	}
	storedLabels, recomputedLabels := labelRows(getResultTable(stored).GetColumnNames(), storedRows, recomputedRows)
	unmatched := map[string]table.Dict{}
	for index, label := range recomputedLabels {
		unmatched[label] = recomputedRows[index]
	}
	var differences []valueDifference
	for index, label := range storedLabels {
		row, found := unmatched[label]
		delete(unmatched, label)
		if !found {
			differences = append(differences, valueDifference{stored.Name, label, "", storedRows[index], absentValue})
			continue
		}
		for _, cell := range storedRows[index] {
			if value := getCell(row, cell.Key); !areValuesEqual(cell.Value, value) {
				differences = append(differences, valueDifference{stored.Name, label, cell.Key, cell.Value, value})
			}
		}
	}
	for _, label := range recomputedLabels {
		if row, added := unmatched[label]; added {
			differences = append(differences, valueDifference{stored.Name, label, "", absentValue, row})
		}
	}
	return differences, nil
}

func getCell(row table.Dict, column string) any {
	if index := slices.IndexFunc(row, func(cell table.Entry) bool { return cell.Key == column }); index >= 0 {
		return row[index].Value
	}
	return absentValue
}

// labelRows returns a unique label for each row of two versions of a table, by which rows are matched: the values
// of the shortest prefix of string columns that is unique in both, or else the row's index.
func labelRows(columns []string, stored, recomputed []table.Dict) (storedLabels, recomputedLabels []string) {
	for count := 1; count <= len(columns) && max(len(stored), len(recomputed)) > 1; count++ {
		storedLabels, recomputedLabels = labelByColumns(stored, columns[:count]), labelByColumns(recomputed, columns[:count])
		if storedLabels != nil && recomputedLabels != nil {
			return storedLabels, recomputedLabels
		}
	}
	return labelByIndex(stored), labelByIndex(recomputed)
}

// labelByColumns returns nil unless columns contain only strings, and identify each row.
func labelByColumns(rows []table.Dict, columns []string) (labels []string) {
	seen := map[string]bool{}
	for _, row := range rows {
		var parts []string
		for _, column := range columns {
			value, isString := getCell(row, column).(string)
			if !isString {
				return nil
			}
			parts = append(parts, column+" "+formatValue(value))
		}
		label := strings.Join(parts, ", ")
		if seen[label] {
			return nil
		}
		seen[label] = true
		labels = append(labels, label)
	}
	return labels
}

func labelByIndex(rows []table.Dict) []string {
	labels := make([]string, len(rows))
	for index := range rows {
		labels[index] = fmt.Sprint("row ", index)
	}
	return labels
}
