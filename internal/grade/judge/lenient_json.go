package judge

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// decodeObject reads the object with which text starts, and returns it as valid JSON with its length
// in text. It accepts common deviations from JSON in a model's reply: Python's True, False, None
// and single quotes, unquoted keys, a trailing comma, and strings with LaTeX, line breaks or quotes.
func decodeObject(text string) (object string, length int, ok bool) {
	var strict json.RawMessage
	if json.NewDecoder(strings.NewReader(text)).Decode(&strict) == nil {
		return string(strict), len(strict), true
	}
	var repaired []byte
	var last byte // the last token's final byte
	depth := 0
	for length < len(text) {
		token, size := normalizeToken(text[length:], last == ':')
		length += size
		switch token {
		case " ":
			continue
		case "":
			return "", 0, false
		case "{", "[":
			depth++
		case "}", "]":
			depth--
			if last == ',' {
				repaired = repaired[:len(repaired)-1]
			}
		}
		repaired = append(repaired, token...)
		last = token[len(token)-1]
		if depth == 0 {
			return string(repaired), length, json.Valid(repaired)
		}
	}
	return "", 0, false
}

var (
	pythonConstants = map[string]string{"true": "true", "false": "false", "null": "null", "none": "null"}
	getWordPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w.+-]+)\s*(:?)`) })
	// getValueEndPattern matches what follows the closing quote of a member's value.
	getValueEndPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(?:,?\s*\}|,\s*["']?\w+["']?\s*:)`) })
)

// normalizeToken returns the first token of text as JSON, " " for white space, or "" for an unclosed
// string, with its size in text. isValue is true if the token follows a colon.
func normalizeToken(text string, isValue bool) (token string, size int) {
	switch text[0] {
	case ' ', '\t', '\r', '\n':
		return " ", 1
	case '"', '\'':
		return normalizeString(text, isValue)
	}
	match := getWordPattern().FindStringSubmatch(text)
	if match == nil {
		return text[:1], 1
	}
	word := match[1]
	if match[2] != "" {
		return `"` + word + `"`, len(word)
	}
	if constant, ok := pythonConstants[strings.ToLower(word)]; ok {
		return constant, len(word)
	}
	return word, len(word)
}

// normalizeString reads the string that starts text. A backslash is literal unless it escapes a
// quote or a backslash. In a value, so is a quote that neither another member nor a brace follows.
func normalizeString(text string, isValue bool) (token string, size int) {
	var content []byte
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && i+1 < len(text) && strings.IndexByte(`\"'`, text[i+1]) >= 0:
			i++
		case text[i] == text[0] && (!isValue || getValueEndPattern().MatchString(text[i+1:])):
			encoded, _ := json.Marshal(string(content)) // a string always encodes
			return string(encoded), i + 1
		}
		content = append(content, text[i])
	}
	return "", len(text)
}
