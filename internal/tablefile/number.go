package tablefile

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"evalsh/internal/table"
)

// parsedNumber is a JSON number. Its kind is Int, Float, String for an integer beyond 64 bits, or Null if parsing
// failed.
type parsedNumber struct {
	kind       table.Kind
	size       int // the length of its text in bytes
	intValue   int64
	floatValue float64
}

// scanNumber reads the JSON number at the start of text.
func scanNumber(text []byte) parsedNumber {
	start, sign := 0, int64(1)
	if len(text) > 0 && text[0] == '-' {
		start, sign = 1, -1
	}
	point, mantissa := scanDigits(text, start, 0)
	if point == start || text[start] == '0' && point > start+1 {
		return parsedNumber{}
	}
	end := point
	if end < len(text) && text[end] == '.' {
		end, mantissa = scanDigits(text, point+1, mantissa)
		if end == point+1 {
			return parsedNumber{}
		}
	}
	switch {
	case end < len(text) && text[end]|0x20 == 'e':
		digits := end + 1
		if digits < len(text) && (text[digits] == '+' || text[digits] == '-') {
			digits++
		}
		end, _ = scanDigits(text, digits, 0)
		if end == digits {
			return parsedNumber{}
		}
	case end == point && end-start <= 18:
		return parsedNumber{kind: table.Int, size: end, intValue: sign * mantissa}
	case end == point:
		if n, err := strconv.ParseInt(viewAsString(text[:end]), 10, 64); err == nil {
			return parsedNumber{kind: table.Int, size: end, intValue: n}
		}
		return parsedNumber{kind: table.String, size: end}
	case end-start <= 16: // both operands are exact, so the quotient is rounded correctly
		return parsedNumber{kind: table.Float, size: end, floatValue: float64(sign) * float64(mantissa) / math.Pow10(end-point-1)}
	}
	f, _ := strconv.ParseFloat(viewAsString(text[:end]), 64) // out of range returns infinity, as in Python
	return parsedNumber{kind: table.Float, size: end, floatValue: f}
}

func scanDigits(text []byte, offset int, n int64) (int, int64) {
	for ; offset < len(text) && text[offset]-'0' <= 9; offset++ {
		n = n*10 + int64(text[offset]-'0')
	}
	return offset, n
}

// appendFloat appends the shortest text that parses back to f as a float rather than an integer.
func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "1e999"...)
	case math.IsInf(f, -1):
		return append(dst, "-1e999"...)
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// viewAsString returns text as a string without copying. The result is invalid once text is modified.
func viewAsString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// scanDecimal parses all of text as a JSON number, also accepting a missing leading zero as in .5.
func scanDecimal(text []byte) parsedNumber {
	n := scanNumber(text)
	if n.size == len(text) {
		return n
	}
	if stripped := bytes.TrimPrefix(text, []byte("-")); len(stripped) > 1 && stripped[0] == '.' {
		n = scanNumber(slices.Concat(text[:len(text)-len(stripped)], []byte("0"), stripped))
		n.size--
	}
	if n.size != len(text) {
		return parsedNumber{}
	}
	return n
}
