package conventions

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// replacedWords maps a word that no identifier or comment may contain to the standard term.
var replacedWords = map[string]string{
	"bought": "paid for", "condemn": "record a failure", "dearest": "maximum", "doubt": "exhausted call",
	"doubts": "exhausted calls", "dressed": "decorated", "edition": "frozen run", "editions": "frozen runs",
	"folder": "directory", "folders": "directories", "foreseen": "estimated", "harmless": "escaped",
	"lane": "endpoint state", "lanes": "endpoint states", "leftovers": "orphaned files", "litter": "ignored file",
	"mend": "fix", "outlay": "cost", "patience": "timeout", "reprieve": "requeue", "respell": "normalize",
	"shelf": "cache", "slack": "tolerance", "spelt": "formatted", "tally": "counts", "torn": "truncated",
	"vouches": "matches", "want": "expected", "wanted": "expected", "wants": "requires", "witness": "health check",
}

// interfaceMethods are the one-word method names that an interface of the standard library or a dependency dictates.
var interfaceMethods = strings.Fields(`As Attr Binary Close Done Error Flush Freeze Get Has Hash Index Is Items Iterate
	Len Less Name Next Plot Read Seek Set Slice String Swap Thumbnail Ticks Truth Type Uint64 Unpack Unwrap Write`)

var (
	wordPattern     = regexp.MustCompile(`[A-Z]?[a-z]+[0-9]*|[A-Z]+[0-9]*`)
	testNamePattern = regexp.MustCompile(`^Test(Main|[A-Z]\w*_[A-Z]\w*)$`)
	// quotedPattern matches the text in a comment that quotes a released name or an outside format.
	quotedPattern = regexp.MustCompile("`[^`]*`|\"[^\"]*\"")
)

func TestVocabulary_HasNoReplacedWords(t *testing.T) {
	for _, file := range parseModule(t) {
		checkText := func(position token.Pos, text string) {
			for _, word := range wordPattern.FindAllString(text, -1) {
				if term, isReplaced := replacedWords[strings.ToLower(word)]; isReplaced {
					t.Errorf("%s: got the word %q, expected %q", file.fileSet.Position(position), word, term)
				}
			}
		}
		for node := range ast.Preorder(file.syntax) {
			if identifier, ok := node.(*ast.Ident); ok {
				checkText(identifier.Pos(), identifier.Name)
			}
		}
		for _, comment := range file.syntax.Comments {
			checkText(comment.Pos(), quotedPattern.ReplaceAllString(comment.Text(), ""))
		}
	}
}

func TestFunctionNames_RarelyHaveOneWord(t *testing.T) {
	const maxFraction = 0.15
	functionCount := 0
	var oneWordNames []string
	for _, file := range parseModule(t) {
		for _, declaration := range file.syntax.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || isNameDictated(function) {
				continue
			}
			functionCount++
			if len(wordPattern.FindAllString(function.Name.Name, -1)) == 1 {
				oneWordNames = append(oneWordNames, file.getPackage()+"."+function.Name.Name)
			}
		}
	}
	t.Logf("%d of %d function names have one word:\n%s", len(oneWordNames), functionCount, strings.Join(oneWordNames, "\n"))
	if fraction := float64(len(oneWordNames)) / float64(functionCount); fraction > maxFraction {
		t.Errorf("fraction of one-word names: got %.3f, expected at most %.2f", fraction, maxFraction)
	}
}

// isNameDictated reports whether the language, an interface or the testing package determines the name of function.
func isNameDictated(function *ast.FuncDecl) bool {
	name := function.Name.Name
	if function.Recv != nil {
		return slices.Contains(interfaceMethods, name)
	}
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == "main" || name == "init" || slices.ContainsFunc([]string{"Test", "Benchmark", "Fuzz"}, hasPrefix)
}

func TestTestNames_StateSubjectAndBehavior(t *testing.T) {
	for _, file := range parseModule(t) {
		for _, declaration := range file.syntax.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || !file.isTest() || !strings.HasPrefix(function.Name.Name, "Test") {
				continue
			}
			if !testNamePattern.MatchString(function.Name.Name) {
				t.Errorf("%s: got %s, expected TestFunction_Behavior", file.path, function.Name.Name)
			}
		}
	}
}
