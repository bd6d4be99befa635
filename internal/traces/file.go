package traces

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"strings"

	"github.com/valyala/fastjson"

	"evalsh/internal/amount"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/wire"
)

// logFile is one input file and the loader that receives its attempts.
type logFile struct {
	*loader
	name        string          // the path as the user passed it
	firstValue  *fastjson.Value // the first line of JSONL, or the entire JSON document
	isJSONL     bool            // the file is JSONL
	isTruncated bool            // the last line is incomplete
}

// readFirstValue sets f.firstValue and f.isJSONL. It leaves them unset if the file does not start with "{" or "[",
// and returns an error if it does but is malformed.
func (f *logFile) readFirstValue() error {
	return f.streamText(f.name, func(r io.Reader) error {
		lines := bufio.NewReader(io.LimitReader(r, tablefile.MaxDocumentBytes+1))
		start, _ := lines.Peek(1024) // a shorter file returns all its bytes
		start = bytes.TrimSpace(start)
		if len(start) == 0 || start[0] != '{' && start[0] != '[' {
			return nil
		}
		var line []byte
		var err error
		for len(bytes.TrimSpace(line)) == 0 && err == nil {
			line, err = lines.ReadBytes('\n')
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if f.firstValue, err = parseJSON(new(fastjson.Parser), line); err == nil {
			f.isJSONL = true
			return nil
		}
		f.firstValue, err = readJSONDocument(io.MultiReader(bytes.NewReader(line), lines))
		return err
	})
}

// visitValues calls visit for every line of JSONL, or once for a JSON document. The value is valid only during the call. A
// truncated last line is skipped with a warning.
func (f *logFile) visitValues(visit func(*fastjson.Value) error) error {
	if !f.isJSONL {
		return visit(f.firstValue)
	}
	err := f.streamText(f.name, func(r io.Reader) error {
		lines := newNormalizingReader(r)
		err := wire.ScanLines(lines, visit)
		if errors.Is(err, wire.ErrTruncated) {
			return cmp.Or(checkLineTruncation(lines.lastLine), err)
		}
		return err
	})
	f.isTruncated = errors.Is(err, wire.ErrTruncated)
	if f.isTruncated {
		f.reportWarning("%v, and is skipped", err)
		return nil
	}
	return err
}

// visitElements is like visitValues, but calls visit for each element of a value that is an array.
func (f *logFile) visitElements(visit func(*fastjson.Value) error) error {
	return f.visitValues(func(line *fastjson.Value) error {
		for _, v := range wire.ListElements(line) {
			if err := visit(v); err != nil {
				return err
			}
		}
		return nil
	})
}

// streamText opens the file name as decompressed text, and passes it to read.
func (f *logFile) streamText(name string, read func(io.Reader) error) error {
	r, err := tablefile.OpenText(f.files, name)
	if err != nil {
		return err
	}
	defer r.Close()
	return read(r)
}

// parseOptionalFile parses the JSON file name. It returns nil if the file does not exist.
func (f *logFile) parseOptionalFile(name string) (v *fastjson.Value, err error) {
	err = f.streamText(name, func(r io.Reader) error {
		if v, err = readJSONDocument(r); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return v, err
}

// readCompanionFile parses and claims the first other file in f's directory that matches pattern. It returns nil if none
// matches.
func (f *logFile) readCompanionFile(pattern string) (*fastjson.Value, error) {
	names, err := f.expandGlob(pattern)
	for _, name := range names {
		if filepath.Clean(name) != filepath.Clean(f.name) {
			f.claimPath(name)
			return f.parseOptionalFile(name)
		}
	}
	return nil, err
}

// expandGlob returns the files that match pattern, which is relative to f's directory.
func (f *logFile) expandGlob(pattern string) ([]string, error) {
	names, err := f.files.ExpandPath(path.Join(escapeGlob(f.joinSiblingPath()), pattern))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// escapeGlob returns the glob that matches only name.
func escapeGlob(name string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]").Replace(name)
}

// joinSiblingPath joins parts to the directory of f.
func (f *logFile) joinSiblingPath(parts ...string) string {
	return path.Join(filepath.ToSlash(filepath.Dir(f.name)), path.Join(parts...))
}

// getDirectoryName returns the base name of f's directory, or "" if f.name has no named directory.
func (f *logFile) getDirectoryName() string {
	return strings.Trim(path.Base(f.joinSiblingPath()), "./")
}

// getStem returns the base name of f without its format and compression extensions.
func (f *logFile) getStem() string {
	name := filepath.Base(f.name)
	extension, compression := tablefile.GetExtension(name)
	return name[:len(name)-len(extension)-len(compression)]
}

// newAttempt returns an attempt in arm, for a format whose arm is derived from the path. The directory distinguishes
// equal arms.
func (f *logFile) newAttempt(arm string) *attempt {
	a := &attempt{variant: table.Dict{{Key: "folder", Value: f.joinSiblingPath()}}}
	a.Arm = arm
	return a
}

func (f *logFile) reportWarning(format string, args ...any) {
	f.emitWarning(f.name + ": " + fmt.Sprintf(format, args...))
}

// compareTotal warns if the total that the log states differs from the one computed from its rows. A nil stated is not
// compared.
func (f *logFile) compareTotal(label string, stated *float64, computed float64) {
	if stated != nil && math.Abs(*stated-computed) > 1e-6*max(1e-3, min(math.Abs(computed), 1e3)) {
		f.reportWarning("its totals say %.10g %s, but its rows give %.10g", *stated, label, computed)
	}
}

func (f *logFile) compareTokens(stated, computed wire.Usage) {
	f.compareTotal("input tokens", convertToFinite(table.DereferenceOrNil(stated.Input)), float64(amount.GetOrZero(computed.Input)))
	f.compareTotal("output tokens", convertToFinite(table.DereferenceOrNil(stated.Output)), float64(amount.GetOrZero(computed.Output)))
}
