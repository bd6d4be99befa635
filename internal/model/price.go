package model

import (
	"fmt"
	"math"
)

// Price contains rates in US dollars per million tokens. A nil cache rate defaults to Input.
type Price struct {
	Input          float64  `json:"input"`
	Output         float64  `json:"output"`
	CacheRead      *float64 `json:"cache_read,omitempty"`
	CacheWrite     *float64 `json:"cache_write,omitempty"`
	CacheWriteHour *float64 `json:"cache_write_hour,omitempty"` // if nil, CacheWrite's
	Reasoning      *float64 `json:"reasoning,omitempty"`        // if nil, Output's

	// Long replaces these rates for all tokens of a call with more than LongAbove input tokens.
	Long      *Price `json:"long,omitempty"`
	LongAbove int64  `json:"long_above,omitempty"`

	// BatchFactor scales every rate in a batch. 0 means 0.5, the factor of OpenAI, Anthropic and Gemini.
	BatchFactor float64 `json:"batch_factor,omitempty"`
	// BatchExcludesCacheRead exempts the CacheRead of every tier from BatchFactor.
	BatchExcludesCacheRead bool `json:"batch_excludes_cache_read,omitempty"`
}

// Validate rejects negative, NaN and infinite rates, which would disable a cost cap.
func (p Price) Validate() error {
	for _, rate := range []*float64{&p.Input, &p.Output, p.CacheRead, p.CacheWrite, p.CacheWriteHour, p.Reasoning, &p.BatchFactor} {
		if !isInRange(rate, math.MaxFloat32) {
			return fmt.Errorf("price: got %v, expected 0 or more dollars per million tokens", *rate)
		}
	}
	if p.Long != nil {
		return p.Long.Validate()
	}
	return nil
}

// IsFree reports whether every rate of every tier is 0.
func (p Price) IsFree() bool {
	return p.getMaxInputRate() == 0 && p.getMaxOutputRate() == 0 && (p.Long == nil || p.Long.IsFree())
}

// ComputeCost returns the cost of a call in US dollars. It returns false if u.Input or u.Output is
// unknown and p is not free.
func (p Price) ComputeCost(u Usage, isBatch bool) (float64, bool) {
	if u.Input == nil || u.Output == nil {
		return 0, p.IsFree()
	}
	tier := p.adjustCacheRead(isBatch).selectTier(*u.Input)
	uncachedTokens := max(*u.Input-getOrDefault(u.CacheRead, 0)-getOrDefault(u.CacheWrite, 0), 0)
	total := tier.addCacheCost(multiplyTokens(uncachedTokens, tier.Input), u) + tier.computeOutputCost(u)
	return p.convertToDollars(total, isBatch), true
}

// addCacheCost adds the cost of u's cache reads and writes to microdollars.
func (p Price) addCacheCost(microdollars float64, u Usage) float64 {
	read, write, hour := p.getCacheRates()
	reads, writes := getOrDefault(u.CacheRead, 0), getOrDefault(u.CacheWrite, 0)
	hourWrites := min(getOrDefault(u.CacheWriteHour, 0), writes)
	return microdollars + multiplyTokens(reads, read) + multiplyTokens(writes-hourWrites, write) + multiplyTokens(hourWrites, hour)
}

// Upper bounds on the input tokens that do not come from a request's text.
const (
	tokensPerRequest = 64   // the chat template
	tokensPerMessage = 8    // role markers
	tokensForTools   = 1024 // instructions that a vendor adds for a schema or tools
	tokensPerTool    = 64   // the markup of one tool definition, call or result
	tokensPerImage   = 8192
)

// ComputeMaxCost returns an upper bound in US dollars on the cost of r.WithDefaultMaxTokens(): one
// token per input byte and max_tokens of output, at the highest rates. For an agent it returns
// MaxCostUSD, and false if that is nil and p is not free.
func (p Price) ComputeMaxCost(r *Request, isBatch bool) (float64, bool) {
	if r.Agent != nil {
		return getOrDefault(r.Agent.MaxCostUSD, 0), r.Agent.MaxCostUSD != nil || p.IsFree()
	}
	input := r.estimateMaxInputTokens()
	output := r.ResolveMaxTokens()
	return p.convertToDollars(p.adjustCacheRead(isBatch).computeMaxMicrodollars(input, output), isBatch), true
}

