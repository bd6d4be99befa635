package runlog

import (
	"os"

	"evalsh/internal/vfs"
)

// GetScratchDirectory returns the absolute path of .evalsh in the working directory, which contains the files that
// belong to no study's store.
func GetScratchDirectory() string { return vfs.New(".").GetAbsolutePath(".evalsh") }

// InitScratchDirectory creates the scratch directory with a .gitignore if the absolute path is inside it.
func InitScratchDirectory(path string) error {
	scratch := vfs.New(GetScratchDirectory())
	if !vfs.IsWithin(GetScratchDirectory(), path) || scratch.Exists(".gitignore") {
		return nil
	}
	return scratch.WriteFile(".gitignore", []byte("*\n"))
}

// CreateDirectory creates the directory at the absolute path and its parents, after InitScratchDirectory.
func CreateDirectory(path string) error {
	if err := InitScratchDirectory(path); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o777)
}
