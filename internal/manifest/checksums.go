package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// checksumList is the parsed output of sha256sum.
type checksumList struct {
	files   vfs.Hashes
	headers map[string][]string // "# input ../cases" appends "../cases" to headers["input"]
}

// parseChecksumList parses lines in the default or the --tag format of sha256sum, comments and blank lines.
func parseChecksumList(text []byte) (checksumList, error) {
	entryPattern := regexp.MustCompile(`^(?:(\\)?([[:xdigit:]]{64}) [ *]?(.+)|SHA256 \((.+)\) = ([[:xdigit:]]{64}))$`)
	list := checksumList{files: vfs.Hashes{}, headers: map[string][]string{}}
	normalized := strings.TrimPrefix(string(vfs.NormalizeLineEndings(text)), "\uFEFF")
	for index, line := range strings.Split(normalized, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if comment, isComment := strings.CutPrefix(line, "#"); isComment {
			name, value, _ := strings.Cut(strings.TrimPrefix(comment, " "), " ")
			list.headers[name] = append(list.headers[name], value)
			continue
		}
		match := entryPattern.FindStringSubmatch(line)
		if match == nil {
			return list, fmt.Errorf("line %d is not a SHA-256 hash followed by a path", index+1)
		}
		name := match[3] + match[4]
		hash := strings.ToLower(match[2] + match[5])
		if isEscaped := match[1] != ""; isEscaped {
			name = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(name)
		}
		if previous, isListed := list.files[name]; isListed && previous != hash {
			return list, fmt.Errorf("line %d lists %s again with a different hash", index+1, name)
		}
		list.files[name] = hash
	}
	if len(list.files) == 0 {
		return list, errors.New("the checksum list contains no file, expected at least one")
	}
	return list, nil
}

// VerifyChecksums checks the files of the sha256sum list at listPath, and returns their hashes by listed name.
// Names are resolved against baseDirectory, or the list's directory if that is empty. The error lists the files
// that are missing or differ.
func VerifyChecksums(files *vfs.FS, listPath, baseDirectory string) (vfs.Hashes, error) {
	text, err := files.ReadFile(listPath)
	if err != nil {
		return nil, err
	}
	list, err := parseChecksumList(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", listPath, err)
	}
	expected, actual := vfs.Hashes{}, vfs.Hashes{}
	for _, name := range slices.Sorted(maps.Keys(list.files)) {
		path := filepath.Join(cmp.Or(baseDirectory, filepath.Dir(listPath)), name)
		expected[path] = list.files[name]
		actual[path], err = files.HashFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := textfmt.NewListError("files do not match the hashes in "+listPath, files.DescribeDifferences(expected, actual)); err != nil {
		return nil, err
	}
	return list.files, nil
}
