package mathexpr

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const vectorSyntax = `\\(?:vec|overrightarrow|mathbf|boldsymbol|hat)\s*\{(\pL+)\}`

var (
	superscriptPattern      = regexp.MustCompile(`[⁰¹²³⁴-⁹⁺⁻ⁿ]+`)
	subscriptPattern        = regexp.MustCompile(`[₀-₉ₙ]+`)
	vulgarPattern           = regexp.MustCompile(`[¼-¾⅐-⅞]`)
	degreePattern           = regexp.MustCompile(`(?:\{\s*\})?\^\s*(?:\\circ|\{\s*(?:\\circ|°)\s*\}|°)`)
	rowSpacingPattern       = regexp.MustCompile(`\\\\\[[\d.]+[a-z]{2}\]`)
	ordinalPattern          = regexp.MustCompile(`(\d)(?:\^\{?\\(?:text|mathrm)\{(?:st|nd|rd|th)\}\}?|(?:st|nd|rd|th))$`)
	unitFractionPattern     = regexp.MustCompile(`\\d?frac\{(\\(?:text|mathrm)\{[ ~]?\pL+\})\}\{(\\(?:text|mathrm)\{[ ~]?\pL+\}(?:\^\{?\d\}?)??)\}$`)
	combinationPattern      = regexp.MustCompile(`\bC_\{?([\dn+-]+)\}?\^\{([\dkn+-]+)\}`)
	crossProductPattern     = regexp.MustCompile(vectorSyntax + `\s*(?:\\times|×)\s*` + vectorSyntax)
	reversedIntervalPattern = regexp.MustCompile(`^\]([^][]+)\[$`)
	groupedPattern          = regexp.MustCompile(`[\d.]+(?:(?:,|\\,| )\d+)+`)
	thousandsPattern        = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\\,\d{3})+|(?: \d{3})+)$`)
	tightCommaPattern       = regexp.MustCompile(`(?:,\\!\s*|\{, ?\})(\d{3})`)

	// compatibilityReplacer handles the characters that NFKC would make ambiguous.
	compatibilityReplacer = strings.NewReplacer("ℝ", `\mathbb{R}`, "ℤ", `\mathbb{Z}`, "ℕ", `\mathbb{N}`, "º", "°")
	symbolReplacer        = strings.NewReplacer(
		"−", "-", "–", "-", "×", "*", "·", "*", "⋅", "*", "÷", "/", "⁄", "/", "±", `\pm `, "∓", `\mp `, "√", `\sqrt `, "∛", `\sqrt[3]`,
		"∜", `\sqrt[4]`, "∞", `\infty `, "≤", "<=", "≥", ">=", "⩽", "<=", "⩾", ">=", "≠", `\ne `, "≈", `\approx `, "∈", `\in `,
		"∪", `\cup `, "∩", `\cap `, "∖", `\setminus `, "∅", `\emptyset `, "⌊", `\lfloor `, "⌋", `\rfloor `, "⌈", `\lceil `, "⌉", `\rceil `,
		"⟨", "(", "⟩", ")", "°", `\degree `, "∠", `\angle `, "、", ",", "。", ".", "或", " or ", "和", " and ", "且", " and ", "€", "", "£", "",
		"¥", "", "₹", "", `^{\prime}`, "'", `^\prime`, "'", `\AA`, " angstrom ", "Å", " angstrom ", "...", `\dots `, "+/-", `\pm `, "{,}", ".", "np.", "", "math.", "", "a.m.", " am ", "p.m.", " pm ", "A.M.", " am ", "P.M.", " pm ",
		"α", `\alpha `, "β", `\beta `, "γ", `\gamma `, "δ", `\delta `, "ε", `\epsilon `, "θ", `\theta `, "λ", `\lambda `, "μ", `\mu `,
		"π", `\pi `, "ρ", `\rho `, "σ", `\sigma `, "τ", `\tau `, "φ", `\phi `, "ω", `\omega `, "Δ", `\Delta `, "Ω", `\Omega `,
	)
)

// normalizeNotation rewrites the Unicode and typographic notations in text as LaTeX.
func normalizeNotation(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		text = superscriptPattern.ReplaceAllString(text, "^{$0}")
		text = subscriptPattern.ReplaceAllString(text, "_{$0}")
		text = vulgarPattern.ReplaceAllStringFunc(text, func(fraction string) string {
			return `\frac{` + strings.Replace(norm.NFKC.String(fraction), "⁄", "}{", 1) + "}"
		})
		text = norm.NFKC.String(compatibilityReplacer.Replace(text))
	}
	if strings.Contains(text, `\\begin`) || !strings.Contains(text, `\begin`) { // escaped twice, as in JSON
		text = strings.ReplaceAll(text, `\\`, `\`)
	}
	text = rowSpacingPattern.ReplaceAllString(text, `\\`)
	text = ordinalPattern.ReplaceAllString(text, "$1")
	text = unitFractionPattern.ReplaceAllString(text, `$1/$2`)
	text = combinationPattern.ReplaceAllString(text, `\binom{$1}{$2}`)
	text = crossProductPattern.ReplaceAllString(text, `{\chi_{$1,$2}-\chi_{$2,$1}}`) // an opaque, antisymmetric value
	text = reversedIntervalPattern.ReplaceAllString(text, "($1)")
	text = degreePattern.ReplaceAllString(text, "°")
	text = tightCommaPattern.ReplaceAllString(text, "$1")
	return replaceGreekUnit(symbolReplacer.Replace(text))
}

// removeThousandsSeparators joins groups of three digits. In brackets, a comma separates elements unless a zero follows it.
func removeThousandsSeparators(text string) string {
	var result strings.Builder
	end := 0
	for _, match := range groupedPattern.FindAllStringIndex(text, -1) {
		digits, before := text[match[0]:match[1]], text[:match[0]]
		isElement := countBrackets(before, "(", "[", `\{`) > countBrackets(before, ")", "]", `\}`) && !strings.Contains(digits, `\`)
		if !thousandsPattern.MatchString(digits) || isElement && !strings.Contains(digits, ",0") || strings.HasSuffix(before, "^") {
			continue
		}
		result.WriteString(text[end:match[0]])
		result.WriteString(strings.Join(strings.FieldsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }), ""))
		end = match[1]
	}
	return result.String() + text[end:]
}

// countBrackets counts the brackets in text, except LaTeX's math delimiters.
func countBrackets(text string, brackets ...string) (count int) {
	for _, bracket := range brackets {
		count += strings.Count(text, bracket) - strings.Count(text, `\`+bracket)
	}
	return count
}

func newSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	ignoredCommands = newSet(`left right big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr middle displaystyle textstyle limits quad qquad
		boxed fbox mathbf boldsymbol bm mathit mathsf mathcal vec overrightarrow underline rm bf angle triangle , ; : ! $ ( ) [ ] >`)
	textCommands = newSet("text textbf textit textrm textnormal texttt mbox mathrm operatorname")
	greekLetters = newSet(`alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi omega
		Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega hbar ell partial infty dots`)
	// bareCommands are written with or without a backslash, like the functions.
	bareCommands = newSet("sqrt cbrt pi alpha beta gamma delta theta lambda sigma omega phi rho infty log lg mod and or")
	// shortWords would otherwise be products of variables.
	shortWords = newSet(`is it so no of to in if as be by on we an the are was not yes all any for but has its his her odd one two six ten
		per pct red man men day way cat dog car box egg toy cup pen set sum out new old can get got see say you why try my our off too let may now one own
		bad big low far few how who use end age mph`)
	synonyms = map[string]string{
		"dfrac": "frac", "tfrac": "frac", "cfrac": "frac", "nicefrac": "frac", "dbinom": "binom", "tbinom": "binom", "cdot": "*", "times": "*", "ast": "*",
		"div": "/", "le": "<=", "leq": "<=", "leqslant": "<=", "leqq": "<=", "ge": ">=", "geq": ">=", "geqslant": ">=", "geqq": ">=", "lt": "<",
		"gt": ">", "ne": "!=", "neq": "!=", "equiv": "=", "simeq": "approx", "lbrace": `\{`, "rbrace": `\}`, "{": `\{`, "}": `\}`, "lbrack": "[",
		"rbrack": "]", "langle": "(", "rangle": ")", "vert": "|", "lvert": "|", "rvert": "|", "colon": ":", "varnothing": "emptyset",
		"backslash": "setminus", "lor": "or", "vee": "or", "land": "and", "wedge": "and", "varepsilon": "epsilon", "varphi": "phi",
		"vartheta": "theta", "infinity": "infty", "inf": "infty", "oo": "infty", "asin": "arcsin", "acos": "arccos", "atan": "arctan",
		"ldots": "dots", "cdots": "dots", "cosec": "csc", "bmod": "mod", "bar": "overline", "circ": "degree", "\\": `\\`, "Infinity": "infty", "Pi": "pi", "Sqrt": "sqrt",
	}
	numberWords = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
		seventeen eighteen nineteen twenty`)
)
