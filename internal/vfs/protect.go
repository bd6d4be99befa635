package vfs

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
)

// ProtectFiles makes WriteStream and Remove fail for each absolute path for which checkReplaceable returns an error.
// Writing the bytes that the file already contains is allowed, and so is replacing a file that f wrote.
func (f *FS) ProtectFiles(checkReplaceable func(path string) error) {
	f.checkReplaceable = checkReplaceable
}

// checkProtectedPath returns an error if ProtectFiles forbids changing the file name.
func (f *FS) checkProtectedPath(name string) error {
	if f.checkReplaceable == nil || f.accessLog.hasWritten(name) {
		return nil
	}
	return f.checkReplaceable(f.GetAbsolutePath(name))
}

// hasContents reports whether the file at path contains exactly the bytes that write produces.
func hasContents(path string, write func(io.Writer) error) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	existing, proposed := sha256.New(), sha256.New()
	_, err = io.Copy(existing, file)
	return err == nil && write(proposed) == nil && bytes.Equal(existing.Sum(nil), proposed.Sum(nil))
}
