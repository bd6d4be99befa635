package grade

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/mathexpr"
	"evalsh/internal/table"
)

// NewMathGrader returns a grader that passes an output whose extracted answer equals target as mathematics.
func NewMathGrader(target Target, tolerance Tolerance) *Grader {
	return compareAnswer("match_math", target, extractMath, func(answer extraction, expected []byte, _ table.Kind) Result {
		expectedExpression, err := parseMathTarget(string(expected))
		if err != nil {
			return NewUngradedResult(fmt.Sprintf("the target %.40q cannot be parsed: %v", expected, err))
		}
		if answer.text == "" {
			return NewUnextractedResult("no single answer in the output")
		}
		actual, err := mathexpr.ParseExpression(answer.text)
		if err != nil {
			return NewUnextractedResult(fmt.Sprintf("the answer %.40q cannot be parsed: %v", answer.text, err))
		}
		isEqual, err := mathexpr.MatchAnswer(expectedExpression, actual, mathexpr.Tolerance{Absolute: tolerance.AbsoluteError, Relative: tolerance.RelativeError})
		if err != nil {
			return NewUnextractedResult(fmt.Sprintf("the answer %.40q cannot be compared: %v", answer.text, err))
		}
		return NewVerdictResult(isEqual, []byte(answer.text), reasonMismatch)
	})
}

// parseMathTarget parses target or, if it is a worked solution, its last boxed answer.
func parseMathTarget(target string) (*mathexpr.Expression, error) {
	if start := strings.LastIndex(target, boxCommand); start >= 0 {
		if boxed := joinBoxes(target, start); boxed != "" {
			target = boxed
		}
	}
	return mathexpr.ParseExpression(target)
}

// mathFormat is the answerFormat of mathematical expressions, for one record.
type mathFormat struct {
	row    *Row
	output string // the text to which the offsets of markers refer
}

func extractMath(r *Row) extraction {
	output := removeSpecialTokens(viewAsString(r.Output))
	return extractAnswer(output, mathFormat{r, output})
}

const boxCommand = `\boxed`

type mathPatterns struct{ span, conjunction, boxGap, copula, hedge *regexp.Regexp }

var getMathPatterns = sync.OnceValue(func() mathPatterns {
	return mathPatterns{
		span:        regexp.MustCompile(`(?s)\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\\\$|\$(?:[^$\n\\]|\\.)+\$`),
		conjunction: regexp.MustCompile(`^\s*(?:[,;]|,? ?(?:and|or))\s*$`),
		boxGap:      regexp.MustCompile(`^(?:(?:[\pL()]+ ){0,3}(?:[,;]|,? ?(?:and|or|或|和))(?: ?\pL{1,5}(?:_\w+)? ?=)?)?$`),
		copula:      regexp.MustCompile(`(?:\b(?:is|are|be|equals|was|get|obtain|it's)\b:?|:\s|[是为])\s*(?:(?:approximately|about|exactly|equal to|given by)\b)?[\s*]*`),
		hedge:       regexp.MustCompile(`(?i)\b(?:not|cannot|either|neither|maybe|perhaps|between|(?:less|more|greater) than|at (?:least|most))\b|n't\b`),
	}
})

