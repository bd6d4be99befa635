package tablefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"evalsh/internal/suggest"
	"evalsh/internal/table"
)

const (
	maxWorkbookBytes = 256 << 20 // decompressed size
	maxCells         = 1 << 25   // in the rectangle that a sheet's values span
	maxNoteRows      = 10        // a one-column sheet up to this length is treated as notes
)

// sheet is one sheet of a workbook, with the stored text of its cells.
type sheet struct {
	workbook *excelize.File
	name     string
	rows     [][]string
	width    int

	isLiteral bool // evalsh wrote the workbook, so no heuristics apply to its cells and rows
}

func (s inputFile) readSheet(ctx context.Context, r io.Reader) (err error) {
	defer recoverCorruption(&err)
	book, err := excelize.OpenReader(r, excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes})
	if err != nil {
		return fmt.Errorf("not an xlsx workbook of at most %d MiB decompressed (%w); save it again as xlsx or CSV", maxWorkbookBytes>>20, err)
	}
	defer book.Close()
	sh, err := s.chooseSheet(ctx, book)
	if err != nil {
		return err
	}
	t, err := s.buildSheetTable(ctx, sh)
	if err != nil {
		return err
	}
	parts, err := splitIntoParts(ctx, t)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = s.addPart(i, parts[i], false)
	}
	return err
}

func (s inputFile) buildSheetTable(ctx context.Context, sh *sheet) (*table.Table, error) {
	if s.reader.options.Footer != nil {
		sh.stripFooter(*s.reader.options.Footer)
	}
	names, firstRow := s.readSheetHeader(sh)
	names, unnamed, err := resolveColumnNames(names)
	if !sh.isLiteral && firstRow > 0 {
		err = cmp.Or(s.reader.options.checkHeader(sh.rows[firstRow-1:]), err)
	}
	if err := cmp.Or(err, s.reader.options.checkTextNames(names), sh.fillMergedCells(firstRow)); err != nil {
		return nil, err
	}
	columns := make(map[string]*sheetColumn, len(names))
	for _, name := range names {
		columns[name] = new(sheetColumn)
	}
	var rowIndexes []int
	var above, last []string
	for i := firstRow; i < len(sh.rows) && ctx.Err() == nil; i++ {
		if countNonEmpty(sh.rows[i]) == 0 && !sh.isLiteral {
			continue
		}
		for k, name := range names {
			value, err := sh.readCell(i, k)
			if err != nil {
				return nil, err
			}
			if value != nil && s.reader.options.isTextColumn(name) {
				value = table.FormatValue(value)
			}
			columns[name].appendValue(value)
		}
		rowIndexes = append(rowIndexes, i)
		above, last = last, sh.rows[i]
	}
	if !sh.isLiteral {
		if err := cmp.Or(s.reader.options.checkTotalRow(above, last), s.reader.options.convertTextCells(names, columns, rowIndexes)); err != nil {
			return nil, err
		}
	}
	var outputNames []string
	var outputColumns []*table.Column
	for k, name := range names {
		if unnamed[k] && columns[name].isEmpty() {
			continue
		}
		column, err := table.FromValues(columns[name].values)
		if err != nil {
			return nil, err
		}
		outputNames = append(outputNames, name)
		outputColumns = append(outputColumns, column)
	}
	return table.New(outputNames, outputColumns)
}

func isSignedWorkbook(book *excelize.File) bool {
	properties, err := book.GetAppProps()
	return err == nil && properties.Application == applicationName
}

// readSheetHeader returns a possibly empty name for each column of sh, and the index of the first data row.
func (s inputFile) readSheetHeader(sh *sheet) (names []string, firstRow int) {
	if s.reader.options.Skip != nil {
		firstRow = min(*s.reader.options.Skip, len(sh.rows))
	}
	names = slices.Clone(s.reader.options.Columns)
	if len(names) == 0 {
		for firstRow < len(sh.rows) && countNonEmpty(sh.rows[firstRow]) == 0 {
			firstRow++
		}
		if s.reader.options.Skip == nil {
			firstRow += s.skipTitles(sh.rows[firstRow:])
		}
		if firstRow < len(sh.rows) {
			for _, name := range sh.rows[firstRow] {
				names = append(names, strings.TrimSpace(name))
			}
			firstRow++
		}
	}
	return append(names, make([]string, max(0, sh.width-len(names)))...), firstRow
}

