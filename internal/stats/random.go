package stats

import (
	"context"
	"math/bits"

	"evalsh/internal/parallel"
)

// Resampling configures the number of random resamples and their seed.
type Resampling struct {
	Iterations int
	Seed       uint64
}

// generateDraws returns r.Iterations draws, computed by calling fillBlock in parallel on consecutive blocks. A
// block's random stream depends only on r.Seed and its offset, so the result is independent of GOMAXPROCS. After an
// error, some draws are zero.
func (r Resampling) generateDraws(ctx context.Context, fillBlock func(rng *wyrand, block []float64)) ([]float64, error) {
	const blockSize = 50
	draws := make([]float64, r.Iterations)
	blockCount := (len(draws) + blockSize - 1) / blockSize
	err := parallel.RunTasks(ctx, blockCount, func(index int) error {
		offset := index * blockSize
		rng := wyrand(r.Seed)
		rng = wyrand(rng.Uint64() + uint64(offset))
		rng = wyrand(rng.Uint64())
		fillBlock(&rng, draws[offset:min(offset+blockSize, len(draws))])
		return nil
	})
	return draws, err
}

// wyrand is Wang Yi's generator, which is small enough to inline in a hot loop.
type wyrand uint64

func (w wyrand) advanceState() (wyrand, uint64) {
	w += 0xa0761d6478bd642f
	hi, lo := bits.Mul64(uint64(w), uint64(w)^0xe7037ed1a0b428db)
	return w, hi ^ lo
}

// Uint64 implements rand.Source.
func (w *wyrand) Uint64() (word uint64) {
	*w, word = w.advanceState()
	return word
}

// drawSum returns the sum of len(values) draws from values with replacement.
//
// Multiplying a random word by n four times yields four indexes, the digits
// of one number below n⁴, and one test on the remainder rejects the few words that
// would bias them (Brackett-Rozinsky and Lemire's batched ranged integers).
func (w *wyrand) drawSum(values []float64) float64 {
	state := *w
	n := uint64(len(values))
	remainingCount := len(values)
	var word uint64
	var total float64
	if n < 1<<15 {
		span := n * n * n * n
		for rejectionThreshold := -span % span; remainingCount >= 4; {
			state, word = state.advanceState()
			i, remainder := bits.Mul64(word, n)
			sum := values[i]
			i, remainder = bits.Mul64(remainder, n)
			sum += values[i]
			i, remainder = bits.Mul64(remainder, n)
			sum += values[i]
			i, remainder = bits.Mul64(remainder, n)
			sum += values[i]
			if remainder < rejectionThreshold {
				continue
			}
			total += sum
			remainingCount -= 4
		}
	}
	for rejectionThreshold := -n % n; remainingCount > 0; {
		state, word = state.advanceState()
		if i, remainder := bits.Mul64(word, n); remainder >= rejectionThreshold {
			total += values[i]
			remainingCount--
		}
	}
	*w = state
	return total
}
