package tablefile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

// maxSchemaDepth is the maximum nesting of written Parquet groups. Deeper values are written as JSON, which every
// reader accepts.
const maxSchemaDepth = 24

// mapType is the logical type of a Parquet map. A map with string keys is a Mixed column of dicts, with the JSON of
// its entry type appended to mapType. Any other map is a list of keys and values.
const mapType = "map"

// schemaNode is a field of a Parquet schema, with its definition and repetition levels.
type schemaNode struct {
	table.Field
	children []*schemaNode // a Struct's fields, or a List's element
	// An entry is non-null from definition level definitionLevel, and occupies a row from level slotDefinitionLevel.
	definitionLevel, slotDefinitionLevel, repetitionLevel uint8

	// The following fields are set only for a leaf.
	element     *format.SchemaElement
	path        []string
	logicalType *logicalType
}

func (n *schemaNode) listLeaves() []*schemaNode {
	if n.element != nil {
		return []*schemaNode{n}
	}
	var leaves []*schemaNode
	for _, child := range n.children {
		leaves = append(leaves, child.listLeaves()...)
	}
	return leaves
}

// updateGroupTypes recomputes the types of n and its descendant groups from their leaves.
func (n *schemaNode) updateGroupTypes() {
	if n.element != nil {
		return
	}
	for _, child := range n.children {
		child.updateGroupTypes()
	}
	if n.Type.Kind == table.Struct {
		n.Type.Fields = nil
		for _, child := range n.children {
			n.Type.Fields = append(n.Type.Fields, child.Field)
		}
		return
	}
	elem := n.children[0].Type
	if n.Type.Logical != "" && elem.Fields[0].Type.Kind == table.String && elem.Fields[0].Type.Logical == "" {
		entry, _ := json.Marshal(elem) // a Type always marshals
		n.Type = table.Type{Kind: table.Mixed, Logical: mapType + string(entry)}
		return
	}
	n.Type.Elem = &elem
}

// schemaReader turns the flat list of a footer's elements into nodes.
type schemaReader struct{ remainingElements []format.SchemaElement }

var errBadSchema = fmt.Errorf("the schema is corrupt or nested more than %d deep", MaxDepth/2)

// readField reads the next field. The parent supplies its base levels and path.
func (r *schemaReader) readField(parent schemaNode) (*schemaNode, error) {
	if len(r.remainingElements) == 0 || len(parent.path) > MaxDepth/2 {
		return nil, errBadSchema
	}
	switch r.remainingElements[0].RepetitionType.V {
	case format.Optional:
		parent.definitionLevel++
	case format.Repeated: // outside a LIST group, it is a list that is never null
		list := &schemaNode{Field: table.Field{Name: r.remainingElements[0].Name, Type: table.Type{Kind: table.List}}, definitionLevel: parent.definitionLevel, slotDefinitionLevel: parent.slotDefinitionLevel, repetitionLevel: parent.repetitionLevel}
		elem, err := r.readElement(deriveRepeatedLevels(parent))
		list.children = []*schemaNode{elem}
		return list, err
	}
	return r.readElement(parent)
}

func deriveRepeatedLevels(n schemaNode) schemaNode {
	return schemaNode{definitionLevel: n.definitionLevel + 1, slotDefinitionLevel: n.definitionLevel + 1, repetitionLevel: n.repetitionLevel + 1, path: n.path}
}

