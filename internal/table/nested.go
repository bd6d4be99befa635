package table

import (
	"fmt"
	"slices"
	"strings"
)

// IsWithin reports whether name is the column outer, or a member or element of it at any depth.
func IsWithin(name, outer string) bool {
	rest, ok := strings.CutPrefix(name, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// findMember returns the column at a dotted path within c, or nil. A key may itself contain dots.
func (c *Column) findMember(path string) *Column {
	if c.Type.Kind == Mixed {
		return c.findMixedMember(path)
	}
	if k := slices.Index(getFieldNames(c.Type.Fields), path); k >= 0 {
		return c.getField(k)
	}
	for k, f := range c.Type.Fields {
		if rest, ok := strings.CutPrefix(path, f.Name+"."); ok {
			if inner := c.getField(k).findMember(rest); inner != nil {
				return inner
			}
		}
	}
	return nil
}

// findMixedMember is findMember for a Mixed column. It reads all values, because the type does not list their keys.
func (c *Column) findMixedMember(path string) *Column {
	values, err := c.GetValues()
	if err != nil {
		return &Column{endOffsets: c.endOffsets, Source: SourceFunc(func(int) (*Vector, error) { return nil, err })}
	}
	found := false
	for i, value := range values {
		var ok bool
		values[i], ok = lookUpPath(value, path)
		found = found || ok
	}
	if member, err := FromValues(values); found && err == nil {
		return member.resizeChunks(c.endOffsets)
	}
	return nil
}

func lookUpPath(value any, path string) (any, bool) {
	dict, _ := value.(Dict)
	if member, ok := dict.Get(path); ok {
		return member, true
	}
	for _, e := range dict {
		if rest, ok := strings.CutPrefix(path, e.Key+"."); ok {
			if member, ok := lookUpPath(e.Value, rest); ok {
				return member, true
			}
		}
	}
	return nil, false
}

// DropColumns returns the table without the named columns, nested ones included.
func (t *Table) DropColumns(names ...string) (*Table, error) {
	if _, err := t.GetColumns(names); err != nil {
		return nil, err
	}
	dropped := indexNames(names)
	nested := slices.DeleteFunc(slices.Clone(names), t.isTopLevel)
	for _, name := range nested {
		if t.findSubscriptedColumn(name) != nil {
			return nil, fmt.Errorf("cannot remove %q, which has a subscript; use derive to replace its column", name)
		}
	}
	var retainedNames []string
	var columns []*Column
	for i, name := range t.names {
		if _, ok := dropped[name]; ok {
			continue
		}
		c := t.columns[i]
		for _, full := range nested {
			if path, ok := strings.CutPrefix(full, name+"."); ok {
				c = c.dropPath(path)
			}
		}
		retainedNames = append(retainedNames, name)
		columns = append(columns, c)
	}
	return New(retainedNames, columns)
}

func (c *Column) dropPath(path string) *Column {
	t := c.Type.dropPath(path)
	return newDerivedColumn(t, c.endOffsets, c.memoryChunks != nil, func(i int) (*Vector, error) {
		chunk, err := c.LoadChunk(i)
		if err != nil {
			return nil, err
		}
		return chunk.dropPath(path), nil
	})
}

func (t Type) dropPath(path string) Type {
	var fields []Field
	for _, f := range t.Fields {
		if rest, ok := strings.CutPrefix(path, f.Name+"."); ok {
			f.Type = f.Type.dropPath(rest)
		}
		if f.Name != path {
			fields = append(fields, f)
		}
	}
	t.Fields = fields
	return t
}

func (v *Vector) dropPath(path string) *Vector {
	result := *v
	result.Names, result.Fields = nil, nil
	for k, field := range v.Fields {
		if rest, ok := strings.CutPrefix(path, v.Names[k]+"."); ok {
			field = field.dropPath(rest)
		}
		if v.Names[k] != path {
			result.Names = append(result.Names, v.Names[k])
			result.Fields = append(result.Fields, field)
		}
	}
	if v.Kind == Mixed {
		result.Mixed = mapSlice(v.Mixed, func(value any) any { return dropValuePath(value, path) })
	}
	return &result
}

func dropValuePath(value any, path string) any {
	dict, ok := value.(Dict)
	if !ok {
		return value
	}
	result := Dict{}
	for _, e := range dict {
		if rest, ok := strings.CutPrefix(path, e.Key+"."); ok {
			e.Value = dropValuePath(e.Value, rest)
		}
		if e.Key != path {
			result = append(result, e)
		}
	}
	return result
}
