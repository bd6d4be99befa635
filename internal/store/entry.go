// Package store persists recorded calls.
//
// Each entry is appended to a journal. Sealing converts a journal to an immutable Parquet file named by its SHA-256
// digest. Entries are never modified and have unique identifiers, so two stores are merged by copying files.
package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
)

// formatVersion is the format version of journal lines and sealed files.
const formatVersion = 1

// The kinds of Entry.
const (
	KindAnswer  = "answer"  // the model replied
	KindFailure = "failure" // the call had a call-specific failure
	KindRetry   = "retry"   // an attempt that committed its reservation and left the call without an outcome
	KindReserve = "reserve" // an attempt about to be sent; any later entry with its Key and ID commits it
	KindBatch   = "batch"   // the vendor's id, in Output, for the batch tagged Batch
)

// Key identifies a call.
type Key [sha256.Size]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// ParseKey is the inverse of Key.String.
func ParseKey(text string) (key Key, err error) {
	if len(text) != hex.EncodedLen(len(key)) {
		return key, fmt.Errorf("key: got %q, expected 64 hexadecimal digits", text)
	}
	_, err = hex.Decode(key[:], []byte(text))
	return key, err
}

// Entry is a line of a journal and a row of a sealed file.
type Entry struct {
	Kind     string `json:"kind" parquet:"kind,dict"`
	Key      string `json:"key" parquet:"key"`
	ID       int64  `json:"id" parquet:"id"` // of one attempt
	Time     int64  `json:"time" parquet:"time,timestamp(microsecond)"`
	Endpoint string `json:"endpoint,omitempty" parquet:"endpoint,optional,dict"`
	Shard    string `json:"shard,omitempty" parquet:"shard,optional,dict"`
	Batch    string `json:"batch,omitempty" parquet:"batch,optional,dict"`
	PlanID   string `json:"plan_id,omitempty" parquet:"plan_id,optional,dict"` // of the frozen plan that made the call

	Model   string `json:"model,omitempty" parquet:"model,optional,dict"`
	Item    string `json:"item,omitempty" parquet:"item,optional"`
	Arm     string `json:"arm,omitempty" parquet:"arm,optional,dict"`
	Repeat  int64  `json:"repeat,omitempty" parquet:"repeat"`
	Step    int64  `json:"step,omitempty" parquet:"step"`
	Role    string `json:"role,omitempty" parquet:"role,optional,dict"`
	Vote    int64  `json:"vote,omitempty" parquet:"vote"`
	Attempt int64  `json:"attempt,omitempty" parquet:"attempt"`
	Request string `json:"request,omitempty" parquet:"request,optional"` // JSON

	Output       string `json:"output,omitempty" parquet:"output,optional"`
	Reasoning    string `json:"reasoning,omitempty" parquet:"reasoning,optional"`
	Error        string `json:"error,omitempty" parquet:"error,optional"`
	StopReason   string `json:"stop_reason,omitempty" parquet:"stop_reason,optional,dict"`
	ModelVersion string `json:"model_version,omitempty" parquet:"model_version,optional,dict"`
	Details      string `json:"details,omitempty" parquet:"details,optional,dict"` // JSON
	Agent        string `json:"agent,omitempty" parquet:"agent,optional"`          // JSON

	InputTokens      *int64   `json:"input_tokens,omitempty" parquet:"input_tokens"`
	OutputTokens     *int64   `json:"output_tokens,omitempty" parquet:"output_tokens"`
	ReasoningTokens  *int64   `json:"reasoning_tokens,omitempty" parquet:"reasoning_tokens"`
	CacheReadTokens  *int64   `json:"cache_read_tokens,omitempty" parquet:"cache_read_tokens"`
	CacheWriteTokens *int64   `json:"cache_write_tokens,omitempty" parquet:"cache_write_tokens"`
	LatencyMS        *float64 `json:"latency_ms,omitempty" parquet:"latency_ms"`
	CostUSD          *float64 `json:"cost_usd,omitempty" parquet:"cost_usd"`
	// ChargeUSD counts against the cap: CostUSD, or the maximum cost if that is unknown.
	ChargeUSD float64 `json:"charge_usd,omitempty" parquet:"charge_usd"`
}

// estimateSize returns the approximate size of e in bytes.
func (e *Entry) estimateSize() int {
	const overheadBytes = 256
	return overheadBytes + len(e.Request) + len(e.Output) + len(e.Reasoning) + len(e.Agent)
}

func checkVersion(path, foundVersion string) error {
	if foundVersion == strconv.Itoa(formatVersion) {
		return nil
	}
	return fmt.Errorf("%s: got format version %q, expected %d; use a newer evalsh", path, foundVersion, formatVersion)
}
