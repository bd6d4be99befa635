package grade

import (
	"iter"
	"regexp"
	"strings"
	"sync"

	"evalsh/internal/mathexpr"
)

// marker is a notation or phrase with which an output identifies its answer.
type marker struct {
	kind          markerKind
	mood          mood
	startOffset   int    // the offset of the keyword in the output
	precedingText string // the text before the keyword, of at most maxContextBytes
	value         string // the enclosed text, or else the rest of the output
}

type markerKind uint8

const (
	enclosingMarker markerKind = iota // \boxed{…}, <answer>…</answer>, a "#### …" line
	labelMarker                       // "Answer:"
	phraseMarker                      // "the answer is"
)

// mood is the grammatical mood of the sentence that states an answer.
type mood uint8

const (
	moodAsserted       mood = iota
	moodTentative           // under a condition, or with "would"
	moodCounterfactual      // under a condition and with "would", or described as wrong
	moodCount
)

// These limits keep the cost of an output with many markers linear.
const (
	maxMarkers      = 64
	maxContextBytes = 160
)

// markerKeywords lists "answer" in several languages, and the enclosing notations.
var markerKeywords = []string{
	"answer", "antwort", "antwoord", "réponse", "respuesta", "resposta", "risposta", "jawabannya", "jawaban", "jibu",
	"cevap", "odpowiedź", "svaret", "svar", "đáp án", "ответ", "відповідь", "απάντηση", "答案", "答え", "正解", "答", "정답", "답",
	"คำตอบ", "उत्तर", "উত্তর", "సమాధానం", "الإجابة", "الجواب", `\boxed`, `\fbox`, `\framebox`, "#### ",
}

var getKeywordsByFirstByte = sync.OnceValue(func() (index *[256][]string) {
	index = new([256][]string)
	for _, keyword := range markerKeywords {
		lower, upper := keyword[0], strings.ToUpper(keyword)[0]
		index[lower] = append(index[lower], keyword)
		if upper != lower {
			index[upper] = append(index[upper], keyword)
		}
	}
	return index
})

const copulaPattern = `(?:is|(?:would|should|must|will|has to) be)\b`

// getConnectorPattern matches what links a keyword to its value. Group 1 is set for a label.
var getConnectorPattern = sync.OnceValue(func() *regexp.Regexp {
	const qualifier = `(?: (?:to (?:the|this|your) (?:[\w-]+ ){0,2}(?:question|problem)|here|choice|finale?|correct[ae]|corre[t]+a|yang benar|đúng|الصحيحة))?`
	return regexp.MustCompile(`^(?i:` + qualifier + `[*_"'} \x{a0}]*(?:([:：=])|` + copulaPattern +
		`|(?:ist|lautet|est|es|adalah|ni|är)\b|[éè] |là |(?:应该?|就)?[是为為选]|は|[은는]|คือ|হল[ো]?|هي|هو|[-–—] |\r?\n))`)
})

var (
	// mentionWords before a keyword refer to an answer without giving one, as in "why this answer:".
	mentionWords   = newWordSet("this that each for of to in your")
	conditionWords = newWordSet("if suppose supposing unless otherwise might")
	rejectionWords = newWordSet("wrong incorrect tempting naive common intuitive")
	// misconceptionPhrases introduce an answer that the output later rejects.
	misconceptionPhrases = []string{"i thought the ", "i thought that ", "initially thought", "first thought", "might think", "may think", "might assume", "at first glance", "tempted to", "tempting to"}
)

// findMarkers yields the last maxMarkers markers of output, from last to first.
func findMarkers(output string) iter.Seq[marker] {
	return func(yield func(marker) bool) {
		index := getKeywordsByFirstByte()
		count := 0
		for start := len(output) - 1; start >= 0 && count < maxMarkers; start-- {
			keywords := index[output[start]]
			if keywords == nil || start > 0 && isLetter(output[start]) && isLetter(output[start-1]) {
				continue
			}
			for _, keyword := range keywords {
				if !hasPrefixFold(output[start:], keyword) {
					continue
				}
				m, ok := parseMarker(output, start, keyword)
				if !ok {
					continue
				}
				if !yield(m) {
					return
				}
				count++
				break
			}
		}
	}
}

