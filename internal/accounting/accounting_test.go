package accounting

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"evalsh/internal/table"
)

// newRecords returns a table with the space-separated columnNames and one row per element of rows.
func newRecords(t *testing.T, columnNames string, rows ...[]any) *table.Table {
	t.Helper()
	var dicts []table.Dict
	for _, row := range rows {
		var dict table.Dict
		for i, name := range strings.Fields(columnNames) {
			dict = append(dict, table.Entry{Key: name, Value: row[i]})
		}
		dicts = append(dicts, dict)
	}
	records, err := table.FromRows(dicts)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// expectColumns fails t if err is not nil or a column of result differs from expected.
func expectColumns(t *testing.T, result *table.Table, err error, expected map[string][]any) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for name, expectedValues := range expected {
		column, err := result.GetColumn(name)
		if err != nil {
			t.Fatal(err)
		}
		values, err := column.GetValues()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(expectedValues, values, cmpopts.EquateApprox(1e-12, 0), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-expected +got):\n%s", name, diff)
		}
	}
}

func TestCountAttempts_CountsStatusesByArm(t *testing.T) {
	records := newRecords(t, "arm status reason stop_reason cost_usd",
		[]any{"a", "valid", "wrong", "length", 0.25},
		[]any{"a", "ungraded", "no verdict", "stop", 0.5},
		[]any{"a", "invalid", "timeout", nil, nil},
		[]any{"a", "invalid", "timeout", nil, nil},
		[]any{"b", "valid", "wrong", "stop", nil})
	result, err := CountAttempts(t.Context(), records, nil)
	expectColumns(t, result, err, map[string][]any{
		"arm":         {"a", "b"},
		"attempted":   {int64(4), int64(1)},
		"valid":       {int64(1), int64(1)},
		"invalid":     {int64(2), int64(0)},
		"ungraded":    {int64(1), int64(0)},
		"cut_off":     {int64(1), int64(0)},
		"coverage":    {0.25, 1.0},
		"cost_usd":    {0.75, nil},
		"main_reason": {"timeout", nil},
	})
}

func TestCountAttempts_InfersStatusWithoutStatusColumn(t *testing.T) {
	for columnNames, rows := range map[string][][]any{
		"score":        {{0.0}, {nil}, {nil}},
		"output":       {{"A"}, {" "}, {nil}},
		"output error": {{"A", nil}, {"A", "timeout"}, {"", nil}},
		"error":        {{nil}, {"timeout"}, {"timeout"}},
	} {
		t.Run(columnNames, func(t *testing.T) {
			result, err := CountAttempts(t.Context(), newRecords(t, columnNames, rows...), nil)
			expectColumns(t, result, err, map[string][]any{"valid": {int64(1)}, "invalid": {int64(2)}})
		})
	}
}

func TestCountAttempts_RejectsTablesThatAreNotRecords(t *testing.T) {
	for column, expected := range map[string]string{"status": `got status "ok"`, "answer": "no status, score or output column"} {
		t.Run(column, func(t *testing.T) {
			_, err := CountAttempts(t.Context(), newRecords(t, column, []any{"ok"}), nil)
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("got %v, expected an error with %q", err, expected)
			}
		})
	}
}

func TestSummarizeAttempts_DropsEmptyColumns(t *testing.T) {
	result, err := SummarizeAttempts(t.Context(), newRecords(t, "arm status cost_usd", []any{"a", "valid", 0.5}))
	if err != nil {
		t.Fatal(err)
	}
	expected := []string{"arm", "attempted", "valid", "invalid", "ungraded", "excluded", "cost_usd"}
	if diff := cmp.Diff(expected, result.GetColumnNames()); diff != "" {
		t.Errorf("result (-expected +actual):\n%s", diff)
	}
}

func TestCheckParity_ListsOnlyConditionsThatVary(t *testing.T) {
	newSettings := func(temperature any) table.Dict {
		return table.Dict{{Key: "temperature", Value: temperature}, {Key: "seed", Value: 1}}
	}
	for name, testCase := range map[string]struct {
		secondRow          []any
		conditions, values []any
	}{
		"equal":                    {secondRow: []any{"m", "b", "valid", "v1", newSettings(0.5)}},
		"failed call":              {secondRow: []any{"m", "b", "invalid", nil, nil}},
		"version of another model": {secondRow: []any{"n", "a", "valid", "v2", newSettings(0.5)}},
		"version of one model":     {[]any{"m", "b", "valid", "v2", newSettings(0.5)}, []any{"model_version", "model_version"}, []any{"v1", "v2"}},
		"rejected setting":         {[]any{"n", "a", "valid", "v2", newSettings(nil)}, []any{"temperature", "temperature"}, []any{"0.5", "the model's default"}},
	} {
		t.Run(name, func(t *testing.T) {
			records := newRecords(t, "model arm status model_version effective_settings", []any{"m", "a", "valid", "v1", newSettings(0.5)}, testCase.secondRow)
			result, err := CheckParity(t.Context(), records, nil)
			expectColumns(t, result, err, map[string][]any{"condition": testCase.conditions, "value": testCase.values})
		})
	}
}

func TestComputeSpend_SplitsCostByRole(t *testing.T) {
	records := newRecords(t, "role cost_usd input_tokens judge_model judge_cost_usd",
		[]any{"arm", 1.0, 10, "j", 4.0},
		[]any{"arm", 2.0, 20, nil, nil},
		[]any{"arm", nil, nil, nil, nil},
		[]any{"probe", 3.0, 30, nil, nil})
	result, err := ComputeSpend(t.Context(), records, nil)
	expectColumns(t, result, err, map[string][]any{
		"role":              {"arm", "judge", "probe"},
		"judge":             {nil, "j", nil},
		"records":           {int64(3), int64(1), int64(1)},
		"unpriced":          {int64(1), int64(0), int64(0)},
		"input_tokens":      {int64(30), nil, int64(30)},
		"cost_usd":          {3.0, 4.0, 3.0},
		"share":             {0.3, 0.4, 0.3},
		"grading_share":     {0.4, 0.4, 0.4},
		"judged_cost_ratio": {2.0, 2.0, 2.0}, // (1 + 4) / mean(2, 3)
	})
}

func TestComputeSpend_ReturnsNoneForUnpricedJudge(t *testing.T) {
	result, err := ComputeSpend(t.Context(), newRecords(t, "cost_usd judge_model", []any{1.0, "j"}), nil)
	expectColumns(t, result, err, map[string][]any{"cost_usd": {1.0, nil}, "grading_share": {nil, nil}})
}

func TestComputeSpend_SumsCacheSavingByRole(t *testing.T) {
	records := newRecords(t, "model cost_usd cache_saving_usd judge_model judge_cost_usd judge_cache_saving_usd",
		[]any{"a", 1.0, -0.25, "j", 1.0, 0.5}, []any{"a", 1.0, 1.0, "j", 1.0, nil})
	result, err := ComputeSpend(t.Context(), records, nil)
	expectColumns(t, result, err, map[string][]any{"role": {"arm", "judge"}, "cache_saving_usd": {0.75, 0.5}})
}
