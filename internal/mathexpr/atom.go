package mathexpr

import (
	"math/big"
	"slices"
	"strings"
)

// parseAtom parses a literal, a name, a bracketed group or a command with its arguments.
func (p *parser) parseAtom() *node {
	switch p.peekToken(0).kind {
	case numberToken:
		return p.parseNumber()
	case symbolToken:
		return p.parseSymbol(p.readToken().text)
	case wordToken:
		p.abortOnToken("a value")
	}
	name := p.readToken().text
	switch name {
	case "(", "[":
		return p.parseBrackets(name)
	case "{":
		return p.parseGroup()
	case `\{`:
		return p.parseSet()
	case "|":
		return newCall("abs", p.parseEnclosedExpression("|"))
	case "lfloor", "lceil":
		return newCall(name[1:], p.parseEnclosedExpression("r"+name[1:]))
	case "frac":
		return newCall("/", p.parseArgument(), p.parseArgument())
	case "binom":
		return newCall(name, p.parseArgument(), p.parseArgument())
	case "sqrt":
		degree := newInteger(2)
		if p.consumeOperator("[") {
			degree = p.parseEnclosedExpression("]")
		}
		return newCall("^", p.parseSignedOperand(p.parseAtom), newCall("/", newInteger(1), degree))
	case "cbrt":
		return newCall("^", p.parseSignedOperand(p.parseAtom), newCall("/", newInteger(1), newInteger(3)))
	case "overline", "hat", "dot":
		return p.parseSymbol(name + " " + p.readGroupText())
	case "emptyset":
		return newNode(setNode, "")
	case "mathbb":
		return p.parseNumberSet()
	case "begin":
		return p.parseEnvironment()
	case "sum", "prod":
		return p.parseSeries(name)
	}
	if !isFunction(name) && name != "log" && name != "lg" {
		p.index--
		p.abortOnToken("a value")
	}
	return p.parseFunction(name)
}

func (p *parser) parseNumberSet() *node {
	name := p.readGroupText()
	switch name {
	case "R":
		return newNode(regionNode, "reals")
	case "Z":
		return newNode(symbolNode, "integers")
	}
	return newNode(symbolNode, "mathbb "+name)
}

// parseEnclosedExpression parses a sum and its closing operator.
func (p *parser) parseEnclosedExpression(closing string) *node {
	wasInside := p.isInsideBars
	p.isInsideBars = closing == "|"
	content := p.parseSum()
	p.isInsideBars = wasInside
	p.requireOperator(closing)
	return content
}

// parseArgument parses the argument of a LaTeX command, which without braces is one character.
func (p *parser) parseArgument() *node {
	current := p.peekToken(0)
	switch {
	case current.kind == symbolToken:
		return newNode(symbolNode, p.readToken().text)
	case current.kind == numberToken && len(current.text) > 1:
		p.tokens[p.index].text = current.text[1:]
		return parseLiteral(current.text[:1])
	case current.kind == numberToken:
		return parseLiteral(p.readToken().text)
	}
	return p.parseSignedOperand(p.parseAtom)
}

// readGroupText returns the text of the next token, or of the tokens in the next braces.
func (p *parser) readGroupText() string {
	var text strings.Builder
	for depth := 0; p.index < len(p.tokens); {
		switch current := p.readToken().text; current {
		case "{":
			depth++
		case "}":
			depth--
		default:
			text.WriteString(current)
		}
		if depth <= 0 {
			return text.String()
		}
	}
	p.abortOnToken("an argument")
	return ""
}

