package review

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"evalsh/internal/record"
)

var defaultSampling = Sampling{Passed: 15, Failed: 15, Seed: 5, Level: 0.95}

// newLenientReview returns a review of 144 judgments, of which the judge passed 120.
func newLenientReview(t *testing.T) (*Review, Directory) {
	directory := newTempDirectory(t)
	fixtures := newStudy(12)
	for _, fixture := range fixtures[24:] {
		fixture.judgments[1].Score = record.ScoreVerdict(true)
	}
	return mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, directory)), directory
}

// rewriteSheet applies change to the sheet's rows, and saves it with semicolons, CRLF and a byte order mark, as Excel does
// in European locales.
func rewriteSheet(f Directory, change func(rows [][]string) [][]string) {
	rows := mustSucceed(csv.NewReader(strings.NewReader(strings.TrimPrefix(f.mustReadFile(SheetFile), "\uFEFF"))).ReadAll())
	saved := bytes.NewBufferString("\uFEFF")
	w := csv.NewWriter(saved)
	w.Comma = ';'
	w.UseCRLF = true
	mustSucceed(0, w.WriteAll(append(rows[:1:1], change(rows[1:])...)))
	f.mustWriteFile(SheetFile, saved.String())
}

const verdictCell = 4

// fillSheet fills the sheet with the judge's verdicts. passes and fails are the numbers of leading PASS and FAIL
// verdicts to invert.
func fillSheet(a *Audit, f Directory, passes, fails int) {
	remaining := map[bool]int{true: passes, false: fails}
	rewriteSheet(f, func(rows [][]string) [][]string {
		for i, v := range a.sample {
			remaining[v.judge]--
			rows[i][verdictCell] = " " + strings.ToLower(formatVerdict(v.judge != (remaining[v.judge] >= 0)))
		}
		slices.Reverse(rows)
		return append(rows, make([]string, 6))
	})
}

func assertClose(t *testing.T, got any, expected float64) {
	t.Helper()
	if x, _ := got.(float64); !(math.Abs(x-expected) < 1e-6) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func formatVerdictInitials(sample []*sampledVerdict) (verdicts string) {
	for _, v := range sample {
		verdicts += formatVerdict(v.judge)[:1]
	}
	return verdicts
}

func TestDrawSample_BalancesAndShufflesVerdicts(t *testing.T) {
	r, _ := newLenientReview(t)
	drawn := formatVerdictInitials(r.drawSample(defaultSampling))
	assertEqual(t, strings.Count(drawn, "P") == 15 && strings.Count(drawn, "F") == 15, true)
	assertEqual(t, formatVerdictInitials(r.drawSample(defaultSampling)), drawn)
	assertEqual(t, strings.Count(formatVerdictInitials(r.drawSample(Sampling{Passed: 30, Failed: 30})), "F"), 24)
	assertEqual(t, strings.Count(formatVerdictInitials(r.drawSample(Sampling{Passed: 3, Failed: 5})), "F"), 5)
	cases := map[string]bool{}
	for _, v := range r.drawSample(defaultSampling) {
		cases[v.run.Item] = true
	}
	assertEqual(t, len(cases) >= 8, true) // judgments are drawn, not whole cases
	var trailingFailCount, treated int
	for seed := range uint64(100) {
		sample := r.drawSample(Sampling{Passed: 15, Failed: 15, Seed: seed})
		trailingFailCount += strings.Count(formatVerdictInitials(sample)[20:], "F")
		if sample[0].run.Arm == "treated" {
			treated++
		}
	}
	if treated < 30 || treated > 70 { // four standard deviations
		t.Errorf("sheets that start with a treatment row: got %d of 100, expected 30 to 70", treated)
	}
	if trailingFailCount < 440 || trailingFailCount > 560 {
		t.Errorf("fail verdicts in trailing rows: got %d of 1,000, expected 440 to 560", trailingFailCount)
	}
}

func TestRunAudit_WeightsErrorRatesByStratum(t *testing.T) {
	r, directory := newLenientReview(t)
	a := mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	assertEqual(t, a.Status == Waiting && a.Errors == nil, true)
	fillSheet(a, directory, 1, 6)
	filled := directory.mustReadFile(SheetFile)

	a = mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	assertEqual(t, a.Status+formatColumn(a.Errors, "grader"), "complete[judge]")
	assertEqual(t, directory.mustReadFile(SheetFile), filled)
	judge := mustSucceed(a.Errors.GetRow(0))
	assertClose(t, getValue(judge, "error_rate"), 120./144*1/15+24./144*6/15) // 12.2%, where 7 of 30 is 23.3%
	// MOVER on statsmodels' proportion_confint(1, 15, method="wilson") and (6, 15).
	assertClose(t, getValue(judge, "low"), 0.06551134)
	assertClose(t, getValue(judge, "high"), 0.3193271)
	// The same by Wilson's formula at 90%.
	assertClose(t, getValue(mustSucceed(mustSucceed(r.RunAudit(t.Context(), Sampling{15, 15, 5, 0.9}, directory)).Errors.GetRow(0)), "high"), 0.2794715)
	assertEqual(t, strings.Count(formatColumn(a.Judgments, "audit"), "PASS"), 14+6)

	// A reviewer who passes every judgment is wrong on the 1 overturned pass and the 9 true fails.
	r.Status = Complete
	for i := range r.verdicts {
		r.verdicts[i].review = &reviewVerdict{passed: true}
	}
	assertClose(t, getValue(mustSucceed(mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory)).Errors.GetRow(1)), "error_rate"), 120./144*1/15+24./144*9/15)

	_, err := r.RunAudit(t.Context(), Sampling{15, 15, 6, 0.95}, directory)
	assertErrorContains(t, err, "a sample is drawn once")
}

