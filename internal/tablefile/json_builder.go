package tablefile

import (
	"slices"
	"sync"

	"evalsh/internal/table"
)

// vectorBuilder appends parsed JSON values directly to a vector, and infers its type incrementally.
type vectorBuilder struct {
	table.Vector
	hasBigIntegers             bool // the strings are big integers
	hasIntBeyondFloatPrecision bool // some integer does not satisfy table.FitsFloat

	name           string // the key, for a member of an object
	keySource      string // the source text of the key and its colon
	position       int
	elementBuilder *vectorBuilder
	members        []*vectorBuilder
	membersByName  map[string]*vectorBuilder
}

// rowParser parses objects into the members of its root.
type rowParser struct {
	jsonScanner
	root        *vectorBuilder
	memberCount int // the number of member builders created
	// needsReparse is set when a builder becomes Mixed, which discards the values already parsed.
	needsReparse bool
}

// parseRows calls parse to feed rows to a parser, and returns them. It calls parse again if a column becomes Mixed.
func parseRows(parse func(*rowParser) error) (tablePart, error) {
	p := rowParser{root: &vectorBuilder{Vector: table.Vector{Kind: table.Struct}}}
	err := parse(&p)
	for err == nil && p.needsReparse {
		p.root.resetValues()
		p.root.Kind = table.Struct
		p.needsReparse = false
		err = parse(&p)
	}
	if err != nil {
		return tablePart{}, err
	}
	return newMemoryPart(p.root.finishVector()), nil
}

func (p *rowParser) parseRow() error {
	if p.peekByte() != '{' {
		return p.newSyntaxError(`a row, which is an object such as {"id": 1}`)
	}
	if p.root.Len*len(p.root.members) > maxBlockCells {
		return errTooSparse
	}
	return p.parseObject(p.root, 0)
}

func (p *rowParser) parseValueInto(b *vectorBuilder, depth int) (err error) {
	if depth > MaxDepth {
		return errTooDeep
	}
	c := p.peekByte()
	start := p.offset
	switch {
	case b.Kind == table.Mixed:
		value, err := p.parseValue(depth)
		b.Append(value)
		return err
	case c == '"':
		if b.trySetKind(table.String) && !b.hasBigIntegers {
			b.Bytes, err = p.appendString(b.Bytes)
			b.endString()
			return err
		}
	case c == '{':
		if b.trySetKind(table.Struct) && len(b.members) <= maxFields && b.Len*p.memberCount <= maxBlockCells {
			return p.parseObject(b, depth)
		}
	case c == '[':
		if b.trySetKind(table.List) {
			return p.parseList(b, depth)
		}
	default:
		n, err := p.scanLiteral()
		if err != nil || b.addLiteral(n, p.text[start:p.offset]) {
			return err
		}
	}
	rowCount := b.Len
	b.Vector = table.Vector{Kind: table.Mixed}
	b.elementBuilder, b.members, b.membersByName = nil, nil, nil
	b.padWithNulls(rowCount)
	p.offset = start
	p.needsReparse = true
	return p.parseValueInto(b, depth)
}

func (p *rowParser) parseList(b *vectorBuilder, depth int) error {
	err := p.scanItems(']', func() error { return p.parseValueInto(b.elementBuilder, depth+1) })
	b.Offsets = append(b.Offsets, uint32(b.elementBuilder.Len))
	b.endRow()
	return err
}

func (p *rowParser) parseObject(b *vectorBuilder, depth int) error {
	for first, next := true, 0; ; first = false {
		if more, err := p.advanceToItem(first, '}'); !more {
			b.endRow()
			return err
		}
		// Fast path: keys usually have the same order as in the previous row.
		var member *vectorBuilder
		p.peekByte() // skips whitespace
		if next < len(b.members) && p.consumeWord(b.members[next].keySource) {
			member = b.members[next]
		} else {
			var err error
			if member, err = p.parseMemberKey(b); err != nil {
				return err
			}
		}
		if member.Len > b.Len {
			return newDuplicateKeyError(member.name)
		}
		if member.Len < b.Len {
			member.padWithNulls(b.Len)
		}
		if err := p.parseValueInto(member, depth+1); err != nil {
			return err
		}
		next = member.position + 1
	}
}

// parseMemberKey reads a key and returns its member builder in b, creating it if necessary.
func (p *rowParser) parseMemberKey(b *vectorBuilder) (*vectorBuilder, error) {
	start := p.offset
	key, err := p.scanKey()
	if member := b.membersByName[string(key)]; member != nil || err != nil {
		return member, err
	}
	if b == p.root && len(b.members) == MaxColumns {
		return nil, errTooManyColumns
	}
	if b.membersByName == nil {
		b.membersByName = map[string]*vectorBuilder{}
	}
	p.memberCount++
	member := &vectorBuilder{name: string(key), keySource: string(p.text[start:p.offset]), position: len(b.members)}
	b.members = append(b.members, member)
	b.membersByName[member.name] = member
	return member, nil
}

// trySetKind sets the kind of a builder that contains only nulls, and reports whether b has that kind.
func (b *vectorBuilder) trySetKind(kind table.Kind) bool {
	if b.Kind == table.Null {
		b.initKind(kind)
	}
	return b.Kind == kind
}

