package tablefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

// maxDictionaryBytes is, per codec, the size at which a dictionary of mostly distinct strings is abandoned. It is
// lower for uncompressed pages, which favor speed.
var maxDictionaryBytes = map[format.CompressionCodec]int{format.Zstd: 256 << 10, format.Uncompressed: 16 << 10}

// encodedColumn is the pages of one column of a row group.
type encodedColumn struct {
	data   []byte
	leaves []leafPages // offsets are relative to the start of data
}

// pageWriter encodes pages, reusing its buffers.
type pageWriter struct {
	encodedColumn
	codec               format.CompressionCodec
	metadata            leafPages
	page, scratchBuffer []byte
}

var pageWriterPool = sync.Pool{New: func() any { return new(pageWriter) }}

// encodeColumn writes a data page for each leaf of n, preceded by a dictionary page if strings repeat. Unless
// isValidUTF8 is set, it replaces invalid UTF-8, since other readers reject a file with one invalid byte.
func encodeColumn(n *schemaNode, v *table.Vector, isValidUTF8 bool, codec format.CompressionCodec) (encodedColumn, error) {
	w := pageWriterPool.Get().(*pageWriter)
	defer pageWriterPool.Put(w)
	w.encodedColumn = encodedColumn{}
	w.codec = codec
	err := shredVector(n, v, newRootEntries(v.Len), func(leaf *schemaNode, v *table.Vector, s shredEntries) (err error) {
		switch {
		case leaf.logicalType != nil:
			v, err = convertValues(v, getPhysicalKind(leaf.element.Type.V), leaf.logicalType.encodeValue)
		case v.Kind == table.String && leaf.Type.Logical != binaryType && !isValidUTF8 && !hasValidUTF8(v):
			v, err = convertValues(v, table.String, func(text any) (any, error) {
				return string(bytes.ToValidUTF8([]byte(text.(string)), []byte("\uFFFD"))), nil
			})
		}
		if err != nil {
			return err
		}
		return w.writeLeaf(leaf, v, s)
	})
	return w.encodedColumn, err
}

func hasValidUTF8(v *table.Vector) bool {
	end := v.Offsets[len(v.Offsets)-1]
	return utf8.Valid(v.Bytes[v.Offsets[0]:end]) &&
		!slices.ContainsFunc(v.Offsets, func(offset uint32) bool { return offset < end && !utf8.RuneStart(v.Bytes[offset]) })
}

func (w *pageWriter) writeLeaf(n *schemaNode, v *table.Vector, s shredEntries) error {
	rows := slices.DeleteFunc(s.rows, func(row int32) bool { return row < 0 })
	w.metadata = leafPages{startOffset: int64(len(w.data)), entryCount: int64(len(s.definitionLevels)), nullCount: int64(len(s.definitionLevels) - len(rows)), codec: w.codec}
	var codes, distinct []int32
	if n.element.Type.V == format.ByteArray {
		codes, distinct = buildDictionary(v, rows, maxDictionaryBytes[w.codec])
	}
	if codes != nil {
		if err := w.writeDictionaryPage(v, distinct); err != nil {
			return err
		}
	}
	w.page = w.page[:0]
	if err := errors.Join(w.appendLevels(s.repetitionLevels, n.repetitionLevel), w.appendLevels(s.definitionLevels, n.definitionLevel)); err != nil {
		return err
	}
	encoding, err := w.appendValues(n.element.Type.V, v, rows, codes)
	if err != nil {
		return err
	}
	w.metadata.dataStart = int64(len(w.data))
	w.metadata.encoding = encoding
	err = w.flushPage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(len(s.definitionLevels)), Encoding: encoding, Statistics: format.Statistics{NullCount: w.metadata.nullCount},
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})})
	w.leaves = append(w.leaves, w.metadata)
	return err
}

// buildDictionary returns a code for each of rows, and the first row with each code. It returns nil if a dictionary
// would not save space.
func buildDictionary(v *table.Vector, rows []int32, maxBytes int) (codes, distinct []int32) {
	seen := map[string]int32{}
	size := 0
	codes = make([]int32, len(rows))
	var previous string
	for i, row := range rows {
		text := viewAsString(v.GetBytes(int(row)))
		if i > 0 && text == previous {
			codes[i] = codes[i-1]
			continue
		}
		code, ok := seen[text]
		if !ok {
			size += len(text)
			if size > maxBytes && 2*len(distinct) > i {
				return nil, nil
			}
			code = int32(len(distinct))
			distinct = append(distinct, row)
			seen[text] = code
		}
		codes[i] = code
		previous = text
	}
	if 4*len(distinct) >= 3*len(rows) {
		return nil, nil
	}
	return codes, distinct
}

