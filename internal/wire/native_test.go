package wire

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReadStream_BuildsNativeBlocks(t *testing.T) {
	tests := map[string]struct {
		events   []string
		expected string
	}{
		"anthropic keeps order and redacted thinking": {[]string{
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"S"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"f","input":{},"caller":{"type":"direct"}}}`,
			`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":""}}`,
			`{"type":"content_block_start","index":3,"content_block":{"type":"redacted_thinking","data":"D"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`,
		}, `[{"type":"thinking","thinking":"","signature":"S"},{"type":"tool_use","id":"a","name":"f","input":{},"caller":{"type":"direct"}},{"type":"redacted_thinking","data":"D"}]`},
		"gemini keeps a signature on empty text": {[]string{
			`{"candidates":[{"content":{"parts":[{"text":"a"}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"text":"\u001b"}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"S"},{"text":""}]},"finishReason":"STOP"}]}`,
		}, `[{"text":"a\u001b"},{"text":"","thoughtSignature":"S"}]`},
		"responses drops trailing reasoning": {[]string{
			`{"type":"response.incomplete","response":{"status":"incomplete","output":[{"type":"reasoning","encrypted_content":"E"}]}}`,
		}, ""},
		"openrouter joins reasoning details": {[]string{
			`{"choices":[{"delta":{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","index":0}]}}]}`,
			`{"choices":[{"delta":{"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","signature":"S","index":0}]},"finish_reason":"stop"}]}`,
		}, `[{"reasoning":"ab","reasoning_details":[{"type":"reasoning.text","text":"ab","index":0,"signature":"S"}]}]`},
		"chat keeps extra_content": {[]string{
			`{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"f"},"extra_content":{"google":{"thought_signature":"S"}}},{"id":"b","function":{"name":"f"}}]},"finish_reason":"stop"}]}`,
		}, `[{"call_extras":[{"google":{"thought_signature":"S"}},null]}]`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			response, err := ReadStream(strings.NewReader("data: "+strings.Join(test.events, "\n\ndata: ")+"\n\n"), ignoreEvent)
			if diff := cmp.Diff(test.expected, response.Native); err != nil || diff != "" {
				t.Errorf("error %v, diff (-expected +actual):\n%s", err, diff)
			}
		})
	}
}