// computeMaxMicrodollars returns the maximum cost, in millionths of a dollar, over every tier that at most input tokens
// can reach.
func (p Price) computeMaxMicrodollars(input, output int64) float64 {
	total := multiplyTokens(input, p.getMaxInputRate()) + multiplyTokens(output, p.getMaxOutputRate())
	if p.Long != nil && input > p.LongAbove {
		return max(total, p.Long.computeMaxMicrodollars(input, output))
	}
	return total
}

func (r *Request) estimateMaxInputTokens() int64 {
	tokenCount := tokensPerRequest
	for _, m := range r.Messages {
		tokenCount += tokensPerMessage + len(m.Content) + len(m.Images)*getMaxImageTokens(r.Model)
		if m.CallID != "" {
			tokenCount += tokensPerTool + len(m.Tool) + len(m.CallID)
		}
		tokenCount += len(m.Native) // encrypted reasoning is billed as input
	}
	if len(r.Tools) > 0 {
		tokenCount += tokensForTools
	}
	for _, tool := range r.Tools {
		tokenCount += tokensPerTool + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	if r.Schema != nil {
		tokenCount += tokensForTools + len(r.Schema)
	}
	if len(r.Settings.Extra) > 0 {
		extra, _ := r.EncodeBody(struct{}{}) // Settings.Validate has checked that Extra encodes
		tokenCount += tokensForTools + len(extra)
	}
	return int64(tokenCount)
}

// adjustCacheRead returns p with its CacheRead rates scaled to cancel the batch discount that convertToDollars
// applies, if isBatch and p.BatchExcludesCacheRead are true. Otherwise it returns p unchanged.
func (p Price) adjustCacheRead(isBatch bool) Price {
	if !isBatch || !p.BatchExcludesCacheRead {
		return p
	}
	factor := p.convertToDollars(1e6, true)
	for tier := &p; tier != nil; tier = tier.Long {
		if tier.CacheRead != nil {
			tier.CacheRead = new(*tier.CacheRead / factor)
		}
		if tier.Long != nil {
			tier.Long = new(*tier.Long) // the original is shared
		}
	}
	return p
}

func (p Price) selectTier(input int64) Price {
	if p.Long != nil && input > p.LongAbove {
		return p.Long.selectTier(input)
	}
	return p
}

func (p Price) getCacheRates() (read, write, hour float64) {
	write = getOrDefault(p.CacheWrite, p.Input)
	return getOrDefault(p.CacheRead, p.Input), write, getOrDefault(p.CacheWriteHour, write)
}

func (p Price) getMaxInputRate() float64 {
	read, write, hour := p.getCacheRates()
	return max(p.Input, read, write, hour)
}

func (p Price) getMaxOutputRate() float64 { return max(p.Output, getOrDefault(p.Reasoning, 0)) }

// computeOutputCost returns millionths of a dollar for u.Output, which must be known.
// If u.Reasoning is unknown, every output token is charged at the higher rate.
func (p Price) computeOutputCost(u Usage) float64 {
	if p.Reasoning == nil || u.Reasoning == nil {
		return multiplyTokens(*u.Output, p.getMaxOutputRate())
	}
	reasoningTokens := min(*u.Reasoning, *u.Output)
	return multiplyTokens(*u.Output-reasoningTokens, p.Output) + multiplyTokens(reasoningTokens, *p.Reasoning)
}

func (p Price) convertToDollars(microdollars float64, isBatch bool) float64 {
	switch {
	case !isBatch:
		return microdollars / 1e6
	case p.BatchFactor == 0:
		return microdollars / 2e6
	}
	return microdollars * p.BatchFactor / 1e6
}

// multiplyTokens returns tokens × rate. The conversion prevents a fused multiply-add, so the result is equal on all
// processors.
func multiplyTokens(tokens int64, rate float64) float64 { return float64(float64(tokens) * rate) }

func getOrDefault[T any](value *T, defaultValue T) T {
	if value == nil {
		return defaultValue
	}
	return *value
}
