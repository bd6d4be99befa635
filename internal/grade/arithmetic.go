package grade

import "math/big"

// In this file nil is a number that is undefined or too large to compute.

// divideExactly returns a / b, or nil.
func divideExactly(a, b *big.Rat) *big.Rat {
	if a == nil || b == nil || b.Sign() == 0 {
		return nil
	}
	return new(big.Rat).Quo(a, b)
}

// computePower returns base^exponent, or nil.
func computePower(base *big.Rat, exponent int) *big.Rat {
	size := max(exponent, -exponent)
	if size > maxExponent || size*max(base.Num().BitLen(), base.Denom().BitLen()) > 4*maxDigits {
		return nil
	}
	n := big.NewInt(int64(size))
	value := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), n, nil), new(big.Int).Exp(base.Denom(), n, nil))
	if exponent < 0 {
		return divideExactly(big.NewRat(1, 1), value)
	}
	return value
}

// scaleByPowerOfTen returns value × 10^exponent.
func scaleByPowerOfTen(value *big.Rat, exponent int) *big.Rat {
	factor := computePower(big.NewRat(10, 1), exponent)
	if factor == nil {
		return nil
	}
	return factor.Mul(factor, value)
}
