package conventions

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// layerZero lists the packages that any package may import. They import only each other.
var layerZero = []string{
	"amount", "blob", "download", "digest", "mathexpr", "parallel", "pattern", "sandbox", "stats", "suggest", "template", "textfmt", "timestamp", "transcript", "vfs",
}

var (
	layerOne     = []string{"interp", "model", "record", "store", "table", "tablefile", "wire"}
	layerTwo     = []string{"accounting", "dispatch", "estimate", "provider", "traces"}
	layersToTwo  = slices.Concat(layerOne, layerTwo)
	layersToFour = slices.Concat(layersToTwo, []string{
		"arms", "conversation", "tool", "tool/mcp", "grade", "grade/code", "grade/judge", "review", "suite", "chart", "display", "report", "manifest", "runlog",
	})
	layersToFive = slices.Concat(layersToFour, []string{"plan"})
)

// allowedImports maps a package, or a pattern of packages, to what it may import besides layerZero.
var allowedImports = map[string][]string{
	"model":     {"wire"},
	"record":    {"table"},
	"store":     {"table"},
	"tablefile": {"table"},

	"provider":   {"model", "wire"},
	"provider/*": {"model", "provider", "wire"},
	"agent":      {"model"},
	"agent/*":    {"agent", "model", "provider", "wire"},
	"dispatch":   {"dispatch/limit", "model", "provider", "store"},
	"traces":     {"record", "table", "tablefile", "wire"},
	"estimate":   {"record", "table"},
	"accounting": {"record", "table"},

	"tool":         {"model"},
	"tool/mcp":     {"model", "tool"},
	"conversation": {"dispatch", "model", "record", "tool"},

	"arms":        slices.Concat(layersToTwo, []string{"conversation", "tool"}),
	"grade":       layersToTwo,
	"grade/judge": slices.Concat(layersToTwo, []string{"grade"}),
	"grade/code":  slices.Concat(layersToTwo, []string{"agent", "grade"}),
	"suite":       slices.Concat(layersToTwo, []string{"grade", "grade/judge"}),
	"review":      slices.Concat(layersToTwo, []string{"grade"}),

	"display":  {"accounting", "record", "table", "tablefile"},
	"chart":    {"display", "record", "table"},
	"report":   {"accounting", "chart", "display", "record", "table"},
	"manifest": {"store"},
	"runlog":   {"store"},

	"plan":       layersToFour,
	"builtins":   layersToFive,
	"repl":       slices.Concat(layersToFive, []string{"builtins"}),
	"cmd/evalsh": slices.Concat(layersToFive, []string{"agent/*", "builtins", "provider/*", "repl", "scripts"}),

	"providertest": {"agent/*", "model", "provider", "provider/*", "wire"},
}

// restrictedModules maps the prefix of an import path to the only packages that may import it.
var restrictedModules = map[string][]string{
	"go.starlark.net":                  {"builtins", "interp", "repl"},
	"github.com/anthropics/":           {"provider/anthropic"},
	"github.com/modelcontextprotocol/": {"tool/mcp"},
	"github.com/openai/":               {"provider/openai"},
	"google.golang.org/genai":          {"provider/gemini"},
}

func matchesAny(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		isMatch, _ := path.Match(pattern, name)
		return isMatch
	})
}

func isImportAllowed(importer, importPath string) bool {
	for prefix, importers := range restrictedModules {
		if strings.HasPrefix(importPath, prefix) {
			return slices.Contains(importers, importer)
		}
	}
	imported, isLocal := strings.CutPrefix(importPath, "evalsh/")
	imported = strings.TrimPrefix(imported, "internal/")
	if !isLocal || slices.Contains(layerZero, imported) {
		return true
	}
	for pattern, allowed := range allowedImports {
		if matchesAny(importer, pattern) {
			return matchesAny(imported, allowed...)
		}
	}
	return false
}

func TestImports_FollowAllowList(t *testing.T) {
	for _, file := range parseModule(t) {
		if file.isTest() {
			continue
		}
		for _, spec := range file.syntax.Imports {
			if !isImportAllowed(file.getPackage(), strings.Trim(spec.Path.Value, `"`)) {
				t.Errorf("%s: got import %s, expected an import in the allow-list", file.path, spec.Path.Value)
			}
		}
	}
}

func TestIsImportAllowed_RejectsImportsOutsideAllowList(t *testing.T) {
	for importer, importPath := range map[string]string{
		"stats":       "evalsh/internal/table",
		"dispatch":    "evalsh/internal/provider/openai",
		"chart":       "evalsh/internal/estimate",
		"plan":        "go.starlark.net/starlark",
		"new_package": "evalsh/internal/store",
	} {
		if isImportAllowed(importer, importPath) {
			t.Errorf("isImportAllowed(%q, %q) = true, expected false", importer, importPath)
		}
	}
}
