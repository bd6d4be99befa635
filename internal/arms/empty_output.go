package arms

import (
	"fmt"

	"evalsh/internal/dispatch"
	"evalsh/internal/wire"
)

// explainEmptyOutput returns the suffix of the reason for a call that succeeded without
// an answer, or "" if the model ended its turn normally.
func explainEmptyOutput(outcome *dispatch.Outcome) string {
	switch maxTokens := outcome.Details.EffectiveSettings.MaxTokens; {
	case outcome.Details.StopDetail != "":
		return fmt.Sprintf(": %s: %s", outcome.StopReason, outcome.Details.StopDetail)
	case wire.NormalizeStopReason(outcome.StopReason) != wire.StopLength:
		return ""
	case maxTokens == nil:
		return ": the server's default max_tokens or context length was reached before the answer began; set max_tokens"
	default:
		return fmt.Sprintf(": max_tokens = %d was reached before the answer began; raise max_tokens", *maxTokens)
	}
}
