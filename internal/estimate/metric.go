package estimate

import (
	"math"

	"evalsh/internal/stats"
)

// metric maps each record to a number. The zero value uses the valid scores and drops the other records.
type metric struct {
	// A record with any of imputedFlags receives its arm's element of imputedValues.
	imputedFlags  statusFlags
	imputedValues [2]float64
	// isIndicator maps the other records to 0, so that a mean is the fraction of flagged records.
	isIndicator bool
}

// getZeroScore returns 0, or the end of the scale that is nearest to it.
func (g *group) getZeroScore() float64 { return min(max(0, g.scale.Low), g.scale.High) }

// getRequestedMetric returns the metric that Options.Lost selects.
func (g *group) getRequestedMetric() metric {
	if g.options.Lost == "zero" {
		zero := g.getZeroScore()
		return metric{imputedFlags: flagLost, imputedValues: [2]float64{zero, zero}}
	}
	return metric{}
}

// appendCellValues appends the values under r of the records in one cell to values.
func (g *group) appendCellValues(values []float64, item, armIndex int, r metric) []float64 {
	for _, row := range g.getCellRows(item, armIndex) {
		if x, ok := g.getRowValue(row, armIndex, r); ok {
			values = append(values, x)
		}
	}
	return values
}

// getRowValue returns the value under r of the record at row, and whether it has one.
func (g *group) getRowValue(row, armIndex int, r metric) (float64, bool) {
	m := g.outcomes.flags[row]
	switch {
	case m&r.imputedFlags != 0:
		return r.imputedValues[armIndex], true
	case r.isIndicator && m&flagExcluded == 0:
		return 0, true
	case m&flagEmpty != 0:
		return g.getZeroScore(), true
	}
	return g.outcomes.values[row], m&flagUnscored == 0
}

// computeCellMean returns the mean under r of one cell, or NaN if it has no values.
func (g *group) computeCellMean(item, armIndex int, r metric) float64 {
	c := 2*item + armIndex
	switch {
	case g.cellFlags[c]&r.imputedFlags != 0 || r.isIndicator && math.IsNaN(g.means[c]):
		var buffer [16]float64
		return stats.ComputeMean(g.appendCellValues(buffer[:0], item, armIndex, r))
	case r.isIndicator:
		return 0
	}
	return g.means[c]
}
