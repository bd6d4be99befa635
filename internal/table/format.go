package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// FormatValue returns a string unchanged, None as "", and any other value as JSON. An integral float has no ".0",
// since it may have been converted from an int. The keys of recorded calls hash this text, so a change would
// invalidate them.
func FormatValue(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	return string(appendText(nil, value))
}

// QuoteValue formats value for an error message, as JSON truncated to 60 characters, or as None.
func QuoteValue(value any) string {
	const maxRunes = 60
	if value == nil {
		return "None"
	}
	text := string(appendText(nil, value))
	if utf8.RuneCountInString(text) > maxRunes {
		return fmt.Sprintf("%.*s...", maxRunes, text)
	}
	return text
}

// FormatRowLabel identifies row by its values in the named columns, such as `arm = "control", item = 7`.
func (t *Table) FormatRowLabel(row int, names []string) string {
	return strings.Join(mapSlice(names, func(name string) string {
		if c := t.findColumn(name); c != nil {
			if value, err := c.GetValue(row); err == nil {
				return name + " = " + QuoteValue(value)
			}
		}
		return name
	}), ", ")
}

func appendText(b []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(b, "null"...)
	case string:
		return appendQuotedString(b, v)
	case float64:
		if size := math.Abs(v); size != 0 && (size < 1e-6 || size >= 1e21) {
			return strconv.AppendFloat(b, v, 'g', -1, 64)
		}
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	case []any:
		b = append(b, '[')
		for i, elem := range v {
			b = appendText(appendSeparator(b, i), elem)
		}
		return append(b, ']')
	case Dict:
		b = append(b, '{')
		for i, e := range v {
			b = appendText(append(appendQuotedString(appendSeparator(b, i), e.Key), ": "...), e.Value)
		}
		return append(b, '}')
	}
	return fmt.Append(b, value)
}

func appendSeparator(b []byte, i int) []byte {
	if i == 0 {
		return b
	}
	return append(b, ", "...)
}

func appendQuotedString(b []byte, s string) []byte {
	buffer := bytes.NewBuffer(b)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
