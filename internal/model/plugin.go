package model

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"
)

const (
	pluginManifestPath = ".claude-plugin/plugin.json"
	defaultSuitePath   = "evals"
)

// pluginComponents are the top-level names that Claude Code loads without a manifest entry.
var pluginComponents = []string{"skills", "commands", "agents", "hooks", "SKILL.md"}

func isPluginPart(f File) bool {
	top, _, _ := strings.Cut(f.Path, "/")
	return f.Path == pluginManifestPath || slices.Contains(pluginComponents, top)
}

// ListPluginFiles returns the files of a.Plugin that the agent receives: those outside
// every eval suite, so that it cannot read a rubric.
func (a *Agent) ListPluginFiles() []File {
	cases := findCasePaths(a.Plugin)
	excluded := append([]string{defaultSuitePath, readDeclaredSuitePath(a.Plugin)}, cases...)
	remaining := excludePaths(a.Plugin, excluded...)
	var suites []string
	for _, casePath := range cases {
		suites = append(suites, findSuitePath(casePath, remaining))
	}
	return excludePaths(remaining, suites...)
}

// findCasePaths returns the directories that contain a case, or results that quote its
// rubrics. For the root of the plugin or of a skill it returns the case's files instead.
func findCasePaths(files []File) []string {
	var paths []string
	for _, f := range files {
		directory, name := path.Dir(f.Path), path.Base(f.Path)
		graders := path.Join(directory, "graders")
		switch {
		case name == "prompt.md" && slices.ContainsFunc(files, func(other File) bool { return isWithinDirectory(other.Path, graders) }):
		case name == "case.yaml", name == "aggregate-result.json", name == "evals.json":
		default:
			continue
		}
		skill := path.Join(directory, "SKILL.md")
		if directory == "." || slices.ContainsFunc(files, func(other File) bool { return other.Path == skill }) {
			paths = append(paths, f.Path, graders)
		} else {
			paths = append(paths, directory)
		}
	}
	return paths
}

// findSuitePath returns the directory to exclude for casePath: its top-level directory,
// else its parent, else casePath itself, whichever first is not needed by the files of plugin.
func findSuitePath(casePath string, plugin []File) string {
	top, _, _ := strings.Cut(casePath, "/")
	for _, directory := range []string{top, path.Dir(casePath)} {
		if !isRequiredByPlugin(directory, plugin) {
			return directory
		}
	}
	return casePath
}

// isRequiredByPlugin reports whether directory is a component, contains a skill, or is referred to
// by the manifest or through ${CLAUDE_PLUGIN_ROOT}.
func isRequiredByPlugin(directory string, plugin []File) bool {
	if directory == "." || directory == path.Dir(pluginManifestPath) || slices.Contains(pluginComponents, directory) {
		return true
	}
	return slices.ContainsFunc(plugin, func(f File) bool {
		if isWithinDirectory(f.Path, directory) {
			return path.Base(f.Path) == "SKILL.md"
		}
		if f.Path == pluginManifestPath && bytes.Contains(f.Data, []byte(`"./`+directory)) {
			return true
		}
		return bytes.Contains(f.Data, []byte("${CLAUDE_PLUGIN_ROOT}/"+directory+"/"))
	})
}

// readDeclaredSuitePath returns the manifest's experimental.evals, or "." if it has none.
func readDeclaredSuitePath(plugin []File) string {
	var manifest struct{ Experimental struct{ Evals string } }
	for _, f := range plugin {
		if f.Path == pluginManifestPath {
			_ = json.Unmarshal(f.Data, &manifest) // Claude Code reports an invalid manifest
		}
	}
	return path.Clean(manifest.Experimental.Evals)
}

// excludePaths returns a copy of files without those at or below any of paths.
func excludePaths(files []File, paths ...string) []File {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return slices.ContainsFunc(paths, func(excluded string) bool { return f.Path == excluded || isWithinDirectory(f.Path, excluded) })
	})
}

func isWithinDirectory(name, directory string) bool { return strings.HasPrefix(name, directory+"/") }
