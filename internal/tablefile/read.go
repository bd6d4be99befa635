// Package tablefile reads and writes tables and table values as files.
//
// Every reader yields parts: ranges of rows, each with an independent schema. A [Spool] stores them, in memory or as
// Parquet pages in a temporary file, and concatenates them into one table. Parquet pages are converted directly to
// and from vectors, using parquet-go's metadata types and encodings.
package tablefile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"evalsh/internal/suggest"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// maxInMemoryFileBytes is the total file size up to which parsed rows remain in memory.
const maxInMemoryFileBytes = 128 << 20

var formats = []string{"parquet", "jsonl", "ndjson", "json", "csv", "tsv", "yaml", "yml", "xlsx"}

// Options configures ReadTable. The zero value detects the format and layout.
type Options struct {
	Format     string // such as "csv"; overrides the file extension
	FileColumn string // a column to add, with the path of each row's file
	Key        string // the dotted path of the rows in a JSON or YAML object
	Sheet      string // the name of a workbook's sheet

	Skip              *int     // the number of CSV lines or sheet rows before the header; nil to detect
	Footer            *int     // the number of trailing non-empty rows to omit; nil to check for a total
	Columns           []string // the column names, for a file without a header
	Text              []string // columns to read as strings, without type inference
	Delimiter         string
	Decimal           string // the decimal mark of numbers in text: "." or ","
	IsQuotingDisabled bool   // a double quote in CSV is an ordinary character

	// KeepText, if set, selects further columns to read as strings, in the formats where Text applies.
	KeepText func(column string) bool
	// IDColumns lists columns of identifiers, besides those that satisfy isIDName. See containsIDs.
	IDColumns []string
	// Notify, if set, is called with a message about omitted titles and sheets.
	Notify func(message string)

	blockSize int // bytes per block; 0 means blockBytes
}

// ReadTable returns the rows of the file at path, or of all files that the glob path matches, sorted by name.
func ReadTable(ctx context.Context, fsys *vfs.FS, path string, options Options) (*table.Table, error) {
	r := tableReader{fsys: fsys, options: options}
	if err := r.validateOptions(); err != nil {
		return nil, err
	}
	if fsys.IsDir(path) {
		return nil, fmt.Errorf("%s is a directory; name its files with a glob, such as %q", path, strings.TrimSuffix(path, "/")+"/*.jsonl")
	}
	names, err := fsys.ExpandPath(path)
	if err != nil {
		return nil, err
	}
	// Small files remain in memory. Large ones would exceed the spool's memory limit, so they are spilled from the start.
	r.spool.usedBytes = maxSpoolMemoryBytes
	if size := r.sumFileSizes(names); size <= maxInMemoryFileBytes {
		r.spool.usedBytes = -2 * int(size)
		r.options.blockSize = min(r.options.blockSize, blockBytes/4) // smaller blocks balance the load across cores
	}
	for i, name := range names {
		if err := cmp.Or(context.Cause(ctx), r.readFile(ctx, inputFile{&r, name, i})); err != nil {
			return nil, err
		}
	}
	if err := r.assignColumnTypes(ctx, path, names); err != nil {
		return nil, err
	}
	t, err := r.spool.BuildTable()
	return t, addFileName(path, err)
}

type tableReader struct {
	options Options
	fsys    *vfs.FS
	spool   Spool
	traits  columnTraits
}

func (r *tableReader) validateOptions() error {
	r.options.Format = strings.ToLower(strings.TrimPrefix(r.options.Format, "."))
	r.options.blockSize = cmp.Or(r.options.blockSize, blockBytes)
	switch {
	case r.options.Format != "" && !slices.Contains(formats, r.options.Format):
		return suggest.NewUnknownError("format", r.options.Format, formats)
	case len(r.options.Delimiter) > 1 || strings.ContainsAny(r.options.Delimiter, "\"\r\n"):
		return fmt.Errorf(`delimiter: got %q, expected one character such as ";" or "\t"`, r.options.Delimiter)
	case !slices.Contains([]string{"", ".", ","}, r.options.Decimal):
		return fmt.Errorf(`decimal: got %q, expected "." or ","`, r.options.Decimal)
	case r.options.Skip != nil && *r.options.Skip < 0:
		return fmt.Errorf("skip: got %d, expected 0 or more", *r.options.Skip)
	case r.options.Footer != nil && *r.options.Footer < 0:
		return fmt.Errorf("footer: got %d, expected 0 or more", *r.options.Footer)
	}
	return nil
}

func (r *tableReader) sendNotification(format string, args ...any) {
	if r.options.Notify != nil {
		r.options.Notify(fmt.Sprintf(format, args...))
	}
}

func (r *tableReader) sumFileSizes(names []string) (size int64) {
	for _, name := range names {
		if info, err := os.Stat(r.fsys.GetAbsolutePath(name)); err == nil { // opening it will report the error
			size += info.Size()
		}
	}
	return size
}

