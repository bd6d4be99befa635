package store

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	callsDirectory = "calls"
	workDirectory  = ".work" // for locks and temporary files; ignored by git
	sealedSuffix   = ".parquet"
	journalPrefix  = "journal-"
	journalSuffix  = ".jsonl"
)

// ListSealedFiles lists the sealed files of the store in dir, sorted, relative to dir and with forward slashes.
func ListSealedFiles(dir string) ([]string, error) {
	names, err := listFileNames(filepath.Join(dir, callsDirectory))
	var sealed []string
	for _, name := range names {
		if isSealed(name) {
			sealed = append(sealed, path.Join(callsDirectory, name))
		}
	}
	return sealed, err
}

// HasCalls reports whether the store in dir has a journal or a sealed file.
func HasCalls(dir string) (bool, error) {
	names, err := listFileNames(filepath.Join(dir, callsDirectory))
	return len(names) > 0, err
}

// IsSealedPath reports whether name, relative to a store's directory and with forward slashes, is that of a sealed file.
func IsSealedPath(name string) bool {
	_, err := ParseKey(strings.TrimSuffix(path.Base(name), sealedSuffix))
	return path.Dir(name) == callsDirectory && isSealed(name) && err == nil
}

// IsWriterPath reports whether name, as in IsSealedPath, is that of a writer's journal, lock or temporary file.
func IsWriterPath(name string) bool {
	return strings.HasPrefix(name, callsDirectory+"/") && !IsSealedPath(name)
}

// listFileNames returns the sorted names of the journals and sealed files in dir, or nil if dir does not exist.
func listFileNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); isSealed(name) || isJournal(name) {
			names = append(names, name)
		}
	}
	return names, err
}

func isSealed(name string) bool {
	return strings.HasSuffix(name, sealedSuffix) && !strings.HasPrefix(name, ".")
}

func isJournal(name string) bool {
	return strings.HasPrefix(name, journalPrefix) && strings.HasSuffix(name, journalSuffix)
}

// syncDirectory makes the entries of dir durable. It does nothing on Windows, which has no equivalent.
func syncDirectory(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	directory, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}
