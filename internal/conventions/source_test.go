// Package conventions tests the rules that apply to the whole source tree: layers and vocabulary.
package conventions

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

// A sourceFile is one parsed Go file of the module.
type sourceFile struct {
	path    string // relative to the module root, with slashes
	syntax  *ast.File
	fileSet *token.FileSet
}

func (f sourceFile) isTest() bool { return strings.HasSuffix(f.path, "_test.go") }

// getPackage returns the directory of f without the prefix "internal/".
func (f sourceFile) getPackage() string { return strings.TrimPrefix(path.Dir(f.path), "internal/") }

// parseModule parses every Go file of the module, for every operating system, except those in testdata and in this
// package.
func parseModule(t *testing.T) []sourceFile {
	t.Helper()
	root := os.DirFS("../..")
	fileSet := token.NewFileSet()
	var files []sourceFile
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || name == ".git" || name == "internal/conventions") {
			return fs.SkipDir
		}
		if path.Ext(name) != ".go" {
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		syntax, err := parser.ParseFile(fileSet, name, source, parser.ParseComments|parser.SkipObjectResolution)
		files = append(files, sourceFile{path: name, syntax: syntax, fileSet: fileSet})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
