package tablefile

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"evalsh/internal/table"
)

// cellTraits is a bit set of the candidate types and number formats observed in text cells.
type cellTraits uint32

const (
	traitText cellTraits = 1 << iota
	traitMissing
	traitEmpty // "", which is None unless the column is text
	traitBool
	traitInt
	traitLargeInt // an integer that float64 would round
	traitBigInt   // beyond 64 bits
	traitFloat    // a float with either decimal mark

	traitDecimalPoint     // a number only if the decimal mark is a point: 0.5 or 1,234,567
	traitDecimalComma     // a number only if the decimal mark is a comma: 0,5 or 1.234,5
	traitPointThreeDigits // 1.250, a number with either decimal mark
	traitCommaThreeDigits // 1,250, a number with either decimal mark
	// traitCommaLocale is a decimal comma in a file whose semicolon delimiter indicates that convention.
	traitCommaLocale
	// traitLocalized is traitPointThreeDigits in a semicolon-delimited file or a workbook, where a point may separate
	// thousands.
	traitLocalized

	traitFormatted    // a number with thousands separators or a Unicode minus, such as 1,250 or −2
	traitDecorated    // a number with other symbols, such as $5 or (0.5), or a spreadsheet error
	traitSymbol       // only a dash or unit, which among numbers may mean None, zero or a row of units
	traitNamed        // the column has a name in the header
	traitTrailingZero // a fraction of several digits that ends in 0, such as 1.10
	traitOneDecimal   // a fraction of one digit, such as 1.1

	traitsNonstandard = traitFormatted | traitDecorated | traitSymbol
)

// maxFormattedBytes is the maximum length of a formatted or decorated number.
const maxFormattedBytes = 48

func detectTraits(cell []byte) cellTraits {
	if len(cell) == 0 {
		return traitEmpty
	}
	cell = trimSpaces(cell)
	if n := scanDecimal(cell); n.kind != table.Null {
		return detectNumberTraits(cell, n)
	}
	if traits, _ := parseKeyword(cell); traits != traitText {
		return traits
	}
	if len(cell) > maxFormattedBytes || !bytes.ContainsAny(cell, "0123456789０１２３４５６７８９") {
		return traitText
	}
	if traits := detectFormattedTraits(cell); traits != 0 {
		return traits | traitFormatted
	}
	if isDecoratedNumber(cell) {
		return traitDecorated
	}
	return traitText
}

func detectNumberTraits(cell []byte, n parsedNumber) cellTraits {
	switch {
	case n.kind == table.String:
		return traitBigInt
	case n.kind == table.Int && table.FitsFloat(n.intValue):
		return traitInt
	case n.kind == table.Int:
		return traitLargeInt
	}
	switch integerPart, fraction, hasPoint := bytes.Cut(bytes.TrimPrefix(cell, []byte("-")), []byte(".")); {
	case !hasPoint:
		return traitFloat
	case len(fraction) == 3 && isLeadingDigitGroup(viewAsString(integerPart)) && !bytes.ContainsAny(fraction, "eE"):
		return traitPointThreeDigits
	}
	return traitDecimalPoint | traitFloat
}

// detectFormattedTraits parses cell with each decimal mark. It returns 0 if neither yields a number.
func detectFormattedTraits(cell []byte) cellTraits {
	getTraits := func(n parsedNumber) cellTraits {
		if n.kind == table.Float {
			return traitFloat
		}
		return detectNumberTraits(nil, n)
	}
	switch point, comma := parseFormattedNumber(cell, '.'), parseFormattedNumber(cell, ','); {
	case point.kind == table.Null && comma.kind == table.Null:
		return 0
	case comma.kind == table.Null:
		return traitDecimalPoint | getTraits(point)
	case point.kind == table.Null:
		return traitDecimalComma | getTraits(comma)
	case point.kind == comma.kind:
		return getTraits(point)
	case point.kind == table.Float:
		return traitPointThreeDigits
	}
	return traitCommaThreeDigits
}

