package wire

import (
	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
)

// Usage contains token counts with the same meaning for every vendor. A nil count is unknown.
type Usage struct {
	Input          *int64 `json:"input,omitempty"` // cache reads and writes included
	CacheRead      *int64 `json:"cache_read,omitempty"`
	CacheWrite     *int64 `json:"cache_write,omitempty"`
	CacheWriteHour *int64 `json:"cache_write_hour,omitempty"` // the part of CacheWrite cached for an hour
	Output         *int64 `json:"output,omitempty"`           // reasoning included
	Reasoning      *int64 `json:"reasoning,omitempty"`
}

// AddReported adds the known counts of u and v. The result is a lower bound, for comparison with a total that a log
// states; use SumUsage for a total that is reported to users.
func (u Usage) AddReported(v Usage) Usage {
	return Usage{
		Input:          amount.SumReported(u.Input, v.Input),
		CacheRead:      amount.SumReported(u.CacheRead, v.CacheRead),
		CacheWrite:     amount.SumReported(u.CacheWrite, v.CacheWrite),
		CacheWriteHour: amount.SumReported(u.CacheWriteHour, v.CacheWriteHour),
		Output:         amount.SumReported(u.Output, v.Output),
		Reasoning:      amount.SumReported(u.Reasoning, v.Reasoning),
	}
}

// SumUsage returns the total of several calls. Input or Output is unknown if it is unknown in any call; vendors omit the
// other counts when they are zero. Without calls, every count is unknown.
func SumUsage(calls []Usage) Usage {
	var total Usage
	for i, call := range calls {
		next := total.AddReported(call)
		if i > 0 {
			next.Input = amount.SumAll(total.Input, call.Input)
			next.Output = amount.SumAll(total.Output, call.Output)
		}
		total = next
	}
	return total
}

// maxCount exceeds any real token count, and prevents sums from overflowing.
const maxCount = 1e15

// readCount returns the integer in [0, maxCount] at path, or nil if there is none.
func readCount(v *fastjson.Value, path ...string) *int64 {
	n := readNumber(v, path...)
	if n == nil || *n > maxCount || *n != float64(int64(*n)) {
		return nil
	}
	return new(int64(*n))
}

// ReadOpenAIUsage reads the usage of Chat Completions or Responses, whose totals
// already include cached and reasoning tokens.
func ReadOpenAIUsage(v *fastjson.Value) Usage {
	in, out, inDetails, outDetails := "prompt_tokens", "completion_tokens", "prompt_tokens_details", "completion_tokens_details"
	if !v.Exists(in) && !v.Exists(out) {
		in, out, inDetails, outDetails = "input_tokens", "output_tokens", "input_tokens_details", "output_tokens_details"
	}
	u := Usage{
		Input:      readCount(v, in),
		CacheRead:  readCount(v, inDetails, "cached_tokens"),
		CacheWrite: readCount(v, inDetails, "cache_write_tokens"),
		Output:     readCount(v, out),
		Reasoning:  readCount(v, outDetails, "reasoning_tokens"),
	}
	// Some compatible servers count reasoning in the total alone. It is billed as output.
	if total := readCount(v, "total_tokens"); total != nil && u.Input != nil && u.Output != nil {
		*u.Output = max(*u.Output, *total-*u.Input)
	}
	return u
}

// ReadAnthropicUsage reads a message's usage, whose input_tokens excludes cached tokens.
func ReadAnthropicUsage(v *fastjson.Value) Usage {
	u := Usage{
		CacheRead:      readCount(v, "cache_read_input_tokens"),
		CacheWrite:     readCount(v, "cache_creation_input_tokens"),
		CacheWriteHour: readCount(v, "cache_creation", "ephemeral_1h_input_tokens"),
		Output:         readCount(v, "output_tokens"),
		Reasoning:      readCount(v, "output_tokens_details", "thinking_tokens"),
	}
	if uncachedTokens := readCount(v, "input_tokens"); uncachedTokens != nil {
		u.Input = amount.SumReported(uncachedTokens, u.CacheRead, u.CacheWrite)
	}
	return u
}

// ReadGeminiUsage reads usageMetadata, whose candidatesTokenCount excludes reasoning. Google omits
// counts of 0, so Output is 0 if only the prompt's count is present.
func ReadGeminiUsage(v *fastjson.Value) Usage {
	u := Usage{CacheRead: readCount(v, "cachedContentTokenCount"), Reasoning: readCount(v, "thoughtsTokenCount")}
	u.Output = amount.SumReported(readCount(v, "candidatesTokenCount"), u.Reasoning)
	if prompt := readCount(v, "promptTokenCount"); prompt != nil {
		u.Input = amount.SumReported(prompt, readCount(v, "toolUsePromptTokenCount"))
		u.Output = amount.SumReported(u.Output, new(int64))
	}
	return u
}
