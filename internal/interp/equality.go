package interp

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// rewriteEquality makes ==, != and membership in a list or tuple treat True as 1 and False as 0, as Python does. In
// standard Starlark they are unequal, so `r.score == True` would silently select no row. Operands are converted by
// indexing, which unlike a call allocates no frame.
func rewriteEquality(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		e, ok := node.(*syntax.BinaryExpr)
		if !ok || isNonBoolConstant(e.X) || isNonBoolConstant(e.Y) {
			return true
		}
		switch e.Op {
		case syntax.EQL, syntax.NEQ:
			e.X, e.Y = convertOperand(numberName, e.X), convertOperand(numberName, e.Y)
		case syntax.IN, syntax.NOT_IN:
			e.Y = convertOperand(containerName, e.Y)
		}
		return true
	})
}

// isNonBoolConstant reports whether expr is a constant that cannot equal a bool: a string, None, or an int above 1.
func isNonBoolConstant(expr syntax.Expr) bool {
	switch e := expr.(type) {
	case *syntax.Literal:
		number, _ := e.Value.(int64)
		return e.Token == syntax.STRING || number > 1
	case *syntax.Ident:
		return e.Name == "None"
	}
	return false
}

var arithmeticOperators = []syntax.Token{syntax.PLUS, syntax.MINUS, syntax.STAR, syntax.SLASH, syntax.SLASHSLASH, syntax.PERCENT}

// convertOperand returns the expression converterName[operand]. It returns a literal or an arithmetic expression
// unchanged, because neither can be a bool.
func convertOperand(converterName string, operand syntax.Expr) syntax.Expr {
	switch e := operand.(type) {
	case *syntax.Literal:
		return operand
	case *syntax.BinaryExpr:
		if converterName == numberName && slices.Contains(arithmeticOperators, e.Op) {
			return operand
		}
	}
	start, end := operand.Span()
	return &syntax.IndexExpr{X: newIdentifier(converterName, start), Lbrack: start, Y: operand, Rbrack: end}
}

// boolConverter is a function that Starlark applies by indexing.
type boolConverter func(starlark.Value) starlark.Value

var _ starlark.Mapping = boolConverter(nil)

func (boolConverter) String() string        { return "converter" }
func (boolConverter) Type() string          { return "converter" }
func (boolConverter) Freeze()               {}
func (boolConverter) Truth() starlark.Bool  { return true }
func (boolConverter) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable: converter") }

func (convert boolConverter) Get(value starlark.Value) (starlark.Value, bool, error) {
	return convert(value), true, nil
}

// convertBool returns 1 for True, 0 for False, and any other value unchanged.
func convertBool(value starlark.Value) starlark.Value {
	b, isBool := value.(starlark.Bool)
	switch {
	case !isBool:
		return value
	case bool(b):
		return starlark.MakeInt(1)
	}
	return starlark.MakeInt(0)
}

// convertContainer returns a list or tuple as a sequenceContainer, and any other value unchanged.
func convertContainer(value starlark.Value) starlark.Value {
	switch value.(type) {
	case *starlark.List, starlark.Tuple:
		return sequenceContainer{value.(starlark.Indexable)}
	}
	return value
}

// sequenceContainer is a sequence whose membership test compares bools as numbers.
type sequenceContainer struct{ starlark.Indexable }

var _ starlark.Container = sequenceContainer{}

func (s sequenceContainer) Has(value starlark.Value) (bool, error) {
	value = convertBool(value)
	for i := range s.Len() {
		isEqual, err := starlark.Equal(convertBool(s.Index(i)), value)
		if isEqual || err != nil {
			return isEqual, err
		}
	}
	return false, nil
}
