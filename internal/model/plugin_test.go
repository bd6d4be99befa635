package model

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// newFiles returns a file for each word of specification, which is PATH or PATH=CONTENT.
func newFiles(specification string) (files []File) {
	for word := range strings.FieldsSeq(specification) {
		name, content, _ := strings.Cut(word, "=")
		files = append(files, File{Path: name, Data: []byte(content)})
	}
	return files
}

func TestListPluginFiles_ExcludesEverySuite(t *testing.T) {
	for name, c := range map[string]struct{ copiedPaths, excludedPaths string }{
		"default":         {"skills/a/SKILL.md", "evals/notes.md"},
		"held out":        {"skills/a/SKILL.md README.md", "evals-holdout/c/prompt.md evals-holdout/c/graders/g.md evals-holdout/answers.md"},
		"nested":          {"skills/a/SKILL.md", "private/v2/set/c/case.yaml private/key.txt"},
		"case at the top": {"skills/a/SKILL.md", "c/prompt.md c/graders/g.md"},
		"root is a case":  {"SKILL.md", "prompt.md graders/g.md"},
		"inside a skill":  {"skills/a/SKILL.md skills/a/reference.md", "skills/a/tests/c/case.yaml skills/a/tests/key.txt skills/a/d/case.yaml"},
		"skill's evals":   {"skills/a/SKILL.md", "skills/a/evals/evals.json skills/a/evals/input.csv"},
		"results":         {"skills/a/SKILL.md", "out/1/aggregate-result.json out/report.html"},
		"skill fixture":   {"skills/a/SKILL.md", "checks/c/case.yaml checks/c/fixture/SKILL.md checks/key.txt"},
		"declared":        {`.claude-plugin/plugin.json={"experimental":{"evals":"./qa"}}`, "qa/key.txt"},
		"beside a server": {".mcp.json=${CLAUDE_PLUGIN_ROOT}/server/main.js server/main.js", "server/checks/c/case.yaml server/checks/key.txt"},
		"no suite":        {"skills/a/SKILL.md skills/a/prompt.md commands/prompt.md templates/prompt.md evaluate/run.py", ""},
	} {
		t.Run(name, func(t *testing.T) {
			agent := &Agent{Plugin: newFiles(c.copiedPaths + " " + c.excludedPaths)}
			if diff := cmp.Diff(newFiles(c.copiedPaths), agent.ListPluginFiles()); diff != "" {
				t.Errorf("(-expected +got):\n%s", diff)
			}
		})
	}
}

func TestBuildCanonical_HashesEveryPluginFileOutsideEvals(t *testing.T) {
	agent := &Agent{Plugin: newFiles("SKILL.md evals/c/case.yaml evals-holdout/c/case.yaml")}
	expected := []string{"SKILL.md", "evals-holdout/c/case.yaml"}
	if diff := cmp.Diff(expected, slices.Sorted(maps.Keys(agent.buildCanonical().Plugin))); diff != "" {
		t.Errorf("(-expected +got):\n%s", diff)
	}
}
