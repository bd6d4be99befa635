package table

import "testing"

func TestFormatValue_FormatsEachKind(t *testing.T) {
	for _, c := range []struct {
		value    any
		expected string
	}{
		{nil, ""},
		{`a "b"`, `a "b"`},
		{true, "true"},
		{int64(1<<53 + 1), "9007199254740993"},
		{1234567.0, "1234567"},
		{0.1, "0.1"},
		{1e-7, "1e-07"},
		{Dict{{"b", []any{nil, "<ü>\n"}}, {"a", 2.5}}, `{"b": [null, "<ü>\n"], "a": 2.5}`},
	} {
		t.Run(c.expected, func(t *testing.T) {
			if got := FormatValue(c.value); got != c.expected {
				t.Errorf("FormatValue(%#v) = %s, expected %s", c.value, got, c.expected)
			}
		})
	}
}
