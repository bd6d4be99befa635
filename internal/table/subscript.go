package table

import (
	"strconv"
	"strings"
)

// findSubscriptedColumn returns the column of a name with a subscript, or nil: "choices[0]",
// "choices[-1].text", "meta[topic]" or "meta['topic']".
func (t *Table) findSubscriptedColumn(name string) *Column {
	parentName, rest, hasSubscript := strings.CutLast(name, "[")
	subscript, rest, isClosed := strings.Cut(rest, "]")
	if !hasSubscript || !isClosed {
		return nil
	}
	c := t.findColumn(parentName)
	if c == nil {
		return nil
	}
	if index, err := strconv.Atoi(subscript); err == nil && c.Type.Kind != Struct {
		c = c.selectElement(index)
	} else {
		c = c.findMember(strings.Trim(subscript, `"'`))
	}
	if c == nil || rest == "" {
		return c
	}
	if path, ok := strings.CutPrefix(rest, "."); ok {
		return c.findMember(path)
	}
	return nil
}

// selectElement returns the element at index of each list in c, or nil if c's type admits no list.
// A negative index counts from the end. A row without that element is None.
func (c *Column) selectElement(index int) *Column {
	elementType := c.Type
	switch c.Type.Kind {
	case List:
		elementType = *c.Type.Elem
	case Mixed:
	default:
		return nil
	}
	return newDerivedColumn(elementType, c.endOffsets, c.memoryChunks != nil, func(chunk int) (*Vector, error) {
		lists, err := c.LoadChunk(chunk)
		if err != nil {
			return nil, err
		}
		elements := NewVector(elementType)
		for row := range lists.Len {
			list, _ := lists.GetValue(row).([]any)
			elements.Append(getElement(list, index))
		}
		return elements, nil
	})
}

func getElement(list []any, index int) any {
	if index < 0 {
		index += len(list)
	}
	if index < 0 || index >= len(list) {
		return nil
	}
	return list[index]
}
