package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/stats"
	"evalsh/internal/table"
)

const maxCells = 256

// Factorial contains the arguments of FitFactorial.
type Factorial struct {
	Factors []string
	// Within names a factor at each of whose levels the other factors' effects are also estimated.
	Within string
	// Reference maps a factor to its reference level, which is otherwise its first.
	Reference    table.Dict
	Simultaneous bool
}

// factor is a column with its levels. The first level is the reference.
type factor struct {
	name   string
	codes  key
	levels []record.Level
}

// FitFactorial estimates every main effect and interaction of spec.Factors, paired by item, with a row for each
// contrast with the reference levels.
func FitFactorial(ctx context.Context, t *table.Table, o Options, spec Factorial) (*table.Table, error) {
	if err := spec.checkNames(o); err != nil {
		return nil, err
	}
	pooled := o
	pooled.Pool = slices.Concat(o.Pool, spec.Factors) // an item has a record for each level of every factor
	f, err := readFrame(ctx, t, pooled, layout{itemColumn: "item", armColumn: spec.Factors[0]})
	if err != nil {
		return nil, err
	}
	f.options.Pool = o.Pool
	if f.arms, err = readKey(ctx, t, spec.Factors...); err != nil { // each cell is an arm
		return nil, err
	}
	f.uncomparedArms = key{} // averaging over the design's other factors is intentional
	factors := make([]factor, len(spec.Factors))
	for i, name := range spec.Factors {
		if factors[i], err = f.readFactor(ctx, name, spec.Reference); err != nil {
			return nil, err
		}
		if err := f.checkReference(ctx, factors[i], spec); err != nil {
			return nil, err
		}
	}
	results, err := f.partition.tabulateGroups(ctx, func(rows []int) ([]table.Dict, error) {
		grid, err := f.buildGrid(rows, factors)
		if err != nil {
			return nil, err
		}
		return grid.computeRows(ctx, spec)
	})
	if err != nil {
		return nil, err
	}
	return adjustFamilies(ctx, results, "", o.By, spec.Simultaneous)
}

func (spec Factorial) checkNames(o Options) error {
	if len(spec.Factors) == 0 {
		return fmt.Errorf("factors: got %q, expected at least one column", spec.Factors)
	}
	for i, name := range spec.Factors {
		if slices.Contains(slices.Concat(spec.Factors[:i], o.By, o.Pool), name) {
			return fmt.Errorf("factors: got %q twice among factors, by and pool, expected it once", name)
		}
	}
	for _, e := range spec.Reference {
		if err := checkChoice("factor", e.Key, spec.Factors...); err != nil {
			return fmt.Errorf("reference: %w", err)
		}
	}
	if spec.Within != "" && (len(spec.Factors) < 2 || !slices.Contains(spec.Factors, spec.Within)) {
		return fmt.Errorf("within: got %q, expected one of two or more factors", spec.Within)
	}
	return nil
}

func (f *frame) readFactor(ctx context.Context, name string, references table.Dict) (result factor, err error) {
	result.name = name
	if result.codes, err = readNonNullKey(ctx, f.table, name); err != nil {
		return result, err
	}
	if result.levels, err = record.ListLevels(ctx, f.table, name, (*table.Groups)(&result.codes)); err != nil {
		return result, err
	}
	if reference, isSet := references.Get(name); isSet {
		i := slices.IndexFunc(result.levels, func(l record.Level) bool { return normalizeLabel(l.Value) == normalizeLabel(reference) })
		if i < 0 {
			return result, fmt.Errorf("reference: got %s, expected a value of column %q", table.QuoteValue(reference), name)
		}
		result.levels = slices.Concat(result.levels[i:i+1], result.levels[:i], result.levels[i+1:])
	}
	return result, nil
}

// checkReference returns an error if only the order of the rows determines the reference level of x, and that order
// differs between items, as it does after sorting by score.
func (f *frame) checkReference(ctx context.Context, x factor, spec Factorial) error {
	if _, isSet := spec.Reference.Get(x.name); isSet || len(x.levels) < 2 || !x.levels[0].IsTiedWith(x.levels[1]) {
		return nil
	}
	blocks, err := readKey(ctx, f.table, filterColumns(f.table, slices.Concat([]string{"item"}, spec.Factors, f.options.By), x.name)...)
	if err != nil {
		return err
	}
	reference := x.levels[0]
	for row := range f.table.Len() {
		if x.codes.getCode(row) == reference.Code && x.codes.getCode(blocks.FirstRows[blocks.getCode(row)]) != reference.Code {
			return fmt.Errorf("reference: got none for %q, whose levels are in a different order in different items; pass it, as in reference = {%[1]q: %s}",
				x.name, table.QuoteValue(reference.Value))
		}
	}
	return nil
}

