package tablefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"evalsh/internal/vfs"
)

var (
	errInvalidUTF8 = errors.New("the text is not valid UTF-8; save the file as UTF-8")
	errEmpty       = errors.New("the file is empty; check the step that wrote it")
)

// GetExtension returns the lower-case extensions of a file's format and of its compression, if any: ".jsonl" and
// ".gz" for "a.JSONL.gz".
func GetExtension(name string) (format, compression string) {
	name = strings.ToLower(name)
	if ext := filepath.Ext(name); ext == ".gz" || ext == ".zst" {
		return filepath.Ext(strings.TrimSuffix(name, ext)), ext
	}
	return filepath.Ext(name), ""
}

// OpenText opens a file as validated UTF-8. It decompresses .gz and .zst, and decodes according to a byte-order mark.
func OpenText(fsys *vfs.FS, name string) (io.ReadCloser, error) {
	return openDecodedFile(fsys, name, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
}

// openUncheckedFile is OpenText without UTF-8 validation, for parsers that validate and report the line number.
func openUncheckedFile(fsys *vfs.FS, name string) (io.ReadCloser, error) {
	return openDecodedFile(fsys, name, unicode.BOMOverride(transform.Nop))
}

type textFile struct {
	io.Reader
	closers []io.Closer
}

func (f *textFile) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = errInvalidUTF8
	}
	return n, err
}

func (f *textFile) Close() (err error) {
	for _, c := range f.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func openDecodedFile(fsys *vfs.FS, name string, decoder transform.Transformer) (io.ReadCloser, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	text := &textFile{bufio.NewReaderSize(file, 128<<10), []io.Closer{file}}
	if _, compression := GetExtension(name); compression != "" {
		decompressed, err := newDecompressor(text.Reader, compression)
		if err != nil {
			file.Close()
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		text.Reader = decompressed
		text.closers = append(text.closers, decompressed)
	}
	text.Reader = transform.NewReader(text.Reader, decoder)
	return text, nil
}

type countingReader struct {
	io.Reader
	byteCount int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.byteCount += int64(n)
	return n, err
}

// decompressor is a reader that fails if the compression ratio exceeds maxCompressionRatio.
type decompressor struct {
	io.ReadCloser
	compressedReader  countingReader
	decompressedBytes int64
}

func newDecompressor(r io.Reader, compression string) (*decompressor, error) {
	u := &decompressor{compressedReader: countingReader{Reader: r}}
	if compression == ".zst" {
		decoder, err := zstd.NewReader(&u.compressedReader, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		u.ReadCloser = decoder.IOReadCloser()
		return u, nil
	}
	var err error
	if u.ReadCloser, err = gzip.NewReader(&u.compressedReader); err != nil {
		return nil, fmt.Errorf("not a gzip file (%w); if it is uncompressed, remove .gz from its name", err)
	}
	return u, nil
}

func (u *decompressor) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.decompressedBytes += int64(n)
	if u.decompressedBytes > max(minDecompressionLimit, maxCompressionRatio*u.compressedReader.byteCount) {
		return n, fmt.Errorf("the file decompresses to over %d times its size, which is the limit; decompress it first if you trust it", maxCompressionRatio)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the compressed data is truncated or corrupt: %w", err)
	}
	return n, err
}

// ReadText returns the contents of a file, decoded as by OpenText. It returns an error beyond MaxDocumentBytes bytes.
func ReadText(fsys *vfs.FS, name string) ([]byte, error) {
	r, err := openUncheckedFile(fsys, name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, MaxDocumentBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(text) > MaxDocumentBytes:
		return nil, fmt.Errorf("%s: over %d MiB, the limit for a file that is loaded into memory; use JSONL or Parquet", name, MaxDocumentBytes>>20)
	}
	return text, addFileName(name, checkUTF8(text, 1))
}

// checkUTF8 returns a lineError for the first invalid line of text, whose first line has the number line.
func checkUTF8(text []byte, line int) error {
	if utf8.Valid(text) {
		return nil
	}
	for content := range bytes.Lines(text) {
		if !utf8.Valid(content) {
			break
		}
		line++
	}
	return &lineError{line, errInvalidUTF8}
}

// lineError is an error with its one-based line number.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }
func (e *lineError) Unwrap() error { return e.err }

func addFileName(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
