package mathexpr

import (
	"regexp"
	"slices"
	"strings"
)

// parser is a recursive descent parser. From the lowest precedence, its levels are lists, relations, set operations,
// quantities, ratios, sums, products, powers and atoms.
type parser struct {
	tokens       []token
	index        int
	depth        int
	isInsideBars bool // so "|" closes
}

var (
	relationOperators = []string{"=", "approx", "<", "<=", ">", ">=", "!=", "in"}
	introductionWords = newSet("the an final answer is")
	emptyPattern      = regexp.MustCompile(`^(?:no (?:real )?(?:solution|root)s?|empty set)$`)
	realsPattern      = regexp.MustCompile(`^all real(?:s| numbers)$`)
)

// parseTokens returns the tree of all of tokens.
func parseTokens(tokens []token) *node {
	p := &parser{tokens: tokens}
	label := p.parseOptionLabel()
	if p.peekToken(0).text == "a" && p.peekToken(1).kind == wordToken { // the article
		p.index++
	}
	for p.peekToken(0).kind == wordToken && introductionWords[strings.ToLower(p.peekToken(0).text)] && p.index+1 < len(tokens) {
		p.index++
		p.consumeOperator(":")
	}
	tree := p.parseList()
	if label != nil {
		tree = newNode(relationNode, "approx", label, tree) // either side matches
	}
	if p.index < len(tokens) {
		p.abortOnToken("the end")
	}
	return tree
}

// parseOptionLabel parses the letter of an answer such as "(B) 12", or returns nil.
func (p *parser) parseOptionLabel() *node {
	letter, next := p.peekToken(1).text, p.peekToken(3)
	startsValue := next.kind != operatorToken || next.text == "frac" || next.text == "sqrt" || next.text == "-"
	if !p.isAtOperator("(") || len(letter) != 1 || letter < "A" || letter > "E" || p.peekToken(2).text != ")" || !startsValue {
		return nil
	}
	p.index += 3
	return newNode(symbolNode, letter)
}

// peekToken returns the token at offset from the current one, or the zero token.
func (p *parser) peekToken(offset int) token {
	if p.index+offset >= len(p.tokens) {
		return token{}
	}
	return p.tokens[p.index+offset]
}

func (p *parser) readToken() token {
	current := p.peekToken(0)
	p.index++
	return current
}

func (p *parser) isAtOperator(operators ...string) bool {
	return p.peekToken(0).kind == operatorToken && slices.Contains(operators, p.peekToken(0).text)
}

func (p *parser) consumeOperator(operators ...string) bool {
	isPresent := p.isAtOperator(operators...)
	if isPresent {
		p.index++
	}
	return isPresent
}

func (p *parser) requireOperator(operator string) {
	if !p.consumeOperator(operator) {
		p.abortOnToken(operator)
	}
}

func (p *parser) abortOnToken(expected string) {
	abortParsing("token %d: got %.20q, expected %s", p.index+1, p.peekToken(0).text, expected)
}

// parseList parses elements that commas, semicolons, "and" or "or" separate. A single element is returned unchanged.
func (p *parser) parseList() *node {
	elements, connective := p.parseElements()
	return newList(elements, connective)
}

func newList(elements []*node, connective string) *node {
	var expanded []*node
	for _, element := range elements {
		expanded = append(expanded, expandSigns(element)...)
	}
	if len(expanded) == 1 {
		return expanded[0]
	}
	return newNode(listNode, connective, expanded...)
}

func (p *parser) parseElements() (elements []*node, connective string) {
	connective = ","
	for {
		element := p.parseRelation()
		if len(elements) == 0 || !isDomainDeclaration(element) {
			elements = append(elements, element)
		}
		if !p.isAtOperator(",", ";", "and", "or") {
			return elements, connective
		}
		for p.isAtOperator(",", ";", "and", "or") {
			if p.readToken().text == "or" {
				connective = "or"
			}
		}
	}
}

// isDomainDeclaration reports whether n has the form "k ∈ ℤ" or "x ∈ ℝ".
func isDomainDeclaration(n *node) bool {
	return n.kind == relationNode && n.text == "in" && (n.args[1].text == "reals" || n.args[1].text == "integers")
}

func (p *parser) parseRelation() *node {
	first := p.parseRegion()
	left := first
	var links []*node
	for p.isAtOperator(relationOperators...) || p.peekToken(0).text == "in" {
		operator := p.readToken().text
		right := p.parseRegion()
		links = append(links, newNode(relationNode, operator, left, right))
		left = right
	}
	switch {
	case len(links) == 0:
		return first
	case len(links) == 1 && links[0].text == "approx" && first.isName() && first.hasVariables():
		return newNode(relationNode, "=", first, left)
	case len(links) == 1:
		return links[0]
	case matchAllNodes(links, (*node).isEquation) && matchAllNodes(links, (*node).isAssignment) && first.kind == symbolNode:
		return newNode(listNode, ",", mapNodes(links, func(link *node) *node { return newNode(relationNode, "=", link.args[0], left) })...)
	case matchAllNodes(links, (*node).isEquation) && (first.isName() || !left.hasVariables()):
		return newNode(relationNode, "=", first, left)
	case links[0].isEquation() && links[len(links)-1].text == "approx":
		return newNode(relationNode, "=", first, links[len(links)-1])
	}
	return newNode(chainNode, "", links...)
}

