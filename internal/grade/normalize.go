package grade

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// normalizeText returns text with ASCII digits, and without calculator annotations or markup that only sets a style.
func normalizeText(text string) string {
	text = strings.Map(normalizeRune, text)
	if strings.Contains(text, "<<") {
		text = getCalculatorPattern().ReplaceAllString(text, "")
	}
	if strings.Contains(text, "</") {
		text = getStyleTagPattern().ReplaceAllString(text, "")
	}
	if !strings.Contains(text, `\`) {
		return text
	}
	return getLatexSpacingReplacer().Replace(removeStyleCommands(text))
}

// getCalculatorPattern matches an annotation such as <<9*2=18>>, which models copy from GSM8K.
var getCalculatorPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<<(?:[^<>=]*=[^<>]*|[\d.]+)>>`) })

var getStyleTagPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`</?(?:b|i|p|u|em|strong|code|span)>`)
})

var getLatexSpacingReplacer = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\\`, " ", `,\! `, ",", `\!`, "", `\(`, "", `\)`, "", `\[`, " ", `\]`, " ", `\left`, "", `\right`, "",
		`\displaystyle`, "", `\quad`, " ", `\qquad`, " ", `\;`, " ", `\approx`, "≈", `\$`, "$", "&", "")
})

// getSpecialTokenPattern matches a chat template's token that a server left in the output.
var getSpecialTokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<[|｜][\w▁]+[|｜]>|</s>|<end_of_turn>|<eos>`)
})

// removeSpecialTokens returns output without special tokens. A pair that marks the answer becomes \boxed{…}.
func removeSpecialTokens(output string) string {
	if !strings.Contains(output, "<") {
		return output
	}
	return getSpecialTokenPattern().ReplaceAllStringFunc(output, func(token string) string { return boxTokens[token] })
}

var boxTokens = map[string]string{"<|begin_of_box|>": `\boxed{`, "<|end_of_box|>": "}"}

// normalizeRune maps the digits and numeric punctuation of any script, and full-width forms, to ASCII.
func normalizeRune(r rune) rune {
	switch {
	case r < 0x80:
		return r
	case r == '，': // separates clauses, never digit groups
		return '、'
	case '！' <= r && r <= '～':
		return r - '！' + '!'
	case r == '٫':
		return '.'
	case r == '٬':
		return ','
	case unicode.IsDigit(r):
		// Unicode encodes decimal digits in contiguous runs of ten that start at zero.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}
	return r
}

// removeStyleCommands replaces each command such as \text{…} in text with its argument.
func removeStyleCommands(text string) string {
	var result []byte
	var isStyleGroup []bool // of each open brace
	for s := (scanner{text: []byte(text)}); s.offset < len(text); {
		c := text[s.offset]
		if c == '\\' && s.consumeAny(`\text{`, `\textbf{`, `\textit{`, `\textrm{`, `\textnormal{`, `\textsf{`, `\texttt{`, `\mathit{`, `\boldsymbol{`, `\mathrm{`, `\mathbf{`, `\mbox{`, `\boxed{`) {
			isStyleGroup = append(isStyleGroup, true)
			continue
		}
		s.offset++
		if c == '{' {
			isStyleGroup = append(isStyleGroup, false)
		}
		if last := len(isStyleGroup) - 1; c == '}' && last >= 0 {
			isStyle := isStyleGroup[last]
			isStyleGroup = isStyleGroup[:last]
			if isStyle {
				continue
			}
		}
		result = append(result, c)
	}
	return string(result)
}

// removeListNumbers returns text without the "1. " and "2) " that number consecutive list items.
func removeListNumbers(text string) string {
	var result strings.Builder
	maxIndex := 0
	for line := range strings.Lines(text) {
		item := strings.TrimLeft(line, " \t*#")
		digitCount := countDigits([]byte(item[:min(len(item), 3)]))
		index, _ := strconv.Atoi(item[:digitCount])
		rest := item[digitCount:]
		isNumbered := strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ") || strings.HasPrefix(rest, ".** ")
		if isNumbered && 0 < index && index <= maxIndex+1 && strings.TrimSpace(rest[2:]) != "" {
			maxIndex = max(maxIndex, index)
			line = rest[2:]
		}
		result.WriteString(line)
	}
	return result.String()
}

var (
	englishWords = newWordSet("the is are of and answer")
	// decimalCommaWords are frequent in languages that write one thousand as 1.000.
	decimalCommaWords = newWordSet("der das und ist beträgt antwort einen von el los las es una respuesta de que resposta é è di risposta het adalah jawaban cevap")

	getDottedThousandsPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[^\d.,])([1-9]\d{0,2})\.(\d{3})($|[^\d.]|\.$|\.\D)`)
	})
)

// usesDecimalComma reports whether output is in a language in which 1.250 is an integer.
func usesDecimalComma(output string) bool {
	return !englishWords.occursIn(output) && decimalCommaWords.occursIn(output)
}

// removeThousandsDots rewrites each number such as 1.250 in text as 1250.
func removeThousandsDots(text string) string {
	return getDottedThousandsPattern().ReplaceAllString(text, "$1$2$3$4")
}
