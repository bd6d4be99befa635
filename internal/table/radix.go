package table

import (
	"context"
	"math/bits"

	"evalsh/internal/parallel"
)

// rankedRow is a row index with its sort key.
type rankedRow struct {
	rank uint64
	row  int
}

// tieBreaker is called with each run of equal ranks, including runs of one row, and a scratch slice of equal length.
type tieBreaker func(ties, scratch []rankedRow)

// sortRows returns the row indices stably sorted by ranks. It sorts in parallel.
func sortRows(ctx context.Context, ranks []uint64, breakTies tieBreaker) ([]rankedRow, error) {
	rows, scratch := make([]rankedRow, len(ranks)), make([]rankedRow, len(ranks))
	for row, rank := range ranks {
		rows[row] = rankedRow{rank, row}
	}
	return rows, sortInParallel(ctx, rows, scratch, breakTies)
}

func sortInParallel(ctx context.Context, rows, scratch []rankedRow, breakTies tieBreaker) error {
	var ends []uint32
	if len(rows) > ChunkRows {
		ends = partitionRows(rows, scratch, make([]uint32, 1<<radixBits+1))
	}
	if ends == nil {
		sortByRadix(rows, scratch, breakTies)
		return nil
	}
	return parallel.RunTasks(ctx, len(ends)-1, func(i int) error {
		return sortInParallel(ctx, rows[ends[i]:ends[i+1]], scratch[ends[i]:ends[i+1]], breakTies)
	})
}

const (
	radixBits            = 10
	maxInsertionSortRows = 24
)

// sortByRadix is an MSD radix sort. It partitions by the highest differing bits, so that partitions soon fit in the
// CPU cache.
func sortByRadix(rows, scratch []rankedRow, breakTies tieBreaker) {
	if len(rows) <= maxInsertionSortRows {
		sortByInsertion(rows, scratch, breakTies)
		return
	}
	var counts [1<<radixBits + 1]uint32
	ends := partitionRows(rows, scratch, counts[:1<<min(radixBits, bits.Len(uint(len(rows)))-3)+1])
	if ends == nil {
		breakTies(rows, scratch)
	}
	for i := 1; i < len(ends); i++ {
		if from, to := ends[i-1], ends[i]; to-from > maxInsertionSortRows {
			sortByRadix(rows[from:to], scratch[from:to], breakTies)
		} else {
			sortByInsertion(rows[from:to], scratch[from:to], breakTies)
		}
	}
}

func sortByInsertion(rows, scratch []rankedRow, breakTies tieBreaker) {
	for i, r := range rows {
		for ; i > 0 && rows[i-1].rank > r.rank; i-- {
			rows[i] = rows[i-1]
		}
		rows[i] = r
	}
	for from, to := 0, 1; from < len(rows); to++ {
		if to == len(rows) || rows[to].rank != rows[from].rank {
			breakTies(rows[from:to], scratch[from:to])
			from = to
		}
	}
}

// partitionRows distributes rows over len(bounds)-1 buckets, which must be a power of two. It fills bounds, which
// must be zeroed, with the bucket boundaries and returns it, or returns nil if all ranks are equal.
func partitionRows(rows, scratch []rankedRow, bounds []uint32) []uint32 {
	minimum, maximum := rows[0].rank, rows[0].rank
	for _, r := range rows {
		minimum, maximum = min(minimum, r.rank), max(maximum, r.rank)
	}
	if minimum == maximum {
		return nil
	}
	shift := uint(max(bits.Len64(maximum-minimum)-bits.Len(uint(len(bounds)-2)), 0)) & 63
	next := bounds[1:]
	for i, r := range rows {
		scratch[i] = r
		next[(r.rank-minimum)>>shift]++
	}
	total := uint32(0)
	for digit, n := range next {
		next[digit], total = total, total+n
	}
	for _, r := range scratch[:len(rows)] {
		digit := (r.rank - minimum) >> shift
		rows[next[digit]] = r
		next[digit]++
	}
	return bounds
}
