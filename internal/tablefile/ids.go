package tablefile

import (
	"bytes"
	"iter"
	"slices"
	"strings"
)

// isIDName reports whether name is a conventional name for a column of identifiers.
func isIDName(name string) bool {
	isIDSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	if slices.ContainsFunc([]string{"_id", " id", "-id", ".id", "Id", "_ID", " ID"}, isIDSuffix) {
		return true
	}
	return slices.Contains([]string{"id", "qid", "uid", "item", "key", "no", "no.", "#", "section", "version"}, strings.ToLower(name))
}

func (o *Options) isIDColumn(name string) bool {
	return isIDName(name) || slices.Contains(o.IDColumns, name)
}

// detectFractionTraits returns traitOneDecimal or traitTrailingZero according to the digits after the decimal mark of
// cell, or 0.
func detectFractionTraits(cell []byte) cellTraits {
	cell = trimSpaces(cell)
	mark := len(cell) - 1
	for mark >= 0 && cell[mark]-'0' <= 9 {
		mark--
	}
	switch digitCount := len(cell) - 1 - mark; {
	case mark < 1 || digitCount == 0 || cell[mark] != '.' && cell[mark] != ',':
	case digitCount == 1:
		return traitOneDecimal
	case cell[len(cell)-1] == '0':
		return traitTrailingZero
	}
	return 0
}

// containsIDs reports whether a column contains identifiers such as 1.10, which conversion to floats would change. An
// ID column does if it has such a cell. Any other column does if two of its cells, such as 1.1 and 1.10, would become
// equal. Readers set traitTrailingZero only on ID columns and on a file's first column.
func (o *Options) containsIDs(name string, traits cellTraits, cells iter.Seq[textCell]) bool {
	switch {
	case traits&traitTrailingZero == 0 || traits.isText():
		return false
	case o.isIDColumn(name):
		return traits&traitFloat != 0 || traits&(traitFormatted|traitLocalized) == 0 // otherwise the marks may separate thousands
	case traits&traitOneDecimal == 0:
		return false
	}
	byValue := map[string]cellTraits{}
	for c := range cells {
		text := trimSpaces(c.text)
		if fraction := detectFractionTraits(text); fraction != 0 && text[0] != '0' && text[0] != '-' {
			value := string(bytes.TrimRight(text, "0"))
			byValue[value] |= fraction
			if byValue[value] == traitOneDecimal|traitTrailingZero {
				return true
			}
		}
	}
	return false
}
