package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/valyala/fastjson"
)

const maxLineBytes = 256 << 20

// ErrTruncated reports input that ends inside a line, as when its writer was killed.
var ErrTruncated = errors.New("the last line is truncated")

// ScanLines calls onValue for every JSON line of r, and stops at its first error. The value is valid
// only during that call. Lines that are not JSON are skipped, and the first is reported at the end.
func ScanLines(r io.Reader, onValue func(v *fastjson.Value) error) error {
	parser := parserPool.Get()
	defer parserPool.Put(parser)
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLineBytes)
	var firstInvalidLine, lastLine int
	for lineNumber := 1; lines.Scan(); lineNumber++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		lastLine = lineNumber
		if v, err := parser.ParseBytes(line); err == nil {
			if err := onValue(v); err != nil {
				return fmt.Errorf("line %d: %w", lineNumber, err)
			}
		} else if firstInvalidLine == 0 {
			firstInvalidLine = lineNumber
		}
	}
	switch {
	case lines.Err() != nil:
		return lines.Err()
	case firstInvalidLine == 0:
		return nil
	case firstInvalidLine == lastLine:
		return fmt.Errorf("line %d: %w", lastLine, ErrTruncated)
	}
	return fmt.Errorf("line %d is not JSON", firstInvalidLine)
}
