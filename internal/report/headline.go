package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// The names of the published items that the report's first screen uses, besides display.Verdict.
const (
	findingsItem = "findings"
	ruleItem     = "rule"
	legendItem   = "legend"
)

const (
	maxFindings = 6 // the largest number of results that are all shown
	// selectedFindingCount is the number of findings shown if there are more than maxFindings.
	selectedFindingCount = 3
)

// headline is the result at the top of the report.
type headline struct {
	Verdict       string
	Severity      display.Severity
	FragileMark   string // set if a result that determines Verdict is fragile
	Disagreement  string // set if only some of the results' intervals exclude their reference value
	Detail        string
	VerdictCounts []labelCount
	Caption       string // describes what VerdictCounts counts
	Findings      []finding
	OmittedCount  int    // the number of rows that appear only under Results
	Selection     string // describes how the others were selected
	Grid          *grid  // a verdict table that has no verdict or sentence to quote
	Rule          string
	Sensitivities []string // what could change the findings
}

// labelCount is the number of rows with one verdict or status.
type labelCount struct {
	Name, Meaning       string
	Severity            display.Severity
	Count, FragileCount int
}

// FormatLabel returns text such as "In free drift (2 fragile)".
func (c labelCount) FormatLabel() string {
	if c.FragileCount == 0 {
		return c.Name
	}
	return fmt.Sprintf("%s (%s fragile)", c.Name, textfmt.FormatInteger(c.FragileCount))
}

// findItem returns the published table or text with the given name, or the zero Item.
func findItem(items []Item, name string) Item {
	if i := slices.IndexFunc(items, func(item Item) bool { return item.Name == name && item.Plot == nil }); i >= 0 {
		return items[i]
	}
	return Item{}
}

// selectMainTables returns the items whose rows are the study's findings.
func selectMainTables(items []Item) []Item {
	for _, name := range []string{findingsItem, display.Verdict} {
		if item := findItem(items, name); item.Table != nil {
			return []Item{item}
		}
	}
	results := slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item.Table == nil || !display.IsResult(item.Table) })
	if i := slices.IndexFunc(results, func(item Item) bool { return item.Table.HasColumn(display.Verdict) }); i >= 0 {
		return results[i : i+1]
	}
	// A table without n is an excerpt of other results.
	if complete := slices.DeleteFunc(slices.Clone(results), func(item Item) bool { return !item.Table.HasColumn("n") }); len(complete) > 0 {
		results = complete
	}
	if findItem(items, display.Verdict).Text == "" {
		return results[:min(1, len(results))]
	}
	return results
}

// buildHeadline builds the headline of items, which are the study's items or one claim's part of them.
func (p *page) buildHeadline(items []Item, links linker) (h headline, err error) {
	verdict, detail, _ := strings.Cut(strings.TrimSpace(findItem(items, display.Verdict).Text), "\n")
	h = headline{Verdict: verdict, Severity: display.GetSeverity(verdict), Detail: strings.TrimSpace(detail)}
	tables := selectMainTables(items)
	var findings []finding
	for _, item := range tables {
		t := item.Table
		if !t.HasColumn(display.Verdict) && !display.IsResult(t) {
			h.selectRows("first", maxFindings, t.Len())
			h.Grid, err = links.buildGrid(t.TakeFirstRows(maxFindings))
			return h, err
		}
		listed, err := p.listFindings(item, links, len(tables) > 1)
		if err != nil {
			return h, err
		}
		findings = append(findings, listed...)
		if t.HasColumn(display.Verdict) && t.Len() > 1 {
			h.Caption = formatCountCaption(t)
			h.VerdictCounts = countVerdicts(findings, p.glossary)
		}
	}
	h.Rule = p.describeRule(h.Verdict, findings)
	h.Sensitivities = listSensitivities(findings)
	if h.Verdict != "" {
		h.Disagreement = describeDisagreement(findings)
	}
	h.setFindings(findings, findItem(items, findingsItem).Table != nil)
	return h, nil
}

// setFindings selects the elements of findings to display. If isOrdered is false, it prefers those with the highest
// computeRank.
func (h *headline) setFindings(findings []finding, isOrdered bool) {
	if h.Verdict == "" && len(findings) == 1 && findings[0].Verdict != "" {
		h.Verdict = findings[0].Verdict
		h.Severity = findings[0].Severity
		findings[0].Verdict = ""
	}
	switch count := countFindings(findings, func(f finding) bool { return f.IsFragile }); {
	case count > 0 && len(findings) == 1:
		h.FragileMark = "fragile"
	case count > 0:
		h.FragileMark = fmt.Sprintf("%d of %d results fragile", count, len(findings))
	}
	h.Findings = slices.DeleteFunc(findings, func(f finding) bool { return f.Label+f.Verdict+f.Size+f.Summary == "" })
	if len(h.Findings) <= maxFindings {
		return
	}
	order := "first"
	if !isOrdered && slices.ContainsFunc(h.Findings, func(f finding) bool { return f.result.IsDifference() }) {
		order = "clearest"
		slices.SortStableFunc(h.Findings, func(a, b finding) int { return slices.Compare(b.computeRank(), a.computeRank()) })
	}
	h.selectRows(order, selectedFindingCount, len(h.Findings))
	h.Findings = h.Findings[:selectedFindingCount]
}

