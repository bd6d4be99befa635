package grade

import (
	"slices"
	"strings"
)

// scaleUnits lists the suffixes that multiply a number by a power of ten.
var scaleUnits = []struct {
	name     string
	exponent int
}{
	{"%", -2}, {`\%`, -2}, {"％", -2}, {"percent", -2}, {"per cent", -2},
	{"thousand", 3}, {"million", 6}, {"billion", 9}, {"trillion", 12}, {"millions", 6}, {"millones", 6}, {"Millionen", 6},
	{"万", 4}, {"萬", 4}, {"亿", 8}, {"億", 8},
}

// parseUnit reads a suffix such as "%" or "million", and returns its power of ten, or 0. With isMoney
// it also reads the k of "$70k", but not that of the formula "$70k$".
func (s *scanner) parseUnit(isMoney bool) (exponent int) {
	isAtWordEnd := func() bool { return s.offset == len(s.text) || !isLetter(s.text[s.offset]) }
	if isMoney && s.tryParse(func() bool { return s.consumeAny("k", "K") && isAtWordEnd() && !s.consumeAny("$") }) {
		return 3
	}
	for _, unit := range scaleUnits {
		if s.tryParse(func() bool {
			s.consumeAny(" ", `\,`, "\u00a0", "\u202f")
			return s.consumeAny(unit.name) && isAtWordEnd()
		}) {
			return unit.exponent
		}
	}
	return 0
}

// startsWithCurrency reports whether text starts with the sign or name of a currency.
func startsWithCurrency(text string) bool {
	text = strings.TrimLeft(text, " \u00a0")
	return currencyWords[getFirstWord(text)] || slices.ContainsFunc(currencies, func(sign string) bool { return strings.HasPrefix(text, sign) })
}
