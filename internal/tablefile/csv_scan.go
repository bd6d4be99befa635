package tablefile

import (
	"bytes"
	"errors"
)

// dialect is the syntax of a CSV file.
type dialect struct {
	delimiter           byte
	isQuotingDisabled   bool
	isSpacePadded       bool // spaces around a field are not data
	hasOnlyQuotedFields bool // every field is quoted, so quotes do not mark text
	isLiteral           bool // the file has the signature of writeCSV
}

var (
	errUnclosedQuote = errors.New(`a quoted field never closes; close it, or pass quotes = False if " is an ordinary character here`)
	errAfterQuote    = errors.New(`text follows a closing quote; write a quote inside a field as "", or pass quotes = False if " is an ordinary character here`)
)

// fieldScanner reads the fields of complete rows. Unlike encoding/csv, it reports which fields were quoted, preserves
// line endings inside them, and does not allocate.
type fieldScanner struct {
	dialect
	text         []byte
	offset       int
	isTerminator [256]bool
}

func newFieldScanner(d dialect, text []byte) *fieldScanner {
	s := &fieldScanner{dialect: d, text: text}
	s.isTerminator[d.delimiter], s.isTerminator['\n'], s.isTerminator['\r'] = true, true, true
	return s
}

func (s *fieldScanner) skipPadding() {
	for s.isSpacePadded && s.offset < len(s.text) && s.text[s.offset] == ' ' {
		s.offset++
	}
}

// scanField appends the next field to dst, and reports whether it was quoted and whether it is the last of its row.
func (s *fieldScanner) scanField(dst []byte) (_ []byte, quoted, last bool, err error) {
	s.skipPadding()
	quoted = !s.isQuotingDisabled && s.offset < len(s.text) && s.text[s.offset] == '"'
	if quoted {
		if dst, err = s.scanQuotedField(dst); err != nil {
			return dst, true, true, err
		}
	} else {
		text, end := s.text, s.offset
		for end < len(text) && !s.isTerminator[text[end]] {
			end++
		}
		field := text[s.offset:end]
		s.offset = end
		if s.isSpacePadded {
			field = bytes.TrimRight(field, " ")
		}
		dst = append(dst, field...)
	}
	if s.offset == len(s.text) {
		return dst, quoted, true, nil
	}
	stop := s.text[s.offset]
	s.offset++
	if stop == '\r' && s.offset < len(s.text) && s.text[s.offset] == '\n' {
		s.offset++
	}
	return dst, quoted, stop != s.delimiter, nil
}

func (s *fieldScanner) scanQuotedField(dst []byte) ([]byte, error) {
	for s.offset++; ; s.offset++ {
		n := bytes.IndexByte(s.text[s.offset:], '"')
		if n < 0 {
			return dst, errUnclosedQuote
		}
		dst = append(dst, s.text[s.offset:s.offset+n]...)
		s.offset += n + 1
		if s.offset == len(s.text) || s.text[s.offset] != '"' {
			break
		}
		dst = append(dst, '"')
	}
	for s.offset < len(s.text) && s.text[s.offset] == ' ' && s.delimiter != ' ' {
		s.offset++
	}
	if s.offset < len(s.text) && !s.isTerminator[s.text[s.offset]] {
		return dst, errAfterQuote
	}
	return dst, nil
}

// skipEmptyRow skips the next row if it has only delimiters, spaces and, if hasOnlyQuotedFields is set, empty quoted
// fields. It reports whether it skipped a row.
func (s *fieldScanner) skipEmptyRow() bool {
	for offset := s.offset; !s.isLiteral; offset++ {
		switch {
		case offset == len(s.text) || s.text[offset] == '\n' || s.text[offset] == '\r':
			s.offset = min(offset+1, len(s.text))
			return true
		case s.hasOnlyQuotedFields && bytes.HasPrefix(s.text[offset:], []byte(`""`)) && (offset+2 == len(s.text) || s.isTerminator[s.text[offset+2]]):
			offset++
		case s.text[offset] != s.delimiter && s.text[offset] != ' ':
			return false
		}
	}
	return false
}

// findRowsEnd returns the offset after the last line ending outside quotes, or 0. The text must begin at the start of
// a row.
func (d dialect) findRowsEnd(text []byte) int {
	// A trailing carriage return may be the first byte of a CRLF.
	text = bytes.TrimSuffix(text, []byte("\r"))
	from, to := 0, 0 // the last unquoted range that contains a line ending
	for offset := 0; offset < len(text); {
		open := d.findOpeningQuote(text, offset)
		if bytes.IndexByte(text[offset:open], '\n') >= 0 || bytes.IndexByte(text[offset:open], '\r') >= 0 {
			from, to = offset, open
		}
		for offset = open; offset < len(text) && text[offset] == '"'; {
			_, rest, _ := bytes.Cut(text[offset+1:], []byte(`"`))
			offset = len(text) - len(rest)
		}
	}
	return from + bytes.LastIndexAny(text[from:to], "\r\n") + 1
}

// findOpeningQuote returns the index of the first quote at or after offset that starts a field, or len(text).
func (d dialect) findOpeningQuote(text []byte, offset int) int {
	for ; !d.isQuotingDisabled; offset++ {
		n := bytes.IndexByte(text[offset:], '"')
		if n < 0 {
			break
		}
		offset += n
		before := text[:offset]
		if d.isSpacePadded {
			before = bytes.TrimRight(before, " ")
		}
		if last := len(before) - 1; last < 0 || before[last] == d.delimiter || before[last] == '\n' || before[last] == '\r' {
			return offset
		}
	}
	return len(text)
}
