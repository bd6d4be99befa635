package traces

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/valyala/fastjson"

	"evalsh/internal/tablefile"
)

var (
	errTooLarge = fmt.Errorf("the text exceeds the limit of %d MiB", tablefile.MaxDocumentBytes>>20)
	errLongLine = fmt.Errorf("a line exceeds the limit of %d MiB", tablefile.MaxLineBytes>>20)
)

func readWithLimit(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, tablefile.MaxDocumentBytes+1))
	if len(data) > tablefile.MaxDocumentBytes {
		return nil, errTooLarge
	}
	return data, err
}

func readJSONDocument(r io.Reader) (*fastjson.Value, error) {
	data, err := readWithLimit(r)
	if err != nil {
		return nil, err
	}
	return parseJSON(new(fastjson.Parser), data)
}

func parseJSON(parser *fastjson.Parser, data []byte) (*fastjson.Value, error) {
	if v, err := parser.ParseBytes(data); err == nil {
		return v, nil
	}
	data, err := normalizeJSON(data)
	if err != nil {
		return nil, err
	}
	return parser.ParseBytes(data)
}

// normalizeJSON re-encodes JSON that contains Python's Infinity, which fastjson rejects. For malformed data the error has
// the position.
func normalizeJSON(data []byte) ([]byte, error) {
	decoded, err := tablefile.ParseJSON(data)
	return tablefile.AppendJSON(nil, decoded), err
}

// normalizingReader is a reader of JSONL that applies normalizeJSON to the lines that need it.
type normalizingReader struct {
	lines    *bufio.Scanner
	line     bytes.Buffer
	lastLine []byte // the last line that is not blank
}

func newNormalizingReader(r io.Reader) *normalizingReader {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, tablefile.MaxLineBytes)
	return &normalizingReader{lines: lines}
}

func (r *normalizingReader) Read(p []byte) (int, error) {
	if r.line.Len() > 0 {
		return r.line.Read(p)
	}
	if !r.lines.Scan() {
		if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
			return 0, errLongLine
		}
		return 0, cmp.Or(r.lines.Err(), io.EOF)
	}
	line := r.lines.Bytes()
	if bytes.Contains(line, []byte("Infinity")) && fastjson.ValidateBytes(line) != nil {
		if normalized, err := normalizeJSON(line); err == nil { // the parser reports a malformed line
			line = normalized
		}
	}
	if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 {
		r.lastLine = append(r.lastLine[:0], trimmed...)
	}
	r.line.Write(line)
	r.line.WriteByte('\n')
	return r.line.Read(p)
}

// checkLineTruncation returns the syntax error of a line that is complete but malformed, and nil for a truncated one.
func checkLineTruncation(line []byte) error {
	_, err := tablefile.ParseJSON(line)
	if err == nil || errors.Is(err, tablefile.ErrTruncatedJSON) || !bytes.HasSuffix(line, []byte("}")) {
		return nil
	}
	return fmt.Errorf("the last line: %w", cmp.Or(errors.Unwrap(err), err))
}
