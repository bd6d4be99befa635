package stats

import (
	"context"
	"math/bits"

	"gonum.org/v1/gonum/mathext/prng"
)

// PythonPercentile is StratifiedPercentile with the draws of a Python script that
// calls random.Random(seed).choice: for each iteration, for each stratum in
// order, the treatment's runs and then the control's.
func PythonPercentile(ctx context.Context, strata []Stratum, r Resampling) (Inference, error) {
	// Python seeds with the 32-bit words of the number, the lowest first.
	key := []uint32{uint32(r.Seed)}
	if high := uint32(r.Seed >> 32); high != 0 {
		key = append(key, high)
	}
	twister := prng.NewMT19937()
	twister.SeedFromKeys(key)

	var chosen []float64
	resampledMean := func(runs []float64) float64 {
		chosen = chosen[:0]
		for shift := 32 - bits.Len(uint(len(runs))); len(chosen) < len(runs); {
			if i := int(twister.Uint32() >> shift); i < len(runs) {
				chosen = append(chosen, runs[i])
			}
		}
		return ComputeMean(chosen)
	}
	draws, differences := make([]float64, r.Iterations), make([]float64, len(strata))
	for i := range draws {
		if err := ctx.Err(); err != nil {
			return Inference{}, err
		}
		for j, s := range strata {
			treatment := resampledMean(s.Treatment)
			differences[j] = treatment - resampledMean(s.Control)
		}
		draws[i] = ComputeMean(differences)
	}
	return newPercentileInference(StratifiedT(strata), draws), nil
}
