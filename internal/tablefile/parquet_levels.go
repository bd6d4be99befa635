package tablefile

import (
	"errors"
	"slices"

	"evalsh/internal/table"
)

// shredEntries are the entries of a Parquet leaf during shredding: each one's repetition and definition levels, and
// its row in the current vector, or -1 after a null or an empty list.
type shredEntries struct {
	repetitionLevels, definitionLevels []uint8
	rows                               []int32
}

func newRootEntries(n int) shredEntries {
	s := shredEntries{make([]uint8, n), make([]uint8, n), make([]int32, n)}
	for row := range s.rows {
		s.rows[row] = int32(row)
	}
	return s
}

// shredVector decomposes v by the schema n, and calls leaf with the entries of each leaf in order.
func shredVector(n *schemaNode, v *table.Vector, parent shredEntries, leaf func(*schemaNode, *table.Vector, shredEntries) error) error {
	s := shredEntries{parent.repetitionLevels, slices.Clone(parent.definitionLevels), slices.Clone(parent.rows)}
	for i, row := range s.rows {
		if row >= 0 && v.IsNull(int(row)) {
			s.rows[i] = -1
		} else if row >= 0 {
			s.definitionLevels[i] = n.definitionLevel
		}
	}
	switch {
	case n.element != nil:
		return leaf(n, v, s)
	case v.Kind == table.Null:
		v = table.NewVector(n.Type)
	}
	if n.Type.Kind == table.Struct {
		for k, child := range n.children {
			if err := shredVector(child, v.Fields[k], s, leaf); err != nil {
				return err
			}
		}
		return nil
	}
	if v.Kind == table.Mixed {
		v = convertDictsToEntries(v, n.children[0].Type)
	}
	return shredVector(n.children[0], v.Elem, s.expandLists(n, v), leaf)
}

// expandLists returns an entry for each element of lists, and one for each null or empty list.
func (s shredEntries) expandLists(n *schemaNode, lists *table.Vector) (out shredEntries) {
	add := func(rep, def uint8, row int32) {
		out.repetitionLevels = append(out.repetitionLevels, rep)
		out.definitionLevels = append(out.definitionLevels, def)
		out.rows = append(out.rows, row)
	}
	for i, row := range s.rows {
		if row < 0 || lists.Offsets[row] == lists.Offsets[row+1] {
			add(s.repetitionLevels[i], s.definitionLevels[i], -1)
			continue
		}
		for elem, rep := lists.Offsets[row], s.repetitionLevels[i]; elem < lists.Offsets[row+1]; elem, rep = elem+1, n.repetitionLevel+1 {
			add(rep, n.definitionLevel+1, int32(elem))
		}
	}
	return out
}

// leafData is a decoded leaf: the levels of all entries, and the non-null values. A level slice is nil if its maximum
// level is 0.
type leafData struct {
	entryCount                         int
	repetitionLevels, definitionLevels []uint8
	values                             *table.Vector
}

var errBadLevels = errors.New("the file is corrupt (repetition or definition levels do not match the values)")

// assembleVector builds the vector of rowCount rows for node n from its decoded leaves.
func assembleVector(n *schemaNode, leaves []*leafData, rowCount int) (*table.Vector, error) {
	v := leaves[0].buildNullMask(n)
	if v.Len != rowCount {
		return nil, errBadLevels
	}
	if n.element != nil {
		return buildLeafVector(n, v, leaves[0].values)
	}
	if n.Type.Kind != table.Struct {
		v.Kind, v.Offsets = table.List, leaves[0].computeListOffsets(n)
		var err error
		v.Elem, err = assembleVector(n.children[0], leaves, int(v.Offsets[rowCount]))
		if err == nil && n.Type.Kind == table.Mixed {
			v = convertEntriesToDicts(v)
		}
		return v, err
	}
	for _, child := range n.children {
		field, err := assembleVector(child, leaves, rowCount)
		if err != nil {
			return nil, err
		}
		v.Names = append(v.Names, child.Name)
		v.Fields = append(v.Fields, field)
		leaves = leaves[len(child.listLeaves()):]
	}
	return v, nil
}

