package interp

import (
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// BuildScript returns the source of a file that is equivalent to statements. It omits calls of help, save and plan
// and superseded statements, and replaces each string literal that is a key of renamed with its value.
func BuildScript(statements []Statement, renamed map[string]string) string {
	var script strings.Builder
	placeholders := map[string]bool{}
	written := map[string]bool{}
	isLastValueCaptured := slices.ContainsFunc(statements, func(s Statement) bool { return s.hasFunction && s.usesLastValue() })
	for i, s := range statements {
		if s.isAfterFailedBlock {
			script.WriteString("# A block that failed is left out here, with whatever it had changed by then.\n")
		}
		if slices.Contains([]string{"help", "save", "plan"}, s.Calls) || s.isSuperseded(statements[i+1:]) {
			continue
		}
		// The REPL allows a function to refer to an undefined global, but a file does not.
		for _, name := range s.undefinedNames {
			if !placeholders[name] {
				placeholders[name] = true
				script.WriteString(name + " = None  # named below, but never defined\n")
			}
		}
		text := s.rewritePaths(renamed, written)
		switch {
		case !s.IsDisplayed:
			script.WriteString(text + "\n")
		case isLastValueCaptured || isLastValueUsed(statements[i+1:]) || strings.Contains(text, "#"):
			script.WriteString("_ = " + text + "\nprint(_)\n")
		default:
			script.WriteString("print(" + text + ")\n")
		}
	}
	return script.String()
}

func (s Statement) usesLastValue() bool { return slices.Contains(s.Names, "_") }

// isLastValueUsed reports whether a statement of later refers to _ before another value is displayed.
func isLastValueUsed(later []Statement) bool {
	i := slices.IndexFunc(later, func(s Statement) bool { return s.IsDisplayed || s.usesLastValue() })
	return i >= 0 && later[i].usesLastValue()
}

// rewritePaths returns s.Text with the paths in renamed replaced, and adds the paths that s writes to written. From
// its first write on, a path is wrapped in out(), because a frozen plan would otherwise fail at that write, after it
// has paid for its calls.
func (s Statement) rewritePaths(renamed map[string]string, written map[string]bool) string {
	var targets []syntax.Node
	text := applyEdits(s.Text, func(node syntax.Node) *textEdit {
		if target := getWriteTarget(node); target != nil {
			targets = append(targets, target)
		}
		var replacement string
		switch path := getStringLiteral(node); {
		case path == "":
			return nil
		case written[path] || slices.Contains(targets, node):
			if !filepath.IsLocal(path) {
				path = filepath.Base(path)
			}
			replacement = "out(" + QuoteString(path) + ")"
		case renamed[path] != "":
			replacement = QuoteString(renamed[path])
		default:
			return nil
		}
		start, end := node.Span()
		return &textEdit{start, end, replacement}
	})
	for _, target := range targets {
		written[getStringLiteral(target)] = true
	}
	return text
}

// getWriteTarget returns the path literal of a call such as t.write("scores.csv"), and nil for any other node.
func getWriteTarget(node syntax.Node) syntax.Node {
	if call, ok := node.(*syntax.CallExpr); ok && getFirstArgument(call) != "" {
		if method, ok := call.Fn.(*syntax.DotExpr); ok && method.Name.Name == "write" {
			return call.Args[0]
		}
	}
	return nil
}

// isSuperseded reports whether s publishes a name that later publishes again, or defines a function that the next
// statement redefines without referring to it.
func (s Statement) isSuperseded(later []Statement) bool {
	if s.definedFunction != "" {
		return len(later) > 0 && later[0].definedFunction == s.definedFunction && !slices.Contains(later[0].Names[1:], s.definedFunction)
	}
	return s.Calls == "publish" && s.firstArgument != "" && slices.ContainsFunc(later, func(l Statement) bool {
		return l.Calls == s.Calls && l.firstArgument == s.firstArgument
	})
}

// SetDefault replaces the default of each param(name, default) call in statements with value. It reports whether it
// found such a call.
func SetDefault(statements []Statement, name string, value starlark.Value) (found bool) {
	for i := range statements {
		statements[i].Text = applyEdits(statements[i].Text, func(node syntax.Node) *textEdit {
			call, ok := node.(*syntax.CallExpr)
			if !ok || getCalleeName(call) != "param" || getFirstArgument(call) != name || len(call.Args) < 2 {
				return nil
			}
			found = true
			if len(call.Args) > 2 {
				return &textEdit{syntax.Start(call.Args[1]), syntax.Start(call.Args[2]), value.String() + ", "}
			}
			return &textEdit{syntax.Start(call.Args[1]), call.Rparen, value.String()}
		})
	}
	return found
}
