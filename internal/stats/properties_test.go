package stats

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "evalsh/internal/seeded"
)

func newScoreGenerator(minLength, maxLength int) *rapid.Generator[[]float64] {
	return rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 0.1, 1.0 / 3, 0.75, 1, 1}), minLength, maxLength)
}

// applyAllMethods returns the results of the calibrated methods, and of the others, on control and treatment.
func applyAllMethods(control, treatment []float64) (calibrated, others map[string]Inference) {
	ctx, r := context.Background(), Resampling{Iterations: 999, Seed: 3}
	var differences []float64
	var gained, lost int
	for i := range control {
		d := treatment[i] - control[i]
		differences = append(differences, d)
		gained += int(max(d, 0))
		lost += int(max(-d, 0))
	}
	c := SummarizeValues(control)
	t := SummarizeValues(treatment)
	pairs := SummarizeValues(differences)
	strata := []Stratum{{control, treatment}, {control[:2], treatment[1:]}}
	first, second := Observations{Values: control}, Observations{Values: treatment}
	calibrated = map[string]Inference{
		"adaptive mean":       AdaptiveMean(first, unitScale),
		"adaptive paired":     AdaptivePaired(first, second, unitScale),
		"adaptive unpaired":   AdaptiveUnpaired(first, second, unitScale),
		"adaptive stratified": AdaptiveStratified(strata, unitScale),
		"exact paired":        ExactPaired(first, second, unitScale),
		"melded":              Melded(c, t, unitScale),
		"clopper-pearson":     ClopperPearson(c, unitScale),
		"bonett-price":        BonettPrice(pairs, unitScale),
		"agresti-caffo":       AgrestiCaffo(c, t, unitScale),
		"adjusted-t":          StratifiedAdjusted(strata, unitScale),
		"anytime":             ConfidenceSequence(differences, unitScale.GetDifferenceScale()),
	}
	return calibrated, map[string]Inference{
		"t": StudentT(pairs), "welch": Welch(c, t), "wilson": Wilson(c, unitScale),
		"mcnemar":    McNemar(gained, lost, len(control), 1),
		"percentile": mustInfer(PercentileBootstrap(ctx, differences, r)),
		"bca":        mustInfer(BCa(ctx, differences, r)),
		"sign-flip":  mustInfer(SignFlip(ctx, differences, r)),
		"shuffle":    mustInfer(PermuteLabels(ctx, strata, r)),
	}
}

func TestComputePValue_AgreesWithInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		control := newScoreGenerator(2, 11).Draw(t, "control")
		calibrated, others := applyAllMethods(control, newScoreGenerator(len(control), len(control)).Draw(t, "treatment"))
		level := rapid.SampledFrom([]float64{0.81, 0.9, 0.95, 0.99}).Draw(t, "level")
		null := rapid.SampledFrom([]float64{0, 0.013, 0.41, 0.87}).Draw(t, "null")
		for _, methods := range []map[string]Inference{calibrated, others} {
			for name, in := range methods {
				low, high := in.ComputeInterval(level)
				p := in.ComputePValue(null)
				if math.Abs(p-(1-level)) > 1e-9 && (p < 1-level) != (low > null || high < null) {
					t.Errorf("%s: got p = %v against %v and interval [%v, %v], expected them to agree", name, p, null, low, high)
				}
			}
		}
		for name, in := range calibrated {
			if low, high := in.ComputeInterval(level); !(low < high && low <= in.Estimate+1e-12 && in.Estimate <= high+1e-12) {
				t.Errorf("interval of %s: got [%v, %v], expected it to contain the estimate %v", name, low, high, in.Estimate)
			}
		}
	})
}

func TestClopperPearson_IsEquivariantUnderRescaling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := newScoreGenerator(1, 30).Draw(t, "values")
		var ratings []float64
		for _, x := range values {
			ratings = append(ratings, 1+4*x)
		}
		low, high := ClopperPearson(SummarizeValues(values), unitScale).ComputeInterval(0.95)
		gotLow, gotHigh := ClopperPearson(SummarizeValues(ratings), Scale{1, 5}).ComputeInterval(0.95)
		if math.Abs(gotLow-1-4*low) > 1e-9 || math.Abs(gotHigh-1-4*high) > 1e-9 {
			t.Errorf("interval on scale (1, 5): got [%v, %v], expected [%v, %v]", gotLow, gotHigh, 1+4*low, 1+4*high)
		}
	})
}