// buildNullMask returns a vector for node n in which only Kind, Len and Nulls are set.
func (d *leafData) buildNullMask(n *schemaNode) *table.Vector {
	v := &table.Vector{Kind: n.Type.Kind, Len: d.entryCount}
	if d.repetitionLevels == nil && d.values.Len == d.entryCount {
		return v
	}
	v.Nulls = make([]bool, 0, d.entryCount)
	for i, def := range d.definitionLevels {
		if def >= n.slotDefinitionLevel && (d.repetitionLevels == nil || d.repetitionLevels[i] <= n.repetitionLevel) {
			v.Nulls = append(v.Nulls, def < n.definitionLevel)
		}
	}
	v.Len = len(v.Nulls)
	if !slices.Contains(v.Nulls, true) {
		v.Nulls = nil
	}
	return v
}

// computeListOffsets returns the element offsets of the lists of node n.
func (d *leafData) computeListOffsets(n *schemaNode) (offsets []uint32) {
	elements := uint32(0)
	for i, def := range d.definitionLevels {
		if def >= n.slotDefinitionLevel && d.repetitionLevels[i] <= n.repetitionLevel {
			offsets = append(offsets, elements)
		}
		if def > n.definitionLevel && d.repetitionLevels[i] <= n.repetitionLevel+1 {
			elements++
		}
	}
	return append(offsets, elements)
}

// buildLeafVector scatters values over the non-null rows of mask, and converts them to the type of n.
func buildLeafVector(n *schemaNode, mask, values *table.Vector) (*table.Vector, error) {
	v := *values
	v.Len, v.Nulls = mask.Len, mask.Nulls
	if v.Nulls != nil {
		v.Bools = scatterValues(v.Bools, v.Nulls, v.Kind == table.Bool)
		v.Ints = scatterValues(v.Ints, v.Nulls, v.Kind == table.Int)
		v.Floats = scatterValues(v.Floats, v.Nulls, v.Kind == table.Float)
		v.Codes = scatterValues(v.Codes, v.Nulls, v.Codes != nil)
		if v.Kind == table.String && v.Codes == nil {
			v.Offsets = scatterOffsets(v.Offsets, v.Nulls)
		}
	} else if values.Len != v.Len {
		return nil, errBadLevels
	}
	for row, f := range v.Floats {
		if f != f {
			if v.Nulls == nil {
				v.Nulls = make([]bool, v.Len)
			}
			v.Floats[row], v.Nulls[row] = 0, true
		}
	}
	switch {
	case n.logicalType != nil:
		return convertValues(&v, n.Type.Kind, n.logicalType.decodeValue)
	case n.Type.Kind == table.Null:
		return &table.Vector{Len: v.Len}, nil
	}
	return &v, nil
}

func scatterValues[T any](dense []T, nulls []bool, inUse bool) []T {
	if !inUse {
		return nil
	}
	out, next := make([]T, len(nulls)), 0
	for row, null := range nulls {
		if !null {
			out[row] = dense[next]
			next++
		}
	}
	return out
}

func scatterOffsets(dense []uint32, nulls []bool) []uint32 {
	out, next := make([]uint32, len(nulls)+1), 0
	for row, null := range nulls {
		if !null {
			next++
		}
		out[row+1] = dense[next]
	}
	return out
}

func convertEntriesToDicts(lists *table.Vector) *table.Vector {
	dicts := table.NewVector(table.Type{Kind: table.Mixed})
	keys, values := lists.Elem.Fields[0], lists.Elem.Fields[1]
	for row := range lists.Len {
		if lists.IsNull(row) {
			dicts.Append(nil)
			continue
		}
		dict := table.Dict{}
		for i := int(lists.Offsets[row]); i < int(lists.Offsets[row+1]); i++ {
			dict = append(dict, table.Entry{Key: string(keys.GetBytes(i)), Value: values.GetValue(i)})
		}
		dicts.Append(dict)
	}
	return dicts
}

func convertDictsToEntries(dicts *table.Vector, entry table.Type) *table.Vector {
	lists := table.NewVector(table.Type{Kind: table.List, Elem: &entry})
	for _, value := range dicts.Mixed {
		dict, _ := value.(table.Dict)
		entries := make([]any, len(dict))
		for i, e := range dict {
			entries[i] = table.Dict{{Key: "key", Value: e.Key}, {Key: "value", Value: e.Value}}
		}
		lists.Append(entries)
	}
	return lists
}
