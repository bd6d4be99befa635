package grade

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"evalsh/internal/table"
)

// NewChoiceGrader returns a grader that passes an output whose extracted option is the letter of target.
// A target of several letters requires all of them.
func NewChoiceGrader(target Target) *Grader {
	return compareAnswer("choice", target, func(r *Row) *Row { return r }, func(r *Row, expected []byte, _ table.Kind) Result {
		letter := parseBareLetter(viewAsString(expected))
		if letter == "" {
			return compareLetterSet(r, viewAsString(expected))
		}
		answer := extractChoice(r)
		if answer.text == "" {
			return NewUnextractedResult("no single choice in the output")
		}
		return NewVerdictResult(strings.EqualFold(answer.text, letter), []byte(strings.ToUpper(answer.text)), reasonMismatch)
	})
}

// choiceFormat is the answerFormat of option letters, for one record.
type choiceFormat struct{ row *Row }

// extractChoice returns the letter that is the answer in r.Output.
func extractChoice(r *Row) extraction {
	if len(r.Output) == 1 && isLetter(r.Output[0]) {
		return extraction{text: viewAsString(r.Output)}
	}
	return extractAnswer(viewAsString(r.Output), choiceFormat{r})
}

const (
	fillerPattern = `(?:(?i:option|choice|letter|therefore|thus|clearly|probably|actually|(?:most )?likely|I think|I believe|it is|it's|` +
		`die|la|el|opción|opção|opzione|(?:a )?(?:letra|alternativa))\b|not [*(]*[A-Z][*)]*,? but |l'|选项|選項|вариант)`
	openingPattern = `(?:[\s✅✔✓👉➡→\x{fe0f}*_$"'“‘(\[{<【「:` + "`" + `]|[->–—] |\\[(\[]|\\(?:boxed|text(?:bf|it)?|math(?:rm|bf|it))\b|` + fillerPattern + `)*`
	closingPattern = `(?:[*_$"'”’)\]}>】」` + "`" + `]|\\[)\]])*`
)

type choicePatterns struct{ letter, secondLetter, deniedLetter, word, bareLetter, listedLetter, statedLetter, declaredLetter, reference, openingLetter, predicate, parenthesizedLetter, option *regexp.Regexp }

var getChoicePatterns = sync.OnceValue(func() choicePatterns {
	return choicePatterns{
		letter: regexp.MustCompile(`^` + openingPattern + `([A-Za-z])(` + closingPattern + `)`),
		secondLetter: regexp.MustCompile(`^(?: ?(?:[,/&;|、或和]|[,(]? ?(?i:or|and|oder|und|ou|et|или) (?i:maybe |perhaps |possibly )?(?i:option )?) ?[*_$(\[]*` +
			`(?:[A-HJ-Z]\b|[a-zI] *(?:$|[^\w'’ ]))| ?\([A-H]\)|( [A-H])+\.?[ \r]*(?:\n|$))`),
		deniedLetter: regexp.MustCompile(`^[*)]* is (?:not|wrong|incorrect)\b`),
		word:         regexp.MustCompile(`^(?:[\p{Latin}\pN+#]|['’./-]\p{Latin}| ?=)`),
		bareLetter:   regexp.MustCompile(`^(?:(?:So|Thus|Therefore|Hence),? )?` + openingPattern + `([A-Za-z])` + closingPattern + `[.:。]?` + closingPattern + `\s*$`),
		listedLetter: regexp.MustCompile(`(?m)^[-• *_]*(?:Option )?\(?([A-Za-h])[*_]*[).:][*_]*(?: |\r?$)`),
		statedLetter: regexp.MustCompile(`(?i:\b(?:correct|right|best|final|my) (?:option|choice|one)[*_ ]*(?::|` + copulaPattern + `)|` +
			`\b(?:I|we)(?:'d|'ll| would| will)? (?:choose|pick|select|go with)\b|\bI(?:'d| would) say\b|\b(?:ich wähle|je choisis|elijo|escolho|scelgo)\b|выбираю|[选選][择擇]|(?:^|[故应我以，。])选择?)`),
		declaredLetter: regexp.MustCompile(`(?m)(?:^|[.!] )(?:(?:So|Thus|Therefore),? )?[*(]*(?i:option |choice )?[*(]*([A-Z])[*)]* is (?:correct|the (?:correct |right |best )?(?:answer|option|choice))\b|, making [*(]*([A-Z])[*)]* the (?:correct|right|best|answer)\b|` +
			`^[-• *_]*(?:Option )?\(?([A-Z])[*_]*[).:][^\n]*(?:[-–—:(] ?\**[Cc]orrect|[✅✓✔]\x{fe0f}?)[.)* ]*$|` +
			`(?:^|, )[*(]*([A-Z])[.)] [^.\n]{1,60} is the (?:correct|right|best) (?:answer|option|choice)\b`),
		parenthesizedLetter: regexp.MustCompile(`(?:^| or | and )\([A-Z]\)`),
		predicate:           regexp.MustCompile(`\b(?:is|are|was|were|[Ii]t's)(?::\s*| )([*(]*[A-Z](?:[.)]|\*\*))`),
		reference:           regexp.MustCompile(`(?:^|[^\w)])\(([A-Z])\)|(?i:option|choice|letter|statement|opción|вариант|选项) ?[*$]*([A-Z])\b|\*\*([A-Z])(?:[.):]|\*\*)|(?:\b(?:is|be|it's|ist|est|es|leaves)|:) ([A-Z])(?:[.!]?$|\) )`),
		openingLetter:       regexp.MustCompile(`^` + openingPattern + `([A-Z])` + closingPattern + `((?:,| [-–—] | because | since | is ).*)`),
		option:              regexp.MustCompile(`(?:^|\s)\(?([A-Z])[).:]\s`),
	}
})

