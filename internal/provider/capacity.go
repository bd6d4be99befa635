package provider

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
)

// Capacity is the remaining quota of an account's rate limits, according to the headers of a response.
type Capacity struct {
	RemainingRequests int64
	RemainingTokens   int64 // math.MaxInt64 if the headers state no token limit
}

type capacityKey struct{}

// WithCapacityCallback returns a context under which Client.Call invokes onCapacity when a successful response has
// OpenAI's or Anthropic's rate-limit headers.
func WithCapacityCallback(ctx context.Context, onCapacity func(Capacity)) context.Context {
	return context.WithValue(ctx, capacityKey{}, onCapacity)
}

func reportCapacity(ctx context.Context, header http.Header) {
	onCapacity, _ := ctx.Value(capacityKey{}).(func(Capacity))
	requestsText := cmp.Or(header.Get("X-Ratelimit-Remaining-Requests"), header.Get("Anthropic-Ratelimit-Requests-Remaining"))
	requests, err := strconv.ParseInt(requestsText, 10, 64)
	if err != nil || onCapacity == nil {
		return
	}
	tokensText := cmp.Or(header.Get("X-Ratelimit-Remaining-Tokens"), header.Get("Anthropic-Ratelimit-Tokens-Remaining"))
	tokens, err := strconv.ParseInt(tokensText, 10, 64)
	if err != nil {
		tokens = math.MaxInt64
	}
	onCapacity(Capacity{RemainingRequests: requests, RemainingTokens: tokens})
}
