package tablefile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

const (
	// maxPageBytes limits the decompressed size of one column of one row group.
	maxPageBytes = 2000 << 20
	// pagePaddingBytes is spare capacity after a page, which lets zstd copy complete words.
	pagePaddingBytes = 64
)

var errPageTooLarge = fmt.Errorf("a column chunk exceeds the limit of %d MiB or %d values; use smaller row groups", maxPageBytes>>20, maxGroupValues)

// getZstdEncoder returns the shared encoder. It adds no checksum, since each page has a CRC.
var getZstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(256<<10), // the options are valid
		zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
	return e
})

var getZstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // the options are valid
	return d
})

// decompressPage decompresses exactly len(page) bytes into page, and returns an error for any other size.
func decompressPage(codec format.CompressionCodec, page, compressed []byte) (err error) {
	n := 0
	switch {
	case len(page) == 0:
	case codec == format.Uncompressed:
		n = copy(page, compressed)
	case codec == format.Zstd:
		var out []byte
		out, err = getZstdDecoder().DecodeAll(compressed, page[:0])
		n = len(out)
	case codec == format.Snappy:
		n, err = s2.DecodedLen(compressed)
		if err == nil && n == len(page) {
			_, err = s2.Decode(page, compressed)
		}
	case codec == format.Lz4Raw:
		n, err = lz4.UncompressBlock(compressed, page)
	case codec == format.Lz4: //nolint:staticcheck // deprecated, but present in old files
		n, err = decompressLegacyLZ4(page, compressed)
	case codec == format.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(compressed)), page)
	case codec == format.Gzip:
		var r io.Reader
		r, err = gzip.NewReader(bytes.NewReader(compressed))
		if err == nil {
			n, err = io.ReadFull(r, page)
		}
	default:
		return fmt.Errorf("compression codec %v is not supported; rewrite the file with zstd or snappy", codec)
	}
	if err == nil && n != len(page) {
		return fmt.Errorf("page decompressed to %d bytes, expected uncompressed_page_size = %d", n, len(page))
	}
	return err
}

// decompressLegacyLZ4 decodes a page of the deprecated LZ4 codec, and returns its size. Writers used that
// codec both for Hadoop's framing, in which two big-endian sizes precede each block, and for one raw block.
func decompressLegacyLZ4(page, compressed []byte) (int, error) {
	const headerSize = 8
	total := 0
	rest := compressed
	for len(rest) >= headerSize {
		size, compressedSize := int64(binary.BigEndian.Uint32(rest)), int64(binary.BigEndian.Uint32(rest[4:]))
		if compressedSize > int64(len(rest)-headerSize) {
			break
		}
		n, err := lz4.UncompressBlock(rest[headerSize:][:compressedSize], page[total:])
		if err != nil || int64(n) != size {
			break
		}
		total += n
		rest = rest[headerSize+compressedSize:]
	}
	if len(rest) == 0 {
		return total, nil
	}
	return lz4.UncompressBlock(compressed, page)
}
