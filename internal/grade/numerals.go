package grade

import (
	"iter"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Beyond these limits a number has no value, so that parsing time is linear in the output's length.
const (
	maxDigits     = 5000
	maxExponent   = 1000
	maxDigitPairs = 8 // of digits, in Indian grouping
)

var (
	minusSigns           = []string{"-", "−", "–", "‐", "‑", "－"}
	currencies           = []string{`\$`, "$", "€", "£", "¥", "₹", "US$"}
	separators           = []string{`,\!`, ",", "{,}", `\,`, `\ `, "'", "’", "_", "\u00a0", "\u2009", "\u202f"}
	multiplicationSigns  = []string{"×", "x", "*", "·", `\times`, `\cdot`}
	nonPowerSuperscripts = []string{`^\circ`, `^{\circ`, `^{\text`, "^{o}", "^o", "^{th}", "^{st}", "^{nd}", "^{rd}"}
	superscriptDigits    = []string{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"}
	// A number next to one of these is part of a larger expression.
	operatorsBefore = []string{`\sqrt{`, `\sqrt`, "sqrt(", "√", "√(", "}{", `\overline{`, `\bar{`, `\dot{`}
	operatorsAfter  = []string{`\sqrt`, "√", `\pi`, "π", "}{", "^", "/√", `/\`, "/π"}
)

// scanNumbers yields each number that starts in text[from:to]. Digits in a word (H2O) and the
// power of a unit (m^2) are not numbers.
func scanNumbers(text []byte, from, to int) iter.Seq[number] {
	return func(yield func(number) bool) {
		for s := (scanner{text, from}); s.offset < to; {
			start := s.offset
			if n, ok := s.parseNumber(); ok {
				if !yield(n) {
					return
				}
				continue
			}
			s.offset = start
			s.skipToken()
		}
	}
}

// skipToken advances past one token that does not start a number.
func (s *scanner) skipToken() {
	switch c := s.text[s.offset]; {
	case c == ' ':
		s.offset++
	case c == '\\':
		for s.offset++; s.offset < len(s.text) && isLetter(s.text[s.offset]); {
			s.offset++
		}
	case isLetter(c):
		for s.offset < len(s.text) && (isLetter(s.text[s.offset]) || isDigit(s.text[s.offset])) {
			s.offset++
		}
		if s.tryParse(func() bool { return s.consumeAny("_{", "_") && len(s.consumeDigits()) > 0 }) {
			s.consumeAny("}")
		}
	default:
		if _, isPower := s.parsePower(); !isPower {
			s.offset++
		}
	}
}

// parseNumber reads a number with its sign, currency and unit. If ok is false, the offset is unspecified.
func (s *scanner) parseNumber() (n number, ok bool) {
	if c := s.text[s.offset]; c == ' ' || isLetter(c) && c|0x20 != 'n' && c|0x20 != 'm' && c != 'U' { // only "negative", "minus" and "US$" start with letters
		return n, false
	}
	start := s.offset
	inDate := s.isPrecededBy("/") && s.offset > 1 && isDigit(s.text[s.offset-2])
	inExpression := s.isPrecededBy(operatorsBefore...) || s.isPrecededBy("/") && !inDate
	inRatio := s.isPrecededBy(":") && s.offset > 1 && isDigit(s.text[s.offset-2])
	isNegative := s.parseMinusSign()
	n.hasCurrency = s.consumeAny(currencies...)
	if n.hasCurrency && !isNegative {
		start = s.offset
		isNegative = s.parseMinusSign()
	}
	n.value, ok = s.parseMagnitude(inDate)
	if !ok {
		return n, false
	}
	n.unitExponent = s.parseUnit(n.hasCurrency)
	n.text = s.text[start:s.offset]
	if rest := s.getRemainder(); len(rest) > 1 && rest[0] == ':' && isDigit(rest[1]) {
		inRatio = true
	}
	if next := *s; inExpression || inRatio || !next.consumeAny(nonPowerSuperscripts...) && next.consumeSpacedToken(operatorsAfter...) {
		n.value = nil
	}
	if isNegative && n.value != nil {
		n.value.Neg(n.value)
	}
	return n, true
}

// parseMinusSign reads a minus sign. The hyphens of 10-20, 2024-01-15, COVID-19 and the list item "- 8" are not one.
func (s *scanner) parseMinusSign() bool {
	subtracts := s.offset > 1 && s.text[s.offset-1] == ' ' && (isDigit(s.text[s.offset-2]) || s.text[s.offset-2] == ')')
	if s.consumeAny("negative ", "Negative ") || !subtracts && s.consumeAny("minus ", "Minus ") {
		return true
	}
	if s.offset > 0 {
		if c := s.text[s.offset-1]; isDigit(c) || isLetter(c) || strings.IndexByte(")]%-", c) >= 0 {
			return false
		}
	}
	inFormula := s.isPrecededBy("=", "= ", "{", "(", "$")
	if !s.consumeAny(minusSigns...) {
		return false
	}
	if inFormula {
		s.consumeAny(" ")
	}
	s.consumeAny("**", `\boxed{`, `\mathbf{`, `\textbf{`)
	return true
}

// parseMagnitude reads an unsigned number. Its value is nil if it is undefined, as for 1/0.
func (s *scanner) parseMagnitude(inDate bool) (*big.Rat, bool) {
	if value, ok := s.parseFraction(); ok {
		return value, true
	}
	value, isInteger, ok := s.parseDecimal()
	if !ok || value == nil {
		return nil, ok
	}
	if exponent, ok := s.parseExponent(); ok {
		return scaleByPowerOfTen(value, exponent), true
	}
	if exponent, ok := s.parsePower(); ok {
		return computePower(value, exponent), true
	}
	if inDate {
		return value, true
	}
	if denominator, ok := s.parseDenominator(); ok {
		return divideExactly(value, denominator), true
	}
	if isInteger {
		if part := s.parseProperFraction(); part != nil {
			value.Add(value, part)
		}
	}
	return value, true
}

// parseDecimal reads digits with any thousands separators and decimal point.
func (s *scanner) parseDecimal() (value *big.Rat, isInteger, ok bool) {
	endsSentence := s.offset > 0 && (isLetter(s.text[s.offset-1]) || isDigit(s.text[s.offset-1]) || s.isPrecededBy(".", ")"))
	inList := s.isPrecededBy(",") && s.offset > 1 && isDigit(s.text[s.offset-2])
	digits := slices.Clone(s.consumeDigits())
	if len(digits) == 0 && endsSentence {
		return nil, false, false
	}
	if len(digits) > 0 && len(digits) <= 3 && digits[0] != '0' {
		digits = s.appendDottedGroups(s.appendSpacedGroups(s.appendSeparatedGroups(digits)))
	}
	decimals := s.parseDecimals(len(digits) > 0 && !inList)
	digits = append(digits, decimals...)
	precision := len(decimals)
	if len(digits) == 0 || len(digits) > maxDigits {
		return nil, false, len(digits) > 0
	}
	n, _ := new(big.Int).SetString(string(digits), 10)
	return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil)), precision == 0, true
}

// appendSeparatedGroups appends the ",250,000" of 1,250,000, or the ",50,000" of the Indian 12,50,000.
func (s *scanner) appendSeparatedGroups(digits []byte) []byte {
	for {
		var group []byte
		found := s.tryParse(func() bool {
			for pairs := 0; pairs <= maxDigitPairs && s.consumeAny(separators...); pairs++ {
				next := s.consumeDigits()
				group = append(group, next...)
				if len(next) != 2 || len(digits) > 2 {
					return len(next) == 3
				}
			}
			return false
		})
		if !found {
			return digits
		}
		digits = append(digits, group...)
	}
}

// appendSpacedGroups appends the " 250 000" of 1 250 000 to digits, the first group.
func (s *scanner) appendSpacedGroups(digits []byte) []byte {
	if len(digits) > 3 {
		return digits
	}
	return append(digits, s.parseGroups(" ")...)
}

// appendDottedGroups appends the ".250.000" of 1.250.000, or the ".250" of 1.250,5, to digits, the first group.
func (s *scanner) appendDottedGroups(digits []byte) []byte {
	next := *s
	groups := next.parseGroups(".")
	end := next.offset
	if len(digits) > 3 || len(groups) == 0 || len(groups) == 3 && (!next.consumeAny(",") || len(next.consumeDigits()) == 0 || next.consumeAny(".")) {
		return digits
	}
	s.offset = end
	return append(digits, groups...)
}

// parseGroups reads groups of three digits that each follow separator, and returns their digits.
func (s *scanner) parseGroups(separator string) (digits []byte) {
	for next := *s; next.consumeAny(separator); *s = next {
		group := next.consumeDigits()
		if len(group) != 3 {
			break
		}
		digits = append(digits, group...)
	}
	return digits
}

// parseDecimals reads a decimal point and returns the digits after it. With allowComma it also reads
// the ",5" of 2,5, but not the ",2" of the list 1,2,3.
func (s *scanner) parseDecimals(allowComma bool) []byte {
	next := *s
	isComma := allowComma && next.consumeAny(",", "{,}")
	if !isComma && !next.consumeAny(".") {
		return nil
	}
	decimals := next.consumeDigits()
	end := next.offset
	if len(decimals) == 0 || isComma && next.consumeAny(",", ".") && len(next.consumeDigits()) > 0 {
		return nil
	}
	s.offset = end
	return decimals
}

// parseInteger reads a signed exponent.
func (s *scanner) parseInteger() (int, bool) {
	isNegative := s.consumeAny(minusSigns...)
	s.consumeAny("+")
	digits := s.consumeDigits()
	n := 0
	for _, digit := range digits {
		n = min(n*10+int(digit-'0'), maxExponent+1)
	}
	if isNegative {
		n = -n
	}
	return n, len(digits) > 0
}

// parseExponent reads "e-3" or " × 10^-3".
func (s *scanner) parseExponent() (n int, ok bool) {
	s.tryParse(func() bool {
		if s.consumeAny("e", "E") {
			n, ok = s.parseInteger()
		} else if s.consumeSpacedToken(multiplicationSigns...) && s.consumeAny("10") {
			n, ok = s.parsePower()
		}
		return ok
	})
	return n, ok
}

// parsePower reads "^3", "^{-3}" or "⁻³".
func (s *scanner) parsePower() (n int, ok bool) {
	s.tryParse(func() bool {
		switch {
		case s.consumeAny("^{", "^("):
			n, ok = s.parseInteger()
			ok = ok && s.consumeAny("}", ")")
		case s.consumeAny("^"):
			n, ok = s.parseInteger()
		default:
			start := s.offset
			for s.consumeAny("⁻"); s.consumeAny(superscriptDigits...); {
				ok = true
			}
			if ok {
				n, _ = (&scanner{text: norm.NFKC.Bytes(s.text[start:s.offset])}).parseInteger()
			}
		}
		return ok
	})
	return n, ok
}

// parseDenominator reads "/4", unless more follows, as in the date 3/4/2025.
func (s *scanner) parseDenominator() (value *big.Rat, ok bool) {
	ok = s.tryParse(func() bool {
		if !s.consumeSpacedToken("/", "⁄") {
			return false
		}
		value, ok = s.parseSignedDecimal()
		next := *s
		return ok && (!next.consumeAny("/") || len(next.consumeDigits()) == 0)
	})
	return value, ok
}

func (s *scanner) parseSignedDecimal() (*big.Rat, bool) {
	isNegative := s.consumeAny(minusSigns...)
	value, _, ok := s.parseDecimal()
	if isNegative && value != nil {
		value.Neg(value)
	}
	return value, ok
}

// parseFraction reads \frac{3}{4}, \frac34 or ¾.
func (s *scanner) parseFraction() (value *big.Rat, ok bool) {
	if _, size := utf8.DecodeRune(s.getRemainder()); endsInVulgarFraction(s.getRemainder()[:size]) {
		s.offset += size
		return (&scanner{text: norm.NFKC.Bytes(s.text[s.offset-size : s.offset])}).parseMagnitude(false)
	}
	ok = s.tryParse(func() bool {
		if !s.consumeAny(`\frac`, `\dfrac`, `\tfrac`, `\cfrac`) {
			return false
		}
		numerator, hasNumerator := s.parseArgument()
		denominator, hasDenominator := s.parseArgument()
		value = divideExactly(numerator, denominator)
		return hasNumerator && hasDenominator
	})
	return value, ok
}

// parseArgument reads a LaTeX command's "{12}" or single digit.
func (s *scanner) parseArgument() (*big.Rat, bool) {
	s.consumeAny(" ")
	if s.offset < len(s.text) && isDigit(s.text[s.offset]) {
		s.offset++
		return big.NewRat(int64(s.text[s.offset-1]-'0'), 1), true
	}
	if !s.consumeAny("{") {
		return nil, false
	}
	value, ok := s.parseSignedDecimal()
	return value, ok && s.consumeAny("}")
}

// parseProperFraction reads the " 1/2" of 3 1/2 or the " and a half" of 3 and a half, or returns nil.
func (s *scanner) parseProperFraction() (value *big.Rat) {
	if s.consumeAny(" and a half") {
		return big.NewRat(1, 2)
	}
	found := s.tryParse(func() bool {
		s.consumeAny(" ")
		var ok bool
		value, ok = s.parseFraction()
		if !ok {
			numerator, isInteger, _ := s.parseDecimal()
			denominator, _ := s.parseDenominator()
			value = divideExactly(numerator, denominator)
			ok = isInteger
		}
		return ok && value != nil && value.Sign() > 0 && value.Cmp(big.NewRat(1, 1)) < 0
	})
	if !found {
		return nil
	}
	return value
}

func endsInVulgarFraction(text []byte) bool {
	r, _ := utf8.DecodeLastRune(text)
	return '¼' <= r && r <= '¾' || '⅐' <= r && r <= '⅞'
}
