package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/suggest"
)

// maxOutputCells limits the rows of a join and the cells of a pivot, which can far exceed the input size.
const maxOutputCells = 200_000_000

// Join contains the parameters of JoinTable.
type Join struct {
	Left, Right []string // the key columns of each table
	How         string   // inner, left, outer, semi or anti
	// Cardinality is 1:1, m:1, 1:m or m:m, where 1 requires unique keys on that side. If it is empty, a key may repeat on
	// either side but not on both.
	Cardinality string
	Suffix      string // appended to the name of a right column that also exists in the left table
}

// JoinTable matches the rows of t and right whose keys are equal and not None. The result is ordered by left row,
// then by right row; an outer join appends the unmatched right rows.
func (t *Table) JoinTable(ctx context.Context, right *Table, j Join) (*Table, error) {
	if joinKinds := []string{"inner", "left", "outer", "semi", "anti"}; !slices.Contains(joinKinds, j.How) {
		return nil, suggest.NewUnknownError("kind of join", j.How, joinKinds)
	}
	if known := []string{"1:1", "m:1", "1:m", "m:m"}; j.Cardinality != "" && !slices.Contains(known, j.Cardinality) {
		return nil, fmt.Errorf("cardinality: got %q, expected one of %s", j.Cardinality, strings.Join(known, ", "))
	}
	m, err := buildJoinIndex(ctx, t, right, j)
	if err != nil {
		return nil, err
	}
	if err := m.checkCardinality(j); err != nil {
		return nil, err
	}
	if j.How == "semi" || j.How == "anti" {
		return t.TakeRows(slices.DeleteFunc(makeSequence(t.Len()), func(row int) bool {
			return (len(m.getMatchingRows(m.leftIDs[row])) > 0) == (j.How == "anti")
		})), nil
	}
	leftRows, rightRows, err := m.listRowPairs(j.How)
	if err != nil {
		return nil, err
	}
	joined := t.TakeRows(leftRows)
	for k := 0; k < len(j.Left) && j.How == "outer"; k++ {
		rows := slices.Clone(leftRows)
		for i := len(rows) - 1; i >= 0 && rows[i] < 0; i-- {
			rows[i] = t.Len() + rightRows[i]
		}
		if joined, err = joined.WithColumn(j.Left[k], m.keys.columns[k].takeRows(rows)); err != nil {
			return nil, err
		}
	}
	return joined.appendRightColumns(right.reorderRows(newRowSelection(rightRows, right.getChunkEnds()), joined.getChunkEnds()), j)
}

// appendRightColumns returns t with the non-key columns of right appended.
func (t *Table) appendRightColumns(right *Table, j Join) (*Table, error) {
	names, columns := t.GetColumnNames(), slices.Clone(t.columns)
	for k, name := range right.names {
		if slices.Contains(j.Right, name) {
			continue
		}
		if _, isDuplicate := t.index[name]; isDuplicate {
			if j.Suffix == "" {
				return nil, fmt.Errorf(`both tables have a column %q; add it to on, drop or rename one, or pass suffix = "_right"`, name)
			}
			name += j.Suffix
		}
		names = append(names, name)
		columns = append(columns, right.columns[k])
	}
	return New(names, columns)
}

// joinIndex assigns the same ID to equal keys of the left and right tables.
type joinIndex struct {
	keys               *Table // the key columns: left rows, then right rows
	firstRows          []int  // each key's first row in keys
	leftIDs, rightIDs  []uint32
	leftCounts         []uint32 // the number of left rows per key ID; 0 if the key contains None
	rows, startOffsets []int    // the right rows, grouped by key ID
	hasNull            []bool   // by key ID, whether the key contains None
}

func buildJoinIndex(ctx context.Context, left, right *Table, j Join) (*joinIndex, error) {
	keys, err := concatKeys(ctx, left, right, j)
	if err != nil {
		return nil, err
	}
	g, err := keys.GroupBy(ctx, keys.names)
	if err != nil {
		return nil, err
	}
	m := &joinIndex{keys: keys, firstRows: g.FirstRows, leftIDs: g.IDs[:left.Len()], rightIDs: g.IDs[left.Len():]}
	m.leftCounts, m.hasNull = make([]uint32, len(g.FirstRows)), make([]bool, len(g.FirstRows))
	for _, c := range keys.columns {
		present, err := c.computePresenceMask(ctx)
		if err != nil {
			return nil, err
		}
		for id, row := range g.FirstRows {
			m.hasNull[id] = m.hasNull[id] || !present[row]
		}
	}
	for _, id := range m.leftIDs {
		m.leftCounts[id] += uint32(boolToInt(!m.hasNull[id]))
	}
	m.rows, m.startOffsets = bucketRows(m.rightIDs, len(g.FirstRows))
	return m, nil
}

