package mathexpr

import (
	"errors"
	"math"
	"math/big"
	"math/cmplx"
)

// number is a complex rational with a bound on its error. It is immutable.
type number struct {
	realPart, imaginaryPart *big.Rat
	logError                float64 // the base-2 logarithm of the bound; -Inf if the number is exact
}

// errUndefined aborts the evaluation of an expression that has no value, such as 1/0.
var errUndefined = errors.New("the value is undefined")

const (
	logEpsilon = -50 // the relative error of a float64 function
	logMargin  = 3   // the safety factor on an error bound
)

var zeroRat = new(big.Rat)

func newExactNumber(value *big.Rat) number   { return number{value, zeroRat, math.Inf(-1)} }
func newFraction(a, b int64) number          { return newExactNumber(big.NewRat(a, b)) }
func newNumberFromInt(value *big.Int) number { return newExactNumber(new(big.Rat).SetInt(value)) }
func (n number) isExact() bool               { return math.IsInf(n.logError, -1) }
func (n number) isReal() bool                { return getLog2(n.imaginaryPart) <= n.logError+logMargin }
func (n number) isZero() bool                { return n.getLogMagnitude() <= n.logError+logMargin }
func (n number) getLogMagnitude() float64 {
	return addLogs(2*getLog2(n.realPart), 2*getLog2(n.imaginaryPart)) / 2
}

func (n number) countBits() int {
	return n.realPart.Num().BitLen() + n.realPart.Denom().BitLen() + n.imaginaryPart.Num().BitLen() + n.imaginaryPart.Denom().BitLen()
}

// newApproximateNumber returns z, whose error is that of rounding plus absoluteError.
func newApproximateNumber(z complex128, absoluteError float64) number {
	if cmplx.IsNaN(z) || cmplx.IsInf(z) || math.IsNaN(absoluteError) || math.IsInf(absoluteError, 0) {
		panic(failure{ErrLimit})
	}
	logError := addLogs(math.Log2(absoluteError), math.Log2(cmplx.Abs(z))+logEpsilon)
	return number{new(big.Rat).SetFloat64(real(z)), new(big.Rat).SetFloat64(imag(z)), logError}
}

// getLog2 returns the base-2 logarithm of |x|, at any magnitude.
func getLog2(x *big.Rat) float64 {
	if x.Sign() == 0 {
		return math.Inf(-1)
	}
	getIntegerLog := func(i *big.Int) float64 {
		shift := max(0, i.BitLen()-512)
		if shift > 0 {
			i = new(big.Int).Rsh(i, uint(shift))
		}
		value, _ := i.Float64()
		return math.Log2(math.Abs(value)) + float64(shift)
	}
	return getIntegerLog(x.Num()) - getIntegerLog(x.Denom())
}

// addLogs returns log2(2^a + 2^b).
func addLogs(a, b float64) float64 {
	if math.IsInf(min(a, b), -1) {
		return max(a, b)
	}
	return max(a, b) + math.Log2(1+math.Exp2(-math.Abs(a-b)))
}

func (n number) toComplex() complex128 {
	if magnitude := n.getLogMagnitude(); math.Abs(magnitude) > 1000 && !math.IsInf(magnitude, -1) {
		panic(failure{ErrLimit})
	}
	realPart, _ := n.realPart.Float64()
	if n.isReal() {
		return complex(realPart, 0)
	}
	imaginaryPart, _ := n.imaginaryPart.Float64()
	return complex(realPart, imaginaryPart)
}

// toInteger returns the integer that n equals within its error, or nil.
func (n number) toInteger() *big.Int {
	nearest := floorRat(new(big.Rat).Add(n.realPart, big.NewRat(1, 2)))
	if n.logError > -20 || !subtractNumbers(n, newNumberFromInt(nearest)).isZero() {
		return nil
	}
	return nearest
}

func floorRat(x *big.Rat) *big.Int { return new(big.Int).Div(x.Num(), x.Denom()) }

// getSign returns the sign of n, which must be real, or 0 if n is zero within its error.
func (n number) getSign() int {
	if !n.isReal() {
		panic(failure{errUndefined})
	}
	if n.isZero() {
		return 0
	}
	return n.realPart.Sign()
}

func addNumbers(a, b number) number {
	sum := number{new(big.Rat).Add(a.realPart, b.realPart), a.imaginaryPart, addLogs(a.logError, b.logError)}
	if b.imaginaryPart.Sign() != 0 {
		sum.imaginaryPart = new(big.Rat).Add(a.imaginaryPart, b.imaginaryPart)
	}
	return sum
}

func negateNumber(n number) number {
	return number{new(big.Rat).Neg(n.realPart), new(big.Rat).Neg(n.imaginaryPart), n.logError}
}

func subtractNumbers(a, b number) number { return addNumbers(a, negateNumber(b)) }

