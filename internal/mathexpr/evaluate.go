package mathexpr

import (
	"errors"
	"hash/fnv"
	"maps"
	"math"
	"math/big"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	operationCost = 10
	sampleCount   = 24
	maxFactorial  = 5000
)

// infinity represents ∞ as an endpoint. It is arbitrary, and larger than any other endpoint in practice.
var infinity = addNumbers(raiseToInteger(newFraction(3, 1), big.NewInt(401)), newFraction(1, 7))

var analyticFunctions = map[string]func(complex128) complex128{
	"sin": cmplx.Sin, "cos": cmplx.Cos, "tan": cmplx.Tan, "cot": cmplx.Cot, "sinh": cmplx.Sinh, "cosh": cmplx.Cosh, "tanh": cmplx.Tanh,
	"arcsin": cmplx.Asin, "arccos": cmplx.Acos, "arctan": cmplx.Atan,
	"sec":    func(z complex128) complex128 { return 1 / cmplx.Cos(z) },
	"csc":    func(z complex128) complex128 { return 1 / cmplx.Sin(z) },
	"coth":   func(z complex128) complex128 { return 1 / cmplx.Tanh(z) },
	"arccot": func(z complex128) complex128 { return math.Pi/2 - cmplx.Atan(z) },
}

var otherFunctions = newSet("ln exp abs floor ceil min max gcd lcm")

func isFunction(name string) bool { return analyticFunctions[name] != nil || otherFunctions[name] }

// comparer is the state of one comparison.
type comparer struct {
	tolerance   Tolerance
	cost        int
	sampleIndex int
	sampleScale int64             // if positive, the magnitude of the sampled values
	bindings    map[string]number // the variables that are not sampled
	// isOutsideDomain is set when a function of real arguments has a complex value, as has sqrt(x) at x = -1.
	isOutsideDomain bool
}

func (c *comparer) addCost(cost int) {
	c.cost += cost
	if c.cost > maxCost {
		panic(failure{ErrLimit})
	}
}

// evaluateAtSample calls run at the sample point with index, and reports whether all values there are defined.
// Exceeding a limit aborts the comparison, unless canSkip is set and the cost is within maxCost.
func (c *comparer) evaluateAtSample(index int, canSkip bool, run func()) bool {
	c.sampleIndex = index
	c.isOutsideDomain = false
	err := catchFailure(run)
	if errors.Is(err, ErrLimit) && (!canSkip || c.cost > maxCost) {
		panic(failure{err})
	}
	return err == nil
}

// sampleVariable returns the value of a variable at the current sample point. The points cycle through small, large,
// integer and signed values. The names k, m, n and N are always positive integers.
func (c *comparer) sampleVariable(name string) number {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	bits := int64(rand.NewPCG(hash.Sum64(), uint64(c.sampleIndex)).Uint64() >> 1)
	const denominator = 1009
	isCount := len(name) == 1 && strings.Contains("kmnN", name)
	switch phase := c.sampleIndex % 6; {
	case c.sampleScale > 0 && (isCount || phase%2 == 0):
		return newFraction(1+bits%(3*c.sampleScale), 1)
	case c.sampleScale > 0:
		return newFraction(bits%(6*c.sampleScale*denominator)-3*c.sampleScale*denominator, denominator)
	case phase == 2, isCount:
		return newFraction(1+bits%int64(12+4*c.sampleIndex), 1)
	case phase == 0:
		return newFraction(1+bits%(denominator-1), denominator)
	case phase == 1:
		return newFraction(1+bits%(4*denominator), denominator)
	case phase == 3:
		return newFraction(1+bits%(40*denominator), denominator)
	}
	return newFraction(bits%(16*denominator)-10*denominator, denominator)
}

// evaluateNode returns the value of a scalar at the current sample point.
func (c *comparer) evaluateNode(n *node) number {
	c.addCost(operationCost)
	var result number
	switch {
	case n.kind == numberNode:
		result = newExactNumber(n.value)
	case n.kind == symbolNode:
		result = c.evaluateSymbol(n.text)
	case n.kind == quantityNode && n.text == "%":
		result = multiplyNumbers(c.evaluateNode(n.args[0]), newFraction(1, 100))
	case n.kind == quantityNode && n.text == "degree":
		result = multiplyNumbers(c.evaluateNode(n.args[0]), multiplyNumbers(c.evaluateSymbol("pi"), newFraction(1, 180)))
	case n.kind == quantityNode && !strings.HasPrefix(n.text, "base"):
		result = c.evaluateNode(n.getLastArg())
	case n.kind == ratioNode && len(n.args) == 2:
		result = divideNumbers(c.evaluateNode(n.args[0]), c.evaluateNode(n.args[1]))
	case n.kind == callNode && (n.text == "sum" || n.text == "prod"):
		result = c.evaluateSeries(n)
	case n.kind == callNode:
		result = c.evaluateCall(n)
	default:
		panic(failure{errUndefined})
	}
	wordCount := result.countBits() / 64
	c.addCost(wordCount + wordCount*wordCount/32)
	if result.countBits() > maxBits {
		panic(failure{ErrLimit})
	}
	return result
}

