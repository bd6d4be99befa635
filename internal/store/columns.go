package store

import (
	"unique"

	"github.com/parquet-go/parquet-go"
)

// getIndexSetters returns the setters of the columns that an IndexEntry needs.
func getIndexSetters() columnSetters {
	return columnSetters{
		"kind":       func(e *Entry, v parquet.Value) { e.Kind = readInternedString(v) },
		"key":        func(e *Entry, v parquet.Value) { e.Key = readString(v) },
		"id":         func(e *Entry, v parquet.Value) { e.ID = v.Int64() },
		"time":       func(e *Entry, v parquet.Value) { e.Time = v.Int64() },
		"endpoint":   func(e *Entry, v parquet.Value) { e.Endpoint = readInternedString(v) },
		"shard":      func(e *Entry, v parquet.Value) { e.Shard = readInternedString(v) },
		"batch":      func(e *Entry, v parquet.Value) { e.Batch = readInternedString(v) },
		"charge_usd": func(e *Entry, v parquet.Value) { e.ChargeUSD = v.Double() },
	}
}

// getReplySetters returns the setters of the columns that a replay needs. The caller already has the request.
func getReplySetters() columnSetters {
	return columnSetters{
		"time":             func(e *Entry, v parquet.Value) { e.Time = v.Int64() },
		"output":           func(e *Entry, v parquet.Value) { e.Output = readString(v) },
		"reasoning":        func(e *Entry, v parquet.Value) { e.Reasoning = readString(v) },
		"error":            func(e *Entry, v parquet.Value) { e.Error = readString(v) },
		"stop_reason":      func(e *Entry, v parquet.Value) { e.StopReason = readInternedString(v) },
		"model_version":    func(e *Entry, v parquet.Value) { e.ModelVersion = readInternedString(v) },
		"details":          func(e *Entry, v parquet.Value) { e.Details = readInternedString(v) },
		"agent":            func(e *Entry, v parquet.Value) { e.Agent = readString(v) },
		"input_tokens":     func(e *Entry, v parquet.Value) { e.InputTokens = new(v.Int64()) },
		"output_tokens":    func(e *Entry, v parquet.Value) { e.OutputTokens = new(v.Int64()) },
		"reasoning_tokens": func(e *Entry, v parquet.Value) { e.ReasoningTokens = new(v.Int64()) },
		"latency_ms":       func(e *Entry, v parquet.Value) { e.LatencyMS = new(v.Double()) },
		"cost_usd":         func(e *Entry, v parquet.Value) { e.CostUSD = new(v.Double()) },
	}
}

func readString(v parquet.Value) string { return string(v.ByteArray()) }

// readInternedString returns the interned string of a value that many rows repeat.
func readInternedString(v parquet.Value) string { return unique.Make(string(v.ByteArray())).Value() }
