package code

import (
	"testing"

	"evalsh/internal/table"
	"evalsh/internal/template"
)

func TestFormatCode_NeverWritesTestsAsLiteralStatement(t *testing.T) {
	assertions := []any{"assert a", "assert b"}
	for name, c := range map[string]struct {
		template string
		value    any
		expected string // "" for an error
	}{
		"list":             {"x\n{t}\n", assertions, "assert a\nassert b"},
		"indented list":    {"for x in y:\n\t{t}", assertions, "assert a\n\tassert b"},
		"before a comment": {"{t}  # tests", assertions, "assert a\nassert b"},
		"before semicolon": {"{t};\r\n", assertions, "assert a\nassert b"},
		"JSON text":        {"{t}", `["assert a", "assert b"]`, ""},
		"Python text":      {"{t}", "['assert a'\n 'assert b']", ""},
		"list of dicts":    {"{t}", []any{table.Dict{{Key: "input", Value: "1"}}}, ""},
		"dict":             {"{t}", table.Dict{{Key: "input", Value: "1"}}, ""},
		"assigned text":    {"cases = {t}", `["a"]`, `["a"]`},
		"comprehension":    {"{t}", "[check(x) for x in ['a']]", "[check(x) for x in ['a']]"},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := formatCode(c.value, template.Placeholder{Source: "t", Column: "t"}, FileTemplate{"program", c.template}, kindPython)
			if actual != c.expected || (err != nil) != (c.expected == "") {
				t.Errorf("got %q and %v, expected %q", actual, err, c.expected)
			}
		})
	}
}
