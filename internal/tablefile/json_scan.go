package tablefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"evalsh/internal/table"
)

// jsonScanner reads strict JSON, and the NaN and Infinity that Python writes.
type jsonScanner struct {
	text          []byte
	offset        int
	scratchBuffer []byte
	isForTable    bool // see makeBigIntegerValue
	isUTF8        bool // text is valid UTF-8, so strings need no validation
}

var (
	// ErrTruncatedJSON is the error for JSON that ends inside a value.
	ErrTruncatedJSON = errors.New("the JSON ends in the middle of a value; check whether it was truncated")
	errNUL           = errors.New("a NUL byte, as in a binary file or UTF-16 without a byte-order mark; save the file as UTF-8")
)

// peekByte skips whitespace and returns the next byte, or 0 at the end.
func (s *jsonScanner) peekByte() byte {
	for ; s.offset < len(s.text); s.offset++ {
		if c := s.text[s.offset]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *jsonScanner) isAtEnd() bool { return s.peekByte() == 0 && s.offset == len(s.text) }

func (s *jsonScanner) consumeByte(c byte) bool {
	if s.peekByte() != c {
		return false
	}
	s.offset++
	return true
}

func (s *jsonScanner) consumeWord(word string) bool {
	if len(s.text)-s.offset < len(word) || string(s.text[s.offset:s.offset+len(word)]) != word {
		return false
	}
	s.offset += len(word)
	return true
}

func (s *jsonScanner) newSyntaxError(expected string) error {
	if s.offset >= len(s.text) {
		return ErrTruncatedJSON
	}
	if s.text[s.offset] == 0 {
		return errNUL
	}
	found, _, _ := bytes.Cut(s.text[s.offset:], []byte{'\n'})
	return fmt.Errorf("not valid JSON: got %.20q, expected %s", s.text[s.offset:s.offset+max(1, len(found))], expected)
}

// addLineNumber wraps err with the scanner's current line. It returns nil if err is nil.
func (s *jsonScanner) addLineNumber(err error) error {
	if err == nil {
		return nil
	}
	return &lineError{1 + countLines(s.text[:min(s.offset, len(s.text))]), err}
}

// advanceToItem reports whether another item follows in the list or object that ends with closer.
// Before the first item the scanner is at the opening bracket.
func (s *jsonScanner) advanceToItem(first bool, closer byte) (bool, error) {
	switch {
	case first:
		s.offset++
		return !s.consumeByte(closer), nil
	case s.consumeByte(','):
		return true, nil
	case s.consumeByte(closer):
		return false, nil
	}
	return false, s.newSyntaxError("a comma or " + string(closer))
}

// scanItems calls parseItem at each item of the list or object that ends with closer.
func (s *jsonScanner) scanItems(closer byte, parseItem func() error) error {
	for first := true; ; first = false {
		if more, err := s.advanceToItem(first, closer); !more {
			return err
		}
		if err := parseItem(); err != nil {
			return err
		}
	}
}

// scanKey reads a key and its colon. The result is valid until the next string is read.
func (s *jsonScanner) scanKey() (key []byte, err error) {
	if s.peekByte() != '"' {
		return nil, s.newSyntaxError("a key in double quotes")
	}
	s.scratchBuffer, err = s.appendString(s.scratchBuffer[:0])
	if err == nil && !s.consumeByte(':') {
		err = s.newSyntaxError("a colon")
	}
	return s.scratchBuffer, err
}

// appendString decodes the string at the scanner's offset, and appends it to dst.
func (s *jsonScanner) appendString(dst []byte) ([]byte, error) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	text := s.text
	start := s.offset + 1
	nonASCIIMask := uint64(highs)
	if s.isUTF8 {
		nonASCIIMask = 0
	}
	for i := start; ; {
		// Search eight bytes at a time for a quote, backslash, control or unvalidated non-ASCII byte.
		for i+8 <= len(text) {
			w := binary.LittleEndian.Uint64(text[i:])
			if special := ((w-ones*' ')|(w^ones*'"'-ones)|(w^ones*'\\'-ones))&^w&highs | w&nonASCIIMask; special != 0 {
				i += bits.TrailingZeros64(special) / 8
				break
			}
			i += 8
		}
		if i >= len(text) {
			s.offset = i
			return dst, ErrTruncatedJSON
		}
		switch c := text[i]; {
		case c == '"':
			s.offset = i + 1
			return append(dst, text[start:i]...), nil
		case c >= utf8.RuneSelf && !s.isUTF8:
			_, size := utf8.DecodeRune(text[i:])
			if size == 1 {
				s.offset = i
				if !utf8.FullRune(text[i:]) {
					return dst, ErrTruncatedJSON
				}
				return dst, errInvalidUTF8
			}
			i += size
		case c == '\\':
			r, size := decodeEscape(text[i:])
			if size == 0 {
				s.offset = i
				return dst, s.newSyntaxError(`an escape such as \n, \\ or \u00e9`)
			}
			dst = utf8.AppendRune(append(dst, text[start:i]...), r)
			i += size
			start = i
		case c < ' ' && c != '\t':
			s.offset = i
			return dst, s.newSyntaxError("the closing quote of a string")
		default:
			i++
		}
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// decodeEscape decodes the escape sequence at the start of text. It returns size 0 for an invalid one.
func decodeEscape(text []byte) (r rune, size int) {
	if len(text) > 1 && escapes[text[1]] != 0 {
		return rune(escapes[text[1]]), 2
	}
	r, ok := parseCodeUnit(text)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := parseCodeUnit(text[6:])
		r = utf16.DecodeRune(r, low)
		if r != utf8.RuneError {
			return r, 12
		}
	}
	return r, 6
}

func parseCodeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(viewAsString(text[2:6]), 16, 16)
	return rune(n), err == nil
}

// scanLiteral reads a null, bool or number. A bool is returned in the int field, as 0 or 1.
func (s *jsonScanner) scanLiteral() (parsedNumber, error) {
	if n := scanNumber(s.text[s.offset:]); n.size > 0 {
		s.offset += n.size
		return n, nil
	}
	switch {
	case s.consumeWord("null"), s.consumeWord("NaN"):
		return parsedNumber{}, nil
	case s.consumeWord("true"):
		return parsedNumber{kind: table.Bool, intValue: 1}, nil
	case s.consumeWord("false"):
		return parsedNumber{kind: table.Bool}, nil
	case s.consumeWord("Infinity"):
		return parsedNumber{kind: table.Float, floatValue: math.Inf(1)}, nil
	case s.consumeWord("-Infinity"):
		return parsedNumber{kind: table.Float, floatValue: math.Inf(-1)}, nil
	}
	return parsedNumber{}, s.newSyntaxError("a value")
}
