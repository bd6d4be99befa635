// Package record defines the schema common to run_arms and load_traces: one row per attempt, with its status,
// transcript and judgments.
package record

import (
	"slices"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/transcript"
)

// The values of Record.Status.
const (
	StatusValid    = "valid"    // the model answered, correctly or not
	StatusInvalid  = "invalid"  // the call failed or its output is empty
	StatusUngraded = "ungraded" // a valid answer on which the grader failed
	StatusExcluded = "excluded" // removed by the plan's eligibility rules
)

// Columns that grading adds to those of a Record.
const (
	ExtractedColumn   = "extracted"   // the answer that the grader extracted
	UnextractedColumn = "unextracted" // true if the grader extracted no answer
	ScoreMinColumn    = "score_min"   // the grader's scale, or None if it declared none
	ScoreMaxColumn    = "score_max"
	CriteriaColumn    = "criteria" // a list of judgments
)

// SharedInputsColumn is the column that lists the case columns that every arm's template references.
const SharedInputsColumn = "shared_inputs"

// CacheSavingColumn is the amount by which the vendor's prompt cache reduced cost_usd. Records have it only if any
// call used the cache.
const CacheSavingColumn = "cache_saving_usd"

// Record is one attempt. An empty string or a nil pointer is None in its row.
type Record struct {
	Item, Arm, Model string
	Repeat           int
	Status, Reason   string
	Prompt, Output   string
	Target           any
	Score            *float64
	StopReason       string

	InputTokens     *int64 // including cached tokens
	OutputTokens    *int64 // including reasoning tokens
	ReasoningTokens *int64
	CostUSD         *float64
	LatencyMS       *float64

	ModelVersion      string
	Settings          table.Dict // as requested
	EffectiveSettings table.Dict
	Transcript        []transcript.Message

	Extra table.Dict // additional columns, such as those of the case
}

// ToRow returns r as a table row. An extra column with the name of a standard column receives the prefix "case_".
func (r *Record) ToRow() table.Dict {
	standard := table.Dict{
		{Key: "item", Value: convertText(r.Item)},
		{Key: "arm", Value: convertText(r.Arm)},
		{Key: "model", Value: convertText(r.Model)},
		{Key: "repeat", Value: int64(r.Repeat)},
		{Key: "status", Value: r.Status},
		{Key: "reason", Value: convertText(r.Reason)},
		{Key: "prompt", Value: convertText(r.Prompt)},
		{Key: "output", Value: convertText(r.Output)},
		{Key: "target", Value: r.Target},
		{Key: "score", Value: table.DereferenceOrNil(r.Score)},
		{Key: "stop_reason", Value: convertText(r.StopReason)},
		{Key: "input_tokens", Value: table.DereferenceOrNil(r.InputTokens)},
		{Key: "output_tokens", Value: table.DereferenceOrNil(r.OutputTokens)},
		{Key: "reasoning_tokens", Value: table.DereferenceOrNil(r.ReasoningTokens)},
		{Key: "cost_usd", Value: table.DereferenceOrNil(r.CostUSD)},
		{Key: "latency_ms", Value: table.DereferenceOrNil(r.LatencyMS)},
		{Key: "model_version", Value: convertText(r.ModelVersion)},
		{Key: "settings", Value: convertDict(r.Settings)},
		{Key: "effective_settings", Value: convertDict(r.EffectiveSettings)},
		{Key: "transcript", Value: encodeTranscript(r.Transcript)},
	}
	row := append(make(table.Dict, 0, len(standard)+len(r.Extra)), standard...)
	for _, e := range r.Extra {
		if _, isStandard := standard.Get(e.Key); isStandard {
			e.Key = "case_" + e.Key
		}
		row = append(row, e)
	}
	return row
}

// BuildTable returns records as a table, which has the standard columns even when empty.
func BuildTable(records []Record) (*table.Table, error) {
	rows := make([]table.Dict, len(records))
	for i := range records {
		rows[i] = records[i].ToRow()
	}
	var standard []string
	for _, e := range new(Record).ToRow() {
		standard = append(standard, e.Key)
	}
	return table.FromRows(rows, standard...)
}

// GetCell returns the value of column name at row, or nil if records has no such column.
func GetCell(records *table.Table, name string, row int) (any, error) {
	if !records.HasColumn(name) {
		return nil, nil
	}
	column, err := records.GetColumn(name)
	if err != nil {
		return nil, err
	}
	return column.GetValue(row)
}

// IsTruncated reports whether stopReason, from any vendor, means that a limit ended the answer.
func IsTruncated(stopReason string) bool {
	limits := []string{"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded", "continuation", "pause_turn", "max_turns", "max_steps", "max_budget"}
	return slices.Contains(limits, strings.ToLower(stopReason))
}

func convertText(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func convertDict(d table.Dict) any {
	if len(d) == 0 {
		return nil
	}
	return d
}

// ToolCallsUnknown names the column that is true for a loaded record whose transcript omits the tool calls.
const ToolCallsUnknown = "tool_calls_unknown"
