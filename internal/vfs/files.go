// Package vfs is the file system through which every reader and writer accesses files. It resolves relative paths
// against the plan's directory, hashes files, and can restrict a frozen plan to its inputs and its output directory.
package vfs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"evalsh/internal/suggest"
)

// FS reads and writes the files of one plan or prompt session.
type FS struct {
	baseDirectory    string
	policy           *AccessPolicy // nil if access is unrestricted
	accessLog        *accessLog
	writeErr         error                   // set by DisableWrites
	beforeWrite      func() error            // set by SetWriteHook
	checkReplaceable func(path string) error // set by ProtectFiles
}

// New returns an unrestricted file system that resolves relative paths against directory.
func New(directory string) *FS {
	if absolutePath, err := filepath.Abs(directory); err == nil {
		directory = absolutePath
	}
	return &FS{baseDirectory: directory, accessLog: newAccessLog(), beforeWrite: func() error { return nil }}
}

// SetWriteHook makes WriteStream and Remove call hook first, and fail with its error.
func (f *FS) SetWriteHook(hook func() error) { f.beforeWrite = hook }

// GetAbsolutePath resolves name against f's base directory. It does not check the access policy.
func (f *FS) GetAbsolutePath(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(f.baseDirectory, name)
}

// GetRelativePath returns name relative to f's base directory, with forward slashes.
func (f *FS) GetRelativePath(name string) string {
	relativePath, err := filepath.Rel(f.baseDirectory, f.GetAbsolutePath(name))
	if err != nil {
		relativePath = name // on another Windows volume
	}
	return filepath.ToSlash(relativePath)
}

// FormatPath formats the absolute path for a message: relative to the working directory if it is inside it.
func FormatPath(path string) string {
	workingDirectory := New(".")
	if IsWithin(workingDirectory.baseDirectory, path) {
		return workingDirectory.GetRelativePath(path)
	}
	return path
}

// Open opens the file name for reading. If it does not exist, the error wraps fs.ErrNotExist.
func (f *FS) Open(name string) (*os.File, error) {
	path := f.GetAbsolutePath(name)
	if err := f.policy.checkInsideRoot(path); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, f.newNotFoundError(name)
	}
	f.accessLog.recordRead(name)
	return f.policy.openFile(path)
}

// ReadFile returns the contents of the file name.
func (f *FS) ReadFile(name string) ([]byte, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// IsDir reports whether name is a directory that the access policy allows reading.
func (f *FS) IsDir(name string) bool {
	path := f.GetAbsolutePath(name)
	info, err := os.Stat(path)
	return err == nil && info.IsDir() && f.policy.isReadable(path)
}

// Exists reports whether name is a file or directory that the access policy allows reading.
func (f *FS) Exists(name string) bool {
	path := f.GetAbsolutePath(name)
	_, err := os.Stat(path)
	return err == nil && f.policy.isReadable(path)
}

// ExpandPath returns the sorted files that path denotes: the file itself, every file below a directory, or every
// match of a glob. The names are relative if path is. If there is no such file, the error wraps fs.ErrNotExist.
func (f *FS) ExpandPath(path string) ([]string, error) {
	absolutePath := f.GetAbsolutePath(path)
	base, pattern := path, "**"
	info, err := os.Stat(absolutePath)
	switch {
	case err == nil && !info.IsDir():
		return []string{path}, f.policy.checkRead(absolutePath)
	case err != nil && !strings.ContainsAny(path, "*?[{"):
		return nil, cmp.Or(f.policy.checkInsideRoot(absolutePath), f.newNotFoundError(path))
	case err != nil:
		base, pattern = doublestar.SplitPattern(filepath.ToSlash(path))
	}
	absoluteBase := f.GetAbsolutePath(base)
	if err := f.policy.checkInsideRoot(absoluteBase); err != nil {
		return nil, err
	}
	names, err := doublestar.Glob(os.DirFS(absoluteBase), pattern,
		doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	names = slices.DeleteFunc(names, isIgnoredFile)
	if len(names) == 0 {
		return nil, notFoundError(fmt.Sprintf("no file matches %s (looked in %s)", path, absoluteBase))
	}
	for i, name := range names {
		names[i] = filepath.ToSlash(filepath.Join(base, name))
		if err := f.policy.checkRead(f.GetAbsolutePath(names[i])); err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	f.accessLog.recordRead(path, names...)
	return names, nil
}

// ignoredNames are files and directories that tools generate. ExpandPath omits them.
var ignoredNames = []string{".git", ".evalsh", ".DS_Store", "Thumbs.db", "__pycache__"}

// isIgnoredFile reports whether a component of the slash-separated name is in ignoredNames.
func isIgnoredFile(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(component string) bool {
		return slices.Contains(ignoredNames, component)
	})
}

// WriteStream atomically creates or replaces the file name with the output of write, as WriteAtomic does.
func (f *FS) WriteStream(name string, write func(io.Writer) error) error {
	path := f.GetAbsolutePath(name)
	if err := cmp.Or(f.beforeWrite(), f.writeErr, f.policy.checkWrite(path)); err != nil {
		return err
	}
	err := f.checkProtectedPath(name)
	if err == nil {
		err = WriteAtomic(path, write)
	} else if hasContents(path, write) {
		err = nil
	}
	if err == nil {
		f.accessLog.recordWrite(name)
	}
	return err
}

// WriteFile is WriteStream for data that is in memory.
func (f *FS) WriteFile(name string, data []byte) error {
	return f.WriteStream(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Remove deletes the file name if WriteStream would be allowed to replace it. An absent file is not an error.
func (f *FS) Remove(name string) error {
	path := f.GetAbsolutePath(name)
	if err := cmp.Or(f.beforeWrite(), f.writeErr, f.policy.checkWrite(path), f.checkProtectedPath(name)); err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// notFoundError is an error message that wraps fs.ErrNotExist.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return fs.ErrNotExist }

// newNotFoundError reports that the file name does not exist. Without an access policy it suggests a similar name.
func (f *FS) newNotFoundError(name string) error {
	directory := filepath.Dir(f.GetAbsolutePath(name))
	var siblings []string
	if f.policy == nil {
		entries, _ := os.ReadDir(directory) // an unreadable directory yields no suggestion
		for _, entry := range entries {
			siblings = append(siblings, entry.Name())
		}
	}
	if nearest := suggest.FindNearest(filepath.Base(name), siblings); nearest != "" {
		return notFoundError(fmt.Sprintf("no file %s; did you mean %s?", name, filepath.Join(filepath.Dir(name), nearest)))
	}
	return notFoundError(fmt.Sprintf("no file %s (looked in %s); check the path", name, directory))
}
