package grade

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/table"
)

// Tolerance is the maximum distance from the target. A number within either distance matches.
type Tolerance struct{ AbsoluteError, RelativeError float64 }

// NewNumberGrader returns a grader that passes an output whose extracted number is within tolerance of target.
func NewNumberGrader(target Target, tolerance Tolerance) *Grader {
	g := compareAnswer("number", target, extractNumber, func(answer extraction, expectedText []byte, _ table.Kind) Result {
		expected, ok := parseTargetNumber(expectedText)
		switch {
		case !ok:
			return NewUngradedResult(fmt.Sprintf("the target %.40q is not one number", expectedText))
		case answer.isAmbiguous:
			return NewUnextractedResult("no single number in the output")
		case answer.isAbsent():
			return NewUnextractedResult("no number in the output")
		}
		if answer.unroundedNumber.isEqualTo(expected, tolerance) {
			return NewVerdictResult(true, answer.unroundedNumber.text, "")
		}
		return NewVerdictResult(answer.number.isEqualTo(expected, tolerance), answer.number.text, reasonMismatch)
	})
	if target.Value == nil && tolerance == (Tolerance{}) {
		g.fastPath = func(r *Row, s *scoreBuilder, isValid []bool) {
			gradeIntegers(r, s, isValid, r.getVector(target.Column))
		}
	}
	return g
}

// number is a numeric literal in a text.
type number struct {
	text           []byte
	value          *big.Rat // nil if isShortDecimal, or part of an expression without a rational value, such as √2
	isShortDecimal bool     // text satisfies isShortDecimal
	hasCurrency    bool     // follows a currency sign
	unitExponent   int      // the power of ten of a following "%" or "million"
}

// maxShortDecimalBytes ensures that two different short decimals differ by more than floatEpsilon.
const maxShortDecimalBytes = 14

// floatEpsilon is the relative tolerance by which 1/3 and 0.3 equal their float64 values. It does not apply to
// integers.
const floatEpsilon = 1e-15

func (n number) toRational() *big.Rat {
	if n.isShortDecimal {
		value, _ := new(big.Rat).SetString(string(n.text))
		return value
	}
	return n.value
}

// isEqualTo reports whether n is within tolerance of expected. 50% equals both 50 and 0.5, unless expected has a unit
// too.
func (n number) isEqualTo(expected number, tolerance Tolerance) bool {
	if n.isShortDecimal && expected.isShortDecimal && tolerance == (Tolerance{}) {
		return bytes.Equal(canonicalizeDecimal(n.text), canonicalizeDecimal(expected.text))
	}
	if n.text == nil {
		return false
	}
	a, b := n.toRational(), expected.toRational()
	if a == nil || b == nil {
		return false
	}
	if n.unitExponent == expected.unitExponent {
		return tolerance.acceptsValue(a, b)
	}
	return (n.unitExponent == 0 || expected.unitExponent == 0) && tolerance.acceptsValue(a, b) || tolerance.acceptsValue(scaleByPowerOfTen(a, n.unitExponent), scaleByPowerOfTen(b, expected.unitExponent))
}

func (t Tolerance) acceptsValue(got, expected *big.Rat) bool {
	if expected.IsInt() && t == (Tolerance{}) {
		return got.Cmp(expected) == 0
	}
	if !expected.IsInt() && t.RelativeError < floatEpsilon {
		t.RelativeError = floatEpsilon
	}
	difference := new(big.Rat).Sub(got, expected)
	relative := new(big.Rat).Mul(convertToRational(t.RelativeError), expected)
	return difference.Abs(difference).Cmp(convertToRational(t.AbsoluteError)) <= 0 || difference.Cmp(relative.Abs(relative)) <= 0
}

// convertToRational returns the shortest decimal of x as a rational, so that a difference of exactly 0.1 is within a
// tolerance of 0.1.
func convertToRational(x float64) *big.Rat {
	value, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return value
}

// canonicalizeDecimal removes trailing fractional zeros, and the sign of -0, from a short decimal.
func canonicalizeDecimal(text []byte) []byte {
	if bytes.IndexByte(text, '.') >= 0 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	if string(text) == "-0" {
		return text[1:]
	}
	return text
}

// isShortDecimal reports whether text is a decimal of at most maxShortDecimalBytes, such as -8 or 0.25, without a
// redundant leading zero.
func isShortDecimal(text []byte) bool {
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	integerDigitCount := countDigits(text)
	if integerDigitCount == 0 || len(text) > maxShortDecimalBytes || integerDigitCount > 1 && text[0] == '0' {
		return false
	}
	rest := text[integerDigitCount:]
	return len(rest) == 0 || len(rest) > 1 && rest[0] == '.' && countDigits(rest[1:]) == len(rest)-1
}

// parseTargetNumber parses a target, which may have a currency or a unit but no second number or operator.
func parseTargetNumber(text []byte) (n number, ok bool) {
	if isShortDecimal(text) {
		return number{text: text, isShortDecimal: true}, true
	}
	normalized := normalizeText(string(text))
	terms := slices.DeleteFunc(parseTerms(normalized), func(t term) bool { return t.isSpelled })
	if len(terms) != 1 || strings.ContainsAny(normalized[:terms[0].startOffset], "+-^<>!") {
		return number{}, false
	}
	return terms[0].number, terms[0].value != nil
}

// parseLiteral returns the number that is all of text, or else a number that equals nothing.
func parseLiteral(text []byte) number {
	if isShortDecimal(text) {
		return number{text: text, isShortDecimal: true}
	}
	for n := range scanNumbers(text, 0, len(text)) {
		if len(n.text) == len(text) {
			return n
		}
	}
	return number{}
}

// findDigitsEnd returns the offset after the last digit in text[:end], or 0.
func findDigitsEnd(text []byte, end int) int {
	// A character such as ½ ends in a byte after 0xC2 or 0x85.
	for ; end > 0 && !isDigit(text[end-1]); end-- {
		if end > 1 && (text[end-2] == 0xC2 || text[end-2] == 0x85) && endsInVulgarFraction(text[:end]) {
			break
		}
	}
	return end
}

// findIsolatedDecimal returns the short decimal that ends at offset end, if no adjacent text can change its value, or
// nil.
func findIsolatedDecimal(text []byte, end int) []byte {
	start := end
	for start > 0 && (isDigit(text[start-1]) || text[start-1] == '.' || text[start-1] == '-') {
		start--
	}
	after := end == len(text) || text[end] == '.' || text[end] == '\n'
	if after && startsClause(text, start) && isShortDecimal(text[start:end]) {
		return text[start:end]
	}
	return nil
}

// findClauseStart returns an offset before end that no number spans.
func findClauseStart(text []byte, end int) int {
	for end > 0 {
		end--
		if startsClause(text, end) {
			break
		}
	}
	return end
}

// startsClause reports whether offset follows a line break, "= ", ": " or a word that is not part of a number.
func startsClause(text []byte, offset int) bool {
	switch {
	case offset == 0 || text[offset-1] == '\n':
		return true
	case offset < 3 || text[offset-1] != ' ':
		return false
	case text[offset-2] == '=' || text[offset-2] == ':':
		return true
	}
	word := offset - 1
	for word > 0 && isLetter(text[word-1]) {
		word--
	}
	return offset-1-word > 1 && (word == 0 || text[word-1] != '\\') && !isSignWord(text[word:offset-1])
}

func isSignWord(word []byte) bool {
	return len(word) == len("negative") && string(word[1:]) == "egative" || len(word) == len("minus") && string(word[1:]) == "inus"
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' <= 'z'-'a' }

func countDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}
