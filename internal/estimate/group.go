package estimate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"evalsh/internal/stats"
)

// control and treatment are the arm indices. A statistic of one arm uses only control.
const control, treatment = 0, 1

// group contains the records of one by group, sorted into a cell for each item and arm.
type group struct {
	*frame
	scale stats.Scale
	// rows contains the row indices in cell order; cell c is rows[startOffsets[c]:startOffsets[c+1]].
	rows, startOffsets []int
	// means contains the mean of each cell's valid records, and cellFlags the union of its records' flags.
	means     []float64
	cellFlags []statusFlags
	// itemClusters contains each item's cluster, or is nil.
	itemClusters []int32
	counts       [2]statusCounts
	// armIndexByCode merges the codes of frame.arms into the two sides of a contrast. It is nil elsewhere.
	armIndexByCode []uint32
}

// statusCounts contains one arm's record counts and the range of its valid values.
type statusCounts struct {
	attemptedCount, lostCount, excludedCount, truncatedCount, unextractedCount, emptyCount int
	minValue, maxValue                                                                     float64
}

func (t statusCounts) countValidRecords() int {
	return t.attemptedCount - t.lostCount - t.excludedCount
}

func (g *group) countItems() int { return len(g.startOffsets) / 2 }

func (g *group) getCellRows(item, armIndex int) []int {
	return g.rows[g.startOffsets[2*item+armIndex]:g.startOffsets[2*item+armIndex+1]]
}

// listRows returns the row indices of one arm.
func (g *group) listRows(armIndex int) (rows []int) {
	for item := range g.countItems() {
		rows = append(rows, g.getCellRows(item, armIndex)...)
	}
	return rows
}

// groupBuffers is reused between groups. itemIndices and runs are indexed by code, and are all zero between uses.
type groupBuffers struct {
	itemIndices  []int32 // the item's index in its group, plus one
	lastRowByRun []int   // the index of the last row with this run code, plus one

	// These have one element for each row of the group.
	cells       []int32
	codes, arms []uint32
	values      []float64
	flags       []statusFlags
}

// gatherRows copies the given rows of column into buffer, or zeros if column is nil. A group's rows are not
// contiguous, and a separate loop lets the CPU overlap their cache misses.
func gatherRows[T any](buffer *[]T, column []T, rows []int) []T {
	gathered := slices.Grow((*buffer)[:0], len(rows))[:len(rows)]
	*buffer = gathered
	if column == nil {
		clear(gathered)
		return gathered
	}
	for i, row := range rows {
		gathered[i] = column[row]
	}
	return gathered
}

// buildGroup sorts a by group's rows into cells and validates them. It retains the rows of arms; if arms is empty, it
// assigns every row to control.
func (f *frame) buildGroup(rows []int, arms ...arm) (*group, error) {
	s := f.bufferPool.Get().(*groupBuffers)
	g := &group{frame: f}
	g.sortIntoCells(rows, arms, s)
	if err := cmp.Or(g.checkStoppingAllowed(), g.checkArmModels(), g.checkRuns(s), g.checkIndependentRows(), g.checkPooling(), g.readClusters(), g.summarizeCells(s)); err != nil {
		return nil, err
	}
	f.bufferPool.Put(s)
	return g, nil
}

