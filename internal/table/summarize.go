package table

import (
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"sync"

	"evalsh/internal/suggest"
)

// Summary is one column of a summarized table.
type Summary struct {
	Name      string
	Column    string  // the input column; "" counts rows
	Statistic string  // a name from ListStatistics
	Quantile  float64 // for "quantile"
	// CustomFunc, if set, computes the value of each group instead of Statistic.
	// It is called in order, on the caller's goroutine.
	CustomFunc func(group *Table) (any, error)
}

// aggregation is the state for computing one Summary over the groups of a table.
type aggregation struct {
	ctx     context.Context
	table   *Table
	summary Summary
	column  *Column
	groups  *Groups
}

var statistics = map[string]func(*aggregation) (*Column, error){
	"count":      (*aggregation).countValues,
	"n_distinct": (*aggregation).countDistinctValues,
	"sum":        (*aggregation).computeSums,
	"mean":       (*aggregation).computeMeans,
	"sd":         (*aggregation).computeSDs,
	"median":     func(s *aggregation) (*Column, error) { return s.computeQuantiles(0.5) },
	"quantile":   func(s *aggregation) (*Column, error) { return s.computeQuantiles(s.summary.Quantile) },
	"min":        func(s *aggregation) (*Column, error) { return s.findExtremes(0) },
	"max":        func(s *aggregation) (*Column, error) { return s.findExtremes(1<<64 - 1) },
	"first":      func(s *aggregation) (*Column, error) { return s.findFirstOrLast(false) },
	"last":       func(s *aggregation) (*Column, error) { return s.findFirstOrLast(true) },
	"list":       (*aggregation).collectLists,
}

// ListStatistics returns the names of the statistics.
func ListStatistics() []string { return slices.Sorted(maps.Keys(statistics)) }

// SummarizeGroups returns a row per group, in order of first appearance, with the by columns followed by summaries.
// Statistics skip None, and are None where undefined. If by is empty, the result has one row.
func (t *Table) SummarizeGroups(ctx context.Context, by []string, summaries []Summary) (*Table, error) {
	g, err := t.GroupBy(ctx, by)
	if err != nil {
		return nil, err
	}
	keys, err := t.SelectColumns(by...)
	if err != nil {
		return nil, err
	}
	if len(by) == 0 {
		g.FirstRows = []int{0}
	}
	names, columns := keys.GetColumnNames(), slices.Clone(keys.TakeRows(g.FirstRows).columns)
	for _, summary := range summaries {
		c, err := (&aggregation{ctx: ctx, table: t, summary: summary, groups: g}).computeColumn()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", summary.Name, err)
		}
		names = append(names, summary.Name)
		columns = append(columns, c)
	}
	return New(names, columns)
}

func (s *aggregation) computeColumn() (c *Column, err error) {
	statistic := statistics[s.summary.Statistic]
	switch {
	case s.summary.CustomFunc != nil:
		return s.computeCustomSummary()
	case statistic == nil:
		return nil, suggest.NewUnknownError("statistic", s.summary.Statistic, ListStatistics())
	case s.summary.Column == "" && s.summary.Statistic == "count":
		return newIntColumn(s.groups.countRows()), nil
	}
	if s.column, err = s.table.GetColumn(s.summary.Column); err != nil {
		return nil, err
	}
	if s.column.Type.Kind <= Float {
		if s.column, err = s.column.loadIntoMemory(s.ctx); err != nil {
			return nil, err
		}
	}
	return statistic(s)
}

func (s *aggregation) computeCustomSummary() (*Column, error) {
	rows, starts := s.groups.ListMembers()
	sorted, values := s.table.TakeRows(rows), make([]any, len(s.groups.FirstRows))
	for id := range values {
		var err error
		if values[id], err = s.summary.CustomFunc(sorted.SliceRows(starts[id], starts[id+1])); err != nil {
			return nil, err
		}
	}
	return FromValues(values)
}

// newColumnFromVector splits v, a vector of scalars, into a column of chunks.
func newColumnFromVector(v *Vector) *Column {
	var chunks []*Vector
	for start := 0; start < v.Len; start += ChunkRows {
		chunks = append(chunks, v.SliceRows(start, min(start+ChunkRows, v.Len)))
	}
	return FromVectors(Type{Kind: v.Kind}, chunks)
}

func newIntColumn(values []int64) *Column {
	return newColumnFromVector(&Vector{Kind: Int, Len: len(values), Ints: values})
}

// countRows returns the number of rows in each group.
func (g *Groups) countRows() []int64 {
	if len(g.FirstRows) == 1 {
		return []int64{int64(len(g.IDs))}
	}
	sizes := make([]int64, len(g.FirstRows))
	for _, id := range g.IDs {
		sizes[id]++
	}
	return sizes
}

