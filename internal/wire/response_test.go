package wire

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/valyala/fastjson"
	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
	"evalsh/internal/sharedtest"
)

func assertEqual(t *testing.T, label string, actual, expected any) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", label, diff)
	}
}

func encodeJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// openSample opens a sample written by the real vendor or program.
func openSample(t *testing.T, name string) *os.File {
	f, err := os.Open(sharedtest.GetPath(t, "real/"+name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

var sampleBodies = []struct{ name, body, text, stopReason, usage string }{
	{
		"chat with all its tokens spent on reasoning",
		`{"choices":[{"message":{"content":null},"finish_reason":"length"}],"usage":{"prompt_tokens":9,"completion_tokens":50,"prompt_tokens_details":{"cached_tokens":4},"completion_tokens_details":{"reasoning_tokens":50}}}`,
		"", StopLength, `{"input":9,"cache_read":4,"output":50,"reasoning":50}`,
	},
	{"chat refusal", `{"choices":[{"message":{"refusal":"No."},"finish_reason":"stop"}]}`, "No.", StopRefusal, `{}`},
	{"chat parts", `{"choices":[{"message":{"content":[{"type":"text","text":"a"},{"text":"b"}]}}],"usage":null}`, "ab", "", `{}`},
	{"reasoning in the total alone", `{"choices":[{}],"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":36}}`, "", "", `{"input":5,"output":31}`},
	{"counts that are not counts", `{"choices":[{}],"usage":{"prompt_tokens":-1,"completion_tokens":"7"}}`, "", "", `{}`},
	{
		"responses",
		`{"object":"response","status":"incomplete","error":null,"incomplete_details":{"reason":"max_output_tokens"},"output":[{"type":"reasoning","content":[{"text":"hm"}]},{"type":"message","content":[{"type":"output_text","text":"Par"}]}],"usage":{"input_tokens":3,"output_tokens":8}}`,
		"Par", StopLength, `{"input":3,"output":8}`,
	},
	{
		"anthropic",
		`{"type":"message","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"a"},{"type":"text","text":"b"}],"stop_reason":"pause_turn","usage":{"input_tokens":10,"cache_creation_input_tokens":1000,"cache_read_input_tokens":2000,"cache_creation":{"ephemeral_1h_input_tokens":400},"output_tokens":100}}`,
		"ab", "pause_turn", `{"input":3010,"cache_read":2000,"cache_write":1000,"cache_write_hour":400,"output":100}`,
	},
	{"anthropic refusal", `{"type":"message","content":[],"stop_reason":"refusal","stop_details":{"explanation":"Declined."}}`, "", StopRefusal, `{}`},
	{
		"gemini",
		`{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"a"}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":800,"candidatesTokenCount":10,"thoughtsTokenCount":90}}`,
		"a", StopEnd, `{"input":1000,"cache_read":800,"output":100,"reasoning":90}`,
	},
	{"gemini blocked prompt", `{"promptFeedback":{"blockReason":"OTHER"},"usageMetadata":{"promptTokenCount":7}}`, "", StopFiltered, `{"input":7,"output":0}`},
}

func TestDecodeResponse_ReadsEachFormat(t *testing.T) {
	for _, c := range sampleBodies {
		r, err := DecodeResponse([]byte(c.body))
		assertEqual(t, c.name, []any{r.Text, r.StopReason, encodeJSON(r.Usage), r.APIError == nil, err}, []any{c.text, c.stopReason, c.usage, true, nil})
	}
	for _, body := range []string{``, `null`, `[]`, `{}`, `{"choices":[]}`, `{"error":null}`, `{"choices":[{"message"`} {
		if _, err := DecodeResponse([]byte(body)); err == nil {
			t.Errorf("DecodeResponse(%q): got nil, expected an error", body)
		}
	}
}

func TestDecodeResponse_CompactsToolArguments(t *testing.T) {
	for _, body := range []string{
		`{"choices":[{"message":{"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\": 1}"}}]},"finish_reason":"tool_calls"}]}`,
		`{"status":"completed","output":[{"type":"function_call","call_id":"c","name":"f","arguments":"{\"a\": 1}"}]}`,
		`{"content":[{"type":"tool_use","id":"c","name":"f","input":{"a": 1}}],"stop_reason":"tool_use"}`,
		`{"candidates":[{"content":{"parts":[{"functionCall":{"id":"c","name":"f","args":{"a": 1}}}]},"finishReason":"STOP"}]}`,
	} {
		t.Run(body, func(t *testing.T) {
			r, _ := DecodeResponse([]byte(body))
			assertEqual(t, body, encodeJSON(r.ToMessages())+r.StopReason, `[{"role":"tool_call","content":"{\"a\":1}","tool":"f","call_id":"c"}]tool_calls`)
		})
	}
}

func TestDecodeResponse_PreservesAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		r, err := DecodeResponse([]byte(`{"choices":[{"message":{"content":` + encodeJSON(text) + `}}]}`))
		if err != nil || r.Text != text {
			t.Fatalf("got %q, %v, expected %q", r.Text, err, text)
		}
	})
}

