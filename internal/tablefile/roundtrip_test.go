package tablefile

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func generateStrings() *rapid.Generator[string] {
	return rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a1,;\t\"'\r\n =-.é\\"))),
		rapid.SampledFrom([]string{"", "007", "1", "1.5", "true", "NaN", "NA", "=1+1", "'=1", "-3", "@a", " x ", "[1]", "1,5", "1,250", "-1,250", "$5", "−2", "Total", "#REF!", "_x0041_"}))
}

// generateValues draws a type nested up to depth, and returns a generator of its values.
func generateValues(t *rapid.T, depth int) *rapid.Generator[any] {
	scalars := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), generateStrings().AsAny(),
		rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{1, 0.1, math.Inf(1)})).AsAny(),
	}
	kind := rapid.IntRange(0, len(scalars)-1+min(depth, 1)*4).Draw(t, "kind")
	var values *rapid.Generator[any]
	switch kind - len(scalars) {
	default:
		values = scalars[kind]
	case 0, 1:
		values = rapid.SliceOfN(generateValues(t, depth-1), 0, 3).AsAny()
	case 2:
		fields := make([]*rapid.Generator[any], rapid.IntRange(0, 3).Draw(t, "fields"))
		for k := range fields {
			fields[k] = generateValues(t, depth-1)
		}
		values = rapid.Custom(func(t *rapid.T) any {
			rapid.Bool().Draw(t, "progress")
			dict := table.Dict{}
			for k, field := range fields {
				dict = append(dict, table.Entry{Key: string(rune('z' - k)), Value: field.Draw(t, "field")})
			}
			return dict
		})
	case 3:
		values = rapid.OneOf(generateValues(t, 0), generateValues(t, depth-1))
	}
	return rapid.OneOf(values, values, rapid.Just[any](nil))
}

func drawTable(t *rapid.T, depth int) *table.Table {
	rows := make([]table.Dict, rapid.IntRange(1, 40).Draw(t, "rows"))
	for i := range rows {
		rows[i] = table.Dict{{Key: "row", Value: int64(i)}}
	}
	for k := range rapid.IntRange(0, 3).Draw(t, "columns") {
		values := generateValues(t, depth)
		for i := range rows {
			rows[i] = append(rows[i], table.Entry{Key: string(rune('c' - k)), Value: values.Draw(t, "value")})
		}
	}
	return mustSucceed(table.FromRows(rows))
}

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectSameRows(t rapid.TB, got, expected *table.Table) {
	t.Helper()
	if g, w := mustSucceed(got.GetRows()), mustSucceed(expected.GetRows()); !reflect.DeepEqual(g, w) {
		t.Fatalf("got  %#v\nexpected %#v", g, w)
	}
}

func TestWrite_RoundTripsRandomTables(t *testing.T) {
	for name, depth := range map[string]int{"t.parquet": 3, "t.jsonl": 3, "t.json": 3, "t.jsonl.gz": 0, "t.json.zst": 0} {
		t.Run(name, func(outer *testing.T) {
			fsys := vfs.New(outer.TempDir())
			rapid.Check(outer, func(t *rapid.T) {
				expected := drawTable(t, depth)
				if err := WriteTable(outer.Context(), fsys, name, expected); err != nil {
					t.Fatal(err)
				}
				expectSameRows(t, mustSucceed(ReadTable(outer.Context(), fsys, name, Options{})), expected)
			})
		})
	}
}

func TestWriteCSV_RoundTripsRandomTables(t *testing.T) {
	fsys := vfs.New(t.TempDir())
	rapid.Check(t, func(rt *rapid.T) {
		kinds := []*rapid.Generator[any]{generateStrings().AsAny(), generateStrings().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny()}
		names := rapid.SliceOfNDistinct(generateStrings().Filter(func(s string) bool { return s != "" && s != "id" && !strings.Contains(s, "\x00") }), 0, 3, rapid.ID).Draw(rt, "names")
		rows := make([]table.Dict, rapid.IntRange(0, 6).Draw(rt, "rows"))
		names = append(names, "id")
		for _, name := range names {
			values := rapid.OneOf(rapid.SampledFrom(kinds).Draw(rt, "kind"), rapid.Just[any](nil))
			for i := range rows {
				rows[i] = append(rows[i], table.Entry{Key: name, Value: values.Draw(rt, "value")})
			}
		}
		expected, name := mustSucceed(table.FromRows(rows, names...)), rapid.SampledFrom([]string{"t.csv", "t.tsv"}).Draw(rt, "file")
		if err := WriteTable(t.Context(), fsys, name, expected); err != nil {
			rt.Fatal(err)
		}
		rt.Logf("%q", mustSucceed(fsys.ReadFile(name)))
		expectSameRows(rt, mustSucceed(ReadTable(t.Context(), fsys, name, Options{blockSize: rapid.IntRange(1, 200).Draw(rt, "block")})), expected)
	})
}
