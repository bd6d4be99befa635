package review

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// SheetFile is the file name of the audit sheet.
const SheetFile = "audit-sheet.csv"

// The key is in a sibling of the sheet's directory, so that the auditor can be given that directory.
const auditKeyFile, keyDirectorySuffix = "audit-key.json", "-results"

// Sampling specifies how many of the judge's passes and fails the auditor grades, and the confidence level.
type Sampling struct {
	Passed, Failed int
	Seed           uint64
	Level          float64
}

// Audit compares a person's verdicts with those of the judge and the reviewer.
type Audit struct {
	Status       string // Waiting until every row is graded
	Size, Graded int
	Flags        *table.Table

	// Errors and Judgments are nil if any entry is flagged or none is graded.
	Errors, Judgments *table.Table

	review *Review
	sample []*sampledVerdict
}

// sampledVerdict is a verdict in the audit sample.
type sampledVerdict struct {
	*verdict
	id    string
	truth *bool // the auditor's verdict; nil until graded
}

// RunAudit draws the sample, writes the sheet if it does not exist, and evaluates the entered verdicts.
func (r *Review) RunAudit(ctx context.Context, s Sampling, directory Directory) (*Audit, error) {
	if s.Passed < 1 || s.Failed < 1 {
		return nil, fmt.Errorf("got passed = %d and failed = %d, expected at least 1 of each", s.Passed, s.Failed)
	}
	if err := checkLevel(s.Level); err != nil {
		return nil, err
	}
	a := &Audit{review: r, sample: r.drawSample(s), Status: Waiting}
	if err := a.writeFiles(ctx, s, directory); err != nil {
		return nil, err
	}
	filled, err := readSheet(ctx, directory.Files, directory.joinPath(SheetFile))
	if err != nil {
		return nil, err
	}
	flags := a.readEntries(filled)
	a.Flags, err = buildTable(flags, "id", "detail")
	if flags != nil {
		a.Status = Flagged
	} else if a.Graded == a.Size {
		a.Status = Complete
	}
	if err != nil || flags != nil || a.Graded == 0 {
		return a, err
	}
	return a, a.compareVerdicts(s.Level)
}

func checkLevel(level float64) error {
	if level <= 0 || level >= 1 {
		return fmt.Errorf("level: got %v, expected a fraction between 0 and 1, such as 0.9", level)
	}
	return nil
}

// drawSample samples up to s.Passed passes and s.Failed fails. It shuffles the sample again, because the rarer verdict
// would otherwise come last.
func (r *Review) drawSample(s Sampling) (sample []*sampledVerdict) {
	shuffle := func(purpose string) {
		shuffleKeys := map[*sampledVerdict]string{}
		for _, v := range sample {
			shuffleKeys[v] = computeShuffleKey(s.Seed, purpose, v.run.runKey, v.criterion.name)
		}
		slices.SortFunc(sample, func(a, b *sampledVerdict) int { return cmp.Compare(shuffleKeys[a], shuffleKeys[b]) })
	}
	for i := range r.verdicts {
		sample = append(sample, &sampledVerdict{verdict: &r.verdicts[i]})
	}
	shuffle("draw")
	remaining := map[bool]int{true: s.Passed, false: s.Failed}
	sample = slices.DeleteFunc(sample, func(v *sampledVerdict) bool {
		remaining[v.judge]--
		return remaining[v.judge] < 0
	})
	shuffle("order")
	for i, v := range sample {
		// A spreadsheet does not convert this id to a number or a date, and the hash binds it to this sample.
		v.id = strings.ToUpper(fmt.Sprintf("J%02d-%.4s", i+1, digest.ComputeHex(v.criterion.text+v.text)))
	}
	return sample
}

func (a *Audit) writeFiles(ctx context.Context, s Sampling, directory Directory) error {
	type entry struct {
		ID string `json:"id"`
		runKey
		Criterion string `json:"criterion"`
		Judge     string `json:"judge"`
	}
	var key []entry
	for _, v := range a.sample {
		key = append(key, entry{v.id, v.run.runKey, v.criterion.name, formatVerdict(v.judge)})
	}
	a.Size = len(key)
	keyDirectory := directory // where release 0.1.0 wrote the key
	if !directory.Files.Exists(directory.joinPath(auditKeyFile)) {
		keyDirectory.Dir = filepath.Clean(directory.Dir) + keyDirectorySuffix
	}
	c, err := writeOnceJSON(keyDirectory, auditKeyFile, map[string]any{"seed": s.Seed}, "judgments", key)
	if err != nil {
		return err
	}
	if c != nil {
		return fmt.Errorf("the judge's verdicts, the sizes or the seed have changed since %s was written (line %d), "+
			"and a sample is drawn once; restore them, or for another study choose another --out", c.path, c.line)
	}
	if directory.Files.Exists(directory.joinPath(SheetFile)) {
		return nil
	}
	return writeSheet(ctx, directory.Files, directory.joinPath(SheetFile), a.sample)
}

