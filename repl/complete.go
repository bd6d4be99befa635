package repl

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"evalsh/builtins"
	"evalsh/internal/textfmt"
	"evalsh/internal/vfs"
)

var reservedWords = strings.Fields("and break continue def elif else for if in lambda load not or pass return while")

// completeLine returns the part of line before its last word, and the sorted completions of that word.
func completeLine(line string, names starlark.StringDict, fsys *vfs.FS) (head string, completions []string) {
	scope := completer{line, names}
	quote, bracket := findOpenDelimiters(line)
	word := regexp.MustCompile(`\w*$`).FindString(line)
	if quote >= 0 {
		word = strings.TrimPrefix(line[quote+1:], "-") // as in sort("-score")
	}
	head = strings.TrimSuffix(line, word)
	switch {
	case quote >= 0:
		completions = scope.completeString(word, line[:max(bracket, 0)], fsys)
	case strings.HasSuffix(head, "."):
		completions = scope.completeMember(strings.TrimSuffix(head, "."))
	case bracket >= 0 && regexp.MustCompile(`[(,]\s*$`).MatchString(head) && line[bracket] == '(':
		completions = scope.completeArgument(line[:bracket], word)
	default:
		completions = append(names.Keys(), reservedWords...)
	}
	completions = slices.DeleteFunc(completions, func(choice string) bool {
		return !strings.HasPrefix(choice, word) || choice != textfmt.EscapeControl(choice)
	})
	slices.Sort(completions)
	return head, slices.Compact(completions)
}

// findOpenDelimiters returns the byte offsets in line of the opening quote of an unterminated string (the last of a
// triple quote) and of the innermost unclosed bracket. Each is -1 if there is none.
func findOpenDelimiters(line string) (quote, bracket int) {
	quote = -1
	brackets := []int{-1}
	closingQuote := ""
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote >= 0 && c == '\\':
			i++
		case quote >= 0 && strings.HasPrefix(line[i:], closingQuote):
			i += len(closingQuote) - 1
			quote = -1
		case quote >= 0:
		case c == '"' || c == '\'':
			closingQuote = line[i : i+1]
			if strings.HasPrefix(line[i:], strings.Repeat(closingQuote, 3)) {
				closingQuote = line[i : i+3]
				i += 2
			}
			quote = i
		case c == '#':
			comment, _, _ := strings.Cut(line[i:], "\n")
			i += len(comment)
		case strings.IndexByte("([{", c) >= 0:
			brackets = append(brackets, i)
		case strings.IndexByte(")]}", c) >= 0 && len(brackets) > 1:
			brackets = brackets[:len(brackets)-1]
		}
	}
	return quote, brackets[len(brackets)-1]
}

// A completer computes completions for line by looking up names. It never executes user code.
type completer struct {
	line  string
	names starlark.StringDict
}

// resolveTrailingName returns the value of the dotted name at the end of text, or nil. The result of a call is
// assumed to have the attributes of the first table on the line.
func (c completer) resolveTrailingName(text string) starlark.Value {
	parts := strings.Split(regexp.MustCompile(`[\w.]*$`).FindString(text), ".")
	value := c.names[parts[0]]
	followsCall := parts[0] == "" && strings.HasSuffix(strings.TrimSuffix(text, strings.Join(parts, ".")), ")")
	if tables := c.listTables(); followsCall && len(tables) > 0 {
		value = tables[0]
	}
	for _, name := range parts[1:] {
		owner, ok := value.(starlark.HasAttrs)
		if !ok {
			return nil
		}
		value, _ = owner.Attr(name) // an unknown attribute has no completions
	}
	return value
}

// listTables returns the tables that c.line refers to or, if there are none, all tables in scope.
func (c completer) listTables() (tables []starlark.Value) {
	for _, names := range [][]string{regexp.MustCompile(`\w+`).FindAllString(c.line, -1), c.names.Keys()} {
		for _, name := range names {
			if builtins.ListColumns(c.names[name]) != nil {
				tables = append(tables, c.names[name])
			}
		}
		if len(tables) > 0 {
			break
		}
	}
	return tables
}

func (c completer) listColumns() (columns []string) {
	for _, t := range c.listTables() {
		columns = append(columns, builtins.ListColumns(t)...)
	}
	return columns
}

// completeMember returns the attribute names of the expression owner. An expression that cannot be resolved, such as
// t[0] or a lambda parameter, is assumed to be a row.
func (c completer) completeMember(owner string) []string {
	switch value := c.resolveTrailingName(owner).(type) {
	case starlark.HasAttrs:
		return value.AttrNames()
	case nil:
		return c.listColumns()
	}
	return nil
}

func (c completer) completeArgument(callee, word string) (completions []string) {
	function := c.resolveTrailingName(callee)
	keywords := builtins.ListKeywords(function)
	if method, ok := function.(*starlark.Builtin); ok && slices.Contains([]string{"where", "derive"}, method.Name()) {
		keywords = append(keywords, c.listColumns()...)
	}
	for _, keyword := range keywords {
		completions = append(completions, keyword+" = ")
	}
	if word != "" {
		completions = slices.Concat(completions, c.names.Keys(), reservedWords)
	}
	return completions
}

// completeString returns the completions of word inside a string literal: paths if callee takes a path or word
// resembles one, and otherwise column names.
func (c completer) completeString(word, callee string, fsys *vfs.FS) (completions []string) {
	keywords := builtins.ListKeywords(c.resolveTrailingName(callee))
	takesPath := len(keywords) > 0 && regexp.MustCompile(`path|dir|folder|pattern`).MatchString(keywords[0])
	if !takesPath && !strings.HasSuffix(callee, "load") && !strings.ContainsAny(word, "/.") {
		return c.listColumns()
	}
	dir, start := path.Split(word)
	entries, _ := os.ReadDir(fsys.GetAbsolutePath(dir)) // a missing directory has no completions
	for _, entry := range entries {
		name := entry.Name()
		if start == "" && name[0] == '.' {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		completions = append(completions, dir+name)
	}
	return completions
}