func (c *comparer) evaluateSymbol(name string) number {
	if value, isBound := c.bindings[name]; isBound {
		return value
	}
	switch name {
	case "pi":
		return newApproximateNumber(math.Pi, 0)
	case "e":
		return newApproximateNumber(math.E, 0)
	case "i":
		return number{zeroRat, big.NewRat(1, 1), math.Inf(-1)}
	case "infty":
		return infinity
	}
	return c.sampleVariable(name)
}

// evaluateWithBinding returns the result of evaluate while name has value.
func evaluateWithBinding[T any](c *comparer, name string, value number, evaluate func() T) T {
	outer := c.bindings
	defer func() { c.bindings = outer }()
	c.bindings = map[string]number{}
	maps.Copy(c.bindings, outer)
	c.bindings[name] = value
	return evaluate()
}

func (c *comparer) evaluateSeries(n *node) number {
	first, last := requireInteger(c.evaluateNode(n.args[1])), requireInteger(c.evaluateNode(n.args[2]))
	total, combine := newFraction(0, 1), addNumbers
	if n.text == "prod" {
		total, combine = newFraction(1, 1), multiplyNumbers
	}
	for index := first; index.Cmp(last) <= 0; index = new(big.Int).Add(index, big.NewInt(1)) {
		total = combine(total, evaluateWithBinding(c, n.args[0].text, newNumberFromInt(index), func() number { return c.evaluateNode(n.args[3]) }))
		c.addCost(4*operationCost + total.countBits()/8)
	}
	return total
}

func requireInteger(n number) *big.Int {
	integer := n.toInteger()
	if integer == nil {
		panic(failure{errUndefined})
	}
	return integer
}

// requireCount returns n as an argument of a factorial.
func requireCount(n number) int64 {
	integer := requireInteger(n)
	if integer.Sign() < 0 {
		panic(failure{errUndefined})
	}
	if integer.Cmp(big.NewInt(maxFactorial)) > 0 {
		panic(failure{ErrLimit})
	}
	return integer.Int64()
}

func (c *comparer) evaluateCall(n *node) number {
	args := make([]number, len(n.args))
	for i, arg := range n.args {
		args[i] = c.evaluateNode(arg)
	}
	result := args[0]
	if len(args) == 1 {
		result = c.applyUnaryFunction(n.text, result)
	}
	for _, arg := range args[1:] {
		result = c.applyBinaryFunction(n.text, result, arg)
	}
	if !result.isReal() && !slices.ContainsFunc(args, func(arg number) bool { return !arg.isReal() }) {
		c.isOutsideDomain = true
	}
	return result
}

func computeFloor(x number) number {
	if integer := x.toInteger(); integer != nil {
		return newNumberFromInt(integer)
	}
	if x.logError > -20 || !x.isReal() {
		panic(failure{ErrLimit})
	}
	return newNumberFromInt(floorRat(x.realPart))
}

func (c *comparer) applyUnaryFunction(name string, x number) number {
	c.addCost(4 * operationCost)
	switch name {
	case "ln":
		return computeLogarithm(x)
	case "exp":
		return computeExponential(x)
	case "abs":
		if x.isReal() {
			return number{new(big.Rat).Abs(x.realPart), zeroRat, x.logError}
		}
		return raiseToPower(multiplyNumbers(x, number{x.realPart, new(big.Rat).Neg(x.imaginaryPart), x.logError}), newFraction(1, 2))
	case "floor":
		return computeFloor(x)
	case "ceil":
		return negateNumber(computeFloor(negateNumber(x)))
	case "!":
		return newNumberFromInt(new(big.Int).MulRange(1, requireCount(x)))
	case "!!":
		product := big.NewInt(1)
		for factor := requireCount(x); factor > 1; factor -= 2 {
			product.Mul(product, big.NewInt(factor))
		}
		return newNumberFromInt(product)
	}
	if analyticFunctions[name] == nil {
		panic(failure{errUndefined})
	}
	return applyFunction(analyticFunctions[name], x)
}

func (c *comparer) applyBinaryFunction(name string, a, b number) number {
	switch name {
	case "+":
		return addNumbers(a, b)
	case "-":
		return subtractNumbers(a, b)
	case "*":
		return multiplyNumbers(a, b)
	case "/":
		return divideNumbers(a, b)
	case "^":
		c.addCost(4 * operationCost)
		var power number
		err := catchFailure(func() { power = raiseToPower(a, b) })
		if err != nil {
			c.addCost(maxCost / 64) // the work before the failure
			panic(failure{err})
		}
		return power
	case "mod":
		return subtractNumbers(a, multiplyNumbers(b, computeFloor(divideNumbers(a, b))))
	case "min", "max":
		if (subtractNumbers(a, b).getSign() < 0) == (name == "min") {
			return a
		}
		return b
	case "gcd":
		return newNumberFromInt(new(big.Int).GCD(nil, nil, requireInteger(a), requireInteger(b)))
	case "lcm":
		return divideNumbers(c.applyUnaryFunction("abs", multiplyNumbers(a, b)), c.applyBinaryFunction("gcd", a, b))
	case "binom":
		result := newFraction(1, 1)
		for i := range requireCount(b) {
			result = multiplyNumbers(result, multiplyNumbers(subtractNumbers(a, newFraction(i, 1)), newFraction(1, i+1)))
			c.addCost(operationCost + result.countBits()/16)
		}
		return result
	}
	panic(failure{errUndefined})
}
