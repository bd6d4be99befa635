package manifest

import (
	"fmt"
	"maps"
	"slices"
)

// Params is the NAME=VALUE arguments with which a plan was frozen.
type Params struct {
	Values map[string]string
	Paths  map[string]string // for a value that names a file, its path from the plan's directory, if that differs
}

const assignmentFormat = "%q=%q"

// formatAssignments returns one header value for each element of values, sorted by name.
func formatAssignments(values map[string]string) (assignments []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		assignments = append(assignments, fmt.Sprintf(assignmentFormat, name, values[name]))
	}
	return assignments
}

// parseAssignments is the inverse of formatAssignments. It omits a malformed element, which ParseText then detects.
func parseAssignments(assignments []string) (values map[string]string) {
	if len(assignments) > 0 {
		values = map[string]string{}
	}
	for _, assignment := range assignments {
		var name, value string
		if _, err := fmt.Sscanf(assignment, assignmentFormat, &name, &value); err == nil {
			values[name] = value
		}
	}
	return values
}
