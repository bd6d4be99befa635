package dispatch

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"time"

	"evalsh/internal/model"
	"evalsh/internal/store"
)

// requestAttempt is one request for a call.
type requestAttempt struct {
	call       *keyedCall
	group      *callGroup
	costBound  costBound
	request    model.Request // as sent
	rejections []rejection   // the settings that request omits
	cacheMarks cacheMarks
	id         int64
	batchTag   string // "" if the request is not batched
	shard      string
	startTime  time.Time

	isRetry       bool // an earlier attempt of the call had a retryable failure
	isVerified    bool // the call has exhausted its retries, and the endpoint has answered other calls since
	isHealthCheck bool // the call has an answer, and the reply is discarded

	reply      *model.Reply
	failure    *model.Error
	latencyMS  *float64 // nil in a batch
	isTimedOut bool
	isTerminal bool     // the call is not sent again
	outcome    *Outcome // nil unless the attempt was recorded as an answer or a failure
}

// newAttempt returns an attempt of call that omits the settings in rejections.
func (s *sender) newAttempt(call *keyedCall, rejections []rejection, isBatched bool) *requestAttempt {
	attempt := &requestAttempt{
		call: call, group: s.dispatcher.getGroup(call), request: call.Request, rejections: rejections,
		id: rand.Int64N(1 << 53), shard: s.config.Shard.String(), startTime: time.Now(),
	}
	for _, rejected := range rejections {
		attempt.request, _ = attempt.request.WithoutSetting(rejected.Setting)
	}
	s.markPrefixes(attempt)
	attempt.costBound = call.endpoint.computeCostBound(&attempt.request, isBatched)
	if attempt.costBound.isPaid {
		attempt.request = attempt.request.WithDefaultMaxTokens()
		attempt.costBound.maxCostUSD = max(attempt.costBound.maxCostUSD, call.endpoint.getMaxObservedCost())
	}
	return attempt
}

func (a *requestAttempt) newEntry(kind string) *store.Entry {
	call := a.call
	return &store.Entry{
		Kind: kind, Key: call.key.String(), ID: a.id, Time: time.Now().UnixMicro(),
		Endpoint: call.endpoint.url, Shard: a.shard, Batch: a.batchTag,
		Model: call.Request.Model.ID(), Item: sanitizeUTF8(call.Item), Arm: sanitizeUTF8(call.Arm),
		Repeat: int64(call.Repeat), Step: int64(call.Step), Role: call.Role, Vote: int64(call.Vote), Attempt: int64(call.Attempt),
	}
}

func (a *requestAttempt) newReservationEntry() *store.Entry {
	entry := a.newEntry(store.KindReserve)
	entry.ChargeUSD = a.costBound.maxCostUSD
	if len(a.rejections) > 0 {
		entry.Details = encodeJSON(a.rejections)
	}
	return entry
}

// newAnswerEntry returns the entry for reply. A reply of unknown cost is charged the attempt's maximum cost.
func (a *requestAttempt) newAnswerEntry(reply *model.Reply) *store.Entry {
	entry := a.newEntry(store.KindAnswer)
	entry.Request = string(a.call.canonicalRequest)
	entry.Output = sanitizeUTF8(reply.Text)
	entry.Reasoning = sanitizeUTF8(reply.Reasoning)
	entry.StopReason = sanitizeUTF8(reply.StopReason)
	entry.ModelVersion = sanitizeUTF8(reply.Version)
	entry.InputTokens = reply.Usage.Input
	entry.OutputTokens = reply.Usage.Output
	entry.ReasoningTokens = reply.Usage.Reasoning
	entry.CacheReadTokens = reply.Usage.CacheRead
	entry.CacheWriteTokens = reply.Usage.CacheWrite
	entry.LatencyMS = a.latencyMS

	details := Details{EffectiveSettings: reply.EffectiveSettings, Fingerprint: reply.Fingerprint, StopDetail: reply.StopDetail}
	for _, rejected := range a.rejections {
		details.Notes = append(details.Notes, rejected.Setting+" rejected: "+rejected.Message)
	}
	details.Notes = append(details.Notes, reply.Notes...)
	if a.costBound.isPaid {
		details.Price = a.costBound.price
	}
	if details.Price != nil && a.request.Agent == nil {
		details.CacheSavingUSD = details.Price.ComputeCacheSaving(reply.Usage, a.costBound.isBatched)
	}
	entry.Details = encodeJSON(details)
	if a.request.Agent != nil || len(reply.ToolCalls)+len(reply.Files) > 0 || reply.Native != "" {
		entry.Agent = encodeJSON(AgentOutput{reply.Stream, reply.Files, reply.ToolCalls, reply.Native})
	}
	entry.CostUSD = a.costBound.computeCost(reply)
	entry.ChargeUSD = a.costBound.computeCharge(entry.CostUSD)
	return entry
}

// newErrorEntry returns the entry for failure. kind is store.KindFailure or store.KindRetry.
func (a *requestAttempt) newErrorEntry(kind string, failure *model.Error) *store.Entry {
	entry := a.newAnswerEntry(cmp.Or(failure.PartialReply, new(model.Reply)))
	entry.Kind = kind
	entry.Error = sanitizeUTF8(cmp.Or(failure.Message, "the call failed"))
	if !failure.IsBilled && failure.PartialReply == nil {
		entry.CostUSD = new(0.0)
		entry.ChargeUSD = 0
	}
	if kind == store.KindRetry {
		entry.Request = ""
	}
	return entry
}

// newHealthCheckEntry returns a store.KindRetry entry that records the charge of a health check and omits its reply.
func (a *requestAttempt) newHealthCheckEntry() *store.Entry {
	success := &model.Error{Message: "repeated to see whether the server is up", PartialReply: a.reply}
	entry := a.newErrorEntry(store.KindRetry, cmp.Or(a.failure, success))
	entry.Output = ""
	entry.Reasoning = ""
	entry.Agent = ""
	return entry
}

// sanitizeUTF8 replaces invalid UTF-8 as JSON encoding would, so that a replay returns the same string as the run.
func sanitizeUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func encodeJSON(value any) string {
	text, _ := json.Marshal(value) // value contains only validated settings, strings and numbers
	return string(text)
}
