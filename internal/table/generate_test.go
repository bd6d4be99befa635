package table

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

func newValueGenerator(values ...any) *rapid.Generator[any] { return rapid.SampledFrom(values) }

var (
	smallIntGenerator = newValueGenerator(int64(0), int64(1), int64(2), int64(-3))
	largeInts         = newValueGenerator(int64(1), int64(1<<53), int64(1<<53+1), int64(math.MaxInt64), int64(math.MinInt64))
	sampleFloats      = newValueGenerator(0.0, math.Copysign(0, -1), 1.0, 2.5, -2.5, -1e-300, 1e9, float64(1<<53))
	sampleStrings     = newValueGenerator("", "a", "a\x00", "b", "1", "fifteen bytes..", "sixteen bytes...", "sixteen bytes..!", "über")
	sampleBools       = newValueGenerator(true, false)
	scalars           = rapid.OneOf(smallIntGenerator, largeInts, sampleFloats, sampleStrings, sampleBools, newValueGenerator(nil))
	numbers           = []*rapid.Generator[any]{smallIntGenerator, sampleFloats, rapid.Float64Range(-100, 100).AsAny(), newValueGenerator(nil)}
	allKinds          = append([]*rapid.Generator[any]{
		sampleStrings, sampleStrings, sampleBools, largeInts, scalars, newValueGenerator(math.Inf(1), math.Inf(-1), 0.5),
		generateLists(smallIntGenerator), generateLists(largeInts), generateLists(sampleFloats), generateLists(generateDicts(sampleStrings)),
		generateDicts(largeInts), generateDicts(sampleFloats), generateDicts(generateLists(scalars)),
	}, numbers...)
)

func generateLists(elem *rapid.Generator[any]) *rapid.Generator[any] {
	return rapid.Map(rapid.SliceOfN(elem, 0, 3), func(list []any) any { return list })
}

func generateDicts(member *rapid.Generator[any]) *rapid.Generator[any] {
	return rapid.Custom(func(t *rapid.T) any {
		keys := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"x", "y", "z"}), 0, 3, rapid.ID).Draw(t, "keys")
		return Dict(mapSlice(keys, func(key string) Entry { return Entry{key, member.Draw(t, key)} }))
	})
}

// drawTable returns a random table and its expected rows. Each column draws its generator from kinds, and has a
// random chunk size, storage and encoding.
func drawTable(t *rapid.T, kinds []*rapid.Generator[any], names ...string) (*Table, []Dict) {
	rows := make([]Dict, rapid.IntRange(0, 40).Draw(t, "rows"))
	columns := mapSlice(names, func(name string) *Column {
		kind := kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]
		if rapid.Bool().Draw(t, "gaps") {
			kind = rapid.OneOf(kind, kind, newValueGenerator(nil))
		}
		values := rapid.SliceOfN(kind, len(rows), len(rows)).Draw(t, name)
		for i, value := range values {
			rows[i] = append(rows[i], Entry{name, value})
		}
		c := newChunkedColumn(values, rapid.IntRange(1, 40).Draw(t, "step"), rapid.Bool().Draw(t, "dictionary"))
		if rapid.Bool().Draw(t, "lazy") {
			c, _ = countChunkReads(c)
		}
		return c
	})
	return mustSucceed(New(names, columns)), rows
}

func newChunkedColumn(values []any, step int, dictionary bool) *Column {
	columnType := mustSucceed(inferType(values))
	var chunks []*Vector
	for part := range slices.Chunk(values, step) {
		v := buildVector(columnType, part)
		if dictionary && columnType.Kind == String {
			dictionaryVector, codes := NewVector(columnType), map[any]uint32{nil: 0}
			for _, value := range part {
				if _, ok := codes[value]; !ok {
					codes[value] = uint32(dictionaryVector.Len)
					dictionaryVector.Append(value)
				}
				v.Codes = append(v.Codes, codes[value])
			}
			v.Bytes, v.Offsets = dictionaryVector.Bytes, dictionaryVector.Offsets
		}
		chunks = append(chunks, v)
	}
	return FromVectors(columnType, chunks)
}

// countChunkReads returns c as a lazy column, and a counter of its LoadChunk calls.
func countChunkReads(c *Column) (*Column, *atomic.Int64) {
	reads := new(atomic.Int64)
	return NewColumn(c.Type, computeSizes(c.endOffsets), SourceFunc(func(i int) (*Vector, error) {
		reads.Add(1)
		return c.LoadChunk(i)
	})), reads
}

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// formatCanonical returns the same string for two values if and only if they are equal. Numbers compare exactly, and
// a missing dict key equals None. It is independent of valueKey.
func formatCanonical(value any) string {
	switch v := value.(type) {
	case int64:
		return big.NewRat(v, 1).String()
	case float64:
		if !math.IsInf(v, 0) {
			return new(big.Rat).SetFloat64(v).String()
		}
	case []any:
		return "[" + strings.Join(mapSlice(v, formatCanonical), ",") + "]"
	case Dict:
		members := map[string]string{}
		for _, e := range v {
			if e.Value != nil {
				members[e.Key] = e.Key + ":" + formatCanonical(e.Value)
			}
		}
		return "{" + strings.Join(slices.Sorted(maps.Values(members)), ",") + "}"
	}
	return fmt.Sprintf("%#v", value)
}

func getCell(row Dict, name string) any {
	value, _ := row.Get(name)
	return value
}

func formatKey(row Dict, names ...string) string {
	return formatCanonical(mapSlice(names, func(name string) any { return getCell(row, name) }))
}

func groupNaively(rows []Dict, names ...string) (groups [][]Dict) {
	for _, row := range rows {
		i := slices.IndexFunc(groups, func(g []Dict) bool { return formatKey(g[0], names...) == formatKey(row, names...) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], row)
	}
	return groups
}

// compareNaively orders two non-nil scalars of the same kind.
func compareNaively(a, b any) int {
	if x, ok := a.(int64); ok {
		return cmp.Compare(x, b.(int64))
	} else if x, ok := a.(float64); ok {
		return cmp.Compare(x, b.(float64))
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func expectRows(t rapid.TB, got *Table, expected []Dict) {
	t.Helper()
	formatRow := func(row Dict) string { return formatCanonical(row) }
	if g, w := mapSlice(mustSucceed(got.GetRows()), formatRow), mapSlice(expected, formatRow); !slices.Equal(g, w) {
		t.Fatalf("got\n%s\nexpected\n%s", strings.Join(g, "\n"), strings.Join(w, "\n"))
	}
	for k, c := range got.columns {
		for i, size := range computeSizes(got.getChunkEnds()) {
			if chunk := mustSucceed(c.LoadChunk(i)); chunk.Len != size || chunk.Kind != c.Type.Kind {
				t.Fatalf("chunk %d of %q: got %d values of kind %s, expected %d of kind %s", i, got.names[k], chunk.Len, chunk.Kind, size, c.Type.Kind)
			}
		}
	}
}

func expectError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, expected one with %q", err, part)
	}
}
