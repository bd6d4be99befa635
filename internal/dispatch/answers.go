package dispatch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/store"
	"evalsh/internal/transcript"
)

// stopToolCalls is the stored stop reason of a reply that ends on tool calls.
const stopToolCalls = "tool_calls"

// Outcome is the result of a call, without its long strings. A nil pointer means unknown.
type Outcome struct {
	Failure string // the error message of a call-specific failure, or ""
	IsBlank bool   // the text is empty or white space
	// IsPlaceholder is set in a dry run for a call that is not recorded.
	IsPlaceholder bool

	StopReason, Version                        string
	InputTokens, OutputTokens, ReasoningTokens *int64
	CostUSD, LatencyMS                         *float64
	Details                                    *Details // shared by the outcomes with equal details

	attemptID int64
	endMicros int64

	// The text, the reasoning and the AgentOutput's JSON are consecutive in spool, from offset.
	spool                              *spool
	offset                             int64
	textSize, reasoningSize, agentSize uint32
}

// Details are the fields of an Outcome that many calls have in common.
type Details struct {
	EffectiveSettings model.Settings `json:"effective,omitzero"`
	Notes             []string       `json:"notes,omitempty"` // why EffectiveSettings differs from the requested settings
	Fingerprint       string         `json:"fingerprint,omitempty"`
	StopDetail        string         `json:"stop_detail,omitempty"` // the vendor's explanation of the stop reason
	Price             *model.Price   `json:"price,omitempty"`

	CacheSavingUSD float64 `json:"cache_saving_usd,omitempty"` // negative if the call mostly wrote the prompt cache
}

// AgentOutput is an agent's output besides its answer, or the tool calls of an API reply.
type AgentOutput struct {
	Stream    string               `json:"stream,omitempty"`
	Files     []model.File         `json:"files,omitempty"`
	ToolCalls []transcript.Message `json:"tool_calls,omitempty"`
	Native    string               `json:"native,omitempty"` // see transcript.Message
}

// Answer is the complete result of a call. It is the same whether the call was sent or replayed.
type Answer struct {
	Outcome
	Text, Reasoning string
	AgentOutput
}

// ToMessages returns the messages that represent an API call's answer in the next request. See model.Tool.
func (a *Answer) ToMessages() []transcript.Message {
	return transcript.BuildTurn(a.Reasoning, a.Text, a.ToolCalls, a.Native)
}

// GetEndTime returns the time at which the call ended, in UTC.
func (o *Outcome) GetEndTime() time.Time { return time.UnixMicro(o.endMicros).UTC() }

// GetTextSize returns the total size in bytes of the answer's text, reasoning and agent output.
func (o *Outcome) GetTextSize() int { return int(o.textSize) + int(o.reasoningSize) + int(o.agentSize) }

// HasToolCalls reports whether the reply ended on tool calls that were recorded.
func (o *Outcome) HasToolCalls() bool { return o.StopReason == stopToolCalls && o.agentSize > 0 }

// Answers contains a job's outcomes, whose long strings are in a spool. It is safe for concurrent reads.
type Answers struct {
	chains  [][]Outcome // by sequence index
	spool   *spool
	details sync.Map // of *Details, by their JSON
}

// GetChain returns the outcomes of the calls of the sequence with the given index, in order.
func (a *Answers) GetChain(index int) []Outcome { return a.chains[index] }

// HasCacheSaving reports whether the prompt cache changed the cost of any call.
func (a *Answers) HasCacheSaving() bool {
	return slices.ContainsFunc(a.chains, func(chain []Outcome) bool {
		return slices.ContainsFunc(chain, func(o Outcome) bool { return o.Details != nil && o.Details.CacheSavingUSD != 0 })
	})
}

// ListCallIDs returns an identifier for the last call of each sequence. Two jobs that use the same recorded call have
// the same identifier for it.
func (a *Answers) ListCallIDs() []int64 {
	ids := make([]int64, len(a.chains))
	for i, chain := range a.chains {
		ids[i] = chain[len(chain)-1].attemptID
	}
	return ids
}

// GetAnswer returns the answer to the last call of the sequence with the given index.
func (a *Answers) GetAnswer(index int) (Answer, error) {
	chain := a.chains[index]
	return a.ReadAnswer(&chain[len(chain)-1])
}

// ReadAnswer returns the Answer of outcome, with its string fields loaded.
func (a *Answers) ReadAnswer(outcome *Outcome) (Answer, error) {
	data, err := outcome.spool.appendRange(nil, outcome.offset, outcome.GetTextSize())
	if err != nil {
		return Answer{}, err
	}
	agentOffset := outcome.textSize + outcome.reasoningSize
	answer := Answer{Outcome: *outcome, Text: string(data[:outcome.textSize]), Reasoning: string(data[outcome.textSize:agentOffset])}
	if outcome.agentSize > 0 {
		err = json.Unmarshal(data[agentOffset:], &answer.AgentOutput)
	}
	return answer, err
}

// AppendText appends the text of outcome to buffer.
func (a *Answers) AppendText(buffer []byte, outcome *Outcome) ([]byte, error) {
	return outcome.spool.appendRange(buffer, outcome.offset, int(outcome.textSize))
}

// appendEntry adds the outcome in entry to the sequence with the given index, and returns it. Sent and replayed calls
// both pass through it. It may run concurrently for different sequences.
func (a *Answers) appendEntry(index int, attemptID int64, entry *store.Entry) (_ *Outcome, err error) {
	outcome := Outcome{
		Failure: entry.Error, IsBlank: strings.TrimSpace(entry.Output) == "", StopReason: entry.StopReason, Version: entry.ModelVersion,
		InputTokens: entry.InputTokens, OutputTokens: entry.OutputTokens, ReasoningTokens: entry.ReasoningTokens,
		CostUSD: entry.CostUSD, LatencyMS: entry.LatencyMS, attemptID: attemptID, endMicros: entry.Time, spool: a.spool,
		textSize: uint32(len(entry.Output)), reasoningSize: uint32(len(entry.Reasoning)), agentSize: uint32(len(entry.Agent)),
	}
	if outcome.Details, err = a.internDetails(entry.Details); err != nil {
		return nil, err
	}
	if outcome.offset, err = a.spool.writeStrings(entry.Output, entry.Reasoning, entry.Agent); err != nil {
		return nil, err
	}
	return a.appendOutcome(index, outcome), nil
}

func (a *Answers) appendOutcome(index int, outcome Outcome) *Outcome {
	a.chains[index] = append(a.chains[index], outcome)
	return &a.chains[index][len(a.chains[index])-1]
}

// internDetails decodes text, and returns the same pointer for equal strings.
func (a *Answers) internDetails(text string) (*Details, error) {
	interned, ok := a.details.Load(text)
	if !ok {
		details := new(Details)
		if err := json.Unmarshal([]byte(text), details); err != nil {
			return nil, fmt.Errorf("cannot decode the details of a recorded call: %w", err)
		}
		interned, _ = a.details.LoadOrStore(text, details)
	}
	return interned.(*Details), nil
}
