package report

import (
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/textfmt"
)

// HistoryRun is one run of one frozen version of a study.
type HistoryRun struct {
	Version       string // the prefix of the plan's id
	Number        int
	Date          string // of its first receipt; empty if it has none
	Standing      string // as in its receipt
	Headline      string
	Note          string // its rerun reason, its store, and its status if it is not done
	RequestCount  int    // its answered requests
	SeenCount     int    // those that exploration or an earlier run had answered before it started
	IsCurrent     bool   // the report describes this run
	VerifyCommand string
}

// FormatSeen returns "SeenCount of RequestCount".
func (r HistoryRun) FormatSeen() string {
	return textfmt.FormatInteger(r.SeenCount) + " of " + textfmt.FormatInteger(r.RequestCount)
}

// Provenance is what the files of a frozen study show about the origin of a run.
type Provenance struct {
	Runs          []HistoryRun // oldest first, including the current one
	ObservesData  bool         // the run read files through observed()
	Timestamp     string       // a sentence that describes the plan's RFC 3161 token, if it has one
	Repository    string       // the URL of the git remote, if there is one
	Commit        string       // HEAD when the run ended, which precedes the commit of its results
	EvalshVersion string
}

// registration is the label of a report, and the sentences that qualify it.
type registration struct {
	Label, Detail string
	Severity      display.Severity
}

// FormatRegistration returns the label of s and its qualifications, as the report states them.
func (s *Study) FormatRegistration() string {
	r := s.describeRegistration()
	return r.Label + ". " + r.Detail
}

func (s *Study) describeRegistration() registration {
	var r registration
	switch s.RegistrationStatus {
	case NotFrozen:
		return registration{"Not frozen", "The plan may have changed after results were seen.", display.SeverityNeutral}
	case Exploratory:
		return registration{"Exploratory", "This run departs from the frozen plan.", display.SeverityUnsure}
	case Reanalysis:
		r = registration{"Re-analysis", "It uses calls that this version of the plan did not make.", display.SeverityUnsure}
	case Rerun:
		r = registration{"Rerun of a frozen plan", "", display.SeverityUnsure}
	case Frozen:
		r = registration{"Frozen", "The plan and its inputs were frozen before this run.", display.SeverityNeutral}
	}
	sentences := []string{r.Detail}
	if s.RerunReason != "" {
		sentences = append(sentences, "This is not the plan's first run. The reason given: "+strings.TrimSuffix(s.RerunReason, ".")+".")
	}
	if s.NoNewData {
		sentences = append(sentences, "It made no calls and observed nothing, so all its data existed when it was frozen.")
	}
	if s.Provenance.ObservesData {
		sentences = append(sentences, "The age of the observed data is unknown.")
	}
	if disclosures := s.Provenance.describeEarlierData(); len(disclosures) > 0 {
		sentences = append(sentences, disclosures...)
		r.Severity = display.SeverityUnsure
	}
	r.Detail = strings.TrimSpace(strings.Join(append(sentences, s.Provenance.Timestamp), " "))
	return r
}

// describeEarlierData returns a sentence for the requests that were already answered, and one for the other runs.
func (p *Provenance) describeEarlierData() (sentences []string) {
	index := slices.IndexFunc(p.Runs, func(run HistoryRun) bool { return run.IsCurrent })
	if index >= 0 && p.Runs[index].SeenCount > 0 {
		sentences = append(sentences, p.Runs[index].FormatSeen()+" requests had already been answered in exploration or an earlier run.")
	}
	if len(p.Runs) > 1 {
		sentences = append(sentences, fmt.Sprintf("The study's history lists %s.", textfmt.FormatCount(len(p.Runs)-1, "other run")))
	}
	return sentences
}

// FormatVerifyCommands returns the shell commands with which a reader who has only the report verifies it.
func (s *Study) FormatVerifyCommands() string {
	if s.Provenance.Repository == "" {
		return s.VerifyCommand
	}
	return fmt.Sprintf("git clone -- %s study\ncd study\n%s", textfmt.QuoteShellWord(s.Provenance.Repository), s.VerifyCommand)
}

// FormatHeadline returns the headline of a report of items on one line, or "" if it has none.
func FormatHeadline(items []Item) (string, error) {
	p := &page{Study: &Study{Items: items}}
	h, err := p.buildHeadline(items, linker{})
	if h.Verdict != "" && (h.Detail != "" || len(h.Findings) > 1) {
		return h.Verdict, err
	}
	parts := []string{h.Verdict}
	for _, count := range h.VerdictCounts {
		parts = append(parts, textfmt.FormatInteger(count.Count)+" "+count.FormatLabel())
	}
	if h.OmittedCount == 0 || h.VerdictCounts == nil {
		for _, f := range h.Findings {
			parts = append(parts, f.formatLine())
		}
		if h.OmittedCount > 0 && len(h.Findings) > 0 {
			parts = append(parts, "and "+textfmt.FormatInteger(h.OmittedCount)+" more")
		}
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	for index := range len(parts) - 1 {
		parts[index] = strings.TrimSuffix(parts[index], ".")
	}
	return strings.Join(parts, "; "), err
}
