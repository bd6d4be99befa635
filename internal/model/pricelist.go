package model

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// getListPrices returns the list prices of 2027-01-07 by model ID. The constructors take the input, cached
// input and output rates.
var getListPrices = sync.OnceValue(func() map[string]Price {
	// Anthropic charges 1.25 times the input rate to write the cache, or twice for an hour.
	newClaudePrice := func(input, cached, output float64) Price {
		return Price{Input: input, Output: output, CacheRead: &cached, CacheWrite: new(input * 1.25), CacheWriteHour: new(input * 2)}
	}
	newCachedPrice := func(input, cached, output float64) Price {
		return Price{Input: input, Output: output, CacheRead: &cached}
	}
	// From GPT-5.6 on, OpenAI charges for cache writes.
	newCacheWritePrice := func(input, cached, output float64) Price {
		return Price{Input: input, Output: output, CacheRead: &cached, CacheWrite: new(input * 1.25)}
	}
	long := func(short Price, above int64, long Price) Price {
		short.Long = &long
		short.LongAbove = above
		return short
	}
	newTieredGPTPrice := func(rates func(input, cached, output float64) Price, input, cached, output float64) Price {
		return long(rates(input, cached, output), 272_000, rates(2*input, 2*cached, 1.5*output))
	}
	// Gemini's earlier models give no batch discount on cached tokens.
	excludeCacheRead := func(price Price) Price {
		price.BatchExcludesCacheRead = true
		return price
	}
	return map[string]Price{
		"anthropic/claude-haiku-4-5":  newClaudePrice(1, 0.1, 5),
		"anthropic/claude-haiku-5-5":  long(newClaudePrice(0.1, 0.01, 0.5), 100_000, newClaudePrice(0.5, 0.05, 2.5)),
		"anthropic/claude-sonnet-4-5": newClaudePrice(3, 0.3, 15),
		"anthropic/claude-sonnet-4-6": newClaudePrice(3, 0.3, 15),
		"anthropic/claude-sonnet-5":   newClaudePrice(2, 0.2, 10),
		"anthropic/claude-sonnet-5-5": newClaudePrice(2, 0.1, 10),
		"anthropic/claude-sonnet-5-6": newClaudePrice(2, 0.1, 10),
		"anthropic/claude-opus-4-5":   newClaudePrice(5, 0.5, 25),
		"anthropic/claude-opus-4-6":   newClaudePrice(5, 0.5, 25),
		"anthropic/claude-opus-4-7":   newClaudePrice(5, 0.5, 25),
		"anthropic/claude-opus-4-8":   newClaudePrice(5, 0.5, 25),
		"anthropic/claude-opus-5":     newClaudePrice(5, 0.5, 25),
		"anthropic/claude-opus-5-5":   newClaudePrice(4, 0.2, 20),
		"anthropic/claude-opus-5-6":   newClaudePrice(4, 0.2, 20),
		"anthropic/claude-mythos-5":   newClaudePrice(10, 1, 50),
		"anthropic/claude-mythos-5-1": newClaudePrice(10, 0.25, 50),
		"anthropic/claude-mythos-5-2": newClaudePrice(8, 0.2, 40),
		"anthropic/claude-fable-5":    newClaudePrice(10, 1, 50),
		"anthropic/claude-fable-5-1":  newClaudePrice(10, 0.25, 50),
		"anthropic/claude-fable-5-2":  newClaudePrice(8, 0.2, 40),

		"openai/gpt-4o":        newCachedPrice(2.5, 1.25, 10),
		"openai/gpt-4o-mini":   newCachedPrice(0.15, 0.075, 0.6),
		"openai/gpt-4.1":       newCachedPrice(2, 0.5, 8),
		"openai/gpt-4.1-mini":  newCachedPrice(0.4, 0.1, 1.6),
		"openai/gpt-4.1-nano":  newCachedPrice(0.1, 0.025, 0.4),
		"openai/o3":            newCachedPrice(2, 0.5, 8),
		"openai/o4-mini":       newCachedPrice(1.1, 0.275, 4.4),
		"openai/gpt-5":         newCachedPrice(1.25, 0.125, 10),
		"openai/gpt-5-mini":    newCachedPrice(0.25, 0.025, 2),
		"openai/gpt-5-nano":    newCachedPrice(0.05, 0.005, 0.4),
		"openai/gpt-5.1":       newCachedPrice(1.25, 0.125, 10),
		"openai/gpt-5.2":       newCachedPrice(1.75, 0.175, 14),
		"openai/gpt-5.4":       newTieredGPTPrice(newCachedPrice, 2.5, 0.25, 15),
		"openai/gpt-5.4-mini":  newCachedPrice(0.75, 0.075, 4.5),
		"openai/gpt-5.4-nano":  newCachedPrice(0.2, 0.02, 1.25),
		"openai/gpt-5.5":       newTieredGPTPrice(newCachedPrice, 5, 0.5, 30),
		"openai/gpt-5.3-codex": newCachedPrice(1.75, 0.175, 14),
		"openai/gpt-5.2-pro":   {Input: 21, Output: 168},
		"openai/gpt-5.4-pro":   long(Price{Input: 30, Output: 180}, 272_000, Price{Input: 60, Output: 270}),
		"openai/gpt-5.5-pro":   long(Price{Input: 30, Output: 180}, 272_000, Price{Input: 60, Output: 270}),
		"openai/gpt-5.6":       newTieredGPTPrice(newCacheWritePrice, 5, 0.5, 30),
		"openai/gpt-5.6-sol":   newTieredGPTPrice(newCacheWritePrice, 5, 0.5, 30),
		"openai/gpt-5.6-terra": newTieredGPTPrice(newCacheWritePrice, 2, 0.2, 12),
		"openai/gpt-5.6-luna":  newTieredGPTPrice(newCacheWritePrice, 0.2, 0.02, 1.2),
		"openai/gpt-6-astra":   newTieredGPTPrice(newCacheWritePrice, 10, 1, 50),
		"openai/gpt-6-sol":     newTieredGPTPrice(newCacheWritePrice, 2, 0.2, 10),
		"openai/gpt-6-luna":    newTieredGPTPrice(newCacheWritePrice, 0.1, 0.01, 0.5),
		"openai/gpt-6.1-sol":   newTieredGPTPrice(newCacheWritePrice, 2, 0.1, 10),
		"openai/gpt-6.1-terra": newTieredGPTPrice(newCacheWritePrice, 1, 0.05, 5),
		"openai/gpt-6.2-sol":   newTieredGPTPrice(newCacheWritePrice, 2, 0.1, 10),
		"openai/gpt-6.2-astra": newTieredGPTPrice(newCacheWritePrice, 8, 0.4, 40),
		"openai/gpt-6.3-astra": newTieredGPTPrice(newCacheWritePrice, 8, 0.4, 40),

		"gemini/gemini-2.5-flash":       excludeCacheRead(newCachedPrice(0.3, 0.03, 2.5)),
		"gemini/gemini-2.5-flash-lite":  excludeCacheRead(newCachedPrice(0.1, 0.01, 0.4)),
		"gemini/gemini-2.5-pro":         excludeCacheRead(long(newCachedPrice(1.25, 0.125, 10), 200_000, newCachedPrice(2.5, 0.25, 15))),
		"gemini/gemini-3-flash-preview": excludeCacheRead(newCachedPrice(0.5, 0.05, 3)),
		"gemini/gemini-3.1-flash-lite":  newCachedPrice(0.25, 0.025, 1.5),
		"gemini/gemini-3.1-pro-preview": excludeCacheRead(long(newCachedPrice(2, 0.2, 12), 200_000, newCachedPrice(4, 0.4, 18))),
		"gemini/gemini-3.5-flash":       newCachedPrice(1.5, 0.15, 9),
		"gemini/gemini-3.5-flash-lite":  newCachedPrice(0.3, 0.03, 2.5),
		"gemini/gemini-3.6-flash":       newCachedPrice(1.5, 0.15, 7.5),
		"gemini/gemini-3.7-flash":       newCachedPrice(1.5, 0.15, 7.5),
		"gemini/gemini-3.8-flash":       newCachedPrice(1.5, 0.15, 7.5),
		"gemini/gemini-4-argon":         newCachedPrice(4, 0.2, 20),
		"gemini/gemini-4-carbon":        newCachedPrice(4, 0.2, 20),
		"gemini/gemini-helium":          newCachedPrice(1.5, 0.075, 7.5),
		"gemini/gemini-4-hydrogen":      newCachedPrice(1.5, 0.075, 7.5),
		"gemini/gemini-4-neon":          newCachedPrice(3, 0.15, 15),

		"openai/gpt-4o-2024-05-13": {Input: 5, Output: 15}, // more expensive than the later snapshots
	}
})

var getSnapshotPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`) })

// LookupListPrice returns vendor's built-in price for name, or for the model of which name is a
// dated snapshot. It does not match by prefix: gpt-5-pro costs twelve times what gpt-5 does.
func LookupListPrice(vendor, name string) (Price, bool) {
	id := vendor + "/" + path.Base(name)
	price, ok := getListPrices()[id]
	if !ok {
		price, ok = getListPrices()[getSnapshotPattern().ReplaceAllString(id, "")]
	}
	return price, ok
}

// getHostedNamePattern matches names of models that are served only by paid APIs, after any gateway prefix.
var getHostedNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[/.:])(claude|gemini|chatgpt|codex|daybreak|grok-[3-9]|gpt-([3-9]|daybreak|rosalind)|` +
		`(o\d|opus|sonnet|haiku|fable|chat-latest|computer-use|deepseek-(chat|reasoner))($|-))|[-:]cloud$`)
})

// IsHostedOnly reports whether only paid APIs serve the model called name.
func IsHostedOnly(name string) bool { return getHostedNamePattern().MatchString(name) }

// getMaxImageTokens returns an upper bound on the tokens of one image. gpt-4o-mini counts up to 48,169.
func getMaxImageTokens(m Model) int {
	if strings.Contains(m.Name, "gpt-4o-mini") {
		return 6 * tokensPerImage
	}
	return tokensPerImage
}