func (w *pageWriter) writeDictionaryPage(v *table.Vector, rows []int32) error {
	w.page = w.page[:0]
	for _, row := range rows {
		text := v.GetBytes(int(row))
		w.page = append(binary.LittleEndian.AppendUint32(w.page, uint32(len(text))), text...)
	}
	return w.flushPage(format.PageHeader{Type: format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(len(rows)), Encoding: format.Plain})})
}

func (w *pageWriter) appendLevels(levels []uint8, maxLevel uint8) (err error) {
	if maxLevel > 0 {
		w.scratchBuffer, err = (&rle.Encoding{BitWidth: bits.Len8(maxLevel)}).EncodeLevels(w.scratchBuffer, levels)
		w.page = append(binary.LittleEndian.AppendUint32(w.page, uint32(len(w.scratchBuffer))), w.scratchBuffer...)
	}
	return err
}

// appendValues appends the given rows of v to the page, and returns their encoding.
func (w *pageWriter) appendValues(physical format.Type, v *table.Vector, rows, codes []int32) (encoding format.Encoding, err error) {
	switch {
	case len(rows) == 0:
	case codes != nil:
		w.scratchBuffer, err = new(rle.DictionaryEncoding).EncodeInt32(w.scratchBuffer, codes)
		w.page = append(w.page, w.scratchBuffer...)
		return format.RLEDictionary, err
	case physical == format.Int64 && !slices.ContainsFunc(v.Ints, func(n int64) bool { return n != int64(int32(n)) }):
		ints := make([]int64, len(rows))
		for i, row := range rows {
			ints[i] = v.Ints[row]
		}
		w.scratchBuffer, err = new(delta.BinaryPackedEncoding).EncodeInt64(w.scratchBuffer, ints)
		w.page = append(w.page, w.scratchBuffer...)
		encoding = format.DeltaBinaryPacked
	case physical == format.ByteArray:
		// All lengths precede all bytes, so a reader can use the page without copying.
		lengths := make([]int32, len(rows))
		for i, row := range rows {
			lengths[i] = int32(len(v.GetBytes(int(row))))
		}
		w.scratchBuffer, err = new(delta.BinaryPackedEncoding).EncodeInt32(w.scratchBuffer, lengths)
		w.page = append(slices.Grow(w.page, len(w.scratchBuffer)+len(v.Bytes)), w.scratchBuffer...)
		encoding = format.DeltaLengthByteArray
		fallthrough
	default:
		w.page = appendPlainEncoding(w.page, physical, v, rows)
	}
	return encoding, err
}

func appendPlainEncoding(page []byte, physical format.Type, v *table.Vector, rows []int32) []byte {
	for i, row := range rows {
		switch physical {
		case format.Boolean:
			if i%8 == 0 {
				page = append(page, 0)
			}
			if v.Bools[row] {
				page[len(page)-1] |= 1 << (i % 8)
			}
		case format.Int32:
			page = binary.LittleEndian.AppendUint32(page, uint32(v.Ints[row]))
		case format.Int64:
			page = binary.LittleEndian.AppendUint64(page, uint64(v.Ints[row]))
		case format.Double:
			page = binary.LittleEndian.AppendUint64(page, math.Float64bits(v.Floats[row]))
		default:
			page = append(page, v.GetBytes(int(row))...)
		}
	}
	return page
}

// flushPage compresses the page and adds it to the column.
func (w *pageWriter) flushPage(header format.PageHeader) error {
	if len(w.page) > maxPageBytes {
		return errPageTooLarge
	}
	stored := w.page
	if w.codec == format.Zstd {
		w.scratchBuffer = getZstdEncoder().EncodeAll(w.page, w.scratchBuffer[:0])
		stored = w.scratchBuffer
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(w.page)), int32(len(stored))
	header.CRC = int32(crc32.ChecksumIEEE(stored))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	w.data = append(append(w.data, head...), stored...)
	w.metadata.uncompressedSize += int64(len(head) + len(w.page))
	w.metadata.compressedSize += int64(len(head) + len(stored))
	return err
}