func TestComputeCriticalValue_InvertsCDF(t *testing.T) {
	for _, df := range []float64{1, 1.37, 2, 9, 197, 1e6} {
		for _, tail := range []float64{0.49, 0.05, 0.025, 1e-7} {
			if got := newStudentDistribution(df).CDF(-computeCriticalValue(newStudentDistribution(df), tail)); math.Abs(got/tail-1) > 1e-7 {
				t.Errorf("df %v: got a tail of %v, expected %v", df, got, tail)
			}
		}
	}
}

func TestDrawMeans_IsIndependentOfGOMAXPROCS(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	draw := func(cores int, seed uint64) []float64 {
		runtime.GOMAXPROCS(cores)
		draws, _ := drawMeans(t.Context(), []float64{1, 2.5, 4, 8, 16, 33, 70}, Resampling{777, seed})
		return draws
	}
	if !slices.Equal(draw(1, 7), draw(5, 7)) || slices.Equal(draw(1, 7), draw(1, 8)) {
		t.Errorf("draws: got equal across GOMAXPROCS = %v and across seeds = %v, expected true and false", slices.Equal(draw(1, 7), draw(5, 7)), slices.Equal(draw(1, 7), draw(1, 8)))
	}
}

func TestDrawMeans_MatchesExpectedMoments(t *testing.T) {
	for _, n := range []int{3, 4, 7, 2778, 1<<15 - 1, 1 << 15} {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(i)
		}
		draws, _ := drawMeans(t.Context(), values, Resampling{2000, 1})
		got, size := SummarizeValues(draws), float64(n)
		mean, sd := (size-1)/2, math.Sqrt((size*size-1)/12/size)
		if math.Abs(got.Mean-mean) > 4*got.GetStandardError() || math.Abs(got.GetStandardDeviation()/sd-1) > 0.06 {
			t.Errorf("n = %d: mean %v and SD %v, expected %v and %v", n, got.Mean, got.GetStandardDeviation(), mean, sd)
		}
	}
}

func TestPercentileBootstrap_FailsOnCanceledContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := PercentileBootstrap(ctx, []float64{1, 2}, Resampling{1000, 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, expected context.Canceled", err)
	}
}

func TestPermutationTests_ApproximateExactTestWhenSampled(t *testing.T) {
	// On pass/fail pairs the sign-flip test is McNemar's.
	got := mustInfer(SignFlip(t.Context(), newOutcomes(20, 9, 250), Resampling{50_000, 1})).ComputePValue(0)
	if expected := McNemar(20, 9, 250, 1).ComputePValue(0); math.Abs(got-expected) > 0.005 {
		t.Errorf("sign flips: got %v, expected %v", got, expected)
	}
	// 2 * scipy.stats.hypergeom.sf(19, 60, 32, 30)
	got = mustInfer(PermuteLabels(t.Context(), []Stratum{{newOutcomes(12, 0, 30), newOutcomes(20, 0, 30)}}, Resampling{50_000, 1})).ComputePValue(0)
	if math.Abs(got-0.06921) > 0.005 {
		t.Errorf("shuffles: got %v, expected 0.06921", got)
	}
}

func TestConfidenceSequence_CoversUnderOptionalStopping(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	const studies, rate = 400, 0.3
	var anytimeMisses, tMisses float64
	for range studies {
		var values []float64
		anytimeP, tP := 1.0, 1.0
		for range 150 {
			values = append(values, math.Floor(rng.Float64()+rate))
			anytimeP = min(anytimeP, ConfidenceSequence(values, unitScale).ComputePValue(rate))
			if len(values) >= 20 {
				tP = min(tP, StudentT(SummarizeValues(values)).ComputePValue(rate))
			}
		}
		anytimeMisses += 1 - math.Ceil(anytimeP-0.05)
		tMisses += 1 - math.Ceil(tP-0.05)
	}
	if anytimeMisses/studies > 0.05 || tMisses/studies < 0.15 {
		t.Errorf("miss counts in %d studies: got %v (anytime) and %v (t), expected at most 5%% and at least 15%%", studies, anytimeMisses, tMisses)
	}
}

