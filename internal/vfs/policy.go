package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// AccessPolicy restricts an FS to a set of readable files and one writable directory. Its methods take absolute
// paths. A nil *AccessPolicy passes every check.
type AccessPolicy struct {
	writableDirectory string
	root              *os.Root        // if not nil, the directory that contains every readable file
	readablePaths     map[string]bool // files and their ancestors; nil allows every path inside root
}

// NewConfined returns a read-only file system for directory that cannot read outside root, even through a symbolic
// link. If root is nil, it is equivalent to New.
func NewConfined(root *os.Root, directory string) *FS {
	f := New(directory)
	if root != nil {
		f.policy = &AccessPolicy{root: root}
	}
	return f
}

// ApplyPolicy denies every read and write until the returned policy allows it. If root is not nil, only the writable
// directory can be read outside root, even through a symbolic link.
func (f *FS) ApplyPolicy(root *os.Root) *AccessPolicy {
	f.policy = &AccessPolicy{root: root, readablePaths: map[string]bool{}}
	return f.policy
}

// ClearPolicy reverts ApplyPolicy and ProtectFiles.
func (f *FS) ClearPolicy() {
	f.policy = nil
	f.checkReplaceable = nil
}

// DisableWrites makes every write fail with cause. A nil cause enables writes again.
func (f *FS) DisableWrites(cause error) { f.writeErr = cause }

// CheckWritable returns the cause last passed to DisableWrites, or nil.
func (f *FS) CheckWritable() error { return f.writeErr }

// AllowReading makes the file at path, and its ancestor directories, readable.
func (p *AccessPolicy) AllowReading(path string) {
	p.readablePaths[path] = true
	for filepath.Dir(path) != path {
		path = filepath.Dir(path)
		p.readablePaths[path] = true
	}
}

// AllowWriting makes every path inside directory readable and writable, in place of the previous such directory.
func (p *AccessPolicy) AllowWriting(directory string) { p.writableDirectory = directory }

// IsWithin reports whether path is directory or a descendant of it. The comparison is lexical.
func IsWithin(directory, path string) bool {
	relativePath, err := filepath.Rel(directory, path)
	return err == nil && filepath.IsLocal(relativePath)
}

func (p *AccessPolicy) isReadable(path string) bool { return p.checkRead(path) == nil }

func (p *AccessPolicy) isWritable(path string) bool {
	return p == nil || p.writableDirectory != "" && IsWithin(p.writableDirectory, path)
}

// checkInsideRoot returns an error if path resolves outside p.root, whether or not it exists.
func (p *AccessPolicy) checkInsideRoot(path string) error {
	if p.isWritable(path) || p.root == nil {
		return nil
	}
	relativePath, err := filepath.Rel(p.root.Name(), path)
	if err == nil {
		_, err = p.root.Stat(relativePath)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("%s is not inside the plan's repository, %s, which is the only directory that verify reads (%w)", path, p.root.Name(), err)
}

func (p *AccessPolicy) checkRead(path string) error {
	if err := p.checkInsideRoot(path); err != nil {
		return err
	}
	if p.isWritable(path) || p.readablePaths == nil || p.readablePaths[path] {
		return nil
	}
	return fmt.Errorf("a frozen plan cannot read %s, which is not one of its inputs; list it in plan(inputs = [...]) and freeze again, or declare it with observed()", path)
}

func (p *AccessPolicy) checkWrite(path string) error {
	if p.isWritable(path) {
		return nil
	}
	return fmt.Errorf("a frozen plan cannot write %s; write to out(%q)", path, filepath.Base(path))
}

// openFile opens path for reading if p allows it.
func (p *AccessPolicy) openFile(path string) (*os.File, error) {
	if err := p.checkRead(path); err != nil {
		return nil, err
	}
	if p.isWritable(path) || p.root == nil {
		return os.Open(path)
	}
	relativePath, err := filepath.Rel(p.root.Name(), path)
	if err != nil {
		return nil, err
	}
	return p.root.Open(relativePath)
}
