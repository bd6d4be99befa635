package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"evalsh/internal/suggest"
	"evalsh/internal/table"
	"evalsh/internal/wire"
)

// graderSpec is a grader as a suite declares it. The graders column has the same keys.
type graderSpec struct {
	Name, Type, Arm       string
	Weight                float64
	Pattern, Flags, Match string
	Target, Focus         source
	Tool                  string
	InputMatch            string `yaml:"input_match" json:"input_match"`
	Min, Max              *int
	Before, After         toolCall
	Path                  string
	Exists                *bool
	Criteria              string
	BaselineFile          string `yaml:"baseline_file" json:"baseline_file"`
	Baseline              string // the formatted actions of the reference run
}

// keysByType lists the keys of each grader type, other than name, type, weight and arm.
var keysByType = map[string][]string{
	"regex":       {"pattern", "flags", "match", "target"},
	"tool_used":   {"tool", "input_match", "min", "max"},
	"tool_order":  {"before", "after"},
	"file_exists": {"path", "exists"},
	"llm":         {"criteria", "focus"},
	"baseline":    {"criteria", "baseline_file"},
}

// source selects the text that a grader reads.
type source struct{ Source, Path string }

var sources = []string{"last_message", "trace", "files", "file", "mock_calls"}

func (s *source) UnmarshalYAML(node *yaml.Node) error {
	type mapping source
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&s.Source)
	}
	return cmp.Or(checkKeys(node, []string{"source", "path"}), node.Decode((*mapping)(s)))
}

type toolCall struct {
	Tool       string
	InputMatch string `yaml:"input_match" json:"input_match"`
}

func (c *toolCall) UnmarshalYAML(node *yaml.Node) error {
	type mapping toolCall
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&c.Tool)
	}
	return cmp.Or(checkKeys(node, []string{"tool", "input_match"}), node.Decode((*mapping)(c)))
}

// parseSpec decodes and validates a grader. body is the default for its criteria or pattern.
func parseSpec(node *yaml.Node, name, body string) (graderSpec, error) {
	g := graderSpec{Name: name, Weight: 1}
	if err := node.Decode(&g); err != nil {
		return graderSpec{}, err
	}
	switch g.Type {
	case "regex":
		g.Pattern = cmp.Or(g.Pattern, body)
	case "llm", "baseline":
		g.Criteria = cmp.Or(g.Criteria, body)
	}
	if keys, known := keysByType[g.Type]; known {
		if err := checkKeys(node, append([]string{"name", "type", "weight", "arm"}, keys...)); err != nil {
			return graderSpec{}, err
		}
	}
	return g, g.validateSpec()
}

func (g graderSpec) validateSpec() error {
	complete := map[string]bool{
		"regex": g.Pattern != "", "tool_used": g.Tool != "", "tool_order": g.Before.Tool != "" && g.After.Tool != "",
		"file_exists": g.Path != "", "llm": g.Criteria != "", "baseline": g.Criteria != "" && g.BaselineFile != "",
	}
	_, _, matchErr := g.parseMatchRange()
	switch textSource := g.getSource(); {
	case keysByType[g.Type] == nil:
		return suggest.NewUnknownError("grader type", g.Type, slices.Sorted(maps.Keys(keysByType)))
	case g.Name == "":
		return errors.New(`grader name: got "", expected a non-empty string`)
	case !complete[g.Type]:
		return fmt.Errorf("a grader of type %s lacks a required key; its keys are %s", g.Type, strings.Join(keysByType[g.Type], ", "))
	case !(g.Weight > 0) || math.IsInf(g.Weight, 0):
		return fmt.Errorf("weight: got %v, expected a finite number above 0", g.Weight)
	case g.Arm != "" && g.Arm != "with-only" && g.Arm != "both":
		return fmt.Errorf("arm: got %q, expected with-only or both", g.Arm)
	case !slices.Contains(sources, textSource.Source):
		return suggest.NewUnknownError("source", textSource.Source, sources)
	case textSource.Source == "file" && textSource.Path == "":
		return errors.New(`path: got "", expected a file path for source "file"`)
	}
	return matchErr
}

