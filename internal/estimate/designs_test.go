package estimate

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"evalsh/internal/table"
)

// designReference is the output of testdata/designs.py.
type designReference struct {
	Columns   []string
	Records   [][]any
	Terms     map[string][]map[string]any
	Ratio     map[string]any
	Quantiles []map[string]any
}

func readDesignReference(t *testing.T) (reference designReference, rows []table.Dict) {
	t.Helper()
	data, err := os.ReadFile("testdata/designs.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &reference); err != nil {
		t.Fatal(err)
	}
	for _, values := range reference.Records {
		var row table.Dict
		for i, name := range reference.Columns {
			row = append(row, table.Entry{Key: name, Value: values[i]})
		}
		rows = append(rows, row)
	}
	return reference, rows
}

func requireTable(t *testing.T) func(*table.Table, error) *table.Table {
	return func(result *table.Table, err error) *table.Table {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

// checkNumbers compares the first row of result with each number in expected that is one of its columns.
func checkNumbers(t *testing.T, result *table.Table, expected map[string]any) {
	t.Helper()
	for _, name := range []string{"estimate", "se", "low", "high"} {
		if number, isSet := expected[name].(float64); isSet {
			if got, _ := getCellValue(result, name, 0).(float64); math.Abs(got-number) > 1e-8 {
				t.Errorf("%s: got %v, expected that of %v", name, got, expected)
			}
		}
	}
}

func TestFitFactorial_MatchesStatsmodels(t *testing.T) {
	reference, rows := readDesignReference(t)
	require := requireTable(t)
	for name, cluster := range map[string]string{"item": "", "topic": "topic"} {
		t.Run(name, func(t *testing.T) {
			o := NewDefaultOptions().Options
			o.Value, o.Method, o.Cluster = "x", "t", cluster
			results := require(FitFactorial(t.Context(), require(table.FromRows(rows)), o, Factorial{Factors: []string{"a", "b", "c"}}))
			if results.Len() != len(reference.Terms[name]) {
				t.Fatalf("got %d rows, expected %d", results.Len(), len(reference.Terms[name]))
			}
			for _, expected := range reference.Terms[name] {
				checkNumbers(t, require(results.FilterRows(t.Context(), "comparison", expected["comparison"])), expected)
			}
		})
	}
}

func TestEstimateRatio_MatchesDeltaMethod(t *testing.T) {
	reference, rows := readDesignReference(t)
	require := requireTable(t)
	c := NewDefaultOptions()
	c.Compare, c.By = "", []string{"a", "b", "c"}
	checkNumbers(t, require(EstimateRatio(t.Context(), require(table.FromRows(rows)), c, "x", "y")), reference.Ratio)
}

func TestEstimateQuantile_MatchesSciPy(t *testing.T) {
	reference, rows := readDesignReference(t)
	require := requireTable(t)
	values := require(require(table.FromRows(rows)).SelectColumns("x"))
	c := NewDefaultOptions()
	c.Compare, c.Value = "", "x"
	for _, expected := range reference.Quantiles {
		checkNumbers(t, require(EstimateQuantile(t.Context(), values, c, expected["q"].(float64))), expected)
	}
}
