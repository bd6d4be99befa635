// Package manifest hashes the files of a frozen plan, formats and parses their list, and detects changes to them.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/digest"
	"evalsh/internal/vfs"
)

// BuiltinsVersion is incremented whenever a builtin returns a different result for the same input.
const BuiltinsVersion = 2

const formatVersion = "1"

// The names of the "# NAME VALUE" header lines.
const (
	headerFormat   = "evalsh-manifest"
	headerBuiltins = "evalsh-builtins"
	headerStore    = "store"
	headerCalls    = "calls"
	headerInput    = "input"
	headerParam    = "param"
	headerPath     = "param-path"
)

// The values of headerCalls.
const (
	callsFresh = "fresh"
	callsKept  = "kept"
)

// ErrEdited reports a manifest that differs from what freezing its plan writes.
var ErrEdited = errors.New("the manifest has changed since evalsh freeze wrote it; restore it, or freeze a new version")

// Metadata is the content of a manifest's header lines. Paths are relative to the plan's directory.
type Metadata struct {
	BuiltinsVersion int
	Store           string   // excluded from the inputs, even if it is inside one
	IsReanalysis    bool     // the plan reuses calls made before freezing, so its runs are re-analyses
	Inputs          []string // unexpanded, so that an added file is detected
	Params          Params
}

// Manifest is a checksum list in the format of sha256sum, with Metadata in comment lines.
type Manifest struct {
	ID       string // the SHA-256 digest of Text
	Text     []byte // with LF line endings
	Files    vfs.Hashes
	Metadata Metadata
}

// New formats a manifest. It returns an error if files is empty, or a name contains a backslash or a line break.
func New(metadata Metadata, files vfs.Hashes) (*Manifest, error) {
	var text bytes.Buffer
	writeHeader := func(name string, value any) { fmt.Fprintf(&text, "# %s %v\n", name, value) }
	writeHeader(headerFormat, formatVersion)
	writeHeader(headerBuiltins, metadata.BuiltinsVersion)
	writeHeader(headerStore, metadata.Store)
	if metadata.IsReanalysis {
		writeHeader(headerCalls, callsKept)
	} else {
		writeHeader(headerCalls, callsFresh)
	}
	for _, input := range metadata.Inputs {
		writeHeader(headerInput, input)
	}
	for _, assignment := range formatAssignments(metadata.Params.Values) {
		writeHeader(headerParam, assignment)
	}
	for _, assignment := range formatAssignments(metadata.Params.Paths) {
		writeHeader(headerPath, assignment)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.ContainsAny(name, "\\\r\n") {
			return nil, fmt.Errorf("file name: got %q, expected no backslash or line break, which are not portable; rename the file", name)
		}
		fmt.Fprintf(&text, "%s  %s\n", files[name], name)
	}
	normalized := vfs.NormalizeLineEndings(text.Bytes())
	list, err := parseChecksumList(normalized)
	if err != nil {
		return nil, err
	}
	return &Manifest{ID: digest.ComputeHex(normalized), Text: normalized, Files: list.files, Metadata: metadata}, nil
}

// ParseText parses a manifest with LF or CRLF line endings, and rejects unsupported versions. It returns ErrEdited
// for text that New cannot produce: its different ID would start a new run and pay for every call again.
func ParseText(text []byte) (*Manifest, error) {
	list, err := parseChecksumList(text)
	if err != nil {
		return nil, err
	}
	getHeader := func(name string) string { return strings.Join(list.headers[name], " ") }
	if format := getHeader(headerFormat); format != formatVersion {
		return nil, fmt.Errorf("%s: got version %q, expected %s; upgrade evalsh, or restore the file", headerFormat, format, formatVersion)
	}
	version, err := strconv.Atoi(getHeader(headerBuiltins))
	if err != nil || version < 1 || version > BuiltinsVersion {
		return nil, fmt.Errorf("%s: got version %q, expected 1 to %d; upgrade evalsh, or restore the file", headerBuiltins, getHeader(headerBuiltins), BuiltinsVersion)
	}
	metadata := Metadata{
		BuiltinsVersion: version,
		Store:           getHeader(headerStore),
		IsReanalysis:    getHeader(headerCalls) == callsKept,
		Inputs:          list.headers[headerInput],
		Params:          Params{Values: parseAssignments(list.headers[headerParam]), Paths: parseAssignments(list.headers[headerPath])},
	}
	canonical, err := New(metadata, list.files)
	if err != nil || !bytes.Equal(canonical.Text, vfs.NormalizeLineEndings(text)) {
		return nil, ErrEdited
	}
	return canonical, nil
}

// IsFromEarlierRelease reports whether m was frozen under a version below BuiltinsVersion.
func (m *Manifest) IsFromEarlierRelease() bool { return m.Metadata.BuiltinsVersion < BuiltinsVersion }
