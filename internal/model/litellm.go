package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ReadPrice returns the price of m at time now from a file in LiteLLM's format, which is
// searched for "vendor/name" and then for the name alone.
func ReadPrice(file []byte, m Model, now time.Time) (Price, error) {
	entries, err := parsePriceFile(file)
	if err != nil {
		return Price{}, err
	}
	return entries.findPrice(m, now)
}

var (
	errNoPriceEntry = errors.New("no entry")
	errNoRates      = errors.New("needs numbers for input_cost_per_token and output_cost_per_token")
)

type priceFile map[string]json.RawMessage

func parsePriceFile(file []byte) (priceFile, error) {
	var entries priceFile
	if err := json.Unmarshal(file, &entries); err != nil {
		return nil, fmt.Errorf("expected a JSON object of models and their prices: %w", err)
	}
	return entries, nil
}

func (f priceFile) findPrice(m Model, now time.Time) (Price, error) {
	for _, name := range []string{m.ID(), m.Name} {
		if f[name] == nil {
			continue
		}
		var entry priceEntry
		if err := json.Unmarshal(f[name], &entry); err != nil {
			return Price{}, fmt.Errorf("the entry for %s is not an object", name)
		}
		if err := entry.applySchedule(now); err != nil {
			return Price{}, fmt.Errorf("%s: %w", name, err)
		}
		p, ok := entry.buildPrice()
		if !ok {
			return p, fmt.Errorf("%s %w", name, errNoRates)
		}
		return p, p.Validate()
	}
	return Price{}, fmt.Errorf("%w is named %q or %q", errNoPriceEntry, m.ID(), m.Name)
}

type priceEntry map[string]any

// listObjects returns the objects in the list field of that name.
func (e priceEntry) listObjects(name string) (objects []priceEntry) {
	list, _ := e[name].([]any)
	for _, element := range list {
		if object, ok := element.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// applySchedule overwrites e's fields with each scheduled_pricing change that is in
// effect at now, oldest first. A timestamp without an offset is in UTC.
func (e priceEntry) applySchedule(now time.Time) error {
	changes := map[time.Time]priceEntry{}
	for _, change := range e.listObjects("scheduled_pricing") {
		timestamp, _ := change["effective_at"].(string)
		effectiveAt, err := time.Parse(time.RFC3339, timestamp)
		if err != nil {
			effectiveAt, err = time.Parse(time.RFC3339, timestamp+"Z")
		}
		if err != nil {
			return fmt.Errorf("effective_at: got %q, expected a timestamp such as 2027-01-01T08:00:00Z", timestamp)
		}
		if !effectiveAt.After(now) {
			changes[effectiveAt] = mergeObjects(changes[effectiveAt], change)
		}
	}
	for _, effectiveAt := range slices.SortedFunc(maps.Keys(changes), time.Time.Compare) {
		maps.Copy(e, changes[effectiveAt])
	}
	return nil
}

// getRangeStart returns the input token count above which a tiered_pricing element applies.
func (e priceEntry) getRangeStart() int64 {
	bounds, _ := e["range"].([]any)
	if len(bounds) == 0 {
		return 0
	}
	start, _ := bounds[0].(float64)
	return int64(start)
}

func (e priceEntry) buildPrice() (Price, bool) {
	tiers := slices.DeleteFunc(e.listObjects("tiered_pricing"), func(tier priceEntry) bool { return tier["range"] == nil })
	slices.SortFunc(tiers, func(a, b priceEntry) int { return cmp.Compare(a.getRangeStart(), b.getRangeStart()) })
	base := e
	if len(tiers) > 0 {
		base = mergeObjects(e, tiers[0])
	}
	input, output := base.readRate("input_cost_per_token"), base.readRate("output_cost_per_token")
	if input == nil || output == nil {
		return Price{}, false
	}
	p := base.readTier("", Price{})
	for _, tier := range tiers[min(1, len(tiers)):] {
		p.addTier(tier.getRangeStart(), tier.readTier("", Price{Input: p.Input, Output: p.Output}))
	}
	for name := range e {
		thousands, isTier := strings.CutPrefix(name, "input_cost_per_token_above_")
		n, err := strconv.ParseInt(strings.TrimSuffix(thousands, "k_tokens"), 10, 32)
		if isTier && err == nil && len(tiers) == 0 {
			p.addTier(n*1000, e.readTier("_above_"+thousands, p))
		}
	}
	// The smaller discount applies to both input and output, so that a cost is never understated.
	for name, fullRate := range map[string]float64{"input_cost_per_token_batches": *input, "output_cost_per_token_batches": *output} {
		if rate := e.readRate(name); rate != nil && fullRate > 0 {
			p.BatchFactor = max(p.BatchFactor, *rate/fullRate)
		}
	}
	if rate := e.readRate("cache_read_input_token_cost_batches"); rate != nil && p.CacheRead != nil {
		p.BatchExcludesCacheRead = *rate > 0 && *rate >= *p.CacheRead
	}
	return p, true
}

// readTier returns the rates whose field names end in suffix. An absent rate is copied from base.
func (e priceEntry) readTier(suffix string, base Price) Price {
	p := Price{CacheRead: base.CacheRead, CacheWrite: base.CacheWrite, CacheWriteHour: base.CacheWriteHour, Reasoning: base.Reasoning}
	p.Input = getOrDefault(e.readRate("input_cost_per_token"+suffix), base.Input)
	p.Output = getOrDefault(e.readRate("output_cost_per_token"+suffix), base.Output)
	overrideIfSet(&p.CacheRead, e.readRate("cache_read_input_token_cost"+suffix))
	overrideIfSet(&p.CacheWrite, e.readRate("cache_creation_input_token_cost"+suffix))
	overrideIfSet(&p.CacheWriteHour, e.readRate("cache_creation_input_token_cost_above_1hr"+suffix))
	overrideIfSet(&p.Reasoning, e.readRate("output_cost_per_reasoning_token"+suffix))
	// A reasoning rate equal to Output is not a separate rate, and higher tiers must not inherit it.
	if getOrDefault(p.Reasoning, p.Output) == p.Output {
		p.Reasoning = nil
	}
	return p
}

// addTier inserts tier, which applies above threshold input tokens, into p's ascending list of tiers.
func (p *Price) addTier(threshold int64, tier Price) {
	for p.Long != nil && p.LongAbove < threshold {
		p = p.Long
	}
	tier.Long = p.Long
	tier.LongAbove = p.LongAbove
	p.Long = &tier
	p.LongAbove = threshold
}

// readRate returns the field called name in dollars per million tokens, or nil if it is not a number. It
// rounds to 12 significant digits, so 1e-7 per token is exactly 0.1.
func (e priceEntry) readRate(name string) *float64 {
	perToken, ok := e[name].(float64)
	if !ok {
		return nil
	}
	rate, _ := strconv.ParseFloat(strconv.FormatFloat(perToken*1e6, 'g', 12, 64), 64)
	return &rate
}
