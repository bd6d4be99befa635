package chart

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"evalsh/internal/display"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

const maxPanels = 60

// facets are the panels of a plot of records, one for each value of some keys.
type facets struct {
	panelIndices []uint32 // the panel index of each row
	keys         []table.Dict
	names        []string
}

// newFacets groups t by the columns in by or, if by is nil, by those of defaultKeys that t has.
func newFacets(ctx context.Context, t *table.Table, by []string, defaultKeys ...string) (*facets, error) {
	if t.Len() == 0 {
		return nil, errNoRows
	}
	if by == nil {
		by = t.FilterColumnNames(defaultKeys...)
	}
	groups, err := t.GroupBy(ctx, by)
	if err != nil {
		return nil, err
	}
	if len(groups.FirstRows) > maxPanels {
		return nil, fmt.Errorf("%s would make %d panels, expected at most %d; filter the rows with where(), or pass fewer columns in by",
			strings.Join(by, ", "), len(groups.FirstRows), maxPanels)
	}
	f := &facets{panelIndices: groups.IDs}
	if f.keys, err = readRows(t.TakeRows(groups.FirstRows), maxPanels, by...); err != nil {
		return nil, err
	}
	for _, keys := range f.keys {
		f.names = append(f.names, display.FormatLabel(keys, by...))
	}
	return f, nil
}

// buildRow returns a row of the plot's table: the keys of panel, followed by entries.
func (f *facets) buildRow(panel int, entries ...table.Entry) table.Dict {
	return slices.Concat(f.keys[panel], entries)
}

// readFiniteFloats returns column name as floats, with NaN for None. It returns an error for a magnitude of
// textfmt.MaxMagnitude or more.
func readFiniteFloats(ctx context.Context, t *table.Table, name string) ([]float64, error) {
	values, err := t.GetFloats(ctx, name)
	if i := slices.IndexFunc(values, func(x float64) bool { return math.Abs(x) >= textfmt.MaxMagnitude }); i >= 0 {
		return nil, fmt.Errorf("row %d: %s is %v, which cannot be drawn; filter it out with where()", i, name, values[i])
	}
	return values, err
}