// skipTitles returns the number of rows above the header, considering only the columns that the table spans.
func (s inputFile) skipTitles(rows [][]string) int {
	rows = rows[:min(len(rows), sampleRows)]
	left, right := math.MaxInt, 0
	for _, row := range rows {
		if k := slices.IndexFunc(row, func(cell string) bool { return cell != "" }); k >= 0 {
			left, right = min(left, k), max(right, len(row))
		}
	}
	grid := make([][]string, len(rows))
	for i, row := range rows {
		grid[i] = append(slices.Clone(row), make([]string, max(0, right-len(row)))...)[left:right]
	}
	header, _ := findHeader(grid)
	s.notifyTitles(grid[:header])
	return header
}

// chooseSheet loads s.Sheet if set, and otherwise the only visible sheet that is not a sheet of notes.
func (s inputFile) chooseSheet(ctx context.Context, book *excelize.File) (*sheet, error) {
	if name := s.reader.options.Sheet; name != "" {
		if !slices.Contains(book.GetSheetList(), name) {
			return nil, suggest.NewUnknownError("sheet", name, book.GetSheetList())
		}
		return loadSheet(ctx, book, name)
	}
	var sheets []*sheet
	var names []string
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible { // the only error is an unknown sheet name
			continue
		}
		sh, err := loadSheet(ctx, book, name)
		if err != nil {
			return nil, err
		}
		if sh.width > 0 {
			sheets = append(sheets, sh)
			names = append(names, name)
		}
	}
	switch len(sheets) {
	case 0:
		return nil, errEmpty
	case 1:
		return sheets[0], nil
	}
	isNotes := func(sh *sheet) bool { return sh.width == 1 && len(sh.rows) <= maxNoteRows || len(sh.rows) == 1 }
	sheets = slices.DeleteFunc(sheets, isNotes)
	if len(sheets) != 1 {
		return nil, fmt.Errorf("the workbook has several sheets, %q; choose one, as in sheet = %q", names, names[0])
	}
	s.reader.sendNotification("%s: read the sheet %q, of %q; sheet = NAME reads another", s.name, sheets[0].name, names)
	return sheets[0], nil
}

// loadSheet reads the raw cells of the sheet name. It avoids excelize's GetRows, which stops silently at a corrupt row.
func loadSheet(ctx context.Context, book *excelize.File, name string) (*sheet, error) {
	sh := &sheet{workbook: book, name: name, isLiteral: isSignedWorkbook(book)}
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for nonEmptyRowCount := 0; rows.Next() && ctx.Err() == nil; {
		row, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", len(sh.rows)+1, err)
		}
		sh.rows = append(sh.rows, row)
		sh.width = max(sh.width, len(row))
		nonEmptyRowCount += min(len(row), 1)
		if nonEmptyRowCount*sh.width > maxCells || len(sh.rows) > excelize.TotalRows {
			return nil, fmt.Errorf("sheet %q spans over %d cells, which is the limit; save it as CSV", name, maxCells)
		}
	}
	if sh.width > 0 {
		// GetCellType parses the entire sheet, and so detects corruption that the row iterator ignores.
		if _, err := book.GetCellType(name, "A1"); err != nil {
			return nil, fmt.Errorf("sheet %q is corrupt (%w)", name, err)
		}
	}
	return sh, cmp.Or(rows.Error(), context.Cause(ctx))
}

// fillMergedCells copies the value of each vertically merged cell to the rows that it spans, from the row index
// firstRow on.
func (sh *sheet) fillMergedCells(firstRow int) error {
	if sh.width == 0 {
		return nil
	}
	merged, err := sh.workbook.GetMergeCells(sh.name, true)
	for _, m := range merged {
		column, top, errTop := excelize.CellNameToCoordinates(m.GetStartAxis())
		_, bottom, errBottom := excelize.CellNameToCoordinates(m.GetEndAxis())
		if err := errors.Join(errTop, errBottom); err != nil {
			return err
		}
		for i := top; top > firstRow && i < min(bottom, len(sh.rows)) && column <= len(sh.rows[top-1]); i++ {
			if countNonEmpty(sh.rows[i]) > 0 {
				sh.rows[i] = append(sh.rows[i], make([]string, max(0, column-len(sh.rows[i])))...)
				sh.rows[i][column-1] = sh.rows[top-1][column-1]
			}
		}
	}
	return err
}
