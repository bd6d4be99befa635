package tablefile

import (
	"bytes"
	"iter"
	"slices"

	"evalsh/internal/table"
)

// sheetColumn is a column's values, with the types that the workbook stores.
type sheetColumn struct {
	values       []any
	storedTraits cellTraits // the traits of its numeric and bool cells
}

func (c *sheetColumn) appendValue(value any) {
	c.values = append(c.values, value)
	switch v := value.(type) {
	case bool:
		c.storedTraits |= traitBool
	case int64:
		c.storedTraits |= detectNumberTraits(nil, parsedNumber{kind: table.Int, intValue: v})
	case float64:
		c.storedTraits |= traitFloat
	}
}

func (c *sheetColumn) isEmpty() bool {
	return !slices.ContainsFunc(c.values, func(value any) bool { return value != nil })
}

// scanCells yields the cells that are not None. rowIndexes has each value's row in the sheet.
func (c *sheetColumn) scanCells(rowIndexes []int) iter.Seq[textCell] {
	return func(yield func(textCell) bool) {
		for i, value := range c.values {
			if value != nil && !yield(textCell{row: rowIndexes[i], text: []byte(table.FormatValue(value))}) {
				return
			}
		}
	}
}

// detectTraits returns the traits of the column's cells. A numeric cell is no evidence of the decimal mark in text
// cells.
func (c *sheetColumn) detectTraits(mayContainIDs bool) cellTraits {
	combinedTraits := c.storedTraits
	for _, value := range c.values {
		if mayContainIDs {
			combinedTraits |= detectFractionTraits([]byte(table.FormatValue(value)))
		}
		text, isText := value.(string)
		if !isText {
			continue
		}
		cell := []byte(text)
		traits := detectTraits(cell)
		isDecimalComma := traits&traitDecimalComma != 0 && bytes.ContainsRune(cell, ',')
		// Among integers, 1,2 may be a list.
		if isDecimalComma && (c.storedTraits&traitFloat != 0 || bytes.ContainsAny(cell, ".−-") || bytes.HasPrefix(cell, []byte("0,"))) {
			traits |= traitCommaLocale
		}
		if traits&traitPointThreeDigits != 0 {
			traits |= traitLocalized
		}
		combinedTraits |= traits
		if combinedTraits&traitText != 0 {
			break
		}
	}
	return combinedTraits
}

// hasDecimalCommas reports whether a text column with the given traits contains only numbers with decimal commas.
// Pairs of digits such as 0,2 are no evidence, since they may be lists; 0,5 is.
func (c *sheetColumn) hasDecimalCommas(traits cellTraits) bool {
	if traits.isText() || traits&(traitDecimalPoint|traitDecorated|traitSymbol) != 0 || traits&traitCommaLocale == 0 {
		return false
	}
	return slices.ContainsFunc(c.values, func(value any) bool {
		text, _ := value.(string)
		return text == "0,5" || len(text) > len("0,2") && detectTraits([]byte(text))&traitDecimalComma != 0
	})
}

// parseText replaces each text value with its value of type t.
func (c *sheetColumn) parseText(t table.Type, mark byte) {
	textCells := table.NewVector(newStringType(""))
	var indexes []int
	for i, value := range c.values {
		if _, isText := value.(string); isText {
			textCells.Append(value)
			indexes = append(indexes, i)
		}
	}
	parsed := parseCells(textCells, t, mark)
	for k, i := range indexes {
		c.values[i] = parsed.GetValue(k)
	}
}

// convertTextCells parses the text cells of numeric or bool columns by the rules of CSV. A column with words is
// unchanged, as is an all-text column unless hasDecimalCommas reports true.
func (o *Options) convertTextCells(names []string, columns map[string]*sheetColumn, rowIndexes []int) error {
	combinedTraits := map[string]cellTraits{}
	for k, name := range names {
		c := columns[name]
		traits := c.detectTraits(k == 0 || o.isIDColumn(name))
		if c.storedTraits != 0 || c.hasDecimalCommas(traits) {
			combinedTraits[name] = traits
		}
	}
	marks, ambiguous, ambiguousTraits := o.resolveColumns(combinedTraits, func(name string) iter.Seq[textCell] { return columns[name].scanCells(rowIndexes) })
	if ambiguousTraits != 0 {
		for i, value := range columns[ambiguous].values {
			if text, isText := value.(string); isText && detectTraits([]byte(text))&ambiguousTraits != 0 {
				return newAmbiguousNumberError(ambiguous, textCell{row: rowIndexes[i], text: []byte(text)}, ambiguousTraits)
			}
		}
	}
	for name, traits := range combinedTraits {
		columns[name].parseText(traits.inferColumnType(marks[name]), marks[name])
	}
	return nil
}
