package mathexpr

import (
	"math/big"
	"slices"
)

// node is a syntax tree. The meaning of text and args depends on kind.
type node struct {
	kind  nodeKind
	text  string
	args  []*node
	value *big.Rat // of a numberNode
	size  int      // the number of descendants
}

type nodeKind uint8

const (
	numberNode   nodeKind = iota // text is the literal
	symbolNode                   // a variable or constant
	callNode                     // text is the operator or function
	quantityNode                 // text is the unit; args are the magnitude and, for "2 m", the product
	ratioNode                    // a:b:c
	phraseNode                   // text is lower-case words
	relationNode                 // text is the operator between two args
	chainNode                    // a < b < c; args are relationNodes
	listNode                     // unordered and without brackets; text is "or" or ","
	setNode                      // in braces
	tupleNode                    // or an interval; text is the two brackets
	matrixNode                   // args are tupleNodes, one per row
	regionNode                   // text is "cup", "cap", "setminus", "reals" or "where"
)

func newNode(kind nodeKind, text string, args ...*node) *node {
	n := &node{kind: kind, text: text, args: args}
	for _, arg := range args {
		n.size += arg.size + 1
	}
	if n.size > maxNodes {
		abortParsing("expression: got over %d nodes, expected fewer", maxNodes)
	}
	return n
}

func newInteger(value int64) *node { return &node{value: big.NewRat(value, 1)} }

// newCall returns the application of an operator or function. Arithmetic on matrices yields a matrix.
func newCall(name string, args ...*node) *node {
	if len(args) != 2 || args[0].kind != matrixNode && args[1].kind != matrixNode {
		return newNode(callNode, name, args...)
	}
	left, right := args[0], args[1]
	isPair := left.kind == right.kind
	switch {
	case isPair && (name == "+" || name == "-") && len(left.args) == len(right.args) && left.countColumns() == right.countColumns():
		return buildMatrix(len(left.args), left.countColumns(), func(i, j int) *node { return newCall(name, left.getEntry(i, j), right.getEntry(i, j)) })
	case isPair && name == "*" && left.countColumns() == len(right.args):
		return buildMatrix(len(left.args), right.countColumns(), func(i, j int) *node {
			sum := newInteger(0)
			for k := range right.args {
				sum = newCall("+", sum, newCall("*", left.getEntry(i, k), right.getEntry(k, j)))
			}
			return sum
		})
	case !isPair && left.kind == matrixNode && (name == "*" || name == "/"):
		return buildMatrix(len(left.args), left.countColumns(), func(i, j int) *node { return newCall(name, left.getEntry(i, j), right) })
	case !isPair && name == "*":
		return newCall(name, right, left)
	case name == "^" && right.kind == symbolNode && right.text == "T":
		return buildMatrix(left.countColumns(), len(left.args), func(i, j int) *node { return left.getEntry(j, i) })
	}
	abortParsing("matrix operator: got %q, expected a sum, product or transpose of matching dimensions", name)
	return nil
}

func buildMatrix(rowCount, columnCount int, getEntry func(i, j int) *node) *node {
	matrix := newNode(matrixNode, "")
	for i := range rowCount {
		row := make([]*node, columnCount)
		for j := range row {
			row[j] = getEntry(i, j)
		}
		matrix = newNode(matrixNode, "", append(matrix.args, newNode(tupleNode, "()", row...))...)
	}
	return matrix
}

func (n *node) countColumns() int       { return len(n.args[0].args) }
func (n *node) getEntry(i, j int) *node { return n.args[i].args[j] }
func (n *node) getLastArg() *node       { return n.args[len(n.args)-1] }
func (n *node) isScalar() bool          { return n.kind <= ratioNode }
func (n *node) isCollection() bool      { return n.kind == listNode || n.kind == setNode }
func (n *node) isEquation() bool        { return n.kind == relationNode && n.text == "=" }
func (n *node) isPlusMinus() bool       { return n.kind == callNode && (n.text == "pm" || n.text == "mp") }

func (n *node) isVariable() bool {
	return n.kind == symbolNode && n.text != "pi" && n.text != "e" && n.text != "i" && n.text != "infty"
}

// containsNode reports whether n or a descendant satisfies accept.
func (n *node) containsNode(accept func(*node) bool) bool {
	return accept(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.containsNode(accept) })
}

func (n *node) hasVariables() bool { return n.containsNode((*node).isVariable) }

// appendVariables appends the names of n's variables that names lacks.
func (n *node) appendVariables(names []string) []string {
	if n.isVariable() && !slices.Contains(names, n.text) {
		return append(names, n.text)
	}
	for _, arg := range n.args {
		names = arg.appendVariables(names)
	}
	return names
}

func (n *node) isIdenticalTo(other *node) bool {
	if n.kind == numberNode && other.kind == numberNode {
		return n.value.Cmp(other.value) == 0
	}
	return n.kind == other.kind && n.text == other.text && slices.EqualFunc(n.args, other.args, (*node).isIdenticalTo)
}

// isName reports whether n names a quantity, as do x, f(x), AB, a/b and (x, y), and unlike 2x or a + b.
func (n *node) isName() bool {
	switch {
	case n.kind == symbolNode, n.kind == phraseNode:
		return true
	case n.kind == tupleNode, n.kind == ratioNode, n.kind == callNode && n.text != "+" && n.text != "-":
		return matchAllNodes(n.args, (*node).isName)
	}
	return false
}

// isAssignment reports whether n assigns a value to a name.
func (n *node) isAssignment() bool { return n.isEquation() && n.args[0].isName() }

func matchAllNodes(nodes []*node, accept func(*node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !accept(n) })
}

func mapNodes(nodes []*node, transform func(*node) *node) []*node {
	results := make([]*node, len(nodes))
	for i, n := range nodes {
		results[i] = transform(n)
	}
	return results
}

// expandSigns returns the two values of an n that contains ±, or else n. All signs vary together.
func expandSigns(n *node) []*node {
	if !n.containsNode((*node).isPlusMinus) {
		return []*node{n}
	}
	return []*node{selectSign(n, "pm"), selectSign(n, "mp")}
}

// selectSign returns n with "+" for the operator named positive, and "-" for its opposite.
func selectSign(n *node, positive string) *node {
	result := *n
	result.args = mapNodes(n.args, func(arg *node) *node { return selectSign(arg, positive) })
	if n.isPlusMinus() {
		result.text = "-"
		if n.text == positive {
			result.text = "+"
		}
	}
	return &result
}