func (b *vectorBuilder) initKind(kind table.Kind) {
	rowCount := b.Len
	b.Vector = table.Vector{Kind: kind}
	if kind == table.String || kind == table.List {
		b.Offsets = []uint32{0}
	}
	if kind == table.List && b.elementBuilder == nil {
		b.elementBuilder = &vectorBuilder{}
	}
	b.padWithNulls(rowCount)
}

// addLiteral appends the null, bool or number n, whose source is text. It returns false if n is incompatible with the
// builder's kind.
func (b *vectorBuilder) addLiteral(n parsedNumber, text []byte) bool {
	b.hasIntBeyondFloatPrecision = b.hasIntBeyondFloatPrecision || !table.FitsFloat(n.intValue)
	switch {
	case n.kind == table.Null:
		b.padWithNulls(b.Len + 1)
		return true
	case n.kind == table.Int && b.trySetKind(table.Int):
		b.Ints = append(b.Ints, n.intValue)
	case n.kind == table.Float && b.trySetKind(table.Float):
		b.Floats = append(b.Floats, n.floatValue)
	case n.kind == table.Bool && b.trySetKind(table.Bool):
		b.Bools = append(b.Bools, n.intValue == 1)
	case n.kind == table.Int && b.Kind == table.Float && !b.hasIntBeyondFloatPrecision:
		b.Floats = append(b.Floats, float64(n.intValue))
	case n.kind == table.Float && b.Kind == table.Int && !b.hasIntBeyondFloatPrecision:
		b.Vector = *castVector(&b.Vector, table.Type{Kind: table.Float})
		b.Floats = append(b.Floats, n.floatValue)
	case b.hasBigIntegers && (n.kind == table.Int || n.kind == table.String):
		b.Bytes = append(b.Bytes, text...)
		b.endString()
		return true
	case n.kind == table.String && (b.Kind == table.Int || b.Kind == table.Null):
		b.Vector = *castVector(&b.Vector, table.Type{Kind: table.String})
		b.hasBigIntegers = true
		return b.addLiteral(n, text)
	default:
		return false
	}
	b.endRow()
	return true
}

func (b *vectorBuilder) endString() {
	b.Offsets = append(b.Offsets, uint32(len(b.Bytes)))
	b.endRow()
}

func (b *vectorBuilder) endRow() {
	if b.Nulls != nil {
		b.Nulls = append(b.Nulls, false)
	}
	b.Len++
}

// padWithNulls appends nulls until b has rowCount rows. Members are padded when they are next used.
func (b *vectorBuilder) padWithNulls(rowCount int) {
	if b.Kind == table.List {
		b.Elem = &b.elementBuilder.Vector
	}
	for b.Len < rowCount {
		b.Append(nil)
	}
}

// reserveAfterRows is the number of rows from which the capacity for a block is extrapolated.
const reserveAfterRows = 256

// reserveCapacity grows the spare capacity of b to factor times its current length.
func (b *vectorBuilder) reserveCapacity(factor int) {
	b.Bytes = growStringBuffer(b.Bytes, factor*len(b.Bytes))
	b.Offsets = slices.Grow(b.Offsets, factor*len(b.Offsets))
	b.Ints = slices.Grow(b.Ints, factor*len(b.Ints))
	b.Floats = slices.Grow(b.Floats, factor*len(b.Floats))
	for _, member := range b.members {
		member.reserveCapacity(factor)
	}
}

// minPooledBytes is the minimum size of a pooled buffer. Reuse avoids the cost of zeroing a new one.
const minPooledBytes = 1 << 20

var textBufferPool sync.Pool // of *[]byte

func growStringBuffer(text []byte, n int) []byte {
	if n >= minPooledBytes {
		if pooled, ok := textBufferPool.Get().(*[]byte); ok && cap(*pooled) >= n {
			return append((*pooled)[:0], text...)
		}
	}
	return slices.Grow(text, n)
}

// recycleBuffers returns the string buffers of p to textBufferPool. The caller must not read p afterwards.
func recycleBuffers(p tablePart) {
	for _, c := range p.chunks {
		if text := c.vector.Bytes; cap(text) >= minPooledBytes {
			textBufferPool.Put(&text)
		}
	}
}

// resetValues discards all values and kinds, except that Mixed builders remain Mixed.
func (b *vectorBuilder) resetValues() {
	if b.Kind == table.Mixed {
		b.Vector = table.Vector{Kind: table.Mixed}
		return
	}
	b.Vector = table.Vector{}
	b.hasBigIntegers = false
	if b.elementBuilder != nil {
		b.elementBuilder.resetValues()
	}
	for _, member := range b.members {
		member.resetValues()
	}
}

func (b *vectorBuilder) finishVector() (table.Type, *table.Vector) {
	t := table.Type{Kind: b.Kind}
	switch {
	case b.Kind == table.String && b.hasBigIntegers:
		t.Logical = bigIntegerType
	case b.Kind == table.List:
		t.Elem = new(table.Type)
		*t.Elem, b.Elem = b.elementBuilder.finishVector()
	}
	for _, member := range b.members {
		member.padWithNulls(b.Len)
		memberType, vector := member.finishVector()
		t.Fields = append(t.Fields, table.Field{Name: member.name, Type: memberType})
		b.Names = append(b.Names, member.name)
		b.Fields = append(b.Fields, vector)
	}
	return t, &b.Vector
}
