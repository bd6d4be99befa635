package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// formatVersion is the format of eligibility.json, key.json and audit-key.json.
const formatVersion = 1

// rulesVersion is the "rules" setting of eligibility.json and key.json. A file without it was written under version 1, which
// marks each redaction and excludes a run for any mention of a forbidden directory.
const rulesVersion = 2

// Directory is the output directory of a review step. Its files contain no timestamp and no absolute path, so
// repeating the step reproduces them byte for byte.
type Directory struct {
	Files *vfs.FS
	Dir   string
}

func (f Directory) joinPath(name string) string { return filepath.Join(f.Dir, name) }

// readFile returns the content of the file name, or nil if it does not exist.
func (f Directory) readFile(name string) ([]byte, error) {
	if !f.Files.Exists(f.joinPath(name)) {
		return nil, nil
	}
	return f.Files.ReadFile(f.joinPath(name))
}

// hasFirstRules reports whether the write-once file name exists and was written under version 1 of the rules, which
// then still apply.
func (f Directory) hasFirstRules(name string) bool {
	var stored struct{ Settings struct{ Rules int } }
	data, _ := f.readFile(name) // writeOnce reports a read error
	return json.Unmarshal(data, &stored) == nil && stored.Settings.Rules == 0
}

// addRulesVersion returns the settings of the write-once file name, with the version of its rules.
func (f Directory) addRulesVersion(name string, settings map[string]any) map[string]any {
	if !f.hasFirstRules(name) {
		settings["rules"] = rulesVersion
	}
	return settings
}

// writeIfChanged writes data to the file name, unless the file already has that content.
func (f Directory) writeIfChanged(name string, data []byte) error {
	if old, err := f.readFile(name); err != nil || old != nil && bytes.Equal(old, data) {
		return err
	}
	return f.Files.WriteFile(f.joinPath(name), data)
}

// lineMismatch is the first line at which a write-once file differs from its recomputed content.
type lineMismatch struct {
	path             string
	line             int
	stored, computed string
}

// writeOnce writes data to the file name if it does not exist. An existing file is never modified; the result is its first
// difference from data, or nil.
func (f Directory) writeOnce(name string, data []byte) (*lineMismatch, error) {
	old, err := f.readFile(name)
	if err != nil {
		return nil, err
	} else if old == nil {
		return nil, f.Files.WriteFile(f.joinPath(name), data)
	}
	storedLines := splitLines(old)
	computedLines := splitLines(data)
	for i := range max(len(storedLines), len(computedLines)) {
		if a, b := getLine(storedLines, i), getLine(computedLines, i); a != b {
			return &lineMismatch{f.joinPath(name), i + 1, textfmt.TruncateLine(a, 300), textfmt.TruncateLine(b, 300)}, nil
		}
	}
	return nil, nil
}

func splitLines(data []byte) []string {
	return strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n")
}

func getLine(lines []string, i int) string {
	if i < len(lines) {
		return lines[i]
	}
	return ""
}

// writeOnceJSON is writeOnce for a JSON file of settings and entries. Each entry is on a separate line, so that a
// mismatch identifies it.
func writeOnceJSON[T any](f Directory, name string, settings map[string]any, list string, entries []T) (*lineMismatch, error) {
	var stored struct{ Format int }
	if old, _ := f.readFile(name); json.Unmarshal(old, &stored) == nil && stored.Format > formatVersion { // writeOnce reports a read error
		return nil, fmt.Errorf("%s: got format %d, expected at most %d; upgrade evalsh", f.joinPath(name), stored.Format, formatVersion)
	}
	lines := make([]string, len(entries))
	for i, entry := range entries {
		lines[i] = "\n" + encodeJSON(entry)
	}
	return f.writeOnce(name, fmt.Appendf(nil, "{\"format\":%d,\"settings\":%s,%q:[%s\n]}\n", formatVersion, encodeJSON(settings), list, strings.Join(lines, ",")))
}

func encodeJSON(value any) string {
	data, _ := json.Marshal(value) // callers pass only strings, integers, bools and containers of them
	return string(data)
}

// computeShuffleKey returns a sort key derived from seed and parts. Sorting by it is a shuffle that is identical on every machine
// and in every release.
func computeShuffleKey(seed uint64, parts ...any) string {
	return digest.ComputeHex(encodeJSON(append(parts, seed)))
}

// escapeFileName escapes a case or arm name to a single path component that is valid on every operating system.
func escapeFileName(name string) string {
	const maxLength = 120
	escaped := url.QueryEscape(name)
	if strings.HasPrefix(escaped, ".") {
		escaped = "%2E" + escaped[1:]
	}
	if escaped == "" || len(escaped) > maxLength {
		return escaped[:min(len(escaped), maxLength)] + "-" + digest.ComputeHex(name)[:8]
	}
	return escaped
}
