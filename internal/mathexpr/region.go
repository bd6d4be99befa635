package mathexpr

import (
	"slices"
)

// A region is a subset of the real line, written with intervals, set operations or inequalities. Two regions are
// compared by their membership at test points: at, beside and between all of their endpoints.

func isInequality(n *node) bool {
	return n.kind == relationNode && n.text != "=" && reversedOperators[n.text] != ""
}

// isRegion reports whether n can only be a region, unlike (1, 2), which may be a point.
func isRegion(n *node) bool {
	return n.containsNode(func(part *node) bool { return part.kind == regionNode || isInequality(part) })
}

// appendSubjects appends the variables of the relations in n that names lacks.
func appendSubjects(names []string, n *node) []string {
	if n.kind == relationNode && (n.text == "in" || n.text == "=" && !n.args[1].isScalar()) {
		return appendSubjects(names, n.args[1])
	}
	if n.kind == relationNode {
		return n.appendVariables(names)
	}
	for _, arg := range n.args {
		names = appendSubjects(names, arg)
	}
	return names
}

// matchRegions reports whether expected and actual are the same region of one variable. Other variables are sampled.
func (c *comparer) matchRegions(expected, actual *node) bool {
	subjects := appendSubjects(appendSubjects(nil, expected), actual)
	for _, side := range []*node{expected, actual} {
		if len(subjects) > 1 && appendSubjects(nil, side) == nil {
			parameters := side.appendVariables(nil)
			subjects = slices.DeleteFunc(subjects, func(name string) bool { return slices.Contains(parameters, name) })
		}
	}
	if len(subjects) > 1 {
		return false
	}
	subject := append(subjects, "")[0]
	hasMembers := false
	match := func() bool {
		points := c.buildTestPoints(subject, expected, actual)
		membership := c.testMembership(expected, subject, points)
		hasMembers = hasMembers || slices.Contains(membership, true)
		return slices.Equal(membership, c.testMembership(actual, subject, points))
	}
	if len(actual.appendVariables(expected.appendVariables([]string{subject}))) > 1 {
		return c.matchAtSamples(match) && hasMembers
	}
	isEqual := false
	c.evaluateAtSample(0, false, func() { isEqual = match() })
	return isEqual && hasMembers
}

func (c *comparer) buildTestPoints(subject string, regions ...*node) []number {
	endpoints := []number{newFraction(0, 1), newFraction(1_000_003, 1), newFraction(-1_000_003, 1)}
	for _, region := range regions {
		endpoints = c.appendEndpoints(endpoints, region, subject)
	}
	slices.SortFunc(endpoints, func(a, b number) int { return a.realPart.Cmp(b.realPart) })
	endpoints = slices.CompactFunc(endpoints, func(a, b number) bool { return a.realPart.Cmp(b.realPart) == 0 })
	offset := newFraction(1, 1<<30)
	var points []number
	for i, endpoint := range endpoints {
		points = append(points, endpoint, addNumbers(endpoint, offset), subtractNumbers(endpoint, offset))
		if i > 0 {
			points = append(points, multiplyNumbers(addNumbers(endpoint, endpoints[i-1]), newFraction(1, 2)))
		}
	}
	return points
}

// appendEndpoints appends the value of each largest finite scalar in n that does not contain subject, and its negative.
func (c *comparer) appendEndpoints(endpoints []number, n *node, subject string) []number {
	isExcluded := func(part *node) bool {
		return part.kind == symbolNode && (part.text == subject || part.text == "infty")
	}
	if n.isScalar() && !n.containsNode(isExcluded) {
		value := c.evaluateNode(n)
		return append(endpoints, value, negateNumber(value))
	}
	for _, arg := range n.args {
		endpoints = c.appendEndpoints(endpoints, arg, subject)
	}
	return endpoints
}

// testMembership reports for each of points whether region contains it.
func (c *comparer) testMembership(region *node, subject string, points []number) []bool {
	combineArgs := func(combine func(a, b bool) bool) []bool {
		result := make([]bool, len(points))
		for i, arg := range region.args {
			for j, isMember := range c.testMembership(arg, subject, points) {
				result[j] = i == 0 && isMember || i > 0 && combine(result[j], isMember)
			}
		}
		return result
	}
	intersect := func(a, b bool) bool { return a && b }
	switch {
	case region.kind == relationNode && (region.text == "in" || region.text == "=" && !region.args[1].isScalar()):
		return c.testMembership(region.args[1], subject, points)
	case region.kind == chainNode, region.kind == regionNode && region.text == "cap":
		return combineArgs(intersect)
	case region.kind == regionNode && region.text == "setminus":
		return combineArgs(func(a, b bool) bool { return a && !b })
	case region.kind == listNode && region.text == "," && matchAllNodes(region.args, isRegion):
		// "x > 0 and x < 1" is an intersection, but "x < 0 and x > 1" lists the parts of a union.
		if intersection := combineArgs(intersect); slices.Contains(intersection, true) {
			return intersection
		}
	case region.kind == setNode && !matchAllNodes(region.args, (*node).isScalar):
		panic(failure{errUndefined})
	}
	if region.isCollection() || region.kind == regionNode && region.text != "reals" {
		return combineArgs(func(a, b bool) bool { return a || b })
	}
	membership := make([]bool, len(points))
	for i, point := range points {
		c.addCost(operationCost)
		membership[i] = c.containsPoint(region, subject, point)
	}
	return membership
}

// containsPoint tests point against an interval, a relation, a single value or the real line.
func (c *comparer) containsPoint(region *node, subject string, point number) bool {
	compareTo := func(n *node) int { return subtractNumbers(point, c.evaluateNode(n)).getSign() }
	switch {
	case region.kind == regionNode:
		return true
	case region.kind == tupleNode && len(region.args) == 2:
		if subtractNumbers(c.evaluateNode(region.args[0]), c.evaluateNode(region.args[1])).getSign() > 0 {
			panic(failure{errUndefined})
		}
		low, high := compareTo(region.args[0]), compareTo(region.args[1])
		return (low > 0 || low == 0 && region.text[0] == '[') && (high < 0 || high == 0 && region.text[1] == ']')
	case region.kind != relationNode:
		return compareTo(region) == 0
	}
	sign := evaluateWithBinding(c, subject, point, func() int { return c.evaluateDifference(region).getSign() })
	return slices.Contains([][]string{{"<", "<=", "!="}, {"=", "<=", ">="}, {">", ">=", "!="}}[sign+1], region.text)
}
