package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// PriceComparison is one model's built-in price and its price in a file, both formatted.
type PriceComparison struct {
	ID                 string
	BuiltInRates, File string // File is "" if the file has no rates for ID
}

// ComparePrices returns a comparison for each built-in price, sorted by ID, against the
// rates that a file in LiteLLM's format has in effect at now. Batch rates are compared
// only for the vendors that satisfy supportsBatches.
func ComparePrices(file []byte, now time.Time, supportsBatches func(vendor string) bool) ([]PriceComparison, error) {
	entries, err := parsePriceFile(file)
	if err != nil {
		return nil, err
	}
	var comparisons []PriceComparison
	for _, id := range slices.Sorted(maps.Keys(getListPrices())) {
		vendor, name, _ := strings.Cut(id, "/")
		comparison := PriceComparison{ID: id, BuiltInRates: formatPrice(getListPrices()[id], supportsBatches(vendor))}
		price, err := entries.findPrice(Model{Vendor: vendor, Name: name}, now)
		if err != nil && !errors.Is(err, errNoPriceEntry) && !errors.Is(err, errNoRates) {
			return nil, err
		}
		if err == nil {
			comparison.File = formatPrice(price, supportsBatches(vendor))
		}
		comparisons = append(comparisons, comparison)
	}
	return comparisons, nil
}

// formatPrice omits rates that equal their defaults, so equivalent prices have equal strings.
func formatPrice(p Price, hasBatches bool) string {
	formatted := fmt.Sprintf("input %.6g, output %.6g", p.Input, p.Output)
	appendRate := func(name string, rate, defaultRate float64) {
		if fmt.Sprintf("%.6g", rate) != fmt.Sprintf("%.6g", defaultRate) {
			formatted += fmt.Sprintf(", %s %.6g", name, rate)
		}
	}
	read, write, hour := p.getCacheRates()
	appendRate("cache_read", read, p.Input)
	appendRate("cache_write", write, p.Input)
	appendRate("cache_write_hour", hour, write)
	appendRate("reasoning", getOrDefault(p.Reasoning, p.Output), p.Output)
	if hasBatches {
		appendRate("batch_factor", p.convertToDollars(1e6, true), 0.5)
	}
	if hasBatches && p.BatchExcludesCacheRead {
		formatted += ", batch_excludes_cache_read"
	}
	if p.Long != nil {
		formatted += fmt.Sprintf("; above %d tokens: %s", p.LongAbove, formatPrice(*p.Long, false))
	}
	return formatted
}
