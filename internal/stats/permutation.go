package stats

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// A permutation swaps some units between the arms. It is at least as extreme as the data if and only if the mean
// difference among the swapped units is at most the null value. One list of those means therefore gives the test at
// every null value, and the interval of constant shifts that the test does not reject.

// maxExactPermutations is the number of permutations up to which they are always enumerated rather than sampled.
const maxExactPermutations = 1 << 18

// SignFlip is the permutation test for paired differences.
func SignFlip(ctx context.Context, differences []float64, r Resampling) (Inference, error) {
	textbook := StudentT(SummarizeValues(differences))
	computeSwappedMean := func(nextWord func() uint64) float64 {
		var sum, count float64
		for chunk := range slices.Chunk(differences, 64) {
			word := nextWord()
			for i, d := range chunk {
				swapped := float64(word >> i & 1)
				sum += swapped * d
				count += swapped
			}
		}
		return sum / count
	}
	if permutationCount := math.Pow(2, float64(len(differences))); permutationCount <= float64(max(maxExactPermutations, r.Iterations)) {
		means := make([]float64, int(permutationCount))
		for i := range means {
			means[i] = computeSwappedMean(func() uint64 { return uint64(i) })
		}
		return newPermutationInference(textbook, means), nil
	}
	means, err := r.generateDraws(ctx, func(rng *wyrand, block []float64) {
		for i := range block {
			block[i] = computeSwappedMean(rng.Uint64)
		}
	})
	return newPermutationInference(textbook, append(means, math.NaN())), err
}

// PermuteLabels returns the permutation test that reassigns runs to the arms within each stratum. With one stratum it
// is the test for two independent arms.
func PermuteLabels(ctx context.Context, strata []Stratum, r Resampling) (Inference, error) {
	textbook := StratifiedT(strata)
	if s := strata[0]; len(strata) == 1 {
		n, k := len(s.Control)+len(s.Treatment), len(s.Control)
		// Each combination costs k steps, so a large control arm is sampled even if there are few combinations.
		if k <= 1000 && combin.LogGeneralizedBinomial(float64(n), float64(k)) <= math.Log(float64(max(maxExactPermutations, r.Iterations))) {
			var means []float64
			runs, controls := slices.Concat(s.Control, s.Treatment), make([]int, k)
			for combinations := combin.NewCombinationGenerator(n, k); combinations.Next() && ctx.Err() == nil; {
				sum, count := sumSwappedRuns(runs, combinations.Combination(controls))
				means = append(means, sum/count)
			}
			return newPermutationInference(textbook, means), ctx.Err()
		}
	}
	means, err := r.generateDraws(ctx, func(source *wyrand, block []float64) {
		rng, counts := rand.New(source), make([]float64, len(block))
		for _, s := range strata {
			runs := slices.Concat(s.Control, s.Treatment)
			permutation := rng.Perm(len(runs))
			weight := 1/float64(len(s.Control)) + 1/float64(len(s.Treatment))
			for i := range block {
				for index := range s.Control { // partial Fisher–Yates shuffle: only the control arm is drawn
					other := index + rng.IntN(len(permutation)-index)
					permutation[index], permutation[other] = permutation[other], permutation[index]
				}
				sum, count := sumSwappedRuns(runs, permutation[:len(s.Control)])
				block[i] += weight * sum
				counts[i] += weight * count
			}
		}
		floats.Div(block, counts)
	})
	return newPermutationInference(textbook, append(means, math.NaN())), err
}

// sumSwappedRuns returns the change in the control arm's sum, and the number of runs that enter it, when it is assigned
// the indices in controls. runs lists the observed control runs first.
func sumSwappedRuns(runs []float64, controls []int) (sum, count float64) {
	moved := 0
	for index, run := range controls {
		sum += runs[run] - runs[index]
		if run >= len(controls) {
			moved++
		}
	}
	if moved == 0 {
		return 0, 0
	}
	return sum, float64(moved)
}

// newPermutationInference returns the test and interval from each permutation's mean swapped difference. NaN in means
// denotes a permutation that swaps nothing, which ties with the data at every null value.
func newPermutationInference(textbook Inference, means []float64) Inference {
	permutationCount := float64(len(means))
	sorted := sortDraws(slices.DeleteFunc(means, math.IsNaN))
	ties := permutationCount - float64(len(sorted.values))
	in := Inference{Estimate: textbook.Estimate, SE: textbook.SE}
	in.computeBounds = func(tail float64) (float64, float64) {
		outside := int(math.Ceil(tail*permutationCount-ties-1e-6)) - 1
		if outside < 0 {
			return math.Inf(-1), math.Inf(1)
		}
		return sorted.values[outside], sorted.values[len(sorted.values)-1-outside]
	}
	in.computeTails = func(null float64) (float64, float64) {
		atMost, atLeast := sorted.countTails(null)
		return (ties + atMost) / permutationCount, (ties + atLeast) / permutationCount
	}
	if textbook.SE == 0 {
		in.Note = zeroVarianceNote
	}
	return in
}
