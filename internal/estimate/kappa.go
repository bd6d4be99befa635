package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

// Raters contains the options of ComputeKappa.
type Raters struct {
	// A and B name the columns of labels.
	A, B     string
	By, Pool []string
	Level    float64
	// Method is "adjusted" or "z". The empty string selects "adjusted".
	Method string
	// Lost is "drop" to omit rows with a None, or "category" to make None a label.
	Lost string
}

const maxLabels = 1000

// ComputeKappa estimates Cohen's kappa, the chance-corrected agreement between columns r.A and r.B.
// The default interval allows for correlation between the rows of one item.
func ComputeKappa(ctx context.Context, t *table.Table, r Raters) (*table.Table, error) {
	r.Method = cmp.Or(r.Method, "adjusted")
	if err := cmp.Or(checkFraction("level", r.Level), checkChoice("method", r.Method, "adjusted", "z"),
		checkChoice("treatment of lost labels", r.Lost, "drop", "category")); err != nil {
		return nil, err
	}
	p, err := partitionTable(ctx, t, r.By, r.Pool)
	if err != nil {
		return nil, err
	}
	a, err := readLabels(ctx, t, r.A)
	if err != nil {
		return nil, err
	}
	b, err := readLabels(ctx, t, r.B)
	if err != nil {
		return nil, err
	}
	x, y := cmp.Or(a.labels...), cmp.Or(b.labels...)
	if x != nil && y != nil && fmt.Sprintf("%T", x) != fmt.Sprintf("%T", y) {
		return nil, fmt.Errorf("column %q contains %s and column %q contains %s, which can never agree; convert one so that both have the same type",
			r.A, table.QuoteValue(x), r.B, table.QuoteValue(y))
	}
	items, err := readKey(ctx, t, getItemColumn(t))
	if err != nil {
		return nil, err
	}
	return p.tabulateGroups(ctx, func(rows []int) ([]table.Dict, error) {
		if err := p.checkModels(rows); err != nil {
			return nil, err
		}
		return []table.Dict{r.buildKappaRow(a, b, items, rows)}, nil
	})
}

// labelColumn is a dictionary-encoded column: labels is indexed by the key's codes.
type labelColumn struct {
	key
	labels []any
}

func readLabels(ctx context.Context, t *table.Table, name string) (labelColumn, error) {
	groups, err := t.GroupBy(ctx, []string{name})
	if err != nil {
		return labelColumn{}, err
	}
	if len(groups.FirstRows) > maxLabels {
		return labelColumn{}, fmt.Errorf("column %q has %d different values, expected at most %d labels; derive a column of categories", name, len(groups.FirstRows), maxLabels)
	}
	l := labelColumn{key: key(*groups)}
	for _, row := range groups.FirstRows {
		l.labels = append(l.labels, normalizeLabel(getCellValue(t, name, row)))
	}
	return l, nil
}

// countLabels returns the confusion matrix of rows, its design effect with items as clusters, and the counts of rows.
func (r Raters) countLabels(a, b labelColumn, items key, rows []int) (c stats.Confusion, designEffect float64, t statusCounts) {
	indices := map[any]int{}
	getIndex := func(label any) int {
		if _, seen := indices[label]; !seen {
			indices[label] = len(indices)
		}
		return indices[label]
	}
	var pairs [][2]int
	var clusters []int32
	for _, row := range rows {
		x, y := a.labels[a.getCode(row)], b.labels[b.getCode(row)]
		t.addRecord(getFlagsIf(x == nil || y == nil, flagLost))
		if x != nil && y != nil || r.Lost == "category" {
			pairs = append(pairs, [2]int{getIndex(x), getIndex(y)})
			clusters = append(clusters, int32(items.getCode(row)))
		}
	}
	for range indices {
		c = append(c, make([]float64, len(indices)))
	}
	for _, pair := range pairs {
		c[pair[0]][pair[1]]++
	}
	if items.isColumnAbsent() || len(pairs) == 0 {
		return c, 1, t
	}
	return c, c.ComputeDesignEffect(pairs, clusters), t
}

func (r Raters) buildKappaRow(a, b labelColumn, items key, rows []int) table.Dict {
	c, designEffect, t := r.countLabels(a, b, items, rows)
	n, dropped := t.attemptedCount, ""
	if r.Lost == "drop" && t.lostCount > 0 {
		n, dropped = t.countValidRecords(), textfmt.FormatCount(t.lostCount, "row")+" without both labels left out"
	}
	in, finding := newEmptyInference("no row has both labels"), "nothing can be compared"
	if n > 0 {
		in = stats.KappaAdjusted(c, designEffect)
		if r.Method == "z" {
			in = stats.Kappa(c)
		}
		finding = fmt.Sprintf("%s and %s agree on %s of rows", r.A, r.B, textfmt.FormatPercent(c.ComputeAgreement()))
	}
	if !math.IsNaN(in.Estimate) {
		finding += fmt.Sprintf(", and kappa is %s (%s)", formatNumber(in.Estimate), formatEvidence(in, r.Level, n, "row"))
	}
	row := append(buildCoreColumns(in, r.Level, in.ComputePValue(0), n, "row", r.Method), buildCoverageColumns(t)...)
	row = append(row, buildTextColumns([]string{in.Note, dropped}, finding)...)
	return append(row, newEntry("agreement", c.ComputeAgreement()))
}
