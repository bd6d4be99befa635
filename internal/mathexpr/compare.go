package mathexpr

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	minMatchCount    = 3   // of sample points, for expressions with variables
	minRoundedDigits = 6   // the significant decimal places from which a decimal represents the values that round to it
	maxLogError      = -30 // the relative error above which a value is too imprecise to compare
	// The range of breakpoints that need further sample points. The usual points cover smaller ones.
	minBreakpointScale, maxBreakpointScale = 6, 1e12
)

// matchNodes reports whether actual is the answer expected.
func (c *comparer) matchNodes(expected, actual *node) bool {
	c.addCost(operationCost + min(expected.size, actual.size))
	switch {
	case expected.isIdenticalTo(actual):
		return true
	case expected.kind == relationNode && expected.text == "approx":
		return c.matchNodes(expected.args[0], actual) || c.matchNodes(expected.args[1], actual)
	case actual.kind == relationNode && actual.text == "approx":
		return c.matchNodes(expected, actual.args[0]) || c.matchNodes(expected, actual.args[1])
	case (isRegion(expected) || isRegion(actual)) && c.matchRegions(expected, actual):
		return true
	case expected.isCollection() || actual.isCollection():
		return c.matchCollections(expected, actual)
	case expected.kind == relationNode && actual.kind == relationNode && expected.text != "in" && actual.text != "in":
		return c.matchRelations(expected, actual)
	case expected.kind == relationNode && expected.text == "in":
		return c.matchNodes(expected.args[1], actual)
	case actual.kind == relationNode && actual.text == "in":
		return c.matchNodes(expected, actual.args[1])
	case expected.isEquation():
		return (expected.isAssignment() || !expected.args[0].hasVariables() && !expected.args[1].hasVariables()) && c.matchNodes(expected.args[1], actual)
	case actual.isEquation():
		isZero := actual.args[1].isIdenticalTo(newInteger(0))
		return (actual.isAssignment() || !isZero || !actual.hasVariables()) && c.matchNodes(expected, actual.args[1])
	case expected.kind == quantityNode || actual.kind == quantityNode:
		return c.matchQuantities(expected, actual)
	case expected.kind == ratioNode && actual.kind == ratioNode:
		return c.matchRatios(expected, actual)
	case isLetterSequence(expected) && isLetterSequence(actual): // identical sequences matched above
		return false
	case expected.isScalar() && actual.isScalar():
		return c.matchScalars(expected, actual)
	case expected.kind == phraseNode || actual.kind == phraseNode:
		return strings.EqualFold(joinLetters(expected), joinLetters(actual))
	case expected.kind == chainNode && actual.kind == chainNode:
		return c.matchUnorderedElements(expected.args, actual.args)
	case expected.kind != actual.kind:
		expectedEntries := getVectorEntries(expected)
		return expectedEntries != nil && c.matchOrderedElements(expectedEntries, getVectorEntries(actual))
	}
	return (expected.text == actual.text || expected.kind == tupleNode && len(expected.args) > 2) && c.matchOrderedElements(expected.args, actual.args)
}

// joinLetters returns the text of a phrase, or of a short word that was parsed as a product.
func joinLetters(n *node) string {
	switch {
	case n.kind == phraseNode, n.kind == symbolNode:
		return strings.ReplaceAll(n.text, " ", "")
	case n.kind == callNode && n.text == "*":
		return joinLetters(n.args[0]) + joinLetters(n.args[1])
	}
	return "?"
}

var letterSequencePattern = regexp.MustCompile(`^[A-Z]{3,}$`)

// isLetterSequence reports whether n is three or more capital letters, such as the ordering "CAB", and so not a product.
func isLetterSequence(n *node) bool {
	return n.kind == callNode && letterSequencePattern.MatchString(joinLetters(n))
}

// getVectorEntries returns the entries of a tuple, or of a matrix with one row or column, or else nil.
func getVectorEntries(n *node) []*node {
	switch {
	case n.kind == tupleNode && (n.text == "()" || n.text == "[]"):
		return n.args
	case n.kind == matrixNode && len(n.args) == 1:
		return n.args[0].args
	case n.kind == matrixNode && n.countColumns() == 1:
		return mapNodes(n.args, (*node).getLastArg)
	}
	return nil
}

func (c *comparer) matchOrderedElements(expected, actual []*node) bool {
	return slices.EqualFunc(expected, actual, c.matchNodes)
}

// matchUnorderedElements compares two multisets.
func (c *comparer) matchUnorderedElements(expected, actual []*node) bool {
	remaining := slices.Clone(actual)
	for _, element := range expected {
		index := slices.IndexFunc(remaining, func(candidate *node) bool { return c.matchNodes(element, candidate) })
		if index < 0 {
			return false
		}
		remaining = slices.Delete(remaining, index, index+1)
	}
	return len(remaining) == 0
}

