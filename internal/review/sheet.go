package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// maxCellRunes keeps a cell within a spreadsheet's limit of 32,767 UTF-16 units. Longer text continues in additional
// columns.
const maxCellRunes = 16_000

// auditSheet is a parsed audit sheet, with lower-case column names.
type auditSheet struct {
	*table.Table
	rows []table.Dict
}

func writeSheet(ctx context.Context, fsys *vfs.FS, path string, sample []*sampledVerdict) error {
	rows := make([]table.Dict, len(sample))
	for i, s := range sample {
		rows[i] = slices.Concat(table.Dict{{Key: "id", Value: s.id}},
			splitIntoCells("request", s.packet.request), splitIntoCells("criterion", s.criterion.text), splitIntoCells("answer", s.text))
	}
	t, err := table.FromRows(rows, "id", "request", "criterion", "answer", "verdict", "notes")
	if err != nil {
		return err
	}
	return tablefile.WriteSpreadsheetCSV(ctx, fsys, path, t)
}

func splitIntoCells(name, text string) (row table.Dict) {
	for segment := range slices.Chunk([]rune(textfmt.EscapeControl(text)), maxCellRunes) {
		row = append(row, table.Entry{Key: formatCellName(name, len(row)), Value: string(segment)})
	}
	return row
}

func formatCellName(name string, segment int) string {
	if segment == 0 {
		return name
	}
	return fmt.Sprintf("%s_%d", name, segment+1)
}

// joinCells joins the cells that splitIntoCells produced for the column name.
func joinCells(row table.Dict, name string) (joined string) {
	for segment := 0; getValue(row, formatCellName(name, segment)) != nil; segment++ {
		joined += getText(row, formatCellName(name, segment))
	}
	return joined
}

func readSheet(ctx context.Context, fsys *vfs.FS, path string) (s auditSheet, err error) {
	options := tablefile.Options{KeepText: func(string) bool { return true }}
	if s.Table, err = tablefile.ReadTable(ctx, fsys, path, options); err != nil {
		return s, err
	}
	names := s.GetColumnNames()
	for i, name := range names {
		names[i] = strings.ToLower(strings.TrimSpace(name))
	}
	if s.Table, err = s.RenameColumns(s.GetColumnNames(), names); err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	if _, err := s.GetColumns([]string{"id", "verdict"}); err != nil {
		return s, fmt.Errorf("%s is not an audit sheet: %w", path, err)
	}
	s.rows, err = s.GetRows()
	return s, err
}

func getRowID(row table.Dict) string { return strings.ToUpper(strings.TrimSpace(getText(row, "id"))) }

// getEnteredVerdict returns the auditor's verdict in upper case. The valid values are "PASS", "FAIL" and "".
func getEnteredVerdict(row table.Dict) string {
	return strings.ToUpper(strings.TrimSpace(getText(row, "verdict")))
}

func isVerdict(entry string) bool { return entry == "PASS" || entry == "FAIL" }

// saveVerdict writes verdict to the row id. It rereads the sheet first, so that edits by other programs are preserved.
func saveVerdict(ctx context.Context, fsys *vfs.FS, path, id, verdict string) (auditSheet, error) {
	s, err := readSheet(ctx, fsys, path)
	if err != nil {
		return s, err
	}
	index := slices.IndexFunc(s.rows, func(row table.Dict) bool { return getRowID(row) == id })
	if index < 0 {
		return s, fmt.Errorf("audit sheet %s: got no row with id %s, expected one; restore the row", path, id)
	}
	if s.Table, err = replaceCells(s.Table, map[int][]any{index: {verdict}}, "verdict"); err != nil {
		return s, err
	}
	if s.rows, err = s.GetRows(); err != nil {
		return s, err
	}
	return s, tablefile.WriteSpreadsheetCSV(ctx, fsys, path, s.Table)
}
