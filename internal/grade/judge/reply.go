package judge

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"evalsh/internal/grade"
	"evalsh/internal/record"
	"evalsh/internal/transcript"
)

// getVerdictLinePattern matches "VERDICT: PASS" or "Score: 4" at the end of a line, or the value alone on the first
// or last line.
var getVerdictLinePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)(?:(?:^|[.!] )[*_# ]*(?:final )?(?:verdict|grade|score)[*_ ]*:[*_]*\s*|\A)[*_ ]*(pass|fail|-?\d+)[*_. \r]*$` +
		`|^[*_ ]*(pass|fail|-?\d+)[*_. ]*\z`)
})

// getLooseVerdictPattern matches anything that resembles a verdict. Group 1 is its value.
var getLooseVerdictPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:verdict|grade|score|pass)[*_"'\\ ]*[:=][*_"'\\\s]*(-?\w+)`)
})

func (j Judge) getLinePattern() *regexp.Regexp {
	if j.isPairwise {
		return getWinnerLinePattern()
	}
	return getVerdictLinePattern()
}

func (j Judge) getLoosePattern() *regexp.Regexp {
	if j.isPairwise {
		return getLooseWinnerPattern()
	}
	return getLooseVerdictPattern()
}

// maxObjects limits the offsets in a reply at which JSON decoding is attempted.
const maxObjects = 64

// verdictMatch is a substring of a reply that has the form of a verdict.
type verdictMatch struct {
	text string
	vote record.Vote
}

// parseReply returns the verdict in reply, or a vote without a score. All matches must be well-formed and agree. A
// match that answer also contains is ignored as a possible quotation, unless it is the lowest score of one answer.
func (j Judge) parseReply(reply, answer string, isTruncated bool) record.Vote {
	reply = strings.TrimSpace(reply)
	object, isObject := decodeWholeObject(reply)
	if !isObject {
		reply = removeReasoning(reply, answer)
		object, isObject = decodeWholeObject(reply)
	}
	if isObject {
		vote, _ := j.parseObject(object)
		return vote
	}
	matches, isWellFormed := j.findObjectMatches(reply)
	if isTruncated || !isWellFormed {
		return record.Vote{}
	}
	var found record.Vote
	for _, match := range append(matches, j.findLineMatches(reply)...) {
		isLowestScore := !j.isPairwise && match.vote.Score != nil && *match.vote.Score == j.getScale().Low
		if !isLowestScore && match.text != reply && (isQuotedFrom(match.text, answer) || j.isParaphrase(match, reply, answer)) {
			continue
		}
		if match.vote.Score == nil || found.Score != nil && *found.Score != *match.vote.Score || !isLowestScore && j.isRetracted(match, reply) {
			return record.Vote{}
		}
		found = match.vote
	}
	return found
}

// decodeWholeObject is decodeObject for a reply that contains nothing else.
func decodeWholeObject(reply string) (object string, ok bool) {
	if !strings.HasPrefix(reply, "{") {
		return "", false
	}
	object, length, ok := decodeObject(reply)
	return object, ok && length == len(reply)
}

// removeReasoning returns reply without its reasoning. It returns all of reply if the tag that would
// end the reasoning may be quoted from answer, since what follows it may then be a quotation too.
func removeReasoning(reply, answer string) string {
	_, final := transcript.SplitReasoning(reply)
	if !transcript.StartsWithReasoning(reply) && transcript.ContainsClosingTag(answer) {
		return reply
	}
	return final
}

