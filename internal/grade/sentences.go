package grade

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// decorationChars are the characters of emphasis, quotation and currency around a value.
const decorationChars = " \t\r\n\u00a0*_`\"'“”‘’$€£¥₹\\~#>"

// wordSet is a set of lower-case words.
type wordSet map[string]bool

func newWordSet(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// occursIn reports whether a word of text is in s, ignoring case.
func (s wordSet) occursIn(text string) bool {
	for word := range strings.FieldsFuncSeq(text, isWordSeparator) {
		if s[strings.ToLower(word)] {
			return true
		}
	}
	return false
}

func isWordSeparator(r rune) bool { return !unicode.IsLetter(r) && r != '\'' }

var (
	determiners      = newWordSet("the a an my all these those its his her their every each")
	alternativeWords = newWordSet("or oder ou o oppure или 或 或者 または")
	conclusionWords  = newWordSet("so therefore thus hence consequently " +
		"daher somit donc ainsi entonces portanto quindi итак поэтому значит следовательно")
	conclusionPhrases = []string{"por lo tanto", "таким образом", "所以", "因此", "したがって", "よって", "따라서", "ดังนั้น"}
	// summaryWords mark a conclusion only at the start of a sentence.
	summaryWords = []string{"finally", "overall", "altogether", "in total", "in conclusion", "in summary"}
	// asideWords start a sentence that comments on the answer.
	asideWords   = newWordSet("note confidence source sources reference references see ps tip hope feel disclaimer")
	asidePhrases = []string{"let me know", "if you need", "if you want", "if you'd", "if you meant", "% sure", "percent sure", "% confiden", "% certain"}

	correctionPhrases = []string{
		"wait,", "wait.", "wait!", "wait:", "wait—", "wait -", ", no,", "no, it", "oops", "sorry,", "correction", "actually,", "is actually",
		"it's actually", "my mistake", "i mean ", "on second thought", "on reflection", "i made a mistake", "i made an error",
		"i was wrong", "that's wrong", "that is wrong", "that's not right", "scratch that", "let me reconsider",
	}
	refusalPhrases = []string{
		"cannot tell", "can't tell", "don't know", "do not know", "cannot be determined", "cannot determine", "can't determine",
		"cannot decide", "cannot answer", "can't answer",
		"unable to determine", "impossible to", "not enough information", "no solution", "answer is unknown",
	}
	// planningPhrases announce a calculation, and state no result.
	planningPhrases = []string{"first ", "first, ", "let's ", "let me ", "we need to", "to find ", "to solve ", "to determine ", "to calculate "}
	// derivationPhrases start a calculation, which may explain an earlier answer or continue from an intermediate result.
	derivationPhrases = []string{"step-by-step", "here's the step", "here's a step", "here are the steps", "steps:", "work:", "working:", "solution:"}
	// explanationPhrases and verificationPhrases start a section about an answer already given.
	explanationPhrases  = []string{"explanation", "here's why", "here is why", "here's how", "here is how", "here's the breakdown", "reasoning:", "breakdown:"}
	verificationPhrases = []string{
		"verification", "check:", "to verify", "to check", "let's verify", "let's check", "let me verify", "let me check", "let me double",
		"we can verify", "we can check", "i checked", "i verified", "i double",
	}
)

// splitSentences returns the non-empty sentences of text. A line break ends a sentence.
func splitSentences(text string) (sentences []string) {
	for text != "" {
		sentence := getFirstSentence(text)
		text = text[len(sentence):]
		sentence = strings.TrimSpace(sentence)
		if sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

// getFirstSentence returns the prefix of text up to and including the first sentence terminator.
func getFirstSentence(text string) string {
	for i := range len(text) {
		if endsSentence(text, i+1) {
			return text[:i+1]
		}
	}
	return text
}

// getLastSentence returns the suffix of text after the last sentence terminator.
func getLastSentence(text string) string {
	for end := len(text); end > 0; end-- {
		if endsSentence(text, end) {
			return text[end:]
		}
	}
	return text
}

// endsSentence reports whether text[:end] ends in a sentence terminator. end must be positive.
func endsSentence(text string, end int) bool {
	switch text[end-1] {
	case '\n':
		return true
	case ' ':
		before := strings.TrimSuffix(text[:end-1], "**")
		isContinued := end < len(text) && ('a' <= text[end] && text[end] <= 'z' || text[end] == '=')
		isOptionLabel := len(before) > 3 && before[len(before)-4:len(before)-2] == "**" && isLetter(before[len(before)-2]) // "**D. Ice**"
		return before != "" && !isOptionLabel && strings.IndexByte(".!?", before[len(before)-1]) >= 0 && !isContinued && !strings.HasSuffix(before, "Rs.")
	case "。"[2], "।"[2]:
		return strings.HasSuffix(text[:end], "。") || strings.HasSuffix(text[:end], "।")
	}
	return false
}

// getFirstWord returns the word that text starts with, after any decoration, in lower case.
func getFirstWord(text string) string {
	text = strings.TrimLeft(text, decorationChars)
	if end := strings.IndexFunc(text, isWordSeparator); end >= 0 {
		text = text[:end]
	}
	return strings.ToLower(text)
}

// getLastWords returns the last three words or symbols of text in lower case, nearest first, without decoration.
func getLastWords(text string) (words [3]string) {
	text = text[max(0, len(text)-maxContextBytes):]
	for i := range words {
		text = strings.TrimRight(text, decorationChars)
		rest := strings.TrimRightFunc(text, unicode.IsLetter)
		if len(rest) == len(text) {
			_, size := utf8.DecodeLastRuneInString(text)
			rest = text[:len(text)-size]
		}
		words[i] = strings.ToLower(text[len(rest):])
		text = rest
	}
	return words
}

// isConclusion reports whether sentence starts with a word such as "therefore".
func isConclusion(sentence string) bool {
	return conclusionWords[getFirstWord(sentence)] || startsWithPhrase(sentence, conclusionPhrases) || startsWithPhrase(sentence, summaryWords)
}

// hasConclusionWord reports whether text contains a word or phrase such as "therefore".
func hasConclusionWord(text string) bool {
	return conclusionWords.occursIn(text) && !strings.Contains(text, "so that") || findLastPhrase(text, conclusionPhrases) >= 0
}

// isAside reports whether sentence is a note, a question, an offer or a statement of confidence.
func isAside(sentence string) bool {
	word := getFirstWord(strings.TrimLeft(sentence, "(-"+decorationChars))
	isParenthetical := sentence[0] == '(' && word != "" && strings.IndexByte(sentence, ')') >= len(sentence)-len(").")
	return asideWords[word] || isParenthetical || hasPrefixFold(sentence, "this is because") || strings.HasSuffix(sentence, "?") ||
		findLastPhrase(sentence, asidePhrases) >= 0 && !isConclusion(sentence)
}

// isHypothetical reports whether sentence has the form "if …, … would …" and is no conclusion.
func isHypothetical(sentence string) bool {
	return (strings.Contains(sentence, "would") || strings.Contains(sentence, "'d be ")) && conditionWords.occursIn(sentence) && !isConclusion(sentence)
}

func startsWithPhrase(sentence string, phrases []string) bool {
	sentence = strings.TrimLeft(sentence, decorationChars)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return hasPrefixFold(sentence, phrase) })
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// findLastPhrase returns the offset in text after the last of the lower-case phrases, or -1.
// It ignores ASCII case, and a phrase that starts inside a word.
func findLastPhrase(text string, phrases []string) int {
	lower := []byte(text)
	for i, c := range lower {
		if isLetter(c) {
			lower[i] |= 0x20
		}
	}
	end := -1
	for _, phrase := range phrases {
		if !strings.Contains(viewAsString(lower), phrase) { // faster than LastIndex
			continue
		}
		start := strings.LastIndex(viewAsString(lower), phrase)
		if start == 0 || !isLetter(phrase[0]) || !isLetter(lower[start-1]) {
			end = max(end, start+len(phrase))
		}
	}
	return end
}
