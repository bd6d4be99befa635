package estimate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// Planning lists the paired studies to evaluate. An empty Items or Repeats selects the pilot's count. An empty Effect
// requests only the detectable effect.
type Planning struct {
	Effect         []float64
	Items, Repeats []int
	// Power is the target probability of detecting the effect.
	Power float64
	// Looks is the number of looks of a sequential test; 1 is a fixed sample.
	Looks int
}

const maxPlans = 10_000

func (p Planning) checkRanges() error {
	switch {
	case slices.ContainsFunc(p.Effect, func(x float64) bool { return math.IsInf(x, 0) }):
		return fmt.Errorf("effect: got %v, expected finite values", p.Effect)
	case slices.ContainsFunc(p.Items, func(n int) bool { return n < 2 }):
		return fmt.Errorf("items: got %v, expected 2 or more", p.Items)
	case slices.ContainsFunc(p.Repeats, func(n int) bool { return n < 1 }):
		return fmt.Errorf("repeats: got %v, expected 1 or more", p.Repeats)
	case max(1, len(p.Effect))*max(1, len(p.Items))*max(1, len(p.Repeats)) > maxPlans:
		return fmt.Errorf("effect, items and repeats: got too many combinations, expected at most %d", maxPlans)
	}
	return checkFraction("power", p.Power)
}

// ComputePower estimates the power and detectable effect of paired studies from the variance of the pilot t. The
// result has a row for each combination of p.Effect, p.Items and p.Repeats.
func ComputePower(ctx context.Context, t *table.Table, c Comparison, p Planning) (*table.Table, error) {
	if err := p.checkRanges(); err != nil {
		return nil, err
	}
	return tabulateComparisons(ctx, t, c, layout{itemColumn: "item", allowsStopping: true}, func(g *group, _ [2]arm) (results []table.Dict, err error) {
		planner, err := newPlanner(g, p)
		if err != nil {
			return nil, err
		}
		for _, effect := range getListOrDefault(p.Effect, math.NaN()) {
			for _, repeats := range getListOrDefault(p.Repeats, planner.pilot.RepeatCount) {
				for _, items := range getListOrDefault(p.Items, planner.pilot.ItemCount) {
					results = append(results, planner.planStudy(effect, items, repeats))
				}
			}
			if err := ctx.Err(); err != nil {
				return nil, err
			}
		}
		return results, nil
	})
}

func getListOrDefault[T any](list []T, defaultValue T) []T {
	if len(list) == 0 {
		return []T{defaultValue}
	}
	return list
}

// planner computes the power of studies like a pilot.
type planner struct {
	pilot       stats.Pilot
	scale       stats.Scale
	options     Options
	method      string
	targetPower float64
	clustering  stats.Clustering
	// stopping and relativePower describe a sequential test. They are nil for a fixed sample.
	stopping      *stats.StoppingDistribution
	relativePower func(drift float64) float64
}

func newPlanner(g *group, planning Planning) (planner, error) {
	pilot, err := newPilot(g)
	if err != nil {
		return planner{}, err
	}
	if err := planning.checkPilot(pilot, g.scale); err != nil {
		return planner{}, err
	}
	closedForms := slices.DeleteFunc(newPairedDesign().methods, func(m method) bool { return !m.supportsClusters })
	m, err := closedForms.selectMethod(g.options, g.scale)
	if err != nil {
		return planner{}, err
	}
	p := planner{pilot: pilot, scale: g.scale, options: g.options, method: m.name, targetPower: planning.Power}
	p.clustering, err = measureClustering(g)
	if err != nil || planning.Looks == 1 {
		return p, err
	}
	test := SequentialOptions{Looks: planning.Looks, Level: g.options.Level, Lost: g.options.Lost, Empty: g.options.Empty}
	if err := test.checkRanges(); err != nil {
		return p, err
	}
	p.stopping = new(test.newDesign(planning.Looks).NewStoppingDistribution(0))
	p.relativePower = p.stopping.NewRelativePower()
	return p, nil
}

// predictVariance returns the pilot's observed variance for a NaN effect, and for "z", which is the textbook formula.
func (p planner) predictVariance(effect float64) stats.VarianceComponents {
	if math.IsNaN(effect) || p.method == "z" {
		return p.pilot.ObservedComponents
	}
	return p.pilot.PredictVariance(effect)
}

// resolveMethod returns the method that stats.paired reports for the planned study.
func (p planner) resolveMethod(variance stats.VarianceComponents, repeats int) string {
	itemsArePassFail := p.pilot.IsPassFail && p.clustering.Size == 1 && (repeats == 1 || p.pilot.HasRepeats && variance.WithinVariance == 0)
	if p.method == stats.Adaptive && itemsArePassFail {
		return "bonett-price"
	}
	return p.method
}

// computeDrift returns the size of effect in standard errors of a study of itemCount items.
func (p planner) computeDrift(effect, itemCount float64, variance stats.VarianceComponents, repeats int) float64 {
	const maxDrift = 100 // every test stops at its first look
	sd := p.clustering.ComputeUnitSD(variance.ComputeSD(repeats))
	return min(maxDrift, math.Abs(effect)*math.Sqrt(itemCount/p.clustering.Size)/sd)
}

