package tablefile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"evalsh/internal/table"
)

// layoutBytes is the length of the prefix of a CSV file that detectLayout examines.
const layoutBytes = 256 << 10

// readCSV parses r into string columns, and records each column's cellTraits for assignColumnTypes.
func (s inputFile) readCSV(ctx context.Context, r io.Reader, isTSV bool) error {
	blocks := blockReader{reader: r, size: s.reader.options.blockSize}
	start, err := blocks.appendBytes(nil, layoutBytes)
	if err != nil {
		return err
	}
	text, delimiters := s.reader.options.stripPreamble(start, isTSV)
	layout := s.reader.options.detectLayout(text, delimiters)
	getLineNumber := func(offset int) int { return 1 + countLines(start[:len(start)-len(text)+offset]) }
	if bytes.IndexByte(start[:min(len(start), 4)], 0) >= 0 {
		return errNUL
	}
	if layout.getWidth() == 0 && (layout.err != nil || !blocks.isDone) {
		return &lineError{getLineNumber(layout.rowOffsets[layout.headerIndex]), cmp.Or(layout.err, errLongHeader)}
	}
	if layout.getWidth() == 0 && len(s.reader.options.Columns) == 0 {
		return errEmpty
	}
	header, bodyOffset := s.reader.options.Columns, layout.rowOffsets[layout.headerIndex]
	if len(header) == 0 {
		header, bodyOffset = layout.getHeaderNames(), layout.rowOffsets[layout.headerIndex+1]
	}
	if bodyOffset == len(text) && !blocks.isDone {
		return errLongHeader
	}
	names, unnamed, err := resolveColumnNames(header)
	if err := checkUTF8(start[:len(start)-len(text)+bodyOffset], 1); err != nil {
		return err
	}
	if !layout.isLiteral {
		err = cmp.Or(s.reader.options.checkHeader(layout.rows[layout.headerIndex:]), err)
	}
	if err != nil {
		return &lineError{getLineNumber(layout.rowOffsets[layout.headerIndex]), err}
	}
	s.notifyTitles(layout.rows[:layout.headerIndex])
	file := csvFile{input: s, dialect: layout.dialect, names: names, unnamedColumns: unnamed}
	for k, name := range names {
		file.mayContainIDs = append(file.mayContainIDs, k == 0 || s.reader.options.isIDColumn(name))
	}
	if err := file.parseBlock(textBlock{index: -1}); err != nil { // a file without rows still has columns
		return err
	}
	blocks.findRowsEnd = layout.findRowsEnd
	blocks.remainder = text[bodyOffset:]
	blocks.line = getLineNumber(bodyOffset)
	if err := blocks.parseBlocks(ctx, file.parseBlock); err != nil || file.isLiteral {
		return err
	}
	return s.reader.options.checkTotalRow(file.tailRows[0].cells, file.tailRows[1].cells)
}

var errLongHeader = fmt.Errorf("the header does not end within the limit of %d KiB", layoutBytes>>10)

type csvFile struct {
	input inputFile
	dialect
	names          []string
	unnamedColumns []bool
	mayContainIDs  []bool

	mutex    sync.Mutex
	tailRows [2]tailRow // the last two rows parsed so far, in file order
}

type tailRow struct {
	blockIndex int
	cells      []string
}

type csvColumn struct {
	builder vectorBuilder
	traits  cellTraits
}

func (f *csvFile) parseBlock(b textBlock) error {
	if err := checkUTF8(b.text, b.line); err != nil {
		return err
	}
	columns := make([]csvColumn, len(f.names))
	for k := range columns {
		columns[k].builder.initKind(table.String)
	}
	s := newFieldScanner(f.dialect, b.text)
	rowCount := 0
	for s.offset < len(s.text) {
		if s.skipEmptyRow() {
			continue
		}
		start := s.offset
		if err := f.parseRow(s, columns); err != nil {
			return &lineError{b.line + countLines(b.text[:start]), err}
		}
		rowCount++
		if rowCount == reserveAfterRows {
			for k := range columns {
				columns[k].builder.reserveCapacity(len(s.text) / s.offset * 9 / 8)
			}
		}
	}
	p := tablePart{rowCount: rowCount}
	for k, name := range f.names {
		if columns[k].traits&traitText != 0 && !f.input.reader.spool.isFull() {
			columns[k].builder.Vector = *columns[k].builder.EncodeDictionary() // early, so that the next block can reuse the memory
		}
		f.input.reader.traits.addTraits(name, columns[k].traits, f.unnamedColumns[k])
		p.fields = append(p.fields, table.Field{Name: name, Type: newStringType("")})
		p.chunks = append(p.chunks, columnChunk{vector: &columns[k].builder.Vector})
	}
	f.recordTailRows(b.index, p)
	return f.input.addBlock(b.index, p, true)
}

