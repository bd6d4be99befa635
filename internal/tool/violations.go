package tool

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// describeViolations returns the error for arguments that do not satisfy schema. The text becomes part of the key of
// the next call, so it must be the same in every run. The validator's message is not: it follows map iteration order,
// and changes between releases of the library.
func describeViolations(schema *jsonschema.Schema, arguments map[string]any) error {
	var violations []string
	for _, name := range schema.Required {
		if _, ok := arguments[name]; !ok {
			violations = append(violations, fmt.Sprintf("%q is missing", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if isValidProperty(schema, name, arguments[name]) {
			continue
		}
		if schema.Properties[name] == nil {
			violations = append(violations, fmt.Sprintf("%q is not a parameter", name))
		} else {
			violations = append(violations, fmt.Sprintf("%q does not satisfy %s", name, formatSchema(schema.Properties[name])))
		}
	}
	if len(violations) == 0 {
		violations = []string{"they do not satisfy the tool's schema"}
	}
	return fmt.Errorf("invalid arguments: %s", strings.Join(violations, "; "))
}

// isValidProperty reports whether schema allows value for the property name, whatever the other properties are.
func isValidProperty(schema *jsonschema.Schema, name string, value any) bool {
	partial := jsonschema.Schema{
		Schema: schema.Schema, Defs: schema.Defs, Definitions: schema.Definitions,
		Properties: schema.Properties, PatternProperties: schema.PatternProperties, AdditionalProperties: schema.AdditionalProperties,
	}
	resolved, err := partial.Resolve(nil)
	return err != nil || resolved.Validate(map[string]any{name: value}) == nil
}

// formatSchema returns schema as JSON with sorted keys, without its description.
func formatSchema(schema *jsonschema.Schema) []byte {
	var members map[string]any
	encoded, _ := json.Marshal(schema) // the schema was decoded from JSON
	if json.Unmarshal(encoded, &members) != nil {
		return encoded // true or false
	}
	delete(members, "description")
	encoded, _ = json.Marshal(members)
	return encoded
}
