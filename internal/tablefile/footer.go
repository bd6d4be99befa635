package tablefile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

func isTotalLabel(cell string) bool {
	labels := []string{"total", "totals", "grand total", "subtotal", "sum", "average", "avg", "mean"}
	return len(cell) < 16 && slices.Contains(labels, strings.ToLower(strings.Trim(cell, " :")))
}

// checkTotalRow returns an error if the row last is a label such as "Total" followed only by numbers, which could be
// data or an aggregate. The same label in the preceding row, above, marks it as data; above is nil if there is no
// such row.
func (o *Options) checkTotalRow(above, last []string) error {
	label := slices.IndexFunc(last, func(cell string) bool { return cell != "" })
	if o.Footer != nil || above == nil || countNonEmpty(last) < 2 || !isTotalLabel(last[label]) || label < len(above) && above[label] == last[label] {
		return nil
	}
	isWords := func(cell string) bool { return detectTraits([]byte(cell)) == traitText }
	if slices.ContainsFunc(last[label+1:], isWords) {
		return nil
	}
	return fmt.Errorf("the last row, %q, may be an aggregate of the others; pass footer = 1 to omit it, or footer = 0 if it is data", last[label])
}

// stripFooter removes the last n non-empty lines of text.
func stripFooter(text []byte, n int) []byte {
	for n > 0 && len(text) > 0 {
		start := bytes.LastIndexAny(text[:len(text)-1], "\r\n") + 1
		if len(bytes.Trim(text[start:], ",;\t|\" \r\n")) > 0 {
			n--
		}
		text = text[:start]
	}
	return text
}

// stripFooter removes the last n non-empty rows of sh.
func (sh *sheet) stripFooter(n int) {
	for ; n > 0 && len(sh.rows) > 0; sh.rows = sh.rows[:len(sh.rows)-1] {
		n -= min(1, countNonEmpty(sh.rows[len(sh.rows)-1]))
	}
}
