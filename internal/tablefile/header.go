package tablefile

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// sampleRows is the number of rows examined to detect a file's layout.
	sampleRows = 100
	// maxTitleRows is the maximum number of rows searched for the header.
	maxTitleRows = 12
)

func countNonEmpty(row []string) (n int) {
	for _, cell := range row {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// findModalWidth returns the most frequent cell count among non-empty rows, and its frequency.
func findModalWidth(rows [][]string) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		if countNonEmpty(row) == 0 {
			continue
		}
		counts[len(row)]++
		if counts[len(row)] >= count {
			width, count = len(row), counts[len(row)]
		}
	}
	return width, count
}

// findHeader returns the index of the header row: the first non-empty row, unless title rows precede a header. It
// also reports whether that row has the modal width.
func findHeader(rows [][]string) (header int, hasModalWidth bool) {
	first := slices.IndexFunc(rows, func(row []string) bool { return countNonEmpty(row) > 0 })
	if first < 0 {
		return len(rows), false
	}
	width, _ := findModalWidth(rows)
	for i := first; i < min(len(rows)-1, first+maxTitleRows) && width > 1; i++ {
		if i > first && len(rows[i]) == width && countNonEmpty(rows[i]) > max(1, findMaxNonEmpty(rows[first:i])) && !slices.ContainsFunc(rows[i], isNumber) && !isTitle(rows[i], nil, width) {
			return i, true
		}
		if i+2 < len(rows) && isGroupHeader(rows[i], rows[i+1], rows[i+2]) {
			return i + 1, len(rows[i+1]) == width
		}
		if countNonEmpty(rows[i]) > 0 && !isTitle(rows[i], rows[i+1], width) {
			break
		}
	}
	return first, len(rows[first]) == width
}

// isTitle reports whether row resembles a title or a note rather than names or values. The following row, next, may
// be nil.
func isTitle(row, next []string, width int) bool {
	if countNonEmpty(row) == width {
		return false
	}
	first := strings.TrimSpace(row[0])
	precedesEmptyRow := next != nil && countNonEmpty(next) == 0
	sparse := first != "" && (countNonEmpty(row) == 1 || 2*countNonEmpty(row) <= width)
	return precedesEmptyRow && (sparse || len(row) < width) || strings.HasPrefix(first, "# ") && len(row) != width ||
		sparse && (strings.ContainsAny(first, " :#") || countNonEmpty(row) == 1 && len(row) > 1)
}

// isGroupHeader reports whether row is the upper row of a two-row header: it has empty cells, names has a non-numeric
// cell for every column, and values has a number.
func isGroupHeader(row, names, values []string) bool {
	return countNonEmpty(row) > 0 && countNonEmpty(row) < len(row)-1 && countNonEmpty(names) == len(row) && len(names) == len(row) &&
		!slices.ContainsFunc(names, isNumber) && slices.ContainsFunc(values, isNumber)
}

func findMaxNonEmpty(rows [][]string) (maxCount int) {
	for _, row := range rows {
		if !strings.HasPrefix(row[0], "#") {
			maxCount = max(maxCount, countNonEmpty(row))
		}
	}
	return maxCount
}

func isNumber(cell string) bool { return scanDecimal([]byte(strings.TrimSpace(cell))).size > 0 }

// notifyTitles calls Notify for each non-empty row omitted above the header.
func (s inputFile) notifyTitles(rows [][]string) {
	for _, row := range rows {
		if countNonEmpty(row) > 0 {
			s.reader.sendNotification("%s: skipped %.60q as a title above the header; pass skip = 0 to read from the first line", s.name, strings.TrimSpace(strings.Join(row, " ")))
		}
	}
}

// resolveColumnNames returns the names in header, with column_N for each empty one, and a mask of those. It returns
// an error for a duplicate name or more than MaxColumns.
func resolveColumnNames(header []string) (names []string, unnamed []bool, err error) {
	if len(header) > MaxColumns {
		return nil, nil, errTooManyColumns
	}
	seen := map[string]int{}
	for k, name := range header {
		unnamed = append(unnamed, name == "")
		if name == "" {
			name = fmt.Sprintf("column_%d", k+1)
		}
		if seen[name] > 0 {
			return nil, nil, fmt.Errorf("columns %d and %d are both named %.60q; rename one, or pass columns = […] if there is no header", seen[name], k+1, name)
		}
		names = append(names, name)
		seen[name] = k + 1
	}
	return names, unnamed, nil
}