func TestRunAudit_OmitsComparisonOnInvalidEntry(t *testing.T) {
	for expected, corrupt := range map[string]func([][]string) [][]string{
		"want PASS, FAIL or a blank": func(rows [][]string) [][]string { rows[1][verdictCell] = "yes"; return rows },
		"two rows":                   func(rows [][]string) [][]string { return append(rows, rows[1]) },
		"is gone":                    func(rows [][]string) [][]string { return rows[:29] },
		"not in the sample":          func(rows [][]string) [][]string { rows[1][0] = "J02-OLD"; return rows },
	} {
		r, directory := newLenientReview(t)
		mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
		rewriteSheet(directory, func(rows [][]string) [][]string { rows[0][verdictCell] = "PASS"; return corrupt(rows) })
		a := mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
		assertEqual(t, a.Status, Flagged)
		assertEqual(t, a.Errors, nil)
		assertEqual(t, a.Judgments, nil)
		if detail := formatColumn(a.Flags, "detail"); !strings.Contains(detail, expected) {
			t.Errorf("detail: got %s, expected %q", detail, expected)
		}
		_, err := a.EstimateCorrected("untreated", "treated", 0.9)
		assertErrorContains(t, err, "bad entries")
	}
}

func TestRunAudit_LeavesRateUnknownForUnauditedStratum(t *testing.T) {
	r, directory := newLenientReview(t)
	mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	rewriteSheet(directory, func(rows [][]string) [][]string { rows[0][verdictCell] = "PASS"; return rows })
	a := mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	assertEqual(t, a.Status+formatColumn(a.Errors, "error_rate"), "waiting[<nil>]")
}

func TestEstimateCorrected_EqualsAuditedEffectAfterFullAudit(t *testing.T) {
	directory := newTempDirectory(t)
	fixtures := newStudy(2)
	for _, fixture := range fixtures {
		fixture.judgments[1].Weight = 3
		fixture.judgments = append(fixture.judgments, record.Judgment{Criterion: "fired", Weight: 5, Score: record.ScoreVerdict(true)})
	}
	r := mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, directory))
	sample := mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory)).sample
	rewriteSheet(directory, func(rows [][]string) [][]string {
		for i, v := range sample {
			rows[i][verdictCell] = formatVerdict(v.judge || v.run.Arm == "treated")
		}
		return rows
	})
	a := mustSucceed(r.RunAudit(t.Context(), defaultSampling, directory))
	row := mustSucceed(mustSucceed(a.EstimateCorrected("untreated", "treated", 0.9)).GetRow(0))
	widerRow := mustSucceed(mustSucceed(a.EstimateCorrected("untreated", "treated", 0.99)).GetRow(0))
	assertEqual(t, getValue(widerRow, "low").(float64) < getValue(row, "low").(float64), true)
	assertClose(t, getValue(row, "estimate"), 0.75)
	assertClose(t, getValue(row, "uncorrected"), 0)
	assertEqual(t, getValue(row, "low").(float64) < 0.75 && getValue(row, "high").(float64) > 0.75, true)
}

func TestWriteSheet_EscapesFormulasAndSplitsLongCells(t *testing.T) {
	directory := newTempDirectory(t)
	fixtures := newStudy(1)
	fixtures[0].Output = `=HYPERLINK("x")`
	fixtures[1].Output = strings.Repeat("😀", 40_000)
	mustSucceed(mustSucceed(RunBlindReview(t.Context(), buildRecords(fixtures), Blinding{}, nil, directory)).RunAudit(t.Context(), defaultSampling, directory))
	page, marked := strings.CutPrefix(directory.mustReadFile(SheetFile), "\uFEFF")
	assertEqual(t, marked, true)
	for _, cell := range slices.Concat(mustSucceed(csv.NewReader(strings.NewReader(page)).ReadAll())...) {
		assertEqual(t, strings.HasPrefix(cell, "=") || 2*len([]rune(cell)) > 32_767, false)
	}
	var answers []string
	for _, row := range mustSucceed(readSheet(t.Context(), directory.Files, SheetFile)).rows {
		answers = append(answers, joinCells(row, "answer"))
	}
	assertEqual(t, slices.Contains(answers, fixtures[0].Output) && slices.Contains(answers, fixtures[1].Output), true)
}

func TestAuditSession_SavesAfterEachVerdict(t *testing.T) {
	directory := newTempDirectory(t)
	directory.mustWriteFile(SheetFile, "id,request,criterion,answer,verdict,notes\nJ1,r,c,\"\x1b[2J\n[p]ass\",,mine\nJ2,r,c,a,FAIL,\nJ3,r,c,a,maybe,\nJ4,r,c,a,,\n")
	runSession := func(keys string) (screen, verdicts string) {
		var out strings.Builder
		assertEqual(t, AuditSession{directory.Files, SheetFile, iotest.DataErrReader(strings.NewReader(keys)), &out, 80}.Run(t.Context()), nil)
		s := mustSucceed(readSheet(t.Context(), directory.Files, SheetFile))
		return out.String(), fmt.Sprint(formatColumn(s.Table, "verdict"), getText(s.rows[0], "notes"))
	}
	screen, verdicts := runSession("xP\x03f")
	assertEqual(t, verdicts, "[PASS FAIL maybe <nil>]mine")
	assertEqual(t, !strings.Contains(screen, "\x1b") && strings.Contains(screen, "│ [p]ass") && strings.Contains(screen, "2 of 4 graded"), true)
	_, verdicts = runSession("\x1b[F")
	assertEqual(t, verdicts, "[PASS FAIL maybe <nil>]mine")
	_, verdicts = runSession("bpsf")
	assertEqual(t, verdicts, "[PASS PASS maybe FAIL]mine")
}
