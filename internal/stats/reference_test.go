package stats

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"os"
	"testing"
)

// reference is a line of testdata/reference.jsonl, which testdata/reference.py writes.
type reference struct {
	Method, Call       string
	X, Y               []float64
	Control, Treatment [][]float64
	Level, Tolerance   float64
	Seed               uint64
	Expected           []*float64 `json:"want"`
}

var unitScale = Scale{0, 1}

// newOutcomes returns n values, of which positiveCount are 1, negativeCount are −1 and the rest are 0.
func newOutcomes(positiveCount, negativeCount, n float64) []float64 {
	values := make([]float64, int(n))
	for i := range int(positiveCount + negativeCount) {
		values[i] = math.Copysign(1, positiveCount-float64(i)-0.5)
	}
	return values
}

func mustInfer(in Inference, err error) Inference {
	if err != nil {
		panic(err)
	}
	return in
}

func (r reference) computeValues() []float64 {
	ctx := context.Background()
	x := r.X
	resampling := Resampling{Iterations: 200_000, Seed: 1}
	interval := func(in Inference) []float64 {
		low, high := in.ComputeInterval(r.Level)
		return []float64{low, high}
	}
	getIntervalAndP := func(in Inference) []float64 { return append(interval(in), in.ComputePValue(0)) }
	passes := func(counts []float64) Sample { return SummarizeValues(newOutcomes(counts[0], 0, counts[1])) }
	mcnemar := func() Inference { return McNemar(int(x[0]), int(x[1]), int(x[2]), 1) }
	getPowerAndItemCount := func(power PowerFunc) []float64 { return []float64{power(x[0], x[2]), power.FindItemCount(x[0], 0.8)} }
	var strata []Stratum
	for i := range r.Control {
		strata = append(strata, Stratum{r.Control[i], r.Treatment[i]})
	}
	switch r.Method {
	case "t":
		return getIntervalAndP(StudentT(SummarizeValues(x)))
	case "z":
		return getIntervalAndP(NormalZ(SummarizeValues(x)))
	case "cluster":
		var clusters []int32
		for _, y := range r.Y {
			clusters = append(clusters, int32(y))
		}
		in := StudentT(SummarizeClusters(x, clusters))
		return append(getIntervalAndP(in), in.SE)
	case "tost":
		return []float64{StudentT(SummarizeValues(x)).ComputeEquivalencePValue(r.Y[0])}
	case "sign-flip":
		return []float64{mustInfer(SignFlip(ctx, x, resampling)).ComputePValue(0)}
	case "shuffle":
		return []float64{mustInfer(PermuteLabels(ctx, []Stratum{{x, r.Y}}, resampling)).ComputePValue(0)}
	case "percentile":
		return interval(mustInfer(PercentileBootstrap(ctx, x, resampling)))
	case "bca":
		return interval(mustInfer(BCa(ctx, x, resampling)))
	case "welch":
		return getIntervalAndP(Welch(SummarizeValues(x), SummarizeValues(r.Y)))
	case "unpaired-z":
		return interval(UnpairedZ(SummarizeValues(x), SummarizeValues(r.Y)))
	case "wilson":
		return interval(Wilson(passes(x), unitScale))
	case "clopper-pearson":
		return interval(ClopperPearson(passes(x), unitScale))
	case "agresti-caffo":
		return interval(AgrestiCaffo(passes(x), passes(r.Y), unitScale))
	case "bonett-price":
		return interval(BonettPrice(SummarizeValues(newOutcomes(x[0], x[1], x[2])), unitScale))
	case "mcnemar":
		return []float64{mcnemar().ComputePValue(0)}
	case "mcnemar-interval":
		return interval(mcnemar())
	case "holm":
		return Holm(x)
	case "bh":
		return BenjaminiHochberg(x)
	case "kappa":
		var c Confusion
		for side := int(math.Sqrt(float64(len(x)))); len(x) > 0; x = x[side:] {
			c = append(c, x[:side])
		}
		return append([]float64{Kappa(c).Estimate}, interval(Kappa(c))...)
	case "pass-k":
		return []float64{PassAtK(int(x[0]), int(x[1]), int(x[2])), PassHatK(int(x[0]), int(x[1]), int(x[2]))}
	case "power-t":
		return getPowerAndItemCount(PowerT(x[1], r.Level))
	case "power-z":
		return getPowerAndItemCount(PowerZ(x[1], r.Level))
	case "stratified-t":
		return interval(StratifiedT(strata))
	case "python":
		return interval(mustInfer(PythonPercentile(ctx, strata, Resampling{10_000, r.Seed})))
	}
	return nil
}

func TestMethods_MatchReferenceValues(t *testing.T) {
	text, err := os.ReadFile("testdata/reference.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var r reference
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		got := r.computeValues()
		if len(got) != len(r.Expected) {
			t.Fatalf("%s: got %d values, expected %d", r.Method, len(got), len(r.Expected))
		}
		for i, expected := range r.Expected {
			if !isWithinTolerance(got[i], expected, r.Tolerance) {
				t.Errorf("value %d is %v in %s, expected %v", i, got[i], line, expected)
			}
		}
	}
}

// isWithinTolerance compares with a relative tolerance, which is meaningful for small p-values. A nil expected
// matches NaN.
func isWithinTolerance(got float64, expected *float64, tolerance float64) bool {
	switch {
	case expected == nil:
		return math.IsNaN(got)
	case *expected == 0:
		return math.Abs(got) < 1e-15
	}
	return math.Abs(got-*expected) <= tolerance*math.Abs(*expected)
}
