package model

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"evalsh/internal/transcript"
)

// CacheMode is the way in which a vendor's prompt cache is filled.
type CacheMode int

// The values of CacheMode.
const (
	CacheUnused    CacheMode = iota // the cache is unknown, or Settings.Extra controls it
	CacheAutomatic                  // the vendor caches every prompt at no charge
	CacheExplicit                   // the vendor caches up to each of Request.CacheBreakpoints, and charges for writes
)

// GetCacheMode returns the mode of the prompt cache for r.
func (r *Request) GetCacheMode() CacheMode {
	if r.Agent != nil || r.Model.Vendor == "" || GetFamilyVendor(r.Model.Name) != r.Model.Vendor {
		return CacheUnused
	}
	if slices.ContainsFunc(listFieldPaths(r.Settings.Extra), isCacheField) {
		return CacheUnused
	}
	switch price, _ := LookupListPrice(r.Model.Vendor, r.Model.Name); {
	case r.Model.Vendor == Anthropic:
		return CacheExplicit
	case price.CacheWrite == nil:
		return CacheAutomatic
	case r.Model.BaseURL != "" || r.Model.KeyEnv != "":
		return CacheUnused // a compatible server may reject OpenAI's cache parameters
	}
	return CacheExplicit
}

func isCacheField(path string) bool {
	return slices.Contains([]string{"cachecontrol", "promptcacheoptions", "cachedcontent"}, normalizeFieldName(path))
}

// These constants overestimate a prefix's token count, since a breakpoint below the vendor's minimum costs nothing.
const (
	prefixBytesPerToken  = 3
	prefixTokensPerImage = 1500
)

// cacheMinimum is the length of the shortest prefix that the models whose names match pattern cache.
type cacheMinimum struct {
	pattern    *regexp.Regexp
	tokenCount int
}

// getCacheMinimums returns the vendors' minimums. The first match applies.
var getCacheMinimums = sync.OnceValue(func() []cacheMinimum {
	return []cacheMinimum{
		{regexp.MustCompile(`opus-4[-.]7|gemini-2`), 2048},
		{regexp.MustCompile(`haiku-4|opus-4[-.][56]|gemini`), 4096},
		{regexp.MustCompile(`(opus|sonnet)-4|sonnet-5(-\d{8})?$`), 1024},
		{regexp.MustCompile(`claude`), 512},
	}
})

// getMinCachedTokens returns the length of the shortest prefix that the model called name caches.
func getMinCachedTokens(name string) int {
	for _, minimum := range getCacheMinimums() {
		if minimum.pattern.MatchString(name) {
			return minimum.tokenCount
		}
	}
	return 1024
}

// Prefix is the start of a request: its tools, and its first MessageCount messages.
type Prefix struct {
	MessageCount int
	Digest       [sha256.Size]byte // equal for requests to one model that can share the prefix's cache entry
}

// ListCacheablePrefixes returns the prefixes of r that the vendor can cache, shortest first. Each ends with a whole
// message, because a message that is split into two blocks may be tokenized differently.
func (r *Request) ListCacheablePrefixes() (prefixes []Prefix) {
	minBytes := getMinCachedTokens(r.Model.Name) * prefixBytesPerToken
	hash := sha256.New()
	// A change of reasoning or schema invalidates the vendors' caches.
	fmt.Fprintf(hash, "%q %q %q", r.Settings.Reasoning, r.Schema, r.Tools)
	byteCount := 0
	for _, tool := range r.Tools {
		byteCount += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	appendPrefix := func(messageCount int) {
		if byteCount >= minBytes && r.acceptsBreakpoint(messageCount) {
			prefix := Prefix{MessageCount: messageCount}
			hash.Sum(prefix.Digest[:0])
			prefixes = append(prefixes, prefix)
		}
	}
	appendPrefix(0)
	for i, m := range r.Messages {
		for _, field := range []string{m.Role, m.Content, m.Tool, m.CallID, m.Native} {
			fmt.Fprintf(hash, "%d:%s", len(field), field)
		}
		for _, image := range m.Images {
			fmt.Fprintf(hash, "image %d:%s", len(image.Data), image.Data)
		}
		byteCount += len(m.Content) + len(m.Images)*prefixTokensPerImage*prefixBytesPerToken
		appendPrefix(i + 1)
	}
	return prefixes
}

// acceptsBreakpoint reports whether the vendor's format can mark the end of the first messageCount messages.
func (r *Request) acceptsBreakpoint(messageCount int) bool {
	isAnthropic := r.Model.Vendor == Anthropic
	if messageCount == 0 {
		return r.Model.Vendor != OpenAI || r.GetCacheMode() != CacheExplicit
	}
	last, rest := r.Messages[messageCount-1], r.Messages[messageCount:]
	switch {
	case last.Content == "" && last.Role != transcript.ToolResult:
		return false
	case isAnthropic && slices.ContainsFunc(rest, func(m transcript.Message) bool { return m.Role == transcript.System }):
		return false // SplitSystem moves that message into the prefix
	case last.Role == transcript.Assistant:
		return isAnthropic && len(r.Tools) == 0 && len(rest) > 0 && rest[0].Role == transcript.User // with tools, the message may be sent as native blocks
	}
	return !last.IsModelOutput()
}

// MarkBreakpoints returns a copy of r.Messages in which IsCacheBreakpoint is set as r.CacheBreakpoints specifies.
func (r *Request) MarkBreakpoints() []transcript.Message {
	if len(r.CacheBreakpoints) == 0 {
		return r.Messages
	}
	messages := slices.Clone(r.Messages)
	for _, messageCount := range r.CacheBreakpoints {
		if messageCount > 0 {
			messages[messageCount-1].IsCacheBreakpoint = true
		}
	}
	return messages
}

// GetCacheMargins returns the saving of a cache read and the surcharge of a cache write, in dollars per million tokens.
func (p Price) GetCacheMargins() (readSaving, writeSurcharge float64) {
	read, write, _ := p.getCacheRates()
	return p.Input - read, write - p.Input
}

// ComputeCacheSaving returns the cost of u without a prompt cache less its actual cost, in US dollars. It is negative
// for a call that mostly writes the cache, and 0 if the input tokens are unknown.
func (p Price) ComputeCacheSaving(u Usage, isBatch bool) float64 {
	if u.Input == nil {
		return 0
	}
	tier := p.adjustCacheRead(isBatch).selectTier(*u.Input)
	cachedTokens := getOrDefault(u.CacheRead, 0) + getOrDefault(u.CacheWrite, 0)
	return p.convertToDollars(multiplyTokens(cachedTokens, tier.Input)-tier.addCacheCost(0, u), isBatch)
}
