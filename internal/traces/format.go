// Package traces loads other tools' logs as records. Each format registers a detector and a reader that produces
// attempts. The validity check, deduplication and arm naming are common to all formats.
package traces

import (
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/suggest"
)

// format describes one tool's log format.
type format struct {
	name string
	// matchesFile reports whether f has this format. first is the file's first JSON value, or nil. No two formats may match
	// the same file.
	matchesFile func(f *logFile, first *fastjson.Value) bool
	// readFile calls f.addAttempt for each attempt.
	readFile func(f *logFile) error
	// getSkipReason, if set, returns the reason why an auxiliary file of the tool has no rows, or "" for any other file.
	getSkipReason func(first *fastjson.Value) string
}

var formats []format

// registerFormat adds f to formats. Call it only from an init function.
func registerFormat(f format) { formats = append(formats, f) }

// ListFormats returns the names that Options.Format accepts.
func ListFormats() []string {
	names := []string{tableFormat}
	for _, f := range formats {
		names = append(names, f.name)
	}
	slices.Sort(names)
	return names
}

func checkFormat(name string) error {
	if name != "" && !slices.Contains(ListFormats(), name) {
		return suggest.NewUnknownError("format", name, ListFormats())
	}
	return nil
}

func joinFormatNames() string { return strings.Join(ListFormats(), ", ") }
