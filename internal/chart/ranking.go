package chart

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/table"
)

// NewRankingPlot draws the strengths of a Bradley-Terry fit in descending order, each labelled with its range of
// ranks. Each by group and each component has its own heading.
func NewRankingPlot(ctx context.Context, t *table.Table) (*Plot, error) {
	drawn := []string{"name", "estimate", "low", "high", "level", "rank_low", "rank_high", "component"}
	if _, err := t.GetColumns(drawn); err != nil {
		return nil, fmt.Errorf("results: %w; expected a result of stats.fit_bradley_terry", err)
	}
	if err := checkNumericColumns(t, drawn[1:]...); err != nil {
		return nil, err
	}
	by := slices.DeleteFunc(display.ListKeyColumns(t), func(name string) bool { return slices.Contains(drawn, name) })
	t, err := t.SortBy(ctx, slices.Concat(by, []string{"component", "-estimate"})...)
	if err != nil {
		return nil, err
	}
	rows, err := readRows(t, MaxForestRows, slices.Concat(by, drawn)...)
	if err != nil {
		return nil, err
	}
	isDisconnected := slices.ContainsFunc(rows, func(row table.Dict) bool {
		component, _ := display.Result{Row: row}.GetNumber("component")
		return component > 1
	})
	f := &forestPlot{keys: []string{"heading", "label"}, quantity: "log strength"}
	for _, row := range rows {
		heading := display.FormatLabel(row, by...)
		if component := display.FormatLabel(row, "component"); isDisconnected && component != "" {
			heading = strings.TrimPrefix(heading+" · component "+component, " · ")
		}
		labels := table.Dict{{Key: "heading", Value: heading}, {Key: "label", Value: formatRankLabel(row)}}
		f.results = append(f.results, display.NewResult(append(labels, row...), f.keys))
	}
	data, err := table.FromRows(rows)
	return &Plot{Kind: "ranking", Table: data, figure: f}, err
}

// formatRankLabel returns text such as "2–4. name".
func formatRankLabel(row table.Dict) string {
	name := display.FormatLabel(row, "name")
	best, worst := display.FormatLabel(row, "rank_low"), display.FormatLabel(row, "rank_high")
	switch best {
	case "":
		return name
	case worst:
		return best + ". " + name
	}
	return best + "–" + worst + ". " + name
}