func (f choiceFormat) parseMarkedAnswer(m marker) extraction {
	if m.kind == enclosingMarker && len(getChoicePatterns().parenthesizedLetter.FindAllString(m.value, 2)) > 1 {
		return ambiguousExtraction // two options with their texts
	}
	if answer := parseLeadingLetter(m.value); !answer.isAbsent() {
		return answer
	}
	value := strings.TrimLeft(m.value[:min(len(m.value), maxContextBytes)], decorationChars)
	return f.matchOptionText(getFirstSentence(value))
}

func (f choiceFormat) parseCorrection(text string) extraction {
	return f.parseUnmarkedAnswer(strings.TrimLeft(text, ",.:! "))
}

func (f choiceFormat) parseUnmarkedAnswer(text string) extraction {
	text = strings.TrimPrefix(strings.Trim(text, " \t\r\n`"), "A: ") // as after "Q: "
	if answer := f.parseStandaloneLetter(text); !answer.isAbsent() {
		return answer
	}
	if answer := parseSelection(text); !answer.isAbsent() {
		return answer
	}
	sentences := splitSentences(text)
	opening, isEmphatic := parseOpeningStatement(text, sentences)
	if isEmphatic && !opening.isAbsent() {
		return opening
	}
	if !isTruncated(f.row) {
		if answer := f.parseClosingStatement(sentences); !answer.isAbsent() {
			return answer
		}
	}
	if answer := parseOpeningLetter(text); !answer.isAbsent() || findLastPhrase(text, refusalPhrases) >= 0 {
		return answer
	}
	if !opening.isAbsent() || isTruncated(f.row) {
		return opening
	}
	return f.parseSoleMention(text, sentences)
}

// parseSoleMention returns the option that one of text's sentences selects, if text refers to no other
// option and rejects nothing.
func (f choiceFormat) parseSoleMention(text string, sentences []string) extraction {
	if len(sentences) > maxMarkers || findLastPhrase(text, rejectionPhrases) >= 0 || findLastPhrase(text, correctionPhrases) >= 0 {
		return extraction{}
	}
	var answers []extraction
	for _, sentence := range sentences {
		answer := f.parseClosingSentence(sentence)
		isDiscussed := answer.isAbsent() && getChoicePatterns().reference.MatchString(sentence)
		if isDiscussed || !answer.isAbsent() && (conditionWords.occursIn(sentence) || isSubject(sentence)) {
			return extraction{}
		}
		if !answer.isAbsent() {
			answers = append(answers, answer)
		}
	}
	answer := getUnanimousLetter(answers)
	for letter, option := range f.listOptions() {
		if letter != answer.text && findLastPhrase(text, []string{strings.ToLower(option)}) >= 0 {
			return extraction{}
		}
	}
	return answer
}

