package arms

import (
	"context"

	"evalsh/internal/table"
)

// ListItems returns the value of the item column that the records of each case have. It returns an error for an empty
// or duplicate item.
func ListItems(ctx context.Context, cases *table.Table) ([]string, error) {
	column, err := findColumn(cases, idColumn)
	if err != nil {
		return nil, err
	}
	return computeItems(ctx, cases, column)
}
