package grade

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"evalsh/internal/table"
)

// NewContainsGrader returns a grader that passes an output that contains target. If matchWholeWord is set, "no" does
// not match "know", nor 17 match 317, -17 or 17.5.
func NewContainsGrader(target Target, ignoreCase, matchWholeWord bool) *Grader {
	return newOutputComparisonGrader("contains", target, func(output, expected []byte, kind table.Kind) Result {
		if n, ok := parseNumericTarget(expected, kind); matchWholeWord && ok {
			return containsNumber(output, n)
		}
		output, expected = norm.NFC.Bytes(output), norm.NFC.Bytes(expected)
		if ignoreCase || kind == table.Bool {
			output, expected = bytes.ToLower(output), bytes.ToLower(expected)
		}
		if !bytes.Contains(output, expected) {
			return NewVerdictResult(false, nil, "the target is not in the output")
		}
		return NewVerdictResult(!matchWholeWord || containsWord(output, expected), nil, "the target is only part of a longer word or number")
	})
}

// parseNumericTarget parses expected if it is only a number. A string with a leading zero, such as "007", is not one.
func parseNumericTarget(expected []byte, kind table.Kind) (number, bool) {
	isText := kind != table.Int && kind != table.Float
	if isText && (len(bytes.Trim(expected, "-.,0123456789")) > 0 || expected[0] == '0' && countDigits(expected) > 1) {
		return number{}, false
	}
	n := parseLiteral(expected)
	return n, n.toRational() != nil
}

func containsNumber(output []byte, expected number) Result {
	for end := findDigitsEnd(output, len(output)); end > 0; {
		start := findClauseStart(output, end)
		found := number{text: findIsolatedDecimal(output, end), isShortDecimal: true}
		if found.text == nil {
			found = findEqualNumber(output, start, end, expected)
		}
		if found.text != nil && found.isEqualTo(expected, Tolerance{}) {
			return NewVerdictResult(true, found.text, "")
		}
		end = findDigitsEnd(output, start)
	}
	return NewVerdictResult(false, nil, "the target is not among the output's numbers")
}

func findEqualNumber(text []byte, start, end int, expected number) number {
	for n := range scanNumbers(text, start, end) {
		if n.isEqualTo(expected, Tolerance{}) {
			return n
		}
	}
	return number{}
}

func containsWord(text, word []byte) bool {
	for offset := 0; ; offset++ {
		found := bytes.Index(text[offset:], word)
		if found < 0 {
			return false
		}
		offset += found
		before, after := text[:offset], text[offset+len(word):]
		if !isSameWord(before, word) && !isSameWord(word, after) && !splitsNumber(before, word, after) {
			return true
		}
	}
}

// splitsNumber reports whether word, between before and after, is part of a longer number, as "5 kg" in "2.5 kg" or
// "-5 kg", and "$12" in "$12.50".
func splitsNumber(before, word, after []byte) bool {
	const separatorChars = ".,/"
	if n := len(before); isDigit(word[0]) && n > 0 {
		if n > 1 && isDigit(before[n-2]) && strings.IndexByte(separatorChars, before[n-1]) >= 0 {
			return true
		}
		for _, minus := range minusSigns {
			if s := (scanner{before, n - len(minus)}); bytes.HasSuffix(before, []byte(minus)) && s.parseMinusSign() {
				return true
			}
		}
	}
	return isDigit(word[len(word)-1]) && len(after) > 1 && strings.IndexByte(separatorChars, after[0]) >= 0 && isDigit(after[1])
}

// isSameWord reports whether the end of a and the start of b belong to one word.
func isSameWord(a, b []byte) bool {
	last, _ := utf8.DecodeLastRune(a)
	first, _ := utf8.DecodeRune(b)
	return isSpacedWordRune(last) && isSpacedWordRune(first)
}

// isSpacedWordRune reports whether r is a digit, or a letter of a script that separates words with spaces.
func isSpacedWordRune(r rune) bool {
	return unicode.IsDigit(r) || (unicode.IsLetter(r) || unicode.In(r, unicode.Mc, unicode.Mn) && !unicode.Is(unicode.Variation_Selector, r)) &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
