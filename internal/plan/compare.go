package plan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"evalsh/internal/report"
	"evalsh/internal/runlog"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/vfs"
)

// checkStoredResult returns an error if item's file in directory is unreadable or contains different values.
func checkStoredResult(ctx context.Context, directory *vfs.FS, item report.Item) error {
	if getResultTable(item) == nil {
		stored, err := directory.ReadFile(item.Name + runlog.TextExtension)
		if err == nil && string(stored) != item.Text+"\n" {
			return fmt.Errorf("text: stored %s, recomputed %s", table.QuoteValue(strings.TrimSpace(string(stored))), table.QuoteValue(item.Text))
		}
		return err
	}
	stored, err := tablefile.ReadTable(ctx, directory, item.Name+runlog.TableExtension, tablefile.Options{})
	if err != nil {
		return err
	}
	return checkTablesEqual(stored, getResultTable(item))
}

// checkTablesEqual returns an error that describes the first difference between stored and recomputed.
func checkTablesEqual(stored, recomputed *table.Table) error {
	if !slices.Equal(stored.GetColumnNames(), recomputed.GetColumnNames()) {
		return fmt.Errorf("columns: stored %v, recomputed %v", stored.GetColumnNames(), recomputed.GetColumnNames())
	}
	if stored.Len() != recomputed.Len() {
		return fmt.Errorf("row count: stored %d, recomputed %d", stored.Len(), recomputed.Len())
	}
	for rowIndex := range stored.Len() {
		storedRow, err := stored.GetRow(rowIndex)
		recomputedRow, recomputedErr := recomputed.GetRow(rowIndex)
		if err := errors.Join(err, recomputedErr); err != nil {
			return err
		}
		for columnIndex := range storedRow {
			if !areValuesEqual(storedRow[columnIndex].Value, recomputedRow[columnIndex].Value) {
				return fmt.Errorf("row %d, column %s: stored %s, recomputed %s", rowIndex, storedRow[columnIndex].Key, table.QuoteValue(storedRow[columnIndex].Value), table.QuoteValue(recomputedRow[columnIndex].Value))
			}
		}
	}
	return nil
}

// areValuesEqual compares two cell values recursively. Floats are equal within 1e-9, absolute or relative, because
// their last bits differ between processors.
func areValuesEqual(a, b any) bool {
	switch x := a.(type) {
	case float64:
		y, ok := b.(float64)
		return ok && (x == y || math.Abs(x-y) <= 1e-9*max(1, min(math.Abs(x), math.Abs(y))))
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, areValuesEqual)
	case table.Dict:
		y, ok := b.(table.Dict)
		return ok && slices.EqualFunc(x, y, func(p, q table.Entry) bool { return p.Key == q.Key && areValuesEqual(p.Value, q.Value) })
	}
	return a == b
}
