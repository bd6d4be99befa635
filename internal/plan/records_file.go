package plan

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"evalsh/internal/runlog"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

// maxCopiedRecords is the most records that a run without calls saves with their texts. Its inputs contain those
// texts, and compressing them again would take longer than the analysis.
const maxCopiedRecords = 100_000

// saveRecords writes the latest version of a run's records to runlog.RecordsFile in the output directory, unless the plan has
// itself read or written that file. A failure is only a warning, because the store can recompute the records.
func (r *Run) saveRecords(ctx context.Context) {
	path := filepath.Join(r.env.outputDirectory, runlog.RecordsFile)
	readPaths, writtenPaths := r.Files.ListAccessed()
	isPlanFile := slices.ContainsFunc(slices.Concat(readPaths, writtenPaths), func(name string) bool {
		return strings.EqualFold(r.Files.GetAbsolutePath(name), path)
	})
	for _, item := range r.Results.publishedResults { // a frozen run does not rewrite an unchanged result
		isPlanFile = isPlanFile || strings.EqualFold(listResultFiles(item)[0], runlog.RecordsFile)
	}
	if isPlanFile {
		return
	}
	if err := r.writeRecords(ctx, path); err != nil {
		fmt.Fprintln(r.Options.Stderr, "the records were not saved:", textfmt.EscapeControl(err.Error()))
	}
}

func (r *Run) writeRecords(ctx context.Context, path string) error {
	tables, err := selectLatestRecords(ctx, r.Results.records)
	if err != nil || len(tables) == 0 {
		return err
	}
	records, err := table.ConcatTables(ctx, tables...)
	if err != nil {
		return err
	}
	if r.dispatcher == nil && records.Len() > maxCopiedRecords {
		isText := func(name string) bool { return name == "prompt" || name == "output" || name == "transcript" }
		records, err = records.SelectColumns(slices.DeleteFunc(records.GetColumnNames(), isText)...)
		if err != nil {
			return err
		}
	}
	if err := runlog.CreateDirectory(r.env.outputDirectory); err != nil {
		return err
	}
	return tablefile.WriteTable(ctx, r.Files, path, records)
}

// ReadRecords returns the records at path: a table file, an output directory, or the directory of a frozen run.
func ReadRecords(ctx context.Context, path string) (*table.Table, error) {
	files := vfs.New(".")
	if !files.IsDir(path) {
		return tablefile.ReadTable(ctx, files, path, tablefile.Options{})
	}
	for _, directory := range []string{path, filepath.Join(path, runlog.ResultsDirectory)} {
		if name := filepath.Join(directory, runlog.RecordsFile); files.Exists(name) {
			return tablefile.ReadTable(ctx, files, name, tablefile.Options{})
		}
	}
	return nil, fmt.Errorf("%s has no %s, expected the output directory of a run that made or graded records, or a file of records", path, runlog.RecordsFile)
}
