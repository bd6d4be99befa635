package grade

import (
	"iter"
	"strings"
)

// matchOptionText returns the letter of the question's option whose text is all of statement, or follows
// its last "is". Any other mention of an option's text does not select that option.
func (f choiceFormat) matchOptionText(statement string) extraction {
	statement = strings.Trim(normalizeText(statement), punctuation)
	predicate := statement
	if end := findLastPhrase(statement, []string{" is ", " are ", " was ", " by "}); end >= 0 {
		predicate = strings.TrimLeft(statement[end:], punctuation)
	}
	var answers []extraction
	for letter, option := range f.listOptions() {
		if strings.EqualFold(option, statement) || strings.EqualFold(option, predicate) {
			answers = append(answers, extraction{text: letter})
		}
	}
	return getUnanimousLetter(answers)
}

// punctuation surrounds the text of an option.
const punctuation = decorationChars + ".。,;"

// listOptions yields the letter and the non-empty text of each option of the question, if it has several.
func (f choiceFormat) listOptions() iter.Seq2[string, string] {
	return func(yield func(letter, option string) bool) {
		pattern := getChoicePatterns().option
		question := getQuestion(f.row, pattern.MatchString)
		matches := pattern.FindAllStringSubmatchIndex(question, -1)
		for i, match := range matches {
			end := len(question)
			if i+1 < len(matches) {
				end = matches[i+1][0]
			}
			option, _, _ := strings.Cut(question[match[1]:end], "\n")
			option = strings.Trim(normalizeText(option), punctuation)
			if len(matches) > 1 && option != "" && !yield(question[match[2]:match[3]], option) {
				return
			}
		}
	}
}
