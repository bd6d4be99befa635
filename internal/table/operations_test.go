package table

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// These tests compare each operation with a naive implementation on a slice of rows.

func TestFromRows_RoundTripsValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds, "a", "b")
		expectRows(t, tab, rows)
		rebuilt := mustSucceed(FromRows(rows, "a", "b"))
		expectRows(t, rebuilt, rows)
		if !mustSucceed(Equal(t.Context(), tab, rebuilt)) {
			t.Fatalf("Equal for 2 tables with rows %v: got false, expected true", rows)
		}
	})
}

func TestEqual_DetectsOneChangedCell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds, "a")
		if len(rows) > 0 {
			row, value := rapid.SampledFrom(rows).Draw(t, "row"), scalars.Draw(t, "value")
			same := formatCanonical(row[0].Value) == formatCanonical(value)
			row[0].Value = value
			if mustSucceed(Equal(t.Context(), tab, mustSucceed(FromRows(rows)))) != same {
				t.Fatalf("Equal: got %v, expected %v", !same, same)
			}
		}
	})
}

func TestTakeRows_ComposesSelections(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds, "a", "b")
		for range 4 {
			from := rapid.IntRange(0, len(rows)).Draw(t, "from")
			to := rapid.IntRange(from, len(rows)).Draw(t, "to")
			picks := rapid.SliceOf(rapid.IntRange(-1, len(rows)-1)).Draw(t, "picks")
			switch rapid.IntRange(0, 4).Draw(t, "verb") {
			case 0:
				tab, rows = tab.TakeFirstRows(to), rows[:to]
			case 1:
				tab, rows = tab.SliceRows(from, to), rows[from:to]
			case 2:
				expectRows(t, tab, rows)
			case 3:
				picks = slices.Compact(slices.Sorted(slices.Values(mapSlice(picks, func(i int) int { return max(i, min(0, len(rows)-1)) }))))
				fallthrough
			default:
				padded := append([]Dict{nil}, rows...)
				tab, rows = tab.TakeRows(picks), mapSlice(picks, func(i int) Dict { return padded[i+1] })
			}
		}
		expectRows(t, tab, rows)
	})
}

func TestGroupBy_MatchesNaiveGrouping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds, "a", "b", "c", "d")
		names := tab.names[:rapid.IntRange(1, 4).Draw(t, "keys")]
		groups := groupNaively(rows, names...)
		expectRows(t, mustSucceed(tab.DropDuplicates(t.Context(), names...)), mapSlice(groups, func(g []Dict) Dict { return g[0] }))
		members, _ := mustSucceed(tab.GroupBy(t.Context(), names)).ListMembers()
		expectRows(t, tab.TakeRows(members), slices.Concat(groups...))
	})
}

func TestGroupBy_HandlesSparseKeys(t *testing.T) {
	rows := mapSlice(makeSequence(40_000), func(i int) Dict { return Dict{{"a", fmt.Sprint("item-", i%5000)}, {"b", i % 4000 * 1000}} })
	for row, id := range mustSucceed(mustSucceed(FromRows(rows)).GroupBy(t.Context(), []string{"a", "b"})).IDs {
		if int(id) != row%20_000 { // the least common multiple
			t.Fatalf("group of row %d: got %d, expected %d", row, id, row%20_000)
		}
	}
}

func TestFilterRows_MatchesNaiveFilter(t *testing.T) {
	formatAsNumber := func(value any) string {
		if b, isBool := value.(bool); isBool {
			value = map[bool]int64{false: 0, true: 1}[b]
		}
		return formatCanonical(value)
	}
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds, "a", "b")
		values := rapid.SliceOfN(newValueGenerator(append(mustSucceed(tab.columns[0].GetValues()), nil)...), 0, 3).Draw(t, "values")
		expectRows(t, mustSucceed(tab.FilterRows(t.Context(), "a", values...)), slices.DeleteFunc(rows, func(row Dict) bool {
			return !slices.Contains(mapSlice(values, formatAsNumber), formatAsNumber(getCell(row, "a")))
		}))
	})
}