// readEntries matches the rows of filled to the sample by id, sets the auditor's verdicts, and returns an (id, detail) row
// for each invalid entry.
func (a *Audit) readEntries(filled auditSheet) (flags [][]any) {
	byID := map[string]*sampledVerdict{}
	seen := map[string]bool{}
	for _, v := range a.sample {
		byID[v.id] = v
	}
	for _, row := range filled.rows {
		id := getRowID(row)
		entry := getEnteredVerdict(row)
		problem := ""
		switch v := byID[id]; {
		case id == "" && entry == "":
		case v == nil:
			problem = "this id is not in the sample"
		case seen[id]:
			problem = "this id has two rows"
		case isVerdict(entry):
			v.truth = new(entry == "PASS")
			a.Graded++
		case entry != "":
			problem = fmt.Sprintf("got %s, want PASS, FAIL or a blank", table.QuoteValue(getValue(row, "verdict")))
		}
		seen[id] = true
		if problem != "" {
			flags = append(flags, []any{textfmt.TruncateLine(id, 40), problem})
		}
	}
	for _, v := range a.sample {
		if !seen[v.id] {
			flags = append(flags, []any{v.id, "its row is gone"})
		}
	}
	return flags
}

func (a *Audit) compareVerdicts(level float64) (err error) {
	rates := [][]any{a.computeErrorRate("judge", level, func(v *verdict) bool { return v.judge })}
	if a.review.Status == Complete {
		rates = append(rates, a.computeErrorRate("reviewer", level, func(v *verdict) bool { return v.review.passed }))
	}
	a.Errors, err = buildTable(rates, "grader", "error_rate", "low", "high", "level",
		"judge_passed", "passed_audited", "passed_wrong", "judge_failed", "failed_audited", "failed_wrong")
	if err != nil {
		return err
	}
	var rows [][]any
	for _, v := range a.sample {
		var review any
		if v.review != nil {
			review = formatVerdict(v.review.passed)
		}
		if v.truth != nil {
			rows = append(rows, []any{v.id, v.run.Item, v.run.Arm, v.run.Repeat, v.criterion.name, formatVerdict(v.judge), review, formatVerdict(*v.truth)})
		}
	}
	a.Judgments, err = buildTable(rows, "id", "item", "arm", "repeat", "criterion", "judge", "review", "audit")
	return err
}

// computeErrorRate returns the row of Audit.Errors for grader. It weights the judge's passes and fails by their population
// sizes, and combines their Wilson intervals by Zou and Donner's MOVER. The rate is None if a non-empty stratum has
// no graded entry.
func (a *Audit) computeErrorRate(grader string, level float64, passed func(*verdict) bool) []any {
	var rate, lowerMargin, upperMargin float64
	var counts []any
	known := true
	for _, stratum := range []bool{true, false} {
		var size, errorCount int
		var errors []float64
		for _, v := range a.review.verdicts {
			if v.judge == stratum {
				size++
			}
		}
		for _, v := range a.sample {
			if v.judge != stratum || v.truth == nil {
				continue
			}
			indicator := 0.0
			if passed(v.verdict) != *v.truth {
				indicator = 1
				errorCount++
			}
			errors = append(errors, indicator)
		}
		counts = append(counts, size, len(errors), errorCount)
		if errors == nil {
			known = known && size == 0
			continue
		}
		weight := float64(size) / float64(len(a.review.verdicts))
		stratumRate := stats.ComputeMean(errors)
		low, high := stats.Wilson(stats.SummarizeValues(errors), stats.Scale{Low: 0, High: 1}).ComputeInterval(level)
		rate += weight * stratumRate
		lowerMargin = math.Hypot(lowerMargin, weight*(stratumRate-low))
		upperMargin = math.Hypot(upperMargin, weight*(high-stratumRate))
	}
	if !known {
		return append([]any{grader, nil, nil, nil, level}, counts...)
	}
	return append([]any{grader, rate, rate - lowerMargin, rate + upperMargin, level}, counts...)
}
