package vfs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// WriteAtomic creates or replaces the file at path with the output of write, and creates its parent directories.
// It follows a symbolic link and preserves the permissions of an existing file. Readers see either the old contents
// or the complete new contents, even after a crash.
func WriteAtomic(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	directory, name := filepath.Split(path)
	if err := os.MkdirAll(filepath.Clean(directory), 0o777); err != nil {
		return err
	}
	permissions := os.FileMode(0o666)
	if existing, err := os.Stat(path); err == nil {
		if !existing.Mode().IsRegular() {
			return fmt.Errorf("cannot write %s: it exists and is not a regular file", path)
		}
		permissions = existing.Mode().Perm()
	}
	tempFile, err := os.OpenFile(directory+"."+name+"."+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	defer os.Remove(tempFile.Name())
	err = write(tempFile)
	if err == nil {
		err = tempFile.Sync()
	}
	if err := errors.Join(err, tempFile.Close()); err != nil {
		return err
	}
	return os.Rename(tempFile.Name(), path)
}
