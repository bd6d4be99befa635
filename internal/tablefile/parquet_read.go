package tablefile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

const parquetMagic = "PAR1"

// OpenParquet returns a table that loads columns from file on access, and the file's key-value metadata. The file
// must remain open while the table is in use; it is closed when garbage-collected. Loading fails if the file has been
// modified in place.
func OpenParquet(file *os.File) (*table.Table, map[string]string, error) {
	parts, metadata, err := readParquetParts(file, file.Name())
	if err != nil {
		return nil, nil, addFileName(file.Name(), err)
	}
	t, err := concatParts(parts)
	return t, metadata, addFileName(file.Name(), err)
}

// watchedFile is an io.ReaderAt that fails once the file's size or modification time has changed.
type watchedFile struct {
	file        *os.File
	initialInfo os.FileInfo
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if now, err := f.file.Stat(); err == nil && (now.Size() != f.initialInfo.Size() || !now.ModTime().Equal(f.initialInfo.ModTime())) {
		return 0, errors.New("the file has changed since it was read; read it again")
	}
	return n, err
}

func readParquetParts(file *os.File, name string) (parts []tablePart, metadata map[string]string, err error) {
	defer recoverCorruption(&err)
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	source := watchedFile{file, info}
	footer, err := readFooter(source)
	if err != nil {
		return nil, nil, err
	}
	metadata = map[string]string{}
	for _, pair := range footer.KeyValueMetadata {
		metadata[pair.Key] = pair.Value
	}
	if len(footer.RowGroups) == 0 {
		footer.RowGroups = []format.RowGroup{{}} // an empty part preserves the schema
	}
	parts = make([]tablePart, len(footer.RowGroups))
	schema := schemaReader{footer.Schema[1:]}
	firstLeaf := 0
	for range footer.Schema[0].NumChildren.V {
		n, err := schema.readField(schemaNode{})
		if err != nil {
			return nil, nil, err
		}
		if findFieldIndex(parts[0].fields, n.Name) >= 0 {
			return nil, nil, fmt.Errorf("two columns are named %q; rename one", n.Name)
		}
		stored, err := locateColumn(source, footer.RowGroups, firstLeaf, len(n.listLeaves()))
		if err == nil {
			err = resolveNumericTypes(n, stored)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", n.Name, err)
		}
		restoreSeconds(n, metadata)
		n.updateGroupTypes()
		for i, group := range footer.RowGroups {
			parts[i].rowCount = int(group.NumRows)
			parts[i].fields = append(parts[i].fields, n.Field)
			parts[i].chunks = append(parts[i].chunks, newLazyChunk(name, n, stored[i], parts[i].rowCount))
		}
		firstLeaf += len(n.listLeaves())
		if len(parts[0].fields) > MaxColumns {
			return nil, nil, errTooManyColumns
		}
	}
	return parts, metadata, nil
}

func newLazyChunk(name string, n *schemaNode, stored *storedColumn, rows int) columnChunk {
	if rows == 0 {
		return columnChunk{vector: table.NewVector(n.Type)}
	}
	return columnChunk{fetchVector: func() (*table.Vector, error) {
		v, err := stored.decodeVector(n, rows)
		if err != nil {
			return nil, fmt.Errorf("%s: column %q: %w", name, n.Name, err)
		}
		return v, nil
	}}
}

func readFooter(f watchedFile) (*format.FileMetaData, error) {
	var tail [8]byte
	end := f.initialInfo.Size() - int64(len(tail))
	if end > 0 {
		if _, err := f.ReadAt(tail[:], end); err != nil {
			return nil, err
		}
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) == "PARE" {
		return nil, errors.New("the file is encrypted; write it again without encryption")
	}
	if string(tail[4:]) != parquetMagic || size > end {
		return nil, errors.New("not a Parquet file, or a truncated one")
	}
	data := make([]byte, size)
	if _, err := f.ReadAt(data, end-size); err != nil {
		return nil, err
	}
	footer := new(format.FileMetaData)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(data)).Decode(footer); err != nil {
		return nil, fmt.Errorf("the file is corrupt (%w)", err)
	}
	return footer, nil
}

// locateColumn returns, for each row group, the column that consists of leafCount leaves from index firstLeaf.
func locateColumn(f watchedFile, groups []format.RowGroup, firstLeaf, leafCount int) ([]*storedColumn, error) {
	stored := make([]*storedColumn, len(groups))
	for i, group := range groups {
		stored[i] = &storedColumn{file: f}
		if group.NumRows < 0 || group.NumRows > maxGroupValues {
			return nil, fmt.Errorf("row group %d: got %d rows, expected 0 to %d", i, group.NumRows, maxGroupValues)
		}
		for k := 0; k < leafCount && group.NumRows > 0; k++ {
			pages := getLeafPages(&group.Columns[firstLeaf+k].MetaData)
			if pages.startOffset < 0 || pages.compressedSize > f.initialInfo.Size()-pages.startOffset {
				return nil, fmt.Errorf("the file is corrupt (%d bytes of pages at offset %d are outside the file)", pages.compressedSize, pages.startOffset)
			}
			stored[i].leaves = append(stored[i].leaves, pages)
		}
	}
	return stored, nil
}

func getLeafPages(meta *format.ColumnMetaData) leafPages {
	start := meta.DataPageOffset
	if offset := meta.DictionaryPageOffset; offset > 0 && (offset < start || start == 0) {
		start = offset
	}
	return leafPages{startOffset: start, compressedSize: meta.TotalCompressedSize, uncompressedSize: meta.TotalUncompressedSize, entryCount: meta.NumValues, codec: meta.Codec}
}

// resolveNumericTypes changes a decimal or uint64 leaf of n to a string type if any of its values has no exact int or
// float.
func resolveNumericTypes(n *schemaNode, stored []*storedColumn) error {
	for k, leaf := range n.listLeaves() {
		for _, c := range stored {
			if leaf.logicalType == nil || leaf.logicalType.textType == nil || len(c.leaves) == 0 {
				continue
			}
			data, err := c.decodeLeaf(leaf, &c.leaves[k])
			if err != nil {
				return err
			}
			if _, err = convertValues(data.values, leaf.Type.Kind, leaf.logicalType.decodeValue); err != nil {
				leaf.Type = newStringType(cmp.Or(leaf.Type.Logical, uint64Type))
				leaf.logicalType = leaf.logicalType.textType
			}
		}
	}
	return nil
}
