package tablefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"evalsh/internal/suggest"
	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

// ReadValue parses the file name into a table value: as YAML if its extension is .yaml or .yml, and otherwise as JSON.
func ReadValue(fsys *vfs.FS, name string) (any, error) {
	text, err := ReadText(fsys, name)
	if err != nil {
		return nil, err
	}
	parse := ParseJSON
	if format, _ := GetExtension(name); format == ".yaml" || format == ".yml" {
		parse = ParseYAML
	}
	value, err := parse(text)
	return value, addFileName(name, err)
}

// readJSON parses a list of objects, a sequence of concatenated objects, or an object that contains the rows.
func (s inputFile) readJSON(ctx context.Context, text []byte) error {
	scan := jsonScanner{text: text, isForTable: true}
	if scan.isAtEnd() {
		return errEmpty
	}
	if scan.peekByte() == '[' && s.reader.options.Key == "" {
		return s.readObjects(ctx, scan, true)
	}
	value, err := scan.parseValue(0)
	switch {
	case err != nil:
		return scan.addLineNumber(err)
	case !scan.isAtEnd() && s.reader.options.Key == "":
		return s.readObjects(ctx, jsonScanner{text: text}, false)
	case !scan.isAtEnd():
		return scan.addLineNumber(scan.newSyntaxError("nothing after the value"))
	}
	return s.readValue(ctx, value)
}

func (s inputFile) readYAML(ctx context.Context, text []byte) error {
	value, err := parseYAML(text, true)
	if err != nil {
		return err
	}
	return s.readValue(ctx, value)
}

// readValue extracts the rows from a parsed value. It passes them through the JSON parser, so that YAML and JSON have
// the same type inference.
func (s inputFile) readValue(ctx context.Context, value any) error {
	rows, err := findRows(value, s.reader.options.Key)
	if err != nil {
		return err
	}
	for i, row := range rows {
		if _, ok := row.(table.Dict); !ok {
			return fmt.Errorf("row %d: got %.40s, expected an object; use read_json for other values", i+1, AppendJSON(nil, row))
		}
	}
	return s.readObjects(ctx, jsonScanner{text: AppendJSON(nil, rows)}, true)
}

// readObjects parses objects one block at a time: the elements of a list if inList is set, otherwise concatenated
// objects.
func (s inputFile) readObjects(ctx context.Context, scan jsonScanner, inList bool) error {
	for position, hasMore := 0, true; hasMore; position++ {
		start := scan.offset
		rows, err := parseRows(func(p *rowParser) (err error) {
			p.text, p.offset = scan.text, start
			for p.offset-start < s.reader.options.blockSize && err == nil {
				if inList {
					hasMore, err = p.advanceToItem(position == 0 && p.root.Len == 0, ']')
				} else {
					hasMore = !p.isAtEnd()
				}
				if !hasMore {
					break
				}
				err = p.parseRow()
			}
			scan.offset = p.offset
			return err
		})
		if err != nil {
			return scan.addLineNumber(err)
		}
		if err := cmp.Or(s.addPart(position, rows, false), context.Cause(ctx)); err != nil {
			return err
		}
	}
	if !scan.isAtEnd() {
		return scan.addLineNumber(scan.newSyntaxError("nothing after the list"))
	}
	return nil
}

func findRows(value any, key string) ([]any, error) {
	if key != "" {
		var err error
		if value, err = lookUpKeyPath(value, key); err != nil {
			return nil, err
		}
	}
	switch v := value.(type) {
	case nil:
		return nil, errEmpty
	case []any:
		return v, nil
	case table.Dict:
		return extractDictRows(v)
	}
	return nil, errors.New("got a scalar document, expected a list of rows; use read_json for other values")
}

// lookUpKeyPath returns the member of value at key, which may be a dotted path.
func lookUpKeyPath(value any, key string) (any, error) {
	dict, ok := value.(table.Dict)
	if !ok {
		return nil, fmt.Errorf("parent of key %q: got %.60s, expected an object", key, table.QuoteValue(value))
	}
	if inner, ok := dict.Get(key); ok {
		return inner, nil
	}
	first, rest, _ := strings.Cut(key, ".")
	if inner, ok := dict.Get(first); ok {
		return lookUpKeyPath(inner, rest)
	}
	var keys []string
	for _, e := range dict {
		keys = append(keys, e.Key)
	}
	return nil, suggest.NewUnknownError("key", first, keys)
}

// extractDictRows returns the only list of objects in dict. If there is none, it treats equal-length lists as
// columns, or else dict as one row.
func extractDictRows(dict table.Dict) ([]any, error) {
	var keys []string
	var rows []any
	for _, e := range dict {
		if list, _ := e.Value.([]any); slices.ContainsFunc(list, isDict) {
			keys, rows = append(keys, e.Key), list
		}
	}
	switch {
	case len(keys) == 1:
		return rows, nil
	case len(keys) > 1:
		return nil, fmt.Errorf("the document has several lists of rows, %.200q; choose one, as in key = %q", keys, keys[0])
	}
	for k, e := range dict {
		column, ok := e.Value.([]any)
		if k == 0 {
			rows = slices.Repeat([]any{table.Dict{}}, len(column))
		}
		if !ok || len(column) != len(rows) {
			return []any{dict}, nil
		}
		for i, value := range column {
			rows[i] = append(rows[i].(table.Dict), table.Entry{Key: e.Key, Value: value})
		}
	}
	return rows, nil
}

func isDict(value any) bool {
	_, ok := value.(table.Dict)
	return ok
}