func concatKeys(ctx context.Context, left, right *Table, j Join) (*Table, error) {
	if len(j.Left) == 0 || len(j.Left) != len(j.Right) {
		return nil, fmt.Errorf("on: got %d left and %d right key columns, expected the same number, at least 1", len(j.Left), len(j.Right))
	}
	lefts, err := left.GetColumns(j.Left)
	if err != nil {
		return nil, fmt.Errorf("left table: %w", err)
	}
	rights, err := right.GetColumns(j.Right)
	if err != nil {
		return nil, fmt.Errorf("right table: %w", err)
	}
	stacked := make([]*Column, len(lefts))
	for k, c := range lefts {
		if err := checkKeyKinds(j.Left[k], c, rights[k]); err != nil {
			return nil, err
		}
		if stacked[k], err = concatColumns(ctx, []*Column{c, rights[k]}); err != nil {
			return nil, err
		}
	}
	return New(j.Left, stacked)
}

// checkKeyKinds returns an error for key columns whose values can never be equal, such as 7 and "7".
func checkKeyKinds(name string, left, right *Column) error {
	a, err := left.listKindFamilies()
	if err != nil {
		return err
	}
	b, err := right.listKindFamilies()
	if err != nil {
		return err
	}
	if left.Type.Kind == right.Type.Kind && !canMatch(left.Type, right.Type) {
		return fmt.Errorf("key %q contains %ss with different element types on the left and the right; convert one with derive", name, left.Type.Kind)
	}
	if len(a) > 0 && len(b) > 0 && !slices.Equal(a, b) {
		return fmt.Errorf("key %q has %s values on the left and %s values on the right; convert one with derive", name, left.Type.Kind, right.Type.Kind)
	}
	return nil
}

// listKindFamilies returns the sorted, distinct results of getKindFamily for the non-null values of c.
func (c *Column) listKindFamilies() ([]Kind, error) {
	switch {
	case c.Type.Kind == Null:
		return nil, nil
	case c.Type.Kind.isNumber():
		return []Kind{Float}, nil
	case c.Type.Kind != Mixed:
		return []Kind{c.Type.Kind}, nil
	}
	values, err := c.GetValues()
	families := mapSlice(slices.DeleteFunc(values, func(value any) bool { return value == nil }), getKindFamily)
	slices.Sort(families)
	return slices.Compact(families), err
}

func (m *joinIndex) getMatchingRows(id uint32) []int {
	if m.hasNull[id] {
		return nil
	}
	return m.rows[m.startOffsets[id]:m.startOffsets[id+1]]
}

func (m *joinIndex) checkCardinality(j Join) error {
	isLeftUnique, isRightUnique := strings.HasPrefix(j.Cardinality, "1"), strings.HasSuffix(j.Cardinality, "1")
	rejectsManyToMany := j.Cardinality == "" && j.How != "semi" && j.How != "anti"
	for id, lefts := range m.leftCounts {
		rights := len(m.getMatchingRows(uint32(id)))
		var hint string
		switch {
		case isLeftUnique && lefts > 1, isRightUnique && rights > 1:
			hint = fmt.Sprintf("which the cardinality %q forbids; join on more columns, or use distinct", j.Cardinality)
		case rejectsManyToMany && lefts > 1 && rights > 1:
			hint = `so rows would multiply; join on more columns, or pass cardinality = "m:m"`
		default:
			continue
		}
		return fmt.Errorf("%s is in %d left and %d right rows, %s", m.keys.FormatRowLabel(m.firstRows[id], j.Left), lefts, rights, hint)
	}
	return nil
}

// listRowPairs returns the left and right row index of each output row, with -1 for no match.
func (m *joinIndex) listRowPairs(how string) (left, right []int, err error) {
	total := 0
	for id, lefts := range m.leftCounts {
		total += int(lefts) * len(m.getMatchingRows(uint32(id)))
	}
	if total > maxOutputCells {
		return nil, nil, fmt.Errorf("the join would have %d rows, over the limit of %d; join on more columns", total, maxOutputCells)
	}
	left, right = make([]int, 0, max(total, len(m.leftIDs))), make([]int, 0, max(total, len(m.leftIDs)))
	for row, id := range m.leftIDs {
		matchingRows := m.getMatchingRows(id)
		for _, rightRow := range matchingRows {
			left = append(left, row)
			right = append(right, rightRow)
		}
		if len(matchingRows) == 0 && how != "inner" {
			left = append(left, row)
			right = append(right, -1)
		}
	}
	for row := 0; row < len(m.rightIDs) && how == "outer"; row++ {
		if m.leftCounts[m.rightIDs[row]] == 0 {
			left = append(left, -1)
			right = append(right, row)
		}
	}
	return left, right, nil
}