// newPowerFunc returns the power of a study as a function of its item count, where an item's difference has the given
// variance.
func (p planner) newPowerFunc(variance stats.VarianceComponents, repeats int) stats.PowerFunc {
	computeUnitPower := p.newUnitPowerFunc(variance, repeats)
	return func(effect, itemCount float64) float64 {
		unitCount := itemCount / p.clustering.Size
		if unitCount < 2 {
			return 0
		}
		power := computeUnitPower(effect, unitCount)
		if p.stopping != nil {
			power *= p.relativePower(p.computeDrift(effect, itemCount, variance, repeats))
		}
		return power
	}
}

// newUnitPowerFunc returns the power of p.method on a fixed sample, as a function of its number of independent units.
func (p planner) newUnitPowerFunc(variance stats.VarianceComponents, repeats int) stats.PowerFunc {
	sd, level := p.clustering.ComputeUnitSD(variance.ComputeSD(repeats)), p.options.Level
	switch p.resolveMethod(variance, repeats) {
	case "z":
		return stats.PowerZ(sd, level)
	case "bonett-price":
		return stats.PowerBonettPrice(sd, level, p.scale)
	}
	return stats.PowerT(sd, level)
}

// findDetectable returns the size of the smallest effect that reaches the target power, or NaN if no possible effect does.
// It has the direction of effect. If effect is NaN or 0, it is the larger size among the directions that have one.
func (p planner) findDetectable(effect float64, items, repeats int) float64 {
	low, high := p.pilot.GetEffectRange()
	detectable := math.NaN()
	for _, limit := range []float64{low, high} {
		if effect*limit < 0 || limit == 0 {
			continue
		}
		power := stats.PowerFunc(func(size, n float64) float64 {
			return p.newPowerFunc(p.predictVariance(math.Copysign(size, limit)), repeats)(size, n)
		})
		maxSize := math.Abs(limit)
		if math.IsInf(limit, 0) {
			maxSize = 1000 * p.pilot.ObservedComponents.ComputeSD(repeats)
		}
		size := power.FindDetectableEffect(float64(items), p.targetPower, maxSize)
		if size > detectable || math.IsNaN(detectable) {
			detectable = size
		}
	}
	return detectable
}

// planStudy returns the result row for one study. effect is NaN if none was given.
func (p planner) planStudy(effect float64, items, repeats int) table.Dict {
	variance, detectable := p.predictVariance(effect), p.findDetectable(effect, items, repeats)
	target := textfmt.FormatPercent(p.targetPower)
	size := fmt.Sprintf("%s × %s", textfmt.FormatCount(items, "item"), textfmt.FormatCount(repeats, "repeat"))
	finding := fmt.Sprintf("%s would detect a difference of %s or more, %s of the time", size, formatNumber(detectable), target)
	if math.IsNaN(detectable) {
		finding = fmt.Sprintf("%s would detect no difference on this scale %s of the time", size, target)
	}
	probability, needed := math.NaN(), newEntry("items_needed", nil)
	if !math.IsNaN(effect) {
		power := p.newPowerFunc(variance, repeats)
		probability = power(effect, float64(items))
		finding += fmt.Sprintf(", and one of %s, %s of the time", formatNumber(effect), textfmt.FormatPercent(probability))
		if n := power.FindItemCount(effect, p.targetPower); !math.IsNaN(n) {
			needed = newEntry("items_needed", int(n))
			finding += fmt.Sprintf(" (%s would make that %s)", textfmt.FormatCount(int(n), "item"), target)
		}
	}
	calls := 2 * items * repeats
	expectedCalls := float64(calls)
	if p.stopping != nil {
		expectedCalls *= p.stopping.ComputeExpectedFraction(p.computeDrift(effect, float64(items), variance, repeats))
		if !math.IsNaN(effect) {
			finding += fmt.Sprintf("; a sequential test would make %s of the %s on average", textfmt.FormatInteger(int(math.Round(expectedCalls))), textfmt.FormatCount(calls, "call"))
		}
	}
	between, within := variance.BetweenVariance, variance.WithinVariance
	if !p.pilot.HasRepeats {
		between, within = math.NaN(), math.NaN()
	}
	return append(table.Dict{
		newEntry("effect", effect), newEntry("items", items), newEntry("repeats", repeats), newEntry("calls", calls), newEntry("expected_calls", expectedCalls),
		newEntry("power", probability), newEntry("detectable", detectable), needed,
		newEntry("sd", variance.ComputeSD(repeats)), newEntry("between_variance", between), newEntry("within_variance", within),
		newEntry("pilot_items", p.pilot.ItemCount), newEntry("method", p.resolveMethod(variance, repeats)), newEntry("level", p.options.Level),
	}, buildTextColumns(nil, finding, "this rests on the variance of "+textfmt.FormatCount(p.pilot.ItemCount, "pilot pair"))...)
}
