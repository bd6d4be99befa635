package tablefile

import (
	"context"
	"io"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// WriteSpreadsheetCSV writes t to path as CSV for editing in a spreadsheet. It adds a byte-order mark, without which
// Excel neither reads nor saves UTF-8.
func WriteSpreadsheetCSV(ctx context.Context, fsys *vfs.FS, path string, t *table.Table) error {
	return fsys.WriteStream(path, func(w io.Writer) error {
		if _, err := io.WriteString(w, "\uFEFF"); err != nil {
			return err
		}
		return addFileName(path, writeCSV(ctx, w, t, ','))
	})
}
