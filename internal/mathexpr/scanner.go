package mathexpr

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type token struct {
	kind        tokenKind
	text        string
	isSeparated bool // white space precedes it
}

type tokenKind uint8

const (
	operatorToken tokenKind = iota // punctuation, or a command without its backslash
	numberToken
	symbolToken
	wordToken
)

type scanner struct {
	tokens      []token
	isSeparated bool
	depth       int
}

var (
	numberPattern      = regexp.MustCompile(`^(?:\d*\.\d*(?:\\(?:overline|bar) ?(?:\{\d+\}|\d)|\\dot\{\d\}(?:\d*\\dot\{\d\})?)|\d*\.\d+[eE]\+\d\b|(?:\d*\.\d+|\d+)(?:[eE](?:[+-]0?\d\d|-?\d+)\b)?)`)
	numeralPattern     = regexp.MustCompile(`^\d+[A-F][\dA-F]*_\{1[1-6]\}$`) // in a base above ten
	environmentPattern = regexp.MustCompile(`^\{(\w+)\*?\}(?:\s*\{[lcr| ]+\})?`)
)

// scanTokens splits normalized text into tokens, without any final punctuation.
func scanTokens(text string) []token {
	s := &scanner{}
	s.scanText(text, false)
	s.tokens = removeQualifier(s.tokens)
	for len(s.tokens) > 0 && slices.Contains([]string{".", ",", ";"}, s.tokens[len(s.tokens)-1].text) {
		s.tokens = s.tokens[:len(s.tokens)-1]
	}
	return s.tokens
}

// qualifierPattern matches the tokens of a final clause that only declares variables.
var qualifierPattern = regexp.MustCompile(`^(?:\( )?(?:(?:for (?:all|any|every|some)|where|forall)(?: (?:\pL+|[,.{}()]))+|` +
	`(?:\pL in (?:mathbb \{ [NZR] \}|Z)|n >= [01]) \)(?: \.)?)$`)

// qualifierWords are the words that do not restrict an answer, unlike "odd", "composite" or "except".
var qualifierWords = newSet(`for all any every some where is are an the in of arbitrary fixed constant constants integration real reals
	integer integers natural positive nonnegative number numbers value values`)

// removeQualifier returns tokens without a final clause such as "for all x" or "(k ∈ ℤ)".
func removeQualifier(tokens []token) []token {
	const maxClauseTokens = 20
	for start := max(1, len(tokens)-maxClauseTokens); start < len(tokens); start++ {
		if first := tokens[start].text; first != "(" && first != "for" && first != "where" && first != "forall" {
			continue
		}
		var words []string
		for _, t := range tokens[start:] {
			words = append(words, t.text)
		}
		isRestricted := slices.ContainsFunc(tokens[start:], func(t token) bool { return t.kind == wordToken && !qualifierWords[t.text] })
		if !isRestricted && qualifierPattern.MatchString(strings.Join(words, " ")) {
			return tokens[:start]
		}
	}
	return tokens
}

func (s *scanner) addToken(kind tokenKind, text string) {
	s.tokens = append(s.tokens, token{kind, text, s.isSeparated})
	s.isSeparated = false
}

// scanText appends the tokens of text. isProse is set inside \text{…}, where letters form words.
func (s *scanner) scanText(text string, isProse bool) {
	for text != "" {
		r, length := utf8.DecodeRuneInString(text)
		switch {
		case unicode.IsSpace(r), r == '$', r == '~':
			s.isSeparated = true
		case (unicode.IsDigit(r) || unicode.IsUpper(r)) && numeralPattern.MatchString(text):
			length = len(numeralPattern.FindString(text))
			s.addToken(symbolToken, strings.NewReplacer("{", "", "}", "").Replace(text[:length]))
		case r == '\\':
			length += s.scanCommand(text[1:])
		case unicode.IsLetter(r):
			length = len(text) - len(strings.TrimLeftFunc(text, unicode.IsLetter))
			s.scanLetters(text[:length], isProse)
		case (r == '.' || unicode.IsDigit(r)) && numberPattern.MatchString(text):
			length = len(numberPattern.FindString(text))
			s.addToken(numberToken, text[:length])
		case strings.HasPrefix(text, "**"):
			length = 2
			s.addToken(operatorToken, "^")
		case strings.HasPrefix(text, "<="), strings.HasPrefix(text, ">="), strings.HasPrefix(text, "!=") && s.isSeparated:
			length = 2
			s.addToken(operatorToken, text[:length])
		default:
			s.addToken(operatorToken, text[:length])
		}
		text = text[length:]
	}
}

