package table

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

const benchmarkRowCount = 1_080_000

// newBenchmarkTable returns the short columns of a study's records: 18 claims, 3 models, 2 arms and 5 repeats per item.
func newBenchmarkTable() *Table {
	random := rand.New(rand.NewPCG(1, 2))
	var names []string
	var columns []*Column
	add := func(name string, dictionary bool, value func(i int) any) {
		names = append(names, name)
		columns = append(columns, newChunkedColumn(mapSlice(makeSequence(benchmarkRowCount), value), ChunkRows, dictionary))
	}
	add("claim", true, func(i int) any { return fmt.Sprintf("C%02d", i/30%18) })
	add("model", true, func(i int) any { return fmt.Sprint("model-", i/10%3) })
	add("arm", true, func(i int) any { return []string{"control", "treatment"}[i/5%2] })
	add("item", true, func(i int) any { return fmt.Sprint("item-", i/540) })
	add("repeat", false, func(i int) any { return i % 5 })
	add("id", false, func(i int) any { return fmt.Sprint("call-", i*7919%benchmarkRowCount) })
	add("usage", false, func(int) any { return Dict{{"input_tokens", 50 + random.IntN(350)}} })
	add("latency_ms", false, func(int) any { return float64(2000+random.IntN(38000)) / 10 })
	return mustSucceed(New(names, columns))
}

// BenchmarkOperations times each operation, and the reading of every column that it returns.
func BenchmarkOperations(b *testing.B) {
	ctx, all := b.Context(), newBenchmarkTable()
	t, unit := mustSucceed(all.DropColumns("id")), []string{"claim", "model", "item"}
	summarize := func(statistic, column string, by ...string) func() (*Table, error) {
		return func() (*Table, error) {
			return t.SummarizeGroups(ctx, by, []Summary{{Name: "x", Column: column, Statistic: statistic}})
		}
	}
	join := func(left, right *Table, on ...string) func() (*Table, error) {
		return func() (*Table, error) { return left.JoinTable(ctx, right, Join{Left: on, Right: on, How: "left"}) }
	}
	ids := mustSucceed(mustSucceed(all.SelectColumns("id", "latency_ms")).RenameColumns([]string{"latency_ms"}, []string{"x"}))
	lists := mustSucceed(summarize("list", "latency_ms", unit...)())
	for _, c := range []struct {
		name      string
		operation func() (*Table, error)
	}{
		{"mean_few", summarize("mean", "latency_ms", "claim", "model", "arm")},
		{"mean_many", summarize("mean", "latency_ms", unit...)},
		{"mean_one_key", summarize("mean", "latency_ms", "claim")},
		{"sum", summarize("sum", "usage.input_tokens", "claim", "model")},
		{"max", summarize("max", "latency_ms", "claim", "model")},
		{"median", summarize("median", "latency_ms", "claim", "model")},
		{"n_distinct", summarize("n_distinct", "item", "claim", "model")},
		{"where", func() (*Table, error) { return t.FilterRows(ctx, "arm", "control") }},
		{"sort_float", func() (*Table, error) { return t.SortBy(ctx, "-latency_ms") }},
		{"sort_strings", func() (*Table, error) { return t.SortBy(ctx, "item", "claim") }},
		{"sort_unique", func() (*Table, error) { return all.SortBy(ctx, "id") }},
		{"distinct", func() (*Table, error) { return t.DropDuplicates(ctx, unit...) }},
		{"distinct_unique", func() (*Table, error) { return all.DropDuplicates(ctx, "id") }},
		{"join_small", join(t, mustSucceed(summarize("mean", "latency_ms", "item")()), "item")},
		{"join_three_keys", join(t, mustSucceed(summarize("mean", "latency_ms", unit...)()), unit...)},
		{"join_unique", join(all, mustSucceed(ids.SortBy(ctx, "x")), "id")},
		{"pivot", func() (*Table, error) { return t.Pivot(ctx, append(unit, "repeat"), "arm", "latency_ms", "") }},
		{"unpivot", func() (*Table, error) { return t.Unpivot(ctx, []string{"repeat", "latency_ms"}, "name", "value") }},
		{"explode", func() (*Table, error) { return lists.ExplodeColumn(ctx, "x") }},
		{"sample", func() (*Table, error) { return t.SampleRows(100_000, 1) }},
		{"describe", func() (*Table, error) { return t.DescribeColumns(ctx) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				result := mustSucceed(c.operation())
				if err := result.ScanChunks(ctx, result.names, func(Chunk) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
