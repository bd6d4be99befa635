package traces

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/valyala/fastjson"

	"evalsh/internal/record"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
	"evalsh/internal/transcript"
	"evalsh/internal/wire"
)

// tableFormat is the format of any table whose columns have record column names or are mapped by Options.Columns.
const tableFormat = "table"

var errNotRecords = errors.New(`the table has no output or score column; map them, as in output = "answer", score = "correct"`)

// FromTable returns the rows of a table as records.
func FromTable(ctx context.Context, t *table.Table, options Options) (*table.Table, error) {
	l, err := newLoader(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := (&logFile{loader: l}).addTable(t); err != nil {
		return nil, err
	}
	return l.buildTable()
}

// readTables loads the candidates that match no log format as tables. It returns the files that are not records, and
// the number loaded.
func (l *loader) readTables(candidates []skippedFile) (skippedFiles []skippedFile, tableCount int, err error) {
	for _, s := range candidates {
		extension, _ := tablefile.GetExtension(s.name)
		if !errors.Is(s.cause, errNoFormat) || !slices.Contains([]string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".yaml", ".yml"}, extension) {
			skippedFiles = append(skippedFiles, s)
			continue
		}
		t, err := tablefile.ReadTable(l.ctx, l.files, s.name, tablefile.Options{Notify: l.emitWarning, KeepText: l.isTextColumn, IDColumns: []string{l.options.Columns["item"], cmp.Or(l.options.Columns["arm"], "arm"), cmp.Or(l.options.Columns["model"], "model")}})
		if err != nil && slices.Contains([]string{".json", ".yaml", ".yml"}, extension) { // may be a configuration file
			skippedFiles = append(skippedFiles, skippedFile{s.name, err})
			continue
		}
		if err != nil {
			return nil, 0, fmt.Errorf("%w\n  for read's options, use load_traces(read(%q, …))", err, s.name)
		}
		switch err := (&logFile{loader: l, name: s.name}).addTable(t); {
		case errors.Is(err, errNotRecords):
			skippedFiles = append(skippedFiles, skippedFile{s.name, err})
		case err != nil:
			return nil, 0, fmt.Errorf("%s: %w", s.name, err)
		default:
			tableCount++
		}
	}
	return skippedFiles, tableCount, l.ctx.Err()
}

// isTextColumn reports whether the column name contains prompts or outputs, which are read without type inference.
func (l *loader) isTextColumn(name string) bool {
	return slices.ContainsFunc([]string{"prompt", "output"}, func(role string) bool {
		return normalizeColumnName(name) == normalizeColumnName(cmp.Or(l.options.Columns[role], role))
	})
}

// normalizeColumnName normalizes a column name, so that "Input Tokens", "inputTokens" and "input_tokens" are equal.
func normalizeColumnName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" _-", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// findColumnName returns the column of t that matches the earliest of names after normalization, or "".
func findColumnName(t *table.Table, names ...string) string {
	for _, name := range names {
		if t.HasColumn(name) {
			return name
		}
		for _, candidate := range t.GetColumnNames() {
			if normalizeColumnName(candidate) == normalizeColumnName(name) && !strings.HasPrefix(candidate, "_") {
				return candidate
			}
		}
	}
	return ""
}

// resolveColumnMapping maps each record column to its source column in t. An entry of named overrides matching by name.
func resolveColumnMapping(t *table.Table, named map[string]string) (map[string]string, error) {
	columns := map[string]string{}
	var ungraded bool
	for _, name := range ListMappableColumns() {
		from := cmp.Or(named[name], findColumnName(t, name))
		if name == "item" {
			from = cmp.Or(from, findColumnName(t, "id"))
		}
		if from == "" {
			continue
		}
		c, err := t.GetColumn(from)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		columns[name] = from
		ungraded = ungraded || name == "score" && c.Type.Kind == table.Null
	}
	if columns["output"] == "" && columns["score"] == "" && columns["transcript"] == "" {
		return nil, errNotRecords
	}
	if ungraded {
		delete(columns, "score")
	}
	// Numbering the rows would count the repeats of one item as distinct items.
	ids := slices.DeleteFunc(t.GetColumnNames(), func(name string) bool {
		return !slices.ContainsFunc([]string{"_id", " id", "Id", "ID"}, func(end string) bool { return strings.HasSuffix(name, end) })
	})
	if columns["item"] == "" && len(ids) > 0 {
		return nil, fmt.Errorf("the table has no item or id column, but has %s; pass the column that identifies the case, as in item = %q", strings.Join(ids, ", "), ids[0])
	}
	return columns, nil
}

// chunkLayout maps the vectors of a table chunk to record columns.
type chunkLayout struct {
	names             []string // the columns to scan: the source of each mapped column, then the remaining columns
	mappedColumns     []string
	hasArm, hasOutput bool
}

func (f *logFile) computeLayout(t *table.Table, columns map[string]string) (l chunkLayout) {
	for _, name := range ListMappableColumns() {
		if columns[name] != "" {
			l.mappedColumns = append(l.mappedColumns, name)
			l.names = append(l.names, columns[name])
		}
	}
	l.names = append(l.names, slices.DeleteFunc(t.GetColumnNames(), func(name string) bool {
		return slices.Contains(ListMappableColumns(), name) && name != "error" && cmp.Or(f.options.Columns[name], name) == name
	})...)
	l.hasArm = columns["arm"] != ""
	l.hasOutput = columns["output"] != ""
	return l
}

