package interp

import (
	"slices"

	"go.starlark.net/syntax"
)

// ModuleInfo is the result of static analysis of a file and the modules that it loads.
type ModuleInfo struct {
	Modules []string // the file, then the modules that it loads, transitively
	// FirstArguments maps the name of each called function to the first argument of each call: the value of a string
	// literal, or "" for any other expression.
	FirstArguments map[string][]string
}

// AnalyzeModule parses filename and the modules that it loads, transitively, without executing them. read returns the
// source of a module.
func AnalyzeModule(filename string, read func(module string) ([]byte, error)) (*ModuleInfo, error) {
	s := &ModuleInfo{Modules: []string{filename}, FirstArguments: map[string][]string{}}
	for i := 0; i < len(s.Modules); i++ {
		src, err := read(s.Modules[i])
		if err != nil {
			return nil, err
		}
		file, err := parseFile(s.Modules[i], src)
		if err != nil {
			return nil, (&Interpreter{sources: map[string][]byte{s.Modules[i]: src}}).wrapError(err)
		}
		syntax.Walk(file, func(node syntax.Node) bool {
			s.recordNode(file.Path, node)
			return true
		})
	}
	return s, nil
}

func (s *ModuleInfo) recordNode(filename string, node syntax.Node) {
	switch n := node.(type) {
	case *syntax.LoadStmt:
		if module := ResolveModule(filename, n.ModuleName()); !slices.Contains(s.Modules, module) {
			s.Modules = append(s.Modules, module)
		}
	case *syntax.CallExpr:
		if function := getCalleeName(n); function != "" && len(n.Args) > 0 {
			s.FirstArguments[function] = append(s.FirstArguments[function], getFirstArgument(n))
		}
	}
}
