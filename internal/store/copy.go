package store

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// CopyCalls appends the sealed entries of the store in sourceDirectory whose key satisfies isSelected to the store in
// targetDirectory.
// It returns the number of entries copied, and creates nothing if there is none.
func CopyCalls(ctx context.Context, sourceDirectory, targetDirectory string, isSelected func(Key) bool) (count int, err error) {
	names, err := ListSealedFiles(sourceDirectory)
	if err != nil {
		return 0, err
	}
	var selected []*Entry
	for _, name := range names {
		entries, err := parquet.ReadFile[*Entry](filepath.Join(sourceDirectory, name))
		if err != nil {
			return 0, err
		}
		selected = append(selected, slices.DeleteFunc(entries, func(e *Entry) bool {
			key, err := ParseKey(e.Key)
			return err != nil || !isSelected(key)
		})...)
	}
	if len(selected) == 0 {
		return 0, nil
	}
	writer, err := New(targetDirectory).OpenWriter(ctx, "", func() {})
	if err != nil {
		return 0, err
	}
	return len(selected), errors.Join(writer.AppendEntries(true, selected...), writer.Close())
}
