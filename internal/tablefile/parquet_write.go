package tablefile

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

// WriteParquet writes t to w with the key-value metadata, one row group per chunk. The output is deterministic.
func WriteParquet(ctx context.Context, w io.Writer, t *table.Table, metadata map[string]string) error {
	parts, err := splitIntoParts(ctx, t)
	if err != nil {
		return err
	}
	out := parquetWriter{output: w}
	if err := out.initFooter(parts[0].fields, metadata); err != nil {
		return err
	}
	if err := out.writeBytes([]byte(parquetMagic)); err != nil {
		return err
	}
	parts = slices.DeleteFunc(parts, func(p tablePart) bool { return p.rowCount == 0 })
	if err := produceInOrder(ctx, len(parts), func(i int) (rowGroup, error) { return out.encodeRowGroup(parts[i]) }, out.writeRowGroup); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &out.footer)
	if err != nil {
		return err
	}
	return out.writeBytes(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
}

type parquetWriter struct {
	output io.Writer
	offset int64
	nodes  []*schemaNode
	footer format.FileMetaData
}

type rowGroup struct {
	rowCount int
	columns  []encodedColumn
}

func (w *parquetWriter) initFooter(fields []table.Field, metadata map[string]string) error {
	w.footer = format.FileMetaData{Version: 2, CreatedBy: "evalsh", RowGroups: []format.RowGroup{},
		Schema: []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(fields)))}}}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		w.footer.KeyValueMetadata = append(w.footer.KeyValueMetadata, format.KeyValue{Key: key, Value: metadata[key]})
	}
	for _, f := range fields {
		n, err := buildSchemaNode(f)
		if err != nil {
			return err
		}
		w.nodes = append(w.nodes, n)
		w.footer.Schema = append(w.footer.Schema, buildSchemaElements(f, 0)...)
	}
	return nil
}

// encodeRowGroup encodes the pages of p, or copies those that a Spool has already encoded.
func (w *parquetWriter) encodeRowGroup(p tablePart) (rowGroup, error) {
	group := rowGroup{p.rowCount, make([]encodedColumn, len(p.chunks))}
	for k, c := range p.chunks {
		if c.storedColumn != nil {
			group.columns[k] = encodedColumn{make([]byte, c.storedColumn.size), c.storedColumn.leaves}
			if _, err := c.storedColumn.file.ReadAt(group.columns[k].data, c.storedColumn.offset); err != nil {
				return group, err
			}
			continue
		}
		v, err := c.loadVector()
		if err != nil {
			return group, err
		}
		if group.columns[k], err = encodeColumn(w.nodes[k], v, false, format.Zstd); err != nil {
			return group, fmt.Errorf("column %q: %w", w.nodes[k].Name, err)
		}
	}
	return group, nil
}

func (w *parquetWriter) writeRowGroup(g rowGroup) error {
	group := format.RowGroup{NumRows: int64(g.rowCount), FileOffset: w.offset, Ordinal: int16(len(w.footer.RowGroups))}
	for k, column := range g.columns {
		for i, leaf := range w.nodes[k].listLeaves() {
			meta := column.leaves[i].buildMetadata(leaf, w.offset)
			group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
			group.TotalByteSize += meta.TotalUncompressedSize
			group.TotalCompressedSize += meta.TotalCompressedSize
		}
		if err := w.writeBytes(column.data); err != nil {
			return err
		}
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += group.NumRows
	return nil
}

// buildMetadata returns the metadata of a leaf whose column is written at offset.
func (p leafPages) buildMetadata(leaf *schemaNode, offset int64) format.ColumnMetaData {
	meta := format.ColumnMetaData{
		Type: leaf.element.Type.V, PathInSchema: leaf.path, Codec: p.codec, Encoding: []format.Encoding{format.RLE, p.encoding},
		NumValues: p.entryCount, Statistics: format.Statistics{NullCount: p.nullCount},
		DataPageOffset: offset + p.dataStart, TotalCompressedSize: p.compressedSize, TotalUncompressedSize: p.uncompressedSize,
	}
	if p.startOffset < p.dataStart {
		meta.DictionaryPageOffset = offset + p.startOffset
		meta.Encoding = slices.Insert(meta.Encoding, 0, format.Plain)
	}
	return meta
}

func (w *parquetWriter) writeBytes(data []byte) error {
	w.offset += int64(len(data))
	_, err := w.output.Write(data)
	return err
}