// matchCollections compares two nodes of which at least one is a list or a set.
func (c *comparer) matchCollections(expected, actual *node) bool {
	isBareTuple := func(n *node) bool { return n.kind == listNode && n.text == "," && groupSolutions(n.args) == nil }
	switch {
	case (isBareTuple(expected) && actual.text == "()" || isBareTuple(actual) && expected.text == "()") && c.matchOrderedElements(expected.args, actual.args):
		return true
	case expected.kind == relationNode && expected.args[1].isCollection() && expected.args[0].isName() && (expected.text == "in" || expected.text == "="):
		return c.matchNodes(expected.args[1], actual)
	case actual.kind == relationNode && actual.args[1].isCollection() && actual.args[0].isName() && (actual.text == "in" || actual.text == "="):
		return c.matchNodes(expected, actual.args[1])
	}
	expectedElements, actualElements := getElements(expected), getElements(actual)
	expectedSolutions, actualSolutions := groupSolutions(expectedElements), groupSolutions(actualElements)
	switch {
	case expectedSolutions != nil && actualSolutions != nil:
		return c.matchUnorderedElements(mapNodes(expectedSolutions, sortByName), mapNodes(actualSolutions, sortByName))
	case expectedSolutions != nil:
		return c.matchUnorderedElements(expectedSolutions, actualElements) || c.matchOrderedElements(expectedElements, actualElements)
	case actualSolutions != nil:
		return c.matchUnorderedElements(expectedElements, actualSolutions) || c.matchOrderedElements(expectedElements, actualElements)
	case expected.kind == setNode && actual.kind == setNode, len(expectedElements) == 1, len(actualElements) > 0 && actualElements[0].kind == tupleNode:
		// Only a list of several scalars, such as roots, has multiplicities.
		expectedElements, actualElements = c.removeDuplicates(expectedElements), c.removeDuplicates(actualElements)
	}
	return len(expectedElements) == len(actualElements) && c.matchUnorderedElements(expectedElements, actualElements)
}

func (c *comparer) removeDuplicates(elements []*node) (distinct []*node) {
	for _, element := range elements {
		if !slices.ContainsFunc(distinct, func(other *node) bool { return c.matchNodes(element, other) }) {
			distinct = append(distinct, element)
		}
	}
	return distinct
}

// getElements returns the elements of a collection, or else n. The equation (x, y) = (1, 2) has two.
func getElements(n *node) []*node {
	switch {
	case n.isCollection():
		return n.args
	case n.isAssignment() && n.args[0].kind == tupleNode && n.args[1].kind == tupleNode && len(n.args[0].args) == len(n.args[1].args):
		var assignments []*node
		for i, name := range n.args[0].args {
			assignments = append(assignments, newNode(relationNode, "=", name, n.args[1].args[i]))
		}
		return assignments
	}
	return []*node{n}
}

// groupSolutions returns a tuple per solution of "x = 1, y = 2; x = 3, y = 4". It returns nil unless elements assign
// to several variables in order. Numbered roots, such as x_1 and x_2, have no order and are not grouped.
func groupSolutions(elements []*node) (solutions []*node) {
	var stems []string
	for _, element := range elements {
		if !element.isEquation() || element.args[0].kind != symbolNode {
			return nil
		}
		if stem := strings.TrimRight(element.args[0].text, "0123456789"); !slices.Contains(stems, stem) {
			stems = append(stems, stem)
		}
	}
	if len(stems) < 2 || len(elements)%len(stems) != 0 {
		return nil
	}
	for solution := range slices.Chunk(elements, len(stems)) {
		tuple := newNode(tupleNode, "()", solution...)
		if sorted := strings.Join(slices.Sorted(slices.Values(stems)), ""); strings.HasPrefix("xyz", sorted) || strings.HasPrefix("abcd", sorted) {
			tuple = sortByName(tuple) // these names have a conventional order
		}
		solutions = append(solutions, tuple)
	}
	return solutions
}

func sortByName(solution *node) *node {
	compareNames := func(a, b *node) int { return strings.Compare(a.args[0].text, b.args[0].text) }
	return newNode(tupleNode, "()", slices.SortedFunc(slices.Values(solution.args), compareNames)...)
}

// matchRatios compares ratios up to a common factor, and times of day such as 4:30 term by term.
func (c *comparer) matchRatios(expected, actual *node) bool {
	isTime := func(n *node) bool {
		return len(n.args) == 2 && n.args[1].kind == numberNode && len(n.args[1].text) == 2
	}
	if len(expected.args) != len(actual.args) || isTime(expected) && isTime(actual) {
		return c.matchOrderedElements(expected.args, actual.args)
	}
	divideByLast := func(n *node) []*node {
		return mapNodes(n.args, func(term *node) *node { return newNode(callNode, "/", term, n.getLastArg()) })
	}
	return c.matchOrderedElements(divideByLast(expected), divideByLast(actual))
}

