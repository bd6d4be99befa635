package mathexpr

import (
	"cmp"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// unit is a multiple of a product of base units.
type unit struct {
	factor     *big.Rat
	dimensions [len(baseUnits)]int
}

// baseUnits has a letter for each dimension.
const baseUnits = "mgsNJWVAKCFzPl$oapTR"

// unitDefinitions has a row per unit: its base unit, its size in that unit, and its names.
const unitDefinitions = `m 1 m meter metre;m 1/100 cm centimeter centimetre;m 1/1000 mm millimeter millimetre;m 1000 km kilometer kilometre
m 1e-9 nm nanometer;m 30856775814913673 pc parsec;m 0.0254 in inch inches;m 0.3048 ft foot feet;m 0.9144 yd yard;m 1609.344 mi mile
g 1 g gram;g 1000 kg kilogram;g 1/1000 mg milligram;g 453.59237 lb pound;g 28.349523125 oz ounce
s 1 s sec second;s 1/1000 ms millisecond;s 60 min minute;s 3600 h hr hour;s 86400 day;s 604800 week;T 1 month;T 12 yr year
l 1 L liter litre;l 1/1000 mL ml milliliter;l 3.785411784 gal gallon;N 1 N newton;N 1000 kN;J 1 J joule;J 1000 kJ;J 1e-7 erg
J 1.602176634e-19 eV;J 1.602176634e-16 keV;J 1.602176634e-13 MeV;W 1 W watt;W 1000 kW;V 1 V volt;A 1 A ampere;K 1 K kelvin
C 1 C celsius;F 1 F fahrenheit;z 1 Hz hertz;z 1000 kHz;z 1e6 MHz;P 1 Pa pascal;P 1000 kPa;P 101325 atm;o 1 mol mole
$ 1 dollar;$ 1/100 cent;a 1 am AM;p 1 pm PM
m 1e-10 angstrom;m 1e-6 um micron micrometer;s 1e-6 us microsecond;R 1 ohm;R 1000 kohm`

var (
	unitsByName = buildUnits()
	// prefixedUnits has the SI multiples. Outside \text{…}, a name such as "Mg" or "pV" is a product instead.
	prefixedUnits = buildPrefixedUnits()
	unitAliases   = map[string]string{
		"percent": "%", "percentage": "%", "pct": "%", "per cent": "%", "degrees": "degree", "deg": "degree", "radians": "rad", "radian": "rad",
		"mph": "mi / h", "kph": "km / h",
	}
	scaleExponents = map[string]int64{"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "tenth": -1, "hundredth": -2, "thousandth": -3}
	directionWords = map[string]string{"increase": "increase", "gain": "increase", "profit": "increase", "decrease": "decrease", "loss": "decrease"}
	// operatorWords after a value change or withdraw it, so they are not part of a unit.
	operatorWords = newSet(`not no is are was if but than less more fewer plus minus over divided factorial root half third thirds quarter fourths
		fifths dozen least most below above under greater maybe perhaps wrong incorrect because since when the to so`)
	// greekUnitPattern matches a number and a final unit that has a Greek letter, as in "3\,\Omega".
	greekUnitPattern  = regexp.MustCompile(`(\d)(?:\s|\\[,; ]|~)*(?:\\Omega|\\mu\s*\\(?:mathrm|text)\{([A-Za-z])\})[\s$.]*$`)
	letterUnitPattern = regexp.MustCompile(`^(?:m(?:/s)?(?:\^[23])?|[gshLNJWVK])$`)
)

func buildUnits() map[string]unit {
	units := map[string]unit{}
	for row := range strings.FieldsFuncSeq(unitDefinitions, func(r rune) bool { return r == ';' || r == '\n' }) {
		fields := strings.Fields(row)
		var u unit
		u.factor, _ = new(big.Rat).SetString(fields[1])
		u.dimensions[strings.Index(baseUnits, fields[0])] = 1
		for _, name := range fields[2:] {
			units[name] = u
			if len(name) > 2 || name == "lb" || name == "hr" {
				units[name+"s"] = u
			}
		}
	}
	return units
}

func buildPrefixedUnits() map[string]unit {
	prefixes := map[string]string{"p": "1e-12", "n": "1e-9", "u": "1e-6", "m": "1e-3", "k": "1e3", "M": "1e6", "G": "1e9", "T": "1e12"}
	units := map[string]unit{}
	for symbol := range strings.FieldsSeq("m g s yr N J eV W V A Hz Pa mol pc ohm") {
		for prefix, multiple := range prefixes {
			factor, _ := new(big.Rat).SetString(multiple)
			units[prefix+symbol] = unit{factor.Mul(factor, unitsByName[symbol].factor), unitsByName[symbol].dimensions}
		}
	}
	return units
}

// replaceGreekUnit rewrites a final ohm sign or micro prefix in text with Latin letters.
func replaceGreekUnit(text string) string {
	match := greekUnitPattern.FindStringSubmatch(text)
	switch {
	case match == nil, match[2] == "" && strings.HasPrefix(match[0][1:], `\Omega`): // 2\Omega is a product
		return text
	case match[2] == "":
		return greekUnitPattern.ReplaceAllString(text, `${1}\text{ohm}`)
	}
	return greekUnitPattern.ReplaceAllString(text, `${1}\text{u${2}}`)
}

func isKnownUnit(name string) bool { return unitsByName[name].factor != nil || unitAliases[name] != "" }

// parseLetterUnit parses a number and a separate one-letter unit, as in "5 m", which may also be a product. It returns
// nil unless these are all of the remaining tokens.
func (p *parser) parseLetterUnit() *node {
	if p.peekToken(0).kind != numberToken || p.peekToken(1).kind != symbolToken || len(p.tokens)-p.index > 8 {
		return nil
	}
	var parts []string
	for _, t := range p.tokens[p.index+1:] {
		if t.text != "{" && t.text != "}" {
			parts = append(parts, t.text)
		}
	}
	isSeparate := p.peekToken(1).isSeparated || strings.Contains(p.peekToken(0).text, ".") && parts[0] == "m"
	if !isSeparate || !letterUnitPattern.MatchString(strings.Join(parts, "")) {
		return nil
	}
	return newNode(quantityNode, strings.Join(parts, " "), parseLiteral(p.peekToken(0).text), p.parseProduct())
}

// parseUnit returns value with the unit or noun phrase that follows it, if there is one.
func (p *parser) parseUnit(value *node) *node {
	if exponent, ok := scaleExponents[strings.TrimSuffix(strings.ToLower(p.peekToken(0).text), "s")]; ok {
		p.index++
		value = newCall("*", value, newCall("^", newInteger(10), newInteger(exponent)))
	}
	var parts []string
	for {
		current := p.peekToken(0)
		switch {
		case current.text == "in" && len(parts) == 0 && (p.peekToken(1).kind == symbolToken || p.peekToken(1).text == "(" || p.peekToken(1).text == "["):
			return value
		case current.kind == wordToken && operatorWords[strings.ToLower(current.text)], len(parts) > 12, len(parts) == 0 && (current.text == "squared" || current.text == "cubed"):
			p.abortOnToken("a unit")
		case current.kind == wordToken, p.isAtOperator("%", "degree"), len(parts) > 0 && (current.kind == symbolToken && isKnownUnit(current.text) ||
			p.isAtOperator("/", "*") && p.peekToken(1).kind >= symbolToken):
			parts = append(parts, p.readToken().text)
		case len(parts) > 0 && p.isAtOperator("/") && p.peekToken(1).text == "(": // J/(mol K)
			for p.index < len(p.tokens) && p.peekToken(-1).text != ")" {
				parts = append(parts, p.readToken().text)
			}
		case len(parts) > 0 && p.consumeOperator("^"):
			parts = append(parts, "^", p.readGroupText())
		case len(parts) > 0 && p.isAtOperator(".") && p.peekToken(1).kind == wordToken && parts[0] == "sq":
			p.index++
		case len(parts) == 0:
			return value
		default:
			name := strings.Join(parts, " ")
			if parts[0] == "%" {
				return newPercentage(value, parts[1:])
			}
			if alias, ok := unitAliases[name]; ok {
				name = alias
			}
			quantity := newNode(quantityNode, name, value)
			if _, isKnown := resolveUnit(name); !isKnown && !isDimensionless(quantity) && value.isName() && value.hasVariables() {
				p.abortOnToken("a unit") // as in "I cannot tell"
			}
			return quantity
		}
	}
}

// newPercentage returns value percent. Of the words that follow it, only a final direction, as in "5% loss", is retained.
func newPercentage(value *node, words []string) *node {
	percentage := newNode(quantityNode, "%", value)
	if len(words) > 0 && directionWords[words[len(words)-1]] != "" {
		return newNode(quantityNode, directionWords[words[len(words)-1]], percentage)
	}
	return percentage
}

// resolveUnit returns the unit with a name such as "km / h" or "square feet", if all of its parts are known.
func resolveUnit(name string) (result unit, ok bool) {
	result.factor = big.NewRat(1, 1)
	parts := strings.Fields(strings.NewReplacer("squared", "^ 2", "cubed", "^ 3").Replace(name))
	sign, exponent := 1, 1
	for i := 0; i < len(parts); i++ {
		switch parts[i] {
		case "*", "(", ")", "degree", "degrees":
			continue
		case "/", "per":
			sign = -1
			continue
		case "square", "sq":
			exponent = 2
			continue
		case "cubic":
			exponent = 3
			continue
		}
		part := cmp.Or(unitsByName[parts[i]], prefixedUnits[parts[i]])
		if i+2 < len(parts) && parts[i+1] == "^" {
			exponent, _ = strconv.Atoi(parts[i+2])
			i += 2
		}
		if part.factor == nil || exponent == 0 || exponent > 9 || exponent < -9 {
			return result, false
		}
		for j, dimension := range part.dimensions {
			result.dimensions[j] += dimension * sign * exponent
		}
		result.factor.Mul(result.factor, raiseToInteger(newExactNumber(part.factor), big.NewInt(int64(sign*exponent))).realPart)
		exponent = 1
		ok = true
	}
	return result, ok
}

// matchQuantities compares scalars of which at least one has a unit. A missing unit is taken to be the other's.
func (c *comparer) matchQuantities(expected, actual *node) bool {
	switch {
	case expected.kind != quantityNode:
		return c.matchNodes(expected, getMagnitude(actual, expected)) || isDimensionless(actual) && c.matchScalars(expected, actual)
	case actual.kind != quantityNode:
		return c.matchNodes(getMagnitude(expected, actual), actual) || isDimensionless(expected) && c.matchScalars(expected, actual)
	case expected.text == actual.text:
		return c.matchNodes(expected.args[0], actual.args[0])
	case expected.text == "%" && actual.args[0].text == "%":
		return c.matchNodes(expected, actual.args[0])
	case actual.text == "%" && expected.args[0].text == "%":
		return c.matchNodes(expected.args[0], actual)
	case isDimensionless(expected) && isDimensionless(actual):
		return expected.text != "%" && actual.text != "%" && c.matchScalars(expected, actual)
	}
	expectedUnit, isExpectedKnown := resolveUnit(expected.text)
	actualUnit, isActualKnown := resolveUnit(actual.text)
	if isExpectedKnown && isActualKnown {
		ratio := &node{value: new(big.Rat).Quo(actualUnit.factor, expectedUnit.factor)}
		converted := actual.args[0]
		if ratio.value.Cmp(big.NewRat(1, 1)) != 0 {
			converted = newNode(callNode, "*", converted, ratio)
		}
		return expectedUnit.dimensions == actualUnit.dimensions && c.matchNodes(expected.args[0], converted)
	}
	// Of two unknown units, one must contain the other's words, so "5 apples" matches "5 red apples" but "3 east" does not
	// match "3 northeast".
	expectedStem, actualStem := formatStems(expected.text), formatStems(actual.text)
	isCompatible := strings.Contains(expectedStem+" "+actualStem, "unit") ||
		!strings.ContainsAny(expectedStem+actualStem, "0123456789") && (strings.Contains(expectedStem, actualStem) || strings.Contains(actualStem, expectedStem))
	return isCompatible && c.matchNodes(expected.args[0], actual.args[0])
}

// formatStems returns the words of name without plural endings, each enclosed in spaces.
func formatStems(name string) string {
	return strings.NewReplacer("es ", " ", "s ", " ", "e ", " ").Replace(" " + name + " ")
}

func isDimensionless(quantity *node) bool {
	return quantity.text == "%" || quantity.text == "degree" || quantity.text == "rad"
}

// getMagnitude returns quantity without its unit or, if other has variables, "2 m" as a product.
func getMagnitude(quantity, other *node) *node {
	if other.hasVariables() {
		return quantity.getLastArg()
	}
	return quantity.args[0]
}
