package grade

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The weights of the evidence that a term is its sentence's answer.
const (
	markedWeight        = 10  // directly after a marker, with no noun
	markedNounWeight    = 3   // directly after a marker, where it may be the subject: "Answer: 2 pens cost $6"
	boldWeight          = 4   // in Markdown emphasis
	askedUnitWeight     = 3   // before the noun of "how many …"
	resultWeight        = 2   // after "is", "=" or "a total of"
	computedWeight      = 1   // equal to the result of the output's last equation
	currencyWeight      = 1   // an amount of money, if the question has one
	purposeWeight       = -1  // the object of an infinitive: "to hold 9 litres"
	modifierWeight      = -2  // after a preposition, ordinal, or hyphenated: "in 2 years", "a 5-day week"
	spelledWeight       = -3  // in words
	subordinateWeight   = -4  // in parentheses, or a clause with "because" or "when"
	questionValueWeight = -4  // equal to a number of the question
	supersededWeight    = -20 // before an equals sign, or before "so" or "no, wait"
)

var (
	resultWords = newWordSet("= ≈ : is are was were be equals equal gives get leaves leaving totals totaling making giving remains " +
		"ist sind beträgt est sont es son é è равно составляет 是 为 は")
	approximationWords = newWordSet("approximately about around roughly exactly nearly just only therefore thus indeed still now then actually")
	prepositions       = newWordSet("in for of from after before per with at on over within during across among between out under into " +
		"für nach mit pour après avec en para por con después за через sur из")
	quantityNouns = newWordSet("total sum profit average maximum minimum cost value result price loss area distance speed probability difference")
	subordinators = newWordSet("because since when if given although while whereas where which assuming after " +
		"wenn weil si porque cuando quand если когда")
	negationWords     = newWordSet("not isn't never nor nicht pas")
	genericCountNouns = newWordSet("more fewer less of total times")
)

// candidate is a term with the sum of its weights.
type candidate struct {
	term
	score           int
	unroundedNumber number // the value that the term approximates, if the sentence gives it
	// isAsserted is set if the sentence presents the term as a result.
	isAsserted bool
	// isIncidental is set if the term is a number of the question or is spelled in words, and nothing suggests that it is
	// a result.
	isIncidental bool
}

// clauseState tracks the syntax of a sentence from left to right.
type clauseState struct {
	parenthesisDepth      int
	isBold, isSubordinate bool
	isBreakdown           bool // in the list after the colon of "$64: $40 for glasses and $24 for cups"
}

// scanGap updates c with gap, the text between two terms.
func (c *clauseState) scanGap(gap string) {
	c.parenthesisDepth = max(0, c.parenthesisDepth+countOpenParentheses(gap))
	c.isBold = c.isBold != (strings.Count(gap, "**")%2 == 1)
	if end := strings.LastIndexAny(gap, ",;"); end >= 0 {
		c.isSubordinate = false
		gap = gap[end:]
	}
	if c.isSubordinate && resultWords[getLastWords(gap)[0]] && !strings.Contains(gap, "=") {
		c.isSubordinate = false // the main verb: "the sum when x = 2 is 7"
	}
	c.isSubordinate = c.isSubordinate || subordinators.occursIn(gap)
}

