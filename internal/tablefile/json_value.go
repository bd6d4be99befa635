package tablefile

import (
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"evalsh/internal/table"
)

// ParseJSON returns the table value of one JSON text, with keys in order. NaN is
// None, an integer beyond 64 bits is its digits as text, and a repeated key is an error.
func ParseJSON(text []byte) (any, error) {
	s := jsonScanner{text: text}
	value, err := s.parseValue(0)
	if err == nil && !s.isAtEnd() {
		err = s.newSyntaxError("nothing after the value")
	}
	if err != nil && countLines(text) > 0 {
		err = s.addLineNumber(err)
	}
	return value, err
}

func (s *jsonScanner) parseValue(depth int) (value any, err error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	switch s.peekByte() {
	case '"':
		s.scratchBuffer, err = s.appendString(s.scratchBuffer[:0])
		return string(s.scratchBuffer), err
	case '{':
		return s.parseDict(depth)
	case '[':
		list := []any{}
		err := s.scanItems(']', func() error {
			item, err := s.parseValue(depth + 1)
			list = append(list, item)
			return err
		})
		return list, err
	}
	n, err := s.scanLiteral()
	switch n.kind {
	case table.Bool:
		value = n.intValue == 1
	case table.Int:
		value = n.intValue
	case table.Float:
		value = n.floatValue
	case table.String:
		value = makeBigIntegerValue(string(s.text[s.offset-n.size:s.offset]), s.isForTable)
	}
	return value, err
}

func (s *jsonScanner) parseDict(depth int) (table.Dict, error) {
	dict := table.Dict{}
	err := s.scanItems('}', func() error {
		key, err := s.scanKey()
		if err != nil {
			return err
		}
		entry := table.Entry{Key: string(key)}
		entry.Value, err = s.parseValue(depth + 1)
		dict = append(dict, entry)
		return err
	})
	if err != nil {
		return nil, err
	}
	return dict, checkKeys(dict)
}

// checkKeys returns an error if dict has a duplicate key.
func checkKeys(dict table.Dict) error {
	seen := map[string]bool{}
	for _, e := range dict {
		if seen[e.Key] {
			return newDuplicateKeyError(e.Key)
		}
		seen[e.Key] = true
	}
	return nil
}

func newDuplicateKeyError(key string) error {
	return fmt.Errorf("the key %.60q appears twice in one object; remove or rename one", key)
}

// AppendJSON appends a table value as compact JSON, with keys in order. NaN is
// null, infinity is 1e999, and a byte that is not UTF-8 becomes U+FFFD.
func AppendJSON(dst []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case int:
		return strconv.AppendInt(dst, int64(v), 10)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float64:
		if math.IsNaN(v) {
			return append(dst, "null"...)
		}
		return appendFloat(dst, v)
	case string:
		return appendQuotedString(dst, v)
	case bigIntegerText:
		return append(dst, v...)
	case []any:
		dst = append(dst, '[')
		for i, item := range v {
			dst = AppendJSON(appendComma(dst, i), item)
		}
		return append(dst, ']')
	case table.Dict:
		dst = append(dst, '{')
		for i, e := range v {
			dst = AppendJSON(append(appendQuotedString(appendComma(dst, i), e.Key), ':'), e.Value)
		}
		return append(dst, '}')
	}
	panic(fmt.Sprintf("%T is not a table value", value))
}

func appendComma(dst []byte, item int) []byte {
	if item > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendQuotedString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start := 0
	for i, r := range text {
		if r >= ' ' && r != '"' && r != '\\' && r != utf8.RuneError {
			continue
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		dst = append(dst, text[start:i]...)
		start = i + size
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		case utf8.RuneError:
			dst = utf8.AppendRune(dst, r)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, r)
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// appendCell appends v's value at row as JSON, without boxing it.
func appendCell(dst []byte, t *table.Type, v *table.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(dst, "null"...)
	case v.Kind == table.Int:
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case v.Kind == table.Float:
		return appendFloat(dst, v.Floats[row])
	case v.Kind == table.String && t.Logical == bigIntegerType && scanNumber(v.GetBytes(row)).size == max(1, len(v.GetBytes(row))):
		return append(dst, v.GetBytes(row)...)
	case v.Kind == table.String:
		return appendQuotedString(dst, viewAsString(v.GetBytes(row)))
	case v.Kind == table.List:
		dst = append(dst, '[')
		for i := range int(v.Offsets[row+1] - v.Offsets[row]) {
			dst = appendCell(appendComma(dst, i), t.Elem, v.Elem, int(v.Offsets[row])+i)
		}
		return append(dst, ']')
	case v.Kind == table.Struct:
		dst = append(dst, '{')
		for k, field := range v.Fields {
			dst = append(appendQuotedString(appendComma(dst, k), v.Names[k]), ':')
			dst = appendCell(dst, &t.Fields[k].Type, field, row)
		}
		return append(dst, '}')
	}
	return AppendJSON(dst, v.GetValue(row))
}
