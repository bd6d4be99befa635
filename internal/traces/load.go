package traces

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/vfs"
)

// Options configures a load. The zero value detects the format of each file from its content.
type Options struct {
	Format string // one of ListFormats, or "" to detect
	// Columns maps a record column to its source column. For a tool's logs, "score" maps to the name of one of the tool's
	// scores.
	Columns map[string]string
	// ShouldNumberRepeats treats table rows with the same item, arm and model as repeats. Otherwise they are an error.
	ShouldNumberRepeats bool
	Notify              func(message string) // receives warnings, such as mismatched totals and skipped files; may be nil
}

// loader accumulates the attempts of one load.
type loader struct {
	options Options
	rows    rowBuilder
	ctx     context.Context
	files   *vfs.FS

	claimedPaths     map[string]bool // files and directories that belong to a log already read
	reportedWarnings map[string]bool
	scores           scoreNames
}

// LoadRecords returns the records in path, which is a file, a directory or a glob.
func LoadRecords(ctx context.Context, fsys *vfs.FS, path string, options Options) (*table.Table, error) {
	l, err := newLoader(ctx, options)
	if err != nil {
		return nil, err
	}
	l.files = fsys
	names, err := fsys.ExpandPath(path)
	if err != nil {
		return nil, err
	}
	if err := l.readFiles(names); err != nil {
		return nil, err
	}
	return l.buildTable()
}

func newLoader(ctx context.Context, options Options) (*loader, error) {
	l := &loader{
		options:          options,
		rows:             rowBuilder{ctx: ctx, spool: new(tablefile.Spool)},
		ctx:              ctx,
		claimedPaths:     map[string]bool{},
		reportedWarnings: map[string]bool{},
	}
	return l, cmp.Or(checkFormat(options.Format), checkColumns(options.Columns))
}

// skippedFile is a file that produced no rows.
type skippedFile struct {
	name  string
	cause error
}

func (s skippedFile) formatReason() string { return strings.TrimPrefix(s.cause.Error(), s.name+": ") }

var errNoFormat = errors.New("no format matches")

// corruptFileError wraps a read error that prevented format detection.
type corruptFileError struct{ error }

// mayBeLog reports whether s is an unparseable JSON file. Skipping one could silently omit part of a run.
func (s skippedFile) mayBeLog() bool {
	extension, _ := tablefile.GetExtension(s.name)
	return errors.As(s.cause, new(corruptFileError)) && slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension)
}

// readFiles reads the logs among names. It reads tables only if there is no log, because a table next to logs usually
// contains cases or summaries.
func (l *loader) readFiles(names []string) error {
	// Sort by depth, so that a log claims the files in its subdirectories before they are read.
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	var skippedFiles []skippedFile
	logCount := 0
	for _, name := range names {
		if err := l.ctx.Err(); err != nil {
			return err
		}
		if l.isClaimed(name) {
			continue
		}
		f := &logFile{loader: l, name: name}
		format, reason := f.detectFormat(len(names) == 1)
		if reason != nil {
			skippedFiles = append(skippedFiles, skippedFile{name, reason})
			continue
		}
		if err := format.readFile(f); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		logCount++
	}
	skippedFiles = slices.DeleteFunc(skippedFiles, func(s skippedFile) bool { return l.isClaimed(s.name) })
	if i := slices.IndexFunc(skippedFiles, skippedFile.mayBeLog); i >= 0 {
		return fmt.Errorf("%s: %s; repair the file, or exclude it from the path", skippedFiles[i].name, skippedFiles[i].formatReason())
	}
	if logCount == 0 && (l.options.Format == "" || l.options.Format == tableFormat) {
		var err error
		if skippedFiles, logCount, err = l.readTables(skippedFiles); err != nil {
			return err
		}
	}
	return l.reportSkippedFiles(skippedFiles, logCount)
}

// detectFormat returns the format of f, or the reason why none matches. Options.Format is forced if isOnlyFile is set,
// and otherwise filters the files.
func (f *logFile) detectFormat(isOnlyFile bool) (*format, error) {
	if f.options.Format == tableFormat {
		return nil, errNoFormat
	}
	readErr := f.readFirstValue()
	for i, format := range formats {
		named := format.name == f.options.Format
		if named && isOnlyFile && readErr == nil || (named || f.options.Format == "") && format.matchesFile(f, f.firstValue) {
			return &formats[i], nil
		}
	}
	for _, format := range formats {
		if format.getSkipReason != nil && format.getSkipReason(f.firstValue) != "" {
			return nil, errors.New(format.getSkipReason(f.firstValue))
		}
	}
	switch {
	case readErr != nil:
		return nil, corruptFileError{readErr}
	case f.options.Format != "":
		return nil, fmt.Errorf("the file is not in the format %q", f.options.Format)
	}
	return nil, errNoFormat
}

// reportSkippedFiles warns of the skipped files, grouped by reason. If logCount is 0 it returns them as an error.
func (l *loader) reportSkippedFiles(skippedFiles []skippedFile, logCount int) error {
	var reasons []string
	byReason := map[string][]string{}
	for _, s := range skippedFiles {
		reason := s.formatReason()
		byReason[reason] = append(byReason[reason], s.name)
		if len(byReason[reason]) == 1 {
			reasons = append(reasons, reason)
		}
	}
	var lines []string
	for _, reason := range reasons {
		lines = append(lines, strings.Join(byReason[reason], ", ")+": "+reason)
	}
	if logCount == 0 {
		return fmt.Errorf("found no log (the formats are %s)\n  %s", joinFormatNames(), strings.Join(lines, "\n  "))
	}
	for _, line := range lines {
		l.emitWarning("not loaded: " + line)
	}
	return nil
}

// claimPath marks the file or directory name as part of a log, so that it is not loaded separately.
func (l *loader) claimPath(name string) { l.claimedPaths[path.Clean(filepath.ToSlash(name))] = true }

func (l *loader) isClaimed(name string) bool {
	for name = path.Clean(filepath.ToSlash(name)); name != path.Dir(name); name = path.Dir(name) {
		if l.claimedPaths[name] {
			return true
		}
	}
	return false
}

func (l *loader) emitWarning(message string) {
	if l.options.Notify != nil && !l.reportedWarnings[message] {
		l.reportedWarnings[message] = true
		l.options.Notify(message)
	}
}

// addAttempt applies the column mapping to a, resolves its status and appends it to the result.
func (f *logFile) addAttempt(a *attempt) error {
	a.splitReasoning()
	a.addColumn("source", f.name)
	if err := a.applyColumnMapping(f.options.Columns); err != nil {
		return err
	}
	f.scores.recordScores(a, f.options.Columns["score"])
	a.resolveStatus(f.options.Columns["score"])
	return f.rows.appendAttempt(a, f.name)
}

func (l *loader) buildTable() (*table.Table, error) {
	if len(l.rows.identities) == 0 {
		l.emitWarning("the logs contain no attempts")
		return record.BuildTable(nil)
	}
	if err := cmp.Or(l.scores.checkSelection(l.options.Columns["score"], l.emitWarning), l.rows.flushRows()); err != nil {
		return nil, err
	}
	rows, err := l.rows.spool.BuildTable()
	if err != nil {
		return nil, err
	}
	return l.alignRows(rows)
}
