package suite

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"evalsh/internal/suggest"
	"evalsh/internal/table"
)

// testCase is one case. Its exported fields are the keys of prompt.md's front matter.
type testCase struct {
	Name            string
	Description     string
	Tags            []string
	Runs            int
	ExpectedOutcome string `yaml:"expected_outcome"`
	execution       `yaml:",inline"`

	directory string
	context   caseContext
	graders   []graderSpec
}

type execution struct {
	Prompt             string
	Model              string
	MaxTurns           int      `yaml:"max_turns"`
	TimeoutSeconds     int      `yaml:"timeout_seconds"`
	AllowedTools       []string `yaml:"allowed_tools"`
	DisallowedTools    []string `yaml:"disallowed_tools"`
	AppendSystemPrompt string   `yaml:"append_system_prompt"`
	Env                map[string]string
}

type caseContext struct {
	AddDirs        []string `yaml:"add_dirs"`
	ScaffoldScript string   `yaml:"scaffold_script"`
	HistoryFile    string   `yaml:"history_file"`
}

var promptKeys = []string{
	"schema_version", "name", "description", "tags", "plugins", "runs", "expected_outcome", "model", "max_turns", "timeout_seconds",
	"allowed_tools", "disallowed_tools", "append_system_prompt", "env", "artifact_publish", "growthbook_overrides",
}

func (c *testCase) parseYAML(text string) error {
	file := struct {
		Version   string `yaml:"schema_version"`
		Name      string
		Execution *execution
		Context   *caseContext
		Graders   []yaml.Node
	}{Execution: &c.execution, Context: &c.context}
	if err := cmp.Or(yaml.Unmarshal([]byte(text), c), yaml.Unmarshal([]byte(text), &file)); err != nil {
		return err
	}
	if major, _, _ := strings.Cut(file.Version, "."); major != "1" {
		return fmt.Errorf(`schema_version: got %q, expected "1.1"`, file.Version)
	}
	if file.Name == "" {
		return errors.New(`case name: got "", expected a non-empty string`)
	}
	for i := range file.Graders {
		g, err := parseSpec(&file.Graders[i], "", "")
		if err != nil {
			return fmt.Errorf("grader %d: %w", i+1, err)
		}
		c.graders = append(c.graders, g)
	}
	return nil
}

func (c *testCase) parsePrompt(text string) error {
	front, body, err := splitFrontMatter(text)
	if err == nil && front != nil {
		err = cmp.Or(checkKeys(front, promptKeys), front.Decode(c))
	}
	c.Prompt = cmp.Or(body, c.Prompt)
	return err
}

// parseGrader appends the grader that text defines. A file without front matter is ignored, as in Claude Code, but is
// an error if it is empty or declares a grader type, because skipping a grader would change the scores.
func (c *testCase) parseGrader(name, text string) error {
	front, body, err := splitFrontMatter(text)
	switch {
	case err != nil:
		return err
	case front != nil:
	case body == "":
		return errors.New("got an empty file, expected a grader; write the grader or delete the file")
	case !strings.EqualFold(name, "README") && declaresGraderType(body):
		return errors.New("got a grader type outside front matter; start the file with a line of ---, and end the keys with another")
	default:
		return nil
	}
	g, err := parseSpec(front, name, body)
	c.graders = append(c.graders, g)
	return err
}

// declaresGraderType reports whether text has a line such as "type: regex".
func declaresGraderType(text string) bool {
	for line := range strings.Lines(text) {
		if name, found := strings.CutPrefix(line, "type:"); found && keysByType[strings.Trim(name, " \t\n\"'")] != nil {
			return true
		}
	}
	return false
}

// splitFrontMatter splits Markdown into its YAML front matter and body. front is nil unless the first non-blank line is
// "---".
func splitFrontMatter(text string) (front *yaml.Node, body string, err error) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	if !isRule(lines[0]) {
		return nil, strings.TrimSpace(text), nil
	}
	end := slices.IndexFunc(lines[1:], isRule) + 1
	if end == 0 {
		return nil, "", errors.New("the front matter is not terminated; close it with a line of ---")
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(lines[:end], "\n")+"\n"), &document); err != nil {
		return nil, "", err
	}
	return document.Content[0], strings.TrimSpace(strings.Join(lines[end+1:], "\n")), nil
}

func checkKeys(mapping *yaml.Node, known []string) error {
	var values map[string]yaml.Node
	if err := mapping.Decode(&values); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("line %d: %w", values[key].Line, suggest.NewUnknownError("key", key, known))
		}
	}
	return nil
}

func (c *testCase) validateCase() error {
	if c.Prompt == "" {
		return errors.New("the case has no prompt")
	}
	if len(c.graders) == 0 {
		return errors.New("the case has no graders; add one under graders/")
	}
	for i, g := range c.graders {
		if slices.ContainsFunc(c.graders[:i], func(earlier graderSpec) bool { return earlier.Name == g.Name }) {
			return fmt.Errorf("two graders are named %q; rename one", g.Name)
		}
	}
	for name := range c.Env {
		if !strings.HasPrefix(name, "EVAL_") {
			return fmt.Errorf("env: got the variable %s, expected a name that starts with EVAL_", name)
		}
	}
	return cmp.Or(checkRange("runs", c.Runs, 50), checkRange("max_turns", c.MaxTurns, 200), checkRange("timeout_seconds", c.TimeoutSeconds, 3600))
}

func checkRange(key string, value, maxValue int) error {
	if value < 1 || value > maxValue {
		return fmt.Errorf("%s: got %d, expected 1 to %d", key, value, maxValue)
	}
	return nil
}

func (c *testCase) toRow() table.Dict {
	var env table.Dict
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, table.Entry{Key: name, Value: c.Env[name]})
	}
	graders := make([]any, len(c.graders))
	for i, g := range c.graders {
		graders[i] = g.toDict()
	}
	row := table.Dict{
		{Key: "id", Value: c.Name},
		{Key: "prompt", Value: c.Prompt},
		{Key: "description", Value: convertText(c.Description)},
		{Key: "tags", Value: convertStrings(c.Tags)},
		{Key: "expected_outcome", Value: convertText(c.ExpectedOutcome)},
		{Key: "runs", Value: c.Runs},
		{Key: "suite_model", Value: convertText(c.Model)},
		{Key: "max_turns", Value: c.MaxTurns},
		{Key: "timeout_seconds", Value: c.TimeoutSeconds},
		{Key: "allowed_tools", Value: convertStrings(c.AllowedTools)},
		{Key: "disallowed_tools", Value: convertStrings(c.DisallowedTools)},
		{Key: "append_system_prompt", Value: convertText(c.AppendSystemPrompt)},
		{Key: "add_dirs", Value: convertStrings(c.context.AddDirs)},
		{Key: "scaffold_script", Value: convertText(c.context.ScaffoldScript)},
		{Key: "history_file", Value: convertText(c.context.HistoryFile)},
		{Key: "folder", Value: c.directory},
		{Key: gradersColumn, Value: graders},
	}
	if env == nil {
		return append(row, table.Entry{Key: "env"})
	}
	return append(row, table.Entry{Key: "env", Value: env})
}

func convertText(s string) any {
	if s == "" {
		return nil
	}
	return s
}

func convertStrings(texts []string) []any {
	values := make([]any, len(texts))
	for i, s := range texts {
		values[i] = s
	}
	return values
}
