package table

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// valueKey is a fixed-size equality key. It encodes a scalar directly. A long string or nested value becomes a
// 120-bit hash with per-process seeds, so that grouping does not retain the value. The zero valueKey is None.
type valueKey struct{ low, high uint64 }

// The top byte of valueKey.high is a type tag.
const (
	boolTag uint64 = (iota + 1) << 56
	intTag
	floatTag
	longStringTag
	nestedTag
	shortStringTag // plus the length
)

var lowSeed, highSeed = maphash.MakeSeed(), maphash.MakeSeed()

func makeHashKey(b []byte, tag uint64) valueKey {
	return valueKey{maphash.Bytes(lowSeed, b), maphash.Bytes(highSeed, b)>>8 | tag}
}

func makeStringKey(text []byte) valueKey {
	n := len(text)
	if n > 15 {
		return makeHashKey(text, longStringTag)
	}
	if cap(text) < 16 {
		text = append(make([]byte, 0, 16), text...)
	}
	low, high := binary.LittleEndian.Uint64(text[:8]), binary.LittleEndian.Uint64(text[8:16])
	return valueKey{low & (1<<(8*uint(n)) - 1), high&(1<<(8*uint(max(n-8, 0)))-1) | (shortStringTag + uint64(n)<<56)}
}

// makeFloatKey returns the key of x. As in Starlark, 1.0 equals 1. NaN is None.
func makeFloatKey(x float64) valueKey {
	switch {
	case math.IsNaN(x):
		return valueKey{}
	case x == math.Trunc(x) && x >= -1<<63 && x < 1<<63:
		return valueKey{uint64(int64(x)), intTag}
	}
	return valueKey{math.Float64bits(x), floatTag}
}

func makeKey(value any) valueKey {
	switch v := value.(type) {
	case bool:
		return valueKey{uint64(boolToInt(v)), boolTag}
	case int:
		return valueKey{uint64(v), intTag}
	case int64:
		return valueKey{uint64(v), intTag}
	case float64:
		return makeFloatKey(v)
	case string:
		return makeStringKey([]byte(v))
	case []any:
		b := []byte{'['}
		for _, elem := range v {
			b = makeKey(elem).appendTo(b)
		}
		return makeHashKey(b, nestedTag)
	case Dict:
		// A missing dict key is read from a column as None, so the two must have equal keys.
		b := []byte{'{'}
		for _, e := range slices.SortedFunc(slices.Values(v), func(a, b Entry) int { return strings.Compare(a.Key, b.Key) }) {
			if k := makeKey(e.Value); k != (valueKey{}) {
				b = k.appendTo(makeKey(e.Key).appendTo(b))
			}
		}
		return makeHashKey(b, nestedTag)
	}
	return valueKey{}
}

func (k valueKey) appendTo(b []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, k.low), k.high)
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// computeKeys returns the keys of v, using buffer as storage. If codes is nil, row i has keys[i]. Otherwise a
// non-null row i has keys[codes[i]], so that a repeated value is hashed once.
func (v *Vector) computeKeys(buffer *[]valueKey) (keys []valueKey, codes []uint32) {
	keys = (*buffer)[:0]
	defer func() { *buffer = keys }()
	if v.Codes != nil && len(v.Offsets) <= v.Len {
		for k := range len(v.Offsets) - 1 {
			keys = append(keys, makeStringKey(v.Bytes[v.Offsets[k]:v.Offsets[k+1]]))
		}
		return keys, v.Codes
	}
	if v.Kind == Int && v.Len > 0 {
		minimum, maximum := slices.Min(v.Ints), slices.Max(v.Ints)
		if uint64(maximum-minimum) < uint64(v.Len/4) {
			for k := range maximum - minimum + 1 {
				keys = append(keys, valueKey{uint64(minimum + k), intTag})
			}
			codes = make([]uint32, v.Len)
			for i, n := range v.Ints {
				codes[i] = uint32(n - minimum)
			}
			return keys, codes
		}
	}
	keys = slices.Grow(keys, v.Len)[:v.Len]
	for i := range keys {
		keys[i] = v.computeKey(i)
	}
	return keys, nil
}

// decodeCodes sets rows[i] to entries[codes[i]], or to nullValue where nulls[i] is set, and returns rows.
func decodeCodes[T any](entries []T, codes []uint32, nulls []bool, nullValue T, rows []T) []T {
	for i, code := range codes {
		if nulls != nil && nulls[i] {
			rows[i] = nullValue
		} else {
			rows[i] = entries[code]
		}
	}
	return rows
}

func (v *Vector) computeKey(i int) valueKey {
	switch {
	case v.IsNull(i):
		return valueKey{}
	case v.Kind == String:
		return makeStringKey(v.GetBytes(i))
	case v.Kind == Int:
		return valueKey{uint64(v.Ints[i]), intTag}
	case v.Kind == Float:
		return makeFloatKey(v.Floats[i])
	}
	return makeKey(v.GetValue(i))
}

// keySet is an open-addressing hash set that numbers keys in insertion order. Its zero value is empty.
type keySet struct {
	keys  []valueKey
	slots []uint64 // 32 bits of hash, then the key's number plus one
	shift uint     // hash >> shift is the slot index
}

func (k valueKey) computeHash() uint64 {
	high, low := bits.Mul64(k.low^0x9e3779b97f4a7c15, k.high^0xd1b54a32d192ed03)
	return ((high ^ low) * 0x9e3779b97f4a7c15) &^ math.MaxUint32
}

// reserveCapacity grows s to a total capacity of at least n keys.
func (s *keySet) reserveCapacity(n int) {
	if 2*n <= len(s.slots) {
		return
	}
	old := s.slots
	width := bits.Len(uint(max(2*n-1, 255)))
	s.slots, s.shift = make([]uint64, 1<<width), uint(64-width)
	s.keys = slices.Grow(s.keys, len(s.slots)/2-len(s.keys))
	for _, slot := range old {
		if slot != 0 {
			i := slot >> s.shift
			for s.slots[i] != 0 {
				i = (i + 1) & uint64(len(s.slots)-1)
			}
			s.slots[i] = slot
		}
	}
}

func (s *keySet) addKey(k valueKey) uint32 {
	if 2*len(s.keys) >= len(s.slots) {
		s.reserveCapacity(2*len(s.keys) + 1)
	}
	hash := k.computeHash()
	for i := hash >> s.shift; ; i = (i + 1) & uint64(len(s.slots)-1) {
		slot := s.slots[i]
		if slot == 0 {
			s.keys = append(s.keys, k)
			s.slots[i] = hash | uint64(len(s.keys))
			return uint32(len(s.keys) - 1)
		}
		if slot&^math.MaxUint32 == hash && s.keys[uint32(slot)-1] == k {
			return uint32(slot) - 1
		}
	}
}

// addKeys inserts keys, and writes the number of keys[i] into numbers[i].
func (s *keySet) addKeys(keys []valueKey, numbers []uint32) {
	for i, k := range keys {
		if i > 0 && k == keys[i-1] {
			numbers[i] = numbers[i-1]
		} else {
			numbers[i] = s.addKey(k)
		}
	}
}
