// Package estimate converts tables of records into result tables. It identifies the independent units, counts records
// by status, and calls package stats for the inference.
package estimate

import (
	"fmt"
	"slices"

	"evalsh/internal/stats"
	"evalsh/internal/suggest"
)

// Options contains the arguments common to all statistics. The zero value is invalid; start from NewDefaultOptions.
type Options struct {
	By    []string
	Value string
	Level float64
	// Method names the interval method. The empty string selects the default.
	Method string
	// Scale is the minimum and maximum possible value, or nil to infer them from the records.
	Scale *[2]float64
	// Lost is "drop" or "zero".
	Lost string
	// Empty is "zero" to score empty answers as failures, or "drop" to count them as lost records.
	Empty string
	// Cluster names a column whose items are related to each other.
	Cluster string
	// Pool names columns, such as model, whose rows may be averaged together.
	Pool []string
	stats.Resampling
}

// Comparison contains the options of a statistic that compares two arms.
type Comparison struct {
	Options
	// Compare names the column in which Control and Treatment are values. record.ResolveArms defines their defaults.
	Compare            string
	Control, Treatment any
}

// NewDefaultOptions returns the options that the builtins start from.
func NewDefaultOptions() Comparison {
	return Comparison{
		Options: Options{Value: "score", Level: 0.95, Lost: "drop", Empty: "drop", Resampling: stats.Resampling{Iterations: 10_000}},
		Compare: "arm",
	}
}

const minIterations, maxIterations = 100, 10_000_000

func (o Options) checkRanges() error {
	switch {
	case o.Scale != nil && o.Scale[0] >= o.Scale[1]:
		return fmt.Errorf("scale: got (%v, %v), expected (low, high) with low below high", o.Scale[0], o.Scale[1])
	case o.Iterations < minIterations || o.Iterations > maxIterations:
		return fmt.Errorf("iterations: got %d, expected %d to %d", o.Iterations, minIterations, maxIterations)
	case (o.Method == "percentile" || o.Method == "bca") && o.Level < 1 && float64(o.Iterations)*(1-o.Level) < 4:
		return fmt.Errorf("iterations: got %d, too few to estimate the interval's quantiles at level %v; raise iterations", o.Iterations, o.Level)
	}
	if err := checkFraction("level", o.Level); err != nil {
		return err
	}
	if err := checkChoice("treatment of empty answers", o.Empty, "drop", "zero"); err != nil {
		return err
	}
	return checkChoice("treatment of lost records", o.Lost, "drop", "zero")
}

func checkFraction(name string, x float64) error {
	if x <= 0 || x >= 1 {
		return fmt.Errorf("%s: got %v, expected a fraction between 0 and 1, such as 0.9", name, x)
	}
	return nil
}

func checkChoice(kind, got string, choices ...string) error {
	if !slices.Contains(choices, got) {
		return suggest.NewUnknownError(kind, got, choices)
	}
	return nil
}
