package tablefile

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// csvSample is the first rows of a CSV file, parsed with one dialect.
type csvSample struct {
	dialect
	rows          [][]string
	quotedFlags   [][]bool
	rowOffsets    []int // the byte offset of each row, and of the end of the last
	headerIndex   int   // the index of the header row
	hasModalWidth bool  // the header has the modal row width
	err           error // the parse error that ended the sample, or nil
}

func parseSample(d dialect, text []byte, headerIsFirst bool) csvSample {
	s := csvSample{dialect: d, rowOffsets: []int{0}}
	for scanner := newFieldScanner(d, text); len(s.rows) < sampleRows && scanner.offset < len(text); {
		var row []string
		var quotes []bool
		for last := false; !last; {
			var field []byte
			var quoted bool
			field, quoted, last, s.err = scanner.scanField(nil)
			if len(row) > MaxColumns {
				s.err = errTooManyColumns
			}
			if s.err != nil {
				return s.withHeader(headerIsFirst)
			}
			row = append(row, string(field))
			quotes = append(quotes, quoted)
		}
		s.rows = append(s.rows, row)
		s.quotedFlags = append(s.quotedFlags, quotes)
		s.rowOffsets = append(s.rowOffsets, scanner.offset)
	}
	return s.withHeader(headerIsFirst)
}

func (s csvSample) withHeader(isFirst bool) csvSample {
	s.headerIndex, s.hasModalWidth = findHeader(s.rows)
	if isFirst && s.headerIndex < len(s.rows) {
		s.headerIndex = slices.IndexFunc(s.rows, func(row []string) bool { return countNonEmpty(row) > 0 })
		s.hasModalWidth = s.hasModalWidth && s.headerIndex == 0
	}
	return s
}

func (s csvSample) getWidth() int {
	if s.headerIndex == len(s.rows) {
		return 0
	}
	return len(s.rows[s.headerIndex])
}

// computeScore returns a lexicographic score for the dialect: the number of rows with the header's width (0 if the
// header is not split), then that width.
func (s csvSample) computeScore() []int {
	if _, matchingCount := findModalWidth(s.rows); s.hasModalWidth && s.getWidth() > 1 {
		return []int{matchingCount, s.getWidth()}
	}
	return []int{0, s.getWidth()}
}

// detectLayout returns the best-scoring sample of text, the start of a file, among the candidate delimiters.
func (o *Options) detectLayout(text []byte, delimiters string) csvSample {
	var best csvSample
	headerIsFirst := o.Skip != nil || len(o.Columns) > 0
	for i, delimiter := range []byte(delimiters) {
		d := dialect{delimiter: delimiter, isQuotingDisabled: o.IsQuotingDisabled}
		s := parseSample(d, text, headerIsFirst)
		d.isSpacePadded = true
		if delimiter != ' ' && s.isPadded() {
			s = parseSample(d, text, headerIsFirst)
		}
		if i == 0 || s.getWidth() > 1 && slices.Compare(s.computeScore(), best.computeScore()) > 0 {
			best = s
		}
	}
	if best.getWidth() > 0 {
		best.isLiteral = len(o.Columns) == 0 && best.hasSignature()
		best.hasOnlyQuotedFields = best.isAllQuoted()
	}
	return best
}

// isPadded reports whether the header has a space after each delimiter, or before each.
func (s csvSample) isPadded() bool {
	if s.getWidth() < 2 {
		return false
	}
	names, quoted := s.rows[s.headerIndex], s.quotedFlags[s.headerIndex]
	after, before := true, true
	for k := 1; k < len(names); k++ {
		after = after && !quoted[k] && (strings.HasPrefix(names[k], " ") || names[k] == "" && k > 1)
		before = before && !quoted[k-1] && strings.HasSuffix(names[k-1], " ")
	}
	return after || before
}

// isAllQuoted reports whether the writer quoted every field. A one-column file of that kind also satisfies hasSignature.
func (s csvSample) isAllQuoted() bool {
	for i := s.headerIndex; i < len(s.rows); i++ {
		for k, cell := range s.rows[i] {
			if !s.quotedFlags[i][k] && (cell != "" || s.isLiteral) || s.isLiteral && isFormulaEscaped([]byte(cell)) {
				return false
			}
		}
	}
	return true
}

// hasSignature reports whether the header has the quoting signature that writeCSV gives a literal file.
func (s csvSample) hasSignature() bool {
	names := s.rows[s.headerIndex]
	signature := slices.IndexFunc(names, isPlainName)
	for k, name := range names {
		if isPlainName(name) && s.quotedFlags[s.headerIndex][k] != (k == signature) {
			return false
		}
	}
	return signature >= 0 && s.headerIndex == 0
}

// getHeaderNames returns the header's cells, with surrounding whitespace trimmed from unquoted ones.
func (s csvSample) getHeaderNames() []string {
	names := slices.Clone(s.rows[s.headerIndex])
	for k, name := range names {
		if !s.quotedFlags[s.headerIndex][k] {
			names[k] = strings.TrimSpace(name)
		} else if s.isLiteral && isFormulaEscaped([]byte(name)) {
			names[k] = name[1:]
		}
	}
	return names
}

// stripPreamble removes o.Skip lines, or Excel's "sep=;" line, from text, and returns the candidate delimiters.
func (o *Options) stripPreamble(text []byte, isTSV bool) (rest []byte, delimiters string) {
	delimiters = ",;\t|"
	if isTSV {
		delimiters = "\t,;"
	}
	first, after, _ := bytes.Cut(text, []byte("\n"))
	if hint, ok := bytes.CutPrefix(bytes.TrimSuffix(first, []byte("\r")), []byte("sep=")); ok && len(hint) == 1 && o.Skip == nil {
		text, delimiters = after, string(hint)
	}
	for i := 0; o.Skip != nil && i < *o.Skip && len(text) > 0; i++ {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text, cmp.Or(o.Delimiter, delimiters)
}
