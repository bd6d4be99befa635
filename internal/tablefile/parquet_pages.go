package tablefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

const (
	// maxGroupValues bounds the entries of one leaf in one row group.
	maxGroupValues = 1 << 27
	// forceGCBytes is the chunk size above which decompression takes far longer than a garbage collection.
	forceGCBytes = 32 << 20
)

// storedColumn is one column of a row group in a file. The offsets in leaves are relative to offset.
type storedColumn struct {
	file         io.ReaderAt
	offset, size int64
	leaves       []leafPages
}

// leafPages is the used subset of a leaf's metadata. It is compact because a large file has thousands.
type leafPages struct {
	startOffset, dataStart           int64 // the offsets of the first page and of the first data page
	compressedSize, uncompressedSize int64
	entryCount, nullCount            int64
	codec                            format.CompressionCodec
	encoding                         format.Encoding // the value encoding; set only when writing
}

func (c *storedColumn) decodeVector(n *schemaNode, rows int) (v *table.Vector, err error) {
	defer recoverCorruption(&err)
	leaves := make([]*leafData, len(c.leaves))
	for k, leaf := range n.listLeaves() {
		if leaves[k], err = c.decodeLeaf(leaf, &c.leaves[k]); err != nil {
			return nil, err
		}
	}
	return assembleVector(n, leaves, rows)
}

// recoverCorruption converts a panic, such as an out-of-range index from a corrupt file, into *err. It must be
// deferred.
func recoverCorruption(err *error) {
	if recover() != nil {
		*err = errors.New("the file is corrupt (inconsistent sizes or offsets); download or write it again")
	}
}

// pageReader decodes the pages of one leaf.
type pageReader struct {
	leafData
	node       *schemaNode
	metadata   *leafPages
	dictionary *table.Vector
	codes      []uint32 // dictionary codes not yet resolved to values
	*pageBuffers
}

type pageBuffers struct{ compressedPage, page []byte }

var pageBufferPool = sync.Pool{New: func() any { return new(pageBuffers) }}

func (c *storedColumn) decodeLeaf(n *schemaNode, meta *leafPages) (*leafData, error) {
	if max(meta.uncompressedSize, meta.compressedSize) > maxPageBytes || meta.entryCount > maxGroupValues {
		return nil, errPageTooLarge
	}
	r := pageReader{node: n, metadata: meta, pageBuffers: pageBufferPool.Get().(*pageBuffers)}
	defer pageBufferPool.Put(r.pageBuffers)
	r.values = table.NewVector(table.Type{Kind: getPhysicalKind(n.element.Type.V)})
	r.compressedPage = resizeBuffer(r.compressedPage, int(meta.compressedSize))
	if _, err := c.file.ReadAt(r.compressedPage, c.offset+meta.startOffset); err != nil {
		return nil, err
	}
	for rest := r.compressedPage; int64(r.entryCount) < meta.entryCount; {
		header, size, err := readPageHeader(rest)
		if err != nil {
			return nil, err
		}
		end := size + int(header.CompressedPageSize)
		if err := r.readPage(header, rest[size:end:len(rest)]); err != nil {
			return nil, err
		}
		rest = rest[end:]
	}
	if r.values.Len == 0 && r.values.Kind == table.String && len(r.codes) > 0 {
		r.values = r.dictionary
		r.values.Codes = r.codes
		r.values.Len = len(r.codes)
	} else {
		r.resolveCodes()
	}
	return new(r.leafData), nil
}

func resizeBuffer(buffer []byte, size int) []byte {
	return slices.Grow(buffer[:0], size+pagePaddingBytes)[:size]
}

func readPageHeader(data []byte) (header *format.PageHeader, size int, err error) {
	header = new(format.PageHeader)
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	if err := thrift.NewDecoder(r).Decode(header); err != nil {
		return nil, 0, fmt.Errorf("the file is corrupt (%w)", err)
	}
	return header, r.BytesRead(), nil
}

func (r *pageReader) readPage(header *format.PageHeader, compressed []byte) error {
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(compressed) {
		return fmt.Errorf("the file is corrupt (page CRC-32: got %08x, expected %08x)", crc32.ChecksumIEEE(compressed), uint32(header.CRC))
	}
	size := int(header.UncompressedPageSize)
	if size > maxPageBytes {
		return errPageTooLarge
	}
	switch header.Type {
	case format.DictionaryPage:
		r.page = resizeBuffer(r.page, size)
		r.dictionary = table.NewVector(table.Type{Kind: r.values.Kind})
		if err := decompressPage(r.metadata.codec, r.page, compressed); err != nil {
			return err
		}
		if r.dictionary.Kind == table.String {
			r.dictionary.Bytes = make([]byte, 0, size)
		}
		return decodeValues(r.dictionary, r.node.element, format.Plain, r.page, int(header.DictionaryPageHeader.V.NumValues))
	case format.DataPage:
		return r.readDataPage(&header.DataPageHeader.V, compressed, size)
	case format.DataPageV2:
		return r.readDataPageV2(&header.DataPageHeaderV2.V, compressed, size)
	}
	return nil
}

