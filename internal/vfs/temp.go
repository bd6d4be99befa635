package vfs

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
)

// CreateTempFile returns a temporary file that the operating system deletes when it is closed or garbage-collected.
func CreateTempFile() (*os.File, error) {
	name := filepath.Join(os.TempDir(), "evalsh-"+rand.Text())
	flags := os.O_RDWR | os.O_CREATE | os.O_EXCL
	if runtime.GOOS == "windows" {
		const deleteOnClose = 0x04000000
		return os.OpenFile(name, flags|deleteOnClose, 0o600)
	}
	file, err := os.OpenFile(name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return file, os.Remove(name)
}