// isSubject reports whether a predicate follows the letter in sentence, as in "Austen (A) wrote Emma".
func isSubject(sentence string) bool {
	match := getChoicePatterns().reference.FindStringIndex(sentence)
	return match != nil && len(strings.Fields(sentence[match[1]:])) > 1
}

// enumerationWords mark a sentence that introduces the options without selecting one.
var enumerationWords = newWordSet("options choices candidates first possibility guess")

// parseOpeningStatement returns the letter that is the predicate of the first of text's sentences, as in
// "The capital is **B) Lima**.", unless text continues with a correction or a conclusion. isEmphatic is set
// if the letter is bold or labels its option.
func parseOpeningStatement(text string, sentences []string) (answer extraction, isEmphatic bool) {
	if len(sentences) < 2 || isConclusion(sentences[len(sentences)-1]) {
		return extraction{}, false
	}
	match := getChoicePatterns().predicate.FindStringSubmatchIndex(text[:min(len(text), len(sentences[0])+maxContextBytes)])
	if match == nil || match[0] >= len(sentences[0]) || findLastPhrase(text, correctionPhrases) >= 0 {
		return extraction{}, false
	}
	subject := text[:match[0]]
	if enumerationWords.occursIn(subject) || conditionWords.occursIn(subject) || rejectionWords.occursIn(subject) {
		return extraction{}, false
	}
	return parseLeadingLetter(text[match[2]:]), strings.HasPrefix(text[match[2]:], "**") || strings.HasPrefix(text[match[2]+1:], ") ")
}

// parseOpeningLetter returns the letter that starts text as an answer, as in "B, because…", unless
// text continues with a correction or a list of options.
func parseOpeningLetter(text string) extraction {
	match := getChoicePatterns().openingLetter.FindStringSubmatch(normalizeLetterContext(text))
	if match == nil || findLastPhrase(text, correctionPhrases) >= 0 || isCriticism(match[2]) || disapprovalWords[getFirstWord(strings.TrimLeft(match[2], ",-–— "))] {
		return extraction{}
	}
	return parseLeadingLetter(text)
}

// parseClosingStatement returns the option that the last of sentences selects, skipping asides.
func (f choiceFormat) parseClosingStatement(sentences []string) extraction {
	for _, sentence := range slices.Backward(sentences) {
		if letter := parseBareLetter(sentence); letter != "" {
			return extraction{text: letter}
		}
		if !isAside(sentence) && !isHypothetical(sentence) {
			return f.parseClosingSentence(sentence)
		}
	}
	return extraction{}
}

// disapprovalWords mark a sentence that discusses an option without choosing it.
var disapprovalWords = newWordSet("not no isn't doesn't cannot can't neither nor never wrong incorrect false tempting " +
	"eliminate eliminated out exclude excluded except unlike if look consider nicht falsch pas")

var approvalWords = newWordSet("correct right best answer true accurate most only closest")

// isCriticism reports whether predicate, the text after an option's letter, describes the option
// without approving it, as in "(A) is too small".
func isCriticism(predicate string) bool {
	predicate = getFirstSentence(strings.TrimLeft(predicate, "*) "))
	clause, _, _ := strings.Cut(predicate, ",")
	return startsWithPhrase(clause, []string{"is ", "has ", "says ", "seems ", "would "}) && !approvalWords.occursIn(clause)
}

// isRejection reports whether description, the text after an option's label, criticizes the option or calls it wrong.
func isRejection(description string) bool {
	return isCriticism(description) || findLastPhrase(getFirstSentence(description), rejectionPhrases) >= 0
}

var rejectionPhrases = []string{"is wrong", "is false", "incorrect", "not correct", "not right", "❌"}

// parseClosingSentence returns the only option that sentence refers to, by letter or by text.
func (f choiceFormat) parseClosingSentence(sentence string) extraction {
	for _, consequence := range []string{", so ", ", which ", ", leaving "} {
		if _, after, found := strings.CutLast(sentence, consequence); found {
			sentence = after
		}
	}
	for _, conjunction := range []string{" because ", ", since ", ", followed by ", ", not "} {
		sentence, _, _ = strings.Cut(sentence, conjunction)
	}
	if letter := parseBareLetter(sentence); letter != "" {
		return extraction{text: letter}
	}
	if disapprovalWords.occursIn(sentence) || getChoicePatterns().listedLetter.MatchString(sentence) {
		return extraction{}
	}
	sentence = normalizeText(sentence)
	var answers []extraction
	for _, match := range getChoicePatterns().reference.FindAllStringSubmatchIndex(sentence, maxMarkers) {
		start := slices.Max([]int{match[2], match[4], match[6], match[8]}) // only one group takes part
		if match[0] <= len("**") && isCriticism(sentence[start+1:]) {
			return extraction{}
		}
		answer := parseLeadingLetter(sentence[start:])
		if answer.isAbsent() {
			answer.text = sentence[start : start+1]
		}
		answers = append(answers, answer)
	}
	if len(answers) == 0 {
		return f.matchOptionText(sentence)
	}
	return getUnanimousLetter(answers)
}