func TestSortBy_MatchesStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds[:4:4], "a", "b", "c")
		if rapid.Bool().Draw(t, "numbers") {
			tab, rows = drawTable(t, append(allKinds[5:6:6], numbers...), "a", "b", "c")
		}
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "-a", "b", "-b"}), 1, 3).Draw(t, "names")
		slices.SortStableFunc(rows, func(x, y Dict) (order int) {
			for i := 0; i < len(names) && order == 0; i++ {
				name := names[i][len(names[i])-1:]
				if a, b := getCell(x, name), getCell(y, name); a == nil || b == nil {
					order = boolToInt(a == nil) - boolToInt(b == nil)
				} else if order = compareNaively(a, b); name != names[i] {
					order = -order
				}
			}
			return order
		})
		expectRows(t, mustSucceed(tab.SortBy(t.Context(), names...)), rows)
	})
}

func TestSortBy_SortsManyStrings(t *testing.T) {
	rows := mapSlice(makeSequence(30_000), func(i int) Dict {
		return Dict{{"a", fmt.Sprintf("%*s%d", i%3*150, "", i*7919%9973)}, {"row", int64(i)}}
	})
	sorted := mustSucceed(mustSucceed(FromRows(rows)).SortBy(t.Context(), "a"))
	slices.SortStableFunc(rows, func(x, y Dict) int { return cmp.Compare(x[0].Value.(string), y[0].Value.(string)) })
	expectRows(t, sorted, rows)
}

func TestSortBy_SortsManyNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	rows := mapSlice(makeSequence(40_000), func(i int) Dict {
		return Dict{{"a", math.Round(random.NormFloat64()/2) / 3}, {"b", int64(random.Uint64()) >> random.IntN(64)}, {"row", int64(i)}}
	})
	sorted := mustSucceed(mustSucceed(FromRows(rows)).SortBy(t.Context(), "a", "-b"))
	slices.SortStableFunc(rows, func(x, y Dict) int {
		return cmp.Or(compareNaively(x[0].Value, y[0].Value), compareNaively(y[1].Value, x[1].Value))
	})
	if !mustSucceed(Equal(t.Context(), sorted, mustSucceed(FromRows(rows)))) {
		t.Fatalf("Equal of SortBy(a, -b) and slices.SortStableFunc on %d rows: got false, expected true", len(rows))
	}
}

func TestConcatTables_PreservesRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, a := drawTable(t, allKinds, "a", "b")
		second, b := drawTable(t, allKinds, "c", "a")
		third, c := drawTable(t, allKinds, "a")
		expectRows(t, mustSucceed(ConcatTables(t.Context(), first, second, third)), slices.Concat(a, b, c))
	})
}

func TestJoinTable_MatchesNestedLoopJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kinds := rapid.SampledFrom([][]*rapid.Generator[any]{{sampleStrings}, {smallIntGenerator, largeInts, sampleFloats}}).Draw(t, "kinds")
		left, lefts := drawTable(t, kinds, "a", "b", "left")
		right, rights := drawTable(t, kinds, "right", "a", "b")
		on := []string{"a", "b"}[:rapid.IntRange(1, 2).Draw(t, "keys")]
		if len(on) == 1 {
			right, rights = mustSucceed(right.DropColumns("b")), mapSlice(rights, func(row Dict) Dict { return row[:2] })
		}
		how := rapid.SampledFrom([]string{"inner", "left", "outer", "semi", "anti"}).Draw(t, "how")
		matches := func(x, y Dict) bool {
			return formatKey(x, on...) == formatKey(y, on...) && !slices.ContainsFunc(on, func(name string) bool { return getCell(x, name) == nil })
		}
		var expected []Dict
		for _, x := range lefts {
			partners := slices.DeleteFunc(slices.Clone(rights), func(y Dict) bool { return !matches(x, y) })
			if len(partners) == 0 && how != "inner" && how != "semi" || len(partners) > 0 && how == "semi" {
				expected = append(expected, x)
			} else if how != "anti" {
				expected = append(expected, mapSlice(partners, func(y Dict) Dict { return append(slices.Clone(x), y[0]) })...)
			}
		}
		for _, y := range rights {
			if how == "outer" && !slices.ContainsFunc(lefts, func(x Dict) bool { return matches(x, y) }) {
				expected = append(expected, y)
			}
		}
		expectRows(t, mustSucceed(left.JoinTable(t.Context(), right, Join{Left: on, Right: on, How: how, Cardinality: "m:m"})), expected)
	})
}