// sortIntoCells sets g.rows and g.startOffsets by a counting sort, which preserves the order of appearance of items
// and runs.
func (g *group) sortIntoCells(rows []int, arms []arm, s *groupBuffers) {
	cells, itemIndices := gatherRows(&s.cells, nil, rows), s.itemIndices
	items, armCodes := gatherRows(&s.codes, g.items.IDs, rows), gatherRows(&s.arms, g.arms.IDs, rows)
	if g.armIndexByCode != nil {
		for i, code := range armCodes {
			armCodes[i] = g.armIndexByCode[code]
		}
	}
	rowsAreItems := g.items.isColumnAbsent()
	var codes [2]uint32
	for armIndex, a := range arms {
		codes[armIndex] = uint32(a.code)
	}
	sizes := make([]int, 2, 2+2*min(len(rows), len(itemIndices)))
	for i, item := range items {
		armIndex := control
		if code := armCodes[i]; code != codes[control] {
			armIndex = treatment
			if code != codes[treatment] {
				cells[i] = -1
				continue
			}
		}
		if itemIndices[item] == 0 || rowsAreItems {
			itemIndices[item] = int32(len(sizes) / 2)
			sizes = append(sizes, 0, 0)
		}
		cells[i] = 2*(itemIndices[item]-1) + int32(armIndex)
		sizes[cells[i]+2]++
	}
	for c := 2; c < len(sizes); c++ {
		sizes[c] += sizes[c-1]
	}
	sorted := make([]int, sizes[len(sizes)-1])
	for i, c := range cells {
		if c >= 0 {
			sorted[sizes[c+1]] = rows[i]
			sizes[c+1]++
			itemIndices[items[i]] = 0
		}
	}
	g.rows, g.startOffsets = sorted, sizes[:len(sizes)-1]
}

// checkArmModels returns an error if the rows of one arm come from several models. The two arms may differ in model.
func (g *group) checkArmModels() error {
	if g.partition.models.countCodes() == 1 {
		return nil
	}
	for armIndex := range 2 {
		if err := g.partition.checkModels(g.listRows(armIndex)); err != nil {
			return err
		}
	}
	return nil
}

func (g *group) checkRuns(s *groupBuffers) error {
	hasRepeatColumn := g.table.HasColumn("repeat")
	if g.layout.allowsUnnumberedRuns && !hasRepeatColumn {
		return nil
	}
	seen, runs := s.lastRowByRun, gatherRows(&s.codes, g.runs.IDs, g.rows)
	for c := range len(g.startOffsets) - 1 {
		for i, end := g.startOffsets[c], g.startOffsets[c+1]; i < end; i++ {
			if earlier := seen[runs[i]] - 1; earlier >= g.startOffsets[c] {
				return g.newDuplicateError(g.rows[earlier], g.rows[i], hasRepeatColumn)
			}
			seen[runs[i]] = i + 1
		}
	}
	for _, run := range runs {
		seen[run] = 0
	}
	return nil
}

func (g *group) newDuplicateError(first, second int, hasRepeatColumn bool) error {
	var shared []string
	for _, name := range filterColumns(g.table, slices.Concat([]string{g.layout.itemColumn, g.layout.armColumn}, g.runColumns)) {
		shared = append(shared, name+" "+quoteCellValue(g.table, name, first))
	}
	hint := "add the column that distinguishes them to by"
	for _, name := range filterColumns(g.table, g.table.GetColumnNames(), g.options.Value) {
		if text, ok := getCellValue(g.table, name, first).(string); ok && len(text) < 40 && text != getCellValue(g.table, name, second) {
			hint += fmt.Sprintf(" (they differ in %q)", name)
			break
		}
	}
	switch counters := g.table.FilterColumnNames(repeatColumns...); {
	case hasRepeatColumn:
		hint += ", or remove copies with distinct()"
	case len(counters) > 0:
		hint += fmt.Sprintf(", or, if they are repeats, say so with rename(repeat = %q)", counters[0])
	default:
		hint += `, or, if they are repeats, number them in a column named "repeat", as with t.derive(repeat = list(range(len(t))))`
	}
	return fmt.Errorf("rows %d and %d both have %s; %s", first, second, strings.Join(shared, ", "), hint)
}

func (g *group) readClusters() error {
	if g.clusters.isColumnAbsent() {
		return nil
	}
	g.itemClusters = make([]int32, g.countItems())
	for item := range g.itemClusters {
		rows := g.rows[g.startOffsets[2*item]:g.startOffsets[2*item+2]]
		cluster := g.clusters.getCode(rows[0])
		if i := slices.IndexFunc(rows, func(row int) bool { return g.clusters.getCode(row) != cluster }); i >= 0 {
			name := g.options.Cluster
			return fmt.Errorf("item %s is in two clusters, %s and %s, expected one value of %s per item", quoteCellValue(g.table, g.layout.itemColumn, rows[0]),
				quoteCellValue(g.table, name, rows[0]), quoteCellValue(g.table, name, rows[i]), name)
		}
		g.itemClusters[item] = int32(cluster)
	}
	return nil
}

