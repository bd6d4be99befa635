package tablefile

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"evalsh/internal/parallel"
	"evalsh/internal/suggest"
	"evalsh/internal/table"
)

// columnTraits accumulates the cellTraits of each column over all blocks and files. It is safe for concurrent use.
type columnTraits struct {
	mutex        sync.Mutex
	traitsByName map[string]cellTraits
}

func (c *columnTraits) addTraits(name string, traits cellTraits, unnamed bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.traitsByName == nil {
		c.traitsByName = map[string]cellTraits{}
	}
	if !unnamed {
		traits |= traitNamed
	}
	c.traitsByName[name] |= traits
}

// isTextColumn reports whether Text or KeepText disables type inference for the column name.
func (o *Options) isTextColumn(name string) bool {
	return slices.Contains(o.Text, name) || o.KeepText != nil && o.KeepText(name)
}

// checkTextNames returns an error if o.Text has an entry that is not in names.
func (o *Options) checkTextNames(names []string) error {
	for _, name := range o.Text {
		if !slices.Contains(names, name) {
			return suggest.NewUnknownError("column", name, names)
		}
	}
	return nil
}

// assignColumnTypes converts the string columns of CSV files to their inferred types. It must run after all files are
// parsed.
func (r *tableReader) assignColumnTypes(ctx context.Context, path string, fileNames []string) error {
	traitsByName := r.traits.traitsByName
	if traitsByName == nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(traitsByName))
	if err := r.options.checkTextNames(names); err != nil {
		return addFileName(path, err)
	}
	marks, undecided, ambiguousTraits := r.options.resolveColumns(traitsByName, r.scanColumn)
	if ambiguousTraits != 0 {
		return r.reportAmbiguousColumn(undecided, ambiguousTraits, fileNames)
	}
	return parallel.RunTasks(ctx, len(r.spool.parts), func(i int) error {
		if p := &r.spool.parts[i]; p.isUntyped {
			p.tablePart = convertPartColumns(p.tablePart, traitsByName, marks)
		}
		return nil
	})
}

// resolveColumns returns each column's decimal mark, and adds traitText to the entries of traitsByName that remain
// text. If a column is ambiguous, it returns the column's name and the traits of the ambiguous cells instead.
// scanColumn yields the text of a column's cells.
func (o *Options) resolveColumns(traitsByName map[string]cellTraits, scanColumn func(name string) iter.Seq[textCell]) (marks map[string]byte, ambiguous string, ambiguousTraits cellTraits) {
	var fileTraits cellTraits
	for name, traits := range traitsByName {
		if o.isTextColumn(name) && traits&^traitEmpty != 0 || o.containsIDs(name, traits, scanColumn(name)) {
			traitsByName[name] |= traitText
		} else if !traits.isText() && !o.isIDColumn(name) {
			fileTraits |= traits
		}
	}
	marks = map[string]byte{}
	for _, name := range slices.Sorted(maps.Keys(traitsByName)) {
		marks[name], ambiguousTraits = resolveDecimalMark(traitsByName[name], fileTraits, o.Decimal)
		if ambiguousTraits != 0 {
			return nil, name, ambiguousTraits
		}
	}
	return marks, "", 0
}

// resolveDecimalMark returns a column's decimal mark: explicitMark if set, otherwise the one that the column's traits
// imply, otherwise the one that fileTraits imply. It also returns the traits of any cells that remain ambiguous.
func resolveDecimalMark(column, fileTraits cellTraits, explicitMark string) (mark byte, ambiguousTraits cellTraits) {
	if column.isText() {
		return '.', 0
	}
	if ambiguousTraits := column & (traitDecorated | traitSymbol); ambiguousTraits != 0 {
		return '.', ambiguousTraits
	}
	if column&(traitDecimalPoint|traitDecimalComma) != 0 {
		fileTraits = column | fileTraits&traitCommaLocale
	}
	switch {
	case explicitMark == ".":
		return '.', column & traitDecimalComma
	case explicitMark == ",", fileTraits&(traitDecimalPoint|traitCommaLocale) == traitCommaLocale:
		return ',', column & traitDecimalPoint
	case column&traitDecimalPoint != 0, fileTraits&(traitDecimalPoint|traitDecimalComma) == traitDecimalPoint:
		return '.', column & traitDecimalComma
	case fileTraits&traitDecimalComma != 0:
		return '.', column & (traitDecimalComma | traitCommaThreeDigits | traitPointThreeDigits)
	case column&traitLocalized != 0:
		return '.', column & (traitCommaThreeDigits | traitPointThreeDigits)
	}
	return '.', column & traitCommaThreeDigits
}

