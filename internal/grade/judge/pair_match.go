package judge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"evalsh/internal/record"
	"evalsh/internal/table"
)

// maxPairs limits the pairs of one table, whose number is quadratic in the number of players.
const maxPairs = 5_000_000

// recordMatching contains the pairs of a table of records.
type recordMatching struct {
	keys                []string // the columns that are equal within a pair
	leftRows, rightRows []int    // the row indices of each pair
	unmatchedCount      int      // of records that are in no pair
}

// matchRecords pairs every two records that have equal keys and differ in the column compare. The left record is the
// one whose player comes first in the design. by lists the keys other than item and repeat; nil selects the default.
func matchRecords(ctx context.Context, records *table.Table, compare string, by []string) (*recordMatching, error) {
	if _, err := records.GetColumn("item"); err != nil {
		return nil, fmt.Errorf("records: %w; rename the column that identifies each question to \"item\"", err)
	}
	playerIndices, err := readPlayerIndices(ctx, records, compare)
	if err != nil {
		return nil, fmt.Errorf("compare: %w", err)
	}
	keys, err := listMatchKeys(ctx, records, compare, by)
	if err != nil {
		return nil, err
	}
	groups, err := records.GroupBy(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("by: %w", err)
	}
	m := &recordMatching{keys: keys}
	rows, starts := groups.ListMembers()
	for group, firstRow := range groups.FirstRows {
		if item, err := record.GetCell(records, "item", firstRow); item == nil {
			return nil, cmp.Or(err, fmt.Errorf("item: got None in row %d, expected a value", firstRow))
		}
		members := rows[starts[group]:starts[group+1]]
		slices.SortFunc(members, func(a, b int) int { return playerIndices[a] - playerIndices[b] })
		if len(members) == 1 {
			m.unmatchedCount++
		}
		for i, left := range members {
			for _, right := range members[i+1:] {
				if playerIndices[left] == playerIndices[right] {
					return nil, fmt.Errorf("records: got several with %s, expected one; number them in a column \"repeat\", or add the column that distinguishes them to by",
						records.FormatRowLabel(left, append(keys, compare)))
				}
				m.leftRows = append(m.leftRows, left)
				m.rightRows = append(m.rightRows, right)
			}
			if len(m.leftRows) > maxPairs {
				return nil, fmt.Errorf("records: got more than %d pairs, expected at most that; compare fewer values of %q", maxPairs, compare)
			}
		}
	}
	if len(m.leftRows) == 0 {
		return nil, fmt.Errorf("records: got no two with equal %q and different %q, expected at least one pair; check compare and by", keys, compare)
	}
	return m, nil
}

// readPlayerIndices returns, for each row, the index of its value of compare in the order of the design.
func readPlayerIndices(ctx context.Context, records *table.Table, compare string) ([]int, error) {
	groups, err := records.GroupBy(ctx, []string{compare})
	if err != nil {
		return nil, err
	}
	levels, err := record.ListLevels(ctx, records, compare, groups)
	if err != nil {
		return nil, err
	}
	if len(levels) < len(groups.FirstRows) {
		return nil, fmt.Errorf("got None in column %q, expected a name in every row", compare)
	}
	indicesByCode := make([]int, len(levels))
	for i, level := range levels {
		indicesByCode[level.Code] = i
	}
	indices := make([]int, records.Len())
	for row, code := range groups.IDs {
		indices[row] = indicesByCode[code]
	}
	return indices, nil
}

// listMatchKeys returns item, the columns in by, and repeat. The default of by is claim, model and arm, except for a
// column that varies only with compare, as model does if each arm has its own.
func listMatchKeys(ctx context.Context, records *table.Table, compare string, by []string) ([]string, error) {
	if slices.Contains(by, compare) {
		return nil, fmt.Errorf("by: got %q, which is also the compare column; remove it from by", compare)
	}
	if by == nil {
		for _, name := range records.FilterColumnNames("claim", "model", "arm") {
			var groupCounts [3]int
			for i, names := range [][]string{{name}, {compare}, appendUnique([]string{compare}, name)} {
				groups, err := records.GroupBy(ctx, names)
				if err != nil {
					return nil, err
				}
				groupCounts[i] = len(groups.FirstRows)
			}
			if groupCounts[0] == 1 || groupCounts[2] > groupCounts[1] {
				by = append(by, name)
			}
		}
	}
	var keys []string
	for _, name := range slices.Concat([]string{"item"}, by, records.FilterColumnNames("repeat")) {
		if name != compare {
			keys = appendUnique(keys, name)
		}
	}
	return keys, nil
}