// summarizeCells sets g.scale, g.means, g.cellFlags and g.counts. It returns an error for a value that is not on
// g.scale.
func (g *group) summarizeCells(s *groupBuffers) error {
	if len(g.rows) == 0 {
		return nil
	}
	scored := max(0, slices.IndexFunc(g.rows, func(row int) bool { return g.outcomes.flags[row]&(flagUnscored|flagEmpty) == 0 }))
	g.scale = g.scales.getScale(g.rows[scored])
	g.means, g.cellFlags = make([]float64, len(g.startOffsets)-1), make([]statusFlags, len(g.startOffsets)-1)
	for armIndex := range g.counts {
		g.counts[armIndex] = statusCounts{minValue: math.Inf(1), maxValue: math.Inf(-1)}
	}
	values := gatherRows(&s.values, g.outcomes.values, g.rows)
	all := gatherRows(&s.flags, g.outcomes.flags, g.rows)
	hasSingleScale := g.scales.ids == nil
	var validValues []float64
	for c := range g.means {
		t := &g.counts[c%2]
		validValues = validValues[:0]
		for i, end := g.startOffsets[c], g.startOffsets[c+1]; i < end; i++ {
			x, m := values[i], all[i]
			t.addRecord(m)
			g.cellFlags[c] |= m
			if m&flagUnscored != 0 {
				continue
			}
			if m&flagEmpty != 0 {
				x = g.getZeroScore()
			}
			validValues = append(validValues, x)
			if x < t.minValue || x > t.maxValue || !hasSingleScale {
				t.minValue, t.maxValue = min(t.minValue, x), max(t.maxValue, x)
				if err := g.checkScale(g.rows[i]); err != nil {
					return err
				}
			}
		}
		g.means[c] = stats.ComputeMean(validValues)
	}
	return nil
}

func (t *statusCounts) addRecord(m statusFlags) {
	t.attemptedCount++
	if m != 0 {
		t.lostCount += int(m & flagLost / flagLost)
		t.excludedCount += int(m & flagExcluded / flagExcluded)
		t.truncatedCount += int(m & flagTruncated / flagTruncated)
		t.unextractedCount += int(m & flagUnextracted / flagUnextracted)
		t.emptyCount += int(m & flagEmpty / flagEmpty)
	}
}

func (g *group) checkScale(row int) error {
	if g.outcomes.flags[row]&flagEmpty != 0 {
		return nil // the record has no value, and no grader declared its scale
	}
	s, x := g.scale, g.outcomes.values[row]
	if rowScale := g.scales.getScale(row); rowScale != s {
		return fmt.Errorf("the scores are on two scales, (%v, %v) and (%v, %v); add the column that distinguishes them to by", s.Low, s.High, rowScale.Low, rowScale.High)
	}
	if x < s.Low-tolerance || x > s.High+tolerance {
		return fmt.Errorf("column %q has %v in row %d, outside the scale (%v, %v); correct the value, or pass scale = (low, high)",
			g.options.Value, x, row, s.Low, s.High)
	}
	return nil
}

// getSaturation returns "top" or "bottom" if all valid records of the first armCount arms are at that end of the
// scale, and otherwise "".
func (g *group) getSaturation(armCount int) string {
	minValue, maxValue := math.Inf(1), math.Inf(-1)
	for _, t := range g.counts[:armCount] {
		if t.countValidRecords() == 0 {
			return ""
		}
		minValue, maxValue = min(minValue, t.minValue), max(maxValue, t.maxValue)
	}
	switch {
	case minValue >= g.scale.High-tolerance:
		return "top"
	case maxValue <= g.scale.Low+tolerance:
		return "bottom"
	}
	return ""
}
