package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strings"

	"evalsh/internal/parallel"
)

// computeRanks returns an order-preserving integer for each non-null row, and a mask of the non-null rows.
func (c *Column) computeRanks(ctx context.Context) (ranks []uint64, present []bool, err error) {
	if c, err = c.loadIntoMemory(ctx); err != nil {
		return nil, nil, err
	}
	if present, err = c.computePresenceMask(ctx); err != nil {
		return nil, nil, err
	}
	ranks = make([]uint64, c.Len())
	switch {
	case c.Type.Kind <= Float:
		err = c.scanChunks(ctx, func(start int, v *Vector) error {
			v.writeRanks(ranks[start:])
			return nil
		})
	case c.Type.Kind == String:
		err = c.rankStrings(ctx, ranks)
	default:
		err = c.rankValues(ranks)
	}
	return ranks, present, err
}

func (v *Vector) writeRanks(ranks []uint64) {
	for i, b := range v.Bools {
		ranks[i] = uint64(boolToInt(b))
	}
	for i, n := range v.Ints {
		ranks[i] = uint64(n) ^ 1<<63
	}
	for i, x := range v.Floats {
		if x < 0 {
			ranks[i] = -math.Float64bits(x) &^ (1 << 63)
		} else {
			ranks[i] = math.Float64bits(x) | 1<<63
		}
	}
}

// rankStrings writes the rank of each row into ranks. For a dictionary-encoded chunk it sorts the dictionary instead
// of the rows.
func (c *Column) rankStrings(ctx context.Context, ranks []uint64) error {
	chunks := make([]*Vector, len(c.memoryChunks))
	err := parallel.RunTasks(ctx, len(chunks), func(k int) error {
		chunks[k] = c.memoryChunks[k].EncodeDictionary()
		return nil
	})
	if err != nil {
		return err
	}
	ends := computeEnds(mapSlice(chunks, func(v *Vector) int { return max(len(v.Offsets)-1, 0) }))
	order := stringSorter{values: make([][]byte, getLastEnd(ends)), isDuplicate: make([]bool, getLastEnd(ends))}
	for k, v := range chunks {
		for i, chunkStrings := 1, order.values[getLastEnd(ends[:k]):]; i < len(v.Offsets); i++ {
			chunkStrings[i-1] = v.Bytes[v.Offsets[i-1]:v.Offsets[i]]
		}
	}
	stringRanks := mapSlice(order.values, computePrefixRank)
	sorted, err := sortRows(ctx, stringRanks, func(ties, scratch []rankedRow) { order.breakTies(ties, scratch, prefixBytes) })
	rank := uint64(0)
	for _, r := range sorted {
		rank += uint64(boolToInt(!order.isDuplicate[r.row]))
		stringRanks[r.row] = rank
	}
	for k, v := range chunks {
		if entries := stringRanks[getLastEnd(ends[:k]):ends[k]]; v.Codes != nil {
			decodeCodes(entries, v.Codes, v.Nulls, 0, ranks[c.getChunkStart(k):])
		} else {
			copy(ranks[c.getChunkStart(k):], entries)
		}
	}
	return err
}

type stringSorter struct {
	values      [][]byte
	isDuplicate []bool // whether a string equals its predecessor in sorted order
}

const prefixBytes = 7

// computePrefixRank packs the first prefixBytes bytes of text, followed by min(len(text), prefixBytes+1).
func computePrefixRank(text []byte) uint64 {
	n := uint64(min(len(text), prefixBytes+1))
	if cap(text) < 8 {
		text = append(make([]byte, 0, 8), text...)
	}
	return binary.BigEndian.Uint64(text[:8])&^(math.MaxUint64>>(8*min(n, prefixBytes))) | n
}

// breakTies sorts strings whose first depth bytes are equal.
func (o *stringSorter) breakTies(ties, scratch []rankedRow, depth int) {
	if len(ties) == 1 {
		return
	}
	first := o.values[ties[0].row]
	if len(first) <= depth || !slices.ContainsFunc(ties, func(r rankedRow) bool { return !bytes.Equal(o.values[r.row][depth:], first[depth:]) }) {
		for _, r := range ties[1:] {
			o.isDuplicate[r.row] = true
		}
		return
	}
	depth += o.countCommonBytes(ties, depth)
	for i, r := range ties {
		ties[i].rank = computePrefixRank(o.values[r.row][depth:])
	}
	next := func(ties, scratch []rankedRow) { o.breakTies(ties, scratch, depth+prefixBytes) }
	_ = sortInParallel(context.Background(), ties, scratch, next) // the only error is cancellation
}

// countCommonBytes returns the length of a prefix, after offset depth, that all strings in ties share. It skips long
// shared prompts quickly, and need not be maximal.
func (o *stringSorter) countCommonBytes(ties []rankedRow, depth int) int {
	common := o.values[ties[0].row][depth:]
	for i := 1; i < len(ties) && len(common) > 0; i++ {
		for text := o.values[ties[i].row][depth:]; !bytes.HasPrefix(text, common); {
			common = common[:len(common)/2]
		}
	}
	return len(common)
}

func (c *Column) rankValues(ranks []uint64) error {
	values, err := c.GetValues()
	rows := makeSequence(len(values))
	slices.SortFunc(rows, func(a, b int) int { return compareValues(values[a], values[b]) })
	for i := 1; i < len(rows); i++ {
		ranks[rows[i]] = ranks[rows[i-1]] + uint64(compareValues(values[rows[i]], values[rows[i-1]]))
	}
	return err
}

// compareValues orders any two values: bools, numbers, strings, lists, dicts, then None.
func compareValues(a, b any) int {
	if order := cmp.Compare(getKindFamily(a), getKindFamily(b)); order != 0 {
		return order
	}
	switch a := a.(type) {
	case bool:
		return boolToInt(a) - boolToInt(b.(bool))
	case int64, float64:
		return toBigFloat(a).Cmp(toBigFloat(b))
	case string:
		return strings.Compare(a, b.(string))
	case []any:
		return slices.CompareFunc(a, b.([]any), compareValues)
	case Dict:
		return slices.CompareFunc(a, b.(Dict), func(x, y Entry) int {
			return cmp.Or(strings.Compare(x.Key, y.Key), compareValues(x.Value, y.Value))
		})
	}
	return 0
}

// getKindFamily returns the Kind of value, with Float for ints, and Mixed for None so that it sorts last.
func getKindFamily(value any) Kind {
	switch value.(type) {
	case bool:
		return Bool
	case int64, float64:
		return Float
	case string:
		return String
	case []any:
		return List
	case Dict:
		return Struct
	}
	return Mixed
}

func toBigFloat(number any) *big.Float {
	if n, ok := number.(int64); ok {
		return new(big.Float).SetInt64(n)
	}
	return big.NewFloat(number.(float64))
}