// getUnanimousLetter returns the letter that all answers share. It is absent if answers is empty.
func getUnanimousLetter(answers []extraction) extraction {
	if len(answers) == 0 {
		return extraction{}
	}
	for _, answer := range answers {
		if !strings.EqualFold(answer.text, answers[0].text) {
			return ambiguousExtraction
		}
	}
	return answers[0]
}

// normalizeLetterContext returns the start of text without compatibility forms or HTML emphasis.
func normalizeLetterContext(text string) string {
	text = norm.NFKC.String(text[:min(len(text), maxContextBytes)])
	if strings.Contains(text, "</") {
		return getStyleTagPattern().ReplaceAllString(text, "")
	}
	return text
}

// parseSelection returns the letter of phrases such as "I choose C" and "C is correct" in text, if all agree.
func parseSelection(text string) extraction {
	var answers []extraction
	for _, match := range getChoicePatterns().statedLetter.FindAllStringIndex(text, -1) {
		if answer := parseLeadingLetter(text[match[1]:]); !answer.isAbsent() {
			answers = append(answers, answer)
		}
	}
	for _, match := range getChoicePatterns().declaredLetter.FindAllStringSubmatch(text, -1) {
		answers = append(answers, extraction{text: match[1] + match[2] + match[3] + match[4]})
	}
	return getUnanimousLetter(answers)
}

// parseLeadingLetter returns the letter that text starts with, unless it is a word or denied.
// One of several letters is ambiguous.
func parseLeadingLetter(text string) extraction {
	patterns := getChoicePatterns()
	text = normalizeLetterContext(text)
	match := patterns.letter.FindStringSubmatch(text)
	if match == nil {
		return extraction{}
	}
	letter, suffix, rest := match[1], match[2], text[len(match[0]):]
	isEnclosed := suffix != "" && suffix[0] != '\'' && !strings.HasPrefix(suffix, "’")
	second := patterns.secondLetter.FindStringSubmatch(rest)
	hasSecond := second != nil && (!isEnclosed || second[1] == "") && !patterns.deniedLetter.MatchString(rest[len(second[0]):])
	switch {
	case hasSecond, startsList(letter, rest):
		return ambiguousExtraction
	case patterns.deniedLetter.MatchString(rest):
		return extraction{}
	case !isEnclosed && (patterns.word.MatchString(suffix+rest) || startsSentence(letter[0], rest)):
		return extraction{}
	}
	return extraction{text: letter}
}

// startsList reports whether letter is A and the next line of rest is option B, as when the output lists the options.
func startsList(letter, rest string) bool {
	_, next, _ := strings.Cut(rest, "\n")
	if letter != "A" || next == "" {
		return false
	}
	match := getChoicePatterns().listedLetter.FindStringSubmatch(next)
	return match != nil && match[1] == "B" && strings.HasPrefix(next, match[0])
}

// startsSentence distinguishes words, as in "I cannot tell" and "b vitamins", from choices, as in "A because…".
func startsSentence(letter byte, rest string) bool {
	s := scanner{text: []byte(rest)}
	return (letter == 'A' || letter == 'I' || letter >= 'a') && s.consumeAny(" ") && s.offset < len(rest) &&
		(isLetter(rest[s.offset]) || isDigit(rest[s.offset])) && !s.consumeAny("because", "since", "is ", "as ", "and ", "which ")
}

// parseBareLetter returns the letter that is all of text apart from decoration, or "".
func parseBareLetter(text string) string {
	if len(text) == 1 && isLetter(text[0]) {
		return text
	}
	if len(text) > maxContextBytes {
		return ""
	}
	if match := getChoicePatterns().bareLetter.FindStringSubmatch(normalizeLetterContext(text)); match != nil {
		return match[1]
	}
	return ""
}