// scoreTerms returns the terms of sentence that are not negated, with their scores. m is the marker
// that sentence follows, or nil.
func (f *numberFormat) scoreTerms(sentence string, m *marker) (candidates []candidate) {
	var state clauseState
	previousEnd := 0
	clauseStart, supersededCount := 0, 0 // indexes in candidates
	for i, t := range parseTerms(sentence) {
		gap := sentence[min(previousEnd, t.startOffset):t.startOffset]
		previousEnd = t.endOffset
		wasAside := state.isSubordinate || state.parenthesisDepth > 0
		state.scanGap(gap)
		if len(candidates) > 0 && !candidates[len(candidates)-1].isIncidental && strings.HasSuffix(strings.TrimRight(gap, decorationChars), ":") {
			state.isBreakdown = strings.Contains(sentence[t.endOffset:], " and ") && !strings.Contains(sentence[t.endOffset:], "=")
		}
		isAside := state.isSubordinate || state.parenthesisDepth > 0
		opensOperand := strings.HasSuffix(strings.TrimRight(gap, " ("), "=") && !subordinators.occursIn(gap)
		if isAside && !wasAside && !opensOperand || strings.ContainsAny(gap, ",;") || alternativeWords.occursIn(gap) || strings.Contains(gap, " and ") {
			clauseStart = len(candidates)
		}
		if strings.ContainsAny(gap, "=≈") || strings.Contains(gap, " equals ") {
			markSupersededCandidates(candidates[clauseStart:])
			clauseStart = len(candidates)
		}
		if i > 0 && (hasConclusionWord(gap) && !isAside || findLastPhrase(gap, correctionPhrases) >= 0 || strings.Contains(gap, " but only ")) {
			markSupersededCandidates(candidates[supersededCount:])
			supersededCount = len(candidates)
		}
		c := f.scoreTerm(t, gap, sentence[t.endOffset:], state)
		state.parenthesisDepth = max(0, state.parenthesisDepth+countOpenParentheses(sentence[t.startOffset:t.endOffset]))
		if isNegated(gap) {
			continue
		}
		if last := len(candidates) - 1; last >= 0 && isRounding(candidates[last].term, gap, t) {
			c.unroundedNumber = candidates[last].number
		}
		if m != nil && i == 0 && isFiller(gap) {
			c.score += markedNounWeight
			if next := getFirstWord(sentence[t.endOffset:]); m.kind == phraseMarker || next == "" || subordinators[next] {
				c.score += markedWeight - markedNounWeight
			}
			c.isAsserted = true
			c.isIncidental = false
		}
		if i == 0 && isFiller(gap) && getFirstWord(sentence[t.endOffset:]) == "" && len(sentence)-t.endOffset < len(".**$") {
			c.isAsserted = true
			c.isIncidental = false // the term is the whole sentence
		}
		candidates = append(candidates, c)
	}
	return candidates
}

func countOpenParentheses(text string) int {
	return strings.Count(text, "(") - strings.Count(text, ")")
}

// isRounding reports whether exact, gap and rounded form a statement such as "1/3 ≈ 0.33".
func isRounding(exact term, gap string, rounded term) bool {
	return strings.Trim(gap, decorationChars) == "≈" && rounded.isEqualTo(exact.number, Tolerance{RelativeError: 0.05})
}

func markSupersededCandidates(candidates []candidate) {
	for i := range candidates {
		candidates[i].score += supersededWeight
	}
}

// isNegated reports whether the term after gap is denied, or is only a bound, as in "less than 18".
func isNegated(gap string) bool {
	words := getLastWords(gap)
	return negationWords[words[0]] || negationWords[words[1]] && resultWords[words[0]] || words[1] == "instead" || words[0] == "than" ||
		strings.HasSuffix(gap, "n't ")
}

// isFiller reports whether gap, the text between a marker and a term, has only decoration, an adverb or "x =".
func isFiller(gap string) bool {
	for word := range strings.FieldsFuncSeq(gap, isWordSeparator) {
		if !approximationWords[word] && (len(word) > 1 || !strings.Contains(gap, "=")) {
			return false
		}
	}
	return true
}

