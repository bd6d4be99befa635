package table

import (
	"context"
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func summarizeValueColumn(ctx context.Context, t *Table, s Summary) (*Table, error) {
	s.Name, s.Column = "result", "value"
	return t.SummarizeGroups(ctx, []string{"by"}, []Summary{s})
}

func getPresentValues(group []Dict) []any {
	return slices.DeleteFunc(mapSlice(group, func(row Dict) any { return getCell(row, "value") }), func(value any) bool { return value == nil })
}

func TestSummarizeGroups_MatchesNaiveSelection(t *testing.T) {
	orNone := func(f func([]any) any) func([]any) any {
		return func(values []any) any {
			if len(values) == 0 {
				return nil
			}
			return f(values)
		}
	}
	for statistic, computeNaively := range map[string]func([]any) any{
		"count": func(v []any) any { return int64(len(v)) },
		"n_distinct": func(v []any) any {
			return int64(len(slices.Compact(slices.Sorted(slices.Values(mapSlice(v, formatCanonical))))))
		},
		"list":  func(v []any) any { return v },
		"first": orNone(func(v []any) any { return v[0] }),
		"last":  orNone(func(v []any) any { return v[len(v)-1] }),
		"min":   orNone(func(v []any) any { return slices.MinFunc(v, compareNaively) }),
		"max":   orNone(func(v []any) any { return slices.MaxFunc(v, compareNaively) }),
	} {
		t.Run(statistic, rapid.MakeCheck(func(t *rapid.T) {
			kinds := allKinds
			if statistic == "min" || statistic == "max" {
				kinds = append(allKinds[:4:4], numbers...)
			}
			tab, rows := drawTable(t, kinds, "by", "value")
			expectRows(t, mustSucceed(summarizeValueColumn(t.Context(), tab, Summary{Statistic: statistic})), mapSlice(groupNaively(rows, "by"), func(g []Dict) Dict {
				return Dict{g[0][0], {"result", computeNaively(getPresentValues(g))}}
			}))
		}))
	}
}

func TestSummarizeGroups_MatchesNaiveArithmetic(t *testing.T) {
	sum := func(values []float64) (total float64) {
		for _, x := range values {
			total += x
		}
		return total
	}
	mean := func(v []float64, _ float64) float64 { return sum(v) / float64(len(v)) }
	for statistic, computeNaively := range map[string]func(sorted []float64, p float64) float64{
		"sum":  func(v []float64, _ float64) float64 { return sum(v) },
		"mean": mean,
		"sd": func(v []float64, _ float64) float64 {
			return math.Sqrt(sum(mapSlice(v, func(x float64) float64 { return math.Pow(x-mean(v, 0), 2) })) / float64(len(v)-1))
		},
		"median": func(v []float64, _ float64) float64 { return (v[(len(v)-1)/2] + v[len(v)/2]) / 2 },
		"quantile": func(v []float64, p float64) float64 {
			h := p * float64(len(v)-1)
			return v[int(h)] + (h-math.Floor(h))*(v[int(math.Ceil(h))]-v[int(h)])
		},
	} {
		t.Run(statistic, rapid.MakeCheck(func(t *rapid.T) {
			tab, rows := drawTable(t, []*rapid.Generator[any]{smallIntGenerator, numbers[2], numbers[3]}, "by", "value")
			p := rapid.Float64Range(0, 1).Draw(t, "p")
			got := mustSucceed(mustSucceed(summarizeValueColumn(t.Context(), tab, Summary{Statistic: statistic, Quantile: p})).GetFloats(t.Context(), "result"))
			for id, g := range groupNaively(rows, "by") {
				values := mapSlice(getPresentValues(g), func(value any) float64 { x, _ := toBigFloat(value).Float64(); return x })
				expected := math.NaN()
				slices.Sort(values)
				if len(values) > 0 {
					expected = computeNaively(values, p)
				}
				if math.IsNaN(got[id]) != math.IsNaN(expected) || math.Abs(got[id]-expected) > 1e-9 {
					t.Fatalf("got %v for %v, expected %v", got[id], values, expected)
				}
			}
		}))
	}
}

func TestSummarizeGroups_SumsIntsExactlyOrFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, expected := rapid.SliceOfN(largeInts, 1, 6).Draw(t, "values"), new(big.Int)
		for _, value := range values {
			expected.Add(expected, big.NewInt(value.(int64)))
		}
		tab := mustSucceed(FromRows(mapSlice(values, func(value any) Dict { return Dict{{"by", 0}, {"value", value}} })))
		got, err := summarizeValueColumn(t.Context(), tab, Summary{Statistic: "sum"})
		if (err == nil) != expected.IsInt64() || err == nil && getCell(mustSucceed(got.GetRow(0)), "result") != expected.Int64() {
			t.Fatalf("got the error %v or a wrong sum, expected %v", err, expected)
		}
	})
}
