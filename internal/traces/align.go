package traces

import (
	"cmp"
	"fmt"
	"hash/crc64"
	"slices"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// rowIdentity contains the fields that determine a row's item, arm, model and repeat. These are resolved after every
// file is read.
type rowIdentity struct {
	id, source, task                    string
	item, arm, model                    string
	repeat                              int
	variant                             table.Dict
	questionChecksum, targetChecksum    uint64 // checksums; 0 for an empty value
	hasFailed, isScored                 bool
	hasExplicitRepeat, isUniqueRequired bool
}

func newRowIdentity(a *attempt, source string) rowIdentity {
	checksum := func(s string) uint64 { return crc64.Checksum([]byte(s), crc64.MakeTable(crc64.ISO)) }
	return rowIdentity{
		id: a.id, source: source, task: a.task, item: a.Item, arm: a.Arm, model: a.Model, repeat: a.Repeat, variant: a.variant,
		questionChecksum: checksum(a.question), targetChecksum: checksum(table.FormatValue(a.Target)),
		hasFailed: a.failure != "", isScored: a.Score != nil, hasExplicitRepeat: a.hasExplicitRepeat, isUniqueRequired: a.isUniqueRequired,
	}
}

// alignRows makes rows from different files comparable. It removes duplicate attempts, assigns one item to each question
// and one arm to each configuration, and numbers the repeats.
func (l *loader) alignRows(rows *table.Table) (*table.Table, error) {
	if retainedRows := l.dropDuplicates(); len(retainedRows) < rows.Len() {
		rows = rows.TakeRows(retainedRows)
	}
	fillModels(l.rows.identities)
	l.separateTasks()
	separateVariants(l.rows.identities)
	if err := l.numberRepeats(); err != nil {
		return nil, err
	}
	for name, get := range map[string]func(*rowIdentity) any{
		"item":   func(r *rowIdentity) any { return r.item },
		"arm":    func(r *rowIdentity) any { return r.arm },
		"model":  func(r *rowIdentity) any { return r.model },
		"repeat": func(r *rowIdentity) any { return int64(r.repeat) },
	} {
		values := make([]any, len(l.rows.identities))
		for i := range values {
			if value := get(&l.rows.identities[i]); value != "" {
				values[i] = value
			}
		}
		column, err := table.FromValues(values)
		if err != nil {
			return nil, err
		}
		if rows, err = rows.WithColumn(name, column); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// dropDuplicates removes attempts that occur in several files, as after a retry or an export. It retains the last
// copy, unless an earlier one isPreferredTo it, and returns the indices of the retained rows.
func (l *loader) dropDuplicates() (retainedRows []int) {
	all := l.rows.identities
	best := map[string]int{}
	for i, r := range all {
		if before, seen := best[r.id]; !seen || !all[before].isPreferredTo(r) {
			best[r.id] = i
		}
	}
	l.rows.identities = make([]rowIdentity, 0, len(all))
	for i, r := range all {
		if other := all[best[r.id]].source; r.id != "" && other != r.source {
			l.emitWarning(fmt.Sprintf("%s: attempts that are also in %s are taken from there, and counted once", r.source, other))
			continue
		}
		retainedRows = append(retainedRows, i)
		l.rows.identities = append(l.rows.identities, r)
	}
	return retainedRows
}

func (r rowIdentity) isPreferredTo(other rowIdentity) bool {
	return r.isScored && !other.isScored || !r.hasFailed && other.hasFailed
}

// fillModels sets the model of each failed row that has none, if its arm has exactly one model, so that the failure
// counts against that model.
func fillModels(rows []rowIdentity) {
	models := map[string][]string{}
	for _, r := range rows {
		if known := models[r.arm]; r.model != "" && len(known) < 2 && !slices.Contains(known, r.model) {
			models[r.arm] = append(known, r.model)
		}
	}
	for i, r := range rows {
		if r.model == "" && r.hasFailed && len(models[r.arm]) == 1 {
			rows[i].model = models[r.arm][0]
		}
	}
}

// separateTasks prefixes each item with its task, as in "gsm8k/7", if tasks use the same ids for different questions.
// Tasks with the same questions share their items.
func (l *loader) separateTasks() {
	var tasks []string
	items := map[string]map[string]rowIdentity{}
	for _, r := range l.rows.identities {
		if r.task == "" {
			continue
		}
		if items[r.task] == nil {
			tasks = append(tasks, r.task)
			items[r.task] = map[string]rowIdentity{}
		}
		if first, seen := items[r.task][r.item]; !seen {
			items[r.task][r.item] = r
		} else if !isSameQuestion(first, r) {
			l.emitWarning(fmt.Sprintf(`%s and %s give the same ids to different questions, so pairs would not match; was the data shuffled? Try item = "prompt"`, first.source, r.source))
		}
	}
	var families []string
	family := map[string]string{}
	for _, task := range tasks {
		i := slices.IndexFunc(families, func(other string) bool { return haveSameQuestions(items[task], items[other]) })
		if i < 0 {
			i = len(families)
			families = append(families, task)
		}
		family[task] = families[i]
	}
	for i, r := range l.rows.identities {
		if r.task != "" && len(families) > 1 {
			l.rows.identities[i].item = family[r.task] + "/" + r.item
		}
	}
}

func isSameQuestion(a, b rowIdentity) bool {
	return a.questionChecksum == b.questionChecksum || a.targetChecksum != 0 && a.targetChecksum == b.targetChecksum
}

func haveSameQuestions(a, b map[string]rowIdentity) bool {
	for item, r := range a {
		if other, shared := b[item]; shared && !isSameQuestion(r, other) {
			return false
		}
	}
	return true
}

// separateVariants renames runs that have the same arm and model but different settings. It appends to the arm only
// the settings that distinguish them: "sums" and "sums(cot=true)".
func separateVariants(rows []rowIdentity) {
	type run struct {
		arm, model string
		variant    table.Dict
		label      []string
	}
	type runKey struct{ source, arm, model, variant string }
	runs := map[runKey]*run{}
	byArm := map[string][]*run{}
	runByRow := make([]*run, len(rows))
	var variant string
	for i, r := range rows {
		if i == 0 || len(r.variant) == 0 || len(r.variant) != len(rows[i-1].variant) || &r.variant[0] != &rows[i-1].variant[0] {
			variant = table.FormatValue(r.variant)
		}
		lookupKey := runKey{r.source, r.arm, r.model, variant}
		if runs[lookupKey] == nil {
			runs[lookupKey] = &run{arm: r.arm, model: r.model, variant: r.variant}
			byArm[r.arm] = append(byArm[r.arm], runs[lookupKey])
		}
		runByRow[i] = runs[lookupKey]
	}
	for _, group := range byArm {
		countDistinct := func(key string) int {
			seen := map[[3]string]bool{}
			for _, r := range group {
				seen[[3]string{r.model, strings.Join(r.label, ","), formatSetting(r.variant, key)}] = true
			}
			return len(seen)
		}
		distinctCount := countDistinct("")
		testedKeys := map[string]bool{}
		for _, candidate := range group {
			for _, e := range candidate.variant {
				if testedKeys[e.Key] || distinctCount == len(group) {
					continue
				}
				testedKeys[e.Key] = true
				if n := countDistinct(e.Key); n > distinctCount {
					distinctCount = n
					for _, r := range group {
						r.label = append(r.label, formatSetting(r.variant, e.Key))
					}
				}
			}
		}
	}
	for i, r := range runByRow {
		if label := slices.DeleteFunc(slices.Clone(r.label), func(s string) bool { return s == "" }); len(label) > 0 {
			rows[i].arm += "(" + strings.Join(label, ", ") + ")"
		}
	}
}

// formatSetting formats the setting key as "key=value", or returns "" if it is unset. A long or multi-line value is
// replaced by its fingerprint.
func formatSetting(variant table.Dict, key string) string {
	value, _ := variant.Get(key)
	formatted := table.FormatValue(value)
	if key == "" || formatted == "" {
		return ""
	}
	if len(formatted) > 40 || strings.Contains(formatted, "\n") {
		formatted = record.ComputeFingerprint(formatted)[:8]
	}
	return key + "=" + formatted
}

// numberRepeats numbers the attempts of each item, arm and model from 0. A log's repeat numbers are retained unless
// they conflict.
func (l *loader) numberRepeats() error {
	last := map[[3]string]*rowIdentity{}
	for i := range l.rows.identities {
		r := &l.rows.identities[i]
		key := [3]string{r.item, r.arm, r.model}
		previous := last[key]
		last[key] = r
		if previous == nil || r.hasExplicitRepeat {
			continue
		}
		r.repeat = max(r.repeat, previous.repeat+1)
		switch {
		case l.options.ShouldNumberRepeats:
		case r.isUniqueRequired:
			return newDuplicateRowError(previous, r)
		case previous.source != r.source:
			l.emitWarning(`several files have the same item, arm and model, and count as repeats; to compare the files, load with arm = "source"`)
		}
	}
	return nil
}

// newDuplicateRowError returns the error for two table rows with the same item, arm and model, which may be repeats, duplicates
// or different conditions.
func newDuplicateRowError(first, second *rowIdentity) error {
	location := cmp.Or(second.source, "the table")
	if first.source != second.source {
		location = first.source + " and " + second.source
	}
	return fmt.Errorf(`item %q occurs twice with the same arm and model in %s; pass the column that distinguishes the rows, `+
		`as in arm = "condition" or repeat = "trial", or pass number_repeats = True if they are repeats`, second.item, location)
}