var reversedOperators = map[string]string{"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// matchRelations reports whether one relation is the other, rearranged or multiplied by a constant.
func (c *comparer) matchRelations(expected, actual *node) bool {
	isSame, isReversed := expected.text == actual.text, expected.text == reversedOperators[actual.text]
	if isSame && c.matchOrderedElements(expected.args, actual.args) {
		return true
	}
	hasUnit := func(n *node) bool { return n.kind == quantityNode && !isDimensionless(n) } // which evaluation ignores
	if !isSame && !isReversed || !expected.hasVariables() || expected.containsNode(hasUnit) && actual.containsNode(hasUnit) {
		return false
	}
	var factor *number
	return c.matchAtSamples(func() bool {
		current := divideNumbers(c.evaluateDifference(expected), c.evaluateDifference(actual))
		if factor == nil {
			factor = &current
		}
		hasValidSign := isSame && isReversed || isSame == (current.getSign() > 0)
		return !current.isZero() && hasValidSign && matchNumbers(*factor, current)
	})
}

func (c *comparer) evaluateDifference(relation *node) number {
	return subtractNumbers(c.evaluateNode(relation.args[0]), c.evaluateNode(relation.args[1]))
}

// matchAtSamples reports whether match is true at every sample point in the real domain, and at minMatchCount points.
func (c *comparer) matchAtSamples(match func() bool) bool {
	matchCount := 0
	for index := range sampleCount {
		isEqual := false
		if !c.evaluateAtSample(index, true, func() { isEqual = match() }) {
			continue
		}
		if isEqual {
			matchCount++
		} else if !c.isOutsideDomain {
			return false
		}
	}
	return matchCount >= minMatchCount
}

// differsAtScale reports whether match fails at a sample point of magnitude up to a few times scale.
func (c *comparer) differsAtScale(scale int64, match func() bool) bool {
	if scale < minBreakpointScale {
		return false
	}
	c.sampleScale = scale
	defer func() { c.sampleScale = 0 }()
	for index := range sampleCount {
		isEqual := false
		if c.evaluateAtSample(index, true, func() { isEqual = match() }) && !isEqual && !c.isOutsideDomain {
			return true
		}
	}
	return false
}

var piecewiseFunctions = newSet("abs floor ceil min max mod")

// findBreakpointScale returns the largest literal in an argument of a piecewise function, such as 2024 in min(n, 2024).
func findBreakpointScale(n *node, isInArgument bool) (scale int64) {
	if n.kind == numberNode && isInArgument {
		value, _ := n.value.Float64()
		return int64(min(value, maxBreakpointScale))
	}
	for _, arg := range n.args {
		scale = max(scale, findBreakpointScale(arg, isInArgument || n.kind == callNode && piecewiseFunctions[n.text]))
	}
	return scale
}

func (c *comparer) matchScalars(expected, actual *node) bool {
	if expected.hasVariables() || actual.hasVariables() {
		match := func() bool { return matchNumbers(c.evaluateNode(expected), c.evaluateNode(actual)) }
		return c.matchAtSamples(match) && !c.differsAtScale(max(findBreakpointScale(expected, false), findBreakpointScale(actual, false)), match)
	}
	isEqual := false
	c.evaluateAtSample(0, false, func() {
		a, b := c.evaluateNode(expected), c.evaluateNode(actual)
		logLimit := max(math.Log2(c.tolerance.Absolute), math.Log2(c.tolerance.Relative)+a.getLogMagnitude()) + 1e-12
		if expected.containsNode(isDecimal) != actual.containsNode(isDecimal) {
			logLimit = max(logLimit, getLogRoundingError(expected), getLogRoundingError(actual))
		}
		isEqual = matchNumbers(a, b) || subtractNumbers(a, b).getLogMagnitude() <= logLimit && (c.tolerance != Tolerance{} || a.toInteger() == nil && b.toInteger() == nil)
	})
	return isEqual
}

func isDecimal(n *node) bool { return n.kind == numberNode && strings.Contains(n.text, ".") }

// getLogRoundingError returns the base-2 logarithm of half a unit in the last place of a decimal literal that has at
// least minRoundedDigits significant decimal places, or else -Inf.
func getLogRoundingError(n *node) float64 {
	if n.kind == callNode && n.text == "*" && n.args[0].isIdenticalTo(newInteger(-1)) {
		n = n.args[1]
	}
	_, decimals, _ := strings.Cut(n.text, ".")
	if !isDecimal(n) || min(len(decimals), len(strings.TrimLeft(n.text, "0."))) < minRoundedDigits {
		return math.Inf(-1)
	}
	return -1 - float64(len(decimals))*math.Log2(10)
}

// matchNumbers reports whether a and b are equal within their errors. It aborts if the errors are too large to decide.
func matchNumbers(a, b number) bool {
	difference := subtractNumbers(a, b)
	if !difference.isZero() {
		return false
	}
	if difference.logError > max(0, min(a.getLogMagnitude(), b.getLogMagnitude()))+maxLogError {
		panic(failure{ErrLimit})
	}
	return true
}
