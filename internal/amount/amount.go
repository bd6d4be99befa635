// Package amount adds token counts and costs that may be unknown. A nil pointer is an unknown amount.
package amount

import "slices"

// Number is the type of a token count or a cost.
type Number interface{ int64 | float64 }

// SumAll returns the total of terms, or 0 for no terms. It returns nil if any term is nil, because the total of the
// other terms would be too low. Use it to add the amounts of several calls.
func SumAll[N Number](terms ...*N) *N {
	if slices.Contains(terms, nil) {
		return nil
	}
	var total N
	for _, term := range terms {
		total += *term
	}
	return &total
}

// SumReported returns the total of the non-nil parts, or nil if all are nil. Use it only for fields that their format
// omits when they are zero, such as the cached tokens of one call.
func SumReported[N Number](parts ...*N) *N {
	var total *N
	for _, part := range parts {
		if part != nil {
			total = new(GetOrZero(total) + *part)
		}
	}
	return total
}

// GetOrZero returns *n, or 0 if n is nil.
func GetOrZero[N Number](n *N) N {
	if n == nil {
		return 0
	}
	return *n
}