func (p *parser) parseRegion() *node {
	left := p.parseQuantity()
	for p.isAtOperator("cup", "cap", "setminus") {
		left = newNode(regionNode, p.readToken().text, left, p.parseQuantity())
	}
	return left
}

func (p *parser) parseQuantity() *node {
	if p.peekToken(0).kind == wordToken {
		return p.parsePhrase()
	}
	if quantity := p.parseLetterUnit(); quantity != nil {
		return quantity
	}
	value := p.parseSum()
	if p.isAtOperator(":") {
		terms := []*node{value}
		for p.consumeOperator(":") {
			terms = append(terms, p.parseSum())
		}
		value = newNode(ratioNode, "", terms...)
	}
	switch {
	case p.consumeOperator("over"):
		value = newCall("/", value, p.parseSum())
	case p.consumeOperator("choose"):
		value = newCall("binom", value, p.parseSum())
	case p.consumeOperator("pmod"):
		return newNode(quantityNode, "mod"+p.readGroupText(), value)
	}
	return p.parseUnit(value)
}

func (p *parser) parsePhrase() *node {
	var words []string
	for p.peekToken(0).kind == wordToken || p.peekToken(0).text == "a" || p.isAtOperator("-", "'") && p.peekToken(1).kind == wordToken {
		if word := p.readToken(); word.kind != operatorToken {
			words = append(words, strings.ToLower(word.text))
		}
	}
	phrase := strings.Join(words, " ")
	switch {
	case slices.Contains(numberWords, phrase):
		return newInteger(int64(slices.Index(numberWords, phrase)))
	case emptyPattern.MatchString(phrase):
		return newNode(setNode, "")
	case realsPattern.MatchString(phrase):
		return newNode(regionNode, "reals")
	case phrase == "dne":
		phrase = "does not exist"
	}
	return newNode(phraseNode, phrase)
}

func (p *parser) parseSum() *node {
	left := p.parseProduct()
	for p.isAtOperator("+", "-", "pm", "mp") {
		operator := p.readToken().text
		right := p.parseProduct()
		if operator == "-" && (right.kind == setNode || left.kind == regionNode) {
			left = newNode(regionNode, "setminus", left, right)
		} else {
			left = newCall(operator, left, right)
		}
	}
	return left
}

func (p *parser) parseProduct() *node {
	left := p.parseSignedOperand(p.parsePower)
	for {
		switch {
		case p.isAtOperator("*", "/", "mod") && p.peekToken(1).kind != wordToken:
			left = newCall(p.readToken().text, left, p.parseSignedOperand(p.parsePower))
		case p.isAtFactor():
			left = newCall("*", left, p.parsePower())
		default:
			return left
		}
	}
}

// isAtFactor reports whether the current token continues a product that has no operator.
func (p *parser) isAtFactor() bool {
	current := p.peekToken(0)
	switch current.kind {
	case symbolToken:
		return true
	case numberToken:
		previous := p.peekToken(-1)
		isExponent := p.index > 1 && p.peekToken(-2).text == "^"
		return previous.kind == operatorToken || isExponent || previous.text == "pi"
	case wordToken:
		return false
	}
	return isFunction(current.text) || current.text == "|" && !p.isInsideBars ||
		p.isAtOperator("(", "[", "{", "frac", "sqrt", "cbrt", "binom", "log", "lg", "lfloor", "lceil", "begin", "overline", "hat", "dot", "sum", "prod")
}

// parseSignedOperand parses any signs, and then an operand.
func (p *parser) parseSignedOperand(parseOperand func() *node) *node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		abortParsing("nesting: got over %d levels, expected fewer", maxDepth)
	}
	switch {
	case p.consumeOperator("+"):
		return p.parseSignedOperand(parseOperand)
	case p.consumeOperator("-"):
		return newCall("*", newInteger(-1), p.parseSignedOperand(parseOperand))
	case p.isAtOperator("pm", "mp"):
		return newCall(p.readToken().text, newInteger(0), p.parseSignedOperand(parseOperand))
	}
	return parseOperand()
}

func (p *parser) parsePower() *node {
	base := p.parseAtom()
	for {
		switch {
		case p.consumeOperator("^"):
			base = newCall("^", base, p.parseSignedOperand(p.parseExponent))
		case p.consumeOperator("!"):
			if p.consumeOperator("!") {
				base = newCall("!!", base)
			} else {
				base = newCall("!", base)
			}
		case p.isAtOperator("%", "degree") && p.peekToken(1).kind != wordToken:
			base = newNode(quantityNode, p.readToken().text, base)
		default:
			return base
		}
	}
}

// parseExponent parses the operand of "^", which associates to the right.
func (p *parser) parseExponent() *node {
	var exponent *node
	if p.peekToken(0).kind == numberToken {
		exponent = parseLiteral(p.readToken().text)
	} else {
		exponent = p.parseArgument()
	}
	if p.consumeOperator("^") {
		return newCall("^", exponent, p.parseSignedOperand(p.parseExponent))
	}
	return exponent
}