// inputFile is one of the files being read.
type inputFile struct {
	reader *tableReader
	name   string
	index  int
}

func (r *tableReader) readFile(ctx context.Context, s inputFile) error {
	extension, compression := GetExtension(s.name)
	format := cmp.Or(r.options.Format, strings.TrimPrefix(extension, "."))
	if !slices.Contains(formats, format) {
		return fmt.Errorf(`cannot infer the format of %s; use one of the extensions %s, or pass the format, as in format = "csv"`, s.name, strings.Join(formats, ", "))
	}
	if err := r.checkOptionsApply(format); err != nil {
		return addFileName(s.name, err)
	}
	switch format {
	case "parquet", "xlsx":
		if compression != "" {
			return fmt.Errorf("%s: %s compression is not supported for %s files; decompress the file first", s.name, compression, format)
		}
		file, err := r.fsys.Open(s.name)
		if err != nil {
			return err
		}
		if format == "parquet" {
			return addFileName(s.name, s.readParquet(file))
		}
		defer file.Close()
		return addFileName(s.name, s.readSheet(ctx, file))
	case "json", "yaml", "yml":
		text, err := ReadText(r.fsys, s.name)
		if err != nil {
			return err
		}
		if format == "json" {
			return addFileName(s.name, s.readJSON(ctx, text))
		}
		return addFileName(s.name, s.readYAML(ctx, text))
	}
	if r.options.Footer != nil && *r.options.Footer > 0 {
		text, err := ReadText(r.fsys, s.name)
		if err != nil {
			return err
		}
		return addFileName(s.name, s.readCSV(ctx, bytes.NewReader(stripFooter(text, *r.options.Footer)), format == "tsv"))
	}
	text, err := openUncheckedFile(r.fsys, s.name)
	if err != nil {
		return err
	}
	defer text.Close()
	if format == "csv" || format == "tsv" {
		return addFileName(s.name, s.readCSV(ctx, text, format == "tsv"))
	}
	return addFileName(s.name, s.readJSONL(ctx, text))
}

// checkOptionsApply returns an error for an option that has no effect on format.
func (r *tableReader) checkOptionsApply(format string) error {
	for _, option := range []struct {
		name, formats string
		isSet         bool
	}{
		{"key", "json yaml yml", r.options.Key != ""},
		{"sheet", "xlsx", r.options.Sheet != ""},
		{"skip", "csv tsv xlsx", r.options.Skip != nil},
		{"footer", "csv tsv xlsx", r.options.Footer != nil},
		{"columns", "csv tsv xlsx", len(r.options.Columns) > 0},
		{"text", "csv tsv xlsx", len(r.options.Text) > 0},
		{"delimiter", "csv tsv", r.options.Delimiter != ""},
		{"decimal", "csv tsv xlsx", r.options.Decimal != ""},
		{"quotes", "csv tsv", r.options.IsQuotingDisabled},
	} {
		if option.isSet && !slices.Contains(strings.Fields(option.formats), format) {
			return fmt.Errorf("%s does not apply to a %s file; omit it", option.name, format)
		}
	}
	return nil
}

// addPart adds the parsed rows p of this file to the spool, at position.
func (s inputFile) addPart(position int, p tablePart, untyped bool) error {
	p, err := s.withFileColumn(p)
	if err != nil {
		return err
	}
	return s.reader.spool.addPart(spooledPart{p, s.index, position, untyped}, true)
}

// addBlock is addPart for rows from a vectorBuilder. It recycles their buffers if they are spilled.
func (s inputFile) addBlock(position int, p tablePart, untyped bool) error {
	if s.reader.spool.isFull() {
		defer recycleBuffers(p)
	}
	return s.addPart(position, p, untyped)
}

func (s inputFile) readParquet(file *os.File) error {
	parts, _, err := readParquetParts(file, s.name)
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = s.withFileColumn(parts[i])
		s.reader.spool.appendPart(spooledPart{tablePart: parts[i], fileIndex: s.index, position: i})
	}
	if err != nil {
		file.Close()
	}
	return err
}

func (s inputFile) withFileColumn(p tablePart) (tablePart, error) {
	if s.reader.options.FileColumn == "" {
		return p, nil
	}
	if findFieldIndex(p.fields, s.reader.options.FileColumn) >= 0 {
		return p, fmt.Errorf("file_column: the file already has a column %q; pass another name", s.reader.options.FileColumn)
	}
	name := []byte(strings.ToValidUTF8(s.name, "\uFFFD"))
	v := &table.Vector{Kind: table.String, Len: p.rowCount, Bytes: name, Offsets: []uint32{0, uint32(len(name))}, Codes: make([]uint32, p.rowCount)}
	p.fields = append(slices.Clip(p.fields), table.Field{Name: s.reader.options.FileColumn, Type: newStringType("")})
	p.chunks = append(p.chunks, columnChunk{vector: v})
	return p, nil
}
