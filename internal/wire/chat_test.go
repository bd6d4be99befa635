package wire

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNewToolCall_CompactsJSONInput(t *testing.T) {
	for name, test := range map[string]struct{ input, expected string }{
		"white space":     {`{ "a": [1, 2.50] }`, `{"a":[1,2.50]}`},
		"optional escape": {`{"a": "caf\u00e9 <b>"}`, `{"a":"café <b>"}`},
		"required escape": {`{"a": "\u0001\n"}`, `{"a":"\u0001\n"}`},
		"NaN":             {`{"a": NaN}`, `{"a":NaN}`},
		"truncated":       {`{"a": `, `{"a": `},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.expected, NewToolCall("id", "tool", test.input).Content); diff != "" {
				t.Errorf("Content (-expected +got):\n%s", diff)
			}
		})
	}
}
