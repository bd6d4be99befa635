package estimate

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/textfmt"
)

// newPilot summarizes the runs of the items that both arms of g share.
// It returns an error if they cannot estimate the variance of a difference.
func newPilot(g *group) (stats.Pilot, error) {
	strata := collectStrata(g, g.getRequestedMetric()).strata
	if len(strata) < 2 {
		return stats.Pilot{}, fmt.Errorf("pilot: got %s, expected 2 or more", textfmt.FormatCount(len(strata), "pair"))
	}
	pilot := stats.NewPilot(strata, g.scale)
	if pilot.ObservedComponents.ComputeSD(1) == 0 {
		return pilot, errors.New("pilot: every item has the same difference, so the variance cannot be estimated; add items, or use harder ones")
	}
	return pilot, nil
}

// checkPilot returns an error if the pilot cannot support p's repeats, or if one of p's effects is impossible on scale.
func (p Planning) checkPilot(pilot stats.Pilot, scale stats.Scale) error {
	if !pilot.HasRepeats && slices.ContainsFunc(p.Repeats, func(n int) bool { return n != pilot.RepeatCount }) {
		return errors.New("repeats: the pilot has one run per item in an arm, so the variance between repeats cannot be estimated; run it with repeats = 2 or more")
	}
	low, high := pilot.GetEffectRange()
	for _, effect := range p.Effect {
		if math.Abs(effect) > scale.GetWidth() {
			return fmt.Errorf("effect: got %v, which is more than the whole scale (%v, %v); pass it in the units of the scale", effect, scale.Low, scale.High)
		}
		if effect < low-tolerance || effect > high+tolerance {
			return fmt.Errorf("effect: got %v, which is impossible with a control mean of %s on the scale (%v, %v), expected %s to %s; a negative effect is a loss",
				effect, formatNumber(scale.Low-low), scale.Low, scale.High, formatNumber(low), formatNumber(high))
		}
	}
	return nil
}

// measureClustering returns the effect of g's clusters on the variance of a paired difference. It returns an error if
// g has only one cluster.
func measureClustering(g *group) (stats.Clustering, error) {
	pairs := collectPairs(g, g.getRequestedMetric())
	if pairs.countClusters() == int64(1) {
		return stats.Clustering{}, errors.New("pilot: got 1 cluster, expected 2 or more")
	}
	return stats.MeasureClustering(stats.Observations{Values: pairs.differences, Clusters: pairs.clusters[control]}), nil
}
