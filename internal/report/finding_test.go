package report

import (
	"slices"
	"strings"
	"testing"

	"evalsh/internal/display"
	"evalsh/internal/table"
)

func TestNewFinding_StatesSizeUnitAndDirection(t *testing.T) {
	newDifference := func(control, estimate, low, high float64, columns ...any) table.Dict {
		return slices.Concat(newRow(columns...), newRow("estimate", estimate, "low", low, "high", high, "level", 0.95, "n", 10, "unit", "pair",
			"control_mean", control, "treatment_mean", control+estimate, "summary", "treatment is higher than control by 1 (evidence)."))
	}
	for expected, row := range map[string]table.Dict{
		"25 fewer words|95% interval −36 to −14 words|10 pairs|lower is better":                        newDifference(71.3, -25.3, -36.3, -14.3, "measure", "words", "better", "lower"),
		"9.6 percentage points higher|95% interval +0.040 to +14 points|10 pairs":                      newDifference(0.5, 0.096, 0.0004, 0.138, "scale_low", 0.0, "scale_high", 1.0),
		"No clear difference: the same|95% interval −0.50 to +0.50|10 pairs":                           newDifference(2, 0, -0.5, 0.5),
		"No clear difference: 1.2 points lower|95% interval −2.4 to 0 points|10 pairs|scale 1 to 5":    newDifference(2.6, -1.2, -2.4, 0, "scale_low", 1.0, "scale_high", 5.0),
		"3.0 higher|95% interval +1.0 to +5.0|10 pairs|treatment is higher than control by 3 in cost.": newDifference(1, 3, 1, 5, "summary", "treatment is higher than control by 3 in cost."),
		"+3.000|95% interval [+1.000, +5.000]|10 pairs|not significant.":                               newDifference(1, 3, 1, 5, "p_adjusted", 0.2, "summary", "not significant."),
		"0.500|no interval|1 item": newRow("estimate", 0.5, "n", 1, "unit", "item"),
	} {
		f := newFinding(display.NewResult(row, nil))
		assertText(t, strings.TrimSuffix(strings.Join(slices.Concat([]string{f.Size}, f.Evidence, []string{f.Summary}), "|"), "|"), expected)
	}
}

func TestWriteReport_UsesPublishedFindingsRuleAndLegend(t *testing.T) {
	s := newClaimsStudy()
	s.Items = append(s.Items,
		Item{Name: "findings", Table: s.Items[3].Table.TakeFirstRows(1)},
		Item{Name: "rule", Text: "A cell passes above 5 points."},
		Item{Name: "legend", Table: newTable(newRow("term", "cell", "meaning", "one prompt"))})
	opening, _, _ := strings.Cut(readReportFile(writeTestReport(t, s), "report.md"), "## Plots")
	assertContains(t, opening, "steps · llamacpp/SmolLM2-360M", "**The rule:** A cell passes above 5 points.", "- **cell:** one prompt\n")
	if strings.Contains(opening, "examples") {
		t.Errorf("opening section: got\n%s\nexpected no occurrence of %q", opening, "examples")
	}
}

func TestWriteReport_MergesAlternativeIntervalsAndStatesDisagreement(t *testing.T) {
	newEffect := func(scores string, estimate, high float64) Item {
		var rows []table.Dict
		for i, interval := range []string{"planned", "calibrated"} {
			rows = append(rows, newRow("scores", scores, "interval", interval, "estimate", estimate, "low", -0.2, "high", high+0.02*float64(i), "n", 30, "unit", "run",
				"method", "t", "level", 0.9, "control_mean", 0.5, "treatment_mean", 0.5+estimate, "scale_low", 0.0, "scale_high", 1.0, "fragile", i == 1))
		}
		return Item{Name: scores + "/effect", Table: newTable(rows...)}
	}
	s := &Study{Source: `load("@evalsh//holdout_v1.star", "holdout_v1")`, Items: []Item{
		newEffect("automated", -0.03, 0.1), newEffect("blind-review", -0.11, -0.04), {Name: "verdict", Text: "No clear difference detected"},
	}}
	assertContains(t, readReportFile(writeTestReport(t, s), "report.md"),
		"- blind-review: 11 percentage points lower", "planned 90% interval −20 to −4.0 points; calibrated 90% interval −20 to −2.0 points (fragile); 30 runs.",
		"The interval excludes zero for blind-review, but not for automated.", "“Worse” needs the automated one below zero.")
}

func TestWriteReport_OmitsHeldOutTranscripts(t *testing.T) {
	for name, test := range map[string]struct {
		transcripts          Transcripts
		hasRequest, showsArm bool
	}{
		"by default":       {Transcripts{}, false, true},
		"unless included":  {Transcripts{IsIncluded: new(true)}, true, true},
		"if excluded":      {Transcripts{IsIncluded: new(false)}, false, true},
		"during the audit": {Transcripts{IsIncluded: new(true), IsAuditPending: true}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := writeTestReport(t, newHeldOutStudy(test.transcripts))
			for _, text := range []string{"The held-out request.", "Delete album", "names its action"} {
				if got := strings.Contains(readReportFile(dir, "report.html"), text); got != test.hasRequest {
					t.Errorf("report.html contains %q: got %t, expected %t", text, got, test.hasRequest)
				}
			}
			if got := strings.Contains(readReportFile(dir, "report.md"), "| delete-album | with |"); got != test.showsArm {
				t.Errorf("a judgment has its arm: got %t, expected %t", got, test.showsArm)
			}
		})
	}
}
