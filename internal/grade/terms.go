package grade

import (
	"bytes"
	"math/big"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// term is a number, or a whole expression that contains numbers, at sentence[start:end].
// An expression has no value.
type term struct {
	number
	startOffset, endOffset int
	isSpelled              bool // written in words
}

// getKey returns a string that two terms share if their values are equal, and both or neither are percentages.
func (t term) getKey() string {
	if t.value == nil {
		return string(t.text)
	}
	if t.isPercentage() {
		return t.value.RatString() + "%"
	}
	return t.value.RatString()
}

func (t term) isPercentage() bool { return t.unitExponent == -2 }

var (
	// indexWords precede a number that identifies a part of the text.
	indexWords = newWordSet("step schritt étape paso шаг case figure equation method")
	// functionWords take the next number as their argument.
	functionWords = newWordSet("log ln lg exp sin cos tan cot sec csc arcsin arccos arctan sqrt mod pmod bmod")
)

var (
	// unitSuffixes are the suffixes of up to two letters that are units or ordinals, not variables.
	unitSuffixes = newWordSet("m g s h l L N V W J C F p mm cm km mg kg ml mL lb oz ft in yd mi hr ms am pm AM PM kW kJ Hz Pa KB MB GB TB st nd rd th")
	// subunits maps a unit to the smaller one that can follow it in one quantity.
	subunits = map[string]string{"hour": "minute", "minute": "second", "dollar": "cent", "feet": "inche", "pound": "ounce"}
)

// expressionPatterns match the text on each side of a number that is an operand.
type expressionPatterns struct{ left, right, infix *regexp.Regexp }

var getExpressionPatterns = sync.OnceValue(func() expressionPatterns {
	const (
		symbol   = `(?:[+×÷·±<>≤≥≠^]|\\(?:times|cdot|div|pm|[lg]eq?|neq?)\b)`
		variable = `(?:\b[a-zA-Z]|\\[a-zA-Z]+|[πθ∞])`
	)
	return expressionPatterns{
		left: regexp.MustCompile(`(?:(?:[\pL\d)}|%²³] ?` + symbol + `=?|±|\\pm|[\pL\d)}] \* |(?:` + variable + `|\^\S+|[)}|²³]) ?[-−/] ?|` +
			`[(\[{] ?-?` + variable + `,|[a-zA-Z\]}^_]\{|(?:\b[a-z]|-)\()[ (]*\$?|` + variable + `[*:])$`),
		right: regexp.MustCompile(`^(?:[a-zA-Z]?\)* ?(?:` + symbol + `|[-−] |[*/]) ?(?:[(√]|\\[a-z]|[b-zA-HJ-Z]\b|a$)|[-−][a-z]\b| [a-fi-knq-z]$|` +
			`, ?[-+]?(?:\\infty|∞|[a-z][)\]])|_[\d{]|\([a-z\d]|![ )]*[=/*+}$]|\\[a-z]| \\(?:log|ln|sin|cos|tan)|\.\\(?:overline|bar|dot))`),
		infix: regexp.MustCompile(`^(?:[:.]|(?:\^\\circ|[ )}])*(?:` + symbol + `|[-−–*/x]|plus|minus|times|divided by|multiplied by)[ ($]*)$`),
	}
})

// parseTerms returns the terms of sentence, a normalized text, in order. Numbers in a name (COVID-19),
// a citation ([1]) or a heading (Step 2) are omitted.
func parseTerms(sentence string) (terms []term) {
	text := []byte(sentence)
	for s := (scanner{text: text}); s.offset < len(text); {
		start := s.offset
		n, ok := s.parseNumber()
		t := term{number: n, startOffset: start, endOffset: s.offset}
		if !ok {
			s.offset = start
			t.value, t.isSpelled = s.parseSpelledNumber()
			t.endOffset = s.offset
			t.text = text[start:s.offset]
		}
		switch {
		case !ok && !t.isSpelled:
			s.skipToken()
		case !isReference(sentence, t):
			terms = appendTerm(terms, t, text)
		}
	}
	return terms
}

// isReference reports whether t is part of a name, a citation, a heading or a confidence field in sentence.
func isReference(sentence string, t term) bool {
	before, after := sentence[:t.startOffset], sentence[t.endOffset:]
	if name, ok := strings.CutSuffix(before, "-"); ok && len(name) > 1 && isLetter(name[len(name)-1]) && isLetter(name[len(name)-2]) {
		return true
	}
	if prefix, ok := strings.CutSuffix(strings.TrimSuffix(before, "^"), "["); ok && strings.HasPrefix(after, "]") {
		return strings.TrimSpace(prefix) != "" && !resultWords[getLastWords(prefix)[0]] && !strings.HasSuffix(prefix, "[") || strings.HasPrefix(after, "] ")
	}
	words := getLastWords(before)
	if words[0] == ":" && words[1] == "confidence" {
		return true
	}
	return indexWords[words[0]] && strings.HasSuffix(before, " ") && !isOperator(after)
}

func isOperator(text string) bool {
	text = strings.TrimLeft(text, " ")
	return text != "" && strings.IndexByte("+*/=", text[0]) >= 0 && !strings.HasPrefix(text, "**")
}

// appendTerm appends t to terms, or merges it into the last one if an operator joins them in text.
func appendTerm(terms []term, t term, text []byte) []term {
	patterns := getExpressionPatterns()
	previousEnd := 0
	if len(terms) > 0 {
		last := &terms[len(terms)-1]
		previousEnd = min(last.endOffset, t.startOffset)
		gap := text[previousEnd:t.startOffset]
		isSubtracted := len(bytes.TrimSpace(gap)) == 0 && t.text[0] == '-'
		if isSubtracted || isCompoundQuantity(viewAsString(gap), viewAsString(text[t.endOffset:])) || len(gap) < maxContextBytes && patterns.infix.Match(gap) {
			last.endOffset = t.endOffset
			last.number = number{text: text[last.startOffset:t.endOffset]}
			return terms
		}
	}
	const contextBytes = 16
	before, after := text[max(0, t.startOffset-contextBytes):t.startOffset], text[t.endOffset:min(len(text), t.endOffset+contextBytes)]
	if !t.isSpelled && (t.value == nil || isOperand(before, after) || isDecimalTuple(before, t.text, after)) {
		for t.startOffset > previousEnd && text[t.startOffset-1] != ' ' {
			t.startOffset--
		}
		t.number = number{text: text[t.startOffset:t.endOffset]}
	}
	return append(terms, t)
}

// isCompoundQuantity reports whether two numbers form one quantity, such as "2 hours and 5 minutes". gap is
// the text between them, and after follows the second. "2 hours (120 minutes)" is two quantities.
func isCompoundQuantity(gap, after string) bool {
	unit := strings.TrimSpace(strings.TrimRight(strings.TrimSuffix(gap, " and "), ", "))
	subunit := subunits[strings.TrimSuffix(unit, "s")]
	return subunit != "" && subunit == strings.TrimSuffix(getFirstWord(after), "s")
}

// isOperand reports whether a number between before and after is part of an expression.
func isOperand(before, after []byte) bool {
	after = bytes.TrimPrefix(after, []byte(`^\circ`))
	suffixLength := len(after) - len(bytes.TrimLeftFunc(after, func(r rune) bool { return r < utf8.RuneSelf && isLetter(byte(r)) }))
	if 0 < suffixLength && suffixLength <= 2 && !unitSuffixes[string(after[:suffixLength])] {
		return true // a coefficient
	}
	if suffixLength > 0 && bytes.HasPrefix(after[suffixLength:], []byte("/")) {
		after = nil // a rate such as 5m/s
	}
	if len(after) > 1 && after[0] == '.' && isDigit(after[1]) {
		return true // a version or a date
	}
	if functionWords[getLastWords(strings.TrimRight(viewAsString(before), "( _0123456789"))[0]] {
		return true
	}
	patterns := getExpressionPatterns()
	return endsInSymbol(before) && patterns.left.Match(before) || !startsWithProse(after) && patterns.right.Match(after)
}

// endsInSymbol reports whether text ends in something other than a word or "=". Only then can the left pattern match.
func endsInSymbol(text []byte) bool {
	text = bytes.TrimRight(text, " $")
	word := bytes.TrimRightFunc(text, unicode.IsLetter)
	if len(word) < len(text) {
		return bytes.HasSuffix(word, []byte(`\`))
	}
	return len(text) > 0 && !bytes.HasSuffix(text, []byte(" ="))
}

// startsWithProse reports whether text is empty or starts with a space and a word, which the right pattern never matches.
func startsWithProse(text []byte) bool {
	return len(text) == 0 || len(text) > 2 && text[0] == ' ' && isLetter(text[1])
}

// isDecimalTuple reports whether literal, between before and after, is a pair such as (3,5).
func isDecimalTuple(before, literal, after []byte) bool {
	_, fraction, hasComma := bytes.Cut(literal, []byte(","))
	return hasComma && len(fraction) < 3 && len(before) > 0 && len(after) > 0 &&
		strings.IndexByte("([{", before[len(before)-1]) >= 0 && strings.IndexByte(")]}\\", after[0]) >= 0
}

var (
	cardinals = func() map[string]int64 {
		values := map[string]int64{}
		for i, word := range strings.Fields("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen") {
			values[word] = int64(i)
		}
		for i, word := range strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety") {
			values[word] = int64(20 + 10*i)
		}
		return values
	}()
	multipliers   = map[string]int64{"hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
	fractionWords = newWordSet("half halves third thirds quarter quarters fourth fourths fifth fifths sixth sixths " +
		"seventh sevenths eighth eighths ninth ninths tenth tenths point dozen")
)

// parseSpelledNumber reads an English cardinal such as "minus two hundred and forty-one". value is nil
// if the cardinal starts a longer quantity, such as "two thirds". If ok is false, s is unchanged.
func (s *scanner) parseSpelledNumber() (value *big.Rat, ok bool) {
	if !isLetter(s.text[s.offset]) {
		return nil, false
	}
	next := *s
	isNegative := next.consumeAny("negative ", "minus ", "Negative ", "Minus ")
	var total, group int64
	limit := int64(100) // the next cardinal must be below it
	for range 24 {
		start := next.offset
		for next.offset < len(next.text) && isLetter(next.text[next.offset]) {
			next.offset++
		}
		word := strings.ToLower(viewAsString(next.text[start:next.offset]))
		cardinal, isCardinal := cardinals[word]
		switch multiplier := multipliers[word]; {
		case isCardinal && cardinal < limit:
			group += cardinal
			limit = 0
			if cardinal >= 20 {
				limit = 10
			}
		case ok && multiplier == 100 && group < 100:
			group *= 100
			limit = 100
		case ok && multiplier > 100:
			total += group * multiplier
			group = 0
			limit = 100
		case ok && (fractionWords[word] || word == "and" && next.consumeAny(" a half")):
			s.offset = next.offset
			return nil, true
		default:
			return value, ok
		}
		value = big.NewRat(total+group, 1)
		ok = true
		s.offset = next.offset
		if isNegative {
			value.Neg(value)
		}
		if !(limit == 100 && next.consumeAny(" and ")) && !next.consumeAny(" ", "-") {
			break
		}
	}
	return value, ok
}
