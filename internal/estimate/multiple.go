package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"evalsh/internal/stats"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

const maxArms = 100

// ComparePairwise compares every arm with c.Control, or every two arms if that is nil,
// and adjusts the p-values within each by group. If simultaneous is true, the intervals of a group hold together.
func ComparePairwise(ctx context.Context, t *table.Table, c Comparison, paired bool, adjustment string, simultaneous bool) (*table.Table, error) {
	d := selectDesign(t, paired)
	f, err := readFrame(ctx, t, c.Options, d.layout.withArmColumn(c.Compare))
	if err != nil {
		return nil, err
	}
	pairs, err := f.listArmPairs(c.Control)
	if err != nil {
		return nil, err
	}
	results, err := f.partition.tabulateGroups(ctx, func(rows []int) (results []table.Dict, err error) {
		tested := newDifferenceHypothesis(c.Level)
		if simultaneous {
			tested.familySize = f.countPresentPairs(rows, pairs)
		}
		for _, arms := range pairs {
			g, err := f.buildGroup(rows, arms[:]...)
			if err != nil {
				return nil, err
			}
			if len(g.rows) == 0 {
				continue
			}
			row, err := g.computeComparisonRow(ctx, arms, d, tested)
			if err != nil {
				return nil, err
			}
			results = append(results, slices.Insert(row, 0, newEntry("comparison", fmt.Sprintf("%s - %s", arms[treatment], arms[control]))))
		}
		return results, nil
	})
	if err != nil {
		return nil, err
	}
	return adjustFamilies(ctx, results, adjustment, c.By, simultaneous)
}

// countPresentPairs returns the number of pairs of which both arms occur in rows.
func (f *frame) countPresentPairs(rows []int, pairs [][2]arm) (count int) {
	isPresent := make([]bool, f.arms.countCodes())
	for _, row := range rows {
		isPresent[f.arms.getCode(row)] = true
	}
	for _, arms := range pairs {
		if isPresent[arms[control].code] && isPresent[arms[treatment].code] {
			count++
		}
	}
	return count
}

// adjustFamilies is AdjustPValues with a default for method: "holm" or, to agree with simultaneous intervals,
// "bonferroni". The summaries of simultaneous intervals need no warning, and are unchanged.
func adjustFamilies(ctx context.Context, results *table.Table, method string, by []string, simultaneous bool) (*table.Table, error) {
	if !simultaneous {
		return AdjustPValues(ctx, results, cmp.Or(method, "holm"), by)
	}
	adjusted, err := AdjustPValues(ctx, results, cmp.Or(method, "bonferroni"), by)
	if err != nil {
		return nil, err
	}
	summaries, err := results.GetColumn("summary")
	if err != nil {
		return nil, err
	}
	return adjusted.WithColumn("summary", summaries)
}

func (f *frame) listArmPairs(baseline any) (pairs [][2]arm, err error) {
	arms := f.listArms()
	if len(arms) < 2 || len(arms) > maxArms {
		return nil, fmt.Errorf("column %q contains %s, expected 2 to %d; set compare = to the column of arms", f.layout.armColumn, textfmt.FormatCount(len(arms), "value"), maxArms)
	}
	controls := arms
	if baseline != nil {
		base, err := f.findArm("control", baseline)
		if err != nil {
			return nil, err
		}
		controls = []arm{base}
	}
	for i, a := range controls {
		for j, b := range arms {
			if baseline == nil && j > i || baseline != nil && b.code != a.code {
				pairs = append(pairs, [2]arm{a, b})
			}
		}
	}
	return pairs, nil
}

// AdjustPValues adds p_adjusted to a table that has p, by the method "holm", "bh" or "bonferroni".
// The rows of each by group are one family, and those without a p are not counted.
func AdjustPValues(ctx context.Context, t *table.Table, method string, by []string) (*table.Table, error) {
	if err := checkChoice("adjustment", method, "holm", "bh", "bonferroni"); err != nil {
		return nil, err
	}
	adjust := map[string]func([]float64) []float64{"holm": stats.Holm, "bh": stats.BenjaminiHochberg, "bonferroni": stats.Bonferroni}[method]
	p, err := t.GetFloats(ctx, "p")
	if err != nil {
		return nil, err
	}
	if row := slices.IndexFunc(p, func(x float64) bool { return x < 0 || x > 1 }); row >= 0 {
		return nil, fmt.Errorf(`column "p" has %v in row %d, expected a p-value from 0 to 1`, p[row], row)
	}
	groups, err := t.GroupBy(ctx, by)
	if err != nil {
		return nil, err
	}
	adjusted := make([]any, len(p))
	members, starts := groups.ListMembers()
	for i := range groups.FirstRows {
		rows := slices.DeleteFunc(members[starts[i]:starts[i+1]], func(row int) bool { return math.IsNaN(p[row]) })
		family := make([]float64, len(rows))
		for j, row := range rows {
			family[j] = p[row]
		}
		for j, x := range adjust(family) {
			adjusted[rows[j]] = x
		}
	}
	if t.HasColumn("summary") && t.HasColumn("level") {
		if t, err = withValues(t, "summary", annotateSummaries(t, p, adjusted)); err != nil {
			return nil, err
		}
	}
	return withValues(t, "p_adjusted", adjusted)
}

// annotateSummaries returns t's summaries, with a warning on each that is significant by p but not by adjusted.
func annotateSummaries(t *table.Table, p []float64, adjusted []any) []any {
	const warning = "; this does not survive the adjustment for making several comparisons."
	summaries := make([]any, len(p))
	for row := range summaries {
		summaries[row] = getCellValue(t, "summary", row)
		text, isText := summaries[row].(string)
		if !isText {
			continue
		}
		if before, warned := strings.CutSuffix(text, warning); warned {
			text = before + "."
		}
		level, _ := toNumber(getCellValue(t, "level", row))
		alpha := 1 - level
		if t.HasColumn("equivalent") {
			alpha /= 2 // its p is one-sided
		}
		if after, _ := adjusted[row].(float64); p[row] < alpha && after >= alpha {
			text = strings.TrimSuffix(text, ".") + warning
		}
		summaries[row] = text
	}
	return summaries
}

func withValues(t *table.Table, name string, values []any) (*table.Table, error) {
	c, err := table.FromValues(values)
	if err != nil {
		return nil, err
	}
	return t.WithColumn(name, c)
}
