package tablefile

import (
	"context"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"evalsh/internal/table"
)

const (
	sheetName        = "Sheet1"
	defaultRowHeight = 15 // points
	// applicationName marks a workbook whose cells must be read literally. A spreadsheet overwrites it on saving.
	applicationName = "evalsh"
)

// writeXLSX writes t as a workbook of one sheet. Strings are written as text cells, which spreadsheets do not evaluate.
func writeXLSX(ctx context.Context, w io.Writer, t *table.Table) error {
	if t.Len() >= excelize.TotalRows {
		return fmt.Errorf("got %d rows, expected at most %d for a sheet; write Parquet or CSV", t.Len(), excelize.TotalRows-1)
	}
	book := excelize.NewFile()
	defer book.Close()
	if err := book.SetAppProps(&excelize.AppProperties{Application: applicationName}); err != nil {
		return err
	}
	for row := -1; row < t.Len() && ctx.Err() == nil; row++ {
		var values table.Dict
		var err error
		if row >= 0 {
			if values, err = t.GetRow(row); err != nil {
				return err
			}
		} else {
			for _, name := range t.GetColumnNames() {
				values = append(values, table.Entry{Key: name, Value: name})
			}
		}
		if !slices.ContainsFunc(values, func(e table.Entry) bool { return e.Value != nil }) {
			// Without an attribute, excelize would omit a row of only None.
			if err := book.SetRowHeight(sheetName, row+2, defaultRowHeight); err != nil {
				return err
			}
		}
		for k, e := range values {
			if err := setCell(book, k+1, row+2, e.Value); err != nil {
				return fmt.Errorf("column %q, row %d: %w", e.Key, row, err)
			}
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return book.Write(w)
}

// setCell writes value at the one-based column and row. A value that a spreadsheet would round or cannot represent is
// written as text.
func setCell(book *excelize.File, column, row int, value any) error {
	const exactIntegerLimit = 1e15
	cell, err := excelize.CoordinatesToCellName(column, row)
	if err != nil || value == nil {
		return err
	}
	switch v := value.(type) {
	case int64:
		if v <= -exactIntegerLimit || v >= exactIntegerLimit {
			value = strconv.FormatInt(v, 10)
		}
	case float64:
		if !math.IsInf(v, 0) {
			return book.SetCellDefault(sheetName, cell, strconv.FormatFloat(v, 'G', -1, 64)) // SetCellValue would round it
		}
		value = fmt.Sprint(v)
	case []any, table.Dict:
		value = string(AppendJSON(nil, v))
	}
	if text, ok := value.(string); ok {
		text = getEscapePattern().ReplaceAllStringFunc(text, func(found string) string {
			r, size := utf8.DecodeRuneInString(found)
			return fmt.Sprintf("_x%04X_%s", r, found[size:])
		})
		value = text
		if len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars {
			return fmt.Errorf("the text exceeds the cell limit of %d characters; truncate or drop the column, or write CSV", excelize.TotalCellChars)
		}
	}
	return book.SetCellValue(sheetName, cell, value)
}

// getEscapePattern matches the text that a workbook must escape as _xHHHH_, which excelize does not do.
var getEscapePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]|_x[0-9A-Fa-f]{4}`)
})
