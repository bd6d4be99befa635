package tablefile

import (
	"reflect"
	"slices"

	"evalsh/internal/table"
)

// bigIntegerType is the logical type of integers stored as decimal strings because some exceed 64 bits.
const bigIntegerType = "integer"

// bigIntegerText is an integer beyond 64 bits in a parsed value that will be converted to a table.
type bigIntegerText string

// makeBigIntegerValue returns text as a bigIntegerText if forTable is true, and otherwise as a string.
func makeBigIntegerValue(text string, forTable bool) any {
	if forTable {
		return bigIntegerText(text)
	}
	return text
}

// unifyBigIntegers converts an Int column to decimal strings if the same column has big integers in another part.
func unifyBigIntegers(parts []tablePart) []tablePart {
	bigTypes := map[string][]table.Type{}
	for _, p := range parts {
		for _, f := range p.fields {
			if hasBigIntegers(f.Type) && !slices.ContainsFunc(bigTypes[f.Name], func(t table.Type) bool { return reflect.DeepEqual(t, f.Type) }) {
				bigTypes[f.Name] = append(bigTypes[f.Name], f.Type)
			}
		}
	}
	matched := make([]tablePart, len(parts))
	for i, p := range parts {
		matched[i] = p.convertTypes(func(f table.Field) table.Type {
			for _, other := range bigTypes[f.Name] {
				f.Type = widenToBigIntegers(f.Type, other)
			}
			return f.Type
		}, castVector)
	}
	return matched
}

func hasBigIntegers(t table.Type) bool {
	return t.Logical == bigIntegerType || t.Logical == uint64Type || t.Elem != nil && hasBigIntegers(*t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f table.Field) bool { return hasBigIntegers(f.Type) })
}

func widenToBigIntegers(t, other table.Type) table.Type {
	switch {
	case t.Kind == table.Int && other.Kind == table.String && hasBigIntegers(other):
		return other
	case t.Elem != nil && other.Elem != nil:
		t.Elem = new(widenToBigIntegers(*t.Elem, *other.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for k, f := range t.Fields {
		if index := findFieldIndex(other.Fields, f.Name); index >= 0 {
			t.Fields[k].Type = widenToBigIntegers(f.Type, other.Fields[index].Type)
		}
	}
	return t
}
