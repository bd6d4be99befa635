package arms

import (
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"evalsh/internal/model"
	"evalsh/internal/template"
	"evalsh/internal/transcript"
	"evalsh/internal/vfs"
)

// maxFileBytes limits the total size of the files under one path.
const maxFileBytes = 256 << 20

// fileCache reads the files that arms reference, and retains those of the current and the previous case.
type fileCache struct {
	fs                          *vfs.FS
	storeDirectory              string // the directory of recorded calls
	currentFiles, previousFiles map[string][]model.File
}

// ReadFiles returns the files of paths, as they are copied into a working directory. storeDirectory contains the
// recorded calls, which no path may include.
func ReadFiles(fs *vfs.FS, storeDirectory string, paths []string) (allFiles []model.File, err error) {
	cache := fileCache{fs: fs, storeDirectory: storeDirectory}
	for _, name := range paths {
		files, err := cache.readFiles(name)
		if err != nil {
			return nil, err
		}
		allFiles = append(allFiles, files...)
	}
	return allFiles, nil
}

// evictUnusedFiles starts a new case, and evicts the files that the case before it did not read.
func (cache *fileCache) evictUnusedFiles() {
	cache.previousFiles = cache.currentFiles
	cache.currentFiles = nil
}

// readCachedFiles is readFiles through the cache.
func (cache *fileCache) readCachedFiles(name string) (files []model.File, err error) {
	files = cache.currentFiles[name]
	if files != nil {
		return files, nil
	}
	files = cache.previousFiles[name]
	if files == nil {
		files, err = cache.readFiles(name)
		if err != nil {
			return nil, err
		}
	}
	if cache.currentFiles == nil {
		cache.currentFiles = map[string][]model.File{}
	}
	cache.currentFiles[name] = files
	return files, nil
}

func (cache *fileCache) readPaths(paths []template.Template, v caseValues) (allFiles []model.File, err error) {
	for _, t := range paths {
		files, err := cache.readCachedFiles(t.FillValues(v.getValue))
		if err != nil {
			return nil, err
		}
		allFiles = append(allFiles, files...)
	}
	return allFiles, nil
}

func (cache *fileCache) readImages(paths []template.Template, v caseValues) ([]transcript.Image, error) {
	files, err := cache.readPaths(paths, v)
	var images []transcript.Image
	for _, file := range files {
		image, err := transcript.NewImage(file.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		images = append(images, image)
	}
	return images, err
}

// readFiles returns the files of the directory name with their relative paths, or the files that match name with
// their base names. It returns an error if name contains the store or exceeds maxFileBytes.
func (cache *fileCache) readFiles(name string) ([]model.File, error) {
	fs := cache.fs
	if name == "" {
		return nil, errors.New("path: got an empty string, expected a file or directory")
	}
	store, err := filepath.Rel(fs.GetAbsolutePath(name), cache.storeDirectory)
	if err == nil && filepath.IsLocal(store) && !strings.Contains(store, ".evalsh") {
		return nil, fmt.Errorf("%s contains the store, so it would differ on every run and show the agent earlier answers; pass a subdirectory, or move the store with --store", name)
	}
	names, err := fs.ExpandPath(name)
	if err != nil {
		return nil, err
	}
	files := make([]model.File, len(names))
	remainingBytes := int64(maxFileBytes)
	isDirectory := fs.IsDir(name)
	for i, filePath := range names {
		files[i], err = readFile(fs, filePath, remainingBytes)
		if err != nil {
			return nil, err
		}
		remainingBytes -= int64(len(files[i].Data))
		if remainingBytes < 0 {
			return nil, fmt.Errorf("%s: got over %d MiB of files, expected at most that; pass fewer files", name, maxFileBytes>>20)
		}
		if isDirectory {
			relativePath, err := filepath.Rel(name, filePath)
			if err != nil {
				return nil, err
			}
			files[i].Path = filepath.ToSlash(relativePath)
		}
	}
	return files, nil
}

func readFile(fs *vfs.FS, name string, remainingBytes int64) (model.File, error) {
	file, err := fs.Open(name)
	if err != nil {
		return model.File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return model.File{}, err
	}
	data, err := io.ReadAll(io.LimitReader(file, remainingBytes+1))
	return model.File{Path: path.Base(filepath.ToSlash(name)), Data: data, IsExecutable: info.Mode()&0o100 != 0}, err
}
