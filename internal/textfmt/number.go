package textfmt

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// MaxMagnitude bounds the numbers that are drawn, so that no range overflows.
const MaxMagnitude = 1e300

// ToFiniteNumber converts an int64, a bool, or a float64 of magnitude below MaxMagnitude, and reports whether value
// was one.
func ToFiniteNumber(value any) (float64, bool) {
	switch v := value.(type) {
	case int64:
		return float64(v), true
	case float64:
		if math.Abs(v) < MaxMagnitude {
			return v, true
		}
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// FormatCount formats n followed by noun, pluralized unless n is 1: "1 row", "12,500 rows".
func FormatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return FormatInteger(n) + " " + noun
}

// FormatInteger formats the non-negative n with thousands separators.
func FormatInteger(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// FormatPercent formats fraction as a percentage with at most one decimal. A fraction below 1 never rounds to 100%.
func FormatPercent(fraction float64) string {
	if fraction < 1 {
		fraction = min(fraction, 0.999)
	}
	return strings.TrimSuffix(strconv.FormatFloat(100*fraction, 'f', 1, 64), ".0") + "%"
}

// FormatDollars formats usd with two decimals, four below $0.10, and six below $0.001.
func FormatDollars(usd float64) string {
	switch {
	case usd == 0 || usd >= 0.1:
		return fmt.Sprintf("$%.2f", usd)
	case usd >= 0.001:
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.6f", usd)
}
