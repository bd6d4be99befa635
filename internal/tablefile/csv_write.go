package tablefile

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"evalsh/internal/table"
)

// writeCSV writes t so that readCSV returns the same values. None is an empty field, and a string is quoted if it
// would otherwise be read as another type. A string that a spreadsheet would evaluate is escaped with a leading
// apostrophe.
//
// In files from other writers, such an apostrophe is data, an empty row or a final "Total" row is not, "1,250" is a
// number, and a header that resembles the rows is an error. A file with any of these therefore receives a signature: of
// the names that need no quotes, the first is quoted and no other is.
func writeCSV(ctx context.Context, w io.Writer, t *table.Table, delimiter byte) error {
	names := t.GetColumnNames()
	if len(names) == 0 {
		return nil
	}
	sample, err := formatSample(t)
	if err != nil {
		return err
	}
	var literal atomic.Bool
	literal.Store(isHeaderless(sample) || slices.ContainsFunc(names, func(name string) bool { return needsFormulaEscape([]byte(name)) }))
	err = t.ScanChunks(ctx, names, func(chunk table.Chunk) error {
		if needsSignature(chunk) {
			literal.Store(true)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var header []byte
	signature := slices.IndexFunc(names, isPlainName)
	for k, name := range names {
		header = append(appendField(header, []byte(name), !isPlainName(name) || k == signature && literal.Load()), delimiter)
	}
	if _, err := w.Write(append(header[:len(header)-1], '\n')); err != nil {
		return err
	}
	return writeRows(ctx, w, t, func(dst []byte, rowType *table.Type, rows *table.Vector, row, _ int) []byte {
		for k, v := range rows.Fields {
			dst = append(appendCSVCell(dst, &rowType.Fields[k].Type, v, row), delimiter)
		}
		return append(dst[:len(dst)-1], '\n')
	})
}

// formatSample returns the column names of t and its first rows as strings, as readCSV would sample them.
func formatSample(t *table.Table) ([][]string, error) {
	sample := [][]string{t.GetColumnNames()}
	for i := range min(t.Len(), sampleRows-1) {
		row, err := t.GetRow(i)
		if err != nil {
			return nil, err
		}
		cells := make([]string, len(row))
		for k, e := range row {
			cells[k] = table.FormatValue(e.Value)
		}
		sample = append(sample, cells)
	}
	return sample, nil
}

func needsSignature(chunk table.Chunk) bool {
	for row := range chunk.Len {
		empty := true
		for _, v := range chunk.Vectors {
			if v.IsNull(row) {
				continue
			}
			empty = false
			if text, ok := getStringCell(v, row); ok && (needsFormulaEscape(text) || isParsedAsNumber(text) || row == chunk.Len-1 && isTotalLabel(viewAsString(text))) {
				return true
			}
		}
		if empty {
			return true
		}
	}
	return false
}

// isParsedAsNumber reports whether text, such as "1,250", would be read as a number even if quoted.
func isParsedAsNumber(text []byte) bool {
	return len(text) <= maxFormattedBytes && bytes.IndexByte(text, ',') >= 0 && detectTraits(text) != traitText
}

func getStringCell(v *table.Vector, row int) ([]byte, bool) {
	if v.Kind == table.String {
		return v.GetBytes(row), true
	}
	if v.Kind == table.Mixed {
		text, ok := v.Mixed[row].(string)
		return []byte(text), ok
	}
	return nil, false
}

func appendCSVCell(dst []byte, t *table.Type, v *table.Vector, row int) []byte {
	if v.IsNull(row) {
		return dst
	}
	if text, ok := getStringCell(v, row); ok {
		return appendField(dst, text, needsQuotes(text) || detectTraits(text)&^(traitText|traitBigInt) != 0 && t.Logical != bigIntegerType)
	}
	switch {
	case v.Kind == table.Float && math.IsInf(v.Floats[row], 1):
		return append(dst, "inf"...)
	case v.Kind >= table.List:
		text := appendCell(nil, t, v, row)
		return appendField(dst, text, needsQuotes(text))
	}
	return appendCell(dst, t, v, row)
}

func isPlainName(name string) bool {
	return name == strings.TrimSpace(name) && !needsQuotes([]byte(name))
}

// isSpecialByte is true for quotes, line endings, and each delimiter that a spreadsheet might split on.
var isSpecialByte = [256]bool{',': true, ';': true, '\t': true, '|': true, '"': true, '\r': true, '\n': true}

func needsQuotes(text []byte) bool {
	return len(text) == 0 || text[0] == ' ' || text[0] == '#' || text[len(text)-1] == ' ' || needsFormulaEscape(text) ||
		slices.ContainsFunc(text, func(c byte) bool { return isSpecialByte[c] }) || bytes.HasPrefix(text, []byte("\uFEFF")) || bytes.HasPrefix(text, []byte("sep="))
}

// needsFormulaEscape reports whether a spreadsheet would evaluate text, or readCSV would unescape it.
func needsFormulaEscape(text []byte) bool {
	for i, c := range text {
		switch c {
		case '\'', ' ', '\n':
		case '=', '+', '@', '\t', '\r':
			return true
		case '-':
			return scanNumber(text[i:]).size != len(text)
		default:
			return false
		}
	}
	return false
}

func isFormulaEscaped(text []byte) bool {
	return len(text) > 0 && text[0] == '\'' && needsFormulaEscape(text[1:])
}

func appendField(dst, text []byte, quote bool) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	if !quote {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if needsFormulaEscape(text) {
		dst = append(dst, '\'')
	}
	for n := bytes.IndexByte(text, '"'); n >= 0; n = bytes.IndexByte(text, '"') {
		dst = append(append(dst, text[:n+1]...), '"')
		text = text[n+1:]
	}
	return append(append(dst, text...), '"')
}
