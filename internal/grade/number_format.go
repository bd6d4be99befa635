package grade

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// numberFormat is the answerFormat of numbers, for one record.
type numberFormat struct {
	row         *Row
	question    *questionFacts // nil until first used
	computedKey *string        // nil until first used
}

// questionFacts is the properties of a question that help to identify its answer.
type questionFacts struct {
	text   string
	values map[string]bool // the keys of its numbers
	unit   string          // the singular noun of "how many …", "%" for "what percentage", or ""
	// isAboutMoney is set if the question has an amount of money and no unit.
	isAboutMoney     bool
	isAboutRemainder bool // as in "How many are left?"
}

// extractNumber returns the number that is the answer in r.Output.
func extractNumber(r *Row) extraction {
	if isShortDecimal(r.Output) {
		return extraction{text: viewAsString(r.Output), number: number{text: r.Output, isShortDecimal: true}}
	}
	f := &numberFormat{row: r}
	answer := extractAnswer(viewAsString(r.Output), f)
	// "2 million" equals 2 only if the question counts in millions.
	if n := &answer.number; n.unitExponent > 0 && n.value != nil {
		if unit := getLastWords(answer.text)[0]; !strings.Contains(f.getQuestionFacts().text, unit) {
			n.value = scaleByPowerOfTen(n.value, n.unitExponent)
			n.unitExponent = 0
		}
	}
	return answer
}

var getAskedUnitPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[Hh]ow many (?:more |fewer |total )?(\pL+)`)
})

func (f *numberFormat) getQuestionFacts() *questionFacts {
	if f.question != nil {
		return f.question
	}
	text := getQuestion(f.row, func(question string) bool { return len(parseTerms(normalizeText(question))) > 0 })
	f.question = &questionFacts{text: text, values: map[string]bool{}}
	normalized := f.normalizeDigits(text)
	for n := range scanNumbers([]byte(normalized), 0, len(normalized)) {
		f.question.values[term{number: n}.getKey()] = true
	}
	for _, t := range parseTerms(normalized) {
		f.question.values[t.getKey()] = true
	}
	if start := strings.LastIndex(text, "ow many "); start > 0 {
		if match := getAskedUnitPattern().FindStringSubmatch(text[start-1:]); match != nil && !genericCountNouns[match[1]] {
			f.question.unit = strings.TrimSuffix(match[1], "s")
		}
	}
	request := getLastSentence(strings.TrimSpace(text[:strings.LastIndexByte(text, '?')+1]))
	if _, noun, found := strings.Cut(request, " number of "); found && f.question.unit == "" {
		f.question.unit = strings.TrimSuffix(getFirstWord(noun), "s")
	}
	f.question.isAboutRemainder = remainderWords.occursIn(request)
	if f.question.unit == "" && findLastPhrase(text, percentagePhrases) >= 0 {
		f.question.unit = "%"
	}
	f.question.isAboutMoney = f.question.unit == "" && (getPricePattern().MatchString(text) || currencyWords.occursIn(text))
	return f.question
}

var (
	remainderWords    = newWordSet("left remain remains remaining")
	percentagePhrases = []string{"what percent", "what is the percent", "as a percent"}
	currencyWords     = newWordSet("dollar dollars dólares dola euro euros доллара долларов")
	// getPricePattern matches a currency sign next to a number, but not the delimiter of a formula such as $2x$.
	getPricePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[€£¥₹]|\$\d[\d,.]*(?: \pL\pL|[.,?] )|\d[ \x{a0}]\$[ .,]`)
	})
)

// getComputedKey returns the key of the term after the output's last equals sign, or "".
func (f *numberFormat) getComputedKey() string {
	if f.computedKey != nil {
		return *f.computedKey
	}
	f.computedKey = new("")
	output := viewAsString(f.row.Output)
	if end := findLastPhrase(output, []string{"=", "equals "}); end >= 0 {
		result := getFirstSentence(output[end:min(len(output), end+maxContextBytes)])
		if terms := parseTerms(f.normalizeDigits(result)); len(terms) > 0 {
			*f.computedKey = terms[0].getKey()
		}
	}
	return *f.computedKey
}

// normalizeDigits is normalizeText with the digit grouping of the output's language.
func (f *numberFormat) normalizeDigits(text string) string {
	text = normalizeText(text)
	if strings.Contains(text, ".") && usesDecimalComma(viewAsString(f.row.Output)) {
		return removeThousandsDots(text)
	}
	return text
}

