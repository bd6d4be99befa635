package table

import (
	"context"
	"math/bits"
	"slices"
	"strings"
)

// SortBy orders the rows by the named columns, descending where a name follows "-".
// The sort is stable, and None comes last in either direction.
func (t *Table) SortBy(ctx context.Context, names ...string) (*Table, error) {
	var keys sortKeys
	for _, name := range names {
		descending := strings.HasPrefix(name, "-") && !t.HasColumn(name)
		if descending {
			name = name[1:]
		}
		c, err := t.GetColumn(name)
		if err != nil {
			return nil, err
		}
		ranks, present, err := c.computeRanks(ctx)
		if err != nil {
			return nil, err
		}
		keys.addColumn(ranks, present, descending)
	}
	if len(keys.words) == 0 {
		return t, nil
	}
	sorted, err := sortRows(ctx, keys.words[0], func(ties, scratch []rankedRow) { keys.breakTies(ties, scratch, 1) })
	if err != nil {
		return nil, err
	}
	return t.TakeRows(mapSlice(sorted, func(r rankedRow) int { return r.row })), nil
}

// sortKeys packs the ranks of several columns into the minimum number of 64-bit words per row.
type sortKeys struct {
	words    [][]uint64
	freeBits int // unused bits of the last word
}

func (k *sortKeys) addColumn(ranks []uint64, present []bool, descending bool) {
	minimum, maximum := ^uint64(0), uint64(0)
	for row, rank := range ranks {
		if present[row] {
			minimum, maximum = min(minimum, rank), max(maximum, rank)
		}
	}
	if minimum > maximum {
		return
	}
	if slices.Contains(present, false) {
		k.addDigits(mapSlice(present, func(p bool) uint64 { return uint64(boolToInt(!p)) }), 1)
	}
	for row, rank := range ranks {
		switch {
		case !present[row]:
			ranks[row] = 0
		case descending:
			ranks[row] = maximum - rank
		default:
			ranks[row] = rank - minimum
		}
	}
	k.addDigits(ranks, bits.Len64(maximum-minimum))
}

func (k *sortKeys) addDigits(digits []uint64, width int) {
	if len(k.words) == 0 || width > k.freeBits {
		k.words = append(k.words, digits)
		k.freeBits = 64 - width
		return
	}
	last := k.words[len(k.words)-1]
	for row, digit := range digits {
		last[row] = last[row]<<width | digit
	}
	k.freeBits -= width
}

func (k *sortKeys) breakTies(ties, scratch []rankedRow, word int) {
	if len(ties) < 2 || word == len(k.words) {
		return
	}
	for i, r := range ties {
		ties[i].rank = k.words[word][r.row]
	}
	sortByRadix(ties, scratch, func(ties, scratch []rankedRow) { k.breakTies(ties, scratch, word+1) })
}
