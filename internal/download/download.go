// Package download fetches https:// and hf:// files into a content-addressed cache.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/vfs"
)

// ErrNotCached is returned for an offline request whose file the cache lacks.
var ErrNotCached = errors.New("is not in the download cache, or has changed there")

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Request specifies one file.
type Request struct {
	URL       string
	SHA256    string  // the expected digest; if empty, the first download of URL is reused
	MaxSizeMB float64 // in units of 10^6 bytes
	IsOffline bool
	// ReportProgress receives the number of bytes so far, and the total or -1. It must not be nil.
	ReportProgress func(size, totalSize int64)
}

// File is a cached file.
type File struct {
	Name         string // DIGEST/FILE, relative to the cache
	SHA256       string
	IsDownloaded bool // false if the cache already had it
}

// FetchFile returns the requested file in cache, and downloads it first unless it is there with the right digest.
// After an error, the cache contains no part of the file. Several processes may use one cache.
func FetchFile(ctx context.Context, cache *vfs.FS, request Request) (File, error) {
	request.SHA256 = strings.ToLower(request.SHA256)
	source, err := resolveURL(request.URL)
	switch {
	case err != nil:
		return File{}, err
	case request.SHA256 != "" && !digestPattern.MatchString(request.SHA256):
		return File{}, fmt.Errorf("sha256: got %q, expected 64 hexadecimal digits", request.SHA256)
	case !(request.MaxSizeMB > 0):
		return File{}, fmt.Errorf("max_size_mb: got %v, expected more than 0", request.MaxSizeMB)
	}
	indexName := path.Join("urls", digest.ComputeHex(source.String()))
	indexedDigest, _ := cache.ReadFile(indexName) // absent before the first download
	if file := newFile(source, cmp.Or(request.SHA256, string(indexedDigest))); isCached(cache, file) {
		return file, nil
	}
	if request.IsOffline {
		return File{}, fmt.Errorf("%s %w", formatURL(source), ErrNotCached)
	}
	file, err := downloadToCache(ctx, cache.GetAbsolutePath("."), source, request)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", formatURL(source), cmp.Or(context.Cause(ctx), err))
	}
	if request.SHA256 == "" {
		err = cache.WriteFile(indexName, []byte(file.SHA256))
	}
	return file, err
}

func newFile(source *url.URL, hexDigest string) File {
	return File{Name: path.Join(hexDigest, getFileName(source)), SHA256: hexDigest}
}

func isCached(cache *vfs.FS, file File) bool {
	if !digestPattern.MatchString(file.SHA256) {
		return false
	}
	contents, err := cache.Open(file.Name)
	if err != nil {
		return false
	}
	defer contents.Close()
	actual, err := digest.ReadHex(contents)
	return err == nil && actual == file.SHA256
}

func downloadToCache(ctx context.Context, cacheDirectory string, source *url.URL, request Request) (File, error) {
	if err := os.MkdirAll(cacheDirectory, 0o777); err != nil {
		return File{}, err
	}
	tempDirectory, err := os.MkdirTemp(cacheDirectory, "partial-")
	if err != nil {
		return File{}, err
	}
	defer os.RemoveAll(tempDirectory)
	tempFile, err := os.Create(filepath.Join(tempDirectory, "file"))
	if err != nil {
		return File{}, err
	}
	defer tempFile.Close()
	if err := (&transfer{Request: request, source: source, file: tempFile}).copyWithRetries(ctx); err != nil {
		return File{}, err
	}
	actual, err := digest.ReadHex(tempFile) // WriteAt left the offset at 0
	if err := errors.Join(err, tempFile.Close()); err != nil {
		return File{}, err
	}
	if request.SHA256 != "" && actual != request.SHA256 {
		return File{}, fmt.Errorf("sha256: got %s, expected %s; check the URL and its revision", actual, request.SHA256)
	}
	file := newFile(source, actual)
	file.IsDownloaded = true
	if err := os.MkdirAll(filepath.Join(cacheDirectory, actual), 0o777); err != nil {
		return File{}, err
	}
	return file, os.Rename(tempFile.Name(), filepath.Join(cacheDirectory, file.Name))
}
