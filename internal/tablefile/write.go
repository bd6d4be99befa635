package tablefile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// WriteTable writes t to path in the format of its extension. The write is atomic, and the output is deterministic.
func WriteTable(ctx context.Context, fsys *vfs.FS, path string, t *table.Table) error {
	format, compression := GetExtension(path)
	var write func(context.Context, io.Writer, *table.Table) error
	switch format {
	case ".parquet":
		write = writeTypedParquet
	case ".jsonl", ".ndjson":
		write = writeJSONL
	case ".json":
		write = writeJSON
	case ".csv":
		write = func(ctx context.Context, w io.Writer, t *table.Table) error { return writeCSV(ctx, w, t, ',') }
	case ".tsv":
		write = func(ctx context.Context, w io.Writer, t *table.Table) error { return writeCSV(ctx, w, t, '\t') }
	case ".xlsx":
		write = writeXLSX
	default:
		return fmt.Errorf("cannot infer the format of %s; end its name with .parquet, .jsonl, .json, .csv, .tsv, .xlsx, .tex or .md", path)
	}
	if compression != "" && (format == ".parquet" || format == ".xlsx") {
		return fmt.Errorf("%s: %s files are already compressed; omit %s", path, format, compression)
	}
	return fsys.WriteStream(path, func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 64<<10)
		var compressor io.WriteCloser
		switch compression {
		case "":
			return addFileName(path, errors.Join(write(ctx, buffered, t), buffered.Flush()))
		case ".gz":
			compressor = gzip.NewWriter(buffered)
		default:
			compressor, _ = zstd.NewWriter(buffered, zstd.WithZeroFrames(true)) // the option is valid
		}
		return addFileName(path, errors.Join(write(ctx, compressor, t), compressor.Close(), buffered.Flush()))
	})
}
