package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Limits on the files that ListChangedFiles returns.
const (
	maxFileBytes  = 1 << 20
	maxTotalBytes = 8 << 20
	maxFileCount  = 10_000
)

// The subdirectories of every Workspace.
const (
	workingDirectory = "work"
	homeDirectory    = "home"
	tempDirectory    = "tmp"
)

// File is an input or output file of a program. The JSON names are part of the store's format.
type File struct {
	Path         string `json:"path"` // relative, with forward slashes
	Data         []byte `json:"data,omitempty"`
	IsExecutable bool   `json:"executable,omitempty"`
	IsChanged    bool   `json:"changed,omitempty"` // an input file that the program modified
	IsOmitted    bool   `json:"omitted,omitempty"` // an output file that is unreadable or exceeds a limit, so Data is nil
}

func (f File) validatePath() error {
	if !filepath.IsLocal(filepath.FromSlash(f.Path)) {
		return fmt.Errorf("file: got path %q, expected a relative path inside the directory", f.Path)
	}
	return nil
}

func (f File) getMode() fs.FileMode {
	if f.IsExecutable || bytes.HasPrefix(f.Data, []byte("#!")) {
		return 0o700
	}
	return 0o600
}

// fileWriteLock is acquired in shared mode to write files, and exclusively by startCommandExclusively.
var fileWriteLock sync.RWMutex

// Workspace is a Sandbox without isolation: a temporary directory tree with its own home directory. It separates runs
// from each other and from the user's configuration, and is not a security boundary.
type Workspace struct {
	root       string
	inputFiles []File
}

// New creates a workspace whose working directory contains inputFiles. The caller must call Close.
func New(inputFiles []File) (*Workspace, error) {
	root, err := os.MkdirTemp("", "run")
	if err != nil {
		return nil, err
	}
	w := &Workspace{root: root, inputFiles: inputFiles}
	err = errors.Join(w.CreateDirectory(workingDirectory, inputFiles), w.CreateDirectory(homeDirectory, nil), w.CreateDirectory(tempDirectory, nil))
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// GetPath returns the path of a subdirectory of w.
func (w *Workspace) GetPath(directory string) string { return filepath.Join(w.root, directory) }

// CreateDirectory creates a subdirectory of w that contains files, whose paths must be local. A file
// that starts with "#!" is made executable.
func (w *Workspace) CreateDirectory(directory string, files []File) error {
	fileWriteLock.RLock()
	defer fileWriteLock.RUnlock()
	if err := os.Mkdir(w.GetPath(directory), 0o700); err != nil {
		return err
	}
	for _, f := range files {
		if err := f.validatePath(); err != nil {
			return err
		}
		name := filepath.Join(w.GetPath(directory), filepath.FromSlash(f.Path))
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, f.Data, f.getMode())); err != nil {
			return err
		}
	}
	return nil
}

// Close deletes w's directories, except files that the program made undeletable.
func (w *Workspace) Close() { _ = os.RemoveAll(w.root) }

// ListChangedFiles implements Sandbox. It follows no symbolic link, so it reads nothing outside that directory.
func (w *Workspace) ListChangedFiles() []File {
	inputsByPath := make(map[string][]byte, len(w.inputFiles))
	for _, f := range w.inputFiles {
		inputsByPath[f.Path] = f.Data
	}
	root, err := os.OpenRoot(w.root)
	if err != nil {
		return nil // the program removed the file
	}
	defer root.Close()
	work, _ := fs.Sub(root.FS(), workingDirectory)
	var files []File
	remainingBytes := int64(maxTotalBytes)
	_ = fs.WalkDir(work, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(files) == maxFileCount:
			return fs.SkipAll
		case err != nil || (entry.IsDir() && entry.Name() == ".git"):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		inputData, isInput := inputsByPath[name]
		limit := min(maxFileBytes, remainingBytes)
		data, ok := readLimitedFile(work, name, max(limit, int64(len(inputData))))
		if ok && isInput && bytes.Equal(data, inputData) {
			return nil
		}
		f := File{Path: name, IsChanged: isInput, IsOmitted: !ok || int64(len(data)) > limit}
		if !f.IsOmitted {
			f.Data = data
			remainingBytes -= int64(len(data))
		}
		files = append(files, f)
		return nil
	})
	return files
}

// readLimitedFile returns false if the file is unreadable or has more than limit bytes.
func readLimitedFile(fsys fs.FS, name string, limit int64) ([]byte, bool) {
	if info, err := fs.Stat(fsys, name); err != nil || info.Size() > limit {
		return nil, false
	}
	data, err := fs.ReadFile(fsys, name)
	return data, err == nil
}