// parseLiteral parses a decimal, which may have an exponent or repeating digits.
func parseLiteral(text string) *node {
	fixed, marked, isRepeating := strings.Cut(text, `\`)
	if isRepeating {
		period := strings.Join(strings.FieldsFunc(marked, func(r rune) bool { return r < '0' || r > '9' }), "")
		_, decimals, _ := strings.Cut(fixed, ".")
		denominator := strings.Repeat("9", len(period)) + strings.Repeat("0", len(decimals))
		return newCall("+", parseLiteral(fixed+"0"), newCall("/", parseLiteral(period), parseLiteral(denominator)))
	}
	if mantissa, exponent, found := strings.Cut(strings.ToLower(text), "e"); found {
		return newCall("*", parseLiteral(mantissa), newCall("^", newInteger(10), parseLiteral(exponent)))
	}
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		abortParsing("number: got %.20q, expected a decimal", text)
	}
	return &node{text: text, value: value}
}

// parseNumber parses a literal, a mixed number or a numeral with its base.
func (p *parser) parseNumber() *node {
	text := p.readToken().text
	whole := parseLiteral(text)
	if p.consumeOperator("_") {
		return newNode(quantityNode, "base"+p.readGroupText(), whole)
	}
	start := p.index
	var fraction *node
	switch {
	case strings.Contains(text, "."):
	case p.peekToken(0).kind == numberToken && p.peekToken(1).text == "/" && p.peekToken(2).kind == numberToken:
		fraction = newCall("/", parseLiteral(p.peekToken(0).text), parseLiteral(p.peekToken(2).text))
		p.index += 3
	case p.isAtOperator("frac") && p.isAtLiteralArguments():
		fraction = p.parseAtom()
		if !isProperFraction(fraction) {
			return newCall("*", whole, fraction)
		}
	}
	if fraction == nil || !isProperFraction(fraction) {
		p.index = start
		return whole
	}
	return newCall("+", whole, fraction)
}

// isAtLiteralArguments reports whether the current \frac has two literals as arguments, and no exponent.
func (p *parser) isAtLiteralArguments() bool {
	offset := 1
	for count := 0; count < 2; count++ {
		switch current := p.peekToken(offset); {
		case current.kind == numberToken:
			count += min(len(current.text)-1, 1)
			offset++
		case current.text == "{" && p.peekToken(offset+1).kind == numberToken && p.peekToken(offset+2).text == "}":
			offset += 3
		default:
			return false
		}
	}
	return p.peekToken(offset).text != "^"
}

func isProperFraction(n *node) bool {
	isInteger := func(arg *node) bool { return arg.kind == numberNode && arg.value.IsInt() }
	return matchAllNodes(n.args, isInteger) && n.args[0].value.Cmp(n.args[1].value) < 0
}

// parseSymbol parses the subscript, primes and simple arguments that are part of a name, as in a_1 and f'(x).
func (p *parser) parseSymbol(name string) *node {
	if p.consumeOperator("_") {
		name += "_" + p.readGroupText()
	}
	for p.consumeOperator("'") {
		name += "'"
	}
	symbol := newNode(symbolNode, name)
	arguments := ""
	for offset := 1; symbol.isVariable() && p.isAtOperator("(") && p.peekToken(offset).kind != operatorToken; offset += 2 {
		separator := p.peekToken(offset + 1).text
		arguments += p.peekToken(offset).text + separator
		if separator == ")" {
			p.index += offset + 2
			return newNode(symbolNode, name+"("+arguments)
		}
		if separator != "," {
			break
		}
	}
	return symbol
}

// parseBrackets parses a parenthesized expression, a tuple, an interval, or a matrix as nested lists.
func (p *parser) parseBrackets(opening string) *node {
	wasInside := p.isInsideBars
	p.isInsideBars = false
	elements, _ := p.parseElements()
	p.isInsideBars = wasInside
	if !p.isAtOperator(")", "]") {
		p.abortOnToken("a closing bracket")
	}
	brackets := opening + p.readToken().text
	isMatched := brackets == "()" || brackets == "[]"
	isRow := func(n *node) bool {
		return n.kind == tupleNode && n.text == "[]" && len(n.args) == len(elements[0].args)
	}
	switch {
	case !isMatched && len(elements) != 2:
		abortParsing("interval: got %d endpoints, expected 2", len(elements))
	case len(elements) == 1:
		return elements[0]
	case brackets == "[]" && matchAllNodes(elements, isRow):
		return buildMatrix(len(elements), len(elements[0].args), func(i, j int) *node { return elements[i].args[j] })
	}
	return newNode(tupleNode, brackets, elements...)
}

// parseGroup parses the content of LaTeX's invisible braces.
func (p *parser) parseGroup() *node {
	if p.consumeOperator("}") {
		return newNode(setNode, "")
	}
	elements, connective := p.parseElements()
	p.requireOperator("}")
	if len(elements) == 1 {
		return elements[0] // any ± belongs to the enclosing expression
	}
	return newList(elements, connective)
}

// parseSet parses a set, by its elements or by a condition.
func (p *parser) parseSet() *node {
	if p.consumeOperator(`\}`) {
		return newNode(setNode, "")
	}
	start := p.index
	variable := p.readToken()
	if p.consumeOperator("in") && p.consumeOperator("mathbb") && p.readGroupText() != "R" {
		p.abortOnToken("a subset of the real numbers")
	}
	if variable.kind == symbolToken && p.consumeOperator("|", "mid", ":") {
		condition := p.parseList()
		p.requireOperator(`\}`)
		return newNode(regionNode, "where", condition)
	}
	p.index = start
	content := p.parseList()
	p.requireOperator(`\}`)
	if content.kind == listNode {
		return newNode(setNode, "", content.args...)
	}
	return newNode(setNode, "", content)
}

// parseEnvironment parses a matrix, or a system of relations.
func (p *parser) parseEnvironment() *node {
	name := p.readToken().text
	isSystem := slices.Contains([]string{"cases", "aligned", "align", "gathered"}, name)
	if !isSystem && !slices.Contains([]string{"matrix", "pmatrix", "bmatrix", "Bmatrix", "smallmatrix", "array"}, name) {
		abortParsing("environment: got %.20q, expected a matrix or a system", name)
	}
	var rows []*node
	for !p.consumeOperator("end") {
		row := []*node{p.parseRelation()}
		for p.consumeOperator("&") {
			if p.consumeOperator("=") {
				row[0] = newNode(relationNode, "=", row[0], p.parseSum())
			} else {
				row = append(row, p.parseRelation())
			}
		}
		if len(rows) > 0 && len(row) != len(rows[0].args) {
			abortParsing("row: got %d entries, expected %d", len(row), len(rows[0].args))
		}
		rows = append(rows, newNode(tupleNode, "()", row...))
		p.consumeOperator(",")
		if !p.isAtOperator("end") {
			p.requireOperator(`\\`)
		}
	}
	p.requireOperator(name)
	if len(rows) == 0 {
		abortParsing("%s: got no rows, expected at least one", name)
	}
	if isSystem && len(rows[0].args) == 1 {
		return newList(mapNodes(rows, (*node).getLastArg), ",")
	}
	return newNode(matrixNode, "", rows...)
}

// parseSeries parses the index, bounds and term of a sum or product.
func (p *parser) parseSeries(name string) *node {
	p.requireOperator("_")
	start := p.parseArgument()
	if !start.isEquation() || start.args[0].kind != symbolNode {
		p.abortOnToken("an index and its first value")
	}
	p.requireOperator("^")
	return newCall(name, start.args[0], start.args[1], p.parseArgument(), p.parseSignedOperand(p.parseProduct))
}

// parseFunction parses the base, exponent and arguments of a named function.
func (p *parser) parseFunction(name string) *node {
	var base, exponent *node
	if name == "log" || name == "lg" {
		name = "ln"
		base = newInteger(10)
		if p.peekToken(0).kind == numberToken && !p.peekToken(0).isSeparated && p.peekToken(1).text == "(" { // log2(x)
			base = parseLiteral(p.readToken().text)
		}
	}
	if base != nil && p.consumeOperator("_") {
		if p.peekToken(0).kind == numberToken && (p.peekToken(1).isSeparated || p.peekToken(1).text == "(") {
			base = parseLiteral(p.readToken().text)
		} else {
			base = p.parseArgument()
		}
	}
	if p.consumeOperator("^") {
		exponent = p.parseArgument()
		if isFunction("arc"+name) && exponent.isIdenticalTo(newCall("*", newInteger(-1), newInteger(1))) {
			name = "arc" + name
			exponent = nil
		}
	}
	result := newCall(name, p.parseFunctionArguments()...)
	if base != nil {
		result = newCall("/", result, newCall("ln", base))
	}
	if exponent != nil {
		result = newCall("^", result, exponent)
	}
	return result
}

// parseFunctionArguments parses a bracketed list, or else a product such as the "2x" of "sin 2x cos x".
func (p *parser) parseFunctionArguments() []*node {
	if p.isAtOperator("(") {
		argument := p.parseSignedOperand(p.parseAtom)
		if argument.kind == tupleNode {
			return argument.args
		}
		return []*node{argument}
	}
	argument := p.parseSignedOperand(p.parsePower)
	for p.peekToken(0).kind == symbolToken {
		argument = newCall("*", argument, p.parsePower())
	}
	return []*node{argument}
}
