package tablefile

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"evalsh/internal/table"
)

// tablePart is a range of rows with an independent schema. It becomes one chunk of a table.
type tablePart struct {
	rowCount int
	fields   []table.Field
	chunks   []columnChunk // one per field
}

// columnChunk is the values of one column of a tablePart.
type columnChunk struct {
	vector       *table.Vector // set if the values are in memory
	fetchVector  func() (*table.Vector, error)
	storedColumn *storedColumn // set if encoded pages can be copied from a Spool's file
}

func (c columnChunk) loadVector() (*table.Vector, error) {
	if c.vector != nil {
		return c.vector, nil
	}
	return c.fetchVector()
}

// newMemoryPart returns the rows of a Struct vector of type t as an in-memory part.
func newMemoryPart(t table.Type, rows *table.Vector) tablePart {
	p := tablePart{rowCount: rows.Len, fields: t.Fields}
	for _, v := range rows.Fields {
		p.chunks = append(p.chunks, columnChunk{vector: v})
	}
	return p
}

// loadRows returns the rows as a Struct vector.
func (p tablePart) loadRows() (*table.Vector, error) {
	rows := &table.Vector{Kind: table.Struct, Len: p.rowCount}
	for k, c := range p.chunks {
		v, err := c.loadVector()
		if err != nil {
			return nil, err
		}
		rows.Names = append(rows.Names, p.fields[k].Name)
		rows.Fields = append(rows.Fields, v)
	}
	return rows, nil
}

// splitIntoParts returns a lazy part for each chunk of t, or one empty part if t has no chunks.
func splitIntoParts(ctx context.Context, t *table.Table) ([]tablePart, error) {
	parts := make([]tablePart, max(1, t.CountChunks()))
	var fields []table.Field
	for _, name := range t.GetColumnNames() {
		column, err := t.GetColumn(name)
		if err != nil {
			return nil, err
		}
		fields = append(fields, table.Field{Name: name, Type: column.Type})
		for i := range parts {
			c := columnChunk{fetchVector: func() (*table.Vector, error) { return column.LoadChunk(i) }}
			if t.CountChunks() == 0 {
				c = columnChunk{vector: table.NewVector(column.Type)}
			} else if source, ok := column.Source.(chunkSource); ok {
				c = source[i]
			}
			parts[i].fields = fields
			parts[i].chunks = append(parts[i].chunks, c)
		}
	}
	for i := range parts {
		parts[i].fields = slices.Clip(fields)
	}
	return parts, t.ScanChunks(ctx, nil, func(chunk table.Chunk) error {
		parts[chunk.Index].rowCount = chunk.Len
		return nil
	})
}

// chunkSource is a table.Source with one columnChunk per part.
type chunkSource []columnChunk

func (s chunkSource) LoadChunk(i int) (*table.Vector, error) { return s[i].loadVector() }

// getColumn returns column k of p.
func (p tablePart) getColumn(k int) *table.Column {
	if c := p.chunks[k]; c.vector != nil {
		return table.FromVectors(p.fields[k].Type, []*table.Vector{c.vector})
	}
	return table.NewColumn(p.fields[k].Type, []int{p.rowCount}, chunkSource(p.chunks[k:k+1]))
}

// convertTypes returns p with each column converted by convert to the type that getType returns for it.
func (p tablePart) convertTypes(getType func(table.Field) table.Type, convert func(*table.Vector, table.Type) *table.Vector) tablePart {
	p.fields, p.chunks = slices.Clone(p.fields), slices.Clone(p.chunks)
	for k, c := range p.chunks {
		t := getType(p.fields[k])
		switch {
		case reflect.DeepEqual(t, p.fields[k].Type):
		case c.vector != nil:
			p.chunks[k] = columnChunk{vector: convert(c.vector, t)}
		default:
			p.chunks[k] = columnChunk{fetchVector: func() (*table.Vector, error) {
				v, err := c.loadVector()
				if err != nil {
					return nil, err
				}
				return convert(v, t), nil
			}}
		}
		p.fields[k].Type = t
	}
	return p
}

// concatParts returns a table with the rows of all parts and the union of their columns.
func concatParts(parts []tablePart) (*table.Table, error) {
	parts = unifyBigIntegers(parts)
	tables := make([]*table.Table, len(parts))
	names := map[string]bool{}
	rowCount := 0
	for i, p := range parts {
		var partNames []string
		var columns []*table.Column
		for k, f := range p.fields {
			partNames = append(partNames, f.Name)
			columns = append(columns, p.getColumn(k))
			names[f.Name] = true
		}
		if len(names) > MaxColumns {
			return nil, errTooManyColumns
		}
		var err error
		if tables[i], err = table.New(partNames, columns); err != nil {
			return nil, err
		}
		rowCount += p.rowCount
	}
	t, err := table.ConcatTables(context.Background(), tables...)
	if err != nil {
		return nil, err
	}
	if t.Len() != rowCount {
		return nil, fmt.Errorf("got %d rows with no columns, expected at least one column", rowCount-t.Len())
	}
	return attachStoredPages(t, slices.DeleteFunc(parts, func(p tablePart) bool { return p.rowCount == 0 }))
}

// attachStoredPages returns t with a chunkSource for each column that has pages in a Spool's file, so that
// WriteParquet can copy them.
func attachStoredPages(t *table.Table, parts []tablePart) (*table.Table, error) {
	if t.CountChunks() != len(parts) {
		return t, nil
	}
	columns, err := t.GetColumns(t.GetColumnNames())
	if err != nil {
		return nil, err
	}
	for k, name := range t.GetColumnNames() {
		column := columns[k]
		source := make(chunkSource, len(parts))
		sizes := make([]int, len(parts))
		found := false
		for i, p := range parts {
			sizes[i] = p.rowCount
			source[i].fetchVector = func() (*table.Vector, error) { return column.LoadChunk(i) }
			if index := findFieldIndex(p.fields, name); index >= 0 && p.chunks[index].storedColumn != nil && reflect.DeepEqual(p.fields[index].Type, column.Type) {
				source[i] = p.chunks[index]
				found = true
			}
		}
		if found {
			columns[k] = table.NewColumn(column.Type, sizes, source)
		}
	}
	return table.New(t.GetColumnNames(), columns)
}

func findFieldIndex(fields []table.Field, name string) int {
	return slices.IndexFunc(fields, func(f table.Field) bool { return f.Name == name })
}

// castVector returns the values of v as a vector of type t, which must have the same fields. Unlike Vector.ConvertTo,
// it converts integers to strings, and Mixed values back to their original type.
func castVector(v *table.Vector, t table.Type) *table.Vector {
	out := *v
	switch {
	case v.Kind != t.Kind:
		out = *table.NewVector(t)
		for row := range v.Len {
			value := v.GetValue(row)
			if n, ok := value.(int64); ok && t.Kind == table.String {
				value = strconv.FormatInt(n, 10)
			}
			out.Append(value)
		}
	case v.Kind == table.List:
		out.Elem = castVector(v.Elem, *t.Elem)
	case v.Kind == table.Struct:
		out.Fields = make([]*table.Vector, len(v.Fields))
		for k, field := range v.Fields {
			out.Fields[k] = castVector(field, t.Fields[k].Type)
		}
	}
	return &out
}