func (f *logFile) addTable(t *table.Table) error {
	columns, err := resolveColumnMapping(t, f.options.Columns)
	if err != nil {
		return err
	}
	if columns["item"] == "" {
		f.emitWarning(`a table has no item or id column, so its rows are numbered; if they are not distinct cases in one order, name it with item = "…"`)
	}
	l := f.computeLayout(t, columns)
	identities := make([]rowIdentity, t.Len())
	chunkErrors := make([]error, t.CountChunks()) // one per chunk, so that the first invalid row is reported deterministically
	err = t.ScanChunks(f.ctx, l.names, func(chunk table.Chunk) error {
		g := rowBuilder{ctx: f.ctx, spool: f.rows.spool, firstRowIndex: len(f.rows.identities) + chunk.Start, identities: identities[chunk.Start:chunk.Start]}
		for row := range chunk.Len {
			a, err := f.parseTableRow(l, chunk, row)
			if err != nil {
				chunkErrors[chunk.Index] = fmt.Errorf("row %d: %w", chunk.Start+row+1, err)
				return chunkErrors[chunk.Index]
			}
			if err := g.appendAttempt(a, f.name); err != nil {
				return err
			}
		}
		return g.flushRows()
	})
	f.rows.identities = append(f.rows.identities, identities...)
	return cmp.Or(append(chunkErrors, err)...)
}

func (f *logFile) parseTableRow(l chunkLayout, chunk table.Chunk, row int) (*attempt, error) {
	a := &attempt{}
	if f.name != "" && !l.hasArm {
		a = f.newAttempt(f.getStem())
	}
	a.Item = strconv.Itoa(chunk.Start + row + 1)
	a.isOutputMissing = !l.hasOutput
	a.isUniqueRequired = true
	extraColumns := make(table.Dict, 0, len(l.names)-len(l.mappedColumns))
	for k, v := range chunk.Vectors {
		if e := (table.Entry{Key: l.names[k], Value: v.GetValue(row)}); k < len(l.mappedColumns) {
			if err := a.setColumn(l.mappedColumns[k], e.Value); err != nil {
				return nil, err
			}
		} else if !a.copyRecordColumn(e) {
			extraColumns = append(extraColumns, e)
		}
	}
	if a.isOutputMissing {
		a.Output = transcript.GetLastContent(a.Transcript, transcript.Assistant)
	}
	// A record that an earlier load found valid remains valid, even if it has no output or ended at a limit.
	if _, loadedBefore := extraColumns.Get("tool_score"); loadedBefore && a.Status == record.StatusValid {
		a.isOutputMissing = true
		a.failure = ""
	}
	a.Extra = slices.Grow(a.Extra, len(extraColumns)+4)
	a.addColumn("source", f.name)
	a.resolveStatus("")
	a.addExtraColumns(extraColumns, f.options.Columns["score"] == "")
	return a, nil
}

// copyRecordColumn copies e into a and returns true if it is a record's status, reason or settings column. A status such as
// "error" sets a.failure and returns false.
func (a *attempt) copyRecordColumn(e table.Entry) bool {
	word, _ := e.Value.(string)
	dict, isDict := e.Value.(table.Dict)
	switch {
	case strings.EqualFold(e.Key, "status") && slices.Contains([]string{record.StatusValid, record.StatusInvalid, record.StatusUngraded, record.StatusExcluded}, word):
		a.Status = word
	case strings.EqualFold(e.Key, "status") && slices.Contains([]string{"error", "errored", "timeout"}, strings.ToLower(word)):
		a.failure = cmp.Or(a.failure, word)
		return false
	case e.Key == "reason" && a.Status != "":
		a.Reason = word
	case e.Key == "settings" && (isDict || e.Value == nil):
		a.Settings = dict
	case e.Key == "effective_settings" && (isDict || e.Value == nil):
		a.EffectiveSettings = dict
	default:
		return false
	}
	return true
}

// addExtraColumns appends the table's unmapped columns to a.Extra. If sameScore is set, previously loaded records retain
// their tool's score columns. Any other name conflict receives the prefix "case_".
func (a *attempt) addExtraColumns(extraColumns table.Dict, sameScore bool) {
	added := len(a.Extra)
	for _, e := range extraColumns {
		switch i := slices.IndexFunc(a.Extra[:added], func(taken table.Entry) bool { return taken.Key == e.Key }); {
		case i < 0:
			a.Extra = append(a.Extra, e)
		case e.Key == "source" && a.Extra[i].Value == nil, e.Key != "source" && sameScore:
			a.Extra[i] = e
		default:
			a.addColumn("case_"+e.Key, e.Value)
		}
	}
}

var parsers fastjson.ParserPool

// parseTranscriptCell decodes a record's transcript or a list of chat messages. value may be a string of JSON.
func parseTranscriptCell(value any) ([]transcript.Message, error) {
	source, isText := value.(string)
	if !isText {
		source = string(tablefile.AppendJSON(nil, value))
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	switch messages, _ := parser.Parse(source); { // invalid JSON is rejected below
	case messages.Exists("0", "call_id") && !messages.Exists("0", "type"): // items of the Responses API have both
		list, _ := tablefile.ParseJSON([]byte(source)) // DecodeTranscript rejects a non-list
		return record.DecodeTranscript(list)
	case messages.Exists("0", "role"), value == nil, source == "[]":
		return wire.ParseMessages(messages), nil
	}
	return nil, fmt.Errorf("got %s, expected a list of messages, each with a role", table.QuoteValue(value))
}
