package grade

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// compareLetterSet grades r against a target of several option letters. The output must select exactly those.
func compareLetterSet(r *Row, target string) Result {
	expected, rest := cutLetterSet(target)
	if len(expected) < 2 || strings.Trim(rest, decorationChars+".") != "" {
		return NewUngradedResult(fmt.Sprintf("the target %.40q is not a letter", target))
	}
	answer := extractAnswer(viewAsString(r.Output), letterSetFormat{choiceFormat{r}})
	if answer.text == "" {
		return NewUnextractedResult("no single set of choices in the output")
	}
	return NewVerdictResult(strings.EqualFold(answer.text, expected), []byte(strings.ToUpper(answer.text)), reasonMismatch)
}

type letterSetPatterns struct{ element, separator, pluralPattern *regexp.Regexp }

var getLetterSetPatterns = sync.OnceValue(func() letterSetPatterns {
	return letterSetPatterns{
		element:       regexp.MustCompile(`^(?i:both |options |choices )?` + openingPattern + `([A-Z]+)\b` + closingPattern),
		separator:     regexp.MustCompile(`^ ?(?:,? ?(?:and|und|et)\b|[,;&+、和])?`),
		pluralPattern: regexp.MustCompile(`(?i)\b(?:answers|(?:correct|right) (?:options|choices|statements))[*_ ]*(?::|are\b)`),
	}
})

// cutLetterSet returns the sorted letters that text starts with, as in "C and A" or "AC", and the text after them.
// Letters without separators must be among A to J and in alphabetical order, so that "NO" and "BAD" are words.
func cutLetterSet(text string) (letters, rest string) {
	patterns := getLetterSetPatterns()
	rest = normalizeLetterContext(text)
	var selected []byte
	for next := rest; ; {
		match := patterns.element.FindStringSubmatch(next)
		if match == nil || len(selected) > 0 && strings.Contains(match[0], "\n") {
			break
		}
		run, after := []byte(match[1]), next[len(match[0]):]
		isWord := len(run) > 1 && (!slices.IsSorted(run) || slices.Max(run) > 'J') ||
			string(run) == "I" && (startsSentence('I', after) || strings.HasSuffix(match[0], "'"))
		if isWord || getChoicePatterns().deniedLetter.MatchString(after) {
			break
		}
		selected = append(selected, run...)
		rest = after
		next = rest[len(patterns.separator.FindString(rest)):]
	}
	slices.Sort(selected)
	return string(slices.Compact(selected)), rest
}

// letterSetFormat is the answerFormat of several option letters. An output with one letter is parsed as single does.
type letterSetFormat struct{ singleLetterFormat choiceFormat }

// parseLetterSet returns the two or more letters that text starts with. Letters that "or" follows are ambiguous.
func parseLetterSet(text string) extraction {
	letters, rest := cutLetterSet(text)
	switch {
	case len(letters) < 2:
		return extraction{}
	case alternativeWords[getFirstWord(strings.TrimLeft(rest, ", ("))]:
		return ambiguousExtraction
	}
	return extraction{text: letters}
}

func (f letterSetFormat) parseMarkedAnswer(m marker) extraction {
	if answer := parseLetterSet(m.value); !answer.isAbsent() {
		return answer
	}
	return f.singleLetterFormat.parseMarkedAnswer(m)
}

func (f letterSetFormat) parseCorrection(text string) extraction {
	if answer := parseLetterSet(strings.TrimLeft(text, ",.:! ")); !answer.isAbsent() {
		return answer
	}
	return f.singleLetterFormat.parseCorrection(text)
}

func (f letterSetFormat) parseUnmarkedAnswer(text string) extraction {
	for _, match := range slices.Backward(getLetterSetPatterns().pluralPattern.FindAllStringIndex(text, -1)) {
		if answer := parseLetterSet(text[match[1]:]); !answer.isAbsent() {
			return answer
		}
	}
	text = strings.TrimSpace(text)
	firstLine, _, _ := strings.Cut(text, "\n")
	for _, line := range []string{text[strings.LastIndexByte(text, '\n')+1:], firstLine} {
		letters, rest := cutLetterSet(line)
		if rest = strings.Trim(rest, decorationChars+"."); len(letters) > 1 && (rest == "" || rest == "are correct") {
			return extraction{text: letters}
		}
	}
	return f.singleLetterFormat.parseUnmarkedAnswer(text)
}
