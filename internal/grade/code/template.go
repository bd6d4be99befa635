package code

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"evalsh/internal/grade"
	"evalsh/internal/table"
	"evalsh/internal/template"
)

// codeColumn is the placeholder for the code in the record's output.
const codeColumn = "output_code"

// missingValueError names a column that a template needs and in which a record has None.
type missingValueError string

func (e missingValueError) Error() string {
	return fmt.Sprintf("the program needs %q, which is None", string(e))
}

// templateColumns is the columns of records, and codeColumn.
type templateColumns struct{ records *table.Table }

func (c templateColumns) GetColumnNames() []string {
	return append(slices.Clone(c.records.GetColumnNames()), codeColumn)
}

func (c templateColumns) HasColumn(name string) bool {
	return name == codeColumn || c.records.HasColumn(name)
}

func parseTemplate(text string, records *table.Table) (template.Template, error) {
	columns := templateColumns{records}
	parsed, err := template.ParsePath(text, columns) // source code has no LaTeX commands
	if err != nil {
		return nil, err
	}
	placeholders := parsed.GetPlaceholders()
	if len(placeholders) == 0 {
		return parsed, template.CheckDoubledBraces(text, columns)
	}
	for _, placeholder := range placeholders {
		if !columns.HasColumn(placeholder.Column) {
			_, err := records.GetColumn(placeholder.Column)
			return nil, fmt.Errorf("%w; for literal braces, write {{%s}}", err, placeholder.Source)
		}
	}
	return parsed, nil
}

// fillTemplate returns the content of file for row. kind is the kind of the grader.
func fillTemplate(row *grade.Row, file FileTemplate, kind string) (string, error) {
	parsed, err := grade.ComputeOnce(row, file, func(_ context.Context, records *table.Table) (template.Template, error) {
		return parseTemplate(file.Template, records)
	})
	if err != nil {
		return "", err
	}
	values := map[string]string{}
	for _, placeholder := range parsed.GetPlaceholders() {
		value, err := getValue(row, placeholder.Column, kind)
		if err != nil {
			return "", err
		}
		text, err := formatCode(value, placeholder, file, kind)
		if err != nil {
			return "", err
		}
		if values[placeholder.Source], err = placeholder.FormatValue(value, text); err != nil {
			return "", fmt.Errorf("{%s}: %w", placeholder.Source, err)
		}
	}
	content := parsed.FillValues(func(placeholder template.Placeholder) string { return values[placeholder.Source] })
	return strings.ToValidUTF8(content, "\uFFFD"), nil
}

// getValue returns the value of a placeholder's column in row, or a missingValueError for None.
func getValue(row *grade.Row, column, kind string) (any, error) {
	caseColumn := "case_" + column
	switch {
	case (column == "output" || column == codeColumn) && row.Output == nil:
		return nil, missingValueError("output")
	case column == "output":
		return string(row.Output), nil
	case column == codeColumn:
		return extractCode(string(row.Output), kind == kindPython), nil
	case row.HasColumn(caseColumn) && row.GetText(caseColumn) != row.GetText(column):
		return nil, fmt.Errorf("{%s}: both the record and its case have this column; write {%s} for the case's value, or drop that column", column, caseColumn)
	case row.GetValue(column) == nil:
		return nil, missingValueError(column)
	}
	return row.GetValue(column), nil
}

// toStrings returns the elements of value, and whether it is a list of strings.
func toStrings(value any) ([]string, bool) {
	list, isList := value.([]any)
	lines := make([]string, len(list))
	for i, element := range list {
		line, isString := element.(string)
		if !isString {
			return nil, false
		}
		lines[i] = line
	}
	return lines, isList
}

// getListTextPattern matches the JSON or Python text of a list of strings or dicts, as a CSV file contains it.
var getListTextPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*\[\s*["'{](?s:.*)["'}],?\s*\]\s*$`) })

// formatCode returns the text of placeholder's value in file. Alone on its line, the literal of a collection of tests
// would be a statement that always passes, so a list of strings becomes lines, and any other collection is an error.
func formatCode(value any, placeholder template.Placeholder, file FileTemplate, kind string) (string, error) {
	text := table.FormatValue(value)
	indent, isWholeLine := findWholeLine(file.Template, placeholder)
	if !isWholeLine || strings.HasSuffix(file.Path, ".json") || placeholder.Column == "output" || placeholder.Column == codeColumn {
		return text, nil
	}
	if lines, ok := toStrings(value); ok {
		return strings.Join(lines, "\n"+indent), nil
	}
	isCollection := false
	switch typed := value.(type) {
	case []any, table.Dict:
		isCollection = true
	case string:
		isCollection = getListTextPattern().MatchString(typed)
	}
	if isCollection && (kind == kindPython || strings.HasSuffix(file.Path, ".py")) {
		return "", fmt.Errorf("{%s}: got %s, which tests nothing as a statement, expected code or a list of strings; "+
			"decode the text of a list with json.decode, or assign data, as in cases = {%[1]s}", placeholder.Source, table.QuoteValue(value))
	}
	return text, nil
}

// findWholeLine returns the indentation of the first line of text that consists of placeholder, apart from a semicolon
// or a comment, and whether there is such a line.
func findWholeLine(text string, placeholder template.Placeholder) (indent string, isFound bool) {
	for line := range strings.Lines(text) {
		before, after, hasPlaceholder := strings.Cut(line, "{"+placeholder.Source+"}")
		after = strings.Trim(after, "; \t\r\n")
		if hasPlaceholder && strings.TrimSpace(before) == "" && (after == "" || after[0] == '#' || strings.HasPrefix(after, "//")) {
			return before, true
		}
	}
	return "", false
}