// isQuotedFrom reports whether answer contains matchText, ignoring case, white space and emphasis.
func isQuotedFrom(matchText, answer string) bool {
	normalize := func(text string) string {
		return strings.ToLower(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n*_#.!\\", r) }), ""))
	}
	matchText = normalize(matchText)
	if strings.Contains(matchText, ":") {
		return strings.Contains(normalize(answer), matchText)
	}
	return slices.ContainsFunc(strings.Split(answer, "\n"), func(line string) bool { return normalize(line) == matchText })
}

// isParaphrase reports whether match is surrounded by other text in reply, and answer states the same verdict.
func (j Judge) isParaphrase(match verdictMatch, reply, answer string) bool {
	isAlone := strings.TrimSpace(string(grade.FindLastInlineBlock([]byte(reply)))) == match.text && strings.HasPrefix(reply, "```") && strings.HasSuffix(reply, "```")
	return !isAlone && slices.ContainsFunc(j.getLoosePattern().FindAllStringSubmatch(answer, -1), func(found []string) bool { return j.isSameVerdict(found[1], match) })
}

// isRetracted reports whether a different verdict follows match in reply.
func (j Judge) isRetracted(match verdictMatch, reply string) bool {
	after := reply[strings.LastIndex(reply, match.text)+len(match.text):]
	return slices.ContainsFunc(j.getLoosePattern().FindAllStringSubmatch(after, -1), func(found []string) bool {
		return j.isVerdictType(found[1]) && !j.isSameVerdict(found[1], match)
	})
}

// isVerdictType reports whether word starts with a letter for a pass/fail judge, or with anything else for a judge with a Rubric.
func (j Judge) isVerdictType(word string) bool {
	return unicode.IsLetter(rune(word[0])) == (j.Rubric == nil)
}

func (j Judge) isSameVerdict(word string, match verdictMatch) bool {
	if strings.EqualFold(word, "true") {
		word = "pass"
	}
	score := j.parseScore(word)
	return score != nil && match.vote.Score != nil && *score == *match.vote.Score
}

// findObjectMatches returns the JSON objects in reply that end a line and have a verdict. isWellFormed is false if
// reply has malformed JSON, whose nested objects could be mistaken for top-level ones.
func (j Judge) findObjectMatches(reply string) (matches []verdictMatch, isWellFormed bool) {
	for range maxObjects {
		start := strings.IndexByte(reply, '{')
		if start < 0 {
			return matches, true
		}
		object, length, ok := decodeObject(reply[start:])
		if !ok {
			reply = reply[start+1:]
			if strings.HasPrefix(strings.TrimSpace(reply), `"`) {
				return nil, false
			}
			continue
		}
		source := reply[start : start+length]
		reply = reply[start+length:]
		restOfLine, _, _ := strings.Cut(reply, "\n")
		if vote, hasVerdict := j.parseObject(object); hasVerdict && strings.Trim(restOfLine, " `\r") == "" {
			matches = append(matches, verdictMatch{source, vote})
		}
	}
	return nil, false
}

func (j Judge) findLineMatches(reply string) (matches []verdictMatch) {
	for _, match := range j.getLinePattern().FindAllStringSubmatchIndex(reply, -1) {
		word := reply[max(match[2], match[4]):max(match[3], match[5])]
		if j.isVerdictType(word) {
			reason := strings.TrimSpace(reply[:match[0]] + reply[match[1]:])
			matches = append(matches, verdictMatch{reply[match[0]:match[1]], record.Vote{Score: j.parseScore(word), Reason: reason}})
		}
	}
	return matches
}

// parseObject returns the vote in object, which is valid JSON. It decodes each member, so that conflicting duplicate
// keys yield no score.
func (j Judge) parseObject(object string) (vote record.Vote, hasVerdict bool) {
	decoder := json.NewDecoder(strings.NewReader(object))
	_, _ = decoder.Token() // the opening brace
	for decoder.More() {
		key, _ := decoder.Token()
		var value any
		_ = decoder.Decode(&value)
		var score *float64
		switch text, _ := value.(string); {
		case key == "reason":
			vote.Reason = text
			continue
		case key == "winner" && j.isPairwise:
			score = j.parseScore(text)
		case key == "pass" && j.Rubric == nil && !j.isPairwise:
			if passed := value == true || strings.EqualFold(text, "true"); passed || value == false || strings.EqualFold(text, "false") {
				score = record.ScoreVerdict(passed)
			}
		case key == "verdict" && j.Rubric == nil:
			score = j.parseScore(text)
		case key == "score" && j.Rubric != nil:
			if points, ok := value.(float64); ok {
				score = j.parseScore(strconv.FormatFloat(points, 'f', -1, 64))
			}
		default:
			continue
		}
		if score == nil || hasVerdict && *score != *vote.Score {
			return record.Vote{}, true
		}
		vote.Score = score
		hasVerdict = true
	}
	return vote, hasVerdict
}

func (j Judge) parseScore(word string) *float64 {
	if j.isPairwise {
		return parsePairVerdict(word)
	}
	if j.Rubric == nil {
		if passed := strings.EqualFold(word, "pass"); passed || strings.EqualFold(word, "fail") {
			return record.ScoreVerdict(passed)
		}
	} else if points, err := strconv.Atoi(word); err == nil && j.Rubric.Low <= float64(points) && float64(points) <= j.Rubric.High {
		return new(float64(points))
	}
	return nil
}