// grid is the complete factorial design of one by group.
type grid struct {
	*frame
	rows    []int
	factors []factor // with the levels that occur in rows
	// cells maps a code of frame.arms to the index of its level in each factor.
	cells map[int][]int
}

// buildGrid returns an error unless rows has every combination of levels, on comparable records.
func (f *frame) buildGrid(rows []int, factors []factor) (*grid, error) {
	g := &grid{frame: f, rows: rows, factors: slices.Clone(factors), cells: map[int][]int{}}
	rowsByCell := map[int][]int{}
	var codes []int
	for _, row := range rows {
		code := f.arms.getCode(row)
		if rowsByCell[code] == nil {
			codes = append(codes, code)
		}
		rowsByCell[code] = append(rowsByCell[code], row)
	}
	if len(codes) > maxCells {
		return nil, fmt.Errorf("factors: got %d combinations of levels, expected at most %d", len(codes), maxCells)
	}
	cellCount := 1.0
	for i := range g.factors {
		if err := g.selectLevels(&g.factors[i], codes); err != nil {
			return nil, err
		}
		cellCount *= float64(len(g.factors[i].levels))
	}
	if float64(len(codes)) < cellCount {
		return nil, fmt.Errorf("factors: got records for %d of %v combinations of levels, expected all; select a complete design with where()", len(codes), cellCount)
	}
	for _, code := range codes[1:] {
		if _, err := f.buildGroup(slices.Concat(rowsByCell[codes[0]], rowsByCell[code]), arm{code: codes[0]}, arm{code: code}); err != nil {
			return nil, err
		}
	}
	return g, f.partition.checkModels(rows)
}

// selectLevels restricts x to the levels of the cells in codes, and appends each cell's level index to g.cells.
func (g *grid) selectLevels(x *factor, codes []int) error {
	isPresent := map[int]bool{}
	for _, code := range codes {
		isPresent[x.codes.getCode(g.arms.FirstRows[code])] = true
	}
	x.levels = slices.DeleteFunc(slices.Clone(x.levels), func(l record.Level) bool { return !isPresent[l.Code] })
	if len(x.levels) < 2 {
		return fmt.Errorf("factors: got only the level %s in %q, expected at least two", table.QuoteValue(x.levels[0].Value), x.name)
	}
	if !g.variesWithinItems(x.codes) {
		return fmt.Errorf("factors: got %q, which is constant within each item, expected a column that varies within items; pass it in by, or use stats.unpaired", x.name)
	}
	for _, code := range codes {
		levelCode := x.codes.getCode(g.arms.FirstRows[code])
		g.cells[code] = append(g.cells[code], slices.IndexFunc(x.levels, func(l record.Level) bool { return l.Code == levelCode }))
	}
	return nil
}

// variesWithinItems reports whether any item has rows with different values.
func (g *grid) variesWithinItems(values key) bool {
	codeByItem := map[int]int{}
	for _, row := range g.rows {
		item, code := g.items.getCode(row), values.getCode(row)
		if earlier, seen := codeByItem[item]; seen && earlier != code {
			return true
		}
		codeByItem[item] = code
	}
	return false
}

