package vfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"evalsh/internal/digest"
)

// Hashes maps slash-separated paths, relative to a directory, to the SHA-256 digests of their files in hexadecimal.
type Hashes map[string]string

// HashPaths hashes the files that ExpandPath returns for paths. It omits paths that do not exist, and names for
// which isExcluded returns true. isExcluded may be nil.
func (f *FS) HashPaths(paths []string, isExcluded func(name string) bool) (Hashes, error) {
	hashes := Hashes{}
	for _, path := range paths {
		names, err := f.ExpandPath(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, name := range names {
			name = f.GetRelativePath(name)
			if hashes[name] != "" || isExcluded != nil && isExcluded(name) {
				continue
			}
			hashes[name], err = f.HashFile(name)
			if err != nil {
				return nil, err
			}
		}
	}
	return hashes, nil
}

// HashFile returns the SHA-256 digest of the regular file name in hexadecimal.
func (f *FS) HashFile(name string) (string, error) {
	if info, err := os.Stat(f.GetAbsolutePath(name)); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("cannot hash %s: it is not a regular file; if it is a symbolic link to a directory, list that directory", name)
	}
	file, err := f.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digest.ReadHex(file)
}

// DescribeChanges returns one message for each file of expected that is missing or has another hash.
func (f *FS) DescribeChanges(expected Hashes) ([]string, error) {
	actual, err := f.HashPaths(slices.Collect(maps.Keys(expected)), nil)
	if err != nil {
		return nil, err
	}
	return f.DescribeDifferences(expected, actual), nil
}

// DescribeDifferences returns one message for each name whose hash differs between expected and actual, by name.
func (f *FS) DescribeDifferences(expected, actual Hashes) (messages []string) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(expected)), maps.Keys(actual))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if expected[name] == actual[name] {
			continue
		}
		difference := "has changed"
		switch {
		case actual[name] == "":
			difference = "is missing"
		case expected[name] == "":
			difference = "was added"
		case f.differsOnlyInLineEndings(name, expected[name]):
			difference = `differs only in its line endings (CRLF and LF); add "* -text" to .gitattributes and check it out again`
		}
		messages = append(messages, FormatPath(f.GetAbsolutePath(name))+" "+difference)
	}
	return messages
}

// differsOnlyInLineEndings reports whether the file name has expectedHash after conversion to LF or to CRLF.
func (f *FS) differsOnlyInLineEndings(name, expectedHash string) bool {
	data, err := f.ReadFile(name)
	if err != nil {
		return false
	}
	withLF := NormalizeLineEndings(data)
	withCRLF := bytes.ReplaceAll(withLF, []byte("\n"), []byte("\r\n"))
	return digest.ComputeHex(withLF) == expectedHash || digest.ComputeHex(withCRLF) == expectedHash
}

// NormalizeLineEndings returns a copy of data with each CRLF replaced by LF.
func NormalizeLineEndings(data []byte) []byte {
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}
