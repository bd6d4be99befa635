package builtins

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"evalsh/internal/display"
	"evalsh/internal/suggest"
	"evalsh/internal/table"
	"evalsh/internal/textfmt"
)

func init() {
	declareBuiltin(builtin{
		Signature: `help(topic = "")`,
		Help: "Prints the help of a builtin or module. `topic` is the builtin or module, or its name. For any other value, `help` lists its " +
			"methods, and without `topic` it lists every builtin.",
		Example: `help("round")`,
	}, func(c *call, a struct{ Topic starlark.Value }) (any, error) {
		text, err := GetHelp(getHelpTopic(a.Topic))
		if members, ok := a.Topic.(starlark.HasAttrs); err != nil && ok && a.Topic.Type() != "string" {
			text, err = fmt.Sprintf("This %s has: %s", a.Topic.Type(), strings.Join(members.AttrNames(), ", ")), nil
		}
		if function, ok := a.Topic.(*starlark.Function); ok {
			text, err = fmt.Sprintf("%s, defined at %s\n\n%s", function.Name(), function.Position(), function.Doc()), nil
		}
		if err != nil {
			return nil, err
		}
		return nil, c.printLine(wrapHelp(strings.Trim(text, "\n"), display.NewTerminal(c.run.GetStdout()).GetWidth()))
	})
}

// wrapHelp wraps the lines of text to width columns, with a hanging indent for list items. It does not wrap examples,
// and returns text unchanged if width is below minWidth.
func wrapHelp(text string, width int) string {
	const minWidth = 40
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if width < minWidth || len(line) <= width || strings.HasPrefix(line, "    ") {
			continue
		}
		margin := len(regexp.MustCompile(`^  \S+ +|^- `).FindString(line))
		lines[i] = line[:margin] + strings.Join(textfmt.WrapText(line[margin:], width-margin), "\n"+strings.Repeat(" ", margin))
	}
	return strings.Join(lines, "\n")
}

// helpSections lists the sections of the help. files contains the file name prefixes of a section's declarations,
// separated by spaces; "" matches any file.
var helpSections = []struct{ title, files string }{
	{"Plans", "plan"},
	{"Files", "files"},
	{"Tables", "table flips"},
	{"Running arms", "arms calls"},
	{"Traces", "traces"},
	{"Grading", "grade"},
	{"Statistics", "stats rehearse"},
	{"Held-out studies", "review"},
	{"Plots", "plot"},
	{"The language", ""},
}

func (d *declaration) getSectionIndex() int {
	return slices.IndexFunc(helpSections, func(f struct{ title, files string }) bool {
		return f.files == "" || slices.ContainsFunc(strings.Fields(f.files), func(start string) bool { return strings.HasPrefix(d.file, start) })
	})
}

// getTitle returns the name in the signature of d, such as "t.where".
func (d *declaration) getTitle() string { return d.Signature[:strings.Index(d.Signature, "(")] }

func (d *declaration) getSummary() string {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(d.Help), " "), ". ")
	return strings.TrimSuffix(sentence, ".") + "."
}

func listDeclarations() []*declaration {
	return slices.SortedFunc(maps.Values(declarations), func(a, b *declaration) int {
		return cmp.Or(cmp.Compare(a.getSectionIndex(), b.getSectionIndex()), cmp.Compare(a.declarationIndex, b.declarationIndex))
	})
}

func findDeclaration(value starlark.Value) *declaration {
	function, ok := value.(*starlark.Builtin)
	switch {
	case !ok:
		return nil
	case function.Receiver() != nil:
		return declarations[getMethodKey(function.Receiver().Type(), function.Name())]
	}
	return declarations[function.Name()]
}

func getHelpTopic(value starlark.Value) string {
	if d := findDeclaration(value); d != nil {
		return d.getTitle()
	}
	if name, ok := starlark.AsString(value); ok {
		return name
	}
	if module, ok := strings.CutPrefix(value.String(), `<module "`); ok {
		return strings.TrimSuffix(module, `">`)
	}
	if function, ok := value.(starlark.Callable); ok {
		return function.Name()
	}
	return value.Type()
}

// GetHelp returns the help of the builtin, module or type named topic, or a list of all builtins if topic is empty.
func GetHelp(topic string) (string, error) {
	var text, members strings.Builder
	var titles []string
	sectionIndex := -1
	for _, d := range listDeclarations() {
		titles = append(titles, d.getTitle())
		switch {
		case topic == "" && d.getSectionIndex() != sectionIndex:
			sectionIndex = d.getSectionIndex()
			fmt.Fprintf(&members, "\n%s\n", helpSections[sectionIndex].title)
			fallthrough
		case topic == "", topic == d.Receiver, strings.HasPrefix(d.getTitle(), topic+"."):
			fmt.Fprintf(&members, "  %-20s %s\n", d.getTitle(), d.getSummary())
		case topic == d.getTitle(), topic == d.name, topic == d.Receiver+"."+d.name:
			fmt.Fprintf(&text, "%s\n\n%s\n\n    %s\n\n", d.Signature, d.Help, strings.ReplaceAll(d.Example, "\n", "\n    "))
			if d.Notes != "" {
				fmt.Fprintf(&text, "%s\n\n", d.Notes)
			}
		}
	}
	if text.Len()+members.Len() > 0 {
		return strings.Trim(text.String()+members.String(), "\n"), nil
	}
	if module, ok := newPredeclaredGlobals()[topic].(starlark.HasAttrs); ok {
		return fmt.Sprintf("Starlark's %s module has: %s", topic, strings.Join(module.AttrNames(), ", ")), nil
	}
	if starlark.Universe.Has(topic) {
		return topic + " is part of Starlark: https://github.com/google/starlark-go/blob/master/doc/spec.md#" + topic, nil
	}
	return "", suggest.NewUnknownError("builtin", topic, titles)
}

// RenderReference returns the Markdown of docs/reference.md.
func RenderReference() string {
	var page strings.Builder
	page.WriteString("# Builtin reference\n\nThis page is the output of `evalsh help --markdown`. [Concepts](concepts.md) defines its terms. " +
		"In the examples, `cases` is a table of four addition problems, `runs` contains the records of two arms on them, " +
		"and `scored` is `runs` with a score for each record.\n")
	sectionIndex := -1
	for _, d := range listDeclarations() {
		if d.getSectionIndex() != sectionIndex {
			sectionIndex = d.getSectionIndex()
			fmt.Fprintf(&page, "\n## %s\n", helpSections[sectionIndex].title)
		}
		fmt.Fprintf(&page, "\n### %s\n\n`%s`\n\n%s\n\n```python\n%s\n```\n", d.getTitle(), d.Signature, d.Help, d.Example)
		if d.Notes != "" {
			fmt.Fprintf(&page, "\n%s\n", d.Notes)
		}
	}
	return page.String()
}

// ListKeywords returns the names of a function's parameters, for completion.
func ListKeywords(value starlark.Value) (names []string) {
	if d := findDeclaration(value); d != nil {
		return listKeywordNames(d.parameters())
	}
	if function, ok := value.(*starlark.Function); ok {
		for i := range function.NumParams() {
			name, _ := function.Param(i)
			names = append(names, name)
		}
	}
	return names
}

// ListColumns returns the names of a table's columns, or nil for any other value.
func ListColumns(value starlark.Value) []string {
	if h, ok := value.(nativeWrapper); ok {
		if t, ok := h.getNative().(*table.Table); ok {
			return t.GetColumnNames()
		}
	}
	return nil
}
