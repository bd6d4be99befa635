package arms

import (
	"fmt"
	"slices"

	"evalsh/internal/model"
	"evalsh/internal/record"
	"evalsh/internal/table"
)

// buildAgent returns the agent of s with the files of the current case and, if PerCase is set, its limits and tools.
func (e *experiment) buildAgent(s *compiledArm) (agent *model.Agent, err error) {
	agent = new(s.Agent.Agent)
	agent.Plugin = s.plugin
	agent.Files, err = e.fileCache.readPaths(s.files, e.values)
	if err != nil || !s.Agent.PerCase {
		return agent, err
	}
	for _, name := range []string{"max_turns", "timeout_seconds", "allowed_tools", "disallowed_tools"} {
		value, err := record.GetCell(e.design.Cases, name, e.caseIndex)
		if err == nil && value != nil {
			err = setAgentDefault(agent, name, value)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
	}
	return agent, nil
}

// setAgentDefault assigns value to the field of agent that the column name supplies, unless that field is already set.
func setAgentDefault(agent *model.Agent, name string, value any) (err error) {
	switch name {
	case "allowed_tools":
		return setDefaultTools(&agent.AllowedTools, value)
	case "disallowed_tools":
		return setDefaultTools(&agent.DisallowedTools, value)
	}
	number, isNumber := value.(float64)
	if n, isInt := value.(int64); isInt {
		number = float64(n)
		isNumber = true
	}
	switch {
	case !isNumber:
		return fmt.Errorf("got %s, expected a number", table.QuoteValue(value))
	case name == "max_turns" && agent.MaxTurns == 0:
		agent.MaxTurns = int(number)
	case name == "timeout_seconds" && agent.Timeout == 0:
		agent.Timeout, err = new(Seconds(number)).ToDuration()
	}
	return err
}

func setDefaultTools(tools *[]string, value any) error {
	list, isList := value.([]any)
	if !isList || slices.ContainsFunc(list, func(tool any) bool { _, ok := tool.(string); return !ok }) {
		return fmt.Errorf("got %s, expected a list of tool names", table.QuoteValue(value))
	}
	if len(*tools) == 0 {
		*tools = nil
		for _, tool := range list {
			*tools = append(*tools, tool.(string))
		}
	}
	return nil
}
