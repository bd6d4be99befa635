package estimate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"evalsh/internal/stats"
	"evalsh/internal/suggest"
)

// units are the independent observations that a design finds in a group.
type units struct {
	// armValues contains the values of the control and the treatment.
	armValues [2][]float64
	// clusters contains the cluster of each value in armValues, or is nil.
	clusters [2][]int32
	// differences is treatment minus control, in a paired design.
	differences []float64
	// strata is armValues partitioned by stratum, in a stratified design.
	strata []stats.Stratum
	// statistics contains the estimate of each arm, where that is not the mean of armValues.
	statistics []stats.Statistic
	// unmatchedCount is the number of items omitted because only one arm has a value.
	unmatchedCount int

	scale      stats.Scale
	level      float64
	resampling stats.Resampling
}

func (g *group) newUnits() *units {
	return &units{scale: g.scale, level: g.options.Level, resampling: g.options.Resampling}
}

func (u *units) addValue(g *group, item, armIndex int, value float64) {
	if u.armValues[armIndex] == nil {
		u.armValues[armIndex] = make([]float64, 0, g.countItems())
	}
	u.armValues[armIndex] = append(u.armValues[armIndex], value)
	if g.itemClusters != nil {
		u.clusters[armIndex] = append(u.clusters[armIndex], g.itemClusters[item])
	}
}

func (u *units) summarizeValues(values []float64, armIndex int) stats.Sample {
	return stats.SummarizeClusters(values, u.clusters[armIndex])
}

func (u *units) getObservations(armIndex int) stats.Observations {
	return stats.Observations{Values: u.armValues[armIndex], Clusters: u.clusters[armIndex]}
}

func (u *units) getSample(armIndex int) stats.Sample {
	return u.summarizeValues(u.armValues[armIndex], armIndex)
}

// countClusters returns the number of distinct clusters as an int64, or nil if there are no clusters.
func (u *units) countClusters() any {
	if all := slices.Concat(u.clusters[:]...); len(all) > 0 {
		slices.Sort(all)
		return int64(len(slices.Compact(all)))
	}
	return nil
}

// method is one way to build an interval from a design's units.
type method struct {
	name string
	// requiresBounds is true if the scale must be bounded, and supportsClusters if Options.Cluster may be set.
	requiresBounds, supportsClusters bool
	inferDifference                  func(context.Context, *units) (stats.Inference, error)
}

// adaptClosedForm adapts a closed-form method, which returns no error and needs no context, to method.inferDifference.
func adaptClosedForm(infer func(*units) stats.Inference) func(context.Context, *units) (stats.Inference, error) {
	return func(_ context.Context, u *units) (stats.Inference, error) { return infer(u), nil }
}

// newDefaultComparison makes a design's default method from a function of its two arms.
func newDefaultComparison(infer func(control, treatment stats.Observations, scale stats.Scale) stats.Inference) method {
	return method{name: stats.Adaptive, supportsClusters: true, inferDifference: adaptClosedForm(func(u *units) stats.Inference {
		return infer(u.getObservations(control), u.getObservations(treatment), u.scale)
	})}
}

// methods lists a design's methods. The first is the default.
type methods []method

func (all methods) selectMethod(o Options, scale stats.Scale) (method, error) {
	var names, clustered []string
	for _, m := range all {
		names = append(names, m.name)
		if m.supportsClusters {
			clustered = append(clustered, m.name)
		}
	}
	i := slices.Index(names, o.Method)
	switch {
	case o.Method == "":
		return all[0], nil
	case i < 0:
		return method{}, suggest.NewUnknownError("method", o.Method, names)
	case all[i].requiresBounds && !scale.IsBounded():
		return method{}, fmt.Errorf("method: got %q, which requires a bounded scale, but column %q is unbounded; pass scale = (low, high)", o.Method, o.Value)
	case o.Cluster != "" && !all[i].supportsClusters:
		return method{}, fmt.Errorf("method: got %q, which does not support cluster, expected one of %s", o.Method, strings.Join(clustered, ", "))
	}
	return all[i], nil
}

// newEmptyInference returns an Inference with a NaN estimate and reason as its note.
func newEmptyInference(reason string) stats.Inference {
	return stats.NewUndefinedInference(math.NaN(), reason)
}

// design is a way to compare two arms.
type design struct {
	layout       layout
	unit         string
	methods      methods
	collectUnits func(*group, metric) *units
	// validateGroup returns an error if the design is invalid for the group, or else a warning or "". It may be nil.
	validateGroup func(*group) (warning string, err error)
	// quantity names the statistic in a summary. It is "" for a mean.
	quantity string
	// unmatchedReason describes the items that are omitted. It is "" for those with a value in only one arm.
	unmatchedReason string
	// canImpute reports whether imputing the ends of the scale bounds the estimate. If it is nil, that requires a
	// bounded scale.
	canImpute func(*group) bool
}

func (d design) supportsImputation(g *group) bool {
	if d.canImpute != nil {
		return d.canImpute(g)
	}
	return g.scale.IsBounded()
}

func (u *units) countUnits() int {
	if u.differences != nil {
		return len(u.differences)
	}
	return len(u.armValues[control]) + len(u.armValues[treatment])
}

func (u *units) computeMeans() (float64, float64) {
	if u.statistics != nil {
		return u.statistics[0].Estimate, u.statistics[len(u.statistics)-1].Estimate
	}
	if u.strata != nil {
		return stats.ComputeStratifiedMeans(u.strata)
	}
	return stats.ComputeMean(u.armValues[control]), stats.ComputeMean(u.armValues[treatment])
}

// compareArms applies m to u. The result is undefined if either arm has no values.
func (u *units) compareArms(ctx context.Context, m method) (stats.Inference, error) {
	if len(u.armValues[control]) == 0 || len(u.armValues[treatment]) == 0 {
		if u.unmatchedCount > 0 {
			return newEmptyInference("no item has a valid record in both arms"), nil
		}
		return newEmptyInference("an arm has no valid record"), nil
	}
	return m.inferDifference(ctx, u)
}
