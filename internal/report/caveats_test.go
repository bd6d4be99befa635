package report

import (
	"testing"

	"evalsh/internal/table"
)

func TestWriteReport_ListsEachCaveat(t *testing.T) {
	// 3 claims × 10 items × 8 records at $0.0002, of which the fixture loses two.
	assertContains(t, readReportFile(writeTestReport(t, newSyntheticStudy(3, 10)), "report.md"),
		"240 attempted = 238 valid + 2 invalid + 0 ungraded + 0 excluded",
		"238 of 240 attempts (99.2%) gave a valid record.",
		"- think-step-by-step · openai/large · treatment: 2 invalid of 20 (the server answered 500)",
		"2 of 6 comparisons in “verdict”",
		"- three-examples · openai/small: saturated",
		"temperature: 0 (openai/small); 1 (openai/large)",
		`These records cost \$0.048 to make.`,
		"### think-step-by-step\n", "  - openai/large · treatment: 2 invalid of 20")
}

func TestWriteReport_CountsRecordSetsWithDifferentColumns(t *testing.T) {
	s := &Study{Records: []*table.Table{
		newTable(newRow("arm", "with", "status", "excluded", "reason", "read the cases"), newRow("arm", "with", "status", "valid", "stop_reason", "max_tokens")),
		newTable(newRow("arm", "with", "score", 1.0), newRow("arm", "with", "score", nil)),
	}}
	assertContains(t, readReportFile(writeTestReport(t, s), "report.md"),
		"4 attempted = 2 valid + 1 invalid + 0 ungraded + 1 excluded",
		"| with | 1 | 2 | 1 | 0 | 0 | 1 | 50% |", "| with | 2 | 2 | 1 | 1 | 0 | 0 | 50% |",
		"1 excluded, 1 cut off of 2 (read the cases), in set 1",
		"the cost is unknown", "do not say what settings")
}

func TestWriteReport_ExcludesProbesFromParity(t *testing.T) {
	assertContains(t, readReportFile(writeTestReport(t, newStudyWithProbe()), "report.md"),
		"no difference in settings", "- control · probe: 1 cut off of 1\n", "- control: 1 cut off of 1\n")
}

func TestWriteReport_ListsFragileResults(t *testing.T) {
	var rows []table.Dict
	for item := range 40 {
		var treated any = 1.0
		if item >= 12 {
			treated = nil
		}
		rows = append(rows, newRow("item", item, "arm", "control", "score", float64(min(item/12, 1))), newRow("item", item, "arm", "treatment", "score", treated))
	}
	s := &Study{Items: []Item{{Name: "effect", Table: comparePaired(newTable(rows...))}}}
	assertContains(t, readReportFile(writeTestReport(t, s), "report.md"), "**Losses.**", "in “effect”")
}
