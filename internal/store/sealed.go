package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"evalsh/internal/digest"
)

const (
	versionKey = "evalsh.calls.version"
	// maxRowGroupBytes bounds a row group, which is the unit of reading.
	maxRowGroupBytes = 2 << 20
)

// sealJournal replaces the journal at journalPath by a sealed file of entries. The output is deterministic, so sealing again
// after a crash creates no duplicate.
func sealJournal(journalPath string, entries []*Entry) error {
	entries = removeCommittedReservations(entries)
	if len(entries) > 0 {
		dir, name := filepath.Split(journalPath)
		if err := writeSealedFile(dir, filepath.Join(dir, workDirectory, name+".draft"), entries); err != nil {
			return err
		}
	}
	return os.Remove(journalPath)
}

// removeCommittedReservations removes the reservations that another entry commits, in place.
func removeCommittedReservations(entries []*Entry) []*Entry {
	committedKeys := make(map[int64]string, len(entries))
	for _, e := range entries {
		if e.Kind != KindReserve {
			committedKeys[e.ID] = e.Key
		}
	}
	return slices.DeleteFunc(entries, func(e *Entry) bool { return e.Kind == KindReserve && committedKeys[e.ID] == e.Key })
}

// writeSealedFile writes entries to tempPath, and renames that file to its digest in dir.
func writeSealedFile(dir, tempPath string, entries []*Entry) error {
	tempFile, err := os.Create(tempPath)
	if err != nil {
		return err
	}
	defer os.Remove(tempPath)
	hash := sha256.New()
	err = writeParquet(io.MultiWriter(tempFile, hash), entries)
	if err == nil {
		err = tempFile.Sync()
	}
	if err := errors.Join(err, tempFile.Close()); err != nil {
		return err
	}
	if err := os.Rename(tempPath, filepath.Join(dir, hex.EncodeToString(hash.Sum(nil))+sealedSuffix)); err != nil {
		return err
	}
	return syncDirectory(dir)
}

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

func writeParquet(out io.Writer, entries []*Entry) error {
	w := parquet.NewGenericWriter[*Entry](out,
		parquet.Compression(codec), parquet.KeyValueMetadata(versionKey, strconv.Itoa(formatVersion)),
		parquet.DataPageStatistics(false), parquet.PageBufferSize(64<<10),
		parquet.SkipPageBounds("request"), parquet.SkipPageBounds("output"),
		parquet.SkipPageBounds("reasoning"), parquet.SkipPageBounds("agent"))
	for len(entries) > 0 {
		rows := 0
		for size := 0; rows < len(entries) && size < maxRowGroupBytes; rows++ {
			size += entries[rows].estimateSize()
		}
		if _, err := w.Write(entries[:rows]); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
		entries = entries[rows:]
	}
	return w.Close()
}

func verifyDigest(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hexDigest, err := digest.ReadHex(file)
	if err != nil {
		return err
	}
	if hexDigest+sealedSuffix != filepath.Base(path) {
		return fmt.Errorf("%s has changed: its contents no longer match the hash in its name; restore it, or remove it to send its calls again", path)
	}
	return nil
}

// columnSetters maps the name of each column to read to the function that stores its value in an entry.
type columnSetters map[string]func(*Entry, parquet.Value)

// readSealedFile passes visit each row group whose rows [start, end) satisfy isRequested, with the index of its first row.
func readSealedFile(path string, columns columnSetters, isRequested func(start, end int) bool, visit func(start int, entries []*Entry) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sealed, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	foundVersion, _ := sealed.Lookup(versionKey)
	if err := checkVersion(path, foundVersion); err != nil {
		return err
	}
	end := 0
	for _, group := range sealed.RowGroups() {
		start := end
		end += int(group.NumRows())
		if !isRequested(start, end) {
			continue
		}
		entries, err := readGroup(group, columns)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := visit(start, entries); err != nil {
			return err
		}
	}
	return nil
}

func readGroup(group parquet.RowGroup, columns columnSetters) ([]*Entry, error) {
	// The minimum size of an entry bounds the row count, and so the allocation for a corrupt file.
	maxRows := int64(maxRowGroupBytes/new(Entry).estimateSize() + 1)
	if group.NumRows() > maxRows {
		return nil, fmt.Errorf("row group: got %d rows, expected at most %d", group.NumRows(), maxRows)
	}
	block := make([]Entry, group.NumRows())
	entries := make([]*Entry, len(block))
	for i := range block {
		entries[i] = &block[i]
	}
	values := make([]parquet.Value, min(len(entries), 512))
	for name, set := range columns {
		leaf, ok := group.Schema().Lookup(name)
		if !ok && name == planIDColumn {
			continue
		}
		if !ok {
			return nil, fmt.Errorf("sealed file schema: got no column %q, expected one", name)
		}
		if err := readColumn(group.ColumnChunks()[leaf.ColumnIndex], values, entries, set); err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
	}
	return entries, nil
}

func readColumn(chunk parquet.ColumnChunk, values []parquet.Value, entries []*Entry, set func(*Entry, parquet.Value)) error {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer reader.Close()
	for len(entries) > 0 {
		n, err := reader.ReadValues(values[:min(len(values), len(entries))])
		if n == 0 && err != nil {
			return err
		}
		for i, value := range values[:n] {
			if !value.IsNull() {
				set(entries[i], value)
			}
		}
		entries = entries[n:]
	}
	return nil
}