var boxGapReplacer = strings.NewReplacer(`\quad`, " ", `\qquad`, " ", `\text`, " ", `\(`, " ", `\)`, " ", `\[`, " ", `\]`, " ", `\,`, " ", `\;`, " ",
	`\ `, " ", "$", " ", "{", "", "}", "", "*", "", `\`, "")

// joinBoxes returns the content of the box at text[start:], after that of any boxes that are listed before it.
func joinBoxes(text string, start int) string {
	last, _ := parseBraces(strings.TrimLeft(text[start+len(boxCommand):], " "))
	values := []string{last}
	for last != "" && len(values) < maxMarkers {
		previous := strings.LastIndex(text[:start], boxCommand)
		if previous < 0 {
			break
		}
		rest := text[previous+len(boxCommand) : start]
		value, ok := parseBraces(rest)
		if !ok || len(rest)-len(value) > maxContextBytes {
			break
		}
		gap := strings.Join(strings.Fields(boxGapReplacer.Replace(rest[len(value)+len("{}"):])), " ")
		if !getMathPatterns().boxGap.MatchString(gap) {
			break
		}
		if !slices.Contains(values, value) {
			values = slices.Insert(values, 0, value)
		}
		start = previous
	}
	if len(values) == 1 && strings.HasSuffix(text[:start], "-") && last != "" {
		return "-(" + last + ")"
	}
	return strings.TrimSpace(strings.Join(values, ", "))
}

func (f mathFormat) parseMarkedAnswer(m marker) extraction {
	if m.kind == enclosingMarker {
		if strings.HasPrefix(f.output[m.startOffset:], boxCommand) {
			if boxed := joinBoxes(f.output, m.startOffset); boxed != "" {
				return extraction{text: boxed}
			}
		}
		return extraction{text: strings.TrimSpace(m.value)}
	}
	sentences := splitMathSentences(strings.TrimLeft(m.value[:min(len(m.value), 2*maxDigits)], " \t\r\n:"))
	if len(sentences) == 0 {
		return extraction{}
	}
	// After a box, "the answer is unique" is a remark.
	isAfterBox := strings.Contains(f.output[:m.startOffset], boxCommand)
	if answer := parseLeadingMath(sentences[0], !isAfterBox); !answer.isAbsent() || isAfterBox {
		return answer
	}
	return f.parseSentence(sentences[0])
}

func (f mathFormat) parseCorrection(text string) extraction {
	if sentences := splitMathSentences(strings.TrimLeft(text, ",.:! ")); len(sentences) > 0 {
		return parseAssertedMath(sentences[0])
	}
	return extraction{}
}

func (f mathFormat) parseUnmarkedAnswer(text string) extraction {
	if isTruncated(f.row) {
		return extraction{}
	}
	sentences := splitMathSentences(text[max(0, len(text)-2*maxDigits):])
	if len(sentences) == 1 {
		if answer := parseFullTextAsMath(sentences[0], true); !answer.isAbsent() {
			return answer
		}
	}
	for _, sentence := range slices.Backward(sentences) {
		if !isAside(sentence) && !isHypothetical(sentence) && strings.ContainsAny(sentence, `0123456789$\=`) {
			return f.parseSentence(sentence)
		}
	}
	return extraction{}
}

// parseAssertedMath returns the expression that is all of sentence, or that follows its last word such as "is".
func parseAssertedMath(sentence string) extraction {
	if answer := parseFullTextAsMath(sentence, false); !answer.isAbsent() {
		return answer
	}
	for _, match := range slices.Backward(getMathPatterns().copula.FindAllStringIndex(sentence, maxMarkers)) {
		if answer := parseLeadingMath(sentence[match[1]:], false); !answer.isAbsent() {
			return answer
		}
	}
	return extraction{}
}

// parseSentence returns the result that sentence states: the expression that it asserts, its only formula, or else the
// number that the number grader extracts from it.
func (f mathFormat) parseSentence(sentence string) extraction {
	if answer := parseAssertedMath(sentence); !answer.isAbsent() {
		return answer
	}
	formulas := findFormulas(sentence)
	if len(formulas) > 0 && getMathPatterns().hedge.MatchString(sentence) {
		return ambiguousExtraction
	}
	if len(formulas) == 1 && !strings.ContainsAny(sentence[formulas[0][1]:], "0123456789") {
		return extraction{text: sentence[formulas[0][0]:formulas[0][1]]}
	}
	if _, rest, _ := strings.Cut(sentence, " "); isConclusion(sentence) {
		if answer := parseFullTextAsMath(rest, false); !answer.isAbsent() {
			return answer
		}
	}
	answer := (&numberFormat{row: f.row}).parseUnmarkedAnswer(sentence)
	if answer.text != "" && answer.number.value == nil && !answer.number.isShortDecimal { // part of an expression
		return ambiguousExtraction
	}
	return answer
}

// parseFullTextAsMath returns text without decoration if all of it is an expression or, if canBePhrase, a few words.
func parseFullTextAsMath(text string, canBePhrase bool) extraction {
	const maxPhraseWords = 4
	text = strings.Trim(strings.TrimRight(text, ". \r\n"), " \t\r\n*`\"“”")
	expression, err := mathexpr.ParseExpression(text)
	if err != nil {
		return extraction{}
	}
	isProse := len(strings.Fields(text)) > maxPhraseWords && !strings.Contains(text, `\text`)
	if expression.IsPhrase() && (!canBePhrase || isProse || findLastPhrase(text, refusalPhrases) >= 0) {
		return extraction{}
	}
	if first, _, hasComma := strings.Cut(text, ","); hasComma && isConclusion(first) { // "Thus, x = 1" is not a list
		return extraction{}
	}
	return extraction{text: text}
}