// readElement reads the next element. The levels of position must already include the element's repetition.
func (r *schemaReader) readElement(position schemaNode) (*schemaNode, error) {
	e := &r.remainingElements[0]
	r.remainingElements = r.remainingElements[1:]
	n := &schemaNode{definitionLevel: position.definitionLevel, slotDefinitionLevel: position.slotDefinitionLevel, repetitionLevel: position.repetitionLevel, path: append(slices.Clip(position.path), e.Name)}
	n.Name = e.Name
	if e.NumChildren.V <= 0 {
		if !e.Type.Valid {
			return nil, errBadSchema
		}
		n.element = e
		n.Type, n.logicalType = resolveLeafType(e)
		return n, nil
	}
	if isList, isMap := classifyGroup(e); (isList || isMap) && e.NumChildren.V == 1 && len(r.remainingElements) > 0 && r.remainingElements[0].RepetitionType.V == format.Repeated {
		return n, r.readList(n, isMap)
	}
	n.Type.Kind = table.Struct
	for range e.NumChildren.V {
		child, err := r.readField(*n)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

func classifyGroup(e *format.SchemaElement) (isList, isMap bool) {
	_, isList = e.LogicalType.Value.(*format.ListType)
	_, isMap = e.LogicalType.Value.(*format.MapType)
	converted, ok := e.ConvertedType.Get()
	return isList || ok && converted == deprecated.List, isMap || ok && (converted == deprecated.Map || converted == deprecated.MapKeyValue)
}

// readList reads the repeated field of a list or map, by the backward-compatibility rules of Parquet's LogicalTypes.md.
func (r *schemaReader) readList(n *schemaNode, isMap bool) error {
	elem, err := r.readElement(deriveRepeatedLevels(*n))
	if err != nil {
		return err
	}
	n.Type.Kind = table.List
	switch isStruct := elem.Type.Kind == table.Struct; {
	case isStruct && isMap && len(elem.children) == 2:
		n.Type.Logical = mapType
	case isStruct && len(elem.children) == 1 && elem.Name != "array" && elem.Name != n.Name+"_tuple":
		elem = elem.children[0]
	}
	n.children = []*schemaNode{elem}
	return nil
}

// buildSchemaNode returns the schema with which the column f is written.
func buildSchemaNode(f table.Field) (*schemaNode, error) {
	n, err := (&schemaReader{buildSchemaElements(f, 0)}).readField(schemaNode{})
	if err == nil {
		n.updateGroupTypes()
	}
	return n, err
}

func buildSchemaElements(f table.Field, depth int) []format.SchemaElement {
	e := format.SchemaElement{Name: f.Name, RepetitionType: thrift.New(format.Optional)}
	group := func(name string, children int) format.SchemaElement {
		return format.SchemaElement{Name: name, RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(int32(children))}
	}
	t := f.Type
	if entry, ok := strings.CutPrefix(t.Logical, mapType); ok && t.Kind == table.Mixed && json.Unmarshal([]byte(entry), &t.Elem) == nil {
		t.Kind, t.Logical = table.List, mapType
	}
	switch {
	case depth < maxSchemaDepth && t.Kind == table.List && t.Logical == mapType && len(t.Elem.Fields) == 2:
		e.NumChildren = thrift.New[int32](1)
		e.ConvertedType = thrift.New(deprecated.Map)
		e.LogicalType.Value = &format.MapType{}
		key := buildSchemaElements(table.Field{Name: "key", Type: t.Elem.Fields[0].Type}, depth+1)
		key[0].RepetitionType.Set(format.Required)
		value := buildSchemaElements(table.Field{Name: "value", Type: t.Elem.Fields[1].Type}, depth+1)
		return slices.Concat([]format.SchemaElement{e, group("key_value", 2)}, key, value)
	case depth < maxSchemaDepth && t.Kind == table.List:
		e.NumChildren = thrift.New[int32](1)
		e.ConvertedType = thrift.New(deprecated.List)
		e.LogicalType.Value = &format.ListType{}
		return append([]format.SchemaElement{e, group("list", 1)}, buildSchemaElements(table.Field{Name: "element", Type: *t.Elem}, depth+1)...)
	case depth < maxSchemaDepth && len(t.Fields) > 0:
		e.NumChildren.Set(int32(len(t.Fields)))
		elements := []format.SchemaElement{e}
		for _, member := range t.Fields {
			elements = append(elements, buildSchemaElements(member, depth+1)...)
		}
		return elements
	}
	setLeafType(&e, t)
	return []format.SchemaElement{e}
}
