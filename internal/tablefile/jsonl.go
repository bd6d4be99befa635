package tablefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/segmentio/asm/utf8"

	"evalsh/internal/table"
)

// readJSONL parses a text with an object on each line.
func (s inputFile) readJSONL(ctx context.Context, r io.Reader) error {
	blocks := blockReader{reader: r, findRowsEnd: findLinesEnd, size: s.reader.options.blockSize, line: 1}
	var rowCount atomic.Int64
	err := blocks.parseBlocks(ctx, func(b textBlock) error {
		rows, err := parseRows(b.parseLines)
		if err != nil {
			return err
		}
		rowCount.Add(int64(rows.rowCount))
		return s.addBlock(b.index, rows, false)
	})
	if err == nil && rowCount.Load() == 0 {
		return errEmpty
	}
	return err
}

func (b textBlock) parseLines(p *rowParser) error {
	line := b.line
	parsed := 0
	p.isUTF8 = utf8.Valid(b.text)
	for p.text = range bytes.Lines(b.text) {
		parsed += len(p.text)
		p.text = bytes.TrimRight(p.text, "\r\n")
		p.offset = 0
		for !p.isAtEnd() {
			if err := p.parseRow(); err != nil {
				if first := bytes.TrimSpace(p.text); line == 1 && (string(first) == "{" || bytes.HasPrefix(first, []byte("["))) {
					err = errors.New(`expected an object on each line; for one JSON document, pass format = "json"`)
				}
				return &lineError{line, err}
			}
			if p.root.Len == reserveAfterRows {
				p.root.reserveCapacity(len(b.text) / parsed * 17 / 16)
			}
		}
		line++
	}
	return nil
}

// writeJSONL writes an object on each line.
func writeJSONL(ctx context.Context, w io.Writer, t *table.Table) error {
	return writeRows(ctx, w, t, func(dst []byte, rowType *table.Type, rows *table.Vector, row, _ int) []byte {
		return append(appendCell(dst, rowType, rows, row), '\n')
	})
}

// writeJSON writes a list of objects, one on each line.
func writeJSON(ctx context.Context, w io.Writer, t *table.Table) error {
	if _, err := fmt.Fprint(w, "["); err != nil {
		return err
	}
	err := writeRows(ctx, w, t, func(dst []byte, rowType *table.Type, rows *table.Vector, row, start int) []byte {
		return appendCell(append(appendComma(dst, start+row), '\n'), rowType, rows, row)
	})
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(w, "\n]\n")
	return err
}

// rowFormatter appends the text of a row of a chunk, which begins at row start of its table.
type rowFormatter func(dst []byte, rowType *table.Type, rows *table.Vector, row, start int) []byte

// writeRows formats the chunks of t concurrently, and writes them to w in order.
func writeRows(ctx context.Context, w io.Writer, t *table.Table, format rowFormatter) error {
	parts, err := splitIntoParts(ctx, t)
	if err != nil {
		return err
	}
	starts := make([]int, len(parts)+1)
	for i, p := range parts {
		starts[i+1] = starts[i] + p.rowCount
	}
	return produceInOrder(ctx, len(parts), func(i int) ([]byte, error) {
		rows, err := parts[i].loadRows()
		if err != nil {
			return nil, err
		}
		rowType := table.Type{Kind: table.Struct, Fields: parts[i].fields}
		text := make([]byte, 0, rows.EstimateSize()*5/4)
		for row := range rows.Len {
			text = format(text, &rowType, rows, row, starts[i])
		}
		return text, nil
	}, func(text []byte) error {
		_, err := w.Write(text)
		return err
	})
}
