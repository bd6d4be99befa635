package estimate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/textfmt"
)

// maxImbalance is the largest total variation distance allowed between the two arms' mixes of a pooled column.
// It tolerates a few missing rows, and bounds the bias by that fraction of the largest gap between the column's values.
const maxImbalance = 0.05

// armComposition maps each code of a column to its fraction of one arm's weight.
type armComposition map[int]float64

// checkPooling returns an error unless both arms of a comparison average over the same mix of
// each pooled column. An arm column that is neither compared nor in by is pooled too.
func (g *group) checkPooling() error {
	if g.layout.armColumn == "" {
		return nil
	}
	skipped := slices.Concat(g.options.By, repeatColumns, []string{g.layout.armColumn, g.layout.itemColumn, "item"})
	for _, name := range filterColumns(g.table, append([]string{"arm"}, g.options.Pool...), skipped...) {
		if g.keys[name] == nil {
			continue
		}
		values, err := g.keys[name]()
		if err != nil {
			return err
		}
		mixes := g.computeMixes(values)
		if len(mixes[control]) == 0 || len(mixes[treatment]) == 0 || computeImbalance(mixes) <= maxImbalance {
			continue
		}
		// The pooled column may be nested in the compared column, as the arms of a factorial design are in a factor.
		isNested := g.layout.armColumn != "arm" && computeImbalance(mixes) > 1-tolerance
		if !isNested || len(mixes[control]) != len(mixes[treatment]) {
			return g.newMixError(name, values, mixes)
		}
		if err := g.checkFactors(values, mixes); err != nil {
			return err
		}
	}
	return nil
}

// checkFactors returns an error if another factor is confounded with the compared column. A factor is a column that
// is constant within each of the pooled levels, and is an alias of neither those levels nor the compared column.
func (g *group) checkFactors(levels key, levelMixes [2]armComposition) error {
	levelCount := len(levelMixes[control]) + len(levelMixes[treatment])
	if levelCount == 2 {
		return nil
	}
	skipped := []string{g.options.Value, record.ExtractedColumn, record.UnextractedColumn, record.ArmIndex}
	for _, entry := range new(record.Record).ToRow() {
		skipped = append(skipped, entry.Key)
	}
	for _, name := range filterColumns(g.table, g.table.GetColumnNames(), skipped...) {
		if g.keys[name] == nil {
			continue
		}
		values, err := g.keys[name]()
		if err != nil {
			return err
		}
		if countCombinations(g.rows, levels, values) > levelCount {
			continue
		}
		mixes := g.computeMixes(values)
		valueCount := countCombinations(g.rows, values, key{})
		isAlias := valueCount == levelCount || len(mixes[control]) == 1 && len(mixes[treatment]) == 1
		if !isAlias && computeImbalance(mixes) > maxImbalance {
			return g.newMixError(name, values, mixes)
		}
	}
	return nil
}

// computeMixes returns each arm's mix of values over all attempts, with equal weight for each item.
func (g *group) computeMixes(values key) (mixes [2]armComposition) {
	for armIndex := range mixes {
		weights, itemCount := make([]float64, values.countCodes()), 0.0
		for item := range g.countItems() {
			rows := g.getCellRows(item, armIndex)
			for _, row := range rows {
				weights[values.getCode(row)] += 1 / float64(len(rows))
			}
			itemCount += float64(min(1, len(rows)))
		}
		mixes[armIndex] = armComposition{}
		for code, weight := range weights {
			if weight > 0 {
				mixes[armIndex][code] = weight / itemCount
			}
		}
	}
	return mixes
}

// computeImbalance returns the total variation distance of two mixes: 0 if equal, 1 if disjoint.
func computeImbalance(mixes [2]armComposition) float64 {
	var overlap float64
	for _, code := range slices.Sorted(maps.Keys(mixes[control])) {
		overlap += min(mixes[control][code], mixes[treatment][code])
	}
	return 1 - overlap
}

func (g *group) newMixError(name string, values key, mixes [2]armComposition) error {
	const maxListed = 6
	var descriptions [2]string
	for armIndex, fractions := range mixes {
		var parts []string
		for _, code := range slices.Sorted(maps.Keys(fractions)) {
			if len(parts) == maxListed {
				parts = append(parts, "…")
				break
			}
			parts = append(parts, quoteCellValue(g.table, name, values.FirstRows[code])+" "+textfmt.FormatPercent(fractions[code]))
		}
		descriptions[armIndex] = strings.Join(parts, ", ")
	}
	return fmt.Errorf("pool: got different mixes of %q in the control (%s) and the treatment (%s), expected the same, "+
		"or its effect is confounded with that of %q; select matching rows with where, or compare within by groups",
		name, descriptions[control], descriptions[treatment], g.layout.armColumn)
}
