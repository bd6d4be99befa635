package display

import "evalsh/internal/table"

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRow builds a row from alternating names and values.
func newRow(pairs ...any) (d table.Dict) {
	for i := 0; i < len(pairs); i += 2 {
		value := pairs[i+1]
		if n, ok := value.(int); ok {
			value = int64(n)
		}
		d = append(d, table.Entry{Key: pairs[i].(string), Value: value})
	}
	return d
}

func newTable(rows ...table.Dict) *table.Table { return mustSucceed(table.FromRows(rows)) }