// parseMarker returns the marker whose keyword is at output[start:], if the keyword is part of one.
func parseMarker(output string, start int, keyword string) (m marker, ok bool) {
	before := output[max(0, start-maxContextBytes):start]
	after := output[start+len(keyword):]
	m.startOffset = start
	m.precedingText = before
	connector := ""
	switch {
	case keyword[0] == '\\':
		m.value, ok = parseBox(before, after)
	case keyword[0] == '#':
		m.value, _, _ = strings.Cut(after[:min(len(after), maxContextBytes)], "\n")
		return m, isBareValue(m.value) // anything longer is a Markdown heading
	case strings.HasPrefix(after, ">"):
		_, prefix, isTag := strings.CutLast(before, "<") // prefix is the "final_" of <final_answer>
		m.value, _, _ = strings.Cut(after[1:], "</"+prefix+output[start:start+len(keyword)])
		return m, isTag && !strings.ContainsAny(prefix, "/> \n")
	default:
		match := getConnectorPattern().FindStringSubmatch(after[:min(len(after), maxContextBytes)])
		if match == nil {
			return m, false
		}
		connector = match[0]
		ok = true
		m.kind = phraseMarker
		m.value = after[len(connector):]
		if strings.HasPrefix(m.value, "** ") || strings.HasPrefix(m.value, "**\n") { // closes the emphasis of the label
			m.value = m.value[len("**"):]
		}
		words := getLastWords(before)
		if match[1] != "" && !mentionWords[words[0]] && !(determiners[words[0]] && mentionWords[words[1]]) {
			m.kind = labelMarker
		}
		if strings.Contains(getLastSentence(before), "onfiden") { // "Confidence in the answer: 90%"
			return m, false
		}
	}
	m.mood = getMood(before, connector, after)
	return m, ok
}

// getMood classifies the sentence around a marker's keyword. connector is a prefix of after.
func getMood(before, connector, after string) mood {
	if strings.HasSuffix(before, "The ") {
		before = ""
	}
	before = getLastSentence(before)
	misconceptionEnd := findLastPhrase(before, misconceptionPhrases)
	if rejectionWords[getLastWords(before)[0]] || misconceptionEnd >= 0 && !strings.Contains(before[misconceptionEnd:], "but ") {
		return moodCounterfactual
	}
	isConditional := conditionWords.occursIn(before)
	if !strings.Contains(connector, "would") && !strings.Contains(before, "would") {
		if isConditional {
			return moodTentative
		}
		return moodAsserted
	}
	if isConditional || conditionWords.occursIn(getFirstSentence(after[:min(len(after), maxContextBytes)])) {
		return moodCounterfactual
	}
	return moodTentative
}

// parseBox returns the argument of \boxed that after starts with. If before ends in another box and a
// conjunction, value contains both.
func parseBox(before, after string) (value string, ok bool) {
	value, ok = parseBraces(strings.TrimLeft(after, " "))
	if !ok && strings.HasPrefix(after, " ") {
		value, _, _ = strings.Cut(getFirstSentence(after), "$")
	}
	if strings.HasSuffix(before, "-") {
		value = "-" + value
	}
	if start := strings.LastIndex(before, `\boxed`); start >= 0 {
		rest := before[start+len(`\boxed`):]
		if previous, ok := parseBraces(rest); ok && previous != value {
			gap := strings.Trim(normalizeText(rest[len(previous)+len("{}"):]), " $")
			if gap == "," || alternativeWords[strings.TrimLeft(gap, ", ")] || gap == "and" {
				value = previous + " or " + value
			}
		}
	}
	return value, strings.TrimSpace(value) != ""
}

// parseBraces returns the content of the balanced braces that text starts with.
func parseBraces(text string) (content string, ok bool) {
	if !strings.HasPrefix(text, "{") {
		return "", false
	}
	content, end := mathexpr.CutBraces(text[:min(len(text), 2*maxDigits)])
	return content, end > 0
}

// isBareValue reports whether line is one letter, or one number with at most a unit.
func isBareValue(line string) bool {
	fields := strings.Fields(strings.Trim(line, decorationChars))
	switch len(fields) {
	case 1:
		return len(fields[0]) == 1 || strings.ContainsAny(fields[0], "0123456789")
	case 2:
		return isDigit(fields[0][len(fields[0])-1]) && (isDigit(fields[1][0]) || fields[1] == strings.ToLower(fields[1]))
	}
	return false
}