func (f *numberFormat) parseMarkedAnswer(m marker) extraction {
	value := f.normalizeDigits(m.value[:min(len(m.value), 2*maxDigits)])
	if m.kind == enclosingMarker {
		if isShortDecimal([]byte(value)) {
			return extraction{text: value, number: number{text: []byte(value), isShortDecimal: true}}
		}
		if strings.Contains(value, "matrix}") || strings.HasSuffix(value, "!") { // a matrix or a factorial
			return extraction{text: value, number: number{text: []byte(value)}}
		}
		if answer := f.parseStatements(splitSentences(removeListNumbers(value))); !answer.isAbsent() {
			return answer
		}
		return ambiguousExtraction
	}
	value = strings.TrimLeft(removeListNumbers(value), " \t\r\n:")
	sentence := getFirstSentence(value)
	terms := parseTerms(sentence)
	if len(terms) == 0 {
		return extraction{}
	}
	isDirect := isFiller(sentence[:terms[0].startOffset])
	isWorking := strings.Contains(sentence, "=") && len(terms) > 1 || !isDirect || f.restatesQuestionValue(terms[0], sentence)
	if m.kind == labelMarker && isWorking && strings.Contains(value[len(sentence):], "=") {
		return extraction{} // the label heads a derivation
	}
	isStatement := m.kind == labelMarker && m.isProminent() && isStandalone(sentence, value[len(sentence):])
	if !isDirect && !isStatement && (m.kind == phraseMarker && getFirstWord(sentence) != "that" || len(strings.TrimSpace(value)) > len(sentence)) {
		return extraction{}
	}
	candidates := f.scoreTerms(sentence, &m)
	if len(candidates) == 0 {
		return extraction{}
	}
	best, isUnique := selectCandidate(sentence, candidates)
	if isStatement && !isDirect && best.isIncidental {
		return extraction{}
	}
	return newExtraction(best, isUnique)
}

// isProminent reports whether the label m is bold, a heading or "Final answer", unlike the "Answer:" of a few-shot prompt.
func (m marker) isProminent() bool {
	before := strings.TrimRight(m.precedingText, " ")
	return strings.HasSuffix(before, "**") || strings.HasSuffix(before, "#") || getLastWords(before)[0] == "final"
}

// isStandalone reports whether sentence is a whole paragraph without planningPhrases, and rest, the text after it,
// has no conclusion word.
func isStandalone(sentence, rest string) bool {
	return strings.HasSuffix(sentence, "\n") && strings.HasPrefix(strings.TrimLeft(rest, " \r"), "\n") &&
		findLastPhrase(sentence, planningPhrases) < 0 && !hasConclusionWord(rest)
}

// restatesQuestionValue reports whether t is a number of the question that starts a clause of sentence, as in "16 eggs
// are laid".
func (f *numberFormat) restatesQuestionValue(t term, sentence string) bool {
	const minClauseWords = 3
	return len(strings.Fields(sentence[t.endOffset:])) >= minClauseWords && f.getQuestionFacts().values[t.getKey()]
}

func newExtraction(best candidate, isUnique bool) extraction {
	if !isUnique {
		return ambiguousExtraction
	}
	return extraction{text: viewAsString(best.text), number: best.number, unroundedNumber: best.unroundedNumber}
}

func (f *numberFormat) parseCorrection(text string) extraction {
	for _, sentence := range slices.Backward(splitSentences(f.normalizeDigits(text))) {
		candidates := f.scoreTerms(sentence, nil)
		if len(candidates) == 0 || isAside(sentence) || isHypothetical(sentence) {
			continue
		}
		if best, isUnique := selectCandidate(sentence, candidates); best.isAsserted || isConclusion(sentence) || isBareValue(sentence) {
			return newExtraction(best, isUnique)
		}
		break
	}
	return extraction{}
}

func (f *numberFormat) parseUnmarkedAnswer(text string) extraction {
	text = removeListNumbers(f.normalizeDigits(text))
	sentences := splitSentences(text)
	if answer := f.parseLeadingAnswer(sentences); !answer.isAbsent() && findLastPhrase(text, correctionPhrases) < 0 {
		return answer
	}
	if len(sentences) > 1 && isTruncated(f.row) {
		return f.parseTruncatedAnswer(sentences[:len(sentences)-1])
	}
	return f.parseStatements(sentences)
}

