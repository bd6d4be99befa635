package tablefile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

var errBadValues = errors.New("the file is corrupt (a page's values do not match its header)")

// decodeValues appends the n values of a page to v.
func decodeValues(v *table.Vector, e *format.SchemaElement, encoding format.Encoding, page []byte, n int) error {
	page = slices.Clip(page)
	v.Len += n
	switch physical := e.Type.V; {
	case encoding == format.Plain && physical == format.ByteArray:
		v.Offsets = slices.Grow(v.Offsets, min(n, len(page)))
		for range n {
			end := 4 + int(binary.LittleEndian.Uint32(page))
			appendStringValue(v, page[4:end])
			page = page[end:]
		}
	case encoding == format.Plain && physical == format.Boolean:
		for i := range n {
			v.Bools = append(v.Bools, page[i/8]>>(i%8)&1 == 1)
		}
	case encoding == format.RLE && physical == format.Boolean:
		for _, bit := range appendHybrid([]uint8(nil), page[4:], 1, n) {
			v.Bools = append(v.Bools, bit == 1)
		}
	case encoding == format.Plain:
		appendFixedWidthValues(v, physical, page[:n*getByteWidth(e)], getByteWidth(e))
	case encoding == format.ByteStreamSplit:
		width := getByteWidth(e)
		joined := slices.Clone(page[:n*width])
		for i := range joined {
			joined[i] = page[i%width*n+i/width]
		}
		appendFixedWidthValues(v, physical, joined, width)
	case encoding == format.DeltaBinaryPacked && v.Kind == table.Int,
		(encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && v.Kind == table.String:
		return decodeDeltas(v, physical, encoding, page, n)
	default:
		return fmt.Errorf("cannot read %v values in the encoding %v", physical, encoding)
	}
	return nil
}

func getByteWidth(e *format.SchemaElement) int {
	switch e.Type.V {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	}
	return max(1, int(e.TypeLength.V))
}

func appendFixedWidthValues(v *table.Vector, physical format.Type, page []byte, width int) {
	switch v.Kind {
	case table.Int:
		v.Ints = slices.Grow(v.Ints, len(page)/width)
	case table.Float:
		v.Floats = slices.Grow(v.Floats, len(page)/width)
	}
	for ; len(page) > 0; page = page[width:] {
		switch physical {
		case format.Int32:
			v.Ints = append(v.Ints, int64(int32(binary.LittleEndian.Uint32(page))))
		case format.Int64:
			v.Ints = append(v.Ints, int64(binary.LittleEndian.Uint64(page)))
		case format.Float:
			v.Floats = append(v.Floats, float64(math.Float32frombits(binary.LittleEndian.Uint32(page))))
		case format.Double:
			v.Floats = append(v.Floats, math.Float64frombits(binary.LittleEndian.Uint64(page)))
		default:
			appendStringValue(v, page[:width])
		}
	}
}

func decodeDeltas(v *table.Vector, physical format.Type, encoding format.Encoding, page []byte, n int) error {
	// The value count follows two block sizes. Validate it, because the library allocates that many values.
	var declaredCount uint64
	for offset, field := 0, 0; field < 3; field++ {
		var size int
		declaredCount, size = binary.Uvarint(page[offset:])
		offset += size
	}
	switch {
	case declaredCount != uint64(n):
		return errBadValues
	case encoding == format.DeltaByteArray:
		text, offsets, err := new(delta.ByteArrayEncoding).DecodeByteArray(nil, page, nil)
		for i := 0; i < n && err == nil; i++ {
			appendStringValue(v, text[offsets[i]:offsets[i+1]])
		}
		return err
	case physical == format.Int64:
		ints, err := new(delta.BinaryPackedEncoding).DecodeInt64(nil, page)
		v.Ints = append(v.Ints, ints...)
		return err
	}
	ints, err := new(delta.BinaryPackedEncoding).DecodeInt32(nil, page)
	if err != nil {
		return err
	}
	if encoding == format.DeltaLengthByteArray {
		return appendByLengths(v, ints, page)
	}
	for _, n := range ints {
		v.Ints = append(v.Ints, int64(n))
	}
	return nil
}

// appendByLengths appends the strings at the end of page, whose sizes are lengths. The page must be in the spare
// capacity of v.Bytes.
func appendByLengths(v *table.Vector, lengths []int32, page []byte) error {
	total := 0
	v.Offsets = slices.Grow(v.Offsets, len(lengths))
	for _, length := range lengths {
		total += int(length)
		if length < 0 || total > len(page) {
			return errBadValues
		}
		v.Offsets = append(v.Offsets, uint32(len(v.Bytes)+total))
	}
	if text := page[len(page)-total:]; len(v.Bytes) == 0 && cap(v.Bytes) < 2*len(page) {
		v.Bytes = text
	} else {
		v.Bytes = append(v.Bytes, text...)
	}
	return nil
}

// appendHybrid decodes n values of Parquet's RLE/bit-packing hybrid encoding. Unlike the library's decoder, it stops
// at n regardless of a run's declared length.
func appendHybrid[T uint8 | uint32](dst []T, src []byte, width, n int) []T {
	start := len(dst)
	dst = slices.Grow(dst, n)[:start+n]
	for out := dst[start:]; len(out) > 0; {
		header, size := binary.Uvarint(src)
		if size <= 0 || width > 32 {
			panic(errBadValues)
		}
		src = src[size:]
		run := out[:min(header>>1, uint64(len(out)))]
		if header&1 == 0 {
			var word [4]byte
			src = src[copy(word[:], src[:(width+7)/8]):]
			value := T(binary.LittleEndian.Uint32(word[:]))
			for i := range run {
				run[i] = value
			}
		} else {
			run = out[:min(8*len(run), len(out))]
			src = unpackBits(run, src, width)
		}
		out = out[len(run):]
	}
	return dst
}

func unpackBits[T uint8 | uint32](dst []T, src []byte, width int) (rest []byte) {
	var buffer uint64
	bitCount, offset := 0, 0
	for i := range dst {
		for ; bitCount < width; bitCount, offset = bitCount+8, offset+1 {
			buffer |= uint64(src[offset]) << (bitCount & 63)
		}
		dst[i] = T(buffer & (1<<(width&63) - 1))
		buffer >>= width & 63
		bitCount -= width
	}
	return src[offset:]
}
