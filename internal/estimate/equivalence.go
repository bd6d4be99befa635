package estimate

import (
	"context"
	"fmt"
	"math"

	"evalsh/internal/stats"
	"evalsh/internal/table"
)

// CheckEquivalence tests whether the difference between two arms lies within margin
// of zero. Each of its two one-sided tests has the confidence c.Level, so at 0.95
// the interval that must fit inside the margin is the 90% one.
func CheckEquivalence(ctx context.Context, t *table.Table, c Comparison, margin float64, paired bool) (*table.Table, error) {
	if margin <= 0 || math.IsInf(margin, 0) {
		return nil, fmt.Errorf("margin: got %v, expected a finite positive bound on a negligible difference, such as 0.05", margin)
	}
	if c.Level <= 0.5 {
		return nil, fmt.Errorf("level: got %v, expected a value above 0.5, such as 0.95", c.Level)
	}
	tested := hypothesis{level: convertToTwoSidedLevel(c.Level)}
	tested.computePValue = func(in stats.Inference) float64 { return in.ComputeEquivalencePValue(margin) }
	tested.classifyResult = func(in stats.Inference) int {
		low, high := in.ComputeInterval(tested.level)
		if low > -margin && high < margin {
			return 0
		}
		return 1
	}
	tested.describeFinding = func(c *comparison) string {
		verb := "are"
		if tested.classifyResult(c.inference) != 0 || c.sensitivity.fragileValue != false {
			verb = "are not shown to be"
		}
		return fmt.Sprintf("%s and %s %s within %v of each other%s (%s)", c.arms[treatment].formatLabel(), c.arms[control].formatLabel(), verb, margin, c.formatQuantity(), c.formatEvidence())
	}
	tested.getExtraColumns = func(c *comparison) table.Dict {
		equivalent := newEntry("equivalent", nil)
		if !math.IsNaN(tested.computePValue(c.inference)) && c.getSaturatedEnd() == "" && c.sensitivity.fragileValue == false {
			equivalent.Value = tested.classifyResult(c.inference) == 0
		}
		return table.Dict{newEntry("margin", margin), equivalent}
	}
	// A default method with 87% coverage at the 90% level would exceed the type I error rate at the margin.
	d := selectDesign(t, paired)
	exact := stats.ExactUnpaired
	if paired {
		exact = stats.ExactPaired
	}
	d.methods[0] = newDefaultComparison(exact)
	return compareArms(ctx, t, c, d, tested)
}

func selectDesign(t *table.Table, paired bool) design {
	if paired {
		return newPairedDesign()
	}
	return newUnpairedDesign(t)
}