// parseLeadingAnswer returns an answer that precedes its own explanation or verification in sentences.
func (f *numberFormat) parseLeadingAnswer(sentences []string) extraction {
	if len(sentences) < 2 {
		return extraction{}
	}
	last := sentences[len(sentences)-1]
	if isBareValue(last) || isConclusion(last) && !isTruncated(f.row) {
		return extraction{}
	}
	if first := sentences[0]; isBareValue(first) && !strings.ContainsAny(first, "=:") {
		return f.parseStatements(sentences[:1])
	}
	end := findElaboration(sentences)
	isDerivation := end < 1 && startsWithPhrase(sentences[1], derivationPhrases)
	if isDerivation {
		end = 1
	}
	if end < 1 || findLastPhrase(sentences[end-1], planningPhrases) >= 0 {
		return extraction{}
	}
	answer := f.parseStatements(sentences[:end])
	if isDerivation && isReused(answer.text, sentences[end:]) {
		return extraction{}
	}
	if answer.number.value == nil || f.getQuestionFacts().values[term{number: answer.number}.getKey()] {
		return extraction{}
	}
	return answer
}

// isReused reports whether literal is an operand of an expression in sentences, and so an intermediate result.
func isReused(literal string, sentences []string) bool {
	return slices.ContainsFunc(sentences, func(sentence string) bool {
		return slices.ContainsFunc(parseTerms(sentence), func(t term) bool {
			return t.value == nil && strings.Contains(viewAsString(t.text), literal) || strings.HasPrefix(viewAsString(t.text), literal+" /")
		})
	})
}

// findElaboration returns the index of the sentence that starts an explanation of an opening answer,
// or a verification of a closing one, or -1.
func findElaboration(sentences []string) int {
	const maxOpeningSentences, maxVerificationSentences = 2, 4
	for i, sentence := range sentences {
		if i <= maxOpeningSentences && startsWithPhrase(sentence, explanationPhrases) ||
			len(sentences)-i <= maxVerificationSentences && startsWithPhrase(sentence, verificationPhrases) {
			return i
		}
	}
	isOnlyBold := hasBoldNumber(sentences[0]) && !slices.ContainsFunc(sentences[1:], hasBoldNumber)
	if isOnlyBold {
		return 1
	}
	return -1
}

// hasBoldNumber reports whether sentence has a number in a bold span that is not a heading.
func hasBoldNumber(sentence string) bool {
	_, rest, _ := strings.Cut(sentence, "**")
	span, _, isClosed := strings.Cut(rest, "**")
	return isClosed && !strings.Contains(span, ":") && len(parseTerms(span)) == 1
}

// parseTruncatedAnswer returns the answer in the complete sentences of an output that stopped at the token
// limit. It has one only if they end in a conclusion, or add a single number to those of the question.
func (f *numberFormat) parseTruncatedAnswer(sentences []string) extraction {
	if last := len(sentences) - 1; isConclusion(sentences[last]) {
		return f.parseStatements(sentences[last:])
	}
	var answer extraction
	for _, sentence := range sentences {
		for _, t := range parseTerms(sentence) {
			if t.value == nil || t.isSpelled || f.getQuestionFacts().values[t.getKey()] {
				continue
			}
			if !answer.isAbsent() && !t.isEqualTo(answer.number, Tolerance{}) {
				return ambiguousExtraction
			}
			answer = extraction{text: viewAsString(t.text), number: t.number}
		}
	}
	return answer
}

// parseStatements returns the answer of the last of sentences that states a number. An aside, or a
// sentence with only incidental numbers, is used only if there is no other.
func (f *numberFormat) parseStatements(sentences []string) extraction {
	var fallback extraction
	for i, sentence := range slices.Backward(sentences) {
		candidates := f.scoreTerms(sentence, nil)
		isAsserted := slices.ContainsFunc(candidates, func(c candidate) bool { return c.isAsserted })
		if (!isAsserted || strings.Contains(sentence, " whether ")) && findLastPhrase(sentence, refusalPhrases) >= 0 {
			return ambiguousExtraction
		}
		if len(candidates) == 0 {
			continue
		}
		best, isUnique := selectCandidate(sentence, candidates)
		isPronoun := strings.EqualFold(viewAsString(best.text), "one") && best.isIncidental && len(strings.Fields(sentence)) > 2
		if isPronoun {
			continue
		}
		isCounterfactual := i > 0 && isHypothetical(sentence) && !f.continuesDerivation(sentences[i-1], candidates)
		if !isAside(sentence) && !isCounterfactual && (!best.isIncidental || isConclusion(sentence)) {
			return newExtraction(best, isUnique)
		}
		if fallback.isAbsent() {
			fallback = newExtraction(best, isUnique)
		}
	}
	return fallback
}

// continuesDerivation reports whether a hypothetical sentence with candidates answers the question rather than a
// variant of it: its premise repeats the question's, or previous is an intermediate calculation.
func (f *numberFormat) continuesDerivation(previous string, candidates []candidate) bool {
	question := f.getQuestionFacts()
	return question.values[candidates[0].getKey()] && strings.Contains(question.text, "would") ||
		strings.Contains(previous, "=") && !isConclusion(previous)
}
