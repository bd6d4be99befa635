package table

import (
	"context"
	"math"
	"slices"
	"sync"

	"evalsh/internal/parallel"
)

// DescribeColumns returns a row of summary statistics for each column, or for each field of a Struct column.
func (t *Table) DescribeColumns(ctx context.Context) (*Table, error) {
	var names []string
	var columns []*Column
	var add func(name string, c *Column)
	add = func(name string, c *Column) {
		for k, f := range c.Type.Fields {
			add(name+"."+f.Name, c.getField(k))
		}
		if len(c.Type.Fields) == 0 {
			names = append(names, name)
			columns = append(columns, c)
		}
	}
	for k, c := range t.columns {
		add(t.names[k], c)
	}
	rows := make([]Dict, len(names))
	if err := parallel.RunTasks(ctx, len(rows), func(k int) (err error) {
		rows[k], err = columns[k].describeValues(ctx, names[k])
		return err
	}); err != nil {
		return nil, err
	}
	return FromRows(rows, "column", "type", "count", "missing", "n_distinct", "mean", "sd", "min", "median", "max")
}

func (c *Column) describeValues(ctx context.Context, name string) (Dict, error) {
	row := Dict{{"column", name}, {"type", c.Type.Kind.String()}}
	if c.Type.Kind.isNumber() || c.Type.Kind == Bool {
		return c.describeNumbers(ctx, row)
	}
	var mu sync.Mutex
	var seen keySet
	missingCount := 0
	err := c.scanChunks(ctx, func(_ int, v *Vector) error {
		keys, codes := v.computeKeys(new([]valueKey))
		used := make([]bool, len(keys))
		nullCount := 0
		for i := range v.Len {
			if v.IsNull(i) {
				nullCount++
			} else if codes != nil {
				used[codes[i]] = true
			} else {
				used[i] = true
			}
		}
		mu.Lock()
		defer mu.Unlock()
		missingCount += nullCount
		for i, k := range keys {
			if used[i] {
				seen.addKey(k)
			}
		}
		return nil
	})
	return append(row, Entry{"count", c.Len() - missingCount}, Entry{"missing", missingCount}, Entry{"n_distinct", len(seen.keys)}), err
}

func (c *Column) describeNumbers(ctx context.Context, row Dict) (Dict, error) {
	c, err := c.loadIntoMemory(ctx)
	if err != nil {
		return nil, err
	}
	values, err := c.readFloats(ctx, "")
	if err != nil {
		return nil, err
	}
	values = slices.DeleteFunc(values, math.IsNaN)
	row = append(row, Entry{"count", len(values)}, Entry{"missing", c.Len() - len(values)})
	if len(values) == 0 {
		return row, nil
	}
	var sum compensatedSum
	var variance varianceAccumulator
	for _, x := range values {
		sum.addValue(x)
	}
	mean := sum.getMean()
	for _, x := range values {
		variance.addDeviation(x - mean)
	}
	minimum, maximum := c.computeBounds(values)
	return append(row, Entry{"mean", mean}, Entry{"sd", variance.computeSD()},
		Entry{"min", minimum}, Entry{"max", maximum}, Entry{"median", computeQuantile(values, 0.5)}), nil
}

// computeBounds returns the minimum and maximum. For an Int column it reads c, which must be in memory, because
// floats may be rounded.
func (c *Column) computeBounds(floats []float64) (minimum, maximum any) {
	if c.Type.Kind != Int {
		return slices.Min(floats), slices.Max(floats)
	}
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for _, v := range c.memoryChunks {
		for i, n := range v.Ints {
			if !v.IsNull(i) {
				low, high = min(low, n), max(high, n)
			}
		}
	}
	return low, high
}