func (f *csvFile) recordTailRows(block int, p tablePart) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for row := max(0, p.rowCount-2); row < p.rowCount; row++ {
		next := tailRow{blockIndex: block}
		for _, c := range p.chunks {
			next.cells = append(next.cells, string(c.vector.GetBytes(row)))
		}
		if block >= f.tailRows[1].blockIndex {
			f.tailRows = [2]tailRow{f.tailRows[1], next}
		} else if block >= f.tailRows[0].blockIndex {
			f.tailRows[0] = next
		}
	}
}

// detectFieldTraits returns the traits of cell. Quotes that the syntax does not require mark the cell as text.
func (f *csvFile) detectFieldTraits(cell []byte, quoted bool) cellTraits {
	traits := detectTraits(cell)
	switch {
	case traits == traitEmpty:
	case quoted && f.isLiteral && traits&traitsNonstandard != 0:
		return traitText
	case quoted && !f.hasOnlyQuotedFields && bytes.IndexByte(cell, f.delimiter) < 0:
		return traitText
	case traits&traitDecimalComma != 0 && f.delimiter == ';' && bytes.IndexByte(cell, ',') >= 0:
		return traits | traitCommaLocale
	case traits&traitPointThreeDigits != 0 && f.delimiter == ';':
		return traits | traitLocalized
	}
	return traits
}

// isShortUnsignedInt reports whether cell is a non-negative integer of up to 15 digits. It is a fast path for detectTraits.
func isShortUnsignedInt(cell []byte) bool {
	end, _ := scanDigits(cell, 0, 0)
	return end == len(cell) && end <= 15 && (end == 1 || cell[0] != '0')
}

// isPlainFraction reports whether cell is digits, a point and digits, with no leading zero as in 01.5.
func isPlainFraction(cell []byte) bool {
	point, _ := scanDigits(cell, 0, 0)
	if point == 0 || point+1 >= len(cell) || cell[point] != '.' || point > 1 && cell[0] == '0' {
		return false
	}
	end, _ := scanDigits(cell, point+1, 0)
	return end == len(cell)
}

func (f *csvFile) parseRow(s *fieldScanner, columns []csvColumn) (err error) {
	fieldCount := 0
	for last := false; !last && err == nil; fieldCount++ {
		if fieldCount >= len(columns) {
			_, _, last, err = s.scanField(nil)
			continue
		}
		var quoted bool
		c := &columns[fieldCount]
		start := len(c.builder.Bytes)
		c.builder.Bytes, quoted, last, err = s.scanField(c.builder.Bytes)
		if quoted && f.isLiteral && isFormulaEscaped(c.builder.Bytes[start:]) {
			c.builder.Bytes = slices.Delete(c.builder.Bytes, start, start+1)
		}
		if len(c.builder.Bytes) == start && (!quoted || f.hasOnlyQuotedFields) {
			c.builder.padWithNulls(c.builder.Len + 1)
			continue
		}
		switch {
		case c.traits&traitText != 0:
		case !quoted && isShortUnsignedInt(c.builder.Bytes[start:]):
			c.traits |= traitInt
		case !quoted && c.traits&traitDecimalPoint != 0 && !f.mayContainIDs[fieldCount] && isPlainFraction(c.builder.Bytes[start:]):
			c.traits |= traitFloat
		default:
			c.traits |= f.detectFieldTraits(c.builder.Bytes[start:], quoted)
			if f.mayContainIDs[fieldCount] {
				c.traits |= detectFractionTraits(c.builder.Bytes[start:])
			}
		}
		c.builder.endString()
	}
	for ; fieldCount < len(columns) && f.unnamedColumns[fieldCount] && err == nil; fieldCount++ {
		columns[fieldCount].builder.padWithNulls(columns[fieldCount].builder.Len + 1)
	}
	switch {
	case err != nil:
		return err
	case fieldCount > len(columns):
		return fmt.Errorf("got %d fields, expected the header's %d; put a field that contains %q in double quotes, or pass skip = N if N lines precede the header", fieldCount, len(columns), string(f.delimiter))
	case fieldCount < len(columns):
		return fmt.Errorf("got %d fields, expected the header's %d; add the missing fields, pass footer = N if notes follow the table, or quote a field that contains a line break", fieldCount, len(columns))
	}
	return nil
}