// measureCoverage returns the fraction of seeded trials whose interval at level contains the true value.
func measureCoverage(level float64, trial func(rng *rand.Rand) (Inference, float64)) (fraction float64) {
	const trials = 2000
	rng := rand.New(rand.NewPCG(4, 5))
	for range trials {
		if in, truth := trial(rng); !(in.ComputePValue(truth) < 1-level) {
			fraction += 1.0 / trials
		}
	}
	return fraction
}

func TestKappaAdjusted_CoversTrueKappa(t *testing.T) {
	for _, n := range []int{10, 30, 100} {
		for _, kappa := range []float64{0, 0.4, 0.8, 0.95} {
			for _, rate := range []float64{0.5, 0.85} {
				got := measureCoverage(0.95, func(rng *rand.Rand) (Inference, float64) {
					c := Confusion{{0, 0}, {0, 0}}
					for range n {
						a, b := int(rng.Float64()+rate), int(rng.Float64()+rate)
						if rng.Float64() < kappa {
							b = a
						}
						c[a][b]++
					}
					return KappaAdjusted(c, 1), kappa
				})
				if got < 0.92 {
					t.Errorf("coverage for n = %d, kappa = %v, rate = %v: got %.3f, expected at least 0.92", n, kappa, rate, got)
				}
			}
		}
	}
}

// simulateAuditedStudy draws 5 cases × 3 runs × 5 criteria with no true effect. The judge passes the treatment's
// wrong answers with probability falsePassRate.
func simulateAuditedStudy(rng *rand.Rand, falsePassRate float64) (strata []Stratum, judgments []Judgment) {
	run := func(stratum int, treated bool) (score float64) {
		for range 5 {
			truth := rng.Float64() < 0.6
			passed := truth || treated && rng.Float64() < falsePassRate
			judgments = append(judgments, Judgment{Stratum: stratum, IsTreated: treated, Weight: 0.2, HasPassed: passed, HasPassedAudit: truth})
			if passed {
				score += 0.2
			}
		}
		return score
	}
	for i := range 5 {
		strata = append(strata, Stratum{
			[]float64{run(i, false), run(i, false), run(i, false)},
			[]float64{run(i, true), run(i, true), run(i, true)},
		})
	}
	audited := map[bool]int{}
	for _, i := range rng.Perm(len(judgments)) {
		audited[judgments[i].HasPassed]++
		judgments[i].IsAudited = audited[judgments[i].HasPassed] <= 15
	}
	return strata, judgments
}

func TestPredictionPowered_RemovesJudgeBias(t *testing.T) {
	for _, falsePassRate := range []float64{0, 0.3, 0.7} {
		var estimates []float64
		got := measureCoverage(0.9, func(rng *rand.Rand) (Inference, float64) {
			in := PredictionPowered(simulateAuditedStudy(rng, falsePassRate))
			estimates = append(estimates, in.Estimate)
			return in, 0
		})
		if bias := ComputeMean(estimates); got < 0.87 || math.Abs(bias) > 0.015 {
			t.Errorf("falsePassRate = %v: got coverage %.3f and bias %.3f, expected at least 0.87 and at most 0.015", falsePassRate, got, bias)
		}
	}
}

func TestComputeItemRates_PreservesMean(t *testing.T) {
	for _, mean := range []float64{0, 0.02, 0.5, 0.98, 1} {
		for _, spread := range []float64{0, 0.01, 0.5, 0.99} {
			rates := computeItemRates(mean, spread)
			if math.Abs(ComputeMean(rates)-mean) > 1e-9 || slices.Min(rates) < -1e-6 || slices.Max(rates) > 1+1e-6 {
				t.Errorf("rates for mean = %v, spread = %v: got %v, expected values in [0, 1] with that mean", mean, spread, rates)
			}
		}
	}
}

// BenchmarkStratifiedPercentile makes 10⁸ draws.
func BenchmarkStratifiedPercentile(b *testing.B) {
	strata := make([]Stratum, 18)
	for i := range strata {
		strata[i] = Stratum{newOutcomes(900, 0, 2778), newOutcomes(1000, 0, 2778)}
	}
	for b.Loop() {
		mustInfer(StratifiedPercentile(b.Context(), strata, Resampling{1000, 7}))
	}
}
