package model

import (
	"fmt"

	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// Usage contains token counts with the same meaning for every vendor. A nil count is unknown.
type Usage = wire.Usage

// Reply is the answer of a model or an agent. A refusal is a Reply too, and a Reply with empty Text
// may still be billed.
type Reply struct {
	Text        string `json:"text"`
	Reasoning   string `json:"reasoning,omitempty"`   // the part that the vendor exposes
	StopReason  string `json:"stop_reason,omitempty"` // a wire.Stop constant, or the vendor's raw value
	Usage       Usage  `json:"usage,omitzero"`
	Version     string `json:"version,omitempty"` // the model that answered
	Fingerprint string `json:"fingerprint,omitempty"`

	StopDetail string               `json:"stop_detail,omitempty"` // the vendor's explanation of StopReason
	ToolCalls  []transcript.Message `json:"tool_calls,omitempty"`  // requested by an API reply, and not executed
	Native     string               `json:"native,omitempty"`      // see transcript.Message; set only if the request has tools

	// EffectiveSettings contains the settings that took effect. Notes explains each difference from the request.
	EffectiveSettings Settings `json:"effective,omitzero"`
	Notes             []string `json:"notes,omitempty"`

	// Only agents set the remaining fields.
	Transcript []transcript.Message `json:"transcript,omitempty"`
	Stream     string               `json:"stream,omitempty"`   // the raw output
	Files      []File               `json:"files,omitempty"`    // created or modified in the working directory
	CostUSD    *float64             `json:"cost_usd,omitempty"` // as the agent reported it
}

// EffectiveSettings contains the settings that take effect for a request, with a note for each change.
type EffectiveSettings struct {
	Settings
	Notes []string
}

// DropSetting unsets setting and appends a note with reason. It does nothing if setting is unset.
func (e *EffectiveSettings) DropSetting(setting, reason string) {
	request, wasSet := Request{Settings: e.Settings}.WithoutSetting(setting)
	if wasSet {
		e.Settings = request.Settings
		e.Notes = append(e.Notes, setting+" had no effect: "+reason)
	}
}

// SelectNearestEffort sets e.Reasoning to the supported effort, and appends a note if that changes it.
func (e *EffectiveSettings) SelectNearestEffort(effort string) {
	if effort != e.Reasoning {
		e.Notes = append(e.Notes, fmt.Sprintf("reasoning was %q: the model has no %q", effort, e.Reasoning))
		e.Reasoning = effort
	}
}
