package display

import "strings"

// Verdict names the column, or the published item, that contains a verdict.
const Verdict = "verdict"

// fragileSuffix follows a displayed verdict that lost, truncated or unextracted answers could change.
const fragileSuffix = " (fragile)"

// Severity is a verdict's color class. The verdict's text is always displayed as well.
type Severity string

// The severities. Their values are CSS class names in the report.
const (
	SeverityPlain   Severity = "plain" // an unrecognized verdict
	SeverityGood    Severity = "good"
	SeverityBad     Severity = "bad"
	SeverityUnsure  Severity = "unsure"
	SeverityNeutral Severity = "neutral" // nothing was measured
)

// GetSeverity returns the Severity of verdict, ignoring case. It recognizes "pass", "fail" and the verdicts of the
// embedded rules.
func GetSeverity(verdict string) Severity {
	switch strings.ToLower(strings.TrimSuffix(verdict, fragileSuffix)) {
	case "stable", "improvement detected", "better", "pass":
		return SeverityGood
	case "reversed", "decaying", "worse", "fail":
		return SeverityBad
	case "in free drift", "no clear difference detected", "inconclusive (depends on grading)", "inconclusive":
		return SeverityUnsure
	case "unobservable", "pending", "no verdict", "none":
		return SeverityNeutral
	}
	return SeverityPlain
}