func multiplyNumbers(a, b number) number {
	product := newExactNumber(new(big.Rat).Mul(a.realPart, b.realPart))
	if a.imaginaryPart.Sign() != 0 || b.imaginaryPart.Sign() != 0 {
		product.realPart.Sub(product.realPart, new(big.Rat).Mul(a.imaginaryPart, b.imaginaryPart))
		product.imaginaryPart = new(big.Rat).Mul(a.realPart, b.imaginaryPart)
		product.imaginaryPart.Add(product.imaginaryPart, new(big.Rat).Mul(a.imaginaryPart, b.realPart))
	}
	if !a.isExact() || !b.isExact() {
		product.logError = addLogs(addLogs(a.logError+b.getLogMagnitude(), b.logError+a.getLogMagnitude()), a.logError+b.logError)
	}
	return product
}

func invertNumber(n number) number {
	if n.isZero() {
		panic(failure{errUndefined})
	}
	logError := n.logError - 2*n.getLogMagnitude()
	if n.imaginaryPart.Sign() == 0 {
		return number{new(big.Rat).Inv(n.realPart), zeroRat, logError}
	}
	conjugate := number{n.realPart, new(big.Rat).Neg(n.imaginaryPart), n.logError}
	norm := multiplyNumbers(n, conjugate).realPart
	return number{new(big.Rat).Quo(n.realPart, norm), new(big.Rat).Quo(conjugate.imaginaryPart, norm), logError}
}

func divideNumbers(a, b number) number { return multiplyNumbers(a, invertNumber(b)) }

// raiseToInteger returns base^exponent by repeated squaring.
func raiseToInteger(base number, exponent *big.Int) number {
	if exponent.Sign() < 0 {
		return raiseToInteger(invertNumber(base), new(big.Int).Neg(exponent))
	}
	if exponent.BitLen() > 256 {
		panic(failure{ErrLimit})
	}
	result := newFraction(1, 1)
	for i := exponent.BitLen() - 1; i >= 0; i-- {
		if result.countBits() > maxBits/2 {
			panic(failure{ErrLimit})
		}
		result = multiplyNumbers(result, result)
		if exponent.Bit(i) == 1 {
			result = multiplyNumbers(result, base)
		}
	}
	return result
}

// applyFunction returns f(n). The error of n is propagated by a finite difference.
func applyFunction(f func(complex128) complex128, n number) number {
	z := n.toComplex()
	result := f(z)
	if cmplx.IsNaN(result) || cmplx.IsInf(result) && cmplx.Abs(z) <= 1 {
		panic(failure{errUndefined})
	}
	step := math.Exp2(addLogs(n.logError, n.getLogMagnitude()+logEpsilon))
	return newApproximateNumber(result, cmplx.Abs(f(z+complex(step, 0))-result))
}

// computeLogarithm returns the principal natural logarithm of n, at any magnitude.
func computeLogarithm(n number) number {
	if n.isZero() {
		panic(failure{errUndefined})
	}
	shift := int64(n.getLogMagnitude()) / 512 * 512
	scaled := multiplyNumbers(n, raiseToInteger(newFraction(2, 1), big.NewInt(-shift)))
	return addNumbers(applyFunction(cmplx.Log, scaled), newApproximateNumber(complex(float64(shift)*math.Ln2, 0), 0))
}

// computeExponential returns e^n, at any magnitude within maxBits.
func computeExponential(n number) number {
	shift := math.Trunc(real(n.toComplex())/math.Ln2/512) * 512
	if math.Abs(shift) > maxBits {
		panic(failure{ErrLimit})
	}
	reduced := subtractNumbers(n, newApproximateNumber(complex(shift*math.Ln2, 0), 0))
	return multiplyNumbers(applyFunction(cmplx.Exp, reduced), raiseToInteger(newFraction(2, 1), big.NewInt(int64(shift))))
}

// computeSquareRoot returns the root of a positive exact x: exactly if it is rational, and otherwise to 128 bits.
func computeSquareRoot(x *big.Rat) number {
	const precision = 128
	radicand := new(big.Int).Mul(x.Num(), x.Denom())
	radicand.Lsh(radicand, 2*precision)
	root := new(big.Int).Sqrt(radicand)
	result := newExactNumber(new(big.Rat).SetFrac(root, new(big.Int).Lsh(x.Denom(), precision)))
	if root.Mul(root, root).Cmp(radicand) != 0 {
		result.logError = result.getLogMagnitude() - precision
	}
	return result
}

// raiseToPower returns the principal value of base^exponent, except that an odd root of a negative number is real.
func raiseToPower(base, exponent number) number {
	if integer := exponent.toInteger(); integer != nil {
		return raiseToInteger(base, integer)
	}
	if base.isZero() && exponent.getSign() > 0 {
		return newFraction(0, 1)
	}
	if exponent.isExact() && exponent.isReal() && base.isReal() {
		numerator, denominator := exponent.realPart.Num(), exponent.realPart.Denom()
		switch {
		case base.getSign() < 0 && denominator.Bit(0) == 1:
			return multiplyNumbers(raiseToInteger(newFraction(-1, 1), numerator), raiseToPower(negateNumber(base), exponent))
		case base.getSign() > 0 && base.isExact() && denominator.Cmp(big.NewInt(2)) == 0:
			return computeSquareRoot(raiseToInteger(base, numerator).realPart)
		}
	}
	return computeExponential(multiplyNumbers(exponent, computeLogarithm(base)))
}