// computeRank returns a sort key: a conclusive verdict ranks highest, then the distance of the estimate from zero in
// interval widths.
func (f finding) computeRank() []float64 {
	rank := []float64{0, 0}
	if f.Severity == display.SeverityGood || f.Severity == display.SeverityBad {
		rank[0] = 1
	}
	if r := f.result; r.HasInterval && r.High > r.Low {
		rank[1] = max(r.Estimate, -r.Estimate) / (r.High - r.Low)
	}
	return rank
}

// selectRows records that h shows at most shownCount of totalCount rows, in the named order.
func (h *headline) selectRows(order string, shownCount, totalCount int) {
	if totalCount > shownCount {
		h.OmittedCount = totalCount - shownCount
		h.Selection = fmt.Sprintf("The %s %d of %s; the others are under Results.", order, shownCount, textfmt.FormatCount(totalCount, "result"))
	}
}

// describeDisagreement returns a sentence if excludesReference is true for only some of findings. It returns ""
// unless they are at most maxFindings differences without verdicts.
func describeDisagreement(findings []finding) string {
	labelsByClarity := map[bool][]string{}
	for _, f := range findings {
		if len(findings) > maxFindings || f.Verdict != "" || f.Comparison == "" {
			return ""
		}
		isClear := excludesReference(f.result)
		labelsByClarity[isClear] = append(labelsByClarity[isClear], f.Label)
	}
	if len(labelsByClarity) < 2 {
		return ""
	}
	return fmt.Sprintf("The interval excludes zero for %s, but not for %s.", strings.Join(labelsByClarity[true], " and "), strings.Join(labelsByClarity[false], " and "))
}

func formatCountCaption(t *table.Table) string {
	caption := textfmt.FormatCount(t.Len(), "verdict")
	if keys := display.ListKeyColumns(t); len(keys) > 0 {
		caption += ", one for each " + strings.Join(keys, " and ")
	}
	return caption
}

// listFindings returns a finding for each row of item. If isNamed is true, a row without keys is labeled with item.Name.
func (p *page) listFindings(item Item, links linker, isNamed bool) (findings []finding, err error) {
	rows, err := item.Table.GetRows()
	keys := slices.DeleteFunc(display.ListKeyColumns(item.Table), func(name string) bool { return name == intervalColumn })
	for _, row := range rows {
		link := links.formatLink(row)
		description := p.claimDescriptions[cmp.Or(links.claim, display.FormatLabel(row, claimColumn))]
		f := newFinding(display.NewResult(slices.Concat(row, description), keys))
		f.Link = link
		if isNamed && !strings.HasPrefix(f.Label, strings.Split(item.Name, "/")[0]) {
			f.Label = strings.TrimSuffix(item.Name+" · "+f.Label, " · ")
		}
		if len(findings) == 0 || !findings[len(findings)-1].mergeInterval(f) {
			findings = append(findings, f)
		}
	}
	return findings, err
}

// countVerdicts returns the count of each verdict, most frequent first, or nil if the verdicts are free text.
func countVerdicts(findings []finding, terms glossary) (counts []labelCount) {
	const maxDistinctVerdicts = 12
	for _, f := range findings {
		verdict := cmp.Or(f.Verdict, "no verdict")
		k := slices.IndexFunc(counts, func(t labelCount) bool { return t.Name == verdict })
		if k < 0 && len(counts) == maxDistinctVerdicts {
			return nil
		} else if k < 0 {
			k = len(counts)
			counts = append(counts, labelCount{Name: verdict, Meaning: terms.getMeaning(verdict), Severity: display.GetSeverity(verdict)})
		}
		counts[k].Count++
		if f.IsFragile {
			counts[k].FragileCount++
		}
	}
	slices.SortStableFunc(counts, func(a, b labelCount) int { return cmp.Compare(b.Count, a.Count) })
	return counts
}

func countFindings(findings []finding, matches func(finding) bool) (count int) {
	for _, f := range findings {
		if matches(f) {
			count++
		}
	}
	return count
}

// listSensitivities returns a sentence for each factor that could change the conclusions of findings.
func listSensitivities(findings []finding) (sentences []string) {
	for _, kind := range []struct {
		format  string
		matches func(display.Result) bool
	}{
		{"Lost, cut-off or unextracted answers could change %s (fragile).", display.Result.IsFragile},
		{"Lost or cut-off answers have an unknown effect on %s, because the scale is unbounded.", func(r display.Result) bool {
			fragile, hasColumn := r.Row.Get("fragile")
			return hasColumn && fragile == nil && r.HasInterval
		}},
		{"More data could show a difference in %s, where the interval includes zero.", func(r display.Result) bool {
			return r.IsDifference() && r.HasInterval && !excludesReference(r) && r.GetText("margin") == ""
		}},
	} {
		switch count := countFindings(findings, func(f finding) bool { return kind.matches(f.result) }); {
		case count > 0 && len(findings) == 1:
			sentences = append(sentences, fmt.Sprintf(kind.format, "this result"))
		case count > 0:
			sentences = append(sentences, fmt.Sprintf(kind.format, fmt.Sprintf("%d of %d results", count, len(findings))))
		}
	}
	if slices.ContainsFunc(findings, func(f finding) bool { return f.result.HasInterval }) {
		sentences = append(sentences, "Other models, graders or kinds of item could give other results.")
	}
	return sentences
}
