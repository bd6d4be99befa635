package interp

import (
	"fmt"
	"math"
	"strconv"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// SumValues returns start plus the sum of values, with True as 1 and False as 0. None is an error, because skipping
// it or treating it as zero would conceal a missing score.
func SumValues(values starlark.Iterable, start starlark.Value) (total starlark.Value, err error) {
	if err := CheckLength(values); err != nil {
		return nil, err
	}
	total = start
	for value := range starlark.Elements(values) {
		switch value {
		case starlark.None:
			return nil, fmt.Errorf("a value is None, expected a number; filter out None first, or use summarize or stats.mean, which count missing values")
		case starlark.True:
			value = starlark.MakeInt(1)
		case starlark.False:
			value = starlark.MakeInt(0)
		}
		total, err = starlark.Binary(syntax.PLUS, total, value)
		if err != nil {
			return nil, err
		}
	}
	return total, nil
}

// RoundNumber rounds value to digits decimal places, half to even, as Python's round does. If digits is nil the
// result is an int. None is returned unchanged.
func RoundNumber(value starlark.Value, digits *int) (starlark.Value, error) {
	f, isNumber := starlark.AsFloat(value)
	_, isInt := value.(starlark.Int)
	switch {
	case value == starlark.None, isInt && (digits == nil || *digits >= 0):
		return value, nil
	case !isNumber:
		return nil, fmt.Errorf("got %s, expected number", value.Type())
	case digits == nil:
		return starlark.NumberToInt(starlark.Float(math.RoundToEven(f)))
	case *digits >= 0:
		// FormatFloat rounds the exact binary value. Multiplying by a power of ten would add a rounding error.
		rounded, err := strconv.ParseFloat(strconv.FormatFloat(f, 'f', min(*digits, 400), 64), 64)
		return starlark.Float(rounded), err
	}
	unit := math.Pow10(min(-*digits, 308))
	rounded := starlark.Float(math.RoundToEven(f/unit) * unit)
	if isInt {
		return starlark.NumberToInt(rounded)
	}
	return rounded, nil
}
