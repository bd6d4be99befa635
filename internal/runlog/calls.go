package runlog

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"evalsh/internal/store"
	"evalsh/internal/vfs"
)

// ListCallDirectories returns the subdirectories of storeRoot that contain recorded calls.
func ListCallDirectories(storeRoot string) ([]string, error) {
	entries, _ := os.ReadDir(storeRoot) // an absent store has no calls
	var directories []string
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		directory := filepath.Join(storeRoot, entry.Name())
		hasCalls, err := store.HasCalls(directory)
		if err != nil {
			return nil, err
		}
		if hasCalls {
			directories = append(directories, directory)
		}
	}
	return directories, nil
}

// SelectReanalysisSources returns the element of directories whose frozen run finished last, or all of them if none
// has finished. Merging a pilot with a finished run would replace that run's answers with the pilot's earlier ones.
func SelectReanalysisSources(directories []string) ([]string, error) {
	selected := directories
	var latestTime time.Time
	for _, directory := range directories {
		receipts, err := readReceipts(vfs.New(directory))
		if err != nil {
			return nil, err
		}
		receipt := (&FrozenRun{receipts: receipts}).GetLastTerminalReceipt()
		if receipt != nil && !receipt.Time.Before(latestTime) {
			selected = []string{directory}
			latestTime = receipt.Time
		}
	}
	return selected, nil
}

// SealCalls seals the orphaned journals in directory, if it contains calls.
func SealCalls(ctx context.Context, directory string) error {
	hasCalls, err := store.HasCalls(directory)
	if err != nil || !hasCalls {
		return err
	}
	writer, err := store.New(directory).OpenWriter(ctx, "", func() {})
	if err != nil {
		return err
	}
	return writer.Close()
}

// HashCalls hashes the sealed call files in directory.
func HashCalls(directory string) (vfs.Hashes, error) {
	names, err := store.ListSealedFiles(directory)
	if err != nil {
		return nil, err
	}
	return vfs.New(directory).HashPaths(names, nil)
}

// CopyAllCalls seals the calls in sourceDirectory, and copies their files to targetDirectory.
func CopyAllCalls(ctx context.Context, sourceDirectory, targetDirectory string) error {
	if err := SealCalls(ctx, sourceDirectory); err != nil {
		return err
	}
	names, err := store.ListSealedFiles(sourceDirectory)
	for _, name := range names {
		err = errors.Join(err, CopyFile(vfs.New(sourceDirectory), name, vfs.New(targetDirectory), name))
	}
	return err
}

// CopyFile copies the file sourceName of source to targetName of target.
func CopyFile(source *vfs.FS, sourceName string, target *vfs.FS, targetName string) error {
	file, err := source.Open(sourceName)
	if err != nil {
		return err
	}
	defer file.Close()
	return target.WriteStream(targetName, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}