// parseLeadingMath returns the expression that text starts with, before any explanation.
func parseLeadingMath(text string, canBePhrase bool) extraction {
	for _, separator := range []string{", which ", ", so ", ", since ", ", as ", ", where ", " because ", " since "} {
		text, _, _ = strings.Cut(text, separator)
	}
	if answer := parseFullTextAsMath(text, canBePhrase); !answer.isAbsent() {
		return answer
	}
	formulas := findFormulas(text)
	if len(formulas) == 0 || strings.Trim(text[:formulas[0][0]], decorationChars) != "" {
		return extraction{}
	}
	if rest := text[formulas[0][1]:]; alternativeWords[getFirstWord(strings.TrimLeft(rest, ", ("))] {
		return ambiguousExtraction
	}
	return extraction{text: text[formulas[0][0]:formulas[0][1]]}
}

// findSpans returns the ranges of text between math delimiters. The dollar signs of two prices enclose none.
func findSpans(text string) [][]int {
	return slices.DeleteFunc(getMathPatterns().span.FindAllStringIndex(text, -1), func(span []int) bool {
		return text[span[0]:span[1]] == `\$` || text[span[0]] == '$' && span[1] < len(text) && isDigit(text[span[1]])
	})
}

// findFormulas is findSpans with the spans that form a list, as in "$1$, $2$ and $3$", merged.
func findFormulas(text string) (formulas [][]int) {
	for _, span := range findSpans(text) {
		if last := len(formulas) - 1; last >= 0 && getMathPatterns().conjunction.MatchString(text[formulas[last][1]:span[0]]) {
			formulas[last][1] = span[1]
		} else {
			formulas = append(formulas, span)
		}
	}
	return formulas
}

// splitMathSentences is splitSentences, except that no sentence ends inside a formula, or at a line break before one.
func splitMathSentences(text string) (sentences []string) {
	joined := []byte(text)
	for _, span := range findSpans(text) {
		start := len(strings.TrimRight(text[:span[0]], " \r\n"))
		if start == 0 || !isLetter(text[start-1]) && text[start-1] != ':' {
			start = span[0]
		}
		for i := start; i < span[1]; i++ {
			if joined[i] == '\n' || joined[i] == ' ' {
				joined[i] = '\t'
			}
		}
		if strings.HasSuffix(strings.TrimRight(text[:span[1]-1], ` $\`), ".") && strings.HasPrefix(text[span[1]:], " ") {
			joined[span[1]] = '\n' // the full stop is inside the formula
		}
	}
	for _, sentence := range splitSentences(string(joined)) {
		sentences = append(sentences, strings.ReplaceAll(sentence, "\t", " "))
	}
	return sentences
}