// scoreTerm sums the weights of the evidence in before and after, the text around t up to the previous term.
func (f *numberFormat) scoreTerm(t term, before, after string, state clauseState) candidate {
	words := getLastWords(before)
	if approximationWords[words[0]] || determiners[words[0]] {
		words = [3]string{words[1], words[2]}
	}
	isQuantity := words[0] == "of" && quantityNouns[words[1]] && words[2] != "the" || words[0] == "to" && words[1] == "equal"
	isResult := resultWords[words[0]] || isQuantity || strings.HasSuffix(words[0], "是") || strings.HasSuffix(words[0], "为")
	isOrdinal := slices.Contains([]string{"st", "nd", "rd", "th"}, getFirstWord(after))
	isGerund := strings.HasSuffix(words[0], "ing") && !resultWords[words[0]] && (words[1] == "" || words[1] == "," || words[1] == "by")
	isModifier := prepositions[words[0]] && !isQuantity || isOrdinal || isGerund || len(after) > 1 && after[0] == '-' && isLetter(after[1])
	isWhole := isModifier && words[0] == "of" // the 30 of "12 of the 30 pupils"
	question := f.getQuestionFacts()
	isGiven := question.values[t.getKey()]
	isComputed := f.getComputedKey() == t.getKey()
	hasAskedUnit := question.unit != "" && strings.TrimSuffix(getFirstWord(after), "s") == question.unit ||
		question.unit == "%" && t.isPercentage() || question.isAboutRemainder && remainderWords[getFirstWord(after)]

	c := candidate{term: t, isAsserted: isResult || state.isBold}
	for _, evidence := range []struct {
		isPresent bool
		weight    int
	}{
		{state.isBold, boldWeight},
		{hasAskedUnit && !isWhole, askedUnitWeight},
		{isResult, resultWeight},
		{isComputed, computedWeight},
		{question.isAboutMoney && (t.hasCurrency || startsWithCurrency(after)), currencyWeight},
		{words[1] == "to" && !isResult, purposeWeight},
		{isModifier, modifierWeight},
		{t.isSpelled, spelledWeight},
		{state.isSubordinate || state.isBreakdown || state.parenthesisDepth > 0, subordinateWeight},
		{isGiven, questionValueWeight},
	} {
		if evidence.isPresent {
			c.score += evidence.weight
		}
	}
	c.isIncidental = (isGiven || t.isSpelled || isModifier) && !c.isAsserted && !isComputed && (!hasAskedUnit || isModifier)
	return c
}

// selectCandidate returns the candidate of sentence with the highest score. isUnique is false if one
// with another value ties with it in the same clause, or is listed with it as an alternative. candidates must not be empty.
func selectCandidate(sentence string, candidates []candidate) (best candidate, isUnique bool) {
	bestIndex := 0
	for i, c := range candidates {
		if c.score >= candidates[bestIndex].score {
			bestIndex = i
		}
	}
	best = candidates[bestIndex]
	for i, c := range candidates {
		if i == bestIndex || c.isEqualTo(best.number, Tolerance{}) {
			continue
		}
		if c.score == best.score && !isLaterClause(sentence, candidates[bestIndex-1].term, best.term) || i == bestIndex-1 && areAlternatives(sentence, c.term, best.term) ||
			i == bestIndex+1 && areAlternatives(sentence, best.term, c.term) {
			return best, false
		}
	}
	return best, true
}

var coordinators = newWordSet("and und y et e и")

// isLaterClause reports whether second is in a clause that continues the one of first, as in
// "sells 9 eggs and makes $18". The items of a list or a range are not.
func isLaterClause(sentence string, first, second term) bool {
	gap := sentence[min(first.endOffset, second.startOffset):second.startOffset]
	lastWord := getLastWords(gap)[0]
	hasBoundary := strings.ContainsAny(gap, ",;、") || coordinators.occursIn(gap)
	return hasBoundary && getFirstWord(lastWord) != "" && !coordinators[lastWord] && !alternativeWords.occursIn(gap) && !hedgeWords.occursIn(gap)
}

var hedgeWords = newWordSet("maybe perhaps possibly could might")

// getAlternativePattern matches the text between two items of a list or range. Group 1 is the first item's unit.
var getAlternativePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[*$ ]*(\pL+ ?)??[*,( ]*(?:or|oder|ou|o|или|或者?|または)(?: maybe| perhaps| possibly| even)?(?: it is| it's)?|[*$ ]*(?:[,;、&]|and|to))[*$ ]*(?:[a-z] ?= ?)?\$?$`)
})

// areAlternatives reports whether sentence lists the adjacent terms first and second as alternatives.
// "120 minutes, or 2 hours" restates one quantity.
func areAlternatives(sentence string, first, second term) bool {
	gap := sentence[min(first.endOffset, second.startOffset):second.startOffset]
	after := sentence[second.endOffset:]
	match := getAlternativePattern().FindStringSubmatch(gap)
	if match == nil {
		return false
	}
	if strings.TrimSpace(gap) == "," && getFirstWord(after) != "" && !alternativeWords[getFirstWord(after)] && getFirstWord(after) != "and" {
		return false // a new clause: "in 2020, 45 people came"
	}
	unit := strings.ToLower(strings.TrimSpace(match[1]))
	if unit != "" && second.isPercentage() {
		return false // a restatement: "36 marbles, or 75%"
	}
	return unit == "" || getFirstWord(after) == "" || unit == getFirstWord(after)
}
