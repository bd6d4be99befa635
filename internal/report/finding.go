package report

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/textfmt"
)

// The optional columns by which a plan describes a result, in its row or in its claim's row of another table.
const (
	statementColumn = "statement" // the claim in words
	measureColumn   = "measure"   // what the score counts, as a plural noun
	betterColumn    = "better"    // "higher" or "lower"
	intervalColumn  = "interval"  // names each of the intervals that consecutive rows give for one estimate
)

// finding is one row of a result or verdict table, formatted as text.
type finding struct {
	Statement, Label string
	Verdict          string
	Severity         display.Severity
	IsFragile        bool
	Size             string   // the estimate, with its unit and direction
	Comparison       string   // the rest of the sentence that Size begins
	Evidence         []string // the interval, n, the threshold and the better direction
	Summary          string   // what the row's summary adds to the other fields
	Link             string

	result display.Result
}

// scoreSummary matches the summary of a difference in score, as opposed to another value.
var scoreSummary = regexp.MustCompile(`^(no clear difference between |.* is (higher|lower) than .* by [\d.e-]+ \()`)

func newFinding(r display.Result) finding {
	f := finding{
		Statement: r.GetText(statementColumn), Label: r.Label, Verdict: r.GetText(display.Verdict),
		Severity: display.GetSeverity(r.GetText(display.Verdict)), IsFragile: r.IsFragile(), Summary: r.Summary, result: r,
	}
	if !r.HasEstimate {
		return f
	}
	if isMeanDifference(r) {
		f.describeDifference()
	} else {
		f.Size = strings.TrimSpace(r.FormatEstimate() + " " + r.GetText(measureColumn))
		f.Evidence = []string{display.FormatIntervalName([]display.Result{r}) + " " + r.FormatInterval()}
	}
	if !r.HasInterval {
		f.Evidence[0] = "no interval"
	}
	f.Evidence[0] = strings.TrimSpace(r.GetText(intervalColumn) + " " + f.Evidence[0])
	if n, ok := r.GetNumber("n"); ok {
		f.Evidence = slices.Insert(f.Evidence, 1, textfmt.FormatCount(int(n), cmp.Or(r.GetText("unit"), "unit")))
	}
	if better := r.GetText(betterColumn); better != "" {
		f.Evidence = append(f.Evidence, better+" is better")
	}
	return f
}

// mergeInterval adds the interval of other to f.Evidence, if other is the same estimate with another named interval.
// It reports whether it did.
func (f *finding) mergeInterval(other finding) bool {
	if other.result.GetText(intervalColumn) == "" || !f.result.HasEstimate || !other.result.HasEstimate ||
		other.Label != f.Label || other.Verdict != f.Verdict || !isZero(other.result.Estimate-f.result.Estimate) {
		return false
	}
	f.Evidence = slices.Insert(f.Evidence, 1, other.result.MarkFragile(other.Evidence[0]))
	return true
}