// parseFormattedNumber parses all of cell as a number of up to 64 bits, allowing the decimal mark, a Unicode minus
// and thousands separators. It returns the zero value on failure.
func parseFormattedNumber(cell []byte, mark byte) parsedNumber {
	other := "."
	if mark == '.' {
		other = ","
	}
	text := strings.Replace(string(cell), "−", "-", 1)
	sign := ""
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		text, sign = rest, "-"
	}
	integerPart, fraction, hasMark := strings.Cut(text, string(mark))
	for _, separator := range []string{other, "\u00A0", "\u202F"} {
		if groups := strings.Split(integerPart, separator); len(groups) > 1 {
			if !isLeadingDigitGroup(groups[0]) || slices.ContainsFunc(groups[1:], func(g string) bool { return len(g) != 3 || strings.Trim(g, "0123456789") != "" }) {
				return parsedNumber{}
			}
			integerPart = strings.Join(groups, "")
		}
	}
	if hasMark {
		integerPart += "." + fraction
	}
	if n := scanDecimal([]byte(sign + integerPart)); n.kind != table.String {
		return n
	}
	return parsedNumber{}
}

func isLeadingDigitGroup(digits string) bool {
	return 1 <= len(digits) && len(digits) <= 3 && digits[0] != '0'
}

func isDecoratedNumber(cell []byte) bool {
	stripped := bytes.Trim(width.Narrow.Bytes(cell), "()-−%$€£¥ \u00A0")
	stripped = bytes.ReplaceAll(stripped, []byte(" "), []byte("\u00A0"))
	return detectFormattedTraits(stripped) != 0
}

func trimSpaces(cell []byte) []byte {
	if len(cell) > 0 && cell[0] != ' ' && cell[len(cell)-1] != ' ' {
		return cell
	}
	return bytes.Trim(cell, " ")
}

// parseKeyword returns the traits and value of a bool, infinity, missing-value marker, spreadsheet error or lone
// symbol. It returns traitText for any other cell.
func parseKeyword(cell []byte) (cellTraits, any) {
	switch string(cell) {
	case "true", "True", "TRUE":
		return traitBool, true
	case "false", "False", "FALSE":
		return traitBool, false
	case "inf", "Inf", "Infinity":
		return traitFloat, math.Inf(1)
	case "-inf", "-Inf", "-Infinity":
		return traitFloat, math.Inf(-1)
	case "", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "null", "NULL":
		return traitMissing, nil
	case "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?":
		return traitDecorated, nil
	case "-", "–", "—", "$", "€", "£", "%":
		return traitSymbol, nil
	}
	return traitText, nil
}

// isText reports whether a column with these traits must be a string column.
func (l cellTraits) isText() bool {
	return l&traitText != 0 || l&traitBool != 0 && l.getValueTraits() != traitBool || l.getValueTraits() == traitSymbol
}

func (l cellTraits) getValueTraits() cellTraits {
	return l &^ (traitMissing | traitEmpty | traitNamed | traitTrailingZero | traitOneDecimal)
}

// inferColumnType returns the type that represents every cell losslessly, given the decimal mark.
func (l cellTraits) inferColumnType(mark byte) table.Type {
	const marks = traitDecimalPoint | traitDecimalComma | traitCommaLocale | traitLocalized | traitFormatted
	integer, fraction := traitInt|traitCommaThreeDigits, traitFloat|traitPointThreeDigits
	if mark == ',' {
		integer, fraction = traitInt|traitPointThreeDigits, traitFloat|traitCommaThreeDigits
	}
	switch values := l.getValueTraits() &^ marks; {
	case l&^traitNamed == 0:
		return table.Type{}
	case values == 0:
	case values == traitBool:
		return table.Type{Kind: table.Bool}
	case values&^(integer|traitLargeInt) == 0:
		return table.Type{Kind: table.Int}
	case values&^(integer|fraction) == 0:
		return table.Type{Kind: table.Float}
	case l&^(traitInt|traitLargeInt|traitBigInt|traitNamed) == 0:
		return newStringType(bigIntegerType)
	}
	return newStringType("")
}