func TestPivot_MatchesNaivePivot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds, "by", "value")
		names := rapid.SliceOfN(newValueGenerator("p", "q", "r"), len(rows), len(rows)).Draw(t, "names")
		for i := range rows {
			rows[i] = append(rows[i], Entry{"name", names[i]})
		}
		tab = mustSucceed(tab.WithColumn("name", mustSucceed(FromValues(names))))
		expected := mapSlice(groupNaively(rows, "by"), func(g []Dict) Dict {
			return append(Dict{g[0][0]}, mapSlice(groupNaively(g, "name"), func(same []Dict) Entry {
				return Entry{getCell(same[0], "name").(string), getCell(same[0], "value")}
			})...)
		})
		if _, err := tab.Pivot(t.Context(), []string{"by"}, "name", "value", ""); (err != nil) != (len(groupNaively(rows, "by", "name")) < len(rows)) {
			t.Fatalf("got %v, expected an error if and only if rows share a cell", err)
		}
		expectRows(t, mustSucceed(mustSucceed(tab.DropDuplicates(t.Context(), "by", "name")).Pivot(t.Context(), []string{"by"}, "name", "value", "")), expected)
	})
}

func TestUnpivot_StacksColumnsInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, allKinds, "id", "a", "b")
		var expected []Dict
		for _, name := range []string{"b", "a"} {
			expected = append(expected, mapSlice(rows, func(row Dict) Dict { return Dict{row[0], {"name", name}, {"value", getCell(row, name)}} })...)
		}
		expectRows(t, mustSucceed(tab.Unpivot(t.Context(), []string{"b", "a"}, "name", "value")), expected)
	})
}

func TestExplodeColumn_ReturnsRowPerElement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, mapSlice(allKinds, generateLists), "a", "b")
		var expected []Dict
		for _, row := range rows {
			list, _ := getCell(row, "b").([]any)
			if len(list) == 0 {
				list = []any{nil}
			}
			expected = append(expected, mapSlice(list, func(elem any) Dict { return Dict{row[0], {"b", elem}} })...)
		}
		expectRows(t, mustSucceed(tab.ExplodeColumn(t.Context(), "b")), expected)
	})
}

func TestRenameColumns_PromotesNestedColumn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tab, rows := drawTable(t, []*rapid.Generator[any]{generateDicts(scalars), rapid.OneOf(generateDicts(scalars), smallIntGenerator)}, "a", "b")
		if !tab.HasColumn("a.x") {
			return
		}
		expectRows(t, mustSucceed(tab.RenameColumns([]string{"b", "a.x", "a"}, []string{"a", "x", "b"})), mapSlice(rows, func(row Dict) Dict {
			rest, x := row[0].Value, any(nil)
			if dict, ok := rest.(Dict); ok {
				rest, x = slices.DeleteFunc(slices.Clone(dict), func(e Entry) bool { return e.Key == "x" }), getCell(dict, "x")
			}
			return Dict{{"b", rest}, {"a", row[1].Value}, {"x", x}}
		}))
	})
}

func TestSampleRows_IsUniform(t *testing.T) {
	tab := mustSucceed(FromRows(mapSlice(makeSequence(4), func(i int) Dict { return Dict{{"a", i}} })))
	counts := map[string]int{}
	for seed := range uint64(12_000) {
		counts[formatCanonical(mustSucceed(mustSucceed(tab.SampleRows(2, seed)).columns[0].GetValues()))]++
	}
	for pair, n := range counts {
		if len(counts) != 12 || n < 880 || n > 1120 { // four standard deviations
			t.Errorf("pair %s: got %d occurrences and %d distinct pairs, expected 880 to 1120 and 12", pair, n, len(counts))
		}
	}
}
