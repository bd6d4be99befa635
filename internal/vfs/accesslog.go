package vfs

import (
	"maps"
	"slices"
	"sync"
)

// accessLog records the paths that an FS has read and written, as its callers passed them.
// It is safe for concurrent use.
type accessLog struct {
	mutex        sync.Mutex
	readPaths    map[string]bool // false for a file that was reached only by expanding a directory or glob
	writtenPaths map[string]bool
}

func newAccessLog() *accessLog {
	return &accessLog{readPaths: map[string]bool{}, writtenPaths: map[string]bool{}}
}

// recordRead records path as read. If path is a directory or glob, expandedNames are the files that it matched.
func (l *accessLog) recordRead(path string, expandedNames ...string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, isKnown := l.readPaths[path]; !isKnown || len(expandedNames) > 0 {
		l.readPaths[path] = true
	}
	for _, name := range expandedNames {
		if !l.readPaths[name] {
			l.readPaths[name] = false
		}
	}
}

func (l *accessLog) recordWrite(path string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.writtenPaths[path] = true
}

func (l *accessLog) hasWritten(path string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.writtenPaths[path]
}

// ListAccessed returns the files, directories and globs that f has read, and the files that it has written, both
// sorted. A file that was reached only through a directory or glob is not listed separately.
func (f *FS) ListAccessed() (readPaths, writtenPaths []string) {
	f.accessLog.mutex.Lock()
	defer f.accessLog.mutex.Unlock()
	for path, isExplicit := range f.accessLog.readPaths {
		if isExplicit {
			readPaths = append(readPaths, path)
		}
	}
	slices.Sort(readPaths)
	return readPaths, slices.Sorted(maps.Keys(f.accessLog.writtenPaths))
}