// formatLine returns f's label, verdict, estimate and interval on one line.
func (f finding) formatLine() string {
	words := []string{f.Label, f.result.MarkFragile(f.Verdict), f.Summary}
	if f.result.HasEstimate {
		words[2] = f.result.FormatEstimate()
	}
	if f.result.HasInterval {
		words = append(words, f.result.FormatInterval())
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// isMeanDifference reports whether r is the difference of two arms' means, with an interval that determines its
// conclusion. That excludes equivalence tests and adjusted p-values.
func isMeanDifference(r display.Result) bool {
	return r.HasInterval && r.GetText("control_mean") != "" && r.GetText("treatment_mean") != "" && r.GetText("margin") == "" && r.GetText("p_adjusted") == ""
}

// excludesReference reports whether r's interval excludes the value that its estimate is compared with.
func excludesReference(r display.Result) bool {
	return r.HasInterval && (r.Low > r.ReferenceValue || r.High < r.ReferenceValue)
}

// describeDifference sets the fields of a finding for which isMeanDifference is true.
func (f *finding) describeDifference() {
	r := f.result
	unit := newScoreUnit(r)
	f.Size = unit.formatDifference(r.Estimate)
	if !excludesReference(r) {
		f.Size = "No clear difference: " + f.Size
	}
	control, _ := r.GetNumber("control_mean")
	treatment, _ := r.GetNumber("treatment_mean")
	conjunction := "than"
	if isZero(r.Estimate) {
		conjunction = "as"
	}
	isScore := scoreSummary.MatchString(r.Summary)
	quantity := "on average"
	if isScore && !unit.isCount {
		quantity = "average score"
	}
	f.Comparison = fmt.Sprintf("%s in arm “%s” (%s) %s in “%s” (%s)", quantity, cmp.Or(r.GetText("treatment"), "treatment"), unit.formatMean(treatment, r),
		conjunction, cmp.Or(r.GetText("control"), "control"), unit.formatMean(control, r))
	f.Evidence = []string{fmt.Sprintf("%s %s to %s", display.FormatIntervalName([]display.Result{r}), unit.formatSigned(r.Low), unit.appendShortName(unit.formatSigned(r.High)))}
	if unit.scale != "" {
		f.Evidence = append(f.Evidence, unit.scale)
	}
	if threshold, ok := r.GetNumber("threshold"); ok {
		f.Evidence = append(f.Evidence, "threshold "+unit.appendShortName(unit.formatMagnitude(threshold)))
	}
	if r.GetText("looks") != "" {
		f.Evidence = append(f.Evidence, fmt.Sprintf("corrected for stopping at look %s of %s (%s)", r.GetText("look"), r.GetText("looks"), r.GetText("stopped")))
	}
	if r.GetText(measureColumn) != "" || isScore {
		f.Summary = r.GetText("note")
	}
}

// scoreUnit formats values on a result's scale.
type scoreUnit struct {
	name      string // "" if the unit is unknown
	scale     string // describes the range of a score in points
	isCount   bool   // name is a plural noun that takes "more" and "fewer"
	isPercent bool
}

func newScoreUnit(r display.Result) scoreUnit {
	low, hasLow := r.GetNumber("scale_low")
	high, hasHigh := r.GetNumber("scale_high")
	switch {
	case hasLow && low == 0 && high == 1:
		return scoreUnit{name: "percentage points", isPercent: true}
	case r.GetText(measureColumn) != "":
		return scoreUnit{name: r.GetText(measureColumn), isCount: true}
	case hasLow && hasHigh:
		return scoreUnit{name: "points", scale: fmt.Sprintf("scale %g to %g", low, high)}
	}
	return scoreUnit{}
}

func isZero(x float64) bool { return math.Abs(x) < 1e-12 }

func (u scoreUnit) scaleValue(x float64) float64 {
	if u.isPercent {
		return 100 * x
	}
	return x
}

// countDecimals returns the number of decimals that shows x with two significant digits.
func countDecimals(x float64) int {
	if isZero(x) {
		return 0
	}
	return max(0, 1-int(math.Floor(math.Log10(math.Abs(x))+1e-9)))
}

func (u scoreUnit) formatMagnitude(x float64) string {
	x = math.Abs(u.scaleValue(x))
	return strconv.FormatFloat(x, 'f', countDecimals(x), 64)
}

func (u scoreUnit) formatSigned(x float64) string {
	switch {
	case isZero(x):
		return "0"
	case x < 0:
		return "−" + u.formatMagnitude(x)
	}
	return "+" + u.formatMagnitude(x)
}

func (u scoreUnit) appendName(number string) string { return strings.TrimSpace(number + " " + u.name) }

// appendShortName is like appendName, but shortens "percentage points" to "points".
func (u scoreUnit) appendShortName(number string) string {
	return strings.TrimSpace(number + " " + strings.TrimPrefix(u.name, "percentage "))
}

// formatDifference returns text such as "25 fewer words" or "8.3 percentage points higher".
func (u scoreUnit) formatDifference(x float64) string {
	switch size := u.formatMagnitude(x); {
	case isZero(x):
		return "the same"
	case u.isCount && x > 0:
		return u.appendName(size + " more")
	case u.isCount:
		return u.appendName(size + " fewer")
	case x > 0:
		return u.appendName(size) + " higher"
	default:
		return u.appendName(size) + " lower"
	}
}

// formatMean formats an arm's mean with as many decimals as r's estimate, or its upper limit if the estimate is zero.
func (u scoreUnit) formatMean(mean float64, r display.Result) string {
	reference := r.Estimate
	if isZero(reference) {
		reference = r.High
	}
	text := strconv.FormatFloat(u.scaleValue(mean), 'f', countDecimals(u.scaleValue(reference)), 64)
	if u.isPercent {
		return text + "%"
	}
	return text
}
