package interp

import (
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A Statement is a top-level statement that completed without an error.
type Statement struct {
	Text        string
	Calls       string   // the name of the called function, if the statement is a call
	Strings     []string // its string literals
	Names       []string // the names that it uses or binds
	IsDisplayed bool     // the statement is an expression whose value the REPL printed

	definedFunction    string          // the name of the function, if the statement is a def
	firstArgument      string          // the first argument of the call, if it is a string literal
	isBlock            bool            // the statement is an if, for or while
	hasFunction        bool            // the statement contains a def or a lambda, which may execute later
	isAfterFailedBlock bool            // the statement is the first to complete after a block failed
	identifiers        []*syntax.Ident // the resolver sets their Binding fields later
	undefinedNames     []string        // the undefined globals that the statement refers to
}

// GetStatements returns the completed statements of the main scope, in execution order.
func (in *Interpreter) GetStatements() []Statement {
	statements := slices.Clone(in.mainScope.completedStatements)
	for i, s := range statements {
		for _, name := range s.identifiers {
			binding, isResolved := name.Binding.(*resolve.Binding)
			if isResolved && binding.Scope == resolve.Predeclared && !in.mainScope.globals.Has(name.Name) {
				statements[i].undefinedNames = append(statements[i].undefinedNames, name.Name)
			}
		}
	}
	return statements
}

// listStatements returns a Statement for each top-level statement of file. It must be called before file is rewritten.
func listStatements(file *syntax.File, src []byte) []Statement {
	lines := strings.SplitAfter(strings.TrimPrefix(string(src), byteOrderMark), "\n")
	statements := make([]Statement, len(file.Stmts))
	for i, stmt := range slices.Backward(file.Stmts) {
		// The text of a statement extends to the start of the next, because the parser's end positions are inexact.
		start := syntax.Start(stmt)
		line := min(int(start.Line), len(lines)) - 1
		first := []rune(lines[line])
		column := min(int(start.Col)-1, len(first))
		text := string(first[column:]) + strings.Join(lines[line+1:], "")
		lines = append(lines[:line], string(first[:column]))
		statements[i] = newStatement(stmt, strings.TrimRight(text, " \t\r\n;"))
	}
	return statements
}

func newStatement(stmt syntax.Stmt, text string) Statement {
	s := Statement{Text: text}
	switch stmt := stmt.(type) {
	case *syntax.ExprStmt:
		s.Calls = getCalleeName(stmt.X)
		s.firstArgument = getFirstArgument(stmt.X)
	case *syntax.DefStmt:
		s.definedFunction = stmt.Name.Name
	case *syntax.IfStmt, *syntax.ForStmt, *syntax.WhileStmt:
		s.isBlock = true
	}
	syntax.Walk(stmt, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Ident:
			s.Names = append(s.Names, n.Name)
			s.identifiers = append(s.identifiers, n)
		case *syntax.DefStmt, *syntax.LambdaExpr:
			s.hasFunction = true
		}
		if text := getStringLiteral(node); text != "" {
			s.Strings = append(s.Strings, text)
		}
		return true
	})
	return s
}

func getCalleeName(node syntax.Node) string {
	if call, ok := node.(*syntax.CallExpr); ok {
		if function, ok := call.Fn.(*syntax.Ident); ok {
			return function.Name
		}
	}
	return ""
}

func getFirstArgument(node syntax.Node) string {
	if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return getStringLiteral(call.Args[0])
	}
	return ""
}

func getStringLiteral(node syntax.Node) (text string) {
	if literal, ok := node.(*syntax.Literal); ok {
		text, _ = literal.Value.(string)
	}
	return text
}

// QuoteString returns text as a Starlark literal.
func QuoteString(text string) string { return starlark.String(text).String() }
