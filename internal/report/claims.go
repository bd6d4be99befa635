package report

import (
	"context"
	"fmt"
	"slices"

	"evalsh/internal/display"
	"evalsh/internal/parallel"
	"evalsh/internal/table"
)

const (
	claimColumn = "claim"
	maxClaims   = 100
)

// claim is the page for one value of the claim column, with its rows of every published table.
type claim struct {
	ID, Name string
	Headline headline
	Plot     *figure
	Sections []section
	Account  *grid
	Caveats  []caveat

	Link string

	items []Item
	links linker
}

// readClaimDescriptions returns the description columns of each claim, from the tables in items that are not results.
func readClaimDescriptions(items []Item) (map[string]table.Dict, error) {
	descriptions := map[string]table.Dict{}
	for _, item := range items {
		t := item.Table
		if t == nil || !t.HasColumn(claimColumn) || t.Len() > maxClaims || display.IsResult(t) {
			continue
		}
		selected, _ := t.SelectColumns(t.FilterColumnNames(claimColumn, statementColumn, measureColumn, betterColumn)...) // these columns exist
		rows, err := selected.GetRows()
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			name := display.FormatLabel(row, claimColumn)
			descriptions[name] = append(descriptions[name], slices.DeleteFunc(row, func(e table.Entry) bool { return e.Key == claimColumn })...)
		}
	}
	return descriptions, nil
}

func (p *page) addClaims(ctx context.Context) error {
	for _, item := range p.Study.Items {
		err := p.visitClaims(ctx, item.Table, func(c *claim, rows *table.Table) error {
			c.items = append(c.items, Item{Name: item.Name, Table: rows})
			return nil
		})
		if err != nil {
			return err
		}
	}
	err := p.visitClaims(ctx, p.Account.table, func(c *claim, rows *table.Table) (err error) {
		c.Account, err = c.links.buildGrid(rows)
		return err
	})
	if err != nil {
		return err
	}
	return parallel.RunTasks(ctx, len(p.Claims), func(i int) error { return p.buildClaimSections(p.Claims[i]) })
}

// visitClaims calls visit with each claim's rows of t, without the claim column. t may be nil.
func (p *page) visitClaims(ctx context.Context, t *table.Table, visit func(*claim, *table.Table) error) error {
	if t == nil || len(t.GetColumnNames()) == 1 {
		return nil
	}
	groups, err := groupClaims(ctx, t)
	if groups == nil {
		return err
	}
	names, _ := t.GetColumn(claimColumn)
	rest, _ := t.DropColumns(claimColumn)
	rows, starts := groups.ListMembers()
	for k, first := range groups.FirstRows {
		name, err := names.GetValue(first)
		if err == nil && name != nil {
			err = visit(p.getOrAddClaim(display.FormatValue(name)), rest.TakeRows(rows[starts[k]:starts[k+1]]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// groupClaims groups t by the claim column. It returns nil if there is none, or if it has more than maxClaims values
// and is therefore treated as ordinary data.
func groupClaims(ctx context.Context, t *table.Table) (*table.Groups, error) {
	if !t.HasColumn(claimColumn) {
		return nil, nil
	}
	groups, err := t.GroupBy(ctx, []string{claimColumn})
	if err != nil || len(groups.FirstRows) > maxClaims {
		return nil, err
	}
	return groups, nil
}

// getClaimKey returns the claim column as a by list, which is empty if groupClaims finds no claims.
func getClaimKey(ctx context.Context, t *table.Table) ([]string, error) {
	if groups, err := groupClaims(ctx, t); groups == nil {
		return []string{}, err
	}
	return []string{claimColumn}, nil
}

func (p *page) getOrAddClaim(name string) *claim {
	i := slices.IndexFunc(p.Claims, func(c *claim) bool { return c.Name == name })
	if i < 0 {
		i = len(p.Claims)
		links := p.links
		links.claim = name
		p.Claims = append(p.Claims, &claim{ID: fmt.Sprintf("claim-%d", i+1), Name: name, Link: links.formatLink(nil), links: links})
	}
	return p.Claims[i]
}

func (p *page) buildClaimSections(c *claim) (err error) {
	if c.Headline, err = p.buildHeadline(c.items, c.links); err != nil {
		return err
	}
	for _, item := range c.items {
		g, err := c.links.buildGrid(item.Table)
		if err != nil {
			return err
		}
		c.Sections = append(c.Sections, section{Name: item.Name, Grid: g})
		if forest := buildForestPlot(item.Table); forest != nil && c.Plot == nil {
			c.Plot = &figure{Name: item.Name, plot: forest, links: c.links}
		}
	}
	for _, l := range p.Caveats {
		if part := l.filterByClaim(c.Name); part.occurrences != nil {
			c.Caveats = append(c.Caveats, part)
		}
	}
	return nil
}