func (r *pageReader) readDataPage(h *format.DataPageHeader, compressed []byte, size int) error {
	page := r.getPageBuffer(h.Encoding, size)
	if err := decompressPage(r.metadata.codec, page, compressed); err != nil {
		return err
	}
	if r.node.definitionLevel > 0 && h.DefinitionLevelEncoding != format.RLE {
		return fmt.Errorf("definition level encoding: got %v, expected RLE; rewrite the file with a current tool", h.DefinitionLevelEncoding)
	}
	splitLevels := func(maxLevel uint8) (levels []byte) {
		if maxLevel > 0 {
			end := 4 + int(binary.LittleEndian.Uint32(page))
			levels, page = page[4:end], page[end:]
		}
		return levels
	}
	reps, defs := splitLevels(r.node.repetitionLevel), splitLevels(r.node.definitionLevel)
	return r.decodeEntries(int(h.NumValues), reps, defs, h.Encoding, page)
}

func (r *pageReader) readDataPageV2(h *format.DataPageHeaderV2, compressed []byte, size int) error {
	defsOffset, valuesOffset := int(h.RepetitionLevelsByteLength), int(h.RepetitionLevelsByteLength+h.DefinitionLevelsByteLength)
	codec := r.metadata.codec
	page := r.getPageBuffer(h.Encoding, size-valuesOffset)
	if isCompressed, isSet := h.IsCompressed.Get(); isSet && !isCompressed {
		codec = format.Uncompressed
	}
	if err := decompressPage(codec, page, compressed[valuesOffset:]); err != nil {
		return err
	}
	return r.decodeEntries(int(h.NumValues), compressed[:defsOffset], compressed[defsOffset:valuesOffset], h.Encoding, page)
}

// getPageBuffer returns a buffer of size bytes to decompress a page into. For strings it is the spare capacity of the
// output vector, which is then compacted in place to avoid a copy.
func (r *pageReader) getPageBuffer(encoding format.Encoding, size int) []byte {
	if r.node.element.Type.V != format.ByteArray || encoding != format.Plain && encoding != format.DeltaLengthByteArray {
		r.page = resizeBuffer(r.page, size)
		return r.page
	}
	r.resolveCodes()
	v := r.values
	if cap(v.Bytes)-len(v.Bytes) < size+pagePaddingBytes {
		capacity := max(size, int(r.metadata.uncompressedSize))
		if capacity > forceGCBytes {
			runtime.GC() // frees the previous large chunk, so that several do not accumulate
		}
		v.Bytes = append(make([]byte, 0, len(v.Bytes)+capacity+pagePaddingBytes), v.Bytes...)
	}
	return v.Bytes[len(v.Bytes) : len(v.Bytes)+size]
}

// decodeEntries decodes the levels and values of a page of n entries.
func (r *pageReader) decodeEntries(n int, reps, defs []byte, encoding format.Encoding, page []byte) (err error) {
	if n < 0 || int64(r.entryCount+n) > r.metadata.entryCount {
		return errBadLevels
	}
	present := n
	if r.node.repetitionLevel > 0 {
		r.repetitionLevels = appendHybrid(r.repetitionLevels, reps, bits.Len8(r.node.repetitionLevel), n)
	}
	if r.node.definitionLevel > 0 {
		r.definitionLevels = appendHybrid(r.definitionLevels, defs, bits.Len8(r.node.definitionLevel), n)
		present = bytes.Count(r.definitionLevels[r.entryCount:], []byte{r.node.definitionLevel})
	}
	r.entryCount += n
	switch {
	case present == 0:
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // DuckDB still writes it
		r.codes = appendHybrid(r.codes, page[1:], int(page[0]), present)
		if int(slices.Max(r.codes[len(r.codes)-present:])) >= r.dictionary.Len {
			return fmt.Errorf("the file is corrupt (dictionary index: got %d, expected less than %d)", slices.Max(r.codes[len(r.codes)-present:]), r.dictionary.Len)
		}
	default:
		r.resolveCodes()
		err = decodeValues(r.values, r.node.element, encoding, page, present)
	}
	return err
}

// resolveCodes appends the dictionary value of each pending code to r.values.
func (r *pageReader) resolveCodes() {
	v, d := r.values, r.dictionary
	for _, code := range r.codes {
		switch v.Kind {
		case table.Bool:
			v.Bools = append(v.Bools, d.Bools[code])
		case table.Int:
			v.Ints = append(v.Ints, d.Ints[code])
		case table.Float:
			v.Floats = append(v.Floats, d.Floats[code])
		default:
			appendStringValue(v, d.GetBytes(int(code)))
		}
	}
	v.Len += len(r.codes)
	r.codes = r.codes[:0]
}

// appendStringValue appends text to v. The caller must update v.Len.
func appendStringValue(v *table.Vector, text []byte) {
	v.Bytes = append(v.Bytes, text...)
	v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
}
