package table

// SplitRows returns SampleRows(n, seed), and the other rows in their original order.
func (t *Table) SplitRows(n int, seed uint64) (sample, rest *Table, err error) {
	sampled, err := t.drawRowIndices(n, seed)
	if err != nil {
		return nil, nil, err
	}
	isSampled := make([]bool, t.Len())
	for _, row := range sampled {
		isSampled[row] = true
	}
	others := make([]int, 0, t.Len()-n)
	for row := range isSampled {
		if !isSampled[row] {
			others = append(others, row)
		}
	}
	return t.TakeRows(sampled), t.TakeRows(others), nil
}