// scanCommand appends the tokens of the command that text, which follows a backslash, starts with, and returns its length.
func (s *scanner) scanCommand(text string) int {
	length := len(text) - len(strings.TrimLeftFunc(text, unicode.IsLetter))
	length = min(max(length, 1), len(text))
	name, rest := text[:length], text[length:]
	switch {
	case strings.HasPrefix(name, "quad"):
		s.isSeparated = true
		return len("quad")
	case (name == "left" || name == "right") && strings.HasPrefix(rest, "."):
		return length + 1
	case ignoredCommands[name], strings.TrimSpace(name) == "":
		s.isSeparated = s.isSeparated || length == 1
	case textCommands[name]:
		content, end := CutBraces(rest)
		s.depth++
		if s.depth > maxDepth {
			abortParsing("nesting: got over %d levels, expected fewer", maxDepth)
		}
		s.scanText(content, true)
		s.depth--
		return length + end
	case name == "begin", name == "end":
		match := environmentPattern.FindStringSubmatch(rest)
		if match == nil {
			abortParsing(`\%s: got no name, expected an environment`, name)
		}
		s.addToken(operatorToken, name)
		s.addToken(operatorToken, match[1])
		return length + len(match[0])
	default:
		s.addCommand(name)
	}
	return length
}

func (s *scanner) addCommand(name string) {
	name = cmp.Or(synonyms[name], name)
	if greekLetters[name] {
		s.addToken(symbolToken, name)
	} else {
		s.addToken(operatorToken, name)
	}
}

// CutBraces returns the content of the braces that text starts with, after any spaces, and the offset after them.
// end is 0 if there are no balanced braces.
func CutBraces(text string) (content string, end int) {
	start := len(text) - len(strings.TrimLeft(text, " "))
	depth := 0
	for i := start; i < len(text) && text[start] == '{'; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth == 0 {
			return text[start+1 : i], i + 1
		}
	}
	return "", 0
}

func isBareCommand(name string) bool {
	name = cmp.Or(synonyms[name], name)
	return bareCommands[name] || isFunction(name)
}

// scanLetters appends a run of letters as a command, a word or a product of variables.
func (s *scanner) scanLetters(letters string, isProse bool) {
	var previous token
	if len(s.tokens) > 0 {
		previous = s.tokens[len(s.tokens)-1]
	}
	followsValue := previous.kind != operatorToken || slices.Contains([]string{"}", ")", "/", "degree"}, previous.text)
	followsNumber := previous.kind == numberToken || previous.kind == wordToken || s.isSeparated && previous.text == "}"
	isUnit := isKnownUnit(letters) || isProse && prefixedUnits[letters].factor != nil
	switch {
	case letters == "min" && followsNumber:
		s.addToken(wordToken, letters)
	case isBareCommand(letters):
		s.addCommand(letters)
	case letters == "U" && (previous.text == ")" || previous.text == "]") && s.isSeparated:
		s.addCommand("cup")
	case len(letters) == 1 && isUnit && (isProse && (followsValue || previous.text == "*") || previous.text == "degree"):
		s.addToken(wordToken, letters)
	case len(letters) > 1 && (isProse && (isUnit || letters != strings.ToUpper(letters)) || isWord(letters)):
		s.addToken(wordToken, letters)
	case len(letters) > 1 && isUnit && followsNumber && (s.isSeparated || letters == "cm" || letters == "km" || letters == "kg"):
		s.addToken(wordToken, letters)
	default:
		for i, r := range letters {
			if i > 0 && isBareCommand(letters[i:]) {
				s.addCommand(letters[i:])
				return
			}
			s.addToken(symbolToken, string(r))
		}
	}
}

// isWord distinguishes words from products of variables, such as "xyz", "abcd" and "ABCD".
func isWord(letters string) bool {
	lower := strings.ToLower(letters)
	if utf8.RuneCountInString(letters) > 1 && letters[0] >= utf8.RuneSelf {
		return true
	}
	if letters == strings.ToUpper(letters) {
		return slices.Contains([]string{"yes", "no", "true", "false", "dne"}, lower)
	}
	isCapitalized := letters[1:] == lower[1:] && letters != lower
	isPronounceable := strings.ContainsAny(lower, "aeiouy") && !strings.Contains("abcdefgh wxyz", lower)
	return shortWords[lower] || isPronounceable && (len(letters) > 3 || len(letters) == 3 && isCapitalized && strings.ContainsAny(lower, "aeiou"))
}
