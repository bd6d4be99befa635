package grade

import (
	"strings"

	"evalsh/internal/record"
)

// extraction is the answer extracted from an output. The zero value means that there is none.
type extraction struct {
	text            string // the answer as written, or the letter of a choice
	number          number // the value of text, for numberFormat
	unroundedNumber number // the 1/3 of "1/3 ≈ 0.33", where text is the 0.33
	isAmbiguous     bool   // the output has several candidates, or withdraws its answer
}

func (e extraction) isAbsent() bool { return e.text == "" && !e.isAmbiguous }

var ambiguousExtraction = extraction{isAmbiguous: true}

// answerFormat parses one type of answer. It has no access to the target.
type answerFormat interface {
	// parseMarkedAnswer returns the answer that m encloses or directly precedes.
	parseMarkedAnswer(m marker) extraction
	// parseUnmarkedAnswer returns the answer of the closing statement of text.
	parseUnmarkedAnswer(text string) extraction
	// parseCorrection returns the answer that text, which follows a phrase such as "wait,", asserts.
	parseCorrection(text string) extraction
}

// extractAnswer returns the answer in output, which contains no reasoning. In order of precedence, that is a
// correction of a marked answer, the last asserted marked answer, the last tentative one, the closing statement, and
// the last counterfactual marked answer.
func extractAnswer(output string, format answerFormat) extraction {
	output = removeContinuation(removeSpecialTokens(output))
	var byMood [moodCount]extraction
	for m := range findMarkers(output) {
		answer := format.parseMarkedAnswer(m)
		if answer.isAbsent() && m.kind == labelMarker {
			answer = format.parseUnmarkedAnswer(m.value)
			answer.isAmbiguous = answer.text == ""
		}
		if answer.isAbsent() {
			continue
		}
		if m.mood == moodAsserted {
			return applyCorrection(answer, byMood[moodTentative], output[m.startOffset:], format)
		}
		if byMood[m.mood].isAbsent() {
			byMood[m.mood] = answer
		}
	}
	if !byMood[moodTentative].isAbsent() {
		return byMood[moodTentative]
	}
	if answer := format.parseUnmarkedAnswer(output); !answer.isAbsent() {
		return answer
	}
	return byMood[moodCounterfactual]
}

// questionLabels start a question in a few-shot prompt.
var questionLabels = []string{"\nQ:", "\nQuestion:", "\nProblem:", "\n[Question]"}

// removeContinuation returns output without any further questions that follow a marked answer, as a
// base model writes them when it continues a few-shot prompt.
func removeContinuation(output string) string {
	for _, label := range questionLabels {
		before, _, found := strings.Cut(output, label)
		if !found {
			continue
		}
		for m := range findMarkers(before) {
			if m.mood == moodAsserted && strings.Count(strings.TrimSpace(before[m.startOffset:]), "\n") == 0 {
				return before
			}
		}
		if isBareValue(before) {
			return before
		}
	}
	return output
}

// verificationWords show that the text after "wait" checks the answer, and does not replace it.
var verificationWords = newWordSet("check verify confirm confirms confirmed yes")

// applyCorrection returns the answer that replaces marked in text, or else marked. text starts at the
// marker, and later is the last tentative answer in it.
func applyCorrection(marked, later extraction, text string, format answerFormat) extraction {
	end := findLastPhrase(text, correctionPhrases)
	if end < 0 {
		return marked
	}
	if !later.isAbsent() {
		return later
	}
	if verificationWords.occursIn(text[end:]) {
		return marked
	}
	if corrected := format.parseCorrection(text[end:]); !corrected.isAbsent() {
		return corrected
	}
	return marked
}

// questionColumns lists the columns that can contain the question. prompt is last because it differs by arm.
var questionColumns = []string{"question", "problem", "input", "prompt"}

// getQuestion returns the first of r's questionColumns that satisfies accept, without any few-shot
// examples, or "".
func getQuestion(r *Row, accept func(string) bool) string {
	for _, column := range questionColumns {
		question := viewAsString(getCellText(r.getVector(column), r.rowIndex))
		for _, label := range questionLabels {
			question = question[strings.LastIndex(question, label)+1:]
		}
		if accept(question) {
			return question
		}
	}
	return ""
}

// isTruncated reports whether r's output stopped at a limit, under any vendor's name for it.
func isTruncated(r *Row) bool {
	return record.IsTruncated(string(getCellText(r.getVector("stop_reason"), r.rowIndex)))
}
