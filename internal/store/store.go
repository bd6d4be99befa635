package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"evalsh/internal/parallel"
)

// Store reads a directory of recorded calls, as of the last RefreshIndex. Only an index is in memory.
// It is safe for concurrent use between refreshes.
type Store struct {
	directory    string
	files        map[string]*storeFile
	indexEntries []*IndexEntry // in the order of loading, so that floating-point sums are deterministic
	indexByKey   map[Key]*IndexEntry
	cache        groupCache
	indexedTime  time.Time // the directory's modification time at the last refresh, or zero if it is inconclusive
}

// storeFile is a sealed file or a journal.
type storeFile struct {
	path           string
	info           fs.FileInfo
	cache          *groupCache // of its store
	journalEntries []*Entry    // retained, because its writer may seal and delete it at any time
}

// New returns the store in dir, which need not exist. It does not access the file system.
func New(dir string) *Store {
	s := &Store{directory: filepath.Join(dir, callsDirectory)}
	s.resetIndex()
	return s
}

func (s *Store) resetIndex() {
	s.files = map[string]*storeFile{}
	s.indexEntries = nil
	s.indexByKey = map[Key]*IndexEntry{}
}

// RefreshIndex indexes the files written since the last call. It returns an error if a sealed file does not match its
// digest.
func (s *Store) RefreshIndex(ctx context.Context) (err error) {
	modificationTime := s.getModificationTime()
	s.indexedTime = time.Time{}
	// Another process may seal a journal between the listing and the read.
	for range 10 {
		err = s.indexNewFiles(ctx)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil && !s.HasJournal() && time.Since(modificationTime) > timestampResolution {
		s.indexedTime = modificationTime
	}
	return err
}

// timestampResolution bounds the interval in which two changes to a directory may get equal modification times.
const timestampResolution = 20 * time.Millisecond

// MayHaveChanged reports, in constant time, whether files may have been added, extended or removed since RefreshIndex.
func (s *Store) MayHaveChanged() bool {
	return s.indexedTime.IsZero() || !s.indexedTime.Equal(s.getModificationTime())
}

// getModificationTime returns the modification time of the store's directory, or zero if it cannot be read.
func (s *Store) getModificationTime() time.Time {
	info, err := os.Stat(s.directory)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (s *Store) indexNewFiles(ctx context.Context) error {
	unread, err := s.listUnreadFiles()
	if err != nil {
		return err
	}
	indexEntries := make([][]*IndexEntry, len(unread))
	err = parallel.RunTasks(ctx, len(unread), func(i int) (err error) {
		indexEntries[i], err = unread[i].loadIndexEntries()
		return err
	})
	if err != nil {
		return err
	}
	for i, f := range unread {
		s.files[f.path] = f
		for _, indexEntry := range indexEntries[i] {
			s.addIndexEntry(indexEntry)
		}
	}
	return nil
}

// listUnreadFiles returns the files that the index lacks. If an indexed file has changed or been deleted, it resets the index
// and returns all files.
func (s *Store) listUnreadFiles() ([]*storeFile, error) {
	names, err := listFileNames(s.directory)
	if err != nil {
		return nil, err
	}
	var all, unread []*storeFile
	for _, name := range names {
		f := &storeFile{path: filepath.Join(s.directory, name), cache: &s.cache}
		if f.info, err = os.Lstat(f.path); err != nil {
			return nil, err
		}
		if !f.info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file; replace it with a copy of the file", f.path)
		}
		all = append(all, f)
		old := s.files[f.path]
		if old == nil || old.info.Size() != f.info.Size() || !old.info.ModTime().Equal(f.info.ModTime()) {
			unread = append(unread, f)
		}
	}
	if len(all)-len(unread) < len(s.files) {
		s.resetIndex()
		return all, nil
	}
	return unread, nil
}

func (f *storeFile) loadIndexEntries() (indexEntries []*IndexEntry, err error) {
	indexRows := func(start int, entries []*Entry) error {
		block := make([]IndexEntry, len(entries))
		for i := range entries {
			if block[i], err = newIndexEntry(entries[i], f, start+i); err != nil {
				return fmt.Errorf("%s: row %d: %w", f.path, start+i+1, err)
			}
			indexEntries = append(indexEntries, &block[i])
		}
		return nil
	}
	if f.isJournal() {
		if f.journalEntries, err = readJournal(f.path); err != nil {
			return nil, err
		}
		err = indexRows(0, f.journalEntries)
		return indexEntries, err
	}
	if err := verifyDigest(f.path); err != nil {
		return nil, err
	}
	err = readSealedFile(f.path, getIndexSetters(), func(int, int) bool { return true }, indexRows)
	return indexEntries, err
}

func (f *storeFile) isJournal() bool { return isJournal(f.info.Name()) }

// HasJournal reports whether the index includes a journal.
func (s *Store) HasJournal() bool {
	for _, f := range s.files {
		if f.isJournal() {
			return true
		}
	}
	return false
}

// FetchEntries calls visit with each position in indexEntries and the reply fields of its entry, concurrently and in
// any order. It reads each row group at most once. visit must not modify the entry.
func FetchEntries(ctx context.Context, indexEntries []*IndexEntry, visit func(i int, e *Entry) error) error {
	var files []*storeFile
	positionsByFile := map[*storeFile][]int{}
	for i, indexEntry := range indexEntries {
		if positionsByFile[indexEntry.file] == nil {
			files = append(files, indexEntry.file)
		}
		positionsByFile[indexEntry.file] = append(positionsByFile[indexEntry.file], i)
	}
	return parallel.RunTasks(ctx, len(files), func(k int) error {
		f := files[k]
		positions := positionsByFile[f]
		slices.SortFunc(positions, func(i, j int) int { return cmp.Compare(indexEntries[i].row, indexEntries[j].row) })
		containsNext := func(_, end int) bool { return len(positions) > 0 && indexEntries[positions[0]].row < end }
		visitRows := func(start int, entries []*Entry) error {
			for ; containsNext(start, start+len(entries)); positions = positions[1:] {
				if err := visit(positions[0], entries[indexEntries[positions[0]].row-start]); err != nil {
					return err
				}
			}
			return nil
		}
		if f.isJournal() {
			return visitRows(0, f.journalEntries)
		}
		for len(positions) > 0 {
			group, isCached := f.cache.findGroup(indexEntries[positions[0]])
			if !isCached {
				break
			}
			if err := visitRows(group.startRow, group.entries); err != nil {
				return err
			}
		}
		if len(positions) == 0 {
			return nil
		}
		return readSealedFile(f.path, getReplySetters(), containsNext, func(start int, entries []*Entry) error {
			if len(indexEntries) < len(entries) { // later jobs are likely to request the rest
				f.cache.addGroup(cachedGroup{f, start, entries})
			}
			return visitRows(start, entries)
		})
	})
}
