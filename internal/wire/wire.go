// Package wire decodes what vendors and agents send: response bodies, errors,
// batch results, and Claude Code's streams and logs. It uses no SDK, so live
// calls and imported logs are read by the same code.
package wire

import (
	"math"
	"strings"

	"github.com/valyala/fastjson"
)

// The normalized stop reasons. Any other value is the vendor's own, and never indicates a complete
// answer.
const (
	StopEnd       = "stop"
	StopLength    = "length"
	StopToolCalls = "tool_calls"
	StopRefusal   = "refusal"
	StopFiltered  = "content_filter"
	StopMaxTurns  = "max_turns"  // an agent used all its turns
	StopMaxBudget = "max_budget" // an agent reached its cost limit
)

// NormalizeStopReason returns the Stop constant for a vendor's stop reason, or reason if there is
// none.
func NormalizeStopReason(reason string) string {
	switch reason {
	case "end_turn", "stop_sequence", "STOP", "eos", "eos_token":
		return StopEnd
	case "max_tokens", "max_output_tokens", "model_context_window_exceeded", "model_length", "MAX_TOKENS", "CONTINUATION":
		return StopLength
	case "tool_use", "function_call":
		return StopToolCalls
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		return StopFiltered
	}
	return reason
}

// IsAborted reports whether stopReason means that the server interrupted generation, so that the
// response's text is not an answer.
func IsAborted(stopReason string) bool {
	switch stopReason {
	case "error", "abort", "failed", "cancelled", "queued", "in_progress", "insufficient_system_resource":
		return true
	}
	return false
}

// readString returns the string at path with invalid UTF-8 replaced, or "" if there is no string.
func readString(v *fastjson.Value, path ...string) string {
	return strings.ToValidUTF8(string(v.GetStringBytes(path...)), "\uFFFD")
}

// readNumber returns the finite, non-negative number at path, or nil if there is none.
func readNumber(v *fastjson.Value, path ...string) *float64 {
	v = v.Get(path...)
	if v == nil || v.Type() != fastjson.TypeNumber {
		return nil
	}
	n, err := v.Float64()
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return nil
	}
	return &n
}
