package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/chart"
	"evalsh/internal/display"
	"evalsh/internal/table"
)

// page is the data common to the Markdown and HTML templates.
type page struct {
	Study        *Study
	Registration registration
	Headline     headline
	Plots        []*figure
	Sections     []section
	Account      *account
	Caveats      []caveat
	Claims       []*claim
	Legend       glossary
	Browser      *browser
	SourceHash   string

	sets              []*table.Table // the records tables that have rows
	glossary          glossary
	links             linker
	claimDescriptions map[string]table.Dict // the statement, measure and better direction of each claim
}

// section is a published table or text.
type section struct {
	Name, Text string
	Grid       *grid
}

// figure is a plot in the report. File is the relative path by which the Markdown links to its SVG.
type figure struct {
	Name, File string
	plot       *chart.Plot
	links      linker
}

func newPage(ctx context.Context, s *Study) (*page, error) {
	p := &page{Study: s, Registration: s.describeRegistration(), SourceHash: fmt.Sprintf("%x", sha256.Sum256([]byte(s.Source)))}
	var err error
	p.sets = slices.DeleteFunc(slices.Clone(s.Records), func(t *table.Table) bool { return t.Len() == 0 })
	if p.Browser, err = newBrowser(ctx, s, p.sets); err != nil {
		return nil, err
	}
	p.links = newLinker(p.Browser.Entries)
	if p.glossary, err = s.buildGlossary(); err != nil {
		return nil, err
	}
	if p.claimDescriptions, err = readClaimDescriptions(s.Items); err != nil {
		return nil, err
	}
	if p.Headline, err = p.buildHeadline(s.Items, p.links); err != nil {
		return nil, err
	}
	for _, item := range s.Items {
		if err := p.addItem(item); err != nil {
			return nil, fmt.Errorf("%s: %w", item.Name, err)
		}
	}
	p.Legend = p.listUsedTerms()
	if p.Account, err = newAccount(ctx, p.sets, p.links); err != nil {
		return nil, err
	}
	if p.Caveats, err = findCaveats(ctx, s, p.sets, p.Account); err != nil {
		return nil, err
	}
	return p, p.addClaims(ctx)
}

func (p *page) addItem(item Item) error {
	switch {
	case item.Plot != nil:
		p.addPlot(item.Name, item.Plot)
	case item.Table != nil:
		g, err := p.links.buildGrid(item.Table)
		if err != nil {
			return err
		}
		p.Sections = append(p.Sections, section{Name: item.Name, Grid: g})
		if forest := buildForestPlot(item.Table); forest != nil && !p.hasForestPlot(forest) {
			p.addPlot(item.Name, forest)
		}
	case item.Name != display.Verdict && item.Name != ruleItem:
		p.Sections = append(p.Sections, section{Name: item.Name, Text: item.Text})
	}
	return nil
}

// buildForestPlot returns the forest plot of t, or nil if t is not a result table that can be plotted.
func buildForestPlot(t *table.Table) *chart.Plot {
	if !display.IsResult(t) {
		return nil
	}
	forest, _ := chart.NewForestPlot(t, nil, nil) // nil for too many rows or none; the report then shows only the table
	return forest
}

// hasForestPlot reports whether the plan published a forest plot with the same estimates as forest.
func (p *page) hasForestPlot(forest *chart.Plot) bool {
	estimates := func(plot *chart.Plot) []any {
		column, _ := plot.Table.GetColumn("estimate") // a forest plot contains it, in memory
		values, _ := column.GetValues()
		return values
	}
	return slices.ContainsFunc(p.Study.Items, func(item Item) bool {
		return item.Plot != nil && item.Plot.Kind == forest.Kind && slices.Equal(estimates(item.Plot), estimates(forest))
	})
}

func (p *page) addPlot(name string, plot *chart.Plot) {
	f := &figure{Name: name, plot: plot, links: p.links}
	f.File = fmt.Sprintf("plots/%d-%s.svg", len(p.Plots)+1, formatSlug(name))
	p.Plots = append(p.Plots, f)
}

// formatSlug converts name to at most 60 characters of a-z, 0-9 and "-", for use in a file name or link.
func formatSlug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	joined := cmp.Or(strings.Join(words, "-"), "plot")
	return joined[:min(len(joined), 60)]
}
