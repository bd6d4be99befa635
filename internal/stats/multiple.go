package stats

import (
	"cmp"
	"slices"
)

// Holm returns p adjusted to control the family-wise error rate, in the order of p.
func Holm(p []float64) []float64 {
	adjusted := make([]float64, len(p))
	var running float64
	for rank, i := range getSortOrder(p) {
		running = max(running, min(1, p[i]*float64(len(p)-rank)))
		adjusted[i] = running
	}
	return adjusted
}

// BenjaminiHochberg returns p adjusted to control the false discovery rate, in the order of p.
func BenjaminiHochberg(p []float64) []float64 {
	adjusted := make([]float64, len(p))
	running := 1.0
	for rank, i := range slices.Backward(getSortOrder(p)) {
		running = min(running, p[i]*float64(len(p))/float64(rank+1))
		adjusted[i] = running
	}
	return adjusted
}

func getSortOrder(values []float64) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	return order
}
