package arms

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"evalsh/internal/table"
	"evalsh/internal/template"
)

// templateScope is what a template may quote: the cases' columns, and answerCount earlier answers.
type templateScope struct {
	cases       *table.Table
	answerCount int
}

func (s templateScope) HasColumn(name string) bool {
	_, isAnswer := findAnswerIndex(name, s.answerCount)
	return isAnswer || s.cases.HasColumn(name)
}

func (s templateScope) GetColumnNames() []string {
	names := s.cases.GetColumnNames()
	for i := range s.answerCount {
		names = append(names, "step"+strconv.Itoa(i+1))
	}
	if s.answerCount > 0 {
		names = append(names, "previous")
	}
	return names
}

// parseText parses a message that follows answerCount answers, and registers the columns that it quotes.
func (s *compiledArm) parseText(text string, cases *table.Table, answerCount int) (template.Template, error) {
	scope := templateScope{cases, answerCount}
	t, err := template.ParseTemplate(text, scope)
	if err != nil {
		return nil, err
	}
	for _, p := range t.GetPlaceholders() {
		_, isAnswer := findAnswerIndex(p.Column, answerCount)
		switch {
		case !isAnswer:
			s.placeholders = append(s.placeholders, p)
			s.quotedColumns = append(s.quotedColumns, p.Column)
		case cases.HasColumn(p.Column):
			return nil, fmt.Errorf("{%s} could mean an earlier answer or the cases' column; rename the column", p.Column)
		case p.Source != p.Column:
			return nil, fmt.Errorf("got {%s}, expected {%s}; an earlier answer accepts no format specification", p.Source, p.Column)
		}
	}
	return t, nil
}

// parsePaths parses file paths, and registers their placeholders.
func (s *compiledArm) parsePaths(paths []string, cases *table.Table) (templates []template.Template, err error) {
	for _, path := range paths {
		t, err := template.ParsePath(path, cases)
		if err != nil {
			return nil, err
		}
		templates = append(templates, t)
		s.placeholders = append(s.placeholders, t.GetPlaceholders()...)
	}
	return templates, nil
}

// listSharedInputs returns the cases' columns that the messages of every arm quote, in the order of
// the cases. recordNames maps each top-level column to its name in the records, which the result uses.
// If the arms quote no column and have the same prompt, the result is "prompt".
func (e *experiment) listSharedInputs(recordNames map[string]string) []any {
	var columns []string
	hasSamePrompt := true
	for _, s := range e.compiledArms {
		columns = append(columns, s.quotedColumns...)
		hasSamePrompt = hasSamePrompt && s.joinTemplates() == e.compiledArms[0].joinTemplates()
	}
	if len(columns) == 0 && hasSamePrompt {
		return []any{"prompt"}
	}
	names := e.design.Cases.GetColumnNames()
	findRoot := func(column string) int {
		if index := slices.Index(names, column); index >= 0 {
			return index
		}
		return slices.IndexFunc(names, func(name string) bool { return table.IsWithin(column, name) })
	}
	slices.SortFunc(columns, func(a, b string) int {
		return cmp.Or(findRoot(a)-findRoot(b), len(a)-len(b), strings.Compare(a, b))
	})
	shared := []any{}
	for _, column := range slices.Compact(columns) {
		if e.isQuotedByEveryArm(column) {
			root := names[findRoot(column)]
			shared = append(shared, recordNames[root]+column[len(root):])
		}
	}
	return shared
}

func (e *experiment) isQuotedByEveryArm(column string) bool {
	for _, s := range e.compiledArms {
		if !slices.ContainsFunc(s.quotedColumns, func(outer string) bool { return table.IsWithin(column, outer) }) {
			return false
		}
	}
	return true
}
