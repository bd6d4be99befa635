package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// BonettPrice is the adjusted Wald interval for paired differences of values on a
// bounded scale: it adds one pseudo-pair at each end of the difference scale.
// On pass/fail values it is Bonett and Price's interval (2012).
func BonettPrice(differences Sample, scale Scale) Inference {
	padded := differences.addPseudoUnits(1, -scale.GetWidth(), scale.GetWidth())
	return waldInterval{padded.Mean, math.Sqrt(padded.plugInVariance), math.Inf(1)}.
		newInference(differences.Mean, differences.GetStandardError()).ClampToScale(scale.GetDifferenceScale())
}

// AgrestiCaffo is the adjusted Wald interval for independent arms on a bounded
// scale: it adds one unit at each end of the scale to each arm. On pass/fail
// values it is Agresti and Caffo's interval (2000).
//
// Below the 95% level the weight of the pseudo-units is proportional to z², as in Agresti and Coull's derivation. At
// full weight they shrink a large difference so much that a 90% interval covers 85%.
func AgrestiCaffo(control, treatment Sample, scale Scale) Inference {
	normal := distuv.UnitNormal
	z95 := normal.Quantile(0.975)
	computeLimit := func(z float64) float64 {
		weight := min(1, z*z/(z95*z95))
		c, t := control.addPseudoUnits(weight, scale.Low, scale.High), treatment.addPseudoUnits(weight, scale.Low, scale.High)
		return t.Mean - c.Mean + z*math.Sqrt(c.plugInVariance+t.plugInVariance)
	}
	return Inference{
		Estimate: SubtractRounded(treatment.Mean, control.Mean),
		SE:       math.Hypot(control.GetStandardError(), treatment.GetStandardError()),
		computeBounds: func(tail float64) (float64, float64) {
			return computeLimit(normal.Quantile(tail)), computeLimit(-normal.Quantile(tail))
		},
		computeTails: func(null float64) (float64, float64) {
			z := findBoundary(-38, 38, func(z float64) bool { return computeLimit(z) <= null })
			return normal.CDF(z), normal.CDF(-z)
		},
	}.ClampToScale(scale.GetDifferenceScale())
}

// Welch is the t interval for independent arms of unequal variance.
func Welch(control, treatment Sample) Inference {
	var v satterthwaite
	v.addVariance(control.getMeanVariance(), control.N-1)
	v.addVariance(treatment.getMeanVariance(), treatment.N-1)
	return inferUnpooled(control, treatment, v.getDegreesOfFreedom())
}

// UnpairedZ is the normal interval for independent arms, with sample variances.
func UnpairedZ(control, treatment Sample) Inference {
	return inferUnpooled(control, treatment, math.Inf(1))
}

func inferUnpooled(control, treatment Sample, df float64) Inference {
	estimate := SubtractRounded(treatment.Mean, control.Mean)
	if min(control.N, treatment.N) < 2 {
		return NewUndefinedInference(estimate, tooFewUnitsNote)
	}
	se := math.Hypot(control.GetStandardError(), treatment.GetStandardError())
	return waldInterval{estimate, se, df}.newInference(estimate, se)
}

// satterthwaite sums independent variance estimates and tracks the sum's degrees of freedom.
type satterthwaite struct{ variance, dfDenominator, pooledDF float64 }

func (s *satterthwaite) addVariance(variance, df float64) {
	s.variance += variance
	s.dfDenominator += variance * variance / df
	s.pooledDF += df
}

func (s *satterthwaite) getDegreesOfFreedom() float64 {
	if s.dfDenominator == 0 {
		return s.pooledDF
	}
	return min(s.pooledDF, s.variance*s.variance/s.dfDenominator)
}
