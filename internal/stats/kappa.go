package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Confusion is a confusion matrix: element [i][j] counts the cases with label i from one rater and label j from the
// other.
type Confusion [][]float64

// ComputeAgreement returns the fraction of cases on which the raters agree.
func (c Confusion) ComputeAgreement() float64 {
	_, _, n := c.computeMarginals()
	var same float64
	for i := range c {
		same += c[i][i]
	}
	return same / n
}

// Kappa is Cohen's kappa with the large-sample interval of Fleiss, Cohen and Everitt.
func Kappa(c Confusion) Inference {
	kappa, se := c.computeKappa()
	if math.IsNaN(kappa) {
		return NewUndefinedInference(kappa, "both raters always gave the same one label, so kappa is undefined")
	}
	return waldInterval{kappa, se, math.Inf(1)}.newInference(kappa, se)
}

// KappaAdjusted returns Kappa with an interval computed after distributing four pseudo-cases uniformly over c, so
// that its width is positive when the raters never disagree.
//
// The interval counts each case as 1 / designEffect cases; designEffect is 1 for independent cases.
func KappaAdjusted(c Confusion, designEffect float64) Inference {
	textbook := Kappa(c)
	if math.IsNaN(textbook.Estimate) {
		return textbook
	}
	padded := make(Confusion, len(c))
	for i, row := range c {
		for _, count := range row {
			padded[i] = append(padded[i], count/designEffect+4/float64(len(c)*len(c)))
		}
	}
	center, standardError := padded.computeKappa()
	return waldInterval{center, standardError, math.Inf(1)}.newInference(textbook.Estimate, textbook.SE*math.Sqrt(designEffect)).ClampToScale(Scale{-1, 1})
}

// ComputeDesignEffect returns the ratio, at least 1, of kappa's cluster-robust variance to its variance for independent cases.
// labels contains the row and column in c of each case, and clusters its cluster. Where kappa has
// no variance, as when the raters never disagree, each cluster counts as copies of one case.
func (c Confusion) ComputeDesignEffect(labels [][2]int, clusters []int32) float64 {
	_, getInfluence := c.linearizeKappa()
	sums, sizes := make([]float64, slices.Max(clusters)+1), make([]float64, slices.Max(clusters)+1)
	var independent float64
	for i, pair := range labels {
		influence := getInfluence(pair[0], pair[1])
		independent += influence * influence
		sums[clusters[i]] += influence
		sizes[clusters[i]]++
	}
	if independent > 0 {
		return max(1, floats.Dot(sums, sums)/independent)
	}
	return floats.Dot(sizes, sizes) / float64(len(labels))
}

func (c Confusion) computeMarginals() (rows, columns []float64, n float64) {
	rows, columns = make([]float64, len(c)), make([]float64, len(c))
	for i, row := range c {
		for j, count := range row {
			rows[i] += count
			columns[j] += count
			n += count
		}
	}
	return rows, columns, n
}

// linearizeKappa returns kappa, and a function that returns the influence on it of a case in row i and column j.
func (c Confusion) linearizeKappa() (kappa float64, getInfluence func(i, j int) float64) {
	rows, columns, n := c.computeMarginals()
	var chance float64
	for i := range c {
		chance += rows[i] * columns[i] / (n * n)
	}
	kappa = (c.ComputeAgreement() - chance) / (1 - chance)
	return kappa, func(i, j int) float64 {
		var same float64
		if i == j {
			same = 1
		}
		return SubtractRounded(same+chance*(1-kappa), kappa+(columns[i]+rows[j])/n*(1-kappa)) / (1 - chance)
	}
}

func (c Confusion) computeKappa() (kappa, se float64) {
	kappa, getInfluence := c.linearizeKappa()
	var squares, n float64
	for i, row := range c {
		for j, count := range row {
			squares += count * math.Pow(getInfluence(i, j), 2)
			n += count
		}
	}
	return kappa, math.Sqrt(squares) / n
}