func (g graderSpec) getSource() source {
	return cmp.Or(g.Target, g.Focus, source{Source: "last_message"})
}

// parseMatchRange returns the inclusive range of match counts that g.Match accepts.
func (g graderSpec) parseMatchRange() (minMatches, maxMatches int, err error) {
	switch g.Match {
	case "", "contains":
		return 1, math.MaxInt, nil
	case "not_contains":
		return 0, 0, nil
	}
	count, ok := strings.CutPrefix(g.Match, "count:")
	if n, err := strconv.Atoi(count); ok && err == nil && n >= 0 {
		return n, n, nil
	}
	return 0, 0, fmt.Errorf("match: got %q, expected contains, not_contains or count:N", g.Match)
}

// isIndicator reports whether only the arm with the plugin could pass the grader.
func (g graderSpec) isIndicator() bool {
	return g.Arm == "with-only" || g.Type == "tool_used" && g.Tool == "Skill" && g.Arm != "both"
}

func (g *graderSpec) parseBaseline(trace string) error {
	session, err := wire.ReadSession(strings.NewReader(trace))
	g.Baseline = formatActions(session.Transcript)
	if err == nil && g.Baseline == "" {
		return errors.New("baseline_file: got no messages, expected a Claude Code trace")
	}
	return err
}

func (g graderSpec) toDict() table.Dict {
	pair := func(key, value, otherKey, other string) any {
		if value == "" {
			return nil
		}
		return table.Dict{{Key: key, Value: value}, {Key: otherKey, Value: convertText(other)}}
	}
	count := func(n *int) any {
		if n == nil {
			return nil
		}
		return *n
	}
	return slices.DeleteFunc(table.Dict{
		{Key: "name", Value: g.Name},
		{Key: "type", Value: g.Type},
		{Key: "weight", Value: g.Weight},
		{Key: "arm", Value: convertText(g.Arm)},
		{Key: "criteria", Value: convertText(g.Criteria)},
		{Key: "focus", Value: pair("source", g.Focus.Source, "path", g.Focus.Path)},
		{Key: "pattern", Value: convertText(g.Pattern)},
		{Key: "flags", Value: convertText(g.Flags)},
		{Key: "match", Value: convertText(g.Match)},
		{Key: "target", Value: pair("source", g.Target.Source, "path", g.Target.Path)},
		{Key: "tool", Value: convertText(g.Tool)},
		{Key: "input_match", Value: convertText(g.InputMatch)},
		{Key: "min", Value: count(g.Min)},
		{Key: "max", Value: count(g.Max)},
		{Key: "before", Value: pair("tool", g.Before.Tool, "input_match", g.Before.InputMatch)},
		{Key: "after", Value: pair("tool", g.After.Tool, "input_match", g.After.InputMatch)},
		{Key: "path", Value: convertText(g.Path)},
		{Key: "exists", Value: table.DereferenceOrNil(g.Exists)},
		{Key: "baseline_file", Value: convertText(g.BaselineFile)},
		{Key: "baseline", Value: convertText(g.Baseline)},
	}, func(e table.Entry) bool { return e.Value == nil })
}

// parseSpecs decodes and validates a value of the graders column, encoded as JSON.
func parseSpecs(value string) ([]graderSpec, error) {
	var specs []graderSpec
	if err := json.Unmarshal([]byte(value), &specs); err != nil {
		return nil, fmt.Errorf("column %q: got %s, expected the list that read_suite returns", gradersColumn, table.QuoteValue(value))
	}
	for _, g := range specs {
		if err := g.validateSpec(); err != nil {
			return nil, fmt.Errorf("grader %q: %w", g.Name, err)
		}
	}
	return specs, nil
}