func (g *grid) computeRows(ctx context.Context, spec Factorial) (rows []table.Dict, err error) {
	contrasts := g.listContrasts(slices.Index(spec.Factors, spec.Within))
	for _, c := range contrasts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		tested := newDifferenceHypothesis(g.options.Level)
		if spec.Simultaneous {
			tested.familySize = len(contrasts)
		}
		row, err := g.computeContrastRow(ctx, c, tested)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// computeContrastRow analyzes c as a paired comparison of the cells that it adds with those that it subtracts.
func (g *grid) computeContrastRow(ctx context.Context, c contrast, tested hypothesis) (table.Dict, error) {
	sides := &group{frame: g.frame, armIndexByCode: make([]uint32, g.arms.countCodes())}
	for code, levels := range g.cells {
		sides.armIndexByCode[code] = c.getSide(levels)
	}
	buffers := g.bufferPool.Get().(*groupBuffers)
	sides.sortIntoCells(g.rows, []arm{{code: control}, {code: treatment}}, buffers)
	if err := cmp.Or(sides.readClusters(), sides.summarizeCells(buffers)); err != nil {
		return nil, err
	}
	g.bufferPool.Put(buffers)
	d := newPairedDesign()
	d.unmatchedReason = "without a value in every cell"
	d.collectUnits = func(sides *group, r metric) *units { return g.collectUnits(sides, c, r) }
	last := c.comparedLevels[len(c.comparedLevels)-1]
	arms := [2]arm{g.getLevelArm(setting{last.factor, 0}), g.getLevelArm(last)}
	describeDifference := tested.describeFinding
	tested.describeFinding = func(result *comparison) string {
		if len(c.comparedLevels) > 1 {
			return g.describeInteraction(c, result)
		}
		return g.describeCondition(c) + describeDifference(result)
	}
	row, err := sides.computeComparisonRow(ctx, arms, d, tested)
	term, label := g.formatContrast(c)
	return slices.Insert(relabelMeans(row), 0, newEntry("term", term), newEntry("comparison", label)), err
}

// collectUnits returns, for each item with a value in every cell of c, the weighted sum of the cell means on each side.
func (g *grid) collectUnits(sides *group, c contrast, r metric) *units {
	u := sides.newUnits()
	var cellCount float64 // per arm of the contrast
	for code := range g.cells {
		if sides.armIndexByCode[code] == control {
			cellCount++
		}
	}
	// The weights of each side sum to 1 for a main effect, and to 2 for a difference of differences.
	weightSum := math.Exp2(float64(len(c.comparedLevels) - 1))
	if r.isIndicator {
		weightSum = 1
	}
	u.scale = stats.Scale{Low: weightSum * u.scale.Low, High: weightSum * u.scale.High}
	u.differences = make([]float64, 0, sides.countItems())
	last := c.comparedLevels[len(c.comparedLevels)-1]
	var baselines []float64 // the lower-order effect, or the mean, at the reference level of last
	var codes []int
	runs := make([][]float64, g.arms.countCodes())
	for item := range sides.countItems() {
		var sums [2]float64
		var baseline, presentCount float64
		for side := range sums {
			codes = g.readCellRuns(codes[:0], sides, item, side, r, runs)
			for _, code := range codes {
				term := weightSum * stats.ComputeMean(runs[code]) / cellCount
				runs[code] = runs[code][:0]
				sums[side] += term
				presentCount++
				if g.cells[code][last.factor] == 0 {
					baseline += term * float64(1-2*side)
				}
			}
		}
		if presentCount < 2*cellCount {
			u.unmatchedCount += int(min(1, presentCount))
			continue
		}
		u.addValue(sides, item, control, sums[control])
		u.addValue(sides, item, treatment, sums[treatment])
		u.differences = append(u.differences, stats.SubtractRounded(sums[treatment], sums[control]))
		baselines = append(baselines, baseline)
	}
	baseline := stats.ComputeMean(baselines)
	u.statistics = []stats.Statistic{{Estimate: baseline}, {Estimate: baseline + stats.ComputeMean(u.differences)}}
	return u
}

// readCellRuns appends the values of one item and side to runs, by cell, and the codes of those cells to codes.
func (g *grid) readCellRuns(codes []int, sides *group, item, side int, r metric, runs [][]float64) []int {
	for _, row := range sides.getCellRows(item, side) {
		if x, ok := sides.getRowValue(row, side, r); ok {
			code := g.arms.getCode(row)
			if len(runs[code]) == 0 {
				codes = append(codes, code)
			}
			runs[code] = append(runs[code], x)
		}
	}
	return codes
}

func (g *grid) describeInteraction(c contrast, result *comparison) string {
	inner := contrast{comparedLevels: c.comparedLevels[:len(c.comparedLevels)-1]}
	term, label := g.formatContrast(inner)
	before, after := result.units.computeMeans()
	verdict := "a difference of " + formatNumber(result.inference.Estimate)
	if result.hypothesis.classifyResult(result.inference) == 0 {
		verdict = "no clear difference, which does not show that there is none"
	}
	return fmt.Sprintf("the effect of %s (%s) on %s is %s with %s and %s with %s: %s (%s)", term, label, g.options.Value,
		formatNumber(after), result.arms[treatment].formatLabel(), formatNumber(before), result.arms[control].formatLabel(),
		verdict, result.formatEvidence())
}