// textCell is the position and text of an untyped cell. The row index is zero-based within its file.
type textCell struct {
	fileIndex, row int
	text           []byte
}

// scanColumn yields a column's untyped cells, in order. It stops at a part that fails to load; reading the column
// later returns that error.
func (r *tableReader) scanColumn(name string) iter.Seq[textCell] {
	return func(yield func(textCell) bool) {
		parts := slices.SortedFunc(slices.Values(r.spool.parts), func(a, b spooledPart) int { return cmp.Or(a.fileIndex-b.fileIndex, a.position-b.position) })
		rowsBefore := map[int]int{}
		for _, p := range parts {
			k := findFieldIndex(p.fields, name)
			if !p.isUntyped || k < 0 {
				continue
			}
			v, err := p.chunks[k].loadVector()
			if err != nil {
				return
			}
			for row := range v.Len {
				if !yield(textCell{p.fileIndex, rowsBefore[p.fileIndex] + row, v.GetBytes(row)}) {
					return
				}
			}
			rowsBefore[p.fileIndex] += p.rowCount
		}
	}
}

// reportAmbiguousColumn returns an error for the first cell of the column name that has one of ambiguousTraits.
func (r *tableReader) reportAmbiguousColumn(name string, ambiguousTraits cellTraits, fileNames []string) error {
	for c := range r.scanColumn(name) {
		if detectTraits(c.text)&ambiguousTraits != 0 {
			return fmt.Errorf("%s: %w", fileNames[c.fileIndex], newAmbiguousNumberError(name, c, ambiguousTraits))
		}
	}
	return fmt.Errorf("column %q is ambiguous between numbers and text; pass text = [%[1]q]", name)
}

// newAmbiguousNumberError returns the error for a cell c that could be a number or text.
func newAmbiguousNumberError(column string, c textCell, ambiguousTraits cellTraits) error {
	if ambiguousTraits&traitsNonstandard == 0 {
		return fmt.Errorf(`row %d: column %q has %q, whose decimal mark is ambiguous; pass decimal = "." or ",", or text = [%[2]q] to read the column as text`, c.row+1, column, c.text)
	}
	return fmt.Errorf("row %d: column %q has %q, which is not a plain number; correct it, or pass text = [%[2]q] to read the column as text", c.row+1, column, c.text)
}

// convertPartColumns converts the columns of p to their inferred types, and drops those with neither a name nor a
// value.
func convertPartColumns(p tablePart, traitsByName map[string]cellTraits, marks map[string]byte) tablePart {
	for k := len(p.fields) - 1; k >= 0; k-- {
		if traits, ok := traitsByName[p.fields[k].Name]; ok && traits&^traitEmpty == 0 {
			p.fields, p.chunks = slices.Delete(p.fields, k, k+1), slices.Delete(p.chunks, k, k+1)
		}
	}
	for _, mark := range []byte(".,") {
		p = p.convertTypes(func(f table.Field) table.Type {
			if marks[f.Name] != mark {
				return f.Type
			}
			return traitsByName[f.Name].inferColumnType(mark)
		}, func(text *table.Vector, t table.Type) *table.Vector { return parseCells(text, t, mark) })
	}
	return p
}

// parseCells converts a String vector to type t with the decimal mark. The traits of its cells must admit t.
func parseCells(text *table.Vector, t table.Type, mark byte) *table.Vector {
	if t.Kind == table.String {
		return text
	}
	v := table.NewVector(t)
	switch t.Kind {
	case table.Int:
		v.Ints = make([]int64, 0, text.Len)
	case table.Float:
		v.Floats = make([]float64, 0, text.Len)
	}
	for row := range text.Len {
		if text.IsNull(row) {
			v.Append(nil)
			continue
		}
		cell := trimSpaces(text.GetBytes(row))
		n := scanDecimal(cell)
		if n.kind == table.Null || n.kind == table.Float && mark == ',' {
			if traits, value := parseKeyword(cell); traits != traitText {
				v.Append(value)
				continue
			}
			n = parseFormattedNumber(cell, mark)
		}
		if t.Kind == table.Int {
			v.Ints = append(v.Ints, n.intValue)
		} else {
			v.Floats = append(v.Floats, cmp.Or(float64(n.intValue), n.floatValue))
		}
		v.Len++
		if v.Nulls != nil {
			v.Nulls = append(v.Nulls, false)
		}
	}
	return v
}
