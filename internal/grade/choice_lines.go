package grade

import "strings"

// parseStandaloneLetter returns the letter that is the first or last line of text, or that labels the
// one option that text opens or closes with.
func (f choiceFormat) parseStandaloneLetter(text string) extraction {
	firstLine, _, _ := strings.Cut(text, "\n")
	lastLine := text[strings.LastIndexByte(text, '\n')+1:]
	first, last := parseBareLetter(firstLine), parseBareLetter(lastLine)
	listed := getChoicePatterns().listedLetter.FindAllStringSubmatch(text, 2)
	closing := f.parseClosingOption(strings.TrimSuffix(text, lastLine), lastLine)
	switch {
	case first != "" && last != "" && !strings.EqualFold(first, last):
		return ambiguousExtraction
	case len(listed) == 1 && strings.HasPrefix(text, listed[0][0]) && !isRejection(text[len(listed[0][0]):]):
		return extraction{text: listed[0][1]}
	case closing != "" && last == "" && first == "":
		return extraction{text: closing}
	case len(listed) == 2 && last == "" && strings.HasPrefix(text, listed[0][0]) && listed[0][1] > listed[1][1]:
		return extraction{text: listed[0][1]} // the choice, and then the options in order
	case last == "" && len(listed) < 2:
		return extraction{text: first}
	}
	return extraction{text: last}
}

// parseClosingOption returns the letter that labels lastLine, or "" if that line only continues a list of
// options in body, the text before it.
func (f choiceFormat) parseClosingOption(body, lastLine string) string {
	match := getChoicePatterns().listedLetter.FindStringSubmatch(lastLine)
	if match == nil || isTruncated(f.row) || isRejection(lastLine[len(match[0]):]) {
		return ""
	}
	earlier := getChoicePatterns().listedLetter.FindAllStringSubmatch(body, -1)
	isIntroduced := strings.HasSuffix(strings.TrimRight(body, decorationChars), ":")
	if len(earlier) == 0 {
		if match[1] == "A" && !isIntroduced && !strings.HasPrefix(lastLine, "**") {
			return "" // the line may start a list
		}
		return match[1]
	}
	opensWithChoice := earlier[0][1] != "A"
	if !opensWithChoice && (isIntroduced || match[1] <= earlier[len(earlier)-1][1]) {
		return match[1]
	}
	return ""
}
