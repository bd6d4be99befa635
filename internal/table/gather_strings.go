package table

import (
	"bytes"
	"context"
	"math"
	"slices"

	"evalsh/internal/parallel"
)

func (v *Vector) gatherStrings(parts []*Vector, refs []rowRef) error {
	if hasSharedDictionary(parts) && len(parts[0].Offsets) <= len(refs)+1 {
		v.Bytes, v.Offsets = parts[0].Bytes, parts[0].Offsets
		v.Codes = gatherValues(mapSlice(parts, func(p *Vector) []uint32 { return p.Codes }), refs)
		return nil
	}
	v.Offsets = make([]uint32, len(refs)+1)
	starts := make([]uint32, len(refs))
	size := uint64(0)
	for i, ref := range refs {
		if !v.IsNull(i) {
			p, k := parts[ref.part], uint32(ref.row)
			if p.Codes != nil {
				k = p.Codes[k]
			}
			starts[i] = p.Offsets[k]
			size += uint64(p.Offsets[k+1] - starts[i])
		}
		v.Offsets[i+1] = uint32(size)
	}
	if size > maxChunkBytes {
		return v.gatherDictionary(parts, refs)
	}
	stringData := make([]byte, size+shortStringBytes)
	offsets := v.Offsets
	for i, ref := range refs {
		to, n := stringData[offsets[i]:], offsets[i+1]-offsets[i]
		if n == 0 {
			continue
		}
		from := parts[ref.part].Bytes[starts[i]:]
		if n <= shortStringBytes && len(from) >= shortStringBytes {
			*(*[shortStringBytes]byte)(to) = [shortStringBytes]byte(from) // the next string overwrites the excess bytes
		} else {
			copy(to, from[:n])
		}
	}
	v.Bytes = stringData[:size]
	return nil
}

// shortStringBytes is the size of a copy that compiles to one vector move.
const shortStringBytes = 16

// gatherDictionary gathers strings into a dictionary, so that a long string that a join repeats is stored once.
func (v *Vector) gatherDictionary(parts []*Vector, refs []rowRef) error {
	var stringData [][]byte
	codes := map[*byte]uint32{}
	size := uint64(0)
	v.Codes, v.Offsets = make([]uint32, len(refs)), []uint32{0, 0} // code 0 is the empty string
	for i, ref := range refs {
		if v.IsNull(i) {
			continue
		}
		if text := parts[ref.part].GetBytes(int(ref.row)); len(text) > 0 {
			if codes[&text[0]] == 0 {
				stringData = append(stringData, text)
				size += uint64(len(text))
				codes[&text[0]] = uint32(len(stringData))
				v.Offsets = append(v.Offsets, uint32(size))
			}
			v.Codes[i] = codes[&text[0]]
		}
	}
	if size > math.MaxUint32 {
		return errChunkOverflow
	}
	v.Bytes = bytes.Join(stringData, nil)
	return nil
}

// EncodeDictionary dictionary-encodes a long String vector in which most rows are duplicates, so that operations
// process each distinct string once. It returns any other vector unchanged.
func (v *Vector) EncodeDictionary() *Vector {
	const minDistinctLimit = 1024
	if v.Kind != String || v.Codes != nil || v.Len < 2*minDistinctLimit {
		return v
	}
	var seen keySet
	var previous valueKey
	d := &Vector{Kind: String, Len: v.Len, Nulls: v.Nulls, Offsets: []uint32{0}, Codes: make([]uint32, v.Len)}
	for i := range d.Codes {
		text := v.GetBytes(i)
		k := makeStringKey(text)
		if k == previous {
			d.Codes[i] = d.Codes[i-1]
			continue
		}
		d.Codes[i] = seen.addKey(k)
		previous = k
		if len(seen.keys) < len(d.Offsets) {
			continue
		}
		if len(seen.keys) > minDistinctLimit+i/4 {
			return v
		}
		d.Bytes = append(d.Bytes, text...)
		d.Offsets = append(d.Offsets, uint32(len(d.Bytes)))
	}
	return d
}

// hasSharedDictionary reports whether all parts are dictionary-encoded with the same backing array.
func hasSharedDictionary(parts []*Vector) bool {
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(p *Vector) bool {
		return p.Codes == nil || len(p.Offsets) < 2 || &p.Offsets[0] != &parts[0].Offsets[0]
	})
}

// unifyDictionaries recodes parts to one dictionary, so that gatherRows copies codes instead of strings. It returns
// parts unchanged unless all are dictionary-encoded and the union is small.
func unifyDictionaries(parts []*Vector) []*Vector {
	if len(parts) < 2 || slices.ContainsFunc(parts, func(p *Vector) bool { return p.Codes == nil || len(p.Offsets) > p.Len+1 }) {
		return parts
	}
	var seen keySet
	dictionary := NewVector(Type{Kind: String})
	recoded := make([][]uint32, len(parts))
	for k, p := range parts {
		recoded[k] = make([]uint32, max(len(p.Offsets), 1))
		for code := range len(p.Offsets) - 1 {
			text := p.Bytes[p.Offsets[code]:p.Offsets[code+1]]
			recoded[k][code] = seen.addKey(makeStringKey(text))
			if len(seen.keys) == len(dictionary.Offsets) {
				dictionary.Bytes = append(dictionary.Bytes, text...)
				dictionary.Offsets = append(dictionary.Offsets, uint32(len(dictionary.Bytes)))
			}
			if len(seen.keys) > ChunkRows || len(dictionary.Bytes) > maxChunkBytes {
				return parts
			}
		}
	}
	unified := make([]*Vector, len(parts))
	if err := parallel.RunTasks(context.Background(), len(parts), func(k int) error {
		p := parts[k]
		codes := decodeCodes(recoded[k], p.Codes, p.Nulls, 0, make([]uint32, p.Len))
		unified[k] = &Vector{Kind: String, Len: p.Len, Nulls: p.Nulls, Bytes: dictionary.Bytes, Offsets: dictionary.Offsets, Codes: codes}
		return nil
	}); err != nil {
		return parts
	}
	return unified
}
