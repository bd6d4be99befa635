package interp

import (
	"bytes"

	"go.starlark.net/syntax"
)

const byteOrderMark = "\uFEFF"

func parseFile(filename string, src []byte) (*syntax.File, error) {
	return Dialect.Parse(filename, bytes.TrimPrefix(src, []byte(byteOrderMark)), 0)
}

// A rewriter converts each top-level binding of x to an assignment to $scope["x"]. Every use of x then resolves to
// the predeclared set, which is the same map.
type rewriter struct {
	boundNames map[string]bool
}

// rewriteTopLevel rewrites the bindings in stmts, and appends a call of $done to each statement. The value of an
// expression statement becomes the argument of that call.
func (r *rewriter) rewriteTopLevel(stmts []syntax.Stmt) (rewritten []syntax.Stmt) {
	for _, stmt := range stmts {
		done := newCall(doneName, syntax.Start(stmt))
		switch s := stmt.(type) {
		case *syntax.LoadStmt:
			for i, from := range s.From {
				rewritten = append(rewritten, r.newAssignment(s.To[i], newCall(loadName, from.NamePos, s.Module, newNameLiteral(from))))
			}
		case *syntax.ExprStmt:
			done = newCall(doneName, syntax.Start(s), s.X)
		default:
			rewritten = append(rewritten, r.rewriteBlock([]syntax.Stmt{s})...)
		}
		rewritten = append(rewritten, &syntax.ExprStmt{X: done})
	}
	return rewritten
}

func (r *rewriter) rewriteBlock(stmts []syntax.Stmt) (rewritten []syntax.Stmt) {
	for _, stmt := range stmts {
		switch s := stmt.(type) {
		case *syntax.AssignStmt:
			s.LHS = r.rewriteTarget(s.LHS)
		case *syntax.ForStmt:
			s.Vars = r.rewriteTarget(s.Vars)
			s.Body = r.rewriteBlock(s.Body)
		case *syntax.WhileStmt:
			s.Body = r.rewriteBlock(s.Body)
		case *syntax.IfStmt:
			s.True = r.rewriteBlock(s.True)
			s.False = r.rewriteBlock(s.False)
		case *syntax.DefStmt:
			// A def nested in a wrapper function retains its name without binding a global.
			result := &syntax.ReturnStmt{Return: s.Def, Result: newIdentifier(s.Name.Name, s.Def)}
			rewritten = append(rewritten, &syntax.DefStmt{Def: s.Def, Name: newIdentifier(defineName, s.Def), Body: []syntax.Stmt{s, result}})
			stmt = r.newAssignment(s.Name, newCall(defineName, s.Def))
		}
		rewritten = append(rewritten, stmt)
	}
	return rewritten
}

func (r *rewriter) newAssignment(name *syntax.Ident, value syntax.Expr) syntax.Stmt {
	return &syntax.AssignStmt{OpPos: name.NamePos, Op: syntax.EQ, LHS: r.rewriteTarget(name), RHS: value}
}

// rewriteTarget replaces each identifier x in the assignment target expr with $scope["x"], and adds x to r.boundNames.
func (r *rewriter) rewriteTarget(expr syntax.Expr) syntax.Expr {
	var parts []syntax.Expr
	switch e := expr.(type) {
	case *syntax.Ident:
		r.boundNames[e.Name] = true
		return &syntax.IndexExpr{X: newIdentifier(scopeName, e.NamePos), Lbrack: e.NamePos, Y: newNameLiteral(e), Rbrack: e.NamePos}
	case *syntax.ParenExpr:
		e.X = r.rewriteTarget(e.X)
	case *syntax.TupleExpr:
		parts = e.List
	case *syntax.ListExpr:
		parts = e.List
	}
	for i, part := range parts {
		parts[i] = r.rewriteTarget(part)
	}
	return expr
}

func newIdentifier(name string, position syntax.Position) *syntax.Ident {
	return &syntax.Ident{NamePos: position, Name: name}
}

func newNameLiteral(name *syntax.Ident) syntax.Expr {
	return &syntax.Literal{Token: syntax.STRING, TokenPos: name.NamePos, Value: name.Name}
}

func newCall(function string, position syntax.Position, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: newIdentifier(function, position), Lparen: position, Args: args, Rparen: position}
}