func TestDecodeAPIError_ReadsEachFormat(t *testing.T) {
	for body, expected := range map[string]APIError{
		`{"error":{"message":"m","type":"t","param":"p","code":"c"}}`:          {Message: "m", Type: "t", Param: "p", Code: "c"},
		`{"type":"error","error":{"type":"t","details":{"error_code":"cap"}}}`: {Type: "t", Code: "cap"},
		`[{"error":{"code":429,"status":"S","details":[{"violations":[{"quotaId":"q"}]},{"retryDelay":"36s"}]}}]`: {
			Status: 429, Type: "S", Quotas: []string{"q"}, RetryAfter: 36 * time.Second,
		},
		`{"object":"error","message":"m","code":400}`: {Message: "m", Status: 400},
		`{"error":"m"}`:  {Message: "m"},
		`{"detail":"m"}`: {Message: "m"},
		`Bad Gateway`:    {Message: "Bad Gateway"},
	} {
		t.Run(body, func(t *testing.T) {
			assertEqual(t, body, *DecodeAPIError([]byte(body)), expected)
		})
	}
}

func TestScanLines_ContinuesAfterInvalidLine(t *testing.T) {
	for input, expected := range map[string]string{"\uFEFF1\r\n\n2": "", "1\n{\n2\n": "line 2 is not JSON", "1\n2\n{\"a": "line 3: the last line is truncated"} {
		var seen []int
		err := ScanLines(strings.NewReader(input), func(v *fastjson.Value) error {
			seen = append(seen, v.GetInt())
			return nil
		})
		if err == nil {
			err = errors.New("")
		}
		assertEqual(t, input, []any{seen, err.Error()}, []any{[]int{1, 2}, expected})
	}
}

// The totals are from Python's json module, summing each line's usage.
func TestReadBatchResult_MatchesTotalsOfRealBatches(t *testing.T) {
	for name, expected := range map[string][3]int64{
		"anthropic-batch/haiku_2026.jsonl":  {2, 39, 9},
		"anthropic-batch/sonnet_2025.jsonl": {3, 31, 845},
		"openai-batch/chat_2025.jsonl":      {3, 28, 279},
		"openai-batch/partial.jsonl":        {2, 19, 108},
		"openai-batch/partial_retry1.jsonl": {1, 9, 76},
		"openai-batch/partial_retry2.jsonl": {1, 9, 92},
		"openai-batch/responses_2026.jsonl": {2, 36, 224},
	} {
		t.Run(name, func(t *testing.T) {
			var got [3]int64
			err := ScanLines(openSample(t, name), func(v *fastjson.Value) error {
				r, err := ReadBatchResult(v)
				if err != nil || r.APIError != nil || r.Text == "" || r.Model == "" || (r.StopReason != StopEnd && r.StopReason != StopLength) {
					t.Fatalf("%s: got %+v, %v, expected a text, a model and the stop reason end or length", name, r, err)
				}
				got = [3]int64{got[0] + 1, got[1] + *r.Usage.Input, got[2] + *r.Usage.Output}
				return nil
			})
			assertEqual(t, name, []any{got, err}, []any{expected, nil})
		})
	}
}

func FuzzDecoders(f *testing.F) {
	for _, c := range sampleBodies {
		f.Add(c.body)
	}
	f.Add(sampleStream)
	f.Add(`{"custom_id":"a","result":{"type":"errored","error":{"error":{"type":"t"}}}}`)
	f.Fuzz(func(t *testing.T, input string) {
		r, _ := DecodeResponse([]byte(input))
		session, _ := ReadSession(strings.NewReader(input))
		if u := r.Usage.AddReported(session.Usage); u.Output != nil && *u.Output < 0 {
			t.Errorf("got %d output tokens, expected at least 0", *u.Output)
		}
		if DecodeAPIError([]byte(input)).Error() == "" {
			t.Errorf("DecodeAPIError(%q): got an empty message, expected a non-empty one", input)
		}
		if v, err := fastjson.Parse(input); err == nil {
			if result, err := ReadBatchResult(v); err == nil && result.ID == "" {
				t.Errorf("ReadBatchResult: got %+v, expected a non-empty ID", result)
			}
		}
	})
}
