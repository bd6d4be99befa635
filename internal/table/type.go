package table

import "slices"

// Kind is the data type of the non-null values of a column.
type Kind uint8

// The kinds. A Mixed column stores each value with its original type.
const (
	Null Kind = iota
	Bool
	Int
	Float
	String
	List
	Struct
	Mixed
)

func (k Kind) String() string {
	return [...]string{"none", "bool", "int", "float", "string", "list", "dict", "mixed"}[k]
}

func (k Kind) isNumber() bool { return k == Int || k == Float }

// Type describes a column. Every type admits None.
type Type struct {
	Kind   Kind
	Elem   *Type   // of a List
	Fields []Field // of a Struct
	// Logical is the file's logical type, such as a timestamp or decimal, where Kind does not determine it. Writers use
	// it to preserve that type.
	Logical string
}

// Field is a named member of a Struct.
type Field struct {
	Name string
	Type Type
}

func getFieldNames(fields []Field) []string {
	return mapSlice(fields, func(f Field) string { return f.Name })
}

// hasMatchingField reports whether a and b have a field of the same name whose types satisfy predicate.
func hasMatchingField(a, b Type, predicate func(a, b Type) bool) bool {
	index := indexNames(getFieldNames(b.Fields))
	return slices.ContainsFunc(a.Fields, func(f Field) bool {
		k, ok := index[f.Name]
		return ok && predicate(f.Type, b.Fields[k].Type)
	})
}

// UnifyTypes returns the narrowest type that represents the values of both a and b, provided that each int converted
// to a float satisfies FitsFloat. See [Vector.GetLosslessType].
func UnifyTypes(a, b Type) Type {
	var inferrer typeInferrer
	inferrer.addType(a, 0)
	inferrer.addType(b, 0)
	return inferrer.resolveType()
}