func (s *aggregation) countValues() (*Column, error) {
	var mu sync.Mutex
	counts := s.groups.countRows()
	err := s.column.scanChunks(s.ctx, func(start int, v *Vector) error {
		if v.Kind != Null && v.Nulls == nil {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		for i, id := range s.groups.IDs[start : start+v.Len] {
			if v.IsNull(i) {
				counts[id]--
			}
		}
		return nil
	})
	return newIntColumn(counts), err
}

func (s *aggregation) countDistinctValues() (*Column, error) {
	present, err := s.column.computePresenceMask(s.ctx)
	if err != nil {
		return nil, err
	}
	codes := make([]uint32, len(s.groups.IDs))
	span, err := s.column.encodeRows(s.ctx, codes)
	if err != nil {
		return nil, err
	}
	pairs := &Groups{IDs: slices.Clone(s.groups.IDs)}
	pairs.renumberIDs(pairs.addDigit(uint64(len(s.groups.FirstRows)), codes, span))
	counts := make([]int64, len(s.groups.FirstRows))
	for _, row := range pairs.FirstRows {
		counts[s.groups.IDs[row]] += int64(boolToInt(present[row]))
	}
	return newIntColumn(counts), nil
}

// arrangeByGroup returns the values of the rows that satisfy isIncluded, ordered by group. Those of group k are
// grouped[starts[k]:starts[k+1]].
func arrangeByGroup[T any](g *Groups, values []T, isIncluded func(row int) bool) (grouped []T, starts []int) {
	starts = make([]int, len(g.FirstRows)+2)
	for row, id := range g.IDs {
		starts[id+2] += boolToInt(isIncluded(row))
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	grouped = make([]T, getLastEnd(starts))
	for row, id := range g.IDs {
		if isIncluded(row) {
			grouped[starts[id+1]] = values[row]
			starts[id+1]++
		}
	}
	return grouped, starts[:len(g.FirstRows)+1]
}

// sumInts accumulates in 128 bits, so that it fails only if a final sum overflows int64.
func (s *aggregation) sumInts() (*Column, error) {
	n := len(s.groups.FirstRows)
	sums := &Vector{Kind: Int, Len: n, Ints: make([]int64, n), Nulls: slices.Repeat([]bool{true}, n)}
	carries := make([]int64, n)
	for k, v := range s.column.memoryChunks {
		ints := v.Ints
		if v.Kind == Bool {
			ints = mapSlice(v.Bools, func(b bool) int64 { return int64(boolToInt(b)) })
		}
		ids := s.groups.IDs[s.column.getChunkStart(k):]
		for i, x := range ints {
			if id := ids[i]; !v.IsNull(i) {
				low, carry := bits.Add64(uint64(sums.Ints[id]), uint64(x), 0)
				sums.Ints[id], sums.Nulls[id] = int64(low), false
				carries[id] += int64(carry) + x>>63
			}
		}
	}
	for id, sum := range sums.Ints {
		if carries[id] != sum>>63 {
			return nil, fmt.Errorf("the sum of %q does not fit in 64 bits; make it a float with derive first", s.summary.Column)
		}
	}
	return newColumnFromVector(sums), nil
}

// findExtremes returns each group's value with the smallest rank ^ flipMask: the minimum for 0, the maximum for all
// ones.
func (s *aggregation) findExtremes(flipMask uint64) (*Column, error) {
	families, err := s.column.listKindFamilies()
	if err != nil {
		return nil, err
	}
	if len(families) > 1 {
		return nil, fmt.Errorf("column %q mixes kinds of values that have no order between them; convert it with derive", s.summary.Column)
	}
	ranks, present, err := s.column.computeRanks(s.ctx)
	if err != nil {
		return nil, err
	}
	selectedRows := slices.Repeat([]int{-1}, len(s.groups.FirstRows))
	minRanks := slices.Repeat([]uint64{1<<64 - 1}, len(s.groups.FirstRows))
	for row, id := range s.groups.IDs {
		rank := ranks[row] ^ flipMask
		if rank <= minRanks[id] && present[row] && (rank < minRanks[id] || selectedRows[id] < 0) {
			selectedRows[id], minRanks[id] = row, rank
		}
	}
	return s.column.takeRows(selectedRows), nil
}

// findFirstOrLast returns each group's first non-null value, or its last if isLast is set.
func (s *aggregation) findFirstOrLast(isLast bool) (*Column, error) {
	present, err := s.column.computePresenceMask(s.ctx)
	if err != nil {
		return nil, err
	}
	selectedRows := slices.Repeat([]int{-1}, len(s.groups.FirstRows))
	for row, id := range s.groups.IDs {
		if present[row] && (isLast || selectedRows[id] < 0) {
			selectedRows[id] = row
		}
	}
	return s.column.takeRows(selectedRows), nil
}

func (s *aggregation) collectLists() (*Column, error) {
	present, err := s.column.computePresenceMask(s.ctx)
	if err != nil {
		return nil, err
	}
	rows, starts := arrangeByGroup(s.groups, makeSequence(len(present)), func(row int) bool { return present[row] })
	var ends []int
	for id := 1; id < len(starts); id++ {
		if id == len(s.groups.FirstRows) || starts[id]-starts[getLastEnd(ends)] >= ChunkRows {
			ends = append(ends, id)
		}
	}
	elems := s.column.takeRows(rows).resizeChunks(mapSlice(ends, func(id int) int { return starts[id] }))
	return newDerivedColumn(Type{Kind: List, Elem: &s.column.Type}, ends, elems.memoryChunks != nil, func(i int) (*Vector, error) {
		chunkStarts := starts[getLastEnd(ends[:i]) : ends[i]+1]
		elem, err := elems.LoadChunk(i)
		return &Vector{Kind: List, Len: len(chunkStarts) - 1, Elem: elem, Offsets: mapSlice(chunkStarts, func(start int) uint32 { return uint32(start - chunkStarts[0]) })}, err
	}), nil
}
