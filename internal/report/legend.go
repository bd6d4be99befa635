package report

import (
	"regexp"
	"slices"
	"strings"

	"evalsh/internal/display"
)

// term is an entry of the legend.
type term struct{ Name, Meaning string }

// glossary is a list of terms, in which the first with a given name applies.
type glossary []term

// method is the rule and the terms of an embedded library.
type method struct {
	loadPattern *regexp.Regexp // matches the source of a plan that loads the library
	rule        string
	terms       glossary
}

var embeddedMethods = []method{
	{
		loadPattern: regexp.MustCompile(`@evalsh//(status|claims)_v[12]\.star`),
		rule: "A claim is Stable on a model if the interval excludes zero in the claimed direction and the estimate reaches the threshold, " +
			"and Reversed if the same holds in the opposite direction.",
		terms: glossary{
			{"Stable", "the claim held"},
			{"Reversed", "the opposite of the claim happened"},
			{"In free drift", "no effect of the required size was shown"},
			{"Decaying", "the claim held in an earlier run, but not in this one"},
			{"Unobservable", "the rule cannot apply, as the scale is unbounded or saturated"},
			{"cell", "one claim tested on one model"},
			{"co-lead", "the result without an effect that has the most data, reported beside the lead"},
			{"lead", "the claim that the plan named in advance as its main result"},
			{"clean null", "a cell that shows no effect and lost no record"},
			{"bought", "run in full, because the probe left the treatment room to change the score"},
			{"instrument", "whether the arms are compared item by item (pair) or as two groups (record)"},
			{"textbook_verdict", "the verdict that the ordinary t interval would give"},
			{"pass_criterion", "the effect that the claim's author designed for; it does not affect the verdict"},
		},
	},
	{
		loadPattern: regexp.MustCompile(`@evalsh//holdout(_study)?_v[12]\.star`),
		rule: "“Improvement detected” needs the planned intervals of both the automated and the blind-review scores above zero; with only one, it is " +
			"“Inconclusive”. “Worse” needs the automated one below zero. Otherwise, once the review is in, it is “No clear difference detected”.",
		terms: glossary{
			{"automated", "scored by the graders, including a model as judge"},
			{"blind-review", "scored again by a reviewer who was not told each answer's arm"},
			{"planned", "the bootstrap interval that the method prescribes; it determines the verdict"},
			{"calibrated", "an interval that keeps its stated coverage with few runs; it does not affect the verdict"},
			{"audit", "a person's blind grading of a sample of the judge's verdicts"},
			{"non-discriminating", "a case on which both arms score near the same end of the scale"},
		},
	},
}

var generalTerms = glossary{
	{"arm", "one version of the prompt or system under comparison; the control is the baseline, and the treatment has the change"},
	{"interval", "the range of true values that the data is compatible with; a 95% interval contains the true value in 95% of studies, and covers only sampling variation"},
	{"percentage points", "hundredths of a scale from 0 to 1: from 10% to 50% is 40 percentage points"},
	{"threshold", "the smallest effect that the rule counts"},
	{"pair", "one item, answered in both arms"},
	{"record", "one attempt at one item, by one model in one arm"},
	{"n", "the number of independent units behind an estimate"},
	{"p", "the probability of a difference at least this large if there were no true difference"},
	{"coverage", "the share of attempts that gave a valid record"},
	{"fragile", "the conclusion would change if the lost, cut-off and unextracted answers had the worst or the best possible scores"},
	{"cut off", "ended by a limit, such as max_tokens"},
	{"unextracted", "the grader found no answer in the text"},
	{"saturated", "both arms are at the same end of the scale, so the items cannot show a difference"},
	{"probe", "a trial run before the study, which no comparison uses"},
	{"look", "one of the planned analyses of a sequential test, after each of which it may stop"},
	{"term", "a factor's average effect or, as a:b, how much the effect of a depends on b"},
	{"bradley-terry", "a ranking by the logarithm of each player's strength, fitted to pairwise judgments"},
}

// listMethods returns the embedded methods that the plan loads.
func (s *Study) listMethods() []method {
	return slices.DeleteFunc(slices.Clone(embeddedMethods), func(m method) bool { return !m.loadPattern.MatchString(s.Source) })
}

// buildGlossary returns the plan's own terms, then those of its methods, then the general ones.
func (s *Study) buildGlossary() (terms glossary, err error) {
	if t := findItem(s.Items, legendItem).Table; t != nil && t.HasColumn("term") && t.HasColumn("meaning") {
		rows, err := t.GetRows()
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			terms = append(terms, term{display.FormatLabel(row, "term"), display.FormatLabel(row, "meaning")})
		}
	}
	for _, m := range s.listMethods() {
		terms = append(terms, m.terms...)
	}
	return append(terms, generalTerms...), nil
}

// getMeaning returns the meaning of name, ignoring case, or "".
func (g glossary) getMeaning(name string) string {
	if i := slices.IndexFunc(g, func(t term) bool { return strings.EqualFold(t.Name, name) }); i >= 0 {
		return g[i].Meaning
	}
	return ""
}

// selectUsed returns the terms that occur in text as words, in the singular or plural, each once.
func (g glossary) selectUsed(text string) (used glossary) {
	for _, t := range g {
		pattern, err := regexp.Compile(`(?i)(^|[^\pL\pN_-])` + regexp.QuoteMeta(t.Name) + `s?($|[^\pL\pN_-])`)
		if err == nil && used.getMeaning(t.Name) == "" && pattern.MatchString(text) {
			used = append(used, t)
		}
	}
	return used
}

// listUsedTerms returns the legend: the terms that occur in the headline, the published texts, and the column names
// and notes of the published tables.
func (p *page) listUsedTerms() glossary {
	h := p.Headline
	texts := append([]string{h.Verdict, h.Disagreement, h.Detail, h.Rule}, h.Sensitivities...)
	for _, count := range h.VerdictCounts {
		texts = append(texts, count.Name)
	}
	for _, f := range h.Findings {
		texts = slices.Concat(texts, f.Evidence, []string{f.Label, f.Verdict, f.Size, f.Comparison, f.Summary})
	}
	for _, s := range p.Sections {
		texts = append(texts, strings.ReplaceAll(s.Name, "/", " "), s.Text[:min(len(s.Text), display.MaxCellBytes)])
		if s.Grid != nil {
			texts = append(texts, s.Grid.Note)
			for _, c := range s.Grid.Header {
				texts = append(texts, c.Text)
			}
		}
	}
	return p.glossary.selectUsed(strings.Join(texts, "\n"))
}

// describeRule returns the description of the rule that produced verdict and the verdicts of findings, or "" if there
// is none.
func (p *page) describeRule(verdict string, findings []finding) string {
	if rule := strings.TrimSpace(findItem(p.Study.Items, ruleItem).Text); rule != "" {
		return rule
	}
	hasVerdict := verdict != "" || slices.ContainsFunc(findings, func(f finding) bool { return f.Verdict != "" })
	switch methods := p.Study.listMethods(); {
	case hasVerdict && len(methods) == 1:
		return methods[0].rule
	case hasVerdict:
		return "The plan computes the verdict. Its source is under Plan."
	case slices.ContainsFunc(findings, func(f finding) bool { return f.Comparison != "" }):
		return "A difference is clear if its interval excludes zero."
	}
	return ""
}
