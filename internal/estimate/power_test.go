package estimate

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"evalsh/internal/table"
)

// itemModel draws an item and returns a function that draws one of its runs under a true effect, which is 0 for the control.
type itemModel func(rng *rand.Rand) (drawRun func(effect float64) float64)

// newBinomialModel scores the fraction of criteria passed. Items' pass rates are uniform within spread of rate.
func newBinomialModel(rate, spread float64, criteria int) itemModel {
	return func(rng *rand.Rand) func(float64) float64 {
		itemRate := rate + spread*(2*rng.Float64()-1)
		return func(effect float64) (score float64) {
			for range criteria {
				if rng.Float64() < itemRate+effect {
					score++
				}
			}
			return score / float64(criteria)
		}
	}
}

func simulateRecords(t *testing.T, rng *rand.Rand, model itemModel, items, repeats int, effect float64) *table.Table {
	t.Helper()
	var rows []table.Dict
	for item := range items {
		drawRun := model(rng)
		for repeat := range repeats {
			for i, arm := range []string{"control", "treatment"} {
				rows = append(rows, table.Dict{newEntry("item", item), newEntry("arm", arm), newEntry("repeat", repeat), newEntry("score", drawRun(float64(i)*effect))})
			}
		}
	}
	records, err := table.FromRows(rows)
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestPower_AgreesWithSimulation(t *testing.T) {
	const studies, targetPower, tolerance = 500, 0.8, 0.1
	continuous := func(rng *rand.Rand) func(float64) float64 {
		mean := 0.6 + 0.1*rng.Float64()
		return func(effect float64) float64 { return mean + effect + 0.03*rng.NormFloat64() }
	}
	// The arms share each item's difficulty, and a tenth of the runs draw another.
	correlated := func(rng *rand.Rand) func(float64) float64 {
		difficulty := rng.Float64()
		return func(effect float64) float64 {
			if rng.Float64() < 0.1 {
				return math.Floor(rng.Float64() + 0.5 + effect)
			}
			return math.Floor(difficulty + 0.5 + effect)
		}
	}
	for name, test := range map[string]struct {
		model               itemModel
		repeatCount         int
		pilotEffect, effect float64
	}{
		"loss from the ceiling":    {newBinomialModel(0.95, 0, 1), 1, 0, -0.2},
		"gain from the floor":      {newBinomialModel(0.03, 0, 1), 1, 0, 0.15},
		"middle of the scale":      {newBinomialModel(0.5, 0.2, 1), 1, 0, 0.25},
		"correlated arms":          {correlated, 1, 0, 0.2},
		"repeats at the ceiling":   {newBinomialModel(0.95, 0.05, 1), 4, 0, -0.1},
		"rubric at the ceiling":    {newBinomialModel(0.95, 0.05, 5), 1, 0, -0.08},
		"continuous score":         {continuous, 1, 0, 0.02},
		"smaller than the pilot's": {newBinomialModel(0.05, 0, 1), 1, 0.9, 0.3},
		"opposite to the pilot's":  {newBinomialModel(0.9, 0, 1), 1, 0.04, -0.25},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			pilot := simulateRecords(t, rng, test.model, 2000, test.repeatCount, test.pilotEffect)
			plan, err := ComputePower(t.Context(), pilot, NewDefaultOptions(), Planning{Effect: []float64{test.effect}, Power: targetPower, Looks: 1})
			if err != nil {
				t.Fatal(err)
			}
			items := int(getCellValue(plan, "items_needed", 0).(int64))
			var power float64
			for range studies {
				result, err := ComparePaired(t.Context(), simulateRecords(t, rng, test.model, items, test.repeatCount, test.effect), NewDefaultOptions())
				if err != nil {
					t.Fatal(err)
				}
				if p, isDefined := toNumber(getCellValue(result, "p", 0)); isDefined && p < 0.05 {
					power += 1.0 / studies
				}
			}
			t.Logf("%d items have power %.3f", items, power)
			if math.Abs(power-targetPower) > tolerance {
				t.Errorf("power = %.3f, expected %v ± %v", power, targetPower, tolerance)
			}
		})
	}
}

func TestPower_RejectsImpossibleEffect(t *testing.T) {
	for _, test := range []struct{ rate, effect float64 }{{0.95, 0.2}, {0.05, -0.2}, {0.5, 0.7}} {
		pilot := simulateRecords(t, rand.New(rand.NewPCG(1, 2)), newBinomialModel(test.rate, 0, 1), 100, 1, 0)
		_, err := ComputePower(t.Context(), pilot, NewDefaultOptions(), Planning{Effect: []float64{test.effect}, Power: 0.8, Looks: 1})
		if err == nil || !strings.Contains(err.Error(), "impossible with a control mean") {
			t.Errorf("rate %v, effect %v: got error %v, expected an impossible effect", test.rate, test.effect, err)
		}
	}
}

func TestPower_ReachesTargetAtDetectableEffect(t *testing.T) {
	pilot := simulateRecords(t, rand.New(rand.NewPCG(1, 2)), newBinomialModel(0.95, 0, 1), 100, 1, 0)
	plan, err := ComputePower(t.Context(), pilot, NewDefaultOptions(), Planning{Power: 0.8, Looks: 1})
	if err != nil {
		t.Fatal(err)
	}
	plan, err = ComputePower(t.Context(), pilot, NewDefaultOptions(), Planning{Effect: []float64{-getCellValue(plan, "detectable", 0).(float64)}, Power: 0.8, Looks: 1})
	if err != nil {
		t.Fatal(err)
	}
	if power := getCellValue(plan, "power", 0).(float64); math.Abs(power-0.8) > 1e-6 {
		t.Errorf("power = %v, expected 0.8", power)
	}
}

func TestPower_NamesMethodOfPlannedStudy(t *testing.T) {
	for repeats, expected := range map[int]string{1: "bonett-price", 4: "adaptive"} {
		pilot := simulateRecords(t, rand.New(rand.NewPCG(1, 2)), newBinomialModel(0.5, 0, 1), 100, repeats, 0)
		plan, err := ComputePower(t.Context(), pilot, NewDefaultOptions(), Planning{Power: 0.8, Looks: 1})
		if err != nil {
			t.Fatal(err)
		}
		if got := getCellValue(plan, "method", 0); got != expected {
			t.Errorf("%d repeats: got method %v, expected %s", repeats, got, expected)
		}
	}
}
