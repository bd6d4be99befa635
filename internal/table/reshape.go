package table

import (
	"context"
	"fmt"
	"slices"
)

// RenameColumns renames each column from[i] to to[i], simultaneously. A nested column becomes a top-level column at
// the end.
func (t *Table) RenameColumns(from, to []string) (*Table, error) {
	displacements, err := t.GetColumns(from)
	if err != nil {
		return nil, err
	}
	rest, err := t.DropColumns(slices.DeleteFunc(slices.Clone(from), t.isTopLevel)...)
	if err != nil {
		return nil, err
	}
	names, columns := rest.GetColumnNames(), slices.Clone(rest.columns)
	last := indexNames(from)
	for k, name := range from {
		if last[name] != k {
			return nil, fmt.Errorf("column %q is renamed twice; copy it with derive", name)
		}
		if i, top := rest.index[name]; top {
			names[i] = to[k]
		} else {
			names = append(names, to[k])
			columns = append(columns, displacements[k])
		}
	}
	return New(names, columns)
}

// Pivot returns a row per distinct key in by, and a column per distinct value of the column names, filled from the
// column values. Several rows for one cell are an error, unless statistic names their aggregation.
func (t *Table) Pivot(ctx context.Context, by []string, names, values, statistic string) (_ *Table, err error) {
	cell := append(slices.Clone(by), names)
	if statistic != "" {
		summary := Summary{Name: values + " " + statistic, Column: values, Statistic: statistic}
		t, err = t.SummarizeGroups(ctx, cell, []Summary{summary})
		if err != nil {
			return nil, err
		}
		values += " " + statistic
	}
	used, err := t.GetColumns([]string{names, values})
	if err != nil {
		return nil, err
	}
	keys, err := t.SelectColumns(by...)
	if err != nil {
		return nil, err
	}
	rowGroups, err := t.GroupBy(ctx, by)
	if err != nil {
		return nil, err
	}
	columnGroups, err := t.GroupBy(ctx, []string{names})
	if err != nil {
		return nil, err
	}
	rowCount := len(rowGroups.FirstRows)
	if rowCount*len(columnGroups.FirstRows) > maxOutputCells {
		return nil, fmt.Errorf("%d rows by %d columns is over the limit of %d cells; take the names from a column with fewer values", rowCount, len(columnGroups.FirstRows), maxOutputCells)
	}
	cells := slices.Repeat([]int{-1}, rowCount*len(columnGroups.FirstRows))
	for row, id := range rowGroups.IDs {
		sourceRow := &cells[int(columnGroups.IDs[row])*rowCount+int(id)]
		if *sourceRow >= 0 {
			return nil, fmt.Errorf(`rows %d and %d both have %s; add a column to by, or pass aggregate = "mean"`, *sourceRow, row, t.FormatRowLabel(row, cell))
		}
		*sourceRow = row
	}
	headings, err := used[0].takeRows(columnGroups.FirstRows).GetValues()
	if err != nil {
		return nil, err
	}
	outputNames, columns := keys.GetColumnNames(), slices.Clone(keys.TakeRows(rowGroups.FirstRows).columns)
	filled := used[1].takeRows(cells).wrapInTable()
	for k, heading := range headings {
		if heading == nil {
			heading = "None"
		}
		outputNames = append(outputNames, FormatValue(heading))
		columns = append(columns, filled.SliceRows(k*rowCount, (k+1)*rowCount).columns[0])
	}
	return New(outputNames, columns)
}

// Unpivot concatenates columns into two new columns: names contains each source column's name, and values its value.
// The other columns are repeated.
func (t *Table) Unpivot(ctx context.Context, columns []string, names, values string) (*Table, error) {
	if len(columns) == 0 {
		return nil, fmt.Errorf("columns: got no names, expected at least one column to unpivot")
	}
	stacked, err := t.GetColumns(columns)
	if err != nil {
		return nil, err
	}
	rest, err := t.DropColumns(columns...)
	if err != nil {
		return nil, err
	}
	parts := make([]*Table, len(columns))
	for k, c := range stacked {
		label, err := newConstantColumn(columns[k], t.getChunkEnds())
		if err != nil {
			return nil, err
		}
		if parts[k], err = New(append(rest.GetColumnNames(), names, values), append(slices.Clone(rest.columns), label, c)); err != nil {
			return nil, err
		}
	}
	return ConcatTables(ctx, parts...)
}

// ExplodeColumn returns a row per element of the List column name. An empty list or None yields one row with None.
func (t *Table) ExplodeColumn(ctx context.Context, name string) (*Table, error) {
	c, err := t.GetColumn(name)
	if err != nil {
		return nil, err
	}
	if c.Type.Kind == Null {
		return t, nil
	}
	if c.Type.Kind != List {
		return nil, fmt.Errorf("column %q has %s values, expected lists", name, c.Type.Kind)
	}
	repeats, elems := make([][]rowRef, t.CountChunks()), make([]*Vector, t.CountChunks())
	err = t.ScanChunks(ctx, []string{name}, func(chunk Chunk) (err error) {
		repeats[chunk.Index], elems[chunk.Index], err = chunk.Vectors[0].explodeLists(*c.Type.Elem)
		return err
	})
	if err != nil {
		return nil, err
	}
	return t.filterChunks(repeats).WithColumn(name, FromVectors(*c.Type.Elem, elems))
}

// explodeLists returns the elements of a List vector, and the source row of each.
func (v *Vector) explodeLists(elem Type) (rows []rowRef, elems *Vector, err error) {
	rows = make([]rowRef, 0, max(v.Len, v.Elem.Len))
	hasEmptyList := false
	for i := range v.Len {
		n := int(v.Offsets[i+1]-v.Offsets[i]) * boolToInt(!v.IsNull(i))
		for range max(n, 1) {
			rows = append(rows, rowRef{0, int32(i)})
		}
		hasEmptyList = hasEmptyList || n == 0
	}
	if !hasEmptyList {
		return rows, v.Elem.SliceRows(int(v.Offsets[0]), int(v.Offsets[v.Len])), nil
	}
	refs := make([]rowRef, 0, len(rows))
	for i := range v.Len {
		if v.IsNull(i) || v.Offsets[i] == v.Offsets[i+1] {
			refs = append(refs, rowRef{part: -1})
			continue
		}
		for k := v.Offsets[i]; k < v.Offsets[i+1]; k++ {
			refs = append(refs, rowRef{0, int32(k)})
		}
	}
	elems, err = gatherRows(elem, []*Vector{v.Elem}, refs)
	return rows, elems, err
}
