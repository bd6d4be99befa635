package tablefile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// readCell returns the cell at the zero-based row and column, with the type stored in the workbook.
func (sh *sheet) readCell(row, column int) (any, error) {
	var stored string
	if column < len(sh.rows[row]) {
		stored = sh.rows[row][column]
	}
	cell, _ := excelize.CoordinatesToCellName(column+1, row+1) // both are within the sheet
	kind, err := sh.workbook.GetCellType(sh.name, cell)
	switch {
	case err != nil:
		return nil, err
	case stored == "" && sh.isLiteral && kind == excelize.CellTypeSharedString:
		return "", nil
	case stored == "":
		if formula, _ := sh.workbook.GetCellFormula(sh.name, cell); formula != "" && kind != excelize.CellTypeFormula {
			return nil, fmt.Errorf("cell %s has a formula with no cached result; open the workbook in a spreadsheet and save it", cell)
		}
		return nil, nil
	case kind == excelize.CellTypeBool:
		return stored == "1", nil
	case kind == excelize.CellTypeError && stored == "#N/A":
		return nil, nil
	case kind == excelize.CellTypeUnset || kind == excelize.CellTypeNumber:
		return sh.readNumericCell(cell, stored)
	}
	return stored, nil
}

// readNumericCell returns a numeric cell as a number, or as a string if it is formatted as a date, a time or with
// leading zeros.
func (sh *sheet) readNumericCell(cell, stored string) (any, error) {
	f, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return nil, fmt.Errorf("cell %s: got %.40q, expected a number", cell, stored)
	}
	style := new(excelize.Style)
	if id, err := sh.workbook.GetCellStyle(sh.name, cell); err == nil && id != 0 {
		if style, err = sh.workbook.GetStyle(id); err != nil {
			return nil, fmt.Errorf("cell %s: %w", cell, err)
		}
	}
	n, parseErr := strconv.ParseInt(stored, 10, 64)
	switch fileTraits := style.CustomNumFmt; {
	case isTimeFormat(style) && f >= 0:
		return sh.formatSerialTime(f)
	case fileTraits != nil && strings.HasPrefix(*fileTraits, "00"):
		return sh.workbook.GetCellValue(sh.name, cell)
	case parseErr == nil:
		return n, nil
	case f == math.Trunc(f) && math.Abs(f) < 1<<53:
		return int64(f), nil
	}
	return f, nil
}

// isTimeFormat reports whether style has a built-in date format of ECMA-376 18.8.30, or a custom format with a date
// or time token.
func isTimeFormat(style *excelize.Style) bool {
	if style.CustomNumFmt == nil {
		id := style.NumFmt
		return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58
	}
	parser := nfp.NumberFormatParser()
	return slices.ContainsFunc(parser.Parse(*style.CustomNumFmt), func(section nfp.Section) bool {
		return slices.ContainsFunc(section.Items, func(token nfp.Token) bool { return token.TType == nfp.TokenTypeDateTimes })
	})
}

func (sh *sheet) formatSerialTime(days float64) (any, error) {
	properties, err := sh.workbook.GetWorkbookProps()
	if err != nil {
		return nil, err
	}
	t, err := excelize.ExcelDateToTime(days, properties.Date1904 != nil && *properties.Date1904)
	switch {
	case days < 1:
		return t.Round(time.Second).Format(time.TimeOnly), err
	case days == math.Trunc(days):
		return t.Format(time.DateOnly), err
	}
	return t.Round(time.Second).Format("2006-01-02T15:04:05"), err
}
